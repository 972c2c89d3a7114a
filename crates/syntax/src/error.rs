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
