//! `co_exceptiontable`: which handler covers which instructions.
//!
//! An entry is four numbers, each in six-bit groups with the most significant first. Bit 6 of a byte says that
//! another group follows, and bit 7 marks an entry's first byte.

const MORE: u8 = 0x40;
const ENTRY_START: u8 = 0x80;

/// A range of instructions and where their exceptions go. Positions count code units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u32,
    /// The first position that is not covered.
    pub end: u32,
    pub target: u32,
    /// How many stack slots survive the unwinding.
    pub depth: u32,
    /// Whether the position of the raising instruction is pushed below the exception.
    pub push_lasti: bool,
}

impl Handler {
    /// Appends this entry. Entries must be in order and must not overlap.
    pub fn encode(&self, table: &mut Vec<u8>) {
        let first = table.len();
        for value in [self.start, self.end - self.start, self.target, self.depth << 1 | u32::from(self.push_lasti)] {
            for group in (1..=(value | 1).ilog2() / 6).rev() {
                table.push((value >> (6 * group)) as u8 & 63 | MORE);
            }
            table.push(value as u8 & 63);
        }
        table[first] |= ENTRY_START;
    }
}

/// Iterates over a table's entries. A truncated entry ends the iteration.
#[derive(Clone, Debug)]
pub struct Handlers<'a>(std::slice::Iter<'a, u8>);

impl<'a> Handlers<'a> {
    pub fn new(table: &'a [u8]) -> Self {
        Self(table.iter())
    }

    fn number(&mut self) -> Option<u32> {
        let mut value = 0;
        loop {
            let byte = *self.0.next()?;
            value = value << 6 | u32::from(byte & 63);
            if byte & MORE == 0 {
                return Some(value);
            }
        }
    }
}

impl Iterator for Handlers<'_> {
    type Item = Handler;

    fn next(&mut self) -> Option<Handler> {
        let start = self.number()?;
        let end = start.saturating_add(self.number()?);
        let target = self.number()?;
        let packed = self.number()?;
        Some(Handler { start, end, target, depth: packed >> 1, push_lasti: packed & 1 != 0 })
    }
}

/// The handler of the instruction at `position`, found by bisection.
pub fn find(table: &[u8], position: u32) -> Option<Handler> {
    let (mut low, mut high) = (0, table.len());
    while low < high {
        let middle = low + (high - low) / 2;
        let first = table[low..=middle].iter().rposition(|byte| byte & ENTRY_START != 0).map_or(low, |at| low + at);
        let mut entries = Handlers::new(&table[first..]);
        let handler = entries.next()?;
        if position < handler.start {
            high = first;
        } else if position >= handler.end {
            low = table.len() - entries.0.len();
        } else {
            return Some(handler);
        }
    }
    None
}
