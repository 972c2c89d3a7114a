//! Fixes the order of the blocks, measures the stack, and replaces what the interpreter does not know.

use krait_bytecode::{Location, Opcode};

use super::graph::{Block, BlockId, Graph, Instruction, Scratch, Worklist};

impl Graph {
    /// Moves the blocks that only an exception leads to after all the others.
    pub(super) fn move_cold_blocks(&mut self) {
        if !self.blocks.iter().any(|block| block.is_handler) {
            return;
        }
        let mut work = Worklist::new(self, ());
        let mut is_warm = Scratch::from_elem(false, self.blocks.len());
        self.mark_reachable(&mut work, &mut is_warm);
        self.layout().filter(|&id| self[id].is_handler).for_each(|id| work.push(id, ()));
        let mut is_cold = Scratch::from_elem(false, self.blocks.len());
        self.mark_reachable(&mut work, &mut is_cold);

        self.walk(|graph, id| {
            if let Some(next) = graph[id].fallthrough().filter(|next| is_cold[id.index()] && is_warm[next.index()]) {
                let instructions = vec![Instruction::jump(Opcode::JumpNoInterrupt, next, Location::NONE)];
                graph.insert_after(id, Block { instructions, predecessors: 1, ..Block::default() });
                is_cold.push(true);
            }
        });
        let (cold, mut order): (Vec<_>, Vec<_>) = self.layout().partition(|id| is_cold[id.index()]);
        order.extend(cold);
        for (position, &id) in order.iter().enumerate() {
            self[id].next = order.get(position + 1).copied();
        }
        self.remove_nops_and_jumps();
    }

    /// Marks what the blocks in `work` lead to without raising, stopping at those that it has seen.
    fn mark_reachable(&self, work: &mut Worklist, marks: &mut [bool]) {
        while let Some((id, ())) = work.pop() {
            marks[id.index()] = true;
            let target = self[id].jump().map(|jump| jump.target());
            self[id].fallthrough().into_iter().chain(target).for_each(|next| work.push(next, ()));
        }
    }

    /// Spells out the jumps of `and` and `or`, which leave the tested value on the stack.
    pub(super) fn expand_peeking_jumps(&mut self) {
        for block in &mut self.blocks {
            let Some(jump) = block.jump() else { continue };
            let op = match jump.op {
                Opcode::JumpIfFalse => Opcode::PopJumpIfFalse,
                Opcode::JumpIfTrue => Opcode::PopJumpIfTrue,
                _ => continue,
            };
            block.reoccupy(2);
            block.last_mut().replace(Opcode::Copy, 1);
            block.instructions.extend([Instruction { op: Opcode::ToBool, arg: 0, ..jump }, Instruction { op, ..jump }]);
        }
    }

    /// Records the depth at the start of each block, and returns the greatest depth anywhere.
    pub(super) fn measure_stack(&mut self) -> u32 {
        let mut greatest = 0;
        let mut work = Worklist::new(self, 0);
        while let Some((id, mut depth)) = work.pop() {
            self[id].depth = depth as u32;
            for instruction in &self[id].instructions {
                greatest = greatest.max(depth);
                if instruction.has_target() && instruction.op != Opcode::EndAsyncFor {
                    work.push(instruction.target(), depth + instruction.op.stack_effect(0, true));
                }
                depth += instruction.op.stack_effect(instruction.arg, false);
            }
            if let Some(next) = self[id].fallthrough() {
                work.push(next, depth);
            }
        }
        greatest as u32
    }

    pub(super) fn lower_pseudo_instructions(&mut self) {
        for instruction in self.instructions_mut() {
            match instruction.op {
                Opcode::LoadClosure => instruction.op = Opcode::LoadFast,
                Opcode::StoreFastMaybeNull => instruction.op = Opcode::StoreFast,
                op if op.pushes_handler() => instruction.erase(),
                _ => {}
            }
        }
        self.remove_nops_and_jumps();
    }

    /// Makes every conditional jump go forward, and marks its other path with `NOT_TAKEN` for monitoring.
    pub(super) fn orient_branches(&mut self) {
        let mut is_behind = Scratch::from_elem(false, self.blocks.len());
        self.walk(|graph, id| {
            is_behind[id.index()] = true;
            let Some(jump) = graph[id].jump().filter(|jump| jump.op.is_conditional_jump()) else { return };
            let not_taken = Instruction::new(Opcode::NotTaken, 0, jump.location);
            match graph[id].next.filter(|_| is_behind[jump.target().index()]) {
                None => {
                    let handler = graph[id].vacated.pop().flatten();
                    graph[id].instructions.push(Instruction { handler, ..not_taken });
                }
                Some(next) => {
                    graph.reverse_branch(id, next);
                    let instructions = vec![not_taken, Instruction::jump(Opcode::Jump, jump.target(), jump.location)];
                    graph.insert_after(id, Block { instructions, ..Block::default() });
                    is_behind.push(false);
                }
            }
        });
    }

    fn reverse_branch(&mut self, id: BlockId, target: BlockId) {
        let branch = self[id].last_mut();
        branch.set_target(target);
        branch.op = match branch.op {
            Opcode::PopJumpIfFalse => Opcode::PopJumpIfTrue,
            Opcode::PopJumpIfTrue => Opcode::PopJumpIfFalse,
            Opcode::PopJumpIfNone => Opcode::PopJumpIfNotNone,
            _ => Opcode::PopJumpIfNone,
        };
    }
}
