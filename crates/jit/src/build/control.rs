//! Entering and leaving a unit, branching, and the ops that only move values.

use std::mem::offset_of;

use krait_object::prelude::*;
use krait_object::runtime::thread::ThreadState;
use krait_vm::frame::stack::CHUNK_SIZE;
use krait_vm::program::{Kind, Op, detail, seen};
use krait_vm::tier::Outcome;
use krait_vm::{Frame, Function};

use super::Builder;
use super::emit::helper;
use super::slots::{Content, Hold, Input, Slot};
use crate::helpers::{self, ENDED, UNDECIDED};
use crate::ir::{BlockId, Graph, Instruction, IntOp, Terminator, Type as Ty, Value, Width};
use crate::unit::Reason;

/// The outcome of a test.
#[derive(Clone, Copy)]
pub(super) enum Truth {
    Known(bool),
    When(Value),
}

impl<'a> Builder<'a> {
    /// The unit's first block: check that it suits this frame, and keep room for the inlined ones.
    pub(super) fn prologue(&mut self, body: BlockId) {
        self.block = Some(Graph::ENTRY);
        let (function, expected) = (self.load_word(Graph::FRAME, Frame::FUNCTION_OFFSET), self.function());
        let mut conditions = Vec::new();
        for (offset, names) in
            [(Function::GLOBALS_OFFSET, expected.globals.as_object()), (Function::BUILTINS_OFFSET, &expected.builtins)]
        {
            let actual = self.load_word(function, offset);
            conditions.extend(self.is_speculative.then(|| self.points_to(actual, names)));
        }
        let reservation = (self.deepest > 0).then(|| {
            let (thread, end) = (self.thread(), self.int_with(IntOp::Add, Graph::FRAME, self.room_needed as i64));
            let calls_left = self.load(Width::Half, thread, offset_of!(ThreadState, calls_left));
            let (spanned, chunk) = (self.int(IntOp::Xor, Graph::FRAME, end), self.word(CHUNK_SIZE as i64));
            conditions.extend([
                self.compare_with(CompareOp::Ge, calls_left, self.deepest as i64),
                self.below(spanned, chunk),
            ]);
            (thread, end)
        });
        let refusal = self.graph.new_block();
        let mut order = vec![Graph::ENTRY];
        for &condition in &conditions {
            let next = self.graph.new_block();
            self.end_block(Terminator::Branch(condition, next, refusal));
            order.push(*self.block.insert(next));
        }
        reservation.into_iter().for_each(|(thread, end)| self.store(thread, offset_of!(ThreadState, frame_top), end));
        self.end_block(Terminator::Jump(body, Default::default()));
        self.graph.order.splice(..1, order);
        if conditions.is_empty() {
            self.graph.blocks.pop();
        } else {
            self.start_block(refusal);
            let outcome = self.word(Outcome::INTERPRET.0 as i64);
            self.end_block(Terminator::Return(outcome));
        }
    }

    pub(super) fn repeat(&mut self) {
        let exit = self.exit_to(self.op.target(), Reason::Interlude);
        self.effect(Instruction::Poll(exit));
        self.go_to(self.op.target());
    }

    pub(super) fn copy(&mut self) {
        let value = self.take(self.input(self.op.a));
        self.finish(value);
    }

    pub(super) fn swap(&mut self) {
        let (first, second) = (self.slot_of(self.op.dst), self.slot_of(self.op.a));
        for index in [first, second] {
            if matches!(self.slots[index].content, Content::Int | Content::Float | Content::Object { .. }) {
                self.value_in(index);
            }
            self.slots[index].is_stored = false;
        }
        self.slots.swap(first, second);
        for slot in &mut self.slots {
            if let Content::Alias(original) = &mut slot.content {
                *original = if *original == first {
                    second
                } else if *original == second {
                    first
                } else {
                    *original
                };
            }
        }
    }

    pub(super) fn check_bound(&mut self) {
        let variable = Input::kept(self.slot_of(self.op.dst));
        if self.content(variable) == Content::Empty {
            self.leave(Reason::Interpreted);
        } else if self.content(variable).is_nullable() {
            let value = self.nullable_object(variable);
            let (is_bound, exit) =
                (self.compare_with(CompareOp::Ne, value, 0), self.exit_to(self.op, Reason::Interpreted));
            self.effect(Instruction::Guard(is_bound, true, exit));
            self.learn(variable, None);
        }
    }

    /// Go on along one side of a jump, having let `prepare` finish the op for that side.
    fn follow(&mut self, jumps: bool, prepare: &mut impl FnMut(&mut Self, bool)) {
        let (op, direction) = (self.op, if jumps { seen::JUMPED } else { seen::FELL_THROUGH });
        let next: &Op = if jumps { op.target() } else { op.next() };
        prepare(self, jumps);
        self.settle(next);
        if self.is_speculative && op.seen.get() & direction == 0 {
            let exit = self.exit_to(next, Reason::NewPath(direction));
            self.end_block(Terminator::Leave(exit));
        } else if jumps {
            self.go_to(next);
        }
    }

    /// Jump if the outcome is `jumps_when`. Afterwards the current path is the one that falls through, if any does.
    pub(super) fn fork(&mut self, outcome: Truth, jumps_when: bool, mut prepare: impl FnMut(&mut Self, bool)) {
        let condition = match outcome {
            Truth::Known(known) => return self.follow(known == jumps_when, &mut prepare),
            Truth::When(condition) => condition,
        };
        let ([jump, stay], slots) = ([(); 2].map(|()| self.graph.new_block()), self.slots.clone());
        self.end_block(if jumps_when {
            Terminator::Branch(condition, jump, stay)
        } else {
            Terminator::Branch(condition, stay, jump)
        });
        self.start_block(jump);
        self.follow(true, &mut prepare);
        self.slots = slots;
        self.start_block(stay);
        self.follow(false, &mut prepare);
    }

    /// End an op that is a test: jump on it, or store it. `sense` is the outcome that counts as true.
    pub(super) fn conclude(&mut self, outcome: Truth, sense: bool) {
        match outcome {
            _ if self.op.is_jump() => self.fork(outcome, self.op.sense(), |this, _| this.consume_operands()),
            Truth::Known(known) => self.finish(Slot::constant(Bool::of(known == sense))),
            Truth::When(condition) => {
                let result = self.boolean(condition, sense);
                self.finish(result);
            }
        }
    }

    /// The outcome that a helper has given as `True` or `False`.
    pub(super) fn is_true_object(&mut self, object: Value) -> Truth {
        Truth::When(self.points_to(object, Bool::of(true)))
    }

    /// The answer of a pure helper that may not be able to give one.
    pub(super) fn decided(&mut self, answer: Value) -> Value {
        self.guard_with(CompareOp::Ne, answer, UNDECIDED);
        answer
    }

    pub(super) fn is_not_zero(&mut self, value: Value) -> Truth {
        Truth::When(self.compare_with(CompareOp::Ne, value, 0))
    }

    /// The truth of an input whose class is enough to tell how to find it.
    fn truth_by_class(&mut self, input: Input) -> Option<Truth> {
        let class = self.class_of(input)?;
        if let Some(constant) = self
            .content(input)
            .as_constant()
            .filter(|constant| constant.is_a::<Int>() && class.is_immortal() || constant.is_none())
        {
            return constant.is_true().ignoring_errors().map(Truth::Known);
        }
        if Bool::BUILTIN.is(class) {
            let (object, inside) =
                (self.object(input), self.source(input).and_then(|source| self.slots[source].inside));
            return Some(inside.map_or_else(|| self.is_true_object(object), Truth::When));
        }
        if self.content(input) == Content::Int {
            let value = self.int_value(input);
            return Some(self.is_not_zero(value));
        }
        let has_no_say = !class.has_truth();
        if has_no_say {
            Some(Truth::Known(true))
        } else {
            self.length_by_class(input).map(|length| self.is_not_zero(length))
        }
    }

    pub(super) fn truth(&mut self) {
        let input = self.input(self.op.a);
        let outcome = match self.truth_by_class(input).ok_or_else(|| self.cases()) {
            Ok(outcome) => outcome,
            Err(None) => return,
            Err(Some(seen::BOOL)) => {
                let object = self.expect::<Bool>(input);
                self.is_true_object(object)
            }
            Err(Some(seen::INTS)) => {
                let int = self.expect::<Int>(input);
                let tag = self.load_word(int, Int::TAG_OFFSET);
                Truth::When(self.compare_with(CompareOp::Ge, tag, 1 << krait_object::types::int::tag::COUNT_SHIFT))
            }
            Err(Some(cases)) if cases & seen::OTHER == 0 => {
                let object = self.object(input);
                let is_none = self.points_to(object, none());
                let ask = |this: &mut Self| this.call_pure(helper!(helpers::plain_truth), &[object], Ty::Word);
                let answer =
                    if cases & seen::NONE == 0 { ask(self) } else { self.choose(is_none, |this| this.word(0), ask) };
                let answer = self.decided(answer);
                self.is_not_zero(answer)
            }
            Err(Some(_)) => {
                let object = self.object(input);
                let result = self.call(helper!(helpers::truth), &[object]);
                self.is_true_object(result)
            }
        };
        self.conclude(outcome, self.op.sense());
    }

    pub(super) fn identity(&mut self) {
        let (left, right) = self.operands();
        let differ = self.class_of(left).zip(self.class_of(right)).is_some_and(|(left, right)| !left.is(right));
        let outcome = match (self.content(left), self.content(right)) {
            (Content::Constant(left), Content::Constant(right)) => Truth::Known(left == right),
            _ if differ => Truth::Known(false),
            _ => {
                let (left, right) = (self.object(left), self.object(right));
                Truth::When(self.compare(CompareOp::Eq, left, right))
            }
        };
        self.conclude(outcome, self.op.sense());
    }

    pub(super) fn send(&mut self) {
        let (delegate, value) = self.operands();
        let arguments = [self.object(delegate), self.object(value)];
        let result = self.call(helper!(helpers::send), &arguments);
        let (ended, object) =
            (self.int_with(IntOp::And, result, ENDED as i64), self.int_with(IntOp::And, result, !(ENDED as i64)));
        let has_ended = self.is_not_zero(ended);
        self.fork(has_ended, true, |this, _| {
            this.consume_operands();
            this.assign(this.slot_of(this.op.dst), Slot::object(object, Hold::Owned));
        });
    }

    pub(super) fn routine(&mut self) {
        let op = self.op;
        // Unwinding is the interpreter's job, so it may as well raise too.
        if op.detail & detail::DIVERGES != 0 {
            return self.leave(Reason::Interpreted);
        }
        let inputs: Vec<Value> = self.listed().into_iter().map(|input| self.nullable_object(input)).collect();
        let arguments = [Graph::FRAME, self.address(op), self.array(&inputs)];
        let result = self.call(helper!(helpers::routine), &arguments);
        if op.has_result() { self.finish(Slot::object(result, Hold::Owned)) } else { self.finish_without_result() }
    }

    fn return_from_unit(&mut self, value: Value) {
        let op = self.address(self.op);
        self.store(Graph::FRAME, Frame::OP_OFFSET, op);
        self.end_block(Terminator::Return(value));
    }

    pub(super) fn return_op(&mut self) {
        let input = match self.input(self.op.a) {
            Input::Slot { index, .. } => Input::Slot { index, is_consumed: true },
            constant => constant,
        };
        if self.scope.depth > 0 {
            return self.return_from_inlined(input);
        }
        // A frame that has an object must be left whole.
        let object = self.load_word(Graph::FRAME, Frame::OBJECT_OFFSET);
        let (is_unseen, exit) =
            (self.compare_with(CompareOp::Eq, object, 0), self.exit_to(self.op, Reason::Interpreted));
        self.effect(Instruction::Guard(is_unseen, true, exit));
        self.learn(input, None);
        let value = self.surrender(input);
        // The caller drops the variables, once the frame is out of sight.
        for variable in 0..self.scope.code().variable_count() {
            let slot = self.slots[variable];
            if !matches!(slot.content, Content::Object { hold: Hold::Owned, .. } | Content::Empty) {
                self.slots[variable] = Slot::EMPTY;
            }
            self.realize(variable);
        }
        self.return_from_unit(value);
    }

    pub(super) fn yield_op(&mut self) {
        debug_assert!(self.op.kind == Kind::Yield && self.scope.depth == 0);
        let value = self.surrender(self.input(self.op.a));
        (0..self.slots.len()).for_each(|index| self.own(index));
        (0..self.slots.len()).for_each(|index| self.realize(index));
        self.return_from_unit(value);
    }
}
