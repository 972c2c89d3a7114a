//! Placing errors, and choosing which one to report when the tokenizer and the parser both have one.

use super::Parser;
use crate::ast::Span;
use crate::error::{ErrorKind, SyntaxError, character_offset, quoted_line};
use crate::tokenizer::{Cause, Kind};

impl Parser<'_> {
    /// Fails with an error that covers `span`.
    #[cold]
    pub(super) fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Option<T> {
        self.record(|p| p.span_error(span, ErrorKind::Syntax, message.into()));
        None
    }

    /// Fails with an error at the next token.
    #[cold]
    pub(super) fn fail_at_next<T>(&mut self, message: impl Into<String>) -> Option<T> {
        self.peek();
        self.record(|p| p.token_error(p.position, ErrorKind::Syntax, message.into()));
        None
    }

    /// Fails with an error at the furthest token.
    #[cold]
    pub(super) fn fail_at_furthest<T>(&mut self, message: impl Into<String>) -> Option<T> {
        self.record(|p| p.token_error(p.furthest, ErrorKind::Syntax, message.into()));
        None
    }

    /// Fails with an error that runs from `start` to the furthest token.
    #[cold]
    pub(super) fn fail_from<T>(&mut self, start: Span, message: impl Into<String>) -> Option<T> {
        let span = start.to(self.span(self.furthest));
        self.fail(Span { end_col: span.end_col - 1, ..span }, message)
    }

    /// Fails, with this error in the second pass.
    pub(super) fn mistake<T>(&mut self, span: Span, message: &str) -> Option<T> {
        if self.diagnosing { self.fail(span, message) } else { None }
    }

    /// Refuses a construct that is newer than the version asked for.
    pub(super) fn require_version(&mut self, minor: u32, subject: &str) -> Option<()> {
        if self.options.feature_version >= minor {
            return Some(());
        }
        self.fail_at_furthest(format!("{subject} only supported in Python 3.{minor} and greater"))
    }

    /// In the second pass, tries a rule from `mistakes` at token `start`, without moving the cursor.
    #[inline]
    pub(super) fn diagnose(&mut self, start: usize, rule: fn(&mut Self) -> Option<()>) {
        if self.diagnosing && self.error.is_none() {
            let position = std::mem::replace(&mut self.position, start);
            rule(self);
            self.position = position;
        }
    }

    /// Keeps an error if it is the first.
    pub(super) fn record(&mut self, error: impl FnOnce(&Self) -> Box<SyntaxError>) {
        if self.error.is_none() {
            self.error = Some((error(self), self.furthest));
        }
    }

    fn span_error(&self, span: Span, kind: ErrorKind, message: String) -> Box<SyntaxError> {
        let text = quoted_line(self.source, span.line, self.span(self.furthest).end_line);
        Box::new(SyntaxError {
            kind,
            message,
            line: span.line,
            offset: character_offset(text, span.col + 1),
            end_line: span.end_line,
            end_offset: character_offset(text, span.end_col + 1),
            text: Some(text.to_owned()),
            last_statement: self.last_statement,
        })
    }

    /// Whether a token stands for no characters of the source.
    fn is_implied(&self, token: usize) -> bool {
        match self.tokens[token].kind {
            Kind::Indent | Kind::Dedent | Kind::EndMarker | Kind::Error => true,
            Kind::Newline => !self.text(token).ends_with('\n'),
            _ => false,
        }
    }

    pub(super) fn token_error(&self, token: usize, kind: ErrorKind, message: String) -> Box<SyntaxError> {
        let span = self.span(token);
        if self.is_implied(token) {
            let col = self.span(self.furthest).end_col - 1;
            return self.span_error(Span { line: span.end_line, col, end_col: -2, ..span }, kind, message);
        }
        self.span_error(span, kind, message)
    }

    pub(super) fn reached_token_failure(&self) -> bool {
        self.tokens[self.furthest].kind == Kind::Error
    }

    /// Whether the first pass stopped because it ran out of source.
    fn ran_out_of_source(&self) -> bool {
        let token = self.tokens[self.furthest];
        match (&self.token_failure, token.kind) {
            (Some(failure), Kind::Error) => matches!(failure.cause, Cause::OpenString | Cause::OpenStatement),
            (_, Kind::Newline) => self.is_implied(self.furthest),
            (_, Kind::String | Kind::FStringEnd | Kind::TStringEnd) => false,
            _ => token.end as usize == self.source.len(),
        }
    }

    /// Takes the recorded error, and forgets the tokens that were looked at after it.
    fn take_error(&mut self) -> Option<Box<SyntaxError>> {
        let (error, furthest) = self.error.take()?;
        self.furthest = furthest;
        Some(error)
    }

    /// Finds the error to report after the first pass has failed.
    pub(super) fn explain_failure(&mut self) -> Box<SyntaxError> {
        let mut specific = self.take_error();
        let stopped_at = self.furthest;
        if let Some(error) = specific.take_if(|error| error.kind == ErrorKind::TooComplex) {
            return error;
        }
        if self.options.allow_incomplete_input && self.ran_out_of_source() {
            return self.token_error(stopped_at, ErrorKind::IncompleteInput, "incomplete input".to_owned());
        }
        if specific.is_none() && !self.reached_token_failure() {
            self.position = 0;
            self.failed_operand = None;
            self.diagnosing = true;
            self.memo = Some(Default::default());
            self.start_rule();
            // The second pass nests more deeply than the first, but the source is still simply invalid.
            specific = self.take_error().filter(|error| error.kind != ErrorKind::TooComplex);
        }
        let last_line = self.span(self.furthest).line;
        self.warnings.retain(|warning| warning.span.line <= last_line);
        let reached_failure = self.reached_token_failure();
        if let Some(failure) = self.token_failure.take_if(|_| reached_failure) {
            return failure.error;
        }
        let error = match (specific, self.tokens[stopped_at].kind) {
            (Some(error), _) => error,
            (None, Kind::Indent) => return self.indentation_error("unexpected indent".to_owned()),
            (None, Kind::Dedent) => return self.indentation_error("unexpected unindent".to_owned()),
            (None, _) => {
                let mut span = self.span(stopped_at);
                if self.is_implied(stopped_at) {
                    (span.col, span.end_col) = (-1, -1);
                }
                self.span_error(span, ErrorKind::Syntax, "invalid syntax".to_owned())
            }
        };
        // A malformed token further on, or a bracket left open on an earlier line, is the likelier cause.
        match self.token_failure.take().filter(|failure| !failure.in_template) {
            Some(failure) if matches!(failure.cause, Cause::Lexical | Cause::OpenString) => failure.error,
            Some(failure) => failure.unclosed_bracket.filter(|unclosed| unclosed.line < last_line).unwrap_or(error),
            None => error,
        }
    }

    pub(super) fn indentation_error(&self, message: String) -> Box<SyntaxError> {
        self.token_error(self.furthest, ErrorKind::Indentation, message)
    }
}
