//! The virtual machine: everything between a code object and its result.
//!
//! - [`program`]: bytecode translated to register ops.
//! - [`interpreter`]: the loop that runs them, with its inline [`cache`]s.
//! - [`operations`]: the meaning of each op beyond its fast path, shared with machine code.
//! - [`frame`], [`generator`] and [`objects`]: calls in progress, and the types that belong to them.
//! - [`compile`], [`marshal`] and [`import`]: where code objects come from.
//! - [`lifetime`]: starting the interpreter from a [`config`], and shutting it down.
//! - [`tier`]: the one trait through which the JIT is reached.

pub mod cache;
pub mod compile;
pub mod config;
pub mod frame;
pub mod generator;
pub mod import;
pub mod interpreter;
pub mod lifetime;
pub mod marshal;
pub mod objects;
pub mod operations;
pub mod pending;
pub mod program;
pub mod report;
pub mod state;
pub mod tier;

pub use frame::Frame;
pub use interpreter::evaluate;
pub use objects::code::{Code, CodeParts};
pub use objects::function::Function;
