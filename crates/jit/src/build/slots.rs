//! What the builder knows of each register, and moving values between them.
//!
//! References are counted as late as possible. A copy is only an *alias* of the original register, a constant is not
//! even stored, and what is loaded from another object is *borrowed* until something might take it away.

use krait_object::prelude::*;
use krait_object::types::int::SHARED_RANGE;
use krait_object::types::range::RangeIterator;
use krait_vm::program::{Op, Operand};

use super::Builder;
use crate::ir::{Graph, Instruction, Type as Ty, Value, Values, Width};
use crate::unit::Reason;

/// What keeps an object alive. Each is also good where the one before it is expected.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hold {
    /// Something that outlasts the unit's run: it is immortal, watched, or the function's own.
    Lasting,
    /// Another object, until Python code runs or a reference is dropped.
    Borrowed,
    Owned,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Empty,
    /// Whatever this other slot has, which is not an alias.
    Alias(usize),
    /// A number that has no object yet.
    Int,
    Float,
    Constant(*const Object),
    Object {
        hold: Hold,
        class: Option<*const Type>,
        is_nullable: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub content: Content,
    /// The number or the address, if it is at hand; otherwise it is in the frame.
    pub value: Option<Value>,
    /// Whether the frame has that value, or null for an empty slot.
    pub is_stored: bool,
    /// For an `int`, a `float` or a `bool` object: what is inside it, if that is at hand.
    pub inside: Option<Value>,
}

impl Slot {
    pub const EMPTY: Slot = Slot::unstored(Content::Empty, None);

    pub const fn unstored(content: Content, value: Option<Value>) -> Slot {
        Slot { content, value, is_stored: false, inside: None }
    }

    pub fn in_frame(content: Content) -> Slot {
        Slot { is_stored: true, ..Slot::unstored(content, None) }
    }

    pub fn int(value: Value) -> Slot {
        Slot::unstored(Content::Int, Some(value))
    }

    pub fn float(value: Value) -> Slot {
        Slot::unstored(Content::Float, Some(value))
    }

    pub fn constant(object: &Object) -> Slot {
        Slot::unstored(Content::Constant(object), None)
    }

    pub fn object(value: Value, hold: Hold) -> Slot {
        Slot::unstored(Content::Object { hold, class: None, is_nullable: false }, Some(value))
    }

    pub fn instance(value: Value, hold: Hold, class: *const Type) -> Slot {
        Slot::unstored(Content::Object { hold, class: Some(class), is_nullable: false }, Some(value))
    }
}

impl Content {
    pub fn as_constant<'a>(self) -> Option<&'a Object> {
        // SAFETY: no Python code runs during a build.
        if let Content::Constant(object) = self { Some(unsafe { &*object }) } else { None }
    }

    /// Whether it is an int that can be boxed and unboxed without changing its identity.
    pub fn is_plain_int(self) -> bool {
        self == Content::Int
            || self.as_constant().and_then(Object::as_small_int).is_some_and(|int| SHARED_RANGE.contains(&int))
    }

    pub fn is_nullable(self) -> bool {
        matches!(self, Content::Empty | Content::Object { is_nullable: true, .. })
    }
}

/// An op's operand.
#[derive(Clone, Copy)]
pub(super) enum Input {
    Slot {
        index: usize,
        is_consumed: bool,
    },
    /// A constant, or null.
    Fixed(Content),
}

impl Input {
    pub fn kept(index: usize) -> Input {
        Input::Slot { index, is_consumed: false }
    }
}

pub(super) struct Unreleased {
    pub value: Value,
    pub class: Option<*const Type>,
}

impl<'a> Builder<'a> {
    pub(super) fn slot_of(&self, register: Operand) -> usize {
        self.scope.base + register.index()
    }

    pub(super) fn input(&self, operand: Operand) -> Input {
        if operand.is_constant() {
            return Input::Fixed(self.op.constant(operand).map_or(Content::Empty, |object| Content::Constant(object)));
        }
        Input::Slot { index: self.slot_of(operand), is_consumed: operand.is_consumed() }
    }

    /// The op's `a` and `b`.
    pub(super) fn operands(&self) -> (Input, Input) {
        (self.input(self.op.a), self.input(self.op.b))
    }

    pub(super) fn listed(&self) -> Vec<Input> {
        self.op.list().iter().map(|&operand| self.input(operand)).collect()
    }

    /// The slot that really has an input's value.
    pub(super) fn source(&self, input: Input) -> Option<usize> {
        let Input::Slot { index, .. } = input else { return None };
        Some(if let Content::Alias(original) = self.slots[index].content { original } else { index })
    }

    /// Never an alias.
    pub(super) fn content(&self, input: Input) -> Content {
        match (input, self.source(input)) {
            (Input::Fixed(content), _) => content,
            (_, source) => source.map_or(Content::Empty, |source| self.slots[source].content),
        }
    }

    pub(super) fn class_in(&self, content: Content) -> Option<&'a Type> {
        match content {
            Content::Int => Some(Int::type_object()),
            Content::Float => Some(Float::type_object()),
            Content::Constant(_) => content.as_constant().map(Object::class).filter(|class| self.rely_on_class(class)),
            // SAFETY: no Python code runs during a build.
            Content::Object { class, .. } => class.map(|class| unsafe { &*class }),
            Content::Empty | Content::Alias(_) => None,
        }
    }

    pub(super) fn class_of(&self, input: Input) -> Option<&'a Type> {
        self.class_in(self.content(input))
    }

    pub(super) fn is_known<T: PyClass>(&self, input: Input) -> bool {
        self.class_of(input).is_some_and(|class| T::BUILTIN.is(class))
    }

    /// Record that an input is an object, and perhaps its class.
    pub(super) fn learn(&mut self, input: Input, learnt: Option<&Type>) {
        if let Some(Slot { content: Content::Object { class, is_nullable, .. }, inside, .. }) =
            self.source(input).map(|source| &mut self.slots[source])
        {
            inside.take_if(|_| learnt.is_some());
            (*class, *is_nullable) = (learnt.map(std::ptr::from_ref).or(*class), false);
        }
    }

    /// The number or the address in a slot that is not an alias.
    pub(super) fn value_in(&mut self, index: usize) -> Value {
        let slot = self.slots[index];
        let value = match slot.content {
            Content::Empty => return self.word(0),
            Content::Constant(object) => return self.word(object.addr() as i64),
            Content::Float => {
                slot.value.unwrap_or_else(|| self.load(Width::Float, Graph::FRAME, self.scope.offset_of(index)))
            }
            _ => slot.value.unwrap_or_else(|| self.load(Width::Word, Graph::FRAME, self.scope.offset_of(index))),
        };
        *self.slots[index].value.insert(value)
    }

    /// An input's address, which may be null. A number gets its object now, and keeps it.
    pub(super) fn nullable_object(&mut self, input: Input) -> Value {
        let Some(index) = self.source(input) else {
            return self.word(self.content(input).as_constant().map_or(0, Object::id) as i64);
        };
        let number = self.value_in(index);
        let (instruction, class) = match self.slots[index].content {
            Content::Int => (Instruction::BoxInt(number), Int::BUILTIN),
            Content::Float => (Instruction::BoxFloat(number), Float::BUILTIN),
            _ => return number,
        };
        let object = self.emit(Ty::Word, instruction);
        self.slots[index] = Slot { inside: Some(number), ..Slot::instance(object, Hold::Owned, class.address()) };
        object
    }

    /// The address of an input that the op requires to be an object.
    pub(super) fn object(&mut self, input: Input) -> Value {
        self.learn(input, None);
        self.nullable_object(input)
    }

    /// An address on which counts can be changed: for null, that of an immortal object.
    fn countable(&mut self, value: Value, content: Content) -> Value {
        if !content.is_nullable() {
            return value;
        }
        let (is_null, none) = (self.compare_with(CompareOp::Eq, value, 0), self.address(none()));
        self.select(is_null, none, value)
    }

    /// Count one more reference to an input, and give its address.
    fn retain(&mut self, input: Input) -> Value {
        let (value, content) = (self.nullable_object(input), self.content(input));
        let is_immortal = content.as_constant().is_some_and(Object::is_immortal) || self.is_known::<Bool>(input);
        if content != Content::Empty && !is_immortal {
            let countable = self.countable(value, content);
            self.effect(Instruction::Retain(countable));
        }
        value
    }

    /// Give a slot a counted reference of its own, unless it is empty.
    pub(super) fn own(&mut self, index: usize) {
        let input = Input::kept(index);
        if self.content(input) == Content::Empty {
            return self.slots[index] =
                Slot { is_stored: self.slots[index].is_stored && self.source(input) == Some(index), ..Slot::EMPTY };
        }
        self.nullable_object(input);
        let (slot, content) = (self.slots[index], self.content(input));
        if !matches!(slot.content, Content::Object { hold: Hold::Owned, .. }) {
            let class = self.class_in(content).map(std::ptr::from_ref);
            let is_object = matches!(slot.content, Content::Object { .. });
            let content = Content::Object { hold: Hold::Owned, class, is_nullable: content.is_nullable() };
            self.slots[index] =
                Slot { content, value: Some(self.retain(input)), is_stored: slot.is_stored && is_object, ..slot };
        }
    }

    /// Own whatever is only borrowed, before something that could free it.
    pub(super) fn own_borrowed(&mut self) {
        for index in 0..self.slots.len() {
            if matches!(self.slots[index].content, Content::Object { hold: Hold::Borrowed, .. }) {
                self.own(index);
            }
        }
    }

    pub(super) fn has_aliases(&self, index: usize) -> bool {
        self.slots.iter().any(|slot| slot.content == Content::Alias(index))
    }

    /// Empty a slot, and give what it had. If it has aliases, the first inherits that, and the result is another alias.
    pub(super) fn vacate(&mut self, index: usize) -> Slot {
        if matches!(self.slots[index].content, Content::Int | Content::Float | Content::Object { .. }) {
            self.value_in(index);
        }
        let is_null = self.slots[index].content == Content::Empty && self.slots[index].is_stored;
        let content = Slot {
            is_stored: false,
            ..std::mem::replace(&mut self.slots[index], Slot { is_stored: is_null, ..Slot::EMPTY })
        };
        let Some(heir) = self.slots.iter().position(|slot| slot.content == Content::Alias(index)) else {
            return content;
        };
        self.slots
            .iter_mut()
            .filter(|slot| slot.content == Content::Alias(index))
            .for_each(|slot| slot.content = Content::Alias(heir));
        self.slots[heir] = content;
        Slot::unstored(Content::Alias(heir), None)
    }

    /// An input's value, to be put in another slot at once.
    pub(super) fn take(&mut self, input: Input) -> Slot {
        match (input, self.content(input), self.source(input)) {
            (Input::Slot { index, is_consumed: true }, ..) => self.vacate(index),
            (_, content @ (Content::Empty | Content::Constant(_)), _) | (_, content, None) => {
                Slot::unstored(content, None)
            }
            (_, _, Some(source)) => Slot::unstored(Content::Alias(source), None),
        }
    }

    /// An input as a counted reference for someone else to keep, which consumes it.
    pub(super) fn surrender(&mut self, input: Input) -> Value {
        let value = self.nullable_object(input);
        match input {
            Input::Slot { index, is_consumed: true } if !self.has_aliases(index) => {
                self.own(index);
                self.vacate(index);
                value
            }
            _ => {
                self.retain(input);
                self.consume(input);
                value
            }
        }
    }

    /// Arrange for what has left a slot to be released at the end of the op.
    pub(super) fn discard(&mut self, slot: Slot) {
        if let (Content::Object { hold: Hold::Owned, class, is_nullable }, Some(value)) = (slot.content, slot.value)
            && class != Some(Bool::BUILTIN.address())
        {
            // The stand-in for null is of another class.
            let class = class.filter(|&class| !is_nullable || class != Float::BUILTIN.address());
            let value = self.countable(value, slot.content);
            self.unreleased.push(Unreleased { value, class });
        }
    }

    pub(super) fn consume(&mut self, input: Input) {
        if let Input::Slot { index, is_consumed: true } = input {
            let consumed = self.vacate(index);
            self.discard(consumed);
        }
    }

    /// Consume whichever of the op's operands are still there.
    pub(super) fn consume_operands(&mut self) {
        self.op.inputs().for_each(|operand| self.consume(self.input(operand)));
    }

    pub(super) fn assign(&mut self, index: usize, slot: Slot) {
        if slot.content != Content::Alias(index) {
            let old = self.vacate(index);
            self.discard(old);
            if slot.content != Content::Empty {
                self.slots[index] = slot;
            }
        }
    }

    /// Write a slot's number or address to the frame, if it has one that is not there.
    pub(super) fn store_slot(&mut self, index: usize) {
        let slot = self.slots[index];
        if let (Content::Int | Content::Float | Content::Object { .. }, Some(value), false) =
            (slot.content, slot.value, slot.is_stored)
        {
            self.store(Graph::FRAME, self.scope.offset_of(index), value);
            self.slots[index].is_stored = true;
        }
    }

    /// Make a slot what the interpreter would have in its register.
    pub(super) fn realize(&mut self, index: usize) {
        self.own(index);
        if self.slots[index].content == Content::Empty && !self.slots[index].is_stored {
            let null = self.word(0);
            self.store(Graph::FRAME, self.scope.offset_of(index), null);
            self.slots[index].is_stored = true;
        }
        self.store_slot(index);
    }

    /// End the op, which goes on at `resume`: drop the references that it has let go of.
    pub(super) fn settle(&mut self, resume: &Op) {
        // Variables are stored at once, so that each exit has little left to store.
        (0..self.scope.chain().last().map_or(0, |root| root.code().variable_count()))
            .for_each(|variable| self.store_slot(variable));
        let inert =
            [Int::BUILTIN, Str::BUILTIN, Bytes::BUILTIN, RangeIterator::BUILTIN].map(|class| Some(class.address()));
        let mut others = Values::new();
        for Unreleased { value, class } in std::mem::take(&mut self.unreleased) {
            match class {
                Some(class) if class == Float::BUILTIN.address() => self.effect(Instruction::ReleaseFloat(value)),
                _ if inert.contains(&class) => self.effect(Instruction::ReleaseInert(value)),
                _ => others.push(value),
            }
        }
        if !others.is_empty() {
            self.own_borrowed();
            let exit = self.exit_to(resume, Reason::Interlude);
            (0..others.len())
                .for_each(|index| self.effect(Instruction::Release(others[index], exit, others[index + 1..].into())));
        }
    }

    /// End an op that has a result, which must not be an alias of one of its consumed operands.
    pub(super) fn finish(&mut self, result: Slot) {
        self.consume_operands();
        self.assign(self.slot_of(self.op.dst), result);
        self.settle(self.op.next());
    }

    pub(super) fn finish_without_result(&mut self) {
        self.consume_operands();
        self.settle(self.op.next());
    }
}
