//! From stack bytecode to register ops.

use krait_bytecode::exception_table::Handlers;
use krait_bytecode::{
    self as bytecode, Comparison, Instruction, Instructions, Intrinsic1, Opcode, ResumePoint, SpecialMethod,
};
use krait_object::prelude::*;

use super::assemble::Assembler;
use super::stack::Stack;
use super::{Handler, Kind, Op, Operand, Program, detail};
use crate::frame::stack::MOST_REGISTERS;
use crate::objects::code::Code;
use crate::operations::{self, Routine, Shape};
use crate::tier;

/// What is known about one code unit before translation.
#[derive(Clone, Copy, Default)]
struct Unit {
    /// The instruction that starts here, plus one.
    instruction: u32,
    /// The depth of the stack on arrival; `None` if it is unreachable.
    depth: Option<u32>,
    is_label: bool,
    is_handler: bool,
    /// The first op of the instruction that starts here.
    op: u32,
}

struct Translator<'a> {
    code: &'a Code,
    instructions: &'a [Instruction],
    /// The index of the next instruction.
    next: usize,
    units: Vec<Unit>,
    stack: Stack,
    out: Assembler,
    /// The ops before this index may be jumped to, or otherwise must not be changed.
    barrier: usize,
}

#[cold]
fn malformed(code: &Code, problem: &str) -> Raised {
    error!(SystemError, "malformed bytecode in {}: {problem}", code.qualified_name)
}

pub(crate) fn translate(code: &Code) -> PyResult<Program> {
    let bytes = code.bytecode.as_slice();
    let instructions: Result<Vec<Instruction>, _> = Instructions::new(bytes).collect();
    let instructions = instructions.map_err(|bad| error!(SystemError, "unknown opcode {}", bad.byte))?;
    let table: Vec<bytecode::Handler> = Handlers::new(code.exception_table.as_slice()).collect();
    let units = measure_depths(&instructions, &table, bytes.len() / 2)
        .ok_or_else(|| malformed(code, "unbalanced stack or stray jump"))?;
    let stack = Stack::new(code.variable_count());
    let out = Assembler::default();
    let mut translator = Translator { code, instructions: &instructions, next: 0, units, stack, out, barrier: 0 };
    let handlers = translator.run(&table)?;
    let Translator { units, stack, out, .. } = translator;
    if stack.register_count() > MOST_REGISTERS || out.ops.len() > (i32::MAX as usize / 4) / size_of::<Op>() {
        raise!(MemoryError, "{} is too large to run", code.qualified_name);
    }
    let op_at = |position: u32| units[position as usize].op;
    let handlers = handlers.into_iter().map(|handler| Handler { target: op_at(handler.target), ..handler }).collect();
    Ok(out.finish(op_at, handlers, stack.register_count()))
}

/// Follow every path, and find the stack's depth at each instruction; `None` if the paths disagree or leave the code.
fn measure_depths(instructions: &[Instruction], table: &[bytecode::Handler], length: usize) -> Option<Vec<Unit>> {
    let mut units = vec![Unit::default(); length];
    for (index, instruction) in instructions.iter().enumerate() {
        units[instruction.start as usize].instruction = index as u32 + 1;
    }
    let mut waiting = vec![(0, 0)];
    for handler in table {
        let unit = units.get_mut(handler.target as usize)?;
        (unit.is_label, unit.is_handler) = (true, true);
        waiting.push((handler.target, i64::from(handler.depth) + 1 + i64::from(handler.push_lasti)));
    }
    while let Some((position, depth)) = waiting.pop() {
        let unit = units.get_mut(position as usize)?;
        let depth_here = u32::try_from(depth).ok().filter(|&depth| depth as usize <= MOST_REGISTERS)?;
        if let Some(known) = unit.depth.replace(depth_here) {
            (known == depth_here).then_some(())?;
            continue;
        }
        let instruction = instructions.get(unit.instruction.checked_sub(1)? as usize)?;
        let (popped, pushed) = instruction.opcode.popped_and_pushed(instruction.arg);
        let depth = (popped <= depth).then_some(depth - popped + pushed)?;
        if instruction.opcode.is_jump() && instruction.opcode != Opcode::EndAsyncFor {
            let target = instruction.target()?;
            units.get_mut(target as usize)?.is_label = true;
            waiting.push((target, depth));
        }
        if instruction.opcode.falls_through() {
            waiting.push((instruction.next(), depth));
        }
    }
    Some(units)
}

const fn sense(is_set: bool) -> u8 {
    if is_set { detail::SENSE } else { 0 }
}

impl<'a> Translator<'a> {
    /// Translate every reachable instruction. The handlers that it returns have bytecode positions as their targets.
    fn run(&mut self, table: &[bytecode::Handler]) -> PyResult<Vec<Handler>> {
        let resume = self.instructions.iter().find(|instruction| instruction.opcode == Opcode::Resume);
        if !self.code.is_resumable() {
            self.out.position = resume.map_or(0, |resume| resume.offset);
            self.enter(Kind::Enter, 0);
        }
        let mut handlers: Vec<Handler> = Vec::new();
        let mut table = table.iter().peekable();
        let mut is_reached = true;
        while let Some(&instruction) = self.instructions.get(self.next) {
            self.next += 1;
            let unit = self.units[instruction.start as usize];
            let Some(depth) = unit.depth else { continue };
            if unit.is_label || !is_reached {
                if is_reached {
                    self.stack.settle_below(0, &mut self.out);
                }
                self.stack.reset(depth as usize);
                self.barrier = self.out.ops.len();
            }
            self.units[instruction.start as usize].op = self.out.ops.len() as u32;
            self.out.position = instruction.offset;
            while table.next_if(|handler| handler.end <= instruction.offset).is_some() {}
            let handler = table.peek().filter(|handler| handler.start <= instruction.offset);
            self.stack.settle(handler.map_or(0, |handler| handler.depth as usize), &mut self.out);
            let start = self.out.ops.len() as u32;
            if unit.is_handler {
                self.enter(Kind::Enter, sense(true));
            }
            self.instruction(instruction).ok_or_else(|| malformed(self.code, instruction.opcode.name()))?;
            is_reached = self.instructions[self.next - 1].opcode.falls_through();
            if let Some(handler) = handler {
                let end = self.out.ops.len() as u32;
                match handlers.last_mut() {
                    Some(last) if last.end == start && last.target == handler.target => last.end = end,
                    _ => handlers.push(Handler {
                        start,
                        end,
                        target: handler.target,
                        floor: self.code.variable_count() as u32 + handler.depth,
                        saves_place: handler.push_lasti,
                    }),
                }
            }
        }
        Ok(handlers)
    }

    /// The instruction `ahead` places on, if it is reached only from here.
    fn upcoming(&self, ahead: usize) -> Option<&'a Instruction> {
        let window = self.instructions.get(self.next..=self.next + ahead)?;
        window.iter().all(|instruction| !self.units[instruction.start as usize].is_label).then(|| &window[ahead])
    }

    /// Take the next instruction if it jumps on a truth value; returns when it jumps, and where.
    fn take_conditional_jump(&mut self) -> Option<(bool, u32)> {
        let jump =
            self.upcoming(0).filter(|next| matches!(next.opcode, Opcode::PopJumpIfFalse | Opcode::PopJumpIfTrue))?;
        self.next += 1;
        Some((jump.opcode == Opcode::PopJumpIfTrue, jump.target()?))
    }

    fn variable(&self, index: u32) -> Option<Operand> {
        ((index as usize) < self.code.variable_count()).then(|| Operand::register(index as usize))
    }

    fn name(&mut self, index: u32) -> Option<Operand> {
        Some(self.out.constant(Some(self.code.names.get(index as usize)?)))
    }

    fn push_constant(&mut self, object: Option<&Object>) {
        self.stack.push(self.out.constant(object));
    }

    /// An `Enter` or a `Loop`. With the sense set, it does not stop for pending work.
    fn enter(&mut self, kind: Kind, detail: u8) {
        self.stack.settle_below(0, &mut self.out);
        let op = Op { detail, dst: self.stack.temporary(self.stack.entries.len()), ..Op::new(kind) };
        op.x.set(tier::patience(kind));
        self.out.emit(op);
    }

    /// Emit an op whose result goes on the stack.
    fn produce(&mut self, op: Op) {
        let dst = self.stack.push_result();
        self.out.emit(Op { dst, ..op });
    }

    fn pop_one(&mut self, kind: Kind, detail: u8) -> Op {
        Op { detail, a: self.stack.pop(), ..Op::new(kind) }
    }

    fn pop_two(&mut self, kind: Kind, detail: u8) -> Op {
        let b = self.stack.pop();
        Op { b, ..self.pop_one(kind, detail) }
    }

    fn unary(&mut self, kind: Kind, detail: u8) {
        let op = self.pop_one(kind, detail);
        self.produce(op);
    }

    fn binary(&mut self, kind: Kind, detail: u8) {
        let op = self.pop_two(kind, detail);
        self.produce(op);
    }

    /// Emit a jump that consumes the top `operands` entries.
    fn jump(&mut self, kind: Kind, detail: u8, operands: usize, target: u32) {
        self.stack.settle_below(operands, &mut self.out);
        let op = match operands {
            0 => Op::new(kind),
            1 => self.pop_one(kind, detail),
            _ => self.pop_two(kind, detail),
        };
        op.y.set(target);
        self.out.emit(op);
    }

    fn discard(&mut self, operand: Operand) {
        if operand.is_consumed() {
            self.out.emit(Op { dst: Operand::register(operand.index()), ..Op::new(Kind::Clear) });
        }
    }

    /// Pop into a variable, by having the last op compute straight into it where that changes nothing.
    fn store(&mut self, variable: Operand) {
        use Kind::*;
        let value = self.stack.peek(1);
        let is_temporary = self.stack.entries.last().is_some_and(|top| top.is_consumed());
        let is_aliased = self.stack.detach(variable, &mut self.out);
        let can_redirect = is_temporary && !is_aliased && self.out.ops.len() > self.barrier;
        let source = self.stack.pop();
        match self.out.ops.last_mut().filter(|_| can_redirect) {
            Some(last) if last.kind == Unpack => {
                // Items are stored in order, so only the first that is still in a temporary can be redirected.
                let variables = self.code.variable_count();
                let list = self.out.last_list();
                if let Some(item) =
                    list.iter_mut().find(|item| item.index() >= variables).filter(|item| **item == value)
                {
                    *item = variable;
                    return;
                }
            }
            Some(last) if last.dst == value => {
                let has_other_use = matches!(
                    last.kind,
                    Enter | Loop | Swap | Clear | StoreAttr | SetItem | LoadMethod | LoadSuper | Send
                );
                if !has_other_use {
                    last.dst = variable;
                    return;
                }
            }
            _ => {}
        }
        self.out.emit(Op { dst: variable, a: source, ..Op::new(Move) });
    }

    fn routine(&mut self, routine: Routine, arg: u32, detail: u8, inputs: &[Operand], has_result: bool) {
        let op = Op { detail, b: self.out.list(inputs), ..Op::new(Kind::Routine) };
        op.pointer.set(routine as *const ());
        op.y.set(arg);
        if has_result { self.produce(op) } else { self.out.emit(op) }
    }

    /// Emit an `Unpack` of the top entry into `count` new ones, the first item on top.
    fn unpack(&mut self, count: usize) {
        let op = self.pop_one(Kind::Unpack, 0);
        let mut registers: Vec<Operand> = (0..count).map(|_| self.stack.push_result()).collect();
        registers.reverse();
        let b = self.out.list(&registers);
        self.out.emit(Op { b, ..op });
    }

    fn load_method(&mut self, op: Op) {
        let dst = self.stack.push_results::<2>();
        self.out.emit(Op { dst, ..op });
    }

    fn call(&mut self, count: usize, names: Option<&Tuple>) {
        let arguments = self.stack.pop_many(count + 1);
        let op = Op { b: self.out.list(&arguments), ..self.pop_one(Kind::Call, 0) };
        op.pointer.set(names.map_or(std::ptr::null(), |names| std::ptr::from_ref(names).cast()));
        self.produce(op);
    }

    /// `None` if an operand is out of range.
    fn instruction(&mut self, instruction: Instruction) -> Option<()> {
        let Instruction { opcode, arg, .. } = instruction;
        match opcode {
            Opcode::Nop | Opcode::NotTaken => {}
            Opcode::Resume if !self.code.is_resumable() => {}
            Opcode::Resume => self.enter(Kind::Enter, sense(arg & 3 >= ResumePoint::AfterYieldFrom as u32)),
            Opcode::PushNull => self.push_constant(None),
            Opcode::LoadConst => self.push_constant(Some(self.code.constants.get(arg as usize)?)),
            Opcode::LoadSmallInt => self.push_constant(Some(&Int::new(u8::try_from(arg).ok()?))),
            Opcode::LoadCommonConstant => self.push_constant(Some(operations::common_constant(arg)?)),
            Opcode::PopTop | Opcode::PopIter => {
                let top = self.stack.pop();
                self.discard(top);
            }
            // An exhausted `ForIter` leaves its register empty.
            Opcode::EndFor => _ = self.stack.pop(),
            Opcode::Swap => self.stack.swap((arg > 0).then_some(arg as usize)?),
            Opcode::Copy => self.copy((arg > 0).then_some(arg as usize)?),
            _ => return self.variable_access(instruction),
        }
        Some(())
    }

    fn copy(&mut self, distance: usize) {
        let is_truth_test = |next: &Instruction| next.opcode.is_conditional_jump();
        let is_tested = self.upcoming(0).is_some_and(is_truth_test)
            || (self.upcoming(0).is_some_and(|next| next.opcode == Opcode::ToBool)
                && self.upcoming(1).is_some_and(is_truth_test));
        if is_tested {
            // The original cannot move before the jump reads it.
            self.stack.settle_below(0, &mut self.out);
        }
        let original = self.stack.peek(distance);
        if is_tested || !self.stack.entries[self.stack.entries.len() - distance].is_consumed() {
            self.stack.push(original);
        } else {
            self.produce(Op { a: original, ..Op::new(Kind::Move) });
        }
    }

    fn variable_access(&mut self, instruction: Instruction) -> Option<()> {
        let Instruction { opcode, arg, .. } = instruction;
        let (high, low) = (arg >> 4, arg & 15);
        match opcode {
            Opcode::LoadFast | Opcode::LoadFastBorrow => self.stack.push(self.variable(arg)?),
            Opcode::LoadFastLoadFast | Opcode::LoadFastBorrowLoadFastBorrow => {
                self.stack.push(self.variable(high)?);
                self.stack.push(self.variable(low)?);
            }
            Opcode::LoadFastCheck => {
                self.out.emit(Op { dst: self.variable(arg)?, ..Op::new(Kind::CheckBound) });
                self.stack.push(self.variable(arg)?);
            }
            Opcode::LoadFastAndClear => {
                self.stack.detach(self.variable(arg)?, &mut self.out);
                self.produce(Op { a: self.variable(arg)?.consumed(), ..Op::new(Kind::Move) });
            }
            Opcode::StoreFast => self.store(self.variable(arg)?),
            Opcode::StoreFastLoadFast => {
                self.store(self.variable(high)?);
                self.stack.push(self.variable(low)?);
            }
            Opcode::StoreFastStoreFast => {
                self.store(self.variable(high)?);
                self.store(self.variable(low)?);
            }
            Opcode::DeleteFast => {
                let dst = self.variable(arg)?;
                self.stack.detach(dst, &mut self.out);
                self.out.emit(Op { dst, ..Op::new(Kind::CheckBound) });
                self.out.emit(Op { dst, ..Op::new(Kind::Clear) });
            }
            Opcode::MakeCell => {
                self.stack.detach(self.variable(arg)?, &mut self.out);
                self.routine(operations::make_cell, 0, 0, &[self.variable(arg)?], false);
                self.out.ops.last_mut()?.dst = self.variable(arg)?;
            }
            Opcode::CopyFreeVars => {
                let first = self
                    .code
                    .variable_count()
                    .checked_sub(self.code.free_count())
                    .filter(|_| arg as usize == self.code.free_count())?;
                self.out.emit(Op { dst: Operand::register(first), ..Op::new(Kind::CopyClosure) });
            }
            Opcode::LoadDeref => self.produce(Op { a: self.variable(arg)?, ..Op::new(Kind::LoadCell) }),
            Opcode::StoreDeref => {
                let op = Op { b: self.variable(arg)?, ..self.pop_one(Kind::StoreCell, 0) };
                self.out.emit(op);
            }
            Opcode::LoadGlobal => {
                let b = self.name(arg >> 1)?;
                self.produce(Op { b, ..Op::new(Kind::LoadGlobal) });
                if arg & 1 != 0 {
                    self.push_constant(None);
                }
            }
            _ => return self.object_access(instruction),
        }
        Some(())
    }

    fn object_access(&mut self, instruction: Instruction) -> Option<()> {
        let Instruction { opcode, arg, .. } = instruction;
        match opcode {
            Opcode::LoadAttr if arg & 1 == 0 => {
                let op = Op { b: self.name(arg >> 1)?, ..self.pop_one(Kind::LoadAttr, 0) };
                self.produce(op);
            }
            Opcode::LoadAttr => {
                let op = Op { b: self.name(arg >> 1)?, ..self.pop_one(Kind::LoadMethod, 0) };
                self.load_method(op);
            }
            Opcode::LoadSpecial => {
                let name = operations::special_name(SpecialMethod::from_number(arg)?);
                let op = Op { b: self.out.constant(Some(name)), ..self.pop_one(Kind::LoadMethod, sense(true)) };
                self.load_method(op);
            }
            Opcode::LoadSuperAttr => {
                let mut inputs = self.stack.pop_many(3);
                inputs.push(self.name(arg >> 2)?);
                let detail = sense(arg & 1 != 0) | u8::from(arg & 2 != 0);
                let op = Op { detail, b: self.out.list(&inputs), ..Op::new(Kind::LoadSuper) };
                if arg & 1 != 0 { self.load_method(op) } else { self.produce(op) }
            }
            Opcode::StoreAttr => {
                let op = Op { b: self.name(arg)?, ..self.pop_one(Kind::StoreAttr, 0) };
                self.out.emit(Op { dst: self.stack.pop(), ..op });
            }
            Opcode::StoreSubscr => {
                let op = self.pop_two(Kind::SetItem, 0);
                self.out.emit(Op { dst: self.stack.pop(), ..op });
            }
            Opcode::BuildTuple | Opcode::BuildList => {
                let items = self.stack.pop_many(arg as usize);
                let kind = if opcode == Opcode::BuildTuple { Kind::BuildTuple } else { Kind::BuildList };
                let b = self.out.list(&items);
                self.produce(Op { b, ..Op::new(kind) });
            }
            Opcode::ListAppend if arg > 0 => {
                let op = self.pop_one(Kind::Append, 0);
                self.out.emit(Op { b: self.stack.peek(arg as usize), ..op });
            }
            Opcode::UnpackSequence => self.unpack(arg as usize),
            Opcode::GetIter => self.unary(Kind::GetIter, 0),
            Opcode::Call => self.call(arg as usize, None),
            Opcode::CallKw => {
                let names = Some(self.stack.pop()).filter(|names| names.is_constant())?;
                let names = self.out.value_of(names)?.downcast::<Tuple>()?;
                (names.len() <= arg as usize && names.iter().all(Object::is_a::<Str>)).then_some(())?;
                self.call(arg as usize, Some(names).filter(|names| !names.is_empty()));
            }
            Opcode::CallFunctionEx => {
                let [callable, _, positional, keywords] = self.stack.pop_many(4)[..] else { return None };
                let op = Op { a: callable, b: positional, ..Op::new(Kind::CallUnpacking) };
                op.x.set(keywords.0);
                self.produce(op);
            }
            _ => return self.operator(instruction),
        }
        Some(())
    }

    fn operator(&mut self, instruction: Instruction) -> Option<()> {
        let Instruction { opcode, arg, .. } = instruction;
        match opcode {
            Opcode::BinaryOp => {
                let operator = bytecode::BinaryOp::from_number(arg)?;
                let kind = match operator.plain() {
                    bytecode::BinaryOp::Subscr => Kind::GetItem,
                    bytecode::BinaryOp::Add => Kind::Add,
                    bytecode::BinaryOp::Subtract => Kind::Subtract,
                    bytecode::BinaryOp::Multiply => Kind::Multiply,
                    _ => Kind::Binary,
                };
                self.binary(kind, operator.plain() as u8 | sense(operator.is_inplace()));
            }
            Opcode::UnaryNegative => self.unary(Kind::Unary, UnaryOp::Neg as u8),
            Opcode::UnaryInvert => self.unary(Kind::Unary, UnaryOp::Invert as u8),
            Opcode::CallIntrinsic1 if arg == Intrinsic1::UnaryPositive as u32 => {
                self.unary(Kind::Unary, UnaryOp::Pos as u8)
            }
            Opcode::UnaryNot => self.unary(Kind::Truth, sense(false)),
            Opcode::ToBool => match self.take_conditional_jump() {
                Some((when, target)) => self.jump(Kind::JumpIf, sense(when), 1, target),
                None if self.upcoming(0).is_some_and(|next| next.opcode == Opcode::UnaryNot) => {
                    self.next += 1;
                    self.unary(Kind::Truth, sense(false));
                }
                None => self.unary(Kind::Truth, sense(true)),
            },
            Opcode::CompareOp => {
                let comparison = Comparison::from_arg(arg)? as u8;
                match self.take_conditional_jump() {
                    Some((when, target)) => self.jump(Kind::JumpIfCompare, comparison | sense(when), 2, target),
                    None => self.binary(Kind::Compare, comparison | sense(arg & Comparison::TO_BOOL != 0)),
                }
            }
            Opcode::IsOp => match self.take_conditional_jump() {
                Some((when, target)) => self.jump(Kind::JumpIfSame, sense(when == (arg == 0)), 2, target),
                None => self.binary(Kind::Same, sense(arg == 0)),
            },
            Opcode::ContainsOp => self.binary(Kind::Contains, sense(arg == 0)),
            _ => return self.control(instruction),
        }
        Some(())
    }

    fn control(&mut self, instruction: Instruction) -> Option<()> {
        let Instruction { opcode, arg, .. } = instruction;
        match opcode {
            Opcode::JumpForward | Opcode::JumpBackwardNoInterrupt => self.jump(Kind::Jump, 0, 0, instruction.target()?),
            Opcode::JumpBackward => {
                self.enter(Kind::Loop, 0);
                self.out.ops.last()?.y.set(instruction.target()?);
            }
            Opcode::PopJumpIfFalse | Opcode::PopJumpIfTrue => {
                self.jump(Kind::JumpIf, sense(opcode == Opcode::PopJumpIfTrue), 1, instruction.target()?);
            }
            Opcode::PopJumpIfNone | Opcode::PopJumpIfNotNone => {
                self.push_constant(Some(none()));
                self.jump(Kind::JumpIfSame, sense(opcode == Opcode::PopJumpIfNone), 2, instruction.target()?);
            }
            Opcode::ForIter => {
                self.stack.settle_below(0, &mut self.out);
                self.produce(Op { a: self.stack.peek(1), ..Op::new(Kind::ForIter) });
                self.out.ops.last()?.y.set(instruction.target()?);
            }
            Opcode::Send => {
                self.stack.settle_below(0, &mut self.out);
                let b = self.stack.pop();
                self.produce(Op { a: self.stack.peek(1), b, ..Op::new(Kind::Send) });
                self.out.ops.last()?.y.set(instruction.target()?);
            }
            Opcode::EndSend => {
                self.stack.swap(2);
                let receiver = self.stack.pop();
                self.discard(receiver);
            }
            Opcode::ReturnValue => {
                let op = self.pop_one(Kind::Return, 0);
                self.out.emit(op);
            }
            Opcode::ReturnGenerator if self.code.is_resumable() => self.produce(Op::new(Kind::MakeGenerator)),
            Opcode::YieldValue if self.code.is_resumable() => {
                self.stack.settle_below(1, &mut self.out);
                let op = self.pop_one(Kind::Yield, sense(arg != 0));
                let b = if arg == 0 { op.b } else { (!self.stack.entries.is_empty()).then(|| self.stack.peek(1))? };
                self.produce(Op { b, ..op });
            }
            _ => return self.through_routine(instruction),
        }
        Some(())
    }

    /// An instruction that is one call to the runtime.
    fn through_routine(&mut self, instruction: Instruction) -> Option<()> {
        let Instruction { opcode, arg, .. } = instruction;
        let (routine, shape, detail) = operations::routine_for(opcode, arg)?;
        let (popped, pushed) = opcode.popped_and_pushed(arg);
        let (popped, pushed) = (popped as usize, pushed as usize);
        let (kept, results) = match shape {
            Shape::Replace => (0, pushed),
            Shape::Inspect => (popped, pushed - popped),
            Shape::Absorb => (pushed, 0),
            Shape::ReplaceTop => (popped - 1, 1),
        };
        let consumed = self.stack.pop_many(popped - kept);
        let mut inputs: Vec<Operand> =
            (1..=kept).rev().map(|distance| self.stack.peek(distance)).chain(consumed).collect();
        match opcode.arg_kind() {
            bytecode::ArgKind::Name => inputs.push(self.name(arg)?),
            bytecode::ArgKind::Free => inputs.push(self.variable(arg)?),
            _ => {}
        }
        self.routine(routine, arg, detail, &inputs, results > 0);
        match opcode {
            Opcode::PushExcInfo => self.stack.swap(2),
            // Several results come as a tuple, the topmost first.
            _ if results > 1 || opcode == Opcode::UnpackEx => self.unpack(results),
            _ => {}
        }
        Some(())
    }
}
