//! Comparison, hashing and truth.

use std::cmp::Ordering;

use crate::class::slots;
use crate::native;
use crate::prelude::*;
use crate::runtime::thread;

/// With C's values.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Lt,
    Le,
    Eq,
    Ne,
    Gt,
    Ge,
}

impl CompareOp {
    pub const ALL: [CompareOp; 6] = [Self::Lt, Self::Le, Self::Eq, Self::Ne, Self::Gt, Self::Ge];

    /// The operator that means the same with the operands exchanged.
    pub fn swapped(self) -> CompareOp {
        [Self::Gt, Self::Ge, Self::Eq, Self::Ne, Self::Lt, Self::Le][self as usize]
    }

    pub fn symbol(self) -> &'static str {
        ["<", "<=", "==", "!=", ">", ">="][self as usize]
    }

    pub fn method_name(self) -> &'static Str {
        match self {
            Self::Lt => name!("__lt__"),
            Self::Le => name!("__le__"),
            Self::Eq => name!("__eq__"),
            Self::Ne => name!("__ne__"),
            Self::Gt => name!("__gt__"),
            Self::Ge => name!("__ge__"),
        }
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    /// Whether operands in this order satisfy the operator. `None` is unordered, like NaN.
    #[inline(always)]
    pub fn holds(self, order: impl Into<Option<Ordering>>) -> bool {
        // One bit each for less, equal, greater and unordered.
        let accepted = [0b0001, 0b0011, 0b0010, 0b1101, 0b0100, 0b0110][self as usize];
        accepted >> order.into().map_or(3, |order| order as i32 + 1) & 1 != 0
    }

    /// The result of `__richcmp__` for a type that has only equality. `None` is an operand of another type.
    pub fn by_equality(self, equal: Option<bool>) -> Obj {
        let answer = equal.filter(|_| self.is_equality()).map(|equal| equal == (self == Self::Eq));
        answer.map_or_else(|| not_implemented().to_obj(), IntoPy::into_py)
    }
}

impl Object {
    /// This object's own answer, which may be `NotImplemented`.
    #[inline]
    pub fn compare_one_way(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        // SAFETY: the slot belongs to this object's type.
        self.class()
            .slot(slots::RICHCMP)
            .map_or(Ok(not_implemented().to_obj()), |compare| unsafe { compare(self, other, op) })
    }

    /// `self op other`.
    pub fn compare(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        thread::check_stack(" in comparison")?;
        let mut attempts = [(self, other, op), (other, self, op.swapped())];
        if !self.class().is(other.class()) && other.class().is_subtype(self.class()) {
            attempts.reverse();
        }
        for (left, right, op) in attempts {
            let result = left.compare_one_way(right, op)?;
            if !result.is_not_implemented() {
                return Ok(result);
            }
        }
        if !op.is_equality() {
            let (op, left, right) = (op.symbol(), self.type_name(), other.type_name());
            raise!(TypeError, "'{op}' not supported between instances of '{left}' and '{right}'");
        }
        Ok(op.by_equality(Some(self.is(other))))
    }

    /// `bool(self op other)`.
    #[inline]
    pub fn satisfies(&self, op: CompareOp, other: &Object) -> PyResult<bool> {
        if let (Some(left), Some(right)) = (self.as_small_int(), other.as_small_int()) {
            return Ok(op.holds(left.cmp(&right)));
        }
        if let (Some(left), Some(right), true) =
            (self.downcast_exact::<Str>(), other.downcast_exact::<Str>(), op.is_equality())
        {
            return Ok((left == right) == (op == CompareOp::Eq));
        }
        self.compare(other, op)?.is_true()
    }

    /// Equality as containers judge it: `self is other or self == other`.
    #[inline]
    pub fn equals(&self, other: &Object) -> PyResult<bool> {
        if self.is(other) { Ok(true) } else { self.satisfies(CompareOp::Eq, other) }
    }

    #[inline]
    pub fn hash(&self) -> PyResult<isize> {
        if let Some(text) = self.downcast_exact::<Str>() {
            return Ok(text.content_hash());
        }
        // SAFETY: the slot belongs to this object's type, and every type has it.
        match unsafe { self.class().slot(slots::HASH).unwrap_unchecked()(self) } {
            -1 => Err(Raised::assume()),
            hash => Ok(hash),
        }
    }

    /// The hash of an object that equals only itself.
    #[inline]
    pub fn identity_hash(&self) -> isize {
        self.id().rotate_right(4) as isize
    }

    /// `bool(self)`.
    #[inline]
    pub fn is_true(&self) -> PyResult<bool> {
        if self.is_exactly::<Bool>() { Ok(self.is(Bool::of(true))) } else { self.truth_by_slots() }
    }

    fn truth_by_slots(&self) -> PyResult<bool> {
        let class = self.class();
        // SAFETY: the slots belong to this object's type.
        unsafe {
            match (class.slot(slots::BOOL), || class.slot(slots::MAPPING_LEN).or_else(|| class.slot(slots::LEN))) {
                (Some(truth), _) => native::from_truth(truth(self)),
                (None, len) => len().map_or(Ok(true), |len| Ok(native::from_size(len(self))? > 0)),
            }
        }
    }
}

impl Type {
    /// Whether its instances have a say in their truth; if not, they are all true.
    #[inline]
    pub fn has_truth(&self) -> bool {
        self.has_slot(slots::BOOL) || self.has_slot(slots::MAPPING_LEN) || self.has_slot(slots::LEN)
    }
}
