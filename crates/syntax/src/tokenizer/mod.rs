//! The tokenizer: lines, indentation, comments, names and brackets. Literals have their own files.

mod number;
mod string;
mod token;

pub use token::{Kind, Token};

use krait_text::unicode;

use crate::ast::Span;
use crate::error::{ErrorKind, SyntaxError, Warning};
use string::Template;

const MAX_BRACKETS: usize = 200;
const MAX_INDENTS: usize = 100;
const TAB_WIDTH: usize = 8;

/// Text to tokenize, which may arrive a line at a time. It must stay under 2 GiB.
pub trait Source {
    /// All the text so far.
    fn text(&self) -> &str;

    /// Appends one or more whole lines to the text; returns false if there are no more.
    fn read_line(&mut self) -> bool;
}

impl Source for &str {
    fn text(&self) -> &str {
        self
    }

    fn read_line(&mut self) -> bool {
        false
    }
}

/// What the tokenizer yields besides the tokens of the grammar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extras {
    #[default]
    None,
    /// `# type:` comments.
    TypeComments,
    /// Comments and non-logical newlines, with the tolerance of errors that the `tokenize` module has.
    Trivia,
}

/// What sort of thing stopped the tokenizer, which decides whether its error or the parser's is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A malformed token.
    Lexical,
    /// The source ends inside a string.
    OpenString,
    /// The source ends inside brackets or after a backslash.
    OpenStatement,
    /// Wrong indentation, or text after a backslash.
    Layout,
}

/// Why there is no next token.
#[derive(Clone, Debug)]
pub struct TokenError {
    pub cause: Cause,
    pub error: Box<SyntaxError>,
}

type Scanned<T = Kind> = Result<T, TokenError>;

/// A place in the source.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    offset: usize,
    line: i32,
    line_start: usize,
}

impl Place {
    fn col(self) -> i32 {
        (self.offset - self.line_start) as i32
    }
}

/// A line's indentation measured twice, so that a meaning which depends on the width of a tab is noticed.
#[derive(Clone, Copy, Debug, Default)]
struct Indentation {
    wide_tabs: usize,
    narrow_tabs: usize,
}

/// Splits source text into tokens, reading no further than the token that it returns.
pub struct Tokenizer<S> {
    source: S,
    extras: Extras,
    here: Place,
    /// Where the current token starts.
    start: Place,
    /// Bytes that the current token consumes after its text.
    skipped: usize,
    at_line_start: bool,
    /// The current line holds no code.
    blank_line: bool,
    indents: Vec<Indentation>,
    pending_dedents: usize,
    brackets: Vec<(u8, Place)>,
    templates: Vec<Template>,
    warnings: Vec<Warning>,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

impl<S: Source> Tokenizer<S> {
    pub fn new(source: S, extras: Extras) -> Self {
        Tokenizer {
            source,
            extras,
            here: Place::default(),
            start: Place::default(),
            skipped: 0,
            at_line_start: true,
            blank_line: false,
            indents: Vec::new(),
            pending_dedents: 0,
            brackets: Vec::new(),
            templates: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn source(&self) -> &S {
        &self.source
    }

    pub fn source_mut(&mut self) -> &mut S {
        &mut self.source
    }

    /// Removes and returns the warnings so far.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        std::mem::take(&mut self.warnings)
    }

    /// The next token. `EndMarker` repeats for ever.
    #[inline]
    pub fn next_token(&mut self) -> Result<Token, TokenError> {
        self.skipped = 0;
        let kind = match self.templates.last() {
            Some(template) if template.in_text => self.template_text()?,
            _ => self.code()?,
        };
        Ok(self.token(kind))
    }

    /// A token from the start of the current one to here.
    pub(crate) fn token(&self, kind: Kind) -> Token {
        Token {
            kind,
            brackets: self.brackets.len() as u8,
            start: self.start.offset as u32,
            end: (self.here.offset - self.skipped) as u32,
            span: Span {
                line: self.start.line,
                col: self.start.col(),
                end_line: self.here.line,
                end_col: self.here.col(),
            },
        }
    }

    /// Closes every open block.
    pub(crate) fn imply_dedents(&mut self) {
        self.pending_dedents += self.indents.drain(..).count();
    }

    pub(crate) fn in_template(&self) -> bool {
        !self.templates.is_empty()
    }

    /// The error for the innermost open bracket, if there is one.
    pub(crate) fn unclosed_bracket(&self) -> Option<Box<SyntaxError>> {
        let &(bracket, place) = self.brackets.last()?;
        let message = format!("'{}' was never closed", char::from(bracket));
        Some(self.layout_error(ErrorKind::Syntax, message, place, 0).error)
    }

    /// The text that has been read but not consumed, which reaches at least to the end of the line.
    fn rest(&self) -> &[u8] {
        &self.source.text().as_bytes()[self.here.offset..]
    }

    fn peek(&self) -> Option<u8> {
        self.peek_at(0)
    }

    fn peek_at(&self, ahead: usize) -> Option<u8> {
        self.source.text().as_bytes().get(self.here.offset + ahead).copied()
    }

    fn advance(&mut self, count: usize) {
        self.here.offset += count;
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.advance(usize::from(found));
        found
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        let rest = self.rest();
        self.advance(rest.iter().position(|&byte| !test(byte)).unwrap_or(rest.len()));
    }

    /// Moves on to the line that starts here; returns false, staying on the last line, if there is none.
    fn begin_line(&mut self) -> bool {
        let exists = self.peek().is_some() || self.source.read_line();
        if exists {
            self.here.line += 1;
            self.here.line_start = self.here.offset;
        }
        exists
    }

    /// Scans one token outside the literal text of an f-string.
    #[inline]
    fn code(&mut self) -> Scanned {
        loop {
            if self.at_line_start && self.indentation()? {
                return Ok(Kind::Indent);
            }
            if self.pending_dedents > 0 {
                self.pending_dedents -= 1;
                self.start = self.here;
                return Ok(Kind::Dedent);
            }
            self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\x0c'));
            self.start = self.here;
            if self.peek() == Some(b'#')
                && let Some(kind) = self.comment()
            {
                return Ok(kind);
            }
            let Some(byte) = self.peek() else { return self.end_of_source() };
            match byte {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => return self.word(),
                b'0'..=b'9' => return self.number(),
                b'.' if self.peek_at(1).is_some_and(|next| next.is_ascii_digit()) => return self.number(),
                b'"' | b'\'' => return self.string(),
                b'(' => return self.open_bracket(byte, Kind::LParen),
                b'[' => return self.open_bracket(byte, Kind::LBracket),
                b'{' => return self.open_bracket(byte, Kind::LBrace),
                b')' => return self.close_bracket(b'(', byte, Kind::RParen),
                b']' => return self.close_bracket(b'[', byte, Kind::RBracket),
                b'}' => return self.close_bracket(b'{', byte, Kind::RBrace),
                b':' if self.begin_format_spec() => return Ok(Kind::Colon),
                // `<>` is one token only for the parser, which may be under `barry_as_FLUFL`.
                b'<' if self.extras == Extras::Trivia && self.peek_at(1) == Some(b'>') => {
                    self.advance(1);
                    return Ok(Kind::Less);
                }
                b'\\' => self.continuation()?,
                b'\r' if self.peek_at(1) != Some(b'\n') => {
                    self.advance(1);
                    return Ok(Kind::Op);
                }
                b'\r' | b'\n' => {
                    self.advance(1 + usize::from(byte == b'\r'));
                    self.at_line_start = true;
                    if !self.blank_line && self.brackets.is_empty() {
                        return Ok(Kind::Newline);
                    }
                    if self.extras == Extras::Trivia {
                        return Ok(Kind::Nl);
                    }
                }
                _ if byte.is_ascii_control() => return Err(self.invalid_character(char::from(byte))),
                _ => {
                    let (kind, length) = Kind::of_operator(self.rest());
                    self.advance(length);
                    return Ok(kind);
                }
            }
        }
    }

    /// Measures a new line's indentation. Returns whether it opens a block; closed blocks become pending.
    fn indentation(&mut self) -> Scanned<bool> {
        self.at_line_start = false;
        self.begin_line();
        let mut width = Indentation::default();
        // Indentation cannot be split over lines: the first backslash after any of it fixes the amount.
        let mut before_backslash = 0;
        loop {
            match self.peek() {
                Some(b' ') => {
                    width.wide_tabs += 1;
                    width.narrow_tabs += 1;
                }
                Some(b'\t') => {
                    width.wide_tabs = (width.wide_tabs / TAB_WIDTH + 1) * TAB_WIDTH;
                    width.narrow_tabs += 1;
                }
                Some(b'\x0c') => width = Indentation::default(),
                Some(b'\\') => {
                    if before_backslash == 0 {
                        before_backslash = width.wide_tabs;
                    }
                    self.continuation()?;
                    continue;
                }
                _ => break,
            }
            self.advance(1);
        }
        self.blank_line = matches!(self.peek(), Some(b'#' | b'\n' | b'\r'));
        if self.blank_line || !self.brackets.is_empty() {
            return Ok(false);
        }
        if before_backslash != 0 {
            width = Indentation { wide_tabs: before_backslash, narrow_tabs: before_backslash };
        }
        self.change_indentation(width)
    }

    fn change_indentation(&mut self, width: Indentation) -> Scanned<bool> {
        let line_start = Place { offset: self.here.line_start, ..self.here };
        self.start = line_start;
        let mut current = self.indents.last().copied().unwrap_or_default();
        let opens = width.wide_tabs > current.wide_tabs;
        let consistent = if opens {
            if self.indents.len() + 1 >= MAX_INDENTS {
                let message = "too many levels of indentation";
                return Err(self.layout_error(ErrorKind::Indentation, message, line_start, 0));
            }
            self.indents.push(width);
            width.narrow_tabs > current.narrow_tabs
        } else {
            while width.wide_tabs < current.wide_tabs {
                self.indents.pop();
                self.pending_dedents += 1;
                current = self.indents.last().copied().unwrap_or_default();
            }
            if width.wide_tabs != current.wide_tabs {
                self.skip_while(|byte| byte != b'\n');
                self.eat(b'\n');
                let message = "unindent does not match any outer indentation level";
                return Err(self.layout_error(ErrorKind::Indentation, message, self.previous(), -1));
            }
            width.narrow_tabs == current.narrow_tabs
        };
        if !consistent {
            let message = "inconsistent use of tabs and spaces in indentation";
            return Err(self.layout_error(ErrorKind::Tab, message, line_start, 0));
        }
        Ok(opens)
    }

    /// Consumes a backslash and the line break after it.
    fn continuation(&mut self) -> Scanned<()> {
        self.advance(1);
        self.eat(b'\r');
        if !self.eat(b'\n') {
            let message = "unexpected character after line continuation character";
            let place = if self.peek().is_some() { self.here } else { self.previous() };
            return Err(self.layout_error(ErrorKind::Syntax, message, place, 0));
        }
        if self.begin_line() { Ok(()) } else { Err(self.open_statement()) }
    }

    fn end_of_source(&self) -> Scanned {
        if self.brackets.is_empty() { Ok(Kind::EndMarker) } else { Err(self.open_statement()) }
    }

    /// Consumes a comment, and returns its kind if it is wanted as a token.
    fn comment(&mut self) -> Option<Kind> {
        let rest = self.rest();
        self.advance(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
        match self.extras {
            Extras::None => None,
            Extras::Trivia => Some(Kind::Comment),
            Extras::TypeComments => {
                let comment = &self.source.text()[self.start.offset + 1..self.here.offset];
                let body = comment.trim_start_matches([' ', '\t']).strip_prefix("type:")?;
                let body = body.trim_start_matches([' ', '\t']);
                let continues_word = |c: char| c.is_ascii_alphanumeric() || !c.is_ascii();
                let (kind, text) = match body.strip_prefix("ignore") {
                    Some(tag) if !tag.starts_with(continues_word) => (Kind::TypeIgnore, tag),
                    _ => (Kind::TypeComment, body),
                };
                self.start.offset = self.here.offset - text.len();
                self.blank_line &= kind == Kind::TypeIgnore;
                Some(kind)
            }
        }
    }

    /// Scans a name, or a string that has a prefix.
    #[inline]
    fn word(&mut self) -> Scanned {
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match self.peek() {
            Some(b'"' | b'\'') => self.prefixed_string(),
            Some(0x80..) => self.unicode_name(),
            _ => Ok(Kind::Name),
        }
    }

    fn unicode_name(&mut self) -> Scanned {
        self.skip_while(is_name_byte);
        let name = &self.source.text()[self.start.offset..self.here.offset];
        let invalid = name.char_indices().find(|&(index, c)| match index {
            0 => c != '_' && !unicode::is_identifier_start(c.into()),
            _ => !unicode::is_identifier_continue(c.into()),
        });
        match invalid {
            Some((index, c)) if self.extras != Extras::Trivia => {
                self.here.offset = self.start.offset + index;
                Err(self.invalid_character(c))
            }
            _ => Ok(Kind::Name),
        }
    }

    fn open_bracket(&mut self, bracket: u8, kind: Kind) -> Scanned {
        if self.brackets.len() >= MAX_BRACKETS {
            return Err(self.error(self.here, "too many nested parentheses"));
        }
        self.brackets.push((bracket, self.here));
        if let Some(template) = self.templates.last_mut() {
            template.brackets += 1;
        }
        self.advance(1);
        Ok(kind)
    }

    fn close_bracket(&mut self, expected: u8, bracket: u8, kind: Kind) -> Scanned {
        let closing = char::from(bracket);
        let strict = self.extras != Extras::Trivia;
        self.close_in_template(closing, strict)?;
        match self.brackets.pop() {
            None if strict => return Err(self.error(self.here, format!("unmatched '{closing}'"))),
            Some((opening, place)) if strict && opening != expected => {
                let opening = char::from(opening);
                let mut message =
                    format!("closing parenthesis '{closing}' does not match opening parenthesis '{opening}'");
                if place.line != self.here.line {
                    message += &format!(" on line {}", place.line);
                }
                return Err(self.error(self.here, message));
            }
            _ => {}
        }
        self.advance(1);
        Ok(kind)
    }

    /// The place of the last byte consumed.
    fn previous(&self) -> Place {
        Place { offset: self.here.offset - 1, ..self.here }
    }

    /// An error that points at the character at `place`.
    #[cold]
    fn error(&self, place: Place, message: impl Into<String>) -> TokenError {
        let line = self.source.text()[place.line_start..].split('\n').next().unwrap_or_default();
        let offset = crate::error::character_offset(line, place.col() + 1);
        let error = SyntaxError {
            kind: ErrorKind::Syntax,
            message: message.into(),
            line: place.line,
            offset,
            end_line: place.line,
            end_offset: offset,
            text: Some(line.to_owned()),
            last_statement: (0, 0),
        };
        TokenError { cause: Cause::Lexical, error: Box::new(error) }
    }

    /// An error that covers the current token up to the byte at `end`.
    #[cold]
    fn token_error(&self, end: usize, message: impl Into<String>) -> TokenError {
        let mut failure = self.error(self.start, message);
        failure.error.end_offset += (end - self.start.offset) as i32;
        failure
    }

    #[cold]
    fn layout_error(&self, kind: ErrorKind, message: impl Into<String>, place: Place, end_offset: i32) -> TokenError {
        let mut error = self.error(place, message).error;
        error.kind = kind;
        error.end_offset = end_offset;
        error.text = Some(crate::error::quoted_line(self.source.text(), place.line, self.here.line).to_owned());
        TokenError { cause: Cause::Layout, error }
    }

    #[cold]
    fn open_statement(&self) -> TokenError {
        let error = self.unclosed_bracket().unwrap_or_else(|| {
            self.layout_error(ErrorKind::Syntax, "unexpected EOF while parsing", self.previous(), -1).error
        });
        TokenError { cause: Cause::OpenStatement, error }
    }

    #[cold]
    fn invalid_character(&self, c: char) -> TokenError {
        let code = u32::from(c);
        let message = match unicode::is_printable(code) {
            true => format!("invalid character '{c}' (U+{code:04X})"),
            false => format!("invalid non-printable character U+{code:04X}"),
        };
        self.error(self.here, message)
    }
}
