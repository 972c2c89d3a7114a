//! The flow-graph optimiser: takes one function's instructions and makes them ready to assemble.
//!
//! Which instructions survive, and the lines that they carry, are visible through `dis` and tracing. So the passes
//! and their order are those whose result is CPython's, even where another order would optimise more.

mod borrow;
mod cleanup;
mod fold;
mod graph;
mod handlers;
mod layout;
mod lines;
mod locals;
mod peephole;
mod swaps;

pub use graph::{BlockId, Graph, Instruction, Label, NEXT_LOCATION, Sequence};

use crate::constants::Pool;
use crate::frame::Frame;

impl Graph {
    /// Runs every pass, and returns the deepest that the stack gets.
    pub fn optimize(&mut self, constants: &mut Pool, frame: &Frame) -> u32 {
        self.assign_handlers();

        self.inline_exits();
        self.remove_unreachable();
        self.resolve_lines();
        self.simplify_constant_tests(constants);
        self.peephole(constants);
        self.remove_discarded_values();
        self.remove_unreachable();
        self.remove_nops_and_jumps();
        self.remove_unused_constants(constants);

        self.check_unbound_locals(frame.locals.len(), frame.parameter_count);
        self.fuse_locals();
        self.move_cold_blocks();
        self.resolve_lines();

        self.expand_peeking_jumps();
        let stack_size = self.measure_stack();
        self.set_up_frame(frame);
        self.lower_pseudo_instructions();
        self.orient_branches();
        self.borrow_locals(frame.len());
        stack_size
    }
}
