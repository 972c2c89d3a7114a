//! Functions, lambdas, classes and type aliases, and the scope that wraps a generic one.

use krait_bytecode::{CodeFlags, Constant, FunctionAttribute, Intrinsic1, Intrinsic2, Opcode};
use krait_syntax::ast::{
    Arguments, Block, Expr, ExprContext, ExprKind, ExprRef, Exprs, Span, Stmt, StmtKind, TypeParam, TypeParamKind,
};

use super::blocks::ActiveBlock;
use super::calls::check_keywords;
use super::{Generator, NOWHERE, line_start};
use crate::diagnostics::error;
use crate::frame::Signature;
use crate::preprocess::{clean_docstring, docstring};
use crate::scopes::{CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS, Key, Role};
use crate::{Result, constants};

fn first_line(statement: &Stmt, decorators: Exprs) -> i32 {
    decorators.first().map_or(statement.span, |decorator| decorator.span).line
}

fn signature(args: &Arguments) -> Signature {
    Signature {
        positional_only: args.posonlyargs.len(),
        ordinary: args.args.len(),
        keyword_only: args.kwonlyargs.len(),
    }
}

fn variadic_flags(args: &Arguments) -> CodeFlags {
    let mut flags = CodeFlags::empty();
    flags.set(CodeFlags::VARARGS, args.vararg.is_some());
    flags.set(CodeFlags::VARKEYWORDS, args.kwarg.is_some());
    flags
}

impl<'a> Generator<'a, '_> {
    pub(super) fn function(&mut self, statement: &'a Stmt<'a>) -> Result {
        let (StmtKind::FunctionDef { name, args, body, decorator_list, returns, type_params, .. }
        | StmtKind::AsyncFunctionDef { name, args, body, decorator_list, returns, type_params, .. }) = statement.kind
        else {
            return Ok(());
        };
        let (span, line) = (statement.span, first_line(statement, decorator_list));
        self.expressions(decorator_list)?;
        let mut attributes = self.defaults(args, span)?;
        let defaults = attributes.len();
        let mut define = |this: &mut Self| -> Result {
            if this.function_annotations(statement, args, returns)? {
                attributes.push(FunctionAttribute::Annotate);
            }
            let id = this.table.find(Key::new(statement, Role::Body));
            let code = this.compile_unit(id, name, line, signature(args), |this| this.function_body(args, body))?;
            this.make_function(code, &attributes, span);
            Ok(())
        };
        if type_params.is_empty() {
            define(self)?;
        } else {
            self.in_generic_scope(statement, name, line, defaults, |this| {
                this.type_parameters(type_params)?;
                (0..defaults).for_each(|index| this.emit_count(Opcode::LoadFast, index, span));
                define(this)?;
                this.swap(2, span);
                this.emit_arg(Opcode::CallIntrinsic2, Intrinsic2::SetFunctionTypeParams as u32, span);
                Ok(())
            })?;
        }
        self.decorate_and_store(decorator_list, name, span);
        Ok(())
    }

    fn function_body(&mut self, args: &Arguments, body: Block<'a>) -> Result {
        let (first, rest) = self.preprocessor.body(body);
        self.unit.frame.flags |= variadic_flags(args);
        if self.unit.frame.flags.intersects(CodeFlags::RESUMABLE) {
            self.push_block(ActiveBlock::Plain, NOWHERE)?;
        }
        if let Some((text, _)) = docstring(first) {
            self.unit.frame.flags |= CodeFlags::HAS_DOCSTRING;
            self.unit.constants.add(Constant::Str(clean_docstring(text).into()));
        } else {
            self.statements(first)?;
        }
        self.statements(rest)?;
        self.load_none(NOWHERE);
        Ok(())
    }

    pub(super) fn lambda(&mut self, expr: ExprRef<'a>, args: &'a Arguments<'a>, body: ExprRef<'a>) -> Result {
        let attributes = self.defaults(args, expr.span)?;
        let id = self.table.find(Key::new(expr, Role::Body));
        let code = self.compile_unit(id, "<lambda>", expr.span.line, signature(args), |this| {
            this.unit.frame.flags |= variadic_flags(args);
            this.expression(body)?;
            if !this.scope().is_generator {
                this.emit(Opcode::ReturnValue, body.span);
                // Unreachable, but its constant stays if it is the first.
                this.load_none(NOWHERE);
            }
            Ok(())
        })?;
        self.make_function(code, &attributes, expr.span);
        Ok(())
    }

    /// Pushes the tuple of defaults and the dictionary of keyword-only defaults, and says which there were.
    fn defaults(&mut self, args: &'a Arguments<'a>, span: Span) -> Result<Vec<FunctionAttribute>> {
        let mut attributes = Vec::new();
        if !args.defaults.is_empty() {
            self.expressions(args.defaults)?;
            self.emit_count(Opcode::BuildTuple, args.defaults.len(), span);
            attributes.push(FunctionAttribute::Defaults);
        }
        for (parameter, default) in args.kwonlyargs.iter().zip(args.kw_defaults) {
            if let Some(default) = default {
                self.load_constant(self.mangle(parameter.arg).into(), span);
                self.expression(default)?;
            }
        }
        if let count @ 1.. = args.kw_defaults.iter().flatten().count() {
            self.emit_count(Opcode::BuildMap, count, span);
            attributes.push(FunctionAttribute::KwDefaults);
        }
        Ok(attributes)
    }

    fn decorate_and_store(&mut self, decorators: Exprs<'a>, name: &'a str, span: Span) {
        decorators.iter().rev().for_each(|decorator| self.emit(Opcode::Call, decorator.span));
        self.store(name, span);
    }

    pub(super) fn class(&mut self, statement: &'a Stmt<'a>) -> Result {
        let StmtKind::ClassDef { name, bases, keywords, body, decorator_list, type_params } = statement.kind else {
            return Ok(());
        };
        let (span, line) = (statement.span, first_line(statement, decorator_list));
        let is_generic = !type_params.is_empty();
        self.expressions(decorator_list)?;
        let push_builder = |this: &mut Self| -> Result {
            let id = this.table.find(Key::new(statement, Role::Body));
            let code =
                this.compile_unit(id, name, line, Signature::default(), |this| this.class_body(body, is_generic))?;
            this.emit_all(&[Opcode::LoadBuildClass, Opcode::PushNull], span);
            this.make_function(code, &[], span);
            this.load_constant(name.into(), span);
            check_keywords(keywords)
        };
        if is_generic {
            self.in_generic_scope(statement, name, line, 0, |this| {
                this.type_parameters(type_params)?;
                this.store(".type_params", span);
                push_builder(this)?;
                this.load(".type_params", span);
                this.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::SubscriptGeneric as u32, span);
                this.store(".generic_base", span);
                let kind = ExprKind::Name { id: ".generic_base", ctx: ExprContext::Load };
                let generic: ExprRef = this.preprocessor.arena.alloc(Expr { kind, span });
                this.call_with(2, &[bases, &[generic]].concat(), keywords, span)
            })?;
        } else {
            push_builder(self)?;
            self.call_with(2, bases, keywords, span)?;
        }
        self.decorate_and_store(decorator_list, name, span);
        Ok(())
    }

    fn class_body(&mut self, body: Block<'a>, is_generic: bool) -> Result {
        let span = line_start(self.unit.frame.first_line);
        self.load("__name__", span);
        self.store("__module__", span);
        self.load_constant((*self.unit.qualname).into(), span);
        self.store("__qualname__", span);
        self.load_constant(Constant::Int(span.line.into()), span);
        self.store("__firstlineno__", span);
        if is_generic {
            self.load(".type_params", span);
            self.store("__type_params__", span);
        }
        if self.scope().needs_class_dict {
            self.emit(Opcode::LoadLocals, span);
            self.emit_cell(Opcode::StoreDeref, CLASS_DICT, span);
        }
        if self.scope().has_conditional_annotations {
            self.emit(Opcode::BuildSet, span);
            self.emit_cell(Opcode::StoreDeref, CONDITIONAL_ANNOTATIONS, span);
        }
        self.namespace_body(self.preprocessor.body(body), span)?;

        self.load_constant(constants::strings(self.unit.static_attributes.iter().copied()), NOWHERE);
        self.store("__static_attributes__", NOWHERE);
        // `type` finds these cells in the namespace, and fills them in.
        if self.scope().needs_class_dict {
            self.emit_cell(Opcode::LoadClosure, CLASS_DICT, NOWHERE);
            self.store("__classdictcell__", NOWHERE);
        }
        if self.scope().needs_class_cell {
            self.emit_cell(Opcode::LoadClosure, CLASS, NOWHERE);
            self.copy(1, NOWHERE);
            self.store("__classcell__", NOWHERE);
        } else {
            self.load_none(NOWHERE);
        }
        Ok(())
    }

    pub(super) fn type_alias(&mut self, statement: &'a Stmt<'a>) -> Result {
        let StmtKind::TypeAlias { name: &Expr { kind: ExprKind::Name { id: name, .. }, .. }, type_params, value } =
            statement.kind
        else {
            return Ok(());
        };
        let span = statement.span;
        let define = |this: &mut Self| -> Result {
            this.load_constant(name.into(), span);
            match type_params {
                [] => this.load_none(span),
                _ => this.type_parameters(type_params)?,
            }
            this.lazy_value(Key::new(statement, Role::Body), name, span, |this| this.expression(value))?;
            this.emit_arg(Opcode::BuildTuple, 3, span);
            this.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::TypeAlias as u32, span);
            Ok(())
        };
        match type_params {
            [] => define(self)?,
            _ => self.in_generic_scope(statement, name, span.line, 0, define)?,
        }
        self.store(name, span);
        Ok(())
    }

    /// Pushes what `body` makes in a function of its own, which is passed the top `arguments` values of the stack.
    fn in_generic_scope(
        &mut self,
        statement: &'a Stmt<'a>,
        name: &str,
        line: i32,
        arguments: usize,
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let span = statement.span;
        let id = self.table.find(Key::new(statement, Role::TypeParameters));
        let name = self.preprocessor.arena.alloc_str(&format!("<generic parameters of {name}>"));
        let code =
            self.compile_unit(id, name, line, Signature { ordinary: arguments, ..Signature::default() }, body)?;
        if arguments == 2 {
            self.swap(2, span);
        }
        self.make_function(code, &[], span);
        match arguments {
            0 => self.emit(Opcode::PushNull, span),
            _ => self.swap(arguments + 1, span),
        }
        // The first argument takes the place of a method's receiver.
        self.emit_count(Opcode::Call, arguments.saturating_sub(1), span);
        Ok(())
    }

    /// Creates and stores each type parameter, and pushes a tuple of them.
    fn type_parameters(&mut self, parameters: &'a [TypeParam<'a>]) -> Result {
        let mut seen_default = false;
        for &TypeParam { kind, span } in parameters {
            let (name, bound, default, intrinsic) = match kind {
                TypeParamKind::TypeVar { name, bound, default_value } => {
                    (name, bound, default_value, Intrinsic1::TypeVar)
                }
                TypeParamKind::ParamSpec { name, default_value } => (name, None, default_value, Intrinsic1::ParamSpec),
                TypeParamKind::TypeVarTuple { name, default_value } => {
                    (name, None, default_value, Intrinsic1::TypeVarTuple)
                }
            };
            self.load_constant(name.into(), span);
            if let Some(bound) = bound {
                self.lazy_value(Key::new(bound, Role::Annotations), name, bound.span, |this| this.expression(bound))?;
                let intrinsic = match bound.kind {
                    ExprKind::Tuple { .. } => Intrinsic2::TypeVarWithConstraints,
                    _ => Intrinsic2::TypeVarWithBound,
                };
                self.emit_arg(Opcode::CallIntrinsic2, intrinsic as u32, span);
            } else {
                self.emit_arg(Opcode::CallIntrinsic1, intrinsic as u32, span);
            }
            if let Some(default) = default {
                seen_default = true;
                self.lazy_value(Key::new(default, Role::Annotations), name, default.span, |this| match intrinsic {
                    Intrinsic1::TypeVarTuple => this.possibly_starred(default, default.span),
                    _ => this.expression(default),
                })?;
                self.emit_arg(Opcode::CallIntrinsic2, Intrinsic2::SetTypeParamDefault as u32, span);
            } else if seen_default {
                return error(span, format!("non-default type parameter '{name}' follows default type parameter"));
            }
            self.copy(1, span);
            self.store(name, span);
        }
        self.emit_count(Opcode::BuildTuple, parameters.len(), parameters[0].span);
        Ok(())
    }
}
