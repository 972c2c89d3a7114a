//! Environment variables, and the descriptions of errors.

use krait_object::prelude::*;

use crate::call::{audit, succeed};
use crate::path::OsText;
use crate::sys;

#[pyfunctions]
impl Functions {
    pub fn _create_environ() -> PyResult<Ref<Dict>> {
        let variables = Dict::new();
        for (name, value) in sys::environment() {
            variables.set_default(&Bytes::new(&name), &Bytes::new(&value))?;
        }
        Ok(variables)
    }

    /// Set an environment variable.
    fn putenv(name: OsText, value: OsText) -> PyResult<()> {
        if name.bytes().contains(&b'=') {
            raise!(ValueError, "illegal environment variable name");
        }
        audit("os.putenv", (name.bytes(), value.bytes()))?;
        succeed(sys::setenv(name.text(), value.text(), 1))
    }

    /// Remove an environment variable.
    fn unsetenv(name: OsText) -> PyResult<()> {
        audit("os.unsetenv", (name.bytes(),))?;
        succeed(sys::unsetenv(name.text()))
    }

    /// Return the description of an error's number.
    fn strerror(code: i32) -> Ref<Str> {
        Str::from_os(&sys::describe_error(code))
    }
}
