//! Generators, coroutines and asynchronous generators: a frame that lives in an object between its runs.

pub mod asynchronous;
pub mod delegation;
mod types;

use std::cell::Cell;
use std::mem::{MaybeUninit, offset_of};
use std::ptr::null;

use krait_bytecode::CodeFlags;
use krait_object::heap::lifecycle;
use krait_object::prelude::*;
use krait_object::runtime::error;
use krait_object::runtime::thread::{self, Handling, ThreadState};
use krait_object::types::exceptions::StopIteration;

use crate::frame::{Continuation, Frame, Home};
use crate::interpreter;
use crate::objects::code::Code;
use crate::program::Kind;
pub use asynchronous::AsyncGenerator;
pub use delegation::send_to;
pub use types::{Coroutine, CoroutineWrapper, Generator};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Generator,
    Coroutine,
    AsyncGenerator,
}

impl Flavor {
    #[inline]
    pub fn of(code: &Code) -> Flavor {
        match (code.has_flag(CodeFlags::COROUTINE), code.has_flag(CodeFlags::ASYNC_GENERATOR)) {
            (true, _) => Flavor::Coroutine,
            (_, true) => Flavor::AsyncGenerator,
            _ => Flavor::Generator,
        }
    }

    pub fn noun(self) -> &'static str {
        ["generator", "coroutine", "async generator"][self as usize]
    }
}

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Created,
    Suspended,
    Running,
    /// The frame is gone.
    Finished,
}

/// How a run ended, short of raising.
pub enum Step {
    Yielded(Obj),
    Returned(Obj),
}

/// All of the three types' layout but the header.
#[repr(C)]
pub struct Resumable {
    name: Var<Str>,
    qualified_name: Var<Str>,
    code: Ref<Code>,
    handling: Handling,
    /// A coroutine's origin, or an asynchronous generator's finaliser.
    attachment: Field,
    phase: Cell<Phase>,
    flavor: Flavor,
    asynchronous: Cell<asynchronous::Status>,
    /// Its registers follow.
    frame: MaybeUninit<Frame>,
}

impl Resumable {
    /// Move a frame that has just started into a new object of its code's flavor.
    ///
    /// # Safety
    /// The frame must be unlinked, and is invalid afterwards.
    pub(crate) unsafe fn adopt(frame: &Frame) -> Obj {
        #[inline(always)]
        fn allocate<T: PyClass>(size: usize) -> *mut Object {
            T::type_object();
            lifecycle::allocate_exact::<T>(size).cast()
        }
        let flavor = Flavor::of(&frame.code);
        let size = size_of::<Object>() + offset_of!(Resumable, frame) + frame.code.frame_size();
        let (object, origin) = match flavor {
            Flavor::Generator => (allocate::<Generator>(size), None),
            Flavor::Coroutine => (allocate::<Coroutine>(size), types::coroutine_origin()),
            Flavor::AsyncGenerator => (allocate::<AsyncGenerator>(size), None),
        };
        // SAFETY: each of the three is a header and then this, and there is room for the whole frame.
        unsafe {
            let state = object.add(1).cast::<Resumable>();
            state.write(Resumable {
                name: Var::new(frame.function.name.get()),
                qualified_name: Var::new(frame.function.qualified_name.get()),
                code: frame.code.clone(),
                handling: Handling::default(),
                attachment: Field::new(origin),
                phase: Cell::new(Phase::Created),
                flavor,
                asynchronous: Cell::default(),
                frame: MaybeUninit::uninit(),
            });
            frame.relocate((&raw mut (*state).frame).cast(), Home::Generator);
            lifecycle::finish(object)
        }
    }

    /// Only for a frame whose home is a generator.
    #[inline(always)]
    pub(crate) fn of_frame<'a>(frame: &Frame) -> &'a Resumable {
        // SAFETY: such a frame is that field of one.
        unsafe { &*std::ptr::from_ref(frame).byte_sub(offset_of!(Resumable, frame)).cast() }
    }

    /// The state of a plain generator or coroutine.
    #[inline(always)]
    pub fn of_delegate(object: &Object) -> Option<&Resumable> {
        object
            .downcast::<Generator>()
            .map(|generator| &generator.state)
            .or_else(|| Some(&object.downcast::<Coroutine>()?.state))
    }

    pub fn owner(&self) -> &Object {
        // SAFETY: the state follows its object's header.
        unsafe { &*std::ptr::from_ref(self).cast::<Object>().sub(1) }
    }

    /// Valid until Python code next runs.
    #[inline(always)]
    fn frame(&self) -> Option<&Frame> {
        // SAFETY: it is initialised until then.
        (self.phase.get() != Phase::Finished).then(|| unsafe { self.frame.assume_init_ref() })
    }

    #[inline(always)]
    pub fn is_resumable(&self) -> bool {
        self.phase.get() <= Phase::Suspended
    }

    /// Whether sending this value would run the frame.
    #[inline(always)]
    pub fn accepts(&self, value: &Object) -> bool {
        self.phase.get() == Phase::Suspended || (self.phase.get() == Phase::Created && value.is_none())
    }

    /// Make the frame, which must be resumable, the thread's innermost.
    #[inline(always)]
    fn link<'a>(&self, thread: &ThreadState, continuation: Continuation) -> PyResult<&'a Frame> {
        assert!(self.is_resumable());
        // SAFETY: just checked; whoever resumes a generator keeps it alive while it runs.
        let frame = unsafe { &*self.frame.as_ptr() };
        frame.link(thread)?;
        frame.continuation.set(continuation);
        self.handling.outer.set(thread.handling.replace(&self.handling));
        self.phase.set(Phase::Running);
        Ok(frame)
    }

    /// Link the frame, and move it past the op where it stopped, with `value` as that op's result.
    #[inline(always)]
    pub fn resume<'a>(&self, thread: &ThreadState, value: Obj, continuation: Continuation) -> PyResult<&'a Frame> {
        let frame = self.link(thread, continuation)?;
        let op = frame.interpreted_op();
        // SAFETY: both ops that stop a frame have a register for the value, and go on.
        unsafe {
            let next = op.next();
            if op.kind == Kind::MakeGenerator && next.kind == Kind::Clear && next.dst == op.dst {
                // The first value is `None`, and is dropped at once. Machine code starts after that.
                frame.set_op(next.next());
            } else {
                frame.register(op.dst).set(value);
                frame.set_op(next);
            }
        }
        Ok(frame)
    }

    #[inline(always)]
    fn unlink(&self, thread: &ThreadState, phase: Phase) -> &Frame {
        // SAFETY: it is running.
        let frame = unsafe { self.frame.assume_init_ref() };
        frame.unlink(thread);
        thread.handling.set(self.handling.outer.replace(null()));
        self.phase.set(phase);
        frame
    }

    /// The running frame has yielded.
    #[inline(always)]
    pub(crate) fn suspend(&self, thread: &ThreadState) {
        self.unlink(thread, Phase::Suspended).previous.set(null());
    }

    /// The running frame has returned or raised.
    pub(crate) fn finish(&self, thread: &ThreadState, live_registers: usize) {
        // SAFETY: it is unlinked, and the phase says that it is gone.
        unsafe { self.unlink(thread, Phase::Finished).dispose(live_registers) };
        self.after_finishing();
    }

    fn after_finishing(&self) {
        self.handling.value.clear();
        lifecycle::skip_finalizer(self.owner());
    }

    /// Finish without running any more of the code. Does nothing while it runs.
    fn abandon(&self) {
        if let Some(frame) = self.frame().filter(|_| self.is_resumable()) {
            self.phase.set(Phase::Finished);
            // SAFETY: it is unlinked, and the phase says that it is gone.
            unsafe { frame.dispose(frame.registers().len()) };
            self.after_finishing();
        }
    }

    /// `frame.clear()`.
    pub(crate) fn clear_unstarted(&self) -> PyResult<()> {
        match self.phase.get() {
            Phase::Running => raise!(RuntimeError, "cannot clear an executing frame"),
            Phase::Suspended => raise!(RuntimeError, "cannot clear a suspended frame"),
            _ => {}
        }
        let (_alive, object) = (self.owner().to_obj(), self.frame().map(Frame::object));
        self.finalize();
        self.abandon();
        object.inspect(|object| object.break_cycles());
        Ok(())
    }

    #[inline(always)]
    fn step_from(&self, result: PyResult<Obj>) -> PyResult<Step> {
        result.map(if self.phase.get() == Phase::Suspended { Step::Yielded } else { Step::Returned })
    }

    /// Why a frame that is not resumable cannot run; nothing for a finished generator, which just stays finished.
    #[cold]
    fn refusal(&self) -> PyResult<()> {
        match (self.phase.get(), self.flavor) {
            (Phase::Created, flavor) => {
                raise!(TypeError, "can't send non-None value to a just-started {}", flavor.noun())
            }
            (Phase::Running, flavor) => raise!(ValueError, "{} already executing", flavor.noun()),
            (_, Flavor::Coroutine) => raise!(RuntimeError, "cannot reuse already awaited coroutine"),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn send(&self, value: &Object) -> PyResult<Step> {
        if !self.accepts(value) {
            return self.refusal().map(|()| Step::Returned(().into_py()));
        }
        self.step_from(self.relay(thread::current(), value))
    }

    /// The suspended generator or coroutine that this one, also suspended, would only pass a value on to.
    #[inline(always)]
    pub(crate) fn suspended_delegate(&self) -> Option<&Resumable> {
        let frame = self.frame().filter(|_| self.phase.get() == Phase::Suspended)?;
        let send = frame.interpreted_op().delegating_send()?;
        // SAFETY: a send has that register, which stays as it is until the frame runs again.
        let delegate = unsafe { frame.register(send.a).peek() }?;
        Resumable::of_delegate(delegate).filter(|delegate| delegate.phase.get() == Phase::Suspended)
    }

    /// Run the innermost of a chain of delegates. The frames between are linked, but run only once theirs has ended.
    #[inline(always)]
    fn relay(&self, thread: &ThreadState, value: &Object) -> PyResult<Obj> {
        let mut inner = self;
        while let Some(delegate) = inner.suspended_delegate().filter(|_| thread.calls_left.get() > 1) {
            inner.link(thread, Continuation::Native)?;
            inner = delegate;
        }
        let mut result = interpreter::execute(inner.resume(thread, value.to_obj(), Continuation::Native)?);
        while !std::ptr::eq(inner, self) {
            // SAFETY: the thread's innermost frame is again the one that was linked before `inner`'s.
            let frame = unsafe { &*thread.frame.get().cast::<Frame>() };
            let outer = Resumable::of_frame(frame);
            if inner.phase.get() == Phase::Suspended {
                outer.suspend(thread);
            } else {
                result = interpreter::execute_after_delegate(frame, result);
            }
            inner = outer;
        }
        result
    }

    /// Raise an exception at the place where the frame stopped.
    fn raise_inside(&self, exception: Ref<BaseException>) -> PyResult<Step> {
        if !self.is_resumable() {
            self.refusal()?;
            return Err(error::restore(exception));
        }
        let frame = self.link(thread::current(), Continuation::Native)?;
        let is_handling = self.handling.value.get().is_some_and(|handled| !handled.is_none());
        let _in_flight = if is_handling { error::throw(exception) } else { error::restore(exception) };
        self.step_from(interpreter::execute_raising(frame))
    }

    /// What the frame is suspended in a `yield from` or an `await` of.
    fn delegate(&self) -> Option<Obj> {
        let frame = self.frame().filter(|_| self.phase.get() == Phase::Suspended)?;
        let op = Some(frame.op()).filter(|op| op.kind == Kind::Yield && op.sense())?;
        // SAFETY: such an op has that register.
        unsafe { frame.register(op.b) }.get()
    }

    /// Run `act` on the delegate, with this frame counting as running meanwhile.
    fn while_delegating<T>(&self, act: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        thread::check_stack("")?;
        let thread = thread::current();
        self.link(thread, Continuation::Native)?;
        let result = act();
        self.suspend(thread);
        result
    }

    fn close_delegate(&self) -> PyResult<()> {
        let Some(delegate) = self.delegate() else { return Ok(()) };
        self.while_delegating(|| {
            if let Some(inner) = Resumable::of_delegate(&delegate) {
                return inner.close().map(drop);
            }
            let close = delegate.getattr_opt(name!("close")).unwrap_or_else(|raised| {
                raised.report(|| Ok(format!("Exception ignored while closing generator {}", delegate.repr()?)));
                None
            });
            close.map_or(Ok(()), |close| close.call(&[]).map(drop))
        })
    }

    /// `throw(*arguments)`. A `GeneratorExit` closes the delegate, if `closes_delegate`, instead of being thrown in.
    fn throw(&self, arguments: &[&Object], closes_delegate: bool) -> PyResult<Step> {
        let Some(delegate) = self.delegate() else { return self.raise_inside(exception_to_throw(arguments)?) };
        let class = arguments[0].downcast::<Type>().unwrap_or(arguments[0].class());
        if closes_delegate && class.is_subtype(&exc::GeneratorExit) {
            return self.raise_inside(
                self.close_delegate().map_or_else(|raised| Ok(raised.catch()), |()| exception_to_throw(arguments))?,
            );
        }
        let outcome = match Resumable::of_delegate(&delegate) {
            Some(inner) => self.while_delegating(|| inner.throw(arguments, closes_delegate)?.into_item()),
            None => match delegate.getattr_opt(name!("throw"))? {
                Some(throw) => self.while_delegating(|| throw.call(arguments)),
                None => Err(error::restore(exception_to_throw(arguments)?)),
            },
        };
        // The code's own handler turns the delegate's `StopIteration` into the value of the expression.
        outcome.map(Step::Yielded).or_else(|raised| self.raise_inside(raised.catch()))
    }

    /// Whether nothing in the code could notice an exception at the place where it stopped.
    fn is_unguarded(&self) -> bool {
        let Some(frame) = self.frame() else { return true };
        let following = frame.position() as usize * 2 + 2;
        let resume = self.code.bytecode.as_slice().get(following..following + 2);
        let outside = krait_bytecode::ResumePoint::OUTSIDE_HANDLERS as u8;
        matches!(resume, Some(&[opcode, arg]) if opcode == krait_bytecode::Opcode::Resume as u8 && arg & outside != 0)
    }

    /// Stop the frame with `GeneratorExit`, and give what it then returns.
    pub fn close(&self) -> PyResult<Obj> {
        let failure = self.close_delegate().err().map(Raised::catch);
        if failure.is_none()
            && self.phase.get() != Phase::Running
            && (self.phase.get() == Phase::Created || self.is_unguarded())
        {
            self.abandon();
            return Ok(().into_py());
        }
        let exception = failure.unwrap_or_else(|| exc::GeneratorExit.raise(&[]).catch());
        match self.raise_inside(exception).catching(exc::GeneratorExit)? {
            Some(Step::Yielded(_)) => raise!(RuntimeError, "{} ignored GeneratorExit", self.flavor.noun()),
            Some(Step::Returned(value)) => Ok(value),
            None => Ok(().into_py()),
        }
    }

    /// The last reference has gone, or the collector has found it unreachable.
    fn finalize(&self) {
        let owner = self.owner();
        error::set_aside(|| {
            let finalizer = self
                .attachment
                .get()
                .filter(|_| self.flavor == Flavor::AsyncGenerator && !self.asynchronous.get().is_closed);
            let (outcome, doing) = match (self.phase.get(), self.flavor, finalizer) {
                (Phase::Finished, ..) => return,
                (_, _, Some(finalizer)) => (finalizer.call(&[owner]), "finalizing generator"),
                (Phase::Created, Flavor::Coroutine, _) => (types::warn_never_awaited(owner), "finalizing coroutine"),
                _ => (self.close(), "closing generator"),
            };
            if let Err(raised) = outcome {
                raised.report(|| Ok(format!("Exception ignored while {doing} {}", owner.repr()?)));
            }
        });
    }
}

impl Step {
    /// As `send` gives it: a return is a `StopIteration`.
    #[inline]
    pub fn into_item(self) -> PyResult<Obj> {
        match self {
            Step::Yielded(value) => Ok(value),
            Step::Returned(value) => Err(stop_with(&value)),
        }
    }

    /// As `__next__` gives it: returning `None` needs no exception.
    #[inline]
    pub fn into_next(self) -> PyResult<Option<Obj>> {
        match self {
            Step::Returned(value) if value.is_none() => Ok(None),
            step => step.into_item().map(Some),
        }
    }

    /// From what an iterator's method gave: a `StopIteration` is a return.
    pub fn from_item(item: PyResult<Obj>) -> PyResult<Step> {
        item.map(Step::Yielded).or_else(|raised| match raised.catch().downcast_into::<StopIteration>() {
            Ok(stop) => Ok(Step::Returned(stop.value.get().into_py())),
            Err(other) => Err(error::restore(other)),
        })
    }
}

fn stop_with(value: &Object) -> Raised {
    exc::StopIteration.raise(&[value][..usize::from(!value.is_none())])
}

/// The exception that `throw(class_or_instance[, value[, traceback]])` means.
fn exception_to_throw(arguments: &[&Object]) -> PyResult<Ref<BaseException>> {
    let [kind, value, traceback] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(none()));
    if !traceback.is_none() && !traceback.is_a::<crate::objects::traceback::Traceback>() {
        raise!(TypeError, "throw() third argument must be a traceback object");
    }
    let exception = match (
        kind.downcast::<BaseException>(),
        kind.downcast::<Type>().filter(|class| BaseException::includes(class)),
    ) {
        (Some(_), _) if !value.is_none() => raise!(TypeError, "instance exception may not have a separate value"),
        (Some(exception), _) => exception.to_ref(),
        (_, Some(class)) if value.class().is_subtype(class) => value.extract()?,
        (_, Some(class)) => {
            let single = &[value][..usize::from(!value.is_none())];
            error::instantiate(class, value.downcast::<Tuple>().map_or(single, Tuple::as_slice))
                .unwrap_or_else(Raised::catch)
        }
        _ => raise!(
            TypeError,
            "exceptions must be classes or instances deriving from BaseException, not {}",
            kind.type_name()
        ),
    };
    if !traceback.is_none() {
        exception.traceback.set(traceback.to_obj());
    }
    Ok(exception)
}

/// The arguments of a `throw` or `athrow` method.
fn throw_arguments<'a>(method: &str, args: Args<'a>) -> PyResult<&'a [&'a Object]> {
    let arguments = args.between(method, 1, 3)?;
    if arguments.len() > 1 {
        let message =
            format!("the (type, exc, tb) signature of {method}() is deprecated, use the single-arg signature instead.");
        krait_object::runtime::hooks::warn(exc::DeprecationWarning, &message)?;
    }
    Ok(arguments)
}

// SAFETY: it owns these. A running frame is left out: its registers may be machine code's.
unsafe impl Trace for Resumable {
    fn trace(&self, visitor: &mut Visitor) {
        self.name.trace(visitor);
        self.qualified_name.trace(visitor);
        self.handling.value.trace(visitor);
        self.attachment.trace(visitor);
        self.frame().filter(|_| self.is_resumable()).inspect(|frame| frame.trace(visitor));
    }

    fn break_cycles(&self) {
        self.attachment.clear();
        self.abandon();
    }
}

impl Drop for Resumable {
    fn drop(&mut self) {
        self.abandon();
    }
}
