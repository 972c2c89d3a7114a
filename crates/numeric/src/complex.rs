//! Complex numbers. As in C99's Annex G, a real operand has no imaginary part, and infinities survive `*` and `/`.

use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

use crate::float::{self, Style};
use crate::{Error, HASH_IMAGINARY, Result, split_sign, trim_spaces};

/// Has the layout of `Py_complex`. It displays as its `repr`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Complex {
    pub real: f64,
    pub imag: f64,
}

/// Whole exponents up to this size are computed by multiplying, which is exact more often.
const MULTIPLIED_POWERS: f64 = 100.0;

impl Complex {
    pub const ONE: Self = Self::new(1.0, 0.0);

    pub const fn new(real: f64, imag: f64) -> Self {
        Self { real, imag }
    }

    pub fn is_zero(self) -> bool {
        self.real == 0.0 && self.imag == 0.0
    }

    pub fn is_finite(self) -> bool {
        self.real.is_finite() && self.imag.is_finite()
    }

    pub fn is_infinite(self) -> bool {
        self.real.is_infinite() || self.imag.is_infinite()
    }

    fn is_all_nan(self) -> bool {
        self.real.is_nan() && self.imag.is_nan()
    }

    pub fn conjugate(self) -> Self {
        Self::new(self.real, -self.imag)
    }

    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::new(function(self.real), function(self.imag))
    }

    /// Where an infinite number points: its infinite parts become one, and the others zero.
    fn direction(self) -> Self {
        self.map(|part| f64::from(part.is_infinite()).copysign(part))
    }

    #[inline]
    fn plain_product(self, other: Self) -> Self {
        Self::new(self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real)
    }

    /// The product, when the plain formula gave two NaNs and may have lost an infinity.
    #[cold]
    fn recover_product(self, other: Self) -> Option<Self> {
        let terms = [self.real * other.real, self.imag * other.imag, self.real * other.imag, self.imag * other.real];
        let infinite = self.is_infinite() || other.is_infinite() || terms.iter().any(|term| term.is_infinite());
        let without_nan = |part: f64| if part.is_nan() { 0.0f64.copysign(part) } else { part };
        let tame = |z: Self| if z.is_infinite() { z.direction() } else { z.map(without_nan) };
        infinite.then(|| tame(self).plain_product(tame(other)) * f64::INFINITY)
    }

    /// Smith's scaling for division by `self`: whether the real part leads, the parts' ratio, and the denominator.
    fn scaling(self) -> Result<(bool, f64, f64)> {
        if self.is_zero() {
            return Err(Error::DivisionByZero);
        }
        let real_leads = self.real.abs() >= self.imag.abs();
        let (large, small) = if real_leads { (self.real, self.imag) } else { (self.imag, self.real) };
        let ratio = small / large;
        Ok((real_leads, ratio, large + small * ratio))
    }

    /// `self / divisor`.
    pub fn divide(self, divisor: Self) -> Result<Self> {
        let (real_leads, ratio, scale) = divisor.scaling()?;
        let scaled = if real_leads {
            Self::new(self.real + self.imag * ratio, self.imag - self.real * ratio)
        } else {
            Self::new(self.real * ratio + self.imag, self.imag * ratio - self.real)
        };
        let quotient = scaled.map(|part| part / scale);
        Ok(if quotient.is_all_nan() && self.is_infinite() && divisor.is_finite() {
            self.direction().plain_product(divisor.conjugate()) * f64::INFINITY
        } else if quotient.is_all_nan() && divisor.is_infinite() && self.is_finite() {
            self.plain_product(divisor.direction().conjugate()) * 0.0
        } else {
            quotient
        })
    }

    /// `self / divisor`, for a real divisor.
    pub fn divide_by_real(self, divisor: f64) -> Result<Self> {
        if divisor == 0.0 { Err(Error::DivisionByZero) } else { Ok(self.map(|part| part / divisor)) }
    }

    /// `dividend / divisor`, for a real dividend.
    pub fn divide_real(dividend: f64, divisor: Self) -> Result<Self> {
        let (real_leads, ratio, scale) = divisor.scaling()?;
        let scaled = if real_leads { Self::new(1.0, -ratio) } else { Self::new(ratio, -1.0) };
        let quotient = scaled.map(|part| dividend * part / scale);
        if quotient.is_all_nan() && dividend.is_finite() && divisor.is_infinite() {
            return Ok(divisor.direction().conjugate() * dividend * 0.0);
        }
        Ok(quotient)
    }

    /// `self ** exponent`.
    pub fn pow(self, exponent: Self) -> Result<Self> {
        let is_whole = exponent.imag == 0.0 && exponent.real.fract() == 0.0;
        let result = if is_whole && exponent.real.abs() <= MULTIPLIED_POWERS {
            self.whole_power(exponent.real as i32)?
        } else {
            self.polar_power(exponent)?
        };
        if result.is_infinite() { Err(Error::ComplexPowerTooLarge) } else { Ok(result) }
    }

    fn whole_power(self, exponent: i32) -> Result<Self> {
        let (mut result, mut square, mut bits) = (Self::ONE, self, exponent.unsigned_abs());
        while bits > 0 {
            if bits & 1 == 1 {
                result = result * square;
            }
            square = square * square;
            bits >>= 1;
        }
        if exponent > 0 { Ok(result) } else { Self::ONE.divide(result).map_err(|_| Error::ZeroToComplexPower) }
    }

    fn polar_power(self, exponent: Self) -> Result<Self> {
        if self.is_zero() {
            let undefined = exponent.imag != 0.0 || exponent.real < 0.0;
            return if undefined { Err(Error::ZeroToComplexPower) } else { Ok(Self::default()) };
        }
        let (radius, angle) = (self.real.hypot(self.imag), self.imag.atan2(self.real));
        let (mut length, mut phase) = (radius.powf(exponent.real), angle * exponent.real);
        if exponent.imag != 0.0 {
            length *= (-angle * exponent.imag).exp();
            phase += exponent.imag * radius.ln();
        }
        if phase.is_infinite() {
            // Python reports the domain error of the sine and cosine in this way.
            return Err(Error::ZeroToComplexPower);
        }
        Ok(Self::new(phase.cos(), phase.sin()) * length)
    }

    /// `abs(self)`.
    pub fn abs(self) -> Result<f64> {
        let length = self.real.hypot(self.imag);
        if length.is_infinite() && self.is_finite() { Err(Error::AbsoluteTooLarge) } else { Ok(length) }
    }

    /// Python's `hash()`; a part that is a NaN hashes as `identity`, the hash of the object's address.
    pub fn hash(self, identity: i64) -> i64 {
        let part = |value| float::hash(value).unwrap_or(identity);
        let hash = part(self.real).wrapping_add(part(self.imag).wrapping_mul(HASH_IMAGINARY));
        if hash == -1 { -2 } else { hash }
    }

    /// `complex(text)`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = float::without_underscores(trim_spaces(text))?;
        let text = match &*text {
            [b'(', inner @ .., b')'] => trim_spaces(inner),
            bare => bare,
        };
        match float::parse_prefix(text).map(|(value, length)| (value, &text[length..])) {
            Some((real, [])) => Some(Self::new(real, 0.0)),
            Some((real, rest @ [b'+' | b'-', ..])) => Some(Self::new(real, parse_imaginary(rest)?)),
            _ => Some(Self::new(0.0, parse_imaginary(text)?)),
        }
    }

    /// Whether `repr` leaves the real part out.
    pub(crate) fn is_bare_imaginary(self) -> bool {
        self.real == 0.0 && self.real.is_sign_positive()
    }
}

fn parse_imaginary(text: &[u8]) -> Option<f64> {
    let [number @ .., b'j' | b'J'] = text else { return None };
    match split_sign(number) {
        (negative, []) => Some(if negative { -1.0 } else { 1.0 }),
        _ => float::parse_prefix(number).and_then(|(value, length)| (length == number.len()).then_some(value)),
    }
}

impl fmt::Display for Complex {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |part| {
            let mut text = String::new();
            float::write(&mut text, part, Style::default()).map(|()| text).map_err(|_| fmt::Error)
        };
        let imag = show(self.imag)?;
        if self.is_bare_imaginary() {
            return write!(f, "{imag}j");
        }
        write!(f, "({}{}{imag}j)", show(self.real)?, if imag.starts_with('-') { "" } else { "+" })
    }
}

impl Neg for Complex {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(f64::neg)
    }
}

impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.real + other.real, self.imag + other.imag)
    }
}

impl Add<f64> for Complex {
    type Output = Self;

    fn add(self, other: f64) -> Self {
        Self::new(self.real + other, self.imag)
    }
}

impl Sub for Complex {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.real - other.real, self.imag - other.imag)
    }
}

impl Sub<f64> for Complex {
    type Output = Self;

    fn sub(self, other: f64) -> Self {
        Self::new(self.real - other, self.imag)
    }
}

impl Sub<Complex> for f64 {
    type Output = Complex;

    fn sub(self, other: Complex) -> Complex {
        Complex::new(self - other.real, -other.imag)
    }
}

impl Mul for Complex {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let product = self.plain_product(other);
        if product.is_all_nan() { self.recover_product(other).unwrap_or(product) } else { product }
    }
}

impl Mul<f64> for Complex {
    type Output = Self;

    fn mul(self, other: f64) -> Self {
        self.map(|part| part * other)
    }
}
