//! Errors, warnings, and the guard that keeps recursive passes within the native stack.

use krait_syntax::ast::Span;
use krait_syntax::{ErrorKind, SyntaxError, Warning};

use crate::Result;

/// A `SyntaxError` at `span`. As in CPython, errors from after the parser count their offsets in bytes.
#[cold]
pub fn error<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Box::new(SyntaxError {
        kind: ErrorKind::Syntax,
        message: message.into(),
        line: span.line,
        offset: span.col.saturating_add(1),
        end_line: span.end_line,
        end_offset: span.end_col.saturating_add(1),
        text: None,
        last_statement: (0, 0),
    }))
}

/// Measures how much stack has been used since it was made.
#[derive(Clone, Copy)]
pub struct StackGuard {
    base: usize,
    budget: usize,
}

impl StackGuard {
    pub fn new(budget: usize) -> Self {
        Self { base: stack_position(), budget }
    }

    #[inline]
    pub fn check(&self, span: Span) -> Result {
        if self.base.abs_diff(stack_position()) <= self.budget { Ok(()) } else { too_deep(span) }
    }
}

#[inline]
fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

#[cold]
fn too_deep(span: Span) -> Result {
    error(span, "maximum recursion depth exceeded during compilation")
        .map_err(|error| Box::new(SyntaxError { kind: ErrorKind::TooDeep, ..*error }))
}

pub struct Diagnostics<'w> {
    warnings: &'w mut Vec<Warning>,
    pub stack: StackGuard,
}

impl<'w> Diagnostics<'w> {
    pub fn new(warnings: &'w mut Vec<Warning>, stack_budget: usize) -> Self {
        Self { warnings, stack: StackGuard::new(stack_budget) }
    }

    #[cold]
    pub fn warn(&mut self, span: Span, message: String) {
        self.warnings.push(Warning { error_message: message.clone(), message, span });
    }
}
