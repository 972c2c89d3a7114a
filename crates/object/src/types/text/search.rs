//! Looking for one text in another.

use std::ops::Range;

use krait_text::{Side, Unit, Units, search_window};

use super::{Bound, Content, Text};
use crate::prelude::*;
use crate::with_units;

/// The `start` and `end` arguments.
pub(super) type Window = (Option<Bound>, Option<Bound>);

#[inline(always)]
fn resolve(length: usize, (start, end): Window) -> Option<Range<usize>> {
    search_window(length, start.map(|bound| bound.0), end.map(|bound| bound.0))
}

#[inline]
pub(super) fn find<T: Text>(text: &T, needle: &impl Content, window: Window, side: Side) -> Option<usize> {
    let content = text.content();
    let window = resolve(content.length(), window)?;
    let found = with_units!(content.units(), |units| {
        let (haystack, needle) = (&units[window.clone()], needle.units().to_width()?);
        if side == Side::Right { krait_text::rfind(haystack, &needle) } else { krait_text::find(haystack, &needle) }
    });
    Some(window.start + found?)
}

#[inline]
pub(crate) fn contains<T: Text>(text: &T, needle: &impl Content) -> bool {
    find(text, needle, (None, None), Side::Left).is_some()
}

pub(super) fn index<T: Text>(text: &T, needle: &impl Content, window: Window, side: Side) -> PyResult<usize> {
    let part = if T::IS_STR { "substring" } else { "subsection" };
    find(text, needle, window, side).ok_or_else(|| error!(ValueError, "{part} not found"))
}

pub(super) fn count<T: Text>(text: &T, needle: &impl Content, window: Window) -> Option<usize> {
    let content = text.content();
    let window = resolve(content.length(), window)?;
    Some(with_units!(content.units(), |units| krait_text::count(&units[window], &needle.units().to_width()?)))
}

#[inline]
fn has_affix<T: Text>(text: &T, affix: &impl Content, window: Window, side: Side) -> bool {
    let content = text.content();
    let Some(window) = resolve(content.length(), window).filter(|window| window.len() >= affix.length()) else {
        return false;
    };
    let start = if side == Side::Right { window.end - affix.length() } else { window.start };
    match (content.units(), affix.units()) {
        // Most tests fail on the first character, which is cheaper than a call to `memcmp`.
        (Units::One(units), Units::One(affix)) => match affix {
            [] => true,
            [first, rest @ ..] => units[start] == *first && (rest.is_empty() || units[start + 1..].starts_with(rest)),
        },
        (units, affix) => with_units!(units, |units| with_units!(affix, |affix| {
            units[start..].iter().zip(affix).all(|(ours, theirs)| ours.code() == theirs.code())
        })),
    }
}

/// `startswith` or `endswith`.
#[inline]
pub(super) fn has_any_affix<T: Text>(text: &T, affixes: &Object, window: Window, side: Side) -> PyResult<bool> {
    let method = if side == Side::Right { "endswith" } else { "startswith" };
    let Some(affixes) = affixes.downcast::<Tuple>() else {
        let Some(affix) = affixes.extract::<T::Operand<'_>>().catching(exc::TypeError)? else {
            let (kind, found) = (if T::IS_STR { "str" } else { "bytes" }, affixes.type_name());
            raise!(TypeError, "{method} first arg must be {kind} or a tuple of {kind}, not {found}");
        };
        return Ok(has_affix(text, &affix, window, side));
    };
    for affix in affixes.iter() {
        if T::IS_STR && !affix.is_a::<Str>() {
            raise!(TypeError, "tuple for {method} must only contain str, not {}", affix.type_name());
        }
        if has_affix(text, &affix.extract::<T::Operand<'_>>()?, window, side) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn remove_affix<T: Text>(text: &T, affix: &impl Content, side: Side) -> PyResult<Ref<T>> {
    let removed = if has_affix(text, affix, (None, None), side) { affix.length() } else { 0 };
    let len = text.content().length();
    text.piece(if side == Side::Right { 0..len - removed } else { removed..len })
}
