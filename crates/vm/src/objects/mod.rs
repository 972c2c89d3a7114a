//! The built-in types that belong to running code.

pub mod code;
mod code_methods;
pub mod function;
pub mod super_proxy;
pub mod template;
pub mod traceback;
