//! `_symtable`: the compiler's scopes.

use krait_compiler::scopes::{Binding, ScopeId, ScopeKind, Symbol, SymbolTable, Usage};
use krait_object::prelude::*;
use krait_object::runtime::thread::check_stack;
use krait_syntax::{Arena, Mode};
use krait_vm::compile::Request;

use crate::source::{source_name, source_text};

pub const MODULE: NativeModule = NativeModule { name: "_symtable", doc: "The scopes that the compiler finds.", init };

const CONSTANTS: &[(&str, u32)] = &[
    ("USE", Usage::READ.bits()),
    ("DEF_GLOBAL", Usage::GLOBAL.bits()),
    ("DEF_NONLOCAL", Usage::NONLOCAL.bits()),
    ("DEF_LOCAL", Usage::ASSIGNED.bits()),
    ("DEF_PARAM", Usage::PARAMETER.bits()),
    ("DEF_TYPE_PARAM", Usage::TYPE_PARAMETER.bits()),
    ("DEF_FREE_CLASS", Usage::FREE_CLASS.bits()),
    ("DEF_IMPORT", Usage::IMPORTED.bits()),
    ("DEF_BOUND", Usage::BOUND.bits()),
    ("DEF_ANNOT", Usage::ANNOTATED.bits()),
    ("DEF_COMP_ITER", Usage::COMPREHENSION_TARGET.bits()),
    ("DEF_COMP_CELL", Usage::COMPREHENSION_CELL.bits()),
    ("TYPE_FUNCTION", ScopeKind::Function as u32),
    ("TYPE_CLASS", ScopeKind::Class as u32),
    ("TYPE_MODULE", ScopeKind::Module as u32),
    ("TYPE_ANNOTATION", ScopeKind::Annotation as u32),
    ("TYPE_TYPE_ALIAS", ScopeKind::TypeAlias as u32),
    ("TYPE_TYPE_PARAMETERS", ScopeKind::TypeParameters as u32),
    ("TYPE_TYPE_VARIABLE", ScopeKind::TypeVariable as u32),
    ("LOCAL", Binding::Local as u32),
    ("GLOBAL_EXPLICIT", Binding::GlobalExplicit as u32),
    ("GLOBAL_IMPLICIT", Binding::GlobalImplicit as u32),
    ("FREE", Binding::Free as u32),
    ("CELL", Binding::Cell as u32),
    ("SCOPE_OFF", Symbol::BINDING_SHIFT),
    ("SCOPE_MASK", 15),
];

fn init(module: &Module) -> PyResult<()> {
    CONSTANTS.iter().try_for_each(|&(name, value)| module.add(name, value))?;
    module.add_functions(Functions::FUNCTIONS)
}

#[pyclass(name = "symtable entry", gc)]
struct Entry {
    #[get]
    name: Ref<Str>,
    #[get("type")]
    kind: u32,
    #[get]
    lineno: i32,
    #[get]
    nested: u32,
    #[get]
    symbols: Ref<Dict>,
    #[get]
    varnames: Ref<List>,
    #[get]
    children: Ref<List>,
}

#[pymethods]
impl Entry {
    #[getter]
    fn py_id(&self) -> usize {
        self.id()
    }

    fn __repr__(&self) -> String {
        format!("<symtable entry {}({}), line {}>", self.name, self.id(), self.lineno)
    }
}

fn entry(table: &SymbolTable, id: ScopeId) -> PyResult<Ref<Entry>> {
    check_stack(" during compilation")?;
    let (scope, symbols) = (&table[id], Dict::new());
    scope.symbols.iter().try_for_each(|(name, symbol)| symbols.set_str(name, symbol.to_bits()))?;
    let children = scope.children.iter().map(|&child| entry(table, child)).collect::<PyResult<Vec<_>>>()?;
    let fields = EntryFields {
        name: Str::new(scope.name),
        kind: scope.kind as u32,
        lineno: scope.span.line,
        nested: scope.is_nested.into(),
        symbols,
        varnames: List::collect(scope.parameters.iter().copied()),
        children: List::collect(children),
    };
    Ok(fields.alloc())
}

#[pyfunctions]
impl Functions {
    /// Give the outermost scope of the source.
    fn symtable(source: &Object, filename: &Object, mode: &str) -> PyResult<Ref<Entry>> {
        let mode = match mode {
            "exec" => Mode::Exec,
            "eval" => Mode::Eval,
            "single" => Mode::Single,
            _ => raise!(ValueError, "symtable() arg 3 must be 'exec' or 'eval' or 'single'"),
        };
        let (filename, arena) = (source_name(filename)?, Arena::new());
        let request = Request::new(&filename, mode);
        let text = source_text(source, &request, "symtable", "string or bytes")?;
        let tree = crate::ast::parse(&arena, &text, &request)?;
        let table = krait_compiler::symbol_table(&arena, tree, &request.compiler_options());
        entry(&request.conclude(table, &[], &text)?, ScopeId::MODULE)
    }
}
