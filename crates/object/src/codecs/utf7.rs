//! UTF-7 (RFC 2152): ASCII, with runs of UTF-16 in base 64 between `+` and `-`.

use super::Decoded;
use super::recovery::{Decoding, Fault};
use super::unicode::{join_surrogates, utf16_units};
use crate::prelude::*;

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

fn digit_value(byte: u8) -> Option<u32> {
    memchr::memchr(byte, DIGITS).map(|value| value as u32)
}

fn is_direct(code: u32) -> bool {
    matches!(u8::try_from(code), Ok(b'\t' | b'\n' | b'\r' | b' '..=b'*' | b','..=b'[' | b']'..=b'}'))
}

pub fn encode(text: &Str) -> Vec<u8> {
    let (mut out, mut codes) = (Vec::with_capacity(text.len()), text.chars().peekable());
    while let Some(&first) = codes.peek() {
        if is_direct(first) || first == '+'.into() {
            out.push(first as u8);
            out.extend((!is_direct(first)).then_some(b'-'));
            codes.next();
            continue;
        }
        out.push(b'+');
        let (mut bits, mut count) = (0, 0);
        for unit in std::iter::from_fn(|| codes.next_if(|&code| !is_direct(code))).flat_map(utf16_units) {
            (bits, count) = (bits << 16 | unit, count + 16);
            while count >= 6 {
                count -= 6;
                out.push(DIGITS[(bits >> count & 63) as usize]);
            }
        }
        out.extend((count > 0).then(|| DIGITS[(bits << (6 - count) & 63) as usize]));
        if codes.peek().is_none_or(|&next| next == '-'.into() || digit_value(next as u8).is_some()) {
            out.push(b'-');
        }
    }
    out
}

/// Decode the run whose `+` is at `start`, and return where it ends.
fn decode_run(data: &[u8], start: usize, is_final: bool, out: &mut StrBuilder) -> Result<usize, Fault> {
    const UNTERMINATED: &str = "unterminated shift sequence";
    let digits = || data[start + 1..].iter().map_while(|&byte| digit_value(byte));
    let end = start + 1 + digits().count();
    let invalid = |reason| Err(Fault::Invalid(start..end + 1, reason));
    match data.get(end) {
        None if !is_final => return Err(Fault::Truncated(start, UNTERMINATED)),
        Some(b'-') if end == start + 1 => out.push_char('+'),
        Some(_) if end == start + 1 => return invalid("ill-formed sequence"),
        _ => {}
    }
    let (mut bits, mut count, mut high) = (0, 0, None);
    for digit in digits() {
        (bits, count) = (bits << 6 | digit, count + 6);
        let Some(spare) = u32::checked_sub(count, 16) else { continue };
        match (high.take(), bits >> spare) {
            (Some(high), low @ 0xdc00..0xe000) => out.push_char(join_surrogates(high, low)),
            (lone, unit) => {
                high = (0xd800..0xdc00).contains(&unit).then_some(unit);
                lone.into_iter().chain(high.is_none().then_some(unit)).for_each(|code| out.push_char(code));
            }
        }
        (bits, count) = (bits & ((1 << spare) - 1), spare);
    }
    match data.get(end) {
        None if high.is_some() || count >= 6 || bits != 0 => Err(Fault::Truncated(start, UNTERMINATED)),
        None => Ok(end),
        Some(_) if count >= 6 => invalid("partial character in shift sequence"),
        Some(_) if bits != 0 => invalid("non-zero padding bits in shift sequence"),
        Some(&next) => {
            high.filter(|_| next.is_ascii()).inspect(|&high| out.push_char(high));
            Ok(end + usize::from(next == b'-'))
        }
    }
}

pub fn decode(data: &[u8], errors: &str, is_final: bool) -> PyResult<Decoded> {
    Decoding { encoding: "utf7", errors, is_final }.run(data, 0, &mut |data, mut at, out| {
        while let Some(&byte) = data.get(at) {
            match byte {
                b'+' => at = decode_run(data, at, is_final, out)?,
                0x80.. => return Err(Fault::Invalid(at..at + 1, "unexpected special character")),
                _ => {
                    out.push_char(byte);
                    at += 1;
                }
            }
        }
        Ok(())
    })
}
