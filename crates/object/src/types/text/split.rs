//! Cutting a text into pieces.

use std::ops::Range;

use krait_text::{Side, Unit};

use super::{Content, Text};
use crate::prelude::*;
use crate::with_units;

/// A list of these pieces, which for [`Side::Right`] come last first.
#[inline]
fn collect<T: Text>(text: &T, ranges: impl Iterator<Item = Range<usize>>, side: Side) -> PyResult<Ref<List>> {
    let pieces = List::new();
    if side == Side::Right {
        let ranges: Vec<Range<usize>> = ranges.collect();
        pieces.reserve(ranges.len())?;
        ranges.into_iter().rev().try_for_each(|range| pieces.push(text.piece(range)?))?;
    } else {
        for range in ranges {
            pieces.push(text.piece(range)?)?;
        }
    }
    Ok(pieces)
}

fn check_separator(separator: &impl Content) -> PyResult<()> {
    if separator.length() == 0 {
        raise!(ValueError, "empty separator");
    }
    Ok(())
}

pub(super) fn split<T: Text>(text: &T, separator: Option<&Object>, limit: isize, side: Side) -> PyResult<Ref<List>> {
    let (content, limit) = (text.content(), usize::try_from(limit).unwrap_or(usize::MAX));
    let Some(separator) = separator else {
        return with_units!(content.units(), |units| match side {
            Side::Right => collect(text, krait_text::rsplit_whitespace::<T::Class, _>(units, limit), Side::Right),
            _ => collect(text, krait_text::split_whitespace::<T::Class, _>(units, limit), Side::Left),
        });
    };
    if T::IS_STR && !separator.is_a::<Str>() {
        raise!(TypeError, "must be str or None, not {}", separator.type_name());
    }
    let separator = separator.extract::<T::Operand<'_>>()?;
    check_separator(&separator)?;
    with_units!(content.units(), |units| match (separator.units().to_width(), side) {
        (None, _) => Ok(List::collect([text.unchanged()?])),
        (Some(separator), Side::Right) => collect(text, krait_text::rsplit(units, &separator, limit), Side::Right),
        (Some(separator), _) => collect(text, krait_text::split(units, &separator, limit), Side::Left),
    })
}

pub(super) fn lines<T: Text>(text: &T, keep_ends: bool) -> PyResult<Ref<List>> {
    with_units!(text.content().units(), |units| {
        collect(text, krait_text::split_lines::<T::Class, _>(units, keep_ends), Side::Left)
    })
}

pub(super) fn partition<T: Text>(text: &T, separator: &Object, side: Side) -> PyResult<Ref<Tuple>> {
    fn cut<U: Unit>(units: &[U], separator: &impl Content, side: Side) -> [Range<usize>; 3] {
        let at = if side == Side::Right { 0 } else { units.len() };
        let separator = separator.units().to_width();
        separator.map_or([0..at, at..at, at..units.len()], |separator| krait_text::partition(units, &separator, side))
    }
    let content = text.content();
    let separator = separator.extract::<T::Operand<'_>>()?;
    check_separator(&separator)?;
    let [head, middle, tail] = with_units!(content.units(), |units| cut(units, &separator, side));
    Ok(Tuple::new([text.piece(head)?, text.piece(middle)?, text.piece(tail)?].map(Ref::into_obj)))
}

#[inline]
pub(super) fn strip<T: Text>(text: &T, characters: Option<&Object>, side: Side) -> PyResult<Ref<T>> {
    let content = text.content();
    text.piece(match characters {
        None => with_units!(content.units(), |units| krait_text::strip_whitespace::<T::Class, _>(units, side)),
        Some(characters) if T::IS_STR && !characters.is_a::<Str>() => {
            let method = match side {
                Side::Left => "lstrip",
                Side::Right => "rstrip",
                Side::Both => "strip",
            };
            raise!(TypeError, "{method} arg must be None or str");
        }
        Some(characters) => with_units!(characters.extract::<T::Operand<'_>>()?.units(), |characters| {
            with_units!(content.units(), |units| krait_text::strip(units, characters, side))
        }),
    })
}
