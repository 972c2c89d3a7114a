//! `slice`.

use krait_numeric::{Int as Big, IntRef};

use super::tuple::ItemHasher;
use crate::prelude::*;

/// slice(stop)
/// slice(start, stop[, step])
///
/// The indices that `sequence[start:stop:step]` selects.
#[pyclass(name = "slice", doc, gc, export = "PySlice_Type")]
pub struct Slice {
    #[get]
    pub start: Obj,
    #[get]
    pub stop: Obj,
    #[get]
    pub step: Obj,
}

/// A slice's three numbers, before the length is known. Reading them may run Python code, which may change it.
#[derive(Clone, Copy)]
pub struct Bounds {
    start: isize,
    stop: isize,
    step: isize,
}

/// The indices that a slice selects from a sequence: `len` of them from `start`, `step` apart.
#[derive(Clone, Copy)]
pub struct Selection {
    /// For an empty selection with a positive step, where an insertion would go.
    pub start: usize,
    pub step: isize,
    pub len: usize,
}

/// One of a slice's numbers, or `default` for `None`.
#[inline]
pub fn slice_index(index: &Object, default: isize) -> PyResult<isize> {
    match index.as_small_int() {
        Some(small) => Ok(small as isize),
        None if index.is_none() => Ok(default),
        None if index.has_index() => index.to_clamped_isize(),
        None => raise!(TypeError, "slice indices must be integers or None or have an __index__ method"),
    }
}

impl Bounds {
    #[inline]
    pub fn new(start: &Object, stop: &Object, step: &Object) -> PyResult<Bounds> {
        let step = slice_index(step, 1)?.max(-isize::MAX);
        if step == 0 {
            raise!(ValueError, "slice step cannot be zero");
        }
        let (first, last) = if step < 0 { (isize::MAX, isize::MIN) } else { (0, isize::MAX) };
        Ok(Bounds { start: slice_index(start, first)?, stop: slice_index(stop, last)?, step })
    }

    #[inline]
    pub fn select(self, length: usize) -> Selection {
        let (length, step) = (length as isize, self.step);
        let backwards = isize::from(step < 0);
        let clamp =
            |index: isize| (if index < 0 { index + length } else { index }).clamp(-backwards, length - backwards);
        let (start, stop) = (clamp(self.start), clamp(self.stop));
        let distance = (if step < 0 { start - stop } else { stop - start }).max(0) as usize;
        let len = if step.unsigned_abs() == 1 { distance } else { distance.div_ceil(step.unsigned_abs()) };
        Selection { start: start.max(0) as usize, step, len }
    }
}

impl Selection {
    #[inline]
    pub fn indices(self) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator + Clone {
        (0..self.len).map(move |count| self.start.wrapping_add_signed((count as isize).wrapping_mul(self.step)))
    }

    /// The indices as a range, if the step is one.
    #[inline]
    pub fn contiguous(self) -> Option<std::ops::Range<usize>> {
        (self.step == 1).then_some(self.start..self.start + self.len)
    }
}

impl Slice {
    pub fn new(start: Obj, stop: Obj, step: Obj) -> Ref<Slice> {
        SliceFields { start, stop, step }.alloc()
    }

    #[inline]
    pub fn bounds(&self) -> PyResult<Bounds> {
        Bounds::new(&self.start, &self.stop, &self.step)
    }
}

/// The position that `index` means in a sequence of that length, if there is one.
#[inline(always)]
pub fn position(index: isize, length: usize) -> Option<usize> {
    Some(if index < 0 { length.wrapping_add_signed(index) } else { index as usize })
        .filter(|&position| position < length)
}

/// One of a slice's numbers, of any size.
fn wide_index(index: &Object) -> PyResult<Option<Big>> {
    if !index.has_index() {
        return slice_index(index, 0).map(|_| None);
    }
    Ok(Some(index.to_index()?.view().to_int()))
}

impl Slice {
    /// The start, stop and step for a sequence of any length.
    pub fn wide_indices(&self, length: IntRef) -> PyResult<[Big; 3]> {
        let step = wide_index(&self.step)?.unwrap_or(Big::from(1));
        if step.view().is_zero() {
            raise!(ValueError, "slice step cannot be zero");
        }
        let backwards = step.view().negative;
        let lowest = if backwards { -IntRef::ONE } else { IntRef::ZERO };
        let highest = length + lowest;
        let clamp = |index: Big| {
            let index = if index.view().negative { index.view() + length } else { index };
            index.view().clamp(lowest, highest.view()).to_int()
        };
        let (first, last) = if backwards { (highest.view(), lowest) } else { (lowest, highest.view()) };
        let start = wide_index(&self.start)?.map_or_else(|| first.to_int(), clamp);
        Ok([start, wide_index(&self.stop)?.map_or_else(|| last.to_int(), clamp), step])
    }

    fn parts(&self) -> Ref<Tuple> {
        Tuple::from_slice(&[&self.start, &self.stop, &self.step])
    }
}

#[pymethods]
impl Slice {
    fn __new__(_class: &Type, args: Args) -> PyResult<Ref<Slice>> {
        let args = args.between("slice", 1, 3)?;
        let part = |index: usize| args.get(index).copied().into_py();
        Ok(if args.len() == 1 { Slice::new(part(2), part(0), part(2)) } else { Slice::new(part(0), part(1), part(2)) })
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        Str::concat([name!("slice"), &*self.parts().repr()?])
    }

    fn __hash__(&self) -> PyResult<isize> {
        Ok(ItemHasher::over(&[&self.start, &self.stop, &self.step])?.finish())
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.downcast::<Slice>() else { return Ok(not_implemented().to_obj()) };
        self.parts().compare(&other.parts(), op)
    }

    /// Give the start, stop and step that the slice means for a sequence of that length.
    fn indices(&self, length: &Object) -> PyResult<Ref<Tuple>> {
        let length = length.to_index()?;
        if length.is_negative() {
            raise!(ValueError, "length should not be negative");
        }
        let indices = self.wide_indices(length.view())?;
        Tuple::build(3, |index| Int::from_view(indices[index].view()).map(Ref::into_obj))
    }

    fn __reduce__(&self) -> Obj {
        (self.class(), self.parts()).into_py()
    }
}
