//! `complex`.

use krait_numeric::Complex as Value;

use super::number::{self, ascii_digits};
use crate::class::slots;
use crate::prelude::*;
use crate::runtime::hooks::warn;
use crate::types::number::OrRaise;

/// A complex number: from a number or its text, or from a real and an imaginary part.
#[pyclass(name = "complex", doc, subclassable, export = "PyComplex_Type")]
pub struct Complex {
    #[get]
    pub real: f64,
    #[get]
    pub imag: f64,
}

impl IntoPy for Value {
    #[inline]
    fn into_py(self) -> Obj {
        Complex::new(self.real, self.imag).into_obj()
    }
}

/// Any number, through `__complex__`, `__float__` or `__index__`.
impl FromPy<'_> for Value {
    fn from_py(object: &Object, _: crate::native::Place) -> PyResult<Value> {
        complex_value(object)?.map_or_else(|| Ok(Value::new(object.to_f64()?, 0.0)), Ok)
    }
}

/// What `__complex__` gives, if there is such a method.
fn complex_value(object: &Object) -> PyResult<Option<Value>> {
    if let Some(complex) = object.downcast_exact::<Complex>() {
        return Ok(Some(complex.value()));
    }
    let Some(result) = object.call_special_opt(name!("__complex__"), &[])? else { return Ok(None) };
    let complaint = || format!("__complex__ returned non-complex (type {})", result.type_name());
    let complex = result.downcast::<Complex>().ok_or_else(|| error!(TypeError, "{}", complaint()))?;
    if !complex.is_exactly::<Complex>() {
        let advice = "The ability to return an instance of a strict subclass of complex is deprecated, and may be \
                      removed in a future version of Python.";
        warn(exc::DeprecationWarning, &format!("{}.  {advice}", complaint()))?;
    }
    Ok(Some(complex.value()))
}

fn is_real(object: &Object) -> bool {
    object.class().has_slot(slots::FLOAT) || object.has_index()
}

/// `complex(source)`.
fn convert(source: &Object) -> PyResult<Value> {
    if let Some(text) = source.downcast::<Str>() {
        let digits = ascii_digits(text);
        return match Value::parse(&digits) {
            Some(value) => Ok(value),
            None if digits.contains(&b'_') => {
                raise!(ValueError, "could not convert string to complex: {}", text.repr()?)
            }
            None => raise!(ValueError, "complex() arg is a malformed string"),
        };
    }
    match complex_value(source)? {
        Some(value) => Ok(value),
        None if is_real(source) => Ok(Value::new(source.to_f64()?, 0.0)),
        None => {
            raise!(TypeError, "complex() argument must be a string or a number, not {}", source.class().dotted_name())
        }
    }
}

/// A real number has no imaginary part, which differs from a zero one for signed zeros and infinities.
#[derive(Clone, Copy)]
enum Operand {
    Real(f64),
    Complex(Value),
}

impl Operand {
    #[inline(always)]
    fn of(object: &Object) -> PyResult<Option<Operand>> {
        match object.downcast::<Complex>() {
            Some(complex) => Ok(Some(Operand::Complex(complex.value()))),
            None => Ok(object.as_real_operand()?.map(Operand::Real)),
        }
    }

    /// The constructor's argument `name`, which should be real, given its `complex` value if it has one.
    fn part(name: &str, object: &Object, complex: Option<Value>) -> PyResult<Operand> {
        let complaint =
            || format!("complex() argument '{name}' must be a real number, not {}", object.class().dotted_name());
        match complex {
            None if is_real(object) => object.to_float().map(Operand::Real),
            None => raise!(TypeError, "{}", complaint()),
            Some(value) if is_real(object) => Ok(Operand::Complex(value)),
            Some(value) => warn(exc::DeprecationWarning, &complaint()).map(|()| Operand::Complex(value)),
        }
    }

    #[inline(always)]
    fn widened(self) -> Value {
        match self {
            Operand::Real(real) => Value::new(real, 0.0),
            Operand::Complex(value) => value,
        }
    }
}

/// `complex(real, imag)`, which is `real + imag * 1j`.
fn from_parts(real: Option<&Object>, imag: Option<&Object>) -> PyResult<Value> {
    let real = match real {
        Some(real) if real.is_exactly::<Float>() => Operand::Real(real.to_f64()?),
        Some(real) => Operand::part("real", real, complex_value(real)?)?,
        None => Operand::Real(0.0),
    };
    let Some(imag) = imag else { return Ok(real.widened()) };
    Ok(match (real, Operand::part("imag", imag, imag.downcast().map(Complex::value))?) {
        (Operand::Real(real), Operand::Real(imag)) => Value::new(real, imag),
        (Operand::Complex(real), Operand::Real(imag)) => Value::new(real.real, imag + real.imag),
        (Operand::Real(real), Operand::Complex(imag)) => Value::new(real - imag.imag, imag.real),
        (Operand::Complex(real), Operand::Complex(imag)) => Value::new(real.real - imag.imag, imag.real + real.imag),
    })
}

#[inline(always)]
fn operate(left: &Object, right: &Object, compute: impl FnOnce(Operand, Operand) -> PyResult<Value>) -> PyResult<Obj> {
    if let Some(left) = Operand::of(left)?
        && let Some(right) = Operand::of(right)?
    {
        return compute(left, right).map(Value::into_py);
    }
    Ok(not_implemented().to_obj())
}

impl Complex {
    #[inline]
    pub fn new(real: f64, imag: f64) -> Ref<Complex> {
        ComplexFields { real, imag }.alloc()
    }

    #[inline(always)]
    pub fn value(&self) -> Value {
        Value::new(self.real, self.imag)
    }
}

#[pymethods]
impl Complex {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Complex>> {
        static SIGNATURE: crate::native::Signature = crate::native::Signature {
            function: "complex",
            names: &["real", "imag"],
            positional_only: 0,
            positional: 2,
            required: 0,
            extra_positional: false,
            extra_keywords: false,
        };
        let Value { real, imag } = match args.values() {
            [source] if !args.has_keywords() => match source.downcast_exact::<Complex>() {
                Some(complex) if Complex::BUILTIN.is(class) => return Ok(complex.to_ref()),
                _ => convert(source)?,
            },
            _ => {
                let mut parts = [None; 2];
                SIGNATURE.bind(args, &mut parts)?;
                from_parts(parts[0], parts[1])?
            }
        };
        ComplexFields { real, imag }.alloc_as(class)
    }

    /// Make a complex number from a number; unlike the constructor, not from text.
    #[classmethod]
    fn from_number(class: &Type, number: &Object) -> PyResult<Obj> {
        let value = match number.downcast::<Complex>() {
            Some(complex) => complex.__complex__(),
            None => number.extract().map(|Value { real, imag }| Complex::new(real, imag))?,
        };
        number::adopt(class, value)
    }

    fn __repr__(&self) -> String {
        self.value().to_string()
    }

    /// Give the text that the format specification asks for.
    fn __format__(&self, format_spec: &Str) -> PyResult<Ref<Str>> {
        number::format(self, format_spec, |spec, locale| spec.render_complex(self.value(), locale))
    }

    fn __hash__(&self) -> isize {
        self.value().hash(self.identity_hash() as i64) as isize
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> Obj {
        op.by_equality(if let Some(other) = other.downcast::<Int>() {
            Some(self.imag == 0.0 && CompareOp::Eq.holds(other.view().compare_f64(self.real)))
        } else if let Some(other) = other.downcast::<Float>() {
            Some(self.imag == 0.0 && self.real == other.value())
        } else {
            other.downcast::<Complex>().map(|other| self.value() == other.value())
        })
    }

    fn __add__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| match (left, right) {
            (Operand::Real(real), other) | (other, Operand::Real(real)) => Ok(other.widened() + real),
            _ => Ok(left.widened() + right.widened()),
        })
    }

    fn __sub__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| match (left, right) {
            (_, Operand::Real(right)) => Ok(left.widened() - right),
            (Operand::Real(left), _) => Ok(left - right.widened()),
            _ => Ok(left.widened() - right.widened()),
        })
    }

    fn __mul__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| match (left, right) {
            (Operand::Real(real), other) | (other, Operand::Real(real)) => Ok(other.widened() * real),
            _ => Ok(left.widened() * right.widened()),
        })
    }

    fn __truediv__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| match (left, right) {
            (_, Operand::Real(right)) => Ok(left.widened().divide_by_real(right).or_raise()?),
            (Operand::Real(left), _) => Ok(Value::divide_real(left, right.widened()).or_raise()?),
            _ => Ok(left.widened().divide(right.widened()).or_raise()?),
        })
    }

    pub fn __pow__(base: &Object, exponent: &Object, modulus: &Object) -> PyResult<Obj> {
        operate(base, exponent, |base, exponent| {
            if !modulus.is_none() {
                raise!(ValueError, "complex modulo");
            }
            base.widened().pow(exponent.widened()).or_raise()
        })
    }

    fn __neg__(&self) -> Value {
        -self.value()
    }

    fn __pos__(&self) -> Ref<Complex> {
        self.__complex__()
    }

    fn __abs__(&self) -> PyResult<f64> {
        self.value().abs().or_raise()
    }

    fn __bool__(&self) -> bool {
        !self.value().is_zero()
    }

    /// Give the same value as a plain complex.
    fn __complex__(&self) -> Ref<Complex> {
        if self.is_exactly::<Complex>() { self.to_ref() } else { Complex::new(self.real, self.imag) }
    }

    /// Give the number with the sign of its imaginary part changed.
    fn conjugate(&self) -> Value {
        self.value().conjugate()
    }

    fn __getnewargs__(&self) -> (f64, f64) {
        (self.real, self.imag)
    }
}
