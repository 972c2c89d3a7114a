//! Making bytes out of other things, and other things out of bytes.

use crate::prelude::*;
use crate::runtime::error;
use crate::types::buffer::{Order, request};
use crate::types::str::repr::choose_quote;
use crate::types::text::{Text, UnitsMut};

/// An integer as an item of a `bytearray`.
#[inline]
pub fn byte_value(object: &Object) -> PyResult<u8> {
    let value = object.as_small_int().map_or_else(|| object.to_clamped_isize(), |small| Ok(small as isize))?;
    u8::try_from(value).map_err(|_| error!(ValueError, "byte must be in range(0, 256)"))
}

/// The only byte of a `bytes` or `bytearray`, or else its description; `None` for any other type.
pub fn single_byte(object: &Object) -> Option<Result<u8, String>> {
    let only = |data: &[u8], kind: &str| match *data {
        [byte] => Ok(byte),
        _ => Err(format!("a {kind} object of length {}", data.len())),
    };
    let from_array = || object.downcast::<ByteArray>().map(|array| only(&array.store.pin(), "bytearray"));
    object.downcast::<Bytes>().map(|bytes| only(bytes.as_slice(), "bytes")).or_else(from_array)
}

pub(crate) fn fill_byte(object: &Object, method: &str) -> PyResult<u32> {
    const WANTED: &str = "argument 2 must be a byte string of length 1";
    match single_byte(object) {
        Some(Ok(byte)) => Ok(byte.into()),
        Some(Err(found)) => raise!(TypeError, "{method}(): {WANTED}, not {found}"),
        None => raise!(TypeError, "{method}() {WANTED}, not {}", object.type_name()),
    }
}

/// What the arguments of `bytes()` or `bytearray()` stand for, short of looking into the source.
pub(crate) fn encoded_source(
    source: Option<&Object>,
    encoding: Option<&str>,
    errors: Option<&str>,
) -> PyResult<Option<Ref<Bytes>>> {
    match (source.and_then(Object::downcast::<Str>), encoding, errors) {
        (Some(text), Some(encoding), _) => text.encode(encoding, errors.unwrap_or("strict")).map(Some),
        (None, Some(_), _) => raise!(TypeError, "encoding without a string argument"),
        (Some(_), None, Some(_)) => raise!(TypeError, "string argument without an encoding"),
        (None, None, Some(_)) => raise!(TypeError, "errors without a string argument"),
        (_, None, None) => Ok(source.is_none().then(|| Bytes::new(&[]))),
    }
}

/// The number of zeros that `bytes(source)` asks for, if it is a number.
pub(crate) fn requested_size(source: &Object) -> PyResult<Option<usize>> {
    if source.is_a::<Str>() {
        raise!(TypeError, "string argument without an encoding");
    }
    if !source.has_index() {
        return Ok(None);
    }
    let size = source.to_isize(exc::OverflowError).catching(exc::TypeError)?;
    size.map(|size| usize::try_from(size).map_err(|_| error!(ValueError, "negative count"))).transpose()
}

impl Bytes {
    /// What the object's `__bytes__` returns, if it has one.
    pub fn from_special_method(object: &Object) -> PyResult<Option<Ref<Bytes>>> {
        let Some(result) = object.call_special_opt(name!("__bytes__"), &[])? else { return Ok(None) };
        let bytes = result.downcast_into().map(Some);
        bytes.map_err(|other| error!(TypeError, "__bytes__ returned non-bytes (type {})", other.type_name()))
    }

    /// A copy of a buffer, or of an iterable of integers.
    pub fn from_items(source: &Object) -> PyResult<Ref<Bytes>> {
        if let Some(bytes) = source.downcast_exact::<Bytes>() {
            return Ok(bytes.to_ref());
        }
        if source.has_buffer() {
            return source.buffer_view(request::FULL)?.to_bytes(Order::C);
        }
        if source.is_a::<Str>() || !source.is_iterable() {
            raise!(TypeError, "cannot convert '{}' object to bytes", source.type_name());
        }
        let mut data = Vec::new();
        error::reserve(&mut data, source.length_hint()?.unwrap_or(0))?;
        source.for_each_item(|item| {
            let byte = u8::try_from(item.to_clamped_isize()?);
            error::reserve(&mut data, 1)?;
            data.push(byte.map_err(|_| error!(ValueError, "bytes must be in range(0, 256)"))?);
            Ok(())
        })?;
        Ok(Bytes::new(&data))
    }

    /// `bytes(source)` for a source that is not a size.
    pub fn from_object(source: &Object) -> PyResult<Ref<Bytes>> {
        match source.downcast_exact::<Bytes>() {
            Some(bytes) => Ok(bytes.to_ref()),
            None => Bytes::from_special_method(source)?.map_or_else(|| Bytes::from_items(source), Ok),
        }
    }
}

/// Add `b'...'`. A `bytearray` escapes single quotes even between double ones.
pub(crate) fn push_literal(out: &mut StrBuilder, data: &[u8], is_array: bool) {
    let quote = choose_quote(data);
    out.push_char('b');
    out.push_char(quote);
    out.push_escaped(data, if is_array { '\'' } else { quote }, |_| false);
    out.push_char(quote);
}

fn hex_separator(separator: &Object) -> PyResult<u8> {
    if separator.length()? != 1 {
        raise!(ValueError, "sep must be length 1.");
    }
    let code = match (separator.downcast::<Str>(), separator.downcast::<Bytes>()) {
        (Some(text), _) => text.char_at(0).and_then(|code| u8::try_from(code).ok()),
        (_, Some(bytes)) => bytes.as_slice().first().copied(),
        _ => raise!(TypeError, "sep must be str or bytes."),
    };
    code.filter(u8::is_ascii).ok_or_else(|| error!(ValueError, "sep must be ASCII."))
}

/// `bytes.hex`. Groups are counted from the right, or from the left if `group` is negative.
pub fn to_hex(data: &[u8], separator: Option<&Object>, group: i32) -> PyResult<Ref<Str>> {
    let separator = separator.map(hex_separator).transpose()?.filter(|_| group != 0);
    let size = separator.map_or(data.len().max(1), |_| group.unsigned_abs() as usize);
    let separators = data.len().saturating_sub(1) / size;
    let first = if group < 0 { size.min(data.len()) } else { data.len() - separators * size };
    let write = |out: &mut [u8], bytes: &[u8]| {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        for (pair, byte) in out.as_chunks_mut().0.iter_mut().zip(bytes) {
            *pair = [digit(byte >> 4), digit(byte & 15)];
        }
    };
    Str::construct(2 * data.len() + separators, 0, |out| {
        let UnitsMut::One(out) = out else { return };
        write(out, &data[..first]);
        for (out, bytes) in out[2 * first..].chunks_mut(2 * size + 1).zip(data[first..].chunks(size)) {
            out[0] = separator.unwrap_or_default();
            write(&mut out[1..], bytes);
        }
    })
}

pub(super) fn from_hex(source: &Object) -> PyResult<Vec<u8>> {
    let invalid = |at: usize| error!(ValueError, "non-hexadecimal number found in fromhex() arg at position {at}");
    let buffer;
    let text = match source.downcast::<Str>() {
        Some(text) => match text.as_ascii() {
            Some(text) => text.as_bytes(),
            None => return Err(invalid(text.chars().take_while(|&code| code < 0x80).count())),
        },
        None if source.has_buffer() => {
            buffer = source.buffer()?;
            &buffer[..]
        }
        None => raise!(TypeError, "fromhex() argument must be str or bytes-like, not {}", source.type_name()),
    };
    let digit = |at: usize| match text.get(at) {
        Some(&byte) => char::from(byte).to_digit(16).ok_or_else(|| invalid(at)),
        None => raise!(ValueError, "fromhex() arg must contain an even number of hexadecimal digits"),
    };
    let (mut data, mut at) = (Vec::with_capacity(text.len() / 2), 0);
    while let Some(byte) = text.get(at) {
        if !matches!(byte, b'\t'..=b'\r' | b' ') {
            data.push((digit(at)? << 4 | digit(at + 1)?) as u8);
            at += 1;
        }
        at += 1;
    }
    Ok(data)
}
