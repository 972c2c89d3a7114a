//! Named semaphores and named memory, which processes share.

use libc::{sem_t, timespec};

use super::Text;

// SAFETY: the signatures are C's, and no pointer is kept.
unsafe extern "C" {
    pub safe fn sem_unlink(name: Text) -> i32;
    pub safe fn shm_open(name: Text, flags: i32, mode: u32) -> i32;
    pub safe fn shm_unlink(name: Text) -> i32;
}

/// An open semaphore.
pub struct Semaphore(*mut sem_t);

// SAFETY: a semaphore is made for use by several threads.
unsafe impl Sync for Semaphore {}

impl Semaphore {
    /// Open one that exists or, given a value, make a new one. `None` leaves `errno` set.
    pub fn open(name: Text, value: Option<u32>) -> Option<Semaphore> {
        let flags = if value.is_some() { libc::O_CREAT | libc::O_EXCL } else { 0 };
        // SAFETY: a C string, then the mode and the value that creating takes.
        let handle = unsafe { libc::sem_open(name.as_ptr(), flags, 0o600, value.unwrap_or(0)) };
        (handle != libc::SEM_FAILED).then(|| Semaphore(handle))
    }

    pub fn address(&self) -> usize {
        self.0.addr()
    }

    pub fn try_wait(&self) -> i32 {
        // SAFETY: it is open.
        unsafe { libc::sem_trywait(self.0) }
    }

    /// `until` is on the real-time clock.
    pub fn wait(&self, until: Option<&timespec>) -> i32 {
        // SAFETY: it is open.
        unsafe { until.map_or_else(|| libc::sem_wait(self.0), |until| libc::sem_timedwait(self.0, until)) }
    }

    pub fn post(&self) -> i32 {
        // SAFETY: it is open.
        unsafe { libc::sem_post(self.0) }
    }

    pub fn value(&self) -> i32 {
        let mut value = 0;
        // SAFETY: it is open, so the call cannot fail.
        unsafe { libc::sem_getvalue(self.0, &mut value) };
        value
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: it is open, and nothing uses it after this.
        unsafe { libc::sem_close(self.0) };
    }
}
