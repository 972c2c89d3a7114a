//! Shifts and bitwise operations, which treat a negative integer as infinitely sign-extended two's complement.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::wide::check_size;
use super::{DIGIT_BITS, DIGIT_MASK, Digits, Int, IntRef, magnitude, zeros};
use crate::{Error, Result};

/// A count of bits as whole digits and the bits left over.
fn split_count(count: u64) -> (usize, u32) {
    ((count / u64::from(DIGIT_BITS)) as usize, (count % u64::from(DIGIT_BITS)) as u32)
}

impl IntRef<'_> {
    pub fn bit_length(self) -> u64 {
        match self.digits {
            [] => 0,
            [low @ .., top] => low.len() as u64 * u64::from(DIGIT_BITS) + u64::from(u32::BITS - top.leading_zeros()),
        }
    }

    pub fn bit_count(self) -> u64 {
        self.digits.iter().map(|digit| u64::from(digit.count_ones())).sum()
    }

    /// `self << count`.
    pub fn shift_left(self, count: IntRef) -> Result<Int> {
        self.shift_left_by(count.to_shift_count()?)
    }

    /// `self >> count`.
    pub fn shift_right(self, count: IntRef) -> Result<Int> {
        Ok(self.shift_right_by(count.to_shift_count()?))
    }

    fn to_shift_count(self) -> Result<u64> {
        if self.negative { Err(Error::NegativeShift) } else { Ok(self.to_u64().unwrap_or(u64::MAX)) }
    }

    pub fn shift_left_by(self, count: u64) -> Result<Int> {
        if self.is_zero() {
            return Ok(Int::default());
        }
        check_size(u128::from(self.bit_length()) + u128::from(count), 2)?;
        let (whole, bits) = split_count(count);
        let mut digits = zeros(whole + self.digits.len() + 1);
        let high = &mut digits[whole..];
        high[0] = (self.digits[0] << bits) & DIGIT_MASK;
        for (out, pair) in high[1..].iter_mut().zip(self.digits.windows(2)) {
            *out = (pair[1] << bits | pair[0] >> (DIGIT_BITS - bits)) & DIGIT_MASK;
        }
        high[self.digits.len()] = self.digits[self.digits.len() - 1] >> (DIGIT_BITS - bits);
        Ok(Int::new(self.negative, digits))
    }

    pub fn shift_right_by(self, count: u64) -> Int {
        let (whole, bits) = split_count(count);
        let Some(kept @ [.., top]) = self.digits.get(whole..) else {
            return Int::from(-i64::from(self.negative));
        };
        let mut digits = zeros(kept.len());
        digits[kept.len() - 1] = top >> bits;
        for (out, pair) in digits.iter_mut().zip(kept.windows(2)) {
            *out = (pair[0] >> bits | pair[1] << (DIGIT_BITS - bits)) & DIGIT_MASK;
        }
        let truncated = Int::new(self.negative, digits);
        if self.negative && self.has_bits_below(count) { truncated.view() - IntRef::ONE } else { truncated }
    }

    /// Whether any of the magnitude's lowest `count` bits is set; `count` falls within its digits.
    pub(super) fn has_bits_below(self, count: u64) -> bool {
        let (whole, bits) = split_count(count);
        self.digits[whole] & ((1 << bits) - 1) != 0 || self.digits[..whole].iter().any(|&digit| digit != 0)
    }

    /// The lowest `width` digits in two's complement.
    #[inline]
    fn twos_complement(self, width: usize) -> Digits {
        let mut digits = zeros(width);
        let shared = width.min(self.digits.len());
        digits[..shared].copy_from_slice(&self.digits[..shared]);
        if self.negative {
            magnitude::complement(&mut digits);
        }
        digits
    }

    /// Applies `operation` to the lowest `width` digits; above them the result is all sign.
    fn bitwise(self, other: IntRef, width: usize, operation: impl Fn(u32, u32) -> u32) -> Int {
        let negative = operation(self.negative.into(), other.negative.into()) == 1;
        // One more digit holds the sign, and the carry when the result is minus a power of the base.
        let width = width + usize::from(negative);
        let mut digits = self.twos_complement(width);
        let complemented = other.negative.then(|| other.twos_complement(width));
        // Digits beyond the end of `other` are zero. They leave `|` and `^` unchanged, and are outside the width of `&`.
        for (out, &digit) in digits.iter_mut().zip(complemented.as_deref().unwrap_or(other.digits)) {
            *out = operation(*out, digit);
        }
        if negative {
            magnitude::complement(&mut digits);
        }
        Int::new(negative, digits)
    }
}

impl BitAnd<IntRef<'_>> for IntRef<'_> {
    type Output = Int;

    fn bitand(self, other: IntRef) -> Int {
        let (mine, theirs) = (self.digits.len(), other.digits.len());
        let width = match (self.negative, other.negative) {
            (false, false) => mine.min(theirs),
            (false, true) => mine,
            (true, false) => theirs,
            (true, true) => mine.max(theirs),
        };
        self.bitwise(other, width, u32::bitand)
    }
}

impl BitOr<IntRef<'_>> for IntRef<'_> {
    type Output = Int;

    fn bitor(self, other: IntRef) -> Int {
        self.bitwise(other, self.digits.len().max(other.digits.len()), u32::bitor)
    }
}

impl BitXor<IntRef<'_>> for IntRef<'_> {
    type Output = Int;

    fn bitxor(self, other: IntRef) -> Int {
        self.bitwise(other, self.digits.len().max(other.digits.len()), u32::bitxor)
    }
}

/// Python's `~`.
impl Not for IntRef<'_> {
    type Output = Int;

    fn not(self) -> Int {
        -self - IntRef::ONE
    }
}
