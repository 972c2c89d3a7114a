//! The standard error handlers.

use std::ops::Range;

use super::recovery::throw;
use super::unicode::{Endian, Native, push_utf8};
use crate::prelude::*;
use crate::types::builtin_function::BuiltinFunction;
use crate::types::str::repr::hex_escape;

/// What a `UnicodeError` was working on.
enum Subject {
    Encoding(Ref<Str>),
    Decoding(Ref<Bytes>),
    Translating(Ref<Str>),
}

pub(super) fn attribute<T: PyClass>(exception: &Object, name: &Str) -> PyResult<Ref<T>> {
    exception.getattr(name)?.downcast_into().map_err(|other| match T::NAME {
        _ if other.is_none() => error!(TypeError, "UnicodeError '{name}' attribute is not set"),
        "str" => error!(TypeError, "UnicodeError '{name}' attribute must be a string"),
        _ => error!(TypeError, "UnicodeError '{name}' attribute must be a bytes"),
    })
}

fn unsupported(exception: &Object) -> Raised {
    error!(TypeError, "don't know how to handle {} in error callback", exception.class().dotted_name())
}

/// The subject, and the part of it that is at fault, which may be a reversed range.
fn examine(exception: &Object) -> PyResult<(Subject, Range<usize>)> {
    let subject = match exception.class() {
        class if class.is_subtype(&exc::UnicodeEncodeError) => {
            Subject::Encoding(attribute(exception, name!("object"))?)
        }
        class if class.is_subtype(&exc::UnicodeDecodeError) => {
            Subject::Decoding(attribute(exception, name!("object"))?)
        }
        class if class.is_subtype(&exc::UnicodeTranslateError) => {
            Subject::Translating(attribute(exception, name!("object"))?)
        }
        _ => return Err(unsupported(exception)),
    };
    let len = match &subject {
        Subject::Encoding(text) | Subject::Translating(text) => text.len(),
        Subject::Decoding(bytes) => bytes.len(),
    };
    let bound = |name| Ok(exception.getattr(name)?.extract::<isize>()?.max(0) as usize);
    let (start, end): (usize, usize) = (bound(name!("start"))?, bound(name!("end"))?);
    Ok((subject, start.min(len.saturating_sub(1))..end.max(1).min(len)))
}

/// Replace each faulty character, or byte, with what `spell` writes for it.
fn spell_out(exception: &Object, encoding_only: bool, spell: fn(u32, &mut StrBuilder)) -> PyResult<(Ref<Str>, usize)> {
    let (subject, range) = examine(exception)?;
    let (end, mut out) = (range.end, StrBuilder::new());
    match subject {
        Subject::Decoding(_) | Subject::Translating(_) if encoding_only => return Err(unsupported(exception)),
        Subject::Encoding(text) | Subject::Translating(text) => {
            text.slice(range).chars().for_each(|code| spell(code, &mut out))
        }
        Subject::Decoding(bytes) => range.for_each(|index| spell(bytes.as_slice()[index].into(), &mut out)),
    }
    Ok((out.finish()?, end))
}

fn push_hex_escape(code: u32, out: &mut StrBuilder) {
    hex_escape(code).for_each(|byte| out.push_char(byte));
}

fn is_surrogate(code: u32) -> bool {
    (0xd800..0xe000).contains(&code)
}

/// The size of a surrogate in the exception's encoding, which is 3 for UTF-8, and its byte order.
fn surrogate_form(exception: &Object) -> PyResult<(usize, Endian)> {
    match Native::named(&attribute::<Str>(exception, name!("encoding"))?.to_lossy()) {
        Some(Native::Utf8) => Ok((3, Endian::Big)),
        Some(Native::Utf16(order)) => Ok((2, order.unwrap_or(Endian::NATIVE))),
        Some(Native::Utf32(order)) => Ok((4, order.unwrap_or(Endian::NATIVE))),
        _ => Err(throw(exception)),
    }
}

#[pyfunctions]
impl Handlers {
    /// Raise the error.
    fn strict_errors(exception: &Object) -> PyResult<()> {
        Err(throw(exception))
    }

    /// Skip the faulty data.
    fn ignore_errors(exception: &Object) -> PyResult<(Ref<Str>, usize)> {
        Ok((Str::empty(), examine(exception)?.1.end))
    }

    /// Put a question mark, or U+FFFD, in place of the faulty data.
    fn replace_errors(exception: &Object) -> PyResult<(Ref<Str>, usize)> {
        let (subject, range) = examine(exception)?;
        let mut out = StrBuilder::new();
        match subject {
            Subject::Encoding(_) => out.push_repeated('?', range.len()),
            Subject::Decoding(_) => out.push_char(char::REPLACEMENT_CHARACTER),
            Subject::Translating(_) => out.push_repeated(char::REPLACEMENT_CHARACTER, range.len()),
        }
        Ok((out.finish()?, range.end))
    }

    /// Write each character that cannot be encoded as an XML character reference.
    fn xmlcharrefreplace_errors(exception: &Object) -> PyResult<(Ref<Str>, usize)> {
        spell_out(exception, true, |code, out| out.push(&format!("&#{code};")))
    }

    /// Write the faulty data as hexadecimal escapes.
    fn backslashreplace_errors(exception: &Object) -> PyResult<(Ref<Str>, usize)> {
        spell_out(exception, false, push_hex_escape)
    }

    /// Write each character that cannot be encoded as an escape with its name.
    fn namereplace_errors(exception: &Object) -> PyResult<(Ref<Str>, usize)> {
        spell_out(exception, true, |code, out| match krait_text::unicode::name(code) {
            Some(name) => out.push(&format!("\\N{{{name}}}")),
            None => push_hex_escape(code, out),
        })
    }

    /// Let surrogates through the Unicode encodings.
    fn surrogatepass(exception: &Object) -> PyResult<(Obj, usize)> {
        match examine(exception)? {
            (Subject::Encoding(text), range) => {
                let ((size, order), mut out) = (surrogate_form(exception)?, Vec::new());
                for code in text.slice(range.clone()).chars() {
                    match size {
                        _ if !is_surrogate(code) => return Err(throw(exception)),
                        3 => push_utf8(code, &mut out),
                        _ => order.push(code, size, &mut out),
                    }
                }
                Ok((out[..].into_py(), range.end))
            }
            (Subject::Decoding(bytes), Range { start, .. }) => {
                let (size, order) = surrogate_form(exception)?;
                let code = match bytes.as_slice().get(start..start + size) {
                    Some(&[0xed, middle @ 0x80..0xc0, last @ 0x80..0xc0]) => {
                        0xd000 | u32::from(middle & 0x3f) << 6 | u32::from(last & 0x3f)
                    }
                    Some(unit) if size != 3 => order.read(unit),
                    _ => 0,
                };
                if is_surrogate(code) {
                    Ok((Str::from_char(code).into_obj(), start + size))
                } else {
                    Err(throw(exception))
                }
            }
            (Subject::Translating(_), _) => Err(unsupported(exception)),
        }
    }

    /// Let a surrogate stand for each byte that cannot be decoded.
    fn surrogateescape(exception: &Object) -> PyResult<(Obj, usize)> {
        match examine(exception)? {
            (Subject::Encoding(text), range) => {
                let byte = |code| matches!(code, 0xdc80..=0xdcff).then_some(code as u8);
                let bytes: Option<Vec<u8>> = text.slice(range.clone()).chars().map(byte).collect();
                Ok((bytes.ok_or_else(|| throw(exception))?[..].into_py(), range.end))
            }
            (Subject::Decoding(bytes), range) => {
                let faulty = range.clone().take(4).map(|index| bytes.as_slice()[index]);
                let codes: Vec<u16> =
                    faulty.take_while(|byte| !byte.is_ascii()).map(|byte| 0xdc00 + u16::from(byte)).collect();
                if codes.is_empty() {
                    return Err(throw(exception));
                }
                Ok((Str::from_units(&codes).into_obj(), range.start + codes.len()))
            }
            (Subject::Translating(_), _) => Err(unsupported(exception)),
        }
    }
}

/// The standard handlers, by name.
pub(super) fn standard() -> PyResult<Ref<Dict>> {
    let handlers = Dict::new();
    for definition in Handlers::FUNCTIONS {
        // SAFETY: these functions ignore their receiver.
        let function = unsafe { BuiltinFunction::new(definition, None, None) };
        handlers.set_str(definition.name().trim_end_matches("_errors"), function)?;
    }
    Ok(handlers)
}

pub(super) fn is_standard(name: &str) -> bool {
    Handlers::FUNCTIONS.iter().any(|definition| definition.name().trim_end_matches("_errors") == name)
}
