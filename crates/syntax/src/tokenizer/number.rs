//! Scanning numeric literals.

use super::{Extras, Kind, Scanned, Source, TokenError, Tokenizer, is_name_byte};
use crate::ast::Span;
use crate::error::Warning;

impl<S: Source> Tokenizer<S> {
    /// Scans a number, which starts here with a digit, or with a dot and a digit.
    pub(super) fn number(&mut self) -> Scanned {
        match self.rest() {
            [b'0', b'x' | b'X', ..] => self.prefixed_integer(16, "hexadecimal"),
            [b'0', b'o' | b'O', ..] => self.prefixed_integer(8, "octal"),
            [b'0', b'b' | b'B', ..] => self.prefixed_integer(2, "binary"),
            _ => self.decimal(),
        }
    }

    fn at_digit(&self, radix: u32) -> bool {
        self.peek().is_some_and(|byte| char::from(byte).is_digit(radix))
    }

    fn prefixed_integer(&mut self, radix: u32, name: &str) -> Scanned {
        self.advance(2);
        loop {
            self.eat(b'_');
            let has_digits = self.at_digit(radix);
            self.skip_while(|byte| char::from(byte).is_digit(radix));
            if let Some(digit @ b'0'..=b'9') = self.peek() {
                return Err(self.error(self.here, format!("invalid digit '{}' in {name} literal", char::from(digit))));
            }
            if !has_digits {
                return Err(self.invalid_number(name));
            }
            if self.peek() != Some(b'_') {
                return self.end_number(name);
            }
        }
    }

    fn decimal(&mut self) -> Scanned {
        self.digits()?;
        let integer_end = self.here.offset;
        if self.eat(b'.') {
            self.digits()?;
        }
        match self.rest() {
            [b'e' | b'E', b'+' | b'-', ..] => {
                self.advance(2);
                if !self.at_digit(10) {
                    return Err(self.invalid_number("decimal"));
                }
                self.digits()?;
            }
            [b'e' | b'E', b'0'..=b'9', ..] => {
                self.advance(1);
                self.digits()?;
            }
            [b'e' | b'E', ..] => return self.end_number("decimal"),
            _ => {}
        }
        if self.eat(b'j') || self.eat(b'J') {
            return self.end_number("imaginary");
        }
        let text = &self.source.text()[self.start.offset..self.here.offset];
        if self.here.offset == integer_end
            && self.extras != Extras::Trivia
            && let Some(zeros @ 1..) = text.bytes().position(|byte| !matches!(byte, b'0' | b'_'))
        {
            let message =
                "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers";
            return Err(self.token_error(self.start.offset + zeros, message));
        }
        self.end_number("decimal")
    }

    /// Consumes any decimal digits, with single underscores between them.
    fn digits(&mut self) -> Scanned<()> {
        while self.at_digit(10) {
            self.skip_while(|byte| byte.is_ascii_digit());
            if self.eat(b'_') && !self.at_digit(10) {
                return Err(self.invalid_number("decimal"));
            }
        }
        Ok(())
    }

    /// Refuses a letter right after a number, unless it starts a keyword that can follow one.
    fn end_number(&mut self, name: &str) -> Scanned {
        if self.extras == Extras::Trivia || !self.peek().is_some_and(|byte| byte.is_ascii() && is_name_byte(byte)) {
            return Ok(Kind::Number);
        }
        let word = self.rest().split(|&byte| !is_name_byte(byte)).next().unwrap_or_default();
        if !matches!(word, b"and" | b"else" | b"for" | b"or" | b"not" | [b'i', b'f' | b'n' | b's', ..]) {
            return Err(self.invalid_number(name));
        }
        let message = format!("invalid {name} literal");
        let (line, col) = (self.here.line, self.previous().col());
        let span = Span { line, col, end_line: line, end_col: col };
        self.warnings.push(Warning { error_message: message.clone(), message, span });
        Ok(Kind::Number)
    }

    fn invalid_number(&self, name: &str) -> TokenError {
        self.error(self.previous(), format!("invalid {name} literal"))
    }
}
