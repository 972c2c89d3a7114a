//! The state of one Python thread, and the guards against running out of native stack.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::null;

use crate::{BaseException, Dict, Field, Global, Object, PyResult, Ref};

/// Stack that is never used up by recursion, so that the deepest call can still do its work.
const STACK_MARGIN: usize = 96 << 10;
const FINALIZER_STACK: usize = 32 << 10;
/// Python threads must have at least this much native stack.
pub const SMALLEST_STACK: usize = 256 << 10;
pub const DEFAULT_RECURSION_LIMIT: i32 = 1000;

/// One level of the stack of exceptions being handled: a thread has one, and so has each running generator.
#[repr(C)]
#[derive(Default)]
pub struct Handling {
    /// An exception, or empty or `None` for none.
    pub value: Field,
    pub outer: Cell<*const Handling>,
}

/// Starts as CPython's `PyThreadState`, up to `base_handling`.
#[repr(C)]
#[derive(Default)]
pub struct ThreadState {
    _links_and_status: [u32; 12],
    /// Python calls that may still start before a `RecursionError`.
    pub calls_left: Cell<i32>,
    pub recursion_limit: Cell<i32>,
    _recursion_headroom: i32,
    /// Non-zero inside a trace or profile function.
    pub tracing: Cell<i32>,
    _what_event: i32,
    /// The interpreter's innermost frame.
    pub frame: Cell<*mut c_void>,
    _c_tracers: [usize; 2],
    pub profiler: Field,
    pub tracer: Field,
    pub(super) raised: Field<BaseException>,
    pub handling: Cell<*const Handling>,
    /// State that modules keep for each thread.
    pub dict: Field<Dict>,
    _gilstate_counter: i32,
    pub async_exception: Field,
    pub ident: Cell<u64>,
    pub native_id: Cell<u64>,
    _delete_later_and_critical_section: [usize; 2],
    pub coroutine_origin_depth: Cell<i32>,
    pub async_generator_first_iter: Field,
    pub async_generator_finalizer: Field,
    /// The current `contextvars.Context`, and a number that changes whenever it does.
    pub context: Field,
    pub context_version: Cell<u64>,
    /// Never reused, unlike `ident`.
    pub serial: Cell<u64>,
    /// The interpreter's first chunk of frames, which starts with a pointer to the next, and its first free byte.
    pub frame_chunk: Cell<*mut c_void>,
    pub frame_top: Cell<*mut u8>,
    _frame_limit: usize,
    base_handling: Handling,

    pub(super) stack_limit: Cell<usize>,
    in_repr: RefCell<Vec<usize>>,
}

pub static CURRENT: Global<Cell<*const ThreadState>> = Global(Cell::new(null()));
/// The running thread's `stack_limit`.
pub static STACK_LIMIT: Global<Cell<usize>> = Global(Cell::new(0));
pub(super) static THREADS: Global<RefCell<Vec<*const ThreadState>>> = Global(RefCell::new(Vec::new()));

/// The state of the running thread. It lasts as long as the thread runs Python code.
#[inline(always)]
pub fn current() -> &'static ThreadState {
    debug_assert!(!CURRENT.get().is_null(), "an object was used without the global lock");
    // SAFETY: whoever holds the lock has set it.
    unsafe { &*CURRENT.get() }
}

/// Call `act`, which must run no Python code, on each thread's state, the main thread's first.
pub fn for_each(mut act: impl FnMut(&ThreadState)) {
    // SAFETY: a thread leaves the list before its state is freed.
    THREADS.borrow().iter().for_each(|&thread| act(unsafe { &*thread }));
}

pub fn is_main() -> bool {
    THREADS.borrow().first() == Some(&CURRENT.get())
}

impl ThreadState {
    /// The state for the calling thread, which has `stack_size` bytes of stack from about here.
    pub(super) fn new(stack_size: usize) -> Box<ThreadState> {
        let state = Box::<ThreadState>::default();
        state.handling.set(&state.base_handling);
        state.recursion_limit.set(DEFAULT_RECURSION_LIMIT);
        state.calls_left.set(DEFAULT_RECURSION_LIMIT);
        state.stack_limit.set(stack_position().saturating_sub(stack_size) + STACK_MARGIN.min(stack_size / 2));
        state.identify();
        state
    }

    pub(super) fn identify(&self) {
        // SAFETY: neither call can fail.
        unsafe {
            self.ident.set(libc::pthread_self());
            self.native_id.set(libc::gettid() as u64);
        }
    }

    /// Drop every object that the thread owns.
    pub fn clear(&self) {
        self.dict.clear();
        self.raised.clear();
        let Self { profiler, tracer, async_exception, context, .. } = self;
        let hooks = [&self.async_generator_first_iter, &self.async_generator_finalizer];
        [profiler, tracer, async_exception, context, &self.base_handling.value]
            .into_iter()
            .chain(hooks)
            .for_each(Field::clear);
    }

    /// The innermost level of exception handling.
    #[inline]
    pub fn handling(&self) -> &Handling {
        // SAFETY: a generator unlinks its level before it stops running.
        unsafe { &*self.handling.get() }
    }

    /// What `sys.exception()` returns.
    pub fn handled_exception(&self) -> Option<Ref<BaseException>> {
        // SAFETY: as in `handling`.
        let mut levels = std::iter::successors(Some(self.handling()), |level| unsafe { level.outer.get().as_ref() });
        levels.find_map(|level| level.value.get()?.downcast_into().ok())
    }

    pub fn set_recursion_limit(&self, limit: i32) {
        let depth = self.recursion_limit.replace(limit) - self.calls_left.get();
        self.calls_left.set(limit - depth);
    }
}

#[inline(always)]
fn stack_position() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

#[inline(always)]
pub fn stack_is_exhausted() -> bool {
    stack_position() < STACK_LIMIT.get()
}

/// Whether at least this many times the stack that a finaliser may need is left.
#[inline(always)]
pub(crate) fn has_room_for_finalizers(count: usize) -> bool {
    stack_left() > count * FINALIZER_STACK
}

/// Bytes of native stack that recursion may still use.
#[inline(always)]
pub fn stack_left() -> usize {
    stack_position().saturating_sub(STACK_LIMIT.get())
}

/// Raise `RecursionError` if the native stack is nearly used up. Every function that recurses on data calls this;
/// `doing` ends the message, as in `" while decoding a JSON array"`.
#[inline(always)]
pub fn check_stack(doing: &'static str) -> PyResult<()> {
    #[cold]
    fn overflow(doing: &str) -> crate::Raised {
        // Making the exception takes calls, which must not fail the same check.
        let limit = STACK_LIMIT.replace(0);
        let raised = error!(RecursionError, "maximum recursion depth exceeded{doing}");
        STACK_LIMIT.set(limit);
        raised
    }
    if stack_is_exhausted() { Err(overflow(doing)) } else { Ok(()) }
}

/// Marks a container as being printed by this thread, so that one that contains itself prints as `...`.
pub struct ReprGuard(usize);

impl ReprGuard {
    /// `None` if the object is already being printed.
    pub fn enter(object: &Object) -> Option<ReprGuard> {
        let mut active = current().in_repr.borrow_mut();
        if active.contains(&object.id()) {
            return None;
        }
        active.push(object.id());
        Some(ReprGuard(object.id()))
    }
}

impl Drop for ReprGuard {
    fn drop(&mut self) {
        let mut active = current().in_repr.borrow_mut();
        if let Some(index) = active.iter().rposition(|&id| id == self.0) {
            active.remove(index);
        }
    }
}
