//! Emitting instructions, guards, and calls that can run Python.

use std::cell::Cell;
use std::mem::offset_of;
use std::rc::Rc;

use krait_object::prelude::*;
use krait_object::runtime::thread::{CURRENT, ThreadState};
use krait_vm::Frame;
use krait_vm::frame::Whereabouts;
use krait_vm::program::Op;

use super::Builder;
use super::slots::{Content, Hold, Input, Slot};
use crate::ir::{BlockId, Exit, ExitId, Graph, Instruction, IntOp, Terminator, Type as Ty, Value, Width};
use crate::unit::{Meaning, Reason, Site};

/// A function that machine code calls, and its name in the SSA's text.
pub(super) type Helper = (&'static str, *const ());

macro_rules! helper {
    ($function:path) => {
        (stringify!($function), $function as *const ())
    };
}

pub(super) use helper;

impl Builder<'_> {
    fn current(&self) -> BlockId {
        self.block.expect("nothing is emitted on a path that has ended")
    }

    pub(super) fn emit(&mut self, ty: Ty, instruction: Instruction) -> Value {
        self.graph.append(self.current(), ty, instruction)
    }

    pub(super) fn effect(&mut self, instruction: Instruction) {
        self.emit(Ty::Nothing, instruction);
    }

    pub(super) fn start_block(&mut self, block: BlockId) {
        self.graph.order.push(block);
        self.block = Some(block);
    }

    pub(super) fn end_block(&mut self, terminator: Terminator) {
        self.graph.block(self.current()).terminator = terminator;
        self.block = None;
    }

    pub(super) fn word(&mut self, value: i64) -> Value {
        self.emit(Ty::Word, Instruction::Constant(value))
    }

    pub(super) fn address<T>(&mut self, target: &T) -> Value {
        self.word(std::ptr::from_ref(target).addr() as i64)
    }

    pub(super) fn load(&mut self, width: Width, base: Value, offset: usize) -> Value {
        self.emit(
            if width == Width::Float { Ty::Float } else { Ty::Word },
            Instruction::Load(width, base, offset as i32),
        )
    }

    pub(super) fn load_word(&mut self, base: Value, offset: usize) -> Value {
        self.load(Width::Word, base, offset)
    }

    /// Store a word or a float.
    pub(super) fn store(&mut self, base: Value, offset: usize, value: Value) {
        let width = if self.graph.type_of(value) == Ty::Float { Width::Float } else { Width::Word };
        self.effect(Instruction::Store(width, base, offset as i32, value));
    }

    pub(super) fn int(&mut self, op: IntOp, left: Value, right: Value) -> Value {
        self.emit(self.graph.type_of(left), Instruction::Int(op, left, right))
    }

    pub(super) fn int_with(&mut self, op: IntOp, left: Value, right: i64) -> Value {
        let right = self.word(right);
        self.int(op, left, right)
    }

    pub(super) fn compare(&mut self, op: CompareOp, left: Value, right: Value) -> Value {
        self.emit(Ty::Bool, Instruction::Compare(op, left, right))
    }

    pub(super) fn compare_with(&mut self, op: CompareOp, left: Value, right: i64) -> Value {
        let right = self.word(right);
        self.compare(op, left, right)
    }

    pub(super) fn points_to<T>(&mut self, pointer: Value, target: &T) -> Value {
        self.compare_with(CompareOp::Eq, pointer, std::ptr::from_ref(target).addr() as i64)
    }

    pub(super) fn below(&mut self, left: Value, right: Value) -> Value {
        self.emit(Ty::Bool, Instruction::Below(left, right))
    }

    pub(super) fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(self.graph.type_of(yes), Instruction::Select(condition, yes, no))
    }

    pub(super) fn array(&mut self, words: &[Value]) -> Value {
        self.emit(Ty::Word, Instruction::Array(words.into()))
    }

    /// Whether an object's class is exactly that one.
    pub(super) fn has_class(&mut self, object: Value, class: &Type) -> Value {
        let actual = self.load_word(object, Object::CLASS_OFFSET);
        self.points_to(actual, class)
    }

    /// One of two values, each computed only if it is chosen. Neither may change what the slots hold.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        yes: impl FnOnce(&mut Self) -> Value,
        no: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let [first, second, join] = [(); 3].map(|()| self.graph.new_block());
        self.end_block(Terminator::Branch(condition, first, second));
        self.start_block(first);
        let value = yes(self);
        self.end_block(Terminator::Jump(join, [value][..].into()));
        self.start_block(second);
        let value = no(self);
        self.end_block(Terminator::Jump(join, [value][..].into()));
        self.start_block(join);
        self.graph.new_parameter(join, self.graph.type_of(value))
    }

    /// The `bool` object for a condition.
    pub(super) fn boolean(&mut self, condition: Value, when: bool) -> Slot {
        let (yes, no) = (self.address(Bool::of(when)), self.address(Bool::of(!when)));
        let object = self.select(condition, yes, no);
        Slot { inside: when.then_some(condition), ..Slot::instance(object, Hold::Lasting, Bool::BUILTIN.address()) }
    }

    fn meaning(&mut self, content: Content) -> Meaning {
        match content {
            Content::Empty => Meaning::Empty,
            Content::Alias(original) => Meaning::Alias(original as u16),
            Content::Int => Meaning::Int,
            Content::Float => Meaning::Float,
            Content::Object { hold: Hold::Owned, .. } => Meaning::Owned,
            Content::Object { .. } => Meaning::Borrowed,
            Content::Constant(object) => {
                let constants = &mut self.tables.constants;
                let known = constants.iter().rposition(|&known| known == object);
                constants.extend(known.is_none().then_some(object));
                Meaning::Constant(known.unwrap_or(constants.len() - 1) as u16)
            }
        }
    }

    /// A site for the slots as they are, plus one. It is the last one if nothing has changed since.
    fn site(&mut self, resume: &Op, reason: Reason) -> usize {
        let slots: Box<[Meaning]> =
            (0..self.slots.len()).map(|index| self.meaning(self.slots[index].content)).collect();
        let (op, resume) = (std::ptr::from_ref(self.op), std::ptr::from_ref(resume));
        let is_same = |last: &&Site| {
            (last.op, last.resume, last.reason) == (op, resume, reason)
                && Rc::ptr_eq(&last.scope, &self.scope)
                && last.slots == slots
        };
        if let Some(last) = self.tables.sites.last().map(Box::as_ref).filter(is_same) {
            return last.tagged();
        }
        let outermost = self.scope.chain().find(|scope| scope.depth == 1).map_or(op, |scope| scope.call);
        let whereabouts = Whereabouts { op: outermost, hides_frames: self.scope.depth > 0 };
        let (unit, scope) = (Rc::downgrade(self.unit), self.scope.clone());
        let site = Box::new(Site { whereabouts, unit, scope, op, resume, slots, reason, departures: Cell::new(0) });
        let tagged = site.tagged();
        self.tables.sites.push(site);
        tagged
    }

    /// An exit after which the interpreter goes on at `resume`, with the slots as they are now.
    pub(super) fn exit_to(&mut self, resume: &Op, reason: Reason) -> ExitId {
        let lacking = self.slots.iter().enumerate().filter(|(_, slot)| !slot.is_stored);
        let stores =
            lacking.filter_map(|(index, slot)| Some((self.scope.offset_of(index) as i32, slot.value?))).collect();
        let exit = Exit { stores, site: self.site(resume, reason) };
        if self.last_exit.is_none_or(|last| self.graph.exits[last.0 as usize] != exit) {
            self.graph.exits.push(exit);
        }
        *self.last_exit.insert(ExitId(self.graph.exits.len() as u32 - 1))
    }

    /// An exit that has the interpreter run the current op, which must not have changed anything yet.
    pub(super) fn exit(&mut self) -> ExitId {
        self.exit_to(self.op, Reason::Speculation)
    }

    /// End the path by giving the current op to the interpreter.
    pub(super) fn leave(&mut self, reason: Reason) {
        let exit = self.exit_to(self.op, reason);
        self.end_block(Terminator::Leave(exit));
    }

    pub(super) fn guard(&mut self, condition: Value) {
        let exit = self.exit();
        self.effect(Instruction::Guard(condition, true, exit));
    }

    pub(super) fn guard_with(&mut self, op: CompareOp, left: Value, right: i64) {
        let condition = self.compare_with(op, left, right);
        self.guard(condition);
    }

    pub(super) fn guard_not_null(&mut self, pointer: Value) {
        self.guard_with(CompareOp::Ne, pointer, 0);
    }

    /// Guard that a field of a constant object still holds `expected`.
    pub(super) fn guard_field(&mut self, object: &Object, offset: usize, expected: Value) {
        let object = self.address(object);
        let actual = self.load_word(object, offset);
        let is_same = self.compare(CompareOp::Eq, actual, expected);
        self.guard(is_same);
    }

    /// An input's address, once it is sure to have this class, which is being relied on.
    pub(super) fn expect_class(&mut self, input: Input, class: &Type) -> Value {
        let object = self.object(input);
        if !self.class_of(input).is_some_and(|known| known.is(class)) {
            let has_class = self.has_class(object, class);
            self.guard(has_class);
            self.learn(input, Some(class));
        }
        object
    }

    pub(super) fn expect<T: PyClass>(&mut self, input: Input) -> Value {
        self.expect_class(input, T::type_object())
    }

    /// Call a helper that runs no Python code.
    pub(super) fn call_pure(&mut self, (name, address): Helper, arguments: &[Value], ty: Ty) -> Value {
        self.emit(ty, Instruction::Call(name, address.addr(), arguments.into()))
    }

    pub(super) fn thread(&mut self) -> Value {
        let current = self.address(&CURRENT);
        self.load_word(current, 0)
    }

    /// Count the inlined frames towards the recursion limit, or stop.
    fn adjust_depth(&mut self, op: IntOp) {
        if self.scope.depth > 0 {
            let (thread, offset) = (self.thread(), offset_of!(ThreadState, calls_left));
            let left = self.load(Width::Half, thread, offset);
            let left = self.int_with(op, left, self.scope.depth as i64);
            self.effect(Instruction::Store(Width::Half, thread, offset as i32, left));
        }
    }

    /// Call the current op's helper, which may run any Python code, and give its result, which is not null.
    pub(super) fn call(&mut self, helper: Helper, arguments: &[Value]) -> Value {
        self.own_borrowed();
        // What is called must see a count for each variable, as it would in the interpreter.
        for variable in 0..self.scope.chain().last().map_or(0, |root| root.code().variable_count()) {
            if matches!(
                (self.slots[variable].content, self.content(Input::kept(variable))),
                (Content::Alias(_), Content::Object { .. })
            ) {
                self.own(variable);
            }
        }
        (0..self.slots.len()).for_each(|index| self.store_slot(index));
        let site = self.site(self.op, Reason::Call);
        let published = self.word(site as i64);
        self.store(Graph::FRAME, Frame::OP_OFFSET, published);
        self.adjust_depth(IntOp::Sub);
        let result = self.call_pure(helper, arguments, Ty::Word);
        self.effect(Instruction::Returned(result, site));
        self.adjust_depth(IntOp::Add);
        // The frame has them all, which saves keeping them anywhere else across the call.
        self.slots.iter_mut().for_each(|slot| (slot.value, slot.inside) = (None, None));
        result
    }

    /// Call a helper that takes the op and then these inputs.
    pub(super) fn call_on(&mut self, helper: Helper, inputs: &[Input]) -> Value {
        let op = self.address(self.op);
        let arguments: Vec<Value> = std::iter::once(op).chain(inputs.iter().map(|&input| self.object(input))).collect();
        self.call(helper, &arguments)
    }

    /// The whole op, as a helper that takes the op and then these inputs.
    pub(super) fn delegate(&mut self, helper: Helper, inputs: &[Input]) {
        let result = self.call_on(helper, inputs);
        self.finish(Slot::object(result, Hold::Owned));
    }
}
