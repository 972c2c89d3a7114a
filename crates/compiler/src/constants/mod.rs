//! The constants of one code object, and what the compiler can compute from them.
//!
//! An operation that would raise, warn or make a large value gives `None`, and is left for run time.

mod numbers;
mod sequences;

use krait_bytecode::{BinaryOp, Constant};
use krait_syntax::ast;
use rustc_hash::{FxHashMap, FxHashSet};

pub use numbers::{invert, negative, positive};

/// The future `co_consts`, without duplicates.
#[derive(Debug, Default)]
pub struct Pool {
    values: Vec<Constant>,
    /// Filled only once there are too many values to search.
    indices: FxHashMap<Constant, u32>,
}

impl Pool {
    const MAX_SEARCHED: usize = 16;

    pub fn add(&mut self, value: Constant) -> u32 {
        let next = self.values.len() as u32;
        // Each NaN is an object of its own, since it equals no other.
        if !has_nan(&value) {
            let early = self.values.iter().take(Self::MAX_SEARCHED).position(|known| *known == value);
            let index = match early {
                Some(index) => index as u32,
                None if self.values.len() < Self::MAX_SEARCHED => next,
                None => *self.indices.entry(value.clone()).or_insert(next),
            };
            if index != next {
                return index;
            }
        }
        self.values.push(value);
        next
    }

    pub fn get(&self, index: u32) -> Option<&Constant> {
        self.values.get(index as usize)
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Keeps the values marked in `used`, and returns each one's new index. Nothing may be added afterwards.
    pub fn retain(&mut self, used: &[bool]) -> Vec<u32> {
        let mut marks = used.iter();
        self.values.retain(|_| marks.next() == Some(&true));
        used.iter().scan(0, |next, &used| Some(std::mem::replace(next, *next + u32::from(used)))).collect()
    }

    pub fn into_values(self) -> Vec<Constant> {
        self.values
    }
}

fn has_nan(value: &Constant) -> bool {
    match value {
        Constant::Float(value) => value.is_nan(),
        Constant::Complex(real, imaginary) => real.is_nan() || imaginary.is_nan(),
        Constant::Tuple(items) | Constant::FrozenSet(items) => items.iter().any(has_nan),
        _ => false,
    }
}

/// The value of a literal.
pub fn from_literal(literal: &ast::Constant) -> Constant {
    match *literal {
        ast::Constant::None => Constant::None,
        ast::Constant::Ellipsis => Constant::Ellipsis,
        ast::Constant::Bool(value) => Constant::Bool(value),
        ast::Constant::Int(value) => Constant::Int(value),
        ast::Constant::BigInt { .. } => literal.to_integer().unwrap_or_default().into(),
        ast::Constant::Float(value) => Constant::Float(value),
        ast::Constant::Complex { real, imag } => Constant::Complex(real, imag),
        ast::Constant::Str(text) => Constant::Str(text.into()),
        ast::Constant::Bytes(bytes) => Constant::Bytes(bytes.into()),
        ast::Constant::Tuple(items) => Constant::Tuple(items.iter().map(from_literal).collect()),
        ast::Constant::FrozenSet(items) => Constant::FrozenSet(items.iter().map(from_literal).collect()),
    }
}

/// A tuple of strings.
pub fn strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> Constant {
    Constant::Tuple(texts.into_iter().map(Constant::from).collect())
}

pub fn binary(op: BinaryOp, left: &Constant, right: &Constant) -> Option<Constant> {
    numbers::binary(op, left, right).or_else(|| sequences::binary(op, left, right))
}

/// A value that is the same for constants that Python's `==` finds equal, such as `1`, `1.0` and `True`.
pub fn equality_key(value: &Constant) -> Constant {
    match value {
        Constant::Tuple(items) => Constant::Tuple(items.iter().map(equality_key).collect()),
        Constant::FrozenSet(items) => Constant::FrozenSet(items.iter().map(equality_key).collect()),
        _ => numbers::simplest(value),
    }
}

/// The set of `items`, in which the first of several equal ones stays.
pub fn frozen_set(mut items: Vec<Constant>) -> Constant {
    let mut seen = FxHashSet::default();
    items.retain(|item| has_nan(item) || seen.insert(equality_key(item)));
    Constant::FrozenSet(items.into())
}
