//! `co_linetable`: the range of source text that each instruction came from.
//!
//! An entry covers up to eight code units. Its first byte holds a set top bit, a four-bit form and the length;
//! lines are stored as differences from the previous entry's.

/// Forms below this hold a column's high bits, for a short range on the same line.
const ONE_LINE: u8 = 10;
const NO_COLUMNS: u8 = 13;
const LONG: u8 = 14;
const NOWHERE: u8 = 15;

/// A range of source text. Lines count from 1 and columns are UTF-8 offsets from 0; -1 means unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: i32,
    pub end_line: i32,
    pub column: i32,
    pub end_column: i32,
}

impl Location {
    /// The location of an instruction that belongs to no line.
    pub const NONE: Self = Self::line_only(-1);

    /// A line with unknown columns.
    pub const fn line_only(line: i32) -> Self {
        Self { line, end_line: line, column: -1, end_column: -1 }
    }
}

/// Builds a table from the locations of consecutive instructions.
#[derive(Debug)]
pub struct Encoder {
    table: Vec<u8>,
    line: i32,
    pending: Location,
    pending_units: u32,
}

impl Encoder {
    /// `instructions` is an estimate, used to size the buffer.
    pub fn new(first_line: i32, instructions: usize) -> Self {
        let table = Vec::with_capacity(instructions * 3);
        Self { table, line: first_line, pending: Location::NONE, pending_units: 0 }
    }

    /// Gives the next `units` code units this location.
    #[inline]
    pub fn push(&mut self, location: Location, units: u32) {
        if location != self.pending {
            self.flush();
            self.pending = location;
        }
        self.pending_units += units;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.flush();
        self.table
    }

    fn flush(&mut self) {
        while self.pending_units > 0 {
            let units = self.pending_units.min(8);
            self.entry(units as u8);
            self.pending_units -= units;
        }
    }

    fn entry(&mut self, units: u8) {
        let Location { line, end_line, column, end_column } = self.pending;
        let head = |form: u8| 0x80 | form << 3 | (units - 1);
        if line < 0 {
            self.table.push(head(NOWHERE));
            return;
        }
        let delta = line.wrapping_sub(self.line);
        self.line = line;
        let has_columns = column >= 0 && end_column >= 0;
        let one_line = has_columns && end_line == line;
        if !has_columns && (end_line == line || end_line < 0) {
            self.table.push(head(NO_COLUMNS));
            self.signed(delta);
        } else if one_line && delta == 0 && column < 80 && (0..16).contains(&(end_column - column)) {
            self.table.extend([head(column as u8 >> 3), (column as u8 & 7) << 4 | (end_column - column) as u8]);
        } else if one_line && (0..3).contains(&delta) && column < 128 && end_column < 128 {
            self.table.extend([head(ONE_LINE + delta as u8), column as u8, end_column as u8]);
        } else {
            self.table.push(head(LONG));
            self.signed(delta);
            self.unsigned(end_line.wrapping_sub(line) as u32);
            self.unsigned(column.wrapping_add(1) as u32);
            self.unsigned(end_column.wrapping_add(1) as u32);
        }
    }

    fn unsigned(&mut self, mut value: u32) {
        while value >= 64 {
            self.table.push(64 | value as u8 & 63);
            value >>= 6;
        }
        self.table.push(value as u8);
    }

    fn signed(&mut self, value: i32) {
        self.unsigned(value.unsigned_abs() << 1 | u32::from(value < 0));
    }
}

/// The code units from `start` up to `end`, and where they came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub start: u32,
    pub end: u32,
    pub location: Location,
}

/// Iterates over a table's entries. A truncated entry ends the iteration.
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    bytes: std::slice::Iter<'a, u8>,
    line: i32,
    position: u32,
}

impl<'a> Entries<'a> {
    pub fn new(table: &'a [u8], first_line: i32) -> Self {
        Self { bytes: table.iter(), line: first_line, position: 0 }
    }

    fn byte(&mut self) -> Option<i32> {
        self.bytes.next().map(|&byte| byte.into())
    }

    fn unsigned(&mut self) -> Option<i32> {
        let (mut value, mut shift) = (0, 0u32);
        loop {
            let byte = self.byte()?;
            value |= (byte & 63).unbounded_shl(shift);
            if byte & 64 == 0 {
                return Some(value);
            }
            shift = shift.saturating_add(6);
        }
    }

    fn advance_line(&mut self) -> Option<i32> {
        let packed = self.unsigned()? as u32;
        let magnitude = (packed >> 1) as i32;
        self.line = self.line.wrapping_add(if packed & 1 == 0 { magnitude } else { -magnitude });
        Some(self.line)
    }

    fn location(&mut self, form: u8) -> Option<Location> {
        Some(match form {
            NOWHERE => Location::NONE,
            NO_COLUMNS => Location::line_only(self.advance_line()?),
            LONG => {
                let line = self.advance_line()?;
                let end_line = line.wrapping_add(self.unsigned()?);
                let column = self.unsigned()?.wrapping_sub(1);
                Location { line, end_line, column, end_column: self.unsigned()?.wrapping_sub(1) }
            }
            ONE_LINE.. => {
                self.line = self.line.wrapping_add((form - ONE_LINE).into());
                Location { line: self.line, end_line: self.line, column: self.byte()?, end_column: self.byte()? }
            }
            _ => {
                let byte = self.byte()?;
                let column = i32::from(form) << 3 | byte >> 4;
                Location { line: self.line, end_line: self.line, column, end_column: column + (byte & 15) }
            }
        })
    }
}

impl Iterator for Entries<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let head = *self.bytes.next()?;
        let location = self.location(head >> 3 & 15)?;
        let start = self.position;
        self.position = start.saturating_add(u32::from(head & 7) + 1);
        Some(Entry { start, end: self.position, location })
    }
}

/// The location of the code unit at `position`.
pub fn find(table: &[u8], first_line: i32, position: u32) -> Location {
    let entry = Entries::new(table, first_line).find(|entry| position < entry.end);
    entry.map_or(Location::NONE, |entry| entry.location)
}
