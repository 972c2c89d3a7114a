//! CPython's `marshal` format, to and from objects. The format's constants are in `krait_bytecode::marshal`.

mod read;
mod write;

pub use read::{load, loads};
pub use write::dumps;
