//! Subscripts, iteration, and making and unpacking sequences.

use std::mem::offset_of;

use krait_object::prelude::*;
use krait_object::types::list::ListIterator;
use krait_object::types::range::RangeIterator;
use krait_object::types::tuple::TupleIterator;
use krait_vm::program::{Kind, seen};
use krait_vm::{Function, operations};

use super::Builder;
use super::control::Truth;
use super::emit::helper;
use super::slots::{Content, Hold, Input, Slot};
use crate::helpers::{self, ENDED};
use crate::ir::{IntOp, Type as Ty, Value};

impl Builder<'_> {
    /// The length of an input whose class is known, and keeps it in a field.
    pub(super) fn length_by_class(&mut self, input: Input) -> Option<Value> {
        let sized = [
            (List::BUILTIN, List::LEN_OFFSET),
            (Tuple::BUILTIN, Tuple::LEN_OFFSET),
            (Str::BUILTIN, Str::LEN_OFFSET),
            (Dict::BUILTIN, Dict::LEN_OFFSET),
        ];
        let class = self.class_of(input)?;
        let (_, offset) = sized.into_iter().find(|(sized, _)| sized.is(class))?;
        let object = self.object(input);
        Some(self.load_word(object, offset))
    }

    /// The op's cases for a container, unless its class already says which applies.
    fn sequence_cases(&mut self, container: Input) -> Option<u8> {
        let cases = self.cases()?;
        let known = [(List::BUILTIN, seen::LIST), (Tuple::BUILTIN, seen::TUPLE)]
            .into_iter()
            .find(|(class, _)| self.class_of(container).is_some_and(|known| class.is(known)));
        Some(known.filter(|_| cases & seen::OTHER == 0).map_or(cases, |(_, case)| case))
    }

    /// A list's or a tuple's length, and the address of its first item.
    fn items_of(&mut self, sequence: Value, is_list: bool) -> (Value, Value) {
        let len = self.load_word(sequence, if is_list { List::LEN_OFFSET } else { Tuple::LEN_OFFSET });
        (
            len,
            if is_list {
                self.load_word(sequence, List::ITEMS_OFFSET)
            } else {
                self.int_with(IntOp::Add, sequence, Tuple::ITEMS_OFFSET as i64)
            },
        )
    }

    fn expect_sequence(&mut self, input: Input, case: u8) -> (Value, Value) {
        let sequence = if case == seen::LIST { self.expect::<List>(input) } else { self.expect::<Tuple>(input) };
        self.items_of(sequence, case == seen::LIST)
    }

    fn element(&mut self, items: Value, position: Value) -> Value {
        let offset = self.int_with(IntOp::ShiftLeft, position, size_of::<Obj>().ilog2().into());
        self.int(IntOp::Add, items, offset)
    }

    /// The address of the item at an index, guarded to be in range.
    fn indexed(&mut self, sequence: Input, case: u8, key: Input) -> Value {
        let ((len, items), index) = (self.expect_sequence(sequence, case), self.int_value(key));
        let (is_negative, from_end) = (self.compare_with(CompareOp::Lt, index, 0), self.int(IntOp::Add, index, len));
        let position = self.select(is_negative, from_end, index);
        let is_inside = self.below(position, len);
        self.guard(is_inside);
        self.element(items, position)
    }

    /// The Python function that is this special method of the class that the op has always met.
    fn python_method(&mut self, container: Input, name: &Str) -> Option<Ref<Function>> {
        let class = self
            .class_of(container)
            .map(Type::to_ref)
            .or_else(|| Type::with_version(self.op.x.get()))
            .filter(|_| self.may_guess())?;
        let method = class.lookup(name)?.downcast_into::<Function>().ok().filter(|_| self.rely_on_class(&class))?;
        self.expect_class(container, &class);
        Some(method)
    }

    pub(super) fn get_item(&mut self) {
        let (container, key) = self.operands();
        let item = match self.sequence_cases(container) {
            None => return,
            Some(case @ (seen::LIST | seen::TUPLE)) => {
                let element = self.indexed(container, case, key);
                Slot::object(self.load_word(element, 0), Hold::Borrowed)
            }
            Some(seen::STR) => {
                let arguments = [self.expect::<Str>(container), self.int_value(key)];
                let character = self.call_pure(helper!(helpers::character), &arguments, Ty::Word);
                self.guard_not_null(character);
                Slot::instance(character, Hold::Owned, Str::BUILTIN.address())
            }
            Some(cases) => {
                let method =
                    (cases == seen::OTHER).then(|| self.python_method(container, name!("__getitem__"))).flatten();
                if !method.is_some_and(|method| self.inline(&method, &[container, key], None, None)) {
                    self.delegate(helper!(operations::get_item), &[container, key]);
                }
                return;
            }
        };
        self.finish(item);
    }

    pub(super) fn set_item(&mut self) {
        let ((container, key), value) = (self.operands(), self.input(self.op.dst));
        match self.cases() {
            None => {}
            Some(seen::LIST) => {
                let element = self.indexed(container, seen::LIST, key);
                let old = self.load_word(element, 0);
                self.replace(element, 0, old, false, value);
            }
            Some(_) => {
                let arguments =
                    [self.address(self.op), self.object(container), self.object(key), self.surrender(value)];
                self.call(helper!(helpers::set_item), &arguments);
                self.finish_without_result();
            }
        }
    }

    pub(super) fn contains(&mut self) {
        let (item, container) = self.operands();
        let arguments = [self.object(item), self.object(container)];
        let result = self.call(helper!(helpers::contains), &arguments);
        let outcome = self.is_true_object(result);
        self.conclude(outcome, self.op.sense());
    }

    pub(super) fn get_iterator(&mut self) {
        let input = self.input(self.op.a);
        let iterable = self.object(input);
        let class = if self.is_known::<List>(input) {
            Some(ListIterator::BUILTIN)
        } else {
            self.is_known::<Tuple>(input).then_some(TupleIterator::BUILTIN)
        };
        let iterator = match class {
            Some(class) => Slot::instance(
                self.call_pure(helper!(helpers::iterator), &[iterable], Ty::Word),
                Hold::Owned,
                class.address(),
            ),
            None => Slot::object(self.call(helper!(helpers::iterator), &[iterable]), Hold::Owned),
        };
        self.finish(iterator);
    }

    fn next_in_range(&mut self, input: Input) {
        let iterator = self.expect::<RangeIterator>(input);
        let remaining = self.load_word(iterator, offset_of!(RangeIterator, remaining));
        let has_ended = Truth::When(self.compare_with(CompareOp::Le, remaining, 0));
        self.fork(has_ended, true, |this, has_ended| {
            if !has_ended {
                let [next, step] = [offset_of!(RangeIterator, next), offset_of!(RangeIterator, step)]
                    .map(|field| this.load_word(iterator, field));
                let (following, remaining) =
                    (this.int(IntOp::Add, next, step), this.int_with(IntOp::Sub, remaining, 1));
                this.store(iterator, offset_of!(RangeIterator, next), following);
                this.store(iterator, offset_of!(RangeIterator, remaining), remaining);
                this.assign(this.slot_of(this.op.dst), Slot::int(next));
            }
        });
    }

    fn next_in_sequence(&mut self, input: Input, is_list: bool) {
        let (iterator, index_field, sequence_field) = match is_list {
            true => {
                (self.expect::<ListIterator>(input), offset_of!(ListIterator, index), offset_of!(ListIterator, list))
            }
            false => (
                self.expect::<TupleIterator>(input),
                offset_of!(TupleIterator, index),
                offset_of!(TupleIterator, tuple),
            ),
        };
        let (sequence, index) = (self.load_word(iterator, sequence_field), self.load_word(iterator, index_field));
        self.guard_not_null(sequence);
        let (len, items) = self.items_of(sequence, is_list);
        let has_more = Truth::When(self.below(index, len));
        self.fork(has_more, false, |this, has_ended| {
            if has_ended {
                // An iterator that has ended lets go of its sequence, and so stays ended.
                let null = this.word(0);
                this.store(iterator, sequence_field, null);
                return this.discard(Slot::object(sequence, Hold::Owned));
            }
            let (element, following) = (this.element(items, index), this.int_with(IntOp::Add, index, 1));
            let item = this.load_word(element, 0);
            this.store(iterator, index_field, following);
            this.assign(this.slot_of(this.op.dst), Slot::object(item, Hold::Borrowed));
        });
    }

    pub(super) fn next_item(&mut self) {
        let input = self.input(self.op.a);
        let Some(cases) = self.cases() else { return };
        let inlined = [
            (RangeIterator::BUILTIN, seen::RANGE),
            (ListIterator::BUILTIN, seen::LIST),
            (TupleIterator::BUILTIN, seen::TUPLE),
        ];
        let known = inlined
            .into_iter()
            .find(|(class, _)| self.trusts_profile() && self.class_of(input).is_some_and(|known| class.is(known)));
        match known.map_or(cases, |(_, case)| case) {
            seen::RANGE => self.next_in_range(input),
            case @ (seen::LIST | seen::TUPLE) => self.next_in_sequence(input, case == seen::LIST),
            _ => {
                let iterator = self.object(input);
                let item = self.call(helper!(helpers::next), &[iterator]);
                let has_ended = Truth::When(self.compare_with(CompareOp::Eq, item, ENDED as i64));
                self.fork(has_ended, true, |this, has_ended| {
                    if !has_ended {
                        this.assign(this.slot_of(this.op.dst), Slot::object(item, Hold::Owned));
                    }
                });
            }
        }
    }

    pub(super) fn unpack(&mut self) {
        let (input, targets) = (self.input(self.op.a), self.op.list());
        let items = match self.sequence_cases(input) {
            None => return,
            Some(case @ (seen::LIST | seen::TUPLE)) => {
                let (len, items) = self.expect_sequence(input, case);
                self.guard_with(CompareOp::Eq, len, targets.len() as i64);
                items
            }
            Some(_) => {
                let tuple = self.call_on(helper!(operations::unpack), &[input]);
                self.discard(Slot::object(tuple, Hold::Owned));
                self.items_of(tuple, false).1
            }
        };
        self.consume(input);
        for (index, &target) in targets.iter().enumerate() {
            let item = self.load_word(items, index * size_of::<Obj>());
            self.assign(self.slot_of(target), Slot::object(item, Hold::Borrowed));
        }
        self.settle(self.op.next());
    }

    pub(super) fn build_sequence(&mut self) {
        let items: Vec<Value> = self.listed().into_iter().map(|item| self.surrender(item)).collect();
        let arguments = [self.array(&items), self.word(items.len() as i64)];
        let (helper, class) = match self.op.kind {
            Kind::BuildTuple => (helper!(helpers::build_tuple), Tuple::BUILTIN),
            _ => (helper!(helpers::build_list), List::BUILTIN),
        };
        let sequence = self.call_pure(helper, &arguments, Ty::Word);
        self.finish(Slot::instance(sequence, Hold::Owned, class.address()));
    }

    pub(super) fn append(&mut self, list: Input, item: Input) {
        let list = self.expect::<List>(list);
        let (len, capacity) = (self.load_word(list, List::LEN_OFFSET), self.load_word(list, List::CAPACITY_OFFSET));
        let has_room = self.below(len, capacity);
        let has_room = self.choose(
            has_room,
            |this| this.word(1),
            |this| this.call_pure(helper!(helpers::grow_list), &[list], Ty::Word),
        );
        self.require(CompareOp::Ne, has_room, 0);
        let (item, items) = (self.surrender(item), self.load_word(list, List::ITEMS_OFFSET));
        let (element, len) = (self.element(items, len), self.int_with(IntOp::Add, len, 1));
        self.store(element, 0, item);
        self.store(list, List::LEN_OFFSET, len);
    }

    pub(super) fn append_op(&mut self) {
        let (item, list) = self.operands();
        debug_assert!(self.content(list) != Content::Empty);
        self.append(list, item);
        self.finish_without_result();
    }
}
