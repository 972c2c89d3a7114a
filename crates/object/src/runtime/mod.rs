//! The state of running Python code that objects need: threads, their lock, and the exception in flight.

pub mod error;
pub mod gil;
pub mod hooks;
pub mod pending;
pub mod thread;
