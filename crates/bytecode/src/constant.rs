//! The values that `co_consts` can hold.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use dashu_int::IBig;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::Code;

/// An immutable value, cheap to clone.
///
/// Two constants are equal when one can stand in for the other, so `1`, `1.0` and `True` all differ, as do `0.0`
/// and `-0.0`.
#[derive(Clone, Debug)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    /// An integer that does not fit in `Int`.
    BigInt(Arc<IBig>),
    Float(f64),
    /// The real and imaginary parts.
    Complex(f64, f64),
    /// UTF-8 in which surrogates are allowed, as the `surrogatepass` error handler writes it.
    Str(Arc<[u8]>),
    Bytes(Arc<[u8]>),
    Tuple(Arc<[Constant]>),
    /// Distinct elements, in the order in which to insert them.
    FrozenSet(Arc<[Constant]>),
    /// The start, stop and step.
    Slice(Arc<[Constant; 3]>),
    Code(Arc<Code>),
}

impl From<&str> for Constant {
    fn from(text: &str) -> Self {
        Self::Str(text.as_bytes().into())
    }
}

impl From<IBig> for Constant {
    fn from(value: IBig) -> Self {
        i64::try_from(&value).map_or_else(|_| Self::BigInt(Arc::new(value)), Self::Int)
    }
}

impl Constant {
    /// What `bool` makes of the value.
    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Ellipsis | Self::BigInt(_) | Self::Slice(_) | Self::Code(_) => true,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Self::Str(bytes) | Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Tuple(items) | Self::FrozenSet(items) => !items.is_empty(),
        }
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) | (Self::Ellipsis, Self::Ellipsis) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::BigInt(a), Self::BigInt(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Complex(a, b), Self::Complex(c, d)) => a.to_bits() == c.to_bits() && b.to_bits() == d.to_bits(),
            (Self::Str(a), Self::Str(b)) | (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) => a == b,
            (Self::FrozenSet(a), Self::FrozenSet(b)) => {
                a == b || a.iter().collect::<FxHashSet<_>>() == b.iter().collect::<FxHashSet<_>>()
            }
            (Self::Slice(a), Self::Slice(b)) => a == b,
            (Self::Code(a), Self::Code(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::None | Self::Ellipsis => {}
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::BigInt(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Complex(real, imaginary) => (real.to_bits(), imaginary.to_bits()).hash(state),
            Self::Str(bytes) | Self::Bytes(bytes) => state.write(bytes),
            Self::Tuple(items) => items.hash(state),
            Self::FrozenSet(items) => {
                items.iter().map(|item| FxBuildHasher.hash_one(item)).fold(0, u64::wrapping_add).hash(state);
            }
            Self::Slice(parts) => parts.hash(state),
            Self::Code(code) => (code.first_line, &code.name, &code.location_table).hash(state),
        }
    }
}
