//! The iterators over a range: one in machine integers, and one for any size.

use std::cell::Cell;

use krait_numeric::IntRef;

use super::{Range, stepped};
use crate::prelude::*;
use crate::runtime::hooks::builtin;

fn reduce(next: Ref<Int>, step: Ref<Int>, remaining: &Int) -> PyResult<Obj> {
    let stop = stepped(&next, &step, remaining.view())?;
    Ok((builtin("iter")?, (Range::new(next, stop, step)?,), none()).into_py())
}

/// `next + step * remaining` does not overflow.
#[pyclass(name = "range_iterator", export = "PyRangeIter_Type")]
pub struct RangeIterator {
    pub next: Cell<i64>,
    pub step: Cell<i64>,
    pub remaining: Cell<i64>,
}

impl RangeIterator {
    #[inline]
    pub fn new(start: i64, step: i64, count: i64) -> Ref<RangeIterator> {
        RangeIteratorFields { next: Cell::new(start), step: Cell::new(step), remaining: Cell::new(count) }.alloc()
    }

    #[inline(always)]
    pub fn advance(&self) -> Option<i64> {
        (self.remaining.get() > 0).then(|| self.skip(1))
    }

    /// Move `count` steps on, and give the integer that was next.
    #[inline(always)]
    fn skip(&self, count: i64) -> i64 {
        self.remaining.update(|remaining| remaining - count);
        self.next.replace(self.next.get().wrapping_add(self.step.get().wrapping_mul(count)))
    }
}

#[pymethods]
impl RangeIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<i64>> {
        Ok(self.advance())
    }

    /// Give the number of integers left.
    fn __length_hint__(&self) -> i64 {
        self.remaining.get()
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        reduce(Int::new(self.next.get()), Int::new(self.step.get()), &Int::new(self.remaining.get()))
    }

    fn __setstate__(&self, state: i64) {
        self.skip(state.clamp(0, self.remaining.get()));
    }
}

#[pyclass(name = "longrange_iterator", export = "PyLongRangeIter_Type")]
pub struct WideRangeIterator {
    next: Var<Int>,
    step: Ref<Int>,
    remaining: Var<Int>,
}

impl WideRangeIterator {
    pub(super) fn new(start: Ref<Int>, step: Ref<Int>, count: Ref<Int>) -> Ref<WideRangeIterator> {
        WideRangeIteratorFields { next: Var::new(start), step, remaining: Var::new(count) }.alloc()
    }

    /// Move `count` steps on, and give the integer that was next.
    fn skip(&self, count: IntRef) -> PyResult<Ref<Int>> {
        let following = stepped(&self.next.get(), &self.step, count)?;
        self.remaining.set(Int::from_big(self.remaining.get().view() - count)?);
        Ok(self.next.replace(following))
    }
}

#[pymethods]
impl WideRangeIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Ref<Int>>> {
        if self.remaining.get().is_zero() { Ok(None) } else { self.skip(IntRef::ONE).map(Some) }
    }

    /// Give the number of integers left.
    fn __length_hint__(&self) -> Ref<Int> {
        self.remaining.get()
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        reduce(self.next.get(), self.step.clone(), &self.remaining.get())
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        let Some(state) = state.downcast_exact::<Int>() else {
            raise!(TypeError, "state must be an int, not {}", state.type_name());
        };
        self.skip(state.view().clamp(IntRef::ZERO, self.remaining.get().view())).map(drop)
    }
}
