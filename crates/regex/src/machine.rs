//! The backtracking machine, which tries a program at one position.
//!
//! One stack holds both the choices left to try and the old values of registers. Failing pops it down to the latest
//! choice, so a failed attempt leaves the marks as it found them.

use krait_text::Unit;

use crate::Host;
use crate::program::{Anchor, Bounds, Key, Op, Pc, Program, Register};
use crate::set::Alphabet;

/// The value of a register that holds no position.
pub const UNSET: usize = usize::MAX;
/// How many steps pass between calls of [`Host::interrupted`].
pub const STEPS_BETWEEN_CHECKS: u32 = 1 << 13;

/// Why a match ended without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchError {
    /// [`Host::interrupted`] said so.
    Interrupted,
    OutOfMemory,
}

type Result<T> = std::result::Result<T, MatchError>;

#[derive(Clone, Copy, Debug)]
pub enum Entry {
    Resume {
        pc: Pc,
        position: usize,
    },
    /// The greedy run before `pc` ended at `position`, and may end as early as `floor`.
    Shorten {
        pc: Pc,
        position: usize,
        floor: usize,
    },
    /// The lazy run at `pc` ended at `position`, and may end as late as `ceiling`.
    Lengthen {
        pc: Pc,
        position: usize,
        ceiling: usize,
    },
    /// The lazy loop tested at `pc` may take another turn.
    Iterate {
        pc: Pc,
        position: usize,
    },
    UndoMark {
        mark: Register,
        position: usize,
        last_group: usize,
    },
    UndoLoop {
        state: Register,
        count: usize,
        position: usize,
    },
}

pub struct Machine<'a, U> {
    pub program: &'a Program,
    pub text: &'a [U],
    pub host: &'a dyn Host,
    pub stack: &'a mut Vec<Entry>,
    pub registers: &'a mut [usize],
    /// The number of the group that closed last, or 0.
    pub last_group: usize,
    /// A match that ends before this is refused.
    pub least_end: usize,
    pub steps_left: u32,
}

impl<U: Unit> Machine<'_, U> {
    /// Gives the end of the match that starts at `position`.
    #[inline]
    pub fn attempt(&mut self, mut position: usize) -> Result<Option<usize>> {
        let (program, text, host) = (self.program, self.text, self.host);
        let ops = &program.ops[..];
        let mut pc: Pc = 0;
        loop {
            let op = &ops[pc as usize];
            pc += 1;
            let succeeded = match *op {
                Op::Character(code) => {
                    position += 1;
                    text.get(position - 1).is_some_and(|unit| unit.code() == code)
                }
                Op::Literal { start, end } => {
                    let literal = &program.literals[start as usize..end as usize];
                    position += literal.len();
                    let found = text.get(position - literal.len()..position);
                    found.is_some_and(|found| found.iter().zip(literal).all(|(unit, &code)| unit.code() == code))
                }
                Op::Set(set) => {
                    position += 1;
                    text.get(position - 1).is_some_and(|unit| program.sets[set as usize].contains(unit.code(), host))
                }
                Op::Run { set, bounds, gives_back } => {
                    let floor = position + bounds.min as usize;
                    position += program.sets[set as usize].run_length(self.window(position, bounds.most()), host);
                    position >= floor
                        && (!gives_back[usize::from(U::MAX > 255)] || self.settle_greedy(pc, &mut position, floor)?)
                }
                Op::LazyRun { set, bounds } => self.begin_lazy(pc - 1, set, bounds, &mut position)?,
                Op::At(anchor) => self.is_at(anchor, position),
                Op::Mark(mark) => {
                    let old = self.registers[mark as usize];
                    self.push(Entry::UndoMark { mark, position: old, last_group: self.last_group })?;
                    self.registers[mark as usize] = position;
                    if mark % 2 == 1 {
                        self.last_group = mark as usize / 2 + 1;
                    }
                    continue;
                }
                Op::Backreference { mark, ignoring } => {
                    self.repeated_length(mark, ignoring, position).map(|length| position += length).is_some()
                }
                Op::IfGroup { mark, otherwise } => {
                    pc = if self.captured(mark).is_some() { pc } else { otherwise };
                    continue;
                }
                Op::Jump(target) => {
                    pc = target;
                    continue;
                }
                Op::Split { first, second } => {
                    pc = if self.prefer(first, second, position)? { first } else { second };
                    continue;
                }
                Op::Switch(index) => {
                    pc = program.switches[index as usize][Key::at(text, position).0];
                    continue;
                }
                Op::LoopEnter { state, test } => {
                    self.set_loop(state, 0, UNSET)?;
                    pc = test;
                    continue;
                }
                Op::LoopTest { state, body, bounds, greedy } => {
                    pc = self.test_loop(pc - 1, state, body, bounds, greedy, position)?;
                    continue;
                }
                Op::Atomic(state) => {
                    self.registers[state as usize] = self.stack.len();
                    continue;
                }
                Op::Commit(state) => {
                    self.commit(state);
                    continue;
                }
                Op::Look { state, behind, negated, after } => {
                    self.registers[state as usize] = self.stack.len();
                    self.registers[state as usize + 1] = position;
                    if negated {
                        self.push(Entry::Resume { pc: after, position })?;
                    }
                    position.checked_sub(behind as usize).map(|start| position = start).is_some()
                }
                Op::LookEnd { state, negated } => {
                    self.commit(state);
                    position = self.registers[state as usize + 1];
                    !negated
                }
                Op::Accept if position >= self.least_end => return Ok(Some(position)),
                Op::Accept | Op::Fail => false,
            };
            if !succeeded {
                let Some(choice) = self.backtrack()? else { return Ok(None) };
                (pc, position) = choice;
            }
        }
    }

    #[inline]
    fn step(&mut self) -> Result<()> {
        self.steps_left -= 1;
        if self.steps_left == 0 {
            self.steps_left = STEPS_BETWEEN_CHECKS;
            if self.host.interrupted() {
                return Err(MatchError::Interrupted);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, entry: Entry) -> Result<()> {
        if self.stack.len() == self.stack.capacity() {
            self.stack.try_reserve(64).map_err(|_| MatchError::OutOfMemory)?;
        }
        self.stack.push(entry);
        Ok(())
    }

    /// Undoes work back to the latest choice that is still open, and gives its instruction and position.
    #[inline(always)]
    fn backtrack(&mut self) -> Result<Option<(Pc, usize)>> {
        self.step()?;
        while let Some(entry) = self.stack.pop() {
            match entry {
                Entry::Resume { pc, position } => return Ok(Some((pc, position))),
                Entry::Shorten { pc, mut position, floor } => {
                    position -= 1;
                    if self.settle_greedy(pc, &mut position, floor)? {
                        return Ok(Some((pc, position)));
                    }
                }
                Entry::Lengthen { pc, mut position, ceiling } => {
                    if self.settle_lazy(pc, &mut position, ceiling, true)? {
                        return Ok(Some((pc + 1, position)));
                    }
                }
                Entry::Iterate { pc, position } => {
                    if let Op::LoopTest { state, body, .. } = self.program.ops[pc as usize] {
                        self.set_loop(state, self.registers[state as usize] + 1, position)?;
                        return Ok(Some((body, position)));
                    }
                }
                Entry::UndoMark { mark, position, last_group } => {
                    self.registers[mark as usize] = position;
                    self.last_group = last_group;
                }
                Entry::UndoLoop { state, count, position } => {
                    self.registers[state as usize] = count;
                    self.registers[state as usize + 1] = position;
                }
            }
        }
        Ok(None)
    }

    /// At most `length` units from `position` on.
    #[inline]
    fn window(&self, position: usize, length: usize) -> &[U] {
        let rest = &self.text[position..];
        &rest[..length.min(rest.len())]
    }

    #[inline]
    fn is_viable(&self, pc: Pc, position: usize) -> bool {
        self.program.viable[pc as usize].contains(Key::at(self.text, position))
    }

    /// Whether to go to `first`; if so, `second` is kept for later, unless it is sure to fail.
    #[inline(always)]
    fn prefer(&mut self, first: Pc, second: Pc, position: usize) -> Result<bool> {
        let preferred = self.is_viable(first, position);
        if preferred && self.is_viable(second, position) {
            self.push(Entry::Resume { pc: second, position })?;
        }
        Ok(preferred)
    }

    /// Moves the end of a greedy run back to where `pc` is viable.
    #[inline(always)]
    fn settle_greedy(&mut self, pc: Pc, position: &mut usize, floor: usize) -> Result<bool> {
        let viable = &self.program.viable[pc as usize];
        while !viable.contains(Key::at(self.text, *position)) {
            if *position == floor {
                return Ok(false);
            }
            *position -= 1;
        }
        if *position > floor {
            self.push(Entry::Shorten { pc, position: *position, floor })?;
        }
        Ok(true)
    }

    #[inline(always)]
    fn begin_lazy(&mut self, pc: Pc, set: u32, bounds: Bounds, position: &mut usize) -> Result<bool> {
        let (least, ceiling) = (bounds.min as usize, *position + self.window(*position, bounds.most()).len());
        if least > 0 && self.program.sets[set as usize].run_length(self.window(*position, least), self.host) < least {
            return Ok(false);
        }
        *position += least;
        self.settle_lazy(pc, position, ceiling, false)
    }

    /// Moves the end of the lazy run at `pc` on to where the next instruction is viable.
    #[inline(always)]
    fn settle_lazy(&mut self, pc: Pc, position: &mut usize, ceiling: usize, mut must_move: bool) -> Result<bool> {
        let Op::LazyRun { set, .. } = self.program.ops[pc as usize] else { return Ok(false) };
        let (set, viable) = (&self.program.sets[set as usize], &self.program.viable[pc as usize + 1]);
        while std::mem::take(&mut must_move) || !viable.contains(Key::at(self.text, *position)) {
            if *position == ceiling || !set.contains(self.text[*position].code(), self.host) {
                return Ok(false);
            }
            *position += 1;
        }
        self.push(Entry::Lengthen { pc, position: *position, ceiling })?;
        Ok(true)
    }

    fn set_loop(&mut self, state: Register, count: usize, position: usize) -> Result<()> {
        let old_count = std::mem::replace(&mut self.registers[state as usize], count);
        let old_position = std::mem::replace(&mut self.registers[state as usize + 1], position);
        self.push(Entry::UndoLoop { state, count: old_count, position: old_position })
    }

    /// Chooses between the body and the exit of the loop tested at `pc`. An optional turn that was empty is the last.
    fn test_loop(
        &mut self,
        pc: Pc,
        state: Register,
        body: Pc,
        bounds: Bounds,
        greedy: bool,
        position: usize,
    ) -> Result<Pc> {
        self.step()?;
        let (count, previous) = (self.registers[state as usize], self.registers[state as usize + 1]);
        if count < bounds.min as usize {
            return self.set_loop(state, count + 1, previous).map(|()| body);
        }
        if count < bounds.most() && position != previous {
            if !greedy {
                self.push(Entry::Iterate { pc, position })?;
            } else if self.prefer(body, pc + 1, position)? {
                return self.set_loop(state, count + 1, position).map(|()| body);
            }
        }
        Ok(pc + 1)
    }

    /// Drops the choices made since the height in `state` was saved.
    ///
    /// Marks set since then must still be undone by a later failure. Loops need not be: they lie wholly within.
    fn commit(&mut self, state: Register) {
        let height = self.registers[state as usize];
        let mut kept = height;
        for index in height..self.stack.len() {
            if let entry @ Entry::UndoMark { .. } = self.stack[index] {
                self.stack[kept] = entry;
                kept += 1;
            }
        }
        self.stack.truncate(kept);
    }

    fn captured(&self, mark: Register) -> Option<&[U]> {
        self.text.get(self.registers[mark as usize]..self.registers[mark as usize + 1])
    }

    /// The length of a group's text, if it appears again at `position`.
    fn repeated_length(&self, mark: Register, ignoring: Option<Alphabet>, position: usize) -> Option<usize> {
        let captured = self.captured(mark)?;
        let found = self.text[position..].get(..captured.len())?;
        let lower = |alphabet: Alphabet, unit: &U| alphabet.lower(unit.code(), self.host);
        let same = match ignoring {
            None => captured.first() == found.first() && captured == found,
            Some(alphabet) => captured.iter().zip(found).all(|(a, b)| lower(alphabet, a) == lower(alphabet, b)),
        };
        same.then_some(captured.len())
    }

    #[inline]
    fn is_at(&self, anchor: Anchor, position: usize) -> bool {
        let before = self.text.get(position.wrapping_sub(1)).map(|unit| unit.code());
        let after = self.text.get(position).map(|unit| unit.code());
        let is_newline = |code| code == u32::from('\n');
        let is_boundary = |alphabet: Alphabet| {
            let is_word = |code| alphabet.is_word(code, self.host);
            before.is_some_and(is_word) != after.is_some_and(is_word)
        };
        match anchor {
            Anchor::Start => before.is_none(),
            Anchor::LineStart => before.is_none_or(is_newline),
            Anchor::End => after.is_none(),
            Anchor::LineEnd => after.is_none_or(is_newline),
            Anchor::EndOrFinalNewline => after.is_none_or(is_newline) && position + 1 >= self.text.len(),
            Anchor::Boundary(alphabet) => is_boundary(alphabet),
            Anchor::NotBoundary(alphabet) => !is_boundary(alphabet),
        }
    }
}
