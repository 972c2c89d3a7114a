//! A code object's bytecode in the denser form that runs.
//!
//! [`translate`] turns stack code into register code on the first call. Loads of variables and constants become
//! operands, stores become destinations, and comparisons fuse with their jumps, which roughly halves the instructions
//! and most of the changes to reference counts. Each op remembers its bytecode position, for `f_lasti` and lines.

mod assemble;
mod op;
mod stack;
mod translate;

use std::any::Any;
use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use op::{Kind, Op, Operand, detail, seen};
pub(crate) use translate::translate;

/// Where exceptions from the ops in `start..end` go.
pub struct Handler {
    start: u32,
    end: u32,
    pub target: u32,
    /// The first register that unwinding empties.
    pub floor: u32,
    /// Whether the index of the raising op goes in that register, and the exception in the next.
    pub saves_place: bool,
}

pub struct Program {
    /// The ops, then their constants, then their lists. The constants are borrowed from the code object.
    block: Box<[u64]>,
    len: usize,
    /// Each op's place in the bytecode, in code units.
    positions: Box<[u32]>,
    handlers: Box<[Handler]>,
    pub register_count: usize,
    /// For each attribute op that has met more than one type: the versions that its cache has held.
    pub earlier_versions: RefCell<FxHashMap<u32, SmallVec<[u32; 4]>>>,
    /// What the JIT keeps for this program.
    pub machine_code: RefCell<Option<Box<dyn Any>>>,
}

impl Program {
    #[inline(always)]
    pub fn ops(&self) -> &[Op] {
        // SAFETY: the block starts with them.
        unsafe { std::slice::from_raw_parts(self.block.as_ptr().cast(), self.len) }
    }

    /// The index of one of this program's ops.
    #[inline]
    pub fn index_of(&self, op: &Op) -> usize {
        std::ptr::from_ref(op).addr().wrapping_sub(self.block.as_ptr().addr()) / size_of::<Op>()
    }

    /// An op's place in the bytecode, in code units.
    pub fn position_of(&self, op: &Op) -> u32 {
        self.positions[self.index_of(op)]
    }

    pub fn handler_of(&self, op: &Op) -> Option<&Handler> {
        let index = self.index_of(op) as u32;
        self.handlers
            .get(self.handlers.partition_point(|handler| handler.end <= index))
            .filter(|handler| handler.start <= index)
    }
}
