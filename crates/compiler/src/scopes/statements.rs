//! Records the names that statements and patterns use.

use krait_syntax::ast::{
    Alias, Arg, Arguments, Block, ExprContext, ExprKind, ExprRef, Pattern, PatternKind, Span, Stmt, StmtKind,
    TypeParam, TypeParamKind,
};

use super::collect::{Collector, Context, check_target};
use super::{CLASS_DICT, CONDITIONAL_ANNOTATIONS, Key, Role, ScopeId, ScopeKind, Usage};
use crate::Result;
use crate::diagnostics::error;

impl<'a> Collector<'a, '_, '_> {
    pub fn statements(&mut self, body: Block<'a>) -> Result {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    /// Visits statements that might not run.
    fn branch(&mut self, body: Block<'a>) -> Result {
        self.branch_with(self.context.in_finally, body)
    }

    fn branch_with(&mut self, in_finally: bool, body: Block<'a>) -> Result {
        self.in_context(Context { in_conditional: true, in_finally, ..self.context }, |this| this.statements(body))
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> Result {
        let span = statement.span;
        self.diagnostics.stack.check(span)?;
        match statement.kind {
            StmtKind::FunctionDef { .. } | StmtKind::AsyncFunctionDef { .. } => self.function(statement),
            StmtKind::ClassDef { .. } => self.class(statement),
            StmtKind::TypeAlias { name, type_params, value } => self.type_alias(statement, name, type_params, value),
            StmtKind::Return { value } => {
                self.check_finally("return", span);
                self.optional(value)
            }
            StmtKind::Break => {
                self.check_finally("break", span);
                Ok(())
            }
            StmtKind::Continue => {
                self.check_finally("continue", span);
                Ok(())
            }
            StmtKind::Pass => Ok(()),
            StmtKind::Expr { value } => self.expression(value),
            StmtKind::Delete { targets } => self.expressions(targets),
            StmtKind::Assign { targets, value, .. } => {
                self.expressions(targets)?;
                self.expression(value)
            }
            StmtKind::AugAssign { target, value, .. } => self.expressions(&[target, value]),
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                self.annotated_target(target, simple, value.is_some(), span)?;
                self.variable_annotation(annotation)?;
                self.optional(value)
            }
            StmtKind::For { target, iter, body, orelse, .. }
            | StmtKind::AsyncFor { target, iter, body, orelse, .. } => {
                if matches!(statement.kind, StmtKind::AsyncFor { .. }) {
                    self.require_coroutine("async for", span)?;
                }
                self.expressions(&[target, iter])?;
                self.branch_with(false, body)?;
                self.branch(orelse)
            }
            StmtKind::While { test, body, orelse } => {
                self.expression(test)?;
                self.branch_with(false, body)?;
                self.branch(orelse)
            }
            StmtKind::If { test, body, orelse } => self.if_chain(test, body, orelse),
            StmtKind::With { items, body, .. } | StmtKind::AsyncWith { items, body, .. } => {
                if matches!(statement.kind, StmtKind::AsyncWith { .. }) {
                    self.require_coroutine("async with", span)?;
                }
                for item in items {
                    self.expression(item.context_expr)?;
                    self.optional(item.optional_vars)?;
                }
                self.branch(body)
            }
            StmtKind::Match { subject, cases } => {
                self.expression(subject)?;
                cases.iter().try_for_each(|case| {
                    self.pattern(case.pattern)?;
                    self.optional(case.guard)?;
                    self.branch(case.body)
                })
            }
            StmtKind::Raise { exc, cause } => {
                self.optional(exc)?;
                self.optional(cause)
            }
            StmtKind::Try { body, handlers, orelse, finalbody }
            | StmtKind::TryStar { body, handlers, orelse, finalbody } => {
                self.branch(body)?;
                for handler in handlers {
                    self.optional(handler.r#type)?;
                    self.capture(handler.name, handler.span)?;
                    self.branch(handler.body)?;
                }
                self.branch(orelse)?;
                self.branch_with(true, finalbody)
            }
            StmtKind::Assert { test, msg } => {
                self.expression(test)?;
                self.optional(msg)
            }
            StmtKind::Import { names } | StmtKind::ImportFrom { names, .. } => {
                names.iter().try_for_each(|alias| self.import(alias))?;
                self.futures.check_place(statement)
            }
            StmtKind::Global { names } => self.declaration(names, Usage::GLOBAL, "global", span),
            StmtKind::Nonlocal { names } => self.declaration(names, Usage::NONLOCAL, "nonlocal", span),
        }
    }

    /// Follows `elif` in a loop, since generated code can have thousands.
    fn if_chain(&mut self, mut test: ExprRef<'a>, mut body: Block<'a>, mut orelse: Block<'a>) -> Result {
        loop {
            self.expression(test)?;
            self.branch(body)?;
            match orelse {
                &[Stmt { kind: StmtKind::If { test: t, body: b, orelse: o }, .. }] => (test, body, orelse) = (t, b, o),
                _ => return self.branch(orelse),
            }
        }
    }

    fn check_finally(&mut self, keyword: &str, span: Span) {
        if self.context.in_finally {
            self.diagnostics.warn(span, format!("'{keyword}' in a 'finally' block"));
        }
    }

    fn require_coroutine(&mut self, construct: &str, span: Span) -> Result {
        if self.at_awaitable_top_level() {
            self.scope().is_coroutine = true;
        }
        if self.scope().is_coroutine { Ok(()) } else { error(span, format!("'{construct}' outside async function")) }
    }

    fn import(&mut self, alias: &'a Alias<'a>) -> Result {
        match alias.asname.unwrap_or(alias.name) {
            "*" if self.current == ScopeId::MODULE => Ok(()),
            "*" => error(alias.span, "import * only allowed at module level"),
            name => self.record(name.split('.').next().unwrap_or(name), Usage::IMPORTED, alias.span),
        }
    }

    fn declaration(&mut self, names: &[&'a str], usage: Usage, keyword: &str, span: Span) -> Result {
        for name in names {
            let known = self.usage_in(self.current, name);
            if known.contains(Usage::PARAMETER) {
                return error(span, format!("name '{name}' is parameter and {keyword}"));
            } else if known.contains(Usage::READ) {
                return error(span, format!("name '{name}' is used prior to {keyword} declaration"));
            } else if known.contains(Usage::ANNOTATED) {
                return error(span, format!("annotated name '{name}' can't be {keyword}"));
            } else if known.contains(Usage::ASSIGNED) {
                return error(span, format!("name '{name}' is assigned to before {keyword} declaration"));
            }
            self.declare(name, usage, span)?;
        }
        Ok(())
    }

    fn annotated_target(&mut self, target: ExprRef<'a>, simple: bool, has_value: bool, span: Span) -> Result {
        let ExprKind::Name { id, .. } = target.kind else { return self.expression(target) };
        if !simple {
            return self.capture(has_value.then_some(id), target.span);
        }
        let known = self.usage_in(self.current, id);
        if known.intersects(Usage::GLOBAL | Usage::NONLOCAL) && self.current != ScopeId::MODULE {
            let keyword = if known.contains(Usage::GLOBAL) { "global" } else { "nonlocal" };
            return error(span, format!("annotated name '{id}' can't be {keyword}"));
        }
        self.record(id, Usage::ANNOTATED | Usage::ASSIGNED, target.span)
    }

    fn variable_annotation(&mut self, annotation: ExprRef<'a>) -> Result {
        let kind = self.scope().kind;
        self.scope().has_annotations = true;
        // A module can be looked at when only part of it has run, so all its annotations are conditional.
        if kind == ScopeKind::Module || (kind == ScopeKind::Class && self.context.in_conditional) {
            self.scope().has_conditional_annotations = true;
            self.record(CONDITIONAL_ANNOTATIONS, Usage::READ, annotation.span)?;
        }
        let id = self.scope().annotations.unwrap_or_else(|| {
            let key = Key::new(annotation, Role::Annotations);
            self.new_lazy_scope("__annotate__", ScopeKind::Annotation, key, annotation.span)
        });
        self.scope().annotations = Some(id);
        self.scope().needs_class_dict |= kind == ScopeKind::Class && !self.annotations_are_strings();
        self.in_scope(id, |this| {
            this.context.in_unevaluated_annotation = kind == ScopeKind::Function;
            this.expression(annotation)
        })
    }

    fn function(&mut self, statement: &'a Stmt<'a>) -> Result {
        let (StmtKind::FunctionDef { name, args, body, decorator_list, returns, type_params, .. }
        | StmtKind::AsyncFunctionDef { name, args, body, decorator_list, returns, type_params, .. }) = statement.kind
        else {
            return Ok(());
        };
        let span = statement.span;
        self.record(name, Usage::ASSIGNED, span)?;
        self.defaults(args)?;
        self.expressions(decorator_list)?;
        self.in_generic_scope(statement, name, type_params, |this| {
            let key = Key::new(statement, Role::Annotations);
            let id = this.new_lazy_scope("__annotate__", ScopeKind::Annotation, key, span);
            let parameters = args.posonlyargs.iter().chain(args.args).chain(args.vararg).chain(args.kwarg);
            let annotations = parameters.chain(args.kwonlyargs).filter_map(|parameter| parameter.annotation);
            this.in_scope(id, |this| {
                annotations.chain(returns).try_for_each(|annotation| {
                    this.scope().has_annotations = true;
                    this.expression(annotation)
                })
            })?;
            let id = this.new_scope(name, ScopeKind::Function, Key::new(statement, Role::Body), span);
            this.table[id].is_coroutine = matches!(statement.kind, StmtKind::AsyncFunctionDef { .. });
            this.in_scope(id, |this| {
                this.parameters(args)?;
                this.statements(body)
            })
        })
    }

    pub fn defaults(&mut self, args: &'a Arguments<'a>) -> Result {
        self.expressions(args.defaults)?;
        args.kw_defaults.iter().try_for_each(|&default| self.optional(default))
    }

    pub fn parameters(&mut self, args: &'a Arguments<'a>) -> Result {
        let named = args.posonlyargs.iter().chain(args.args).chain(args.kwonlyargs);
        let mut all = named.chain(args.vararg).chain(args.kwarg);
        all.try_for_each(|&Arg { arg, span, .. }| self.record(arg, Usage::PARAMETER, span))
    }

    fn class(&mut self, statement: &'a Stmt<'a>) -> Result {
        let StmtKind::ClassDef { name, bases, keywords, body, decorator_list, type_params } = statement.kind else {
            return Ok(());
        };
        let span = statement.span;
        self.record(name, Usage::ASSIGNED, span)?;
        self.expressions(decorator_list)?;
        self.in_generic_scope(statement, name, type_params, |this| {
            this.arguments(bases, keywords)?;
            let id = this.new_scope(name, ScopeKind::Class, Key::new(statement, Role::Body), span);
            this.in_scope(id, |this| {
                if !type_params.is_empty() {
                    this.record("__type_params__", Usage::ASSIGNED, span)?;
                    this.record(".type_params", Usage::READ, span)?;
                }
                this.statements(body)
            })
        })
    }

    fn type_alias(
        &mut self,
        statement: &'a Stmt<'a>,
        target: ExprRef<'a>,
        type_params: &'a [TypeParam<'a>],
        value: ExprRef<'a>,
    ) -> Result {
        let ExprKind::Name { id: name, .. } = target.kind else {
            return error(target.span, "TypeAlias with non-Name name");
        };
        self.expression(target)?;
        self.in_generic_scope(statement, name, type_params, |this| {
            let id = this.new_lazy_scope(name, ScopeKind::TypeAlias, Key::new(statement, Role::Body), statement.span);
            this.in_scope(id, |this| this.expression(value))
        })
    }

    /// Calls `visit` in a new scope that holds `type_params`, or in the current scope if there are none.
    fn in_generic_scope(
        &mut self,
        statement: &'a Stmt<'a>,
        name: &'a str,
        type_params: &'a [TypeParam<'a>],
        visit: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        if type_params.is_empty() {
            return visit(self);
        }
        let span = statement.span;
        let id = self.new_lazy_scope(name, ScopeKind::TypeParameters, Key::new(statement, Role::TypeParameters), span);
        self.in_scope(id, |this| {
            match statement.kind {
                StmtKind::ClassDef { .. } => {
                    this.scope().class_name = Some(name);
                    this.scope().mangles_only = Some(id);
                    this.record(".type_params", Usage::ASSIGNED | Usage::READ, span)?;
                    this.record(".generic_base", Usage::ASSIGNED | Usage::READ, span)?;
                }
                StmtKind::FunctionDef { args, .. } | StmtKind::AsyncFunctionDef { args, .. } => {
                    this.record(".defaults", Usage::PARAMETER, span)?;
                    if args.kw_defaults.iter().any(Option::is_some) {
                        this.record(".kwdefaults", Usage::PARAMETER, span)?;
                    }
                }
                _ => {}
            }
            type_params.iter().try_for_each(|parameter| this.type_parameter(parameter))?;
            visit(this)
        })
    }

    fn type_parameter(&mut self, parameter: &'a TypeParam<'a>) -> Result {
        let (name, bound, default, default_description) = match parameter.kind {
            TypeParamKind::TypeVar { name, bound, default_value } => (name, bound, default_value, "a TypeVar default"),
            TypeParamKind::ParamSpec { name, default_value } => (name, None, default_value, "a ParamSpec default"),
            TypeParamKind::TypeVarTuple { name, default_value } => {
                (name, None, default_value, "a TypeVarTuple default")
            }
        };
        self.record(name, Usage::TYPE_PARAMETER | Usage::ASSIGNED, parameter.span)?;
        if name == CLASS_DICT {
            return error(parameter.span, format!("reserved name '{name}' cannot be used for type parameter"));
        }
        let is_constraint = bound.is_some_and(|bound| matches!(bound.kind, ExprKind::Tuple { .. }));
        let bound_description = if is_constraint { "a TypeVar constraint" } else { "a TypeVar bound" };
        for (value, description) in [(bound, bound_description), (default, default_description)] {
            let Some(value) = value else { continue };
            let id = self.new_lazy_scope(name, ScopeKind::TypeVariable, Key::new(value, Role::Annotations), value.span);
            self.in_scope(id, |this| {
                this.context.description = description;
                this.expression(value)
            })?;
        }
        Ok(())
    }

    fn capture(&mut self, name: Option<&'a str>, span: Span) -> Result {
        name.map_or(Ok(()), |name| self.record(name, Usage::ASSIGNED, span))
    }

    fn patterns(&mut self, patterns: &'a [Pattern<'a>]) -> Result {
        patterns.iter().try_for_each(|pattern| self.pattern(pattern))
    }

    fn pattern(&mut self, pattern: &'a Pattern<'a>) -> Result {
        self.diagnostics.stack.check(pattern.span)?;
        match pattern.kind {
            PatternKind::MatchValue { value } => self.expression(value),
            PatternKind::MatchSingleton { .. } => Ok(()),
            PatternKind::MatchSequence { patterns } | PatternKind::MatchOr { patterns } => self.patterns(patterns),
            PatternKind::MatchStar { name } => self.capture(name, pattern.span),
            PatternKind::MatchMapping { keys, patterns, rest } => {
                self.expressions(keys)?;
                self.patterns(patterns)?;
                self.capture(rest, pattern.span)
            }
            PatternKind::MatchClass { cls, patterns, kwd_attrs, kwd_patterns } => {
                self.expression(cls)?;
                self.patterns(patterns)?;
                for (name, pattern) in kwd_attrs.iter().zip(kwd_patterns) {
                    check_target(name, ExprContext::Store, pattern.span)?;
                }
                self.patterns(kwd_patterns)
            }
            PatternKind::MatchAs { pattern: inner, name } => {
                inner.map_or(Ok(()), |inner| self.pattern(inner))?;
                self.capture(name, pattern.span)
            }
        }
    }
}
