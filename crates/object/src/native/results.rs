//! Results as C's slots spell them, in both directions.

use super::IntoPy;
use crate::runtime::error;
use crate::{Obj, PyClass, PyResult, Raised};

/// A value that may or may not be wrapped in a result.
pub trait MaybeResult<T> {
    fn into_py_result(self) -> PyResult<T>;
}

macro_rules! maybe_result {
    ($($plain:ty),*) => {$(
        impl MaybeResult<$plain> for $plain {
            #[inline(always)]
            fn into_py_result(self) -> PyResult<$plain> {
                Ok(self)
            }
        }
    )*};
}

maybe_result!(bool, usize, isize);

impl<T> MaybeResult<T> for PyResult<T> {
    #[inline(always)]
    fn into_py_result(self) -> PyResult<T> {
        self
    }
}

#[inline(always)]
pub fn status<T>(result: PyResult<T>) -> i32 {
    if result.is_ok() { 0 } else { -1 }
}

#[inline(always)]
pub fn truth(result: impl MaybeResult<bool>) -> i32 {
    result.into_py_result().map_or(-1, i32::from)
}

#[inline(always)]
pub fn size(result: impl MaybeResult<usize>) -> isize {
    result.into_py_result().map_or(-1, |size| size as isize)
}

/// No hash is -1, which means failure.
#[inline(always)]
pub fn hash(result: impl MaybeResult<isize>) -> isize {
    result.into_py_result().map_or(-1, |hash| if hash == -1 { -2 } else { hash })
}

/// Null both at the end and on failure.
#[inline(always)]
pub fn next_item<T: IntoPy>(result: PyResult<Option<T>>) -> Option<Obj> {
    result.ok().flatten().map(T::into_py)
}

/// Run a `__del__`, which must leave the exception in flight as it was.
pub fn finalizer<T: PyClass>(object: &T, finalize: impl FnOnce() -> PyResult<()>) {
    error::set_aside(|| finalize().unwrap_or_else(|raised| raised.report_in(object.as_object())));
}

#[inline(always)]
pub fn from_status(status: i32) -> PyResult<()> {
    if status < 0 { Err(Raised::assume()) } else { Ok(()) }
}

#[inline(always)]
pub fn from_truth(truth: i32) -> PyResult<bool> {
    from_status(truth).map(|()| truth > 0)
}

#[inline(always)]
pub fn from_size(size: isize) -> PyResult<usize> {
    usize::try_from(size).map_err(|_| Raised::assume())
}
