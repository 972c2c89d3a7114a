//! Gives lines to the instructions that the compiler made up, such as a function's implicit `return`.
//!
//! Such an instruction takes the line of what ran before it. Where paths from several lines meet, each path gets its
//! own copy, so that a tracer never sees a line that did not run.

use krait_bytecode::{Location, Opcode};

use super::graph::{Block, BlockId, Graph};

/// The longest returning or raising block that is copied to save a jump.
const MAX_INLINED_EXIT: usize = 4;

impl Block {
    /// Whether the block lacks a line and yet can leave the frame or run a signal handler.
    fn needs_line(&self) -> bool {
        let is_observable = |op| matches!(op, Opcode::Jump | Opcode::Call | Opcode::CallFunctionEx | Opcode::Resume);
        self.has_no_lines() && (self.exits() || self.instructions.iter().any(|each| is_observable(each.op)))
    }
}

impl Graph {
    /// Replaces a jump to a short exit, or to a block without lines, by a copy of that block.
    pub(super) fn inline_exits(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            self.walk(|graph, id| changed |= graph.inline_target(id));
        }
    }

    fn inline_target(&mut self, id: BlockId) -> bool {
        let Some(jump) = self[id].jump().filter(|jump| jump.op.is_unconditional_jump() && jump.target() != id) else {
            return false;
        };
        let target = &self[jump.target()];
        let is_short_exit = target.exits() && target.instructions.len() <= MAX_INLINED_EXIT;
        if !is_short_exit && (target.falls_through() || !target.has_no_lines()) {
            return false;
        }
        let copy = target.instructions.clone();
        let block = &mut self[id];
        block.last_mut().erase();
        block.instructions.extend(copy);
        if jump.op == Opcode::Jump && block.last_mut().op == Opcode::JumpNoInterrupt {
            block.last_mut().op = Opcode::Jump;
        }
        true
    }

    pub(super) fn resolve_lines(&mut self) {
        self.walk(Self::unshare_target);
        self.walk(|graph, id| {
            if let (Some(last), Some(next)) = (graph[id].instructions.last(), graph[id].fallthrough())
                && graph[next].needs_line()
            {
                graph[next].instructions[0].location = last.location;
            }
        });
        self.walk(Self::propagate_lines);
    }

    /// Gives the jump that ends block `id` its own copy of a target that needs a line.
    fn unshare_target(&mut self, id: BlockId) {
        let Some(jump) = self[id].jump() else { return };
        let Some(target) = self.skip_empty(Some(jump.target())) else { return };
        if self[target].predecessors > 1 && !self[target].falls_through() && self[target].needs_line() {
            let mut instructions = self[target].instructions.clone();
            instructions[0].location = jump.location;
            self[target].predecessors -= 1;
            let copy = Block { instructions, predecessors: 1, is_target: true, ..Block::default() };
            let copy = self.insert_after(target, copy);
            self[id].last_mut().set_target(copy);
        }
    }

    fn propagate_lines(&mut self, id: BlockId) {
        if self[id].instructions.is_empty() {
            return;
        }
        let mut previous = Location::NONE;
        for instruction in &mut self[id].instructions {
            if instruction.location.line == Location::NONE.line {
                instruction.location = previous;
            }
            previous = instruction.location;
        }
        if let Some(next) = self[id].fallthrough() {
            self.offer_line(next, previous);
        }
        if let Some(jump) = self[id].jump() {
            let mut target = jump.target();
            while let Block { instructions, predecessors: 1, next: Some(next), .. } = &self[target]
                && instructions.is_empty()
            {
                target = *next;
            }
            self.offer_line(target, previous);
        }
    }

    fn offer_line(&mut self, id: BlockId, location: Location) {
        let block = &mut self[id];
        if block.predecessors == 1
            && let Some(first) = block.instructions.first_mut()
            && first.location.line == Location::NONE.line
        {
            first.location = location;
        }
    }
}
