//! Globals, cells and attributes.

use krait_object::class::instance::InlineValues;
use krait_object::heap::lifecycle::MANAGED_DICT_OFFSET;
use krait_object::prelude::*;
use krait_object::types::cell::CellObject;
use krait_object::types::dict::table::{Entry, Table};
use krait_vm::cache::attribute::{self, Action, MOST_VERSIONS, Plan, history, method_of_class, python_getter};
use krait_vm::cache::global;
use krait_vm::objects::super_proxy::Super;
use krait_vm::program::seen;
use krait_vm::{Frame, Function};
use smallvec::SmallVec;

use super::Builder;
use super::emit::helper;
use super::slots::{Content, Hold, Input, Slot};
use crate::helpers::{self, RECEIVER};
use crate::ir::{Graph, Instruction, IntOp, Type as Ty, Value, Width};
use crate::unit::Reason;

/// The classes that an op expects, each with its plan.
type Plans<'a> = SmallVec<[(&'a Type, Plan); MOST_VERSIONS]>;

fn value_of<'a>(plan: &Plan) -> Option<&'a Object> {
    // SAFETY: no Python code runs during a build.
    unsafe { plan.value.as_ref() }
}

impl<'a> Builder<'a> {
    fn function_value(&mut self) -> Value {
        if self.scope.depth > 0 {
            self.address(self.function())
        } else {
            self.load_word(Graph::FRAME, Frame::FUNCTION_OFFSET)
        }
    }

    /// The address of the entry at `position` in a dictionary, guarded to have the op's name as its key.
    fn entry_at(&mut self, dict: Value, position: usize) -> Value {
        let table = self.load_word(dict, Dict::TABLE_OFFSET);
        let filled = self.load(Width::Half, table, Table::FILLED_OFFSET);
        self.guard_with(CompareOp::Gt, filled, position as i64);
        let entry = self.int_with(IntOp::Add, table, (Table::ENTRIES_OFFSET + position * size_of::<Entry>()) as i64);
        let key = self.load_word(entry, std::mem::offset_of!(Entry, key));
        self.guard_with(CompareOp::Eq, key, self.op.name().id() as i64);
        entry
    }

    fn value_at(&mut self, dict: Value, position: usize) -> Value {
        let entry = self.entry_at(dict, position);
        self.load_word(entry, std::mem::offset_of!(Entry, value))
    }

    /// The value of the op's name in a dictionary that outlasts the unit: a constant, unless it has been changing.
    fn lasting_entry(&mut self, dict: &Dict) -> Option<Slot> {
        let name = self.op.name();
        let (position, value) = (dict.position_of_str(name)?, dict.get_str(name)?);
        if self.rely_on_name(dict, name) {
            return Some(Slot::constant(&value));
        }
        // No program can name this key, so the unit hears only of the dictionary's end.
        let has_place = self.may_guess() && self.rely_on_name(dict, name!("\0"));
        let dict = has_place.then(|| self.address(dict))?;
        Some(Slot::object(self.value_at(dict, position), Hold::Borrowed))
    }

    pub(super) fn load_global(&mut self) {
        let (function, name) = (self.function(), self.op.name());
        let known = match (function.globals.downcast_exact::<Dict>(), function.builtins.downcast_exact::<Dict>()) {
            (Some(globals), _) if globals.position_of_str(name).is_some() => self.lasting_entry(globals),
            (Some(globals), Some(builtins)) if self.rely_on_name(globals, name) => self.lasting_entry(builtins),
            _ => None,
        };
        let value = known.unwrap_or_else(|| {
            let arguments = [self.function_value(), self.address(self.op)];
            Slot::object(self.call(helper!(global::load), &arguments), Hold::Owned)
        });
        self.finish(value);
    }

    /// Guard something that fails only where the interpreter will raise.
    pub(super) fn require(&mut self, op: CompareOp, value: Value, other: i64) {
        let (holds, exit) = (self.compare_with(op, value, other), self.exit_to(self.op, Reason::Interpreted));
        self.effect(Instruction::Guard(holds, true, exit));
    }

    pub(super) fn copy_closure(&mut self) {
        let (first, count) = (self.slot_of(self.op.dst), self.scope.code().free_count());
        if let Some(closure) =
            self.function().closure.get().filter(|closure| self.scope.depth > 0 && closure.len() == count)
        {
            closure.iter().enumerate().for_each(|(index, cell)| self.assign(first + index, Slot::constant(cell)));
            return self.settle(self.op.next());
        }
        let function = self.function_value();
        let closure = self.load_word(function, Function::CLOSURE_OFFSET);
        self.require(CompareOp::Ne, closure, 0);
        let len = self.load_word(closure, Tuple::LEN_OFFSET);
        self.require(CompareOp::Eq, len, count as i64);
        for index in 0..count {
            let cell = self.load_word(closure, Tuple::ITEMS_OFFSET + index * size_of::<Obj>());
            self.assign(first + index, Slot::object(cell, Hold::Lasting));
        }
        self.settle(self.op.next());
    }

    pub(super) fn load_cell(&mut self) {
        let input = self.input(self.op.a);
        let cell = self.expect::<CellObject>(input);
        // The class that a method's `super()` names is in a cell, and is set once.
        let class = self
            .content(input)
            .as_constant()
            .and_then(|cell| cell.downcast::<CellObject>()?.content.get()?.downcast_into::<Type>().ok());
        let content = self.load_word(cell, CellObject::CONTENT_OFFSET);
        if let Some(class) = class.filter(|class| self.may_guess() && self.rely_on_class(class)) {
            self.guard_with(CompareOp::Eq, content, class.id() as i64);
            return self.finish(Slot::constant(&class));
        }
        self.require(CompareOp::Ne, content, 0);
        self.finish(Slot::object(content, Hold::Borrowed));
    }

    pub(super) fn store_cell(&mut self) {
        let (value, cell) = self.operands();
        let cell = self.expect::<CellObject>(cell);
        let old = self.load_word(cell, CellObject::CONTENT_OFFSET);
        self.replace(cell, CellObject::CONTENT_OFFSET, old, true, value);
    }

    /// End an op by storing `value` in a field that held `old`. A new float goes into the old one's object if nothing
    /// else refers to that.
    pub(super) fn replace(&mut self, base: Value, offset: usize, old: Value, is_nullable: bool, value: Input) {
        self.own_borrowed();
        let is_fresh_float = matches!(value, Input::Slot { index, is_consumed: true } if self.slots[index].content == Content::Float && !self.has_aliases(index));
        let released = if is_fresh_float && !is_nullable {
            let number = self.float_value(value);
            let (is_float, count) = (self.has_class(old, Float::type_object()), self.load(Width::Half, old, 0));
            let is_unshared = self.compare_with(CompareOp::Eq, count, 1);
            let is_spare = self.int(IntOp::And, is_float, is_unshared);
            let overwrite = |this: &mut Self| {
                this.store(old, Float::VALUE_OFFSET, number);
                this.address(none())
            };
            self.choose(is_spare, overwrite, |this| {
                let float = this.emit(Ty::Word, Instruction::BoxFloat(number));
                this.store(base, offset, float);
                old
            })
        } else {
            let new = self.surrender(value);
            self.store(base, offset, new);
            old
        };
        self.discard(Slot::unstored(Content::Object { hold: Hold::Owned, class: None, is_nullable }, Some(released)));
        self.finish_without_result();
    }

    /// The plans for the classes that the receiver is known to have, or has had; `None` unless there are a few, all
    /// dependable, and the op has never needed more than a plan.
    fn plans(&mut self, receiver: Input, make: fn(&Type, &Str) -> Option<Plan>) -> Option<Plans<'a>> {
        let (op, program) = (self.op, self.scope.code().translated());
        let known = self.class_of(receiver);
        let is_hopeless = op.seen.get() & (if known.is_some() { 0 } else { history::MEGAMORPHIC } | seen::OTHER) != 0;
        if is_hopeless || !self.trusts_profile() {
            return None;
        }
        let mut classes: SmallVec<[&'a Type; MOST_VERSIONS]> = known.into_iter().collect();
        let earlier = program.earlier_versions.borrow().get(&(self.index_of(op) as u32)).cloned().unwrap_or_default();
        for class in
            std::iter::once(op.x.get()).chain(earlier).filter(|_| known.is_none()).filter_map(Type::with_version)
        {
            if !classes.iter().any(|other| other.is(&class)) {
                // SAFETY: no Python code runs during a build, and something else refers to the class.
                classes.push(unsafe { &*class.as_ptr().cast() });
            }
        }
        let planned = |class: &'a Type| {
            let plan = make(class, op.name())
                .filter(|plan| value_of(plan).is_none_or(|value| self.rely_on_class(value.class())))?;
            self.rely_on_class(class).then_some((class, plan))
        };
        classes.into_iter().map(planned).collect::<Option<Plans>>().filter(|plans| !plans.is_empty())
    }

    /// Guard that the receiver has one of the classes, and give what `act` makes of its plan.
    fn by_class(
        &mut self,
        receiver: Input,
        plans: &Plans,
        act: &dyn Fn(&mut Self, Value, &Type, &Plan) -> Value,
    ) -> Value {
        if let [(class, plan)] = &plans[..] {
            let object = self.expect_class(receiver, class);
            return act(self, object, class, plan);
        }
        let object = self.object(receiver);
        let actual = self.load_word(object, Object::CLASS_OFFSET);
        self.among_classes(object, actual, plans.clone(), act)
    }

    fn among_classes(
        &mut self,
        object: Value,
        actual: Value,
        mut plans: Plans,
        act: &dyn Fn(&mut Self, Value, &Type, &Plan) -> Value,
    ) -> Value {
        let (class, plan) = plans.remove(0);
        let mut matches = self.points_to(actual, class);
        // Classes that do the same share their code.
        for (other, _) in plans.iter().filter(|(_, other)| *other == plan) {
            let matches_other = self.points_to(actual, *other);
            matches = self.int(IntOp::Or, matches, matches_other);
        }
        plans.retain(|(_, other)| *other != plan);
        if plans.is_empty() {
            self.guard(matches);
            return act(self, object, class, &plan);
        }
        self.choose(
            matches,
            |this| act(this, object, class, &plan),
            |this| this.among_classes(object, actual, plans, act),
        )
    }

    /// The offset of an inline value, guarded to exist; and the capacity.
    fn inline_field(&mut self, object: Value, position: u32) -> (usize, Value) {
        let capacity = self.load(Width::Byte, object, InlineValues::CAPACITY_OFFSET);
        self.guard_with(CompareOp::Gt, capacity, position.into());
        (InlineValues::VALUES_OFFSET + position as usize * size_of::<Obj>(), capacity)
    }

    /// What a plan gives without running any code, borrowed.
    fn stored_value(&mut self, object: Value, class: &Type, plan: &Plan) -> Value {
        let inherited = value_of(plan).filter(|_| {
            plan.action != Action::Inline || self.op.seen.get() & history::INHERITED != 0 || plan.index == u32::MAX
        });
        let own = match (plan.action, inherited) {
            (Action::Inline, Some(inherited)) => {
                // An instance made before the name was first used has no room for it.
                let (_, capacity) = self.inline_field(object, 0);
                let (inherited, has_room) =
                    (self.address(inherited), self.compare_with(CompareOp::Gt, capacity, plan.index.into()));
                if plan.index == u32::MAX {
                    return inherited;
                }
                let own_or_inherited = |this: &mut Self| {
                    let own =
                        this.load_word(object, InlineValues::VALUES_OFFSET + plan.index as usize * size_of::<Obj>());
                    let is_missing = this.compare_with(CompareOp::Eq, own, 0);
                    this.select(is_missing, inherited, own)
                };
                return self.choose(has_room, own_or_inherited, |_| inherited);
            }
            (Action::Inline, None) => {
                let (offset, _) = self.inline_field(object, plan.index);
                self.load_word(object, offset)
            }
            (Action::Slot, _) => self.load_word(object, plan.index as usize),
            (Action::InDict, _) => {
                let dict = self.load_word(object, class.dict_field_offset().unwrap_or_default() as usize);
                self.guard_not_null(dict);
                return self.value_at(dict, self.op.y.get() as usize);
            }
            (_, inherited) => return self.address(inherited.unwrap_or(none())),
        };
        self.guard_not_null(own);
        own
    }

    /// An attribute of a constant module or class, if it is a constant too, or as good as.
    fn attribute_of_constant(&mut self, receiver: Input, plan: &Plan) -> Option<Slot> {
        let object = self.content(receiver).as_constant()?;
        match (plan.action, object.downcast::<Module>(), object.downcast::<Type>()) {
            (Action::InDict, Some(module), _) => self.lasting_entry(module.dict()),
            (Action::OnClass, _, Some(class)) => {
                let found = class.lookup(self.op.name()).filter(|found| {
                    found.is_a::<Function>() || !found.class().has_slot(krait_object::class::slots::GET)
                })?;
                (self.rely_on_class(class) && self.rely_on_class(found.class())).then(|| Slot::constant(&found))
            }
            _ => None,
        }
    }

    /// The attribute, where that takes no call.
    fn plain_attribute(&mut self, receiver: Input, plans: &Plans) -> Option<Slot> {
        if let Some(value) = self.attribute_of_constant(receiver, &plans[0].1) {
            return Some(value);
        }
        // A dictionary's entry is guarded by its position, which is a guess, and cannot show that a name is absent.
        let trusts_position = plans.len() == 1
            && self.may_guess()
            && self.op.seen.get() & (history::INHERITED | history::POLYMORPHIC) == 0;
        let is_plain = |plan: &Plan| {
            matches!(plan.action, Action::Inline | Action::Slot | Action::ClassValue)
                || (plan.action == Action::InDict && trusts_position)
        };
        if !plans.iter().all(|(_, plan)| is_plain(plan)) {
            return None;
        }
        let value = self.by_class(receiver, plans, &Self::stored_value);
        let inherited =
            |plan: &Plan| value_of(plan).filter(|_| plan.action == Action::ClassValue || plan.index == u32::MAX);
        let only = inherited(&plans[0].1).filter(|_| plans.iter().all(|(_, plan)| *plan == plans[0].1));
        Some(only.map_or(Slot::object(value, Hold::Borrowed), Slot::constant))
    }

    pub(super) fn load_attribute(&mut self) {
        let receiver = self.input(self.op.a);
        if let Some(plans) = self.plans(receiver, Plan::for_load) {
            if let Some(value) = self.plain_attribute(receiver, &plans) {
                return self.finish(value);
            }
            let plan = plans[0].1;
            let property = value_of(&plan)
                .filter(|_| plan.action == Action::Descriptor && plans.iter().all(|(_, other)| *other == plan));
            if let Some(getter) = property.and_then(python_getter) {
                self.by_class(receiver, &plans, &|_, object, _, _| object);
                if self.inline(&getter, &[receiver], None, None) {
                    return;
                }
            }
        }
        self.delegate(helper!(attribute::load), &[receiver]);
    }

    /// End a `LoadMethod` or a `LoadSuper`. The receiver is taken last, since it may be an operand.
    fn finish_method(&mut self, callable: Slot, receiver: Input) {
        let dst = self.slot_of(self.op.dst);
        // The result's registers may be the operands' too, so the receiver waits in a spare slot.
        let receiver = self.take(receiver);
        self.slots.push(receiver);
        self.consume_operands();
        let receiver = self.vacate(self.slots.len() - 1);
        self.slots.pop();
        self.assign(dst + 1, receiver);
        self.assign(dst, callable);
        self.settle(self.op.next());
    }

    /// End such an op after its helper.
    fn finish_general_method(&mut self, callable: Value) {
        let (address, null) = (self.address(&RECEIVER), self.word(0));
        let receiver = self.load_word(address, 0);
        self.store(address, 0, null);
        self.consume_operands();
        let dst = self.slot_of(self.op.dst);
        self.assign(
            dst + 1,
            Slot::unstored(Content::Object { hold: Hold::Owned, class: None, is_nullable: true }, Some(receiver)),
        );
        self.assign(dst, Slot::object(callable, Hold::Owned));
        self.settle(self.op.next());
    }

    /// The method that a plan gives, guarded not to be hidden by the instance.
    fn unbound_method(&mut self, object: Value, _class: &Type, plan: &Plan) -> Value {
        match plan.action {
            Action::InlineMethod => _ = self.inline_field(object, 0),
            Action::DictMethod => {
                let (dict, name) = (self.load_word(object, plan.index as i32 as usize), self.address(self.op.name()));
                let is_absent = self.call_pure(helper!(helpers::lacks_name), &[dict, name], Ty::Word);
                self.guard_not_null(is_absent);
            }
            _ => {}
        }
        self.address(value_of(plan).unwrap_or(none()))
    }

    /// A class's own class method or static method, called on the class, which is a constant.
    fn method_on_class(&mut self, receiver: Input) -> Option<(Slot, Input)> {
        let class =
            self.content(receiver).as_constant()?.downcast::<Type>().filter(|class| self.rely_on_class(class))?;
        let found = class.lookup(self.op.name())?;
        let (callable, bound) = method_of_class(class, &found)?;
        Some((Slot::constant(&callable), if bound.is_some() { receiver } else { Input::Fixed(Content::Empty) }))
    }

    pub(super) fn load_method(&mut self) {
        let (receiver, nothing) = (self.input(self.op.a), Input::Fixed(Content::Empty));
        if let Some(plans) = (!self.op.sense()).then(|| self.plans(receiver, Plan::for_load)).flatten() {
            if plans
                .iter()
                .all(|(_, plan)| matches!(plan.action, Action::Method | Action::InlineMethod | Action::DictMethod))
            {
                let method = self.by_class(receiver, &plans, &Self::unbound_method);
                let only =
                    value_of(&plans[0].1).filter(|_| plans.iter().all(|(_, plan)| plan.value == plans[0].1.value));
                return self.finish_method(only.map_or(Slot::object(method, Hold::Lasting), Slot::constant), receiver);
            }
            if let Some((callable, bound)) =
                (plans[0].1.action == Action::OnClass).then(|| self.method_on_class(receiver)).flatten()
            {
                return self.finish_method(callable, bound);
            }
            if let Some(value) = self.plain_attribute(receiver, &plans) {
                return self.finish_method(value, nothing);
            }
        }
        let callable = self.call_on(helper!(helpers::load_method), &[receiver]);
        self.finish_general_method(callable);
    }

    /// What `super().name` finds for a receiver of the class that it is known to have, or has always had.
    fn inherited_method(&mut self, [global, class, this, name]: [Input; 4]) -> Option<Obj> {
        let is_usual = self.op.sense() && self.op.seen.get() & seen::OTHER == 0 && self.may_guess();
        self.content(global).as_constant().filter(|&global| is_usual && Super::BUILTIN.is(global))?;
        let constant = self.content(class).as_constant().map(|class| class.downcast().map(Type::to_ref));
        let after = constant.unwrap_or_else(|| Type::with_version(self.op.y.get()))?;
        let seen = || Type::with_version(self.op.x.get()).filter(|_| self.op.seen.get() & history::POLYMORPHIC == 0);
        let start = self
            .class_of(this)
            .map(Type::to_ref)
            .or_else(seen)
            .filter(|start| start.is_subtype(&after) && !Type::includes(start))?;
        let method = start.lookup_after(&after, self.content(name).as_constant()?.downcast()?)?;
        if !(method.class().has_flag(krait_object::class::flags::METHOD_DESCRIPTOR)
            && self.rely_on_class(&start)
            && self.rely_on_class(&after))
        {
            return None;
        }
        let named = self.object(class);
        self.guard_with(CompareOp::Eq, named, after.id() as i64);
        self.expect_class(this, &start);
        Some(method)
    }

    pub(super) fn load_super(&mut self) {
        let listed = self.listed();
        let inputs: [Input; 4] = std::array::from_fn(|index| listed[index]);
        if let Some(method) = self.inherited_method(inputs) {
            return self.finish_method(Slot::constant(&method), inputs[2]);
        }
        let values = inputs.map(|input| self.object(input));
        let arguments = [self.address(self.op), self.array(&values)];
        let result = self.call(helper!(helpers::load_super), &arguments);
        if self.op.sense() {
            self.finish_general_method(result)
        } else {
            self.finish(Slot::object(result, Hold::Owned))
        }
    }

    /// Record that an inline value, which was empty, is about to be set.
    fn note_insertion(&mut self, object: Value, capacity: Value, position: u32) {
        let view = self.load_word(object, MANAGED_DICT_OFFSET as usize);
        self.guard_with(CompareOp::Eq, view, 0);
        let (count, values_size) = (
            self.load(Width::Byte, object, InlineValues::COUNT_OFFSET),
            self.int_with(IntOp::Mul, capacity, size_of::<Obj>() as i64),
        );
        let order = self.int(IntOp::Add, object, values_size);
        let (entry, position) = (self.int(IntOp::Add, order, count), self.word(position.into()));
        self.effect(Instruction::Store(Width::Byte, entry, InlineValues::VALUES_OFFSET as i32, position));
        let count = self.int_with(IntOp::Add, count, 1);
        self.effect(Instruction::Store(Width::Byte, object, InlineValues::COUNT_OFFSET as i32, count));
    }

    /// The address of the field that a store's plan names, ready to be set.
    fn field_to_store(&mut self, object: Value, _class: &Type, plan: &Plan) -> Value {
        let cases = self.op.seen.get() & (history::ADDED | history::REPLACED);
        let inline = (plan.action == Action::Inline).then(|| self.inline_field(object, plan.index));
        let field = self.int_with(IntOp::Add, object, inline.map_or(plan.index as usize, |(offset, _)| offset) as i64);
        let old = self.load_word(field, 0);
        let is_empty = self.compare_with(CompareOp::Eq, old, 0);
        let insert = |this: &mut Self| {
            inline.into_iter().for_each(|(_, capacity)| this.note_insertion(object, capacity, plan.index));
            field
        };
        match cases {
            history::REPLACED => self.guard_not_null(old),
            history::ADDED => {
                self.guard(is_empty);
                insert(self);
            }
            _ => return self.choose(is_empty, insert, |_| field),
        }
        field
    }

    pub(super) fn store_attribute(&mut self) {
        let (receiver, value) = (self.input(self.op.a), self.input(self.op.dst));
        let plans = self.plans(receiver, Plan::for_store);
        let Some(plans) =
            plans.filter(|plans| plans.iter().all(|(_, plan)| matches!(plan.action, Action::Inline | Action::Slot)))
        else {
            let arguments = [self.address(self.op), self.object(receiver), self.surrender(value)];
            self.call(helper!(helpers::store_attribute), &arguments);
            return self.finish_without_result();
        };
        let field = self.by_class(receiver, &plans, &Self::field_to_store);
        let cases = self.op.seen.get() & (history::ADDED | history::REPLACED);
        if cases == history::ADDED {
            let new = self.surrender(value);
            self.store(field, 0, new);
            return self.finish_without_result();
        }
        let old = self.load_word(field, 0);
        self.replace(field, 0, old, cases != history::REPLACED, value);
    }
}
