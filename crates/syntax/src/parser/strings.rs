//! The grammar of strings, f-strings and t-strings, and the joining of adjacent ones.

use super::Parser;
use super::cursor::Items;
use crate::ast::{Constant, ExprKind, ExprRef, Exprs, Span, Text};
use crate::error::Warning;
use crate::tokenizer::Kind;

/// What the opening token of an f-string or t-string says about it.
#[derive(Clone, Copy)]
struct Template {
    /// `f` or `t`.
    letter: char,
    raw: bool,
}

fn literal_text<'a>(expr: ExprRef<'a>) -> Option<&'a [u8]> {
    match expr.kind {
        ExprKind::Constant { value: Constant::Str(text) | Constant::Bytes(text), .. } => Some(text),
        _ => None,
    }
}

fn is_bytes(expr: ExprRef) -> bool {
    matches!(expr.kind, ExprKind::Constant { value: Constant::Bytes(_), .. })
}

impl<'a> Parser<'a> {
    /// ```text
    /// strings: (fstring | STRING)+ | tstring+
    /// ```
    #[inline(never)]
    pub(super) fn strings(&mut self) -> Option<ExprRef<'a>> {
        let start = self.position;
        let is_template = self.at(Kind::TStringStart);
        let mut parts = Items::new();
        let (mut has_f_string, mut has_text, mut has_bytes) = (false, false, false);
        let mut previous = start;
        while let kind @ (Kind::String | Kind::FStringStart | Kind::TStringStart) = self.peek() {
            let first = self.position;
            let mixed = is_template != (kind == Kind::TStringStart);
            if mixed && !self.diagnosing {
                break;
            }
            if kind == Kind::String {
                let string = self.string()?;
                has_bytes |= is_bytes(string);
                has_text |= !is_bytes(string);
                parts.push(string);
            } else {
                has_f_string = true;
                self.template(&mut parts)?;
            }
            if mixed {
                return self
                    .fail(self.span_from(previous), "cannot mix t-string literals with string or bytes literals");
            }
            previous = first;
        }
        if has_bytes && (has_text || has_f_string) {
            return self.fail_at_furthest("cannot mix bytes and nonbytes literals");
        }
        if !has_f_string {
            return Some(self.concatenate(&parts));
        }
        let values = self.join_literals(&parts);
        Some(
            self.expr(
                start,
                if is_template { ExprKind::TemplateStr { values } } else { ExprKind::JoinedStr { values } },
            ),
        )
    }

    /// One constant for a run of string constants, or of bytes constants.
    fn concatenate(&self, run: &[ExprRef<'a>]) -> ExprRef<'a> {
        let ([first, .., last], ExprKind::Constant { kind, .. }) = (run, run[0].kind) else { return run[0] };
        let pieces: Vec<_> = run.iter().filter_map(|part| literal_text(part)).collect();
        let text = self.list(&pieces.concat());
        let value = if is_bytes(first) { Constant::Bytes(text) } else { Constant::Str(text) };
        self.expr_at(first.span.to(last.span), ExprKind::Constant { value, kind })
    }

    /// Joins adjacent constants and drops empty ones.
    fn join_literals(&self, parts: &[ExprRef<'a>]) -> Exprs<'a> {
        let runs = parts.chunk_by(|left, right| literal_text(left).is_some() && literal_text(right).is_some());
        let joined: Items<_> =
            runs.map(|run| self.concatenate(run)).filter(|part| literal_text(part) != Some(b"")).collect();
        self.list(&joined)
    }

    /// `STRING`
    #[inline(never)]
    fn string(&mut self) -> Option<ExprRef<'a>> {
        let token = self.advance();
        let text = self.text(token);
        let (prefix, quoted) = text.split_at(text.bytes().position(|byte| matches!(byte, b'"' | b'\''))?);
        let quotes = if quoted.starts_with("\"\"\"") || quoted.starts_with("'''") { 3 } else { 1 };
        let body = &quoted[quotes..quoted.len() - quotes];
        let bytes = prefix.contains(['b', 'B']);
        if bytes && !body.is_ascii() {
            return self.fail(self.span(token), "bytes can only contain ASCII literal characters");
        }
        let content = match prefix.contains(['r', 'R']) {
            true => body.as_bytes(),
            false => self.unescape(token, prefix.len() + quotes, body, bytes)?,
        };
        let value = if bytes { Constant::Bytes(content) } else { Constant::Str(content) };
        Some(self.expr(token, ExprKind::Constant { value, kind: (prefix == "u").then_some(Text("u")) }))
    }

    /// Replaces the escapes in `body`, which starts `offset` bytes into `token`.
    fn unescape(&mut self, token: usize, offset: usize, body: &'a str, bytes: bool) -> Option<&'a [u8]> {
        if memchr::memchr(b'\\', body.as_bytes()).is_none() {
            return Some(body.as_bytes());
        }
        let is_string = self.tokens[token].kind == Kind::String;
        let unescaped = match crate::literal::unescape(body, bytes) {
            Ok(unescaped) => unescaped,
            Err(message) if is_string => return self.fail(self.span(token), message),
            Err(message) => return self.fail(self.span(self.template_end(token)), message),
        };
        // The tokenizer has already warned of a backslash before a brace of an f-string.
        if let Some((backslash, sequence)) = unescaped.first_invalid
            && (is_string || !matches!(sequence, "{" | "}"))
            && self.memo.is_none()
        {
            let before = &self.text(token)[..offset + backslash];
            let start = self.span(token);
            let line = start.line + before.matches('\n').count() as i32;
            let col = before
                .rfind('\n')
                .map_or(start.col + before.len() as i32, |newline| (before.len() - newline - 1) as i32);
            self.warnings.push(Warning::invalid_escape(sequence, Span { line, col, end_line: line, end_col: col + 2 }));
        }
        Some(self.list(&unescaped.value))
    }

    /// The token that ends the template whose text includes token `middle`.
    fn template_end(&self, middle: usize) -> usize {
        let brackets = self.tokens[middle].brackets;
        let mut rest = self.tokens[middle..].iter();
        let end = rest
            .position(|token| matches!(token.kind, Kind::FStringEnd | Kind::TStringEnd) && token.brackets <= brackets);
        middle + end.unwrap_or(0)
    }

    /// ```text
    /// fstring: FSTRING_START (FSTRING_MIDDLE | replacement_field)* FSTRING_END
    /// tstring: TSTRING_START (TSTRING_MIDDLE | replacement_field)* TSTRING_END
    /// ```
    fn template(&mut self, parts: &mut Items<ExprRef<'a>>) -> Option<()> {
        let is_template = self.at(Kind::TStringStart);
        let start = self.advance();
        let template =
            Template { letter: if is_template { 't' } else { 'f' }, raw: self.text(start).contains(['r', 'R']) };
        self.template_parts(template, is_template, parts)?;
        self.expect(if is_template { Kind::TStringEnd } else { Kind::FStringEnd })?;
        if is_template { self.require_version(14, "t-strings are") } else { Some(()) }
    }

    /// Parses text and fields; the fields become interpolations if `interpolate` is set.
    fn template_parts(&mut self, template: Template, interpolate: bool, parts: &mut Items<ExprRef<'a>>) -> Option<()> {
        loop {
            match self.peek() {
                Kind::LBrace => self.nested(|p| p.replacement_field(template, interpolate, parts))?,
                Kind::FStringMiddle | Kind::TStringMiddle => {
                    let token = self.advance();
                    let body = self.text(token);
                    let text = if template.raw { body.as_bytes() } else { self.unescape(token, 0, body, false)? };
                    if !text.is_empty() {
                        parts.push(self.expr(token, ExprKind::Constant { value: Constant::Str(text), kind: None }));
                    }
                }
                _ => return Some(()),
            }
        }
    }

    /// ```text
    /// replacement_field: '{' annotated_rhs ['='] ['!' NAME] [':' (FSTRING_MIDDLE | replacement_field)*] '}'
    /// ```
    fn replacement_field(
        &mut self,
        template: Template,
        interpolate: bool,
        parts: &mut Items<ExprRef<'a>>,
    ) -> Option<()> {
        const AFTER_EXPRESSION: [Kind; 4] = [Kind::Equal, Kind::Exclamation, Kind::Colon, Kind::RBrace];
        let open = self.advance();
        if self.at_any(&AFTER_EXPRESSION) {
            return self
                .field_mistake(template, &format!("valid expression required before '{}'", self.text(self.position)));
        }
        let Some(value) = self.attempt(Self::annotated_rhs) else {
            return self.field_mistake(template, "expecting a valid expression after '{'");
        };
        if !self.at_any(&AFTER_EXPRESSION) {
            return self.field_mistake(template, "expecting '=', or '!', or ':', or '}'");
        }
        let debug = self.eat(Kind::Equal);
        let code_end = self.position;
        if !self.at_any(&AFTER_EXPRESSION[1..]) {
            return self.field_mistake(template, "expecting '!', or ':', or '}'");
        }
        let conversion = if self.at(Kind::Exclamation) { Some(self.conversion(template)?) } else { None };
        let format_spec = if self.at(Kind::Colon) { Some(self.format_spec(template)?) } else { None };
        if !self.eat(Kind::RBrace) {
            let problem = if format_spec.is_some() { "expecting '}', or format specs" } else { "expecting ':' or '}'" };
            return self.field_mistake(template, problem);
        }
        let conversion = conversion.or((debug && format_spec.is_none()).then_some(b'r')).map_or(-1, i32::from);
        if debug {
            let (first, last) = (self.span(open), self.span(code_end));
            let span = Span { line: first.line, col: first.end_col, end_line: last.line, end_col: last.col };
            let value = Constant::Str(self.code_between(open, code_end).as_bytes());
            parts.push(self.expr_at(span, ExprKind::Constant { value, kind: None }));
        }
        let kind = if interpolate {
            let code = self.code_between(open, code_end - usize::from(debug));
            ExprKind::Interpolation { value, str: Constant::Str(code.as_bytes()), conversion, format_spec }
        } else {
            ExprKind::FormattedValue { value, conversion, format_spec }
        };
        parts.push(self.expr(open, kind));
        Some(())
    }

    fn field_mistake<T>(&mut self, template: Template, problem: &str) -> Option<T> {
        if self.diagnosing { self.fail_at_next(format!("{}-string: {problem}", template.letter)) } else { None }
    }

    fn conversion(&mut self, template: Template) -> Option<u8> {
        let mark = self.advance();
        if self.at_any(&[Kind::Colon, Kind::RBrace]) {
            return self.field_mistake(template, "missing conversion character");
        }
        let Some(name) = self.name() else { return self.field_mistake(template, "invalid conversion character") };
        let letter = template.letter;
        if self.tokens[mark].end != self.tokens[mark + 1].start {
            let message = format!("{letter}-string: conversion type must come right after the exclamation mark");
            return self.fail(self.span_from(mark), message);
        }
        if let [conversion @ (b's' | b'r' | b'a')] = *name.as_bytes() {
            return Some(conversion);
        }
        let message = format!("{letter}-string: invalid conversion character '{name}': expected 's', 'r', or 'a'");
        self.fail(self.span(mark + 1), message)
    }

    fn format_spec(&mut self, template: Template) -> Option<ExprRef<'a>> {
        let colon = self.advance();
        let mut parts = Items::new();
        self.template_parts(template, false, &mut parts)?;
        Some(self.expr(colon, ExprKind::JoinedStr { values: self.join_literals(&parts) }))
    }

    /// The source between two tokens, without its comments.
    fn code_between(&self, first: usize, last: usize) -> &'a str {
        let between =
            |first: usize, last: usize| &self.source[self.tokens[first].end as usize..self.tokens[last].start as usize];
        if !between(first, last).contains('#') {
            return between(first, last);
        }
        let mut code = String::new();
        for token in first..last {
            if token > first {
                code += self.text(token);
            }
            let lines = between(token, token + 1).split('\n').map(|line| line.split('#').next().unwrap_or_default());
            code += &lines.collect::<Vec<_>>().join("\n");
        }
        self.arena.alloc_str(&code)
    }
}
