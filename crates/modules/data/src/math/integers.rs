//! The functions of integers.

use krait_numeric::{Int as Big, IntRef};
use krait_object::prelude::*;
use krait_object::runtime::hooks::check_signals;
use krait_object::types::number::OrRaise;

/// The product of `count` integers from `top` downwards, multiplied in halves so that the operands are of like size.
fn falling_product(top: IntRef, count: u64) -> PyResult<Big> {
    if let Some(top) = top.to_u64().filter(|_| count <= 34)
        && let Some(product) = (0..count).try_fold(1u128, |product, index| product.checked_mul((top - index).into()))
    {
        return Ok(product.into());
    } else if count <= 1 {
        return Ok(if count == 0 { IntRef::ONE } else { top }.to_int());
    }
    check_signals()?;
    let upper = falling_product(top, count / 2)?;
    let lower = falling_product((top - Big::from(count / 2).view()).view(), count - count / 2)?;
    upper.view().multiply(lower.view()).or_raise()
}

fn factorial(n: u64) -> PyResult<Big> {
    falling_product(Big::from(n).view(), n)
}

/// A number of factors; `name` is what the caller calls it.
fn factor_count(count: IntRef, name: &str) -> PyResult<u64> {
    let fitted = count.to_i64().ok_or_else(|| error!(OverflowError, "{name} must not exceed {}", i64::MAX))?;
    Ok(fitted as u64)
}

fn population_and_sample(n: &Object, k: &Object) -> PyResult<(Ref<Int>, Ref<Int>)> {
    let (n, k) = (n.to_index()?, k.to_index()?);
    if n.is_negative() || k.is_negative() {
        raise!(ValueError, "{} must be a non-negative integer", if n.is_negative() { "n" } else { "k" });
    }
    Ok((n, k))
}

#[pyfunctions]
impl Integers {
    /// Give the greatest common divisor.
    #[sig(*integers)]
    fn gcd(integers: &[&Object]) -> PyResult<Ref<Int>> {
        let step = |divisor: Big, next: &&Object| Ok(divisor.view().gcd(next.to_index()?.view()));
        Int::from_big(integers.iter().try_fold(Big::default(), step)?)
    }

    /// Give the least common multiple.
    #[sig(*integers)]
    fn lcm(integers: &[&Object]) -> PyResult<Ref<Int>> {
        let step = |multiple: Big, next: &&Object| {
            let next = next.to_index()?;
            if next.is_zero() {
                return Ok(Big::default());
            }
            let own_part = multiple.view().floor_divide(multiple.view().gcd(next.view()).view()).or_raise()?;
            own_part.view().multiply(next.view().abs()).or_raise()
        };
        Int::from_big(integers.iter().try_fold(Big::from(1), step)?)
    }

    /// Give the whole part of the square root.
    fn isqrt(n: &Object) -> PyResult<Ref<Int>> {
        let n = n.to_index()?;
        n.to_primitive::<u64>().map_or_else(|| Int::from_big(n.view().isqrt().or_raise()?), |n| Ok(Int::new(n.isqrt())))
    }

    /// Give the product of the integers from 1 to n.
    fn factorial(n: &Object) -> PyResult<Ref<Int>> {
        let n = n.to_index()?;
        if n.is_negative() {
            raise!(ValueError, "factorial() not defined for negative values");
        }
        let n =
            n.as_i64().ok_or_else(|| error!(OverflowError, "factorial() argument should not exceed {}", i64::MAX))?;
        Int::from_big(factorial(n as u64)?)
    }

    /// Give the number of ways to choose k of n items in order; of all n without k.
    #[sig(n, k=None, /)]
    fn perm(n: &Object, k: Option<&Object>) -> PyResult<Ref<Int>> {
        let Some(k) = k else { return Integers::factorial(n) };
        let (n, k) = population_and_sample(n, k)?;
        if k.view() > n.view() {
            return Ok(Int::new(0));
        }
        Int::from_big(falling_product(n.view(), factor_count(k.view(), "k")?)?)
    }

    /// Give the number of ways to choose k of n items, in no order.
    fn comb(n: &Object, k: &Object) -> PyResult<Ref<Int>> {
        let (n, k) = population_and_sample(n, k)?;
        if k.view() > n.view() {
            return Ok(Int::new(0));
        }
        let k = factor_count(k.view().min((n.view() - k.view()).view()), "min(n - k, k)")?;
        Int::from_big(falling_product(n.view(), k)?.view().floor_divide(factorial(k)?.view()).or_raise()?)
    }
}
