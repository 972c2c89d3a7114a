//! Rules that recognise common mistakes in order to name them. They run only in the second pass.
//!
//! Each records an error if it matches. Its result means nothing: `?` just leaves a rule that does not apply.

use super::Parser;
use super::expressions::Level;
use super::statements::augmented_operator;
use crate::ast::{CmpOperator, Comprehension, Constant, ExprContext, ExprKind, ExprRef, Span};
use crate::tokenizer::Kind;

const MEANT_COMPARISON: &str = "invalid syntax. Maybe you meant '==' or ':=' instead of '='?";
const BARE_GENERATOR: &str = "Generator expression must be parenthesized";

/// What error messages call an expression.
fn describe(expr: ExprRef) -> &'static str {
    match expr.kind {
        ExprKind::Attribute { .. } => "attribute",
        ExprKind::Subscript { .. } => "subscript",
        ExprKind::Starred { .. } => "starred",
        ExprKind::Name { .. } => "name",
        ExprKind::List { .. } => "list",
        ExprKind::Tuple { .. } => "tuple",
        ExprKind::Lambda { .. } => "lambda",
        ExprKind::Call { .. } => "function call",
        ExprKind::BoolOp { .. } | ExprKind::BinOp { .. } | ExprKind::UnaryOp { .. } => "expression",
        ExprKind::GeneratorExp { .. } => "generator expression",
        ExprKind::Yield { .. } | ExprKind::YieldFrom { .. } => "yield expression",
        ExprKind::Await { .. } => "await expression",
        ExprKind::ListComp { .. } => "list comprehension",
        ExprKind::SetComp { .. } => "set comprehension",
        ExprKind::DictComp { .. } => "dict comprehension",
        ExprKind::Dict { .. } => "dict literal",
        ExprKind::Set { .. } => "set display",
        ExprKind::JoinedStr { .. } | ExprKind::FormattedValue { .. } => "f-string expression",
        ExprKind::TemplateStr { .. } | ExprKind::Interpolation { .. } => "t-string expression",
        ExprKind::Constant { value: Constant::None, .. } => "None",
        ExprKind::Constant { value: Constant::Bool(true), .. } => "True",
        ExprKind::Constant { value: Constant::Bool(false), .. } => "False",
        ExprKind::Constant { value: Constant::Ellipsis, .. } => "ellipsis",
        ExprKind::Constant { .. } => "literal",
        ExprKind::Compare { .. } => "comparison",
        ExprKind::IfExp { .. } => "conditional expression",
        ExprKind::NamedExpr { .. } => "named expression",
        ExprKind::Slice { .. } => "slice",
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TargetOf {
    Assignment,
    Deletion,
    Loop,
}

/// The first part of `expr` that cannot be a target.
fn invalid_part<'a>(expr: ExprRef<'a>, owner: TargetOf) -> Option<ExprRef<'a>> {
    match expr.kind {
        ExprKind::Name { .. } | ExprKind::Attribute { .. } | ExprKind::Subscript { .. } => None,
        ExprKind::List { elts, .. } | ExprKind::Tuple { elts, .. } => {
            elts.iter().find_map(|elt| invalid_part(elt, owner))
        }
        ExprKind::Starred { value, .. } if owner != TargetOf::Deletion => invalid_part(value, owner),
        // Read as an expression, the `target in iterable` of a loop is a comparison.
        ExprKind::Compare { left, ops: [CmpOperator::In, ..], .. } if owner == TargetOf::Loop => {
            invalid_part(left, owner)
        }
        ExprKind::Compare { .. } if owner == TargetOf::Loop => None,
        _ => Some(expr),
    }
}

fn is_python2_statement(expr: ExprRef) -> bool {
    matches!(expr.kind, ExprKind::Name { id: "print" | "exec", .. })
}

/// The range from `element` to the last expression of its comprehension.
fn generator_span(element: ExprRef, clauses: &[Comprehension]) -> Span {
    let last = clauses.last().map_or(element, |clause| clause.ifs.last().copied().unwrap_or(clause.iter));
    element.span.to(last.span)
}

/// Mistakes in expressions.
impl<'a> Parser<'a> {
    /// Tries each of `rules` here.
    fn any_of(&mut self, rules: &[fn(&mut Self) -> Option<()>]) -> Option<()> {
        for &rule in rules {
            self.diagnose(self.position, rule);
        }
        None
    }

    /// `&(kinds)`
    fn require(&mut self, kinds: &[Kind]) -> Option<()> {
        self.at_any(kinds).then_some(())
    }

    /// `!(kinds)`
    fn forbid(&mut self, kinds: &[Kind]) -> Option<()> {
        (!self.at_any(kinds)).then_some(())
    }

    /// An expression in which no mistakes are looked for.
    fn plain_expression(&mut self) -> Option<ExprRef<'a>> {
        let diagnosing = std::mem::replace(&mut self.diagnosing, false);
        let expr = self.attempt(Self::conditional);
        self.diagnosing = diagnosing;
        expr
    }

    pub(super) fn invalid_expression(&mut self) -> Option<()> {
        self.any_of(&[
            Self::code_between_strings,
            Self::missing_comma,
            Self::unfinished_conditional,
            Self::statement_before_if,
            Self::python2_statement,
        ])
    }

    /// `"say "hello" twice"`
    fn code_between_strings(&mut self) -> Option<()> {
        self.expect(Kind::String)?;
        self.forbid(&[Kind::String])?;
        let mut span = self.plain_expression()?.span;
        while !self.at(Kind::String) {
            span = span.to(self.plain_expression()?.span);
        }
        self.fail(span, "invalid syntax. Is this intended to be part of the string?")
    }

    /// `[a b]`
    fn missing_comma(&mut self) -> Option<()> {
        let soft_keyword = ["_", "case", "match", "type"].iter().any(|word| self.at_soft_keyword(word));
        if self.at_pair(Kind::Name, Kind::String) || soft_keyword {
            return None;
        }
        let first = self.disjunction()?;
        let second = self.plain_expression()?;
        if is_python2_statement(first) || self.tokens[self.position - 1].brackets == 0 {
            return None;
        }
        self.fail(first.span.to(second.span), "invalid syntax. Perhaps you forgot a comma?")
    }

    /// `a if b` and `a if b else pass`
    fn unfinished_conditional(&mut self) -> Option<()> {
        let body = self.disjunction()?;
        self.expect(Kind::If)?;
        let test = self.disjunction()?;
        self.forbid(&[Kind::Colon])?;
        if !self.eat(Kind::Else) {
            return self.fail(body.span.to(test.span), "expected 'else' after 'if' expression");
        }
        self.attempt(Self::expression).is_none().then_some(())?;
        self.fail_at_next("expected expression after 'else', but statement is given")
    }

    /// `pass if a else b`
    pub(super) fn statement_before_if(&mut self) -> Option<()> {
        self.require(&[Kind::Pass, Kind::Break, Kind::Continue])?;
        let keyword = self.advance();
        self.expect(Kind::If)?;
        self.disjunction()?;
        self.expect(Kind::Else)?;
        self.nested(Self::simple_stmt)?;
        self.fail(self.span(keyword), "expected expression before 'if', but statement is given")
    }

    /// `print "hello"`
    fn python2_statement(&mut self) -> Option<()> {
        let name = self.name_expr(ExprContext::Load)?;
        let word = self.text(self.position - 1);
        if !is_python2_statement(name) {
            // What follows a stray word may hold a mistake that can be named.
            self.require(&[Kind::Name, Kind::String, Kind::LBrace])?;
            return self.star_expressions().map(drop);
        }
        self.forbid(&[Kind::LParen])?;
        let span = name.span.to(self.star_expressions()?.span);
        self.fail(span, format!("Missing parentheses in call to '{word}'. Did you mean {word}(...)?"))
    }

    /// `f"{lambda x: x}"`
    pub(super) fn lambda_in_template(&mut self) -> Option<()> {
        let start = self.advance();
        self.parameters(Kind::Colon)?;
        self.expect(Kind::Colon)?;
        let letter = match self.peek() {
            Kind::FStringMiddle => 'f',
            Kind::TStringMiddle => 't',
            _ => return None,
        };
        self.fail(
            self.span_from(start),
            format!("{letter}-string: lambda expressions are not allowed without parentheses"),
        )
    }

    /// `a + not b`
    pub(super) fn not_after_operator(&mut self) -> Option<()> {
        (self.tokens[self.position - 1].kind != Kind::DoubleStar).then_some(())?;
        let keyword = self.expect(Kind::Not)?;
        let operand = self.nested(|p| p.operators(Level::Not))?;
        self.fail(self.span(keyword).to(operand.span), "'not' after an operator must be parenthesized")
    }

    /// `(a.b := 1)` and `if a = 1:`
    pub(super) fn misplaced_assignment(&mut self) -> Option<()> {
        let start = self.position;
        let target = self.expression()?;
        if self.after(Kind::ColonEqual, Self::expression).is_some() {
            return self.fail(target.span, format!("cannot use assignment expressions with {}", describe(target)));
        }
        self.require(&[Kind::Equal])?;
        self.position = start;
        self.forbid(&[Kind::True, Kind::False, Kind::None])?;
        if self.at_any(&[Kind::LParen, Kind::LBracket]) {
            let atom = self.atom()?;
            self.position = start;
            let is_display =
                matches!(atom.kind, ExprKind::List { .. } | ExprKind::Tuple { .. } | ExprKind::GeneratorExp { .. });
            (!is_display || atom.span.col != self.span(start).col).then_some(())?;
        }
        let target = self.bitwise_or()?;
        let equal = self.expect(Kind::Equal)?;
        let value = self.bitwise_or()?;
        self.forbid(&[Kind::Equal, Kind::ColonEqual])?;
        if equal == start + 1 && matches!(target.kind, ExprKind::Name { .. }) {
            return self.fail(target.span.to(value.span), MEANT_COMPARISON);
        }
        self.fail(
            target.span,
            format!("cannot assign to {} here. Maybe you meant '==' instead of '='?", describe(target)),
        )
    }

    /// Mistakes inside the bracket that is here.
    pub(super) fn invalid_display(&mut self) -> Option<()> {
        let bracket = self.peek();
        self.advance();
        match bracket {
            Kind::LParen => self.any_of(&[Self::starred_group, Self::unpacking_in_comprehension]),
            Kind::LBracket => self.any_of(&[Self::unpacking_in_comprehension, Self::bare_comprehension_element]),
            _ => self.any_of(&[
                Self::unpacking_in_dict_comprehension,
                Self::unpacking_in_comprehension,
                Self::bare_comprehension_element,
            ]),
        }
    }

    /// `(*a)` and `(**a)`
    fn starred_group(&mut self) -> Option<()> {
        let (span, what) = match self.expect(Kind::DoubleStar) {
            Some(stars) => self.expression().map(|_| (self.span(stars), "double starred"))?,
            None => (self.starred_expression()?.span, "starred"),
        };
        self.expect(Kind::RParen)?;
        self.fail(span, format!("cannot use {what} expression here"))
    }

    /// `[*a for a in b]`
    pub(super) fn unpacking_in_comprehension(&mut self) -> Option<()> {
        let element = self.starred_expression()?;
        self.for_if_clauses()?;
        self.fail(element.span, "iterable unpacking cannot be used in comprehension")
    }

    /// `{**a for a in b}`
    fn unpacking_in_dict_comprehension(&mut self) -> Option<()> {
        let stars = self.expect(Kind::DoubleStar)?;
        self.bitwise_or()?;
        self.for_if_clauses()?;
        self.expect(Kind::RBrace)?;
        self.fail(self.span(stars), "dict unpacking cannot be used in dict comprehension")
    }

    /// `[a, b for a, b in c]`
    fn bare_comprehension_element(&mut self) -> Option<()> {
        let first = self.star_named_expression()?;
        self.require(&[Kind::Comma])?;
        let comma = self.span(self.position);
        let end = self.rest_of_list(first, Self::star_named_expression)[1..].last().map_or(comma, |last| last.span);
        self.for_if_clauses()?;
        self.fail(first.span.to(end), "did you forget parentheses around the comprehension target?")
    }

    /// `[a for a b]`
    pub(super) fn missing_in(&mut self) -> Option<()> {
        self.bare_tuple(Self::bitwise_or, ExprContext::Load)?;
        self.forbid(&[Kind::In])?;
        self.fail_at_furthest("'in' expected after for-loop variables")
    }

    /// `f(*)` and `f(*a=b)`
    pub(super) fn invalid_starred_expression(&mut self) -> Option<()> {
        let star = self.expect(Kind::Star)?;
        if self.expression().is_none() {
            return self.fail_at_furthest("Invalid star expression");
        }
        let value = self.after(Kind::Equal, Self::expression)?;
        self.fail(self.span(star).to(value.span), "cannot assign to iterable argument unpacking")
    }

    /// `f(None=1)`, `f(a.b=1)`, `f(a=)`, `f(a=b for b in c)` and `f(**a=b)`
    pub(super) fn invalid_keyword_argument(&mut self) -> Option<()> {
        let start = self.position;
        if self.eat(Kind::DoubleStar) {
            self.expression()?;
            let value = self.after(Kind::Equal, Self::expression)?;
            return self.fail(self.span(start).to(value.span), "cannot assign to keyword argument unpacking");
        }
        if self.at_pair(Kind::Name, Kind::Equal) {
            self.position += 2;
            let span = self.span_from(start);
            if self.at_any(&[Kind::Comma, Kind::RParen]) {
                return self.fail(span, "expected argument value expression");
            }
            self.expression()?;
            self.for_if_clauses()?;
            return self.fail(span, MEANT_COMPARISON);
        }
        let name = self.expression()?;
        let equal = self.expect(Kind::Equal)?;
        let span = name.span.to(self.span(equal));
        if equal == start + 1 && matches!(self.tokens[start].kind, Kind::True | Kind::False | Kind::None) {
            return self.fail(span, format!("cannot assign to {}", describe(name)));
        }
        self.fail(span, "expression cannot contain assignment, perhaps you meant \"==\"?")
    }

    /// Arguments in the wrong order, and a generator that is not the only argument.
    pub(super) fn invalid_arguments(&mut self) -> Option<()> {
        let arguments = self.args()?;
        if let Some(clauses) = self.attempt(Self::for_if_clauses) {
            let (element, earlier) = arguments.positional.split_last()?;
            let is_starred = matches!(element.kind, ExprKind::Starred { .. });
            (!earlier.is_empty() || (!is_starred && self.eat(Kind::Comma))).then_some(())?;
            return self.fail(generator_span(element, clauses), BARE_GENERATOR);
        }
        let comma = self.expect(Kind::Comma)?;
        let unpacks_mapping = arguments.keywords.iter().any(|keyword| keyword.arg.is_none());
        if unpacks_mapping && self.at(Kind::Star) {
            self.separated(|p| p.starred_expression().filter(|_| !p.at(Kind::Equal)))?;
            return self.fail_from(self.span(comma), "iterable argument unpacking follows keyword argument unpacking");
        }
        if let Some((element, clauses)) = self.attempt(|p| Some((p.expression()?, p.for_if_clauses()?))) {
            return self.fail(generator_span(element, clauses), BARE_GENERATOR);
        }
        self.args()?;
        let unpacking = if unpacks_mapping { " unpacking" } else { "" };
        self.fail_at_furthest(format!("positional argument follows keyword argument{unpacking}"))
    }
}

/// Mistakes in statements.
impl<'a> Parser<'a> {
    fn invalid_target(&mut self, target: ExprRef<'a>, owner: TargetOf) -> Option<()> {
        let part = invalid_part(target, owner)?;
        let verb = if owner == TargetOf::Deletion { "delete" } else { "assign to" };
        self.fail(part.span, format!("cannot {verb} {}", describe(part)))
    }

    pub(super) fn invalid_for_target(&mut self) -> Option<()> {
        let target = self.star_expressions()?;
        self.invalid_target(target, TargetOf::Loop)
    }

    pub(super) fn invalid_del_target(&mut self) -> Option<()> {
        let target = self.star_expressions()?;
        self.invalid_target(target, TargetOf::Deletion)
    }

    pub(super) fn invalid_with_target(&mut self) -> Option<()> {
        let target = self.after(Kind::As, Self::expression)?;
        self.require(&[Kind::Comma, Kind::RParen, Kind::Colon])?;
        self.invalid_target(target, TargetOf::Assignment)
    }

    pub(super) fn invalid_pattern_target(&mut self) -> Option<()> {
        self.expect(Kind::As)?;
        if self.at_soft_keyword("_") {
            return self.fail_at_next("cannot use '_' as a target");
        }
        let target = self.expression()?;
        self.fail(target.span, format!("cannot use {} as pattern target", describe(target)))
    }

    pub(super) fn invalid_import_target(&mut self) -> Option<()> {
        self.expect(Kind::As)?;
        if self.at(Kind::Name)
            && matches!(self.peek_second(), Kind::Comma | Kind::RParen | Kind::Semicolon | Kind::Newline)
        {
            return None;
        }
        let target = self.expression()?;
        self.fail(target.span, format!("cannot use {} as import target", describe(target)))
    }

    pub(super) fn invalid_assignment(&mut self) -> Option<()> {
        self.any_of(&[Self::invalid_annotated_target, Self::invalid_assigned_target, Self::invalid_augmented_target])
    }

    /// `a, b: int` and `f(): int`
    fn invalid_annotated_target(&mut self) -> Option<()> {
        let first = self.star_named_expression()?;
        let has_comma = self.at(Kind::Comma);
        self.rest_of_list(first, Self::star_named_expression);
        self.after(Kind::Colon, Self::expression)?;
        let message = match first.kind {
            _ if has_comma => "only single target (not tuple) can be annotated",
            ExprKind::Tuple { .. } => "only single target (not tuple) can be annotated",
            ExprKind::List { .. } => "only single target (not list) can be annotated",
            ExprKind::Starred { .. } => return None,
            _ => "illegal target for annotation",
        };
        self.fail(first.span, message)
    }

    /// `a = f() = 1`
    fn invalid_assigned_target(&mut self) -> Option<()> {
        loop {
            let is_yield = self.at(Kind::Yield);
            let target = self.annotated_rhs()?;
            self.expect(Kind::Equal)?;
            if is_yield {
                return self.fail(target.span, "assignment to yield expression not possible");
            }
            self.invalid_target(target, TargetOf::Assignment);
        }
    }

    /// `a, b += 1`
    fn invalid_augmented_target(&mut self) -> Option<()> {
        let target = self.star_expressions()?;
        augmented_operator(self.peek())?;
        self.advance();
        self.annotated_rhs()?;
        self.fail(target.span, format!("'{}' is an illegal expression for augmented assignment", describe(target)))
    }

    pub(super) fn missing_import_names(&mut self) -> Option<()> {
        let newline = self.expect(Kind::Newline)?;
        self.fail_from(self.span(newline), "Expected one or more names after 'import'")
    }

    /// `import a from b`
    pub(super) fn reversed_import(&mut self) -> Option<()> {
        let keyword = self.advance();
        self.separated(Self::dotted_name)?;
        self.after(Kind::From, Self::dotted_name)?;
        self.fail_from(self.span(keyword), "Did you mean to use 'from ... import ...' instead?")
    }

    /// `except*` after `except`, or the reverse.
    pub(super) fn mixed_handlers(&mut self) -> Option<()> {
        let keyword = self.advance();
        self.eat(Kind::Star);
        let span = self.span_from(keyword);
        if self.attempt(Self::expression).is_some() {
            self.after(Kind::As, Self::name);
        }
        self.expect(Kind::Colon)?;
        self.fail(span, "cannot have both 'except' and 'except*' on the same 'try'")
    }

    /// `except*:`, `except A, B as e:` and `except A as e.f:`
    pub(super) fn invalid_handler(&mut self) -> Option<()> {
        self.advance();
        let star = if self.eat(Kind::Star) { "*" } else { "" };
        if !star.is_empty() && self.at_any(&[Kind::Newline, Kind::Colon]) {
            return self.fail_at_furthest("expected one or more exception types");
        }
        let first = self.expression()?;
        if self.after(Kind::Comma, Self::expressions).is_some() {
            self.after(Kind::As, Self::name)?;
            self.expect(Kind::Colon)?;
            return self.fail_from(first.span, "multiple exception types must be parenthesized when using 'as'");
        }
        self.expect(Kind::As)?;
        (!self.at_pair(Kind::Name, Kind::Colon)).then_some(())?;
        let target = self.expression()?;
        self.expect(Kind::Colon)?;
        self.fail(target.span, format!("cannot use except{star} statement with {}", describe(target)))
    }
}
