//! Hexadecimal.

use krait_object::prelude::*;

use super::ERROR;

const DIGITS: &[u8; 16] = b"0123456789abcdef";

#[inline]
pub fn digits(byte: u8) -> [u8; 2] {
    [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]
}

#[inline]
pub fn byte_of([high, low]: [u8; 2]) -> Option<u8> {
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}

pub fn encode(data: &[u8]) -> PyResult<Ref<Bytes>> {
    Bytes::build(data.len() * 2, |out| {
        out.as_chunks_mut().0.iter_mut().zip(data).for_each(|(pair, &byte)| *pair = digits(byte));
        Ok(())
    })
}

pub fn to_str(data: &[u8]) -> PyResult<Ref<Str>> {
    Ok(Str::from_units(encode(data)?.as_slice()))
}

/// Put `separator` between groups of bytes, counted from the right, or from the left if `group` is negative.
pub fn encode_grouped(data: &[u8], separator: u8, group: i32) -> PyResult<Ref<Bytes>> {
    let (plain, width) = (encode(data)?, group.unsigned_abs() as usize * 2);
    if width == 0 {
        return Ok(plain);
    }
    let digits = plain.as_slice();
    let groups: Vec<_> = if group < 0 { digits.chunks(width).collect() } else { digits.rchunks(width).rev().collect() };
    Ok(Bytes::new(&groups.join(&separator)))
}

pub fn decode(text: &[u8]) -> PyResult<Ref<Bytes>> {
    let (pairs, []) = text.as_chunks() else { return ERROR.fail("Odd-length string") };
    Bytes::build(pairs.len(), |out| {
        for (byte, &pair) in out.iter_mut().zip(pairs) {
            *byte = byte_of(pair).ok_or_else(|| ERROR.raise("Non-hexadecimal digit found"))?;
        }
        Ok(())
    })
}
