//! One code object in the making: entering its scope, finishing it, and making a function from it.

use std::collections::BTreeSet;
use std::sync::Arc;

use krait_bytecode::{Code, CodeFlags, Constant, FunctionAttribute, Intrinsic1, LocalKind, Name, Opcode};
use krait_syntax::ast::Span;

use super::annotations::DeferredAnnotation;
use super::blocks::ActiveBlock;
use super::{Generator, NOWHERE, line_start};
use crate::assemble::assemble;
use crate::constants::Pool;
use crate::flow::{Graph, Label, Sequence};
use crate::frame::{Frame, Signature};
use crate::scopes::{
    Binding, CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS, Scope, ScopeId, ScopeKind, SymbolTable, Usage,
};
use crate::{NameSet, Result};

pub struct Unit<'a> {
    pub scope: ScopeId,
    name: &'a str,
    pub qualname: Name,
    pub code: Sequence,
    pub constants: Pool,
    pub names: NameSet<'a>,
    pub frame: Frame<'a>,
    pub blocks: Vec<ActiveBlock<'a>>,
    /// The handler that turns a generator's `StopIteration` into `RuntimeError`.
    stop_handler: Option<Label>,
    pub inlined_depth: u32,
    pub conditional_depth: u32,
    pub annotations: Vec<DeferredAnnotation<'a>>,
    pub conditional_annotation_count: usize,
    /// The attributes of `self` that the methods of this class assign.
    pub static_attributes: BTreeSet<&'a str>,
}

fn sorted_names<'a>(scope: &Scope<'a>, binding: Binding, usage: Usage) -> NameSet<'a> {
    let symbols = scope.symbols.iter().filter(|(_, each)| each.binding == binding || each.usage.contains(usage));
    let mut names: NameSet = symbols.map(|(&name, _)| name).collect();
    names.sort_unstable();
    names
}

fn scope_flags(scope: &Scope) -> CodeFlags {
    let mut flags = match (scope.is_generator, scope.is_coroutine) {
        (true, true) => CodeFlags::ASYNC_GENERATOR,
        (true, false) => CodeFlags::GENERATOR,
        (false, true) => CodeFlags::COROUTINE,
        (false, false) => CodeFlags::empty(),
    };
    if scope.kind.is_function_like() {
        flags |= CodeFlags::OPTIMIZED | CodeFlags::NEWLOCALS;
        flags.set(CodeFlags::NESTED, scope.is_nested);
        flags.set(CodeFlags::METHOD, scope.is_method);
    }
    flags
}

impl<'a> Unit<'a> {
    pub fn new(table: &SymbolTable<'a>, id: ScopeId, name: &'a str, first_line: i32) -> Self {
        let scope = &table[id];
        let mut frame = Frame {
            flags: scope_flags(scope),
            first_line,
            parameter_count: scope.parameters.len(),
            locals: scope.parameters.iter().copied().collect(),
            cells: sorted_names(scope, Binding::Cell, Usage::COMPREHENSION_CELL),
            free: sorted_names(scope, Binding::Free, Usage::FREE_CLASS),
            ..Frame::default()
        };
        frame.cells.extend(scope.needs_class_cell.then_some(CLASS));
        frame.cells.extend(scope.needs_class_dict.then_some(CLASS_DICT));
        frame.cells.extend(scope.has_conditional_annotations.then_some(CONDITIONAL_ANNOTATIONS));
        Self {
            scope: id,
            name,
            qualname: Name::default(),
            code: Sequence::new(),
            constants: Pool::default(),
            names: NameSet::default(),
            frame,
            blocks: Vec::new(),
            stop_handler: None,
            inlined_depth: 0,
            conditional_depth: 0,
            annotations: Vec::new(),
            conditional_annotation_count: 0,
            static_attributes: BTreeSet::new(),
        }
    }

    pub fn finish(mut self, filename: Arc<[u8]>, futures: CodeFlags) -> Code {
        let mut graph = Graph::new(&self.code);
        let stack_size = graph.optimize(&mut self.constants, &self.frame);
        let (local_names, local_kinds) = self.frame.slots();
        let signature = self.frame.signature;
        let mut code = Code {
            arg_count: (signature.positional_only + signature.ordinary) as u32,
            posonly_arg_count: signature.positional_only as u32,
            kwonly_arg_count: signature.keyword_only as u32,
            stack_size,
            flags: self.frame.flags | futures,
            constants: self.constants.into_values(),
            names: self.names.into_iter().map(Name::from).collect(),
            local_names,
            local_kinds,
            filename,
            name: self.name.into(),
            qualname: self.qualname,
            first_line: self.frame.first_line,
            ..Code::default()
        };
        assemble(&graph, &mut code);
        code
    }
}

impl<'a> Generator<'a, '_> {
    /// Compiles the scope `id`, whose instructions `body` emits. If they reach their end, the top of the stack is
    /// returned.
    pub(super) fn compile_unit(
        &mut self,
        id: ScopeId,
        name: &'a str,
        first_line: i32,
        signature: Signature,
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result<Arc<Code>> {
        self.enter_unit(id, name, first_line, signature);
        body(self)?;
        Ok(self.leave_unit())
    }

    // Kept apart so that a whole `Unit` is not in the native frame of every level of nesting.
    #[inline(never)]
    fn enter_unit(&mut self, id: ScopeId, name: &'a str, first_line: i32, signature: Signature) {
        let mut unit = Unit::new(&self.table, id, name, first_line);
        unit.frame.signature = signature;
        unit.qualname = self.qualified_name(id, name).map_or_else(|| name.into(), Name::from);
        self.enclosing.push(std::mem::replace(&mut self.unit, unit));
        let scope = self.scope();
        let is_generator_expression = scope.comprehension.is_some() && scope.is_generator;
        let is_def = scope.comprehension.is_none() && name != "<lambda>" && scope.kind == ScopeKind::Function;
        if is_generator_expression || (is_def && (scope.is_generator || scope.is_coroutine)) {
            self.unit.stop_handler = Some(self.jump_ahead(Opcode::SetupCleanup, NOWHERE));
        }
        self.emit(Opcode::Resume, line_start(first_line));
    }

    #[inline(never)]
    fn leave_unit(&mut self) -> Arc<Code> {
        self.emit(Opcode::ReturnValue, NOWHERE);
        if let Some(handler) = self.unit.stop_handler {
            self.bind(handler);
            self.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::StopIterationError as u32, NOWHERE);
            self.emit_arg(Opcode::Reraise, 1, NOWHERE);
        }
        let outer = self.enclosing.pop().expect("a unit was entered");
        Arc::new(std::mem::replace(&mut self.unit, outer).finish(self.filename.clone(), self.futures))
    }

    /// The qualified name of a scope inside the current one, unless that is its plain name.
    fn qualified_name(&self, id: ScopeId, name: &'a str) -> Option<String> {
        let parent = match self.scope().kind {
            ScopeKind::Function | ScopeKind::Class | ScopeKind::Module => &self.unit,
            _ => self.enclosing.last()?,
        };
        let outer = &self.table[parent.scope];
        let is_global = matches!(self.table[id].kind, ScopeKind::Function | ScopeKind::Class)
            && outer.symbol(self.table.mangle(parent.scope, name)).binding == Binding::GlobalExplicit;
        let separator =
            if outer.kind == ScopeKind::Function && outer.comprehension.is_none() { ".<locals>." } else { "." };
        (outer.kind != ScopeKind::Module && !is_global).then(|| [&parent.qualname, separator, name].concat())
    }

    /// Makes a function from `code`. The values of `attributes` are on the stack, with the last on top.
    pub(super) fn make_function(&mut self, code: Arc<Code>, attributes: &[FunctionAttribute], span: Span) {
        let free_count = code.locals_of_kind(LocalKind::FREE).count();
        for name in code.locals_of_kind(LocalKind::FREE) {
            let frame = &self.unit.frame;
            let is_cell = self.scope().symbol(name).binding == Binding::Cell
                || (self.scope().kind == ScopeKind::Class
                    && matches!(&**name, CLASS | CLASS_DICT | CONDITIONAL_ANNOTATIONS));
            let cell = frame.cells.get_index_of(&**name).map(|index| index as u32);
            let free = frame.free.get_index_of(&**name).map(|index| Frame::FIRST_FREE + index as u32);
            let slot = if is_cell { cell.or(free) } else { free.or(cell) };
            let slot = slot.unwrap_or_else(|| self.unit.frame.cell(self.preprocessor.arena.alloc_str(name)));
            self.emit_arg(Opcode::LoadClosure, slot, span);
        }
        if free_count > 0 {
            self.emit_count(Opcode::BuildTuple, free_count, span);
        }
        self.load_constant(Constant::Code(code), span);
        self.emit(Opcode::MakeFunction, span);
        let closure = (free_count > 0).then_some(&FunctionAttribute::Closure);
        for &attribute in attributes.iter().chain(closure).rev() {
            self.emit_arg(Opcode::SetFunctionAttribute, attribute as u32, span);
        }
    }
}
