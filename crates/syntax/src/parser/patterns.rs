//! The grammar of the patterns in a `match` statement.

use super::Parser;
use crate::ast::{Constant, ExprContext, ExprKind, ExprRef, Identifier, Operator, Pattern, PatternKind, UnaryOperator};
use crate::tokenizer::Kind;

impl<'a> Parser<'a> {
    fn pattern_from(&self, start: usize, kind: PatternKind<'a>) -> Pattern<'a> {
        Pattern { kind, span: self.span_from(start) }
    }

    /// ```text
    /// patterns: maybe_star_pattern ',' [','.maybe_star_pattern+ [',']] | pattern
    /// ```
    pub(super) fn patterns(&mut self) -> Option<Pattern<'a>> {
        let start = self.position;
        let first = self.maybe_star_pattern()?;
        if !self.at(Kind::Comma) {
            return (!matches!(first.kind, PatternKind::MatchStar { .. })).then_some(first);
        }
        let patterns = self.rest_of_list(first, Self::maybe_star_pattern);
        Some(self.pattern_from(start, PatternKind::MatchSequence { patterns }))
    }

    /// ```text
    /// maybe_star_pattern: '*' (capture_target | "_") | pattern
    /// ```
    fn maybe_star_pattern(&mut self) -> Option<Pattern<'a>> {
        let Some(start) = self.expect(Kind::Star) else { return self.pattern() };
        let name = if self.eat_wildcard() { None } else { Some(self.capture_target()?) };
        Some(self.pattern_from(start, PatternKind::MatchStar { name }))
    }

    fn eat_wildcard(&mut self) -> bool {
        self.at_soft_keyword("_") && self.eat(Kind::Name)
    }

    /// ```text
    /// capture_target: !"_" NAME !('.' | '(' | '=')
    /// ```
    fn capture_target(&mut self) -> Option<Identifier<'a>> {
        if self.at_soft_keyword("_") {
            return None;
        }
        self.name().filter(|_| !self.at_any(&[Kind::Dot, Kind::LParen, Kind::Equal]))
    }

    /// ```text
    /// pattern: or_pattern ['as' capture_target]
    /// ```
    fn pattern(&mut self) -> Option<Pattern<'a>> {
        let start = self.position;
        let pattern = self.nested(Self::or_pattern)?;
        let Some(name) = self.after(Kind::As, Self::capture_target) else {
            self.diagnose(self.position, Self::invalid_pattern_target);
            return Some(pattern);
        };
        Some(
            self.pattern_from(
                start,
                PatternKind::MatchAs { pattern: Some(self.arena.alloc(pattern)), name: Some(name) },
            ),
        )
    }

    /// ```text
    /// or_pattern: '|'.closed_pattern+
    /// ```
    fn or_pattern(&mut self) -> Option<Pattern<'a>> {
        let start = self.position;
        let first = self.closed_pattern()?;
        let Some(second) = self.after(Kind::Pipe, Self::closed_pattern) else { return Some(first) };
        let mut patterns = vec![first, second];
        while let Some(pattern) = self.after(Kind::Pipe, Self::closed_pattern) {
            patterns.push(pattern);
        }
        Some(self.pattern_from(start, PatternKind::MatchOr { patterns: self.list(&patterns) }))
    }

    /// ```text
    /// closed_pattern: literal_expr | capture_target | "_" | attr !('.' | '(' | '=') | class_pattern | mapping_pattern
    ///     | '(' [patterns] ')' | '[' [','.maybe_star_pattern+ [',']] ']'
    /// ```
    fn closed_pattern(&mut self) -> Option<Pattern<'a>> {
        let start = self.position;
        let kind = match self.peek() {
            Kind::Name if self.eat_wildcard() => PatternKind::MatchAs { pattern: None, name: None },
            Kind::Name => {
                let value = self.name_or_attr()?;
                match (self.peek(), value.kind) {
                    (Kind::LParen, _) => self.class_pattern(value)?,
                    (Kind::Dot | Kind::Equal, _) => return None,
                    (_, ExprKind::Name { id, .. }) => PatternKind::MatchAs { pattern: None, name: Some(id) },
                    _ => PatternKind::MatchValue { value },
                }
            }
            Kind::LParen | Kind::LBracket => {
                let closer = if self.at(Kind::LParen) { Kind::RParen } else { Kind::RBracket };
                self.advance();
                let first = self.attempt(Self::maybe_star_pattern);
                if let Some(group) = first.filter(|_| closer == Kind::RParen && self.eat(Kind::RParen)) {
                    return (!matches!(group.kind, PatternKind::MatchStar { .. })).then_some(group);
                }
                let patterns = first.map(|first| self.rest_of_list(first, Self::maybe_star_pattern));
                self.expect(closer)?;
                PatternKind::MatchSequence { patterns: patterns.unwrap_or_default() }
            }
            Kind::LBrace => self.mapping_pattern()?,
            _ => {
                let value = self.literal_expr()?;
                match value.kind {
                    ExprKind::Constant { value: value @ (Constant::None | Constant::Bool(_)), .. } => {
                        PatternKind::MatchSingleton { value }
                    }
                    _ => PatternKind::MatchValue { value },
                }
            }
        };
        Some(self.pattern_from(start, kind))
    }

    /// ```text
    /// literal_expr: ['-'] NUMBER [('+' | '-') NUMBER] | strings | 'None' | 'True' | 'False'
    /// ```
    fn literal_expr(&mut self) -> Option<ExprRef<'a>> {
        if self.at_any(&[Kind::String, Kind::FStringStart, Kind::TStringStart, Kind::None, Kind::True, Kind::False]) {
            return self.atom();
        }
        let start = self.position;
        let negative = self.eat(Kind::Minus);
        let real = self.number()?;
        let left = match negative {
            true => self.expr(start, ExprKind::UnaryOp { op: UnaryOperator::USub, operand: real }),
            false => real,
        };
        let op = match self.peek() {
            Kind::Plus => Operator::Add,
            Kind::Minus => Operator::Sub,
            _ => return Some(left),
        };
        let is_imaginary =
            |number: ExprRef| matches!(number.kind, ExprKind::Constant { value: Constant::Complex { .. }, .. });
        if is_imaginary(real) {
            return self.fail(real.span, "real number required in complex literal");
        }
        self.advance();
        let right = self.number()?;
        if !is_imaginary(right) {
            return self.fail(right.span, "imaginary number required in complex literal");
        }
        Some(self.expr(start, ExprKind::BinOp { left, op, right }))
    }

    /// ```text
    /// name_or_attr: NAME ('.' NAME)*
    /// ```
    fn name_or_attr(&mut self) -> Option<ExprRef<'a>> {
        let start = self.position;
        let mut value = self.name_expr(ExprContext::Load)?;
        while let Some(attr) = self.after(Kind::Dot, Self::name) {
            self.depth.add_link();
            value = self.expr(start, ExprKind::Attribute { value, attr, ctx: ExprContext::Load });
        }
        Some(value)
    }

    /// ```text
    /// mapping_pattern: '{' ','.((literal_expr | attr) ':' pattern)* [',' '**' capture_target] [','] '}'
    /// ```
    #[inline(never)]
    fn mapping_pattern(&mut self) -> Option<PatternKind<'a>> {
        self.advance();
        let (mut keys, mut patterns, mut rest) = (Vec::new(), Vec::new(), None);
        while rest.is_none() && !self.at(Kind::RBrace) {
            if self.eat(Kind::DoubleStar) {
                rest = Some(self.capture_target()?);
            } else {
                keys.push(if self.at_pair(Kind::Name, Kind::Dot) { self.name_or_attr() } else { self.literal_expr() }?);
                self.expect(Kind::Colon)?;
                patterns.push(self.pattern()?);
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RBrace)?;
        Some(PatternKind::MatchMapping { keys: self.list(&keys), patterns: self.list(&patterns), rest })
    }

    /// ```text
    /// class_pattern: name_or_attr '(' ','.pattern* ','.(NAME '=' pattern)* [','] ')'
    /// ```
    #[inline(never)]
    fn class_pattern(&mut self, cls: ExprRef<'a>) -> Option<PatternKind<'a>> {
        self.advance();
        let (mut patterns, mut kwd_attrs, mut kwd_patterns) = (Vec::new(), Vec::new(), Vec::new());
        while !self.at(Kind::RParen) {
            if self.at_pair(Kind::Name, Kind::Equal) {
                kwd_attrs.push(self.name()?);
                self.advance();
                kwd_patterns.push(self.pattern()?);
            } else if kwd_attrs.is_empty() {
                patterns.push(self.pattern()?);
            } else {
                self.diagnosing.then_some(())?;
                let misplaced = self.separated(Self::pattern)?;
                let span = misplaced[0].span.to(misplaced.last()?.span);
                return self.fail(span, "positional patterns follow keyword patterns");
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RParen)?;
        Some(PatternKind::MatchClass {
            cls,
            patterns: self.list(&patterns),
            kwd_attrs: self.list(&kwd_attrs),
            kwd_patterns: self.list(&kwd_patterns),
        })
    }
}
