//! Comprehensions and generator expressions.
//!
//! A comprehension normally runs in the frame around it. The variables that it shadows wait on the stack, and are
//! put back however it ends.

use std::sync::Arc;

use krait_bytecode::{Code, Opcode};
use krait_syntax::ast::{Comprehension, ExprKind, ExprRef, Span};

use super::blocks::ActiveBlock;
use super::displays::starred;
use super::expressions::Awaited;
use super::{Generator, NOWHERE};
use crate::Result;
use crate::flow::Label;
use crate::frame::Signature;
use crate::scopes::{Binding, Key, Role, ScopeId, ScopeKind, Symbol, Usage};

/// The pieces that the four kinds have in common.
struct Parts<'a> {
    name: &'static str,
    clauses: &'a [Comprehension<'a>],
    key: Option<ExprRef<'a>>,
    element: ExprRef<'a>,
    /// The instructions that create the result and add to it. A generator has none.
    collect: Option<(Opcode, Opcode)>,
    span: Span,
}

impl<'a> Parts<'a> {
    fn of(expr: ExprRef<'a>) -> Self {
        let (name, clauses, key, element, collect) = match expr.kind {
            ExprKind::GeneratorExp { elt, generators } => ("<genexpr>", generators, None, elt, None),
            ExprKind::ListComp { elt, generators } => {
                ("<listcomp>", generators, None, elt, Some((Opcode::BuildList, Opcode::ListAppend)))
            }
            ExprKind::SetComp { elt, generators } => {
                ("<setcomp>", generators, None, elt, Some((Opcode::BuildSet, Opcode::SetAdd)))
            }
            ExprKind::DictComp { key, value, generators } => {
                ("<dictcomp>", generators, Some(key), value, Some((Opcode::BuildMap, Opcode::MapAdd)))
            }
            _ => unreachable!("only comprehensions are passed"),
        };
        Self { name, clauses, key, element, collect, span: expr.span }
    }
}

/// A `for` clause whose end has not been emitted yet.
enum OpenLoop {
    Sync {
        start: Label,
        exhausted: Label,
    },
    Async {
        start: Label,
        exhausted: Label,
        send: Label,
    },
    /// `for x in [value]`, which is only an assignment.
    Once,
}

/// What to restore after an inlined comprehension.
#[derive(Default)]
struct Shadowed<'a> {
    symbols: Vec<(&'a str, Symbol)>,
    hidden: Vec<&'a str>,
    saved_locals: Vec<&'a str>,
}

impl<'a> Generator<'a, '_> {
    pub(super) fn comprehension(&mut self, expr: ExprRef<'a>) -> Result {
        let id = self.table.find(Key::new(expr, Role::Body));
        if self.table[id].is_inlined {
            return self.inline_comprehension(id, &Parts::of(expr));
        }
        let code = self.comprehension_code(expr)?;
        self.call_comprehension(expr, code)?;
        if self.table[id].is_coroutine && !self.table[id].is_generator {
            self.await_top(Awaited::Expression, expr.span);
        }
        Ok(())
    }

    /// Compiles `expr` as a function that takes the first iterator.
    pub(super) fn comprehension_code(&mut self, expr: ExprRef<'a>) -> Result<Arc<Code>> {
        let (parts, span) = (Parts::of(expr), expr.span);
        let id = self.table.find(Key::new(expr, Role::Body));
        self.compile_unit(id, parts.name, span.line, Signature { ordinary: 1, ..Signature::default() }, |this| {
            if let Some((build, _)) = parts.collect {
                this.emit(build, span);
            }
            this.emit(Opcode::LoadFast, span);
            this.loops(&parts)?;
            if parts.collect.is_some() {
                this.emit(Opcode::ReturnValue, span);
            }
            this.load_none(NOWHERE);
            Ok(())
        })
    }

    pub(super) fn call_comprehension(&mut self, expr: ExprRef<'a>, code: Arc<Code>) -> Result {
        self.make_function(code, &[], expr.span);
        self.iterator(&Parts::of(expr).clauses[0])?;
        self.emit(Opcode::Call, expr.span);
        Ok(())
    }

    fn iterator(&mut self, clause: &Comprehension<'a>) -> Result {
        self.expression(clause.iter)?;
        self.emit(if clause.is_async { Opcode::GetAiter } else { Opcode::GetIter }, clause.iter.span);
        Ok(())
    }

    /// Emits the clauses and the element. The first iterator is on the stack, above the result if there is one.
    fn loops(&mut self, parts: &Parts<'a>) -> Result {
        let mut open = Vec::new();
        for (index, clause) in parts.clauses.iter().enumerate() {
            let (opened, next_item) = (self.open_loop(clause, index == 0, parts.span)?, self.label());
            self.expression(clause.target)?;
            clause.ifs.iter().try_for_each(|test| self.jump_if(test, false, next_item))?;
            open.push((opened, next_item));
        }

        self.expressions(parts.key.as_slice())?;
        self.expression(parts.element)?;
        let first_span = parts.key.unwrap_or(parts.element).span;
        let mut span = first_span.to(parts.element.span);
        if let Some((_, add)) = parts.collect {
            let iterators = open.iter().filter(|(opened, _)| !matches!(opened, OpenLoop::Once)).count();
            self.emit_count(add, iterators + 1, span);
        } else {
            self.yield_top(span);
            self.emit(Opcode::PopTop, span);
        }

        for (opened, next_item) in open.into_iter().rev() {
            self.bind(next_item);
            match opened {
                OpenLoop::Once => {}
                OpenLoop::Sync { start, exhausted } => {
                    self.jump(Opcode::Jump, start, span);
                    self.end_for(exhausted);
                }
                OpenLoop::Async { start, exhausted, send } => {
                    self.jump(Opcode::Jump, start, span);
                    self.unit.blocks.pop();
                    self.bind(exhausted);
                    self.jump(Opcode::EndAsyncFor, send, parts.span);
                }
            }
            span = first_span;
        }
        Ok(())
    }

    /// Pushes the clause's next item.
    fn open_loop(&mut self, clause: &Comprehension<'a>, has_iterator: bool, span: Span) -> Result<OpenLoop> {
        if !has_iterator {
            if let ExprKind::List { elts: [only], .. } | ExprKind::Tuple { elts: [only], .. } = clause.iter.kind
                && starred(only).is_none()
                && !clause.is_async
            {
                self.expression(only)?;
                return Ok(OpenLoop::Once);
            }
            self.iterator(clause)?;
        }
        let start = self.label_here();
        if !clause.is_async {
            return Ok(OpenLoop::Sync { start, exhausted: self.jump_ahead(Opcode::ForIter, clause.iter.span) });
        }
        self.push_block(ActiveBlock::Plain, span)?;
        let (exhausted, send) = self.await_next(span);
        Ok(OpenLoop::Async { start, exhausted, send })
    }

    fn inline_comprehension(&mut self, id: ScopeId, parts: &Parts<'a>) -> Result {
        let span = parts.span;
        self.iterator(&parts.clauses[0])?;
        let shadowed = self.shadow(id, span);
        let raised = (!shadowed.saved_locals.is_empty()).then(|| {
            self.swap(shadowed.saved_locals.len() + 1, span);
            self.jump_ahead(Opcode::SetupFinally, span)
        });
        if let Some((build, _)) = parts.collect {
            self.emit(build, span);
        }
        self.swap(2, span);
        self.unit.inlined_depth += 1;
        self.loops(parts)?;
        self.unit.inlined_depth -= 1;

        if let Some(raised) = raised {
            self.emit(Opcode::PopBlock, NOWHERE);
            let end = self.jump_ahead(Opcode::JumpNoInterrupt, NOWHERE);
            self.bind(raised);
            self.swap(2, NOWHERE);
            self.emit(Opcode::PopTop, NOWHERE);
            self.restore_locals(&shadowed.saved_locals, span);
            self.emit(Opcode::Reraise, NOWHERE);
            self.bind(end);
            self.restore_locals(&shadowed.saved_locals, span);
        }
        self.table[self.unit.scope].symbols.extend(shadowed.symbols);
        self.unit.frame.hidden.extend(shadowed.hidden.into_iter().map(|name| (name, false)));
        Ok(())
    }

    /// Gives the current scope's names the meanings that they have in the comprehension `id`, and saves the values
    /// of those that it binds.
    fn shadow(&mut self, id: ScopeId, span: Span) -> Shadowed<'a> {
        let mut shadowed = Shadowed::default();
        let kind = self.scope().kind;
        let in_class_body = kind == ScopeKind::Class && self.unit.inlined_depth == 0;
        for (name, inner) in self.table[id].symbols.clone() {
            if inner.usage.contains(Usage::PARAMETER) {
                continue;
            }
            let outer = self.scope().symbol(name);
            // A free variable's slot can hold the comprehension's cell for a while.
            let reuses_free = inner.binding == Binding::Cell && outer.binding == Binding::Free && !in_class_body;
            if in_class_body || (inner.binding != outer.binding && inner.binding != Binding::Free && !reuses_free) {
                shadowed.symbols.push((name, outer));
                self.table[self.unit.scope].symbols.insert(name, inner);
            }
            let is_bound = inner.usage.contains(Usage::ASSIGNED) && !inner.usage.contains(Usage::NONLOCAL);
            if (is_bound || in_class_body)
                && !kind.is_function_like()
                && self.unit.frame.hidden.insert(name, true) != Some(true)
            {
                shadowed.hidden.push(name);
            }
            if is_bound {
                self.emit_local(Opcode::LoadFastAndClear, name, span);
                if reuses_free {
                    self.emit_free(Opcode::MakeCell, name, span);
                } else if inner.binding == Binding::Cell {
                    self.emit_cell(Opcode::MakeCell, name, span);
                }
                shadowed.saved_locals.push(name);
            }
        }
        shadowed
    }

    fn restore_locals(&mut self, names: &[&'a str], span: Span) {
        self.swap(names.len() + 1, span);
        names.iter().rev().for_each(|name| self.emit_local(Opcode::StoreFastMaybeNull, name, span));
    }
}
