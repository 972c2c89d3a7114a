//! How Rust functions and structs become Python's: arguments, conversions, and the tables that the attributes of
//! `krait-macros` fill in.

mod arguments;
mod convert;
mod definition;
mod results;

pub use crate::class::builtin::TypeStorage;
pub use crate::heap::lifecycle::{construct, construct_as};
pub use arguments::{Args, ArgumentList, Signature};
pub use convert::{FromPy, IntoPy, IntoResult, Place, ReadableField, WritableField, not_deleted};
pub use definition::{
    Caller, ClassDef, Entry, GetSetDef, HasMembers, Members, MethodDef, SlotDef, StartsZeroed, call_packed, convention,
    starts_zeroed,
};
pub use results::{finalizer, from_size, from_status, from_truth, hash, next_item, size, status, truth};
