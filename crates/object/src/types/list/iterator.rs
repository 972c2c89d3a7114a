//! The iterators over a `list`, in both directions.

use std::cell::Cell;

use crate::prelude::*;
use crate::types::sequence_iterator::{reduce_iterator, saved_index};

/// The item at `index`; past the end, the field is emptied.
#[inline(always)]
fn item_or_release(list: &Field<List>, index: usize) -> Option<Obj> {
    // SAFETY: the borrow ends before the field is emptied.
    let item = unsafe { list.peek() }?.get(index);
    if item.is_none() {
        list.clear();
    }
    item
}

#[pyclass(name = "list_iterator", gc, export = "PyListIter_Type")]
pub struct ListIterator {
    pub index: Cell<usize>,
    /// Empty once exhausted.
    pub list: Field<List>,
}

impl ListIterator {
    #[inline]
    pub fn new(list: Ref<List>) -> Ref<ListIterator> {
        ListIteratorFields { index: Cell::new(0), list: Field::new(list) }.alloc()
    }

    #[inline(always)]
    pub fn advance(&self) -> Option<Obj> {
        item_or_release(&self.list, self.index.get()).inspect(|_| self.index.update(|index| index + 1))
    }
}

#[pymethods]
impl ListIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        Ok(self.advance())
    }

    /// Give the number of items left.
    fn __length_hint__(&self) -> usize {
        self.list.get().map_or(0, |list| list.len().saturating_sub(self.index.get()))
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        reduce_iterator("iter", List::new(), || Some((self.list.get()?, self.index.get())))
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        match (usize::try_from(saved_index(state)?), self.list.get()) {
            (Ok(index), Some(list)) => self.index.set(index.min(list.len())),
            _ => self.list.clear(),
        }
        Ok(())
    }
}

#[pyclass(name = "list_reverseiterator", gc, export = "PyListRevIter_Type")]
pub struct ReverseListIterator {
    remaining: Cell<usize>,
    list: Field<List>,
}

impl ReverseListIterator {
    pub fn new(list: Ref<List>) -> Ref<ReverseListIterator> {
        ReverseListIteratorFields { remaining: Cell::new(list.len()), list: Field::new(list) }.alloc()
    }
}

#[pymethods]
impl ReverseListIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let index = self.remaining.get().wrapping_sub(1);
        Ok(item_or_release(&self.list, index).inspect(|_| self.remaining.set(index)))
    }

    /// Give the number of items left.
    fn __length_hint__(&self) -> usize {
        let remaining = self.remaining.get();
        if self.list.get().is_some_and(|list| list.len() >= remaining) { remaining } else { 0 }
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        reduce_iterator("reversed", List::new(), || Some((self.list.get()?, self.remaining.get() as isize - 1)))
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        let remaining = saved_index(state)?.saturating_add(1).max(0) as usize;
        self.remaining.set(remaining.min(self.list.get().map_or(0, |list| list.len())));
        Ok(())
    }
}
