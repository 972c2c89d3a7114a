//! The variables of the code being compiled, and the slots that they get in its frame.

use krait_bytecode::{CodeFlags, LocalKind, Name};

use crate::{NameMap, NameSet};

/// How many parameters of each kind a function has, apart from `*args` and `**kwargs`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signature {
    pub positional_only: usize,
    pub ordinary: usize,
    pub keyword_only: usize,
}

/// A frame holds the locals, then the cells that are not also locals, then the free variables.
#[derive(Debug, Default)]
pub struct Frame<'a> {
    pub flags: CodeFlags,
    pub first_line: i32,
    pub signature: Signature,
    pub parameter_count: usize,
    pub locals: NameSet<'a>,
    pub cells: NameSet<'a>,
    pub free: NameSet<'a>,
    /// The variables of comprehensions inlined into a module or class, and whether each is in use at present.
    pub hidden: NameMap<'a, bool>,
}

impl<'a> Frame<'a> {
    /// Until the locals are all known, an instruction names a cell by its index, and a free variable by its index
    /// plus this.
    pub const FIRST_FREE: u32 = 1 << 31;

    pub fn local(&mut self, name: &'a str) -> u32 {
        self.locals.insert_full(name).0 as u32
    }

    pub fn cell(&mut self, name: &'a str) -> u32 {
        self.cells.insert_full(name).0 as u32
    }

    pub fn free_variable(&mut self, name: &'a str) -> u32 {
        Self::FIRST_FREE + self.free.insert_full(name).0 as u32
    }

    /// The number of slots.
    pub fn len(&self) -> usize {
        self.locals.len() + self.cells.difference(&self.locals).count() + self.free.len()
    }

    /// The slot of each cell.
    pub fn cell_slots(&self) -> Vec<u32> {
        let mut unused = self.locals.len()..;
        let slots = self.cells.iter().filter_map(|name| self.locals.get_index_of(name).or_else(|| unused.next()));
        slots.map(|slot| slot as u32).collect()
    }

    /// The name and kind of each slot.
    pub fn slots(&self) -> (Vec<Name>, Vec<LocalKind>) {
        let (positional, keyword) = (LocalKind::ARG_POSITIONAL, LocalKind::ARG_KEYWORD);
        let parameters = [
            (positional, self.signature.positional_only),
            (positional | keyword, self.signature.ordinary),
            (keyword, self.signature.keyword_only),
            (positional | LocalKind::ARG_VARIADIC, self.flags.contains(CodeFlags::VARARGS).into()),
            (keyword | LocalKind::ARG_VARIADIC, self.flags.contains(CodeFlags::VARKEYWORDS).into()),
        ];
        let mut parameters = parameters.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count));
        let locals = self.locals.iter().map(|name| {
            let mut kind = LocalKind::LOCAL | parameters.next().unwrap_or_default();
            kind.set(LocalKind::HIDDEN, self.hidden.contains_key(name));
            kind.set(LocalKind::CELL, self.cells.contains(name));
            (name, kind)
        });
        let cells = self.cells.difference(&self.locals).map(|name| (name, LocalKind::CELL));
        let free = self.free.iter().map(|name| (name, LocalKind::FREE));
        locals.chain(cells).chain(free).map(|(&name, kind)| (Name::from(name), kind)).unzip()
    }
}
