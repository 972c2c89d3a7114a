//! The grammar of primaries: attributes, calls and subscripts.

use super::cursor::Items;
use super::{Memo, Parser};
use crate::ast::{ExprContext, ExprKind, ExprRef, Exprs, Keyword};
use crate::tokenizer::Kind;

/// The arguments of a call or a class definition.
#[derive(Clone, Copy, Default)]
pub(super) struct CallArguments<'a> {
    pub positional: Exprs<'a>,
    pub keywords: &'a [Keyword<'a>],
}

impl<'a> Parser<'a> {
    /// ```text
    /// primary: primary '.' NAME | primary genexp | primary '(' [arguments] ')' | primary '[' slices ']' | atom
    /// ```
    pub(super) fn primary(&mut self) -> Option<ExprRef<'a>> {
        self.memoized(Memo::Primary, |p| {
            let start = p.position;
            let mut value = p.atom()?;
            while matches!(p.peek(), Kind::Dot | Kind::LParen | Kind::LBracket)
                && let Some(outer) = p.attempt(|p| p.trailer(start, value))
            {
                p.depth.add_link();
                value = outer;
            }
            Some(value)
        })
    }

    #[inline(never)]
    fn trailer(&mut self, start: usize, value: ExprRef<'a>) -> Option<ExprRef<'a>> {
        let ctx = ExprContext::Load;
        let kind = if self.eat(Kind::Dot) {
            ExprKind::Attribute { value, attr: self.name()?, ctx }
        } else if self.eat(Kind::LBracket) {
            let slice = self.nested(Self::slices)?;
            self.expect(Kind::RBracket)?;
            ExprKind::Subscript { value, slice, ctx }
        } else {
            let CallArguments { positional, keywords } = self.nested(|p| p.arguments(true))?;
            ExprKind::Call { func: value, args: positional, keywords }
        };
        Some(self.expr(start, kind))
    }

    /// `'(' [args [',']] ')'` or, if `in_call` is set, `genexp`.
    pub(super) fn arguments(&mut self, in_call: bool) -> Option<CallArguments<'a>> {
        let open = self.expect(Kind::LParen)?;
        if self.eat(Kind::RParen) {
            return Some(CallArguments::default());
        }
        if let Some(arguments) = self.args() {
            if let ([elt], [], true) = (arguments.positional, arguments.keywords, in_call)
                && self.at_comprehension_of(elt)
            {
                if let Some(generators) = self.for_if_clauses().filter(|_| self.eat(Kind::RParen)) {
                    let generator = self.expr(open, ExprKind::GeneratorExp { elt, generators });
                    return Some(CallArguments { positional: self.list(&[generator]), keywords: &[] });
                }
            } else {
                self.eat(Kind::Comma);
                if self.eat(Kind::RParen) {
                    return Some(arguments);
                }
            }
        }
        if in_call {
            self.diagnose(open + 1, Self::unpacking_in_comprehension);
        }
        self.diagnose(open + 1, Self::invalid_arguments);
        None
    }

    /// ```text
    /// args: ','.(starred_expression | named_expression !'=')*
    ///       ','.(NAME '=' expression | starred_expression)*
    ///       ','.(NAME '=' expression | '**' expression)*
    /// ```
    pub(super) fn args(&mut self) -> Option<CallArguments<'a>> {
        let start = self.position;
        let mut end = start;
        let mut positional = Items::new();
        let mut keywords = Items::new();
        let mut unpacks_mapping = false;
        loop {
            let item = self.position;
            let matched = if self.at(Kind::DoubleStar) || self.at_pair(Kind::Name, Kind::Equal) {
                unpacks_mapping |= self.at(Kind::DoubleStar);
                self.diagnose(item, Self::invalid_keyword_argument);
                self.keyword_argument().map(|keyword| keywords.push(keyword))
            } else if self.at(Kind::Star) && !unpacks_mapping {
                self.starred_expression().map(|argument| positional.push(argument))
            } else if keywords.is_empty() {
                self.assignment_or_expression()
                    .filter(|_| !self.at(Kind::Equal))
                    .map(|argument| positional.push(argument))
            } else {
                None
            };
            if matched.is_none() {
                self.diagnose(item, Self::invalid_keyword_argument);
                break;
            }
            end = self.position;
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.position = end;
        (end > start).then(|| CallArguments { positional: self.list(&positional), keywords: self.list(&keywords) })
    }

    fn keyword_argument(&mut self) -> Option<Keyword<'a>> {
        let start = self.position;
        let arg = self.name();
        self.advance();
        let value = self.expression()?;
        Some(Keyword { arg, value, span: self.span_from(start) })
    }

    /// ```text
    /// starred_expression: '*' expression
    /// ```
    pub(super) fn starred_expression(&mut self) -> Option<ExprRef<'a>> {
        self.diagnose(self.position, Self::invalid_starred_expression);
        self.starred(Self::expression)
    }

    /// ```text
    /// slices: slice !',' | ','.(slice | starred_expression)+ [',']
    /// ```
    fn slices(&mut self) -> Option<ExprRef<'a>> {
        let slice = self.bare_tuple(Self::slice, ExprContext::Load)?;
        Some(match slice.kind {
            ExprKind::Starred { .. } => {
                self.expr_at(slice.span, ExprKind::Tuple { elts: self.list(&[slice]), ctx: ExprContext::Load })
            }
            _ => slice,
        })
    }

    /// ```text
    /// slice: [expression] ':' [expression] [':' [expression]] | named_expression
    /// ```
    fn slice(&mut self) -> Option<ExprRef<'a>> {
        let start = self.position;
        if self.at_assignment_expression() {
            return self.named_expression();
        }
        let lower = match self.peek() {
            Kind::Star => return self.starred_expression(),
            Kind::Colon => None,
            _ => Some(self.named_expression()?),
        };
        if !self.eat(Kind::Colon) {
            return lower;
        }
        let upper = self.attempt(Self::expression);
        let step = if self.eat(Kind::Colon) { self.attempt(Self::expression) } else { None };
        Some(self.expr(start, ExprKind::Slice { lower, upper, step }))
    }
}
