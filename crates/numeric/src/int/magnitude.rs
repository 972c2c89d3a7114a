//! Schoolbook arithmetic on unsigned digit strings. Results may have leading zeros; inputs have none.

use std::cmp::Ordering;

use smallvec::smallvec;

use super::{DIGIT_BITS, DIGIT_MASK, Digits};

pub fn compare(a: &[u32], b: &[u32]) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev()))
}

pub fn add(a: &[u32], b: &[u32]) -> Digits {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut sum: Digits = smallvec![0; long.len() + 1];
    let (low, high) = sum.split_at_mut(short.len());
    let mut carry = 0;
    for ((out, x), y) in low.iter_mut().zip(long).zip(short) {
        carry += x + y;
        *out = carry & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    for (out, x) in high.iter_mut().zip(&long[short.len()..]) {
        carry += x;
        *out = carry & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    sum[long.len()] = carry;
    sum
}

/// `a - b`, where `a >= b`.
pub fn subtract(a: &[u32], b: &[u32]) -> Digits {
    let mut difference = Digits::from_slice(a);
    let (low, high) = difference.split_at_mut(b.len());
    let mut borrow = 0;
    for (out, &y) in low.iter_mut().zip(b) {
        borrow += *out as i32 - y as i32;
        *out = borrow as u32 & DIGIT_MASK;
        borrow >>= DIGIT_BITS;
    }
    if borrow != 0 {
        for out in high {
            *out = out.wrapping_sub(1) & DIGIT_MASK;
            if *out != DIGIT_MASK {
                break;
            }
        }
    }
    difference
}

pub fn multiply(long: &[u32], short: &[u32]) -> Digits {
    let mut product: Digits = smallvec![0; long.len() + short.len()];
    for (shift, &factor) in short.iter().enumerate() {
        let row = &mut product[shift..];
        let mut carry = 0;
        for (out, &digit) in row.iter_mut().zip(long) {
            carry += u64::from(*out) + u64::from(digit) * u64::from(factor);
            *out = carry as u32 & DIGIT_MASK;
            carry >>= DIGIT_BITS;
        }
        row[long.len()] = carry as u32;
    }
    product
}

/// The quotient and remainder for a one-digit divisor.
pub fn divide_by_digit(a: &[u32], divisor: u32) -> (Digits, u32) {
    let divisor = u64::from(divisor);
    let mut quotient = Digits::from_slice(a);
    let mut remainder = 0;
    for digit in quotient.iter_mut().rev() {
        let part = remainder << DIGIT_BITS | u64::from(*digit);
        *digit = (part / divisor) as u32;
        remainder = part % divisor;
    }
    (quotient, remainder as u32)
}

/// Regroups a little-endian stream of `from`-bit values as `to`-bit values; the widths add up to at most 128.
#[inline]
pub fn regroup(values: impl Iterator<Item = u64>, from: u32, to: u32, mut emit: impl FnMut(u64)) {
    let mask = u64::MAX >> (64 - to);
    let (mut pending, mut count) = (0u128, 0);
    for value in values {
        pending |= u128::from(value) << count;
        count += from;
        while count >= to {
            emit(pending as u64 & mask);
            pending >>= to;
            count -= to;
        }
    }
    if count > 0 {
        emit(pending as u64);
    }
}

/// Collects a little-endian stream of `bits`-bit values into digits.
#[inline]
pub fn collect(values: impl ExactSizeIterator<Item = u64>, bits: u32) -> Digits {
    let mut digits: Digits = smallvec![0; (values.len() * bits as usize).div_ceil(DIGIT_BITS as usize)];
    let out = digits.as_mut_slice();
    let mut next = 0;
    regroup(values, bits, DIGIT_BITS, |digit| {
        out[next] = digit as u32;
        next += 1;
    });
    digits
}

/// Replaces digits by their two's complement, at the same width.
pub fn complement(digits: &mut [u32]) {
    let mut carry = 1;
    for digit in digits {
        carry += *digit ^ DIGIT_MASK;
        *digit = carry & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
}
