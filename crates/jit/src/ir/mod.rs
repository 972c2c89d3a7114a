//! The JIT's typed SSA.
//!
//! It is close to the machine, with a few instructions that know about objects. A block runs to its terminator, but
//! may leave early through an [`Exit`], which carries the state that the interpreter needs to go on. The graph holds
//! only numbers, so it can go to another thread.

mod display;
mod verify;

use krait_object::CompareOp;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExitId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// An integer or an address.
    Word,
    Float,
    Bool,
    /// Of an instruction that has no result.
    Nothing,
}

/// The width of a load or store. Narrow loads extend with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    Half,
    Word,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    /// These three also take `Bool`s.
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    /// Rounding towards zero. The divisor must not be 0 or -1.
    Quotient,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Negate,
    Absolute,
    SquareRoot,
    IntToFloat,
    /// Towards zero, saturating.
    FloatToInt,
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub enum Instruction {
    Constant(i64),
    FloatConstant(f64),
    Load(Width, Value, i32),
    /// The base, the offset and the value.
    Store(Width, Value, i32, Value),
    Int(IntOp, Value, Value),
    /// An addition, subtraction or multiplication that leaves if it overflows.
    Checked(IntOp, Value, Value, ExitId),
    Float(FloatOp, Value, Value),
    Convert(Conversion, Value),
    /// Of signed words, or of floats.
    Compare(CompareOp, Value, Value),
    /// Whether the first is less than the second, both unsigned.
    Below(Value, Value),
    Select(Value, Value, Value),
    /// The address of these words, valid for the next call.
    Array(Values),
    /// A C function at a fixed address.
    Call(&'static str, usize, Values),
    /// Leave unless the condition is as given.
    Guard(Value, bool, ExitId),
    /// After a call that could run Python, made with the frame at this site: leave if its result is null, or if the
    /// frame has been revealed.
    Returned(Value, usize),
    /// Do pending work if there is any, and leave if that raises or reveals the frame.
    Poll(ExitId),
    Retain(Value),
    /// Drop a reference. If freeing the object reveals the frame, drop the other objects too and leave.
    Release(Value, ExitId, Values),
    /// Drop a reference to an object whose freeing runs no Python code.
    ReleaseInert(Value),
    ReleaseFloat(Value),
    BoxInt(Value),
    BoxFloat(Value),
    /// The value of an `int`; leave if it does not fit.
    UnboxInt(Value, ExitId),
}

#[derive(Clone, Debug)]
pub enum Terminator {
    /// The block is still being built.
    Open,
    Jump(BlockId, Values),
    Branch(Value, BlockId, BlockId),
    Leave(ExitId),
    Return(Value),
}

pub struct Block {
    pub parameters: Values,
    pub body: Vec<(Value, Instruction)>,
    pub terminator: Terminator,
}

/// A way out to the interpreter.
#[derive(PartialEq)]
pub struct Exit {
    /// The address of the site that describes the frame, plus one.
    pub site: usize,
    /// The values that the frame still lacks, each with its offset from the frame.
    pub stores: SmallVec<[(i32, Value); 4]>,
}

/// The code for one entry. Its first block's one parameter is the frame.
pub struct Graph {
    pub blocks: Vec<Block>,
    /// The order in which the blocks were started, in which each comes after those that dominate it.
    pub order: Vec<BlockId>,
    pub types: Vec<Type>,
    pub exits: Vec<Exit>,
}

impl Graph {
    pub const ENTRY: BlockId = BlockId(0);
    pub const FRAME: Value = Value(0);

    pub fn new() -> Graph {
        let mut graph = Graph { blocks: Vec::new(), order: vec![Graph::ENTRY], types: Vec::new(), exits: Vec::new() };
        let entry = graph.new_block();
        graph.new_parameter(entry, Type::Word);
        graph
    }

    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block { parameters: Values::new(), body: Vec::new(), terminator: Terminator::Open });
        BlockId(self.blocks.len() as u32 - 1)
    }

    fn new_value(&mut self, ty: Type) -> Value {
        self.types.push(ty);
        Value(self.types.len() as u32 - 1)
    }

    pub fn new_parameter(&mut self, block: BlockId, ty: Type) -> Value {
        let value = self.new_value(ty);
        self.block(block).parameters.push(value);
        value
    }

    pub fn block(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block.0 as usize]
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.types[value.0 as usize]
    }

    pub fn append(&mut self, block: BlockId, ty: Type, instruction: Instruction) -> Value {
        let value = self.new_value(ty);
        self.block(block).body.push((value, instruction));
        value
    }
}

impl Instruction {
    /// The values that it reads, apart from those of its exit.
    pub fn inputs(&self) -> Values {
        use Instruction::*;
        match *self {
            Constant(_) | FloatConstant(_) | Poll(_) => Values::new(),
            Load(_, a, _)
            | Convert(_, a)
            | Guard(a, ..)
            | Returned(a, _)
            | Retain(a)
            | ReleaseInert(a)
            | ReleaseFloat(a)
            | BoxInt(a)
            | BoxFloat(a)
            | UnboxInt(a, _) => Values::from_slice(&[a]),
            Store(_, a, _, b)
            | Int(_, a, b)
            | Checked(_, a, b, _)
            | Float(_, a, b)
            | Compare(_, a, b)
            | Below(a, b) => Values::from_slice(&[a, b]),
            Select(a, b, c) => Values::from_slice(&[a, b, c]),
            Array(ref values) | Call(_, _, ref values) => values.clone(),
            Release(a, _, ref others) => std::iter::once(a).chain(others.iter().copied()).collect(),
        }
    }

    pub fn exit(&self) -> Option<ExitId> {
        use Instruction::*;
        match *self {
            Checked(.., exit) | Guard(.., exit) | Poll(exit) | Release(_, exit, _) | UnboxInt(_, exit) => Some(exit),
            _ => None,
        }
    }
}
