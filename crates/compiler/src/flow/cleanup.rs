//! Removes what has no effect: unreachable blocks, `NOP`s, jumps to the next instruction and unused constants.

use krait_bytecode::Opcode;

use super::graph::{BlockId, Graph, Scratch};
use crate::constants::Pool;

impl Graph {
    /// Empties the blocks that nothing leads to, and counts the others' predecessors.
    pub(super) fn remove_unreachable(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.predecessors = 0);
        let mut edges = Scratch::from_elem(BlockId::ENTRY, 1);
        while let Some(id) = edges.pop() {
            let block = &mut self[id];
            block.predecessors += 1;
            if block.predecessors == 1 {
                edges.extend(block.fallthrough());
                edges.extend(block.instructions.iter().filter(|each| each.has_target()).map(|each| each.target()));
            }
        }
        for block in self.blocks.iter_mut().filter(|block| block.predecessors == 0) {
            block.instructions.clear();
            block.is_handler = false;
        }
    }

    /// Removes each constant or copy that is pushed only to be popped.
    pub(super) fn remove_discarded_values(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            // The previous instruction, if it pushes such a value. It may be in an earlier block.
            let mut pushed: Option<(BlockId, usize)> = None;
            self.walk(|graph, id| {
                graph.remove_block_nops(id);
                if graph[id].is_target {
                    pushed = None;
                }
                for index in 0..graph[id].instructions.len() {
                    let instruction = graph[id].instructions[index];
                    match (instruction.op, pushed.take()) {
                        (Opcode::LoadConst | Opcode::LoadSmallInt, _) => pushed = Some((id, index)),
                        (Opcode::Copy, _) if instruction.arg == 1 => pushed = Some((id, index)),
                        (Opcode::PopTop, Some((block, at))) => {
                            graph[block].instructions[at].erase();
                            graph[id].instructions[index].erase();
                            changed = true;
                        }
                        _ => {}
                    }
                }
            });
        }
    }

    pub(super) fn remove_nops_and_jumps(&mut self) {
        loop {
            let mut changed = self.remove_nops();
            self.walk(|graph, id| {
                if let Some(jump) = graph[id].jump()
                    && jump.op.is_unconditional_jump()
                    && graph.skip_empty(Some(jump.target())) == graph.skip_empty(graph[id].next)
                {
                    graph[id].last_mut().erase();
                    changed = true;
                }
            });
            if !changed {
                return;
            }
        }
    }

    /// Removes the `NOP`s whose line a neighbour marks, and returns whether there were any.
    pub(super) fn remove_nops(&mut self) -> bool {
        let mut changed = false;
        self.walk(|graph, id| changed |= graph.remove_block_nops(id));
        changed
    }

    fn remove_block_nops(&mut self, id: BlockId) -> bool {
        let Some(first) = self[id].instructions.iter().position(|each| each.op == Opcode::Nop) else { return false };
        let mut instructions = std::mem::take(&mut self[id].instructions);
        let length = instructions.len();
        let mut kept = first;
        for index in first..length {
            let instruction = instructions[index];
            let line = instruction.location.line;
            if instruction.op == Opcode::Nop {
                if line < 0 || (kept > 0 && instructions[kept - 1].location.line == line) {
                    continue;
                }
                match instructions.get_mut(index + 1) {
                    Some(next) if next.location.line < 0 => {
                        next.location = instruction.location;
                        continue;
                    }
                    Some(next) if next.location.line == line => continue,
                    None if self.first_line_after(id) == Some(line) => continue,
                    _ => {}
                }
            }
            instructions[kept] = instruction;
            kept += 1;
        }
        if instructions[length - 1].op.is_jump() {
            self[id].vacated.extend(instructions[kept..].iter().rev().map(|each| each.handler));
        }
        instructions.truncate(kept);
        self[id].instructions = instructions;
        kept < length
    }

    fn first_line_after(&self, id: BlockId) -> Option<i32> {
        let next = &self[self.skip_empty(self[id].next)?];
        let first = next.instructions.iter().find(|each| each.op != Opcode::Nop || each.location.line >= 0)?;
        Some(first.location.line)
    }

    pub(super) fn remove_unused_constants(&mut self, constants: &mut Pool) {
        // The first always stays, because it may be the docstring.
        let mut used: Scratch<bool> = (0..constants.len()).map(|index| index == 0).collect();
        for load in self.instructions_mut().filter(|each| each.op == Opcode::LoadConst) {
            used[load.arg as usize] = true;
        }
        if used.contains(&false) {
            let new_index = constants.retain(&used);
            for load in self.instructions_mut().filter(|each| each.op == Opcode::LoadConst) {
                load.arg = new_index[load.arg as usize];
            }
        }
    }
}
