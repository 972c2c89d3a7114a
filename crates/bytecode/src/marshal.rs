//! The `marshal` format: its type codes, its primitives, and a writer for compiled code.

use std::collections::hash_map::Entry;

use dashu_int::{IBig, Sign};
use rustc_hash::FxHashMap;

use crate::{Code, Constant, Name};

/// The first four bytes of a `.pyc` file.
pub const MAGIC: [u8; 4] = *b"\x2b\x0e\r\n";
/// `marshal.version`.
pub const VERSION: u32 = 5;
/// How deeply values may nest.
pub const MAX_DEPTH: usize = 2000;
/// The bits in each digit of a [`tag::LONG`].
pub const DIGIT_BITS: usize = 15;

/// The byte that starts each value.
pub mod tag {
    /// Set on a value that a later [`REF`] may name. Such values are numbered in the order of their tags.
    pub const FLAG_REF: u8 = 0x80;

    pub const NULL: u8 = b'0';
    pub const NONE: u8 = b'N';
    pub const FALSE: u8 = b'F';
    pub const TRUE: u8 = b'T';
    pub const STOP_ITERATION: u8 = b'S';
    pub const ELLIPSIS: u8 = b'.';
    pub const INT: u8 = b'i';
    pub const INT64: u8 = b'I';
    pub const LONG: u8 = b'l';
    pub const TEXT_FLOAT: u8 = b'f';
    pub const FLOAT: u8 = b'g';
    pub const TEXT_COMPLEX: u8 = b'x';
    pub const COMPLEX: u8 = b'y';
    pub const BYTES: u8 = b's';
    pub const UNICODE: u8 = b'u';
    pub const INTERNED: u8 = b't';
    pub const ASCII: u8 = b'a';
    pub const ASCII_INTERNED: u8 = b'A';
    pub const SHORT_ASCII: u8 = b'z';
    pub const SHORT_ASCII_INTERNED: u8 = b'Z';
    pub const REF: u8 = b'r';
    pub const TUPLE: u8 = b'(';
    pub const SMALL_TUPLE: u8 = b')';
    pub const LIST: u8 = b'[';
    pub const DICT: u8 = b'{';
    pub const SET: u8 = b'<';
    pub const FROZENSET: u8 = b'>';
    pub const SLICE: u8 = b':';
    pub const CODE: u8 = b'c';
}

/// Appends a 32-bit field.
pub fn write_u32(out: &mut Vec<u8>, value: u32) {
    out.extend(value.to_le_bytes());
}

/// Appends a length, which must be below 2**31, and that many bytes.
pub fn write_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    write_u32(out, bytes.len() as u32);
    out.extend_from_slice(bytes);
}

/// Appends what follows [`tag::LONG`], given the magnitude as little-endian bytes.
pub fn write_long(out: &mut Vec<u8>, negative: bool, magnitude: &[u8]) {
    let top = magnitude.iter().rposition(|&byte| byte != 0);
    let bits = top.map_or(0, |top| top * 8 + magnitude[top].ilog2() as usize + 1);
    let digits = bits.div_ceil(DIGIT_BITS) as u32;
    write_u32(out, if negative { digits.wrapping_neg() } else { digits });
    let byte = |index: usize| magnitude.get(index).copied().unwrap_or(0);
    for bit in (0..bits).step_by(DIGIT_BITS) {
        let window = u32::from_le_bytes([byte(bit / 8), byte(bit / 8 + 1), byte(bit / 8 + 2), 0]);
        out.extend(((window >> (bit % 8)) as u16 & 0x7fff).to_le_bytes());
    }
}

/// Appends a string in the shortest form of version 4. `flag` is 0 or [`tag::FLAG_REF`].
pub fn write_str(out: &mut Vec<u8>, text: &[u8], interned: bool, flag: u8) {
    let choose = |plain, when_interned| flag | if interned { when_interned } else { plain };
    if !text.is_ascii() {
        out.push(choose(tag::UNICODE, tag::INTERNED));
        write_sized(out, text);
    } else if let Ok(length) = u8::try_from(text.len()) {
        out.extend([choose(tag::SHORT_ASCII, tag::SHORT_ASCII_INTERNED), length]);
        out.extend_from_slice(text);
    } else {
        out.push(choose(tag::ASCII, tag::ASCII_INTERNED));
        write_sized(out, text);
    }
}

/// Appends the start of a tuple in the shortest form of version 4. `flag` is 0 or [`tag::FLAG_REF`].
pub fn write_tuple_header(out: &mut Vec<u8>, length: usize, flag: u8) {
    if let Ok(length) = u8::try_from(length) {
        out.extend([tag::SMALL_TUPLE | flag, length]);
    } else {
        out.push(tag::TUPLE | flag);
        write_u32(out, length as u32);
    }
}

/// Whether a string constant looks enough like a name for Python to intern it.
pub fn is_name_like(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Serialises `code` for `marshal.loads`. Equal strings are written once.
pub fn dump(code: &Code) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.code(code);
    writer.out
}

#[derive(Default)]
struct Writer<'a> {
    out: Vec<u8>,
    /// The reference number of each string written so far, by its text and whether it is interned.
    strings: FxHashMap<(&'a [u8], bool), u32>,
}

impl<'a> Writer<'a> {
    fn code(&mut self, code: &'a Code) {
        self.out.push(tag::CODE);
        for field in [code.arg_count, code.posonly_arg_count, code.kwonly_arg_count, code.stack_size] {
            write_u32(&mut self.out, field);
        }
        write_u32(&mut self.out, code.flags.bits());
        self.bytes(&code.bytecode);
        self.tuple(&code.constants);
        self.names(&code.names);
        self.names(&code.local_names);
        self.bytes(&code.local_kinds.iter().map(|kind| kind.bits()).collect::<Vec<_>>());
        self.string(&code.filename, true);
        self.string(code.name.as_bytes(), true);
        self.string(code.qualname.as_bytes(), true);
        write_u32(&mut self.out, code.first_line as u32);
        self.bytes(&code.location_table);
        self.bytes(&code.exception_table);
    }

    fn constant(&mut self, constant: &'a Constant) {
        match constant {
            Constant::None => self.out.push(tag::NONE),
            Constant::Ellipsis => self.out.push(tag::ELLIPSIS),
            Constant::Bool(value) => self.out.push(if *value { tag::TRUE } else { tag::FALSE }),
            Constant::Int(value) if i32::try_from(*value).is_ok() => {
                self.out.push(tag::INT);
                write_u32(&mut self.out, *value as u32);
            }
            Constant::Int(value) => self.long(IBig::from(*value)),
            Constant::BigInt(value) => self.long(IBig::clone(value)),
            Constant::Float(value) => {
                self.out.push(tag::FLOAT);
                self.out.extend(value.to_le_bytes());
            }
            Constant::Complex(real, imaginary) => {
                self.out.push(tag::COMPLEX);
                self.out.extend(real.to_le_bytes());
                self.out.extend(imaginary.to_le_bytes());
            }
            Constant::Str(text) => self.string(text, is_name_like(text)),
            Constant::Bytes(bytes) => self.bytes(bytes),
            Constant::Tuple(items) => self.tuple(items),
            Constant::FrozenSet(items) => {
                self.out.push(tag::FROZENSET);
                write_u32(&mut self.out, items.len() as u32);
                items.iter().for_each(|item| self.constant(item));
            }
            Constant::Slice(parts) => {
                self.out.push(tag::SLICE);
                parts.iter().for_each(|part| self.constant(part));
            }
            Constant::Code(code) => self.code(code),
        }
    }

    fn long(&mut self, value: IBig) {
        let (sign, magnitude) = value.into_parts();
        self.out.push(tag::LONG);
        write_long(&mut self.out, sign == Sign::Negative, &magnitude.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.out.push(tag::BYTES);
        write_sized(&mut self.out, bytes);
    }

    fn string(&mut self, text: &'a [u8], interned: bool) {
        let next = self.strings.len() as u32;
        match self.strings.entry((text, interned)) {
            Entry::Occupied(entry) => {
                self.out.push(tag::REF);
                write_u32(&mut self.out, *entry.get());
            }
            Entry::Vacant(entry) => {
                entry.insert(next);
                write_str(&mut self.out, text, interned, tag::FLAG_REF);
            }
        }
    }

    fn tuple(&mut self, items: &'a [Constant]) {
        write_tuple_header(&mut self.out, items.len(), 0);
        items.iter().for_each(|item| self.constant(item));
    }

    fn names(&mut self, names: &'a [Name]) {
        write_tuple_header(&mut self.out, names.len(), 0);
        names.iter().for_each(|name| self.string(name.as_bytes(), true));
    }
}
