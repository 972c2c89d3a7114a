//! Python's compiler: a tree becomes scopes, then instructions, then an optimised graph, then a code object.
//!
//! The result is the same as CPython 3.14's, byte for byte. Nothing here knows about the runtime: errors and warnings
//! are returned as data.

#![forbid(unsafe_code)]

mod assemble;
mod codegen;
mod constants;
mod diagnostics;
mod flow;
mod frame;
mod future;
mod preprocess;
pub mod scopes;

use indexmap::{IndexMap, IndexSet};
use krait_bytecode::{Code, CodeFlags};
use krait_syntax::ast::Mod;
use krait_syntax::{Arena, SyntaxError, Warning};
use rustc_hash::FxBuildHasher;

use diagnostics::Diagnostics;
use future::Futures;
pub use preprocess::optimize_tree;
use scopes::SymbolTable;

/// Displays and calls with more operands than this gather them one at a time, to keep the stack small.
const STACK_GUIDELINE: usize = 30;

/// A map from names that remembers the order of insertion.
pub type NameMap<'a, T> = IndexMap<&'a str, T, FxBuildHasher>;
type NameSet<'a> = IndexSet<&'a str, FxBuildHasher>;

/// An error's `text` is `None` unless the parser found it; Python reads that line from the file.
pub type Result<T = ()> = std::result::Result<T, Box<SyntaxError>>;

/// The compiler's settings.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// `co_filename`, encoded like [`Constant::Str`](krait_bytecode::Constant::Str).
    pub filename: &'a [u8],
    /// 1 drops assertions and makes `__debug__` false; 2 also drops docstrings.
    pub optimize: u8,
    /// The future features that the caller passes or inherits.
    pub futures: CodeFlags,
    /// `PyCF_ALLOW_TOP_LEVEL_AWAIT`.
    pub allow_top_level_await: bool,
    /// How many bytes of native stack the compiler may use. A tree that needs more gives
    /// [`ErrorKind::TooDeep`](krait_syntax::ErrorKind::TooDeep).
    pub stack_budget: usize,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            filename: b"<string>",
            optimize: 0,
            futures: CodeFlags::empty(),
            allow_top_level_await: false,
            stack_budget: 1 << 20,
        }
    }
}

/// Parses and compiles `source`. The code's flags include the future features that it imported.
pub fn compile_source(
    source: &str,
    syntax: &krait_syntax::Options,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<Code> {
    let arena = Arena::new();
    let barry_as_flufl = syntax.barry_as_flufl || options.futures.contains(CodeFlags::FUTURE_BARRY_AS_BDFL);
    let tree = krait_syntax::parse(&arena, source, &krait_syntax::Options { barry_as_flufl, ..*syntax }, warnings)?;
    compile_tree(&arena, tree, options, warnings)
}

/// Compiles `tree`, which must come from the parser or be as valid as Python's `compile` requires.
pub fn compile_tree<'a>(
    arena: &'a Arena,
    tree: &'a Mod<'a>,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<Code> {
    let futures = Futures::scan(tree, options.futures)?;
    let mut diagnostics = Diagnostics::new(warnings, options.stack_budget);
    let table = SymbolTable::new(arena, tree, &futures, options, &mut diagnostics)?;
    codegen::generate(arena, tree, table, futures.flags, options, diagnostics)
}

/// Finds the scopes of `tree` and what each name means in them, without compiling it.
pub fn symbol_table<'a>(arena: &'a Arena, tree: &'a Mod<'a>, options: &Options) -> Result<SymbolTable<'a>> {
    let futures = Futures::scan(tree, options.futures)?;
    SymbolTable::new(arena, tree, &futures, options, &mut Diagnostics::new(&mut Vec::new(), options.stack_budget))
}
