//! Chooses the instruction that reads, writes or deletes a name.

use krait_bytecode::Opcode;
use krait_syntax::ast::{ExprContext, Span};

use super::Generator;
use crate::scopes::{Binding, CLASS_DICT, ScopeKind};

impl<'a> Generator<'a, '_> {
    pub(super) fn mangle(&self, name: &'a str) -> &'a str {
        self.table.mangle(self.unit.scope, name)
    }

    /// Emits an instruction whose argument is in `co_names`.
    pub(super) fn emit_name(&mut self, op: Opcode, name: &'a str, span: Span) {
        self.emit_flagged_name(op, name, 0, span);
    }

    pub(super) fn emit_flagged_name(&mut self, op: Opcode, name: &'a str, flags: u32, span: Span) {
        let index = self.unit.names.insert_full(self.mangle(name)).0 as u32;
        self.emit_arg(op, index << op.name_shift() | flags, span);
    }

    pub(super) fn emit_local(&mut self, op: Opcode, name: &'a str, span: Span) {
        let slot = self.unit.frame.local(name);
        self.emit_arg(op, slot, span);
    }

    pub(super) fn emit_cell(&mut self, op: Opcode, name: &'a str, span: Span) {
        let slot = self.unit.frame.cell(name);
        self.emit_arg(op, slot, span);
    }

    pub(super) fn emit_free(&mut self, op: Opcode, name: &'a str, span: Span) {
        let slot = self.unit.frame.free_variable(name);
        self.emit_arg(op, slot, span);
    }

    pub(super) fn load(&mut self, name: &'a str, span: Span) {
        self.access(name, ExprContext::Load, span);
    }

    pub(super) fn store(&mut self, name: &'a str, span: Span) {
        self.access(name, ExprContext::Store, span);
    }

    pub(super) fn access(&mut self, name: &'a str, context: ExprContext, span: Span) {
        let name = self.mangle(name);
        let scope = self.scope();
        let is_function = scope.kind.is_function_like();
        let (in_class, sees_class) = (scope.kind == ScopeKind::Class, scope.sees_class);
        let is_load = context == ExprContext::Load;
        let choose = |load, store, delete| match context {
            ExprContext::Load => load,
            ExprContext::Store => store,
            ExprContext::Del => delete,
        };
        let op = match scope.symbol(name).binding {
            Binding::Local if is_function || self.unit.frame.hidden.get(name) == Some(&true) => {
                return self.emit_local(choose(Opcode::LoadFast, Opcode::StoreFast, Opcode::DeleteFast), name, span);
            }
            binding @ (Binding::Cell | Binding::Free) => {
                let mut op = choose(Opcode::LoadDeref, Opcode::StoreDeref, Opcode::DeleteDeref);
                if is_load && in_class && self.unit.inlined_depth == 0 {
                    self.emit(Opcode::LoadLocals, span);
                    op = Opcode::LoadFromDictOrDeref;
                } else if is_load && sees_class {
                    self.emit_free(Opcode::LoadDeref, CLASS_DICT, span);
                    op = Opcode::LoadFromDictOrDeref;
                }
                return if binding == Binding::Cell {
                    self.emit_cell(op, name, span)
                } else {
                    self.emit_free(op, name, span)
                };
            }
            Binding::GlobalImplicit if is_load && sees_class => {
                self.emit_free(Opcode::LoadDeref, CLASS_DICT, span);
                Opcode::LoadFromDictOrGlobals
            }
            binding if binding == Binding::GlobalExplicit || (binding == Binding::GlobalImplicit && is_function) => {
                choose(Opcode::LoadGlobal, Opcode::StoreGlobal, Opcode::DeleteGlobal)
            }
            // A comprehension does not see the names of the class that it is in.
            _ if is_load && in_class && self.unit.inlined_depth > 0 => Opcode::LoadGlobal,
            _ => choose(Opcode::LoadName, Opcode::StoreName, Opcode::DeleteName),
        };
        self.emit_name(op, name, span);
    }
}
