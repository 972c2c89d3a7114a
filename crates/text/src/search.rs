//! Substring search in linear time.
//!
//! Long byte strings go to `memchr`. Otherwise a scan compares the needle wherever its first and last units both
//! match, and hands over to Knuth-Morris-Pratt if those comparisons cost more than the distance covered.

use std::ops::Range;

use memchr::memmem;

use crate::Unit;
use crate::unit::as_bytes;

/// Below this length, preparing a `memmem` searcher costs more than it saves.
const SHORT_HAYSTACK: usize = 96;
/// Positions are tested this many at a time, without branches, so that the compiler vectorises the test.
const LANES: usize = 16;
/// How many units the scan may compare for each one that it passes.
const WORK_PER_UNIT: usize = 8;

/// The part of a text that `start` and `end` arguments select. `None` if they cross: then not even `""` is found.
#[inline]
pub fn search_window(length: usize, start: Option<isize>, end: Option<isize>) -> Option<Range<usize>> {
    let resolve = |index: isize| if index < 0 { length.saturating_add_signed(index) } else { index as usize };
    let (start, end) = (start.map_or(0, resolve), end.map_or(length, resolve).min(length));
    (start <= end).then_some(start..end)
}

/// The first position of one character.
#[inline]
pub fn find_unit<U: Unit>(haystack: &[U], wanted: U) -> Option<usize> {
    if let Some(bytes) = as_bytes(haystack).filter(|bytes| bytes.len() >= LANES) {
        return memchr::memchr(wanted.code() as u8, bytes);
    }
    let blocks = haystack.as_chunks::<LANES>().0.iter();
    let skipped = LANES * blocks.take_while(|block| !block_contains(block, wanted)).count();
    Some(skipped + haystack[skipped..].iter().position(|&unit| unit == wanted)?)
}

#[inline]
fn rfind_unit<U: Unit>(haystack: &[U], wanted: U) -> Option<usize> {
    if let Some(bytes) = as_bytes(haystack) {
        return memchr::memrchr(wanted.code() as u8, bytes);
    }
    let blocks = haystack.as_rchunks::<LANES>().1.iter().rev();
    let skipped = LANES * blocks.take_while(|block| !block_contains(block, wanted)).count();
    haystack[..haystack.len() - skipped].iter().rposition(|&unit| unit == wanted)
}

#[inline]
fn block_contains<U: Unit>(block: &[U; LANES], wanted: U) -> bool {
    block.iter().fold(false, |found, &unit| found | (unit == wanted))
}

/// Knuth-Morris-Pratt: how many units of `haystack` are consumed when the needle's first occurrence ends.
#[cold]
fn end_of_first<'a, U: Unit>(mut haystack: impl Iterator<Item = &'a U>, needle: &[U]) -> Option<usize> {
    let advance = |borders: &[usize], mut matched: usize, unit: U| {
        while matched > 0 && needle[matched] != unit {
            matched = borders[matched - 1];
        }
        matched + usize::from(needle[matched] == unit)
    };
    let mut borders = vec![0; needle.len()];
    for index in 1..needle.len() {
        borders[index] = advance(&borders, borders[index - 1], needle[index]);
    }
    let mut matched = 0;
    let last = haystack.position(|&unit| {
        matched = advance(&borders, matched, unit);
        matched == needle.len()
    });
    Some(last? + 1)
}

/// Whether the needle's first and last units both match at any of these starts. A short block is not worth testing.
#[inline]
fn may_start_in<U: Unit>(haystack: &[U], needle: &[U], starts: &Range<usize>) -> bool {
    let block = |offset: usize| haystack[starts.start + offset..starts.end + offset].first_chunk::<LANES>();
    let last = needle.len() - 1;
    let (Some(heads), Some(tails)) = (block(0), block(last)) else { return true };
    heads.iter().zip(tails).fold(false, |found, (&head, &tail)| found | ((head == needle[0]) & (tail == needle[last])))
}

/// Finds the first occurrence of a needle that is not empty, or with `REVERSE` the last.
fn scan<U: Unit, const REVERSE: bool>(haystack: &[U], needle: &[U]) -> Option<usize> {
    let last = needle.len() - 1;
    let starts = haystack.len().checked_sub(last)?;
    let mut work = 0;
    for passed in (0..starts).step_by(LANES) {
        let next = starts.min(passed + LANES);
        let mut block = if REVERSE { starts - next..starts - passed } else { passed..next };
        if !may_start_in(haystack, needle, &block) {
            continue;
        }
        while let Some(start) = if REVERSE { block.next_back() } else { block.next() } {
            if haystack[start] == needle[0] && haystack[start + last] == needle[last] {
                if haystack[start..=start + last] == *needle {
                    return Some(start);
                }
                work += needle.len();
            }
        }
        if work > WORK_PER_UNIT * (next + needle.len()) {
            if !REVERSE {
                return Some(end_of_first(haystack.iter(), needle)? - needle.len());
            }
            let reversed: Vec<U> = needle.iter().rev().copied().collect();
            return Some(haystack.len() - end_of_first(haystack.iter().rev(), &reversed)?);
        }
    }
    None
}

/// A needle prepared for several searches.
pub struct Finder<'a, U> {
    needle: &'a [U],
    prepared: Option<memmem::Finder<'a>>,
}

impl<'a, U: Unit> Finder<'a, U> {
    /// `total` is about how many units will be searched in all; it decides how much preparation pays.
    #[inline]
    pub fn new(needle: &'a [U], total: usize) -> Self {
        let bytes = as_bytes(needle).filter(|bytes| bytes.len() > 1 && total >= SHORT_HAYSTACK.max(bytes.len()));
        Self { needle, prepared: bytes.map(memmem::Finder::new) }
    }

    #[inline]
    pub fn find(&self, haystack: &[U]) -> Option<usize> {
        match (self.needle, &self.prepared, as_bytes(haystack)) {
            ([], ..) => Some(0),
            (&[unit], ..) => find_unit(haystack, unit),
            (_, Some(prepared), Some(bytes)) => prepared.find(bytes),
            (needle, ..) => scan::<U, false>(haystack, needle),
        }
    }
}

#[inline]
pub fn find<U: Unit>(haystack: &[U], needle: &[U]) -> Option<usize> {
    match *needle {
        [unit] => find_unit(haystack, unit),
        _ => Finder::new(needle, haystack.len()).find(haystack),
    }
}

#[inline]
pub fn rfind<U: Unit>(haystack: &[U], needle: &[U]) -> Option<usize> {
    match *needle {
        [] => Some(haystack.len()),
        [unit] => rfind_unit(haystack, unit),
        _ => scan::<U, true>(haystack, needle),
    }
}

/// The starts of the occurrences that do not overlap. An empty needle occurs at every position, the end included.
pub(crate) fn occurrences<'a, U: Unit>(haystack: &'a [U], needle: &'a [U]) -> impl Iterator<Item = usize> + 'a {
    let finder = Finder::new(needle, haystack.len());
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + finder.find(haystack.get(from..)?)?;
        from = start + needle.len().max(1);
        Some(start)
    })
}

/// The number of occurrences that do not overlap.
pub fn count<U: Unit>(haystack: &[U], needle: &[U]) -> usize {
    match (needle, as_bytes(haystack)) {
        ([], _) => haystack.len() + 1,
        ([unit], Some(bytes)) => memchr::memchr_iter(unit.code() as u8, bytes).count(),
        ([wanted], None) => {
            // Narrow counters fit more to a vector.
            let count_in = |block: &[U]| block.iter().map(|unit| u16::from(unit == wanted)).sum::<u16>();
            haystack.chunks(u16::MAX.into()).map(|block| usize::from(count_in(block))).sum()
        }
        _ => occurrences(haystack, needle).count(),
    }
}
