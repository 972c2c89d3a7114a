//! A text as a literal.

use krait_text::{Unit, find_unit, unicode};

use crate::prelude::*;
use crate::with_units;

/// Single quotes, unless double ones save escapes.
pub(crate) fn choose_quote<U: Unit>(text: &[U]) -> char {
    let has = |quote: char| find_unit(text, U::truncate(quote.into())).is_some();
    if has('\'') && !has('"') { '"' } else { '\'' }
}

/// `\xhh`, `\uhhhh` or `\Uhhhhhhhh`.
pub fn hex_escape(code: u32) -> impl Iterator<Item = u8> {
    let (letter, digits) = match code {
        ..0x100 => (b'x', 2),
        0x100..0x10000 => (b'u', 4),
        _ => (b'U', 8),
    };
    let digit = move |place: u32| b"0123456789abcdef"[(code >> (4 * place) & 15) as usize];
    [b'\\', letter].into_iter().chain((0..digits).rev().map(digit))
}

impl StrBuilder {
    /// Add `text`, with an escape for backslashes, for `quote` and for whatever is not ASCII and not `is_shown`.
    pub(crate) fn push_escaped<U: Unit>(&mut self, mut text: &[U], quote: char, is_shown: impl Fn(u32) -> bool) {
        let is_plain = |code: u32| match code {
            0x20..0x7f => code != u32::from(quote) && code != u32::from('\\'),
            _ => code > 0x7f && is_shown(code),
        };
        while let Some(length) = text.iter().position(|unit| !is_plain(unit.code())) {
            self.push_units(&text[..length]);
            match text[length].code() {
                0x09 => self.push("\\t"),
                0x0a => self.push("\\n"),
                0x0d => self.push("\\r"),
                code @ 0x20..0x7f => self.push_units(&[b'\\', code as u8]),
                code => hex_escape(code).for_each(|byte| self.push_char(byte)),
            }
            text = &text[length + 1..];
        }
        self.push_units(text);
    }
}

impl Str {
    /// The `repr` of the text, whatever a subclass says.
    pub fn quoted(&self) -> PyResult<Ref<Str>> {
        let mut out = StrBuilder::new();
        with_units!(self.units(), |units| {
            let quote = choose_quote(units);
            out.push_char(quote);
            out.push_escaped(units, quote, unicode::is_printable);
            out.push_char(quote);
        });
        out.finish()
    }
}
