//! The native modules that talk to the operating system.
//!
//! All of the crate's `unsafe` is in `sys`, which gives the C library safe signatures. `call` turns its results into
//! exceptions and lets other threads run meanwhile.

#[macro_use]
mod constants;

mod accounts;
mod arguments;
pub mod call;
mod errno;
mod fcntl;
mod locale;
mod mmap;
mod multiprocessing;
pub mod path;
mod posix;
mod queue;
mod resource;
mod select;
mod signal;
mod socket;
mod stat;
mod subprocess;
mod sys;
mod termios;
mod thread;
mod time;
pub mod timeout;

use krait_object::NativeModule;

pub const MODULES: &[NativeModule] = &[
    accounts::GROUPS,
    accounts::USERS,
    errno::MODULE,
    fcntl::MODULE,
    locale::MODULE,
    mmap::MODULE,
    multiprocessing::MODULE,
    multiprocessing::SHARED_MEMORY,
    posix::MODULE,
    queue::MODULE,
    resource::MODULE,
    select::MODULE,
    signal::MODULE,
    socket::MODULE,
    stat::MODULE,
    subprocess::MODULE,
    termios::MODULE,
    thread::MODULE,
    time::MODULE,
];
