//! Turns `"%s and %5r" % (a, b)` into the f-string that means the same and runs faster.

use krait_syntax::ast::{Constant, Expr, ExprKind, ExprRef, Span};

use super::Preprocessor;

const NOWHERE: Span = Span { line: -1, col: -1, end_line: -1, end_col: -1 };

impl<'a> Preprocessor<'a> {
    pub(super) fn percent_format(self, left: ExprRef<'a>, right: ExprRef<'a>, span: Span) -> Option<ExprRef<'a>> {
        let ExprKind::Constant { value: Constant::Str(mut template), .. } = left.kind else { return None };
        let ExprKind::Tuple { elts, .. } = right.kind else { return None };
        let mut parts: Vec<ExprRef> = Vec::new();
        for &value in elts {
            parts.extend(self.text(&take_literal(&mut template)));
            template.split_off_first()?;
            if matches!(value.kind, ExprKind::Starred { .. }) {
                return None;
            }
            let (conversion, spec) = take_conversion(&mut template)?;
            let format_spec = self.text(spec.as_bytes());
            let kind = ExprKind::FormattedValue { value, conversion: conversion.into(), format_spec };
            parts.push(self.arena.alloc(Expr { kind, span: value.span }));
        }
        parts.extend(self.text(&take_literal(&mut template)));
        let kind = ExprKind::JoinedStr { values: self.arena.alloc_slice_copy(&parts) };
        template.is_empty().then(|| &*self.arena.alloc(Expr { kind, span }))
    }

    fn text(self, text: &[u8]) -> Option<ExprRef<'a>> {
        (!text.is_empty()).then(|| self.constant(Constant::Str(self.arena.alloc_slice_copy(text)), NOWHERE))
    }
}

/// Takes the text before the next conversion.
fn take_literal(template: &mut &[u8]) -> Vec<u8> {
    let mut literal = Vec::new();
    loop {
        let (byte, rest) = match *template {
            [b'%', b'%', rest @ ..] => (b'%', rest),
            [] | [b'%', ..] => return literal,
            [byte, rest @ ..] => (*byte, rest),
        };
        literal.push(byte);
        *template = rest;
    }
}

fn take_while<'t>(template: &mut &'t [u8], wanted: impl Fn(&u8) -> bool) -> &'t [u8] {
    let (taken, rest) = template.split_at(template.iter().take_while(|byte| wanted(byte)).count());
    *template = rest;
    taken
}

/// Takes a number of at most two digits, which is 0 if there are none.
fn take_number(template: &mut &[u8]) -> Option<u8> {
    let digits = take_while(template, u8::is_ascii_digit);
    (digits.len() <= 2).then(|| digits.iter().fold(0, |number, digit| number * 10 + (digit - b'0')))
}

/// Takes what follows a `%`, and returns its conversion's letter and the equivalent format specification.
fn take_conversion(template: &mut &[u8]) -> Option<(u8, String)> {
    let flags = take_while(template, |byte| b"-+ #0".contains(byte));
    let mut spec = match take_number(template)? {
        0 => String::new(),
        width if flags.contains(&b'-') => width.to_string(),
        width => format!(">{width}"),
    };
    if let Some(rest) = template.strip_prefix(b".") {
        *template = rest;
        spec = format!("{spec}.{}", take_number(template)?);
    }
    let &conversion = template.split_off_first().filter(|letter| b"sra".contains(letter))?;
    Some((conversion, spec))
}
