//! Computing on plain bytes while other threads run.

use std::sync::{Mutex, PoisonError};

use krait_object::without_gil;

/// Work on fewer bytes than this is quicker than handing over the global lock.
pub const RELEASE_SIZE: usize = 2048;

/// Do work on `size` bytes, letting other threads run if that is worth it.
pub fn compute<T>(size: usize, work: impl FnOnce() -> T + Send) -> T {
    if size < RELEASE_SIZE { work() } else { without_gil(work) }
}

/// As [`compute`], on state that threads share. No thread waits for it while holding the global lock.
pub fn compute_with<S: Send, T>(state: &Mutex<S>, size: usize, work: impl FnOnce(&mut S) -> T + Send) -> T {
    if size < RELEASE_SIZE
        && let Ok(mut state) = state.try_lock()
    {
        return work(&mut state);
    }
    without_gil(|| work(&mut state.lock().unwrap_or_else(PoisonError::into_inner)))
}
