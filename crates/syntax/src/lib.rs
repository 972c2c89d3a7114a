//! Python's syntax: bytes become text, text becomes tokens, and tokens become a tree.

pub mod ast;
mod error;
mod options;

pub use bumpalo::Bump as Arena;
pub use error::{ErrorKind, SyntaxError, Warning};
pub use options::{Mode, Options};

/// No tree from the parser is deeper than this, which bounds the stack that a recursive pass needs.
pub const MAX_TREE_DEPTH: usize = 6000;

// The parser's entry points, which follow:
//   pub fn parse<'a>(arena: &'a Arena, source: &'a str, options: &Options, warnings: &mut Vec<Warning>)
//       -> Result<&'a ast::Mod<'a>, Box<SyntaxError>>;
//   pub fn unparse(expr: &ast::Expr) -> Vec<u8>;  (the encoding of `Constant::Str`)
