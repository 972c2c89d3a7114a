//! The native modules that show each stage of compilation to Python: tokens, the tree, scopes and opcodes.

pub mod ast;
mod opcode;
pub mod source;
mod suggestions;
mod symtable;
mod tokenize;

use krait_object::NativeModule;

pub const MODULES: &[NativeModule] =
    &[ast::MODULE, opcode::MODULE, suggestions::MODULE, symtable::MODULE, tokenize::MODULE];
