//! Making a new text out of an old one: replacing, padding, repeating and changing case.

use krait_text::{Conversion, Predicate, Side, Unit, Units, copy_units, max_code_bound};

use super::{Content, Text, UnitsMut, code_at, with_units_mut};
use crate::prelude::*;
use crate::with_units;

pub(crate) fn replace<T: Text>(text: &T, old: &impl Content, new: &impl Content, limit: isize) -> PyResult<Ref<T>> {
    let (content, limit) = (text.content(), usize::try_from(limit).unwrap_or(usize::MAX));
    let max_char = content.max_char().max(new.max_char());
    let result = with_units!(content.units(), |units| {
        let Some(old) = old.units().to_width() else { return text.unchanged() };
        let count = krait_text::replacement_count(units, &old, limit);
        if count == 0 {
            return text.unchanged();
        }
        let Some(len) = krait_text::replaced_length(units.len(), old.len(), new.length(), count) else {
            raise!(OverflowError, "replace {} is too long", if T::IS_STR { "string" } else { "bytes" });
        };
        T::construct(len, max_char, |out| {
            with_units_mut!(out, |out| if let Some(new) = new.units().to_width() {
                krait_text::replace_into(units, &old, &new, count, out);
            });
        })?
    });
    // The widest characters may all have been replaced.
    if T::IS_STR && old.max_char() == max_char && new.max_char() < max_char {
        with_units!(result.content().units(), |units| if max_code_bound(units) < max_char {
            return T::from_codes(units);
        });
    }
    Ok(result)
}

/// The text with `fill` before and after it, and its first `prefix` characters moved in front of all that.
fn pad<T: Text>(text: &T, prefix: usize, (before, after): (usize, usize), fill: u32) -> PyResult<Ref<T>> {
    let content = text.content();
    if before + after == 0 {
        return text.unchanged();
    }
    T::construct(before + content.length() + after, content.max_char().max(fill), |out| {
        with_units_mut!(out, |out| with_units!(content.units(), |units| {
            out.fill(Unit::truncate(fill));
            copy_units(&units[..prefix], out);
            copy_units(&units[prefix..], &mut out[before + prefix..]);
        }));
    })
}

fn margin<T: Text>(text: &T, width: isize) -> usize {
    (width.max(0) as usize).saturating_sub(text.content().length())
}

/// `ljust`, `rjust` or `center`.
pub(super) fn justify<T: Text>(text: &T, width: isize, fill: Option<&Object>, side: Side) -> PyResult<Ref<T>> {
    let margin = margin(text, width);
    let (method, before) = match side {
        Side::Left => ("ljust", 0),
        Side::Right => ("rjust", margin),
        Side::Both => ("center", margin / 2 + (margin & width as usize & 1)),
    };
    let fill = fill.map_or(Ok(' '.into()), |fill| T::fill_character(fill, method))?;
    pad(text, 0, (before, margin - before), fill)
}

pub(super) fn zero_fill<T: Text>(text: &T, width: isize) -> PyResult<Ref<T>> {
    let is_signed = matches!(code_at(text, 0).and_then(char::from_u32), Some('+' | '-'));
    pad(text, is_signed.into(), (margin(text, width), 0), '0'.into())
}

pub(super) fn expand_tabs<T: Text>(text: &T, tab_size: i32) -> PyResult<Ref<T>> {
    let content = text.content();
    with_units!(content.units(), |units| {
        if krait_text::find_unit(units, Unit::truncate('\t'.into())).is_none() {
            return text.unchanged();
        }
        let runs = || krait_text::expand_tabs(units, tab_size.max(0) as usize);
        let len = runs().fold(0, |len: usize, (run, spaces)| len.saturating_add(run.len() + spaces));
        T::construct(len, content.max_char(), |out| {
            with_units_mut!(out, |out| {
                out.fill(Unit::truncate(' '.into()));
                let mut written = 0;
                for (run, spaces) in runs() {
                    copy_units(run, &mut out[written..]);
                    written += run.len() + spaces;
                }
            });
        })
    })
}

pub(super) fn repeat<T: Text>(text: &T, count: isize) -> PyResult<Ref<T>> {
    let content = text.content();
    let len = match (content.length() as isize).checked_mul(count.max(0)) {
        Some(0) => return text.piece(0..0),
        Some(_) if count == 1 => return text.unchanged(),
        Some(len) => len as usize,
        None if T::IS_STR => raise!(OverflowError, "repeated string is too long"),
        None if T::NAME == "bytes" => raise!(OverflowError, "repeated bytes are too long"),
        None => return Err(crate::runtime::error::no_memory()),
    };
    T::construct(len, content.max_char(), |out| {
        with_units_mut!(out, |out| {
            with_units!(content.units(), |units| copy_units(units, out));
            let mut written = content.length();
            while written < len {
                let more = written.min(len - written);
                out.copy_within(..more, written);
                written += more;
            }
        });
    })
}

pub(crate) fn convert_case<T: Text>(text: &T, conversion: Conversion) -> PyResult<Ref<T>> {
    let content = text.content();
    if let (Units::One(units), ..0x80) = (content.units(), content.max_char()) {
        return T::construct(units.len(), 0, |out| {
            if let UnitsMut::One(out) = out {
                krait_text::convert_ascii_case(units, conversion, out);
            }
        });
    }
    let mut out = StrBuilder::new();
    let sink = |code| out.push_char(code);
    with_units!(content.units(), |units| krait_text::convert_case::<T::Class, _>(units, conversion, sink));
    T::from_builder(&out)
}

#[inline]
pub(crate) fn satisfies<T: Text>(text: &T, predicate: Predicate) -> bool {
    with_units!(text.content().units(), |units| krait_text::satisfies::<T::Class, _>(units, predicate))
}
