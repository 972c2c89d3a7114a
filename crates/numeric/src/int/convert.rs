//! Conversions between integers and machine integers, floats and byte strings.

use std::cmp::Ordering;

use super::{DIGIT_BITS, DIGIT_MASK, Digits, INLINE_DIGITS, Int, IntRef, magnitude};
use crate::float::{compose, decompose};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl Int {
    #[inline]
    fn from_magnitude(negative: bool, mut value: u128) -> Self {
        let count = (u128::BITS - value.leading_zeros()).div_ceil(DIGIT_BITS) as usize;
        let mut digits = [0; INLINE_DIGITS];
        for digit in &mut digits[..5] {
            *digit = value as u32 & DIGIT_MASK;
            value >>= DIGIT_BITS;
        }
        Self { negative: negative && count > 0, digits: Digits::from_buf_and_len(digits, count) }
    }

    /// `int(value)`, which rounds toward zero.
    pub fn from_f64(value: f64) -> Result<Self> {
        if !value.is_finite() {
            return Err(if value.is_nan() { Error::NanToInt } else { Error::InfinityToInt });
        }
        if value.abs() < i64::MAX as f64 {
            return Ok(Self::from(value as i64));
        }
        let (mantissa, exponent) = decompose(value);
        Self::from_magnitude(value < 0.0, mantissa.into()).view().shift_left_by(exponent as u64)
    }

    /// `int.from_bytes`.
    pub fn from_bytes(bytes: &[u8], order: ByteOrder, signed: bool) -> Self {
        let top = if order == ByteOrder::Little { bytes.last() } else { bytes.first() };
        let negative = signed && top.is_some_and(|&byte| byte >= 0x80);
        let flip = if negative { 0xff } else { 0 };
        let values = bytes.iter().map(|byte| u64::from(byte ^ flip));
        let digits = match order {
            ByteOrder::Little => magnitude::collect(values, u8::BITS),
            ByteOrder::Big => magnitude::collect(values.rev(), u8::BITS),
        };
        let value = Self::new(false, digits);
        if negative { !value.view() } else { value }
    }
}

impl From<u128> for Int {
    #[inline]
    fn from(value: u128) -> Self {
        Self::from_magnitude(false, value)
    }
}

impl From<i128> for Int {
    #[inline]
    fn from(value: i128) -> Self {
        Self::from_magnitude(value < 0, value.unsigned_abs())
    }
}

impl From<u64> for Int {
    #[inline]
    fn from(value: u64) -> Self {
        Self::from(u128::from(value))
    }
}

impl From<i64> for Int {
    #[inline]
    fn from(value: i64) -> Self {
        Self::from(i128::from(value))
    }
}

impl From<i32> for Int {
    #[inline]
    fn from(value: i32) -> Self {
        Self::from(i128::from(value))
    }
}

impl IntRef<'_> {
    /// The lowest 128 bits of the magnitude.
    #[inline]
    fn low_bits(self) -> u128 {
        let low = &self.digits[..self.digits.len().min(5)];
        low.iter().rev().fold(0, |bits, &digit| bits << DIGIT_BITS | u128::from(digit))
    }

    #[inline]
    pub fn to_u128(self) -> Option<u128> {
        let fits = self.digits.len() < 5 || self.bit_length() <= 128;
        (fits && !self.negative).then(|| self.low_bits())
    }

    #[inline]
    pub fn to_i128(self) -> Option<i128> {
        let magnitude = self.abs().to_u128()?;
        if self.negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
    }

    #[inline]
    pub fn to_u64(self) -> Option<u64> {
        self.to_u128()?.try_into().ok()
    }

    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        self.to_i128()?.try_into().ok()
    }

    /// The value modulo `2 ** 64`.
    pub fn to_u64_wrapping(self) -> u64 {
        let low = self.low_bits() as u64;
        if self.negative { low.wrapping_neg() } else { low }
    }

    /// The magnitude as `mantissa * 2 ** exponent`; the mantissa's lowest bit stands for all the bits cut off.
    fn leading_bits(self) -> (u64, i64) {
        let exponent = self.bit_length().saturating_sub(u64::BITS.into());
        if exponent == 0 {
            return (self.low_bits() as u64, 0);
        }
        let top = IntRef { negative: false, digits: &self.digits[(exponent / u64::from(DIGIT_BITS)) as usize..] };
        let mantissa = (top.low_bits() >> (exponent % u64::from(DIGIT_BITS))) as u64;
        (mantissa | u64::from(self.has_bits_below(exponent)), exponent as i64)
    }

    /// `float(self)`, correctly rounded.
    pub fn to_f64(self) -> Result<f64> {
        let (mantissa, exponent) = self.leading_bits();
        let value = compose(mantissa, exponent).ok_or(Error::IntTooLargeForFloat)?;
        Ok(if self.negative { -value } else { value })
    }

    /// Like `math.frexp`, for an integer of any size; logarithms of huge integers need it.
    pub fn frexp(self) -> (f64, i64) {
        let (mantissa, shift) = self.leading_bits();
        let (fraction, exponent) = crate::float::frexp(mantissa as f64);
        (if self.negative { -fraction } else { fraction }, shift + i64::from(exponent))
    }

    /// Compares exactly; `None` if `other` is a NaN.
    pub fn compare_f64(self, other: f64) -> Option<Ordering> {
        match Int::from_f64(other) {
            Ok(whole) => Some(self.cmp(&whole.view()).then(0.0.partial_cmp(&other.fract())?)),
            Err(_) => 0.0.partial_cmp(&other),
        }
    }

    /// The fewest bytes that hold the value.
    pub fn byte_length(self, signed: bool) -> usize {
        let needs_sign_bit = signed && !self.is_zero() && !(self.negative && self.bit_count() == 1);
        (self.bit_length() + u64::from(needs_sign_bit)).div_ceil(8) as usize
    }

    /// `int.to_bytes`, filling `out`.
    pub fn to_bytes(self, out: &mut [u8], order: ByteOrder, signed: bool) -> Result<()> {
        if self.negative && !signed {
            return Err(Error::NegativeToUnsigned);
        }
        if self.byte_length(signed) > out.len() {
            return Err(Error::IntTooBigForBytes);
        }
        self.to_bytes_wrapping(out, order);
        Ok(())
    }

    /// Fills `out` with the lowest bytes of the value in two's complement.
    pub fn to_bytes_wrapping(self, out: &mut [u8], order: ByteOrder) {
        let inverse = self.negative.then(|| !self);
        let (digits, flip) = inverse.as_ref().map_or((self.digits, 0), |inverse| (&inverse.digits, 0xff));
        out.fill(flip);
        let mut slots = out.iter_mut();
        magnitude::regroup(digits.iter().map(|&digit| digit.into()), DIGIT_BITS, u8::BITS, |byte| {
            if let Some(slot) = slots.next() {
                *slot ^= byte as u8;
            }
        });
        if order == ByteOrder::Big {
            out.reverse();
        }
    }
}
