//! The grammar of sequences of statements, and of the simple statements.

use super::Parser;
use super::cursor::Items;
use crate::ast::{Alias, Block, ExprContext, ExprRef, Identifier, Operator, Stmt, StmtKind};
use crate::tokenizer::Kind;

/// The operator of an augmented assignment.
pub(super) fn augmented_operator(kind: Kind) -> Option<Operator> {
    Some(match kind {
        Kind::PlusEqual => Operator::Add,
        Kind::MinusEqual => Operator::Sub,
        Kind::StarEqual => Operator::Mult,
        Kind::AtEqual => Operator::MatMult,
        Kind::SlashEqual => Operator::Div,
        Kind::PercentEqual => Operator::Mod,
        Kind::AmpersandEqual => Operator::BitAnd,
        Kind::PipeEqual => Operator::BitOr,
        Kind::CaretEqual => Operator::BitXor,
        Kind::LeftShiftEqual => Operator::LShift,
        Kind::RightShiftEqual => Operator::RShift,
        Kind::DoubleStarEqual => Operator::Pow,
        Kind::DoubleSlashEqual => Operator::FloorDiv,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    /// `statement* &end`, where
    ///
    /// ```text
    /// statement: compound_stmt | simple_stmts
    /// ```
    pub(super) fn statements(&mut self, end: Kind) -> Option<Block<'a>> {
        let first = self.pending_statements.len();
        while !self.at(end) {
            self.depth.begin_statement();
            match self.attempt(Self::compound_stmt) {
                Some(statement) => {
                    if self.diagnosing {
                        self.last_statement = self.last_statement.max((statement.span.line, statement.span.col));
                    }
                    self.pending_statements.push(statement);
                }
                None => self.push_simple_stmts()?,
            }
        }
        Some(self.finish_block(first))
    }

    pub(super) fn interactive_statement(&mut self) -> Option<Block<'a>> {
        match self.attempt(Self::compound_stmt) {
            Some(statement) => self.eat(Kind::Newline).then(|| self.list(&[statement])),
            None => self.simple_stmts(),
        }
    }

    /// ```text
    /// simple_stmts: ';'.simple_stmt+ [';'] NEWLINE
    /// ```
    pub(super) fn simple_stmts(&mut self) -> Option<Block<'a>> {
        let first = self.pending_statements.len();
        self.push_simple_stmts()?;
        Some(self.finish_block(first))
    }

    fn push_simple_stmts(&mut self) -> Option<()> {
        loop {
            let start = self.position;
            let kind = self.simple_stmt()?;
            self.pending_statements.push(Stmt { kind, span: self.span_from(start) });
            if !self.eat(Kind::Semicolon) || self.at(Kind::Newline) {
                return self.expect(Kind::Newline).map(drop);
            }
        }
    }

    fn finish_block(&mut self, first: usize) -> Block<'a> {
        let block = self.list(&self.pending_statements[first..]);
        self.pending_statements.truncate(first);
        block
    }

    /// ```text
    /// simple_stmt: assignment | type_alias | annotated_rhs | import_name | import_from | del_stmt
    ///     | 'return' [star_expressions]
    ///     | 'raise' [expression ['from' expression]]
    ///     | 'assert' expression [',' expression]
    ///     | 'global' ','.NAME+ | 'nonlocal' ','.NAME+
    ///     | 'pass' | 'break' | 'continue'
    /// ```
    pub(super) fn simple_stmt(&mut self) -> Option<StmtKind<'a>> {
        let rule: fn(&mut Self) -> Option<StmtKind<'a>> = match self.peek() {
            Kind::Return => |p| Some(StmtKind::Return { value: p.attempt(Self::star_expressions) }),
            Kind::Raise => |p| {
                let exc = p.attempt(Self::expression);
                Some(StmtKind::Raise { exc, cause: exc.and_then(|_| p.after(Kind::From, Self::expression)) })
            },
            Kind::Assert => {
                |p| Some(StmtKind::Assert { test: p.expression()?, msg: p.after(Kind::Comma, Self::expression) })
            }
            Kind::Global => |p| Some(StmtKind::Global { names: p.separated(Self::name)? }),
            Kind::Nonlocal => |p| Some(StmtKind::Nonlocal { names: p.separated(Self::name)? }),
            Kind::Pass => |p| p.bare_keyword(StmtKind::Pass),
            Kind::Break => |p| p.bare_keyword(StmtKind::Break),
            Kind::Continue => |p| p.bare_keyword(StmtKind::Continue),
            Kind::Import => Self::import_name,
            Kind::From => Self::import_from,
            Kind::Del => Self::del_stmt,
            _ if self.at_soft_keyword("type") && self.peek_second() == Kind::Name => Self::type_alias,
            _ => return self.assignment_or_expression_stmt(),
        };
        self.advance();
        rule(self)
    }

    fn bare_keyword(&mut self, kind: StmtKind<'a>) -> Option<StmtKind<'a>> {
        self.diagnose(self.position - 1, Self::statement_before_if);
        Some(kind)
    }

    fn assignment_or_expression_stmt(&mut self) -> Option<StmtKind<'a>> {
        let start = self.position;
        let value = self.annotated_rhs();
        if let Some(assignment) = value.and_then(|first| self.attempt(|p| p.assignment(start, first))) {
            return Some(assignment);
        }
        self.diagnose(start, Self::invalid_assignment);
        Some(StmtKind::Expr { value: value? })
    }

    /// Continues from `first`, the expression at token `start`:
    ///
    /// ```text
    /// assignment: single_target ':' expression ['=' annotated_rhs]
    ///     | (star_targets '=')+ annotated_rhs !'=' [TYPE_COMMENT]
    ///     | single_target augassign ~ annotated_rhs
    /// ```
    fn assignment(&mut self, start: usize, first: ExprRef<'a>) -> Option<StmtKind<'a>> {
        match self.peek() {
            Kind::Equal => {
                let mut targets = Items::new();
                let mut value = first;
                while self.at(Kind::Equal) {
                    targets.push(self.target(value, ExprContext::Store)?);
                    self.advance();
                    value = self.annotated_rhs()?;
                }
                Some(StmtKind::Assign { targets: self.list(&targets), value, type_comment: self.type_comment() })
            }
            Kind::Colon => {
                let target = self.single_target(first)?;
                let simple = self.advance() == start + 1;
                let annotation = self.expression()?;
                let value = self.after(Kind::Equal, Self::annotated_rhs);
                self.require_version(6, "Variable annotation syntax is")?;
                Some(StmtKind::AnnAssign { target, annotation, value, simple })
            }
            kind => {
                let op = augmented_operator(kind)?;
                let target = self.single_target(first)?;
                self.advance();
                let value = self.annotated_rhs()?;
                if op == Operator::MatMult {
                    self.require_version(5, "The '@' operator is")?;
                }
                Some(StmtKind::AugAssign { target, op, value })
            }
        }
    }

    /// ```text
    /// type_alias: "type" NAME [type_params] '=' expression
    /// ```
    fn type_alias(&mut self) -> Option<StmtKind<'a>> {
        let name = self.name_expr(ExprContext::Store)?;
        let type_params = self.type_params();
        self.expect(Kind::Equal)?;
        let value = self.expression()?;
        self.require_version(12, "Type statement is")?;
        Some(StmtKind::TypeAlias { name, type_params, value })
    }

    /// ```text
    /// del_stmt: 'del' ','.del_target+ [','] &(';' | NEWLINE)
    /// ```
    fn del_stmt(&mut self) -> Option<StmtKind<'a>> {
        let start = self.position;
        if let Some(first) = self.del_target() {
            let targets = self.rest_of_list(first, Self::del_target);
            if self.at_any(&[Kind::Semicolon, Kind::Newline]) {
                return Some(StmtKind::Delete { targets });
            }
        }
        self.diagnose(start, Self::invalid_del_target);
        None
    }

    /// ```text
    /// import_name: 'import' ','.(dotted_name ['as' NAME])+
    /// ```
    fn import_name(&mut self) -> Option<StmtKind<'a>> {
        self.diagnose(self.position, Self::missing_import_names);
        self.diagnose(self.position - 1, Self::reversed_import);
        Some(StmtKind::Import { names: self.separated(|p| p.alias(Self::dotted_name))? })
    }

    /// ```text
    /// import_from: 'from' ('.' | '...')* dotted_name 'import' import_from_targets
    ///     | 'from' ('.' | '...')+ 'import' import_from_targets
    /// ```
    fn import_from(&mut self) -> Option<StmtKind<'a>> {
        let mut level = 0;
        while let Some(dots) = self.expect(Kind::Dot).or_else(|| self.expect(Kind::Ellipsis)) {
            level += self.text(dots).len() as i32;
        }
        let module = if level > 0 && self.at(Kind::Import) { None } else { Some(self.dotted_name()?) };
        self.expect(Kind::Import)?;
        let names = self.import_from_targets()?;
        if level == 0 && module == Some("__future__") {
            self.options.barry_as_flufl |= names.iter().any(|alias| alias.name == "barry_as_FLUFL");
        }
        Some(StmtKind::ImportFrom { module, names, level: Some(level) })
    }

    /// ```text
    /// import_from_targets: '(' ','.(NAME ['as' NAME])+ [','] ')' | ','.(NAME ['as' NAME])+ !',' | '*'
    /// ```
    fn import_from_targets(&mut self) -> Option<&'a [Alias<'a>]> {
        if let Some(star) = self.expect(Kind::Star) {
            return Some(self.list(&[Alias { name: "*", asname: None, span: self.span(star) }]));
        }
        self.diagnose(self.position, Self::missing_import_names);
        let parenthesized = self.eat(Kind::LParen);
        let names = self.separated(|p| p.alias(Self::name))?;
        let trailing_comma = self.eat(Kind::Comma);
        if parenthesized {
            self.expect(Kind::RParen)?;
        } else if trailing_comma && self.diagnosing && self.at(Kind::Newline) {
            return self.fail_at_furthest("trailing comma not allowed without surrounding parentheses");
        }
        (parenthesized || !trailing_comma).then_some(names)
    }

    fn alias(&mut self, name: fn(&mut Self) -> Option<Identifier<'a>>) -> Option<Alias<'a>> {
        let start = self.position;
        let name = name(self)?;
        self.diagnose(self.position, Self::invalid_import_target);
        let asname = self.after(Kind::As, Self::name);
        Some(Alias { name, asname, span: self.span_from(start) })
    }

    /// ```text
    /// dotted_name: '.'.NAME+
    /// ```
    pub(super) fn dotted_name(&mut self) -> Option<Identifier<'a>> {
        let mut parts = Items::from_slice(&[self.name()?]);
        while let Some(part) = self.after(Kind::Dot, Self::name) {
            parts.push(part);
        }
        Some(if let [name] = parts[..] { name } else { self.arena.alloc_str(&parts.join(".")) })
    }
}
