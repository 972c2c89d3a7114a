//! The matching engine behind `_sre`, for the programs that the standard library's `re._compiler` emits.
//!
//! [`Program::new`] checks a program and translates it once into instructions for a backtracking machine, each
//! annotated with the characters that can come next. A [`Matcher`] runs it, and makes a choice point only where the
//! next character leaves a real choice. Nothing here recurses.
#![forbid(unsafe_code)]

mod code;
mod host;
mod machine;
mod optimize;
mod program;
mod search;
mod set;
mod translate;

pub use code::{CODE_SIZE, InvalidCode, MAGIC, MAX_GROUPS, MAX_REPEAT};
pub use host::{Host, PlainHost};
pub use machine::MatchError;
pub use program::Program;
pub use search::{Match, Matcher, Mode, Request};
pub use set::{ascii_is_cased, ascii_lower, unicode_is_cased, unicode_lower};
