//! A unit: the machine code for one entry of one program, and what is needed to get out of it.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use krait_object::prelude::*;
use krait_vm::frame::Whereabouts;
use krait_vm::program::Op;
use krait_vm::{Code, Function};
use memmap2::Mmap;

/// One frame's share of a unit: the frame that entered it, or that of an inlined call, which exists only on paper
/// until it is revealed. Its place, above its caller's, is kept free meanwhile.
pub struct Scope {
    pub parent: Option<Rc<Scope>>,
    /// Tells the scopes of a unit apart, in the same way each time that it is built.
    pub id: u64,
    pub depth: usize,
    /// The parent's op that made the call.
    pub call: *const Op,
    pub function: *const Function,
    pub code: *const Code,
    /// From the outermost frame, in bytes.
    pub offset: usize,
    /// The index of its first register among the slots of all the scopes.
    pub base: usize,
    /// Whether it is an `__init__`, and so has one more slot, after its registers, for the new instance.
    pub is_constructor: bool,
}

impl Scope {
    pub fn code<'a>(&self) -> &'a Code {
        // SAFETY: the outermost code owns the unit, and the unit owns the others.
        unsafe { &*self.code }
    }

    /// One past its last slot.
    pub fn end(&self) -> usize {
        self.base + self.code().register_count() + usize::from(self.is_constructor)
    }

    /// This scope and those around it, innermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }

    /// Where a slot of this scope, or of one around it, is kept: its offset from the outermost frame.
    pub fn offset_of(&self, slot: usize) -> usize {
        let scope = self.chain().find(|scope| scope.base <= slot).unwrap_or(self);
        let register = slot - scope.base;
        let is_instance = register == scope.code().register_count();
        scope.offset
            + if is_instance {
                krait_vm::Frame::NAMESPACE_OFFSET
            } else {
                krait_vm::program::Operand::register(register).offset()
            }
    }
}

/// What a slot's word means at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// Nothing: the register should be null.
    Empty,
    /// What the interpreter would have there.
    Owned,
    /// An object, or null, for which no reference has been counted.
    Borrowed,
    Int,
    Float,
    /// Nothing: the register should have this one of the unit's constants.
    Constant(u16),
    /// Nothing: the register should have the same object as this slot.
    Alias(u16),
}

/// Why machine code may stop at a site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// The op has met something that it was not compiled for.
    Speculation,
    /// Control has come where it had never been. The op should note that it went this way.
    NewPath(u8),
    /// The op is one that is always left to the interpreter.
    Interpreted,
    /// Python code is running on the op's behalf, and the inlined frames count towards the recursion limit.
    Call,
    /// Python code may run between two ops.
    Interlude,
}

/// A place where the frame may be looked at, or the interpreter may take over.
#[repr(C)]
pub struct Site {
    /// The op in the outermost frame.
    pub whereabouts: Whereabouts,
    pub unit: Weak<Unit>,
    pub scope: Rc<Scope>,
    /// The op in the innermost scope, and the one at which to carry on.
    pub op: *const Op,
    pub resume: *const Op,
    pub slots: Box<[Meaning]>,
    pub reason: Reason,
    pub departures: Cell<u32>,
}

impl Site {
    /// What the frame's `op` holds while it is here.
    pub fn tagged(&self) -> usize {
        std::ptr::from_ref(self).addr() + 1
    }
}

pub struct Unit {
    /// The code that owns it, and the op where it starts.
    pub code: *const Code,
    pub entry: *const Op,
    pub machine_code: OnceCell<Mmap>,
    /// False once it must not be entered again.
    pub is_current: Cell<bool>,
    /// How often it may leave at one site before it is compiled again.
    pub tolerance: u32,
    pub tables: RefCell<Tables>,
}

#[derive(Default)]
pub struct Tables {
    /// Boxed, since machine code has their addresses.
    #[expect(clippy::vec_box)]
    pub sites: Vec<Box<Site>>,
    /// Borrowed from code, or from what the unit watches.
    pub constants: Vec<*const Object>,
    /// The inlined code, and whatever else is compared by address and watched by no one.
    pub kept_alive: Vec<Obj>,
}
