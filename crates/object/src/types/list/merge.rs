//! A stable merge sort for comparisons that are costly, may fail, and need not be consistent.
//!
//! It finds the runs that are already in order, lengthens short ones by binary insertion, and merges neighbours in the
//! order of Munro and Wild's Powersort. A merge that keeps taking from one side searches ahead in growing strides.
//! Whatever the comparisons say, success leaves a permutation; after a failure the content is meaningless.

use crate::PyResult;
use crate::runtime::error::reserve;

/// Wins in a row after which a merge starts to search ahead.
const STREAK: usize = 7;

pub fn sort<T: Copy>(items: &mut [T], less: &impl Fn(T, T) -> PyResult<bool>) -> PyResult<()> {
    let total = items.len();
    let shortest = total.div_ceil(1 << (usize::BITS - total.leading_zeros()).saturating_sub(6));
    let mut scratch = Vec::new();
    // The start of each run that waits for its right neighbour, and the depth of the boundary after it.
    let mut waiting: Vec<(usize, u32)> = Vec::new();
    let (mut start, mut end) = (0, make_run(items, shortest, less)?);
    loop {
        let next_end = end + make_run(&mut items[end..], shortest, less)?;
        let depth = if end == total { 0 } else { boundary_depth(start + end, end + next_end, total) };
        while let Some((earlier, _)) = waiting.pop_if(|(_, earlier_depth)| *earlier_depth > depth) {
            merge(&mut items[earlier..end], start - earlier, &mut scratch, less)?;
            start = earlier;
        }
        if end == total {
            return Ok(());
        }
        waiting.push((start, depth));
        (start, end) = (end, next_end);
    }
}

/// How often the whole must be halved to part two runs' midpoints, which are given doubled. At least one.
fn boundary_depth(left: usize, right: usize, total: usize) -> u32 {
    let fraction = |doubled: usize| (((doubled as u128) << 63) / total as u128) as u64;
    (fraction(left) ^ fraction(right)).leading_zeros() + 1
}

/// Put a prefix in order, of at least `shortest` items if there are so many, and give its length.
fn make_run<T: Copy>(items: &mut [T], shortest: usize, less: &impl Fn(T, T) -> PyResult<bool>) -> PyResult<usize> {
    if items.len() < 2 {
        return Ok(items.len());
    }
    let descends = less(items[1], items[0])?;
    let mut length = 2;
    while length < items.len() && less(items[length], items[length - 1])? == descends {
        length += 1;
    }
    if descends {
        items[..length].reverse();
        while length < items.len() && !less(items[length], items[length - 1])? {
            length += 1;
        }
    }
    while length < shortest.min(items.len()) {
        let item = items[length];
        let place = bisect(0, length, |index| Ok(!less(item, items[index])?))?;
        items.copy_within(place..length, place + 1);
        items[place] = item;
        length += 1;
    }
    Ok(length)
}

/// The first index in `low..high` that fails `holds`, or `high`.
fn bisect(mut low: usize, mut high: usize, holds: impl Fn(usize) -> PyResult<bool>) -> PyResult<usize> {
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle)? {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Ok(low)
}

/// How many leading items satisfy `holds`, found in few steps if they are few.
fn leading<T: Copy>(items: &[T], holds: impl Fn(T) -> PyResult<bool>) -> PyResult<usize> {
    let (mut low, mut probe) = (0, 0);
    while probe < items.len() && holds(items[probe])? {
        (low, probe) = (probe + 1, 2 * probe + 1);
    }
    bisect(low, probe.min(items.len()), |index| holds(items[index]))
}

/// Merge the runs before and after `middle`.
fn merge<T: Copy>(
    items: &mut [T],
    middle: usize,
    scratch: &mut Vec<T>,
    less: &impl Fn(T, T) -> PyResult<bool>,
) -> PyResult<()> {
    let mut out = leading(&items[..middle], |item| Ok(!less(items[middle], item)?))?;
    scratch.clear();
    reserve(scratch, middle - out)?;
    scratch.extend_from_slice(&items[out..middle]);
    // The gap from `out` to `right` is always as long as `left`.
    let (mut left, mut right) = (&scratch[..], middle);
    let (mut streak, mut right_won_last) = (0, false);
    while !left.is_empty() && right < items.len() {
        let right_wins = less(items[right], left[0])?;
        streak = if right_wins == right_won_last { streak + 1 } else { 1 };
        right_won_last = right_wins;
        if streak < STREAK {
            items[out] = if right_wins { items[right] } else { left[0] };
            (out, right, left) = (out + 1, right + usize::from(right_wins), &left[usize::from(!right_wins)..]);
        } else if right_wins {
            let count = 1 + leading(&items[right + 1..], |item| less(item, left[0]))?;
            items.copy_within(right..right + count, out);
            (out, right) = (out + count, right + count);
        } else {
            let count = 1 + leading(&left[1..], |item| Ok(!less(items[right], item)?))?;
            items[out..out + count].copy_from_slice(&left[..count]);
            (out, left) = (out + count, &left[count..]);
        }
    }
    items[out..out + left.len()].copy_from_slice(left);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::sort;

    fn draw(state: &Cell<u64>) -> u64 {
        state.update(|state| state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
        state.get() >> 33
    }

    #[test]
    fn sorts_stably() {
        let state = Cell::new(1);
        for length in (0..150).chain([1000, 5000]) {
            for (spread, slope) in [(3, 0), (1000, 0), (40, 1), (40, -1)] {
                let key = |index: i64| (draw(&state) % spread) as i64 + slope * (index % 700);
                let mut items: Vec<_> = (0..length).map(|index| (key(index), index)).collect();
                let mut expected = items.clone();
                expected.sort_unstable();
                sort(&mut items, &|left, right| Ok(left.0 < right.0)).unwrap();
                assert_eq!(items, expected);
            }
        }
    }

    #[test]
    fn inconsistent_comparisons_lose_nothing() {
        let state = Cell::new(2);
        for odds in [2, 10] {
            let mut items: Vec<_> = (0..3000).collect();
            sort(&mut items, &|_, _| Ok(draw(&state).is_multiple_of(odds))).unwrap();
            items.sort_unstable();
            assert!(items.into_iter().eq(0..3000));
        }
    }
}
