//! Finds the loads of locals that need not take a reference.
//!
//! A load may borrow if its value is consumed within its block, is not stored in a local, and the variable keeps
//! its value until then.

use krait_bytecode::Opcode;

use super::graph::{Graph, Instruction, Worklist};

/// What is known of a stack slot.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// The time of the instruction that must own its value if this slot escapes.
    origin: Option<usize>,
    local: Option<u32>,
}

/// Runs a block's instructions on a model of the stack. Time counts instructions across all blocks.
struct Simulation {
    /// The top of the stack. Slots from before the block are implied below it.
    stack: Vec<Slot>,
    /// When each local last lost its value.
    overwritten_at: Vec<usize>,
    /// For each time so far, whether that instruction must take a reference.
    must_own: Vec<bool>,
    block_start: usize,
}

impl Graph {
    pub(super) fn borrow_locals(&mut self, slot_count: usize) {
        if slot_count == 0 {
            return;
        }
        let mut simulation =
            Simulation { stack: Vec::new(), overwritten_at: vec![0; slot_count], must_own: Vec::new(), block_start: 0 };
        simulation.stack.reserve(16);
        simulation.must_own.reserve(self.blocks.iter().map(|block| block.instructions.len()).sum());
        let mut work = Worklist::new(self, ());
        while let Some((id, ())) = work.pop() {
            let block = &mut self[id];
            simulation.block_start = simulation.must_own.len();
            for instruction in &block.instructions {
                simulation.step(instruction);
                if instruction.op.is_jump() {
                    work.push(instruction.target(), ());
                }
            }
            while !simulation.stack.is_empty() {
                simulation.escape();
            }
            for (instruction, must_own) in
                block.instructions.iter_mut().zip(&simulation.must_own[simulation.block_start..])
            {
                match (instruction.op, must_own) {
                    (Opcode::LoadFast, false) => instruction.op = Opcode::LoadFastBorrow,
                    (Opcode::LoadFastLoadFast, false) => instruction.op = Opcode::LoadFastBorrowLoadFastBorrow,
                    _ => {}
                }
            }
            // CPython's analysis stops at an empty block, and programs can see the reference counts that result.
            if let Some(next) = block.fallthrough().filter(|_| !block.instructions.is_empty()) {
                work.push(next, ());
            }
        }
    }
}

impl Simulation {
    fn now(&self) -> usize {
        self.must_own.len() - 1
    }

    fn load(&mut self, local: u32) {
        self.stack.push(Slot { origin: Some(self.now()), local: Some(local) });
    }

    fn overwrite(&mut self, local: u32) {
        self.overwritten_at[local as usize] = self.now();
    }

    fn store(&mut self, local: u32) {
        self.escape();
        self.overwrite(local);
    }

    fn escape(&mut self) {
        if let Some(origin) = self.pop().origin {
            self.must_own[origin] = true;
        }
    }

    fn pop(&mut self) -> Slot {
        let slot = self.stack.pop().unwrap_or_default();
        if let Slot { origin: Some(origin), local: Some(local) } = slot
            && self.overwritten_at[local as usize] > origin
        {
            self.must_own[origin] = true;
        }
        slot
    }

    /// Pops `popped` slots and pushes `pushed` new values.
    fn replace(&mut self, popped: i64, pushed: i64) {
        for _ in 0..popped {
            self.pop();
        }
        for _ in 0..pushed {
            self.stack.push(Slot::default());
        }
    }

    /// The index of the slot `depth` from the top, where the top is 1.
    fn reach(&mut self, depth: u32) -> usize {
        let missing = (depth as usize).saturating_sub(self.stack.len());
        self.stack.splice(..0, std::iter::repeat_n(Slot::default(), missing));
        self.stack.len() - depth as usize
    }

    fn step(&mut self, &Instruction { op, arg, .. }: &Instruction) {
        self.must_own.push(false);
        let (first, second) = (arg >> 4, arg & 15);
        let (popped, pushed) = op.popped_and_pushed(arg);
        match op {
            Opcode::LoadFast => self.load(arg),
            Opcode::StoreFast => self.store(arg),
            Opcode::DeleteFast => self.overwrite(arg),
            Opcode::LoadFastAndClear => {
                self.overwrite(arg);
                self.load(arg);
            }
            Opcode::LoadFastLoadFast => {
                self.load(first);
                self.load(second);
            }
            Opcode::StoreFastLoadFast => {
                self.store(first);
                self.load(second);
            }
            Opcode::StoreFastStoreFast => {
                self.store(first);
                self.store(second);
            }
            Opcode::Copy => {
                let index = self.reach(arg);
                self.stack.push(self.stack[index]);
            }
            Opcode::Swap => {
                let index = self.reach(arg);
                self.stack.swap(index, index + arg as usize - 1);
            }
            // These may leave their operands in place. CPython blames their result on the block's first instruction.
            Opcode::FormatSimple
            | Opcode::GetAnext
            | Opcode::GetLen
            | Opcode::GetYieldFromIter
            | Opcode::ImportFrom
            | Opcode::MatchKeys
            | Opcode::MatchMapping
            | Opcode::MatchSequence
            | Opcode::WithExceptStart => {
                self.stack.extend((pushed > popped).then_some(Slot { origin: Some(self.block_start), local: None }));
            }
            Opcode::DictMerge
            | Opcode::DictUpdate
            | Opcode::ListAppend
            | Opcode::ListExtend
            | Opcode::MapAdd
            | Opcode::Reraise
            | Opcode::SetAdd
            | Opcode::SetUpdate => self.replace(popped - pushed, 0),
            Opcode::ForIter => self.replace(0, 1),
            Opcode::CheckExcMatch | Opcode::Send => self.replace(1, 1),
            // These hand their top operand on.
            Opcode::EndSend | Opcode::SetFunctionAttribute | Opcode::LoadSpecial | Opcode::PushExcInfo => {
                self.keep_top(popped, pushed);
            }
            Opcode::LoadAttr | Opcode::LoadSuperAttr if arg & 1 != 0 => self.keep_top(popped, pushed),
            _ => self.replace(popped, pushed),
        }
    }

    fn keep_top(&mut self, popped: i64, pushed: i64) {
        let top = self.pop();
        self.replace(popped - 1, pushed - 1);
        self.stack.push(top);
    }
}
