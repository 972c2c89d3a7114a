//! `cmath`. As in `math`, a NaN or an infinity that the argument does not account for is an error.

mod elementary;

use std::f64::consts;

use krait_numeric::Complex;
use krait_object::prelude::*;

pub const MODULE: NativeModule =
    NativeModule { name: "cmath", doc: "Mathematical functions of complex numbers.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Unary::FUNCTIONS)?;
    module.add_functions(Functions::FUNCTIONS)?;
    module.add("infj", Complex::new(0.0, f64::INFINITY))?;
    module.add("nanj", Complex::new(0.0, f64::NAN))?;
    let constants =
        [("pi", consts::PI), ("e", consts::E), ("tau", consts::TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)];
    constants.into_iter().try_for_each(|(name, value)| module.add(name, value))
}

fn has_nan(z: Complex) -> bool {
    z.real.is_nan() || z.imag.is_nan()
}

fn outside_domain() -> Raised {
    error!(ValueError, "math domain error")
}

fn out_of_range() -> Raised {
    error!(OverflowError, "math range error")
}

/// `infinite` raises the error for an infinite result of a finite argument: a pole or an overflow.
fn checked(z: Complex, result: Complex, infinite: fn() -> Raised) -> PyResult<Complex> {
    if has_nan(result) && !has_nan(z) {
        Err(outside_domain())
    } else if result.is_infinite() && z.is_finite() {
        Err(infinite())
    } else {
        Ok(result)
    }
}

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident = $function:expr, $infinite:ident;)*) => {
        #[pyfunctions]
        impl Unary {$(
            $(#[$doc])*
            fn $name(z: Complex) -> PyResult<Complex> {
                let function: fn(Complex) -> Complex = $function;
                checked(z, function(z), $infinite)
            }
        )*}
    };
}

unary! {
    /// Give the square root.
    sqrt = elementary::sqrt, out_of_range;
    /// Give e to the power z.
    exp = elementary::exp, out_of_range;
    /// Give the logarithm to base 10.
    log10 = elementary::log10, outside_domain;
    /// Give the cosine.
    cos = |z| elementary::cosh(elementary::times_i(z)), out_of_range;
    /// Give the sine.
    sin = |z| elementary::rotated(elementary::sinh, z), out_of_range;
    /// Give the tangent.
    tan = |z| elementary::rotated(elementary::tanh, z), out_of_range;
    /// Give the hyperbolic cosine.
    cosh = elementary::cosh, out_of_range;
    /// Give the hyperbolic sine.
    sinh = elementary::sinh, out_of_range;
    /// Give the hyperbolic tangent.
    tanh = elementary::tanh, out_of_range;
    /// Give the inverse cosine.
    acos = elementary::acos, outside_domain;
    /// Give the inverse sine.
    asin = |z| elementary::rotated(elementary::asinh, z), outside_domain;
    /// Give the inverse tangent.
    atan = |z| elementary::rotated(elementary::atanh, z), outside_domain;
    /// Give the inverse hyperbolic cosine.
    acosh = elementary::acosh, outside_domain;
    /// Give the inverse hyperbolic sine.
    asinh = elementary::asinh, outside_domain;
    /// Give the inverse hyperbolic tangent.
    atanh = elementary::atanh, outside_domain;
}

#[pyfunctions]
impl Functions {
    /// Give the logarithm, to base e unless another is given.
    fn log(z: Complex, base: Option<Complex>) -> PyResult<Complex> {
        let natural = |z| checked(z, elementary::log(z), outside_domain);
        match base {
            Some(base) => elementary::log(z).divide(natural(base)?).map_err(|_| outside_domain()),
            None => natural(z),
        }
    }

    /// Give the angle from the positive real axis, in radians.
    fn phase(z: Complex) -> f64 {
        z.imag.atan2(z.real)
    }

    /// Give the modulus and the phase.
    fn polar(z: Complex) -> PyResult<(f64, f64)> {
        Ok((z.abs().map_err(|_| out_of_range())?, z.imag.atan2(z.real)))
    }

    /// Give the number that has this modulus and phase.
    fn rect(r: f64, phi: f64) -> PyResult<Complex> {
        Ok(match phi {
            0.0 if r.is_nan() => Complex::new(r, 0.0),
            0.0 => Complex::new(r, phi * r.signum()),
            _ if phi.is_finite() => Complex::new(r * phi.cos(), r * phi.sin()),
            _ if r == 0.0 => Complex::default(),
            _ if phi.is_infinite() && !r.is_nan() => return Err(outside_domain()),
            _ => Complex::new(if r.is_infinite() { f64::INFINITY } else { f64::NAN }, f64::NAN),
        })
    }

    /// Tell whether both parts are finite.
    fn isfinite(z: Complex) -> bool {
        z.is_finite()
    }

    /// Tell whether either part is infinite.
    fn isinf(z: Complex) -> bool {
        z.is_infinite()
    }

    /// Tell whether either part is a NaN.
    fn isnan(z: Complex) -> bool {
        has_nan(z)
    }

    /// Tell whether two numbers differ by no more than one of the tolerances.
    #[sig(a, b, *, rel_tol=1e-09, abs_tol=0.0)]
    fn isclose(a: Complex, b: Complex, rel_tol: f64, abs_tol: f64) -> PyResult<bool> {
        if rel_tol < 0.0 || abs_tol < 0.0 {
            raise!(ValueError, "tolerances must be non-negative");
        }
        let tolerance = (rel_tol * a.real.hypot(a.imag).max(b.real.hypot(b.imag))).max(abs_tol);
        Ok(a == b || (a.is_finite() && b.is_finite() && (a.real - b.real).hypot(a.imag - b.imag) <= tolerance))
    }
}
