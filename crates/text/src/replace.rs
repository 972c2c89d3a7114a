//! `replace` and `expandtabs`, in two steps so that the caller can allocate the result at its final size.

use crate::search::occurrences;
use crate::{Unit, copy_units, count, split};

/// How many times `replace` will substitute for `old`, which may be empty.
pub fn replacement_count<U: Unit>(text: &[U], old: &[U], limit: usize) -> usize {
    if limit > text.len() { count(text, old) } else { occurrences(text, old).take(limit).count() }
}

/// The length after `count` replacements, given the three lengths; `None` if it exceeds `isize::MAX`.
pub fn replaced_length(text: usize, old: usize, new: usize, count: usize) -> Option<usize> {
    let length = (text - old * count).checked_add(new.checked_mul(count)?)?;
    isize::try_from(length).is_ok().then_some(length)
}

/// Fills `out`, of [`replaced_length`], with `text` after [`replacement_count`] replacements.
///
/// `V` is at least as wide as `U`. The result may turn out to fit narrower units.
pub fn replace_into<U: Unit, V: Unit>(text: &[U], old: &[U], new: &[V], count: usize, out: &mut [V]) {
    if let (&[from], &[to]) = (old, new)
        && count >= text.len() / 64
        && count == crate::count(text, old)
    {
        // With this many to replace, a vectorised pass over every unit beats searching.
        for (out, &unit) in out.iter_mut().zip(text) {
            *out = if unit == from { to } else { V::truncate(unit.code()) };
        }
        return;
    }
    let mut written = 0;
    for (index, kept) in split(text, old, count).enumerate() {
        if index > 0 {
            copy_units(new, &mut out[written..]);
            written += new.len();
        }
        copy_units(&text[kept.clone()], &mut out[written..]);
        written += kept.len();
    }
}

/// `expandtabs`: each run of text that has no tab, and the number of spaces that follow it.
pub fn expand_tabs<U: Unit>(text: &[U], tab_size: usize) -> impl Iterator<Item = (&[U], usize)> {
    let mut runs = text.split(|unit| unit.code() == u32::from('\t')).peekable();
    std::iter::from_fn(move || {
        let run = runs.next()?;
        // A run starts at a tab stop, so only its own last line decides the distance to the next one.
        let column = run.iter().rev().take_while(|unit| !matches!(unit.code(), 0x0a | 0x0d)).count();
        let spaces = if runs.peek().is_none() || tab_size == 0 { 0 } else { tab_size - column % tab_size };
        Some((run, spaces))
    })
}
