//! Python's rules for `float`: arithmetic here; text and narrower binary formats in the submodules.

mod pack;
mod parse;
mod print;

pub use pack::{pack_half, pack_single, unpack_half, unpack_single};
pub(crate) use parse::without_underscores;
pub use parse::{from_hex, parse, parse_prefix};
pub use print::{Notation, Style, repr, to_hex, write, write_repr};

use crate::{Error, HASH_BITS, HASH_INFINITY, Int, IntRef, Result, finish_hash, rotate_hash};

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const FRACTION_MASK: u64 = (1 << FRACTION_BITS) - 1;
/// The smallest positive float is two to this power.
const LEAST_EXPONENT: i64 = -1074;

/// The magnitude of a finite float as `mantissa * 2 ** exponent`.
pub(crate) fn decompose(value: f64) -> (u64, i64) {
    let bits = value.abs().to_bits();
    match (bits >> FRACTION_BITS) as i64 {
        0 => (bits, LEAST_EXPONENT),
        biased => (bits & FRACTION_MASK | 1 << FRACTION_BITS, biased - 1 + LEAST_EXPONENT),
    }
}

/// `value / 2 ** shift`, rounded to the nearest integer, ties to even.
fn shift_rounding(value: u64, shift: u64) -> u64 {
    if shift == 0 || shift > 64 {
        return if shift == 0 { value } else { 0 };
    }
    let value = u128::from(value);
    ((value + (1 << (shift - 1)) - 1 + (value >> shift & 1)) >> shift) as u64
}

/// The float nearest to `mantissa * 2 ** exponent`, or `None` on overflow.
pub(crate) fn compose(mantissa: u64, exponent: i64) -> Option<f64> {
    if mantissa == 0 {
        return Some(0.0);
    }
    let last_place = (exponent + i64::from(mantissa.ilog2()) - i64::from(FRACTION_BITS)).max(LEAST_EXPONENT);
    let rounded = match last_place - exponent {
        shift @ 0.. => shift_rounding(mantissa, shift as u64),
        shift => mantissa << -shift,
    };
    // The implicit bit, and any carry from rounding, add themselves to the exponent field.
    let bits = (((last_place - LEAST_EXPONENT).min(2047) as u64) << FRACTION_BITS) + rounded;
    (bits < f64::INFINITY.to_bits()).then(|| f64::from_bits(bits))
}

/// `math.frexp`.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (mantissa, exponent) = decompose(value);
    let width = mantissa.ilog2() + 1;
    ((mantissa as f64 / (1u64 << width) as f64).copysign(value), exponent as i32 + width as i32)
}

/// `math.ldexp`; `None` on overflow.
pub fn ldexp(value: f64, exponent: i64) -> Option<f64> {
    if !value.is_finite() {
        return Some(value);
    }
    let (mantissa, own) = decompose(value);
    Some(compose(mantissa, own + exponent.clamp(-5000, 5000))?.copysign(value))
}

/// Python's `hash()`. A NaN gives `None`: it hashes by the identity of its object.
pub fn hash(value: f64) -> Option<i64> {
    if !value.is_finite() {
        return value.is_infinite().then(|| finish_hash(value < 0.0, HASH_INFINITY as u64));
    }
    let (mantissa, exponent) = decompose(value);
    Some(finish_hash(value < 0.0, rotate_hash(mantissa, exponent.rem_euclid(HASH_BITS.into()) as u32)))
}

/// `float.as_integer_ratio`; `None` for an infinity or a NaN.
pub fn integer_ratio(value: f64) -> Option<(Int, Int)> {
    if !value.is_finite() {
        return None;
    }
    if value.fract() == 0.0 {
        return Some((Int::from_f64(value).ok()?, Int::from(1)));
    }
    let (mantissa, exponent) = decompose(value);
    let zeros = mantissa.trailing_zeros();
    let numerator = (mantissa >> zeros) as i64 * value.signum() as i64;
    Some((Int::from(numerator), IntRef::ONE.shift_left_by((-exponent - i64::from(zeros)) as u64).ok()?))
}

/// `a % b`.
#[inline]
pub fn modulo(a: f64, b: f64) -> Result<f64> {
    Ok(divmod(a, b)?.1)
}

/// `a // b`.
#[inline]
pub fn floor_divide(a: f64, b: f64) -> Result<f64> {
    Ok(divmod(a, b)?.0)
}

/// `divmod(a, b)`.
#[inline]
pub fn divmod(a: f64, b: f64) -> Result<(f64, f64)> {
    if b == 0.0 {
        return Err(Error::DivisionByZero);
    }
    let truncated = a % b;
    let near = (a - truncated) / b;
    let (near, remainder) = match truncated {
        0.0 => (near, 0.0f64.copysign(b)),
        _ if (truncated < 0.0) != (b < 0.0) => (near - 1.0, truncated + b),
        _ => (near, truncated),
    };
    if near == 0.0 {
        return Ok((0.0f64.copysign(a / b), remainder));
    }
    // `near` would be a whole number but for the rounding of its division.
    let floor = near.floor();
    Ok((if near - floor > 0.5 { floor + 1.0 } else { floor }, remainder))
}

/// `base ** exponent`. `None` means that the result is complex: use [`crate::Complex::pow`].
#[inline]
pub fn pow(base: f64, exponent: f64) -> Result<Option<f64>> {
    let result = base.powf(exponent);
    if result.is_finite() || !base.is_finite() || !exponent.is_finite() {
        return Ok(Some(result));
    }
    match base {
        0.0 => Err(Error::ZeroToNegativePower),
        _ if result.is_nan() => Ok(None),
        _ => Err(Error::OutOfRange),
    }
}

/// `round(value, places)`: the exact value is rounded in decimal, ties to even.
pub fn round(value: f64, places: i64) -> Result<f64> {
    if !value.is_finite() || places > 323 {
        return Ok(value);
    }
    if places < -308 {
        return Ok(0.0 * value);
    }
    if places < 0 {
        return round_to_tens(value, places);
    }
    if places <= 22 {
        // The scale is exact, so the product is off by half a unit in its last place at most. Away from a tie, that
        // cannot change the nearest integer, and dividing two exact values is correctly rounded.
        let scale = 10u128.pow(places as u32) as f64;
        let scaled = value * scale;
        let nearest = scaled.round_ties_even();
        if scaled.abs() < 1e15 && (scaled - nearest).abs() != 0.5 {
            return Ok(nearest / scale);
        }
    }
    let places = places as usize;
    Ok(format!("{value:.places$}").parse().unwrap_or(value))
}

fn round_to_tens(value: f64, places: i64) -> Result<f64> {
    // One more decimal place stands for the fraction, which matters only in breaking a tie.
    let ten = Int::from(10);
    let tenths = Int::from_f64(value.abs())?.view().multiply(ten.view())?;
    let tenths = tenths.view() + Int::from(i32::from(value.fract() != 0.0)).view();
    let rounded = tenths.view().round(Int::from(places - 1).view())?;
    let magnitude = rounded.view().true_divide(ten.view()).map_err(|_| Error::RoundedTooLarge)?;
    Ok(magnitude.copysign(value))
}
