//! A compiled module, class body or function, as plain data.

use std::sync::Arc;

use bitflags::bitflags;

use crate::{Constant, Instructions};

/// An identifier.
pub type Name = Arc<str>;

bitflags! {
    /// `co_flags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CodeFlags: u32 {
        const OPTIMIZED = 0x1;
        const NEWLOCALS = 0x2;
        const VARARGS = 0x4;
        const VARKEYWORDS = 0x8;
        const NESTED = 0x10;
        const GENERATOR = 0x20;
        const COROUTINE = 0x80;
        const ITERABLE_COROUTINE = 0x100;
        const ASYNC_GENERATOR = 0x200;
        const FUTURE_DIVISION = 0x2_0000;
        const FUTURE_ABSOLUTE_IMPORT = 0x4_0000;
        const FUTURE_WITH_STATEMENT = 0x8_0000;
        const FUTURE_PRINT_FUNCTION = 0x10_0000;
        const FUTURE_UNICODE_LITERALS = 0x20_0000;
        const FUTURE_BARRY_AS_BDFL = 0x40_0000;
        const FUTURE_GENERATOR_STOP = 0x80_0000;
        const FUTURE_ANNOTATIONS = 0x100_0000;
        const NO_MONITORING_EVENTS = 0x200_0000;
        const HAS_DOCSTRING = 0x400_0000;
        const METHOD = 0x800_0000;
    }
}

impl CodeFlags {
    /// The flags that `compile` and `exec` inherit from their caller.
    pub const FUTURES: Self = Self::from_bits_retain(0x1fe_0000);
    /// The flags of code whose call makes a generator, a coroutine or an asynchronous generator.
    pub const RESUMABLE: Self = Self::GENERATOR.union(Self::COROUTINE).union(Self::ASYNC_GENERATOR);
}

bitflags! {
    /// What one of a frame's variables is. A parameter that an inner function uses is both `LOCAL` and `CELL`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct LocalKind: u8 {
        const ARG_POSITIONAL = 0x02;
        const ARG_KEYWORD = 0x04;
        const ARG_VARIADIC = 0x08;
        /// The variable of a comprehension that was inlined into a module or a class body.
        const HIDDEN = 0x10;
        const LOCAL = 0x20;
        const CELL = 0x40;
        const FREE = 0x80;
    }
}

/// The fields of a code object that `marshal` stores.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// The number of positional parameters, positional-only ones included.
    pub arg_count: u32,
    pub posonly_arg_count: u32,
    pub kwonly_arg_count: u32,
    pub stack_size: u32,
    pub flags: CodeFlags,
    pub bytecode: Vec<u8>,
    pub constants: Vec<Constant>,
    pub names: Vec<Name>,
    /// The frame's variables: locals, then the other cells, then free variables.
    pub local_names: Vec<Name>,
    /// One kind for each of `local_names`.
    pub local_kinds: Vec<LocalKind>,
    /// Encoded like [`Constant::Str`], since a path may hold lone surrogates.
    pub filename: Arc<[u8]>,
    pub name: Name,
    pub qualname: Name,
    pub first_line: i32,
    pub location_table: Vec<u8>,
    pub exception_table: Vec<u8>,
}

impl Code {
    pub fn instructions(&self) -> Instructions<'_> {
        Instructions::new(&self.bytecode)
    }

    /// The variables of a kind: `LOCAL` gives `co_varnames`, `CELL` `co_cellvars` and `FREE` `co_freevars`.
    pub fn locals_of_kind(&self, wanted: LocalKind) -> impl Iterator<Item = &Name> {
        let locals = self.local_names.iter().zip(&self.local_kinds);
        locals.filter(move |(_, kind)| kind.intersects(wanted)).map(|(name, _)| name)
    }
}
