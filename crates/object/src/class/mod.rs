//! Type objects.
//!
//! Behaviour dispatches through a type's [`slots`], the same for built-in, Python and C types. [`special`] pairs each
//! slot with its special method, in both directions: [`wrappers`] show a slot as a method, and [`dispatch`] fills a
//! slot from one.

mod attributes;
pub mod builtin;
mod construct;
mod create;
pub mod descriptors;
pub mod dispatch;
pub mod flags;
pub mod instance;
mod layout;
mod lookup;
mod mro;
mod root;
pub mod slots;
pub mod special;
mod subtype;
pub mod wrappers;

pub use builtin::Builtin;
pub use create::{most_derived_metaclass, new_class};
pub use layout::{HeapType, Type};
