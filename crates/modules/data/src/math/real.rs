//! The functions of floats. The C library computes them; a NaN or an infinity from finite arguments is an error.

use std::f64::consts::PI;

use krait_numeric::float;
use krait_object::prelude::*;

/// What Rust's library lacks, or computes less exactly.
mod c {
    unsafe extern "C" {
        pub safe fn acosh(x: f64) -> f64;
        pub safe fn asinh(x: f64) -> f64;
        pub safe fn atanh(x: f64) -> f64;
        pub safe fn erf(x: f64) -> f64;
        pub safe fn erfc(x: f64) -> f64;
        pub safe fn lgamma(x: f64) -> f64;
        pub safe fn tgamma(x: f64) -> f64;
        pub safe fn remainder(x: f64, y: f64) -> f64;
    }
}

#[cold]
fn outside_domain(expected: &str, x: f64) -> Raised {
    error!(ValueError, "expected {expected}, got {}", float::repr(x))
}

/// `domain` describes the valid arguments. Without one, an infinite result is an overflow rather than a pole.
#[inline(always)]
fn checked(x: f64, result: f64, domain: Option<&str>) -> PyResult<f64> {
    match domain {
        _ if result.is_finite() || x.is_nan() || (x.is_infinite() && result.is_infinite()) => Ok(result),
        Some(domain) => Err(outside_domain(domain, x)),
        None => raise!(OverflowError, "math range error"),
    }
}

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident = $function:path, $domain:expr;)*) => {
        #[pyfunctions]
        impl Unary {$(
            $(#[$doc])*
            fn $name(x: f64) -> PyResult<f64> {
                checked(x, $function(x), $domain)
            }
        )*}
    };
}

const FINITE: Option<&str> = Some("a finite input");
const UNIT: Option<&str> = Some("a number in range from -1 up to 1");

unary! {
    /// Give the sine of an angle in radians.
    sin = f64::sin, FINITE;
    /// Give the cosine of an angle in radians.
    cos = f64::cos, FINITE;
    /// Give the tangent of an angle in radians.
    tan = f64::tan, FINITE;
    /// Give the inverse sine, in radians.
    asin = f64::asin, UNIT;
    /// Give the inverse cosine, in radians.
    acos = f64::acos, UNIT;
    /// Give the inverse tangent, in radians.
    atan = f64::atan, None;
    /// Give the hyperbolic sine.
    sinh = f64::sinh, None;
    /// Give the hyperbolic cosine.
    cosh = f64::cosh, None;
    /// Give the hyperbolic tangent.
    tanh = f64::tanh, None;
    /// Give the inverse hyperbolic sine.
    asinh = c::asinh, None;
    /// Give the inverse hyperbolic cosine.
    acosh = c::acosh, Some("argument value not less than 1");
    /// Give the inverse hyperbolic tangent.
    atanh = c::atanh, Some("a number between -1 and 1");
    /// Give e to the power x.
    exp = f64::exp, None;
    /// Give 2 to the power x.
    exp2 = f64::exp2, None;
    /// Give exp(x) - 1, accurately for a small x.
    expm1 = f64::exp_m1, None;
    /// Give log(1 + x), accurately for a small x.
    log1p = f64::ln_1p, Some("argument value > -1");
    /// Give the square root.
    sqrt = f64::sqrt, Some("a nonnegative input");
    /// Give the cube root.
    cbrt = f64::cbrt, None;
    /// Give the error function.
    erf = c::erf, None;
    /// Give 1 - erf(x), accurately for a large x.
    erfc = c::erfc, None;
    /// Give the absolute value, as a float.
    fabs = f64::abs, None;
}

/// A logarithm, also of an integer too large for a float.
fn logarithm(x: &Object, log: fn(f64) -> f64) -> PyResult<f64> {
    let Some(int) = x.downcast::<Int>() else {
        let x = x.to_f64()?;
        return checked(x, log(x), Some("a positive input"));
    };
    if int.is_negative() || int.is_zero() {
        raise!(ValueError, "expected a positive input");
    }
    Ok(int.view().to_f64().map(log).unwrap_or_else(|_| {
        let (fraction, exponent) = int.view().frexp();
        log(fraction) + log(2.0) * exponent as f64
    }))
}

/// `gamma` or its logarithm, which have poles at zero and the negative integers.
fn between_poles(x: f64, result: f64) -> PyResult<f64> {
    let is_pole = x <= 0.0 && x == x.floor();
    checked(x, result, is_pole.then_some("a noninteger or positive integer"))
}

/// The result of a function of several arguments.
fn checked_all(arguments: &[f64], result: f64, complaint: &str, overflow: &str) -> PyResult<f64> {
    if result.is_nan() && !arguments.iter().any(|argument| argument.is_nan()) {
        raise!(ValueError, "{complaint}");
    } else if result.is_infinite() && arguments.iter().all(|argument| argument.is_finite()) {
        raise!(OverflowError, "{overflow}");
    }
    Ok(result)
}

fn checked_pair(x: f64, y: f64, result: f64) -> PyResult<f64> {
    checked_all(&[x, y], result, "math domain error", "math range error")
}

/// Round with the object's own method, or else as a float.
#[inline(always)]
fn round_with(x: &Object, method: &Str, round: fn(f64) -> f64) -> PyResult<Obj> {
    let own = if x.is_exactly::<Float>() { None } else { x.call_special_opt(method, &[])? };
    own.map_or_else(|| Int::from_f64(round(x.to_f64()?)).map(Ref::into_obj), Ok)
}

/// A float's place among all floats, with both zeros at zero.
fn rank(x: f64) -> i128 {
    i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 }
}

#[pyfunctions]
impl Real {
    /// Give the logarithm to the given base, or the natural one.
    fn log(x: &Object, base: Option<&Object>) -> PyResult<f64> {
        let natural = logarithm(x, f64::ln)?;
        match base.map(|base| logarithm(base, f64::ln)).transpose()? {
            Some(0.0) => raise!(ZeroDivisionError, "division by zero"),
            divisor => Ok(divisor.map_or(natural, |divisor| natural / divisor)),
        }
    }

    /// Give the logarithm to base 2.
    fn log2(x: &Object) -> PyResult<f64> {
        logarithm(x, f64::log2)
    }

    /// Give the logarithm to base 10.
    fn log10(x: &Object) -> PyResult<f64> {
        logarithm(x, f64::log10)
    }

    /// Give the gamma function.
    fn gamma(x: f64) -> PyResult<f64> {
        between_poles(x, c::tgamma(x))
    }

    /// Give the natural logarithm of the gamma function's absolute value.
    fn lgamma(x: f64) -> PyResult<f64> {
        between_poles(x, c::lgamma(x))
    }

    /// Give x to the power y, as a float.
    fn pow(x: f64, y: f64) -> PyResult<f64> {
        checked_pair(x, y, if x == 0.0 && y < 0.0 && y.is_finite() { f64::NAN } else { x.powf(y) })
    }

    /// Give the angle of the point (x, y), in radians.
    fn atan2(y: f64, x: f64) -> f64 {
        y.atan2(x)
    }

    /// Give the remainder of x / y, with the sign of x.
    fn fmod(x: f64, y: f64) -> PyResult<f64> {
        checked_pair(x, y, x % y)
    }

    /// Give the difference between x and the nearest multiple of y.
    fn remainder(x: f64, y: f64) -> PyResult<f64> {
        checked_pair(x, y, c::remainder(x, y))
    }

    /// Give x * y + z, rounded only once.
    fn fma(x: f64, y: f64, z: f64) -> PyResult<f64> {
        checked_all(&[x, y, z], x.mul_add(y, z), "invalid operation in fma", "overflow in fma")
    }

    /// Give the magnitude of x with the sign of y.
    fn copysign(x: f64, y: f64) -> f64 {
        x.copysign(y)
    }

    /// Convert an angle from radians to degrees.
    fn degrees(x: f64) -> f64 {
        x * (180.0 / PI)
    }

    /// Convert an angle from degrees to radians.
    fn radians(x: f64) -> f64 {
        x * (PI / 180.0)
    }

    /// Give the largest integer that is not greater than x.
    fn floor(x: &Object) -> PyResult<Obj> {
        round_with(x, name!("__floor__"), f64::floor)
    }

    /// Give the smallest integer that is not less than x.
    fn ceil(x: &Object) -> PyResult<Obj> {
        round_with(x, name!("__ceil__"), f64::ceil)
    }

    /// Give the nearest integer towards zero.
    fn trunc(x: &Object) -> PyResult<Obj> {
        let result = x.call_special_opt(name!("__trunc__"), &[])?;
        result.ok_or_else(|| error!(TypeError, "type {} doesn't define __trunc__ method", x.type_name()))
    }

    /// Give the fractional and the whole part, both with the sign of x.
    fn modf(x: f64) -> (f64, f64) {
        ((if x.is_infinite() { 0.0 } else { x.fract() }).copysign(x), x.trunc())
    }

    /// Give m and e such that x is m * 2**e, where m is zero or has a magnitude from 0.5 up to 1.
    fn frexp(x: f64) -> (f64, i32) {
        if x.is_finite() && x != 0.0 { float::frexp(x) } else { (x, 0) }
    }

    /// Give x * 2**i.
    fn ldexp(x: f64, i: &Object) -> PyResult<f64> {
        if !i.is_a::<Int>() {
            raise!(TypeError, "Expected an int as second argument to ldexp.");
        }
        let exponent = i.to_clamped_isize()?.clamp(-1 << 20, 1 << 20);
        float::ldexp(x, exponent as i64).ok_or_else(|| error!(OverflowError, "math range error"))
    }

    /// Tell whether x is neither an infinity nor a NaN.
    fn isfinite(x: f64) -> bool {
        x.is_finite()
    }

    /// Tell whether x is an infinity.
    fn isinf(x: f64) -> bool {
        x.is_infinite()
    }

    /// Tell whether x is a NaN.
    fn isnan(x: f64) -> bool {
        x.is_nan()
    }

    /// Tell whether a and b differ by no more than the relative or the absolute tolerance.
    #[sig(a, b, *, rel_tol=1e-09, abs_tol=0.0)]
    fn isclose(a: f64, b: f64, rel_tol: f64, abs_tol: f64) -> PyResult<bool> {
        if rel_tol < 0.0 || abs_tol < 0.0 {
            raise!(ValueError, "tolerances must be non-negative");
        }
        let tolerance = (rel_tol * a.abs().max(b.abs())).max(abs_tol);
        Ok(a == b || (a.is_finite() && b.is_finite() && (a - b).abs() <= tolerance))
    }

    /// Give the float that lies one step, or that many, from x towards y.
    #[sig(x, y, /, *, steps=None)]
    fn nextafter(x: f64, y: f64, steps: Option<&Object>) -> PyResult<f64> {
        let steps = steps.map_or(Ok(Int::new(1)), Object::to_index)?;
        if steps.is_negative() {
            raise!(ValueError, "steps must be a non-negative integer");
        }
        let (steps, distance) = (steps.to_primitive().unwrap_or(i128::MAX), rank(y) - rank(x));
        if steps == 0 || x.is_nan() {
            return Ok(x);
        } else if steps >= distance.abs() || y.is_nan() {
            return Ok(y);
        }
        let reached = rank(x) + steps * distance.signum();
        Ok(f64::from_bits(reached.unsigned_abs() as u64).copysign(if reached == 0 { x } else { reached as f64 }))
    }

    /// Give the value of the least significant bit of x.
    fn ulp(x: f64) -> f64 {
        match x.abs() {
            f64::MAX => f64::MAX - f64::MAX.next_down(),
            x if x.is_finite() => x.next_up() - x,
            x => x,
        }
    }
}
