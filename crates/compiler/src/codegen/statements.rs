//! Simple statements, conditionals and loops.

use krait_bytecode::{BinaryOp, CommonConstant, Constant, Intrinsic1, Opcode, ResumePoint};
use krait_syntax::ast::{Alias, Block, ExprKind, ExprRef, Operator, Span, Stmt, StmtKind};

use super::blocks::ActiveBlock;
use super::exceptions::Try;
use super::expressions::{attribute_span, binary_op};
use super::{Generator, NOWHERE};
use crate::diagnostics::error;
use crate::flow::Label;
use crate::{Result, constants};

impl<'a> Generator<'a, '_> {
    pub(super) fn statements(&mut self, body: Block<'a>) -> Result {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> Result {
        let span = statement.span;
        self.diagnostics.stack.check(span)?;
        match statement.kind {
            StmtKind::Expr { value } => self.expression_statement(value, span)?,
            StmtKind::Assign { targets, value, .. } => {
                self.expression(value)?;
                for (index, target) in targets.iter().enumerate() {
                    if index + 1 < targets.len() {
                        self.copy(1, span);
                    }
                    self.expression(target)?;
                }
            }
            StmtKind::AugAssign { target, op, value } => self.augmented_assignment(target, op, value, span)?,
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                self.annotated_assignment(target, simple.then_some(annotation), value, span)?;
            }
            StmtKind::Delete { targets } => self.expressions(targets)?,
            StmtKind::Return { value } => self.return_statement(value, span)?,
            StmtKind::Break => self.break_or_continue(true, span)?,
            StmtKind::Continue => self.break_or_continue(false, span)?,
            StmtKind::Pass => self.emit(Opcode::Nop, span),
            StmtKind::Raise { exc, cause } => {
                exc.iter().chain(&cause).try_for_each(|value| self.expression(value))?;
                self.emit_count(Opcode::RaiseVarargs, exc.iter().chain(&cause).count(), span);
            }
            StmtKind::Assert { test, msg } => self.assertion(test, msg, span)?,
            StmtKind::Import { names } => names.iter().for_each(|alias| self.import(alias, span)),
            StmtKind::ImportFrom { module, names, level } => self.import_from(module, names, level, span),
            StmtKind::Global { .. } | StmtKind::Nonlocal { .. } => {}
            StmtKind::FunctionDef { .. } | StmtKind::AsyncFunctionDef { .. } => self.function(statement)?,
            StmtKind::ClassDef { .. } => self.class(statement)?,
            StmtKind::TypeAlias { .. } => self.type_alias(statement)?,
            _ => {
                self.unit.conditional_depth += 1;
                self.control_flow(statement)?;
                self.unit.conditional_depth -= 1;
            }
        }
        Ok(())
    }

    /// Compiles a statement whose body might not run.
    fn control_flow(&mut self, statement: &'a Stmt<'a>) -> Result {
        let span = statement.span;
        match statement.kind {
            StmtKind::If { test, body, orelse } => self.if_chain(test, body, orelse),
            StmtKind::While { test, body, orelse } => self.while_loop(test, body, orelse, span),
            StmtKind::For { target, iter, body, orelse, .. } => self.for_loop(target, iter, body, orelse, span),
            StmtKind::AsyncFor { target, iter, body, orelse, .. } => {
                self.async_for_loop(target, iter, body, orelse, span)
            }
            StmtKind::With { items, body, .. } => self.with_statement(items, body, false),
            StmtKind::AsyncWith { items, body, .. } => self.with_statement(items, body, true),
            StmtKind::Match { subject, cases } => self.match_statement(subject, cases),
            StmtKind::Try { body, handlers, orelse, finalbody }
            | StmtKind::TryStar { body, handlers, orelse, finalbody } => {
                let is_star = matches!(statement.kind, StmtKind::TryStar { .. });
                self.try_statement(&Try { body, handlers, orelse, finalbody, is_star, span })
            }
            _ => unreachable!("`statement` handles the other kinds"),
        }
    }

    fn expression_statement(&mut self, value: ExprRef<'a>, span: Span) -> Result {
        if !self.at_prompt() && self.literal(value).is_some() {
            self.emit(Opcode::Nop, span);
            return Ok(());
        }
        self.expression(value)?;
        if self.at_prompt() {
            self.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::Print as u32, span);
        }
        self.emit(Opcode::PopTop, NOWHERE);
        Ok(())
    }

    fn augmented_assignment(&mut self, target: ExprRef<'a>, op: Operator, value: ExprRef<'a>, span: Span) -> Result {
        let update = |this: &mut Self| -> Result {
            this.expression(value)?;
            this.emit_arg(Opcode::BinaryOp, binary_op(op).inplace() as u32, span);
            Ok(())
        };
        match target.kind {
            ExprKind::Name { id, .. } => {
                self.load(id, target.span);
                update(self)?;
                self.store(id, target.span);
            }
            ExprKind::Attribute { value: owner, attr, .. } => {
                let span = attribute_span(target.span, target.span, attr);
                self.expression(owner)?;
                self.copy(1, target.span);
                self.emit_name(Opcode::LoadAttr, attr, span);
                update(self)?;
                self.swap(2, span);
                self.emit_name(Opcode::StoreAttr, attr, span);
            }
            ExprKind::Subscript { value: container, slice, .. } => {
                self.expression(container)?;
                let is_slice = self.subscript_key(slice)?;
                let operands = if is_slice { 3 } else { 2 };
                (0..operands).for_each(|_| self.copy(operands, target.span));
                match is_slice {
                    true => self.emit(Opcode::BinarySlice, target.span),
                    false => self.emit_arg(Opcode::BinaryOp, BinaryOp::Subscr as u32, target.span),
                }
                update(self)?;
                self.sink(operands + 1, target.span);
                self.emit(if is_slice { Opcode::StoreSlice } else { Opcode::StoreSubscr }, target.span);
            }
            _ => return error(target.span, "illegal expression for augmented assignment"),
        }
        Ok(())
    }

    fn assertion(&mut self, test: ExprRef<'a>, message: Option<ExprRef<'a>>, span: Span) -> Result {
        self.check_assertion(test, span);
        if self.preprocessor.optimize > 0 {
            return Ok(());
        }
        let end = self.label();
        self.jump_if(test, true, end)?;
        self.emit_arg(Opcode::LoadCommonConstant, CommonConstant::AssertionError as u32, span);
        if let Some(message) = message {
            self.expression(message)?;
            self.emit(Opcode::Call, span);
        }
        self.emit_arg(Opcode::RaiseVarargs, 1, test.span);
        self.bind(end);
        Ok(())
    }

    fn import(&mut self, alias: &'a Alias<'a>, span: Span) {
        self.load_count(0, span);
        self.load_none(span);
        self.emit_name(Opcode::ImportName, alias.name, span);
        match (alias.name.split_once('.'), alias.asname) {
            (None, name) => self.store(name.unwrap_or(alias.name), span),
            (Some((package, _)), None) => self.store(package, span),
            (Some((_, path)), Some(name)) => {
                for (index, part) in path.split('.').enumerate() {
                    if index > 0 {
                        self.swap(2, span);
                        self.emit(Opcode::PopTop, span);
                    }
                    self.emit_name(Opcode::ImportFrom, part, span);
                }
                self.store(name, span);
                self.emit(Opcode::PopTop, span);
            }
        }
    }

    fn import_from(&mut self, module: Option<&'a str>, names: &'a [Alias<'a>], level: Option<i32>, span: Span) {
        self.load_constant(Constant::Int(level.unwrap_or(0).into()), span);
        self.load_constant(constants::strings(names.iter().map(|alias| alias.name)), span);
        self.emit_name(Opcode::ImportName, module.unwrap_or_default(), span);
        if let [Alias { name: "*", .. }, ..] = names {
            self.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::ImportStar as u32, span);
            return self.emit(Opcode::PopTop, NOWHERE);
        }
        for alias in names {
            self.emit_name(Opcode::ImportFrom, alias.name, span);
            self.store(alias.asname.unwrap_or(alias.name), span);
        }
        self.emit(Opcode::PopTop, span);
    }

    /// Follows `elif` in a loop, since generated code can have thousands.
    fn if_chain(&mut self, mut test: ExprRef<'a>, mut body: Block<'a>, mut orelse: Block<'a>) -> Result {
        let end = self.label();
        loop {
            let next = self.label();
            self.jump_if(test, false, next)?;
            self.statements(body)?;
            if !orelse.is_empty() {
                self.skip_to(end);
            }
            self.bind(next);
            match orelse {
                &[Stmt { kind: StmtKind::If { test: t, body: b, orelse: o }, .. }] => (test, body, orelse) = (t, b, o),
                _ => break,
            }
        }
        self.statements(orelse)?;
        self.bind(end);
        Ok(())
    }

    fn while_loop(&mut self, test: ExprRef<'a>, body: Block<'a>, orelse: Block<'a>, span: Span) -> Result {
        let (start, finished, end) = (self.label_here(), self.label(), self.label());
        self.in_block(ActiveBlock::Loop { start, end, has_iterator: false }, span, |this| {
            this.jump_if(test, false, finished)?;
            this.statements(body)
        })?;
        self.jump(Opcode::Jump, start, NOWHERE);
        self.bind(finished);
        self.statements(orelse)?;
        self.bind(end);
        Ok(())
    }

    fn for_loop(
        &mut self,
        target: ExprRef<'a>,
        iterable: ExprRef<'a>,
        body: Block<'a>,
        orelse: Block<'a>,
        span: Span,
    ) -> Result {
        let (start, exhausted, end) = (self.label(), self.label(), self.label());
        self.in_block(ActiveBlock::Loop { start, end, has_iterator: true }, span, |this| {
            this.expression(iterable)?;
            this.emit(Opcode::GetIter, iterable.span);
            this.bind(start);
            this.jump(Opcode::ForIter, exhausted, iterable.span);
            this.emit(Opcode::Nop, target.span);
            this.expression(target)?;
            this.statements(body)
        })?;
        self.jump(Opcode::Jump, start, NOWHERE);
        self.end_for(exhausted);
        self.statements(orelse)?;
        self.bind(end);
        Ok(())
    }

    pub(super) fn end_for(&mut self, exhausted: Label) {
        self.bind(exhausted);
        self.emit_all(&[Opcode::EndFor, Opcode::PopIter], NOWHERE);
    }

    fn async_for_loop(
        &mut self,
        target: ExprRef<'a>,
        iterable: ExprRef<'a>,
        body: Block<'a>,
        orelse: Block<'a>,
        span: Span,
    ) -> Result {
        self.expression(iterable)?;
        self.emit(Opcode::GetAiter, iterable.span);
        let (start, end) = (self.label_here(), self.label());
        let (exhausted, send) = self.await_next(span);
        self.emit(Opcode::NotTaken, span);
        self.in_block(ActiveBlock::Loop { start, end, has_iterator: true }, span, |this| {
            this.expression(target)?;
            this.statements(body)
        })?;
        self.jump(Opcode::Jump, start, NOWHERE);
        self.bind(exhausted);
        self.jump(Opcode::EndAsyncFor, send, iterable.span);
        self.statements(orelse)?;
        self.bind(end);
        Ok(())
    }

    /// Awaits an asynchronous iterator's next item. Returns the label for its exhaustion, and that of the `SEND`.
    pub(super) fn await_next(&mut self, span: Span) -> (Label, Label) {
        let exhausted = self.jump_ahead(Opcode::SetupFinally, span);
        self.emit(Opcode::GetAnext, span);
        let send = self.delegate(ResumePoint::AfterAwait, span);
        self.emit(Opcode::PopBlock, span);
        (exhausted, send)
    }
}
