//! Replaces an operation on constants by its result.

use krait_bytecode::{BinaryOp, Constant, Intrinsic1, Location, Opcode};

use super::graph::{Block, Instruction};
use crate::STACK_GUIDELINE;
use crate::constants::{self, Pool};

/// A shorter list or set is as quick to build from its elements as from a constant.
const MIN_CONSTANT_DISPLAY: usize = 3;

/// The argument with which `LOAD_SMALL_INT` loads `value`.
pub fn small_int(value: &Constant) -> Option<u32> {
    match *value {
        Constant::Int(small @ 0..256) => Some(small as u32),
        _ => None,
    }
}

impl Instruction {
    fn loads_constant(&self) -> bool {
        matches!(self.op, Opcode::LoadConst | Opcode::LoadSmallInt)
    }

    /// The value that this `LOAD_CONST` or `LOAD_SMALL_INT` pushes.
    pub(super) fn constant(&self, constants: &Pool) -> Constant {
        let pooled = constants.get(self.arg).filter(|_| self.op == Opcode::LoadConst);
        pooled.cloned().unwrap_or(Constant::Int(self.arg.into()))
    }
}

impl Block {
    /// Folds the instruction at `index` if its operands are constants.
    #[inline]
    pub(super) fn fold(&mut self, index: usize, pool: &mut Pool) {
        let Instruction { op, arg, .. } = self.instructions[index];
        match op {
            Opcode::BuildTuple => {
                self.fold_with(index, arg as usize, pool, |items| Some(Constant::Tuple(items.into())));
            }
            Opcode::BuildList | Opcode::BuildSet => self.fold_display(index, pool),
            Opcode::ListAppend if self.is_only_read(index) => self.fold_long_display(index, Opcode::BuildList, pool),
            Opcode::SetAdd if self.is_only_read(index) => self.fold_long_display(index, Opcode::BuildSet, pool),
            Opcode::BinaryOp => self.fold_with(index, 2, pool, |operands| {
                constants::binary(BinaryOp::from_number(arg)?, &operands[0], &operands[1])
            }),
            Opcode::UnaryNot => self.fold_with(index, 1, pool, |value| Some(Constant::Bool(!value[0].is_true()))),
            Opcode::UnaryInvert => self.fold_with(index, 1, pool, |value| constants::invert(&value[0])),
            Opcode::UnaryNegative => self.fold_with(index, 1, pool, |value| constants::negative(&value[0])),
            Opcode::CallIntrinsic1 if arg == Intrinsic1::UnaryPositive as u32 => {
                self.fold_with(index, 1, pool, |value| constants::positive(&value[0]));
            }
            Opcode::CallIntrinsic1 if arg == Intrinsic1::ListToTuple as u32 => self.fold_long_tuple(index, pool),
            _ => {}
        }
    }

    /// The instructions before `index`, last first and without `NOP`s.
    fn preceding(&self, index: usize) -> impl Iterator<Item = (usize, &Instruction)> {
        self.instructions[..index].iter().enumerate().rev().filter(|(_, each)| each.op != Opcode::Nop)
    }

    /// Where the `count` operands of the instruction at `index` start, if they are all constants.
    fn constant_operands(&self, index: usize, count: usize) -> Option<usize> {
        if count == 0 {
            return Some(index);
        }
        let mut loads = self.preceding(index).take_while(|(_, each)| each.loads_constant());
        loads.nth(count - 1).filter(|_| count <= STACK_GUIDELINE).map(|(start, _)| start)
    }

    fn constants_between(&self, start: usize, end: usize, pool: &Pool) -> Vec<Constant> {
        let loads = self.instructions[start..end].iter().filter(|each| each.loads_constant());
        loads.map(|load| load.constant(pool)).collect()
    }

    /// Replaces the instructions from `start` to `index` by a load of `value`.
    fn collapse(&mut self, start: usize, index: usize, value: Constant, pool: &mut Pool) {
        for operand in self.instructions[start..index].iter_mut().filter(|each| each.op != Opcode::Nop) {
            operand.erase();
            operand.location = Location::NONE;
        }
        match small_int(&value) {
            Some(small) => self.instructions[index].replace(Opcode::LoadSmallInt, small),
            None => self.instructions[index].replace(Opcode::LoadConst, pool.add(value)),
        }
    }

    fn fold_with(
        &mut self,
        index: usize,
        count: usize,
        pool: &mut Pool,
        evaluate: impl FnOnce(Vec<Constant>) -> Option<Constant>,
    ) {
        if let Some(start) = self.constant_operands(index, count)
            && let Some(value) = evaluate(self.constants_between(start, index, pool))
        {
            self.collapse(start, index, value, pool);
        }
    }

    /// Builds a list or set from one constant, or uses the constant itself where nothing can tell.
    fn fold_display(&mut self, index: usize, pool: &mut Pool) {
        let display = self.instructions[index];
        let count = display.arg as usize;
        let is_list = display.op == Opcode::BuildList;
        let only_read = self.is_only_read(index);
        if count > STACK_GUIDELINE || (count < MIN_CONSTANT_DISPLAY && !only_read) {
            return;
        }
        let Some(start) = self.constant_operands(index, count) else {
            if only_read && is_list {
                self.instructions[index].op = Opcode::BuildTuple;
            }
            return;
        };
        let value = immutable(display.op, self.constants_between(start, index, pool));
        self.collapse(start, index, value, pool);
        if !only_read {
            let constant = self.instructions[index].arg;
            self.instructions[index - 2].replace(display.op, 0);
            self.instructions[index - 2].location = display.location;
            self.instructions[index - 1].replace(Opcode::LoadConst, constant);
            self.instructions[index].replace(if is_list { Opcode::ListExtend } else { Opcode::SetUpdate }, 1);
        }
    }

    /// Folds a tuple that was too long for the stack, and so was gathered in a list.
    fn fold_long_tuple(&mut self, index: usize, pool: &mut Pool) {
        if let Some(start) = self.gathered_from(index, Opcode::BuildList, Opcode::ListAppend) {
            let items = self.constants_between(start, index, pool);
            self.collapse(start, index, Constant::Tuple(items.into()), pool);
        }
    }

    /// Folds a long list or set, whose last item is added at `index`.
    fn fold_long_display(&mut self, index: usize, build: Opcode, pool: &mut Pool) {
        if let Some(start) = self.gathered_from(index + 1, build, self.instructions[index].op) {
            let value = immutable(build, self.constants_between(start, index, pool));
            self.collapse(start, index, value, pool);
            self.instructions[index].location = Location::NONE;
        }
    }

    /// Where the collection that is complete at `end` was built, if only constants were added to it.
    fn gathered_from(&self, end: usize, build: Opcode, add: Opcode) -> Option<usize> {
        let mut preceding = self.preceding(end);
        loop {
            let (at, instruction) = preceding.next()?;
            if (instruction.op, instruction.arg) == (build, 0) {
                return Some(at);
            }
            if (instruction.op, instruction.arg) != (add, 1) || !preceding.next()?.1.loads_constant() {
                return None;
            }
        }
    }

    /// Whether the collection made at `index` is only iterated over or searched.
    fn is_only_read(&self, index: usize) -> bool {
        matches!(self.op_at(index + 1), Some(Opcode::GetIter | Opcode::ContainsOp))
    }
}

/// The constant that stands in for the list or set that `build` makes.
fn immutable(build: Opcode, items: Vec<Constant>) -> Constant {
    if build == Opcode::BuildList { Constant::Tuple(items.into()) } else { constants::frozen_set(items) }
}
