//! The iterators that `iter` and `reversed` make for objects that have none, and what all iterators by index share.

use std::cell::Cell;

use crate::prelude::*;
use crate::runtime::hooks::builtin;

/// The `__reduce__` value of an iterator that the built-in `maker` makes from a sequence, and an index positions.
/// Looking `maker` up may run Python code, so `state` is read afterwards; without one, `empty` stands for the sequence.
pub fn reduce_iterator<S: IntoPy, I: IntoPy>(
    maker: &str,
    empty: impl IntoPy,
    state: impl FnOnce() -> Option<(S, I)>,
) -> PyResult<Obj> {
    let maker = builtin(maker)?;
    Ok(match state() {
        Some((sequence, index)) => (maker, (sequence,), index).into_py(),
        None => (maker, (empty,)).into_py(),
    })
}

/// The index that `__setstate__` was given.
pub fn saved_index(state: &Object) -> PyResult<isize> {
    if !state.is_a::<Int>() {
        raise!(TypeError, "an integer is required");
    }
    state.extract()
}

/// `sequence[index]`, or `None` past its end.
fn item_at(sequence: &Object, index: isize) -> PyResult<Option<Obj>> {
    crate::runtime::thread::check_stack("")?;
    Ok(sequence.get_at(index).catching(exc::IndexError).catching(exc::StopIteration)?.flatten())
}

#[pyclass(name = "iterator", gc, export = "PySeqIter_Type")]
pub struct SequenceIterator {
    index: Cell<isize>,
    sequence: Field,
}

impl SequenceIterator {
    pub fn over(sequence: &Object) -> Ref<SequenceIterator> {
        SequenceIteratorFields { index: Cell::new(0), sequence: Field::new(sequence.to_obj()) }.alloc()
    }
}

#[pymethods]
impl SequenceIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(sequence) = self.sequence.get() else { return Ok(None) };
        if self.index.get() == isize::MAX {
            raise!(OverflowError, "iter index too large");
        }
        let item = item_at(&sequence, self.index.get())?;
        match item {
            Some(_) => self.index.update(|index| index.saturating_add(1)),
            None => self.sequence.clear(),
        }
        Ok(item)
    }

    /// Estimate how many items are left.
    fn __length_hint__(&self) -> PyResult<Obj> {
        let Some(sequence) = self.sequence.get() else { return Ok(0.into_py()) };
        if !sequence.class().has_slot(crate::class::slots::LEN) {
            return Ok(not_implemented().to_obj());
        }
        Ok(sequence.length()?.saturating_sub(self.index.get() as usize).into_py())
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        reduce_iterator("iter", Tuple::empty(), || Some((self.sequence.get()?, self.index.get())))
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        self.index.set(saved_index(state)?.max(0));
        Ok(())
    }
}

/// What `iter(function, sentinel)` returns.
#[pyclass(name = "callable_iterator", gc, export = "PyCallIter_Type")]
pub struct CallableIterator {
    function: Field,
    sentinel: Field,
}

impl CallableIterator {
    pub fn new(function: &Object, sentinel: &Object) -> Ref<CallableIterator> {
        let (function, sentinel) = (Field::new(function.to_obj()), Field::new(sentinel.to_obj()));
        CallableIteratorFields { function, sentinel }.alloc()
    }
}

#[pymethods]
impl CallableIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(function) = self.function.get() else { return Ok(None) };
        if let Some(item) = function.call(&[]).catching(exc::StopIteration)?
            && let Some(sentinel) = self.sentinel.get()
            && !sentinel.equals(&item)?
        {
            return Ok(Some(item));
        }
        self.break_cycles();
        Ok(None)
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let iter = builtin("iter")?;
        let arguments = self.function.get().zip(self.sentinel.get());
        Ok((iter, arguments.map_or_else(|| (Tuple::empty(),).into_py(), IntoPy::into_py)).into_py())
    }
}

/// An iterator over a sequence from its last item to its first.
#[pyclass(name = "reversed", doc, gc, subclassable, export = "PyReversed_Type")]
pub struct Reversed {
    remaining: Cell<usize>,
    sequence: Field,
}

#[pymethods]
impl Reversed {
    fn __new__(class: &Type, args: Args) -> PyResult<Obj> {
        let sequence = args.for_new::<Reversed>(class, 1, 1)?[0];
        match sequence.lookup_special(name!("__reversed__"))? {
            Some(method) if !method.is_none() => method.call(&[]),
            None if sequence.is_sequence() => {
                let (remaining, sequence) = (Cell::new(sequence.length()?), Field::new(sequence.to_obj()));
                Ok(ReversedFields { remaining, sequence }.alloc_as(class)?.into_obj())
            }
            _ => raise!(TypeError, "'{}' object is not reversible", sequence.type_name()),
        }
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let next = self.sequence.get().zip(self.remaining.get().checked_sub(1));
        let item = next.as_ref().map_or(Ok(None), |(sequence, index)| item_at(sequence, *index as isize));
        match (&item, next) {
            (Ok(Some(_)), Some((_, index))) => self.remaining.set(index),
            _ => self.sequence.clear(),
        }
        item
    }

    /// Estimate how many items are left.
    fn __length_hint__(&self) -> PyResult<usize> {
        let length = self.sequence.get().map_or(Ok(0), |sequence| sequence.length())?;
        Ok(if length < self.remaining.get() { 0 } else { self.remaining.get() })
    }

    fn __reduce__(&self) -> Obj {
        match self.sequence.get() {
            Some(sequence) => (self.class(), (sequence,), self.remaining.get() as isize - 1).into_py(),
            None => (self.class(), (Tuple::empty(),)).into_py(),
        }
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        let remaining = saved_index(state)?.saturating_add(1).max(0) as usize;
        if let Some(sequence) = self.sequence.get() {
            self.remaining.set(remaining.min(sequence.length()?));
        }
        Ok(())
    }
}
