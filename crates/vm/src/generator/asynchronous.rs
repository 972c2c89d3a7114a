//! `async_generator`, and the awaitables that its methods return.
//!
//! Its frame yields two kinds of value. What an `await` yields passes through to the event loop. What a `yield`
//! yields is wrapped, and ends the awaitable that is driving the frame.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::runtime::{error, hooks, thread};
use krait_object::types::generic_alias::alias;

use super::types::resumable_members;
use super::{Phase, Resumable, Step, exception_to_throw, stop_with, throw_arguments};

#[derive(Clone, Copy, Default)]
pub(super) struct Status {
    has_hooks: bool,
    pub is_closed: bool,
    /// An awaitable has started to drive it, and has not finished.
    is_driven: bool,
}

#[pyclass(name = "async_generator", weakref, variable_size, export = "PyAsyncGen_Type")]
pub struct AsyncGenerator {
    pub state: Resumable,
}

#[pyclass(name = "async_generator_wrapped_value", gc)]
struct Yielded {
    value: Obj,
}

#[pymethods]
impl Yielded {}

pub(crate) fn wrap_yielded(value: &Object) -> Obj {
    YieldedFields { value: value.to_obj() }.alloc().into_obj()
}

resumable_members!(AsyncGenerator, "async_generator", ag_code, ag_frame, ag_suspended, ag_await);

impl AsyncGenerator {
    fn change(&self, change: impl FnOnce(&mut Status)) {
        let mut status = self.state.asynchronous.get();
        change(&mut status);
        self.state.asynchronous.set(status);
    }

    /// Start an operation, first telling the event loop of this generator if it is new.
    fn begin(&self, request: Request) -> PyResult<Operation> {
        if !self.state.asynchronous.get().has_hooks {
            self.change(|status| status.has_hooks = true);
            self.state.attachment.set(thread::current().async_generator_finalizer.get());
            thread::current().async_generator_first_iter.get().map(|hook| hook.call(&[self])).transpose()?;
        }
        Ok(Operation { generator: self.to_ref(), request, progress: Cell::new(Progress::Fresh) })
    }
}

#[pymethods(with = [resumable])]
impl AsyncGenerator {
    fn __aiter__(&self) -> Obj {
        self.to_obj()
    }

    fn __anext__(&self) -> PyResult<Ref<AsyncSend>> {
        self.asend(().into_py())
    }

    /// Return an awaitable that resumes the generator with a value.
    fn asend(&self, value: Obj) -> PyResult<Ref<AsyncSend>> {
        Ok(AsyncSendFields { operation: self.begin(Request::Send(value))? }.alloc())
    }

    /// Return an awaitable that raises an exception in the generator.
    fn athrow(&self, args: Args) -> PyResult<Ref<AsyncThrow>> {
        let arguments = Tuple::from_slice(throw_arguments("athrow", args)?);
        Ok(AsyncThrowFields { operation: self.begin(Request::Throw(arguments))? }.alloc())
    }

    /// Return an awaitable that raises GeneratorExit in the generator.
    fn aclose(&self) -> PyResult<Ref<AsyncThrow>> {
        Ok(AsyncThrowFields { operation: self.begin(Request::Close)? }.alloc())
    }

    #[getter]
    fn ag_running(&self) -> bool {
        self.state.asynchronous.get().is_driven
    }
}

#[derive(Trace)]
enum Request {
    Send(Obj),
    Throw(Ref<Tuple>),
    Close,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Fresh,
    Underway,
    Done,
}

/// One `asend`, `athrow` or `aclose`.
#[derive(Trace)]
struct Operation {
    generator: Ref<AsyncGenerator>,
    request: Request,
    progress: Cell<Progress>,
}

impl Operation {
    fn method(&self) -> &'static str {
        match self.request {
            Request::Send(_) => "asend",
            Request::Throw(_) => "athrow",
            Request::Close => "aclose",
        }
    }

    /// Check that it may drive the generator; true if this is its first step.
    fn claim(&self) -> PyResult<bool> {
        let is_send = matches!(self.request, Request::Send(_));
        match self.progress.get() {
            Progress::Done if is_send => raise!(RuntimeError, "cannot reuse already awaited __anext__()/asend()"),
            Progress::Done => raise!(RuntimeError, "cannot reuse already awaited aclose()/athrow()"),
            Progress::Fresh if self.generator.ag_running() => {
                self.progress.set(Progress::Done);
                let method = if is_send { "anext" } else { self.method() };
                raise!(RuntimeError, "{method}(): asynchronous generator is already running")
            }
            progress => Ok(progress == Progress::Fresh),
        }
    }

    /// Run the frame once, and give what the awaitable's own caller sees.
    fn drive(&self, run: impl FnOnce(&Resumable) -> PyResult<Step>) -> PyResult<Obj> {
        let is_close = matches!(self.request, Request::Close);
        self.progress.set(Progress::Underway);
        self.generator.change(|status| status.is_driven = true);
        let raised = match run(&self.generator.state) {
            Ok(Step::Yielded(value)) => match value.downcast::<Yielded>() {
                None => return Ok(value),
                Some(_) if is_close => error!(RuntimeError, "async generator ignored GeneratorExit"),
                Some(yielded) => stop_with(&yielded.value),
            },
            Ok(Step::Returned(_)) => exc::StopAsyncIteration.raise(&[]),
            Err(raised) => raised,
        };
        let has_ended = raised.matches(exc::StopAsyncIteration) || raised.matches(exc::GeneratorExit);
        self.progress.set(Progress::Done);
        self.generator.change(|status| {
            *status = Status { is_driven: false, is_closed: status.is_closed || has_ended, ..*status }
        });
        Err(if has_ended && is_close { stop_with(none()) } else { raised })
    }

    fn send(&self, value: &Object) -> PyResult<Obj> {
        let is_first = self.claim()?;
        let state = &self.generator.state;
        let end = |class: Builtin| {
            self.progress.set(Progress::Done);
            Err(class.raise(&[]))
        };
        match &self.request {
            Request::Send(first) => {
                self.drive(|state| state.send(if is_first && value.is_none() { first } else { value }))
            }
            _ if state.phase.get() == Phase::Finished => end(exc::StopIteration),
            _ if !is_first => self.drive(|state| state.send(value)),
            _ if state.asynchronous.get().is_closed => end(exc::StopAsyncIteration),
            _ if !value.is_none() => raise!(RuntimeError, "can't send non-None value to a just-started coroutine"),
            Request::Throw(arguments) => self.drive(|state| state.throw(arguments.as_slice(), false)),
            Request::Close => {
                self.generator.change(|status| status.is_closed = true);
                self.drive(|state| state.throw(&[&exc::GeneratorExit], false))
            }
        }
    }

    fn throw(&self, arguments: &[&Object]) -> PyResult<Obj> {
        self.claim()?;
        self.drive(|state| match state.phase.get() {
            Phase::Finished => Err(error::restore(exception_to_throw(arguments)?)),
            _ => state.throw(arguments, true),
        })
    }

    fn close(&self) -> PyResult<()> {
        if self.progress.get() == Progress::Done {
            return Ok(());
        }
        let outcome = self.throw(&[&exc::GeneratorExit]).catching(exc::StopIteration).catching(exc::StopAsyncIteration);
        match outcome.catching(exc::GeneratorExit)?.flatten().flatten() {
            Some(_) => raise!(RuntimeError, "coroutine ignored GeneratorExit"),
            None => Ok(()),
        }
    }

    fn warn_if_never_awaited(&self) -> PyResult<()> {
        if self.progress.get() != Progress::Fresh {
            return Ok(());
        }
        let message = format!(
            "coroutine method '{}' of {} was never awaited",
            self.method(),
            self.generator.state.qualified_name.get().repr()?
        );
        hooks::warn_at(exc::RuntimeWarning, &message, 1, Some(&self.generator))
    }
}

macro_rules! awaitable {
    ($class:ident, $name:literal) => {
        #[pyclass(name = $name, gc)]
        pub struct $class {
            operation: Operation,
        }

        #[pymethods]
        impl $class {
            fn __await__(&self) -> Obj {
                self.to_obj()
            }

            fn __iter__(&self) -> Obj {
                self.to_obj()
            }

            fn __next__(&self) -> PyResult<Option<Obj>> {
                self.operation.send(none()).map(Some)
            }

            fn __del__(&self) -> PyResult<()> {
                self.operation.warn_if_never_awaited()
            }

            /// Resume with a value, and return the next one yielded, or raise StopIteration.
            fn send(&self, value: &Object) -> PyResult<Obj> {
                self.operation.send(value)
            }

            /// Resume by raising an exception, and return the next value yielded, or raise StopIteration.
            fn throw(&self, args: Args) -> PyResult<Obj> {
                self.operation.throw(throw_arguments("throw", args)?)
            }

            /// Stop it by raising GeneratorExit inside.
            fn close(&self) -> PyResult<()> {
                self.operation.close()
            }
        }
    };
}

awaitable!(AsyncSend, "async_generator_asend");
awaitable!(AsyncThrow, "async_generator_athrow");
