//! The arithmetic, parsing and printing under Python's `int`, `float` and `complex`, with no runtime.
//!
//! - [`IntRef`] borrows the digits of an `int` object; its methods give an owned [`Int`].
//! - [`float`] has functions on `f64`; [`Complex`] is a pair of them.
//! - [`format`] is the format-spec mini-language, which `%` formatting shares.
//!
//! Parsers take ASCII: the caller first turns Unicode digits and spaces into ASCII ones.
#![forbid(unsafe_code)]

mod complex;
mod error;
pub mod float;
pub mod format;
mod int;

pub use complex::Complex;
pub use error::{Error, Exception, Result};
pub use int::{ByteOrder, DIGIT_BITS, DIGIT_MASK, Int, IntRef, ParseIntError, hash_i64};

/// Numbers hash to their value modulo this Mersenne prime, so that equal numbers of any type hash alike.
pub const HASH_MODULUS: u64 = (1 << HASH_BITS) - 1;
/// The width of [`HASH_MODULUS`].
pub const HASH_BITS: u32 = 61;
/// The hash of positive infinity.
pub const HASH_INFINITY: i64 = 314_159;
/// The weight of the imaginary part in the hash of a complex number.
pub const HASH_IMAGINARY: i64 = 1_000_003;

/// Multiplies a residue by `2 ** bits` modulo [`HASH_MODULUS`], which is a rotation. `bits` is below 61.
fn rotate_hash(residue: u64, bits: u32) -> u64 {
    ((residue << bits) & HASH_MODULUS) | (residue >> (HASH_BITS - bits))
}

/// Signs a residue. No hash is -1, which means an error in the C API.
fn finish_hash(negative: bool, residue: u64) -> i64 {
    let hash = if negative { -(residue as i64) } else { residue as i64 };
    if hash == -1 { -2 } else { hash }
}

/// Removes the white space that may surround a number. Unlike `trim_ascii`, this includes the vertical tab.
fn trim_spaces(text: &[u8]) -> &[u8] {
    let is_text = |byte: &u8| !matches!(byte, b' ' | b'\t'..=b'\r');
    let start = text.iter().position(is_text).unwrap_or(0);
    let end = text.iter().rposition(is_text).map_or(0, |last| last + 1);
    &text[start..end]
}

/// Takes an optional sign off the front, and says whether it was a minus.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}
