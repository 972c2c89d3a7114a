//! `bytearray`.

mod methods;

use super::buffer::ByteStore;
use crate::prelude::*;

/// A mutable sequence of bytes: from an iterable of ints, a string and its encoding, a buffer, or a size.
#[pyclass(name = "bytearray", doc, subclassable, export = "PyByteArray_Type", flags = flags::MATCH_SELF)]
pub struct ByteArray {
    pub store: ByteStore,
}

impl ByteArray {
    pub fn new(data: &[u8]) -> PyResult<Ref<ByteArray>> {
        Ok(ByteArrayFields { store: ByteStore::copy_of(data)? }.alloc())
    }

    /// `len` bytes, which start as zeros for `fill` to overwrite.
    pub fn build(len: usize, fill: impl FnOnce(&mut [u8]) -> PyResult<()>) -> PyResult<Ref<ByteArray>> {
        let store = ByteStore::default();
        store.resize(len)?;
        fill(&mut store.pin())?;
        Ok(ByteArrayFields { store }.alloc())
    }
}
