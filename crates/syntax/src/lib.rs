//! Python's syntax: bytes become text, text becomes tokens, and tokens become a tree.
//!
//! ```
//! use krait_syntax::{Arena, Options, ast::Mod, parse};
//!
//! let arena = Arena::new();
//! let tree = parse(&arena, "x = 1", &Options::default(), &mut Vec::new()).unwrap();
//! assert!(matches!(tree, Mod::Module { body: [_], .. }));
//! ```

pub mod ast;
mod error;
mod literal;
mod options;
mod parser;
mod source;
pub mod tokenizer;
mod unparse;

pub use bumpalo::Bump as Arena;
pub use error::{ErrorKind, SyntaxError, Warning, character_offset};
pub use options::{Mode, Options};
pub use parser::parse;
pub use source::{Decoded, decode};
pub use unparse::unparse;

/// No tree from the parser is deeper than this, which bounds the stack that a recursive pass needs.
pub const MAX_TREE_DEPTH: usize = 6000;
