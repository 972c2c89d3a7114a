//! The bytecode's value stack during translation.
//!
//! Each entry is an operand. A variable or a constant stays just that until something needs it in a register; a
//! computed value sits in a *temporary* register, which its one reader consumes. Where paths meet, the stack is
//! *settled*: each entry is in the temporary of its own depth.

use super::assemble::Assembler;
use super::{Kind, Op, Operand};

pub(super) struct Stack {
    pub entries: Vec<Operand>,
    /// The temporary of depth zero.
    first_temporary: usize,
    /// Which temporaries hold an entry.
    occupied: Vec<bool>,
    /// The entries below this depth are known to be settled.
    settled: usize,
}

impl Stack {
    pub fn new(first_temporary: usize) -> Stack {
        Stack { entries: Vec::new(), first_temporary, occupied: Vec::new(), settled: 0 }
    }

    pub fn register_count(&self) -> usize {
        self.first_temporary + self.occupied.len()
    }

    pub fn temporary(&self, depth: usize) -> Operand {
        Operand::register(self.first_temporary + depth)
    }

    fn is_occupied(&self, depth: usize) -> bool {
        self.occupied.get(depth).is_some_and(|&occupied| occupied)
    }

    fn occupy(&mut self, depth: usize) -> Operand {
        self.occupied.resize(self.occupied.len().max(depth + 1), false);
        self.occupied[depth] = true;
        self.temporary(depth).consumed()
    }

    /// Start again with `depth` settled entries.
    pub fn reset(&mut self, depth: usize) {
        while !self.entries.is_empty() {
            self.pop();
        }
        for _ in 0..depth {
            self.push_result();
        }
        self.settled = depth;
    }

    pub fn push(&mut self, operand: Operand) {
        if operand.is_consumed() {
            self.occupy(operand.index() - self.first_temporary);
        }
        self.entries.push(operand);
    }

    /// Push a value that the next op computes, and return its register.
    pub fn push_result(&mut self) -> Operand {
        self.push_results::<1>()
    }

    /// Push `N` values in adjacent registers, and return the first.
    pub fn push_results<const N: usize>(&mut self) -> Operand {
        let first = self.vacancy(self.entries.len(), N);
        for depth in first..first + N {
            let operand = self.occupy(depth);
            self.entries.push(operand);
        }
        self.temporary(first)
    }

    fn vacancy(&self, mut from: usize, count: usize) -> usize {
        while (from..from + count).any(|depth| self.is_occupied(depth)) {
            from += 1;
        }
        from
    }

    /// The depths were checked beforehand, so there is an entry.
    pub fn pop(&mut self) -> Operand {
        let operand = self.entries.pop().unwrap_or_default();
        self.settled = self.settled.min(self.entries.len());
        if operand.is_consumed() {
            self.occupied[operand.index() - self.first_temporary] = false;
        }
        operand
    }

    /// The top `count` entries, deepest first.
    pub fn pop_many(&mut self, count: usize) -> Vec<Operand> {
        let mut operands: Vec<Operand> = (0..count).map(|_| self.pop()).collect();
        operands.reverse();
        operands
    }

    /// The entry `distance` from the top, the top being 1, to be read and left in place.
    pub fn peek(&self, distance: usize) -> Operand {
        Operand(self.entries[self.entries.len() - distance].0 & !Operand::CONSUMED)
    }

    pub fn swap(&mut self, distance: usize) {
        let top = self.entries.len() - 1;
        self.entries.swap(top, top + 1 - distance);
        self.settled = self.settled.min(top + 1 - distance);
    }

    /// Settle all but the top `spared` entries.
    pub fn settle_below(&mut self, spared: usize, out: &mut Assembler) {
        self.settle(self.entries.len() - spared, out);
    }

    /// Settle the bottom `count` entries.
    pub fn settle(&mut self, count: usize, out: &mut Assembler) {
        for depth in self.settled..count.min(self.entries.len()) {
            let (entry, home) = (self.entries[depth], self.temporary(depth));
            if entry != home.consumed() {
                if entry.is_consumed() {
                    self.exchange(depth, entry.index() - self.first_temporary, out);
                } else {
                    if self.is_occupied(depth) {
                        self.exchange(depth, self.vacancy(depth, 1), out);
                    }
                    self.load(depth, depth, out);
                }
            }
            self.settled = depth + 1;
        }
    }

    /// Exchange two temporaries, either of which may be vacant.
    fn exchange(&mut self, first: usize, second: usize, out: &mut Assembler) {
        out.emit(Op { dst: self.temporary(first), a: self.temporary(second), ..Op::new(Kind::Swap) });
        self.occupied.resize(self.occupied.len().max(first.max(second) + 1), false);
        self.occupied.swap(first, second);
        let (first, second) = (self.temporary(first).consumed(), self.temporary(second).consumed());
        for entry in self.entries[self.settled..].iter_mut().filter(|entry| **entry == first || **entry == second) {
            *entry = if *entry == first { second } else { first };
        }
    }

    /// Copy the entry at `depth`, a variable or a constant, into a vacant temporary.
    fn load(&mut self, depth: usize, temporary: usize, out: &mut Assembler) {
        let source = self.entries[depth];
        if !source.is_constant() || out.value_of(source).is_some() {
            out.emit(Op { dst: self.temporary(temporary), a: source, ..Op::new(Kind::Move) });
        }
        self.entries[depth] = self.occupy(temporary);
    }

    /// Before a variable changes, give each entry that stands for it a copy of its value; false if there was none.
    pub fn detach(&mut self, variable: Operand, out: &mut Assembler) -> bool {
        let mut found = false;
        for depth in self.settled..self.entries.len() {
            if self.entries[depth] == variable {
                self.load(depth, self.vacancy(depth, 1), out);
                found = true;
            }
        }
        found
    }
}
