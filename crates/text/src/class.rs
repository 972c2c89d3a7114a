//! Character classes, and the `is...` methods that test a whole text against them.

use crate::Unit;
use crate::unicode::{self, Case};

/// Which characters have properties: all of Unicode, or only ASCII.
pub trait Class {
    /// Whether characters outside ASCII belong to no class and have no case.
    const ASCII_ONLY: bool;

    fn is_space(code: u32) -> bool;

    fn is_line_break(code: u32) -> bool;

    /// Applies a test from [`unicode`] to the characters that have properties.
    #[inline]
    fn test(code: u32, test: impl Fn(u32) -> bool) -> bool {
        (!Self::ASCII_ONLY || code < 0x80) && test(code)
    }

    /// Feeds `sink` a character's case mapping.
    #[inline]
    fn map_case(code: u32, case: Case, mut sink: impl FnMut(u32)) {
        match (code, case) {
            (0..0x80, Case::Lower | Case::Fold) => sink((code as u8).to_ascii_lowercase().into()),
            (0..0x80, Case::Upper | Case::Title) => sink((code as u8).to_ascii_uppercase().into()),
            _ if Self::ASCII_ONLY => sink(code),
            _ => unicode::map_case(code, case, sink),
        }
    }
}

/// The classes of `str`. Even an ASCII `str` needs these, since it counts more control characters as spaces.
pub struct Unicode;

/// The classes of `bytes` and `bytearray`.
pub struct Ascii;

impl Class for Unicode {
    const ASCII_ONLY: bool = false;

    #[inline]
    fn is_space(code: u32) -> bool {
        unicode::is_space(code)
    }

    #[inline]
    fn is_line_break(code: u32) -> bool {
        unicode::is_line_break(code)
    }
}

impl Class for Ascii {
    const ASCII_ONLY: bool = true;

    #[inline]
    fn is_space(code: u32) -> bool {
        matches!(code, 0x09..=0x0d | 0x20)
    }

    #[inline]
    fn is_line_break(code: u32) -> bool {
        matches!(code, 0x0a | 0x0d)
    }
}

/// An `is...` method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Alpha,
    Alphanumeric,
    Decimal,
    Digit,
    Identifier,
    Lower,
    Numeric,
    Printable,
    Space,
    Title,
    Upper,
}

#[inline]
pub fn satisfies<C: Class, U: Unit>(text: &[U], predicate: Predicate) -> bool {
    let is_not_lower = |code| unicode::is_upper(code) || unicode::is_title(code);
    let is_not_upper = |code| unicode::is_lower(code) || unicode::is_title(code);
    match predicate {
        _ if text.is_empty() => predicate == Predicate::Printable,
        Predicate::Alpha => all::<C, U>(text, unicode::is_alpha),
        Predicate::Alphanumeric => all::<C, U>(text, unicode::is_alphanumeric),
        Predicate::Decimal => all::<C, U>(text, unicode::is_decimal),
        Predicate::Digit => all::<C, U>(text, unicode::is_digit),
        Predicate::Numeric => all::<C, U>(text, unicode::is_numeric),
        Predicate::Printable => all::<C, U>(text, unicode::is_printable),
        Predicate::Space => all::<C, U>(text, C::is_space),
        Predicate::Identifier => identifier_length(text) == text.len(),
        Predicate::Lower => any::<C, U>(text, unicode::is_lower) && !any::<C, U>(text, is_not_lower),
        Predicate::Upper => !any::<C, U>(text, is_not_upper) && any::<C, U>(text, unicode::is_upper),
        Predicate::Title => is_title::<C, U>(text),
    }
}

fn all<C: Class, U: Unit>(text: &[U], test: impl Fn(u32) -> bool) -> bool {
    text.iter().all(|unit| C::test(unit.code(), &test))
}

fn any<C: Class, U: Unit>(text: &[U], test: impl Fn(u32) -> bool) -> bool {
    text.iter().any(|unit| C::test(unit.code(), &test))
}

fn is_title<C: Class, U: Unit>(text: &[U]) -> bool {
    let (mut in_word, mut has_word) = (false, false);
    for unit in text {
        let cased = C::test(unit.code(), unicode::is_cased);
        if cased && unicode::is_lower(unit.code()) != in_word {
            return false;
        }
        in_word = cased;
        has_word |= cased;
    }
    has_word
}

/// The length of the longest identifier at the start of `text`.
pub fn identifier_length<U: Unit>(text: &[U]) -> usize {
    match text {
        [first, rest @ ..] if unicode::is_identifier_start(first.code()) => {
            1 + rest.iter().take_while(|unit| unicode::is_identifier_continue(unit.code())).count()
        }
        _ => 0,
    }
}
