//! The methods of `float`.

use krait_numeric::{Error, float};

use crate::class::slots;
use crate::prelude::*;
use crate::types::complex::Complex;
use crate::types::number::OrRaise;
use crate::types::number::{self, ascii_digits};

impl Object {
    /// `float(self)`.
    pub fn to_float(&self) -> PyResult<f64> {
        if let Some(float) = self.downcast_exact::<Float>() {
            return Ok(float.value());
        }
        if let Some(float) = self.convert::<Float>(slots::FLOAT, "__float__")? {
            return Ok(float.value());
        }
        let parsed = if self.has_index() {
            return self.to_index()?.nearest_f64();
        } else if let Some(text) = self.downcast::<Str>() {
            float::parse(&ascii_digits(text))
        } else if let Some(buffer) = self.buffer().ignoring_errors() {
            float::parse(&buffer)
        } else {
            raise!(TypeError, "float() argument must be a string or a real number, not '{}'", self.type_name());
        };
        parsed.map_or_else(|| raise!(ValueError, "could not convert string to float: {}", self.repr()?), Ok)
    }

    /// The value of a `float` or an `int`, which are what a float's operators take.
    #[inline(always)]
    pub(crate) fn as_real_operand(&self) -> PyResult<Option<f64>> {
        if let Some(float) = self.downcast_exact::<Float>() {
            Ok(Some(float.value()))
        } else if let Some(int) = self.downcast::<Int>() {
            int.nearest_f64().map(Some)
        } else {
            Ok(self.downcast::<Float>().map(Float::value))
        }
    }
}

#[inline(always)]
fn operate<T: IntoPy>(left: &Object, right: &Object, compute: impl FnOnce(f64, f64) -> PyResult<T>) -> PyResult<Obj> {
    if let Some(left) = left.as_real_operand()?
        && let Some(right) = right.as_real_operand()?
    {
        return compute(left, right).map(T::into_py);
    }
    Ok(not_implemented().to_obj())
}

impl Float {
    fn to_exact(&self) -> Ref<Float> {
        if self.is_exactly::<Float>() { self.to_ref() } else { Float::new(self.value()) }
    }
}

#[pymethods]
impl Float {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Float>> {
        let source = args.for_new::<Float>(class, 0, 1)?.first();
        match source.and_then(|source| source.downcast_exact::<Float>()) {
            Some(float) if Float::BUILTIN.is(class) => Ok(float.to_ref()),
            _ => Float::new_as(class, source.map_or(Ok(0.0), |source| source.to_float())?),
        }
    }

    /// Make a float from a real number; unlike the constructor, not from text.
    #[classmethod]
    fn from_number(class: &Type, number: &Object) -> PyResult<Obj> {
        let value = number.downcast::<Float>().map_or_else(|| number.to_f64().map(Float::new), |it| Ok(it.to_exact()));
        number::adopt(class, value?)
    }

    fn __repr__(&self) -> String {
        float::repr(self.value())
    }

    /// Give the text that the format specification asks for.
    pub fn __format__(&self, format_spec: &Str) -> PyResult<Ref<Str>> {
        number::format(self, format_spec, |spec, locale| spec.render_float(self.value(), locale))
    }

    fn __hash__(&self) -> isize {
        float::hash(self.value()).map_or(self.identity_hash(), |hash| hash as isize)
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> &'static Object {
        let order = if let Some(other) = other.downcast_exact::<Float>() {
            self.value().partial_cmp(&other.value())
        } else if let Some(small) = other.as_small_int() {
            self.value().partial_cmp(&(small as f64))
        } else if let Some(other) = other.downcast::<Int>() {
            other.view().compare_f64(self.value()).map(std::cmp::Ordering::reverse)
        } else if let Some(other) = other.downcast::<Float>() {
            self.value().partial_cmp(&other.value())
        } else {
            return not_implemented();
        };
        Bool::of(op.holds(order))
    }

    fn __add__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| Ok(left + right))
    }

    fn __sub__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| Ok(left - right))
    }

    fn __mul__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| Ok(left * right))
    }

    fn __truediv__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| {
            if right == 0.0 { Err(number::raise_numeric(Error::DivisionByZero)) } else { Ok(left / right) }
        })
    }

    fn __floordiv__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| float::floor_divide(left, right).or_raise())
    }

    fn __mod__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| float::modulo(left, right).or_raise())
    }

    fn __divmod__(left: &Object, right: &Object) -> PyResult<Obj> {
        operate(left, right, |left, right| float::divmod(left, right).or_raise())
    }

    pub fn __pow__(base: &Object, exponent: &Object, modulus: &Object) -> PyResult<Obj> {
        if !modulus.is_none() {
            raise!(TypeError, "pow() 3rd argument not allowed unless all arguments are integers");
        }
        operate(base, exponent, |left, right| match float::pow(left, right).or_raise()? {
            Some(power) => Ok(power.into_py()),
            None => Complex::__pow__(base, exponent, modulus),
        })
    }

    fn __neg__(&self) -> f64 {
        -self.value()
    }

    fn __pos__(&self) -> Ref<Float> {
        self.to_exact()
    }

    fn __abs__(&self) -> f64 {
        self.value().abs()
    }

    fn __bool__(&self) -> bool {
        self.value() != 0.0
    }

    fn __int__(&self) -> PyResult<Ref<Int>> {
        Int::from_f64(self.value())
    }

    fn __float__(&self) -> Ref<Float> {
        self.to_exact()
    }

    /// Give the nearest integer towards zero.
    fn __trunc__(&self) -> PyResult<Ref<Int>> {
        Int::from_f64(self.value())
    }

    /// Give the largest integer that is not greater.
    fn __floor__(&self) -> PyResult<Ref<Int>> {
        Int::from_f64(self.value().floor())
    }

    /// Give the smallest integer that is not less.
    fn __ceil__(&self) -> PyResult<Ref<Int>> {
        Int::from_f64(self.value().ceil())
    }

    /// Round to an integer, or to a float of `ndigits` decimal places. Ties go to the even digit.
    #[sig(ndigits=None, /)]
    pub fn __round__(&self, ndigits: Option<&Object>) -> PyResult<Obj> {
        match ndigits {
            Some(places) => Ok(float::round(self.value(), places.to_clamped_isize()? as i64).or_raise()?.into_py()),
            None => Int::from_f64(self.value().round_ties_even()).map(Ref::into_obj),
        }
    }

    /// Give the float itself, which is its own complex conjugate.
    fn conjugate(&self) -> Ref<Float> {
        self.to_exact()
    }

    /// Tell whether it is a whole number.
    fn is_integer(&self) -> bool {
        self.value().fract() == 0.0
    }

    /// Give the numerator and the positive denominator of the exact value, in lowest terms.
    fn as_integer_ratio(&self) -> PyResult<(Ref<Int>, Ref<Int>)> {
        match float::integer_ratio(self.value()) {
            Some((numerator, denominator)) => Ok((Int::from_big(numerator)?, Int::from_big(denominator)?)),
            None if self.value().is_nan() => raise!(ValueError, "cannot convert NaN to integer ratio"),
            None => raise!(OverflowError, "cannot convert Infinity to integer ratio"),
        }
    }

    /// Give the exact value in hexadecimal.
    fn hex(&self) -> String {
        float::to_hex(self.value())
    }

    /// Read a float from hexadecimal text.
    #[classmethod]
    fn fromhex(class: &Type, string: &Object) -> PyResult<Obj> {
        let text =
            string.downcast::<Str>().ok_or_else(|| error!(TypeError, "bad argument type for built-in operation"));
        number::adopt(class, Float::new(float::from_hex(text?.as_utf8()?.as_bytes()).or_raise()?))
    }

    /// Describe how this machine stores a 'double' or a 'float'.
    #[classmethod]
    fn __getformat__(_class: &Type, typestr: &str) -> PyResult<&'static str> {
        if !matches!(typestr, "double" | "float") {
            raise!(ValueError, "__getformat__() argument 1 must be 'double' or 'float'");
        }
        Ok("IEEE, little-endian")
    }

    fn __getnewargs__(&self) -> (f64,) {
        (self.value(),)
    }

    /// The real part: the float itself.
    #[getter]
    fn real(&self) -> Ref<Float> {
        self.to_exact()
    }

    /// The imaginary part: zero.
    #[getter]
    fn imag(&self) -> f64 {
        0.0
    }
}
