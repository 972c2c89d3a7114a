//! `range`.

mod iterators;

use krait_numeric::{Int as Big, IntRef};

use super::slice::Slice;
use crate::prelude::*;
use crate::types::number::OrRaise;
pub use iterators::{RangeIterator, WideRangeIterator};

/// range(stop)
/// range(start, stop[, step])
///
/// The integers from `start`, `step` apart, up to but not including `stop`.
#[pyclass(name = "range", doc, export = "PyRange_Type", flags = flags::SEQUENCE)]
pub struct Range {
    #[get]
    pub start: Ref<Int>,
    #[get]
    pub stop: Ref<Int>,
    #[get]
    pub step: Ref<Int>,
    pub count: Ref<Int>,
}

/// How many integers a range has. `step` must not be zero.
#[inline(always)]
pub fn count_between(start: i64, stop: i64, step: i64) -> u64 {
    match step {
        _ if (start < stop) != (step > 0) => 0,
        1 | -1 => start.abs_diff(stop),
        _ => start.abs_diff(stop).div_ceil(step.unsigned_abs()),
    }
}

fn wide_count(start: IntRef, stop: IntRef, step: IntRef) -> PyResult<Ref<Int>> {
    let negated = (start - stop).view().floor_divide(step).or_raise()?;
    Int::from_view((-negated.view()).max(IntRef::ZERO))
}

/// `start + index * step`.
fn stepped(start: &Int, step: &Int, index: IntRef) -> PyResult<Ref<Int>> {
    Int::from_big(start.view() + step.view().multiply(index).or_raise()?.view())
}

impl Range {
    #[inline]
    pub fn new(start: Ref<Int>, stop: Ref<Int>, step: Ref<Int>) -> PyResult<Ref<Range>> {
        let count = match (start.to_primitive(), stop.to_primitive(), step.to_primitive()) {
            (_, _, Some(0)) => raise!(ValueError, "range() arg 3 must not be zero"),
            (Some(start), Some(stop), Some(step)) => Int::new(count_between(start, stop, step)),
            _ => wide_count(start.view(), stop.view(), step.view())?,
        };
        Ok(RangeFields { start, stop, step, count }.alloc())
    }

    /// The start, step and count, if they and the integer one step past the last all fit.
    #[inline]
    pub fn as_progression(&self) -> Option<(i64, i64, i64)> {
        let (start, step): (i64, i64) = (self.start.to_primitive()?, self.step.to_primitive()?);
        let count: i64 = self.count.to_primitive()?;
        start.checked_add(step.checked_mul(count)?).map(|_| (start, step, count))
    }

    /// A slice with no step, where every number is small.
    fn small_slice(&self, slice: &Slice) -> Option<PyResult<Ref<Range>>> {
        let (start, step, count) = self.as_progression().filter(|_| slice.step.is_none())?;
        let at = |index: &Object, default: i64| {
            let index = if index.is_none() { default } else { index.as_small_int()? };
            Some(Int::new(start + step * (if index < 0 { index + count } else { index }).clamp(0, count)))
        };
        Some(Range::new(at(&slice.start, 0)?, at(&slice.stop, count)?, self.step.clone()))
    }

    fn item(&self, index: &Int) -> PyResult<Ref<Int>> {
        if let (Some((start, step, count)), Some(index)) = (self.as_progression(), index.as_small())
            && let Some(position) = super::slice::position(index as isize, count as usize)
        {
            return Ok(Int::new(start + step * position as i64));
        }
        let position = index.view() + if index.is_negative() { self.count.view() } else { IntRef::ZERO };
        if position.view().negative || position.view() >= self.count.view() {
            raise!(IndexError, "range object index out of range");
        }
        stepped(&self.start, &self.step, position.view())
    }

    fn position_of(&self, value: &Int) -> PyResult<Option<Big>> {
        let (position, excess) = (value.view() - self.start.view()).view().divmod(self.step.view()).or_raise()?;
        let is_inside = !position.view().negative && position.view() < self.count.view();
        Ok((is_inside && excess.view().is_zero()).then_some(position))
    }

    /// The positions of the integers that equal `value`, by comparing each.
    fn matches(&self, value: &Object) -> PyResult<impl Iterator<Item = PyResult<usize>>> {
        let value = value.to_obj();
        let judge = move |(index, item): (usize, PyResult<Obj>)| Ok(item?.equals(&value)?.then_some(index));
        Ok(self.iterate()?.enumerate().map(judge).filter_map(Result::transpose))
    }

    /// What decides equality: the count, and the start and step as far as they matter.
    fn essence(&self) -> Obj {
        let beyond = |count| self.count.as_small().is_none_or(|own| own > count);
        (&self.count, beyond(0).then_some(&self.start), beyond(1).then_some(&self.step)).into_py()
    }
}

/// An `int` or a `bool`, which can be found by arithmetic.
fn as_plain_int(value: &Object) -> Option<&Int> {
    value.downcast().filter(|_| value.is_exactly::<Int>() || value.is_exactly::<Bool>())
}

#[pymethods]
impl Range {
    fn __new__(_class: &Type, args: Args) -> PyResult<Ref<Range>> {
        let exact = |value: &Object| Ok(value.to_index()?.to_exact());
        match args.between("range", 1, 3)? {
            [start, stop, step] => Range::new(exact(start)?, exact(stop)?, exact(step)?),
            [start, stop] => Range::new(exact(start)?, exact(stop)?, Int::new(1)),
            only => {
                let stop = exact(only[0])?;
                let count = if stop.is_negative() { Int::new(0) } else { stop.clone() };
                Ok(RangeFields { start: Int::new(0), stop, step: Int::new(1), count }.alloc())
            }
        }
    }

    fn __repr__(&self) -> PyResult<String> {
        let (start, stop) = (self.start.repr()?, self.stop.repr()?);
        Ok(match self.step.as_small() {
            Some(1) => format!("range({start}, {stop})"),
            _ => format!("range({start}, {stop}, {})", self.step.repr()?),
        })
    }

    fn __hash__(&self) -> PyResult<isize> {
        self.essence().hash()
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let equal = other.downcast::<Range>().map(|other| self.essence().equals(&other.essence()));
        Ok(op.by_equality(equal.transpose()?))
    }

    fn __bool__(&self) -> bool {
        !self.count.is_zero()
    }

    fn __len__(&self) -> PyResult<usize> {
        Ok(self.count.extract::<isize>()? as usize)
    }

    fn __item__(&self, index: isize) -> PyResult<Ref<Int>> {
        self.item(&Int::new(index))
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        if key.has_index() {
            return Ok(self.item(&*key.to_index()?)?.into_obj());
        }
        let Some(slice) = key.downcast::<Slice>() else {
            raise!(TypeError, "range indices must be integers or slices, not {}", key.type_name());
        };
        if let Some(range) = self.small_slice(slice) {
            return Ok(range?.into_obj());
        }
        let [start, stop, step] = slice.wide_indices(self.count.view())?;
        let at = |index: Big| stepped(&self.start, &self.step, index.view());
        Ok(Range::new(at(start)?, at(stop)?, Int::from_big(self.step.view().multiply(step.view()).or_raise()?)?)?
            .into_obj())
    }

    fn __contains__(&self, value: &Object) -> PyResult<bool> {
        if let (Some(value), Some((start, 1, count))) = (value.as_small_int(), self.as_progression()) {
            return Ok((start..start + count).contains(&value));
        }
        match as_plain_int(value) {
            Some(value) => Ok(self.position_of(value)?.is_some()),
            None => Ok(self.matches(value)?.next().transpose()?.is_some()),
        }
    }

    #[inline]
    pub fn __iter__(&self) -> Obj {
        match self.as_progression() {
            Some((start, step, count)) => RangeIterator::new(start, step, count).into_obj(),
            None => WideRangeIterator::new(self.start.clone(), self.step.clone(), self.count.clone()).into_obj(),
        }
    }

    /// Iterate over the integers, last first.
    fn __reversed__(&self) -> PyResult<Obj> {
        if let Some((start, step, count)) = self.as_progression()
            && start.checked_sub(step).is_some()
            && step != i64::MIN
        {
            return Ok(RangeIterator::new(start + (count - 1) * step, -step, count).into_obj());
        }
        let last = stepped(&self.start, &self.step, (self.count.view() - IntRef::ONE).view())?;
        Ok(WideRangeIterator::new(last, Int::from_view(-self.step.view())?, self.count.clone()).into_obj())
    }

    /// Give the number of integers that equal the value.
    fn py_count(&self, value: &Object) -> PyResult<usize> {
        match as_plain_int(value) {
            Some(value) => self.__contains__(value).map(usize::from),
            None => self.matches(value)?.try_fold(0, |count, found| found.map(|_| count + 1)),
        }
    }

    /// Give the position of the value, or raise ValueError.
    fn index(&self, value: &Object) -> PyResult<Ref<Int>> {
        let Some(value) = as_plain_int(value) else {
            let position = self.matches(value)?.next().transpose()?;
            return position.map(Int::new).ok_or_else(|| error!(ValueError, "sequence.index(x): x not in sequence"));
        };
        Int::from_big(self.position_of(value)?.ok_or_else(|| error!(ValueError, "range.index(x): x not in range"))?)
    }

    fn __reduce__(&self) -> Obj {
        (self.class(), (&self.start, &self.stop, &self.step)).into_py()
    }
}
