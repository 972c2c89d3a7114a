//! Conversions between Rust values and objects.

use std::cell::Cell;
use std::ffi::CStr;
use std::fmt;

use super::Signature;
use crate::types::int::Primitive;
use crate::{Bool, Bytes, Field, Float, Int, List, Obj, Object, PyClass, PyResult, Raised, Ref, Str, Tuple, Var, none};

/// Where a value was going, for the message when it does not fit.
#[derive(Clone, Copy)]
pub enum Place {
    Unnamed,
    Sole(&'static &'static str),
    Parameter(&'static Signature, u32),
    Attribute(&'static &'static str),
}

impl Place {
    #[inline(always)]
    pub fn sole(function: &'static &'static str) -> Place {
        Place::Sole(function)
    }

    #[inline(always)]
    pub fn parameter(signature: &'static Signature, index: usize) -> Place {
        Place::Parameter(signature, index as u32)
    }

    #[inline(always)]
    pub fn attribute(name: &'static &'static str) -> Place {
        Place::Attribute(name)
    }

    /// Raise the `TypeError` that says what was expected here.
    #[cold]
    pub fn mismatch(self, expected: &str, found: &Object) -> Raised {
        let found = if found.is_none() { "None".to_owned() } else { found.type_name() };
        error!(TypeError, "{self}must be {expected}, not {found}")
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Place::Unnamed => Ok(()),
            Place::Sole(function) => write!(out, "{function}() argument "),
            Place::Attribute(name) => write!(out, "{name} "),
            Place::Parameter(signature, index) if index as usize >= signature.positional_only => {
                write!(out, "{}() argument '{}' ", signature.function, signature.names[index as usize])
            }
            Place::Parameter(signature, index) => write!(out, "{}() argument {} ", signature.function, index + 1),
        }
    }
}

/// A type that a built-in's parameter may have.
pub trait FromPy<'a>: Sized {
    fn from_py(object: &'a Object, place: Place) -> PyResult<Self>;
}

impl Object {
    /// Convert as a built-in's parameter of type `T` would.
    #[inline]
    pub fn extract<'a, T: FromPy<'a>>(&'a self) -> PyResult<T> {
        T::from_py(self, Place::Unnamed)
    }
}

impl<'a, T: PyClass> FromPy<'a> for &'a T {
    #[inline(always)]
    fn from_py(object: &'a Object, place: Place) -> PyResult<Self> {
        object.downcast().ok_or_else(|| place.mismatch(T::NAME, object))
    }
}

impl<T: PyClass> FromPy<'_> for Ref<T> {
    #[inline(always)]
    fn from_py(object: &Object, place: Place) -> PyResult<Self> {
        <&T>::from_py(object, place).map(T::to_ref)
    }
}

/// Any object, by its truth.
impl FromPy<'_> for bool {
    #[inline]
    fn from_py(object: &Object, _: Place) -> PyResult<Self> {
        object.is_true()
    }
}

impl FromPy<'_> for f64 {
    #[inline]
    fn from_py(object: &Object, _: Place) -> PyResult<Self> {
        object.to_f64()
    }
}

/// A string that has no surrogates.
impl<'a> FromPy<'a> for &'a str {
    #[inline]
    fn from_py(object: &'a Object, place: Place) -> PyResult<Self> {
        <&Str>::from_py(object, place)?.as_utf8()
    }
}

/// A value that has a Python form.
pub trait IntoPy {
    fn into_py(self) -> Obj;
}

/// What a built-in may return: a value, or a result that holds one.
pub trait IntoResult {
    fn into_result(self) -> PyResult<Obj>;
}

impl<T: IntoPy> IntoResult for T {
    #[inline(always)]
    fn into_result(self) -> PyResult<Obj> {
        Ok(self.into_py())
    }
}

impl<T: IntoPy> IntoResult for PyResult<T> {
    #[inline(always)]
    fn into_result(self) -> PyResult<Obj> {
        self.map(T::into_py)
    }
}

impl<T: PyClass> IntoPy for Ref<T> {
    #[inline(always)]
    fn into_py(self) -> Obj {
        self.into_obj()
    }
}

impl<T: PyClass> IntoPy for &T {
    #[inline(always)]
    fn into_py(self) -> Obj {
        self.as_object().to_obj()
    }
}

impl<T: PyClass> IntoPy for &Ref<T> {
    #[inline(always)]
    fn into_py(self) -> Obj {
        self.clone().into_obj()
    }
}

impl<T: IntoPy> IntoPy for Option<T> {
    #[inline(always)]
    fn into_py(self) -> Obj {
        self.map_or_else(|| ().into_py(), T::into_py)
    }
}

/// A list.
impl<T: IntoPy> IntoPy for Vec<T> {
    fn into_py(self) -> Obj {
        List::collect(self).into_obj()
    }
}

macro_rules! into_py {
    ($($source:ty => |$value:pat_param| $object:expr,)*) => {$(
        impl IntoPy for $source {
            #[inline]
            fn into_py(self) -> Obj {
                let $value = self;
                $object
            }
        }
    )*};
}

into_py! {
    // SAFETY: an immortal object needs no count.
    () => |()| unsafe { Ref::from_raw(none()) },
    // SAFETY: an immortal object needs no count.
    bool => |value| unsafe { Ref::from_raw(Bool::of(value).as_object()) },
    f64 => |value| Float::new(value).into_obj(),
    &str => |text| Str::new(text).into_obj(),
    String => |text| Str::new(&text).into_obj(),
    &[u8] => |data| Bytes::new(data).into_obj(),
    crate::Builtin => |class| class.get().to_obj(),
}

macro_rules! convert_integers {
    ($($integer:ty),*) => {$(
        impl IntoPy for $integer {
            #[inline(always)]
            fn into_py(self) -> Obj {
                Int::new(self).into_obj()
            }
        }

        /// An `int`, or anything with `__index__`, that is in range.
        impl FromPy<'_> for $integer {
            #[inline]
            fn from_py(object: &Object, _: Place) -> PyResult<Self> {
                <$integer as Primitive>::from_index(object)
            }
        }
    )*};
}

convert_integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize);

macro_rules! tuples_into_py {
    ($(($($item:ident $index:tt),+))*) => {$(
        impl<$($item: IntoPy),+> IntoPy for ($($item,)+) {
            #[inline]
            fn into_py(self) -> Obj {
                Tuple::new([$(self.$index.into_py()),+]).into_obj()
            }
        }
    )*};
}

tuples_into_py! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// A field that `#[get]` can expose. An empty one reads as `None`.
pub trait ReadableField {
    fn read(&self) -> Obj;
}

/// A field that `#[get_set]` can expose. Deleting a [`Field`] empties it.
pub trait WritableField {
    fn write(&self, name: &CStr, value: Option<&Object>) -> PyResult<()>;
}

impl<T: IntoPy + Clone> ReadableField for T {
    fn read(&self) -> Obj {
        self.clone().into_py()
    }
}

impl<T: IntoPy + Copy> ReadableField for Cell<T> {
    fn read(&self) -> Obj {
        self.get().into_py()
    }
}

impl<T: PyClass> ReadableField for Field<T> {
    fn read(&self) -> Obj {
        self.get().into_py()
    }
}

impl<T: PyClass> ReadableField for Var<T> {
    fn read(&self) -> Obj {
        self.get().into_py()
    }
}

impl<T: for<'a> FromPy<'a>> WritableField for Cell<T> {
    fn write(&self, _: &CStr, value: Option<&Object>) -> PyResult<()> {
        let value = value.ok_or_else(|| error!(TypeError, "can't delete numeric/char attribute"))?;
        self.set(value.extract()?);
        Ok(())
    }
}

impl WritableField for Field {
    fn write(&self, _: &CStr, value: Option<&Object>) -> PyResult<()> {
        self.set(value.map(Object::to_obj));
        Ok(())
    }
}

impl<T: PyClass> WritableField for Var<T> {
    fn write(&self, name: &CStr, value: Option<&Object>) -> PyResult<()> {
        let (name, kind) = (name.to_string_lossy(), if T::NAME == "str" { "string" } else { T::NAME });
        let value = value.and_then(Object::downcast::<T>);
        self.set(value.ok_or_else(|| error!(TypeError, "{name} must be set to a {kind} object"))?.to_ref());
        Ok(())
    }
}

/// The value that a setter was given, if it was not asked to delete.
pub fn not_deleted<'a>(value: Option<&'a Object>, name: &str) -> PyResult<&'a Object> {
    value.ok_or_else(|| error!(TypeError, "{name} may not be deleted"))
}
