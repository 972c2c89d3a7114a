//! The quoted-printable encoding of RFC 1521, and its variant for headers.

use super::hex;

const LINE_LENGTH: usize = 76;

pub fn decode(mut text: &[u8], is_header: bool) -> Vec<u8> {
    let mut data = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        match (byte, text) {
            (b'=', []) => {}
            (b'=', [b'\n' | b'\r', ..]) => {
                text = text.iter().position(|&byte| byte == b'\n').map_or(&[], |end| &text[end + 1..]);
            }
            (b'=', [b'=', rest @ ..]) => {
                data.push(b'=');
                text = rest;
            }
            (b'=', &[high, low, ref rest @ ..]) if let Some(byte) = hex::byte_of([high, low]) => {
                data.push(byte);
                text = rest;
            }
            (b'_', _) if is_header => data.push(b' '),
            _ => data.push(byte),
        }
    }
    data
}

pub struct Encoder {
    pub quotes_blanks: bool,
    pub is_text: bool,
    pub is_header: bool,
}

fn escape(byte: u8) -> [u8; 3] {
    let [high, low] = hex::digits(byte).map(|digit| digit.to_ascii_uppercase());
    [b'=', high, low]
}

impl Encoder {
    fn must_escape(&self, byte: u8, rest: &[u8], column: usize) -> bool {
        match byte {
            b'_' => self.is_header,
            b'.' => column == 0 && matches!(rest.first(), None | Some(b'\n' | b'\r' | 0)),
            b'\r' | b'\n' => !self.is_text,
            b' ' | b'\t' => self.quotes_blanks || rest.is_empty(),
            _ => byte == b'=' || !byte.is_ascii_graphic(),
        }
    }

    pub fn encode(&self, mut data: &[u8]) -> Vec<u8> {
        // The first line break decides the form of them all.
        let first_break = data.iter().position(|&byte| byte == b'\n');
        let newline: &[u8] = if first_break.is_some_and(|end| data[..end].ends_with(b"\r")) { b"\r\n" } else { b"\n" };
        let (mut text, mut column) = (Vec::with_capacity(data.len()), 0);
        while let Some(&byte) = data.split_off_first() {
            let (is_escaped, precedes_break) = (self.must_escape(byte, data, column), data.starts_with(b"\n"));
            if !is_escaped && (byte == b'\n' || (byte == b'\r' && precedes_break)) {
                text.pop_if(|last| matches!(last, b' ' | b'\t'))
                    .into_iter()
                    .for_each(|blank| text.extend(escape(blank)));
                text.extend(newline);
                (data, column) = (&data[usize::from(byte == b'\r')..], 0);
                continue;
            }
            let width = if is_escaped { 3 } else { 1 };
            if column + width >= LINE_LENGTH && (is_escaped || !(data.is_empty() || precedes_break)) {
                text.push(b'=');
                text.extend(newline);
                column = 0;
            }
            column += width;
            match byte {
                _ if is_escaped => text.extend(escape(byte)),
                b' ' if self.is_header => text.push(b'_'),
                _ => text.push(byte),
            }
        }
        text
    }
}
