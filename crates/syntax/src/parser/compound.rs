//! The grammar of the statements that contain blocks.

use super::Parser;
use super::calls::CallArguments;
use super::cursor::Items;
use crate::ast::{Block, ExceptHandler, ExprContext, ExprKind, Exprs, MatchCase, Stmt, StmtKind, Text, WithItem};
use crate::tokenizer::Kind;

impl<'a> Parser<'a> {
    /// ```text
    /// compound_stmt: function_def | class_def | if_stmt | while_stmt | for_stmt | with_stmt | try_stmt | match_stmt
    /// ```
    pub(super) fn compound_stmt(&mut self) -> Option<Stmt<'a>> {
        let decorators = self.decorators()?;
        let start = self.position;
        let is_async = self.eat(Kind::Async);
        let kind = match self.peek() {
            Kind::Def => self.function_def(decorators, is_async),
            Kind::Class if !is_async => self.class_def(decorators),
            _ if !decorators.is_empty() => None,
            Kind::For => self.for_stmt(is_async),
            Kind::With => self.with_stmt(is_async),
            _ if is_async => None,
            Kind::If => return self.if_stmt(),
            Kind::While => self.while_stmt(),
            Kind::Try => self.try_stmt(),
            Kind::Name if self.at_soft_keyword("match") => self.match_stmt(),
            _ => None,
        }?;
        Some(Stmt { kind, span: self.block_span_from(start) })
    }

    /// ```text
    /// decorators: ('@' named_expression NEWLINE)*
    /// ```
    fn decorators(&mut self) -> Option<Exprs<'a>> {
        let mut decorators = Items::new();
        while self.eat(Kind::At) {
            decorators.push(self.named_expression()?);
            self.expect(Kind::Newline)?;
        }
        Some(self.list(&decorators))
    }

    /// The `':'` that ends the header of the clause that starts with token `keyword`.
    fn colon(&mut self, keyword: usize) -> Option<()> {
        if self.eat(Kind::Colon) {
            return Some(());
        }
        let at_newline = self.at(Kind::Newline);
        match self.tokens[keyword].kind {
            Kind::Else | Kind::Try | Kind::Finally => self.fail_at_next("expected ':'"),
            Kind::Def if self.diagnosing => self.fail_at_next("expected ':'"),
            _ if self.diagnosing && at_newline => self.fail_at_furthest("expected ':'"),
            _ => None,
        }
    }

    /// `NEWLINE INDENT`
    fn indent(&mut self, keyword: usize) -> Option<()> {
        self.expect(Kind::Newline)?;
        if self.eat(Kind::Indent) {
            return Some(());
        }
        if self.diagnosing {
            let clause = match self.tokens[keyword].kind {
                Kind::Def => "function definition".to_owned(),
                Kind::Class => "class definition".to_owned(),
                Kind::Except if self.tokens[keyword + 1].kind == Kind::Star => "'except*' statement".to_owned(),
                _ => format!("'{}' statement", self.text(keyword)),
            };
            let message = format!("expected an indented block after {clause} on line {}", self.span(keyword).line);
            self.record(|p| p.indentation_error(message));
        }
        None
    }

    /// ```text
    /// block: NEWLINE INDENT statement+ DEDENT | simple_stmts
    /// ```
    fn block(&mut self, keyword: usize) -> Option<Block<'a>> {
        if !self.at(Kind::Newline) {
            return self.simple_stmts();
        }
        self.indent(keyword)?;
        let body = self.nested(|p| p.statements(Kind::Dedent)).filter(|body| !body.is_empty())?;
        self.advance();
        Some(body)
    }

    /// `':' block`
    fn suite(&mut self, keyword: usize) -> Option<Block<'a>> {
        self.colon(keyword)?;
        self.block(keyword)
    }

    /// `['else' ':' block]` or `['finally' ':' block]`
    fn optional_clause(&mut self, kind: Kind) -> Option<Block<'a>> {
        let Some(keyword) = self.expect(kind) else { return Some(&[]) };
        let body = self.suite(keyword)?;
        if self.diagnosing && kind == Kind::Else && self.at(Kind::Elif) {
            return self.fail_at_furthest("'elif' block follows an 'else' block");
        }
        Some(body)
    }

    /// ```text
    /// function_def: [decorators] ['async'] 'def' NAME [type_params] '(' [params] ')' ['->' expression] ':'
    ///     [func_type_comment] block
    /// ```
    fn function_def(&mut self, decorator_list: Exprs<'a>, is_async: bool) -> Option<StmtKind<'a>> {
        let keyword = self.advance();
        let name = self.name()?;
        let type_params = self.type_params();
        if !self.eat(Kind::LParen) {
            return if self.diagnosing { self.fail_at_next("expected '('") } else { None };
        }
        let args = self.parameters(Kind::RParen)?;
        self.expect(Kind::RParen)?;
        let returns = self.after(Kind::Arrow, Self::expression);
        self.colon(keyword)?;
        let type_comment = self.func_type_comment();
        let body = self.block(keyword)?;
        if !is_async {
            return Some(StmtKind::FunctionDef {
                name,
                args,
                body,
                decorator_list,
                returns,
                type_comment,
                type_params,
            });
        }
        self.require_version(5, "Async functions are")?;
        Some(StmtKind::AsyncFunctionDef { name, args, body, decorator_list, returns, type_comment, type_params })
    }

    /// ```text
    /// func_type_comment: NEWLINE TYPE_COMMENT &(NEWLINE INDENT) | TYPE_COMMENT
    /// ```
    fn func_type_comment(&mut self) -> Option<Text<'a>> {
        let own_line = |p: &mut Self| {
            p.after(Kind::Newline, |p| p.type_comment().filter(|_| p.at_pair(Kind::Newline, Kind::Indent)))
        };
        let Some(comment) = self.type_comment() else { return own_line(self) };
        if self.diagnosing && own_line(self).is_some() {
            return self.fail_at_furthest("Cannot have two type comments on def");
        }
        Some(comment)
    }

    /// ```text
    /// class_def: [decorators] 'class' NAME [type_params] ['(' [arguments] ')'] ':' block
    /// ```
    fn class_def(&mut self, decorator_list: Exprs<'a>) -> Option<StmtKind<'a>> {
        let keyword = self.advance();
        let name = self.name()?;
        let type_params = self.type_params();
        let CallArguments { positional: bases, keywords } = self.attempt(|p| p.arguments(false)).unwrap_or_default();
        Some(StmtKind::ClassDef { name, bases, keywords, body: self.suite(keyword)?, decorator_list, type_params })
    }

    /// ```text
    /// if_stmt: 'if' named_expression ':' block ('elif' named_expression ':' block)* [else_block]
    /// ```
    fn if_stmt(&mut self) -> Option<Stmt<'a>> {
        let mut branches = Items::new();
        loop {
            let keyword = self.advance();
            branches.push((keyword, self.named_expression()?, self.suite(keyword)?));
            if !self.at(Kind::Elif) {
                break;
            }
            self.depth.add_elif();
        }
        let mut orelse = self.optional_clause(Kind::Else)?;
        loop {
            let (keyword, test, body) = branches.pop()?;
            let statement = Stmt { kind: StmtKind::If { test, body, orelse }, span: self.block_span_from(keyword) };
            if branches.is_empty() {
                return Some(statement);
            }
            orelse = self.list(&[statement]);
        }
    }

    /// ```text
    /// while_stmt: 'while' named_expression ':' block [else_block]
    /// ```
    fn while_stmt(&mut self) -> Option<StmtKind<'a>> {
        let keyword = self.advance();
        let test = self.named_expression()?;
        Some(StmtKind::While { test, body: self.suite(keyword)?, orelse: self.optional_clause(Kind::Else)? })
    }

    /// ```text
    /// for_stmt: ['async'] 'for' star_targets 'in' ~ star_expressions ':' [TYPE_COMMENT] block [else_block]
    /// ```
    fn for_stmt(&mut self, is_async: bool) -> Option<StmtKind<'a>> {
        let keyword = self.advance();
        let Some(target) = self.star_targets().filter(|_| self.eat(Kind::In)) else {
            self.diagnose(keyword + 1, Self::invalid_for_target);
            return None;
        };
        let iter = self.star_expressions()?;
        self.colon(keyword)?;
        let type_comment = self.type_comment();
        let body = self.block(keyword)?;
        let orelse = self.optional_clause(Kind::Else)?;
        if !is_async {
            return Some(StmtKind::For { target, iter, body, orelse, type_comment });
        }
        self.require_version(5, "Async for loops are")?;
        Some(StmtKind::AsyncFor { target, iter, body, orelse, type_comment })
    }

    /// ```text
    /// with_stmt: ['async'] 'with' ('(' ','.with_item+ [','] ')' | ','.with_item+) ':' [TYPE_COMMENT] block
    /// ```
    fn with_stmt(&mut self, is_async: bool) -> Option<StmtKind<'a>> {
        let keyword = self.advance();
        let parenthesized = self.after(Kind::LParen, |p| {
            let first = p.with_item()?;
            let items = p.rest_of_list(first, Self::with_item);
            (p.eat(Kind::RParen) && p.at_any(&[Kind::Colon, Kind::Newline])).then_some(items)
        });
        let items = parenthesized.or_else(|| self.separated(Self::with_item))?;
        self.colon(keyword)?;
        let type_comment = self.type_comment();
        let body = self.block(keyword)?;
        if !is_async {
            return Some(StmtKind::With { items, body, type_comment });
        }
        self.require_version(5, "Async with statements are")?;
        Some(StmtKind::AsyncWith { items, body, type_comment })
    }

    /// ```text
    /// with_item: expression ['as' star_target &(',' | ')' | ':')]
    /// ```
    fn with_item(&mut self) -> Option<WithItem<'a>> {
        let context_expr = self.expression()?;
        let ends = [Kind::Comma, Kind::RParen, Kind::Colon, Kind::Newline];
        let optional_vars = self.after(Kind::As, |p| p.star_target().filter(|_| p.at_any(&ends)));
        self.diagnose(self.position, Self::invalid_with_target);
        Some(WithItem { context_expr, optional_vars })
    }

    /// ```text
    /// try_stmt: 'try' ':' block finally_block
    ///     | 'try' ':' block (except_block+ | except_star_block+) [else_block] [finally_block]
    /// ```
    fn try_stmt(&mut self) -> Option<StmtKind<'a>> {
        let keyword = self.advance();
        let body = self.suite(keyword)?;
        if !self.at_any(&[Kind::Except, Kind::Finally]) {
            return if self.diagnosing { self.fail_at_furthest("expected 'except' or 'finally' block") } else { None };
        }
        let star = self.at_pair(Kind::Except, Kind::Star);
        let mut handlers = Vec::new();
        while self.at(Kind::Except) {
            if star != (self.peek_second() == Kind::Star) {
                self.diagnose(self.position, Self::mixed_handlers);
                return None;
            }
            handlers.push(self.except_block(star)?);
        }
        let handlers = self.list(&handlers);
        let orelse = self.optional_clause(Kind::Else)?;
        let finalbody = self.optional_clause(Kind::Finally)?;
        if !star {
            return Some(StmtKind::Try { body, handlers, orelse, finalbody });
        }
        self.require_version(11, "Except* expressions are")?;
        Some(StmtKind::TryStar { body, handlers, orelse, finalbody })
    }

    /// ```text
    /// except_block:      'except' [expression ['as' NAME] | expressions] ':' block
    /// except_star_block: 'except' '*' (expression ['as' NAME] | expressions) ':' block
    /// ```
    fn except_block(&mut self, star: bool) -> Option<ExceptHandler<'a>> {
        let keyword = self.advance();
        self.position += usize::from(star);
        self.diagnose(keyword, Self::invalid_handler);
        let (mut r#type, mut name) = (None, None);
        if star || !self.at_any(&[Kind::Colon, Kind::Newline]) {
            let start = self.position;
            let first = self.expression()?;
            if self.at(Kind::Comma) {
                let elts = self.rest_of_list(first, Self::expression);
                r#type = Some(self.expr(start, ExprKind::Tuple { elts, ctx: ExprContext::Load }));
                self.at(Kind::Colon).then_some(())?;
                let clause = if star { "except*" } else { "except" };
                self.require_version(14, &format!("{clause} expressions without parentheses are"))?;
            } else {
                r#type = Some(first);
                name = self.after(Kind::As, Self::name);
            }
        }
        let body = self.suite(keyword)?;
        Some(ExceptHandler { r#type, name, body, span: self.block_span_from(keyword) })
    }

    /// ```text
    /// match_stmt:   "match" subject_expr ':' NEWLINE INDENT case_block+ DEDENT
    /// subject_expr: star_named_expression ',' [star_named_expressions] | named_expression
    /// ```
    fn match_stmt(&mut self) -> Option<StmtKind<'a>> {
        let keyword = self.advance();
        let subject = self.bare_tuple(Self::star_named_expression, ExprContext::Load)?;
        if matches!(subject.kind, ExprKind::Starred { .. }) {
            return None;
        }
        self.colon(keyword)?;
        self.indent(keyword)?;
        let mut cases = vec![self.case_block()?];
        while !self.eat(Kind::Dedent) {
            cases.push(self.case_block()?);
        }
        self.require_version(10, "Pattern matching is")?;
        Some(StmtKind::Match { subject, cases: self.list(&cases) })
    }

    /// ```text
    /// case_block: "case" patterns ['if' named_expression] ':' block
    /// ```
    fn case_block(&mut self) -> Option<MatchCase<'a>> {
        let keyword = self.at_soft_keyword("case").then(|| self.advance())?;
        let pattern = self.arena.alloc(self.patterns()?);
        let guard = self.after(Kind::If, Self::named_expression);
        Some(MatchCase { pattern, guard, body: self.suite(keyword)? })
    }
}
