//! The targets of assignment and deletion, which are parsed as expressions and then given a context.

use super::Parser;
use crate::ast::{ExprContext, ExprKind, ExprRef, Exprs};
use crate::tokenizer::Kind;

impl<'a> Parser<'a> {
    /// ```text
    /// star_targets: star_target (',' star_target)* [',']
    /// ```
    pub(super) fn star_targets(&mut self) -> Option<ExprRef<'a>> {
        self.bare_tuple(Self::star_target, ExprContext::Store)
    }

    /// ```text
    /// star_target: ['*'] target
    /// ```
    pub(super) fn star_target(&mut self) -> Option<ExprRef<'a>> {
        let target = if self.at(Kind::Star) { self.starred(Self::primary) } else { self.primary() };
        self.target(target?, ExprContext::Store)
    }

    /// ```text
    /// del_target: target
    /// ```
    pub(super) fn del_target(&mut self) -> Option<ExprRef<'a>> {
        let target = self.primary()?;
        self.target(target, ExprContext::Del)
    }

    /// Converts an expression that is a `single_target`: a name, an attribute or a subscript.
    pub(super) fn single_target(&self, expr: ExprRef<'a>) -> Option<ExprRef<'a>> {
        match expr.kind {
            ExprKind::Tuple { .. } | ExprKind::List { .. } | ExprKind::Starred { .. } => None,
            _ => self.target(expr, ExprContext::Store),
        }
    }

    /// Converts an expression that has the form of a target:
    ///
    /// ```text
    /// target: NAME | primary '.' NAME | primary '[' slices ']' | '(' [star_targets] ')' | '[' [star_targets] ']'
    /// ```
    pub(super) fn target(&self, expr: ExprRef<'a>, ctx: ExprContext) -> Option<ExprRef<'a>> {
        let kind = match expr.kind {
            ExprKind::Name { id, .. } => ExprKind::Name { id, ctx },
            ExprKind::Attribute { value, attr, .. } => ExprKind::Attribute { value, attr, ctx },
            ExprKind::Subscript { value, slice, .. } => ExprKind::Subscript { value, slice, ctx },
            ExprKind::Tuple { elts, .. } => ExprKind::Tuple { elts: self.targets(elts, ctx)?, ctx },
            ExprKind::List { elts, .. } => ExprKind::List { elts: self.targets(elts, ctx)?, ctx },
            ExprKind::Starred { value, .. } if ctx == ExprContext::Store => {
                ExprKind::Starred { value: self.target(value, ctx)?, ctx }
            }
            _ => return None,
        };
        Some(self.expr_at(expr.span, kind))
    }

    fn targets(&self, exprs: Exprs<'a>, ctx: ExprContext) -> Option<Exprs<'a>> {
        let targets = exprs.iter().map(|expr| self.target(expr, ctx).ok_or(()));
        Some(self.arena.alloc_slice_try_fill_iter(targets).ok()?)
    }
}
