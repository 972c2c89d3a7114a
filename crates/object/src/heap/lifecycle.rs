//! The birth and death of an object.
//!
//! An object that the collector may track is preceded by its [`Link`](super::collector::Link), and before that, if its
//! type manages them, by its instance dictionary and its list of weak references:
//!
//! ```text
//! [ weak list | dict ] [ next | previous ] [ count | type | fields... ]
//!    -32        -24       -16     -8          0
//! ```

use std::cell::RefCell;
use std::ffi::c_void;

use super::cell::{Field, Global};
use super::reference::{Construct, Object, PyClass, Ref, marks};
use super::trace::{Trace, VisitFn, Visitor};
use super::{collector, memory};
use crate::class::{Type, flags, instance, slots};
use crate::runtime::{error, thread};
use crate::types::weakref;
use crate::{Dict, PyResult};

pub const MANAGED_WEAKLIST_OFFSET: isize = -32;
pub const MANAGED_DICT_OFFSET: isize = -24;

/// The bytes before the header, for a type with these flags.
#[inline(always)]
pub const fn prefix_size(type_flags: u64) -> usize {
    if type_flags & (flags::MANAGED_DICT | flags::MANAGED_WEAKREF) != 0 {
        32
    } else if type_flags & flags::HAVE_GC != 0 {
        16
    } else {
        0
    }
}

/// Turn a new block into an untracked object of exactly the type `T`.
///
/// # Safety
/// The block must hold `T`'s prefix and a `T`.
#[inline(always)]
unsafe fn start<T: PyClass>(block: *mut u8) -> *mut T {
    let prefix = prefix_size(T::FLAGS);
    // SAFETY: the caller's promise.
    unsafe {
        block.write_bytes(0, prefix);
        let object = block.add(prefix).cast::<Object>();
        object.write(Object::fresh(T::BUILTIN.address()));
        object.cast()
    }
}

/// An untracked `T` of `size` bytes, with a count of one and nothing after the header initialised. `T`'s type object
/// must be ready before the object is used.
#[inline(always)]
pub fn allocate_exact<T: PyClass>(size: usize) -> *mut T {
    // SAFETY: the block is large enough.
    unsafe { start(memory::allocate(prefix_size(T::FLAGS) + size)) }
}

/// As [`allocate_exact`], with `count` items of `item_size` bytes after `size` bytes, when the program chose `count`.
#[inline(always)]
pub fn try_allocate_exact<T: PyClass>(size: usize, count: usize, item_size: usize) -> PyResult<*mut T> {
    let block = memory::try_allocate(total_size(prefix_size(T::FLAGS) + size, count, item_size)?);
    // SAFETY: the block is large enough.
    if block.is_null() { Err(error::no_memory()) } else { Ok(unsafe { start(block) }) }
}

#[inline(always)]
fn total_size(fixed: usize, count: usize, item_size: usize) -> PyResult<usize> {
    let total = count.checked_mul(item_size).and_then(|items| items.checked_add(fixed));
    total.filter(|&total| total <= isize::MAX as usize).ok_or_else(error::no_memory)
}

/// An untracked instance of any type, with room for `items` items, a count of one, and zeros after the header.
pub fn allocate_zeroed(class: &Type, items: usize) -> PyResult<*mut Object> {
    let prefix = prefix_size(class.flags());
    let capacity = instance::inline_capacity_for_new(class);
    let fixed = prefix + class.basic_size() + capacity.map_or(0, instance::InlineValues::size);
    let block = memory::try_allocate_zeroed(total_size(fixed, items.saturating_add(1), class.item_size())?);
    if block.is_null() {
        return Err(error::no_memory());
    }
    // SAFETY: the block holds the prefix and the type's layout.
    unsafe {
        let object = block.add(prefix).cast::<Object>();
        object.write(Object::fresh(class));
        class.retain();
        if class.item_size() != 0 {
            object.add(1).cast::<usize>().write(items);
        }
        if let Some(capacity) = capacity {
            instance::InlineValues::of(&*object).start(capacity);
        }
        Ok(object)
    }
}

/// Own a newly initialised object, and let the collector know of it.
///
/// # Safety
/// `object` must be a complete, untracked `T` with a count of one.
#[inline(always)]
pub unsafe fn finish<T: PyClass>(object: *mut T) -> Ref<T> {
    // SAFETY: the caller's promise.
    unsafe {
        let object = Ref::from_raw(object);
        let header = T::as_object(&object);
        if T::FLAGS & flags::HAVE_GC != 0 || header.class().has_flag(flags::HAVE_GC) {
            collector::track_new(header);
        }
        object
    }
}

#[inline]
pub fn construct<T: Construct>(fields: T::Fields) -> Ref<T> {
    T::type_object();
    let object = allocate_exact::<T>(size_of::<T>());
    // SAFETY: the object is complete after `write`.
    unsafe {
        T::write(object, fields);
        if T::FLAGS & flags::HAVE_GC != 0 { finish(object) } else { Ref::from_raw(object) }
    }
}

#[inline]
pub fn construct_as<T: Construct>(class: &Type, fields: T::Fields) -> PyResult<Ref<T>> {
    if T::BUILTIN.is(class) {
        return Ok(construct(fields));
    }
    let object = allocate_subclass(T::type_object(), class, 0)?.cast();
    // SAFETY: the type extends `T`'s layout, and zeros are a valid start for whatever it adds.
    unsafe {
        T::write(object, fields);
        Ok(finish(object))
    }
}

/// As [`allocate_zeroed`], for a `class` that must derive from `base`.
pub fn allocate_subclass(base: &Type, class: &Type, items: usize) -> PyResult<*mut Object> {
    if !class.extends(base) {
        raise!(TypeError, "{} is not a subtype of {}", class.full_name(), base.full_name());
    }
    allocate_zeroed(class, items)
}

/// Objects whose last reference went when the native stack was nearly used up, as in freeing a long chain.
static DEFERRED: Global<RefCell<Vec<*mut Object>>> = Global(RefCell::new(Vec::new()));

/// Free an object that has lost its last reference.
///
/// # Safety
/// Nothing may refer to the object but weak references and the collector.
#[inline(never)]
pub unsafe extern "C" fn destroy(object: *mut Object) {
    // SAFETY: the caller's promise; every ready type has this slot.
    unsafe {
        (*object).set_count(0);
        let class = (*object).class();
        let deallocate = class.slot(slots::DEALLOC).unwrap_unchecked();
        if class.has_flag(flags::HAVE_GC) { destroy_container(object, deallocate) } else { deallocate(object) }
    }
}

#[inline(never)]
unsafe fn destroy_container(object: *mut Object, deallocate: slots::DeallocFn) {
    // SAFETY: as for `destroy`; no borrow of the list spans a call.
    unsafe {
        if !thread::has_room_for_finalizers(1) {
            return defer(object);
        }
        deallocate(object);
        if !(*DEFERRED.as_ptr()).is_empty() {
            destroy_deferred();
        }
    }
}

#[cold]
#[inline(never)]
fn defer(object: *mut Object) {
    // SAFETY: the object has not been freed yet.
    collector::untrack(unsafe { &*object });
    DEFERRED.borrow_mut().push(object);
}

#[cold]
#[inline(never)]
fn destroy_deferred() {
    if !thread::has_room_for_finalizers(2) {
        return;
    }
    // Taken out first, so that the calls below do not come back here for the same objects, one level deeper each.
    let mut waiting = DEFERRED.take();
    while let Some(object) = waiting.pop() {
        // SAFETY: each lost its last reference.
        unsafe { (*object).class().slot(slots::DEALLOC).unwrap_unchecked()(object) };
        waiting.append(&mut DEFERRED.borrow_mut());
    }
}

/// Run the type's finaliser, unless it has already run for this object.
pub fn finalize(object: &Object) {
    if let Some(finalizer) = object.class().slot(slots::DEL)
        && !object.has_mark(marks::FINALIZED)
    {
        object.set_mark(marks::FINALIZED, object.class().has_flag(flags::HAVE_GC));
        // SAFETY: the slot belongs to this object's type.
        unsafe { finalizer(object) };
    }
}

/// Declare that the finaliser has nothing to do.
pub fn skip_finalizer(object: &Object) {
    object.set_mark(marks::FINALIZED, true);
}

/// Finalise an untracked object whose count is zero; true if that gave it a new reference, so that it must live on.
#[inline(always)]
pub(crate) fn survives_finalizer(object: &Object) -> bool {
    #[inline(never)]
    fn run(object: &Object) -> bool {
        // SAFETY: the reference is ours for the length of the call.
        unsafe {
            object.set_count(1);
            collector::track(object);
            finalize(object);
            object.set_count(object.reference_count() as u32 - 1);
        }
        let survives = object.reference_count() > 0;
        if !survives {
            collector::untrack(object);
        }
        survives
    }
    object.class().slot(slots::DEL).is_some() && !object.has_mark(marks::FINALIZED) && run(object)
}

#[inline(always)]
fn managed_dict<T: PyClass>(object: &Object) -> Option<&Field<Dict>> {
    // SAFETY: the flag puts the field there.
    (T::FLAGS & flags::MANAGED_DICT != 0).then(|| unsafe { object.at_offset(MANAGED_DICT_OFFSET) })
}

/// `tp_dealloc` of a type declared in Rust.
pub(crate) unsafe extern "C" fn deallocate<T: PyClass>(pointer: *mut Object) {
    // SAFETY: the object is a `T` that has lost its last reference.
    unsafe {
        let object = &*pointer;
        if T::FLAGS & flags::HAVE_GC != 0 {
            collector::untrack_dying(object);
        }
        let class = object.class();
        // A class defined in Python has already seen to the finaliser.
        if !class.has_flag(flags::HEAPTYPE) && survives_finalizer(object) {
            return;
        }
        weakref::clear_references(object);
        if let Some(dict) = managed_dict::<T>(object) {
            dict.clear();
        }
        pointer.cast::<T>().drop_in_place();
        if !object.is_exactly::<T>() {
            return class.slot(slots::FREE).unwrap_unchecked()(pointer);
        }
        let block = pointer.cast::<u8>().sub(prefix_size(T::FLAGS));
        if !T::VARIABLE_SIZE && prefix_size(T::FLAGS) + size_of::<T>() <= memory::LARGEST_SMALL {
            memory::free_small(block);
        } else {
            memory::free(block);
        }
    }
}

/// `tp_free` of every type that does not bring its own.
///
/// # Safety
/// `object` must have been allocated here, and have nothing left to drop.
pub unsafe extern "C" fn free(object: *mut Object) {
    // SAFETY: the caller's promise.
    unsafe { memory::free(object.cast::<u8>().sub(prefix_size((*object).class().flags()))) }
}

/// `tp_alloc` of every type that does not bring its own.
pub(crate) unsafe extern "C" fn generic_allocate(class: &Type, items: isize) -> PyResult<crate::Obj> {
    // SAFETY: by this slot's contract, zeros are a valid instance.
    Ok(unsafe { finish(allocate_zeroed(class, items as usize)?) })
}

/// `tp_traverse` of a type declared in Rust.
pub(crate) unsafe extern "C" fn traverse<T: PyClass + Trace>(object: &T, visit: VisitFn, context: *mut c_void) -> i32 {
    // SAFETY: this slot's contract.
    let mut visitor = unsafe { Visitor::new(visit, context) };
    object.trace(&mut visitor);
    if let Some(dict) = managed_dict::<T>(object.as_object()) {
        dict.trace(&mut visitor);
    }
    visitor.status()
}

/// `tp_clear` of a type declared in Rust.
pub(crate) extern "C" fn clear<T: PyClass + Trace>(object: &T) -> i32 {
    object.break_cycles();
    if let Some(dict) = managed_dict::<T>(object.as_object()) {
        dict.clear();
    }
    0
}
