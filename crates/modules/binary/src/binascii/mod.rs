//! `binascii`: binary data as ASCII, and checksums.

pub mod hex;
mod quoted;
mod six_bits;

use krait_object::native::Place;
use krait_object::prelude::*;
use krait_object::types::buffer::TextOrBuffer;

use crate::error_class::ErrorClass;
use crate::zlib::{Checksum, crc32};

pub const MODULE: NativeModule = NativeModule { name: "binascii", doc: "Convert between binary data and ASCII.", init };

static ERROR: ErrorClass = ErrorClass::new("binascii.Error", || exc::ValueError);
static INCOMPLETE: ErrorClass = ErrorClass::new("binascii.Incomplete", || exc::Exception);

fn init(module: &Module) -> PyResult<()> {
    module.add("Error", ERROR.get()?)?;
    module.add("Incomplete", INCOMPLETE.get()?)?;
    module.add_functions(Functions::FUNCTIONS)
}

/// A bytes-like object, or a string of ASCII.
struct Ascii<'a>(TextOrBuffer<'a>);

impl<'a> FromPy<'a> for Ascii<'a> {
    fn from_py(object: &'a Object, _: Place) -> PyResult<Self> {
        match object.downcast().map(Str::as_ascii) {
            Some(Some(text)) => Ok(Ascii(TextOrBuffer::Text(text))),
            Some(None) => raise!(ValueError, "string argument should contain only ASCII characters"),
            None => object.buffer().ignoring_errors().map(TextOrBuffer::Buffer).map(Ascii).ok_or_else(|| {
                error!(TypeError, "argument should be bytes, buffer or ASCII string, not '{}'", object.type_name())
            }),
        }
    }
}

fn separator_byte(separator: &Object) -> PyResult<u8> {
    if separator.length()? != 1 {
        raise!(ValueError, "sep must be length 1.");
    }
    let code = match (separator.downcast::<Str>(), separator.downcast::<Bytes>()) {
        (Some(text), _) => text.char_at(0).and_then(|code| u8::try_from(code).ok()),
        (_, Some(bytes)) => bytes.as_slice().first().copied(),
        _ => raise!(TypeError, "sep must be str or bytes."),
    };
    code.ok_or_else(|| error!(ValueError, "sep must be ASCII."))
}

#[pyfunctions]
impl Functions {
    /// Decode a line of uuencoded data.
    fn a2b_uu(data: Ascii) -> PyResult<Ref<Bytes>> {
        six_bits::decode_uu(&data.0)
    }

    /// Give up to 45 bytes as a uuencoded line.
    #[sig(data, /, *, backtick = False)]
    fn b2a_uu(data: Buffer, backtick: bool) -> PyResult<Ref<Bytes>> {
        six_bits::encode_uu(&data, backtick)
    }

    /// Decode Base64. In strict mode, stray characters and misplaced padding are errors.
    #[sig(data, /, *, strict_mode = False)]
    fn a2b_base64(data: Ascii, strict_mode: bool) -> PyResult<Ref<Bytes>> {
        six_bits::decode_base64(&data.0, strict_mode)
    }

    /// Give the data as a line of Base64.
    #[sig(data, /, *, newline = True)]
    fn b2a_base64(data: Buffer, newline: bool) -> PyResult<Ref<Bytes>> {
        six_bits::encode_base64(&data, newline)
    }

    /// Decode pairs of hexadecimal digits.
    fn a2b_hex(hexstr: Ascii) -> PyResult<Ref<Bytes>> {
        hex::decode(&hexstr.0)
    }

    /// Decode pairs of hexadecimal digits.
    fn unhexlify(hexstr: Ascii) -> PyResult<Ref<Bytes>> {
        hex::decode(&hexstr.0)
    }

    /// Give the data in hexadecimal, perhaps with a separator between groups of bytes.
    #[sig(data, sep = _, bytes_per_sep = 1)]
    fn b2a_hex(data: Buffer, separator: Option<&Object>, group: i32) -> PyResult<Ref<Bytes>> {
        match separator {
            Some(separator) => hex::encode_grouped(&data, separator_byte(separator)?, group),
            None => hex::encode(&data),
        }
    }

    /// Give the data in hexadecimal, perhaps with a separator between groups of bytes.
    #[sig(data, sep = _, bytes_per_sep = 1)]
    fn hexlify(data: Buffer, separator: Option<&Object>, group: i32) -> PyResult<Ref<Bytes>> {
        Self::b2a_hex(data, separator, group)
    }

    /// Decode quoted-printable data.
    #[sig(data, header = False)]
    fn a2b_qp(data: Ascii, header: bool) -> Ref<Bytes> {
        Bytes::new(&quoted::decode(&data.0, header))
    }

    /// Give the data as quoted-printable lines.
    #[sig(data, quotetabs = False, istext = True, header = False)]
    fn b2a_qp(data: Buffer, quotes_blanks: bool, is_text: bool, is_header: bool) -> Ref<Bytes> {
        Bytes::new(&quoted::Encoder { quotes_blanks, is_text, is_header }.encode(&data))
    }

    /// Continue a CRC-CCITT checksum.
    fn crc_hqx(data: Buffer, crc: Checksum) -> u16 {
        data.iter().fold(crc.0 as u16, |crc, &byte| {
            // Eight steps of division by x^16 + x^12 + x^5 + 1 at once.
            let top = crc >> 8 ^ u16::from(byte);
            let quotient = top ^ top >> 4;
            crc << 8 ^ quotient << 12 ^ quotient << 5 ^ quotient
        })
    }

    /// Give or continue a CRC-32 checksum.
    fn crc32(data: Buffer, crc: Option<Checksum>) -> u32 {
        crc32(&data, crc)
    }
}
