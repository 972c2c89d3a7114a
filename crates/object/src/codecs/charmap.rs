//! Encodings that a table defines, one byte at a time.

use rustc_hash::FxHashMap;

use super::recovery::{Decoding, Encoding, Fault};
use crate::prelude::*;

/// What a decoding table has for a byte that means nothing.
const UNDEFINED: u32 = 0xfffe;
const REASON: &str = "character maps to <undefined>";

/// The inverse of a decoding table.
#[pyclass(name = "EncodingMap")]
pub struct EncodingMap {
    bytes: FxHashMap<u32, u8>,
}

impl EncodingMap {
    pub fn inverting(table: &Str) -> PyResult<Ref<EncodingMap>> {
        if table.is_empty() {
            raise!(TypeError, "bad argument type for built-in operation");
        }
        let bytes = table.chars().zip(0..=u8::MAX).filter(|&(code, _)| code != UNDEFINED).collect();
        Ok(EncodingMapFields { bytes }.alloc())
    }
}

#[pymethods]
impl EncodingMap {
    /// Return the size of the table in memory, in bytes.
    fn size(&self) -> usize {
        size_of::<EncodingMap>() + self.bytes.capacity() * size_of::<(u32, u8)>()
    }
}

/// The mapping's entry, unless that is missing or `None`.
fn entry(mapping: &Object, key: u32) -> PyResult<Option<Obj>> {
    Ok(mapping.get_item(&key.into_py()).catching(exc::LookupError)?.filter(|image| !image.is_none()))
}

pub fn encode(text: &Str, errors: &str, mapping: &Object) -> PyResult<Vec<u8>> {
    let encoding = Encoding { encoding: "charmap", errors, reason: REASON, unit: 1, is_utf: false };
    if let Some(map) = mapping.downcast::<EncodingMap>() {
        return encoding
            .run(text, Vec::new(), |code, out| Ok(map.bytes.get(&code).map(|&byte| out.push(byte)).is_some()));
    }
    encoding.run(text, Vec::new(), |code, out| {
        let Some(image) = entry(mapping, code)? else { return Ok(false) };
        match image.downcast::<Bytes>() {
            Some(bytes) => out.extend_from_slice(bytes.as_slice()),
            None if image.is_a::<Int>() => match u8::try_from(image.to_clamped_isize()?) {
                Ok(byte) => out.push(byte),
                Err(_) => raise!(TypeError, "character mapping must be in range(256)"),
            },
            None => {
                raise!(TypeError, "character mapping must return integer, bytes or None, not {}", image.type_name())
            }
        }
        Ok(true)
    })
}

/// The one character that a byte stands for. Any other amount of text is written to `out` instead.
fn look_up(mapping: &Object, byte: u8, out: &mut StrBuilder) -> PyResult<Option<u32>> {
    let Some(image) = entry(mapping, byte.into())? else { return Ok(Some(UNDEFINED)) };
    match image.downcast::<Str>() {
        Some(text) if text.len() == 1 => Ok(text.char_at(0)),
        Some(text) => {
            out.push_str(text);
            Ok(None)
        }
        None if image.is_a::<Int>() => match image.to_clamped_isize()? {
            code @ 0..0x11_0000 => Ok(Some(code as u32)),
            _ => raise!(TypeError, "character mapping must be in range(0x110000)"),
        },
        None => raise!(TypeError, "character mapping must return integer, None or str"),
    }
}

pub fn decode(data: &[u8], errors: &str, mapping: &Object) -> PyResult<Ref<Str>> {
    let table = mapping.downcast_exact::<Str>();
    let decoded = Decoding { encoding: "charmap", errors, is_final: true }.run(data, 0, &mut |data, start, out| {
        for (at, &byte) in data.iter().enumerate().skip(start) {
            let code = match table {
                Some(table) => table.char_at(byte.into()).or(Some(UNDEFINED)),
                None => look_up(mapping, byte, out)?,
            };
            match code {
                Some(UNDEFINED) => return Err(Fault::Invalid(at..at + 1, REASON)),
                Some(code) => out.push_char(code),
                None => {}
            }
        }
        Ok(())
    });
    Ok(decoded?.0)
}
