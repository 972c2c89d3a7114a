//! Instructions as the code generator lists them, and the graph of basic blocks made from that list.

use std::ops::{Index, IndexMut};

use krait_bytecode::{Location, Opcode};
use smallvec::{SmallVec, smallvec};

/// Stands for the location of whichever instruction ends up next.
pub const NEXT_LOCATION: Location = Location { line: -2, end_line: -2, column: -2, end_column: -2 };

/// A pass's working array, which for a typical function needs no allocation.
pub type Scratch<T> = SmallVec<[T; 32]>;

/// A place in a [`Sequence`] that jumps can name before it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Opcode,
    /// For an instruction with a target: a label in a sequence, and a block in a graph.
    pub arg: u32,
    pub location: Location,
    /// The block that catches what this instruction raises.
    pub handler: Option<BlockId>,
}

impl Instruction {
    pub fn new(op: Opcode, arg: u32, location: Location) -> Self {
        Self { op, arg, location, handler: None }
    }

    pub fn jump(op: Opcode, target: BlockId, location: Location) -> Self {
        Self::new(op, target.0, location)
    }

    pub fn has_target(&self) -> bool {
        self.op.is_jump() || self.op.pushes_handler()
    }

    pub fn target(&self) -> BlockId {
        BlockId(self.arg)
    }

    pub fn set_target(&mut self, target: BlockId) {
        self.arg = target.0;
    }

    pub fn ends_block(&self) -> bool {
        self.op.is_jump() || self.op.is_exit()
    }

    /// Changes the operation, keeping the location and the handler.
    pub fn replace(&mut self, op: Opcode, arg: u32) {
        self.op = op;
        self.arg = arg;
    }

    /// Leaves a `NOP`, which survives if nothing else would mark its line.
    pub fn erase(&mut self) {
        self.replace(Opcode::Nop, 0);
    }
}

/// A flat list of instructions and labels.
#[derive(Debug)]
pub struct Sequence {
    instructions: Vec<Instruction>,
    label_positions: Vec<u32>,
    /// What replaces `ANNOTATIONS_PLACEHOLDER`.
    hoisted: Vec<Instruction>,
}

impl Sequence {
    /// An empty sequence with room for a typical function.
    pub fn new() -> Self {
        Self { instructions: Vec::with_capacity(128), label_positions: Vec::with_capacity(32), hoisted: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, op: Opcode, arg: u32, location: Location) {
        self.instructions.push(Instruction::new(op, arg, location));
    }

    pub fn push_jump(&mut self, op: Opcode, label: Label, location: Location) {
        self.push(op, label.0, location);
    }

    pub fn new_label(&mut self) -> Label {
        self.label_positions.push(0);
        Label(self.label_positions.len() as u32 - 1)
    }

    /// Makes `label` name the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.label_positions[label.0 as usize] = self.position() as u32;
    }

    pub fn position(&self) -> usize {
        self.instructions.len()
    }

    /// Moves the instructions from `position` on, which must not jump, to `ANNOTATIONS_PLACEHOLDER`.
    pub fn hoist_from(&mut self, position: usize) {
        self.hoisted = self.instructions.split_off(position);
    }
}

#[derive(Debug, Default)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    /// The block that is laid out after this one.
    pub next: Option<BlockId>,
    pub predecessors: u32,
    /// The stack's depth on entry.
    pub depth: u32,
    /// Whether something has ever jumped here.
    pub is_target: bool,
    pub is_handler: bool,
    /// Whether this handler is given the position of the raising instruction.
    pub wants_lasti: bool,
    /// The handlers of the positions past the end that once held instructions, nearest last. In CPython an appended
    /// `NOT_TAKEN` inherits its position's handler, which shows in the exception table.
    pub vacated: SmallVec<[Option<BlockId>; 2]>,
}

impl Block {
    /// Notes that the block has grown by `count` instructions.
    pub fn reoccupy(&mut self, count: usize) {
        self.vacated.truncate(self.vacated.len().saturating_sub(count));
    }

    pub fn falls_through(&self) -> bool {
        self.instructions.last().is_none_or(|last| last.op.falls_through())
    }

    /// The block that runs next if this one does not jump.
    pub fn fallthrough(&self) -> Option<BlockId> {
        self.next.filter(|_| self.falls_through())
    }

    pub fn exits(&self) -> bool {
        self.instructions.last().is_some_and(|last| last.op.is_exit())
    }

    /// The jump that ends this block.
    pub fn jump(&self) -> Option<Instruction> {
        self.instructions.last().filter(|last| last.op.is_jump()).copied()
    }

    /// The last instruction of a block that is known to have one.
    pub fn last_mut(&mut self) -> &mut Instruction {
        self.instructions.last_mut().expect("the block has an instruction")
    }

    pub fn has_no_lines(&self) -> bool {
        self.instructions.iter().all(|instruction| instruction.location.line < 0)
    }

    /// The operation at `index`, if the block is that long.
    pub fn op_at(&self, index: usize) -> Option<Opcode> {
        self.instructions.get(index).map(|instruction| instruction.op)
    }
}

/// Basic blocks, linked in the order of their layout. A block that becomes unreachable stays, empty.
#[derive(Debug)]
pub struct Graph {
    pub blocks: Vec<Block>,
}

impl Graph {
    /// Cuts `sequence` before each target and after each jump or exit.
    pub fn new(sequence: &Sequence) -> Self {
        let Sequence { instructions, label_positions, hoisted } = sequence;
        // For each position: whether it is a target, and the block that starts there.
        let mut starts: SmallVec<[(bool, u32); 128]> = smallvec![(false, 0); instructions.len() + 1];
        let starts = starts.as_mut_slice();
        for instruction in instructions.iter().filter(|instruction| instruction.has_target()) {
            starts[label_positions[instruction.arg as usize] as usize].0 = true;
        }
        let mut blocks = Vec::with_capacity(2 * label_positions.len() + 2);
        let mut start = 0;
        for (position, instruction) in instructions.iter().enumerate() {
            if instruction.ends_block() || starts[position + 1].0 {
                starts[start].1 = blocks.len() as u32;
                // Later passes often append one instruction.
                let mut body = Vec::with_capacity(position - start + 2);
                body.extend_from_slice(&instructions[start..=position]);
                let next = (position + 1 < instructions.len()).then_some(BlockId(blocks.len() as u32 + 1));
                blocks.push(Block { instructions: body, next, is_target: starts[start].0, ..Block::default() });
                start = position + 1;
            }
        }
        let mut graph = Self { blocks };
        for instruction in graph.instructions_mut().filter(|instruction| instruction.has_target()) {
            instruction.arg = starts[label_positions[instruction.arg as usize] as usize].1;
        }
        let entry = &mut graph[BlockId::ENTRY].instructions;
        if let Some(at) = entry.iter().take(2).position(|instruction| instruction.op == Opcode::AnnotationsPlaceholder)
        {
            entry.splice(at..=at, hoisted.iter().copied());
        }
        graph
    }

    /// Adds `block` to the layout, right after `previous`.
    pub fn insert_after(&mut self, previous: BlockId, block: Block) -> BlockId {
        let id = BlockId(self.blocks.len() as u32);
        let next = self[previous].next.replace(id);
        self.blocks.push(Block { next, ..block });
        id
    }

    /// The blocks in the order of their layout.
    pub fn layout(&self) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(BlockId::ENTRY), |&id| self[id].next)
    }

    /// Calls `visit` on each block in the order of the layout, including those that it inserts further on.
    pub fn walk(&mut self, mut visit: impl FnMut(&mut Self, BlockId)) {
        let mut current = Some(BlockId::ENTRY);
        while let Some(id) = current {
            visit(self, id);
            current = self[id].next;
        }
    }

    /// Every instruction, in no particular order.
    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }

    /// The first block from `start` on that has an instruction.
    pub fn skip_empty(&self, start: Option<BlockId>) -> Option<BlockId> {
        std::iter::successors(start, |&id| self[id].next).find(|&id| !self[id].instructions.is_empty())
    }
}

impl Index<BlockId> for Graph {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl IndexMut<BlockId> for Graph {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.index()]
    }
}

/// Blocks that are waiting for their one visit, each with what its visitor needs to know.
pub struct Worklist<T = ()> {
    pending: Scratch<(BlockId, T)>,
    seen: Scratch<bool>,
}

impl<T> Worklist<T> {
    /// A list that holds the entry block.
    pub fn new(graph: &Graph, state: T) -> Self {
        let mut list = Self { pending: Scratch::new(), seen: smallvec![false; graph.blocks.len()] };
        list.push(BlockId::ENTRY, state);
        list
    }

    /// Adds `id` unless it was added before.
    pub fn push(&mut self, id: BlockId, state: T) {
        if !std::mem::replace(&mut self.seen[id.index()], true) {
            self.pending.push((id, state));
        }
    }

    pub fn pop(&mut self) -> Option<(BlockId, T)> {
        self.pending.pop()
    }
}
