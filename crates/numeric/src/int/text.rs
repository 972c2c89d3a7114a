//! Reading and writing integers as text, in bases 2 to 36.
//!
//! `digit_limit` is `sys.get_int_max_str_digits()`: 0 means none, and bases that are powers of two are exempt.

use std::fmt::{self, Write};

use dashu_int::UBig;

use super::{DIGIT_BITS, Int, IntRef, magnitude};
use crate::{Error, Result, split_sign, trim_spaces};

/// Why text is not an integer. Both are a `ValueError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseIntError {
    /// The message is `invalid literal for int() with base BASE: REPR`.
    Invalid,
    /// Displays as its whole message.
    DigitLimit { limit: u32, digits: usize },
}

impl fmt::Display for ParseIntError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Invalid => f.write_str("invalid literal for int()"),
            Self::DigitLimit { limit, digits } => write!(
                f,
                "Exceeds the limit ({limit} digits) for integer string conversion: value has {digits} digits; \
                 use sys.set_int_max_str_digits() to increase the limit"
            ),
        }
    }
}

/// Takes off a prefix such as `0x` that agrees with `base`, and gives the base that applies.
fn split_prefix(text: &[u8], base: u32) -> (u32, &[u8]) {
    let named = match text {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => return (base, text),
    };
    if base != 0 && base != named {
        return (base, text);
    }
    (named, text[2..].strip_prefix(b"_").unwrap_or(&text[2..]))
}

impl Int {
    /// `int(text, base)`. Base 0 reads a Python literal.
    pub fn parse(text: &[u8], base: u32, digit_limit: u32) -> std::result::Result<Self, ParseIntError> {
        let (negative, text) = split_sign(trim_spaces(text));
        let (base, text) = split_prefix(text, base);
        let radix = if base == 0 { 10 } else { base };
        if !(2..=36).contains(&radix) {
            return Err(ParseIntError::Invalid);
        }
        let (mut count, mut after_digit, mut small) = (0, false, Some(0u64));
        for &byte in text {
            match char::from(byte).to_digit(radix) {
                Some(digit) => {
                    small = small.and_then(|value| value.checked_mul(radix.into())?.checked_add(digit.into()));
                    count += 1;
                    after_digit = true;
                }
                None if byte == b'_' && after_digit => after_digit = false,
                None => return Err(ParseIntError::Invalid),
            }
        }
        if !after_digit || (base == 0 && text[0] == b'0' && small != Some(0)) {
            return Err(ParseIntError::Invalid);
        }
        if digit_limit > 0 && count > digit_limit as usize && !radix.is_power_of_two() {
            return Err(ParseIntError::DigitLimit { limit: digit_limit, digits: count });
        }
        if let Some(value) = small {
            return Ok(Self::from(if negative { -i128::from(value) } else { i128::from(value) }));
        }
        let digits: String = text.iter().filter(|&&byte| byte != b'_').map(|&byte| char::from(byte)).collect();
        let value = UBig::from_str_radix(&digits, radix).map_err(|_| ParseIntError::Invalid)?;
        Ok(Self::from_wide(negative, &value))
    }
}

impl IntRef<'_> {
    /// `repr(self)`.
    pub fn repr(self, digit_limit: u32) -> Result<String> {
        let mut text = String::from(if self.negative { "-" } else { "" });
        self.write_digits(&mut text, 10, digit_limit)?;
        Ok(text)
    }

    /// Appends the magnitude in lower case, with no sign or prefix. `base` is from 2 to 36.
    pub fn write_digits(self, out: &mut String, base: u32, digit_limit: u32) -> Result<()> {
        let start = out.len();
        if base.is_power_of_two() && !self.is_zero() {
            return self.write_bit_groups(out, base);
        }
        // Refuse early what is certain to be too long, since converting is the cost that the limit guards.
        let limited = digit_limit > 0 && self.digits.len() > 2;
        if limited && (self.bit_length() - 1) as f64 / f64::from(base).log2() > f64::from(digit_limit) + 1.0 {
            return Err(Error::DigitLimit(digit_limit));
        }
        let written = match self.abs().to_u64() {
            Some(small) if base == 10 => write!(out, "{small}"),
            _ => write!(out, "{}", self.to_wide().in_radix(base as _)),
        };
        written.map_err(|_| Error::OutOfMemory)?;
        if limited && out.len() - start > digit_limit as usize {
            out.truncate(start);
            return Err(Error::DigitLimit(digit_limit));
        }
        Ok(())
    }

    fn write_bit_groups(self, out: &mut String, base: u32) -> Result<()> {
        let count = self.bit_length().div_ceil(base.ilog2().into()) as usize;
        let mut groups = smallvec::SmallVec::<[u8; 96]>::new();
        groups.try_reserve(count + DIGIT_BITS as usize).map_err(|_| Error::OutOfMemory)?;
        out.try_reserve(count)?;
        let digits = self.digits.iter().map(|&digit| digit.into());
        magnitude::regroup(digits, DIGIT_BITS, base.ilog2(), |group| groups.push(group as u8));
        out.extend(groups[..count].iter().rev().filter_map(|&group| char::from_digit(group.into(), base)));
        Ok(())
    }
}

/// Decimal, with no digit limit.
impl fmt::Display for IntRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.repr(0).map_err(|_| fmt::Error)?)
    }
}
