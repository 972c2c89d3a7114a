//! Conversions between `int` and other numbers or text.

use std::cell::Cell;

use krait_numeric::{Int as Big, ParseIntError};

use crate::class::slots;
use crate::prelude::*;
use crate::types::number::OrRaise;
use crate::types::number::ascii_digits;

/// `sys.get_int_max_str_digits()`; zero for no limit.
pub static MAX_STR_DIGITS: Global<Cell<usize>> = Global(Cell::new(4300));

pub(crate) fn digit_limit() -> u32 {
    MAX_STR_DIGITS.get().try_into().unwrap_or(u32::MAX)
}

/// `original` gives what to show if `text` is no integer.
fn parse(text: &[u8], base: u32, original: impl FnOnce() -> Obj) -> PyResult<Ref<Int>> {
    if base == 10 && (1..=18).contains(&text.len()) && text.iter().all(u8::is_ascii_digit) {
        return Ok(Int::new(text.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'))));
    }
    match Big::parse(text, base, digit_limit()) {
        Ok(value) => Int::from_big(value),
        Err(ParseIntError::Invalid) => {
            let shown = original().repr()?;
            raise!(ValueError, "invalid literal for int() with base {base}: {shown:.200}")
        }
        Err(error) => raise!(ValueError, "{error}"),
    }
}

impl Int {
    #[inline]
    pub fn from_big(value: Big) -> PyResult<Ref<Int>> {
        Int::from_view(value.view())
    }

    /// `int(value)`, which rounds towards zero.
    #[inline]
    pub fn from_f64(value: f64) -> PyResult<Ref<Int>> {
        if value.abs() < i64::MAX as f64 {
            Ok(Int::new(value as i64))
        } else {
            Int::from_big(Big::from_f64(value).or_raise()?)
        }
    }

    /// `int(text, base)`, for a base of zero or from 2 to 36.
    pub fn from_text(text: &Str, base: u32) -> PyResult<Ref<Int>> {
        parse(&ascii_digits(text), base, || text.to_obj())
    }

    /// As [`Int::from_text`], for the content of a bytes-like object.
    pub fn from_ascii(text: &[u8], base: u32) -> PyResult<Ref<Int>> {
        parse(text, base, || text[..text.len().min(200)].into_py())
    }

    /// The nearest float.
    #[inline]
    pub fn nearest_f64(&self) -> PyResult<f64> {
        self.as_small().map_or_else(|| self.view().to_f64().or_raise(), |small| Ok(small as f64))
    }

    /// The decimal digits, after a sign if it is negative.
    pub fn to_decimal(&self) -> PyResult<Ref<Str>> {
        let Some(value) = self.to_primitive::<i64>() else {
            return Ok(Str::new(&self.view().repr(digit_limit()).or_raise()?));
        };
        let (mut text, mut rest) = ([b'-'; 20], value.unsigned_abs());
        let mut start = text.len();
        loop {
            start -= 1;
            text[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
            if rest == 0 {
                return Ok(Str::from_units(&text[start - usize::from(value < 0)..]));
            }
        }
    }
}

impl Object {
    /// `int(self)`.
    pub fn to_int(&self) -> PyResult<Ref<Int>> {
        if let Some(int) = self.downcast_exact::<Int>() {
            Ok(int.to_ref())
        } else if let Some(float) = self.downcast_exact::<Float>() {
            Int::from_f64(float.value())
        } else if let Some(int) = self.convert::<Int>(slots::INT, "__int__")? {
            Ok(int.to_exact())
        } else if self.has_index() {
            Ok(self.to_index()?.to_exact())
        } else if let Some(text) = self.downcast::<Str>() {
            Int::from_text(text, 10)
        } else if self.has_buffer()
            && let Some(buffer) = self.buffer().ignoring_errors()
        {
            Int::from_ascii(&buffer, 10)
        } else {
            let found = self.type_name();
            raise!(TypeError, "int() argument must be a string, a bytes-like object or a real number, not '{found}'")
        }
    }
}
