//! Tables of the C library's named integers.

use krait_object::prelude::*;

pub type Constants = &'static [(&'static str, i64)];

/// A table from names. Each has the value that `libc` gives it, or the one written after it.
macro_rules! constants {
    ($($name:ident $(= $value:tt)?)*) => { &[$((stringify!($name), constants!(@value $name $($value)?) as i64)),*] };
    (@value $name:ident) => { libc::$name };
    (@value $name:ident $value:tt) => { $value };
}

pub fn add(module: &Module, table: Constants) -> PyResult<()> {
    table.iter().try_for_each(|&(name, value)| module.add(name, value))
}
