//! Turning the bytes of a source file into text: the byte order mark, the encoding declaration and newlines.

use std::borrow::Cow;

use crate::Arena;
use crate::error::{ErrorKind, SyntaxError};

/// The outcome of [`decode`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decoded<'s> {
    Text(Cow<'s, str>),
    /// The source declares an encoding that only the runtime's codecs know.
    NeedsCodec {
        encoding: &'s str,
    },
}

/// Decodes source as PEP 263 and PEP 3120 specify. `filename` is for the message about undeclared encodings.
pub fn decode<'s>(bytes: &'s [u8], filename: Option<&str>) -> Result<Decoded<'s>, Box<SyntaxError>> {
    let after_mark = bytes.strip_prefix(b"\xef\xbb\xbf");
    let bytes = after_mark.unwrap_or(bytes);
    match declared_encoding(bytes).map(|(name, line)| (normal_name(name), line)) {
        None | Some(("utf-8", _)) => match std::str::from_utf8(bytes) {
            Ok(text) => Ok(Decoded::Text(text.into())),
            Err(error) => Err(invalid_utf8(bytes, error.valid_up_to(), filename)),
        },
        Some((encoding, line)) if after_mark.is_some() => {
            let text = String::from_utf8_lossy(lines(bytes).nth(line).unwrap_or_default()).into_owned();
            let mut error = error_on_line(format!("encoding problem: {encoding} with BOM"), line, 0, text);
            error.end_offset = error.text.as_ref().map_or(0, |text| text.chars().count() as i32 + 1);
            Err(error)
        }
        Some(("iso-8859-1", _)) => Ok(Decoded::Text(bytes.iter().copied().map(char::from).collect())),
        Some((encoding, _)) => Ok(Decoded::NeedsCodec { encoding }),
    }
}

/// The lines of `bytes`, whichever of the three newlines ends them.
fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes
        .split(|&byte| byte == b'\n')
        .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'))
}

/// The encoding that a comment on one of the first two lines names, and the index of that line.
fn declared_encoding(bytes: &[u8]) -> Option<(&str, usize)> {
    for (index, line) in lines(bytes).take(2).enumerate() {
        let line = line.trim_ascii_start();
        if line.first().is_some_and(|&byte| byte != b'#') {
            break;
        }
        for start in memchr::memmem::find_iter(line, "coding") {
            let [b':' | b'=', rest @ ..] = &line[start + "coding".len()..] else { continue };
            let mut words =
                rest.trim_ascii_start().split(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte));
            if let Some(name @ [_, ..]) = words.next() {
                return Some((std::str::from_utf8(name).ok()?, index));
            }
        }
    }
    None
}

/// Folds the spellings of UTF-8 and Latin-1, which may carry an Emacs suffix such as `-unix`.
fn normal_name(name: &str) -> &str {
    let folded = name.to_ascii_lowercase().replace('_', "-") + "-";
    if folded.starts_with("utf-8-") {
        "utf-8"
    } else if ["latin-1-", "iso-8859-1-", "iso-latin-1-"].iter().any(|prefix| folded.starts_with(prefix)) {
        "iso-8859-1"
    } else {
        name
    }
}

fn invalid_utf8(bytes: &[u8], position: usize, filename: Option<&str>) -> Box<SyntaxError> {
    let (line, before) = lines(&bytes[..position]).enumerate().last().unwrap_or_default();
    let file = filename.map(|name| format!(" in file {name}")).unwrap_or_default();
    let message = format!(
        "Non-UTF-8 code starting with '\\x{:02x}'{file} on line {}, but no encoding declared; \
         see https://peps.python.org/pep-0263/ for details",
        bytes[position],
        line + 1
    );
    let offset = String::from_utf8_lossy(before).chars().count() as i32 + 1;
    error_on_line(
        message,
        line,
        offset,
        String::from_utf8_lossy(lines(bytes).nth(line).unwrap_or_default()).into_owned(),
    )
}

fn error_on_line(message: String, index: usize, offset: i32, text: String) -> Box<SyntaxError> {
    let line = index as i32 + 1;
    let unplaced = *SyntaxError::unplaced(ErrorKind::Syntax, message);
    Box::new(SyntaxError { line, offset, end_line: line, end_offset: offset, text: Some(text), ..unplaced })
}

/// Checks `text` and gives it `\n` for every newline, including a last one if `end_with_newline` is set.
pub(crate) fn prepare<'a>(
    arena: &'a Arena,
    text: &'a str,
    end_with_newline: bool,
) -> Result<&'a str, Box<SyntaxError>> {
    if text.len() >= i32::MAX as usize - 2 {
        return Err(SyntaxError::unplaced(ErrorKind::TooComplex, "source code cannot be longer than 2 GiB"));
    }
    if let Some(position) = memchr::memchr(0, text.as_bytes()) {
        let (line, before) = lines(&text.as_bytes()[..position]).enumerate().last().unwrap_or_default();
        let message = "source code cannot contain null bytes".to_owned();
        return Err(error_on_line(message, line, 0, String::from_utf8_lossy(before).into_owned()));
    }
    let mut text = Cow::Borrowed(text);
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if end_with_newline && !text.is_empty() && !text.ends_with('\n') {
        text.to_mut().push('\n');
    }
    Ok(match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => arena.alloc_str(&text),
    })
}
