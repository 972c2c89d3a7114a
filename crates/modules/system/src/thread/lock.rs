//! `lock` and `RLock`.

use std::cell::Cell;
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::runtime::thread;

use super::waiting::Mutex;
use crate::arguments::Bits;
use crate::timeout::{SECOND, nanoseconds};

/// How long an `acquire` may wait.
#[inline]
fn patience(blocking: bool, timeout: Option<&Object>) -> PyResult<Option<Duration>> {
    const UNSET: i64 = -SECOND;
    match timeout.map_or(Ok(UNSET), |timeout| nanoseconds(timeout, SECOND))? {
        UNSET => Ok((!blocking).then_some(Duration::ZERO)),
        _ if !blocking => raise!(ValueError, "can't specify a timeout for a non-blocking call"),
        ..0 => raise!(ValueError, "timeout value must be a non-negative number"),
        timeout => Ok(Some(Duration::from_nanos(timeout as u64))),
    }
}

fn describe(mutex: &Mutex) -> &'static str {
    if mutex.is_locked() { "locked" } else { "unlocked" }
}

/// A lock that one thread holds at a time, and that any may release.
#[pyclass(name = "_thread.lock", doc, weakref)]
#[derive(Default)]
pub struct Lock {
    #[untraced]
    mutex: Mutex,
}

impl Lock {
    pub fn unlocked() -> Ref<Lock> {
        LockFields::default().alloc()
    }
}

#[pymethods]
impl Lock {
    fn __new__(_class: &Type) -> Ref<Lock> {
        Lock::unlocked()
    }

    /// Take the lock, and return whether that succeeded.
    #[sig(blocking=True, timeout=_)]
    fn acquire(&self, blocking: bool, timeout: Option<&Object>) -> PyResult<bool> {
        self.mutex.acquire(patience(blocking, timeout)?)
    }

    /// Let go of the lock.
    fn release(&self) -> PyResult<()> {
        if !self.mutex.is_held() {
            raise!(RuntimeError, "release unlocked lock");
        }
        self.mutex.release();
        Ok(())
    }

    /// Return whether the lock is taken.
    fn locked(&self) -> bool {
        self.mutex.is_locked()
    }

    #[sig(blocking=True, timeout=_)]
    fn acquire_lock(&self, blocking: bool, timeout: Option<&Object>) -> PyResult<bool> {
        self.acquire(blocking, timeout)
    }

    fn release_lock(&self) -> PyResult<()> {
        self.release()
    }

    fn locked_lock(&self) -> bool {
        self.locked()
    }

    #[sig(blocking=True, timeout=_)]
    fn __enter__(&self, blocking: bool, timeout: Option<&Object>) -> PyResult<bool> {
        self.acquire(blocking, timeout)
    }

    #[sig(*args)]
    fn __exit__(&self, _args: &[&Object]) -> PyResult<()> {
        self.release()
    }

    fn _at_fork_reinit(&self) {
        self.mutex.reset();
    }

    fn __repr__(&self) -> String {
        format!("<{} {} object at {:#x}>", describe(&self.mutex), self.type_name(), self.id())
    }
}

/// A lock that its owner may take again, and must release as many times.
#[pyclass(name = "_thread.RLock", doc, weakref, subclassable)]
#[derive(Default)]
pub struct RLock {
    #[untraced]
    mutex: Mutex,
    owner: Cell<u64>,
    depth: Cell<u64>,
}

impl RLock {
    fn check_owned(&self) -> PyResult<()> {
        if self._is_owned() { Ok(()) } else { raise!(RuntimeError, "cannot release un-acquired lock") }
    }
}

#[pymethods]
impl RLock {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<RLock>> {
        RLockFields::default().alloc_as(class)
    }

    /// Take the lock, and return whether that succeeded.
    #[sig(blocking=True, timeout=_)]
    fn acquire(&self, blocking: bool, timeout: Option<&Object>) -> PyResult<bool> {
        let timeout = patience(blocking, timeout)?;
        if !self._is_owned() && !self.mutex.acquire(timeout)? {
            return Ok(false);
        }
        self.owner.set(thread::current().ident.get());
        self.depth.update(|depth| depth.saturating_add(1));
        Ok(true)
    }

    /// Undo one acquire.
    fn release(&self) -> PyResult<()> {
        self.check_owned()?;
        self.depth.update(|depth| depth.saturating_sub(1));
        if self.depth.get() == 0 {
            self.owner.set(0);
            self.mutex.release();
        }
        Ok(())
    }

    /// Return whether the lock is taken.
    fn locked(&self) -> bool {
        self.mutex.is_locked()
    }

    #[sig(blocking=True, timeout=_)]
    fn __enter__(&self, blocking: bool, timeout: Option<&Object>) -> PyResult<bool> {
        self.acquire(blocking, timeout)
    }

    #[sig(*args)]
    fn __exit__(&self, _args: &[&Object]) -> PyResult<()> {
        self.release()
    }

    fn _is_owned(&self) -> bool {
        self.owner.get() == thread::current().ident.get()
    }

    fn _recursion_count(&self) -> u64 {
        if self._is_owned() { self.depth.get() } else { 0 }
    }

    fn _release_save(&self) -> PyResult<(u64, u64)> {
        self.check_owned()?;
        self.mutex.release();
        Ok((self.depth.take(), self.owner.take()))
    }

    fn _acquire_restore(&self, state: &Tuple) -> PyResult<()> {
        let [depth, owner] = state.as_slice() else { raise!(TypeError, "the state must be a pair") };
        let (Bits(depth), Bits(owner)) = (depth.extract()?, owner.extract()?);
        // A condition must get its lock back, whatever a signal handler would raise.
        self.mutex.wait(None, || Ok(()))?;
        self.depth.set(depth);
        self.owner.set(owner);
        Ok(())
    }

    fn _at_fork_reinit(&self) {
        self.mutex.reset();
        self.owner.set(0);
        self.depth.set(0);
    }

    fn __repr__(&self) -> String {
        let (state, owner, depth) = (describe(&self.mutex), self.owner.get(), self.depth.get());
        format!("<{state} {} object owner={owner} count={depth} at {:#x}>", self.type_name(), self.id())
    }
}
