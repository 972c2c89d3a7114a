//! Rewrites short runs of instructions, and makes a jump to a jump go straight to the end.

use krait_bytecode::{Comparison, Constant, Intrinsic1, Opcode};

use super::graph::{Block, BlockId, Graph, Instruction};
use crate::constants::Pool;

impl Graph {
    /// Decides the branches that depend on a constant, and gives `is None` tests their own jumps.
    pub(super) fn simplify_constant_tests(&mut self, constants: &mut Pool) {
        self.walk(|graph, id| graph[id].simplify_constant_tests(constants));
    }

    pub(super) fn peephole(&mut self, constants: &mut Pool) {
        self.walk(|graph, id| {
            let block = &mut graph[id];
            for index in 0..block.instructions.len() {
                block.rewrite_pair(index, constants);
            }
            while graph.thread_jump(id) {}
            graph[id].simplify_swaps();
        });
    }

    /// Skips one jump that the jump ending block `id` leads to, and returns whether it did.
    fn thread_jump(&mut self, id: BlockId) -> bool {
        let Some(jump) = self[id].jump() else { return false };
        let target = &self[jump.target()];
        let Some(&onward) = target.instructions.first() else { return false };
        let op = match (jump.op, onward.op) {
            (Opcode::Jump | Opcode::JumpNoInterrupt, Opcode::Jump) => Opcode::Jump,
            (Opcode::Jump | Opcode::JumpNoInterrupt, Opcode::JumpNoInterrupt)
            | (Opcode::JumpIfFalse, Opcode::Jump | Opcode::JumpIfFalse)
            | (Opcode::JumpIfTrue, Opcode::Jump | Opcode::JumpIfTrue) => jump.op,
            (op, Opcode::Jump) if op.is_conditional_jump() => op,
            (Opcode::JumpIfFalse, Opcode::JumpIfTrue) | (Opcode::JumpIfTrue, Opcode::JumpIfFalse) => {
                let Some(next) = target.next else { return false };
                self[id].last_mut().set_target(next);
                return true;
            }
            _ => return false,
        };
        if jump.target() == onward.target() {
            return false;
        }
        // Both lines must still be traced, so the first jump leaves a `NOP`.
        self[id].last_mut().erase();
        self[id].instructions.push(Instruction::jump(op, onward.target(), onward.location));
        true
    }
}

impl Block {
    fn simplify_constant_tests(&mut self, constants: &mut Pool) {
        // The load that produced the top of the stack, seen through copies.
        let mut load: Option<Instruction> = None;
        for index in 0..self.instructions.len() {
            let instruction = &mut self.instructions[index];
            match instruction.op {
                Opcode::LoadConst => {
                    if let Some(small) = constants.get(instruction.arg).and_then(super::fold::small_int) {
                        instruction.replace(Opcode::LoadSmallInt, small);
                    }
                    load = Some(*instruction);
                }
                Opcode::Copy if instruction.arg == 1 => load = load.filter(|load| load.op == Opcode::LoadConst),
                _ => load = None,
            }
            let Some(load) = load else { continue };
            let value = || load.constant(constants);
            match self.op_at(index + 1) {
                Some(
                    op @ (Opcode::PopJumpIfFalse | Opcode::PopJumpIfTrue | Opcode::JumpIfFalse | Opcode::JumpIfTrue),
                ) => {
                    if op.is_conditional_jump() {
                        self.instructions[index].erase();
                    }
                    if value().is_true() == matches!(op, Opcode::PopJumpIfTrue | Opcode::JumpIfTrue) {
                        self.instructions[index + 1].op = Opcode::Jump;
                    } else {
                        self.instructions[index + 1].erase();
                    }
                }
                Some(Opcode::IsOp) if value() == Constant::None => self.simplify_none_test(index),
                Some(Opcode::ToBool) => {
                    let truth = Constant::Bool(value().is_true());
                    self.merge_into_next(index, Opcode::LoadConst, constants.add(truth));
                }
                _ => {}
            }
        }
    }

    /// Handles `LOAD_CONST None; IS_OP` at `index`.
    fn simplify_none_test(&mut self, index: usize) {
        let mut branch = index + 2;
        if self.op_at(branch) == Some(Opcode::ToBool) {
            self.instructions[branch].erase();
            branch += 1;
        }
        let is_not = self.instructions[index + 1].arg != 0;
        let jumps_if_none = match self.op_at(branch) {
            Some(Opcode::PopJumpIfTrue) => !is_not,
            Some(Opcode::PopJumpIfFalse) => is_not,
            _ => return,
        };
        self.merge_into_next(index, Opcode::Nop, 0);
        self.instructions[branch].op = if jumps_if_none { Opcode::PopJumpIfNone } else { Opcode::PopJumpIfNotNone };
    }

    /// Replaces the instructions at `index` and after it by one, in the place of the second.
    fn merge_into_next(&mut self, index: usize, op: Opcode, arg: u32) {
        self.instructions[index].erase();
        self.instructions[index + 1].replace(op, arg);
    }

    fn rewrite_pair(&mut self, index: usize, constants: &mut Pool) {
        let Instruction { op, arg, location, .. } = self.instructions[index];
        let Some(&next) = self.instructions.get(index + 1) else {
            return self.rewrite_single(index, constants);
        };
        match (op, next.op) {
            (Opcode::BuildTuple, Opcode::UnpackSequence) if arg == next.arg && (1..=3).contains(&arg) => {
                self.merge_into_next(index, Opcode::Swap, arg);
            }
            (Opcode::StoreFast, Opcode::StoreFast) if arg == next.arg && location.line == next.location.line => {
                self.instructions[index].replace(Opcode::PopTop, 0);
            }
            (Opcode::LoadGlobal, Opcode::PushNull) if arg & 1 == 0 => {
                self.instructions[index].arg |= 1;
                self.instructions[index + 1].erase();
            }
            (Opcode::CompareOp, Opcode::ToBool) => self.merge_into_next(index, op, arg | Comparison::TO_BOOL),
            (Opcode::IsOp | Opcode::ContainsOp | Opcode::ToBool | Opcode::UnaryNot, Opcode::ToBool) => {
                self.merge_into_next(index, op, arg);
            }
            (Opcode::IsOp | Opcode::ContainsOp, Opcode::UnaryNot) => self.merge_into_next(index, op, arg ^ 1),
            (Opcode::UnaryNot, Opcode::UnaryNot) => self.merge_into_next(index, Opcode::Nop, 0),
            (Opcode::CallIntrinsic1, Opcode::GetIter) if arg == Intrinsic1::ListToTuple as u32 => {
                self.fold(index, constants);
                if self.instructions[index].op == op {
                    self.instructions[index].erase();
                }
            }
            _ => self.rewrite_single(index, constants),
        }
    }

    fn rewrite_single(&mut self, index: usize, constants: &mut Pool) {
        let instruction = &mut self.instructions[index];
        if instruction.op == Opcode::Swap && instruction.arg == 1 {
            instruction.erase();
        } else {
            self.fold(index, constants);
        }
    }
}
