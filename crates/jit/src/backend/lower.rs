//! Translating the SSA to Cranelift's.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, InstBuilder, MemFlagsData, SigRef, Signature, StackSlot, StackSlotData,
    StackSlotKind, types,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use krait_object::runtime::pending::PENDING;
use krait_vm::Frame;
use krait_vm::tier::Outcome;
use smallvec::SmallVec;

use crate::deoptimize;
use crate::ir::{Conversion, ExitId, FloatOp, Graph, Instruction, IntOp, Terminator, Type, Value, Width};

pub(super) const WORD: clif::Type = types::I64;

pub(super) struct Lowering<'a> {
    graph: &'a Graph,
    pub builder: FunctionBuilder<'a>,
    convention: CallConv,
    values: Vec<Option<clif::Value>>,
    /// The block of each exit that a guard uses.
    exits: Vec<Option<clif::Block>>,
    /// Shared endings. The first takes a site; the second the result of the call after which the code must stop.
    leave: Option<clif::Block>,
    finish: Option<clif::Block>,
    array: StackSlot,
    signatures: Vec<(SmallVec<[clif::Type; 6]>, Option<clif::Type>, SigRef)>,
}

fn machine_type(ty: Type) -> Option<clif::Type> {
    match ty {
        Type::Word => Some(WORD),
        Type::Float => Some(types::F64),
        Type::Bool => Some(types::I8),
        Type::Nothing => None,
    }
}

pub(super) fn lower(
    graph: &Graph,
    isa: &dyn TargetIsa,
    function: &mut clif::Function,
    context: &mut FunctionBuilderContext,
) {
    let convention = isa.default_call_conv();
    function.signature =
        Signature { params: vec![AbiParam::new(WORD)], returns: vec![AbiParam::new(WORD)], call_conv: convention };
    let mut builder = FunctionBuilder::new(function, context);
    let instructions = graph.blocks.iter().flat_map(|block| &block.body);
    let longest = instructions
        .map(|(_, instruction)| if let Instruction::Array(words) = instruction { words.len() } else { 0 })
        .max();
    let array = builder.create_sized_stack_slot(StackSlotData::new(
        StackSlotKind::ExplicitSlot,
        longest.unwrap_or(0) as u32 * 8,
        3,
    ));
    let (values, exits) = (vec![None; graph.types.len()], vec![None; graph.exits.len()]);
    let mut lowering = Lowering {
        graph,
        builder,
        convention,
        values,
        exits,
        leave: None,
        finish: None,
        array,
        signatures: Vec::new(),
    };
    lowering.blocks();
    lowering.endings();
    lowering.builder.seal_all_blocks();
    lowering.builder.finalize(isa.frontend_config());
}

impl Lowering<'_> {
    fn get(&self, value: Value) -> clif::Value {
        self.values[value.0 as usize].expect("blocks come after their dominators")
    }

    pub fn word(&mut self, value: usize) -> clif::Value {
        self.builder.ins().iconst(WORD, value as i64)
    }

    pub fn load(&mut self, ty: clif::Type, base: clif::Value, offset: usize) -> clif::Value {
        self.builder.ins().load(ty, MemFlagsData::trusted(), base, offset as i32)
    }

    pub fn store(&mut self, value: clif::Value, base: clif::Value, offset: usize) {
        self.builder.ins().store(MemFlagsData::trusted(), value, base, offset as i32);
    }

    pub fn cold_block(&mut self) -> clif::Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// Go to `target` if the condition is as given, and otherwise carry on in a new block.
    pub fn divert(&mut self, condition: clif::Value, when: bool, target: clif::Block, arguments: &[BlockArg]) {
        let next = self.builder.create_block();
        if when {
            self.builder.ins().brif(condition, target, arguments, next, &[]);
        } else {
            self.builder.ins().brif(condition, next, &[], target, arguments);
        }
        self.builder.switch_to_block(next);
    }

    /// Run `rare`, out of line, if the condition is as given.
    pub fn rarely(&mut self, condition: clif::Value, when: bool, rare: impl FnOnce(&mut Self)) {
        let (cold, next) = (self.cold_block(), self.builder.create_block());
        let (yes, no) = if when { (cold, next) } else { (next, cold) };
        self.builder.ins().brif(condition, yes, &[], no, &[]);
        self.builder.switch_to_block(cold);
        rare(self);
        self.builder.ins().jump(next, &[]);
        self.builder.switch_to_block(next);
    }

    pub fn call(
        &mut self,
        address: *const (),
        arguments: &[clif::Value],
        returns: Option<clif::Type>,
    ) -> Option<clif::Value> {
        let parameters: SmallVec<_> =
            arguments.iter().map(|&argument| self.builder.func.dfg.value_type(argument)).collect();
        let known =
            self.signatures.iter().find(|known| known.0 == parameters && known.1 == returns).map(|known| known.2);
        let signature = known.unwrap_or_else(|| {
            let params = parameters.iter().copied().map(AbiParam::new).collect();
            let signature = Signature {
                params,
                returns: returns.into_iter().map(AbiParam::new).collect(),
                call_conv: self.convention,
            };
            let signature = self.builder.import_signature(signature);
            self.signatures.push((parameters, returns, signature));
            signature
        });
        let address = self.word(address.addr());
        let call = self.builder.ins().call_indirect(signature, address, arguments);
        self.builder.inst_results(call).first().copied()
    }

    pub fn call_for_word(&mut self, address: *const (), arguments: &[clif::Value]) -> clif::Value {
        self.call(address, arguments, Some(WORD)).expect("the signature has a result")
    }

    pub fn exit_block(&mut self, exit: ExitId) -> clif::Block {
        let block = self.exits[exit.0 as usize].unwrap_or_else(|| self.cold_block());
        *self.exits[exit.0 as usize].insert(block)
    }

    fn shared_ending(&mut self, existing: Option<clif::Block>) -> clif::Block {
        existing.unwrap_or_else(|| {
            let block = self.cold_block();
            self.builder.append_block_param(block, WORD);
            block
        })
    }

    /// Store what the frame lacks at an exit, and give its site.
    fn flush(&mut self, exit: ExitId) -> clif::Value {
        let exit = &self.graph.exits[exit.0 as usize];
        for &(offset, value) in &exit.stores {
            self.store(self.get(value), self.get(Graph::FRAME), offset as usize);
        }
        self.word(exit.site)
    }

    fn endings(&mut self) {
        let frame = self.get(Graph::FRAME);
        for (index, block) in std::mem::take(&mut self.exits).into_iter().enumerate() {
            let Some(block) = block else { continue };
            self.builder.switch_to_block(block);
            let (site, leave) = (self.flush(ExitId(index as u32)), self.shared_ending(self.leave));
            self.leave = Some(leave);
            self.builder.ins().jump(leave, &[site.into()]);
        }
        for (block, helper) in
            [(self.leave, deoptimize::leave as *const ()), (self.finish, deoptimize::finish as *const ())]
        {
            let Some(block) = block else { continue };
            self.builder.switch_to_block(block);
            let outcome = self.call_for_word(helper, &[frame, self.builder.block_params(block)[0]]);
            self.builder.ins().return_(&[outcome]);
        }
    }

    fn blocks(&mut self) {
        let graph = self.graph;
        let blocks: Vec<clif::Block> = graph.blocks.iter().map(|_| self.builder.create_block()).collect();
        for (block, source) in blocks.iter().zip(&graph.blocks) {
            for &parameter in &source.parameters {
                let ty = machine_type(graph.type_of(parameter)).unwrap_or(WORD);
                self.values[parameter.0 as usize] = Some(self.builder.append_block_param(*block, ty));
            }
        }
        for id in &graph.order {
            let source = &graph.blocks[id.0 as usize];
            self.builder.switch_to_block(blocks[id.0 as usize]);
            for (result, instruction) in &source.body {
                self.values[result.0 as usize] =
                    self.computation(instruction).or_else(|| self.effect(instruction, graph.type_of(*result)));
            }
            match &source.terminator {
                Terminator::Open => unreachable!("the builder ends every block"),
                Terminator::Jump(target, arguments) => {
                    let arguments: Vec<BlockArg> =
                        arguments.iter().map(|&argument| self.get(argument).into()).collect();
                    self.builder.ins().jump(blocks[target.0 as usize], &arguments)
                }
                Terminator::Branch(condition, yes, no) => {
                    let condition = self.get(*condition);
                    self.builder.ins().brif(condition, blocks[yes.0 as usize], &[], blocks[no.0 as usize], &[])
                }
                Terminator::Leave(exit) => {
                    let exit = self.exit_block(*exit);
                    self.builder.ins().jump(exit, &[])
                }
                Terminator::Return(value) => {
                    let value = self.get(*value);
                    self.builder.ins().return_(&[value])
                }
            };
        }
    }

    /// An instruction that is one of Cranelift's; `None` for the others.
    fn computation(&mut self, instruction: &Instruction) -> Option<clif::Value> {
        let inputs: SmallVec<[clif::Value; 4]> = instruction.inputs().iter().map(|&input| self.get(input)).collect();
        let (flags, ins) = (MemFlagsData::trusted(), self.builder.ins());
        Some(match (instruction, &inputs[..]) {
            (&Instruction::Constant(value), _) => ins.iconst(WORD, value),
            (&Instruction::FloatConstant(value), _) => ins.f64const(value),
            (&Instruction::Load(width, _, offset), &[base]) => match width {
                Width::Byte => ins.uload8(WORD, flags, base, offset),
                Width::Half => ins.uload32(flags, base, offset),
                Width::Word => ins.load(WORD, flags, base, offset),
                Width::Float => ins.load(types::F64, flags, base, offset),
            },
            (Instruction::Int(op, ..), &[a, b]) => match op {
                IntOp::Add => ins.iadd(a, b),
                IntOp::Sub => ins.isub(a, b),
                IntOp::Mul => ins.imul(a, b),
                IntOp::And => ins.band(a, b),
                IntOp::Or => ins.bor(a, b),
                IntOp::Xor => ins.bxor(a, b),
                IntOp::ShiftLeft => ins.ishl(a, b),
                IntOp::ShiftRight => ins.sshr(a, b),
                IntOp::Quotient => ins.sdiv(a, b),
            },
            (Instruction::Float(op, ..), &[a, b]) => match op {
                FloatOp::Add => ins.fadd(a, b),
                FloatOp::Sub => ins.fsub(a, b),
                FloatOp::Mul => ins.fmul(a, b),
                FloatOp::Div => ins.fdiv(a, b),
            },
            (Instruction::Convert(op, _), &[a]) => match op {
                Conversion::Negate => ins.fneg(a),
                Conversion::Absolute => ins.fabs(a),
                Conversion::SquareRoot => ins.sqrt(a),
                Conversion::IntToFloat => ins.fcvt_from_sint(types::F64, a),
                Conversion::FloatToInt => ins.fcvt_to_sint_sat(WORD, a),
            },
            (&Instruction::Compare(op, left, _), &[a, b]) if self.graph.type_of(left) == Type::Float => {
                use FloatCC::*;
                ins.fcmp(
                    [LessThan, LessThanOrEqual, Equal, NotEqual, GreaterThan, GreaterThanOrEqual][op as usize],
                    a,
                    b,
                )
            }
            (&Instruction::Compare(op, ..), &[a, b]) => {
                use IntCC::*;
                ins.icmp(
                    [
                        SignedLessThan,
                        SignedLessThanOrEqual,
                        Equal,
                        NotEqual,
                        SignedGreaterThan,
                        SignedGreaterThanOrEqual,
                    ][op as usize],
                    a,
                    b,
                )
            }
            (Instruction::Below(..), &[a, b]) => ins.icmp(IntCC::UnsignedLessThan, a, b),
            (Instruction::Select(..), &[condition, a, b]) => ins.select(condition, a, b),
            _ => return None,
        })
    }

    /// Any other instruction, and its result if it has one.
    fn effect(&mut self, instruction: &Instruction, ty: Type) -> Option<clif::Value> {
        let inputs: SmallVec<[clif::Value; 4]> = instruction.inputs().iter().map(|&input| self.get(input)).collect();
        let (flags, frame) = (MemFlagsData::trusted(), self.get(Graph::FRAME));
        match *instruction {
            Instruction::Store(Width::Byte, _, offset, _) => {
                _ = self.builder.ins().istore8(flags, inputs[1], inputs[0], offset)
            }
            Instruction::Store(Width::Half, _, offset, _) => {
                _ = self.builder.ins().istore32(flags, inputs[1], inputs[0], offset)
            }
            Instruction::Store(_, _, offset, _) => self.store(inputs[1], inputs[0], offset as usize),
            Instruction::Checked(op, _, _, exit) => {
                let (result, overflow) = match op {
                    IntOp::Add => self.builder.ins().sadd_overflow(inputs[0], inputs[1]),
                    IntOp::Sub => self.builder.ins().ssub_overflow(inputs[0], inputs[1]),
                    _ => self.builder.ins().smul_overflow(inputs[0], inputs[1]),
                };
                let exit = self.exit_block(exit);
                self.divert(overflow, true, exit, &[]);
                return Some(result);
            }
            Instruction::Array(_) => {
                let array = self.builder.ins().stack_addr(WORD, self.array, 0);
                inputs.iter().enumerate().for_each(|(index, &word)| self.store(word, array, index * 8));
                return Some(array);
            }
            Instruction::Call(_, address, _) => return self.call(address as *const (), &inputs, machine_type(ty)),
            Instruction::Guard(_, wanted, exit) => {
                let exit = self.exit_block(exit);
                self.divert(inputs[0], !wanted, exit, &[]);
            }
            Instruction::Returned(_, site) => {
                let finish = self.shared_ending(self.finish);
                self.finish = Some(finish);
                self.divert(inputs[0], false, finish, &[inputs[0].into()]);
                let (current, site) = (self.load(WORD, frame, Frame::OP_OFFSET), self.word(site));
                let is_revealed = self.builder.ins().icmp(IntCC::NotEqual, current, site);
                self.divert(is_revealed, true, finish, &[inputs[0].into()]);
            }
            Instruction::Poll(exit) => {
                let address = self.word(PENDING.as_ptr().addr());
                // Atomic, so that it is read afresh each time round a loop.
                let pending = self.builder.ins().atomic_load(types::I32, flags, address);
                self.rarely(pending, true, |this| this.interlude(exit, deoptimize::poll as *const (), &[], &[]));
            }
            Instruction::Release(_, exit, _) => {
                let count = self.adjust_count(inputs[0], -1);
                self.rarely(count, false, |this| {
                    this.interlude(exit, deoptimize::destroy as *const (), &inputs[..1], &inputs[1..])
                });
            }
            _ => return self.object_operation(instruction, inputs[0]),
        }
        None
    }

    /// Call a helper that may run Python between two ops. If it says to stop, drop the `unreleased` objects and do so.
    fn interlude(&mut self, exit: ExitId, helper: *const (), arguments: &[clif::Value], unreleased: &[clif::Value]) {
        let arguments = [&[self.get(Graph::FRAME), self.flush(exit)], arguments].concat();
        let outcome = self.call_for_word(helper, &arguments);
        let must_stop =
            self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, outcome, Outcome::INTERPRET.0 as i64);
        let (stop, next) = (self.cold_block(), self.cold_block());
        self.builder.ins().brif(must_stop, stop, &[], next, &[]);
        self.builder.switch_to_block(stop);
        for &object in unreleased {
            self.call(crate::helpers::release as *const (), &[object], None);
        }
        self.builder.ins().return_(&[outcome]);
        self.builder.switch_to_block(next);
    }
}
