//! The `try` and `with` statements.

use krait_bytecode::{Intrinsic2, Opcode, SpecialMethod};
use krait_syntax::ast::{Block, ExceptHandler, ExprContext, Span, WithItem};

use super::blocks::ActiveBlock;
use super::expressions::Awaited;
use super::{Generator, NOWHERE};
use crate::Result;
use crate::diagnostics::error;
use crate::flow::Label;

#[derive(Clone, Copy)]
pub struct Try<'a> {
    pub body: Block<'a>,
    pub handlers: &'a [ExceptHandler<'a>],
    pub orelse: Block<'a>,
    pub finalbody: Block<'a>,
    pub is_star: bool,
    pub span: Span,
}

impl<'a> Generator<'a, '_> {
    pub(super) fn try_statement(&mut self, statement: &Try<'a>) -> Result {
        let &Try { finalbody, span, .. } = statement;
        if finalbody.is_empty() {
            return self.try_handlers(statement);
        }
        let raised = self.jump_ahead(Opcode::SetupFinally, span);
        self.in_block(ActiveBlock::TryFinally(finalbody), span, |this| this.try_handlers(statement))?;
        self.emit(Opcode::PopBlock, NOWHERE);
        self.statements(finalbody)?;
        let end = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);

        let cleanup = self.start_handling(raised, NOWHERE);
        self.repeats += 1;
        self.in_block(ActiveBlock::Finally, NOWHERE, |this| this.statements(finalbody))?;
        self.repeats -= 1;
        self.emit(Opcode::Reraise, NOWHERE);
        self.restore_and_reraise(cleanup);
        self.bind(end);
        Ok(())
    }

    /// Makes the exception that arrives at `handler` the current one. Returns the label for exceptions raised in
    /// handling it.
    fn start_handling(&mut self, handler: Label, span: Span) -> Label {
        self.bind(handler);
        let cleanup = self.jump_ahead(Opcode::SetupCleanup, span);
        self.emit(Opcode::PushExcInfo, span);
        cleanup
    }

    fn restore_and_reraise(&mut self, cleanup: Label) {
        self.bind(cleanup);
        self.copy(3, NOWHERE);
        self.emit(Opcode::PopExcept, NOWHERE);
        self.emit_arg(Opcode::Reraise, 1, NOWHERE);
    }

    /// Removes the name that an `except` clause bound, whether or not its body already has.
    pub(super) fn unbind(&mut self, name: Option<&'a str>, span: Span) {
        if let Some(name) = name {
            self.load_none(span);
            self.store(name, span);
            self.access(name, ExprContext::Del, span);
        }
    }

    /// Compiles everything but the `finally` block.
    fn try_handlers(&mut self, statement: &Try<'a>) -> Result {
        let &Try { body, handlers, orelse, is_star, span, .. } = statement;
        if handlers.is_empty() {
            return self.statements(body);
        }
        let raised = self.jump_ahead(Opcode::SetupFinally, span);
        self.in_block(ActiveBlock::TryExcept, span, |this| this.statements(body))?;
        self.emit(Opcode::PopBlock, NOWHERE);
        if is_star {
            return self.group_handlers(statement, raised);
        }
        self.statements(orelse)?;
        let end = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);

        let cleanup = self.start_handling(raised, NOWHERE);
        self.in_block(ActiveBlock::Plain, span, |this| {
            for (index, handler) in handlers.iter().enumerate() {
                if handler.r#type.is_none() && index + 1 < handlers.len() {
                    return error(handler.span, "default 'except:' must be last");
                }
                this.except_clause(handler, end)?;
            }
            Ok(())
        })?;
        self.emit(Opcode::Reraise, NOWHERE);
        self.restore_and_reraise(cleanup);
        self.bind(end);
        Ok(())
    }

    fn except_clause(&mut self, handler: &'a ExceptHandler<'a>, end: Label) -> Result {
        let &ExceptHandler { name, body, span, .. } = handler;
        let next = self.label();
        if let Some(class) = handler.r#type {
            self.expression(class)?;
            self.emit(Opcode::CheckExcMatch, span);
            self.jump(Opcode::PopJumpIfFalse, next, span);
        }
        self.store_or_pop(name, span);
        let raised = name.map(|_| self.jump_ahead(Opcode::SetupCleanup, span));
        self.in_block(ActiveBlock::Handler(name), span, |this| this.statements(body))?;
        if name.is_some() {
            self.emit(Opcode::PopBlock, NOWHERE);
        }
        self.emit_all(&[Opcode::PopBlock, Opcode::PopExcept], NOWHERE);
        self.unbind(name, NOWHERE);
        self.skip_to(end);
        if let Some(raised) = raised {
            self.bind(raised);
            self.unbind(name, NOWHERE);
            self.emit_arg(Opcode::Reraise, 1, NOWHERE);
        }
        self.bind(next);
        Ok(())
    }

    fn store_or_pop(&mut self, name: Option<&'a str>, span: Span) {
        match name {
            Some(name) => self.store(name, span),
            None => self.emit(Opcode::PopTop, span),
        }
    }

    /// Between clauses the stack holds the original group, a list of what the clauses raised, and the unmatched rest.
    fn group_handlers(&mut self, statement: &Try<'a>, raised: Label) -> Result {
        let orelse = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);
        let cleanup = self.start_handling(raised, NOWHERE);
        self.emit(Opcode::BuildList, statement.handlers[0].span);
        self.copy(2, statement.handlers[0].span);
        self.in_block(ActiveBlock::GroupHandlers, statement.span, |this| {
            statement.handlers.iter().try_for_each(|handler| this.group_clause(handler))
        })?;
        self.emit_arg(Opcode::ListAppend, 1, NOWHERE);
        let combine = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);

        self.bind(combine);
        self.emit_arg(Opcode::CallIntrinsic2, Intrinsic2::PrepReraiseStar as u32, NOWHERE);
        self.copy(1, NOWHERE);
        let reraise = self.jump_ahead(Opcode::PopJumpIfNotNone, NOWHERE);
        self.emit_all(&[Opcode::PopTop, Opcode::PopBlock, Opcode::PopExcept], NOWHERE);
        let end = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);

        self.bind(reraise);
        self.emit(Opcode::PopBlock, NOWHERE);
        self.swap(2, NOWHERE);
        self.emit_all(&[Opcode::PopExcept, Opcode::Reraise], NOWHERE);
        self.restore_and_reraise(cleanup);

        self.bind(orelse);
        self.statements(statement.orelse)?;
        self.bind(end);
        Ok(())
    }

    fn group_clause(&mut self, handler: &'a ExceptHandler<'a>) -> Result {
        let &ExceptHandler { name, body, span, .. } = handler;
        let Some(class) = handler.r#type else { return error(span, "expected one or more exception types") };
        self.expression(class)?;
        self.emit(Opcode::CheckEgMatch, span);
        self.copy(1, span);
        let no_match = self.jump_ahead(Opcode::PopJumpIfNone, span);
        self.store_or_pop(name, span);
        let raised = self.jump_ahead(Opcode::SetupCleanup, span);
        self.in_block(ActiveBlock::Handler(name), span, |this| this.statements(body))?;
        self.emit(Opcode::PopBlock, NOWHERE);
        self.unbind(name, NOWHERE);
        let handled = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);

        self.bind(raised);
        self.unbind(name, NOWHERE);
        self.emit_arg(Opcode::ListAppend, 3, NOWHERE);
        self.emit(Opcode::PopTop, NOWHERE);
        let next = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);

        self.bind(handled);
        self.emit(Opcode::Nop, NOWHERE);
        self.skip_to(next);

        self.bind(no_match);
        self.emit(Opcode::PopTop, span);
        self.bind(next);
        Ok(())
    }

    pub(super) fn with_statement(&mut self, items: &'a [WithItem<'a>], body: Block<'a>, is_async: bool) -> Result {
        let Some((item, inner)) = items.split_first() else { return self.statements(body) };
        let span = item.context_expr.span;
        let (enter, exit) = match is_async {
            true => (SpecialMethod::AsyncEnter, SpecialMethod::AsyncExit),
            false => (SpecialMethod::Enter, SpecialMethod::Exit),
        };
        self.expression(item.context_expr)?;
        self.copy(1, span);
        self.emit_arg(Opcode::LoadSpecial, exit as u32, span);
        self.swap(2, span);
        self.swap(3, span);
        self.emit_arg(Opcode::LoadSpecial, enter as u32, span);
        self.emit(Opcode::Call, span);
        if is_async {
            self.await_top(Awaited::Enter, span);
        }
        let raised = self.jump_ahead(Opcode::SetupWith, span);
        self.in_block(ActiveBlock::With { is_async, span }, span, |this| {
            match item.optional_vars {
                Some(target) => this.expression(target)?,
                None => this.emit(Opcode::PopTop, span),
            }
            this.with_statement(inner, body, is_async)
        })?;
        self.emit(Opcode::PopBlock, if is_async { span } else { NOWHERE });
        self.exit_normally(is_async, span);
        let end = self.jump_ahead(Opcode::Jump, span);

        let cleanup = self.start_handling(raised, span);
        self.emit(Opcode::WithExceptStart, span);
        if is_async {
            self.await_top(Awaited::Exit, span);
        }
        self.emit(Opcode::ToBool, NOWHERE);
        let suppressed = self.jump_ahead(Opcode::PopJumpIfTrue, NOWHERE);
        self.emit_arg(Opcode::Reraise, 2, NOWHERE);

        self.bind(suppressed);
        self.emit_all(&[Opcode::PopTop, Opcode::PopBlock, Opcode::PopExcept], NOWHERE);
        self.emit_all(&[Opcode::PopTop; 3], NOWHERE);
        self.skip_to(end);
        self.restore_and_reraise(cleanup);
        self.bind(end);
        Ok(())
    }

    /// Calls the `__exit__` or `__aexit__` on the stack with three `None`s.
    pub(super) fn exit_normally(&mut self, is_async: bool, span: Span) {
        (0..3).for_each(|_| self.load_none(span));
        self.emit_arg(Opcode::Call, 3, span);
        if is_async {
            self.await_top(Awaited::Exit, span);
        }
        self.emit(Opcode::PopTop, span);
    }
}
