//! The native modules that talk to the operating system.
//!
//! All of the crate's `unsafe` is in `sys`, which gives the C library safe signatures. `call` turns its results into
//! exceptions and lets other threads run meanwhile.

#[macro_use]
mod constants;

mod arguments;
pub mod call;
mod errno;
pub mod path;
mod posix;
mod signal;
mod sys;
mod thread;
mod time;
pub mod timeout;

use krait_object::NativeModule;

pub const MODULES: &[NativeModule] = &[errno::MODULE, posix::MODULE, signal::MODULE, thread::MODULE, time::MODULE];
