//! `float`.

mod methods;

use std::cell::Cell;

use crate::heap::lifecycle;
use crate::prelude::*;

/// A floating-point number, from a number or from its text.
#[pyclass(name = "float", doc, subclassable, export = "PyFloat_Type", flags = flags::MATCH_SELF)]
pub struct Float {
    value: Cell<f64>,
}

impl Float {
    pub const VALUE_OFFSET: usize = std::mem::offset_of!(Float, value);

    #[inline(always)]
    pub fn new(value: f64) -> Ref<Float> {
        let float = lifecycle::allocate_exact::<Float>(size_of::<Float>());
        // SAFETY: that is its only field.
        unsafe {
            (&raw mut (*float).value).write(Cell::new(value));
            Ref::from_raw(float)
        }
    }

    pub fn new_as(class: &Type, value: f64) -> PyResult<Ref<Float>> {
        FloatFields { value: Cell::new(value) }.alloc_as(class)
    }

    #[inline(always)]
    pub fn value(&self) -> f64 {
        self.value.get()
    }

    /// # Safety
    /// The caller must hold the only reference.
    #[inline(always)]
    pub unsafe fn overwrite(&self, value: f64) {
        self.value.set(value);
    }
}
