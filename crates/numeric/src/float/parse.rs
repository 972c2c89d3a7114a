//! Reading floats from decimal and hexadecimal text.

use std::borrow::Cow;

use super::compose;
use crate::{Error, Result, split_sign, trim_spaces};

/// Removes underscores, or gives `None` if one is not between two digits.
pub(crate) fn without_underscores(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    if !text.contains(&b'_') {
        return Some(Cow::Borrowed(text));
    }
    let is_digit = |index: usize| text.get(index).is_some_and(u8::is_ascii_digit);
    let is_valid = |index: usize| text[index] != b'_' || (index > 0 && is_digit(index - 1) && is_digit(index + 1));
    (0..text.len()).all(is_valid).then(|| text.iter().copied().filter(|&byte| byte != b'_').collect())
}

/// Rust's grammar for floats is Python's, less the underscores and spaces.
fn parse_bare(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// `float(text)`.
pub fn parse(text: &[u8]) -> Option<f64> {
    parse_bare(text).or_else(|| parse_bare(&without_underscores(trim_spaces(text))?))
}

/// The longest float at the start of `text`, and its length. Spaces and underscores are no part of it.
pub fn parse_prefix(text: &[u8]) -> Option<(f64, usize)> {
    let skip_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let skip_digits = |at: usize| at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let start = skip_sign(0);
    let is_next =
        |word: &&str| text.get(start..start + word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word.as_bytes()));
    let mut end = skip_digits(start);
    if let Some(word) = ["infinity", "inf", "nan"].into_iter().find(is_next) {
        end += word.len();
    } else {
        if text.get(end) == Some(&b'.') {
            end = skip_digits(end + 1);
        }
        if matches!(text.get(end), Some(b'e' | b'E')) && text.get(skip_sign(end + 1)).is_some_and(u8::is_ascii_digit) {
            end = skip_digits(skip_sign(end + 1));
        }
    }
    Some((parse_bare(&text[..end])?, end))
}

/// The signed decimal exponent of a hexadecimal float, clamped far outside the range that matters.
fn parse_exponent(text: &[u8]) -> Option<i64> {
    let (negative, digits) = split_sign(text);
    let push = |value: i64, &byte: &u8| Some((value * 10 + i64::from(char::from(byte).to_digit(10)?)).min(1 << 56));
    let value = digits.iter().try_fold(0, push).filter(|_| !digits.is_empty())?;
    Some(if negative { -value } else { value })
}

/// `float.fromhex`.
pub fn from_hex(text: &[u8]) -> Result<f64> {
    let signed = trim_spaces(text);
    let (negative, text) = split_sign(signed);
    if matches!(text.first(), Some(b'i' | b'I' | b'n' | b'N')) {
        return parse_bare(signed).ok_or(Error::InvalidHexFloat);
    }
    let text = text.strip_prefix(b"0x").or(text.strip_prefix(b"0X")).unwrap_or(text);
    let (digits, mut exponent) = match text.iter().position(|byte| matches!(byte, b'p' | b'P')) {
        Some(at) => (&text[..at], parse_exponent(&text[at + 1..]).ok_or(Error::InvalidHexFloat)?),
        None => (text, 0),
    };
    let (mut mantissa, mut in_fraction) = (0u64, false);
    for &byte in digits {
        if byte == b'.' && !in_fraction {
            in_fraction = true;
            continue;
        }
        let digit = char::from(byte).to_digit(16).ok_or(Error::InvalidHexFloat)?;
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | u64::from(digit);
        } else {
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
        exponent -= 4 * i64::from(in_fraction);
    }
    if digits.len() == usize::from(in_fraction) {
        return Err(Error::InvalidHexFloat);
    }
    let value = compose(mantissa, exponent).ok_or(Error::HexFloatTooLarge)?;
    Ok(if negative { -value } else { value })
}
