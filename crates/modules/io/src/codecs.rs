//! The module `_codecs`. Each codec function returns its output, and how much input it consumed.

use krait_object::codecs::Endian::{Big, Little};
use krait_object::codecs::charmap::{self, EncodingMap};
use krait_object::codecs::{Decoded, Direction, Endian, Native, escape, registry, utf7};
use krait_object::prelude::*;
use krait_object::types::buffer::TextOrBuffer;

pub const MODULE: NativeModule = NativeModule {
    name: "_codecs",
    doc: "The registry of codecs, and those that are built in.",
    init: |module| module.add_functions(Functions::FUNCTIONS),
};

type Encoded = (Ref<Bytes>, usize);

fn or_strict(errors: Option<&str>) -> &str {
    errors.unwrap_or("strict")
}

fn encode(codec: Native, text: &Str, errors: Option<&str>) -> PyResult<Encoded> {
    Ok((Bytes::new(&codec.encode(text, or_strict(errors))?), text.len()))
}

/// A `byteorder` argument: negative for little-endian, positive for big-endian, and zero to use a mark.
fn byte_order(number: i32) -> Option<Endian> {
    (number != 0).then_some(if number < 0 { Little } else { Big })
}

/// The `byteorder` that is in force after the start of `data`, whose units have that size.
fn order_after(data: &[u8], size: usize, given: i32) -> i32 {
    let marked = Endian::marked(data, size).filter(|_| given == 0);
    marked.map_or(given, |order| if order == Little { -1 } else { 1 })
}

#[pyfunctions]
impl Functions {
    /// Add a function that is given an encoding's name, and returns its CodecInfo or None.
    fn register(search_function: &Object) -> PyResult<()> {
        registry::register(search_function)
    }

    /// Remove a search function, if it is registered, and forget the codecs that have been found.
    fn unregister(search_function: &Object) -> PyResult<()> {
        registry::unregister(search_function)
    }

    /// Return the CodecInfo of an encoding.
    fn lookup(encoding: &str) -> PyResult<Ref<Tuple>> {
        registry::lookup(encoding)
    }

    /// Encode `obj` with any registered codec.
    #[sig(obj, encoding = "utf-8", errors = _)]
    fn encode(obj: &Object, encoding: &str, errors: Option<&str>) -> PyResult<Obj> {
        Direction::Encode.run(&*registry::lookup(encoding)?, obj, encoding, errors)
    }

    /// Decode `obj` with any registered codec.
    #[sig(obj, encoding = "utf-8", errors = _)]
    fn decode(obj: &Object, encoding: &str, errors: Option<&str>) -> PyResult<Obj> {
        Direction::Decode.run(&*registry::lookup(encoding)?, obj, encoding, errors)
    }

    /// Name a function that is given a UnicodeError, and returns a replacement and the position to go on from.
    fn register_error(errors: &str, handler: &Object) -> PyResult<()> {
        registry::register_error_handler(errors, handler)
    }

    /// Remove an error handler that is not built in, and return whether there was one.
    fn _unregister_error(errors: &str) -> PyResult<bool> {
        registry::unregister_error_handler(errors)
    }

    /// Return the error handler that has this name.
    fn lookup_error(name: &str) -> PyResult<Obj> {
        registry::error_handler(name)
    }

    #[sig(str, errors = None, /)]
    fn ascii_encode(text: &Str, errors: Option<&str>) -> PyResult<Encoded> {
        encode(Native::Ascii, text, errors)
    }

    #[sig(data, errors = None, /)]
    fn ascii_decode(data: Buffer, errors: Option<&str>) -> PyResult<Decoded> {
        Native::Ascii.decode(&data, or_strict(errors), true)
    }

    #[sig(str, errors = None, /)]
    fn latin_1_encode(text: &Str, errors: Option<&str>) -> PyResult<Encoded> {
        encode(Native::Latin1, text, errors)
    }

    #[sig(data, errors = None, /)]
    fn latin_1_decode(data: Buffer, errors: Option<&str>) -> PyResult<Decoded> {
        Native::Latin1.decode(&data, or_strict(errors), true)
    }

    #[sig(str, errors = None, /)]
    fn utf_8_encode(text: &Str, errors: Option<&str>) -> PyResult<Encoded> {
        encode(Native::Utf8, text, errors)
    }

    #[sig(data, errors = None, final = False, /)]
    fn utf_8_decode(data: Buffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        Native::Utf8.decode(&data, or_strict(errors), is_final)
    }

    #[sig(str, errors = None, /)]
    fn utf_16_le_encode(text: &Str, errors: Option<&str>) -> PyResult<Encoded> {
        encode(Native::Utf16(Some(Little)), text, errors)
    }

    #[sig(data, errors = None, final = False, /)]
    fn utf_16_le_decode(data: Buffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        Native::Utf16(Some(Little)).decode(&data, or_strict(errors), is_final)
    }

    #[sig(str, errors = None, /)]
    fn utf_16_be_encode(text: &Str, errors: Option<&str>) -> PyResult<Encoded> {
        encode(Native::Utf16(Some(Big)), text, errors)
    }

    #[sig(data, errors = None, final = False, /)]
    fn utf_16_be_decode(data: Buffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        Native::Utf16(Some(Big)).decode(&data, or_strict(errors), is_final)
    }

    #[sig(str, errors = None, /)]
    fn utf_32_le_encode(text: &Str, errors: Option<&str>) -> PyResult<Encoded> {
        encode(Native::Utf32(Some(Little)), text, errors)
    }

    #[sig(data, errors = None, final = False, /)]
    fn utf_32_le_decode(data: Buffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        Native::Utf32(Some(Little)).decode(&data, or_strict(errors), is_final)
    }

    #[sig(str, errors = None, /)]
    fn utf_32_be_encode(text: &Str, errors: Option<&str>) -> PyResult<Encoded> {
        encode(Native::Utf32(Some(Big)), text, errors)
    }

    #[sig(data, errors = None, final = False, /)]
    fn utf_32_be_decode(data: Buffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        Native::Utf32(Some(Big)).decode(&data, or_strict(errors), is_final)
    }

    #[sig(str, errors = None, byteorder = 0, /)]
    fn utf_16_encode(text: &Str, errors: Option<&str>, order: i32) -> PyResult<Encoded> {
        encode(Native::Utf16(byte_order(order)), text, errors)
    }

    #[sig(data, errors = None, final = False, /)]
    fn utf_16_decode(data: Buffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        Native::Utf16(None).decode(&data, or_strict(errors), is_final)
    }

    #[sig(data, errors = None, byteorder = 0, final = False, /)]
    fn utf_16_ex_decode(data: Buffer, errors: Option<&str>, order: i32, is_final: bool) -> PyResult<Obj> {
        let (text, used) = Native::Utf16(byte_order(order)).decode(&data, or_strict(errors), is_final)?;
        Ok((text, used, order_after(&data, 2, order)).into_py())
    }

    #[sig(str, errors = None, byteorder = 0, /)]
    fn utf_32_encode(text: &Str, errors: Option<&str>, order: i32) -> PyResult<Encoded> {
        encode(Native::Utf32(byte_order(order)), text, errors)
    }

    #[sig(data, errors = None, final = False, /)]
    fn utf_32_decode(data: Buffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        Native::Utf32(None).decode(&data, or_strict(errors), is_final)
    }

    #[sig(data, errors = None, byteorder = 0, final = False, /)]
    fn utf_32_ex_decode(data: Buffer, errors: Option<&str>, order: i32, is_final: bool) -> PyResult<Obj> {
        let (text, used) = Native::Utf32(byte_order(order)).decode(&data, or_strict(errors), is_final)?;
        Ok((text, used, order_after(&data, 4, order)).into_py())
    }

    #[sig(str, errors = None, /)]
    fn utf_7_encode(text: &Str, _errors: Option<&str>) -> Encoded {
        (Bytes::new(&utf7::encode(text)), text.len())
    }

    #[sig(data, errors = None, final = False, /)]
    fn utf_7_decode(data: Buffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        utf7::decode(&data, or_strict(errors), is_final)
    }

    #[sig(str, errors = None, /)]
    fn unicode_escape_encode(text: &Str, _errors: Option<&str>) -> PyResult<Encoded> {
        Ok((escape::encode_text(text)?, text.len()))
    }

    #[sig(data, errors = None, final = True, /)]
    fn unicode_escape_decode(data: TextOrBuffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        escape::decode_text(&data, or_strict(errors), is_final)
    }

    #[sig(str, errors = None, /)]
    fn raw_unicode_escape_encode(text: &Str, _errors: Option<&str>) -> Encoded {
        (escape::encode_raw(text), text.len())
    }

    #[sig(data, errors = None, final = True, /)]
    fn raw_unicode_escape_decode(data: TextOrBuffer, errors: Option<&str>, is_final: bool) -> PyResult<Decoded> {
        escape::decode_raw(&data, or_strict(errors), is_final)
    }

    #[sig(data, errors = None, /)]
    fn escape_encode(data: &Bytes, _errors: Option<&str>) -> PyResult<Encoded> {
        Ok((escape::encode_bytes(data.as_slice())?, data.len()))
    }

    #[sig(data, errors = None, /)]
    fn escape_decode(data: TextOrBuffer, errors: Option<&str>) -> PyResult<Encoded> {
        Ok((escape::decode_bytes(&data, or_strict(errors))?, data.len()))
    }

    #[sig(data, errors = None, /)]
    fn readbuffer_encode(data: TextOrBuffer, _errors: Option<&str>) -> Encoded {
        (Bytes::new(&data), data.len())
    }

    #[sig(str, errors = None, mapping = None, /)]
    fn charmap_encode(text: &Str, errors: Option<&str>, mapping: Option<&Object>) -> PyResult<Encoded> {
        let Some(mapping) = mapping else { return encode(Native::Latin1, text, errors) };
        Ok((Bytes::new(&charmap::encode(text, or_strict(errors), mapping)?), text.len()))
    }

    #[sig(data, errors = None, mapping = None, /)]
    fn charmap_decode(data: Buffer, errors: Option<&str>, mapping: Option<&Object>) -> PyResult<Decoded> {
        let Some(mapping) = mapping else { return Functions::latin_1_decode(data, errors) };
        Ok((charmap::decode(&data, or_strict(errors), mapping)?, data.len()))
    }

    #[sig(map, /)]
    fn charmap_build(map: &Str) -> PyResult<Ref<EncodingMap>> {
        EncodingMap::inverting(map)
    }
}
