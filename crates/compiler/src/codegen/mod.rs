//! Code generation: walks the tree and lists the instructions of each scope.
//!
//! An instruction at [`NOWHERE`] belongs to no construct of the source; the optimiser gives it a line later.

mod annotations;
mod blocks;
mod calls;
mod comprehensions;
mod definitions;
mod displays;
mod exceptions;
mod expressions;
mod names;
mod patterns;
mod statements;
mod unit;
mod warnings;

use std::sync::Arc;

use krait_bytecode::{Code, CodeFlags, Constant, Location, Opcode};
use krait_syntax::Arena;
use krait_syntax::ast::{Block, Mod, Span};

use crate::diagnostics::Diagnostics;
use crate::flow::Label;
use crate::preprocess::{Preprocessor, clean_docstring, docstring};
use crate::scopes::{CONDITIONAL_ANNOTATIONS, Scope, ScopeId, SymbolTable};
use crate::{Options, Result};
use unit::Unit;

const NOWHERE: Span = Span { line: -1, col: -1, end_line: -1, end_col: -1 };

struct Generator<'a, 'w> {
    table: SymbolTable<'a>,
    preprocessor: Preprocessor<'a>,
    diagnostics: Diagnostics<'w>,
    filename: Arc<[u8]>,
    futures: CodeFlags,
    /// Whether expression statements at the top level print their values.
    interactive: bool,
    /// How many second copies of a `finally` block enclose this point. They do not repeat the first's warnings.
    repeats: u32,
    unit: Unit<'a>,
    enclosing: Vec<Unit<'a>>,
}

pub fn generate<'a>(
    arena: &'a Arena,
    tree: &'a Mod<'a>,
    table: SymbolTable<'a>,
    futures: CodeFlags,
    options: &Options,
    diagnostics: Diagnostics,
) -> Result<Code> {
    let mut generator = Generator {
        unit: Unit::new(&table, ScopeId::MODULE, "<module>", 1),
        enclosing: Vec::new(),
        table,
        preprocessor: Preprocessor { arena, optimize: options.optimize },
        diagnostics,
        filename: options.filename.into(),
        futures,
        interactive: matches!(tree, Mod::Interactive { .. }),
        repeats: 0,
    };
    generator.unit.qualname = "<module>".into();
    generator.emit(Opcode::Resume, Span { line: 0, col: 0, end_line: 1, end_col: 0 });
    generator.emit(Opcode::AnnotationsPlaceholder, NOWHERE);
    match *tree {
        Mod::Module { body, .. } => generator.module(generator.preprocessor.body(body))?,
        Mod::Interactive { body } => generator.module(body.split_at(body.len().min(1)))?,
        Mod::Expression { body } => generator.expression(body)?,
        Mod::FunctionType { .. } => unreachable!("the symbol table refuses function types"),
    }
    generator.emit(Opcode::ReturnValue, NOWHERE);
    Ok(generator.unit.finish(generator.filename, futures))
}

fn location(span: Span) -> Location {
    Location { line: span.line, end_line: span.end_line, column: span.col, end_column: span.end_col }
}

/// The empty range at the start of `line`.
fn line_start(line: i32) -> Span {
    Span { line, col: 0, end_line: line, end_col: 0 }
}

impl<'a> Generator<'a, '_> {
    fn module(&mut self, (first, rest): (Block<'a>, Block<'a>)) -> Result {
        let span = first.first().map_or(line_start(1), |first| first.span);
        if self.scope().has_conditional_annotations {
            self.emit(Opcode::BuildSet, span);
            self.emit_name(Opcode::StoreName, CONDITIONAL_ANNOTATIONS, span);
        }
        self.namespace_body((first, rest), span)?;
        self.load_none(NOWHERE);
        Ok(())
    }

    /// Compiles the statements of a module or class, with its docstring and annotations.
    fn namespace_body(&mut self, (first, rest): (Block<'a>, Block<'a>), span: Span) -> Result {
        if self.annotations_are_strings() && self.scope().has_annotations {
            self.emit(Opcode::SetupAnnotations, span);
        }
        if let Some((text, span)) = docstring(first).filter(|_| !self.at_prompt()) {
            self.load_constant(Constant::Str(clean_docstring(text).into()), span);
            self.store("__doc__", NOWHERE);
        } else {
            self.statements(first)?;
        }
        self.statements(rest)?;
        self.deferred_annotations(span)
    }

    fn at_prompt(&self) -> bool {
        self.interactive && self.enclosing.is_empty()
    }

    fn scope(&self) -> &Scope<'a> {
        &self.table[self.unit.scope]
    }

    #[inline]
    fn emit(&mut self, op: Opcode, span: Span) {
        self.emit_arg(op, 0, span);
    }

    #[inline]
    fn emit_arg(&mut self, op: Opcode, arg: u32, span: Span) {
        self.unit.code.push(op, arg, location(span));
    }

    /// Emits an instruction whose argument is a number of items.
    fn emit_count(&mut self, op: Opcode, count: usize, span: Span) {
        self.emit_arg(op, count as u32, span);
    }

    fn emit_all(&mut self, ops: &[Opcode], span: Span) {
        ops.iter().for_each(|&op| self.emit(op, span));
    }

    fn copy(&mut self, depth: usize, span: Span) {
        self.emit_count(Opcode::Copy, depth, span);
    }

    fn swap(&mut self, depth: usize, span: Span) {
        self.emit_count(Opcode::Swap, depth, span);
    }

    /// Moves the top of the stack down, to be `depth` from the top.
    fn sink(&mut self, depth: usize, span: Span) {
        (2..=depth).rev().for_each(|depth| self.swap(depth, span));
    }

    fn label(&mut self) -> Label {
        self.unit.code.new_label()
    }

    fn bind(&mut self, label: Label) {
        self.unit.code.bind(label);
    }

    /// A label for the next instruction.
    fn label_here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    fn jump(&mut self, op: Opcode, target: Label, span: Span) {
        self.unit.code.push_jump(op, target, location(span));
    }

    /// Emits a jump or a `SETUP_*` to a new label, which the caller must bind.
    fn jump_ahead(&mut self, op: Opcode, span: Span) -> Label {
        let target = self.label();
        self.jump(op, target, span);
        target
    }

    /// Jumps forward to `target` from the end of a construct.
    fn skip_to(&mut self, target: Label) {
        self.jump(Opcode::JumpNoInterrupt, target, NOWHERE);
    }

    fn load_constant(&mut self, value: Constant, span: Span) {
        let index = self.unit.constants.add(value);
        self.emit_arg(Opcode::LoadConst, index, span);
    }

    fn load_none(&mut self, span: Span) {
        self.load_constant(Constant::None, span);
    }

    fn load_count(&mut self, count: usize, span: Span) {
        self.load_constant(Constant::Int(count as i64), span);
    }
}
