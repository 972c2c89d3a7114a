//! The operators of `int`. Each tries operands of one digit, then ones that fit a machine word, then any.

use krait_numeric::{Int as Big, IntRef, Result};

use crate::prelude::*;
use crate::types::number::OrRaise;

/// `left // right`; `None` for a zero divisor or an overflow.
#[inline(always)]
pub fn floor_divide(left: i64, right: i64) -> Option<i64> {
    let quotient = left.checked_div(right)?;
    Some(quotient - i64::from(quotient * right != left && (left ^ right) < 0))
}

/// `left % right`; `None` for a zero divisor or an overflow.
#[inline(always)]
pub fn modulo(left: i64, right: i64) -> Option<i64> {
    let remainder = left.checked_rem(right)?;
    Some(if remainder != 0 && (remainder ^ right) < 0 { remainder + right } else { remainder })
}

impl Int {
    /// The value, if it fits.
    #[inline(always)]
    pub fn as_i64(&self) -> Option<i64> {
        self.as_small().or_else(|| {
            let magnitude = match *self.digits() {
                [low, high] => i64::from(high) << 30 | i64::from(low),
                [low, middle, high @ 0..8] => i64::from(high) << 60 | i64::from(middle) << 30 | i64::from(low),
                _ => return None,
            };
            Some(if self.is_negative() { -magnitude } else { magnitude })
        })
    }
}

/// `narrow` may decline, and `wide` then computes the result or the error.
#[inline(always)]
fn operate<N: super::Primitive>(
    left: &Object,
    right: &Object,
    narrow: impl FnOnce(i64, i64) -> Option<N>,
    wide: fn(IntRef, IntRef) -> Result<Big>,
) -> PyResult<Obj> {
    #[inline(never)]
    fn at_any_size(left: &Int, right: &Int, wide: fn(IntRef, IntRef) -> Result<Big>) -> PyResult<Obj> {
        Int::from_view(wide(left.view(), right.view()).or_raise()?.view()).map(Ref::into_obj)
    }
    let Some((left, right)) = both(left, right) else { return Ok(not_implemented().to_obj()) };
    match left.as_i64().zip(right.as_i64()).and_then(|(left, right)| narrow(left, right)) {
        Some(result) => Ok(Int::new(result).into_obj()),
        None => at_any_size(left, right, wide),
    }
}

#[inline(always)]
fn both<'a>(left: &'a Object, right: &'a Object) -> Option<(&'a Int, &'a Int)> {
    left.downcast().zip(right.downcast())
}

#[pymethods(part = operators)]
impl Int {
    pub fn __add__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, i64::checked_add, |left, right| Ok(left + right))
    }

    pub fn __sub__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, i64::checked_sub, |left, right| Ok(left - right))
    }

    pub fn __mul__(left: &Object, right: &Object) -> PyResult<Obj> {
        let narrow = |left, right| Some(i128::from(left) * i128::from(right));
        operate(left, right, narrow, |left, right| left.multiply(right))
    }

    pub fn __floordiv__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, floor_divide, |left, right| left.floor_divide(right))
    }

    pub fn __mod__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, modulo, |left, right| left.modulo(right))
    }

    fn __divmod__(left: &Object, right: &Object) -> PyResult<Obj> {
        let Some((left, right)) = both(left, right) else { return Ok(not_implemented().to_obj()) };
        if let Some((left, right)) = left.as_i64().zip(right.as_i64())
            && let Some(results) = floor_divide(left, right).zip(modulo(left, right))
        {
            return Ok(results.into_py());
        }
        let (quotient, remainder) = left.view().divmod(right.view()).or_raise()?;
        Ok((Int::from_big(quotient)?, Int::from_big(remainder)?).into_py())
    }

    pub fn __truediv__(left: &Object, right: &Object) -> PyResult<Obj> {
        let Some((left, right)) = both(left, right) else { return Ok(not_implemented().to_obj()) };
        let exactly = |int: &Int| int.as_i64().filter(|value| value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS);
        Ok(match (exactly(left), exactly(right)) {
            (Some(left), Some(right)) if right != 0 => (left as f64 / right as f64).into_py(),
            _ => left.view().true_divide(right.view()).or_raise()?.into_py(),
        })
    }

    pub fn __pow__(base: &Object, exponent: &Object, modulus: &Object) -> PyResult<Obj> {
        match (both(base, exponent), modulus.downcast::<Int>()) {
            (Some((base, exponent)), Some(modulus)) => {
                Ok(Int::from_big(base.view().pow_mod(exponent.view(), modulus.view()).or_raise()?)?.into_obj())
            }
            _ if !modulus.is_none() => Ok(not_implemented().to_obj()),
            (Some((_, exponent)), _) if exponent.is_negative() => Float::__pow__(base, exponent, modulus),
            _ => {
                let narrow = |base: i64, exponent: i64| base.checked_pow(exponent.try_into().ok()?);
                operate(base, exponent, narrow, |base, exponent| base.pow(exponent))
            }
        }
    }

    pub fn __lshift__(left: &Object, right: &Object) -> PyResult<Obj> {
        let narrow = |value, count| (0..64).contains(&count).then(|| i128::from(value) << count);
        operate(left, right, narrow, |value, count| value.shift_left(count))
    }

    pub fn __rshift__(left: &Object, right: &Object) -> PyResult<Obj> {
        let narrow = |value: i64, count: i64| (count >= 0).then(|| value >> count.min(63));
        operate(left, right, narrow, |value, count| value.shift_right(count))
    }

    pub fn __and__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| Some(left & right), |left, right| Ok(left & right))
    }

    pub fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| Some(left | right), |left, right| Ok(left | right))
    }

    pub fn __xor__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| Some(left ^ right), |left, right| Ok(left ^ right))
    }

    pub fn __neg__(&self) -> PyResult<Ref<Int>> {
        Int::from_view(-self.view())
    }

    fn __pos__(&self) -> Ref<Int> {
        self.to_exact()
    }

    pub fn __abs__(&self) -> PyResult<Ref<Int>> {
        if self.is_negative() { self.__neg__() } else { Ok(self.to_exact()) }
    }

    pub fn __invert__(&self) -> PyResult<Ref<Int>> {
        self.as_i64().map_or_else(|| Int::from_big(!self.view()), |value| Ok(Int::new(!value)))
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> &'static Object {
        let Some(other) = other.downcast::<Int>() else { return not_implemented() };
        Bool::of(op.holds(match (self.as_small(), other.as_small()) {
            (Some(left), Some(right)) => left.cmp(&right),
            _ => self.view().cmp(&other.view()),
        }))
    }
}
