//! Waiting on a word of memory, and threads' names.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use super::{Text, clock, until_nul};

/// Sleep while `word` holds `expected`, until woken, signalled or out of time.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(clock::timespec);
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: both pointers are valid for the call.
    unsafe {
        libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, expected, timeout)
    };
}

/// Wake up to `count` of the threads that sleep on `word`; false if there was none.
pub fn wake(word: &AtomicU32, count: i32) -> bool {
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, count) > 0 }
}

pub fn set_name(name: Text) -> i32 {
    // SAFETY: a C string, of which the kernel takes what fits.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) }
}

pub fn name() -> Vec<u8> {
    let mut name = [0u8; 16];
    // SAFETY: the kernel writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    until_nul(&name).to_vec()
}
