//! The values of number and string literals whose form the tokenizer has checked.

use std::borrow::Cow;

use dashu_int::UBig;
use krait_text::unicode;

use crate::Arena;
use crate::ast::Constant;

/// The value of a number token, or an error message.
pub(crate) fn number<'a>(arena: &'a Arena, text: &str, max_digits: usize) -> Result<Constant<'a>, String> {
    if let Ok(value) = text.parse() {
        return Ok(Constant::Int(value));
    }
    let text: Cow<str> = if text.contains('_') { text.replace('_', "").into() } else { text.into() };
    let float = |text: &str| text.parse::<f64>().map_err(|error| error.to_string());
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [.., b'j' | b'J'] => return Ok(Constant::Complex { real: 0.0, imag: float(&text[..text.len() - 1])? }),
        _ if text.contains(['.', 'e', 'E']) => return Ok(Constant::Float(float(&text)?)),
        _ => (10, &*text),
    };
    if let Ok(value) = i64::from_str_radix(digits, radix) {
        return Ok(Constant::Int(value));
    }
    if radix == 10 && max_digits != 0 && digits.len() > max_digits {
        return Err(format!(
            "Exceeds the limit ({max_digits} digits) for integer string conversion: value has {} digits; \
             use sys.set_int_max_str_digits() to increase the limit - Consider hexadecimal for huge integer \
             literals to avoid decimal conversion limits.",
            digits.len()
        ));
    }
    let value = UBig::from_str_radix(digits, radix).map_err(|error| error.to_string())?;
    Ok(Constant::from_integer(arena, value.into()))
}

/// The body of a string with its escapes replaced.
pub(crate) struct Unescaped<'s> {
    pub value: Vec<u8>,
    /// The first escape that Python warns about: the offset of its backslash, and what follows that.
    pub first_invalid: Option<(usize, &'s str)>,
}

/// Replaces the escapes in the body of a string or, if `bytes` is set, of a bytes literal.
pub(crate) fn unescape(body: &str, bytes: bool) -> Result<Unescaped<'_>, String> {
    let mut value = Vec::with_capacity(body.len());
    let mut first_invalid = None;
    let mut done = 0;
    while let Some(distance) = memchr::memchr(b'\\', &body.as_bytes()[done..]) {
        let backslash = done + distance;
        value.extend_from_slice(&body.as_bytes()[done..backslash]);
        let escape = &body[backslash + 1..];
        let (code, length) = match escape.bytes().next() {
            Some(b'\n') => {
                done = backslash + 2;
                continue;
            }
            Some(same @ (b'\\' | b'\'' | b'"')) => (same.into(), 1),
            Some(b'a') => (0x07, 1),
            Some(b'b') => (0x08, 1),
            Some(b't') => (0x09, 1),
            Some(b'n') => (0x0a, 1),
            Some(b'v') => (0x0b, 1),
            Some(b'f') => (0x0c, 1),
            Some(b'r') => (0x0d, 1),
            Some(b'0'..=b'7') => {
                let (code, length) = leading_digits(escape, 8, 3);
                if code > 0xff {
                    first_invalid.get_or_insert((backslash, &escape[..length]));
                }
                (code, length)
            }
            Some(b'x') if bytes => {
                code_point(escape).map_err(|_| format!("(value error) invalid \\x escape at position {backslash}"))?
            }
            Some(b'x' | b'u' | b'U' | b'N') if !bytes => {
                code_point(escape).map_err(|(reason, length)| unicode_error(body, backslash, length, reason))?
            }
            other => {
                if other.is_some_and(|byte| byte.is_ascii()) {
                    first_invalid.get_or_insert((backslash, &escape[..1]));
                }
                (b'\\'.into(), 0)
            }
        };
        if bytes {
            value.push(code as u8);
        } else {
            push_code_point(&mut value, code);
        }
        done = backslash + 1 + length;
    }
    value.extend_from_slice(&body.as_bytes()[done..]);
    Ok(Unescaped { value, first_invalid })
}

/// The value of at most `limit` digits at the start of `text`, and how many there are.
fn leading_digits(text: &str, radix: u32, limit: usize) -> (u32, usize) {
    let digits = text.chars().take(limit).map_while(|c| c.to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}

/// Reads an `x`, `u`, `U` or `N` escape. Both outcomes come with the number of bytes read.
fn code_point(escape: &str) -> Result<(u32, usize), (&'static str, usize)> {
    const MALFORMED_NAME: &str = r"malformed \N character escape";
    let (wanted, truncated) = match escape.as_bytes() {
        [b'x', ..] => (2, r"truncated \xXX escape"),
        [b'u', ..] => (4, r"truncated \uXXXX escape"),
        [b'U', ..] => (8, r"truncated \UXXXXXXXX escape"),
        [_, b'{', b'}', ..] => return Err((MALFORMED_NAME, 2)),
        [_, b'{', ..] => {
            let end = escape.find('}').ok_or((MALFORMED_NAME, escape.len()))?;
            let code = unicode::lookup(&escape[2..end]).ok_or(("unknown Unicode character name", end + 1))?;
            return Ok((code, end + 1));
        }
        _ => return Err((MALFORMED_NAME, 1)),
    };
    match leading_digits(&escape[1..], 16, wanted) {
        (_, count) if count < wanted => Err((truncated, 1 + count)),
        (0x11_0000.., count) => Err(("illegal Unicode character", 1 + count)),
        (code, count) => Ok((code, 1 + count)),
    }
}

fn unicode_error(body: &str, backslash: usize, length: usize, reason: &str) -> String {
    // Python counts each character beyond ASCII as a `\UXXXXXXXX` escape.
    let position = |end| body[..end].chars().map(|c| if c.is_ascii() { 1 } else { 10 }).sum::<usize>();
    let (first, last) = (position(backslash), position(backslash + 1 + length) - 1);
    format!("(unicode error) 'unicodeescape' codec can't decode bytes in position {first}-{last}: {reason}")
}

fn push_code_point(value: &mut Vec<u8>, code: u32) {
    match char::from_u32(code) {
        Some(c) => value.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        None => value.extend([0xed, 0x80 | ((code >> 6) & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]),
    }
}
