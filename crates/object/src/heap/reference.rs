//! The object header and the two ways to refer to an object: `&T` borrows and [`Ref<T>`] owns.

use std::cell::Cell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

use super::lifecycle;
use crate::class::{Builtin, Type};

/// The count that an immortal object starts with. Any count with the top bit set is immortal.
const IMMORTAL: u32 = 3 << 30;

/// Bits of the header's flags. The low byte is CPython's; the high one is ours.
pub(crate) mod marks {
    pub const STATIC: u16 = 0b101;
    /// `tp_finalize` has run.
    pub const FINALIZED: u16 = 1 << 8;
    /// The collection under way has not found this object reachable.
    pub const SUSPECT: u16 = 1 << 9;
}

/// Any Python object: the header that each layout starts with.
#[repr(C)]
pub struct Object {
    count: Cell<u32>,
    overflow: u16,
    marks: Cell<u16>,
    class: Cell<*const Type>,
}

/// A Rust struct that is the layout of a Python type's instances. `#[pyclass]` implements it.
///
/// # Safety
/// Every object whose type `includes` accepts must start with a valid `Self`, which starts with an [`Object`].
pub unsafe trait PyClass: Sized + 'static {
    const BUILTIN: Builtin;
    /// The type's name without its module.
    const NAME: &str;
    const FLAGS: u64;
    const VARIABLE_SIZE: bool = false;
    const ITEM_SIZE: usize = 0;

    /// Whether `class` is this type or derives from it.
    fn includes(class: &Type) -> bool;

    #[inline]
    fn type_object() -> &'static Type {
        Self::BUILTIN.get()
    }

    #[inline(always)]
    fn as_object(&self) -> &Object {
        // SAFETY: the trait's contract.
        unsafe { &*(self as *const Self).cast() }
    }

    /// A new owned reference.
    #[inline(always)]
    fn to_ref(&self) -> Ref<Self> {
        self.as_object().retain();
        Ref(NonNull::from(self))
    }
}

/// A layout that can be built from the values of its fields. `#[pyclass]` implements it.
///
/// # Safety
/// `write` must initialise all of `Self` but the header.
pub unsafe trait Construct: PyClass {
    type Fields;

    /// # Safety
    /// `place` must be valid for writing a `Self`.
    unsafe fn write(place: *mut Self, fields: Self::Fields);
}

impl Object {
    pub const CLASS_OFFSET: usize = std::mem::offset_of!(Object, class);

    /// The header of an immortal object in static storage.
    pub(crate) const fn immortal(class: Builtin) -> Object {
        Object {
            count: Cell::new(IMMORTAL),
            overflow: 0,
            marks: Cell::new(marks::STATIC),
            class: Cell::new(class.address()),
        }
    }

    #[inline(always)]
    pub(crate) fn fresh(class: *const Type) -> Object {
        Object { count: Cell::new(1), overflow: 0, marks: Cell::new(0), class: Cell::new(class) }
    }

    /// The object's type. Code that goes on using it after running Python code should own it, since `__class__` may
    /// be assigned.
    #[inline(always)]
    pub fn class(&self) -> &Type {
        // SAFETY: an object keeps its type alive.
        unsafe { &*self.class.get() }
    }

    /// # Safety
    /// The layouts must agree, and the caller moves the object's reference to its type.
    pub(crate) unsafe fn set_class(&self, class: &Type) {
        self.class.set(class);
    }

    /// The type's name as error messages give it.
    pub fn type_name(&self) -> String {
        self.class().full_name()
    }

    /// Python's `is`.
    #[inline(always)]
    pub fn is(&self, other: &Object) -> bool {
        std::ptr::eq(self, other)
    }

    /// Python's `id`.
    #[inline(always)]
    pub fn id(&self) -> usize {
        self.as_ptr() as usize
    }

    #[inline(always)]
    pub fn as_ptr(&self) -> *mut Object {
        std::ptr::from_ref(self).cast_mut()
    }

    #[inline(always)]
    pub fn to_obj(&self) -> Obj {
        self.to_ref()
    }

    /// Whether this is a `T` or an instance of a subclass.
    #[inline(always)]
    pub fn is_a<T: PyClass>(&self) -> bool {
        T::includes(self.class())
    }

    #[inline(always)]
    pub fn is_exactly<T: PyClass>(&self) -> bool {
        std::ptr::eq(self.class.get(), T::BUILTIN.address())
    }

    #[inline(always)]
    pub fn downcast<T: PyClass>(&self) -> Option<&T> {
        // SAFETY: just checked.
        self.is_a::<T>().then(|| unsafe { self.cast() })
    }

    #[inline(always)]
    pub fn downcast_exact<T: PyClass>(&self) -> Option<&T> {
        // SAFETY: just checked.
        self.is_exactly::<T>().then(|| unsafe { self.cast() })
    }

    /// # Safety
    /// The object must have `T`'s layout.
    #[inline(always)]
    pub unsafe fn cast<T>(&self) -> &T {
        // SAFETY: the caller's promise.
        unsafe { &*self.as_ptr().cast() }
    }

    /// The `T` that lies `offset` bytes from the header.
    ///
    /// # Safety
    /// There must be one.
    #[inline(always)]
    pub unsafe fn at_offset<T>(&self, offset: isize) -> &T {
        // SAFETY: the caller's promise.
        unsafe { &*self.as_ptr().byte_offset(offset).cast() }
    }

    #[inline(always)]
    pub fn reference_count(&self) -> usize {
        self.count.get() as usize
    }

    #[inline(always)]
    pub fn is_immortal(&self) -> bool {
        (self.count.get() as i32) < 0
    }

    /// Never free this object, and give it the lifetime that follows.
    pub fn make_immortal(&self) -> &'static Object {
        self.count.set(IMMORTAL);
        // SAFETY: counts no longer change, so it is never freed.
        unsafe { &*self.as_ptr() }
    }

    /// Count one more reference.
    #[inline(always)]
    pub fn retain(&self) {
        let count = self.count.get();
        if (count as i32) >= 0 {
            self.count.set(count + 1);
        }
    }

    /// Count one reference less, and free the object if it was the last.
    ///
    /// # Safety
    /// The caller must own a reference, and gives it up.
    #[inline(always)]
    pub unsafe fn release(object: *const Object) {
        // SAFETY: the caller's reference keeps the object alive up to here.
        unsafe {
            let count = (*object).count.get() as i32;
            if count > 1 {
                (*object).count.set(count as u32 - 1);
            } else if count == 1 {
                lifecycle::destroy(object.cast_mut());
            }
        }
    }

    /// # Safety
    /// The count must stay that of the references.
    #[inline(always)]
    pub(crate) unsafe fn set_count(&self, count: u32) {
        self.count.set(count);
    }

    #[inline(always)]
    pub(crate) fn has_mark(&self, mark: u16) -> bool {
        self.marks.get() & mark != 0
    }

    #[inline(always)]
    pub(crate) fn set_mark(&self, mark: u16, on: bool) {
        self.marks.set(if on { self.marks.get() | mark } else { self.marks.get() & !mark });
    }
}

/// An owned reference to a `T`.
#[repr(transparent)]
pub struct Ref<T: PyClass>(NonNull<T>);

/// An owned reference to any object.
pub type Obj = Ref<Object>;

impl<T: PyClass> Ref<T> {
    /// # Safety
    /// `pointer` must be a `T`, and carry a reference that the caller gives up.
    #[inline(always)]
    pub unsafe fn from_raw(pointer: *const T) -> Ref<T> {
        // SAFETY: the caller's promise.
        Ref(unsafe { NonNull::new_unchecked(pointer.cast_mut()) })
    }

    #[inline(always)]
    pub fn into_raw(self) -> *mut T {
        ManuallyDrop::new(self).0.as_ptr()
    }

    #[inline(always)]
    pub fn into_obj(self) -> Obj {
        Ref(ManuallyDrop::new(self).0.cast())
    }

    /// The same reference as a `U`, or back as it was if the object is not one.
    #[inline(always)]
    pub fn downcast_into<U: PyClass>(self) -> Result<Ref<U>, Ref<T>> {
        if T::as_object(&self).is_a::<U>() { Ok(Ref(ManuallyDrop::new(self).0.cast())) } else { Err(self) }
    }

    /// # Safety
    /// The object must be a `U`.
    #[inline(always)]
    pub unsafe fn cast_into<U: PyClass>(self) -> Ref<U> {
        Ref(ManuallyDrop::new(self).0.cast())
    }

    /// Keep the object for the rest of the process.
    pub fn leak(self) -> &'static T {
        // SAFETY: the reference is never given up.
        unsafe { &*self.into_raw() }
    }
}

impl<T: PyClass> Deref for Ref<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this reference keeps the object alive.
        unsafe { self.0.as_ref() }
    }
}

impl<T: PyClass> Clone for Ref<T> {
    #[inline(always)]
    fn clone(&self) -> Ref<T> {
        T::to_ref(self)
    }
}

impl<T: PyClass> Drop for Ref<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this is the reference given up.
        unsafe { Object::release(self.0.as_ptr().cast()) }
    }
}

impl<T: PyClass + fmt::Display> fmt::Display for Ref<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        T::fmt(self, formatter)
    }
}

/// View owned references as borrowed ones, the form that calls take.
#[inline(always)]
pub fn borrowed<T: PyClass>(owned: &[Ref<T>]) -> &[&Object] {
    // SAFETY: both are non-null pointers to objects, which the slice keeps alive.
    unsafe { std::slice::from_raw_parts(owned.as_ptr().cast(), owned.len()) }
}
