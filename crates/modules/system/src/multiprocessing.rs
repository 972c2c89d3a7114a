//! `_multiprocessing` and `_posixshmem`: the locks and the memory that processes share.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::runtime::thread;
use libc::timespec;

use crate::call::{Status, attempt, last_error, os_error, succeed};
use crate::path::{OsText, Path};
use crate::sys::semaphores::{self, Semaphore};
use crate::sys::{Zeroed, clock};
use crate::timeout::{from_nanoseconds, to_nanoseconds};

pub const MODULE: NativeModule = NativeModule { name: "_multiprocessing", doc: "Locks that processes share.", init };

pub const SHARED_MEMORY: NativeModule = NativeModule {
    name: "_posixshmem",
    doc: "Named memory that processes share.",
    init: |module| module.add_functions(SharedMemory::FUNCTIONS),
};

/// The `kind` of a lock that its holder may take again.
const RECURSIVE: i32 = 0;

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    module.add_class::<SemLock>()?;
    let flags = Dict::new();
    flags.set_str("HAVE_SEM_OPEN", 1)?;
    flags.set_str("HAVE_SEM_TIMEDWAIT", 1)?;
    module.add("flags", flags)
}

fn moment_after(seconds: f64) -> timespec {
    let mut now = timespec::zeroed();
    clock::clock_gettime(libc::CLOCK_REALTIME, &mut now);
    from_nanoseconds((to_nanoseconds(now) as i64).saturating_add((seconds.max(0.0) * 1e9).ceil() as i64))
}

/// A semaphore or a lock that processes share.
#[pyclass(name = "_multiprocessing.SemLock", doc, subclassable)]
struct SemLock {
    semaphore: Semaphore,
    #[get]
    kind: i32,
    #[get]
    maxvalue: i32,
    #[get]
    name: Option<String>,
    /// How many more times this process has acquired it than released it.
    count: Cell<i32>,
    last_holder: Cell<u64>,
}

impl SemLock {
    fn wrap(class: &Type, semaphore: Semaphore, kind: i32, maxvalue: i32, name: Option<&str>) -> PyResult<Ref<Self>> {
        let (name, count, last_holder) = (name.map(str::to_owned), Cell::new(0), Cell::new(0));
        SemLockFields { semaphore, kind, maxvalue, name, count, last_holder }.alloc_as(class)
    }

    /// Take one from the semaphore; false if it stays at zero for too long.
    fn take(&self, block: bool, timeout: Option<f64>) -> PyResult<bool> {
        let (semaphore, mut outcome) = (&self.semaphore, self.semaphore.try_wait().or_errno());
        if block && outcome.is_err() {
            let until = timeout.map(moment_after);
            outcome = attempt(|| semaphore.wait(until.as_ref()))?;
        }
        match outcome {
            Ok(_) => Ok(true),
            Err(libc::EAGAIN | libc::ETIMEDOUT) => Ok(false),
            Err(code) => Err(os_error(code, None)),
        }
    }
}

#[pymethods]
impl SemLock {
    #[constant]
    #[name("SEM_VALUE_MAX")]
    fn greatest_value() -> i32 {
        i32::MAX
    }

    #[sig(kind, value, maxvalue, name, unlink)]
    fn __new__(class: &Type, kind: i32, value: i32, maxvalue: i32, name: &str, unlink: bool) -> PyResult<Ref<SemLock>> {
        if !(0..=1).contains(&kind) {
            raise!(ValueError, "unrecognized kind");
        }
        let encoded = OsText::new(name)?;
        let semaphore = Semaphore::open(encoded.text(), Some(value as u32)).ok_or_else(last_error)?;
        if unlink {
            succeed(semaphores::sem_unlink(encoded.text()))?;
        }
        SemLock::wrap(class, semaphore, kind, maxvalue, (!unlink).then_some(name))
    }

    /// Open another process's semaphore. Only its name can identify it here: the handle is an address there.
    #[classmethod]
    fn _rebuild(class: &Type, _handle: usize, kind: i32, maxvalue: i32, name: &str) -> PyResult<Ref<SemLock>> {
        let semaphore = Semaphore::open(OsText::new(name)?.text(), None).ok_or_else(last_error)?;
        SemLock::wrap(class, semaphore, kind, maxvalue, Some(name))
    }

    #[getter]
    fn handle(&self) -> usize {
        self.semaphore.address()
    }

    /// Acquire it, and tell whether that happened in time.
    #[sig(block=True, timeout=None)]
    fn acquire(&self, block: bool, timeout: Option<f64>) -> PyResult<bool> {
        let is_acquired = (self.kind == RECURSIVE && self._is_mine()) || self.take(block, timeout)?;
        if is_acquired {
            self.count.update(|count| count.wrapping_add(1));
            self.last_holder.set(thread::current().ident.get());
        }
        Ok(is_acquired)
    }

    /// Release it.
    fn release(&self) -> PyResult<()> {
        let is_recursive = self.kind == RECURSIVE;
        if is_recursive && !self._is_mine() {
            raise!(AssertionError, "attempt to release recursive lock not owned by thread");
        }
        if !is_recursive && self.semaphore.value() >= self.maxvalue {
            raise!(ValueError, "semaphore or lock released too many times");
        }
        if !is_recursive || self.count.get() == 1 {
            succeed(self.semaphore.post())?;
        }
        self.count.update(|count| count.wrapping_sub(1));
        Ok(())
    }

    fn __enter__(&self) -> PyResult<bool> {
        self.acquire(true, None)
    }

    #[sig(*args)]
    fn __exit__(&self, _args: &[&Object]) -> PyResult<()> {
        self.release()
    }

    fn _count(&self) -> i32 {
        self.count.get()
    }

    fn _is_mine(&self) -> bool {
        self.count.get() > 0 && self.last_holder.get() == thread::current().ident.get()
    }

    fn _get_value(&self) -> i32 {
        self.semaphore.value()
    }

    fn _is_zero(&self) -> bool {
        self.semaphore.value() == 0
    }

    fn _after_fork(&self) {
        self.count.set(0);
    }
}

#[pyfunctions]
impl Functions {
    /// Remove a semaphore's name.
    fn sem_unlink(name: &str) -> PyResult<()> {
        succeed(semaphores::sem_unlink(OsText::new(name)?.text()))
    }
}

#[pyfunctions]
impl SharedMemory {
    /// Open a named piece of memory, and return its descriptor.
    #[sig(path, flags, mode = 0o777)]
    fn shm_open(path: Path, flags: i32, mode: u32) -> PyResult<i32> {
        path.call(|name| semaphores::shm_open(name, flags, mode))
    }

    /// Remove the name of a piece of memory.
    fn shm_unlink(path: Path) -> PyResult<()> {
        path.call(|name| semaphores::shm_unlink(name)).map(drop)
    }
}
