//! The symbol table: which scopes a program has, and what each name means in each.
//!
//! One walk over the tree records how each scope uses its names. Then each name is resolved against the scopes
//! around it, and the variables that inner functions capture become cells.

mod collect;
mod expressions;
mod resolve;
mod statements;

use std::ops::{Index, IndexMut};

use bitflags::bitflags;
use krait_syntax::Arena;
use krait_syntax::ast::{Mod, Span};
use rustc_hash::FxHashMap;

use crate::diagnostics::Diagnostics;
use crate::future::Futures;
use crate::{NameMap, Options, Result};

pub(crate) const CLASS: &str = "__class__";
pub(crate) const CLASS_DICT: &str = "__classdict__";
pub(crate) const CONDITIONAL_ANNOTATIONS: &str = "__conditional_annotations__";

bitflags! {
    /// How a scope uses a name. The values are those of the `_symtable` module.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Usage: u32 {
        const GLOBAL = 1;
        const ASSIGNED = 2;
        const PARAMETER = 4;
        const NONLOCAL = 8;
        const READ = 16;
        /// A class has this name of its own, and also passes an outer variable of that name on to its methods.
        const FREE_CLASS = 64;
        const IMPORTED = 128;
        const ANNOTATED = 256;
        const COMPREHENSION_TARGET = 512;
        const TYPE_PARAMETER = 1024;
        /// The name is a cell in a comprehension that was inlined here.
        const COMPREHENSION_CELL = 2048;
    }
}

impl Usage {
    pub const BOUND: Self = Self::ASSIGNED.union(Self::PARAMETER).union(Self::IMPORTED);
}

/// Where a name's value is kept. The values are those of the `_symtable` module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// The scope does not mention the name.
    #[default]
    Unknown = 0,
    Local = 1,
    GlobalExplicit = 2,
    GlobalImplicit = 3,
    Free = 4,
    Cell = 5,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    pub usage: Usage,
    pub binding: Binding,
}

impl Symbol {
    /// `_symtable.SCOPE_OFF`.
    pub const BINDING_SHIFT: u32 = 12;

    /// The symbol as `_symtable` shows it.
    pub fn to_bits(self) -> u32 {
        self.usage.bits() | (self.binding as u32) << Self::BINDING_SHIFT
    }
}

/// The values are those of the `_symtable` module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    /// A function, a lambda or a comprehension.
    Function = 0,
    Class = 1,
    #[default]
    Module = 2,
    Annotation = 3,
    TypeAlias = 4,
    TypeParameters = 5,
    /// The bound, constraints or default of a type parameter.
    TypeVariable = 6,
}

impl ScopeKind {
    /// Whether the scope's variables live in its frame, rather than in a dictionary.
    pub fn is_function_like(self) -> bool {
        !matches!(self, Self::Class | Self::Module)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComprehensionKind {
    List,
    Set,
    Dict,
    Generator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeId(u32);

impl ScopeId {
    pub const MODULE: Self = Self(0);

    /// A number that is unique within the table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Default)]
pub struct Scope<'a> {
    pub name: &'a str,
    pub kind: ScopeKind,
    pub span: Span,
    pub symbols: NameMap<'a, Symbol>,
    pub parameters: Vec<&'a str>,
    /// The scopes directly inside. An inlined comprehension is replaced by its own children.
    pub children: Vec<ScopeId>,
    /// Whether a function encloses this scope.
    pub is_nested: bool,
    pub(crate) parent: Option<ScopeId>,
    pub(crate) comprehension: Option<ComprehensionKind>,
    pub(crate) is_inlined: bool,
    pub(crate) is_generator: bool,
    pub(crate) is_coroutine: bool,
    pub(crate) is_method: bool,
    /// Whether names are looked up in the enclosing class first, as in that class's annotations.
    pub(crate) sees_class: bool,
    pub(crate) has_annotations: bool,
    pub(crate) has_conditional_annotations: bool,
    pub(crate) needs_class_cell: bool,
    pub(crate) needs_class_dict: bool,
    /// The scope of this one's variable annotations.
    pub(crate) annotations: Option<ScopeId>,
    /// The class whose private names are mangled here.
    class_name: Option<&'a str>,
    /// In the header of a generic class, only the type parameters of this scope are mangled.
    mangles_only: Option<ScopeId>,
    /// Where each `global` or `nonlocal` name was first declared.
    declarations: NameMap<'a, Span>,
}

impl Scope<'_> {
    /// What the scope knows about an already mangled name.
    pub fn symbol(&self, name: &str) -> Symbol {
        self.symbols.get(name).copied().unwrap_or_default()
    }
}

/// Which of a node's scopes is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Body,
    Annotations,
    TypeParameters,
}

/// Identifies a scope by the address of the node that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(usize, Role);

impl Key {
    pub fn new<T>(node: &T, role: Role) -> Self {
        Self(std::ptr::from_ref(node).addr(), role)
    }
}

/// Every scope of a program. Index it with [`ScopeId::MODULE`] to start.
pub struct SymbolTable<'a> {
    arena: &'a Arena,
    /// In the order of the source, so a scope comes after its parent.
    scopes: Vec<Scope<'a>>,
    by_node: FxHashMap<Key, ScopeId>,
}

impl<'a> SymbolTable<'a> {
    pub(crate) fn new(
        arena: &'a Arena,
        tree: &'a Mod<'a>,
        futures: &Futures,
        options: &Options,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let scopes = vec![Scope { name: "top", ..Scope::default() }];
        let mut table = Self { arena, scopes, by_node: FxHashMap::default() };
        collect::collect(&mut table, tree, futures, options, diagnostics)?;
        table.resolve()?;
        Ok(table)
    }

    pub(crate) fn find(&self, key: Key) -> ScopeId {
        self.by_node[&key]
    }

    /// Makes a private name such as `__x` into `_Class__x`, if `scope` is in a class.
    #[inline]
    pub(crate) fn mangle(&self, scope: ScopeId, name: &'a str) -> &'a str {
        if name.starts_with("__") { self.mangle_private(scope, name) } else { name }
    }

    fn mangle_private(&self, scope: ScopeId, name: &'a str) -> &'a str {
        let mangled = self.mangle_always(scope, name);
        match self[scope].mangles_only {
            Some(header) if !self[header].symbol(mangled).usage.contains(Usage::TYPE_PARAMETER) => name,
            _ => mangled,
        }
    }

    fn mangle_always(&self, scope: ScopeId, name: &'a str) -> &'a str {
        let class = self[scope].class_name.unwrap_or_default().trim_start_matches('_');
        if class.is_empty() || !name.starts_with("__") || name.ends_with("__") || name.contains('.') {
            return name;
        }
        self.arena.alloc_str(&["_", class, name].concat())
    }

    /// `id` and the scopes around it, from the inside out.
    fn outwards(&self, id: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(id), |&id| self[id].parent)
    }
}

impl<'a> Index<ScopeId> for SymbolTable<'a> {
    type Output = Scope<'a>;

    fn index(&self, id: ScopeId) -> &Scope<'a> {
        &self.scopes[id.index()]
    }
}

impl IndexMut<ScopeId> for SymbolTable<'_> {
    fn index_mut(&mut self, id: ScopeId) -> &mut Self::Output {
        &mut self.scopes[id.index()]
    }
}
