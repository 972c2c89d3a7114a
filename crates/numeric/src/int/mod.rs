//! Integers of any size, in the layout of Python's `int`: a sign and little-endian 30-bit digits.
//!
//! Linear operations and those on small operands work on the digits directly. Larger ones repack into machine words for `dashu`.

mod arithmetic;
mod bits;
mod convert;
mod magnitude;
mod text;
mod wide;

use std::cmp::Ordering;

use smallvec::SmallVec;

pub use convert::ByteOrder;
pub use text::ParseIntError;

use crate::{HASH_MODULUS, finish_hash, rotate_hash};

/// The number of bits used in each digit.
pub const DIGIT_BITS: u32 = 30;
/// The largest digit.
pub const DIGIT_MASK: u32 = (1 << DIGIT_BITS) - 1;

const INLINE_DIGITS: usize = 16;

type Digits = SmallVec<[u32; INLINE_DIGITS]>;

#[inline(always)]
fn zeros(count: usize) -> Digits {
    if count <= INLINE_DIGITS { Digits::from_buf_and_len([0; INLINE_DIGITS], count) } else { vec![0; count].into() }
}

/// A borrowed integer. The last digit is never zero, so zero has no digits; zero is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntRef<'a> {
    pub negative: bool,
    pub digits: &'a [u32],
}

/// An owned integer, with no heap allocation up to 480 bits. Operate on its [`Int::view`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Int {
    negative: bool,
    digits: Digits,
}

impl Int {
    #[inline(always)]
    fn new(negative: bool, mut digits: Digits) -> Self {
        let used = digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last + 1);
        digits.truncate(used);
        Self { negative: negative && used > 0, digits }
    }

    /// Copies 30-bit digits, which may have leading zeros.
    pub fn from_digits(negative: bool, digits: &[u32]) -> Self {
        let mut copy = zeros(digits.len());
        copy.copy_from_slice(digits);
        Self::new(negative, copy)
    }

    #[inline]
    pub fn view(&self) -> IntRef<'_> {
        IntRef { negative: self.negative, digits: &self.digits }
    }
}

impl<'a> IntRef<'a> {
    pub const ZERO: IntRef<'static> = IntRef { negative: false, digits: &[] };
    pub const ONE: IntRef<'static> = IntRef { negative: false, digits: &[1] };

    pub fn to_int(self) -> Int {
        Int::from_digits(self.negative, self.digits)
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.digits.is_empty()
    }

    #[inline]
    pub fn is_odd(self) -> bool {
        self.digits.first().is_some_and(|digit| digit & 1 == 1)
    }

    #[inline]
    pub fn abs(self) -> Self {
        Self { negative: false, ..self }
    }

    /// Python's `hash()`.
    pub fn hash(self) -> i64 {
        let residue = self.digits.iter().rev().fold(0, |residue, &digit| {
            let sum = rotate_hash(residue, DIGIT_BITS) + u64::from(digit);
            if sum >= HASH_MODULUS { sum - HASH_MODULUS } else { sum }
        });
        finish_hash(self.negative, residue)
    }
}

/// Python's `hash()` of a machine integer.
#[inline]
pub fn hash_i64(value: i64) -> i64 {
    finish_hash(value < 0, value.unsigned_abs() % HASH_MODULUS)
}

impl Ord for IntRef<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => magnitude::compare(self.digits, other.digits),
            (true, true) => magnitude::compare(other.digits, self.digits),
            (mine, theirs) => theirs.cmp(&mine),
        }
    }
}

impl PartialOrd for IntRef<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::ops::Neg for IntRef<'_> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { negative: !self.negative && !self.is_zero(), ..self }
    }
}
