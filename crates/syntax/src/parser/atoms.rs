//! The grammar of atoms: names, numbers, displays and comprehensions.

use super::Parser;
use super::cursor::Items;
use crate::ast::{Comprehension, Constant, ExprContext, ExprKind, ExprRef, Span};
use crate::tokenizer::Kind;

/// An entry of a dictionary display; `**mapping` has no key.
type Entry<'a> = (Option<ExprRef<'a>>, ExprRef<'a>);

impl<'a> Parser<'a> {
    /// ```text
    /// atom: NAME | 'True' | 'False' | 'None' | strings | NUMBER | '...'
    ///     | tuple | group | genexp | list | listcomp | dict | set | dictcomp | setcomp
    /// ```
    pub(super) fn atom(&mut self) -> Option<ExprRef<'a>> {
        let value = match self.peek() {
            Kind::Name => return self.name_expr(ExprContext::Load),
            Kind::Number => return self.number(),
            Kind::String | Kind::FStringStart | Kind::TStringStart => return self.nested(Self::strings),
            Kind::LParen => return self.display(Self::parenthesized),
            Kind::LBracket => return self.display(Self::bracketed),
            Kind::LBrace => return self.display(Self::braced),
            Kind::True => Constant::Bool(true),
            Kind::False => Constant::Bool(false),
            Kind::None => Constant::None,
            Kind::Ellipsis => Constant::Ellipsis,
            _ => return None,
        };
        let start = self.advance();
        Some(self.expr(start, ExprKind::Constant { value, kind: None }))
    }

    pub(super) fn name_expr(&mut self, ctx: ExprContext) -> Option<ExprRef<'a>> {
        let start = self.position;
        let id = self.name()?;
        Some(self.expr(start, ExprKind::Name { id, ctx }))
    }

    /// `NUMBER`
    pub(super) fn number(&mut self) -> Option<ExprRef<'a>> {
        let token = self.expect(Kind::Number)?;
        if self.options.feature_version < 6 && self.text(token).contains('_') {
            self.require_version(6, "Underscores in numeric literals are")?;
        }
        match crate::literal::number(self.arena, self.text(token), self.options.max_int_digits) {
            Ok(value) => Some(self.expr(token, ExprKind::Constant { value, kind: None })),
            Err(message) => self.fail(Span { col: -1, end_col: -1, ..self.span(token) }, message),
        }
    }

    /// Consumes an opening bracket and gives its index to `contents`, which parses the rest.
    fn display(&mut self, contents: fn(&mut Self, usize) -> Option<ExprRef<'a>>) -> Option<ExprRef<'a>> {
        let start = self.advance();
        let display = self.nested(|p| contents(p, start));
        if display.is_none() {
            self.diagnose(start, Self::invalid_display);
        }
        display
    }

    fn close(&mut self, start: usize, bracket: Kind, kind: ExprKind<'a>) -> Option<ExprRef<'a>> {
        self.expect(bracket)?;
        Some(self.expr(start, kind))
    }

    /// ```text
    /// tuple:  '(' [star_named_expression ',' [star_named_expressions]] ')'
    /// group:  '(' (yield_expr | named_expression) ')'
    /// genexp: '(' named_expression for_if_clauses ')'
    /// ```
    fn parenthesized(&mut self, start: usize) -> Option<ExprRef<'a>> {
        let ctx = ExprContext::Load;
        let first = match self.peek() {
            Kind::RParen => return self.close(start, Kind::RParen, ExprKind::Tuple { elts: &[], ctx }),
            Kind::Yield => return self.yield_expr().filter(|_| self.eat(Kind::RParen)),
            _ => self.star_named_expression()?,
        };
        let kind = if self.at(Kind::Comma) {
            ExprKind::Tuple { elts: self.rest_of_list(first, Self::star_named_expression), ctx }
        } else if matches!(first.kind, ExprKind::Starred { .. }) {
            return None;
        } else if self.eat(Kind::RParen) {
            return Some(first);
        } else {
            ExprKind::GeneratorExp { elt: first, generators: self.for_if_clauses()? }
        };
        self.close(start, Kind::RParen, kind)
    }

    /// Whether `element` and the next token start a comprehension.
    pub(super) fn at_comprehension_of(&mut self, element: ExprRef<'a>) -> bool {
        matches!(self.peek(), Kind::For | Kind::Async) && !matches!(element.kind, ExprKind::Starred { .. })
    }

    /// ```text
    /// list:     '[' [star_named_expressions] ']'
    /// listcomp: '[' named_expression for_if_clauses ']'
    /// ```
    fn bracketed(&mut self, start: usize) -> Option<ExprRef<'a>> {
        let ctx = ExprContext::Load;
        let kind = match self.attempt(Self::star_named_expression) {
            None => ExprKind::List { elts: &[], ctx },
            Some(elt) if self.at_comprehension_of(elt) => {
                ExprKind::ListComp { elt, generators: self.for_if_clauses()? }
            }
            Some(first) => ExprKind::List { elts: self.rest_of_list(first, Self::star_named_expression), ctx },
        };
        self.close(start, Kind::RBracket, kind)
    }

    /// ```text
    /// dict:     '{' [','.double_starred_kvpair+ [',']] '}'
    /// dictcomp: '{' expression ':' expression for_if_clauses '}'
    /// set:      '{' star_named_expressions '}'
    /// setcomp:  '{' named_expression for_if_clauses '}'
    /// ```
    fn braced(&mut self, start: usize) -> Option<ExprRef<'a>> {
        let kind = if self.at(Kind::RBrace) {
            ExprKind::Dict { keys: &[], values: &[] }
        } else if self.at(Kind::DoubleStar) {
            let first = self.dict_entry()?;
            self.dict_entries(first)
        } else {
            let can_be_key = !self.at(Kind::Star) && !self.at_assignment_expression();
            let first = self.star_named_expression()?;
            if can_be_key && self.at(Kind::Colon) {
                let value = self.dict_value()?;
                match self.at_comprehension_of(value) {
                    true => ExprKind::DictComp { key: first, value, generators: self.for_if_clauses()? },
                    false => self.dict_entries((Some(first), value)),
                }
            } else if self.at_comprehension_of(first) {
                ExprKind::SetComp { elt: first, generators: self.for_if_clauses()? }
            } else {
                ExprKind::Set { elts: self.rest_of_list(first, Self::star_named_expression) }
            }
        };
        self.close(start, Kind::RBrace, kind)
    }

    fn dict_entries(&mut self, first: Entry<'a>) -> ExprKind<'a> {
        let entries = self.more(first, Self::dict_entry);
        self.eat(Kind::Comma);
        ExprKind::Dict {
            keys: self.arena.alloc_slice_fill_iter(entries.iter().map(|entry| entry.0)),
            values: self.arena.alloc_slice_fill_iter(entries.iter().map(|entry| entry.1)),
        }
    }

    /// ```text
    /// double_starred_kvpair: '**' bitwise_or | expression ':' expression
    /// ```
    fn dict_entry(&mut self) -> Option<Entry<'a>> {
        if self.eat(Kind::DoubleStar) {
            return Some((None, self.bitwise_or()?));
        }
        let key = self.expression()?;
        if !self.at(Kind::Colon) {
            let span = Span { col: key.span.end_col - 1, end_col: -1, ..key.span };
            return self.fail(span, "':' expected after dictionary key");
        }
        Some((Some(key), self.dict_value()?))
    }

    fn dict_value(&mut self) -> Option<ExprRef<'a>> {
        let colon = self.advance();
        match self.peek() {
            Kind::RBrace | Kind::Comma => {
                self.fail(self.span(colon), "expression expected after dictionary key and ':'")
            }
            Kind::Star => {
                let value = self.starred(Self::bitwise_or)?;
                self.fail_from(value.span, "cannot use a starred expression in a dictionary value")
            }
            _ => self.expression(),
        }
    }

    /// ```text
    /// for_if_clauses: for_if_clause+
    /// ```
    pub(super) fn for_if_clauses(&mut self) -> Option<&'a [Comprehension<'a>]> {
        let mut clauses = vec![self.for_if_clause()?];
        while let Some(clause) = self.attempt(Self::for_if_clause) {
            clauses.push(clause);
        }
        Some(self.list(&clauses))
    }

    /// ```text
    /// for_if_clause: ['async'] 'for' star_targets 'in' ~ disjunction ('if' disjunction)*
    /// ```
    fn for_if_clause(&mut self) -> Option<Comprehension<'a>> {
        let is_async = self.eat(Kind::Async);
        let keyword = self.expect(Kind::For)?;
        let Some(target) = self.star_targets().filter(|_| self.eat(Kind::In)) else {
            self.diagnose(keyword + 1, Self::missing_in);
            self.diagnose(keyword + 1, Self::invalid_for_target);
            return None;
        };
        let iter = self.disjunction()?;
        let mut ifs = Items::new();
        while let Some(condition) = self.after(Kind::If, Self::disjunction) {
            ifs.push(condition);
        }
        if is_async {
            self.require_version(6, "Async comprehensions are")?;
        }
        Some(Comprehension { target, iter, ifs: self.list(&ifs), is_async })
    }
}
