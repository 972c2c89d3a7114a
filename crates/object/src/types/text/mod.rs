//! What `str`, `bytes` and `bytearray` have in common, written once for any [`Text`].

mod edit;
pub mod iterators;
mod methods;
mod percent;
mod search;
mod split;

use std::ops::Range;

use krait_text::{Class, Unit, Units};

use super::buffer::Pinned;
use super::slice::{Slice, position, slice_index};
use crate::native::Place;
use crate::prelude::*;
use crate::with_units;
pub(crate) use edit::{convert_case, replace, satisfies};
pub(crate) use search::contains;

/// Borrowed characters.
pub(crate) trait Content {
    fn units(&self) -> Units<'_>;

    /// What decides how a `str` is stored. Bytes have no such choice, and count as ASCII.
    #[inline(always)]
    fn max_char(&self) -> u32 {
        0x7f
    }

    #[inline(always)]
    fn length(&self) -> usize {
        with_units!(self.units(), |units| units.len())
    }
}

impl Content for &Str {
    #[inline(always)]
    fn units(&self) -> Units<'_> {
        Str::units(self)
    }

    #[inline(always)]
    fn max_char(&self) -> u32 {
        Str::max_char(self)
    }

    #[inline(always)]
    fn length(&self) -> usize {
        self.len()
    }
}

macro_rules! byte_content {
    ($($bytes:ty),*) => {$(
        impl Content for $bytes {
            #[inline(always)]
            fn units(&self) -> Units<'_> {
                Units::One(self)
            }
        }
    )*};
}

byte_content!(&[u8], Pinned<'_>, Buffer);

/// The characters of a text under construction.
pub(crate) enum UnitsMut<'a> {
    One(&'a mut [u8]),
    Two(&'a mut [u16]),
    Four(&'a mut [u32]),
}

/// Evaluate the same expression for whichever slice a [`UnitsMut`] holds.
macro_rules! with_units_mut {
    ($units:expr, |$slice:pat_param| $body:expr) => {
        match $units {
            UnitsMut::One($slice) => $body,
            UnitsMut::Two($slice) => $body,
            UnitsMut::Four($slice) => $body,
        }
    };
}
use with_units_mut;

/// `str`, `bytes` or `bytearray`.
pub(crate) trait Text: PyClass {
    type Class: Class;
    type Content<'a>: Content;
    /// Another text, as a method's argument.
    type Operand<'a>: Content + FromPy<'a>;
    const IS_STR: bool = !Self::Class::ASCII_ONLY;
    const OUT_OF_RANGE: &str;

    fn content(&self) -> Self::Content<'_>;

    /// The characters in `range`, as the plain type.
    fn piece(&self, range: Range<usize>) -> PyResult<Ref<Self>>;

    /// `len` characters, of which the widest must be stored like `max_char`.
    fn construct(len: usize, max_char: u32, fill: impl FnOnce(UnitsMut)) -> PyResult<Ref<Self>>;

    fn from_codes<U: Unit>(units: &[U]) -> PyResult<Ref<Self>>;

    /// One character as a subscript gives it.
    fn item(code: u32) -> Obj;

    fn fill_character(object: &Object, method: &str) -> PyResult<u32>;

    fn unchanged(&self) -> PyResult<Ref<Self>> {
        self.piece(0..self.content().length())
    }

    /// For bytes, the builder holds Latin-1.
    fn from_builder(builder: &StrBuilder) -> PyResult<Ref<Self>> {
        builder.check()?;
        with_units!(builder.units(), |units| Self::from_codes(units))
    }
}

/// A `start` or `end` argument.
#[derive(Clone, Copy)]
pub struct Bound(isize);

impl FromPy<'_> for Bound {
    #[inline]
    fn from_py(object: &Object, _: Place) -> PyResult<Bound> {
        slice_index(object, 0).map(Bound)
    }
}

/// What bytes can be searched for: bytes, or the value of one.
pub enum ByteNeedle {
    One(u8),
    Many(Buffer),
}

impl FromPy<'_> for ByteNeedle {
    #[inline]
    fn from_py(object: &Object, _: Place) -> PyResult<ByteNeedle> {
        if object.has_buffer() {
            return object.buffer().map(ByteNeedle::Many);
        }
        if !object.has_index() {
            raise!(TypeError, "argument should be integer or bytes-like object, not '{}'", object.type_name());
        }
        super::bytes::byte_value(object).map(ByteNeedle::One)
    }
}

impl Content for ByteNeedle {
    #[inline(always)]
    fn units(&self) -> Units<'_> {
        Units::One(match self {
            ByteNeedle::One(byte) => std::slice::from_ref(byte),
            ByteNeedle::Many(bytes) => bytes,
        })
    }
}

#[inline(always)]
fn code_at<T: Text>(text: &T, index: usize) -> Option<u32> {
    with_units!(text.content().units(), |units| units.get(index).map(|unit| unit.code()))
}

#[inline]
fn item_at<T: Text>(text: &T, index: Option<usize>) -> PyResult<Obj> {
    let code = index.and_then(|index| code_at(text, index));
    code.map(T::item).ok_or_else(|| error!(IndexError, "{}", T::OUT_OF_RANGE))
}

#[inline]
fn subscript<T: Text>(text: &T, key: &Object) -> PyResult<Obj> {
    let index = match key.as_small_int() {
        Some(small) => small as isize,
        None if key.has_index() => key.to_isize(exc::IndexError)?,
        None => return select(text, key.downcast().ok_or_else(|| bad_subscript::<T>(key))?).map(Ref::into_obj),
    };
    item_at(text, position(index, text.content().length()))
}

#[cold]
pub(crate) fn bad_subscript<T: Text>(key: &Object) -> Raised {
    match (T::NAME, key.type_name()) {
        ("str", found) => error!(TypeError, "string indices must be integers, not '{found}'"),
        ("bytes", found) => error!(TypeError, "byte indices must be integers or slices, not {found}"),
        (name, found) => error!(TypeError, "{name} indices must be integers or slices, not {found}"),
    }
}

fn select<T: Text>(text: &T, slice: &Slice) -> PyResult<Ref<T>> {
    let bounds = slice.bounds()?;
    let content = text.content();
    let selection = bounds.select(content.length());
    if let Some(range) = selection.contiguous() {
        return text.piece(range);
    }
    with_units!(content.units(), |units| {
        let chosen = selection.indices().map(|index| units[index].code());
        let max_char = if content.max_char() < 0x80 { 0 } else { chosen.clone().fold(0, |bits, code| bits | code) };
        T::construct(selection.len, max_char, |out| {
            with_units_mut!(out, |out| out.iter_mut().zip(chosen).for_each(|(out, code)| *out = Unit::truncate(code)));
        })
    })
}

/// The argument of `join` as a list.
pub(crate) fn parts_to_join(iterable: &Object) -> PyResult<Ref<List>> {
    match iterable.downcast_exact::<List>() {
        Some(list) => Ok(list.to_ref()),
        None if iterable.is_iterable() => iterable.to_list(),
        None => raise!(TypeError, "can only join an iterable"),
    }
}
