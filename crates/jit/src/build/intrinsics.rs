//! Calls of the commonest built-ins, done in line.

use krait_object::prelude::*;
use krait_object::types::builtin_function::BuiltinFunction;
use krait_object::types::range::{Range, RangeIterator};
use krait_vm::program::Kind;
use krait_vm::state::original_builtin;

use super::Builder;
use super::control::Truth;
use super::emit::helper;
use super::slots::{Hold, Input, Slot};
use crate::helpers;
use crate::ir::{Conversion, Type as Ty};

fn is_builtin(callee: &Object, name: &Str) -> bool {
    original_builtin(name).is_some_and(|builtin| builtin.is(callee))
}

/// Whether it is that function of the native `math` module.
fn is_math_function(callee: &Object, name: &str) -> bool {
    let function = callee.downcast::<BuiltinFunction>().filter(|function| function.definition().name() == name);
    let module =
        function.and_then(|function| function.receiver()?.downcast::<Module>()?.dict().get_str(name!("__name__")));
    module.is_some_and(|module| module.downcast() == Some(name!("math")))
}

impl Builder<'_> {
    /// False, with nothing done, unless the call is one of them.
    pub(super) fn intrinsic(&mut self, callee: &Object, arguments: &[Input]) -> bool {
        let result = match *arguments {
            [list, item]
                if List::type_object().lookup(name!("append")).is_some_and(|append| append.is(callee))
                    && self.is_known::<List>(list) =>
            {
                self.append(list, item);
                Some(Slot::constant(none()))
            }
            [object, classes] if is_builtin(callee, name!("isinstance")) => self.instance_check(object, classes),
            [object] if is_builtin(callee, name!("len")) => self.length(object),
            [object] if Type::BUILTIN.is(callee) => Some(self.type_of(object)),
            [_] | [_, _] | [_, _, _] if Range::BUILTIN.is(callee) => return self.loop_over_range(arguments),
            [number] if self.may_guess() => self.on_number(callee, number),
            _ => None,
        };
        result.map(|result| self.finish(result)).is_some()
    }

    fn type_of(&mut self, input: Input) -> Slot {
        self.class_of(input).map(|class| Slot::constant(class)).unwrap_or_else(|| {
            let object = self.object(input);
            Slot::object(self.load_word(object, Object::CLASS_OFFSET), Hold::Borrowed)
        })
    }

    fn length(&mut self, input: Input) -> Option<Slot> {
        let length = self.length_by_class(input).or_else(|| {
            let object = self.may_guess().then(|| self.object(input))?;
            let is_list = self.has_class(object, List::type_object());
            let ask = |this: &mut Self| {
                let length = this.call_pure(helper!(helpers::plain_length), &[object], Ty::Word);
                this.decided(length)
            };
            Some(self.choose(is_list, |this| this.load_word(object, List::LEN_OFFSET), ask))
        });
        length.map(Slot::int)
    }

    fn instance_check(&mut self, input: Input, classes: Input) -> Option<Slot> {
        let wanted = self.content(classes).as_constant();
        if let Some((own, wanted)) = self.class_of(input).zip(wanted.and_then(Object::downcast_exact::<Type>))
            && (own.is_subtype(wanted) || own.reports_true_class())
        {
            return Some(Slot::constant(Bool::of(own.is_subtype(wanted))));
        }
        // A metaclass may have its own idea of what its instances are.
        if !self.may_guess() || wanted.is_some_and(|wanted| !wanted.is_plain_class() && !wanted.is_exactly::<Tuple>()) {
            return None;
        }
        let arguments = [self.object(input), self.object(classes)];
        let answer = self.call_pure(helper!(helpers::plain_instance_check), &arguments, Ty::Word);
        let answer = self.decided(answer);
        let Truth::When(is_instance) = self.is_not_zero(answer) else { return None };
        Some(self.boolean(is_instance, true))
    }

    /// `for ... in range(...)` needs only the iterator.
    fn loop_over_range(&mut self, arguments: &[Input]) -> bool {
        let (call, next) = (self.op, self.op.next());
        let is_iterated = next.kind == Kind::GetIter && next.a.is_consumed() && next.a.index() == call.dst.index();
        // Another path may come to the second op with some other iterable.
        let is_joined = || self.ops().iter().any(|op| op.is_jump() && std::ptr::eq(op.target(), next));
        if !is_iterated || !self.may_guess() || is_joined() {
            return false;
        }
        let mut bounds: Vec<_> = arguments.iter().map(|&bound| self.int_value(bound)).collect();
        if bounds.len() == 1 {
            bounds.insert(0, self.word(0));
        }
        bounds.resize_with(3, || self.word(1));
        let iterator = self.call_pure(helper!(helpers::range_iterator), &bounds, Ty::Word);
        self.guard_not_null(iterator);
        self.consume_operands();
        self.op = next;
        self.finish(Slot::instance(iterator, Hold::Owned, RangeIterator::BUILTIN.address()));
        true
    }

    /// A function of one number whose class is known.
    fn on_number(&mut self, callee: &Object, input: Input) -> Option<Slot> {
        if self.is_known::<Int>(input) && Float::BUILTIN.is(callee) {
            let int = self.int_value(input);
            return Some(Slot::float(self.convert(Conversion::IntToFloat, int)));
        }
        let conversion = match callee {
            _ if !self.is_known::<Float>(input) => return None,
            _ if Int::BUILTIN.is(callee) => Conversion::FloatToInt,
            _ if is_builtin(callee, name!("abs")) => Conversion::Absolute,
            _ if is_math_function(callee, "sqrt") => Conversion::SquareRoot,
            _ => return None,
        };
        let value = self.float_value(input);
        match conversion {
            Conversion::SquareRoot => self.guard_float(CompareOp::Ge, value, 0.0),
            Conversion::FloatToInt => {
                let magnitude = self.convert(Conversion::Absolute, value);
                self.guard_float(CompareOp::Lt, magnitude, i64::MAX as f64);
            }
            _ => {}
        }
        let result = self.convert(conversion, value);
        Some(if conversion == Conversion::FloatToInt { Slot::int(result) } else { Slot::float(result) })
    }
}
