//! Signed arithmetic with Python's rules: division rounds down, and a remainder takes the divisor's sign.

use std::cmp::Ordering;
use std::ops::{Add, Sub};

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{DivRem, Gcd, SquareRoot};

use super::wide::check_size;
use super::{DIGIT_BITS, Int, IntRef, magnitude};
use crate::{Error, Result};

/// A division with more digits than this in its quotient times its divisor repays repacking into words.
const LONG_DIVISION_STEPS: usize = 600;
/// The working memory of a large multiplication, in multiples of its result.
const PRODUCT_COPIES: usize = 6;

impl Add<IntRef<'_>> for IntRef<'_> {
    type Output = Int;

    fn add(self, other: IntRef) -> Int {
        if self.negative == other.negative {
            return Int::new(self.negative, magnitude::add(self.digits, other.digits));
        }
        match magnitude::compare(self.digits, other.digits) {
            Ordering::Less => Int::new(other.negative, magnitude::subtract(other.digits, self.digits)),
            _ => Int::new(self.negative, magnitude::subtract(self.digits, other.digits)),
        }
    }
}

impl Sub<IntRef<'_>> for IntRef<'_> {
    type Output = Int;

    fn sub(self, other: IntRef) -> Int {
        self.add(-other)
    }
}

impl IntRef<'_> {
    /// `self * other`.
    pub fn multiply(self, other: IntRef) -> Result<Int> {
        let negative = self.negative != other.negative;
        let (a, b) = (self.digits, other.digits);
        let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        if short.len() <= magnitude::SUMMABLE_PRODUCTS {
            return Ok(Int::new(negative, magnitude::multiply(long, short)));
        }
        check_size((a.len() + b.len()) as u128 * u128::from(DIGIT_BITS), PRODUCT_COPIES)?;
        let product = if std::ptr::eq(a, b) { self.to_wide().sqr() } else { self.to_wide() * other.to_wide() };
        Ok(Int::from_wide(negative, &product))
    }

    /// The quotient and remainder of the magnitudes, given the signs that truncating division gives them.
    #[inline(always)]
    fn truncating_divmod(self, divisor: IntRef) -> Result<(Int, Int)> {
        let negative = self.negative != divisor.negative;
        match *divisor.digits {
            [] => Err(Error::DivisionByZero),
            _ if self.digits.len() < divisor.digits.len() => Ok((Int::default(), self.to_int())),
            [digit] => {
                let (quotient, remainder) = magnitude::divide_by_digit(self.digits, digit);
                Ok((Int::new(negative, quotient), Int::from_digits(self.negative, &[remainder])))
            }
            _ if (self.digits.len() - divisor.digits.len()) * divisor.digits.len() <= LONG_DIVISION_STEPS => {
                let (quotient, remainder) = magnitude::divide(self.digits, divisor.digits);
                Ok((Int::new(negative, quotient), Int::new(self.negative, remainder)))
            }
            _ => {
                let (quotient, remainder) = self.to_wide().div_rem(divisor.to_wide());
                Ok((Int::from_wide(negative, &quotient), Int::from_wide(self.negative, &remainder)))
            }
        }
    }

    /// `divmod(self, divisor)`.
    #[inline]
    pub fn divmod(self, divisor: IntRef) -> Result<(Int, Int)> {
        let (quotient, remainder) = self.truncating_divmod(divisor)?;
        if self.negative == divisor.negative || remainder.view().is_zero() {
            return Ok((quotient, remainder));
        }
        Ok((quotient.view() - IntRef::ONE, remainder.view() + divisor))
    }

    /// `self // divisor`.
    pub fn floor_divide(self, divisor: IntRef) -> Result<Int> {
        Ok(self.divmod(divisor)?.0)
    }

    /// `self % divisor`.
    pub fn modulo(self, divisor: IntRef) -> Result<Int> {
        Ok(self.divmod(divisor)?.1)
    }

    /// The quotient rounded to the nearest integer, ties to even, and its remainder; for `round` and `timedelta`.
    pub fn divmod_nearest(self, divisor: IntRef) -> Result<(Int, Int)> {
        let (quotient, remainder) = self.divmod(divisor)?;
        let twice = remainder.view() + remainder.view();
        let order = magnitude::compare(&twice.digits, divisor.digits);
        if order.is_gt() || (order.is_eq() && quotient.view().is_odd()) {
            return Ok((quotient.view() + IntRef::ONE, remainder.view() - divisor));
        }
        Ok((quotient, remainder))
    }

    /// `round(self, places)`.
    pub fn round(self, places: IntRef) -> Result<Int> {
        if !places.negative {
            return Ok(self.to_int());
        }
        if places.abs().to_u64().is_none_or(|zeros| zeros > self.bit_length()) {
            return Ok(Int::default());
        }
        let unit = Int::from(10).view().pow(places.abs())?;
        Ok(self - self.divmod_nearest(unit.view())?.1.view())
    }

    /// `self ** abs(exponent)`. For a negative exponent Python converts both to floats instead.
    pub fn pow(self, exponent: IntRef) -> Result<Int> {
        let negative = self.negative && exponent.is_odd();
        if exponent.is_zero() {
            return Ok(Int::from(1));
        }
        if matches!(self.digits, [] | [1]) {
            return Ok(Int::from_digits(negative, self.digits));
        }
        let exponent = exponent.abs().to_u64().ok_or(Error::OutOfMemory)?;
        if self.bit_count() == 1 {
            let shift = (self.bit_length() - 1).checked_mul(exponent).ok_or(Error::OutOfMemory)?;
            return IntRef { negative, digits: &[1] }.shift_left_by(shift);
        }
        check_size(u128::from(self.bit_length()) * u128::from(exponent), PRODUCT_COPIES)?;
        Ok(Int::from_wide(negative, &self.to_wide().pow(exponent as usize)))
    }

    /// `pow(self, exponent, modulus)`; a negative exponent uses the modular inverse.
    pub fn pow_mod(self, exponent: IntRef, modulus: IntRef) -> Result<Int> {
        match modulus.digits {
            [] => return Err(Error::ZeroModulus),
            [1] => return Ok(Int::default()),
            _ => {}
        }
        let ring = ConstDivisor::new(modulus.to_wide());
        let mut base = ring.reduce(self.modulo(modulus.abs())?.view().to_wide());
        if exponent.negative {
            base = base.inv().ok_or(Error::NotInvertible)?;
        }
        let residue = Int::from_wide(false, &base.pow(&exponent.to_wide()).residue());
        Ok(if modulus.negative && !residue.view().is_zero() { residue.view() + modulus } else { residue })
    }

    /// `math.gcd(self, other)`.
    pub fn gcd(self, other: IntRef) -> Int {
        if self.is_zero() || other.is_zero() {
            return self.abs() + other.abs();
        }
        Int::from_wide(false, &self.to_wide().gcd(other.to_wide()))
    }

    /// `math.isqrt(self)`.
    pub fn isqrt(self) -> Result<Int> {
        if self.negative {
            return Err(Error::NegativeSquareRoot);
        }
        Ok(Int::from_wide(false, &self.to_wide().sqrt()))
    }

    /// `self / divisor`, correctly rounded.
    pub fn true_divide(self, divisor: IntRef) -> Result<f64> {
        if divisor.is_zero() {
            return Err(Error::DivisionByZero);
        }
        let (bits, divisor_bits) = (self.bit_length(), divisor.bit_length());
        if bits.max(divisor_bits) <= u64::from(f64::MANTISSA_DIGITS) {
            return Ok(self.to_f64()? / divisor.to_f64()?);
        }
        // Scale so that the quotient has 62 or 63 bits: enough to round, given whether anything is left over.
        let exponent = bits as i64 - divisor_bits as i64 - 62;
        let (top, bottom): (UBig, UBig) = match exponent.unsigned_abs() as usize {
            shift if exponent < 0 => (self.to_wide() << shift, divisor.to_wide()),
            shift => (self.to_wide(), divisor.to_wide() << shift),
        };
        let (quotient, remainder) = top.div_rem(bottom);
        let mantissa = quotient.as_words().first().copied().unwrap_or(0) | u64::from(!remainder.is_zero());
        let value = crate::float::compose(mantissa, exponent).ok_or(Error::QuotientTooLarge)?;
        Ok(if self.negative == divisor.negative { value } else { -value })
    }
}
