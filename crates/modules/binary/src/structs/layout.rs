//! A `struct` format, parsed; and packing and unpacking by it.

use krait_numeric::float::{pack_half, pack_single};
use krait_object::prelude::*;
use krait_object::types::complex::Complex;
use krait_object::types::number::OrRaise;

use super::ERROR;
use crate::scalar::{self, NATIVE_IS_LITTLE, read_bits, read_float, read_signed, write_bits};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Padding,
    Character,
    Bytes,
    PascalBytes,
    Bool,
    Signed,
    Unsigned,
    Pointer,
    Float,
    Complex,
}

/// `count` values in a row, each of `size` bytes.
struct Run {
    code: u8,
    kind: Kind,
    offset: usize,
    size: usize,
    count: usize,
}

pub struct Layout {
    pub format: String,
    pub size: usize,
    value_count: usize,
    is_little: bool,
    runs: Vec<Run>,
}

/// The kind and size of a format character.
fn describe(code: u8, is_native: bool) -> Option<(Kind, usize)> {
    let integer = if code.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
    Some(match code {
        b'x' => (Kind::Padding, 1),
        b'c' => (Kind::Character, 1),
        b's' => (Kind::Bytes, 1),
        b'p' => (Kind::PascalBytes, 1),
        b'?' => (Kind::Bool, 1),
        b'b' | b'B' => (integer, 1),
        b'h' | b'H' => (integer, 2),
        b'l' | b'L' if is_native => (integer, size_of::<std::ffi::c_long>()),
        b'i' | b'I' | b'l' | b'L' => (integer, 4),
        b'q' | b'Q' => (integer, 8),
        b'n' | b'N' if is_native => (integer, size_of::<usize>()),
        b'P' if is_native => (Kind::Pointer, size_of::<usize>()),
        b'e' => (Kind::Float, 2),
        b'f' => (Kind::Float, 4),
        b'd' => (Kind::Float, 8),
        b'F' => (Kind::Complex, 8),
        b'D' => (Kind::Complex, 16),
        _ => return None,
    })
}

fn within_limit(size: Option<usize>) -> PyResult<usize> {
    size.filter(|&size| size <= isize::MAX as usize).ok_or_else(|| ERROR.raise("total struct size too long"))
}

/// Take the next format character and its count.
fn take_item(rest: &mut &[u8]) -> PyResult<(u8, usize)> {
    let mut count = None;
    while let Some(&byte) = rest.split_off_first() {
        if !byte.is_ascii_digit() {
            return Ok((byte, count.unwrap_or(1)));
        }
        let tens = count.unwrap_or(0usize).checked_mul(10);
        count = Some(within_limit(tens.and_then(|tens| tens.checked_add((byte - b'0').into())))?);
    }
    ERROR.fail("repeat count given without format specifier")
}

fn byte_string(value: &Object, code: u8) -> PyResult<Buffer> {
    if !value.is_a::<Bytes>() && !value.is_a::<ByteArray>() {
        return ERROR.fail(format!("argument for '{}' must be a bytes object", char::from(code)));
    }
    value.buffer()
}

impl Layout {
    pub fn parse(format: &[u8]) -> PyResult<Layout> {
        if format.contains(&0) {
            return ERROR.fail("embedded null character");
        }
        let (is_native, is_little, mut rest) = match format {
            [b'<', rest @ ..] => (false, true, rest),
            [b'>' | b'!', rest @ ..] => (false, false, rest),
            [b'=', rest @ ..] => (false, NATIVE_IS_LITTLE, rest),
            [b'@', rest @ ..] | rest => (true, NATIVE_IS_LITTLE, rest),
        };
        let format = String::from_utf8_lossy(format).into_owned();
        let mut layout = Layout { format, size: 0, value_count: 0, is_little, runs: Vec::new() };
        while let Some((first, after)) = rest.split_first() {
            if first.is_ascii_whitespace() || *first == 0x0b {
                rest = after;
                continue;
            }
            let (code, count) = take_item(&mut rest)?;
            let (kind, size) = describe(code, is_native).ok_or_else(|| ERROR.raise("bad char in struct format"))?;
            let alignment = if kind == Kind::Complex { size / 2 } else { size };
            let offset = if is_native { layout.size.next_multiple_of(alignment) } else { layout.size };
            layout.size = within_limit(count.checked_mul(size).and_then(|bytes| bytes.checked_add(offset)))?;
            let (size, count) =
                if matches!(kind, Kind::Bytes | Kind::PascalBytes) { (count, 1) } else { (size, count) };
            if kind != Kind::Padding && count > 0 {
                layout.value_count = within_limit(layout.value_count.checked_add(count))?;
                layout.runs.push(Run { code, kind, offset, size, count });
            }
        }
        Ok(layout)
    }

    pub fn check_count(&self, function: &str, given: usize) -> PyResult<()> {
        if given != self.value_count {
            return ERROR.fail(format!("{function} expected {} items for packing (got {given})", self.value_count));
        }
        Ok(())
    }

    /// Fill `out`, which holds `size` zeros.
    pub fn pack(&self, mut values: &[&Object], out: &mut [u8]) -> PyResult<()> {
        for run in &self.runs {
            for (index, value) in values.split_off(..run.count).unwrap_or_default().iter().enumerate() {
                self.pack_value(run, value, &mut out[run.offset + index * run.size..][..run.size])?;
            }
        }
        Ok(())
    }

    fn pack_float(&self, value: f64, out: &mut [u8]) -> PyResult<()> {
        let bits = match out.len() {
            2 => pack_half(value).or_raise()?.into(),
            4 => pack_single(value).or_raise()?.into(),
            _ => value.to_bits(),
        };
        write_bits(out, bits, self.is_little);
        Ok(())
    }

    #[inline]
    fn pack_integer(&self, run: &Run, value: &Object, out: &mut [u8]) -> PyResult<()> {
        if !value.is_exactly::<Int>() && !value.has_index() {
            return ERROR.fail("required argument is not an integer");
        }
        let (number, range) = (scalar::wide_index(value)?, scalar::range(run.size, run.kind == Kind::Signed));
        if !range.contains(&number) {
            if run.kind != Kind::Pointer {
                let (code, least, most) = (char::from(run.code), range.start(), range.end());
                return ERROR.fail(format!("'{code}' format requires {least} <= number <= {most}"));
            }
            if !scalar::range(run.size, true).contains(&number) {
                return ERROR.fail("int too large to convert");
            }
        }
        write_bits(out, number as u64, self.is_little);
        Ok(())
    }

    #[inline]
    fn pack_value(&self, run: &Run, value: &Object, out: &mut [u8]) -> PyResult<()> {
        let refuse = |raised: Raised, kind: &str| {
            raised.discard();
            ERROR.raise(format!("required argument is not a {kind}"))
        };
        match run.kind {
            Kind::Signed | Kind::Unsigned | Kind::Pointer => self.pack_integer(run, value, out)?,
            Kind::Float => self.pack_float(value.to_f64().map_err(|raised| refuse(raised, "float"))?, out)?,
            Kind::Complex => {
                let number: krait_numeric::Complex = value.extract().map_err(|raised| refuse(raised, "complex"))?;
                let (real, imaginary) = out.split_at_mut(run.size / 2);
                self.pack_float(number.real, real)?;
                self.pack_float(number.imag, imaginary)?;
            }
            Kind::Bool => out[0] = value.is_true()?.into(),
            Kind::Character => match value.downcast().map(Bytes::as_slice) {
                Some(&[byte]) => out[0] = byte,
                _ => return ERROR.fail("char format requires a bytes object of length 1"),
            },
            Kind::Bytes => {
                let data = byte_string(value, run.code)?;
                let length = data.len().min(out.len());
                out[..length].copy_from_slice(&data[..length]);
            }
            Kind::PascalBytes => {
                let data = byte_string(value, run.code)?;
                if let Some((prefix, out)) = out.split_first_mut() {
                    let length = data.len().min(out.len());
                    out[..length].copy_from_slice(&data[..length]);
                    *prefix = length.min(255) as u8;
                }
            }
            Kind::Padding => {}
        }
        Ok(())
    }

    /// Read `data`, which holds at least `size` bytes.
    pub fn unpack(&self, data: &[u8]) -> PyResult<Ref<Tuple>> {
        let (mut current, mut first) = (0, 0);
        Tuple::build(self.value_count, |index| {
            if index - first == self.runs[current].count {
                (current, first) = (current + 1, index);
            }
            let run = &self.runs[current];
            Ok(self.unpack_value(run.kind, &data[run.offset + (index - first) * run.size..][..run.size]))
        })
    }

    #[inline]
    fn unpack_value(&self, kind: Kind, bytes: &[u8]) -> Obj {
        match kind {
            Kind::Signed => read_signed(bytes, self.is_little).into_py(),
            Kind::Unsigned | Kind::Pointer => read_bits(bytes, self.is_little).into_py(),
            Kind::Float => read_float(bytes, self.is_little).into_py(),
            Kind::Complex => {
                let (real, imaginary) = bytes.split_at(bytes.len() / 2);
                Complex::new(read_float(real, self.is_little), read_float(imaginary, self.is_little)).into_obj()
            }
            Kind::Bool => (bytes[0] != 0).into_py(),
            Kind::PascalBytes => {
                bytes.split_first().map_or(bytes, |(&length, rest)| &rest[..rest.len().min(length.into())]).into_py()
            }
            Kind::Character | Kind::Bytes | Kind::Padding => bytes.into_py(),
        }
    }
}
