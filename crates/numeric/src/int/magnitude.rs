//! Schoolbook arithmetic on unsigned digit strings. Results may have leading zeros; inputs have none.

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

use super::{DIGIT_BITS, DIGIT_MASK, Digits, zeros};

/// This many products of two digits, and a carry, add up within a `u64`.
pub const SUMMABLE_PRODUCTS: usize = 15;

pub fn compare(a: &[u32], b: &[u32]) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev()))
}

#[inline]
pub fn add(a: &[u32], b: &[u32]) -> Digits {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut sum = zeros(long.len() + 1);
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
#[inline]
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

/// Writes `digits * factor` to `out`, which is one digit longer. The factor is at most the base.
#[inline]
fn scale(digits: &[u32], factor: u32, out: &mut [u32]) {
    let mut carry = 0;
    for (out, &digit) in out.iter_mut().zip(digits) {
        carry += u64::from(digit) * u64::from(factor);
        *out = carry as u32 & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    out[digits.len()] = carry as u32;
}

/// `short` has at most [`SUMMABLE_PRODUCTS`] digits, so each column needs only one carry.
#[inline]
pub fn multiply(long: &[u32], short: &[u32]) -> Digits {
    let mut product = zeros(long.len() + short.len());
    match *short {
        [] => {}
        [factor] => scale(long, factor, &mut product),
        _ => {
            let mut carry = 0;
            for (column, out) in product.iter_mut().enumerate() {
                let rising = &short[(column + 1).saturating_sub(long.len())..];
                let falling = long[..long.len().min(column + 1)].iter().rev();
                carry += rising.iter().zip(falling).map(|(&x, &y)| u64::from(x) * u64::from(y)).sum::<u64>();
                *out = carry as u32 & DIGIT_MASK;
                carry >>= DIGIT_BITS;
            }
        }
    }
    product
}

/// The quotient and remainder for a one-digit divisor.
#[inline]
pub fn divide_by_digit(a: &[u32], divisor: u32) -> (Digits, u32) {
    let divisor = u64::from(divisor);
    let reciprocal = u128::from(u64::MAX / divisor);
    let mut quotient = zeros(a.len());
    let mut remainder = 0;
    for (out, &digit) in quotient.iter_mut().zip(a).rev() {
        let part = remainder << DIGIT_BITS | u64::from(digit);
        // Multiplying is quicker than dividing, and falls short by one at most.
        let estimate = ((u128::from(part) * reciprocal) >> u64::BITS) as u64;
        remainder = part - estimate * divisor;
        *out = estimate as u32 + u32::from(remainder >= divisor);
        remainder = remainder.min(remainder.wrapping_sub(divisor));
    }
    (quotient, remainder as u32)
}

/// Long division, for a divisor of two digits or more that is no longer than `a`. Gives the quotient and remainder.
pub fn divide(a: &[u32], divisor: &[u32]) -> (Digits, Digits) {
    let length = divisor.len();
    let leading = |digits: &[u32]| digits.iter().rev().fold(0.0, |high, &digit| high * BASE + f64::from(digit));
    // Three digits hold over 60 bits, so an estimate from them errs by under 2 ** -20. Raised by the margin, it is never
    // too low, and is too high by one at most.
    const BASE: f64 = (1 << DIGIT_BITS) as f64;
    const MARGIN: f64 = 1.0 / 65536.0;
    let ignored = length.saturating_sub(3);
    let reciprocal = 1.0 / leading(&divisor[ignored..]);

    let mut quotient = zeros(a.len() - length + 1);
    let mut remainder = zeros(a.len() + 1);
    let rest = remainder.as_mut_slice();
    rest[..a.len()].copy_from_slice(a);
    for (shift, out) in quotient.iter_mut().enumerate().rev() {
        let window = &mut rest[shift..=shift + length];
        *out = (leading(&window[ignored..]) * reciprocal + MARGIN) as u32;
        if subtract_multiple(window, divisor, i64::from(*out)) {
            *out -= 1;
            subtract_multiple(window, divisor, -1);
        }
    }
    (quotient, remainder)
}

/// Subtracts `digits * factor` from `window`, which is one digit longer, and says whether that wrapped below zero.
#[inline]
fn subtract_multiple(window: &mut [u32], digits: &[u32], factor: i64) -> bool {
    let mut carry = 0;
    for (out, &digit) in window.iter_mut().zip(digits) {
        carry += i64::from(*out) - factor * i64::from(digit);
        *out = carry as u32 & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    carry += i64::from(window[digits.len()]);
    window[digits.len()] = carry as u32 & DIGIT_MASK;
    carry < 0
}

/// The same number in little-endian base `10 ** 9`.
pub fn to_billions(digits: &[u32]) -> SmallVec<[u32; 80]> {
    const BILLION: u64 = 1_000_000_000;
    let mut groups: SmallVec<_> = smallvec![0; digits.len() + digits.len() / 99 + 1];
    let (all, mut used) = (groups.as_mut_slice(), 0);
    for &digit in digits.iter().rev() {
        let mut carry = u64::from(digit);
        for group in &mut all[..used] {
            let sum = u64::from(*group) << DIGIT_BITS | carry;
            (carry, *group) = (sum / BILLION, (sum % BILLION) as u32);
        }
        while carry > 0 {
            (carry, all[used]) = (carry / BILLION, (carry % BILLION) as u32);
            used += 1;
        }
    }
    groups.truncate(used);
    groups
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
    let mut digits = zeros(2 * (values.len() * bits as usize).div_ceil(2 * DIGIT_BITS as usize));
    let mut pairs = digits.as_chunks_mut().0.iter_mut();
    regroup(values, bits, 2 * DIGIT_BITS, |both| {
        if let Some(pair) = pairs.next() {
            *pair = [both as u32 & DIGIT_MASK, (both >> DIGIT_BITS) as u32];
        }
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
