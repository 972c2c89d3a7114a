//! `PyCapsule`: a C pointer that one extension module hands to another.

use std::ffi::CString;

use crate::prelude::*;

/// A pointer for C code to use, which Python cannot look into.
#[pyclass(name = "PyCapsule", doc, export = "PyCapsule_Type")]
pub struct Capsule {
    pub pointer: usize,
    pub name: Option<CString>,
}

#[pymethods]
impl Capsule {
    fn __repr__(&self) -> String {
        format!(
            "<capsule object {} at {:#x}>",
            self.name.as_ref().map_or("NULL".to_owned(), |name| format!("{name:?}")),
            self.id()
        )
    }
}
