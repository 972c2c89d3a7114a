//! The few simplifications that Python makes on the tree rather than on instructions.
//!
//! The code generator applies each as it meets the node, which saves a pass. [`optimize_tree`] applies them all, for
//! `ast.parse(optimize=...)`.

mod format;
mod rebuild;

use krait_bytecode::{BinaryOp, Constant as Value};
use krait_syntax::Arena;
use krait_syntax::ast::{
    Block, Constant, Expr, ExprContext, ExprKind, ExprRef, Operator, Span, Stmt, StmtKind, UnaryOperator,
};

pub use rebuild::optimize_tree;

use crate::constants;

#[derive(Clone, Copy)]
pub struct Preprocessor<'a> {
    pub arena: &'a Arena,
    pub optimize: u8,
}

/// The text and place of the docstring that starts `body`.
pub fn docstring<'a>(body: Block<'a>) -> Option<(&'a [u8], Span)> {
    match body.first()?.kind {
        StmtKind::Expr { value: &Expr { kind: ExprKind::Constant { value: Constant::Str(text), .. }, span } } => {
            Some((text, span))
        }
        _ => None,
    }
}

impl<'a> Preprocessor<'a> {
    fn constant(self, value: Constant<'a>, span: Span) -> ExprRef<'a> {
        self.arena.alloc(Expr { kind: ExprKind::Constant { value, kind: None }, span })
    }

    /// Replaces `__debug__` by its value, and simple `%` formatting by an f-string. Operands are left alone.
    #[inline]
    pub fn expression(self, expr: ExprRef<'a>) -> ExprRef<'a> {
        match expr.kind {
            ExprKind::Name { id: "__debug__", ctx: ExprContext::Load } => {
                self.constant(Constant::Bool(self.optimize == 0), expr.span)
            }
            ExprKind::BinOp { left, op: Operator::Mod, right } => {
                self.percent_format(left, right, expr.span).unwrap_or(expr)
            }
            _ => expr,
        }
    }

    /// Evaluates a negative or complex literal in a pattern.
    pub fn pattern_literal(self, expr: ExprRef<'a>) -> ExprRef<'a> {
        let literal = |expr: ExprRef| match &expr.kind {
            ExprKind::Constant { value, .. } => Some(constants::from_literal(value)),
            _ => None,
        };
        let signed = |expr: ExprRef| match expr.kind {
            ExprKind::UnaryOp { op: UnaryOperator::USub, operand } => constants::negative(&literal(operand)?),
            _ => literal(expr),
        };
        let sum = |op, left, right| constants::binary(op, &signed(left)?, &literal(right)?);
        let value = match expr.kind {
            ExprKind::UnaryOp { .. } => signed(expr),
            ExprKind::BinOp { left, op: Operator::Add, right } => sum(BinaryOp::Add, left, right),
            ExprKind::BinOp { left, op: Operator::Sub, right } => sum(BinaryOp::Subtract, left, right),
            _ => None,
        };
        let value = match value {
            Some(Value::Int(value)) => Constant::Int(value),
            Some(Value::BigInt(value)) => Constant::from_integer(self.arena, (*value).clone()),
            Some(Value::Float(value)) => Constant::Float(value),
            Some(Value::Complex(real, imag)) => Constant::Complex { real, imag },
            _ => return expr,
        };
        self.constant(value, expr.span)
    }

    /// Splits the body of a module, class or function after its first statement, having removed the docstring if
    /// the options say so. Other statements are never copied, because their addresses identify their scopes.
    pub fn body(self, body: Block<'a>) -> (Block<'a>, Block<'a>) {
        if self.optimize < 2 || docstring(body).is_none() {
            return body.split_at(body.len().min(1));
        }
        let (first, rest) = body[1..].split_at(usize::from(body.len() > 1));
        let replacement = match *first {
            [] => {
                let Span { line, col, .. } = body[0].span;
                Stmt { kind: StmtKind::Pass, span: Span { line, col, end_line: line, end_col: col.saturating_add(4) } }
            }
            // A second string must not become the docstring.
            [Stmt { kind: StmtKind::Expr { value }, span }] if docstring(first).is_some() => {
                let kind = ExprKind::JoinedStr { values: self.arena.alloc([value]) };
                Stmt { kind: StmtKind::Expr { value: self.arena.alloc(Expr { kind, span }) }, span }
            }
            _ => return (first, rest),
        };
        (self.arena.alloc([replacement]), rest)
    }
}

/// A docstring with its tabs expanded and its indentation removed.
pub fn clean_docstring(text: &[u8]) -> Vec<u8> {
    let expanded = text.contains(&b'\t').then(|| expand_tabs(text));
    let text = expanded.as_deref().unwrap_or(text);
    let indent = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    let margin =
        lines().skip(1).filter(|line| !matches!(line[indent(line)..], [] | [b'\n'])).map(indent).min().unwrap_or(0);
    let mut cleaned = Vec::with_capacity(text.len());
    for (number, line) in lines().enumerate() {
        let removed = if number == 0 { indent(line) } else { indent(line).min(margin) };
        cleaned.extend_from_slice(&line[removed..]);
    }
    cleaned
}

fn expand_tabs(text: &[u8]) -> Vec<u8> {
    let mut expanded = Vec::with_capacity(text.len());
    let mut column = 0;
    for &byte in text {
        if byte == b'\t' {
            expanded.resize(expanded.len() + 8 - column % 8, b' ');
        } else {
            expanded.push(byte);
        }
        column = match byte {
            b'\t' | b'\n' | b'\r' => 0,
            0x80..0xc0 => column,
            _ => column + 1,
        };
    }
    expanded
}
