//! Reads the `from __future__` imports at the top of a module.

use krait_bytecode::CodeFlags;
use krait_syntax::ast::{Alias, Mod, Span, Stmt, StmtKind};

use crate::Result;
use crate::diagnostics::error;
use crate::preprocess::docstring;

pub struct Futures {
    pub flags: CodeFlags,
    /// The last import that is in its proper place.
    last: Option<Span>,
}

impl Futures {
    pub fn scan(tree: &Mod, inherited: CodeFlags) -> Result<Self> {
        let mut futures = Self { flags: inherited & CodeFlags::FUTURES, last: None };
        let (Mod::Module { body, .. } | Mod::Interactive { body }) = tree else { return Ok(futures) };
        for statement in &body[usize::from(docstring(body).is_some())..] {
            let Some(names) = imported_features(statement) else { break };
            for alias in names {
                futures.flags |= feature(alias)?;
            }
            futures.last = Some(statement.span);
        }
        Ok(futures)
    }

    /// Refuses `statement` if it is a future import that comes too late.
    pub fn check_place(&self, statement: &Stmt) -> Result {
        let span = statement.span;
        let is_late = self.last.is_none_or(|last| (span.line, span.col) > (last.end_line, last.end_col));
        if is_late && imported_features(statement).is_some() {
            return error(span, "from __future__ imports must occur at the beginning of the file");
        }
        Ok(())
    }
}

fn imported_features<'a>(statement: &Stmt<'a>) -> Option<&'a [Alias<'a>]> {
    match statement.kind {
        StmtKind::ImportFrom { module: Some("__future__"), names, level: None | Some(0) } => Some(names),
        _ => None,
    }
}

fn feature(alias: &Alias) -> Result<CodeFlags> {
    match alias.name {
        "annotations" => Ok(CodeFlags::FUTURE_ANNOTATIONS),
        "barry_as_FLUFL" => Ok(CodeFlags::FUTURE_BARRY_AS_BDFL),
        "nested_scopes" | "generators" | "division" | "absolute_import" | "with_statement" | "print_function"
        | "unicode_literals" | "generator_stop" => Ok(CodeFlags::empty()),
        "braces" => error(alias.span, "not a chance"),
        name => error(alias.span, format!("future feature {name:.100} is not defined")),
    }
}
