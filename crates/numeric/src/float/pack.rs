//! Conversions to and from the bits of IEEE half and single precision. NaNs keep their sign and payload.

use super::{FRACTION_BITS, FRACTION_MASK, decompose, shift_rounding};
use crate::{Error, Result};

const HALF_FRACTION_BITS: u32 = 10;
const HALF_INFINITY: u16 = 0x7c00;
const HALF_LEAST_EXPONENT: i64 = -24;
const SINGLE_FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// The top `bits` bits of a NaN's payload, made quiet if none of them is set.
fn narrow_payload(value: f64, bits: u32) -> u64 {
    match (value.to_bits() & FRACTION_MASK) >> (FRACTION_BITS - bits) {
        0 => 1 << (bits - 1),
        payload => payload,
    }
}

/// The infinity or NaN whose fraction starts with these `bits` bits.
fn widen_payload(negative: bool, payload: u64, bits: u32) -> f64 {
    f64::from_bits(u64::from(negative) << 63 | f64::INFINITY.to_bits() | payload << (FRACTION_BITS - bits))
}

pub fn pack_half(value: f64) -> Result<u16> {
    let sign = u16::from(value.is_sign_negative()) << 15;
    if !value.is_finite() {
        let payload = if value.is_nan() { narrow_payload(value, HALF_FRACTION_BITS) } else { 0 };
        return Ok(sign | HALF_INFINITY | payload as u16);
    }
    let (mantissa, exponent) = decompose(value);
    let last_place = (exponent + i64::from(FRACTION_BITS - HALF_FRACTION_BITS)).max(HALF_LEAST_EXPONENT);
    let field = ((last_place - HALF_LEAST_EXPONENT) as u64) << HALF_FRACTION_BITS;
    let bits = field + shift_rounding(mantissa, (last_place - exponent) as u64);
    if bits < HALF_INFINITY.into() { Ok(sign | bits as u16) } else { Err(Error::TooLargeToPack('e')) }
}

pub fn unpack_half(bits: u16) -> f64 {
    let negative = bits >> 15 == 1;
    let fraction = u64::from(bits) & ((1 << HALF_FRACTION_BITS) - 1);
    let units = match (bits & HALF_INFINITY) >> HALF_FRACTION_BITS {
        0 => fraction,
        31 => return widen_payload(negative, fraction, HALF_FRACTION_BITS),
        biased => (fraction | 1 << HALF_FRACTION_BITS) << (biased - 1),
    };
    let magnitude = units as f64 / f64::from(1 << -HALF_LEAST_EXPONENT);
    if negative { -magnitude } else { magnitude }
}

pub fn pack_single(value: f64) -> Result<u32> {
    if value.is_nan() {
        let sign = u32::from(value.is_sign_negative()) << 31;
        return Ok(sign | f32::INFINITY.to_bits() | narrow_payload(value, SINGLE_FRACTION_BITS) as u32);
    }
    let narrow = value as f32;
    if narrow.is_infinite() && value.is_finite() { Err(Error::TooLargeToPack('f')) } else { Ok(narrow.to_bits()) }
}

pub fn unpack_single(bits: u32) -> f64 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        let payload = bits & ((1 << SINGLE_FRACTION_BITS) - 1);
        return widen_payload(value.is_sign_negative(), payload.into(), SINGLE_FRACTION_BITS);
    }
    value.into()
}
