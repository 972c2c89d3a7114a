//! What can be done to any object, as methods of [`Object`](crate::Object) that dispatch through its type's slots.

pub mod attribute;
mod call;
mod compare;
mod instance_check;
mod items;
mod iteration;
mod number;
pub mod reduce;
pub mod suggestion;
mod text;

pub use compare::CompareOp;
pub use iteration::Iter;
pub use number::{BinaryOp, UnaryOp};
