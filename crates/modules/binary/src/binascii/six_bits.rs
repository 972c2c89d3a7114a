//! Base64 and uuencoding, which both write six bits to a character.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use krait_object::prelude::*;

use super::ERROR;

const UU_LINE: usize = 45;

/// Gathers groups of six bits into bytes.
#[derive(Default)]
struct Gatherer {
    bytes: Vec<u8>,
    bits: u32,
    groups: usize,
}

impl Gatherer {
    fn push(&mut self, group: u8) {
        self.bits = self.bits << 6 | u32::from(group);
        if let place @ 1.. = self.groups % 4 {
            self.bytes.push((self.bits >> (6 - 2 * place)) as u8);
        }
        self.groups += 1;
    }
}

pub fn encode_base64(data: &[u8], with_newline: bool) -> PyResult<Ref<Bytes>> {
    let length = data.len().div_ceil(3) * 4;
    Bytes::build(length + usize::from(with_newline), |out| {
        out[length..].fill(b'\n');
        STANDARD.encode_slice(data, &mut out[..length]).map(drop).map_err(|failure| ERROR.raise(failure.to_string()))
    })
}

fn base64_value(character: u8) -> Option<u8> {
    match character {
        b'A'..=b'Z' => Some(character - b'A'),
        b'a'..=b'z' => Some(character - b'a' + 26),
        b'0'..=b'9' => Some(character - b'0' + 52),
        b'+' => Some(62),
        b'/' => Some(63),
        _ => None,
    }
}

pub fn decode_base64(text: &[u8], is_strict: bool) -> PyResult<Ref<Bytes>> {
    // The library is quick, and takes only canonical text; Python also takes much else.
    if let Ok(data) = STANDARD.decode(text) {
        return Ok(Bytes::new(&data));
    }
    let (mut gatherer, mut padding) = (Gatherer::default(), 0);
    for (index, &character) in text.iter().enumerate() {
        let place = gatherer.groups % 4;
        match base64_value(character) {
            Some(_) if is_strict && padding > 0 => {
                let is_complete = place + padding == 4;
                return ERROR.fail(if is_complete {
                    "Excess data after padding"
                } else {
                    "Discontinuous padding not allowed"
                });
            }
            Some(value) => {
                padding = 0;
                gatherer.push(value);
            }
            None if character == b'=' => {
                padding += 1;
                match place {
                    _ if !is_strict => {}
                    1 => break,
                    2.. if place + padding <= 4 => {}
                    _ if index == 0 => return ERROR.fail("Leading padding not allowed"),
                    _ => return ERROR.fail("Excess padding not allowed"),
                }
            }
            None if is_strict => return ERROR.fail("Only base64 data is allowed"),
            None => {}
        }
    }
    match gatherer.groups % 4 {
        1 => ERROR.fail(format!(
            "Invalid base64-encoded string: number of data characters ({}) cannot be 1 more than a multiple of 4",
            gatherer.groups
        )),
        place @ 2.. if place + padding < 4 => ERROR.fail("Incorrect padding"),
        _ => Ok(Bytes::new(&gatherer.bytes)),
    }
}

pub fn encode_uu(data: &[u8], with_backticks: bool) -> PyResult<Ref<Bytes>> {
    if data.len() > UU_LINE {
        return ERROR.fail("At most 45 bytes at once");
    }
    let character = |group: u8| if with_backticks && group == 0 { b'`' } else { b' ' + group };
    let mut line = vec![character(data.len() as u8)];
    for chunk in data.chunks(3) {
        let bits = (0..3).fold(0, |bits, index| bits << 8 | chunk.get(index).copied().map_or(0, u32::from));
        line.extend([18, 12, 6, 0].map(|shift| character((bits >> shift) as u8 & 63)));
    }
    line.push(b'\n');
    Ok(Bytes::new(&line))
}

pub fn decode_uu(line: &[u8]) -> PyResult<Ref<Bytes>> {
    let Some((prefix, mut rest)) = line.split_first() else { return ERROR.fail("Missing length byte") };
    let (length, mut gatherer) = (usize::from(prefix.wrapping_sub(b' ') & 63), Gatherer::default());
    while gatherer.bytes.len() < length {
        // Mail may have lost the spaces at the end of the line.
        gatherer.push(match rest.split_off_first() {
            None | Some(b'\n' | b'\r') => 0,
            Some(character @ b' '..=b'`') => (character - b' ') & 63,
            Some(_) => return ERROR.fail("Illegal char"),
        });
    }
    if !rest.iter().all(|character| b" `\n\r".contains(character)) {
        return ERROR.fail("Trailing garbage");
    }
    Ok(Bytes::new(&gatherer.bytes))
}
