//! The bridge to `dashu`, whose 64-bit words and subquadratic algorithms win on large operands.

use dashu_int::UBig;
use smallvec::SmallVec;

use super::{DIGIT_BITS, Int, IntRef, magnitude};
use crate::{Error, Result};

/// Results smaller than this many bits are allocated without asking first.
const UNCHECKED_BITS: u128 = 1 << 26;

/// Refuses a result of `bits` bits unless `copies` of it fit in memory, since a failed allocation would abort.
pub fn check_size(bits: u128, copies: usize) -> Result<()> {
    if bits < UNCHECKED_BITS {
        return Ok(());
    }
    let bits = i64::try_from(bits).map_err(|_| Error::TooManyDigits)?;
    let mut probe = Vec::<u32>::new();
    probe.try_reserve_exact((bits as usize / DIGIT_BITS as usize).saturating_mul(copies))?;
    // An unused allocation could be optimised away, and then it would always succeed.
    std::hint::black_box(&probe);
    Ok(())
}

impl IntRef<'_> {
    /// The magnitude, in words.
    pub(super) fn to_wide(self) -> UBig {
        let mut words = SmallVec::<[u64; 32]>::with_capacity(self.digits.len() / 2 + 1);
        let (pairs, rest) = self.digits.as_chunks::<2>();
        let joined = pairs.iter().map(|&[low, high]| u64::from(low) | u64::from(high) << DIGIT_BITS);
        let values = joined.chain(rest.iter().map(|&last| u64::from(last)));
        magnitude::regroup(values, 2 * DIGIT_BITS, u64::BITS, |word| words.push(word));
        UBig::from_words(&words)
    }
}

impl Int {
    pub(super) fn from_wide(negative: bool, value: &UBig) -> Self {
        Self::new(negative, magnitude::collect(value.as_words().iter().copied(), u64::BITS))
    }
}
