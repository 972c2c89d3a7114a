//! Starting threads, and waiting for them to end.

use std::cell::{Cell, RefCell};
use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::runtime::gil::{self, Parcel};
use krait_object::runtime::thread;

use super::waiting::Sleepers;
use crate::arguments::Bits;
use crate::call::audit;
use crate::timeout::{self, SECOND};

const DEFAULT_STACK: usize = 8 << 20;
const SMALLEST_REQUEST: usize = 32 << 10;
/// Added to the size that a program asks for: the margin that the interpreter keeps is larger than CPython's.
const STACK_OVERHEAD: usize = 256 << 10;
/// Of which the C library takes this much, for thread-local storage.
const STACK_TAKEN: usize = 32 << 10;

static STACK_SIZE: Global<Cell<usize>> = Global(Cell::new(0));
/// The threads that are running their function.
static COUNT: Global<Cell<usize>> = Global(Cell::new(0));
static RUNNING: Global<RefCell<Vec<Ref<ThreadHandle>>>> = Global(RefCell::new(Vec::new()));
/// How many forks lie between this process and the first.
static GENERATION: Global<Cell<u64>> = Global(Cell::new(0));

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Unstarted,
    Running,
    Done,
}

/// A thread that can be waited for.
#[pyclass(name = "_thread._ThreadHandle")]
#[derive(Default)]
pub struct ThreadHandle {
    #[get]
    ident: Cell<u64>,
    stage: Cell<Stage>,
    delays_exit: Cell<bool>,
    joiners: Sleepers,
    /// With the generation that it was started in.
    os_thread: Cell<Option<(JoinHandle<()>, u64)>>,
}

impl Drop for ThreadHandle {
    fn drop(&mut self) {
        self.take_os_thread();
    }
}

struct Task {
    function: Obj,
    arguments: Ref<Tuple>,
    keywords: Option<Ref<Dict>>,
}

impl Task {
    fn run(self) {
        COUNT.update(|count| count + 1);
        let outcome = self.function.call_with_dict(self.arguments.as_slice(), self.keywords.as_deref());
        if let Err(raised) = outcome.catching(exc::SystemExit) {
            raised.report(|| Ok(format!("Exception ignored in thread started by {}", self.function.repr()?)));
        }
    }
}

impl ThreadHandle {
    fn start(&self, task: Task, is_daemon: bool) -> PyResult<()> {
        if gil::is_finalizing() {
            raise!(PythonFinalizationError, "can't create new thread at interpreter shutdown");
        }
        if self.stage.get() != Stage::Unstarted {
            raise!(RuntimeError, "thread already started");
        }
        let size = if STACK_SIZE.get() == 0 { DEFAULT_STACK } else { STACK_SIZE.get().saturating_add(STACK_OVERHEAD) };
        let parcel = Parcel::new((task, self.to_ref()));
        let body = |(task, handle): (Task, Ref<ThreadHandle>)| {
            task.run();
            handle
        };
        let after = |handle: Ref<ThreadHandle>| {
            COUNT.update(|count| count.saturating_sub(1));
            handle.finish();
        };
        let builder = std::thread::Builder::new().stack_size(size);
        let Ok(os_thread) = builder.spawn(move || gil::run_attached(size - STACK_TAKEN, parcel, body, after)) else {
            raise!(RuntimeError, "can't start new thread");
        };
        // The new thread cannot look at any of this before it gets the global lock.
        self.begin(os_thread.as_pthread_t());
        self.delays_exit.set(!is_daemon);
        self.os_thread.set(Some((os_thread, GENERATION.get())));
        Ok(())
    }

    fn begin(&self, ident: u64) {
        self.ident.set(ident);
        self.stage.set(Stage::Running);
        RUNNING.borrow_mut().push(self.to_ref());
    }

    fn finish(&self) {
        self.stage.set(Stage::Done);
        self.joiners.wake(i32::MAX);
        RUNNING.borrow_mut().retain(|handle| !handle.is(self));
    }

    /// The system's thread, unless it stayed behind in a parent process.
    fn take_os_thread(&self) -> Option<JoinHandle<()>> {
        let (os_thread, generation) = self.os_thread.take()?;
        if generation == GENERATION.get() {
            return Some(os_thread);
        }
        std::mem::forget(os_thread);
        None
    }

    fn is_current(&self) -> bool {
        self.ident.get() == thread::current().ident.get()
    }

    fn check_started(&self) -> PyResult<()> {
        if self.stage.get() == Stage::Unstarted { raise!(RuntimeError, "thread not started") } else { Ok(()) }
    }

    fn wait(&self, timeout: Option<Duration>) -> PyResult<()> {
        self.check_started()?;
        if !self.is_done() && self.is_current() {
            raise!(RuntimeError, "Cannot join current thread");
        }
        if !self.is_done() && gil::is_finalizing() {
            raise!(PythonFinalizationError, "cannot join thread at interpreter shutdown");
        }
        if self.joiners.wait_until(timeout, || self.is_done())?
            && !self.is_current()
            && !gil::is_finalizing()
            && let Some(os_thread) = self.take_os_thread()
        {
            // A panic aborts, so the thread has no failure to pass on.
            without_gil(|| _ = os_thread.join());
        }
        Ok(())
    }
}

#[pymethods]
impl ThreadHandle {
    fn __new__(_class: &Type, _args: Args) -> Ref<ThreadHandle> {
        ThreadHandleFields::default().alloc()
    }

    #[sig(timeout=None, /)]
    fn join(&self, timeout: Option<&Object>) -> PyResult<()> {
        self.wait(timeout.map_or(Ok(None), |timeout| timeout::duration(timeout, SECOND))?)
    }

    fn is_done(&self) -> bool {
        self.stage.get() == Stage::Done
    }

    fn _set_done(&self) -> PyResult<()> {
        self.check_started()?;
        self.take_os_thread();
        self.finish();
        Ok(())
    }

    fn __repr__(&self) -> String {
        format!("<{} object: ident={}>", self.type_name(), self.ident.get())
    }
}

/// Every other thread is gone.
pub fn after_fork_in_child() {
    GENERATION.update(|generation| generation + 1);
    let (current, others): (Vec<_>, _) = RUNNING.take().into_iter().partition(|handle| handle.is_current());
    others.iter().for_each(|handle| handle.stage.set(Stage::Done));
    COUNT.set(0);
    RUNNING.replace(current);
}

#[pyfunctions]
impl Functions {
    /// Call a function in a new thread, and return that thread's identifier.
    fn start_new_thread(function: &Object, args: &Object, kwargs: Option<&Object>) -> PyResult<u64> {
        if !function.is_callable() {
            raise!(TypeError, "first arg must be callable");
        }
        let Some(arguments) = args.downcast::<Tuple>() else { raise!(TypeError, "2nd arg must be a tuple") };
        let keywords = kwargs.map(|kwargs| kwargs.downcast().map(Dict::to_ref));
        if matches!(keywords, Some(None)) {
            raise!(TypeError, "optional 3rd arg must be a dictionary");
        }
        audit("_thread.start_new_thread", (function, args, kwargs))?;
        let task = Task { function: function.to_obj(), arguments: arguments.to_ref(), keywords: keywords.flatten() };
        let handle = ThreadHandleFields::default().alloc();
        handle.start(task, true)?;
        Ok(handle.ident.get())
    }

    /// Call a function in a new thread, and return a handle with which to join it.
    #[sig(function, handle=None, daemon=True)]
    fn start_joinable_thread(function: &Object, handle: Option<&Object>, daemon: bool) -> PyResult<Ref<ThreadHandle>> {
        if !function.is_callable() {
            raise!(TypeError, "thread function must be callable");
        }
        let started = match handle.map(Object::downcast::<ThreadHandle>) {
            Some(Some(handle)) => handle.to_ref(),
            Some(None) => raise!(TypeError, "'handle' must be a _ThreadHandle"),
            None => ThreadHandleFields::default().alloc(),
        };
        audit("_thread.start_joinable_thread", (function, i32::from(daemon), handle))?;
        started.start(Task { function: function.to_obj(), arguments: Tuple::empty(), keywords: None }, daemon)?;
        Ok(started)
    }

    fn _make_thread_handle(ident: &Int) -> PyResult<Ref<ThreadHandle>> {
        // Nothing says when such a thread ends, so its handle is listed only while the program has it.
        RUNNING.borrow_mut().retain(|handle| handle.reference_count() > 1);
        let handle = ThreadHandleFields::default().alloc();
        handle.begin(ident.extract::<Bits>()?.0);
        Ok(handle)
    }

    /// Wait for every other thread that is not a daemon.
    fn _shutdown() {
        let next = || RUNNING.borrow().iter().find(|handle| handle.delays_exit.get() && !handle.is_current()).cloned();
        while let Some(handle) = next() {
            if let Err(raised) = handle.wait(None) {
                return raised.report(|| Ok("Exception ignored while joining a thread in _thread._shutdown()".into()));
            }
        }
    }

    fn _count() -> usize {
        COUNT.get()
    }

    /// Set the size of new threads' stacks, and return the previous size; 0 is the default.
    #[sig(size=0, /)]
    fn stack_size(size: isize) -> PyResult<usize> {
        match usize::try_from(size) {
            Err(_) => raise!(ValueError, "size must be 0 or a positive value"),
            Ok(1..SMALLEST_REQUEST) => raise!(ValueError, "size not valid: {size} bytes"),
            Ok(size) => Ok(STACK_SIZE.replace(size)),
        }
    }
}
