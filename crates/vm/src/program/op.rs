//! The instructions that the interpreter runs and the JIT reads.
//!
//! A frame's variables and its stack slots are all numbered *registers*. A stack slot's register is null whenever it
//! holds nothing, so unwinding and the collector need no map of what is live.

use std::cell::Cell;

use krait_object::{BinaryOp, CompareOp, Object, UnaryOp};

use crate::frame::Frame;

/// What an [`Op`] does, and with which of its fields. `list` is [`Op::list`], and `target` is [`Op::target`].
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A place where control enters: the start, after a yield, or at a handler. Counts towards compilation and runs
    /// machine code if there is some. `dst` is the first register that is sure to be empty.
    Enter,
    /// A backward jump to `target`, and otherwise like `Enter`.
    Loop,
    Jump,
    /// Jump if the truth of `a` is [`Op::sense`].
    JumpIf,
    /// Jump if `a is b` is the sense.
    JumpIfSame,
    /// Jump if the truth of [`Op::comparison`] on `a` and `b` is the sense.
    JumpIfCompare,
    /// `dst = next(a)`, or jump at the end.
    ForIter,
    /// `dst = a`, which may be null.
    Move,
    /// Exchange the registers `dst` and `a`.
    Swap,
    /// Empty the register `dst`.
    Clear,
    /// Raise if the variable `dst` is unbound.
    CheckBound,
    /// Copy the function's closure into the registers from `dst` on.
    CopyClosure,
    /// `dst` = the content of the cell in `a`.
    LoadCell,
    /// The cell in `b` gets `a`.
    StoreCell,
    /// `dst` = the global or built-in named `b`.
    LoadGlobal,
    /// `dst = a.b`.
    LoadAttr,
    /// `dst` = the method `a.b`, and the next register its receiver or null. With the sense set, a special method.
    LoadMethod,
    /// As `LoadAttr`, or with the sense set `LoadMethod`, through the list: `super`, the class, the receiver, the name.
    LoadSuper,
    /// `a.b = ` the operand in the place of `dst`.
    StoreAttr,
    /// `dst = a + b`. The commonest cases of `Binary` have their own kinds.
    Add,
    Subtract,
    Multiply,
    /// `dst` = [`Op::operator`] on `a` and `b`.
    Binary,
    /// `dst` = [`Op::unary_operator`] on `a`.
    Unary,
    /// `dst` = the comparison of `a` and `b`, made a `bool` if the sense is set.
    Compare,
    /// `dst` = whether the truth of `a` is the sense.
    Truth,
    /// `dst` = whether `a is b` is the sense.
    Same,
    /// `dst` = whether `a in b` is the sense.
    Contains,
    /// `dst = a[b]`.
    GetItem,
    /// `a[b] = ` the operand in the place of `dst`.
    SetItem,
    /// `dst = iter(a)`.
    GetIter,
    /// The registers of the list get the items of `a`.
    Unpack,
    BuildTuple,
    BuildList,
    /// Append `a` to the list in `b`.
    Append,
    /// `dst = a(...)`. The list is a receiver or null, then the arguments; the last go by [`Op::keyword_names`].
    Call,
    /// `dst = a(*b, **third)`, where `third` may be null.
    CallUnpacking,
    /// `dst`, if there is one, = a [`Routine`](crate::operations::Routine) applied to the list.
    Routine,
    Return,
    /// Move the frame into a new generator or coroutine, and return that. `dst` gets the first value sent.
    MakeGenerator,
    /// Yield `a`; `dst` gets the value sent. With the sense set, the frame is delegating to `b`.
    Yield,
    /// Send `b` to `a`; `dst` gets what it yields, or else what it returns, and then jump.
    Send,
}

/// Where an op finds a value: a byte offset from the frame or, for a constant, from the op.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operand(pub(super) u32);

impl Operand {
    /// The op takes the register's reference and leaves it null.
    pub(super) const CONSUMED: u32 = 1;
    pub(super) const CONSTANT: u32 = 2;

    pub const fn register(index: usize) -> Operand {
        Operand((Frame::REGISTERS_OFFSET + index * size_of::<usize>()) as u32)
    }

    pub(super) fn consumed(self) -> Operand {
        Operand(self.0 | Operand::CONSUMED)
    }

    #[inline(always)]
    pub fn is_consumed(self) -> bool {
        self.0 & Operand::CONSUMED != 0
    }

    #[inline(always)]
    pub fn is_constant(self) -> bool {
        self.0 & Operand::CONSTANT != 0
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        (self.0 & !(Operand::CONSUMED | Operand::CONSTANT)) as usize
    }

    /// The number of a register.
    pub fn index(self) -> usize {
        (self.offset() - Frame::REGISTERS_OFFSET) / size_of::<usize>()
    }

    /// The register after this one.
    #[inline(always)]
    pub fn following(self) -> Operand {
        Operand(self.0 + size_of::<usize>() as u32)
    }
}

/// Bits of [`Op::seen`]: the cases that an op has met, which the JIT compiles for.
pub mod seen {
    pub const OTHER: u8 = 1 << 0;
    /// A conditional jump went to its target, or went on.
    pub const JUMPED: u8 = 1 << 6;
    pub const FELL_THROUGH: u8 = 1 << 7;
    pub const CASES: u8 = !(JUMPED | FELL_THROUGH);

    // Arithmetic and comparison. Ints that fit a machine word count as `INTS`.
    pub const INTS: u8 = 1 << 1;
    pub const FLOATS: u8 = 1 << 2;
    pub const INT_AND_FLOAT: u8 = 1 << 3;
    pub const FLOAT_AND_INT: u8 = 1 << 4;
    pub const STRS: u8 = 1 << 5;

    // Subscripts, iteration and unpacking.
    pub const LIST: u8 = 1 << 1;
    pub const TUPLE: u8 = 1 << 2;
    pub const DICT: u8 = 1 << 3;
    pub const RANGE: u8 = 1 << 3;
    pub const STR: u8 = 1 << 4;
    pub const GENERATOR: u8 = 1 << 4;

    // Truth.
    pub const BOOL: u8 = 1 << 2;
    pub const NONE: u8 = 1 << 3;
    /// Anything else whose truth takes no Python code to find.
    pub const PLAIN: u8 = 1 << 4;

    // Calls.
    pub const FUNCTION: u8 = 1 << 1;
}

/// Bits of [`Op::detail`], above the four that select an operator.
pub mod detail {
    pub const SELECTOR: u8 = 0xf;
    /// Of a `Routine`: it does not use the frame that it is given.
    pub const FRAMELESS: u8 = 1 << 4;
    /// Of a `Routine`: it always raises.
    pub const DIVERGES: u8 = 1 << 5;
    /// Of a `Routine`: its exception has been through this frame before, and gets no new traceback entry.
    pub const RERAISES: u8 = 1 << 6;
    /// Of arithmetic: an augmented assignment. Otherwise as each kind says.
    pub const SENSE: u8 = 1 << 7;
}

/// One instruction, with its inline cache.
#[repr(C)]
pub struct Op {
    pub kind: Kind,
    pub detail: u8,
    pub seen: Cell<u8>,
    /// Of an attribute cache: what it does.
    pub action: Cell<u8>,
    pub dst: Operand,
    pub a: Operand,
    pub b: Operand,
    /// A cache's version, a list's length, a counter, or a third operand.
    pub x: Cell<u32>,
    /// A cache's index, a jump's distance in bytes, or a routine's argument.
    pub y: Cell<u32>,
    /// A cached object or field, machine code, keyword names, or a routine.
    pub pointer: Cell<*const ()>,
}

impl Op {
    pub fn new(kind: Kind) -> Op {
        let (seen, action, dst, a, b, x, y, pointer) = Default::default();
        Op { kind, detail: 0, seen, action, dst, a, b, x, y, pointer }
    }

    #[inline(always)]
    pub fn note(&self, case: u8) {
        self.seen.update(|seen| seen | case);
    }

    #[inline(always)]
    pub fn sense(&self) -> bool {
        self.detail & detail::SENSE != 0
    }

    #[inline(always)]
    pub fn operator(&self) -> BinaryOp {
        // SAFETY: the translator stored one.
        unsafe { std::mem::transmute(self.detail & detail::SELECTOR) }
    }

    pub fn unary_operator(&self) -> UnaryOp {
        [UnaryOp::Neg, UnaryOp::Pos, UnaryOp::Invert, UnaryOp::Abs][usize::from(self.detail & 3)]
    }

    #[inline(always)]
    pub fn comparison(&self) -> CompareOp {
        // SAFETY: the translator stored one.
        unsafe { std::mem::transmute(i32::from(self.detail & detail::SELECTOR)) }
    }

    pub fn third(&self) -> Operand {
        Operand(self.x.get())
    }

    pub fn has_result(&self) -> bool {
        self.dst != Operand::default()
    }

    pub fn is_jump(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Loop | Jump | JumpIf | JumpIfSame | JumpIfCompare | ForIter | Send)
    }

    pub fn has_list(&self) -> bool {
        use Kind::*;
        matches!(self.kind, LoadSuper | Unpack | BuildTuple | BuildList | Call | Routine)
    }

    /// The operands that it may consume, and perhaps others.
    pub fn inputs<'a>(&self) -> impl Iterator<Item = Operand> + use<'a> {
        let list = if self.has_list() && self.kind != Kind::Unpack { self.list() } else { &[] };
        let b = (!self.has_list()).then_some(self.b);
        let third = (self.kind == Kind::CallUnpacking).then(|| self.third());
        let fixed = [self.a, self.dst].into_iter().chain(b).chain(third).filter(|operand| operand.is_consumed());
        list.iter().copied().chain(fixed)
    }

    /// The `T` at an offset from this op, in its program's block.
    #[inline(always)]
    fn nearby<'a, T>(&self, offset: isize) -> &'a T {
        // SAFETY: the translator computed the offset, and a program outlives every use of its ops.
        unsafe { &*std::ptr::from_ref(self).byte_offset(offset).cast() }
    }

    /// Only for an op that can go on.
    #[inline(always)]
    pub fn next<'a>(&self) -> &'a Op {
        self.nearby(size_of::<Op>() as isize)
    }

    /// For the yield of a `yield from` or an `await`, the send just before it.
    #[inline(always)]
    pub fn delegating_send<'a>(&self) -> Option<&'a Op> {
        // A yield is never a program's first op.
        let previous: &Op =
            (self.kind == Kind::Yield && self.sense()).then(|| self.nearby(-(size_of::<Op>() as isize)))?;
        Some(previous).filter(|previous| previous.kind == Kind::Send)
    }

    /// Only for a jump.
    #[inline(always)]
    pub fn target<'a>(&self) -> &'a Op {
        self.nearby(self.y.get() as i32 as isize)
    }

    /// Only for an op that has a list.
    #[inline(always)]
    pub fn list<'a>(&self) -> &'a [Operand] {
        let len: &Operand = self.nearby(self.b.0 as isize);
        // SAFETY: a list follows its length.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(len).add(1), len.0 as usize) }
    }

    /// Only for a constant operand of this op.
    #[inline(always)]
    pub fn constant<'a>(&self, operand: Operand) -> Option<&'a Object> {
        *self.nearby(operand.offset() as isize)
    }

    /// Only for an op whose `b` is a name.
    #[inline(always)]
    pub fn name<'a>(&self) -> &'a krait_object::Str {
        self.nearby::<&krait_object::Str>(self.b.offset() as isize)
    }

    /// Only for a call.
    #[inline(always)]
    pub fn keyword_names<'a>(&self) -> Option<&'a krait_object::Tuple> {
        // SAFETY: the translator stored null or one of the code's constants.
        unsafe { self.pointer.get().cast::<krait_object::Tuple>().as_ref() }
    }
}
