//! Making a system call on Python's behalf: failures become `OSError`, and other threads run while it blocks.

use krait_object::prelude::*;
use krait_object::runtime::{error, hooks};
pub use krait_object::types::exceptions::os_error;

use crate::sys;

/// A C result, which is -1 on failure.
pub trait Status: Copy + PartialEq + From<i8> + Send {
    /// The result, or `errno`.
    fn or_errno(self) -> Result<Self, i32> {
        if self == Self::from(-1) { Err(sys::errno()) } else { Ok(self) }
    }
}

impl Status for i32 {}
impl Status for i64 {}
impl Status for isize {}

/// Raise the `OSError` for `errno`.
pub fn last_error() -> Raised {
    os_error(sys::errno(), None)
}

pub fn check<T: Status>(result: T) -> PyResult<T> {
    result.or_errno().map_err(|code| os_error(code, None))
}

/// As [`check`], for a call that has nothing more to tell.
pub fn succeed(result: impl Status) -> PyResult<()> {
    check(result).map(drop)
}

/// For a function that returns the error's number, give C's usual result instead.
pub fn as_status(code: i32) -> i32 {
    sys::set_errno(code);
    if code == 0 { 0 } else { -1 }
}

/// Make a call without the global lock, again after each signal whose handler does not raise. The inner error is the
/// call's own `errno`.
pub fn attempt<T: Status>(mut call: impl FnMut() -> T + Send) -> PyResult<Result<T, i32>> {
    loop {
        match without_gil(|| call().or_errno()) {
            Err(libc::EINTR) => hooks::check_signals()?,
            outcome => return Ok(outcome),
        }
    }
}

/// As [`attempt`], raising any failure.
pub fn blocking<T: Status>(call: impl FnMut() -> T + Send) -> PyResult<T> {
    attempt(call)?.map_err(|code| os_error(code, None))
}

/// Raise an auditing event; `arguments` is a Rust tuple.
pub fn audit(event: &str, arguments: impl IntoPy) -> PyResult<()> {
    let arguments = arguments.into_py();
    hooks::audit(event, arguments.downcast::<Tuple>().map_or(&[], Tuple::as_slice))
}

/// An empty buffer with room for as many bytes as the program asked for.
pub fn room_for(size: usize) -> PyResult<Vec<u8>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(size).map_err(|_| error::no_memory())?;
    Ok(buffer)
}

/// A module's own exception class, made on first use.
pub struct ErrorClass {
    name: &'static str,
    base: Builtin,
    class: Global<Field<Type>>,
}

impl ErrorClass {
    pub const fn new(name: &'static str, base: Builtin) -> ErrorClass {
        ErrorClass { name, base, class: Global(Field::empty()) }
    }

    pub fn get(&self) -> PyResult<Ref<Type>> {
        self.class.get_or_try_init(|| krait_object::class::new_class(self.name, &[self.base.get()], Dict::new()))
    }

    pub fn raise(&self, arguments: &[&Object]) -> Raised {
        self.get().map_or_else(|failure| failure, |class| class.raise(arguments))
    }

    /// Raise it with an error's number and description.
    pub fn raise_errno(&self, code: i32) -> Raised {
        self.raise(&[&code.into_py(), &Str::from_os(&sys::describe_error(code))])
    }
}

/// For a call whose -1 may be a real result, so that only `errno` tells of failure.
pub fn check_by_errno<T: Status>(call: impl FnOnce() -> T, path: Option<&Object>) -> PyResult<T> {
    sys::set_errno(0);
    match call().or_errno() {
        Err(0) => Ok(T::from(-1)),
        outcome => outcome.map_err(|code| os_error(code, path)),
    }
}
