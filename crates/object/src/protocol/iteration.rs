//! Iteration.

use crate::class::slots;
use crate::prelude::*;
use crate::runtime::{error, thread};
use crate::types::sequence_iterator::SequenceIterator;

/// A Python iterator as a Rust one.
pub struct Iter(Obj);

impl Iter {
    pub fn into_obj(self) -> Obj {
        self.0
    }
}

impl Iterator for Iter {
    type Item = PyResult<Obj>;

    #[inline]
    fn next(&mut self) -> Option<PyResult<Obj>> {
        self.0.next_item().transpose()
    }
}

impl Object {
    /// `iter(self)`.
    pub fn iterator(&self) -> PyResult<Obj> {
        let iterator = match self.class().slot(slots::ITER) {
            // SAFETY: the slot belongs to this object's type.
            Some(iter) => unsafe { iter(self) }?,
            None if self.is_sequence() => SequenceIterator::over(self).into_obj(),
            None => raise!(TypeError, "'{}' object is not iterable", self.type_name()),
        };
        if !iterator.is_iterator() {
            raise!(TypeError, "iter() returned non-iterator of type '{}'", iterator.type_name());
        }
        Ok(iterator)
    }

    /// `for item in self.iterate()? { let item = item?; ... }`
    pub fn iterate(&self) -> PyResult<Iter> {
        self.iterator().map(Iter)
    }

    /// Whether `iter` would try at all.
    pub fn is_iterable(&self) -> bool {
        self.class().has_slot(slots::ITER) || self.is_sequence()
    }

    #[inline]
    pub fn is_iterator(&self) -> bool {
        self.class().has_slot(slots::NEXT)
    }

    /// `next(self)`, with `None` at the end.
    #[inline]
    pub fn next_item(&self) -> PyResult<Option<Obj>> {
        match self.next_or_stop() {
            Err(raised) => Err(raised).catching(exc::StopIteration),
            item => item,
        }
    }

    /// As [`Object::next_item`], but a `StopIteration` that was really raised stays in flight, with its value.
    #[inline]
    pub fn next_or_stop(&self) -> PyResult<Option<Obj>> {
        let Some(next) = self.class().slot(slots::NEXT) else {
            raise!(TypeError, "'{}' object is not an iterator", self.type_name());
        };
        thread::check_stack("")?;
        // SAFETY: the slot belongs to this object's type.
        unsafe { next(self) }.map_or_else(|| error::check().map(|()| None), |item| Ok(Some(item)))
    }

    /// `list(self)`.
    pub fn to_list(&self) -> PyResult<Ref<List>> {
        let list = List::new();
        list.extend(self)?;
        Ok(list)
    }

    /// `tuple(self)`.
    pub fn to_tuple(&self) -> PyResult<Ref<Tuple>> {
        match (self.downcast_exact::<Tuple>(), self.downcast_exact::<List>()) {
            (Some(tuple), _) => Ok(tuple.to_ref()),
            (_, Some(list)) => list.snapshot(),
            _ => self.to_list()?.snapshot(),
        }
    }

    /// Call `act` on each item, making no iterator for a list or a tuple.
    #[inline]
    pub fn for_each_item(&self, mut act: impl FnMut(Obj) -> PyResult<()>) -> PyResult<()> {
        if let Some(list) = self.downcast_exact::<List>() {
            list.items().try_for_each(act)
        } else if let Some(tuple) = self.downcast_exact::<Tuple>() {
            tuple.iter().try_for_each(|item| act(item.to_obj()))
        } else {
            self.iterate()?.try_for_each(|item| act(item?))
        }
    }
}
