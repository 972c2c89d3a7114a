//! The methods that only `bytes` has.

use std::ops::Range;

use krait_text::{Ascii, Unit, copy_units};

use super::{encoded_source, fill_byte, push_literal, requested_size, warn_of_confusion};
use crate::prelude::*;
use crate::types::buffer::RawBuffer;
use crate::types::text::iterators::BytesIterator;
use crate::types::text::{Text, UnitsMut};

impl Text for Bytes {
    type Class = Ascii;
    type Content<'a> = &'a [u8];
    type Operand<'a> = Buffer;
    const OUT_OF_RANGE: &str = "index out of range";

    #[inline(always)]
    fn content(&self) -> &[u8] {
        self.as_slice()
    }

    #[inline]
    fn piece(&self, range: Range<usize>) -> PyResult<Ref<Bytes>> {
        let is_whole = range.len() == self.len() && self.is_exactly::<Bytes>();
        Ok(if is_whole { self.to_ref() } else { Bytes::new(&self.as_slice()[range]) })
    }

    #[inline]
    fn construct(len: usize, _max_char: u32, fill: impl FnOnce(UnitsMut)) -> PyResult<Ref<Bytes>> {
        Bytes::build(len, |out| {
            fill(UnitsMut::One(out));
            Ok(())
        })
    }

    fn from_codes<U: Unit>(units: &[U]) -> PyResult<Ref<Bytes>> {
        Bytes::build(units.len(), |out| {
            copy_units(units, out);
            Ok(())
        })
    }

    #[inline(always)]
    fn item(code: u32) -> Obj {
        (code as u8).into_py()
    }

    fn fill_character(object: &Object, method: &str) -> PyResult<u32> {
        fill_byte(object, method)
    }
}

fn from_source(source: &Object) -> PyResult<Ref<Bytes>> {
    if let Some(bytes) = Bytes::from_special_method(source)? {
        return Ok(bytes);
    }
    requested_size(source)?.map_or_else(|| Bytes::from_items(source), |size| Bytes::build(size, |_| Ok(())))
}

#[pymethods(with = [text, binary])]
impl Bytes {
    #[sig(source = _, encoding = _, errors = _)]
    fn __new__(
        class: &Type,
        source: Option<&Object>,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> PyResult<Ref<Bytes>> {
        let bytes = encoded_source(source, encoding, errors)?;
        let bytes = bytes.map_or_else(|| from_source(source.unwrap_or(none())), Ok)?;
        if Bytes::BUILTIN.is(class) { Ok(bytes) } else { Bytes::new_as(class, bytes.as_slice()) }
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        let mut out = StrBuilder::new();
        push_literal(&mut out, self.as_slice(), false);
        out.finish()
    }

    fn __str__(&self) -> PyResult<Ref<Str>> {
        warn_of_confusion("str() on a bytes instance")?;
        self.__repr__()
    }

    fn __hash__(&self) -> isize {
        self.content_hash()
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        match other.downcast::<Bytes>().map(Bytes::as_slice) {
            Some(other) if op.is_equality() => return Ok(op.by_equality(Some(self.as_slice() == other))),
            Some(other) => return Ok(op.holds(self.as_slice().cmp(other)).into_py()),
            None if !op.is_equality() => {}
            None if other.is_a::<Str>() => warn_of_confusion("Comparison between bytes and string")?,
            None if other.is_a::<Int>() => warn_of_confusion("Comparison between bytes and int")?,
            None => {}
        }
        Ok(not_implemented().to_obj())
    }

    fn __iter__(&self) -> Ref<BytesIterator> {
        BytesIterator::over(self)
    }

    fn __buffer__(&self, view: &mut RawBuffer, flags: i32) -> PyResult<()> {
        // SAFETY: the data is part of the object.
        unsafe { view.fill(Some(self), self.data(), self.len(), true, flags) }
    }

    /// Return the same value as plain `bytes`.
    fn __bytes__(&self) -> PyResult<Ref<Bytes>> {
        self.unchanged()
    }

    fn __getnewargs__(&self) -> (&[u8],) {
        (self.as_slice(),)
    }
}
