//! Splitting and stripping. Every result is a range of the input.

use std::iter::from_fn;
use std::ops::Range;

use crate::search::occurrences;
use crate::unit::as_bytes;
use crate::{Class, Unit, find, find_unit, rfind};

/// The end or ends of a text to work from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
    Both,
}

/// The pieces between the first `limit` separators. Python refuses an empty separator; here it occurs everywhere.
pub fn split<'a, U: Unit>(text: &'a [U], separator: &'a [U], limit: usize) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut cuts = occurrences(text, separator).take(limit);
    let mut next = Some(0);
    from_fn(move || {
        let (start, cut) = (next?, cuts.next());
        next = cut.map(|cut| cut + separator.len());
        Some(start..cut.unwrap_or(text.len()))
    })
}

/// The pieces between the last `limit` separators, **last first**. The separator is not empty.
pub fn rsplit<'a, U: Unit>(
    text: &'a [U],
    separator: &'a [U],
    mut limit: usize,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut next = Some(text.len());
    from_fn(move || {
        let end = next?;
        next = if limit == 0 { None } else { rfind(&text[..end], separator) };
        limit = limit.saturating_sub(1);
        Some(next.map_or(0, |cut| cut + separator.len())..end)
    })
}

/// The first `limit` words, then the rest of the text from its next word on.
pub fn split_whitespace<C: Class, U: Unit>(text: &[U], mut limit: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    from_fn(move || {
        let start = end + text[end..].iter().position(|unit| !C::is_space(unit.code()))?;
        let length = if limit == 0 { None } else { text[start..].iter().position(|unit| C::is_space(unit.code())) };
        limit = limit.saturating_sub(1);
        end = length.map_or(text.len(), |length| start + length);
        Some(start..end)
    })
}

/// Like [`split_whitespace`] from the right, **last first**.
pub fn rsplit_whitespace<C: Class, U: Unit>(text: &[U], mut limit: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = text.len();
    from_fn(move || {
        let end = 1 + text[..start].iter().rposition(|unit| !C::is_space(unit.code()))?;
        let space = if limit == 0 { None } else { text[..end].iter().rposition(|unit| C::is_space(unit.code())) };
        limit = limit.saturating_sub(1);
        start = space.map_or(0, |space| space + 1);
        Some(start..end)
    })
}

#[inline]
fn find_line_break<C: Class, U: Unit>(text: &[U]) -> Option<usize> {
    if let Some(bytes) = as_bytes(text).filter(|_| C::ASCII_ONLY) {
        return memchr::memchr2(b'\n', b'\r', bytes);
    }
    // Printable ASCII is skipped by a test without branches, which the compiler vectorises.
    let is_plain = |block: &[U]| block.iter().fold(true, |plain, unit| plain & (0x20..0x80).contains(&unit.code()));
    text.chunks(16)
        .enumerate()
        .filter(|(_, block)| !is_plain(block))
        .find_map(|(index, block)| Some(16 * index + block.iter().position(|unit| C::is_line_break(unit.code()))?))
}

/// `splitlines`.
pub fn split_lines<C: Class, U: Unit>(text: &[U], keep_ends: bool) -> impl Iterator<Item = Range<usize>> {
    let crlf = [b'\r', b'\n'].map(|byte| U::truncate(byte.into()));
    let mut next = 0;
    from_fn(move || {
        let start = Some(next).filter(|&start| start < text.len())?;
        let end = find_line_break::<C, U>(&text[start..]).map_or(text.len(), |length| start + length);
        next = if text[end..].starts_with(&crlf) { end + 2 } else { text.len().min(end + 1) };
        Some(start..if keep_ends { next } else { end })
    })
}

/// The three parts of `partition`, or with [`Side::Right`] of `rpartition`.
pub fn partition<U: Unit>(text: &[U], separator: &[U], side: Side) -> [Range<usize>; 3] {
    let (found, otherwise) = match side {
        Side::Right => (rfind(text, separator), 0),
        Side::Left | Side::Both => (find(text, separator), text.len()),
    };
    let (start, end) = found.map_or((otherwise, otherwise), |start| (start, start + separator.len()));
    [0..start, start..end, end..text.len()]
}

#[inline]
fn strip_where<U: Unit>(text: &[U], side: Side, unwanted: impl Fn(u32) -> bool) -> Range<usize> {
    let is_unwanted = |unit: &&U| unwanted(unit.code());
    let start = if side == Side::Right { 0 } else { text.iter().take_while(is_unwanted).count() };
    let trailing = if side == Side::Left { 0 } else { text[start..].iter().rev().take_while(is_unwanted).count() };
    start..text.len() - trailing
}

/// What is left after `strip()`.
#[inline]
pub fn strip_whitespace<C: Class, U: Unit>(text: &[U], side: Side) -> Range<usize> {
    strip_where(text, side, C::is_space)
}

/// What is left after `strip(characters)`. The two may differ in width.
pub fn strip<U: Unit, V: Unit>(text: &[U], characters: &[V], side: Side) -> Range<usize> {
    if characters.len().min(text.len()) > 256 {
        let set: std::collections::HashSet<u32> = characters.iter().map(|unit| unit.code()).collect();
        return strip_where(text, side, |code| set.contains(&code));
    }
    strip_where(text, side, |code| V::from_code(code).and_then(|unit| find_unit(characters, unit)).is_some())
}
