//! Checks a program from `re._compiler` and translates its nested blocks into flat instructions.

use rustc_hash::FxHashMap;

use crate::code::{InvalidCode, MAX_GROUPS, MAX_REPEAT, Reader, Result, opcode, require};
use crate::program::{Anchor, Bounds, Key, Op, Pc, Program, Register};
use crate::set::{Alphabet, Set, split_case};

/// In the order of `ATCODES`.
const ANCHORS: [Anchor; 12] = [
    Anchor::Start,
    Anchor::LineStart,
    Anchor::Start,
    Anchor::Boundary(Alphabet::Ascii),
    Anchor::NotBoundary(Alphabet::Ascii),
    Anchor::EndOrFinalNewline,
    Anchor::LineEnd,
    Anchor::End,
    Anchor::Boundary(Alphabet::Locale),
    Anchor::NotBoundary(Alphabet::Locale),
    Anchor::Boundary(Alphabet::Unicode),
    Anchor::NotBoundary(Alphabet::Unicode),
];

/// A branch with at least this many alternatives starts with a jump table.
const SWITCH_ALTERNATIVES: usize = 4;

enum Kind {
    /// `exits` are the jumps that end the earlier alternatives, and `all_consume` is about those too.
    Alternative {
        exits: Vec<Pc>,
        all_consume: bool,
    },
    Loop(Bounds),
    /// A loop whose every turn is atomic, as is the whole.
    Possessive {
        bounds: Bounds,
        whole: Register,
        turn: Register,
    },
    Atomic(Register),
    Look {
        state: Register,
        behind: u32,
        negated: bool,
    },
    Then(Register),
    Else,
}

/// A construct whose body is being translated.
struct Block {
    kind: Kind,
    /// Where the body ends in the source.
    end: usize,
    /// The placeholder before the body, filled in when the body's end is known.
    head: Pc,
    /// What `Translator::consumes` was for the enclosing body.
    outer_consumes: bool,
}

struct Translator<'a> {
    reader: Reader<'a>,
    program: Program,
    blocks: Vec<Block>,
    set_indices: FxHashMap<&'a [u32], u32>,
    /// Whether the current body, so far, always consumes a character.
    consumes: bool,
}

pub fn translate(code: &[u32], groups: usize) -> Result<Program> {
    require(groups <= MAX_GROUPS && code.len() <= MAX_GROUPS && code.last() == Some(&opcode::SUCCESS))?;
    let mut translator = Translator {
        reader: Reader { code, at: 0 },
        program: Program { groups, registers: 2 * groups, ..Program::default() },
        blocks: Vec::new(),
        set_indices: FxHashMap::default(),
        consumes: false,
    };
    loop {
        let end = translator.blocks.last().map_or(code.len() - 1, |block| block.end);
        require(translator.reader.at <= end)?;
        if translator.reader.at < end {
            translator.instruction(end)?;
        } else if let Some(block) = translator.blocks.pop() {
            translator.close(block)?;
        } else {
            translator.emit(Op::Accept);
            return Ok(translator.program);
        }
    }
}

impl Translator<'_> {
    fn next_pc(&self) -> Pc {
        self.program.ops.len() as Pc
    }

    fn emit(&mut self, op: Op) -> Pc {
        self.program.ops.push(op);
        self.next_pc() - 1
    }

    fn patch(&mut self, pc: Pc, op: Op) {
        self.program.ops[pc as usize] = op;
    }

    fn allocate(&mut self, count: usize) -> Register {
        self.program.registers += count;
        (self.program.registers - count) as Register
    }

    fn open(&mut self, kind: Kind, end: usize) {
        let head = self.emit(Op::Fail);
        self.blocks.push(Block { kind, end, head, outer_consumes: std::mem::take(&mut self.consumes) });
    }

    /// Reads the number of a mark, or with a `scale` of 2 that of a group, and gives the mark's register.
    fn mark(&mut self, scale: usize) -> Result<Register> {
        let mark = self.reader.word()? as usize * scale;
        require(mark < 2 * self.program.groups).map(|()| mark as Register)
    }

    fn bounds(&mut self) -> Result<Bounds> {
        let bounds = Bounds { min: self.reader.word()?, max: self.reader.word()? };
        require(bounds.min <= bounds.max).map(|()| bounds)
    }

    fn set(&mut self) -> Result<u32> {
        let start = self.reader.at;
        let length = match split_case(self.reader.peek().ok_or(InvalidCode)?).0 {
            opcode::IN => 1 + *self.reader.code.get(start + 1).ok_or(InvalidCode)? as usize,
            opcode::LITERAL | opcode::NOT_LITERAL | opcode::CATEGORY => 2,
            _ => 1,
        };
        let words = self.reader.words(length)?;
        if let Some(&index) = self.set_indices.get(words) {
            return Ok(index);
        }
        let index = self.program.sets.len() as u32;
        self.program.sets.push(Set::read(&mut Reader { code: self.reader.code, at: start })?);
        self.set_indices.insert(words, index);
        Ok(index)
    }

    /// Translates one instruction of a body that stops at `end`, or opens the block that it starts.
    fn instruction(&mut self, end: usize) -> Result<()> {
        let (word, ignoring) = split_case(self.reader.word()?);
        let op = match word {
            opcode::LITERAL if ignoring.is_none() => self.literal(end)?,
            opcode::FAILURE => Op::Fail,
            opcode::AT => Op::At(*ANCHORS.get(self.reader.word()? as usize).ok_or(InvalidCode)?),
            opcode::MARK => Op::Mark(self.mark(1)?),
            opcode::GROUPREF => Op::Backreference { mark: self.mark(2)?, ignoring },
            opcode::REPEAT_ONE | opcode::MIN_REPEAT_ONE | opcode::POSSESSIVE_REPEAT_ONE => self.run(word)?,
            opcode::ANY | opcode::ANY_ALL | opcode::CATEGORY | opcode::IN | opcode::LITERAL | opcode::NOT_LITERAL => {
                self.reader.at -= 1;
                self.consumes = true;
                Op::Set(self.set()?)
            }
            opcode::INFO => return self.info(),
            opcode::BRANCH => return self.branch(),
            opcode::JUMP => return self.begin_else(),
            _ => return self.open_block(word),
        };
        self.emit(op);
        Ok(())
    }

    /// Only the least length is used: the prefixes that follow it are found again, and more of them, by `optimize`.
    fn info(&mut self) -> Result<()> {
        let is_first = self.reader.at == 1;
        let end = self.reader.target(0)?;
        let min_length = self.reader.words(2)?[1];
        require(self.reader.at <= end)?;
        if is_first {
            self.program.min_length = min_length as usize;
        }
        self.reader.at = end;
        Ok(())
    }

    fn literal(&mut self, end: usize) -> Result<Op> {
        self.consumes = true;
        let first = self.reader.word()?;
        let continues = |reader: &Reader| reader.at < end && reader.peek() == Some(opcode::LITERAL);
        if !continues(&self.reader) {
            return Ok(Op::Character(first));
        }
        let start = self.program.literals.len() as u32;
        self.program.literals.push(first);
        while continues(&self.reader) {
            self.program.literals.push(self.reader.words(2)?[1]);
        }
        Ok(Op::Literal { start, end: self.program.literals.len() as u32 })
    }

    fn run(&mut self, word: u32) -> Result<Op> {
        let (end, bounds, set) = (self.reader.target(0)?, self.bounds()?, self.set()?);
        self.reader.expect(opcode::SUCCESS)?;
        require(self.reader.at == end)?;
        self.consumes |= bounds.min > 0;
        Ok(match word {
            opcode::MIN_REPEAT_ONE => Op::LazyRun { set, bounds },
            _ => Op::Run { set, bounds, gives_back: [word == opcode::REPEAT_ONE; 2] },
        })
    }

    fn branch(&mut self) -> Result<()> {
        let mut scout = Reader { ..self.reader };
        let mut alternatives = 0;
        while alternatives < SWITCH_ALTERNATIVES && scout.peek() != Some(opcode::FAILURE) {
            scout.at = scout.target(0)?;
            alternatives += 1;
        }
        if alternatives == SWITCH_ALTERNATIVES {
            self.emit(Op::Switch(self.program.switches.len() as u32));
            self.program.switches.push([self.next_pc(); Key::COUNT]);
        }
        self.next_alternative(Vec::new(), true)
    }

    fn next_alternative(&mut self, exits: Vec<Pc>, all_consume: bool) -> Result<()> {
        if self.reader.peek() != Some(opcode::FAILURE) {
            let end = self.reader.target(2)?;
            self.open(Kind::Alternative { exits, all_consume }, end);
            return Ok(());
        }
        self.reader.at += 1;
        self.consumes |= all_consume;
        let after = self.emit(Op::Fail) + 1;
        for exit in exits {
            self.patch(exit, Op::Jump(after));
        }
        Ok(())
    }

    /// A jump inside a body can only be the one that ends the first arm of a conditional.
    fn begin_else(&mut self) -> Result<()> {
        let end = self.reader.target(0)?;
        let Some(Block { kind: Kind::Then(mark), end: then_end, head, outer_consumes }) = self.blocks.pop() else {
            return Err(InvalidCode);
        };
        require(self.reader.at == then_end)?;
        self.consumes = outer_consumes;
        self.open(Kind::Else, end);
        self.patch(head, Op::IfGroup { mark, otherwise: self.next_pc() });
        Ok(())
    }

    fn open_block(&mut self, word: u32) -> Result<()> {
        let (end, kind) = match word {
            opcode::REPEAT => (self.reader.target(0)?, Kind::Loop(self.bounds()?)),
            opcode::ATOMIC_GROUP => (self.reader.target(1)?, Kind::Atomic(self.allocate(1))),
            opcode::ASSERT | opcode::ASSERT_NOT => {
                let (end, behind) = (self.reader.target(1)?, self.reader.word()?);
                (end, Kind::Look { state: self.allocate(2), behind, negated: word == opcode::ASSERT_NOT })
            }
            opcode::GROUPREF_EXISTS => {
                let mark = self.mark(2)?;
                (self.reader.target(1)?, Kind::Then(mark))
            }
            opcode::POSSESSIVE_REPEAT => {
                let (end, bounds) = (self.reader.target(0)?, self.bounds()?);
                let (whole, turn) = (self.allocate(1), self.allocate(1));
                self.emit(Op::Atomic(whole));
                self.open(Kind::Possessive { bounds, whole, turn }, end);
                self.emit(Op::Atomic(turn));
                return Ok(());
            }
            _ => return Err(InvalidCode),
        };
        self.open(kind, end);
        Ok(())
    }

    fn close(&mut self, Block { kind, head, outer_consumes, .. }: Block) -> Result<()> {
        let body_consumes = std::mem::replace(&mut self.consumes, outer_consumes);
        match kind {
            Kind::Alternative { mut exits, all_consume } => {
                self.reader.expect(opcode::JUMP)?;
                self.reader.target(0)?;
                exits.push(self.emit(Op::Fail));
                let is_last = self.reader.peek() == Some(opcode::FAILURE);
                let split = Op::Split { first: head + 1, second: self.next_pc() };
                self.patch(head, if is_last { Op::Jump(head + 1) } else { split });
                self.next_alternative(exits, all_consume && body_consumes)?;
            }
            Kind::Loop(bounds) => {
                let until = self.reader.word()?;
                require(matches!(until, opcode::MAX_UNTIL | opcode::MIN_UNTIL))?;
                self.close_loop(head, bounds, until == opcode::MAX_UNTIL, body_consumes);
            }
            Kind::Possessive { bounds, whole, turn } => {
                self.reader.expect(opcode::SUCCESS)?;
                self.emit(Op::Commit(turn));
                self.close_loop(head, bounds, true, body_consumes);
                self.emit(Op::Commit(whole));
            }
            Kind::Atomic(state) => {
                self.reader.expect(opcode::SUCCESS)?;
                self.patch(head, Op::Atomic(state));
                self.emit(Op::Commit(state));
                self.consumes |= body_consumes;
            }
            Kind::Look { state, behind, negated } => {
                self.reader.expect(opcode::SUCCESS)?;
                let after = self.emit(Op::LookEnd { state, negated }) + 1;
                self.patch(head, Op::Look { state, behind, negated, after });
            }
            Kind::Then(mark) => self.patch(head, Op::IfGroup { mark, otherwise: self.next_pc() }),
            Kind::Else => self.patch(head, Op::Jump(self.next_pc())),
        }
        Ok(())
    }

    /// `?` needs no state; nor do `*` and `+`, if the body cannot be empty.
    fn close_loop(&mut self, head: Pc, bounds: Bounds, greedy: bool, body_consumes: bool) {
        let (body, test) = (head + 1, self.next_pc());
        let split = |exit| {
            if greedy { Op::Split { first: body, second: exit } } else { Op::Split { first: exit, second: body } }
        };
        self.consumes |= body_consumes && bounds.min > 0;
        match (bounds.min, bounds.max) {
            (0, 1) => self.patch(head, split(test)),
            (0 | 1, MAX_REPEAT) if body_consumes => {
                self.patch(head, if bounds.min == 0 { split(test + 1) } else { Op::Jump(body) });
                self.emit(split(test + 1));
            }
            _ => {
                let state = self.allocate(2);
                self.patch(head, Op::LoopEnter { state, test });
                self.emit(Op::LoopTest { state, body, bounds, greedy });
            }
        }
    }
}
