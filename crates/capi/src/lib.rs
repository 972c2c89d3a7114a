//! CPython's C API, so far only as much as the simplest extension modules need.
//!
//! Objects already have CPython's layout, so C code works on them directly. The binary exports every symbol that
//! starts with `Py` or `_Py`: the functions here, and the type objects and singletons of `krait-object`. An extension
//! that needs any other fails to import, with the name of the first one that is missing.

mod loader;
mod module;
mod text;

pub use loader::LOADER;
