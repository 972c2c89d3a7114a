//! The iterator over a set.

use std::cell::Cell;

use super::AnySet;
use crate::prelude::*;
use crate::runtime::hooks::builtin;

#[pyclass(name = "set_iterator", gc, export = "PySetIter_Type")]
pub struct SetIterator {
    /// Empty once exhausted.
    set: Field<AnySet>,
    /// The length at the start; after a change has been noticed, one that no set has.
    length: Cell<usize>,
    position: Cell<usize>,
    remaining: Cell<usize>,
}

impl SetIterator {
    pub fn new(set: &AnySet) -> Ref<SetIterator> {
        let length = Cell::new(set.len());
        SetIteratorFields { set: Field::new(set.to_ref()), remaining: length.clone(), length, position: Cell::new(0) }
            .alloc()
    }
}

#[pymethods]
impl SetIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    #[inline]
    pub fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(set) = self.set.get() else { return Ok(None) };
        if set.len() != self.length.get() {
            self.length.set(usize::MAX);
            raise!(RuntimeError, "Set changed size during iteration");
        }
        let mut position = self.position.get();
        let entry = set.entry_at(&mut position);
        self.position.set(position);
        match entry {
            Some(_) => self.remaining.update(|remaining| remaining.saturating_sub(1)),
            None => self.set.clear(),
        }
        Ok(entry.map(|(_, element)| element))
    }

    /// Give the number of elements left.
    fn __length_hint__(&self) -> usize {
        if self.set.get().is_some_and(|set| set.len() == self.length.get()) { self.remaining.get() } else { 0 }
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let (length, position, remaining) = (self.length.clone(), self.position.clone(), self.remaining.clone());
        let rest = SetIteratorFields { set: self.set.clone(), length, position, remaining }.alloc().to_list()?;
        Ok((builtin("iter")?, (rest,)).into_py())
    }
}
