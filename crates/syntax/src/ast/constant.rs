//! The values that a `Constant` node can hold.

use dashu_int::{IBig, Sign, UBig};

use crate::Arena;

/// A literal's value. The parser never makes tuples or frozen sets; hand-built trees may.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    /// An integer outside the range of `i64`. The arena runs no destructors, so it holds the
    /// magnitude as little-endian bytes; see [`Constant::to_integer`].
    BigInt {
        negative: bool,
        magnitude: &'a [u8],
    },
    Float(f64),
    Complex {
        real: f64,
        imag: f64,
    },
    /// UTF-8 in which surrogates are encoded as by the `surrogatepass` error handler.
    Str(&'a [u8]),
    Bytes(&'a [u8]),
    Tuple(&'a [Constant<'a>]),
    FrozenSet(&'a [Constant<'a>]),
}

impl<'a> Constant<'a> {
    /// An `Int` if the value fits, and otherwise a `BigInt`.
    pub fn from_integer(arena: &'a Arena, value: IBig) -> Self {
        if let Ok(small) = i64::try_from(&value) {
            return Constant::Int(small);
        }
        let (sign, magnitude) = value.into_parts();
        Constant::BigInt {
            negative: sign == Sign::Negative,
            magnitude: arena.alloc_slice_copy(&magnitude.to_le_bytes()),
        }
    }

    /// The value of an `Int` or a `BigInt`.
    pub fn to_integer(&self) -> Option<IBig> {
        match *self {
            Constant::Int(value) => Some(value.into()),
            Constant::BigInt { negative, magnitude } => {
                Some(IBig::from_parts(negative.into(), UBig::from_le_bytes(magnitude)))
            }
            _ => None,
        }
    }
}
