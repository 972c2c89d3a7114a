//! The arguments of constructors that take no keywords themselves, but let a subclass take some.

use crate::class::slots;
use crate::prelude::*;

impl<'a> Args<'a> {
    /// For `T.__new__`: keywords are left to the `__init__` of a subclass that has its own.
    #[inline]
    pub fn for_new<T: PyClass>(&self, class: &Type, least: usize, most: usize) -> PyResult<&'a [&'a Object]> {
        let is_lenient = self.has_keywords() && !class.shares_slot(slots::INIT, T::type_object());
        (if is_lenient { Args::new(self.positional()) } else { *self }).between(T::NAME, least, most)
    }

    /// For `T.__init__`: keywords are left to the `__new__` of a subclass that has its own.
    #[inline]
    pub fn for_init<T: PyClass>(&self, class: &Type, least: usize, most: usize) -> PyResult<&'a [&'a Object]> {
        let is_lenient = self.has_keywords() && !class.shares_slot(slots::NEW, T::type_object());
        (if is_lenient { Args::new(self.positional()) } else { *self }).between(T::NAME, least, most)
    }
}
