//! `generator` and `coroutine`, and the attributes that they share with `async_generator`.

use krait_object::prelude::*;
use krait_object::runtime::thread;
use krait_object::types::generic_alias::alias;

use super::{Resumable, throw_arguments};
use crate::frame::Frame;

/// The members that differ between the three types only in their names.
macro_rules! resumable_members {
    ($class:ty, $noun:literal, $code:ident, $frame:ident, $suspended:ident, $delegate:ident) => {
        #[pymethods(part = resumable)]
        impl $class {
            fn __repr__(&self) -> String {
                format!("<{} object {} at {:#x}>", $noun, self.state.qualified_name.get(), self.id())
            }

            fn __del__(&self) -> PyResult<()> {
                self.state.finalize();
                Ok(())
            }

            fn __sizeof__(&self) -> usize {
                size_of::<Self>() + self.state.code.register_count() * size_of::<Obj>()
            }

            #[classmethod]
            fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
                alias(class, item)
            }

            #[getter]
            fn __name__(&self) -> Ref<Str> {
                self.state.name.get()
            }

            #[setter]
            fn set___name__(&self, name: Option<&Object>) -> PyResult<()> {
                krait_object::native::WritableField::write(&self.state.name, c"__name__", name)
            }

            #[getter]
            fn __qualname__(&self) -> Ref<Str> {
                self.state.qualified_name.get()
            }

            #[setter]
            fn set___qualname__(&self, name: Option<&Object>) -> PyResult<()> {
                krait_object::native::WritableField::write(&self.state.qualified_name, c"__qualname__", name)
            }

            #[getter]
            fn $code(&self) -> Obj {
                self.state.code.to_obj()
            }

            #[getter]
            fn $frame(&self) -> Option<Obj> {
                self.state.frame().map(|frame| frame.object().into_obj())
            }

            #[getter]
            fn $suspended(&self) -> bool {
                self.state.phase.get() == super::Phase::Suspended
            }

            /// What it is delegating to, if anything.
            #[getter]
            fn $delegate(&self) -> Option<Obj> {
                self.state.delegate()
            }
        }
    };
}

/// `send`, `throw` and `close`, for a type that reaches a [`Resumable`] through these fields.
macro_rules! driving_members {
    ($class:ty, $($field:ident).+) => {
        #[pymethods(part = driving)]
        impl $class {
            /// Resume with a value, and return the next one yielded, or raise StopIteration.
            fn send(&self, value: &Object) -> PyResult<Obj> {
                self.$($field).+.send(value)?.into_item()
            }

            /// Resume by raising an exception, and return the next value yielded, or raise StopIteration.
            fn throw(&self, args: Args) -> PyResult<Obj> {
                self.$($field).+.throw(throw_arguments("throw", args)?, true)?.into_item()
            }

            /// Stop it by raising GeneratorExit inside.
            fn close(&self) -> PyResult<Obj> {
                self.$($field).+.close()
            }
        }
    };
}

pub(super) use resumable_members;

resumable_members!(Generator, "generator", gi_code, gi_frame, gi_suspended, gi_yieldfrom);
resumable_members!(Coroutine, "coroutine", cr_code, cr_frame, cr_suspended, cr_await);
driving_members!(Generator, state);
driving_members!(Coroutine, state);
driving_members!(CoroutineWrapper, coroutine.state);

#[pyclass(name = "generator", weakref, variable_size, export = "PyGen_Type")]
pub struct Generator {
    pub state: Resumable,
}

#[pymethods(with = [resumable, driving])]
impl Generator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.state.send(none())?.into_next()
    }

    #[getter]
    fn gi_running(&self) -> bool {
        self.state.phase.get() == super::Phase::Running
    }
}

#[pyclass(name = "coroutine", weakref, variable_size, export = "PyCoro_Type")]
pub struct Coroutine {
    pub state: Resumable,
}

#[pymethods(with = [resumable, driving])]
impl Coroutine {
    fn __await__(&self) -> Ref<CoroutineWrapper> {
        CoroutineWrapperFields { coroutine: self.to_ref() }.alloc()
    }

    #[getter]
    fn cr_running(&self) -> bool {
        self.state.phase.get() == super::Phase::Running
    }

    #[getter]
    fn cr_origin(&self) -> Option<Obj> {
        self.state.attachment.get()
    }
}

/// A coroutine as an iterator.
#[pyclass(name = "coroutine_wrapper", doc, gc)]
pub struct CoroutineWrapper {
    coroutine: Ref<Coroutine>,
}

#[pymethods(with = [driving])]
impl CoroutineWrapper {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.coroutine.state.send(none())?.into_next()
    }
}

/// Where a coroutine is being created, if the thread tracks that.
#[inline]
pub(super) fn coroutine_origin() -> Option<Obj> {
    let depth = usize::try_from(thread::current().coroutine_origin_depth.get()).ok().filter(|&depth| depth > 0)?;
    let describe = |frame: &Frame| (frame.code.filename.get(), frame.line(), frame.code.name.clone());
    Some(Tuple::collect(Frame::callers().take(depth).map(describe).collect::<Vec<_>>()).into_obj())
}

pub(super) fn warn_never_awaited(coroutine: &Object) -> PyResult<Obj> {
    let reporter =
        import("warnings").and_then(|warnings| warnings.getattr(name!("_warn_unawaited_coroutine"))).ignoring_errors();
    match reporter.map(|reporter| reporter.call(&[coroutine])) {
        Some(Err(raised)) if !raised.matches(exc::RuntimeWarning) => {
            raised.report(|| Ok(format!("Exception ignored while finalizing coroutine {}", coroutine.repr()?)));
        }
        Some(outcome) => return outcome,
        None => {}
    }
    let message = format!("coroutine '{}' was never awaited", coroutine.getattr(name!("__qualname__"))?.str()?);
    krait_object::runtime::hooks::warn_at(exc::RuntimeWarning, &message, 1, Some(coroutine)).map(IntoPy::into_py)
}
