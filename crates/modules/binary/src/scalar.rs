//! C's numbers as bytes, for `struct` and `array`. The length of the slice is the number's size.

use std::ops::RangeInclusive;

use krait_numeric::float::{unpack_half, unpack_single};
use krait_object::prelude::*;

pub const NATIVE_IS_LITTLE: bool = cfg!(target_endian = "little");

#[inline(always)]
pub fn read_bits(bytes: &[u8], is_little: bool) -> u64 {
    let little = match *bytes {
        [a] => return a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.first_chunk().copied().map_or(0, u64::from_le_bytes),
    };
    if is_little { little } else { little.swap_bytes() >> (64 - 8 * bytes.len()) }
}

#[inline(always)]
pub fn write_bits(out: &mut [u8], bits: u64, is_little: bool) {
    let bytes = if is_little { bits.to_le_bytes() } else { (bits << (64 - 8 * out.len())).to_be_bytes() };
    // A constant length makes each copy one store.
    match out.len() {
        1 => out[0] = bytes[0],
        2 => out.copy_from_slice(&bytes[..2]),
        4 => out.copy_from_slice(&bytes[..4]),
        _ => out.copy_from_slice(&bytes),
    }
}

#[inline(always)]
pub fn read_signed(bytes: &[u8], is_little: bool) -> i64 {
    let spare = 64 - 8 * bytes.len();
    (read_bits(bytes, is_little) << spare) as i64 >> spare
}

#[inline(always)]
pub fn read_float(bytes: &[u8], is_little: bool) -> f64 {
    let bits = read_bits(bytes, is_little);
    match bytes.len() {
        2 => unpack_half(bits as u16),
        4 => unpack_single(bits as u32),
        _ => f64::from_bits(bits),
    }
}

#[inline]
pub fn range(size: usize, is_signed: bool) -> RangeInclusive<i128> {
    let count = 1 << (8 * size);
    if is_signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
}

/// The value of `__index__`, saturated.
#[inline]
pub fn wide_index(value: &Object) -> PyResult<i128> {
    if let Some(small) = value.as_small_int() {
        return Ok(small.into());
    }
    let integer = value.to_index()?;
    Ok(integer.to_primitive().unwrap_or(if integer.is_negative() { i128::MIN } else { i128::MAX }))
}
