//! Reading and writing integers as text, in bases 2 to 36.
//!
//! `digit_limit` is `sys.get_int_max_str_digits()`: 0 means none, and bases that are powers of two are exempt.

use std::fmt::{self, Write};

use dashu_int::UBig;
use smallvec::SmallVec;

use super::{DIGIT_BITS, Int, IntRef, magnitude};
use crate::{Error, Result, split_sign, trim_spaces};

/// Up to these lengths, the quadratic conversions here beat those of `dashu`.
const SHORT_TEXT: usize = 4000;
const SHORT_DIGITS: usize = 64;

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

/// The value of a digit in bases up to 36; any other byte gives more than that.
#[inline]
fn digit_value(byte: u8) -> u32 {
    match byte {
        b'0'..=b'9' => u32::from(byte - b'0'),
        _ => char::from(byte).to_digit(36).unwrap_or(u32::MAX),
    }
}

/// The magnitude of valid digits, by Horner's rule on machine words.
fn read_short(negative: bool, text: &[u8], radix: u32) -> Int {
    let word_of =
        |part: &[u8]| part.iter().fold(0, |value, &byte| value * u64::from(radix) + u64::from(digit_value(byte)));
    let per_word = if radix <= 10 { 19 } else { 12 };
    if text.len() <= per_word {
        return Int::from(i128::from(word_of(text)) * if negative { -1 } else { 1 });
    }
    let factor = u128::from(u64::from(radix).pow(per_word as u32));
    let mut words = SmallVec::<[u64; 32]>::new();
    for part in text.rchunks(per_word).rev() {
        let mut carry = word_of(part);
        for word in words.as_mut_slice() {
            let sum = u128::from(*word) * factor + u128::from(carry);
            (carry, *word) = ((sum >> u64::BITS) as u64, sum as u64);
        }
        words.push(carry);
    }
    Int::new(negative, magnitude::collect(words.iter().copied(), u64::BITS))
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
        let is_digits = |part: &[u8]| !part.is_empty() && part.iter().all(|&byte| digit_value(byte) < radix);
        let joined: Vec<u8>;
        let text = if is_digits(text) {
            text
        } else if text.split(|&byte| byte == b'_').all(is_digits) {
            joined = text.iter().copied().filter(|&byte| byte != b'_').collect();
            &joined
        } else {
            return Err(ParseIntError::Invalid);
        };
        if base == 0 && text[0] == b'0' && text.iter().any(|&byte| byte != b'0') {
            return Err(ParseIntError::Invalid);
        }
        let count = text.len();
        if digit_limit > 0 && count > digit_limit as usize && !radix.is_power_of_two() {
            return Err(ParseIntError::DigitLimit { limit: digit_limit, digits: count });
        }
        if count <= SHORT_TEXT {
            return Ok(read_short(negative, text, radix));
        }
        let value = str::from_utf8(text).ok().and_then(|digits| UBig::from_str_radix(digits, radix).ok());
        let value = value.ok_or(ParseIntError::Invalid)?;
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
        let written = match self.abs().to_u128() {
            Some(small) if base == 10 => out.write_str(itoa::Buffer::new().format(small)),
            _ if base == 10 && self.digits.len() <= SHORT_DIGITS => {
                write_billions(out, &magnitude::to_billions(self.digits))
            }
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
        let mut groups = SmallVec::<[u8; 96]>::new();
        groups.try_reserve(count + DIGIT_BITS as usize).map_err(|_| Error::OutOfMemory)?;
        out.try_reserve(count)?;
        let digits = self.digits.iter().map(|&digit| digit.into());
        magnitude::regroup(digits, DIGIT_BITS, base.ilog2(), |group| groups.push(group as u8));
        out.extend(groups[..count].iter().rev().filter_map(|&group| char::from_digit(group.into(), base)));
        Ok(())
    }
}

fn write_billions(out: &mut String, groups: &[u32]) -> fmt::Result {
    out.reserve(9 * groups.len());
    let mut buffer = itoa::Buffer::new();
    let Some((&top, rest)) = groups.split_last() else { return Ok(()) };
    out.write_str(buffer.format(top))?;
    // A leading one, which is then dropped, keeps the zeros at the start of a group.
    rest.iter().rev().try_for_each(|group| out.write_str(&buffer.format(1_000_000_000 + group)[1..]))
}

/// Decimal, with no digit limit.
impl fmt::Display for IntRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.repr(0).map_err(|_| fmt::Error)?)
    }
}
