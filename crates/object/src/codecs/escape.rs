//! The codecs that use Python's backslash escapes.

use super::Decoded;
use super::recovery::{Decoding, Fault};
use crate::prelude::*;
use crate::runtime::hooks::warn;
use crate::types::str::repr::hex_escape;
use crate::types::text::Text;
use crate::with_units;

/// `unicode_escape`.
pub fn encode_text(text: &Str) -> PyResult<Ref<Bytes>> {
    let mut out = StrBuilder::new();
    with_units!(text.units(), |units| out.push_escaped(units, '\\', |_| false));
    Bytes::from_builder(&out)
}

/// `raw_unicode_escape`.
pub fn encode_raw(text: &Str) -> Ref<Bytes> {
    let mut out = Vec::with_capacity(text.len());
    for code in text.chars() {
        match u8::try_from(code) {
            Ok(byte) => out.push(byte),
            Err(_) => out.extend(hex_escape(code)),
        }
    }
    Bytes::new(&out)
}

/// What goes between the quotes of a bytes literal.
pub fn encode_bytes(data: &[u8]) -> PyResult<Ref<Bytes>> {
    let mut out = StrBuilder::new();
    out.push_escaped(data, '\'', |_| false);
    Bytes::from_builder(&out)
}

/// The value of up to `most` leading digits, and how many there are.
fn number(data: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = data.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}

/// The escapes that text and bytes have in common. It remembers the first that is deprecated.
struct Common {
    is_bytes: bool,
    deprecated: Option<String>,
}

impl Common {
    /// Decode the escape that `rest`, which follows a backslash, starts with, and return its length.
    fn decode(&mut self, rest: &[u8], out: &mut StrBuilder) -> usize {
        match rest[0] {
            b'\n' => {}
            b'0'..=b'7' => {
                let (code, length) = number(rest, 8, 3);
                if code > 0xff {
                    self.deprecated
                        .get_or_insert_with(|| format!("\"\\{code:o}\" is an invalid octal escape sequence"));
                }
                out.push_char(if self.is_bytes { code & 0xff } else { code });
                return length;
            }
            letter => match memchr::memchr(letter, b"\\'\"abfnrtv") {
                Some(index) => out.push_char(b"\\'\"\x07\x08\x0c\n\r\t\x0b"[index]),
                None => {
                    let shown = char::from(letter);
                    self.deprecated.get_or_insert_with(|| format!("\"\\{shown}\" is an invalid escape sequence"));
                    out.push_units(&[b'\\', letter]);
                }
            },
        }
        1
    }

    fn warn(self) -> PyResult<()> {
        let Some(complaint) = self.deprecated else { return Ok(()) };
        let prefix = if self.is_bytes { "b" } else { "" };
        warn(exc::DeprecationWarning, &format!("{prefix}{complaint}. Such sequences will not work in the future. "))
    }
}

/// Copy the bytes from `start` up to the next backslash, and return where that is.
fn copy_to_backslash(data: &[u8], start: usize, out: &mut StrBuilder) -> Option<usize> {
    let found = memchr::memchr(b'\\', &data[start..]).map(|length| start + length);
    out.push_units(&data[start..found.unwrap_or(data.len())]);
    found
}

/// Decode the `\x`, `\u` or `\U` at `start`, and return its end.
fn decode_hex(data: &[u8], start: usize, too_large: &'static str, out: &mut StrBuilder) -> Result<usize, Fault> {
    let (wanted, reason) = match data[start + 1] {
        b'x' => (2, "truncated \\xXX escape"),
        b'u' => (4, "truncated \\uXXXX escape"),
        _ => (8, "truncated \\UXXXXXXXX escape"),
    };
    let (code, count) = number(&data[start + 2..], 16, wanted);
    let end = start + 2 + count;
    match code {
        _ if count < wanted && end == data.len() => return Err(Fault::Truncated(start, reason)),
        _ if count < wanted => return Err(Fault::Invalid(start..end, reason)),
        0x11_0000.. => return Err(Fault::Invalid(start..end, too_large)),
        _ => out.push_char(code),
    }
    Ok(end)
}

/// Decode the `\N` at `start`, and return its end.
fn decode_name(data: &[u8], start: usize, out: &mut StrBuilder) -> Result<usize, Fault> {
    const MALFORMED: &str = "malformed \\N character escape";
    let name = match &data[start + 2..] {
        [] => return Err(Fault::Truncated(start, MALFORMED)),
        [b'{', b'}', ..] => return Err(Fault::Invalid(start..start + 3, MALFORMED)),
        [b'{', rest @ ..] => &rest[..memchr::memchr(b'}', rest).ok_or(Fault::Truncated(start, MALFORMED))?],
        _ => return Err(Fault::Invalid(start..start + 2, MALFORMED)),
    };
    let (end, code) = (start + name.len() + 4, str::from_utf8(name).ok().and_then(krait_text::unicode::lookup));
    out.push_char(code.ok_or(Fault::Invalid(start..end, "unknown Unicode character name"))?);
    Ok(end)
}

/// `unicode_escape`.
pub fn decode_text(data: &[u8], errors: &str, is_final: bool) -> PyResult<Decoded> {
    let mut common = Common { is_bytes: false, deprecated: None };
    let decoded = Decoding { encoding: "unicodeescape", errors, is_final }.run(data, 0, &mut |data, mut at, out| {
        while let Some(start) = copy_to_backslash(data, at, out) {
            at = match data.get(start + 1) {
                None => return Err(Fault::Truncated(start, "\\ at end of string")),
                Some(b'x' | b'u' | b'U') => decode_hex(data, start, "illegal Unicode character", out)?,
                Some(b'N') => decode_name(data, start, out)?,
                Some(_) => start + 1 + common.decode(&data[start + 1..], out),
            };
        }
        Ok(())
    })?;
    common.warn().map(|()| decoded)
}

/// `raw_unicode_escape`.
pub fn decode_raw(data: &[u8], errors: &str, is_final: bool) -> PyResult<Decoded> {
    Decoding { encoding: "rawunicodeescape", errors, is_final }.run(data, 0, &mut |data, mut at, out| {
        while let Some(start) = copy_to_backslash(data, at, out) {
            at = match data.get(start + 1) {
                None if !is_final => return Err(Fault::Truncated(start, "\\ at end of string")),
                Some(b'u' | b'U') => decode_hex(data, start, "\\Uxxxxxxxx out of range", out)?,
                _ => {
                    let end = data.len().min(start + 2);
                    out.push_units(&data[start..end]);
                    end
                }
            };
        }
        Ok(())
    })
}

/// The value of what lies between the quotes of a bytes literal.
pub fn decode_bytes(data: &[u8], errors: &str) -> PyResult<Ref<Bytes>> {
    let (mut common, mut out, mut at) = (Common { is_bytes: true, deprecated: None }, StrBuilder::new(), 0);
    while let Some(start) = copy_to_backslash(data, at, &mut out) {
        at = match &data[start + 1..] {
            [] => raise!(ValueError, "Trailing \\ in string"),
            [b'x', digits @ ..] => {
                let (byte, count) = number(digits, 16, 2);
                match errors {
                    _ if count == 2 => out.push_char(byte),
                    "strict" => raise!(ValueError, "invalid \\x escape at position {start}"),
                    "replace" => out.push_char('?'),
                    "ignore" => {}
                    _ => raise!(ValueError, "decoding error; unknown error handling code: {errors}"),
                }
                start + 2 + count
            }
            rest => start + 1 + common.decode(rest, &mut out),
        };
    }
    common.warn()?;
    Bytes::from_builder(&out)
}
