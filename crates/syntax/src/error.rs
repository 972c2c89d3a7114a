//! Syntax errors and warnings, as data for the runtime to raise.

use std::fmt;

use crate::ast::Span;

/// The Python exception that an error becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    Indentation,
    Tab,
    /// `_IncompleteInputError`: more lines could make the source valid.
    IncompleteInput,
    /// `MemoryError`: the source nests more deeply than the parser allows.
    TooComplex,
    /// `RecursionError`: the tree is deeper than [`MAX_TREE_DEPTH`](crate::MAX_TREE_DEPTH).
    TooDeep,
}

/// An error, with the attributes of Python's `SyntaxError`.
///
/// Offsets count characters from 1; as in Python, 0 and -1 mean that one is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub kind: ErrorKind,
    pub message: String,
    pub line: i32,
    pub offset: i32,
    pub end_line: i32,
    pub end_offset: i32,
    /// The source line, where it is known.
    pub text: Option<String>,
    /// The line and column of the last whole compound statement, or zeros. They start `_metadata`, which
    /// tells `traceback` where to look for a misspelt keyword.
    pub last_statement: (i32, i32),
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (line {})", self.message, self.line)
    }
}

impl std::error::Error for SyntaxError {}

/// A `SyntaxWarning`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub message: String,
    pub span: Span,
    /// The message of the `SyntaxError` to raise instead if a filter turns the warning into an error.
    pub error_message: String,
}

impl Warning {
    /// The warning for a backslash followed by `sequence`, which is one character or three octal digits.
    pub(crate) fn invalid_escape(sequence: &str, span: Span) -> Self {
        let octal = if sequence.len() == 3 { "octal " } else { "" };
        let problem = format!(r#""\{sequence}" is an invalid {octal}escape sequence."#);
        let advice = format!(r#"Did you mean "\\{sequence}"? A raw string is also an option."#);
        Warning {
            message: format!("{problem} Such sequences will not work in the future. {advice}"),
            error_message: format!("{problem} {advice}"),
            span,
        }
    }
}

impl SyntaxError {
    /// An error that points at no text.
    pub(crate) fn unplaced(kind: ErrorKind, message: impl Into<String>) -> Box<Self> {
        let message = message.into();
        Box::new(SyntaxError {
            kind,
            message,
            line: 0,
            offset: -1,
            end_line: 0,
            end_offset: -1,
            text: None,
            last_statement: (0, 0),
        })
    }
}

/// Converts an offset that counts the bytes of `line` from 1 to one that counts its characters.
pub fn character_offset(line: &str, byte_offset: i32) -> i32 {
    let Ok(bytes) = usize::try_from(byte_offset) else { return byte_offset };
    let characters = line.char_indices().take_while(|&(index, _)| index < bytes).count();
    (characters + usize::from(bytes > line.len())) as i32
}

/// Line `number` of `source` as Python quotes it: with its newline only if no later line has been read.
pub(crate) fn quoted_line(source: &str, number: i32, last_read: i32) -> &str {
    let index = usize::try_from(number - 1).ok();
    let line = index.and_then(|index| source.split_inclusive('\n').nth(index)).unwrap_or_default();
    if last_read > number { line.trim_end_matches('\n') } else { line }
}
