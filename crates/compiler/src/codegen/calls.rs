//! Calls, with the shortcuts for methods, `super()`, and `all`, `any` or `tuple` of a generator expression.

use krait_bytecode::{CommonConstant, Constant, Intrinsic1, Opcode};
use krait_syntax::ast::{ExprKind, ExprRef, Exprs, Keyword, Span};

use super::displays::{Display, any_starred, starred};
use super::expressions::attribute_span;
use super::{Generator, NOWHERE};
use crate::diagnostics::error;
use crate::scopes::{Binding, CLASS, Key, Role, ScopeId, Usage};
use crate::{NameMap, Result, STACK_GUIDELINE, constants};

/// The index of the second occurrence of the first name that has one.
pub fn first_repeat<'a>(names: impl ExactSizeIterator<Item = Option<&'a str>>) -> Option<usize> {
    if names.len() < 2 {
        return None;
    }
    let mut repeats = NameMap::<Option<usize>>::with_capacity_and_hasher(names.len(), Default::default());
    for (index, name) in names.enumerate() {
        let Some(name) = name else { continue };
        repeats.entry(name).and_modify(|repeat| *repeat = repeat.or(Some(index))).or_default();
    }
    repeats.into_values().flatten().next()
}

pub fn check_keywords(keywords: &[Keyword]) -> Result {
    match first_repeat(keywords.iter().map(|keyword| keyword.arg)).map(|index| keywords[index]) {
        Some(Keyword { arg: Some(name), span, .. }) => error(span, format!("keyword argument repeated: {name}")),
        _ => Ok(()),
    }
}

fn has_unpacking(args: &[ExprRef], keywords: &[Keyword]) -> bool {
    any_starred(args) || keywords.iter().any(|keyword| keyword.arg.is_none())
}

impl<'a> Generator<'a, '_> {
    pub(super) fn call(
        &mut self,
        callee: ExprRef<'a>,
        args: Exprs<'a>,
        keywords: &'a [Keyword<'a>],
        span: Span,
    ) -> Result {
        check_keywords(keywords)?;
        let operands = args.len() + keywords.len() + usize::from(!keywords.is_empty());
        if let ExprKind::Attribute { value: owner, attr, .. } = callee.kind
            && operands < STACK_GUIDELINE
            && !self.is_imported(owner)
            && !has_unpacking(args, keywords)
        {
            self.load_attribute(owner, attr, true, callee.span)?;
            let names_span = attribute_span(callee.span, callee.span, attr);
            return self.simple_call(0, args, keywords, names_span, attribute_span(span, callee.span, attr));
        }
        self.check_callee(callee);
        self.expression(callee)?;
        if let ([argument], []) = (args, keywords)
            && let Some(builtin) = self.generator_consumer(callee, argument)
        {
            return self.consume_generator(builtin, argument, callee.span, span);
        }
        self.emit(Opcode::PushNull, callee.span);
        self.call_with(0, args, keywords, span)
    }

    /// Whether `expr` probably names a module, whose functions are not methods.
    fn is_imported(&self, expr: ExprRef<'a>) -> bool {
        let ExprKind::Name { id, .. } = expr.kind else { return false };
        self.table[ScopeId::MODULE].symbol(id).usage.contains(Usage::IMPORTED)
    }

    /// Calls what is on the stack, under `pushed` arguments, with those and the given ones.
    pub(super) fn call_with(
        &mut self,
        pushed: usize,
        args: &[ExprRef<'a>],
        keywords: &'a [Keyword<'a>],
        span: Span,
    ) -> Result {
        // The base that a generic class adds does not count.
        let implicit = args.last().is_some_and(|last| matches!(last.kind, ExprKind::Name { id: ".generic_base", .. }));
        if args.len() - usize::from(implicit) + keywords.len() * 2 <= STACK_GUIDELINE && !has_unpacking(args, keywords)
        {
            return self.simple_call(pushed, args, keywords, span, span);
        }
        match (pushed, args) {
            (0, [only]) if let Some(iterable) = starred(only) => self.expression(iterable)?,
            _ => self.display(Display::Tuple, pushed, args, span)?,
        }
        match keywords.first() {
            None => self.emit(Opcode::PushNull, span),
            Some(Keyword { arg: None, .. }) => self.emit(Opcode::BuildMap, span),
            Some(_) => {}
        }
        for (index, run) in keywords.chunk_by(|a, b| a.arg.is_some() && b.arg.is_some()).enumerate() {
            if run[0].arg.is_none() {
                self.expression(run[0].value)?;
            } else {
                self.pairs(run.len(), span, NOWHERE, |this, index| {
                    this.load_constant(run[index].arg.unwrap_or_default().into(), span);
                    this.expression(run[index].value)
                })?;
            }
            if index > 0 || run[0].arg.is_none() {
                self.emit_arg(Opcode::DictMerge, 1, span);
            }
        }
        self.emit(Opcode::CallFunctionEx, span);
        Ok(())
    }

    fn simple_call(
        &mut self,
        pushed: usize,
        args: &[ExprRef<'a>],
        keywords: &'a [Keyword<'a>],
        names_span: Span,
        span: Span,
    ) -> Result {
        self.expressions(args)?;
        keywords.iter().try_for_each(|keyword| self.expression(keyword.value))?;
        if !keywords.is_empty() {
            self.load_constant(constants::strings(keywords.iter().filter_map(|keyword| keyword.arg)), names_span);
        }
        let op = if keywords.is_empty() { Opcode::Call } else { Opcode::CallKw };
        self.emit_count(op, pushed + args.len() + keywords.len(), span);
        Ok(())
    }

    /// Pushes an attribute; or, as a method, the function and its receiver.
    pub(super) fn load_attribute(&mut self, owner: ExprRef<'a>, name: &'a str, as_method: bool, span: Span) -> Result {
        let name_span = attribute_span(span, span, name);
        if let ExprKind::Call { func, args, keywords: [] } = owner.kind
            && name != CLASS
            && self.is_plain_super(func, args)
        {
            self.expression(func)?;
            self.expressions(args)?;
            if args.is_empty() {
                self.load(CLASS, owner.span);
                self.load(self.unit.frame.locals[0], owner.span);
            }
            let flags = u32::from(!args.is_empty()) << 1 | u32::from(as_method);
            self.emit_flagged_name(Opcode::LoadSuperAttr, name, flags, span);
            self.emit(Opcode::Nop, name_span);
        } else {
            self.expression(owner)?;
            self.emit_flagged_name(Opcode::LoadAttr, name, as_method.into(), name_span);
        }
        Ok(())
    }

    /// Whether this is a call of the built-in `super`, as far as the source shows, whose two arguments are known.
    fn is_plain_super(&self, callee: ExprRef<'a>, args: Exprs<'a>) -> bool {
        let ExprKind::Name { id: name @ "super", .. } = callee.kind else { return false };
        let signature = self.unit.frame.signature;
        let has_arguments = match args.len() {
            0 => {
                signature.positional_only + signature.ordinary > 0
                    && self.scope().symbol(CLASS).binding == Binding::Free
            }
            count => count == 2 && !any_starred(args),
        };
        has_arguments
            && self.scope().symbol(name).binding == Binding::GlobalImplicit
            && self.table[ScopeId::MODULE].symbol(name).binding == Binding::Unknown
    }

    fn generator_consumer(&self, callee: ExprRef<'a>, argument: ExprRef<'a>) -> Option<CommonConstant> {
        let (ExprKind::Name { id, .. }, ExprKind::GeneratorExp { .. }) = (callee.kind, argument.kind) else {
            return None;
        };
        let is_async = self.table[self.table.find(Key::new(argument, Role::Body))].is_coroutine;
        let builtins = [CommonConstant::All, CommonConstant::Any, CommonConstant::Tuple];
        builtins.into_iter().find(|builtin| builtin.text() == id && !is_async)
    }

    /// Loops over the generator in this frame if the callee on the stack is `builtin`, and otherwise calls it.
    fn consume_generator(&mut self, builtin: CommonConstant, generator: ExprRef<'a>, span: Span, call: Span) -> Result {
        let (is_tuple, is_all) = (builtin == CommonConstant::Tuple, builtin == CommonConstant::All);
        self.copy(1, span);
        self.emit_arg(Opcode::LoadCommonConstant, builtin as u32, span);
        self.emit(Opcode::IsOp, span);
        let replaced = self.jump_ahead(Opcode::PopJumpIfFalse, span);
        self.emit(Opcode::PopTop, span);
        if is_tuple {
            self.emit(Opcode::BuildList, span);
        }
        let code = self.comprehension_code(generator)?;
        self.call_comprehension(generator, code.clone())?;

        let (start, end) = (self.label_here(), self.label());
        let exhausted = self.jump_ahead(Opcode::ForIter, span);
        if is_tuple {
            self.emit_arg(Opcode::ListAppend, 2, span);
            self.jump(Opcode::Jump, start, span);
            self.emit(Opcode::PopIter, NOWHERE);
        } else {
            self.emit(Opcode::ToBool, span);
            self.jump(if is_all { Opcode::PopJumpIfTrue } else { Opcode::PopJumpIfFalse }, start, span);
            self.emit(Opcode::PopIter, NOWHERE);
            self.load_constant(Constant::Bool(!is_all), span);
        }
        self.jump(Opcode::Jump, end, span);
        self.end_for(exhausted);
        if is_tuple {
            self.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::ListToTuple as u32, span);
        } else {
            self.load_constant(Constant::Bool(is_all), span);
        }
        self.jump(Opcode::Jump, end, span);

        self.bind(replaced);
        self.emit(Opcode::PushNull, span);
        self.call_comprehension(generator, code)?;
        self.emit_arg(Opcode::Call, 1, call);
        self.bind(end);
        Ok(())
    }
}
