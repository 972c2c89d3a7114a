//! Annotations and other lazily evaluated values, each compiled as a function that takes the format wanted.

use std::sync::Arc;

use krait_bytecode::{Code, CodeFlags, CommonConstant, Constant, FunctionAttribute, Opcode};
use krait_syntax::ast::{Arguments, CmpOperator, ExprKind, ExprRef, Span, Stmt};

use super::Generator;
use super::displays::starred;
use crate::Result;
use crate::frame::Signature;
use crate::scopes::{CONDITIONAL_ANNOTATIONS, Key, Role, ScopeId, ScopeKind};

// Two members of `annotationlib.Format`. Compiled functions support no later ones.
const FORMAT_VALUE: i64 = 1;
const FORMAT_VALUE_WITH_FAKE_GLOBALS: i64 = 2;

/// The annotation of a variable of a module or class.
pub struct DeferredAnnotation<'a> {
    name: &'a str,
    annotation: ExprRef<'a>,
    span: Span,
    /// The number that the statement adds to `__conditional_annotations__` if it runs.
    condition: Option<usize>,
}

impl<'a> Generator<'a, '_> {
    pub(super) fn annotations_are_strings(&self) -> bool {
        self.futures.contains(CodeFlags::FUTURE_ANNOTATIONS)
    }

    /// Compiles a function that refuses the formats that it cannot provide, and otherwise returns what `body` pushes.
    fn evaluator(
        &mut self,
        id: ScopeId,
        name: &'a str,
        span: Span,
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result<Arc<Code>> {
        let mut code =
            self.compile_unit(id, name, span.line, Signature { positional_only: 1, ..Signature::default() }, |this| {
                this.emit(Opcode::LoadFast, span);
                this.load_constant(Constant::Int(FORMAT_VALUE_WITH_FAKE_GLOBALS), span);
                this.compare(CmpOperator::Gt, span);
                let supported = this.jump_ahead(Opcode::PopJumpIfFalse, span);
                this.emit_arg(Opcode::LoadCommonConstant, CommonConstant::NotImplementedError as u32, span);
                this.emit_arg(Opcode::RaiseVarargs, 1, span);
                this.bind(supported);
                body(this)?;
                this.emit(Opcode::ReturnValue, span);
                Ok(())
            })?;
        // The parameter was `.format` until now, so that it could not hide a variable called `format`.
        if self.table[id].kind == ScopeKind::Annotation {
            Arc::make_mut(&mut code).local_names[0] = "format".into();
        }
        Ok(code)
    }

    /// Pushes the function that evaluates an alias's value, or a type parameter's bound or default.
    pub(super) fn lazy_value(
        &mut self,
        key: Key,
        name: &'a str,
        span: Span,
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        self.load_constant(Constant::Tuple([Constant::Int(FORMAT_VALUE)].into()), span);
        let code = self.evaluator(self.table.find(key), name, span, body)?;
        self.make_function(code, &[FunctionAttribute::Defaults], span);
        Ok(())
    }

    /// Pushes `value`, or the only item of `*value`.
    pub(super) fn possibly_starred(&mut self, value: ExprRef<'a>, span: Span) -> Result {
        self.expression(starred(value).unwrap_or(value))?;
        if starred(value).is_some() {
            self.emit_arg(Opcode::UnpackSequence, 1, span);
        }
        Ok(())
    }

    fn load_source(&mut self, annotation: ExprRef<'a>) {
        self.load_constant(Constant::Str(krait_syntax::unparse(annotation).into()), annotation.span);
    }

    /// Pushes a function's `__annotate__` if it has annotations, and returns whether it has.
    pub(super) fn function_annotations(
        &mut self,
        statement: &'a Stmt<'a>,
        args: &'a Arguments<'a>,
        returns: Option<ExprRef<'a>>,
    ) -> Result<bool> {
        let span = statement.span;
        let id = self.table.find(Key::new(statement, Role::Annotations));
        if !self.table[id].has_annotations {
            return Ok(false);
        }
        let parameters =
            args.args.iter().chain(args.posonlyargs).chain(args.vararg).chain(args.kwonlyargs).chain(args.kwarg);
        let annotations =
            parameters.map(|parameter| (parameter.arg, parameter.annotation)).chain([("return", returns)]);
        let code = self.evaluator(id, "__annotate__", span, |this| {
            let mut count = 0;
            for (name, annotation) in annotations {
                let Some(annotation) = annotation else { continue };
                this.load_constant(this.mangle(name).into(), span);
                match this.annotations_are_strings() {
                    true => this.load_source(annotation),
                    false => this.possibly_starred(annotation, span)?,
                }
                count += 1;
            }
            this.emit_count(Opcode::BuildMap, count, span);
            Ok(())
        })?;
        self.make_function(code, &[], span);
        Ok(true)
    }

    /// `annotation` is `None` for a target that is not a bare name, whose annotation is not kept.
    pub(super) fn annotated_assignment(
        &mut self,
        target: ExprRef<'a>,
        annotation: Option<ExprRef<'a>>,
        value: Option<ExprRef<'a>>,
        span: Span,
    ) -> Result {
        match (value, target.kind) {
            (Some(value), _) => self.expressions(&[value, target])?,
            (None, ExprKind::Attribute { value: owner, .. }) => self.evaluate_and_discard(owner)?,
            (None, ExprKind::Subscript { value: container, slice, .. }) => {
                self.evaluate_and_discard(container)?;
                self.discard_key(slice)?;
            }
            _ => {}
        }
        if let (ExprKind::Name { id, .. }, Some(annotation)) = (target.kind, annotation)
            && !self.scope().kind.is_function_like()
        {
            self.annotate_variable(self.mangle(id), annotation, span);
        }
        Ok(())
    }

    fn evaluate_and_discard(&mut self, expr: ExprRef<'a>) -> Result {
        self.expression(expr)?;
        self.emit(Opcode::PopTop, expr.span);
        Ok(())
    }

    fn discard_key(&mut self, key: ExprRef<'a>) -> Result {
        self.diagnostics.stack.check(key.span)?;
        match key.kind {
            ExprKind::Slice { lower, upper, step } => {
                [lower, upper, step].into_iter().flatten().try_for_each(|part| self.evaluate_and_discard(part))
            }
            ExprKind::Tuple { elts, .. } => elts.iter().try_for_each(|item| self.discard_key(item)),
            _ => self.evaluate_and_discard(key),
        }
    }

    fn annotate_variable(&mut self, name: &'a str, annotation: ExprRef<'a>, span: Span) {
        if self.annotations_are_strings() {
            self.load_source(annotation);
            self.emit_name(Opcode::LoadName, "__annotations__", span);
            self.load_constant(name.into(), span);
            return self.emit(Opcode::StoreSubscr, span);
        }
        let in_module = self.unit.scope == ScopeId::MODULE;
        let condition =
            (in_module || self.unit.conditional_depth > 0).then_some(self.unit.conditional_annotation_count);
        self.unit.annotations.push(DeferredAnnotation { name, annotation, span, condition });
        if let Some(number) = condition {
            self.unit.conditional_annotation_count += 1;
            match in_module {
                true => self.emit_name(Opcode::LoadName, CONDITIONAL_ANNOTATIONS, span),
                false => self.emit_cell(Opcode::LoadDeref, CONDITIONAL_ANNOTATIONS, span),
            }
            self.load_count(number, span);
            self.emit_arg(Opcode::SetAdd, 1, span);
            self.emit(Opcode::PopTop, span);
        }
    }

    /// Defines the `__annotate__` of a module or class whose body has been compiled.
    pub(super) fn deferred_annotations(&mut self, span: Span) -> Result {
        let annotations = std::mem::take(&mut self.unit.annotations);
        let Some(id) = self.scope().annotations.filter(|_| !annotations.is_empty()) else { return Ok(()) };
        let in_module = self.unit.scope == ScopeId::MODULE;
        let code = self.evaluator(id, "__annotate__", span, |this| {
            this.emit(Opcode::BuildMap, span);
            annotations.iter().try_for_each(|annotation| this.add_annotation(annotation, in_module, span))
        })?;
        let start = self.unit.code.position();
        self.make_function(code, &[], span);
        self.store(if in_module { "__annotate__" } else { "__annotate_func__" }, span);
        if in_module {
            // A module that has only partly run has annotations too.
            self.unit.code.hoist_from(start);
        }
        Ok(())
    }

    fn add_annotation(&mut self, deferred: &DeferredAnnotation<'a>, in_module: bool, owner: Span) -> Result {
        let &DeferredAnnotation { name, annotation, span, condition } = deferred;
        let end = self.label();
        if let Some(number) = condition {
            self.load_count(number, span);
            match in_module {
                true => self.emit_name(Opcode::LoadGlobal, CONDITIONAL_ANNOTATIONS, span),
                false => self.emit_free(Opcode::LoadDeref, CONDITIONAL_ANNOTATIONS, span),
            }
            self.compare(CmpOperator::In, span);
            self.jump(Opcode::PopJumpIfFalse, end, span);
        }
        self.expression(annotation)?;
        self.copy(2, span);
        self.load_constant(name.into(), span);
        self.emit(Opcode::StoreSubscr, owner);
        self.bind(end);
        Ok(())
    }
}
