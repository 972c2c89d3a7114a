//! `frame`: a frame as Python sees it, made only when something asks.

use std::cell::Cell;

use krait_object::heap::memory;
use krait_object::prelude::*;
use krait_object::runtime::hooks::audit;

use super::locals::LocalsProxy;
use super::{Frame, Home};
use crate::generator::Resumable;

/// Starts as CPython's `PyFrameObject`.
#[pyclass(name = "frame", manual_trace, export = "PyFrame_Type")]
pub struct FrameObject {
    /// Once the frame has finished: the object of the frame that called it.
    back: Field<FrameObject>,
    /// Always valid: a running or suspended frame owns this object, and a finished one is owned by it.
    frame: Cell<*const Frame>,
    pub trace: Field,
    _line: i32,
    #[get_set("f_trace_lines")]
    pub trace_lines: Cell<bool>,
    #[get_set("f_trace_opcodes")]
    pub trace_opcodes: Cell<bool>,
    /// Names set through `f_locals` that are not variables.
    pub(super) extra_locals: Field<Dict>,
    _locals_cache: usize,
    /// Values that `f_locals` has replaced, which the op under way may still be borrowing.
    pub(super) overwritten: Field<List>,
}

impl Frame {
    /// This frame's object, made now if need be.
    pub fn object(&self) -> Ref<FrameObject> {
        self.object.get_or_init(|| {
            let (back, trace, extra_locals, overwritten) = Default::default();
            FrameObjectFields {
                back,
                frame: Cell::new(self),
                trace,
                _line: 0,
                trace_lines: Cell::new(true),
                trace_opcodes: Cell::new(false),
                extra_locals,
                _locals_cache: 0,
                overwritten,
            }
            .alloc()
        })
    }
}

impl FrameObject {
    /// The frame. It may move whenever Python code runs, so ask again afterwards.
    pub fn frame(&self) -> &Frame {
        // SAFETY: see the field.
        unsafe { &*self.frame.get() }
    }

    pub(super) fn follow(&self, frame: &Frame) {
        self.frame.set(frame);
    }

    /// Part a finished frame from its object; true if the object lives on, and has taken the frame.
    ///
    /// # Safety
    /// As for [`Frame::dispose`].
    #[inline(never)]
    pub(super) unsafe fn adopt(frame: &Frame) -> bool {
        let Some(object) = frame.object.take() else { return false };
        if object.reference_count() == 1 {
            return false;
        }
        // If it was running, its caller is the innermost frame by now.
        let back = frame.linked_previous().and_then(|_| Frame::current()).map(Frame::object);
        // SAFETY: the block has the frame's size.
        object.follow(unsafe { frame.relocate(memory::allocate(frame.code.frame_size()).cast(), Home::Object) });
        object.back.set(back);
        true
    }

    fn owns_frame(&self) -> bool {
        self.frame().home.get() == Home::Object
    }

    pub fn back(&self) -> Option<Ref<FrameObject>> {
        self.back.get().or_else(|| self.frame().previous().map(Frame::object))
    }

    /// `f_locals`.
    pub fn locals(&self) -> Obj {
        match self.frame().namespace() {
            Some(namespace) if !self.frame().has_hidden_variables() => namespace,
            _ => LocalsProxy::of(self).into_obj(),
        }
    }
}

// SAFETY: it owns these, and a finished frame's content.
unsafe impl Trace for FrameObject {
    fn trace(&self, visitor: &mut Visitor) {
        self.back.trace(visitor);
        self.trace.trace(visitor);
        self.extra_locals.trace(visitor);
        self.overwritten.trace(visitor);
        if self.owns_frame() {
            self.frame().trace(visitor);
        }
    }

    fn break_cycles(&self) {
        self.trace.clear();
        self.extra_locals.clear();
        self.overwritten.clear();
        if self.owns_frame() {
            self.frame().registers().break_cycles();
            if self.frame().code.is_optimized() {
                self.frame().namespace.clear();
            }
        }
    }
}

impl Drop for FrameObject {
    fn drop(&mut self) {
        if self.owns_frame() {
            // SAFETY: nothing else refers to the frame, which `adopt` allocated.
            unsafe {
                self.frame().dispose(self.frame().registers().len());
                memory::free(self.frame.get().cast_mut().cast());
            }
        }
    }
}

#[pymethods]
impl FrameObject {
    fn __repr__(&self) -> PyResult<String> {
        let (code, line) = (self.frame().code.clone(), self.frame().line().unwrap_or(-1));
        Ok(format!(
            "<frame at {:#x}, file {}, line {line}, code {}>",
            self.id(),
            code.filename.get().repr()?,
            code.name
        ))
    }

    /// Drop the frame's references to its variables.
    fn clear(&self) -> PyResult<()> {
        match self.frame().home.get() {
            Home::Thread => raise!(RuntimeError, "cannot clear an executing frame"),
            Home::Generator => Resumable::of_frame(self.frame()).clear_unstarted()?,
            Home::Object => self.break_cycles(),
        }
        Ok(())
    }

    /// Give the frame's size in bytes.
    fn __sizeof__(&self) -> usize {
        size_of::<FrameObject>() + self.frame().code.frame_size()
    }

    /// The frame of the caller.
    #[getter]
    fn f_back(&self) -> Option<Ref<FrameObject>> {
        self.back()
    }

    /// The code that the frame runs.
    #[getter]
    fn f_code(&self) -> PyResult<Obj> {
        audit("object.__getattr__", &[self, name!("f_code")])?;
        Ok(self.frame().code.to_obj())
    }

    /// The global names.
    #[getter]
    fn f_globals(&self) -> Obj {
        self.frame().globals().to_obj()
    }

    /// The built-in names.
    #[getter]
    fn f_builtins(&self) -> Obj {
        self.frame().builtins().to_obj()
    }

    /// The local names, as a mapping that writes through.
    #[getter]
    fn f_locals(&self) -> Obj {
        self.locals()
    }

    /// The offset in the bytecode of the instruction that last started.
    #[getter]
    fn f_lasti(&self) -> u32 {
        self.frame().position() * 2
    }

    /// The current line.
    #[getter]
    fn f_lineno(&self) -> Option<i32> {
        self.frame().line()
    }

    #[setter]
    fn set_f_lineno(&self, line: Option<&Object>) -> PyResult<()> {
        match line {
            None => raise!(AttributeError, "cannot delete attribute"),
            Some(line) if !line.is_exactly::<Int>() => raise!(ValueError, "lineno must be an integer"),
            Some(_) => raise!(ValueError, "f_lineno can only be set in a trace function"),
        }
    }

    /// The function that traces this frame.
    #[getter]
    fn f_trace(&self) -> Option<Obj> {
        self.trace.get()
    }

    #[setter]
    fn set_f_trace(&self, tracer: Option<Obj>) {
        self.trace.set(tracer.filter(|tracer| !tracer.is_none()));
    }

    /// The generator or coroutine that the frame belongs to.
    #[getter]
    fn f_generator(&self) -> Option<Obj> {
        (self.frame().home.get() == Home::Generator).then(|| Resumable::of_frame(self.frame()).owner().to_obj())
    }
}
