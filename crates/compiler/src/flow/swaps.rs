//! Shortens runs of `SWAP`, and removes a `SWAP` by reordering the stores that follow it.

use krait_bytecode::Opcode;

use super::graph::{Block, Instruction};

impl Instruction {
    fn stored_local(&self) -> Option<u32> {
        matches!(self.op, Opcode::StoreFast | Opcode::StoreFastMaybeNull).then_some(self.arg)
    }

    /// Whether the instruction does nothing but take the top of the stack.
    fn is_reorderable(&self) -> bool {
        self.op == Opcode::PopTop || self.stored_local().is_some()
    }
}

impl Block {
    pub(super) fn simplify_swaps(&mut self) {
        let mut index = 0;
        while index < self.instructions.len() {
            if self.instructions[index].op == Opcode::Swap {
                let rest = &mut self.instructions[index..];
                let length = rest.iter().take_while(|each| matches!(each.op, Opcode::Swap | Opcode::Nop)).count();
                if rest[1..length].iter().any(|each| each.op == Opcode::Swap) {
                    shorten_run(&mut rest[..length]);
                    index += length - 1;
                }
                self.reorder_stores(index);
            }
            index += 1;
        }
    }

    /// Removes swaps from `last` backwards, until one has to stay.
    fn reorder_stores(&mut self, last: usize) {
        for index in (0..=last).rev() {
            let instruction = self.instructions[index];
            if instruction.op == Opcode::Swap {
                let Some((top, other)) = self.consumers(index) else { return };
                self.instructions[index].erase();
                self.instructions.swap(top, other);
            } else if instruction.op != Opcode::Nop && !instruction.is_reorderable() {
                return;
            }
        }
    }

    /// The two instructions that take what the swap at `index` exchanges, if they can trade places unnoticed.
    fn consumers(&self, index: usize) -> Option<(usize, usize)> {
        let instructions = &self.instructions;
        let top = (index + 1..instructions.len()).find(|&at| instructions[at].op != Opcode::Nop)?;
        let line = instructions[top].location.line;
        let other = (top..instructions.len())
            .take_while(|&at| line < 0 || instructions[at].location.line == line)
            .filter(|&at| instructions[at].op != Opcode::Nop)
            .take_while(|&at| instructions[at].is_reorderable())
            .nth(instructions[index].arg as usize - 1)?;
        let stores = |at: usize, others: &[Instruction]| {
            let local = instructions[at].stored_local();
            local.is_some() && others.iter().any(|each| each.stored_local() == local)
        };
        let conflict = stores(top, &instructions[top + 1..=other]) || stores(other, &instructions[top..other]);
        (!conflict).then_some((top, other))
    }
}

/// Rewrites `SWAP`s and `NOP`s as the fewest swaps that permute the stack in the same way.
fn shorten_run(run: &mut [Instruction]) {
    let swaps = || run.iter().filter(|each| each.op == Opcode::Swap).map(|swap| swap.arg as usize);
    let mut source: Vec<Option<usize>> = (0..swaps().max().unwrap_or(0)).map(Some).collect();
    swaps().for_each(|depth| source.swap(0, depth - 1));
    // Following each cycle undoes the permutation, so the swaps are written from the end.
    let mut slots = run.iter_mut().rev();
    for start in 0..source.len() {
        if source[start].is_none_or(|from| from == start) {
            continue;
        }
        let mut position = Some(start);
        while let Some(at) = position {
            if at != 0
                && let Some(slot) = slots.next()
            {
                slot.replace(Opcode::Swap, at as u32 + 1);
            }
            position = source[at].take();
        }
    }
    slots.for_each(Instruction::erase);
}
