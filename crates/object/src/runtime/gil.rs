//! The global interpreter lock, and the threads that take turns with it.
//!
//! Waiting threads are served in order. The first in line asks the holder to let go once it has waited a switch
//! interval; the holder notices at its next check for [`pending`] work and joins the back of the line.

use std::cell::Cell;
use std::ptr::null;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::pending;
use super::thread::{self, CURRENT, STACK_LIMIT, THREADS, ThreadState};
use crate::Global;

#[derive(Default)]
struct Line {
    next_ticket: u64,
    serving: u64,
}

#[derive(Default)]
struct Lock {
    line: Mutex<Line>,
    turn: Condvar,
}

/// Behind a pointer so that a forked child can start with a new one.
static LOCK: AtomicPtr<Lock> = AtomicPtr::new(std::ptr::null_mut());
static SWITCH_INTERVAL_MICROSECONDS: AtomicU64 = AtomicU64::new(5000);
/// Once set, only this thread may run Python code.
static FINALIZING: Global<Cell<*const ThreadState>> = Global(Cell::new(null()));
static SERIALS: Global<Cell<u64>> = Global(Cell::new(0));

thread_local! {
    /// The calling thread's state if it is a Python thread, and whether it holds the lock.
    static OWN: Cell<(*const ThreadState, bool)> = const { Cell::new((null(), false)) };
}

fn lock() -> (&'static Lock, MutexGuard<'static, Line>) {
    // SAFETY: set at boot, and never freed.
    let lock = unsafe { &*LOCK.load(Ordering::Acquire) };
    (lock, lock.line.lock().unwrap_or_else(PoisonError::into_inner))
}

fn new_lock_held() {
    let lock = Box::leak(Box::<Lock>::default());
    lock.line = Mutex::new(Line { next_ticket: 1, serving: 0 });
    LOCK.store(lock, Ordering::Release);
}

fn make_current(state: &ThreadState) {
    CURRENT.set(state);
    OWN.set((state, true));
    STACK_LIMIT.set(state.stack_limit.get());
    if state.async_exception.is_set() {
        pending::request(pending::ASYNC_EXCEPTION);
    }
}

/// Wait for the lock, and make `state` the running thread.
///
/// # Safety
/// `state` must be the calling thread's, and the thread must not hold the lock.
pub unsafe fn acquire(state: *const ThreadState) {
    let (lock, mut line) = lock();
    let ticket = line.next_ticket;
    line.next_ticket += 1;
    while line.serving != ticket {
        let waited;
        (line, waited) = lock.turn.wait_timeout(line, switch_interval()).unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() && line.serving + 1 == ticket {
            pending::request(pending::LOCK_WANTED);
        }
    }
    pending::claim(pending::LOCK_WANTED);
    drop(line);
    if !FINALIZING.get().is_null() && FINALIZING.get() != state {
        // SAFETY: this thread touches nothing more.
        unsafe { release() };
        loop {
            std::thread::park();
        }
    }
    // SAFETY: the caller's promise.
    make_current(unsafe { &*state });
    if signals_wait_for_main() && thread::is_main() {
        pending::request(pending::SIGNAL);
    }
}

/// Let go of the lock, and return the state with which to take it back.
///
/// # Safety
/// The thread must hold the lock, and use no object until it has it again.
pub unsafe fn release() -> *const ThreadState {
    let state = CURRENT.replace(null());
    OWN.set((state, false));
    let (lock, mut line) = lock();
    line.serving += 1;
    if line.serving != line.next_ticket {
        lock.turn.notify_all();
    }
    state
}

static SIGNALS_WAIT: Global<Cell<bool>> = Global(Cell::new(false));

fn signals_wait_for_main() -> bool {
    SIGNALS_WAIT.get()
}

/// Whether this thread should now run signal handlers. On any but the main thread, they are left for that one.
pub fn claim_signals() -> bool {
    let arrived = pending::claim(pending::SIGNAL);
    if arrived {
        SIGNALS_WAIT.set(!thread::is_main());
    }
    arrived && !SIGNALS_WAIT.get()
}

/// Let other threads run Python code while `blocking`, which must not touch any object, waits or computes. `errno`
/// survives the return.
pub fn without_gil<T>(blocking: impl FnOnce() -> T + Send) -> T {
    // SAFETY: `Send` keeps objects out of the closure.
    unsafe {
        let state = release();
        let result = blocking();
        let errno = *libc::__errno_location();
        acquire(state);
        *libc::__errno_location() = errno;
        result
    }
}

pub fn switch_interval() -> Duration {
    Duration::from_micros(SWITCH_INTERVAL_MICROSECONDS.load(Ordering::Relaxed))
}

pub fn set_switch_interval(interval: Duration) {
    SWITCH_INTERVAL_MICROSECONDS.store(interval.as_micros().clamp(1, u32::MAX.into()) as u64, Ordering::Relaxed);
}

fn enlist(state: &ThreadState) {
    SERIALS.update(|serial| serial + 1);
    state.serial.set(SERIALS.get());
    THREADS.borrow_mut().push(state);
}

pub(crate) fn attach_main_thread() {
    const ASSUMED_STACK: u64 = 64 << 20;
    // What lies above us on the stack: arguments, environment and the callers.
    const ALREADY_USED: u64 = 256 << 10;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: a valid resource and destination.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    let size = limit.rlim_cur.min(ASSUMED_STACK);
    let state = Box::leak(ThreadState::new((size - ALREADY_USED.min(size / 4)) as usize));
    new_lock_held();
    make_current(state);
    enlist(state);
}

/// Objects on their way to a new thread, which opens the parcel once it holds the lock.
pub struct Parcel<T>(T);

// SAFETY: only `run_attached` opens it, under the lock.
unsafe impl<T> Send for Parcel<T> {}

impl<T> Parcel<T> {
    pub fn new(content: T) -> Parcel<T> {
        Parcel(content)
    }
}

/// Make the calling thread, which has just started with `stack_size` bytes of stack, a Python thread while `body`
/// runs. `after` runs, still under the lock, once the thread's own objects have been dropped.
pub fn run_attached<T, U>(stack_size: usize, parcel: Parcel<T>, body: impl FnOnce(T) -> U, after: impl FnOnce(U)) {
    let state = ThreadState::new(stack_size);
    // SAFETY: the state is this thread's, and outlives its place on the list.
    unsafe {
        acquire(&*state);
        state.set_recursion_limit((*THREADS.borrow()[0]).recursion_limit.get());
        enlist(&state);
        let outcome = body(parcel.0);
        state.clear();
        after(outcome);
        state.clear();
        while let Some(chunk) = state.frame_chunk.get().cast::<*mut libc::c_void>().as_ref() {
            libc::free(state.frame_chunk.replace(*chunk));
        }
        THREADS.borrow_mut().retain(|&thread| !std::ptr::eq(thread, &*state));
        release();
    }
    OWN.take();
}

/// Run `body` under the lock, on any thread that C code may call back from.
pub fn with_gil(body: impl FnOnce()) {
    const ASSUMED_STACK: usize = 1 << 20;
    match OWN.get() {
        (_, true) => body(),
        (state, false) if state.is_null() => run_attached(ASSUMED_STACK, Parcel::new(()), |()| body(), drop),
        // SAFETY: the state is this thread's, and the lock is left as it was found.
        (state, false) => unsafe {
            acquire(state);
            body();
            release();
        },
    }
}

/// In the child of a `fork`: the calling thread is the only one, and the main one.
pub fn after_fork_in_child() {
    new_lock_held();
    pending::claim(pending::LOCK_WANTED);
    thread::current().identify();
    *THREADS.borrow_mut() = vec![CURRENT.get()];
}

/// From now on any other thread that asks for the lock waits for ever.
pub fn begin_finalizing() {
    FINALIZING.set(CURRENT.get());
}

pub fn is_finalizing() -> bool {
    !FINALIZING.get().is_null()
}
