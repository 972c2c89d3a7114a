//! The methods that only `bytearray` has.

use std::ops::Range;

use krait_text::{Ascii, Unit, copy_units};

use super::ByteArrayFields;
use crate::prelude::*;
use crate::runtime::error;
use crate::types::buffer::{ByteStore, Pinned, RawBuffer};
use crate::types::bytes::{byte_value, encoded_source, fill_byte, push_literal, requested_size, warn_of_confusion};
use crate::types::slice::{Selection, Slice, position};
use crate::types::text::iterators::ByteArrayIterator;
use crate::types::text::{Text, UnitsMut, bad_subscript};

impl Text for ByteArray {
    type Class = Ascii;
    type Content<'a> = Pinned<'a>;
    type Operand<'a> = Buffer;
    const OUT_OF_RANGE: &str = "bytearray index out of range";

    #[inline(always)]
    fn content(&self) -> Pinned<'_> {
        self.store.pin()
    }

    fn piece(&self, range: Range<usize>) -> PyResult<Ref<ByteArray>> {
        ByteArray::new(&self.store.pin()[range])
    }

    #[inline]
    fn construct(len: usize, _max_char: u32, fill: impl FnOnce(UnitsMut)) -> PyResult<Ref<ByteArray>> {
        ByteArray::build(len, |out| {
            fill(UnitsMut::One(out));
            Ok(())
        })
    }

    fn from_codes<U: Unit>(units: &[U]) -> PyResult<Ref<ByteArray>> {
        ByteArray::build(units.len(), |out| {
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

impl ByteArray {
    /// Append a buffer, or an iterable of integers.
    fn append_source(&self, source: &Object) -> PyResult<()> {
        if source.has_buffer() {
            return match source.buffer().catching(exc::BufferError)? {
                Some(data) => self.store.extend(&data),
                None => self.store.extend(Bytes::from_items(source)?.as_slice()),
            };
        }
        if !source.is_iterable() {
            raise!(TypeError, "cannot convert '{}' object to bytearray", source.type_name());
        }
        source.for_each_item(|item| self.append(&item))
    }

    fn assign_at(&self, index: isize, wraps: bool, value: Option<&Object>) -> PyResult<()> {
        let byte = value.map(byte_value).transpose()?;
        let Some(index) = position(index, self.store.len()).filter(|_| wraps || index >= 0) else {
            raise!(IndexError, "{}", ByteArray::OUT_OF_RANGE);
        };
        let Some(byte) = byte else { return self.store.splice(index..index + 1, &[]) };
        self.store.pin()[index] = byte;
        Ok(())
    }

    /// The bytes of a slice assignment, in memory that this array does not own.
    fn replacement(&self, value: &Object) -> PyResult<Buffer> {
        if value.is_a::<Bytes>() || (value.is_a::<ByteArray>() && !value.is(self)) {
            return value.buffer();
        }
        let has = |slot| value.class().has_slot(slot);
        if value.is_a::<Str>() || value.has_index() || has(crate::class::slots::INT) || has(crate::class::slots::FLOAT)
        {
            raise!(TypeError, "can assign only bytes, buffers, or iterables of ints in range(0, 256)");
        }
        let copy = ByteArray::new(&[])?;
        copy.append_source(value)?;
        copy.buffer()
    }

    fn assign_slice(&self, slice: &Slice, value: Option<&Object>) -> PyResult<()> {
        let bounds = slice.bounds()?;
        let replacement = value.map(|value| self.replacement(value)).transpose()?;
        let (selection, data) = (bounds.select(self.store.len()), replacement.as_deref().unwrap_or_default());
        if let Some(range) = selection.contiguous() {
            return self.store.splice(range, data);
        }
        if data.is_empty() {
            return self.delete_scattered(selection);
        }
        if data.len() != selection.len {
            let (given, wanted) = (data.len(), selection.len);
            raise!(ValueError, "attempt to assign bytes of size {given} to extended slice of size {wanted}");
        }
        let mut bytes = self.store.pin();
        selection.indices().zip(data).for_each(|(index, &byte)| bytes[index] = byte);
        Ok(())
    }

    fn delete_scattered(&self, selection: Selection) -> PyResult<()> {
        self.store.check_resizable()?;
        let Some(last) = selection.indices().next_back() else { return Ok(()) };
        let (first, step, len) = (last.min(selection.start), selection.step.unsigned_abs(), self.store.len());
        for count in 1..=selection.len {
            let deleted = first + (count - 1) * step;
            let end = if count == selection.len { len } else { deleted + step };
            self.store.pin().copy_within(deleted + 1..end, deleted + 1 - count);
        }
        self.store.resize(len - selection.len)
    }
}

#[pymethods(with = [text, binary])]
impl ByteArray {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<ByteArray>> {
        ByteArrayFields { store: ByteStore::default() }.alloc_as(class)
    }

    #[sig(source = _, encoding = _, errors = _)]
    fn __init__(&self, source: Option<&Object>, encoding: Option<&str>, errors: Option<&str>) -> PyResult<()> {
        self.store.resize(0)?;
        if let Some(encoded) = encoded_source(source, encoding, errors)? {
            return self.store.extend(encoded.as_slice());
        }
        let source = source.unwrap_or(none());
        requested_size(source)?.map_or_else(|| self.append_source(source), |size| self.store.resize(size))
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        let mut out = StrBuilder::new();
        out.push_str(&self.class().name());
        out.push("(");
        push_literal(&mut out, &self.store.pin(), true);
        out.push(")");
        out.finish()
    }

    fn __str__(&self) -> PyResult<Ref<Str>> {
        warn_of_confusion("str() on a bytearray instance")?;
        self.__repr__()
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        if other.is_a::<Str>() && op.is_equality() {
            warn_of_confusion("Comparison between bytearray and string")?;
        }
        let ours = self.store.pin();
        Ok(match other.has_buffer().then(|| other.buffer().ignoring_errors()).flatten() {
            Some(theirs) => op.holds(ours[..].cmp(&theirs)).into_py(),
            None => not_implemented().to_obj(),
        })
    }

    fn __iter__(&self) -> Ref<ByteArrayIterator> {
        ByteArrayIterator::over(self)
    }

    fn __buffer__(&self, view: &mut RawBuffer, flags: i32) -> PyResult<()> {
        self.store.export(self, view, flags)
    }

    fn __release_buffer__(&self, view: &mut RawBuffer) {
        self.store.release(view);
    }

    #[inline]
    pub fn __setitem__(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
        match key.as_small_int() {
            Some(small) => self.assign_at(small as isize, true, value),
            None if key.has_index() => self.assign_at(key.to_isize(exc::IndexError)?, true, value),
            None => self.assign_slice(key.downcast().ok_or_else(|| bad_subscript::<ByteArray>(key))?, value),
        }
    }

    fn __set_item__(&self, index: isize, value: Option<&Object>) -> PyResult<()> {
        self.assign_at(index, false, value)
    }

    fn __iconcat__(&self, other: &Object) -> PyResult<Obj> {
        let Some(tail) = other.buffer().ignoring_errors() else {
            raise!(TypeError, "can't concat {} to {}", other.type_name(), self.type_name());
        };
        self.store.extend(&tail)?;
        Ok(self.to_obj())
    }

    fn __irepeat__(&self, count: isize) -> PyResult<Obj> {
        let len = self.store.len();
        self.store.resize(len.checked_mul(count.max(0) as usize).ok_or_else(error::no_memory)?)?;
        let (mut bytes, mut written) = (self.store.pin(), len);
        while written < bytes.len() {
            let more = written.min(bytes.len() - written);
            bytes.copy_within(..more, written);
            written += more;
        }
        Ok(self.to_obj())
    }

    /// Add one byte at the end.
    fn append(&self, item: &Object) -> PyResult<()> {
        self.store.extend(&[byte_value(item)?])
    }

    /// Add the bytes of a buffer, or of an iterable of integers, at the end.
    fn extend(&self, iterable_of_ints: &Object) -> PyResult<()> {
        let source = iterable_of_ints;
        if source.is(self) {
            return self.store.extend(Bytes::from_items(source)?.as_slice());
        }
        if source.has_buffer() {
            let refusal = || error!(TypeError, "can't set bytearray slice from {}", source.type_name());
            return self.store.extend(&source.buffer().ignoring_errors().ok_or_else(refusal)?);
        }
        if source.downcast::<Str>().is_some_and(|text| !text.is_empty()) {
            raise!(TypeError, "expected iterable of integers; got: 'str'");
        }
        if !source.is_iterable() {
            raise!(TypeError, "can't extend bytearray with {}", source.type_name());
        }
        // Nothing is added unless every item is a byte.
        source.length_hint()?;
        let gathered = ByteStore::default();
        source.for_each_item(|item| gathered.extend(&[byte_value(&item)?]))?;
        self.store.extend(&gathered.pin())
    }

    /// Put one byte before `index`.
    fn insert(&self, index: isize, item: &Object) -> PyResult<()> {
        let (byte, len) = (byte_value(item)?, self.store.len());
        let at = if index < 0 { len.saturating_add_signed(index) } else { len.min(index as usize) };
        self.store.splice(at..at, &[byte])
    }

    /// Remove and return the byte at `index`.
    #[sig(index = -1, /)]
    fn pop(&self, index: isize) -> PyResult<u8> {
        if self.store.is_empty() {
            raise!(IndexError, "pop from empty bytearray");
        }
        let Some(at) = position(index, self.store.len()) else { raise!(IndexError, "pop index out of range") };
        let byte = self.store.pin()[at];
        self.store.splice(at..at + 1, &[]).map(|()| byte)
    }

    /// Remove the first byte that has this value.
    fn remove(&self, value: &Object) -> PyResult<()> {
        let found = memchr::memchr(byte_value(value)?, &self.store.pin());
        let Some(at) = found else { raise!(ValueError, "value not found in bytearray") };
        self.store.splice(at..at + 1, &[])
    }

    /// Reverse the bytes in place.
    fn reverse(&self) {
        self.store.pin().reverse();
    }

    /// Remove every byte.
    fn py_clear(&self) -> PyResult<()> {
        self.store.resize(0)
    }

    /// Return a copy.
    fn py_copy(&self) -> PyResult<Ref<ByteArray>> {
        self.unchanged()
    }

    /// Cut the array, or add zeros, to make it `size` bytes long.
    fn resize(&self, size: isize) -> PyResult<()> {
        if size < 0 {
            raise!(ValueError, "Can only resize to positive sizes, got {size}");
        }
        self.store.resize(size as usize)
    }

    /// Return how many bytes are set aside for the data.
    fn __alloc__(&self) -> usize {
        self.store.allocated()
    }

    /// Return the size of the array in memory, in bytes.
    fn __sizeof__(&self) -> usize {
        self.class().basic_size() + self.store.allocated()
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        self.__reduce_ex__(2)
    }

    #[sig(proto = 0, /)]
    fn __reduce_ex__(&self, proto: i32) -> PyResult<Obj> {
        let state = self.call_method(name!("__getstate__"), &[])?;
        let data = self.store.pin();
        let arguments = match proto {
            _ if data.is_empty() => Tuple::empty().into_obj(),
            ..3 => (Str::from_units(&data), "latin-1").into_py(),
            _ => (&data[..],).into_py(),
        };
        Ok((self.class(), arguments, state).into_py())
    }
}
