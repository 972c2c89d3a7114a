//! The type of an array's items, and the machine formats by which pickles name them.

use std::ffi::{CStr, c_long};

use krait_object::prelude::*;

use crate::scalar::{self, NATIVE_IS_LITTLE, read_bits, read_float, read_signed, write_bits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    Character,
}

pub struct ItemType {
    pub code: u8,
    pub kind: Kind,
    pub size: usize,
    /// As the buffer protocol spells it.
    pub format: &'static CStr,
    c_name: &'static str,
}

const fn item(code: u8, kind: Kind, size: usize, format: &'static CStr, c_name: &'static str) -> ItemType {
    ItemType { code, kind, size, format, c_name }
}

pub static TYPES: [ItemType; 14] = [
    item(b'b', Kind::Signed, 1, c"b", "signed char"),
    item(b'B', Kind::Unsigned, 1, c"B", "unsigned byte integer"),
    item(b'u', Kind::Character, 4, c"w", "character"),
    item(b'w', Kind::Character, 4, c"w", "character"),
    item(b'h', Kind::Signed, 2, c"h", "signed short integer"),
    item(b'H', Kind::Unsigned, 2, c"H", "unsigned short"),
    item(b'i', Kind::Signed, 4, c"i", "signed integer"),
    item(b'I', Kind::Unsigned, 4, c"I", "unsigned int"),
    item(b'l', Kind::Signed, size_of::<c_long>(), c"l", "signed long"),
    item(b'L', Kind::Unsigned, size_of::<c_long>(), c"L", "unsigned long"),
    item(b'q', Kind::Signed, 8, c"q", "signed long long"),
    item(b'Q', Kind::Unsigned, 8, c"Q", "unsigned long long"),
    item(b'f', Kind::Float, 4, c"f", "float"),
    item(b'd', Kind::Float, 8, c"d", "double"),
];

/// By number: the kind, the size and whether it is little-endian. Characters of size 2 are UTF-16.
pub const MACHINE_FORMATS: [(Kind, usize, bool); 22] = [
    (Kind::Unsigned, 1, NATIVE_IS_LITTLE),
    (Kind::Signed, 1, NATIVE_IS_LITTLE),
    (Kind::Unsigned, 2, true),
    (Kind::Unsigned, 2, false),
    (Kind::Signed, 2, true),
    (Kind::Signed, 2, false),
    (Kind::Unsigned, 4, true),
    (Kind::Unsigned, 4, false),
    (Kind::Signed, 4, true),
    (Kind::Signed, 4, false),
    (Kind::Unsigned, 8, true),
    (Kind::Unsigned, 8, false),
    (Kind::Signed, 8, true),
    (Kind::Signed, 8, false),
    (Kind::Float, 4, true),
    (Kind::Float, 4, false),
    (Kind::Float, 8, true),
    (Kind::Float, 8, false),
    (Kind::Character, 2, true),
    (Kind::Character, 2, false),
    (Kind::Character, 4, true),
    (Kind::Character, 4, false),
];

pub fn character(bytes: &[u8]) -> PyResult<u32> {
    match read_bits(bytes, NATIVE_IS_LITTLE) as u32 {
        code @ 0x11_0000.. => raise!(ValueError, "character U+{code:x} is not in range [U+0000; U+10ffff]"),
        code => Ok(code),
    }
}

impl ItemType {
    /// The type that the argument `typecode` of `function` names.
    pub fn named(code: &Object, function: &str) -> PyResult<&'static ItemType> {
        let Some(code) = code.downcast::<Str>().filter(|code| code.len() == 1) else {
            raise!(TypeError, "{function} must be a unicode character, not {}", code.type_name());
        };
        let found = TYPES.iter().find(|item| code.char_at(0) == Some(item.code.into()));
        found.ok_or_else(|| error!(ValueError, "bad typecode (must be b, B, u, w, h, H, i, I, l, L, q, Q, f or d)"))
    }

    pub fn machine_format(&self) -> Option<usize> {
        MACHINE_FORMATS.iter().position(|&format| format == (self.kind, self.size, NATIVE_IS_LITTLE))
    }

    #[inline(always)]
    pub fn decode(&self, bytes: &[u8]) -> PyResult<Obj> {
        Ok(match self.kind {
            Kind::Signed => read_signed(bytes, NATIVE_IS_LITTLE).into_py(),
            Kind::Unsigned => read_bits(bytes, NATIVE_IS_LITTLE).into_py(),
            Kind::Float => read_float(bytes, NATIVE_IS_LITTLE).into_py(),
            Kind::Character => Str::from_char(character(bytes)?).into_obj(),
        })
    }

    /// The bits of a value. This can run Python code, so it comes before any look at the array.
    #[inline(always)]
    pub fn encode(&self, value: &Object) -> PyResult<u64> {
        match self.kind {
            Kind::Float if self.size == 4 => Ok((value.to_f64()? as f32).to_bits().into()),
            Kind::Float => Ok(value.to_f64()?.to_bits()),
            Kind::Character => encode_character(value),
            Kind::Signed | Kind::Unsigned => {
                let number = scalar::wide_index(value)?;
                if !scalar::range(self.size, self.kind == Kind::Signed).contains(&number) {
                    let side = if number < 0 { "less than minimum" } else { "greater than maximum" };
                    raise!(OverflowError, "{} is {side}", self.c_name);
                }
                Ok(number as u64)
            }
        }
    }

    /// Pass `store` the bytes of the item with these bits.
    #[inline(always)]
    pub fn with_bytes<T>(&self, bits: u64, store: impl FnOnce(&[u8]) -> T) -> T {
        let bytes = &mut [0; 8][..self.size];
        write_bits(bytes, bits, NATIVE_IS_LITTLE);
        store(bytes)
    }
}

fn encode_character(value: &Object) -> PyResult<u64> {
    let found = match value.downcast::<Str>() {
        Some(text) if let (Some(code), 1) = (text.char_at(0), text.len()) => return Ok(code.into()),
        Some(text) => format!("a string of length {}", text.len()),
        None => value.type_name(),
    };
    raise!(TypeError, "array item must be a unicode character, not {found}")
}
