//! The iterator over a `tuple`.

use std::cell::Cell;

use crate::prelude::*;
use crate::types::sequence_iterator::{reduce_iterator, saved_index};

#[pyclass(name = "tuple_iterator", gc, export = "PyTupleIter_Type")]
pub struct TupleIterator {
    pub index: Cell<usize>,
    /// Empty once exhausted.
    pub tuple: Field<Tuple>,
}

impl TupleIterator {
    #[inline]
    pub fn new(tuple: Ref<Tuple>) -> Ref<TupleIterator> {
        TupleIteratorFields { index: Cell::new(0), tuple: Field::new(tuple) }.alloc()
    }

    #[inline(always)]
    pub fn advance(&self) -> Option<Obj> {
        // SAFETY: the borrow ends before the field is emptied.
        let item = unsafe { self.tuple.peek() }?.get(self.index.get()).map(Object::to_obj);
        match item {
            Some(_) => self.index.update(|index| index + 1),
            None => self.tuple.clear(),
        }
        item
    }
}

#[pymethods]
impl TupleIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        Ok(self.advance())
    }

    /// Give the number of items left.
    fn __length_hint__(&self) -> usize {
        self.tuple.get().map_or(0, |tuple| tuple.len().saturating_sub(self.index.get()))
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        reduce_iterator("iter", Tuple::empty(), || Some((self.tuple.get()?, self.index.get())))
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        let index = saved_index(state)?.max(0) as usize;
        self.index.set(index.min(self.tuple.get().map_or(0, |tuple| tuple.len())));
        Ok(())
    }
}
