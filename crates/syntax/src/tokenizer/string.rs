//! Scanning strings, and switching between the text and the code of f-strings and t-strings.

use super::{Cause, Kind, Place, Scanned, Source, TokenError, Tokenizer};
use crate::ast::Span;
use crate::error::Warning;

const MAX_TEMPLATES: usize = 149;
const MAX_FIELDS: usize = 3;

/// An f-string or t-string that is open.
#[derive(Clone, Copy)]
pub(super) struct Template {
    /// `f` or `t`.
    letter: char,
    quotes: &'static [u8],
    raw: bool,
    start: Place,
    /// The tokenizer is in literal text or a format specifier, not in code.
    pub(super) in_text: bool,
    in_format_spec: bool,
    /// The brackets open inside this string, including those of replacement fields.
    pub(super) brackets: usize,
    /// The replacement fields that are open: more than one inside a format specifier.
    fields: usize,
}

impl Template {
    fn kind(&self, f_string: Kind, t_string: Kind) -> Kind {
        if self.letter == 'f' { f_string } else { t_string }
    }
}

impl<S: Source> Tokenizer<S> {
    /// Scans on from a word that a quote follows: a string if the word is a prefix, and otherwise a name.
    pub(super) fn prefixed_string(&mut self) -> Scanned {
        const LETTERS: &str = "ubrft";
        let mut seen = [false; LETTERS.len()];
        for letter in self.source.text()[self.start.offset..self.here.offset].chars() {
            match LETTERS.find(letter.to_ascii_lowercase()) {
                Some(index) if !seen[index] => seen[index] = true,
                _ => return Ok(Kind::Name),
            }
        }
        let has = |letter| LETTERS.find(letter).is_some_and(|index| seen[index]);
        for (first, second) in [('u', 'b'), ('u', 'r'), ('u', 'f'), ('u', 't'), ('b', 'f'), ('b', 't'), ('f', 't')] {
            if has(first) && has(second) {
                let message = format!("'{first}' and '{second}' prefixes are incompatible");
                return Err(self.token_error(self.here.offset, message));
            }
        }
        let Some(letter) = ['f', 't'].into_iter().find(|&letter| has(letter)) else { return self.string() };
        let quotes = self.opening_quotes();
        if self.templates.len() >= MAX_TEMPLATES {
            return Err(self.error(self.previous(), "too many nested f-strings or t-strings"));
        }
        let template = Template {
            letter,
            quotes,
            raw: has('r'),
            start: self.start,
            in_text: true,
            in_format_spec: false,
            brackets: 0,
            fields: 0,
        };
        self.templates.push(template);
        Ok(template.kind(Kind::FStringStart, Kind::TStringStart))
    }

    fn opening_quotes(&mut self) -> &'static [u8] {
        let quotes: &[u8] = match self.rest() {
            [b'"', b'"', b'"', ..] => b"\"\"\"",
            [b'\'', b'\'', b'\'', ..] => b"'''",
            [b'"', ..] => b"\"",
            _ => b"'",
        };
        self.advance(quotes.len());
        quotes
    }

    /// Scans a string or bytes literal from its opening quote.
    pub(super) fn string(&mut self) -> Scanned {
        let quotes = self.opening_quotes();
        let mut escaped_quote = false;
        loop {
            let rest = self.rest();
            self.advance(memchr::memchr3(quotes[0], b'\\', b'\n', rest).unwrap_or(rest.len()));
            match self.peek() {
                Some(b'\\') => {
                    escaped_quote |= self.peek_at(1) == Some(quotes[0]);
                    self.escape();
                }
                Some(b'\n') if quotes.len() == 3 => self.string_byte(),
                Some(b'\n') | None => break,
                Some(_) if self.rest().starts_with(quotes) => {
                    self.advance(quotes.len());
                    return Ok(Kind::String);
                }
                Some(_) => self.advance(1),
            }
        }
        // In `f"{x"`, the quote was meant to end the f-string and not to start a string.
        if let Some(template) = self.templates.last().filter(|template| template.quotes == quotes) {
            return Err(self.error(self.start, format!("{}-string: expecting '}}'", template.letter)));
        }
        let mut failure = self.unterminated("string", quotes, self.start);
        if escaped_quote && quotes.len() == 1 {
            failure.error.message += "; perhaps you escaped the end quote?";
        }
        Err(failure)
    }

    /// Consumes a backslash and the byte or line break after it.
    fn escape(&mut self) {
        self.advance(1);
        self.eat(b'\r');
        self.string_byte();
    }

    fn string_byte(&mut self) {
        if self.eat(b'\n') {
            self.begin_line();
        } else if self.peek().is_some() {
            self.advance(1);
        }
    }

    fn unterminated(&self, what: &str, quotes: &[u8], start: Place) -> TokenError {
        let triple = if quotes.len() == 3 { "triple-quoted " } else { "" };
        let message = format!("unterminated {triple}{what} literal (detected at line {})", self.here.line);
        let cause = if self.peek().is_none() { Cause::OpenString } else { Cause::Lexical };
        TokenError { cause, ..self.error(start, message) }
    }

    /// Scans one token in the literal text of the innermost template.
    pub(super) fn template_text(&mut self) -> Scanned {
        let top = self.templates.len() - 1;
        let template = self.templates[top];
        self.start = self.here;
        if self.peek() == Some(b'{') && self.peek_at(1) != Some(b'{') {
            self.begin_field(top)?;
            return self.open_bracket(b'{', Kind::LBrace);
        }
        if self.rest().starts_with(template.quotes) {
            self.advance(template.quotes.len());
            self.templates.pop();
            return Ok(template.kind(Kind::FStringEnd, Kind::TStringEnd));
        }
        let mut in_character_name = false;
        loop {
            match *self.rest() {
                [b'\n', ..] if template.quotes.len() == 3 => self.string_byte(),
                [b'\n', ..] if template.in_format_spec => {
                    let letter = template.letter;
                    let message = format!(
                        "{letter}-string: newlines are not allowed in format specifiers for single quoted {letter}-strings"
                    );
                    return Err(self.error(self.here, message));
                }
                [b'\n', ..] | [] => {
                    let what = format!("{}-string", template.letter);
                    return Err(self.unterminated(&what, template.quotes, template.start));
                }
                [b'}', ..] if in_character_name => {
                    self.advance(1);
                    break;
                }
                [b'{', b'{', ..] if !template.in_format_spec => break self.doubled_brace(),
                [b'}', b'}', ..] if template.brackets == 0 => break self.doubled_brace(),
                [b'{', ..] => break self.begin_field(top)?,
                [b'}', ..] => break self.leave_text(top),
                [b'\\', brace @ (b'{' | b'}'), ..] => {
                    if !template.raw {
                        let (line, col) = (self.here.line, self.here.col());
                        let span = Span { line, col, end_line: line, end_col: col + 2 };
                        self.warnings.push(Warning::invalid_escape(&char::from(brace).to_string(), span));
                    }
                    self.advance(1);
                }
                [b'\\', b'N', b'{', ..] if !template.raw => {
                    in_character_name = true;
                    self.advance(3);
                }
                [b'\\', ..] => self.escape(),
                [b'"' | b'\'', ..] if self.rest().starts_with(template.quotes) => break,
                _ => self.advance(1),
            }
        }
        Ok(template.kind(Kind::FStringMiddle, Kind::TStringMiddle))
    }

    /// Ends a piece of literal text with the first of two braces.
    fn doubled_brace(&mut self) {
        self.advance(2);
        self.skipped = 1;
    }

    fn leave_text(&mut self, top: usize) {
        self.templates[top].in_text = false;
        self.templates[top].in_format_spec = false;
    }

    fn begin_field(&mut self, top: usize) -> Scanned<()> {
        let Template { fields, letter, .. } = self.templates[top];
        if fields >= MAX_FIELDS {
            return Err(self.error(self.previous(), format!("{letter}-string: expressions nested too deeply")));
        }
        self.templates[top].fields += 1;
        self.leave_text(top);
        Ok(())
    }

    /// Consumes the colon that is here if it starts a format specifier.
    pub(super) fn begin_format_spec(&mut self) -> bool {
        match self.templates.last_mut() {
            Some(template) if template.brackets == template.fields => {
                template.in_text = true;
                template.in_format_spec = true;
                self.advance(1);
                true
            }
            _ => false,
        }
    }

    /// Accounts for a closing bracket in the innermost template, where it may end a replacement field.
    pub(super) fn close_in_template(&mut self, closing: char, strict: bool) -> Scanned<()> {
        let Some(template) = self.templates.last_mut() else { return Ok(()) };
        let letter = template.letter;
        let ends_field = template.brackets == template.fields;
        if template.brackets == 0 && closing == '}' {
            return Err(self.error(self.here, format!("{letter}-string: single '}}' is not allowed")));
        }
        if template.brackets == 0 || (ends_field && strict && closing != '}') {
            return Err(self.error(self.here, format!("{letter}-string: unmatched '{closing}'")));
        }
        template.brackets -= 1;
        if ends_field && closing == '}' {
            template.fields -= 1;
            template.in_text = true;
        }
        Ok(())
    }
}
