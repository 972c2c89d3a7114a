//! Arithmetic on constant numbers.

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, Sign};
use krait_bytecode::{BinaryOp, Constant};
use krait_numeric::{Complex, float};

/// Products, powers and shifts that could be wider than this are left for run time.
const MAX_BITS: usize = 128;

pub fn integer(value: &Constant) -> Option<IBig> {
    match value {
        Constant::Bool(value) => Some(u8::from(*value).into()),
        Constant::Int(value) => Some((*value).into()),
        Constant::BigInt(value) => Some(IBig::clone(value)),
        _ => None,
    }
}

fn real(value: &Constant) -> Option<f64> {
    match value {
        Constant::Float(value) => Some(*value),
        _ => Some(integer(value)?.to_f64().value()).filter(|value| value.is_finite()),
    }
}

pub fn positive(value: &Constant) -> Option<Constant> {
    match value {
        Constant::Float(_) | Constant::Complex(..) => Some(value.clone()),
        _ => integer(value).map(Constant::from),
    }
}

pub fn negative(value: &Constant) -> Option<Constant> {
    match value {
        Constant::Float(value) => Some(Constant::Float(-value)),
        Constant::Complex(real, imaginary) => Some(Constant::Complex(-real, -imaginary)),
        _ => Some((-integer(value)?).into()),
    }
}

pub fn invert(value: &Constant) -> Option<Constant> {
    match value {
        // `~True` is deprecated, and must warn when it runs.
        Constant::Bool(_) => None,
        _ => Some((!integer(value)?).into()),
    }
}

/// The same number in the simplest type that holds it. Anything else stays as it is.
pub fn simplest(value: &Constant) -> Constant {
    match *value {
        Constant::Bool(value) => Constant::Int(value.into()),
        Constant::Float(real) | Constant::Complex(real, 0.0) => {
            IBig::try_from(real).ok().filter(|_| real.fract() == 0.0).map_or(Constant::Float(real), Constant::from)
        }
        // Adding zero drops the sign of a zero.
        Constant::Complex(real, imaginary) => Constant::Complex(real + 0.0, imaginary),
        _ => value.clone(),
    }
}

pub fn binary(op: BinaryOp, left: &Constant, right: &Constant) -> Option<Constant> {
    match (left, right) {
        (Constant::Bool(a), Constant::Bool(b)) if op == BinaryOp::And => Some(Constant::Bool(a & b)),
        (Constant::Bool(a), Constant::Bool(b)) if op == BinaryOp::Or => Some(Constant::Bool(a | b)),
        (Constant::Bool(a), Constant::Bool(b)) if op == BinaryOp::Xor => Some(Constant::Bool(a ^ b)),
        (&Constant::Complex(a, b), &Constant::Complex(c, d)) => {
            complex_complex(op, Complex::new(a, b), Complex::new(c, d)).map(complex)
        }
        (&Constant::Complex(a, b), _) => complex_real(op, Complex::new(a, b), real(right)?).map(complex),
        (_, &Constant::Complex(c, d)) => real_complex(op, real(left)?, Complex::new(c, d)).map(complex),
        (Constant::Float(_), _) | (_, Constant::Float(_)) => floats(op, real(left)?, real(right)?),
        _ => integers(op, integer(left)?, integer(right)?),
    }
}

fn width(value: &IBig) -> usize {
    value.unsigned_abs().bit_len()
}

fn integers(op: BinaryOp, a: IBig, b: IBig) -> Option<Constant> {
    let either_is_zero = a.is_zero() || b.is_zero();
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Multiply if either_is_zero || width(&a) + width(&b) <= MAX_BITS => a * b,
        BinaryOp::FloorDivide | BinaryOp::Remainder if !b.is_zero() => {
            let (mut quotient, mut remainder) = a.div_rem(&b);
            if !remainder.is_zero() && remainder.sign() != b.sign() {
                quotient -= 1;
                remainder += b;
            }
            if op == BinaryOp::Remainder { remainder } else { quotient }
        }
        BinaryOp::TrueDivide if !b.is_zero() => return divide(a, b).map(Constant::Float),
        BinaryOp::Power if b.sign() == Sign::Negative => return floats(op, real(&a.into())?, real(&b.into())?),
        BinaryOp::Power if either_is_zero => u8::from(b.is_zero()).into(),
        BinaryOp::Power => a.pow(usize::try_from(b).ok().filter(|exponent| width(&a) <= MAX_BITS / exponent)?),
        BinaryOp::Lshift | BinaryOp::Rshift if b.sign() == Sign::Negative => return None,
        BinaryOp::Lshift if either_is_zero => a,
        BinaryOp::Lshift => {
            &a << usize::try_from(b).ok().filter(|shift| shift.saturating_add(width(&a)) <= MAX_BITS)?
        }
        BinaryOp::Rshift => &a >> usize::try_from(b).unwrap_or(usize::MAX).min(width(&a)),
        _ => return None,
    };
    Some(result.into())
}

/// `a / b`, correctly rounded, if it is zero or well inside the range of normal floats.
fn divide(a: IBig, b: IBig) -> Option<f64> {
    let sign = if a.sign() == b.sign() { 1.0 } else { -1.0 };
    // Scale the quotient to 63 or 64 bits; its lowest then records whether anything was left over.
    let scale = i32::try_from(width(&a) as i64 - width(&b) as i64 - 63).ok().filter(|scale| scale.abs() < 950)?;
    let (a, b) = (a.unsigned_abs() << (-scale).max(0) as usize, b.unsigned_abs() << scale.max(0) as usize);
    let (quotient, remainder) = a.div_rem(b);
    let quotient = u64::try_from(quotient).ok()? | u64::from(!remainder.is_zero());
    Some(sign * quotient as f64 * 2f64.powi(scale))
}

fn floats(op: BinaryOp, a: f64, b: f64) -> Option<Constant> {
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::TrueDivide if b != 0.0 => a / b,
        BinaryOp::FloorDivide => float::floor_divide(a, b).ok()?,
        BinaryOp::Remainder => float::modulo(a, b).ok()?,
        BinaryOp::Power => match float::pow(a, b).ok()? {
            Some(power) => power,
            None => return real_complex(op, a, Complex::new(b, 0.0)).map(complex),
        },
        _ => return None,
    };
    Some(Constant::Float(result))
}

fn complex(value: Complex) -> Constant {
    Constant::Complex(value.real, value.imag)
}

fn complex_real(op: BinaryOp, a: Complex, b: f64) -> Option<Complex> {
    match op {
        BinaryOp::Add => Some(a + b),
        BinaryOp::Subtract => Some(a - b),
        BinaryOp::Multiply => Some(a * b),
        BinaryOp::TrueDivide => a.divide_by_real(b).ok(),
        _ => complex_complex(op, a, Complex::new(b, 0.0)),
    }
}

fn real_complex(op: BinaryOp, a: f64, b: Complex) -> Option<Complex> {
    match op {
        BinaryOp::Add | BinaryOp::Multiply => complex_real(op, b, a),
        BinaryOp::Subtract => Some(a - b),
        BinaryOp::TrueDivide => Complex::divide_real(a, b).ok(),
        _ => complex_complex(op, Complex::new(a, 0.0), b),
    }
}

fn complex_complex(op: BinaryOp, a: Complex, b: Complex) -> Option<Complex> {
    match op {
        BinaryOp::Add => Some(a + b),
        BinaryOp::Subtract => Some(a - b),
        BinaryOp::Multiply => Some(a * b),
        BinaryOp::TrueDivide => a.divide(b).ok(),
        BinaryOp::Power => a.pow(b).ok(),
        _ => None,
    }
}
