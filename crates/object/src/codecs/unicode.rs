//! UTF-8, UTF-16, UTF-32, Latin-1 and ASCII.

use std::borrow::Cow;

use krait_text::{Unit, Units};

use super::Decoded;
use super::recovery::{Decoding, Encoding, Fault};
use crate::prelude::*;
use crate::types::text::{Text, UnitsMut};

const BYTE_ORDER_MARK: u32 = 0xfeff;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endian {
    Little,
    Big,
}

impl Endian {
    pub const NATIVE: Endian = if cfg!(target_endian = "big") { Endian::Big } else { Endian::Little };

    /// The order that `data` declares by starting with a mark of `size` bytes.
    pub fn marked(data: &[u8], size: usize) -> Option<Endian> {
        let first = data.get(..size)?;
        [Endian::Little, Endian::Big].into_iter().find(|order| order.read(first) == BYTE_ORDER_MARK)
    }

    #[inline(always)]
    pub(super) fn read(self, unit: &[u8]) -> u32 {
        let shift_in = |value: u32, &byte: &u8| value << 8 | u32::from(byte);
        if self == Endian::Big { unit.iter().fold(0, shift_in) } else { unit.iter().rev().fold(0, shift_in) }
    }

    #[inline(always)]
    pub(super) fn push(self, value: u32, size: usize, out: &mut Vec<u8>) {
        match self {
            Endian::Little => out.extend_from_slice(&value.to_le_bytes()[..size]),
            Endian::Big => out.extend_from_slice(&value.to_be_bytes()[4 - size..]),
        }
    }
}

/// An encoding that needs no registry. Without a byte order, UTF-16 and UTF-32 write and read a mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Native {
    Ascii,
    Latin1,
    Utf8,
    Utf16(Option<Endian>),
    Utf32(Option<Endian>),
}

impl Native {
    #[inline]
    pub fn named(encoding: &str) -> Option<Native> {
        match encoding {
            "utf-8" => Some(Native::Utf8),
            "ascii" => Some(Native::Ascii),
            _ => Native::spelled(encoding.as_bytes()),
        }
    }

    fn spelled(encoding: &[u8]) -> Option<Native> {
        let mut name = [0; 10];
        let name = name.get_mut(..encoding.len())?;
        for (normal, &byte) in name.iter_mut().zip(encoding) {
            *normal = if matches!(byte, b'_' | b' ') { b'-' } else { byte.to_ascii_lowercase() };
        }
        Some(match &*name {
            b"utf-8" | b"utf8" => Native::Utf8,
            b"ascii" | b"us-ascii" => Native::Ascii,
            b"latin-1" | b"latin1" | b"iso-8859-1" | b"iso8859-1" => Native::Latin1,
            b"utf-16" | b"utf16" => Native::Utf16(None),
            b"utf-16-le" | b"utf-16le" => Native::Utf16(Some(Endian::Little)),
            b"utf-16-be" | b"utf-16be" => Native::Utf16(Some(Endian::Big)),
            b"utf-32" | b"utf32" => Native::Utf32(None),
            b"utf-32-le" | b"utf-32le" => Native::Utf32(Some(Endian::Little)),
            b"utf-32-be" | b"utf-32be" => Native::Utf32(Some(Endian::Big)),
            _ => return None,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Native::Ascii => "ascii",
            Native::Latin1 => "latin-1",
            Native::Utf8 => "utf-8",
            Native::Utf16(order) => order.map_or("utf-16", |order| ["utf-16-le", "utf-16-be"][order as usize]),
            Native::Utf32(order) => order.map_or("utf-32", |order| ["utf-32-le", "utf-32-be"][order as usize]),
        }
    }

    /// Whether ASCII stands for itself.
    pub fn extends_ascii(self) -> bool {
        matches!(self, Native::Ascii | Native::Latin1 | Native::Utf8)
    }

    #[inline]
    pub fn encode<'a>(self, text: &'a Str, errors: &str) -> PyResult<Cow<'a, [u8]>> {
        match text.units() {
            Units::One(bytes) if self == Native::Latin1 || (text.is_ascii() && self.extends_ascii()) => {
                Ok(bytes.into())
            }
            _ => self.transcode(text, errors).map(Cow::Owned),
        }
    }

    fn transcode(self, text: &Str, errors: &str) -> PyResult<Vec<u8>> {
        let utf = Encoding { encoding: self.name(), errors, reason: "surrogates not allowed", unit: 1, is_utf: true };
        let is_scalar = |code| char::from_u32(code).is_some();
        let mut out = Vec::new();
        match self {
            Native::Ascii | Native::Latin1 => {
                let (limit, reason) = match self {
                    Native::Ascii => (0x80, "ordinal not in range(128)"),
                    _ => (0x100, "ordinal not in range(256)"),
                };
                let put = |code, out: &mut Vec<u8>| Ok((code < limit).then(|| out.push(code as u8)).is_some());
                Encoding { reason, is_utf: false, ..utf }.run(text, out, put)
            }
            Native::Utf8 => utf.run(text, out, |code, out| Ok(is_scalar(code).then(|| push_utf8(code, out)).is_some())),
            Native::Utf16(given) | Native::Utf32(given) => {
                let (order, unit) = (given.unwrap_or(Endian::NATIVE), if self == Native::Utf16(given) { 2 } else { 4 });
                if given.is_none() {
                    order.push(BYTE_ORDER_MARK, unit, &mut out);
                }
                Encoding { unit, ..utf }.run(text, out, |code, out| {
                    match code {
                        0xd800..0xe000 => return Ok(false),
                        _ if unit == 4 => order.push(code, 4, out),
                        _ => utf16_units(code).for_each(|half| order.push(half, 2, out)),
                    }
                    Ok(true)
                })
            }
        }
    }

    /// Unless `is_final`, an incomplete character at the end is left for the next call.
    #[inline]
    pub fn decode(self, data: &[u8], errors: &str, is_final: bool) -> PyResult<Decoded> {
        if self == Native::Latin1 || (self.extends_ascii() && data.is_ascii()) {
            return Ok((Str::from_units(data), data.len()));
        }
        self.decode_wide(data, errors, is_final)
    }

    fn decode_wide(self, data: &[u8], errors: &str, is_final: bool) -> PyResult<Decoded> {
        let decoding = |codec: Native| Decoding { encoding: codec.name(), errors, is_final };
        let order_and_start = |given: Option<Endian>, size| match (given, Endian::marked(data, size)) {
            (None, Some(order)) => (order, size),
            _ => (given.unwrap_or(Endian::NATIVE), 0),
        };
        match self {
            Native::Ascii | Native::Latin1 => decoding(self).run(data, 0, &mut decode_ascii),
            Native::Utf8 => match simdutf8::compat::from_utf8(data) {
                Ok(text) => Ok((from_valid_utf8(text)?, data.len())),
                Err(_) => decoding(self).run(data, 0, &mut |data, start, out| decode_utf8(data, start, is_final, out)),
            },
            Native::Utf16(given) => {
                let (order, start) = order_and_start(given, 2);
                let mut step = |data: &[u8], start, out: &mut _| decode_utf16(data, start, order, out);
                decoding(Native::Utf16(Some(order))).run(data, start, &mut step)
            }
            Native::Utf32(given) => {
                let (order, start) = order_and_start(given, 4);
                let mut step = |data: &[u8], start, out: &mut _| decode_utf32(data, start, order, out);
                decoding(Native::Utf32(Some(order))).run(data, start, &mut step)
            }
        }
    }
}

/// Append a code point, which may be a surrogate.
#[inline(always)]
pub(super) fn push_utf8(code: u32, out: &mut Vec<u8>) {
    let lead = |marker: u8, shift: u32| marker | (code >> shift) as u8;
    let tail = |shift: u32| 0x80 | (code >> shift) as u8 & 0x3f;
    match code {
        ..0x80 => out.push(code as u8),
        0x80..0x800 => out.extend_from_slice(&[lead(0xc0, 6), tail(0)]),
        0x800..0x10000 => out.extend_from_slice(&[lead(0xe0, 12), tail(6), tail(0)]),
        _ => out.extend_from_slice(&[lead(0xf0, 18), tail(12), tail(6), tail(0)]),
    }
}

/// A code point itself, or its pair of surrogates.
#[inline(always)]
pub(super) fn utf16_units(code: u32) -> impl Iterator<Item = u32> {
    let high = (code > 0xffff).then(|| 0xd7c0 + (code >> 10));
    high.into_iter().chain([high.map_or(code, |_| 0xdc00 | code & 0x3ff)])
}

#[inline(always)]
pub(super) fn join_surrogates(high: u32, low: u32) -> u32 {
    0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff)
}

/// Measure first, so that each character is written once, at its final width.
fn from_valid_utf8(text: &str) -> PyResult<Ref<Str>> {
    fn fill<U: Unit>(text: &str, out: &mut [U]) {
        out.iter_mut().zip(text.chars()).for_each(|(out, code)| *out = U::truncate(code.into()));
    }
    let max_char = match text.bytes().fold(0, u8::max) {
        ..0x80 => 0x7f,
        0x80..0xc4 => 0xff,
        0xc4..0xf0 => 0xffff,
        _ => 0x10_ffff,
    };
    Str::construct(text.chars().count(), max_char, |out| match out {
        UnitsMut::One(out) => fill(text, out),
        UnitsMut::Two(out) => fill(text, out),
        UnitsMut::Four(out) => fill(text, out),
    })
}

fn decode_ascii(data: &[u8], start: usize, out: &mut StrBuilder) -> Result<(), Fault> {
    let end = start + data[start..].iter().take_while(|byte| byte.is_ascii()).count();
    out.push_units(&data[start..end]);
    if end == data.len() { Ok(()) } else { Err(Fault::Invalid(end..end + 1, "ordinal not in range(128)")) }
}

fn decode_utf8(data: &[u8], start: usize, is_final: bool, out: &mut StrBuilder) -> Result<(), Fault> {
    let Some(chunk) = data[start..].utf8_chunks().next() else { return Ok(()) };
    out.push_str(&*from_valid_utf8(chunk.valid())?);
    let start = start + chunk.valid().len();
    let invalid = start..start + chunk.invalid().len();
    Err(match data[start..] {
        [] => return Ok(()),
        [..0xc2 | 0xf5.., ..] => Fault::Invalid(invalid, "invalid start byte"),
        // The start of a surrogate, which a handler may accept once it is whole.
        [0xed, 0xa0..0xc0] if !is_final => Fault::Truncated(start, "unexpected end of data"),
        _ if invalid.end == data.len() => Fault::Truncated(start, "unexpected end of data"),
        _ => Fault::Invalid(invalid, "invalid continuation byte"),
    })
}

fn decode_utf16(data: &[u8], mut at: usize, order: Endian, out: &mut StrBuilder) -> Result<(), Fault> {
    let unit = |at: usize| data.get(at..at + 2).map(|unit| order.read(unit));
    while at < data.len() {
        let code = match unit(at).ok_or(Fault::Truncated(at, "truncated data"))? {
            high @ 0xd800..0xdc00 => match unit(at + 2) {
                Some(low @ 0xdc00..0xe000) => join_surrogates(high, low),
                Some(_) => return Err(Fault::Invalid(at..at + 2, "illegal UTF-16 surrogate")),
                None => return Err(Fault::Truncated(at, "unexpected end of data")),
            },
            0xdc00..0xe000 => return Err(Fault::Invalid(at..at + 2, "illegal encoding")),
            code => code,
        };
        out.push_char(code);
        at += if code > 0xffff { 4 } else { 2 };
    }
    Ok(())
}

fn decode_utf32(data: &[u8], start: usize, order: Endian, out: &mut StrBuilder) -> Result<(), Fault> {
    for at in (start..data.len()).step_by(4) {
        let invalid = |reason| Err(Fault::Invalid(at..at + 4, reason));
        match order.read(data.get(at..at + 4).ok_or(Fault::Truncated(at, "truncated data"))?) {
            0xd800..0xe000 => return invalid("code point in surrogate code point range(0xd800, 0xe000)"),
            0x11_0000.. => return invalid("code point not in range(0x110000)"),
            code => out.push_char(code),
        }
    }
    Ok(())
}
