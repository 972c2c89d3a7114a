//! Operators, conditions, attributes, subscripts, `yield` and `await`.

use std::sync::Arc;

use krait_bytecode::{BinaryOp, Comparison, Constant, Intrinsic1, Opcode, ResumePoint};
use krait_syntax::ast::{
    self, BoolOperator, CmpOperator, ExprContext, ExprKind, ExprRef, Exprs, Operator, Span, UnaryOperator,
};

use super::displays::Display;
use super::{Generator, NOWHERE};
use crate::diagnostics::error;
use crate::flow::Label;
use crate::scopes::ScopeKind;
use crate::{Result, constants};

/// Where an awaited value came from, which `GET_AWAITABLE` names in its error.
#[derive(Clone, Copy)]
pub enum Awaited {
    Expression = 0,
    Enter = 1,
    Exit = 2,
}

pub fn binary_op(op: Operator) -> BinaryOp {
    match op {
        Operator::Add => BinaryOp::Add,
        Operator::Sub => BinaryOp::Subtract,
        Operator::Mult => BinaryOp::Multiply,
        Operator::MatMult => BinaryOp::MatrixMultiply,
        Operator::Div => BinaryOp::TrueDivide,
        Operator::Mod => BinaryOp::Remainder,
        Operator::Pow => BinaryOp::Power,
        Operator::LShift => BinaryOp::Lshift,
        Operator::RShift => BinaryOp::Rshift,
        Operator::BitOr => BinaryOp::Or,
        Operator::BitXor => BinaryOp::Xor,
        Operator::BitAnd => BinaryOp::And,
        Operator::FloorDiv => BinaryOp::FloorDivide,
    }
}

/// Makes `span` start at the attribute's name if that is on a later line, so that each call of a chain has its own.
pub fn attribute_span(mut span: Span, attribute: Span, name: &str) -> Span {
    if span.line != attribute.end_line {
        span.line = attribute.end_line;
        span.end_line = span.end_line.max(span.line);
        span.col = attribute.end_col.saturating_sub(name.chars().count() as i32);
        if span.col < 0 {
            (span.col, span.end_col) = (-1, -1);
        } else if span.line == span.end_line {
            span.end_col = span.end_col.max(span.col);
        }
    }
    span
}

fn pop_jump_if(condition: bool) -> Opcode {
    if condition { Opcode::PopJumpIfTrue } else { Opcode::PopJumpIfFalse }
}

impl<'a> Generator<'a, '_> {
    pub(super) fn expressions(&mut self, exprs: &[ExprRef<'a>]) -> Result {
        exprs.iter().try_for_each(|expr| self.expression(expr))
    }

    /// The value of `expr` if it is a literal.
    pub(super) fn literal(&self, expr: ExprRef<'a>) -> Option<&'a ast::Constant<'a>> {
        match &self.preprocessor.expression(expr).kind {
            ExprKind::Constant { value, .. } => Some(value),
            _ => None,
        }
    }

    /// Pushes the value of `expr`; or stores or deletes it, if that is its context.
    pub(super) fn expression(&mut self, expr: ExprRef<'a>) -> Result {
        let expr = self.preprocessor.expression(expr);
        let span = expr.span;
        self.diagnostics.stack.check(span)?;
        match expr.kind {
            ExprKind::Name { id, ctx } => self.access(id, ctx, span),
            ExprKind::Constant { ref value, .. } => self.load_literal(value, span),
            ExprKind::Attribute { value, attr, ctx } => return self.attribute(value, attr, ctx, span),
            ExprKind::Call { func, args, keywords } => return self.call(func, args, keywords, span),
            ExprKind::Subscript { value, slice, ctx } => return self.subscript(value, slice, ctx, span),
            ExprKind::BinOp { left, op, right } => {
                self.expression(left)?;
                self.expression(right)?;
                self.emit_arg(Opcode::BinaryOp, binary_op(op) as u32, span);
            }
            ExprKind::UnaryOp { op, operand } => {
                self.expression(operand)?;
                match op {
                    UnaryOperator::Invert => self.emit(Opcode::UnaryInvert, span),
                    UnaryOperator::USub => self.emit(Opcode::UnaryNegative, span),
                    UnaryOperator::UAdd => {
                        self.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::UnaryPositive as u32, span)
                    }
                    UnaryOperator::Not => self.emit_all(&[Opcode::ToBool, Opcode::UnaryNot], span),
                }
            }
            ExprKind::BoolOp { op, values } => return self.short_circuit(op, values, span),
            ExprKind::Compare { left, ops, comparators } => return self.comparison(left, ops, comparators, span),
            ExprKind::IfExp { test, body, orelse } => return self.choice(test, body, orelse, Self::expression),
            ExprKind::NamedExpr { target, value } => {
                self.expression(value)?;
                self.copy(1, span);
                return self.expression(target);
            }
            ExprKind::Lambda { args, body } => return self.lambda(expr, args, body),
            ExprKind::List { elts, ctx } => return self.sequence(Display::List, elts, ctx, span),
            ExprKind::Tuple { elts, ctx } => return self.sequence(Display::Tuple, elts, ctx, span),
            ExprKind::Set { elts } => return self.display(Display::Set, 0, elts, span),
            ExprKind::Dict { keys, values } => return self.dict(keys, values, span),
            ExprKind::ListComp { .. }
            | ExprKind::SetComp { .. }
            | ExprKind::DictComp { .. }
            | ExprKind::GeneratorExp { .. } => {
                return self.comprehension(expr);
            }
            ExprKind::JoinedStr { values } => return self.joined_string(values, span),
            ExprKind::TemplateStr { values } => return self.template_string(values, span),
            ExprKind::FormattedValue { value, conversion, format_spec } => {
                return self.formatted_value(value, conversion, format_spec, span);
            }
            ExprKind::Interpolation { value, ref str, conversion, format_spec } => {
                return self.interpolation(value, str, conversion, format_spec, span);
            }
            ExprKind::Slice { lower, upper, step } => return self.slice([lower, upper, step], span),
            ExprKind::Yield { value } => return self.yield_expression(value, span),
            ExprKind::YieldFrom { value } => return self.yield_from(value, span),
            ExprKind::Await { value } => {
                self.expression(value)?;
                self.await_top(Awaited::Expression, span);
            }
            ExprKind::Starred { ctx: ExprContext::Store, .. } => {
                return error(span, "starred assignment target must be in a list or tuple");
            }
            ExprKind::Starred { .. } => return error(span, "can't use starred expression here"),
        }
        Ok(())
    }

    pub(super) fn load_literal(&mut self, value: &ast::Constant, span: Span) {
        self.load_constant(constants::from_literal(value), span);
    }

    fn expression_or_none(&mut self, expr: Option<ExprRef<'a>>, span: Span) -> Result {
        match expr {
            Some(expr) => self.expression(expr)?,
            None => self.load_none(span),
        }
        Ok(())
    }

    /// Jumps to `target` if the truth of `test` is `condition`, without making a value where it can.
    pub(super) fn jump_if(&mut self, test: ExprRef<'a>, condition: bool, target: Label) -> Result {
        let span = test.span;
        self.diagnostics.stack.check(span)?;
        match test.kind {
            ExprKind::UnaryOp { op: UnaryOperator::Not, operand } => self.jump_if(operand, !condition, target)?,
            ExprKind::BoolOp { op, values: [values @ .., last] } => {
                let (decisive, end) = (op == BoolOperator::Or, self.label());
                for value in values {
                    self.jump_if(value, decisive, if decisive == condition { target } else { end })?;
                }
                self.jump_if(last, condition, target)?;
                self.bind(end);
            }
            ExprKind::IfExp { test, body, orelse } => {
                self.choice(test, body, orelse, |this, value| this.jump_if(value, condition, target))?;
            }
            ExprKind::Compare { left, ops: ops @ [_, _, ..], comparators } => {
                let failed = self.comparison_chain(left, ops, comparators, false, span)?;
                self.emit(Opcode::ToBool, span);
                self.jump(pop_jump_if(condition), target, span);
                let end = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);
                self.bind(failed);
                self.emit(Opcode::PopTop, span);
                if !condition {
                    self.jump(Opcode::Jump, target, NOWHERE);
                }
                self.bind(end);
            }
            _ => {
                self.expression(test)?;
                self.emit(Opcode::ToBool, span);
                self.jump(pop_jump_if(condition), target, span);
            }
        }
        Ok(())
    }

    /// Compiles a conditional expression, each of whose branches is given to `branch`.
    fn choice(
        &mut self,
        test: ExprRef<'a>,
        body: ExprRef<'a>,
        orelse: ExprRef<'a>,
        branch: impl Fn(&mut Self, ExprRef<'a>) -> Result,
    ) -> Result {
        let otherwise = self.label();
        self.jump_if(test, false, otherwise)?;
        branch(self, body)?;
        let end = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);
        self.bind(otherwise);
        branch(self, orelse)?;
        self.bind(end);
        Ok(())
    }

    fn short_circuit(&mut self, op: BoolOperator, values: Exprs<'a>, span: Span) -> Result {
        let end = self.label();
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.jump(if op == BoolOperator::Or { Opcode::JumpIfTrue } else { Opcode::JumpIfFalse }, end, span);
                self.emit(Opcode::PopTop, span);
            }
            self.expression(value)?;
        }
        self.bind(end);
        Ok(())
    }

    pub(super) fn compare(&mut self, op: CmpOperator, span: Span) {
        let (op, arg) = match op {
            CmpOperator::Eq => (Opcode::CompareOp, Comparison::Eq.to_arg()),
            CmpOperator::NotEq => (Opcode::CompareOp, Comparison::Ne.to_arg()),
            CmpOperator::Lt => (Opcode::CompareOp, Comparison::Lt.to_arg()),
            CmpOperator::LtE => (Opcode::CompareOp, Comparison::Le.to_arg()),
            CmpOperator::Gt => (Opcode::CompareOp, Comparison::Gt.to_arg()),
            CmpOperator::GtE => (Opcode::CompareOp, Comparison::Ge.to_arg()),
            CmpOperator::Is => (Opcode::IsOp, 0),
            CmpOperator::IsNot => (Opcode::IsOp, 1),
            CmpOperator::In => (Opcode::ContainsOp, 0),
            CmpOperator::NotIn => (Opcode::ContainsOp, 1),
        };
        self.emit_arg(op, arg, span);
    }

    /// Pushes the last comparison's result. An earlier one that fails jumps to the returned label, with its right
    /// operand on the stack, and then its result if `keep_result`.
    fn comparison_chain(
        &mut self,
        left: ExprRef<'a>,
        ops: &[CmpOperator],
        comparators: Exprs<'a>,
        keep_result: bool,
        span: Span,
    ) -> Result<Label> {
        self.check_identity_tests(left, ops, comparators, span);
        let failed = self.label();
        self.expression(left)?;
        for (index, (&op, right)) in ops.iter().zip(comparators).enumerate() {
            self.expression(right)?;
            if index + 1 == ops.len() {
                self.compare(op, span);
                break;
            }
            self.swap(2, span);
            self.copy(2, span);
            self.compare(op, span);
            if keep_result {
                self.copy(1, span);
            }
            self.emit(Opcode::ToBool, span);
            self.jump(Opcode::PopJumpIfFalse, failed, span);
            if keep_result {
                self.emit(Opcode::PopTop, span);
            }
        }
        Ok(failed)
    }

    fn comparison(&mut self, left: ExprRef<'a>, ops: &[CmpOperator], comparators: Exprs<'a>, span: Span) -> Result {
        let failed = self.comparison_chain(left, ops, comparators, true, span)?;
        if ops.len() > 1 {
            let end = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);
            self.bind(failed);
            self.swap(2, span);
            self.emit(Opcode::PopTop, span);
            self.bind(end);
        }
        Ok(())
    }

    fn attribute(&mut self, owner: ExprRef<'a>, name: &'a str, context: ExprContext, span: Span) -> Result {
        let op = match context {
            ExprContext::Load => return self.load_attribute(owner, name, false, span),
            ExprContext::Store => Opcode::StoreAttr,
            ExprContext::Del => Opcode::DeleteAttr,
        };
        if let (ExprContext::Store, ExprKind::Name { id: "self", .. }) = (context, owner.kind)
            && let Some(class) = self.enclosing.iter_mut().rfind(|unit| self.table[unit.scope].kind == ScopeKind::Class)
        {
            class.static_attributes.insert(name);
        }
        self.expression(owner)?;
        self.emit_name(op, name, attribute_span(span, span, name));
        Ok(())
    }

    fn constant_slice(&self, parts: [Option<ExprRef<'a>>; 3]) -> Option<Constant> {
        let [start, stop, step] = parts.map(|part| part.map_or(Some(&ast::Constant::None), |part| self.literal(part)));
        Some(Constant::Slice(Arc::new([start?, stop?, step?].map(constants::from_literal))))
    }

    fn slice(&mut self, parts: [Option<ExprRef<'a>>; 3], span: Span) -> Result {
        if let Some(slice) = self.constant_slice(parts) {
            self.load_constant(slice, span);
            return Ok(());
        }
        let count = if parts[2].is_some() { 3 } else { 2 };
        parts[..count].iter().try_for_each(|&part| self.expression_or_none(part, span))?;
        self.emit_count(Opcode::BuildSlice, count, span);
        Ok(())
    }

    /// Pushes a subscript's key, or else the two bounds of a simple slice. Returns whether it did the latter.
    pub(super) fn subscript_key(&mut self, key: ExprRef<'a>) -> Result<bool> {
        if let ExprKind::Slice { lower, upper, step: None } = key.kind
            && self.constant_slice([lower, upper, None]).is_none()
        {
            self.expression_or_none(lower, key.span)?;
            self.expression_or_none(upper, key.span)?;
            return Ok(true);
        }
        self.expression(key)?;
        Ok(false)
    }

    fn subscript(&mut self, container: ExprRef<'a>, key: ExprRef<'a>, context: ExprContext, span: Span) -> Result {
        if context == ExprContext::Load {
            self.check_subscript(container, key);
        }
        self.expression(container)?;
        if context == ExprContext::Del {
            self.expression(key)?;
            self.emit(Opcode::DeleteSubscr, span);
            return Ok(());
        }
        match (context == ExprContext::Load, self.subscript_key(key)?) {
            (true, true) => self.emit(Opcode::BinarySlice, span),
            (true, false) => self.emit_arg(Opcode::BinaryOp, BinaryOp::Subscr as u32, span),
            (false, true) => self.emit(Opcode::StoreSlice, span),
            (false, false) => self.emit(Opcode::StoreSubscr, span),
        }
        Ok(())
    }

    fn yield_expression(&mut self, value: Option<ExprRef<'a>>, span: Span) -> Result {
        if !self.scope().kind.is_function_like() {
            return error(span, "'yield' outside function");
        }
        self.expression_or_none(value, span)?;
        self.yield_top(span);
        Ok(())
    }

    pub(super) fn yield_top(&mut self, span: Span) {
        if self.scope().is_coroutine {
            self.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::AsyncGenWrap as u32, span);
        }
        self.emit(Opcode::YieldValue, span);
        self.emit_arg(Opcode::Resume, ResumePoint::AfterYield as u32, span);
    }

    fn yield_from(&mut self, value: ExprRef<'a>, span: Span) -> Result {
        if !self.scope().kind.is_function_like() {
            return error(span, "'yield from' outside function");
        }
        if self.scope().is_coroutine {
            return error(span, "'yield from' inside async function");
        }
        self.expression(value)?;
        self.emit(Opcode::GetYieldFromIter, span);
        self.delegate(ResumePoint::AfterYieldFrom, span);
        Ok(())
    }

    pub(super) fn await_top(&mut self, source: Awaited, span: Span) {
        self.emit_arg(Opcode::GetAwaitable, source as u32, span);
        self.delegate(ResumePoint::AfterAwait, span);
    }

    /// Runs the iterator on the stack to its end, yielding what it yields. Returns the label of the `SEND`.
    pub(super) fn delegate(&mut self, resume: ResumePoint, span: Span) -> Label {
        self.load_none(span);
        let send = self.label_here();
        let finished = self.jump_ahead(Opcode::Send, span);
        // A `throw` or `close` that finishes the iterator arrives here as `StopIteration`.
        let thrown = self.jump_ahead(Opcode::SetupFinally, span);
        self.emit_arg(Opcode::YieldValue, 1, span);
        self.emit(Opcode::PopBlock, NOWHERE);
        self.emit_arg(Opcode::Resume, resume as u32, span);
        self.jump(Opcode::JumpNoInterrupt, send, span);
        self.bind(thrown);
        self.emit(Opcode::CleanupThrow, span);
        self.bind(finished);
        self.emit(Opcode::EndSend, span);
        send
    }
}
