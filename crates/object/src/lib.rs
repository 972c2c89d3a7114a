//! Python's objects, laid out as in CPython 3.14, under a safe API.
//!
//! - [`heap`]: references, the allocator and the cycle collector.
//! - [`runtime`]: the thread state, the global lock and the exception in flight.
//! - [`native`]: how Rust functions and structs become Python's.
//! - [`class`]: type objects, their slots, descriptors and instance attributes.
//! - [`protocol`]: what can be done to any object, as methods of [`Object`].
//! - [`types`]: the built-in types.
//! - [`codecs`]: text encodings.
//!
//! Everything here needs the global lock, which a thread holds from [`boot`] or [`runtime::gil::run_attached`] on.
//! Objects are not `Send`, which keeps them out of [`without_gil`].

extern crate self as krait_object;

#[macro_use]
mod macros;

pub mod class;
pub mod codecs;
pub mod heap;
pub mod native;
pub mod protocol;
pub mod runtime;
pub mod types;

pub use krait_macros::{Trace, pyclass, pyfunctions, pymethods};

pub use class::{Builtin, Type};
pub use heap::cell::{Field, Global, Guarded, Var};
pub use heap::reference::{Construct, Obj, Object, PyClass, Ref, borrowed};
pub use heap::trace::{Trace, Visitor};
pub use native::{Args, FromPy, IntoPy};
pub use protocol::{BinaryOp, CompareOp, UnaryOp};
pub use runtime::error::{Catch, PyResult, Raised};
pub use runtime::gil::without_gil;
pub use types::buffer::{Buffer, BufferMut};
pub use types::bytearray::ByteArray;
pub use types::bytes::Bytes;
pub use types::dict::Dict;
pub use types::exceptions::{BaseException, exc};
pub use types::float::Float;
pub use types::int::{Bool, Int};
pub use types::list::List;
pub use types::module::{Module, NativeModule};
pub use types::singletons::{ellipsis, none, not_implemented};
pub use types::str::{Str, StrBuilder};
pub use types::tuple::Tuple;

/// What nearly every file that works with objects needs.
pub mod prelude {
    pub use crate::runtime::hooks::import;
    pub use crate::{
        Args, BaseException, BinaryOp, Bool, Builtin, Bytes, Catch, CompareOp, Dict, Field, Float, FromPy, Global,
        Guarded, Int, IntoPy, List, Module, NativeModule, Obj, Object, PyClass, PyResult, Raised, Ref, Str, StrBuilder,
        Trace, Tuple, Type, UnaryOp, Var, Visitor, borrowed, ellipsis, error, exc, name, none, not_implemented,
        pyclass, pyfunctions, pymethods, raise, without_gil,
    };
    pub use crate::{Buffer, BufferMut, ByteArray};
}

/// Start the object system, once, and make the calling thread the main one. `hash_key` keys the hash of strings.
pub fn boot(hooks: &'static runtime::hooks::Hooks, hash_key: [u64; 2]) {
    runtime::hooks::install(hooks);
    runtime::gil::attach_main_thread();
    heap::boot();
    types::boot(hash_key);
}
