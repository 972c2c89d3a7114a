//! Arithmetic and comparison on unboxed ints and floats.

use krait_object::prelude::*;
use krait_vm::operations;
use krait_vm::program::{Kind, seen};

use super::Builder;
use super::control::Truth;
use super::emit::helper;
use super::slots::{Content, Hold, Input, Slot};
use crate::helpers;
use crate::ir::{Conversion, FloatOp, Graph, Instruction, IntOp, Type as Ty, Value, Width};

const NUMBERS: u8 = seen::INTS | seen::FLOATS | seen::INT_AND_FLOAT | seen::FLOAT_AND_INT;
/// The cases in which the left, and the right, operand is a float.
const FLOAT_CASES: [u8; 2] = [seen::FLOATS | seen::FLOAT_AND_INT, seen::FLOATS | seen::INT_AND_FLOAT];
/// Ints up to this are floats exactly.
const EXACT_IN_FLOAT: i64 = 1 << f64::MANTISSA_DIGITS;

impl Builder<'_> {
    pub(super) fn constant_int(&self, input: Input) -> Option<i64> {
        self.content(input).as_constant()?.downcast_exact::<Int>()?.to_primitive()
    }

    /// What is inside an `int` or `float` object, which `unbox` gives if it is not at hand.
    fn inside<T: PyClass>(&mut self, input: Input, unbox: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let source = self.source(input).filter(|_| self.is_known::<T>(input));
        match source.map(|source| (source, self.slots[source])) {
            Some((source, Slot { content: Content::Int | Content::Float, .. })) => return self.value_in(source),
            Some((_, Slot { inside: Some(inside), .. })) => return inside,
            _ => {}
        }
        let object = self.expect::<T>(input);
        let value = unbox(self, object);
        if let Some(source) = self.source(input).filter(|_| self.is_known::<T>(input)) {
            self.slots[source].inside = Some(value);
        }
        value
    }

    fn unbox_int(&mut self, int: Value) -> Value {
        let exit = self.exit();
        self.emit(Ty::Word, Instruction::UnboxInt(int, exit))
    }

    /// The value of an input that is guarded to be an int that fits.
    pub(super) fn int_value(&mut self, input: Input) -> Value {
        match self.constant_int(input) {
            Some(constant) => self.word(constant),
            None => self.inside::<Int>(input, Self::unbox_int),
        }
    }

    /// The value of an input that is guarded to be a float.
    pub(super) fn float_value(&mut self, input: Input) -> Value {
        match self.content(input).as_constant().and_then(Object::downcast_exact::<Float>) {
            Some(constant) => self.float(constant.value()),
            None => self.inside::<Float>(input, |this, float| this.load(Width::Float, float, Float::VALUE_OFFSET)),
        }
    }

    pub(super) fn float(&mut self, value: f64) -> Value {
        self.emit(Ty::Float, Instruction::FloatConstant(value))
    }

    pub(super) fn convert(&mut self, conversion: Conversion, value: Value) -> Value {
        self.emit(
            if conversion == Conversion::FloatToInt { Ty::Word } else { Ty::Float },
            Instruction::Convert(conversion, value),
        )
    }

    pub(super) fn checked(&mut self, op: IntOp, left: Value, right: Value) -> Value {
        let exit = self.exit();
        self.emit(Ty::Word, Instruction::Checked(op, left, right, exit))
    }

    /// Guard that an int is at most this far from zero.
    pub(super) fn guard_magnitude(&mut self, int: Value, most: i64) {
        let (shifted, span) = (self.int_with(IntOp::Add, int, most), self.word(2 * most + 1));
        let is_within = self.below(shifted, span);
        self.guard(is_within);
    }

    /// An int as a float, guarded to lose nothing if `exactly`.
    fn int_as_float(&mut self, int: Value, exactly: bool) -> Value {
        if exactly {
            self.guard_magnitude(int, EXACT_IN_FLOAT);
        }
        self.convert(Conversion::IntToFloat, int)
    }

    /// The op's cases, less those that what is known of its operands rules out; `None` if the path has ended.
    fn numeric_cases(&mut self, inputs: [Input; 2]) -> Option<u8> {
        let mut possible = u8::MAX;
        for (input, as_float) in inputs.into_iter().zip(FLOAT_CASES) {
            if self.is_known::<Float>(input) {
                possible &= as_float | seen::OTHER;
            } else if self.is_known::<Int>(input) {
                possible &= (NUMBERS & !as_float) | seen::OTHER;
            }
        }
        let cases = self.cases()?;
        // Two known numbers are one case, whatever else the op has met, unless that was a result out of the ordinary.
        let is_certain = (possible & NUMBERS).count_ones() == 1
            && (cases & seen::OTHER == 0 || self.may_guess() && possible & seen::INTS == 0);
        Some(if is_certain {
            possible & NUMBERS
        } else {
            Some(cases & possible).filter(|&cases| cases != 0).unwrap_or(seen::OTHER)
        })
    }

    /// Both operands as floats, in cases where at least one is a float.
    fn float_operands(&mut self, inputs: [Input; 2], cases: u8, exactly: bool) -> [Value; 2] {
        let mut unsure = Vec::new();
        let values = [0, 1].map(|side| match (cases & FLOAT_CASES[side] != 0, cases & !FLOAT_CASES[side] != 0) {
            (true, false) => self.float_value(inputs[side]),
            (false, _) => {
                let int = self.int_value(inputs[side]);
                self.int_as_float(int, exactly)
            }
            (true, true) => {
                let object = self.object(inputs[side]);
                let is_float = self.has_class(object, Float::type_object());
                unsure.push(is_float);
                let from_int = |this: &mut Self| {
                    let is_int = this.has_class(object, Int::type_object());
                    this.guard(is_int);
                    let int = this.unbox_int(object);
                    this.int_as_float(int, exactly)
                };
                self.choose(is_float, |this| this.load(Width::Float, object, Float::VALUE_OFFSET), from_int)
            }
        });
        // A side that is never a float means that the other always is, so both are unsure or it does not matter.
        if let [left, right] = unsure[..] {
            let is_either = self.int(IntOp::Or, left, right);
            self.guard(is_either);
        }
        values
    }

    /// Floor division or remainder.
    fn divide(&mut self, is_remainder: bool, dividend: Value, divisor: Input) -> Value {
        if let Some(divisor) = self.constant_int(divisor).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1) {
            let (op, operand) =
                if is_remainder { (IntOp::And, divisor - 1) } else { (IntOp::ShiftRight, divisor.ilog2().into()) };
            return self.int_with(op, dividend, operand);
        }
        let divisor = self.int_value(divisor);
        // The machine traps on 0, and on -1 for one dividend.
        let (shifted, one) = (self.int_with(IntOp::Add, divisor, 1), self.word(1));
        let is_safe = self.below(one, shifted);
        self.guard(is_safe);
        let quotient = self.int(IntOp::Quotient, dividend, divisor);
        let product = self.int(IntOp::Mul, quotient, divisor);
        let remainder = self.int(IntOp::Sub, dividend, product);
        let signs = self.int(IntOp::Xor, remainder, divisor);
        let (is_inexact, differ) =
            (self.compare_with(CompareOp::Ne, remainder, 0), self.compare_with(CompareOp::Lt, signs, 0));
        let rounded_up = self.int(IntOp::And, is_inexact, differ);
        let (plain, corrected) = match is_remainder {
            true => (remainder, self.int(IntOp::Add, remainder, divisor)),
            false => (quotient, self.int_with(IntOp::Sub, quotient, 1)),
        };
        self.select(rounded_up, corrected, plain)
    }

    fn shift(&mut self, is_left: bool, value: Value, count: Value) -> Value {
        let bits = self.word(i64::BITS.into());
        let is_in_range = self.below(count, bits);
        self.guard(is_in_range);
        let shifted = self.int(if is_left { IntOp::ShiftLeft } else { IntOp::ShiftRight }, value, count);
        if is_left {
            let restored = self.int(IntOp::ShiftRight, shifted, count);
            let is_whole = self.compare(CompareOp::Eq, restored, value);
            self.guard(is_whole);
        }
        shifted
    }

    fn int_arithmetic(&mut self, operator: BinaryOp, [left, right]: [Input; 2]) -> Option<Slot> {
        let is_square = operator == BinaryOp::Pow && self.constant_int(right) == Some(2);
        if matches!(operator, BinaryOp::Pow | BinaryOp::MatMul | BinaryOp::DivMod) && !is_square {
            return None;
        }
        let (a, b) = (self.int_value(left), self.int_value(right));
        Some(Slot::int(match operator {
            BinaryOp::Add => self.checked(IntOp::Add, a, b),
            BinaryOp::Sub => self.checked(IntOp::Sub, a, b),
            BinaryOp::Mul => self.checked(IntOp::Mul, a, b),
            BinaryOp::And => self.int(IntOp::And, a, b),
            BinaryOp::Or => self.int(IntOp::Or, a, b),
            BinaryOp::Xor => self.int(IntOp::Xor, a, b),
            BinaryOp::FloorDiv | BinaryOp::Mod => self.divide(operator == BinaryOp::Mod, a, right),
            BinaryOp::LShift | BinaryOp::RShift => self.shift(operator == BinaryOp::LShift, a, b),
            BinaryOp::TrueDiv => {
                let operands = [a, b].map(|int| self.int_as_float(int, true));
                return Some(self.float_arithmetic(operator, operands));
            }
            _ => self.checked(IntOp::Mul, a, a),
        }))
    }

    pub(super) fn guard_float(&mut self, op: CompareOp, value: Value, bound: f64) {
        let bound = self.float(bound);
        let holds = self.compare(op, value, bound);
        self.guard(holds);
    }

    fn float_arithmetic(&mut self, operator: BinaryOp, [a, b]: [Value; 2]) -> Slot {
        let op = match operator {
            BinaryOp::Add => FloatOp::Add,
            BinaryOp::Sub => FloatOp::Sub,
            BinaryOp::Mul => FloatOp::Mul,
            BinaryOp::TrueDiv => {
                self.guard_float(CompareOp::Ne, b, 0.0);
                FloatOp::Div
            }
            _ => {
                // Every case that Python treats differently from C gives an infinity or a NaN.
                let power = self.call_pure(helper!(helpers::power), &[a, b], Ty::Float);
                let magnitude = self.convert(Conversion::Absolute, power);
                self.guard_float(CompareOp::Lt, magnitude, f64::INFINITY);
                return Slot::float(power);
            }
        };
        Slot::float(self.emit(Ty::Float, Instruction::Float(op, a, b)))
    }

    /// Add to a string whose register is about to be overwritten, so that it can grow where it is.
    fn append_text(&mut self, [left, right]: [Input; 2]) -> Option<Slot> {
        let Input::Slot { index, is_consumed } = left else { return None };
        let is_last_use = (is_consumed || self.op.a == self.op.dst) && !self.has_aliases(index);
        if self.op.operator() != BinaryOp::Add || !is_last_use {
            return None;
        }
        self.expect::<Str>(left);
        let tail = self.expect::<Str>(right);
        self.realize(index);
        let register = self.int_with(IntOp::Add, Graph::FRAME, self.scope.offset_of(index) as i64);
        let text = self.call_pure(helper!(helpers::append_text), &[register, tail], Ty::Word);
        self.guard_not_null(text);
        self.slots[index] = Slot::EMPTY;
        Some(Slot::instance(text, Hold::Owned, Str::BUILTIN.address()))
    }

    pub(super) fn arithmetic(&mut self) {
        let (operator, inputs) = (self.op.operator(), self.operands().into());
        let Some(cases) = self.numeric_cases(inputs) else { return };
        let has_float_form =
            matches!(operator, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::TrueDiv | BinaryOp::Pow);
        let result = match cases {
            seen::INTS => self.int_arithmetic(operator, inputs),
            seen::STRS => self.append_text(inputs),
            _ if cases & !(NUMBERS & !seen::INTS) == 0 && has_float_form => {
                let operands = self.float_operands(inputs, cases, false);
                Some(self.float_arithmetic(operator, operands))
            }
            _ => None,
        };
        match result {
            Some(result) => self.finish(result),
            None => self.delegate(helper!(operations::binary), &inputs),
        }
    }

    pub(super) fn unary(&mut self) {
        let input = self.input(self.op.a);
        let Some(cases) = self.numeric_cases([input; 2]) else { return };
        let result = match (cases, self.op.unary_operator()) {
            (seen::FLOATS, UnaryOp::Neg) => {
                let value = self.float_value(input);
                Slot::float(self.convert(Conversion::Negate, value))
            }
            (seen::INTS, UnaryOp::Neg) => {
                let (zero, value) = (self.word(0), self.int_value(input));
                Slot::int(self.checked(IntOp::Sub, zero, value))
            }
            (seen::INTS, UnaryOp::Invert) => {
                let value = self.int_value(input);
                Slot::int(self.int_with(IntOp::Xor, value, -1))
            }
            _ => return self.delegate(helper!(operations::unary), &[input]),
        };
        self.finish(result);
    }

    pub(super) fn comparison(&mut self) {
        let (op, inputs): (_, [Input; 2]) = (self.op.comparison(), self.operands().into());
        let Some(cases) = self.numeric_cases(inputs) else { return };
        let [left, right] = match cases {
            seen::INTS => inputs.map(|input| self.int_value(input)),
            seen::STRS if op.is_equality() => {
                let [left, right] = inputs.map(|input| self.expect::<Str>(input));
                let is_same = self.compare(CompareOp::Eq, left, right);
                let by_content =
                    |this: &mut Self| this.call_pure(helper!(helpers::strings_equal), &[left, right], Ty::Word);
                [self.choose(is_same, |this| this.word(1), by_content), self.word(1)]
            }
            _ if cases & !NUMBERS == 0 && cases & seen::INTS == 0 => self.float_operands(inputs, cases, true),
            _ if self.op.kind == Kind::Compare && !self.op.sense() => {
                return self.delegate(helper!(operations::compare), &inputs);
            }
            _ => {
                let result = self.call_on(helper!(helpers::comparison), &inputs);
                let outcome = self.is_true_object(result);
                return self.conclude(outcome, true);
            }
        };
        let outcome = Truth::When(self.compare(op, left, right));
        self.conclude(outcome, true);
    }
}
