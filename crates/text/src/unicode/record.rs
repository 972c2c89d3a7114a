//! The layout of the property table, shared with the build script that fills it.

/// Code points are looked up in blocks of two to this power, and equal blocks are stored once.
pub const BLOCK_BITS: u32 = 7;

/// A case mapping at or above this, less this, indexes the table of mappings to several characters.
pub const EXPANDED: i32 = 1 << 24;

pub mod flag {
    pub const ASSIGNED: u16 = 1 << 0;
    pub const ALPHA: u16 = 1 << 1;
    pub const DECIMAL: u16 = 1 << 2;
    pub const DIGIT: u16 = 1 << 3;
    pub const NUMERIC: u16 = 1 << 4;
    pub const SPACE: u16 = 1 << 5;
    pub const PRINTABLE: u16 = 1 << 6;
    pub const LOWER: u16 = 1 << 7;
    pub const UPPER: u16 = 1 << 8;
    pub const TITLE: u16 = 1 << 9;
    pub const CASE_IGNORABLE: u16 = 1 << 10;
    pub const XID_START: u16 = 1 << 11;
    pub const XID_CONTINUE: u16 = 1 << 12;
    pub const MIRRORED: u16 = 1 << 13;
}

/// The properties that many code points share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    pub flags: u16,
    pub digit: u8,
    /// This and the next two index the table of value names.
    pub category: u8,
    pub bidirectional: u8,
    pub east_asian_width: u8,
    /// What to add to the code point for its lower, upper, title and folded case; but see [`EXPANDED`].
    pub cases: [i32; 4],
}
