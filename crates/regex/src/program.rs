//! The instructions of the backtracking machine, and a whole program of them.

use krait_text::Unit;

use crate::code::InvalidCode;
use crate::search::Start;
use crate::set::{Alphabet, Set};
use crate::{optimize, translate};

/// An index into [`Program::ops`].
pub type Pc = u32;
/// An index into the machine's registers. The first are the marks: where each group starts and ends.
pub type Register = u32;

/// A test of the position that consumes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Start,
    LineStart,
    End,
    EndOrFinalNewline,
    LineEnd,
    Boundary(Alphabet),
    NotBoundary(Alphabet),
}

/// Bounds on a count; a `max` of [`crate::MAX_REPEAT`] means none.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub min: u32,
    pub max: u32,
}

impl Bounds {
    #[inline]
    pub fn most(self) -> usize {
        if self.max == crate::MAX_REPEAT { usize::MAX } else { self.max as usize }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Character(u32),
    /// A range of [`Program::literals`], not empty.
    Literal {
        start: u32,
        end: u32,
    },
    Set(u32),
    /// As many members of a set as possible. `gives_back` says whether fewer could help: in a text of one-byte
    /// units, and in a wider one.
    Run {
        set: u32,
        bounds: Bounds,
        gives_back: [bool; 2],
    },
    /// As few members of a set as possible.
    LazyRun {
        set: u32,
        bounds: Bounds,
    },
    At(Anchor),
    Mark(Register),
    /// The text of the group whose marks start at this register.
    Backreference {
        mark: Register,
        ignoring: Option<Alphabet>,
    },
    /// Goes on if the group has matched.
    IfGroup {
        mark: Register,
        otherwise: Pc,
    },
    Jump(Pc),
    /// Tries `first`, and on failure `second`.
    Split {
        first: Pc,
        second: Pc,
    },
    /// Skips to the first alternative that allows the next character, by one of [`Program::switches`].
    Switch(u32),
    /// Starts a loop, at its test. Two registers hold its count, and where its latest optional turn began.
    LoopEnter {
        state: Register,
        test: Pc,
    },
    LoopTest {
        state: Register,
        body: Pc,
        bounds: Bounds,
        greedy: bool,
    },
    /// Starts an atomic group by saving the height of the stack.
    Atomic(Register),
    /// Starts a lookaround, which ends before `after`. Two registers hold the stack's height and the position.
    Look {
        state: Register,
        behind: u32,
        negated: bool,
        after: Pc,
    },
    /// Ends an atomic group: forgets the choices made within it.
    Commit(Register),
    /// Ends a lookaround whose body matched.
    LookEnd {
        state: Register,
        negated: bool,
    },
    Fail,
    Accept,
}

/// What the machine sees ahead: a character below 256, any wider one, or the end.
#[derive(Clone, Copy, Debug)]
pub struct Key(pub usize);

impl Key {
    pub const WIDE: Self = Self(256);
    pub const END: Self = Self(257);
    pub const COUNT: usize = 258;

    #[inline]
    pub fn of(code: u32) -> Self {
        Self((code as usize).min(Self::WIDE.0))
    }

    #[inline]
    pub fn at<U: Unit>(text: &[U], position: usize) -> Self {
        text.get(position).map_or(Self::END, |unit| Self::of(unit.code()))
    }
}

/// A set of keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Keys([u64; 5]);

impl Keys {
    pub const ALL: Self = Self([u64::MAX; 5]);

    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.0[key.0 / 64] >> (key.0 % 64) & 1 == 1
    }

    pub fn with(mut self, key: Key) -> Self {
        self.0[key.0 / 64] |= 1 << (key.0 % 64);
        self
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }

    pub fn has_bytes(&self) -> bool {
        self.0[..4] != [0; 4]
    }
}

/// A regular expression, ready to run.
#[derive(Debug, Default)]
pub struct Program {
    pub(crate) ops: Vec<Op>,
    /// For each instruction, the keys on which going on from it may succeed.
    pub(crate) viable: Vec<Keys>,
    pub(crate) sets: Vec<Set>,
    pub(crate) literals: Vec<u32>,
    pub(crate) switches: Vec<[Pc; Key::COUNT]>,
    pub(crate) groups: usize,
    pub(crate) registers: usize,
    /// No match is shorter than this.
    pub(crate) min_length: usize,
    pub(crate) start: Start,
}

impl Program {
    /// Takes the `code` and `groups` arguments of `_sre.compile`.
    pub fn new(code: &[u32], groups: usize) -> Result<Self, InvalidCode> {
        let mut program = translate::translate(code, groups)?;
        optimize::optimize(&mut program);
        program.start = Start::of(&program);
        Ok(program)
    }

    /// The number of capturing groups, not counting the whole match.
    pub fn groups(&self) -> usize {
        self.groups
    }
}
