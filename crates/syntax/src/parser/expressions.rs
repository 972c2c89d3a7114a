//! The grammar of expressions, from tuples down to unary operators.

use super::cursor::Items;
use super::{Memo, Parser};
use crate::ast::{BoolOperator, CmpOperator, ExprContext, ExprKind, ExprRef, Operator, UnaryOperator};
use crate::tokenizer::Kind;

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Term,
    Unary,
    Power,
}

/// An arithmetic operator, its level, and the level of its right operand.
fn binary_operator(kind: Kind) -> Option<(Operator, Level, Level)> {
    Some(match kind {
        Kind::Pipe => (Operator::BitOr, Level::BitOr, Level::BitXor),
        Kind::Caret => (Operator::BitXor, Level::BitXor, Level::BitAnd),
        Kind::Ampersand => (Operator::BitAnd, Level::BitAnd, Level::Shift),
        Kind::LeftShift => (Operator::LShift, Level::Shift, Level::Sum),
        Kind::RightShift => (Operator::RShift, Level::Shift, Level::Sum),
        Kind::Plus => (Operator::Add, Level::Sum, Level::Term),
        Kind::Minus => (Operator::Sub, Level::Sum, Level::Term),
        Kind::Star => (Operator::Mult, Level::Term, Level::Unary),
        Kind::Slash => (Operator::Div, Level::Term, Level::Unary),
        Kind::DoubleSlash => (Operator::FloorDiv, Level::Term, Level::Unary),
        Kind::Percent => (Operator::Mod, Level::Term, Level::Unary),
        Kind::At => (Operator::MatMult, Level::Term, Level::Unary),
        Kind::DoubleStar => (Operator::Pow, Level::Power, Level::Unary),
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    /// `item (',' item)* [',']`, which is a tuple if it has a comma.
    pub(super) fn bare_tuple(
        &mut self,
        item: fn(&mut Self) -> Option<ExprRef<'a>>,
        ctx: ExprContext,
    ) -> Option<ExprRef<'a>> {
        let start = self.position;
        let first = item(self)?;
        if !self.at(Kind::Comma) {
            return Some(first);
        }
        let elts = self.rest_of_list(first, item);
        Some(self.expr(start, ExprKind::Tuple { elts, ctx }))
    }

    /// ```text
    /// expressions: expression (',' expression)* [',']
    /// ```
    pub(super) fn expressions(&mut self) -> Option<ExprRef<'a>> {
        self.bare_tuple(Self::expression, ExprContext::Load)
    }

    /// ```text
    /// star_expressions: star_expression (',' star_expression)* [',']
    /// ```
    pub(super) fn star_expressions(&mut self) -> Option<ExprRef<'a>> {
        self.bare_tuple(Self::star_expression, ExprContext::Load)
    }

    /// ```text
    /// annotated_rhs: yield_expr | star_expressions
    /// ```
    pub(super) fn annotated_rhs(&mut self) -> Option<ExprRef<'a>> {
        if self.at(Kind::Yield) { self.yield_expr() } else { self.star_expressions() }
    }

    /// ```text
    /// yield_expr: 'yield' 'from' expression | 'yield' [star_expressions]
    /// ```
    pub(super) fn yield_expr(&mut self) -> Option<ExprRef<'a>> {
        let start = self.expect(Kind::Yield)?;
        let kind = match self.after(Kind::From, Self::expression) {
            Some(value) => ExprKind::YieldFrom { value },
            None => ExprKind::Yield { value: self.attempt(Self::star_expressions) },
        };
        Some(self.expr(start, kind))
    }

    /// `'*' operand`
    pub(super) fn starred(&mut self, operand: fn(&mut Self) -> Option<ExprRef<'a>>) -> Option<ExprRef<'a>> {
        let start = self.expect(Kind::Star)?;
        let value = operand(self)?;
        Some(self.expr(start, ExprKind::Starred { value, ctx: ExprContext::Load }))
    }

    /// ```text
    /// star_expression: '*' bitwise_or | expression
    /// ```
    pub(super) fn star_expression(&mut self) -> Option<ExprRef<'a>> {
        if self.at(Kind::Star) { self.starred(Self::bitwise_or) } else { self.expression() }
    }

    /// ```text
    /// star_named_expression: '*' bitwise_or | named_expression
    /// ```
    pub(super) fn star_named_expression(&mut self) -> Option<ExprRef<'a>> {
        if self.at(Kind::Star) { self.starred(Self::bitwise_or) } else { self.named_expression() }
    }

    /// ```text
    /// named_expression: NAME ':=' ~ expression | expression !':='
    /// ```
    pub(super) fn named_expression(&mut self) -> Option<ExprRef<'a>> {
        if self.diagnosing && !self.at_assignment_expression() {
            self.diagnose(self.position, Self::misplaced_assignment);
        }
        self.assignment_or_expression()
    }

    pub(super) fn at_assignment_expression(&mut self) -> bool {
        self.at_pair(Kind::Name, Kind::ColonEqual)
    }

    /// `named_expression`, in a place where `=` may rightly follow.
    pub(super) fn assignment_or_expression(&mut self) -> Option<ExprRef<'a>> {
        if !self.at_assignment_expression() {
            return self.expression().filter(|_| !self.at(Kind::ColonEqual));
        }
        let start = self.position;
        let target = self.name_expr(ExprContext::Store)?;
        self.advance();
        let value = self.expression()?;
        self.require_version(8, "Assignment expressions are")?;
        Some(self.expr(start, ExprKind::NamedExpr { target, value }))
    }

    /// ```text
    /// expression: disjunction ['if' disjunction 'else' expression] | lambdef
    /// ```
    pub(super) fn expression(&mut self) -> Option<ExprRef<'a>> {
        self.memoized(Memo::Expression, |p| {
            p.nested(|p| {
                p.diagnose(p.position, Self::invalid_expression);
                p.conditional()
            })
        })
    }

    pub(super) fn conditional(&mut self) -> Option<ExprRef<'a>> {
        if self.at(Kind::Lambda) {
            return self.lambda();
        }
        let start = self.position;
        let body = self.disjunction()?;
        let conditional = self.after(Kind::If, |p| {
            let test = p.disjunction()?;
            p.expect(Kind::Else)?;
            let orelse = p.expression()?;
            Some(p.expr(start, ExprKind::IfExp { test, body, orelse }))
        });
        conditional.or(Some(body))
    }

    /// ```text
    /// lambdef: 'lambda' [lambda_params] ':' expression
    /// ```
    #[inline(never)]
    fn lambda(&mut self) -> Option<ExprRef<'a>> {
        let start = self.advance();
        let args = self.parameters(Kind::Colon)?;
        self.expect(Kind::Colon)?;
        self.diagnose(start, Self::lambda_in_template);
        let body = self.expression()?;
        Some(self.expr(start, ExprKind::Lambda { args, body }))
    }

    pub(super) fn disjunction(&mut self) -> Option<ExprRef<'a>> {
        self.memoized(Memo::Disjunction, |p| p.operators(Level::Or))
    }

    pub(super) fn bitwise_or(&mut self) -> Option<ExprRef<'a>> {
        self.operators(Level::BitOr)
    }

    /// Parses, by precedence climbing, the rule for `lowest`:
    ///
    /// ```text
    /// disjunction: conjunction ('or' conjunction)*
    /// conjunction: inversion ('and' inversion)*
    /// inversion:   'not' inversion | comparison
    /// comparison:  bitwise_or (compare_op bitwise_or)*
    /// bitwise_or:  [bitwise_or '|'] bitwise_xor
    /// bitwise_xor: [bitwise_xor '^'] bitwise_and
    /// bitwise_and: [bitwise_and '&'] shift_expr
    /// shift_expr:  [shift_expr ('<<' | '>>')] sum
    /// sum:         [sum ('+' | '-')] term
    /// term:        [term ('*' | '/' | '//' | '%' | '@')] factor
    /// factor:      ('+' | '-' | '~') factor | power
    /// power:       await_primary ['**' factor]
    /// ```
    pub(super) fn operators(&mut self, lowest: Level) -> Option<ExprRef<'a>> {
        let start = self.position;
        let mut left = match self.peek() {
            Kind::Not if lowest <= Level::Not => self.unary(UnaryOperator::Not, Level::Not),
            Kind::Minus => self.unary(UnaryOperator::USub, Level::Unary),
            Kind::Plus => self.unary(UnaryOperator::UAdd, Level::Unary),
            Kind::Tilde => self.unary(UnaryOperator::Invert, Level::Unary),
            Kind::Await => self.await_primary(),
            _ => self.primary(),
        }?;
        loop {
            let end = self.position;
            let combined = match self.peek() {
                Kind::Or if lowest <= Level::Or => self.boolean(start, left, BoolOperator::Or, Level::And),
                Kind::And if lowest <= Level::And => self.boolean(start, left, BoolOperator::And, Level::Not),
                Kind::EqEqual
                | Kind::NotEqual
                | Kind::Less
                | Kind::LessEqual
                | Kind::Greater
                | Kind::GreaterEqual
                | Kind::In
                | Kind::Not
                | Kind::Is
                    if lowest <= Level::Comparison =>
                {
                    self.comparison(start, left)
                }
                kind => match binary_operator(kind) {
                    Some((op, level, right)) if lowest <= level => self.binary(start, left, op, right),
                    _ => return Some(left),
                },
            };
            let Some(combined) = combined else {
                self.position = end;
                return Some(left);
            };
            self.depth.add_link();
            left = combined;
        }
    }

    /// The operand after an operator.
    ///
    /// One that fails is remembered: the enclosing levels come to the same operator again, and parsing
    /// it once for each would take exponential time.
    fn operand(&mut self, level: Level) -> Option<ExprRef<'a>> {
        let start = self.position;
        if self.failed_operand == Some(start) {
            return None;
        }
        let operand = self.nested(|p| p.operators(level));
        if operand.is_none() {
            if level >= Level::Term {
                self.diagnose(start, Self::not_after_operator);
            }
            self.failed_operand = Some(start);
        }
        operand
    }

    #[inline(never)]
    fn unary(&mut self, op: UnaryOperator, level: Level) -> Option<ExprRef<'a>> {
        let start = self.advance();
        let operand = self.operand(level)?;
        Some(self.expr(start, ExprKind::UnaryOp { op, operand }))
    }

    #[inline(never)]
    fn binary(&mut self, start: usize, left: ExprRef<'a>, op: Operator, level: Level) -> Option<ExprRef<'a>> {
        self.advance();
        let right = self.operand(level)?;
        if op == Operator::MatMult {
            self.require_version(5, "The '@' operator is")?;
        }
        Some(self.expr(start, ExprKind::BinOp { left, op, right }))
    }

    #[inline(never)]
    fn boolean(&mut self, start: usize, first: ExprRef<'a>, op: BoolOperator, level: Level) -> Option<ExprRef<'a>> {
        let keyword = self.peek();
        let mut values = Items::from_slice(&[first]);
        while let Some(value) = self.after(keyword, |p| p.operand(level)) {
            values.push(value);
        }
        (values.len() > 1).then(|| self.expr(start, ExprKind::BoolOp { op, values: self.list(&values) }))
    }

    #[inline(never)]
    fn comparison(&mut self, start: usize, left: ExprRef<'a>) -> Option<ExprRef<'a>> {
        let (mut ops, mut comparators) = (Items::new(), Items::new());
        while let Some((op, right)) = self.attempt(|p| Some((p.compare_op()?, p.operand(Level::BitOr)?))) {
            ops.push(op);
            comparators.push(right);
        }
        let kind = ExprKind::Compare { left, ops: self.list(&ops), comparators: self.list(&comparators) };
        (!ops.is_empty()).then(|| self.expr(start, kind))
    }

    /// ```text
    /// compare_op: '==' | '!=' | '<=' | '<' | '>=' | '>' | 'not' 'in' | 'in' | 'is' 'not' | 'is'
    /// ```
    fn compare_op(&mut self) -> Option<CmpOperator> {
        let (op, length) = match self.peek() {
            Kind::EqEqual => (CmpOperator::Eq, 1),
            Kind::NotEqual => match (self.options.barry_as_flufl, self.text(self.position)) {
                (true, "!=") => return self.fail_at_next("with Barry as BDFL, use '<>' instead of '!='"),
                (false, "<>") => {
                    let message = "invalid syntax.  Maybe you meant '!=' instead of '<>'?";
                    return self.mistake(self.span(self.position), message);
                }
                _ => (CmpOperator::NotEq, 1),
            },
            Kind::Less => (CmpOperator::Lt, 1),
            Kind::LessEqual => (CmpOperator::LtE, 1),
            Kind::Greater => (CmpOperator::Gt, 1),
            Kind::GreaterEqual => (CmpOperator::GtE, 1),
            Kind::In => (CmpOperator::In, 1),
            Kind::Not if self.peek_second() == Kind::In => (CmpOperator::NotIn, 2),
            Kind::Is if self.peek_second() == Kind::Not => (CmpOperator::IsNot, 2),
            Kind::Is => (CmpOperator::Is, 1),
            _ => return None,
        };
        self.position += length;
        Some(op)
    }

    /// ```text
    /// await_primary: 'await' primary | primary
    /// ```
    fn await_primary(&mut self) -> Option<ExprRef<'a>> {
        let start = self.advance();
        let value = self.primary()?;
        self.require_version(5, "Await expressions are")?;
        Some(self.expr(start, ExprKind::Await { value }))
    }
}
