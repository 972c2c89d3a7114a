//! Records the names that expressions use, and refuses `yield`, `await` and `:=` where they cannot be.

use krait_syntax::ast::{Arguments, Comprehension, ExprContext, ExprKind, ExprRef, Keyword, Span};

use super::collect::{Collector, Context, check_target};
use super::{CLASS, ComprehensionKind, Key, Role, ScopeKind, Usage};
use crate::Result;
use crate::diagnostics::error;

impl<'a> Collector<'a, '_, '_> {
    pub fn expressions(&mut self, exprs: &[ExprRef<'a>]) -> Result {
        exprs.iter().try_for_each(|expr| self.expression(expr))
    }

    pub fn optional(&mut self, expr: Option<ExprRef<'a>>) -> Result {
        expr.map_or(Ok(()), |expr| self.expression(expr))
    }

    pub fn expression(&mut self, expr: ExprRef<'a>) -> Result {
        let span = expr.span;
        self.diagnostics.stack.check(span)?;
        match expr.kind {
            ExprKind::Name { id, ctx } => self.name(id, ctx, span),
            ExprKind::Constant { .. } => Ok(()),
            ExprKind::Attribute { value, attr, ctx } => {
                check_target(attr, ctx, span)?;
                self.expression(value)
            }
            ExprKind::Call { func, args, keywords } => {
                self.expression(func)?;
                self.arguments(args, keywords)
            }
            ExprKind::UnaryOp { operand: value, .. } | ExprKind::Starred { value, .. } => self.expression(value),
            ExprKind::BinOp { left, right, .. } | ExprKind::Subscript { value: left, slice: right, .. } => {
                self.expression(left)?;
                self.expression(right)
            }
            ExprKind::BoolOp { values, .. }
            | ExprKind::JoinedStr { values }
            | ExprKind::TemplateStr { values }
            | ExprKind::Set { elts: values }
            | ExprKind::List { elts: values, .. }
            | ExprKind::Tuple { elts: values, .. } => self.expressions(values),
            ExprKind::IfExp { test, body, orelse } => self.expressions(&[test, body, orelse]),
            ExprKind::Dict { keys, values } => {
                keys.iter().try_for_each(|&key| self.optional(key))?;
                self.expressions(values)
            }
            ExprKind::Compare { left, comparators, .. } => {
                self.expression(left)?;
                self.expressions(comparators)
            }
            ExprKind::FormattedValue { value, format_spec, .. }
            | ExprKind::Interpolation { value, format_spec, .. } => {
                self.expression(value)?;
                self.optional(format_spec)
            }
            ExprKind::Slice { lower, upper, step } => {
                [lower, upper, step].into_iter().try_for_each(|part| self.optional(part))
            }
            ExprKind::NamedExpr { target, value } => self.named_expression(target, value, span),
            ExprKind::Lambda { args, body } => self.lambda(expr, args, body),
            ExprKind::ListComp { elt, generators } => {
                self.comprehension(expr, ComprehensionKind::List, generators, &[elt])
            }
            ExprKind::SetComp { elt, generators } => {
                self.comprehension(expr, ComprehensionKind::Set, generators, &[elt])
            }
            ExprKind::DictComp { key, value, generators } => {
                self.comprehension(expr, ComprehensionKind::Dict, generators, &[value, key])
            }
            ExprKind::GeneratorExp { elt, generators } => {
                self.comprehension(expr, ComprehensionKind::Generator, generators, &[elt])
            }
            ExprKind::Yield { value } => self.yield_expression(value, span),
            ExprKind::YieldFrom { value } => self.yield_expression(Some(value), span),
            ExprKind::Await { value } => self.await_expression(value, span),
        }
    }

    fn name(&mut self, name: &'a str, context: ExprContext, span: Span) -> Result {
        if self.context.in_unevaluated_annotation {
            return Ok(());
        }
        check_target(name, context, span)?;
        let usage = if context == ExprContext::Load { Usage::READ } else { Usage::ASSIGNED };
        self.record_in(self.current, name, usage, span)?;
        if name == "super" && context == ExprContext::Load && self.scope().kind.is_function_like() {
            self.record(CLASS, Usage::READ, span)?;
        }
        Ok(())
    }

    pub fn arguments(&mut self, positional: &[ExprRef<'a>], keywords: &'a [Keyword<'a>]) -> Result {
        self.expressions(positional)?;
        for keyword in keywords {
            check_target(keyword.arg.unwrap_or_default(), ExprContext::Store, keyword.span)?;
        }
        keywords.iter().try_for_each(|keyword| self.expression(keyword.value))
    }

    fn lambda(&mut self, expr: ExprRef<'a>, args: &'a Arguments<'a>, body: ExprRef<'a>) -> Result {
        self.defaults(args)?;
        let id = self.new_scope("lambda", ScopeKind::Function, Key::new(expr, Role::Body), expr.span);
        self.in_scope(id, |this| {
            this.parameters(args)?;
            this.expression(body)
        })
    }

    fn refuse_in_lazy_scope(&mut self, construct: &str, span: Span) -> Result {
        let place = match self.scope().kind {
            ScopeKind::Function | ScopeKind::Class | ScopeKind::Module => return Ok(()),
            ScopeKind::Annotation => "an annotation",
            ScopeKind::TypeAlias => "a type alias",
            ScopeKind::TypeParameters => "the definition of a generic",
            ScopeKind::TypeVariable => self.context.description,
        };
        error(span, format!("{construct} cannot be used within {place}"))
    }

    fn yield_expression(&mut self, value: Option<ExprRef<'a>>, span: Span) -> Result {
        self.refuse_in_lazy_scope("yield expression", span)?;
        self.optional(value)?;
        self.scope().is_generator = true;
        match self.scope().comprehension {
            None => Ok(()),
            Some(ComprehensionKind::List) => error(span, "'yield' inside list comprehension"),
            Some(ComprehensionKind::Set) => error(span, "'yield' inside set comprehension"),
            Some(ComprehensionKind::Dict) => error(span, "'yield' inside dict comprehension"),
            Some(ComprehensionKind::Generator) => error(span, "'yield' inside generator expression"),
        }
    }

    fn may_await(&self) -> bool {
        let scope = &self.table[self.current];
        scope.is_coroutine || scope.comprehension.is_some() || self.at_awaitable_top_level()
    }

    fn await_expression(&mut self, value: ExprRef<'a>, span: Span) -> Result {
        self.refuse_in_lazy_scope("await expression", span)?;
        if !self.may_await() {
            let in_function = self.scope().kind.is_function_like();
            return error(
                span,
                if in_function { "'await' outside async function" } else { "'await' outside function" },
            );
        }
        self.scope().is_coroutine = true;
        self.expression(value)
    }

    fn named_expression(&mut self, target: ExprRef<'a>, value: ExprRef<'a>, span: Span) -> Result {
        self.refuse_in_lazy_scope("named expression", span)?;
        if self.context.in_comprehension_iterable {
            return error(span, "assignment expression cannot be used in a comprehension iterable expression");
        }
        if let (Some(_), ExprKind::Name { id, .. }) = (self.scope().comprehension, target.kind) {
            self.bind_outside_comprehension(id, target.span)?;
        }
        self.expressions(&[value, target])
    }

    fn bind_outside_comprehension(&mut self, name: &'a str, span: Span) -> Result {
        let enclosing: Vec<_> = self.table.outwards(self.current).collect();
        for id in enclosing {
            let known = self.usage_in(id, name);
            let place = match self.table[id].kind {
                ScopeKind::Function if self.table[id].comprehension.is_some() => {
                    if known.contains(Usage::COMPREHENSION_TARGET | Usage::ASSIGNED) {
                        let message = "assignment expression cannot rebind comprehension iteration variable";
                        return error(span, format!("{message} '{name}'"));
                    }
                    continue;
                }
                ScopeKind::Annotation => continue,
                ScopeKind::Function => {
                    self.declare(
                        name,
                        if known.contains(Usage::GLOBAL) { Usage::GLOBAL } else { Usage::NONLOCAL },
                        span,
                    )?;
                    return self.record_in(id, name, Usage::ASSIGNED, span);
                }
                ScopeKind::Module => return self.declare(name, Usage::GLOBAL, span),
                ScopeKind::Class => "in a class body",
                ScopeKind::TypeParameters => "within the definition of a generic",
                ScopeKind::TypeAlias => "in a type alias",
                ScopeKind::TypeVariable => "in a TypeVar bound",
            };
            return error(span, format!("assignment expression within a comprehension cannot be used {place}"));
        }
        Ok(())
    }

    fn iterable(&mut self, expr: ExprRef<'a>) -> Result {
        self.in_context(Context { in_comprehension_iterable: true, ..self.context }, |this| this.expression(expr))
    }

    fn comprehension(
        &mut self,
        expr: ExprRef<'a>,
        kind: ComprehensionKind,
        clauses: &'a [Comprehension<'a>],
        elements: &[ExprRef<'a>],
    ) -> Result {
        let name = match kind {
            ComprehensionKind::List => "listcomp",
            ComprehensionKind::Set => "setcomp",
            ComprehensionKind::Dict => "dictcomp",
            ComprehensionKind::Generator => "genexpr",
        };
        // The first iterable is evaluated outside, and passed in as the parameter `.0`.
        self.iterable(clauses[0].iter)?;
        let id = self.new_scope(name, ScopeKind::Function, Key::new(expr, Role::Body), expr.span);
        self.table[id].comprehension = Some(kind);
        self.table[id].is_generator = kind == ComprehensionKind::Generator;
        self.table[id].is_inlined = kind != ComprehensionKind::Generator && !self.scope().sees_class;
        self.in_scope(id, |this| {
            this.record(".0", Usage::PARAMETER, expr.span)?;
            for (index, clause) in clauses.iter().enumerate() {
                let context = Context { in_comprehension_target: true, ..this.context };
                this.in_context(context, |this| this.expression(clause.target))?;
                if index > 0 {
                    this.iterable(clause.iter)?;
                }
                this.expressions(clause.ifs)?;
                this.scope().is_coroutine |= clause.is_async;
            }
            this.expressions(elements)
        })?;
        if self.table[id].is_coroutine && kind != ComprehensionKind::Generator {
            if !self.may_await() {
                return error(expr.span, "asynchronous comprehension outside of an asynchronous function");
            }
            self.scope().is_coroutine = true;
        }
        Ok(())
    }
}
