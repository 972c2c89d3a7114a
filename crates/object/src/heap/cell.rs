//! Mutable state in shared objects.
//!
//! Dropping a reference can run any Python code, so [`Field`] and [`Var`] never lend their content: they hand out
//! owned references, and drop an old value only after the new one is in place.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::Deref;

use super::reference::{Object, PyClass, Ref};
use crate::PyResult;

/// A replaceable reference that may be empty: C's `PyObject *`.
#[repr(transparent)]
pub struct Field<T: PyClass = Object>(Cell<Option<Ref<T>>>);

impl<T: PyClass> Field<T> {
    pub const fn empty() -> Field<T> {
        Field(Cell::new(None))
    }

    #[inline(always)]
    pub fn new(value: impl Into<Option<Ref<T>>>) -> Field<T> {
        Field(Cell::new(value.into()))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Ref<T>> {
        // SAFETY: nothing runs before the borrow ends.
        unsafe { self.peek() }.map(T::to_ref)
    }

    /// # Safety
    /// The field must keep its value while the result is in use.
    #[inline(always)]
    pub unsafe fn peek<'a>(&self) -> Option<&'a T> {
        // SAFETY: an optional owned reference is an optional pointer.
        unsafe { *self.0.as_ptr().cast::<Option<&T>>() }
    }

    #[inline(always)]
    pub fn is_set(&self) -> bool {
        // SAFETY: nothing runs before the borrow ends.
        unsafe { self.peek() }.is_some()
    }

    /// Whether the field holds that very object.
    #[inline(always)]
    pub fn holds(&self, object: &Object) -> bool {
        // SAFETY: nothing runs before the borrow ends.
        unsafe { self.peek() }.is_some_and(|value| value.as_object().is(object))
    }

    #[inline(always)]
    pub fn set(&self, value: impl Into<Option<Ref<T>>>) {
        drop(self.replace(value));
    }

    #[inline(always)]
    pub fn replace(&self, value: impl Into<Option<Ref<T>>>) -> Option<Ref<T>> {
        self.0.replace(value.into())
    }

    #[inline(always)]
    pub fn take(&self) -> Option<Ref<T>> {
        self.0.take()
    }

    #[inline(always)]
    pub fn clear(&self) {
        drop(self.take());
    }

    /// The value, which `make` supplies if there is none yet.
    pub fn get_or_try_init(&self, make: impl FnOnce() -> PyResult<Ref<T>>) -> PyResult<Ref<T>> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let value = make()?;
        self.set(value.clone());
        Ok(value)
    }

    pub fn get_or_init(&self, make: impl FnOnce() -> Ref<T>) -> Ref<T> {
        self.get().unwrap_or_else(|| {
            let value = make();
            self.set(value.clone());
            value
        })
    }
}

impl<T: PyClass> Default for Field<T> {
    fn default() -> Field<T> {
        Field::empty()
    }
}

impl<T: PyClass> Clone for Field<T> {
    fn clone(&self) -> Field<T> {
        Field::new(self.get())
    }
}

/// A replaceable reference that always has a value. The collector breaks a cycle through a `Var<Object>` with `None`,
/// and cannot break one through any other `Var`.
#[repr(transparent)]
pub struct Var<T: PyClass = Object>(Cell<Ref<T>>);

impl<T: PyClass> Var<T> {
    #[inline(always)]
    pub fn new(value: Ref<T>) -> Var<T> {
        Var(Cell::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> Ref<T> {
        // SAFETY: nothing runs before the borrow ends.
        unsafe { self.peek() }.to_ref()
    }

    /// # Safety
    /// The variable must keep its value while the result is in use.
    #[inline(always)]
    pub unsafe fn peek<'a>(&self) -> &'a T {
        // SAFETY: an owned reference is a pointer.
        unsafe { *self.0.as_ptr().cast::<&T>() }
    }

    #[inline(always)]
    pub fn set(&self, value: Ref<T>) {
        drop(self.replace(value));
    }

    #[inline(always)]
    pub fn replace(&self, value: Ref<T>) -> Ref<T> {
        self.0.replace(value)
    }
}

impl Default for Var {
    fn default() -> Var {
        Var::new(crate::none().to_obj())
    }
}

/// Plain Rust state inside an object. Python code that gets at the object while its state is in use meets a
/// `RuntimeError`; so release the guard before anything that can run Python code, dropping a reference included,
/// wherever CPython allows such re-entry.
#[derive(Default)]
pub struct Guarded<T>(pub(super) RefCell<T>);

impl<T> Guarded<T> {
    pub const fn new(state: T) -> Guarded<T> {
        Guarded(RefCell::new(state))
    }

    #[inline]
    pub fn read(&self) -> PyResult<std::cell::Ref<'_, T>> {
        self.0.try_borrow().map_err(|_| busy())
    }

    #[inline]
    pub fn write(&self) -> PyResult<RefMut<'_, T>> {
        self.0.try_borrow_mut().map_err(|_| busy())
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

#[cold]
fn busy() -> crate::Raised {
    error!(RuntimeError, "reentrant call to an object that is in use")
}

/// A `static` that the global lock protects.
#[repr(transparent)]
pub struct Global<T>(pub T);

// SAFETY: only the thread that holds the global lock runs code that uses objects or these statics.
unsafe impl<T> Sync for Global<T> {}

impl<T> Deref for Global<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}
