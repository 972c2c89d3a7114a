//! All that the interpreter knows of the JIT: when to ask for machine code, and how to run it.

use std::cell::Cell;

use krait_object::prelude::*;

use crate::frame::Frame;
use crate::program::{Kind, Op};

/// Machine code calls on the native stack. Near its end the interpreter, which does not, carries on without it.
#[inline(always)]
pub(crate) fn has_stack() -> bool {
    krait_object::runtime::thread::stack_left() > 512 << 10
}

/// Machine code for one entry of a program. It runs the thread's innermost frame from that entry's op.
pub type MachineCode = unsafe extern "C" fn(&Frame) -> Outcome;

/// How machine code stopped: an object's address, or one of two constants.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Outcome(pub usize);

impl Outcome {
    /// The innermost frame's op has raised.
    pub const RAISED: Outcome = Outcome(0);
    /// The interpreter is to carry on from the innermost frame's op.
    pub const INTERPRET: Outcome = Outcome(1);

    /// What the frame returned, with only its variables left to drop, or yielded. Its op says which.
    ///
    /// # Safety
    /// Only once, since the reference is owned.
    #[inline(always)]
    pub unsafe fn value(self) -> Option<Obj> {
        // SAFETY: anything else is an owned reference.
        (self.0 > Outcome::INTERPRET.0).then(|| unsafe { Ref::from_raw(self.0 as *const Object) })
    }
}

pub trait Compiler {
    /// How often an entry of this kind runs before it is hot.
    fn patience(&self, kind: Kind) -> u32;

    /// The frame has reached an entry whose count has run out. Sets the op's count again, and sooner or later its
    /// machine code.
    fn became_hot(&self, frame: &Frame, op: &Op);

    /// Start using the machine code that has been finished in the background.
    fn install_finished(&self);

    /// Turn a frame that machine code is running into one that the interpreter could have made. The machine code
    /// notices when control returns to it, and stops.
    fn reveal(&self, frame: &Frame);

    fn type_changed(&self, class: &Type);

    fn dict_changed(&self, dict: &Dict, key: Option<&Object>);

    /// In the child of a `fork`, where the other threads are gone.
    fn after_fork(&self);
}

static COMPILER: Global<Cell<Option<&'static dyn Compiler>>> = Global(Cell::new(None));

/// Turn the JIT on, before any code runs.
pub fn install(compiler: &'static dyn Compiler) {
    COMPILER.set(Some(compiler));
}

pub fn compiler() -> Option<&'static dyn Compiler> {
    COMPILER.get()
}

pub(crate) fn patience(kind: Kind) -> u32 {
    compiler().map_or(u32::MAX, |compiler| compiler.patience(kind))
}

impl Op {
    /// Only for an `Enter` or a `Loop`.
    #[inline(always)]
    pub fn machine_code(&self) -> Option<MachineCode> {
        // SAFETY: the JIT stored null or machine code.
        unsafe { std::mem::transmute(self.pointer.get()) }
    }
}
