//! The built-in types. A type with a folder keeps its layout and Rust API in `mod.rs`, apart from its Python methods.

pub mod adapters;
pub mod buffer;
pub mod builtin_function;
pub mod bytearray;
pub mod bytes;
pub mod capsule;
pub mod cell;
pub mod complex;
mod constructor;
pub mod decorators;
pub mod dict;
pub mod exceptions;
pub mod float;
pub mod generic_alias;
pub mod int;
pub mod list;
pub mod mapping_proxy;
pub mod memoryview;
pub mod method;
pub mod module;
pub mod namespace;
pub mod number;
pub mod range;
pub mod sequence;
pub mod sequence_iterator;
pub mod set;
pub mod singletons;
pub mod slice;
pub mod str;
pub mod struct_sequence;
pub mod text;
pub mod tuple;
pub mod typing;
pub mod union;
pub mod weakref;

use crate::prelude::*;

/// Prepare the types whose instances are made without asking whether the type is ready.
pub(crate) fn boot(hash_key: [u64; 2]) {
    str::set_hash_key(hash_key);
    // Preparing any type makes tuples, and counts references to `object` and `type`.
    let first = [Object::BUILTIN, Tuple::BUILTIN, Type::BUILTIN, Str::BUILTIN, Dict::BUILTIN, List::BUILTIN];
    let others = [Int::BUILTIN, Bool::BUILTIN, Float::BUILTIN, Bytes::BUILTIN];
    for class in first.into_iter().chain(others).chain(singletons::TYPES) {
        class.get();
    }
}
