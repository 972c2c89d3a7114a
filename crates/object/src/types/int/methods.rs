//! The methods of `int` and `bool`.

use krait_numeric::{ByteOrder, Int as Big};

use super::convert::digit_limit;
use crate::native::Place;
use crate::prelude::*;
use crate::runtime::hooks::warn;
use crate::types::bytearray::ByteArray;
use crate::types::number;
use crate::types::number::OrRaise;

impl FromPy<'_> for ByteOrder {
    fn from_py(object: &Object, place: Place) -> PyResult<ByteOrder> {
        match <&Str>::from_py(object, place)?.as_ascii() {
            Some("big") => Ok(ByteOrder::Big),
            Some("little") => Ok(ByteOrder::Little),
            _ => raise!(ValueError, "byteorder must be either 'little' or 'big'"),
        }
    }
}

fn parse_in_base(text: &Object, base: &Object) -> PyResult<Ref<Int>> {
    let base @ (0 | 2..=36) = base.to_clamped_isize()? else {
        raise!(ValueError, "int() base must be >= 2 and <= 36, or 0");
    };
    match text.downcast::<Str>() {
        Some(text) => Int::from_text(text, base as u32),
        None if text.is_a::<Bytes>() || text.is_a::<ByteArray>() => Int::from_ascii(&text.buffer()?, base as u32),
        None => raise!(TypeError, "int() can't convert non-string with explicit base"),
    }
}

/// `bytes(source)`, except that a number is no length.
fn content_of(source: &Object) -> PyResult<Obj> {
    if source.is_exactly::<Bytes>() || source.is_exactly::<ByteArray>() {
        Ok(source.to_obj())
    } else if source.class().lookup(name!("__bytes__")).is_some() {
        Bytes::BUILTIN.call(&[source])
    } else if source.is_a::<Str>() || !(source.has_buffer() || source.is_iterable()) {
        raise!(TypeError, "cannot convert '{}' object to bytes", source.type_name())
    } else {
        Bytes::BUILTIN.call(&[source])
    }
}

#[pymethods(with = [operators])]
impl Int {
    #[sig(x=_, /, base=_)]
    fn __new__(class: &Type, x: Option<&Object>, base: Option<&Object>) -> PyResult<Ref<Int>> {
        let value = match (x, base) {
            (Some(x), None) => x.to_int()?,
            (Some(text), Some(base)) => parse_in_base(text, base)?,
            (None, None) => Int::new(0),
            (None, Some(_)) => raise!(TypeError, "int() missing string argument"),
        };
        if Int::BUILTIN.is(class) { Ok(value) } else { value.copy_as(class) }
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        self.to_decimal()
    }

    /// Give the text that the format specification asks for.
    pub fn __format__(&self, format_spec: &Str) -> PyResult<Ref<Str>> {
        number::format(self, format_spec, |spec, locale| spec.render_int(self.view(), locale, digit_limit()))
    }

    fn __hash__(&self) -> isize {
        self.as_small().unwrap_or_else(|| self.view().hash()) as isize
    }

    fn __bool__(&self) -> bool {
        !self.is_zero()
    }

    fn __int__(&self) -> Ref<Int> {
        self.to_exact()
    }

    fn __index__(&self) -> Ref<Int> {
        self.to_exact()
    }

    fn __float__(&self) -> PyResult<f64> {
        self.nearest_f64()
    }

    /// Give the integer itself.
    fn __trunc__(&self) -> Ref<Int> {
        self.to_exact()
    }

    /// Give the integer itself.
    fn __floor__(&self) -> Ref<Int> {
        self.to_exact()
    }

    /// Give the integer itself.
    fn __ceil__(&self) -> Ref<Int> {
        self.to_exact()
    }

    /// Round to tens, hundreds and so on if `ndigits` is negative. Ties go to the even multiple.
    #[sig(ndigits=None, /)]
    fn __round__(&self, ndigits: Option<&Object>) -> PyResult<Ref<Int>> {
        match ndigits.map(Object::to_index).transpose()? {
            Some(places) if places.is_negative() => Int::from_big(self.view().round(places.view()).or_raise()?),
            _ => Ok(self.to_exact()),
        }
    }

    /// Give the integer itself, which is its own complex conjugate.
    fn conjugate(&self) -> Ref<Int> {
        self.to_exact()
    }

    /// Give the number of binary digits in the absolute value.
    fn bit_length(&self) -> u64 {
        self.view().bit_length()
    }

    /// Give the number of ones among the binary digits of the absolute value.
    fn bit_count(&self) -> u64 {
        self.view().bit_count()
    }

    /// Give the integer and 1.
    fn as_integer_ratio(&self) -> (Ref<Int>, i64) {
        (self.to_exact(), 1)
    }

    /// Give True, as a whole float would.
    fn is_integer(&self) -> bool {
        true
    }

    /// Give the integer as `length` bytes; in two's complement if `signed`.
    #[sig(length=1, byteorder=_, *, signed=false)]
    fn to_bytes(&self, length: isize, byteorder: Option<ByteOrder>, signed: bool) -> PyResult<Ref<Bytes>> {
        let length = length.try_into().map_err(|_| error!(ValueError, "length argument must be non-negative"))?;
        Bytes::build(length, |out| self.view().to_bytes(out, byteorder.unwrap_or(ByteOrder::Big), signed).or_raise())
    }

    /// Read an integer from bytes; in two's complement if `signed`.
    #[classmethod]
    #[sig(bytes, byteorder=_, *, signed=false)]
    fn from_bytes(class: &Type, bytes: &Object, byteorder: Option<ByteOrder>, signed: bool) -> PyResult<Obj> {
        let value = Big::from_bytes(&content_of(bytes)?.buffer()?, byteorder.unwrap_or(ByteOrder::Big), signed);
        number::adopt(class, Int::from_big(value)?)
    }

    fn __getnewargs__(&self) -> (Ref<Int>,) {
        (self.to_exact(),)
    }

    /// Give the integer's size in bytes.
    fn __sizeof__(&self) -> usize {
        self.class().basic_size() + self.digits().len().max(1) * self.class().item_size()
    }

    /// The real part: the integer itself.
    #[getter]
    fn real(&self) -> Ref<Int> {
        self.to_exact()
    }

    /// The imaginary part: zero.
    #[getter]
    fn imag(&self) -> i64 {
        0
    }

    /// The numerator in lowest terms: the integer itself.
    #[getter]
    fn numerator(&self) -> Ref<Int> {
        self.to_exact()
    }

    /// The denominator in lowest terms: one.
    #[getter]
    fn denominator(&self) -> i64 {
        1
    }
}

/// A bitwise operator of `int`, which gives a `bool` for two of them.
fn logical(left: &Object, right: &Object, operator: fn(&Object, &Object) -> PyResult<Obj>) -> PyResult<Obj> {
    let result = operator(left, right)?;
    Ok(if left.is_a::<Bool>() && right.is_a::<Bool>() { (result.as_small_int() == Some(1)).into_py() } else { result })
}

#[pymethods]
impl Bool {
    #[sig(object=false, /)]
    fn __new__(_class: &Type, object: bool) -> bool {
        object
    }

    fn __repr__(&self) -> &'static Str {
        if self.is_zero() { name!("False") } else { name!("True") }
    }

    fn __and__(left: &Object, right: &Object) -> PyResult<Obj> {
        logical(left, right, Int::__and__)
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        logical(left, right, Int::__or__)
    }

    fn __xor__(left: &Object, right: &Object) -> PyResult<Obj> {
        logical(left, right, Int::__xor__)
    }

    fn __invert__(&self) -> PyResult<Ref<Int>> {
        warn(
            exc::DeprecationWarning,
            "Bitwise inversion '~' on bool is deprecated and will be removed in Python 3.16. This returns the bitwise \
             inversion of the underlying int object and is usually not what you expect from negating a bool. Use the \
             'not' operator for boolean negation or ~int(x) if you really want the bitwise inversion of the \
             underlying int.",
        )?;
        Int::__invert__(self)
    }
}
