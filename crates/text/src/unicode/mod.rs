//! The Unicode 16.0 database as Python defines it. Code points are `u32`, since a `str` may hold surrogates.
//!
//! The functions here serve `str`; the methods of [`Version`] serve `unicodedata`.

mod names;
mod normalize;
mod record;
mod version;

pub use names::{lookup, lookup_sequence, name};
pub use normalize::Form;
use record::{BLOCK_BITS, EXPANDED, Record, flag};
pub use version::Version;

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// The largest code point. Larger values have the properties of this one, which is unassigned.
pub const MAX_CODE_POINT: u32 = 0x10_ffff;

#[inline]
fn record(code: u32) -> &'static Record {
    let code = code.min(MAX_CODE_POINT) as usize;
    let block = usize::from(BLOCK_OF[code >> BLOCK_BITS]) << BLOCK_BITS;
    &RECORDS[usize::from(RECORD_OF[block + code % (1 << BLOCK_BITS)])]
}

#[inline]
fn has_any(code: u32, flags: u16) -> bool {
    LATIN1_FLAGS.get(code as usize).copied().unwrap_or_else(|| record(code).flags) & flags != 0
}

/// The lines of a file in `data/`, after its heading.
fn rows(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.lines().skip(1)
}

fn parse_hex(text: &str) -> Option<u32> {
    u32::from_str_radix(text, 16).ok()
}

/// Whether the category is other than `Cn`.
pub fn is_assigned(code: u32) -> bool {
    has_any(code, flag::ASSIGNED)
}

#[inline]
pub fn is_alpha(code: u32) -> bool {
    has_any(code, flag::ALPHA)
}

#[inline]
pub fn is_alphanumeric(code: u32) -> bool {
    has_any(code, flag::ALPHA | flag::NUMERIC)
}

#[inline]
pub fn is_decimal(code: u32) -> bool {
    has_any(code, flag::DECIMAL)
}

#[inline]
pub fn is_digit(code: u32) -> bool {
    has_any(code, flag::DIGIT)
}

#[inline]
pub fn is_numeric(code: u32) -> bool {
    has_any(code, flag::NUMERIC)
}

#[inline]
pub fn is_space(code: u32) -> bool {
    has_any(code, flag::SPACE)
}

/// Whether `str.splitlines` breaks here.
#[inline]
pub fn is_line_break(code: u32) -> bool {
    matches!(code, 0x0a..=0x0d | 0x1c..=0x1e | 0x85 | 0x2028 | 0x2029)
}

#[inline]
pub fn is_printable(code: u32) -> bool {
    has_any(code, flag::PRINTABLE)
}

#[inline]
pub fn is_lower(code: u32) -> bool {
    has_any(code, flag::LOWER)
}

#[inline]
pub fn is_upper(code: u32) -> bool {
    has_any(code, flag::UPPER)
}

/// Whether this is a letter such as `ǅ`, which is neither lower nor upper case.
#[inline]
pub fn is_title(code: u32) -> bool {
    has_any(code, flag::TITLE)
}

#[inline]
pub fn is_cased(code: u32) -> bool {
    has_any(code, flag::LOWER | flag::UPPER | flag::TITLE)
}

#[inline]
pub fn is_case_ignorable(code: u32) -> bool {
    has_any(code, flag::CASE_IGNORABLE)
}

#[inline]
pub fn is_identifier_start(code: u32) -> bool {
    code == u32::from('_') || has_any(code, flag::XID_START)
}

#[inline]
pub fn is_identifier_continue(code: u32) -> bool {
    has_any(code, flag::XID_CONTINUE)
}

#[inline]
pub fn decimal(code: u32) -> Option<u8> {
    is_decimal(code).then(|| record(code).digit)
}

#[inline]
pub fn digit(code: u32) -> Option<u8> {
    is_digit(code).then(|| record(code).digit)
}

pub fn numeric(code: u32) -> Option<f64> {
    let listed = || NUMERIC_VALUES.binary_search_by_key(&code, |entry| entry.0).ok().map(|at| NUMERIC_VALUES[at].1);
    digit(code).map(f64::from).or_else(listed)
}

/// The case that a character is mapped to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Lower,
    Upper,
    Title,
    Fold,
}

/// Feeds `sink` the one to three characters of a full case mapping, whatever the context.
#[inline]
pub fn map_case(code: u32, case: Case, mut sink: impl FnMut(u32)) {
    match record(code).cases[case as usize] {
        offset @ ..EXPANDED => sink(code.wrapping_add_signed(offset)),
        index => EXPANSIONS[(index - EXPANDED) as usize].into_iter().take_while(|&code| code != 0).for_each(sink),
    }
}

/// The one-character mapping of `re` and the C API, which in Python is the first character of the full one.
#[inline]
pub fn simple_case(code: u32, case: Case) -> u32 {
    match record(code).cases[case as usize] {
        offset @ ..EXPANDED => code.wrapping_add_signed(offset),
        index => EXPANSIONS[(index - EXPANDED) as usize][0],
    }
}
