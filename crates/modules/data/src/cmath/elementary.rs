//! The elementary functions of a complex number.
//!
//! For an ordinary argument each uses the textbook formula, or the one from Kahan's "Branch Cuts for Complex
//! Elementary Functions", whose last digits are those that Python programs know. The C library handles the arguments
//! where those would overflow or underflow, and the infinities and NaNs.

use std::f64::consts::LN_10;

use krait_numeric::Complex;

// SAFETY: on x86-64 and AArch64, C passes a `double complex` as it does a struct of two doubles.
unsafe extern "C" {
    safe fn csqrt(z: Complex) -> Complex;
    safe fn cexp(z: Complex) -> Complex;
    safe fn clog(z: Complex) -> Complex;
    safe fn ccosh(z: Complex) -> Complex;
    safe fn csinh(z: Complex) -> Complex;
    safe fn ctanh(z: Complex) -> Complex;
    safe fn cacos(z: Complex) -> Complex;
    safe fn cacosh(z: Complex) -> Complex;
    safe fn casinh(z: Complex) -> Complex;
    safe fn catanh(z: Complex) -> Complex;
    #[link_name = "asinh"]
    safe fn real_asinh(x: f64) -> f64;
}

/// Whether squaring each part is safe.
fn is_ordinary(z: Complex) -> bool {
    [z.real, z.imag].iter().all(|part| *part == 0.0 || (1e-150..1e150).contains(&part.abs()))
}

/// Whether e to the power of the real part is in range.
fn is_modest_exponent(z: Complex) -> bool {
    z.real.abs() < 708.0 && z.imag.is_finite()
}

/// Where C leaves the sign of a result open, it takes that of a NaN in the argument, and Python takes plus.
fn without_signed_nan(z: Complex) -> Complex {
    if z.real.is_nan() { Complex::new(f64::NAN, z.imag) } else { z }
}

/// Where the sign of a zero `is_open`, as it is for an infinite angle, Python takes plus.
fn with_plain_zeros(result: Complex, is_open: bool) -> Complex {
    if is_open { Complex::new(result.real + 0.0, result.imag + 0.0) } else { result }
}

/// The circular counterpart of a hyperbolic function: -i f(iz).
pub fn rotated(function: fn(Complex) -> Complex, z: Complex) -> Complex {
    let result = function(times_i(z));
    Complex::new(result.imag, -result.real)
}

pub fn times_i(z: Complex) -> Complex {
    Complex::new(-z.imag, z.real)
}

pub fn sqrt(z: Complex) -> Complex {
    if z.is_zero() || !is_ordinary(z) {
        return csqrt(z);
    }
    let larger = ((z.real.abs() + z.real.hypot(z.imag)) / 2.0).sqrt();
    let smaller = z.imag.abs() / (2.0 * larger);
    let (real, imag) = if z.real >= 0.0 { (larger, smaller) } else { (smaller, larger) };
    Complex::new(real, imag.copysign(z.imag))
}

pub fn exp(z: Complex) -> Complex {
    with_plain_zeros(cexp(z), !z.imag.is_finite())
}

pub fn log(z: Complex) -> Complex {
    if !is_ordinary(z) {
        return clog(z);
    }
    let (larger, smaller) = (z.real.abs().max(z.imag.abs()), z.real.abs().min(z.imag.abs()));
    let magnitude = match z.real.hypot(z.imag) {
        0.71..=1.73 => ((larger - 1.0) * (larger + 1.0) + smaller * smaller).ln_1p() / 2.0,
        modulus => modulus.ln(),
    };
    Complex::new(magnitude, z.imag.atan2(z.real))
}

pub fn log10(z: Complex) -> Complex {
    let natural = log(z);
    Complex::new(natural.real / LN_10, natural.imag / LN_10)
}

pub fn cosh(z: Complex) -> Complex {
    with_plain_zeros(ccosh(z), z.real.is_nan() || !z.imag.is_finite())
}

pub fn sinh(z: Complex) -> Complex {
    with_plain_zeros(csinh(z), !z.imag.is_finite())
}

pub fn tanh(z: Complex) -> Complex {
    if !is_modest_exponent(z) {
        return with_plain_zeros(ctanh(z), z.real.is_infinite() && !z.imag.is_finite());
    }
    let (tanh, tan, sech) = (z.real.tanh(), z.imag.tan(), z.real.cosh().recip());
    let divisor = 1.0 + (tanh * tan) * (tanh * tan);
    Complex::new(tanh * (1.0 + tan * tan) / divisor, tan / divisor * sech * sech)
}

fn root(real: f64, imag: f64) -> Complex {
    sqrt(Complex::new(real, imag))
}

pub fn acos(z: Complex) -> Complex {
    if !is_ordinary(z) {
        let result = cacos(z);
        // C leaves this sign open.
        return if z.imag.is_nan() { Complex::new(result.real, result.imag.abs()) } else { result };
    }
    let (minus, plus) = (root(1.0 - z.real, -z.imag), root(1.0 + z.real, z.imag));
    Complex::new(2.0 * minus.real.atan2(plus.real), real_asinh(plus.real * minus.imag - plus.imag * minus.real))
}

pub fn acosh(z: Complex) -> Complex {
    if !is_ordinary(z) {
        return cacosh(z);
    }
    let (minus, plus) = (root(z.real - 1.0, z.imag), root(z.real + 1.0, z.imag));
    Complex::new(real_asinh(minus.real * plus.real + minus.imag * plus.imag), 2.0 * minus.imag.atan2(plus.real))
}

pub fn asinh(z: Complex) -> Complex {
    if !is_ordinary(z) {
        return casinh(without_signed_nan(z));
    }
    let (minus, plus) = (root(1.0 + z.imag, -z.real), root(1.0 - z.imag, z.real));
    let real = real_asinh(minus.real * plus.imag - plus.real * minus.imag);
    Complex::new(real, z.imag.atan2(minus.real * plus.real - minus.imag * plus.imag))
}

pub fn atanh(z: Complex) -> Complex {
    if !is_ordinary(z) {
        return catanh(without_signed_nan(z));
    }
    // The function is odd, and the formula is accurate in the right half-plane.
    let (x, y) = (z.real.abs(), z.imag);
    let real = (4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)).ln_1p() / 4.0;
    Complex::new(real.copysign(z.real), (2.0 * y).atan2((1.0 - x) * (1.0 + x) - y * y) / 2.0)
}
