//! Calls: inlining Python functions, calling native ones directly, and the general case.

use std::hash::BuildHasher;
use std::rc::Rc;

use krait_bytecode::CodeFlags;
use krait_object::class::descriptors::MethodDescriptor;
use krait_object::native::{MethodDef, convention};
use krait_object::prelude::*;
use krait_object::types::builtin_function::BuiltinFunction;
use krait_vm::interpreter::plain_initializer;
use krait_vm::program::{Kind, Op, detail};
use krait_vm::{Code, Function};
use rustc_hash::FxBuildHasher;

use super::emit::helper;
use super::slots::{Content, Hold, Input, Slot};
use super::{Builder, MOST_OPS, Region};
use crate::helpers;
use crate::ir::{Type as Ty, Value};
use crate::unit::{Reason, Scope};

const LONGEST_INLINED: usize = 60;
const DEEPEST_INLINING: usize = 4;
/// Nothing more is inlined into a unit that has this many ops.
const INLINING_BUDGET: usize = MOST_OPS / 4;

/// Whether an op can run in a frame that exists only on paper.
fn needs_no_frame(op: &Op) -> bool {
    match op.kind {
        Kind::Routine => op.detail & (detail::FRAMELESS | detail::DIVERGES) != 0,
        // A call that loops gains little, and has a unit of its own.
        Kind::Loop => false,
        _ => true,
    }
}

impl<'a> Builder<'a> {
    fn is_worth_inlining(&self, code: &Code) -> bool {
        let has_room = self.scope.depth < DEEPEST_INLINING && self.ops_built < INLINING_BUDGET;
        // The frames go above the outermost, which a generator's is not on the stack for.
        let is_apart = self.scope.chain().all(|scope| !std::ptr::eq(scope.code, code) && !scope.code().is_resumable());
        let is_simple =
            code.is_optimized() && !code.has_flag(CodeFlags::RESUMABLE | CodeFlags::VARARGS | CodeFlags::VARKEYWORDS);
        let ops = code.program_if_translated().map(|program| program.ops());
        has_room
            && is_apart
            && is_simple
            && self.may_guess()
            && ops.is_some_and(|ops| ops.len() <= LONGEST_INLINED && ops.iter().all(needs_no_frame))
    }

    /// An input for each parameter after the first `skipped`; `None` if the call would fail, or needs a keyword default.
    fn bind(function: &Function, skipped: usize, arguments: &[Input], names: Option<&Tuple>) -> Option<Vec<Input>> {
        let (code, names) = (function.code.get(), names.map_or(&[][..], Tuple::as_slice));
        let (positional, named) = arguments.split_at(arguments.len() - names.len());
        let mut bound: Vec<Option<Input>> = vec![None; code.parameter_count()];
        let declared = code.arg_count as usize;
        bound[..declared]
            .get_mut(skipped..skipped + positional.len())?
            .iter_mut()
            .zip(positional)
            .for_each(|(parameter, &input)| *parameter = Some(input));
        for (name, &input) in names.iter().zip(named) {
            let index = (skipped.max(code.positional_only_count as usize)..bound.len())
                .find(|&index| code.variable_name(index).is(name))?;
            bound[index].replace(input).is_none().then_some(())?;
        }
        let defaults = function.defaults.get().unwrap_or_else(Tuple::empty);
        for (parameter, default) in bound[..declared].iter_mut().rev().zip(defaults.iter().rev()) {
            parameter.get_or_insert(Input::Fixed(Content::Constant(default)));
        }
        bound.into_iter().skip(skipped).collect()
    }

    /// Build a constant function's body in place of the current op, whose result is the function's; for `__init__`,
    /// give the class to `construct`. False, with nothing done, if it is not to be inlined.
    pub(super) fn inline(
        &mut self,
        function: &Function,
        arguments: &[Input],
        names: Option<&Tuple>,
        construct: Option<&Type>,
    ) -> bool {
        let (code, is_constructor) = (function.code.get(), construct.is_some());
        let bound =
            Builder::bind(function, is_constructor.into(), arguments, names).filter(|_| self.is_worth_inlining(&code));
        // Dropping the other operands must run no code, since there is no place for it to happen in.
        let is_held = |input: Input| matches!(input, Input::Slot { index, is_consumed: true } if matches!(self.slots[index].content, Content::Object { hold: Hold::Owned, .. }));
        let Some(bound) = bound.filter(|_| self.op.kind != Kind::Call || !is_held(self.input(self.op.a))) else {
            return false;
        };
        let expected = self.keep(&code);
        self.guard_field(function, Function::CODE_OFFSET, expected);
        if let Some(defaults) = function.defaults.get().filter(|_| bound.len() > arguments.len()) {
            let expected = self.keep(&defaults);
            self.guard_field(function, Function::DEFAULTS_OFFSET, expected);
        }
        let instance = construct.map(|class| {
            let address = self.address(class);
            let instance = self.call_pure(helper!(helpers::allocate_instance), &[address], Ty::Word);
            self.guard_not_null(instance);
            Slot::instance(instance, Hold::Owned, class)
        });

        let (caller, call) = (self.scope.clone(), self.op);
        let scope = Rc::new(Scope {
            id: FxBuildHasher.hash_one((caller.id, self.index_of(call), self.region.is_steady, code.id())),
            depth: caller.depth + 1,
            call,
            function,
            code: &*code,
            offset: caller.offset + caller.code().frame_size(),
            base: self.slots.len(),
            is_constructor,
            parent: Some(caller.clone()),
        });
        self.deepest = self.deepest.max(scope.depth);
        self.room_needed = self.room_needed.max(scope.offset + code.frame_size());
        self.slots.resize(scope.end(), Slot::EMPTY);
        if let Some(instance) = instance {
            self.slots[scope.end() - 1] = instance;
            self.slots[scope.base] = Slot::unstored(Content::Alias(scope.end() - 1), None);
        }
        for (index, input) in bound.into_iter().enumerate() {
            self.learn(input, None);
            self.slots[scope.base + usize::from(is_constructor) + index] = self.take(input);
        }
        self.consume_operands();

        let outer = std::mem::take(&mut self.region);
        self.scope = scope;
        self.op = &self.ops()[0];
        self.go_to(self.op);
        self.follow_paths();
        let Region { returns, .. } = std::mem::replace(&mut self.region, outer);
        (self.scope, self.op) = (caller, call);
        self.join(returns, None);
        true
    }

    /// End a path through an inlined function: drop its variables, and finish its caller's op.
    pub(super) fn return_from_inlined(&mut self, result: Input) {
        let (callee, op) = (self.scope.clone(), self.op);
        if callee.is_constructor && self.content(result) != Content::Constant(none()) {
            return self.leave(Reason::Interpreted);
        }
        let result =
            if callee.is_constructor { Input::Slot { index: callee.end() - 1, is_consumed: true } } else { result };
        // SAFETY: an inlined scope has a call, which is an op of its parent.
        let (caller, call) = (callee.parent.clone().unwrap_or(callee.clone()), unsafe { &*callee.call });
        // The result waits in a spare slot, where it can inherit from a variable that it is an alias of.
        let (result, spare) = (self.take(result), self.slots.len());
        self.slots.push(result);
        (callee.base..spare).for_each(|index| self.consume(Input::Slot { index, is_consumed: true }));
        let result = self.vacate(spare);
        self.slots.truncate(callee.base);
        (self.scope, self.op) = (caller, call);
        self.assign(self.slot_of(call.dst), result);
        self.settle(call.next());
        let edge = self.suspend();
        self.region.returns.extend(edge);
        (self.scope, self.op) = (callee, op);
    }

    /// Call a native function through its own entry; false, with nothing done, if that does not take these arguments.
    fn call_native(&mut self, definition: &MethodDef, receiver: Input, arguments: &[Input]) -> bool {
        let (style, names) = (definition.flags() & convention::MASK, self.op.keyword_names());
        let is_suited = match (style, arguments.len()) {
            (convention::NOARGS, 0) | (convention::ONE, 1) | (convention::FAST, _) => names.is_none(),
            (style, _) => style == convention::FAST_KEYWORDS,
        };
        if !is_suited {
            return false;
        }
        let mut values = vec![self.nullable_object(receiver)];
        let objects: Vec<Value> = arguments.iter().map(|&argument| self.counted_argument(argument)).collect();
        if style & convention::FAST == 0 {
            values.push(objects.first().copied().unwrap_or_else(|| self.word(0)));
        } else {
            let positional = objects.len() - names.map_or(0, Tuple::len);
            values.extend([
                self.array(&objects),
                self.word(positional as i64),
                self.word(names.map_or(0, |names| names.id()) as i64),
            ]);
        }
        let result = self.call((definition.name(), definition.function()), &values);
        self.finish(Slot::object(result, Hold::Owned));
        true
    }

    /// An argument's address. A callee that reads its count sees the reference that the interpreter would hold.
    fn counted_argument(&mut self, input: Input) -> Value {
        if let Input::Slot { index, is_consumed: true } = input
            && self.slots[index].content.as_constant().is_some_and(|constant| !constant.is_immortal())
        {
            self.own(index);
        }
        self.nullable_object(input)
    }

    /// False, with nothing done, if knowing the callee does not help.
    fn call_constant(&mut self, callee: &'a Object, arguments: &[Input]) -> bool {
        let names = self.op.keyword_names();
        if let Some(function) = callee.downcast::<Function>() {
            self.inline(function, arguments, names, None)
        } else if names.is_none() && self.intrinsic(callee, arguments) {
            true
        } else if let Some(class) = callee.downcast::<Type>() {
            let initializer =
                plain_initializer(class).filter(|_| self.rely_on_class(class) && self.rely_on_class(class.class()));
            initializer.is_some_and(|initializer| self.inline(&initializer, arguments, names, Some(class)))
        } else if let Some(function) = callee.downcast::<BuiltinFunction>() {
            self.call_native(
                function.definition(),
                Input::Fixed(function.receiver().map_or(Content::Empty, |receiver| Content::Constant(receiver))),
                arguments,
            )
        } else if let (Some(method), [receiver, rest @ ..]) = (callee.downcast::<MethodDescriptor>(), arguments) {
            let is_suited = rest.len() >= names.map_or(0, Tuple::len)
                && self.class_of(*receiver).is_some_and(|class| class.is_subtype(method.owner()));
            is_suited && self.call_native(method.definition(), *receiver, rest)
        } else {
            false
        }
    }

    pub(super) fn call_op(&mut self) {
        let (callable, listed) = (self.input(self.op.a), self.listed());
        let arguments = match self.content(listed[0]) {
            Content::Empty => Some(&listed[1..]),
            receiver => (!receiver.is_nullable()).then_some(&listed[..]),
        };
        if let Some((callee, arguments)) = self.content(callable).as_constant().zip(arguments)
            && self.call_constant(callee, arguments)
        {
            return;
        }
        let callable = self.object(callable);
        let values: Vec<Value> = listed.iter().map(|&input| self.counted_argument(input)).collect();
        // The helper takes the references that the op would drop, and can move them into a callee's frame.
        self.own_borrowed();
        let mut owned = 0u64;
        for (position, &input) in listed.iter().enumerate().take(u64::BITS as usize) {
            if let Input::Slot { index, is_consumed: true } = input
                && matches!(self.slots[index].content, Content::Object { hold: Hold::Owned, .. })
                && !self.has_aliases(index)
            {
                self.slots[index] = Slot::EMPTY;
                owned |= 1 << position;
            }
        }
        let arguments = [
            self.address(self.op),
            callable,
            self.array(&values),
            self.word(values.len() as i64),
            self.word(owned as i64),
        ];
        let result = self.call(helper!(helpers::call), &arguments);
        self.finish(Slot::object(result, Hold::Owned));
    }

    pub(super) fn call_unpacking(&mut self) {
        let arguments =
            [self.op.a, self.op.b, self.op.third()].map(|operand| self.nullable_object(self.input(operand)));
        let result = self.call(helper!(helpers::call_unpacking), &arguments);
        self.finish(Slot::object(result, Hold::Owned));
    }
}
