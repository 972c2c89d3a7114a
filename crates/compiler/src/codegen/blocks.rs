//! The constructs that `return`, `break` and `continue` must clean up after as they leave them.

use krait_bytecode::{Constant, Opcode};
use krait_syntax::ast::{Block, ExprKind, ExprRef, Span};

use super::{Generator, NOWHERE};
use crate::diagnostics::error;
use crate::flow::Label;
use crate::{Result, constants};

const MAX_NESTED_BLOCKS: usize = 21;

#[derive(Clone, Copy)]
pub enum ActiveBlock<'a> {
    Loop {
        start: Label,
        end: Label,
        has_iterator: bool,
    },
    /// The body of a `try` with `except` clauses.
    TryExcept,
    /// What a `finally` block protects.
    TryFinally(Block<'a>),
    /// A `finally` block that is running because of an exception.
    Finally,
    With {
        is_async: bool,
        span: Span,
    },
    /// The body of an `except` clause, which may have bound a name.
    Handler(Option<&'a str>),
    /// The `except*` clauses, which nothing may jump out of.
    GroupHandlers,
    /// A `finally` block that is running under a value that is about to be returned.
    ReturnValue,
    /// Needs no cleaning up, but counts towards the limit.
    Plain,
}

impl<'a> Generator<'a, '_> {
    pub(super) fn push_block(&mut self, block: ActiveBlock<'a>, span: Span) -> Result {
        if self.unit.blocks.len() >= MAX_NESTED_BLOCKS {
            return error(span, "too many statically nested blocks");
        }
        self.unit.blocks.push(block);
        Ok(())
    }

    pub(super) fn in_block(
        &mut self,
        block: ActiveBlock<'a>,
        span: Span,
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        self.push_block(block, span)?;
        body(self)?;
        self.unit.blocks.pop();
        Ok(())
    }

    pub(super) fn return_statement(&mut self, value: Option<ExprRef<'a>>, statement: Span) -> Result {
        let scope = self.scope();
        if !scope.kind.is_function_like() {
            return error(statement, "'return' outside function");
        }
        if value.is_some() && scope.is_coroutine && scope.is_generator {
            return error(statement, "'return' with value in async generator");
        }
        // A constant is loaded after the cleaning up, so that it need not be moved out of the way.
        let mut constant = Some(Constant::None);
        let mut span = statement;
        let value = value.map(|value| self.preprocessor.expression(value));
        let on_first_line = value.is_some_and(|value| value.span.line == statement.line);
        if let Some(value) = value {
            if let ExprKind::Constant { value: literal, .. } = &value.kind {
                constant = Some(constants::from_literal(literal));
                self.emit(Opcode::Nop, value.span);
                span = if on_first_line { value.span } else { statement };
            } else {
                constant = None;
                self.expression(value)?;
            }
        }
        if !on_first_line {
            self.emit(Opcode::Nop, span);
        }
        self.leave_blocks(0, constant.is_none(), &mut span)?;
        if let Some(constant) = constant {
            self.load_constant(constant, span);
        }
        self.emit(Opcode::ReturnValue, span);
        Ok(())
    }

    pub(super) fn break_or_continue(&mut self, is_break: bool, statement: Span) -> Result {
        let mut span = statement;
        self.emit(Opcode::Nop, span);
        let innermost = self.unit.blocks.iter().rposition(|block| matches!(block, ActiveBlock::Loop { .. }));
        self.leave_blocks(innermost.map_or(0, |index| index + 1), false, &mut span)?;
        let Some(block @ ActiveBlock::Loop { start, end, .. }) = innermost.map(|index| self.unit.blocks[index]) else {
            return error(statement, if is_break { "'break' outside loop" } else { "'continue' not properly in loop" });
        };
        if is_break {
            self.leave_block(block, false, &mut span)?;
        }
        self.jump(Opcode::Jump, if is_break { end } else { start }, span);
        Ok(())
    }

    /// Cleans up after all but the outermost `keep` blocks. `has_value` says that the top of the stack must survive.
    fn leave_blocks(&mut self, keep: usize, has_value: bool, span: &mut Span) -> Result {
        let mut left = Vec::new();
        while self.unit.blocks.len() > keep
            && let Some(block) = self.unit.blocks.pop()
        {
            self.leave_block(block, has_value, span)?;
            left.push(block);
        }
        self.unit.blocks.extend(left.into_iter().rev());
        Ok(())
    }

    /// Once other code has run, `span` becomes [`NOWHERE`], so that the jump's line is not traced again.
    fn leave_block(&mut self, block: ActiveBlock<'a>, has_value: bool, span: &mut Span) -> Result {
        let expose = |this: &mut Self, depth, span| {
            if has_value {
                this.sink(depth, span);
            }
        };
        match block {
            ActiveBlock::Plain | ActiveBlock::Loop { has_iterator: false, .. } => {}
            ActiveBlock::GroupHandlers => {
                return error(*span, "'break', 'continue' and 'return' cannot appear in an except* block");
            }
            ActiveBlock::Loop { .. } | ActiveBlock::ReturnValue => {
                expose(self, 2, *span);
                self.emit(Opcode::PopTop, *span);
            }
            ActiveBlock::TryExcept => self.emit(Opcode::PopBlock, *span),
            ActiveBlock::TryFinally(body) => {
                self.emit(Opcode::PopBlock, *span);
                if has_value {
                    self.in_block(ActiveBlock::ReturnValue, *span, |this| this.statements(body))?;
                } else {
                    self.statements(body)?;
                }
                *span = NOWHERE;
            }
            ActiveBlock::Finally => {
                expose(self, 2, *span);
                self.emit(Opcode::PopTop, *span);
                expose(self, 2, *span);
                self.emit_all(&[Opcode::PopBlock, Opcode::PopExcept], *span);
            }
            ActiveBlock::With { is_async, span: manager } => {
                self.emit(Opcode::PopBlock, manager);
                expose(self, 3, manager);
                self.exit_normally(is_async, manager);
                *span = NOWHERE;
            }
            ActiveBlock::Handler(name) => {
                if name.is_some() {
                    self.emit(Opcode::PopBlock, *span);
                }
                expose(self, 2, *span);
                self.emit_all(&[Opcode::PopBlock, Opcode::PopExcept], *span);
                self.unbind(name, *span);
            }
        }
        Ok(())
    }
}
