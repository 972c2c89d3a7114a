//! `match`, `fullmatch` and `search`: choosing the positions at which to start the machine.

use std::ops::Range;

use krait_text::{Unit, find, find_unit};
use memchr::memmem;

use crate::machine::{Entry, Machine, MatchError, STEPS_BETWEEN_CHECKS, UNSET};
use crate::program::{Anchor, Key, Op, Program};
use crate::{Host, MAX_REPEAT};

/// A matcher keeps no more stack entries than this from one match to the next.
const RETAINED_ENTRIES: usize = 4096;

/// How a search finds the next position worth trying.
#[derive(Debug, Default)]
enum Prefilter {
    /// Only the start of the text.
    Anchored,
    LineStart,
    /// Every match starts with this range of the program's literals; the finder is for texts of one-byte units.
    Prefix(Range<usize>, Option<Box<memmem::Finder<'static>>>),
    /// Every match starts with one of these.
    Bytes([u8; 3]),
    /// Whether a match can start, for each key.
    Table(Box<[bool; Key::COUNT]>),
    #[default]
    Anywhere,
}

/// What is known about where matches start.
#[derive(Debug, Default)]
pub struct Start {
    prefilter: Prefilter,
    /// The set of an unbounded run that opens the pattern. If an attempt fails, so does each later one within that
    /// run, since it has only some of the same ends to choose from.
    leading_run: Option<u32>,
}

impl Start {
    pub fn of(program: &Program) -> Self {
        let mut opening = program.ops.iter().filter(|op| !matches!(op, Op::Mark(_)));
        let reads_groups = || program.ops.iter().any(|op| matches!(op, Op::Backreference { .. } | Op::IfGroup { .. }));
        let leading_run = match opening.clone().next() {
            Some(&(Op::Run { set, bounds, .. } | Op::LazyRun { set, bounds })) if bounds.max == MAX_REPEAT => Some(set),
            _ => None,
        };
        let prefilter = match opening.find(|op| !matches!(op, Op::At(Anchor::Boundary(_) | Anchor::NotBoundary(_)))) {
            Some(Op::At(Anchor::Start)) => Prefilter::Anchored,
            Some(Op::At(Anchor::LineStart)) => Prefilter::LineStart,
            Some(&Op::Literal { start, end }) => {
                let range = start as usize..end as usize;
                let bytes = u32::tag(&program.literals[range.clone()]).to_width::<u8>();
                Prefilter::Prefix(range, bytes.map(|bytes| Box::new(memmem::Finder::new(&*bytes).into_owned())))
            }
            _ => Prefilter::from_keys(std::array::from_fn(|key| program.viable[0].contains(Key(key)))),
        };
        Self { prefilter, leading_run: leading_run.filter(|_| !reads_groups()) }
    }
}

impl Prefilter {
    fn from_keys(table: [bool; Key::COUNT]) -> Self {
        let keys: Vec<usize> = (0..Key::COUNT).filter(|&key| table[key]).collect();
        match keys[..] {
            [.., last @ 0..256] if keys.len() <= 3 => {
                Self::Bytes(std::array::from_fn(|index| keys.get(index).copied().unwrap_or(last) as u8))
            }
            _ if keys.len() == Key::COUNT => Self::Anywhere,
            _ => Self::Table(Box::new(table)),
        }
    }

    /// The first position, from `from` on, at which a match may start.
    #[inline]
    fn next<U: Unit>(&self, literals: &[u32], text: &[U], from: usize) -> Option<usize> {
        let rest = text.get(from..)?;
        let offset = match (self, u8::untag(U::tag(rest))) {
            (Self::Anywhere, _) => 0,
            (Self::Anchored | Self::LineStart, _) if from == 0 => 0,
            (Self::Anchored, _) => return None,
            (Self::LineStart, _) => find_unit(&text[from - 1..], U::truncate('\n'.into()))?,
            (Self::Prefix(_, finder), Some(bytes)) => finder.as_ref()?.find(bytes)?,
            (Self::Prefix(range, _), None) => find(rest, &u32::tag(&literals[range.clone()]).to_width()?)?,
            (&Self::Bytes([a, b, _]), _) if a == b => find_unit(rest, U::truncate(a.into()))?,
            (&Self::Bytes([a, b, c]), Some(bytes)) => memchr::memchr3(a, b, c, bytes)?,
            (Self::Bytes(bytes), None) => {
                let [a, b, c] = bytes.map(|byte| U::truncate(byte.into()));
                rest.iter().position(|&unit| unit == a || unit == b || unit == c)?
            }
            (Self::Table(table), _) => {
                let found = rest.iter().position(|unit| table[Key::of(unit.code()).0]);
                found.or(table[Key::END.0].then_some(rest.len()))?
            }
        };
        Some(from + offset)
    }
}

/// The method of `re.Pattern` to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Match,
    FullMatch,
    Search,
}

/// Where and how to match. Anchors and lookbehinds see the text before `pos`, but none of it from `endpos` on.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub mode: Mode,
    pub pos: usize,
    /// May exceed the length of the text.
    pub endpos: usize,
    /// Refuses an empty match at `pos`. Iteration sets this after an empty match.
    pub must_advance: bool,
}

/// A successful match, borrowed from its [`Matcher`].
#[derive(Clone, Debug)]
pub struct Match<'a> {
    pub span: Range<usize>,
    /// `Match.lastindex`.
    pub last_index: Option<usize>,
    marks: &'a [usize],
}

impl Match<'_> {
    /// The span of a group, if it took part. Group 0 is the whole match.
    #[inline]
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        let Some(index) = index.checked_sub(1) else { return Some(self.span.clone()) };
        let &[start, end] = self.marks.as_chunks().0.get(index)?;
        (start <= end && end != UNSET).then_some(start..end)
    }
}

/// The working memory for matches. Reuse one, with any programs, and matching seldom allocates.
#[derive(Debug, Default)]
pub struct Matcher {
    stack: Vec<Entry>,
    registers: Vec<usize>,
}

impl Matcher {
    pub fn run<U: Unit>(
        &mut self,
        program: &Program,
        text: &[U],
        request: Request,
        host: &dyn Host,
    ) -> Result<Option<Match<'_>>, MatchError> {
        let text = &text[..request.endpos.min(text.len())];
        let Some(last_start) = text.len().checked_sub(program.min_length).filter(|&last| request.pos <= last) else {
            return Ok(None);
        };
        self.registers.clear();
        self.registers.try_reserve(program.registers).map_err(|_| MatchError::OutOfMemory)?;
        self.registers.resize(program.registers, UNSET);
        let least_end = request.pos + usize::from(request.must_advance);
        let mut machine = Machine {
            program,
            text,
            host,
            stack: &mut self.stack,
            registers: &mut self.registers,
            last_group: 0,
            least_end: if request.mode == Mode::FullMatch { least_end.max(text.len()) } else { least_end },
            steps_left: STEPS_BETWEEN_CHECKS,
        };
        let outcome = first_match(&mut machine, request.pos, (request.mode == Mode::Search).then_some(last_start));
        let last_index = Some(machine.last_group).filter(|&group| group > 0);
        self.stack.clear();
        self.stack.shrink_to(RETAINED_ENTRIES);
        Ok(outcome?.map(|span| Match { span, last_index, marks: &self.registers[..2 * program.groups] }))
    }
}

/// Tries at `start`, or given `last_start`, at each position from one to the other.
#[inline]
fn first_match<U: Unit>(
    machine: &mut Machine<U>,
    mut start: usize,
    last_start: Option<usize>,
) -> Result<Option<Range<usize>>, MatchError> {
    let (program, text) = (machine.program, machine.text);
    loop {
        if let Some(last_start) = last_start {
            match program.start.prefilter.next(&program.literals, text, start) {
                Some(next) if next <= last_start => start = next,
                _ => return Ok(None),
            }
        }
        match (machine.attempt(start)?, last_start) {
            (Some(end), _) => return Ok(Some(start..end)),
            (None, None) => return Ok(None),
            (None, Some(_)) => {}
        }
        let run =
            program.start.leading_run.map(|set| program.sets[set as usize].run_length(&text[start..], machine.host));
        start += run.unwrap_or(0) + 1;
    }
}
