//! What Python threads wait on. The global lock guards all of the state, so only sleeping and waking cost anything.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::runtime::hooks::check_signals;

use crate::sys::threads;
use crate::timeout::Deadline;

/// A place where threads sleep until something changes.
#[derive(Default)]
pub struct Sleepers {
    /// Changes at each wake-up, so that a thread on its way to sleep cannot miss one.
    epoch: AtomicU32,
    count: Cell<u32>,
}

impl Sleepers {
    /// Return when woken, signalled or out of time, and perhaps for no reason.
    pub fn sleep(&self, deadline: Deadline) {
        let (word, epoch) = (&self.epoch, self.epoch.load(Relaxed));
        self.count.update(|count| count + 1);
        without_gil(|| threads::wait(word, epoch, deadline.left()));
        self.count.update(|count| count - 1);
    }

    /// Whether any thread was asleep.
    pub fn wake(&self, how_many: i32) -> bool {
        if self.count.get() == 0 {
            return false;
        }
        self.epoch.fetch_add(1, Relaxed);
        threads::wake(&self.epoch, how_many)
    }

    /// Sleep, running signal handlers, until `is_ready`; false after the timeout.
    pub fn wait_until(&self, timeout: Option<Duration>, is_ready: impl Fn() -> bool) -> PyResult<bool> {
        let deadline = Deadline::after(timeout);
        loop {
            check_signals()?;
            if is_ready() || deadline.has_passed() {
                return Ok(is_ready());
            }
            self.sleep(deadline);
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Free,
    Held,
    /// Released, but only to a thread that has been waiting.
    Reserved,
}

/// A lock that any thread may release.
///
/// A running thread may take it ahead of a woken one, which saves a switch of threads at each use. Once that has
/// happened to a waiter, the next release reserves the lock for it.
#[derive(Default)]
pub struct Mutex {
    state: Cell<State>,
    /// There are sleepers, and none has been woken yet. One that resumes sets this again for the others.
    owes_wake: Cell<bool>,
    has_passed_over: Cell<bool>,
    sleepers: Sleepers,
}

impl Mutex {
    pub fn is_locked(&self) -> bool {
        self.state.get() != State::Free
    }

    pub fn is_held(&self) -> bool {
        self.state.get() == State::Held
    }

    /// False after the timeout.
    #[inline]
    pub fn acquire(&self, timeout: Option<Duration>) -> PyResult<bool> {
        if self.is_locked() {
            return self.wait(timeout, check_signals);
        }
        self.state.set(State::Held);
        Ok(true)
    }

    /// Wait for the lock, calling `on_wake` each time that it turns out to be taken.
    #[cold]
    pub fn wait(&self, timeout: Option<Duration>, on_wake: fn() -> PyResult<()>) -> PyResult<bool> {
        if self.is_locked() && timeout == Some(Duration::ZERO) {
            return Ok(false);
        }
        let deadline = Deadline::after(timeout);
        while self.is_locked() {
            self.owes_wake.set(true);
            self.sleepers.sleep(deadline);
            self.owes_wake.set(self.sleepers.count.get() > 0);
            if !self.is_held() {
                break;
            }
            if deadline.has_passed() {
                return Ok(false);
            }
            self.has_passed_over.set(true);
            on_wake()?;
        }
        self.state.set(State::Held);
        Ok(true)
    }

    #[inline]
    pub fn release(&self) {
        let is_reserved = self.owes_wake.take() && self.sleepers.wake(1) && self.has_passed_over.take();
        self.state.set(if is_reserved { State::Reserved } else { State::Free });
    }

    /// In the child of a `fork`, where whoever held it is gone.
    pub fn reset(&self) {
        self.state.set(State::Free);
    }
}
