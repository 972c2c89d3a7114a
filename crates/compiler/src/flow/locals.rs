//! Chooses the instructions that reach the frame's variables: checked, fused, and those that create cells.

use krait_bytecode::{CodeFlags, Location, Opcode};

use super::graph::{BlockId, Graph, Instruction, Scratch};
use crate::frame::Frame;

/// How many locals are followed from block to block. The rest count as bound only within one block.
const TRACKED_LOCALS: usize = u64::BITS as usize;

impl Instruction {
    /// Whether the local that this instruction names is certainly bound afterwards; `None` if it names none.
    fn leaves_bound(&self) -> Option<bool> {
        match self.op {
            Opcode::LoadFast | Opcode::LoadFastCheck | Opcode::StoreFast => Some(true),
            Opcode::DeleteFast | Opcode::LoadFastAndClear | Opcode::StoreFastMaybeNull => Some(false),
            _ => None,
        }
    }
}

impl Graph {
    /// Turns `LOAD_FAST` into `LOAD_FAST_CHECK` wherever the variable might be unbound.
    pub(super) fn check_unbound_locals(&mut self, local_count: usize, parameter_count: usize) {
        if local_count == 0 {
            return;
        }
        if local_count > TRACKED_LOCALS {
            self.check_untracked_locals(local_count);
        }
        let mut unbound_on_entry = Scratch::from_elem(0u64, self.blocks.len());
        unbound_on_entry[0] = (parameter_count..local_count.min(TRACKED_LOCALS)).fold(0, |set, local| set | 1 << local);
        let mut pending: Scratch<BlockId> = self.layout().collect();
        pending.reverse();
        let mut is_pending = Scratch::from_elem(true, self.blocks.len());
        while let Some(id) = pending.pop() {
            is_pending[id.index()] = false;
            let mut unbound = unbound_on_entry[id.index()];
            let mut flow_to = |target: Option<BlockId>, unbound: u64| {
                let Some(target) = target else { return };
                if unbound & !unbound_on_entry[target.index()] != 0 {
                    unbound_on_entry[target.index()] |= unbound;
                    if !std::mem::replace(&mut is_pending[target.index()], true) {
                        pending.push(target);
                    }
                }
            };
            for instruction in &mut self[id].instructions {
                flow_to(instruction.handler, unbound);
                if let Some(bound) = instruction.leaves_bound() {
                    let bit = 1u64.unbounded_shl(instruction.arg);
                    if instruction.op == Opcode::LoadFast && unbound & bit != 0 {
                        instruction.op = Opcode::LoadFastCheck;
                    }
                    unbound = if bound { unbound & !bit } else { unbound | bit };
                }
            }
            flow_to(self[id].fallthrough(), unbound);
            flow_to(self[id].jump().map(|jump| jump.target()), unbound);
        }
    }

    fn check_untracked_locals(&mut self, local_count: usize) {
        let mut bound_in = vec![None; local_count];
        for (number, block) in self.blocks.iter_mut().enumerate() {
            for instruction in block.instructions.iter_mut().filter(|each| each.arg as usize >= TRACKED_LOCALS) {
                if let Some(bound) = instruction.leaves_bound() {
                    let state = &mut bound_in[instruction.arg as usize];
                    if instruction.op == Opcode::LoadFast && *state != Some(number) {
                        instruction.op = Opcode::LoadFastCheck;
                    }
                    *state = bound.then_some(number);
                }
            }
        }
    }

    /// Joins two neighbouring loads or stores of the first sixteen locals into one instruction.
    pub(super) fn fuse_locals(&mut self) {
        for block in &mut self.blocks {
            for index in 1..block.instructions.len() {
                let (first, second) = (&block.instructions[index - 1], &block.instructions[index]);
                let fused = match (first.op, second.op) {
                    (Opcode::LoadFast, Opcode::LoadFast) => Opcode::LoadFastLoadFast,
                    (Opcode::StoreFast, Opcode::LoadFast) => Opcode::StoreFastLoadFast,
                    (Opcode::StoreFast, Opcode::StoreFast) => Opcode::StoreFastStoreFast,
                    _ => continue,
                };
                let lines = (first.location.line, second.location.line);
                if first.arg < 16 && second.arg < 16 && (lines.0 == lines.1 || lines.0 < 0 || lines.1 < 0) {
                    let arg = first.arg << 4 | second.arg;
                    block.instructions[index - 1].replace(fused, arg);
                    block.instructions[index].erase();
                }
            }
        }
        self.remove_nops();
    }

    /// Numbers the cells as the frame will, and adds the instructions that run before the first `RESUME`.
    pub(super) fn set_up_frame(&mut self, frame: &Frame) {
        let mut prologue = Scratch::new();
        if !frame.free.is_empty() {
            prologue.push(Instruction::new(Opcode::CopyFreeVars, frame.free.len() as u32, Location::NONE));
        }
        if !frame.cells.is_empty() || !frame.free.is_empty() {
            let mut slots = frame.cell_slots();
            let first_free = (frame.len() - frame.free.len()) as u32;
            for instruction in self.instructions_mut().filter(|each| uses_cell(each.op)) {
                instruction.arg = match instruction.arg.checked_sub(Frame::FIRST_FREE) {
                    Some(free) => first_free + free,
                    None => slots[instruction.arg as usize],
                };
            }
            slots.sort_unstable();
            prologue.extend(slots.iter().map(|&slot| Instruction::new(Opcode::MakeCell, slot, Location::NONE)));
        }
        if frame.flags.intersects(CodeFlags::RESUMABLE) {
            let location = Location::line_only(frame.first_line);
            prologue.extend([Opcode::ReturnGenerator, Opcode::PopTop].map(|op| Instruction::new(op, 0, location)));
        }
        self[BlockId::ENTRY].reoccupy(prologue.len());
        self[BlockId::ENTRY].instructions.splice(..0, prologue.iter().copied());
    }
}

fn uses_cell(op: Opcode) -> bool {
    op.arg_kind() == krait_bytecode::ArgKind::Free || matches!(op, Opcode::LoadDeref | Opcode::LoadClosure)
}
