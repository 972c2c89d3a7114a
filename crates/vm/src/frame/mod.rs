//! Frames: the state of one call of one code object.
//!
//! A frame lives on its thread's [`stack`], inside a generator, or, once it has finished, with the frame object that
//! outlasts it. Its registers follow it in memory.

pub mod binding;
pub mod locals;
pub mod object;
pub mod stack;

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::null;

use krait_bytecode::Location;
use krait_object::prelude::*;
use krait_object::runtime::thread::{self, ThreadState};

use crate::objects::code::Code;
use crate::objects::function::Function;
use crate::program::{Op, Operand};
use object::FrameObject;

/// What becomes of a frame's result.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Continuation {
    /// Native code gets it.
    Native,
    /// The op of the previous frame gets it.
    Caller,
    /// This is an `__init__`: the previous frame's op gets the new instance instead.
    Constructor,
}

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Thread,
    Generator,
    Object,
}

/// While machine code runs a frame, the frame's `op` may instead be the address of one of these plus one. The frame's
/// registers then mean nothing until it is [revealed](Frame::reveal).
#[repr(C)]
pub struct Whereabouts {
    pub op: *const Op,
    /// Whether calls that have been inlined are under way, and have no frames yet.
    pub hides_frames: bool,
}

#[repr(C)]
pub struct Frame {
    pub function: Ref<Function>,
    pub code: Ref<Code>,
    pub(crate) op: Cell<*const Op>,
    pub(crate) previous: Cell<*const Frame>,
    pub(crate) object: Field<FrameObject>,
    /// The names of a module or class body; or the instance, for [`Continuation::Constructor`].
    pub(crate) namespace: Field,
    pub continuation: Cell<Continuation>,
    pub(crate) home: Cell<Home>,
}

impl Frame {
    pub const FUNCTION_OFFSET: usize = offset_of!(Frame, function);
    pub const CODE_OFFSET: usize = offset_of!(Frame, code);
    pub const OP_OFFSET: usize = offset_of!(Frame, op);
    pub const PREVIOUS_OFFSET: usize = offset_of!(Frame, previous);
    pub const OBJECT_OFFSET: usize = offset_of!(Frame, object);
    pub const NAMESPACE_OFFSET: usize = offset_of!(Frame, namespace);
    pub const CONTINUATION_OFFSET: usize = offset_of!(Frame, continuation);
    pub const REGISTERS_OFFSET: usize = size_of::<Frame>();

    /// The running thread's innermost frame. It stays valid until the native function that asked returns.
    #[inline(always)]
    pub fn current<'a>() -> Option<&'a Frame> {
        Frame::innermost_of(thread::current())
    }

    pub fn innermost_of<'a>(thread: &ThreadState) -> Option<&'a Frame> {
        Frame::newest(thread)?.show_hidden_frames();
        Frame::newest(thread)
    }

    /// The frame that is waiting for this one.
    pub fn previous<'a>(&self) -> Option<&'a Frame> {
        self.linked_previous()?.show_hidden_frames();
        self.linked_previous()
    }

    /// As [`Frame::innermost_of`], passing over inlined calls that have no frames.
    #[inline(always)]
    pub fn newest<'a>(thread: &ThreadState) -> Option<&'a Frame> {
        // SAFETY: a frame is unlinked before it goes away.
        unsafe { thread.frame.get().cast::<Frame>().as_ref() }
    }

    /// As [`Frame::previous`], passing over inlined calls that have no frames.
    #[inline(always)]
    pub fn linked_previous<'a>(&self) -> Option<&'a Frame> {
        // SAFETY: it outlasts this one's run, and the link is cut when that ends.
        unsafe { self.previous.get().as_ref() }
    }

    /// A thread's frames, innermost first, passing over inlined calls that have none.
    pub fn linked_in<'a>(thread: &ThreadState) -> impl Iterator<Item = &'a Frame> + use<'a> {
        std::iter::successors(Frame::newest(thread), |frame| frame.linked_previous())
    }

    #[inline]
    fn show_hidden_frames(&self) {
        // SAFETY: machine code outlives its runs.
        if self.whereabouts().is_some_and(|whereabouts| unsafe { (*whereabouts).hides_frames }) {
            self.reveal();
        }
    }

    /// # Safety
    /// It must be the address of whereabouts that describe the frame as it is, plus one.
    #[inline(always)]
    pub unsafe fn set_whereabouts(&self, tagged: usize) {
        self.op.set(tagged as *const Op);
    }

    /// The running thread's frames, innermost first.
    pub fn callers<'a>() -> impl Iterator<Item = &'a Frame> {
        std::iter::successors(Frame::current(), |frame| frame.previous())
    }

    #[inline(always)]
    pub fn globals(&self) -> &Dict {
        &self.function.globals
    }

    #[inline(always)]
    pub fn builtins(&self) -> &Object {
        &self.function.builtins
    }

    /// The mapping that holds the names of a module or class body.
    #[inline]
    pub fn namespace(&self) -> Option<Obj> {
        self.namespace.get().filter(|_| !self.code.is_optimized())
    }

    /// Where machine code says that it is, if it is running this frame.
    #[inline]
    pub fn whereabouts(&self) -> Option<*const Whereabouts> {
        (self.op.get().addr() & 1 != 0).then(|| self.op.get().wrapping_byte_sub(1).cast())
    }

    /// The op that is running, or that last ran.
    #[inline]
    pub fn op<'a>(&self) -> &'a Op {
        // SAFETY: it belongs to the code's program; machine code outlives its runs.
        unsafe { &*self.whereabouts().map_or(self.op.get(), |whereabouts| (*whereabouts).op) }
    }

    /// As [`Frame::op`], for a frame that machine code is not running.
    #[inline(always)]
    pub(crate) fn interpreted_op<'a>(&self) -> &'a Op {
        debug_assert!(self.whereabouts().is_none());
        // SAFETY: it belongs to the code's program.
        unsafe { &*self.op.get() }
    }

    /// # Safety
    /// It must be one of the code's ops, and the registers must be as that op expects.
    #[inline(always)]
    pub unsafe fn set_op(&self, op: &Op) {
        self.op.set(op);
    }

    /// The place in the bytecode, in code units.
    pub fn position(&self) -> u32 {
        self.code.translated().position_of(self.op())
    }

    pub fn location(&self) -> Location {
        self.code.location_at(self.position())
    }

    /// The line number; `None` for an instruction that has none.
    pub fn line(&self) -> Option<i32> {
        Some(self.location().line).filter(|&line| line >= 0)
    }

    /// Make the registers hold what the interpreter would have put there.
    #[inline]
    pub fn reveal(&self) {
        if self.whereabouts().is_some() {
            crate::tier::compiler().inspect(|compiler| compiler.reveal(self));
        }
    }

    /// All the registers. Only for a frame that machine code is not running.
    #[inline(always)]
    pub fn registers(&self) -> &[Field] {
        // SAFETY: they follow the frame.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).add(1).cast(), self.code.register_count()) }
    }

    /// The variables, in the order of the code's names for them.
    pub fn variables(&self) -> &[Field] {
        self.reveal();
        &self.registers()[..self.code.variable_count()]
    }

    /// # Safety
    /// The operand must be a register of this frame's program.
    #[inline(always)]
    pub unsafe fn register<'a>(&self, operand: Operand) -> &'a Field {
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::from_ref(self).byte_add(operand.offset()).cast() }
    }

    /// Become the thread's innermost frame, if the recursion limit allows.
    #[inline(always)]
    pub fn link(&self, thread: &ThreadState) -> PyResult<()> {
        if thread.calls_left.get() <= 0 {
            raise!(RecursionError, "maximum recursion depth exceeded");
        }
        thread.calls_left.update(|left| left - 1);
        self.previous.set(thread.frame.replace(std::ptr::from_ref(self).cast_mut().cast()).cast());
        Ok(())
    }

    /// Stop being the thread's innermost frame. The link to the previous one stays, for a frame object to use.
    #[inline(always)]
    pub(crate) fn unlink(&self, thread: &ThreadState) {
        thread.frame.set(self.previous.get().cast_mut().cast());
        thread.calls_left.update(|left| left + 1);
    }

    /// Drop what a finished frame holds, or leave it to the frame object if anything else refers to that.
    ///
    /// # Safety
    /// The frame must be unlinked, and is invalid afterwards.
    #[inline(always)]
    pub(crate) unsafe fn dispose(&self, live_registers: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.object.is_set() && FrameObject::adopt(self) {
                return;
            }
            self.registers().get_unchecked(..live_registers).iter().for_each(Field::clear);
            self.namespace.clear();
            drop((std::ptr::read(&self.function), std::ptr::read(&self.code)));
        }
    }

    /// Move the frame, with its registers, to another home.
    ///
    /// # Safety
    /// `destination` must have room for the code's frame size, and the original is invalid afterwards.
    #[inline]
    pub(crate) unsafe fn relocate<'a>(&self, destination: *mut Frame, home: Home) -> &'a Frame {
        // SAFETY: the caller's promise.
        let moved = unsafe {
            destination.cast::<u8>().copy_from_nonoverlapping(std::ptr::from_ref(self).cast(), self.code.frame_size());
            &*destination
        };
        moved.home.set(home);
        moved.previous.set(null());
        moved.object.get().inspect(|object| object.follow(moved));
        moved
    }
}

// SAFETY: it owns these. Only frames that are not running are traced.
unsafe impl Trace for Frame {
    fn trace(&self, visitor: &mut Visitor) {
        self.function.trace(visitor);
        self.object.trace(visitor);
        self.namespace.trace(visitor);
        self.registers().trace(visitor);
    }
}
