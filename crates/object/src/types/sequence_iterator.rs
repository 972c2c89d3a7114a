//! The iterator over anything that has only `__getitem__`.

use crate::prelude::*;

#[pyclass(name = "iterator", gc, export = "PySeqIter_Type")]
pub struct SequenceIterator {
    sequence: Field,
}

impl SequenceIterator {
    pub fn over(sequence: &Object) -> Ref<SequenceIterator> {
        SequenceIteratorFields { sequence: Field::new(sequence.to_obj()) }.alloc()
    }
}

#[pymethods]
impl SequenceIterator {}
