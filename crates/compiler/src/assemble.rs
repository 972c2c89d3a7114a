//! Turns an optimised graph into bytes: the instructions, the location table and the exception table.

use krait_bytecode::{Code, Handler, Location, Opcode, location_table};

use crate::flow::{BlockId, Graph, Instruction, NEXT_LOCATION};

/// How many code units lie between a `SEND` and its `END_SEND`, which is what `END_ASYNC_FOR` points at.
const SEND_LOOP_UNITS: u32 = 5;

/// Fills in the `bytecode`, `location_table` and `exception_table` of `code`.
pub fn assemble(graph: &Graph, code: &mut Code) {
    let mut listing = Listing::new(graph);
    listing.resolve_jumps();
    code.bytecode = listing.bytecode();
    code.location_table = listing.location_table(code.first_line);
    code.exception_table = listing.exception_table(graph);
}

struct Listing {
    instructions: Vec<Instruction>,
    /// The index of each block's first instruction.
    block_starts: Vec<usize>,
    /// The position of each instruction in code units, and then the total.
    positions: Vec<u32>,
}

fn prefix_count(arg: u32) -> u32 {
    (arg | 1).ilog2() / 8
}

fn units(instruction: &Instruction) -> u32 {
    prefix_count(instruction.arg) + 1 + instruction.op.caches()
}

impl Listing {
    fn new(graph: &Graph) -> Self {
        let mut instructions = Vec::with_capacity(graph.blocks.iter().map(|block| block.instructions.len()).sum());
        let mut block_starts = vec![0; graph.blocks.len()];
        for id in graph.layout() {
            block_starts[id.index()] = instructions.len();
            instructions.extend_from_slice(&graph[id].instructions);
        }
        let mut following = Location::NONE;
        for instruction in instructions.iter_mut().rev() {
            if instruction.location.line == NEXT_LOCATION.line {
                instruction.location = if instruction.ends_block() { Location::NONE } else { following };
            }
            following = instruction.location;
        }
        Self { positions: Vec::with_capacity(instructions.len() + 1), instructions, block_starts }
    }

    /// Gives each jump its direction and distance. A longer distance can need a prefix, which moves other targets.
    fn resolve_jumps(&mut self) {
        let mut jumps = Vec::new();
        for (index, jump) in self.instructions.iter_mut().enumerate().filter(|(_, each)| each.op.is_jump()) {
            let target = self.block_starts[jump.target().index()];
            let op = match jump.op {
                Opcode::Jump | Opcode::JumpNoInterrupt if target > index => Opcode::JumpForward,
                Opcode::Jump => Opcode::JumpBackward,
                Opcode::JumpNoInterrupt => Opcode::JumpBackwardNoInterrupt,
                op => op,
            };
            // Several sets of sizes can be consistent. Starting from this guess arrives at CPython's.
            jump.replace(op, target as u32);
            jumps.push((index, target));
        }
        let mut resized = true;
        while std::mem::take(&mut resized) {
            self.measure();
            for &(index, target) in &jumps {
                let jump = &mut self.instructions[index];
                let skipped = if jump.op == Opcode::EndAsyncFor { SEND_LOOP_UNITS } else { 0 };
                let distance = self.positions[index + 1].abs_diff(self.positions[target] + skipped);
                resized |= prefix_count(distance) != prefix_count(jump.arg);
                jump.arg = distance;
            }
        }
    }

    fn measure(&mut self) {
        self.positions.clear();
        let mut position = 0;
        for instruction in &self.instructions {
            self.positions.push(position);
            position += units(instruction);
        }
        self.positions.push(position);
    }

    fn bytecode(&self) -> Vec<u8> {
        let mut bytes = vec![[0; 2]; self.positions[self.instructions.len()] as usize];
        for (instruction, &position) in self.instructions.iter().zip(&self.positions) {
            let mut position = position as usize;
            for prefix in (1..=prefix_count(instruction.arg)).rev() {
                bytes[position] = [Opcode::ExtendedArg as u8, (instruction.arg >> (8 * prefix)) as u8];
                position += 1;
            }
            bytes[position] = [instruction.op as u8, instruction.arg as u8];
        }
        bytes.into_flattened()
    }

    fn location_table(&self, first_line: i32) -> Vec<u8> {
        let mut encoder = location_table::Encoder::new(first_line, self.instructions.len());
        for (instruction, range) in self.instructions.iter().zip(self.positions.windows(2)) {
            encoder.push(instruction.location, range[1] - range[0]);
        }
        encoder.finish()
    }

    fn position_of(&self, block: BlockId) -> u32 {
        self.positions[self.block_starts[block.index()]]
    }

    fn exception_table(&self, graph: &Graph) -> Vec<u8> {
        let mut table = Vec::new();
        let mut index = 0;
        for run in self.instructions.chunk_by(|a, b| a.handler == b.handler) {
            if let Some(id) = run[0].handler {
                let push_lasti = graph[id].wants_lasti;
                let handler = Handler {
                    start: self.positions[index],
                    end: self.positions[index + run.len()],
                    target: self.position_of(id),
                    depth: graph[id].depth.saturating_sub(1 + u32::from(push_lasti)),
                    push_lasti,
                };
                handler.encode(&mut table);
            }
            index += run.len();
        }
        table
    }
}
