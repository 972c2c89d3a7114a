//! What `list` and `tuple` share: subscripts, searching, comparing and printing.

use std::cmp::Ordering;
use std::ops::Deref;

use super::slice::{Bounds, Slice};
use crate::prelude::*;
use crate::runtime::thread::ReprGuard;

/// Items by position. Comparing an item may change the sequence, so every step asks afresh.
pub trait Sequence: PyClass {
    fn size(&self) -> usize;

    fn item(&self, index: usize) -> Option<impl Deref<Target = Object>>;
}

impl Sequence for List {
    #[inline(always)]
    fn size(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn item(&self, index: usize) -> Option<impl Deref<Target = Object>> {
        self.get(index)
    }
}

impl Sequence for Tuple {
    #[inline(always)]
    fn size(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn item(&self, index: usize) -> Option<impl Deref<Target = Object>> {
        self.get(index)
    }
}

/// What stands between the brackets.
pub enum Subscript {
    Index(isize),
    Slice(Bounds),
}

impl Subscript {
    /// `kind` names the sequence's type in a complaint.
    #[inline(always)]
    pub fn read(key: &Object, kind: &str) -> PyResult<Subscript> {
        match key.as_small_int() {
            Some(index) => Ok(Subscript::Index(index as isize)),
            None => Subscript::convert(key, kind),
        }
    }

    fn convert(key: &Object, kind: &str) -> PyResult<Subscript> {
        match key.downcast::<Slice>() {
            Some(slice) => slice.bounds().map(Subscript::Slice),
            None if key.has_index() => key.to_isize(exc::IndexError).map(Subscript::Index),
            None => raise!(TypeError, "{kind} indices must be integers or slices, not {}", key.type_name()),
        }
    }
}

/// The order of two strings, by code point.
#[inline]
pub fn text_order(left: &Str, right: &Str) -> Ordering {
    match (left.as_ascii(), right.as_ascii()) {
        (Some(left), Some(right)) => left.cmp(right),
        _ => left.chars().cmp(right.chars()),
    }
}

/// The order of two small ints, two floats or two strings, which takes no call to find.
#[inline(always)]
pub fn plain_order(left: &Object, right: &Object) -> Option<Ordering> {
    if let Some(left) = left.as_small_int() {
        Some(left.cmp(&right.as_small_int()?))
    } else if let Some(left) = left.downcast_exact::<Float>() {
        left.value().partial_cmp(&right.downcast_exact::<Float>()?.value())
    } else {
        Some(text_order(left.downcast_exact()?, right.downcast_exact()?))
    }
}

/// The first position in `start..stop` whose item equals `value`.
#[inline]
pub fn find(sequence: &impl Sequence, value: &Object, start: usize, stop: usize) -> PyResult<Option<usize>> {
    for index in start..stop {
        let Some(item) = sequence.item(index) else { break };
        if item.equals(value)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

pub fn contains(sequence: &impl Sequence, value: &Object) -> PyResult<bool> {
    Ok(find(sequence, value, 0, usize::MAX)?.is_some())
}

pub fn count(sequence: &impl Sequence, value: &Object) -> PyResult<usize> {
    let (mut found, mut start) = (0, 0);
    while let Some(index) = find(sequence, value, start, usize::MAX)? {
        (found, start) = (found + 1, index + 1);
    }
    Ok(found)
}

/// The `start` or `stop` of an `index` method.
pub struct Limit(pub isize);

impl FromPy<'_> for Limit {
    fn from_py(object: &Object, _: crate::native::Place) -> PyResult<Limit> {
        if !object.has_index() {
            raise!(TypeError, "slice indices must be integers or have an __index__ method");
        }
        object.to_clamped_isize().map(Limit)
    }
}

impl Limit {
    /// The position that it means, which may be past the end.
    pub fn resolve(self, length: usize) -> usize {
        if self.0 < 0 { length.saturating_add_signed(self.0) } else { self.0 as usize }
    }
}

pub fn index<S: Sequence>(sequence: &S, value: &Object, start: Option<Limit>, stop: Option<Limit>) -> PyResult<usize> {
    let start = start.map_or(0, |start| start.resolve(sequence.size()));
    let stop = stop.map_or(usize::MAX, |stop| stop.resolve(sequence.size()));
    find(sequence, value, start, stop)?.ok_or_else(|| error!(ValueError, "{0}.index(x): x not in {0}", S::NAME))
}

/// `left op right`: the first items that differ decide, or else the lengths.
pub fn compare<S: Sequence>(left: &S, right: &S, op: CompareOp) -> PyResult<Obj> {
    let pair = |index| left.item(index).zip(right.item(index));
    let mut index = 0;
    while let Some((first, second)) = pair(index) {
        if !first.is(&second) {
            let order = if op.is_equality() { None } else { plain_order(&first, &second) };
            match order {
                Some(Ordering::Equal) => {}
                Some(order) => return Ok(op.holds(order).into_py()),
                None if first.satisfies(CompareOp::Eq, &second)? => {}
                None => break,
            }
        }
        index += 1;
    }
    match pair(index) {
        None => Ok(op.holds(left.size().cmp(&right.size())).into_py()),
        Some(_) if op.is_equality() => Ok((op == CompareOp::Ne).into_py()),
        Some((first, second)) => first.compare(&second, op),
    }
}

/// The items' reprs between `open` and `close`; an ellipsis for a sequence that is inside itself.
pub fn repr(sequence: &impl Sequence, open: &str, close: &str) -> PyResult<Ref<Str>> {
    let Some(_guard) = ReprGuard::enter(sequence.as_object()) else {
        return Ok(Str::new(&format!("{open}...{}", close.trim_start_matches(','))));
    };
    let mut text = StrBuilder::new();
    text.push(open);
    push_reprs(&mut text, sequence)?;
    text.push(close);
    text.finish()
}

/// Append the items' reprs, with commas between them.
pub fn push_reprs(text: &mut StrBuilder, sequence: &impl Sequence) -> PyResult<()> {
    for (index, item) in (0..).map_while(|index| sequence.item(index)).enumerate() {
        if index > 0 {
            text.push(", ");
        }
        text.push_repr(&item)?;
    }
    Ok(())
}

/// The length of `count` copies.
pub fn repeated_length(length: usize, count: isize) -> PyResult<usize> {
    length.checked_mul(count.max(0) as usize).ok_or_else(crate::runtime::error::no_memory)
}

/// The right operand of `+`, which must be of the same kind.
pub fn addend<S: Sequence>(other: &Object) -> PyResult<&S> {
    let complain = || error!(TypeError, "can only concatenate {0} (not \"{1}\") to {0}", S::NAME, other.type_name());
    other.downcast().ok_or_else(complain)
}
