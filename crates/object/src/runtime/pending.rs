//! Work that waits for the running thread to reach a safe point. Loops and calls test one word for all of it.

use std::sync::atomic::{AtomicU32, Ordering};

/// Another thread has waited its interval for the global lock.
pub const LOCK_WANTED: u32 = 1 << 0;
/// A signal has arrived whose Python handler has not run.
pub const SIGNAL: u32 = 1 << 1;
pub const COLLECTION: u32 = 1 << 2;
/// An allocation that could not fail had to draw on the reserve.
pub const OUT_OF_MEMORY: u32 = 1 << 3;
/// The running thread has been sent an exception by another.
pub const ASYNC_EXCEPTION: u32 = 1 << 4;
/// The compiler thread has machine code ready.
pub const MACHINE_CODE: u32 = 1 << 5;

pub static PENDING: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub fn any() -> bool {
    PENDING.load(Ordering::Relaxed) != 0
}

/// Safe in a signal handler and without the global lock.
pub fn request(work: u32) {
    if PENDING.load(Ordering::Relaxed) & work != work {
        PENDING.fetch_or(work, Ordering::Release);
    }
}

/// Whether `work` was requested; the caller then does it.
pub fn claim(work: u32) -> bool {
    PENDING.load(Ordering::Relaxed) & work != 0 && PENDING.fetch_and(!work, Ordering::Acquire) & work != 0
}
