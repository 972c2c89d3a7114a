//! The lock that keeps one thread at a time in a buffered stream.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::thread::Thread;

use krait_object::prelude::*;
use krait_object::runtime::{gil, thread};

/// The global lock guards these fields, so the lock costs nothing until two threads meet. It passes straight to the
/// next waiter: otherwise a thread that prints in a loop would take it back every time.
#[derive(Default)]
pub struct Lock {
    owner: Cell<Option<usize>>,
    waiters: RefCell<VecDeque<(usize, Thread)>>,
}

pub struct Held<'a>(&'a Lock);

fn identity(state: &thread::ThreadState) -> usize {
    std::ptr::from_ref(state).addr()
}

/// Whether that thread can run again. After a `fork`, or during finalisation, it cannot.
fn can_run(owner: usize) -> bool {
    let mut exists = false;
    thread::for_each(|state| exists |= identity(state) == owner);
    exists && !gil::is_finalizing()
}

impl Lock {
    #[inline]
    pub fn is_free(&self) -> bool {
        self.owner.get().is_none()
    }

    pub fn acquire(&self, stream: &Object) -> PyResult<Held<'_>> {
        let this = identity(thread::current());
        match self.owner.get() {
            Some(owner) if owner == this => raise!(RuntimeError, "reentrant call inside {}", stream.repr()?),
            Some(owner) if can_run(owner) => {
                self.waiters.borrow_mut().push_back((this, std::thread::current()));
                while self.owner.get() != Some(this) {
                    without_gil(std::thread::park);
                }
            }
            _ => self.owner.set(Some(this)),
        }
        Ok(Held(self))
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let mut waiters = self.0.waiters.borrow_mut();
        let next = std::iter::from_fn(|| waiters.pop_front()).find(|(waiter, _)| can_run(*waiter));
        self.0.owner.set(next.inspect(|(_, thread)| thread.unpark()).map(|(waiter, _)| waiter));
    }
}
