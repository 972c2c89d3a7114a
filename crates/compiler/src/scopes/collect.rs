//! The state of the walk that records how each scope uses its names.

use krait_bytecode::CodeFlags;
use krait_syntax::ast::{ExprContext, Mod, Span};

use super::{CLASS_DICT, Key, Scope, ScopeId, ScopeKind, SymbolTable, Usage};
use crate::diagnostics::{Diagnostics, error};
use crate::future::Futures;
use crate::{Options, Result};

/// Where in its scope the walk is.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub in_conditional: bool,
    /// Whether `return`, `break` or `continue` here would leave a `finally` block.
    pub in_finally: bool,
    pub in_comprehension_target: bool,
    pub in_comprehension_iterable: bool,
    /// The annotation of a function's local is never evaluated, so its names do not count.
    pub in_unevaluated_annotation: bool,
    /// What a [`ScopeKind::TypeVariable`] scope is called in messages.
    pub description: &'static str,
}

pub struct Collector<'a, 't, 'w> {
    pub table: &'t mut SymbolTable<'a>,
    pub futures: &'t Futures,
    pub diagnostics: &'t mut Diagnostics<'w>,
    pub current: ScopeId,
    pub context: Context,
    allow_top_level_await: bool,
}

pub fn collect<'a>(
    table: &mut SymbolTable<'a>,
    tree: &'a Mod<'a>,
    futures: &Futures,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result {
    let mut collector = Collector {
        table,
        futures,
        diagnostics,
        current: ScopeId::MODULE,
        context: Context::default(),
        allow_top_level_await: options.allow_top_level_await,
    };
    match *tree {
        Mod::Module { body, .. } | Mod::Interactive { body } => collector.statements(body),
        Mod::Expression { body } => collector.expression(body),
        Mod::FunctionType { .. } => error(Span::default(), "this compiler does not handle FunctionTypes"),
    }
}

impl<'a> Collector<'a, '_, '_> {
    pub fn scope(&mut self) -> &mut Scope<'a> {
        &mut self.table[self.current]
    }

    pub fn annotations_are_strings(&self) -> bool {
        self.futures.flags.contains(CodeFlags::FUTURE_ANNOTATIONS)
    }

    pub fn at_awaitable_top_level(&self) -> bool {
        self.allow_top_level_await && self.current == ScopeId::MODULE
    }

    /// Makes a scope inside the current one, without entering it.
    pub fn new_scope(&mut self, name: &'a str, kind: ScopeKind, key: Key, span: Span) -> ScopeId {
        let id = ScopeId(self.table.scopes.len() as u32);
        let parent = &self.table[self.current];
        let is_class = kind == ScopeKind::Class;
        let scope = Scope {
            name,
            kind,
            span,
            parent: Some(self.current),
            is_nested: parent.is_nested || parent.kind.is_function_like(),
            is_method: parent.kind == ScopeKind::Class && kind == ScopeKind::Function,
            class_name: if is_class { Some(name) } else { parent.class_name },
            mangles_only: parent.mangles_only.filter(|_| !is_class),
            ..Scope::default()
        };
        self.table.scopes.push(scope);
        self.table.by_node.insert(key, id);
        // An annotation that becomes a string has no effect on the scopes around it.
        if !(kind == ScopeKind::Annotation && self.annotations_are_strings()) {
            self.scope().children.push(id);
        }
        id
    }

    /// Makes one of the scopes that annotations and type parameters add, which see the class that they are in.
    pub fn new_lazy_scope(&mut self, name: &'a str, kind: ScopeKind, key: Key, span: Span) -> ScopeId {
        let sees_class = self.scope().kind == ScopeKind::Class || self.scope().sees_class;
        let id = self.new_scope(name, kind, key, span);
        let scope = &mut self.table[id];
        if kind != ScopeKind::TypeParameters {
            scope.parameters.push(".format");
            scope.symbols.entry(".format").or_default().usage = Usage::PARAMETER | Usage::READ;
        }
        if sees_class {
            scope.sees_class = true;
            scope.symbols.entry(CLASS_DICT).or_default().usage = Usage::READ;
        }
        id
    }

    pub fn in_scope(&mut self, id: ScopeId, visit: impl FnOnce(&mut Self) -> Result) -> Result {
        let context =
            Context { in_comprehension_iterable: self.context.in_comprehension_iterable, ..Context::default() };
        let outer = std::mem::replace(&mut self.current, id);
        self.in_context(context, visit)?;
        self.current = outer;
        Ok(())
    }

    pub fn in_context(&mut self, context: Context, visit: impl FnOnce(&mut Self) -> Result) -> Result {
        let outer = std::mem::replace(&mut self.context, context);
        visit(self)?;
        self.context = outer;
        Ok(())
    }

    pub fn usage_in(&self, scope: ScopeId, name: &'a str) -> Usage {
        self.table[scope].symbol(self.table.mangle(scope, name)).usage
    }

    /// Records a use of `name` in the current scope.
    pub fn record(&mut self, name: &'a str, usage: Usage, span: Span) -> Result {
        if usage.intersects(Usage::BOUND) {
            check_target(name, ExprContext::Store, span)?;
        }
        self.record_in(self.current, name, usage, span)
    }

    pub fn record_in(&mut self, id: ScopeId, name: &'a str, usage: Usage, span: Span) -> Result {
        let is_type_parameter = usage.contains(Usage::TYPE_PARAMETER);
        let mangled = if is_type_parameter { self.table.mangle_always(id, name) } else { self.table.mangle(id, name) };
        let scope = &mut self.table[id];
        let known = &mut scope.symbols.entry(mangled).or_default().usage;
        if (*known & usage).contains(Usage::PARAMETER) {
            return error(span, format!("duplicate argument '{name}' in function definition"));
        }
        if (*known & usage).contains(Usage::TYPE_PARAMETER) {
            return error(span, format!("duplicate type parameter '{name}'"));
        }
        *known |= usage;
        if self.context.in_comprehension_target && id == self.current {
            if known.intersects(Usage::GLOBAL | Usage::NONLOCAL) {
                let message = format!("comprehension inner loop cannot rebind assignment expression target '{name}'");
                return error(span, message);
            }
            *known |= Usage::COMPREHENSION_TARGET;
        }
        if usage.contains(Usage::PARAMETER) {
            scope.parameters.push(mangled);
        } else if usage.contains(Usage::GLOBAL) {
            self.table[ScopeId::MODULE].symbols.entry(mangled).or_default().usage |= usage;
        }
        Ok(())
    }

    /// Records that `name` is `GLOBAL` or `NONLOCAL` in the current scope.
    pub fn declare(&mut self, name: &'a str, usage: Usage, span: Span) -> Result {
        let mangled = self.table.mangle(self.current, name);
        self.scope().declarations.entry(mangled).or_insert(span);
        self.record(name, usage, span)
    }
}

/// Refuses to change anything called `__debug__`.
pub fn check_target(name: &str, context: ExprContext, span: Span) -> Result {
    match (context, name) {
        (ExprContext::Store, "__debug__") => error(span, "cannot assign to __debug__"),
        (ExprContext::Del, "__debug__") => error(span, "cannot delete __debug__"),
        _ => Ok(()),
    }
}
