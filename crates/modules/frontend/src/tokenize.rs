//! `_tokenize`: the tokenizer as an iterator over the lines that a function reads.

use krait_object::prelude::*;
use krait_syntax::tokenizer::{Cause, Extras, Kind, Source, Token, TokenError, Tokenizer};
use krait_syntax::{ErrorKind, Mode};
use krait_vm::compile::Request;

pub const MODULE: NativeModule = NativeModule {
    name: "_tokenize",
    doc: "The tokenizer that the compiler uses.",
    init: |module| module.add_class::<TokenizerIter>(),
};

/// The text so far, and where more comes from.
#[derive(Default)]
struct Lines {
    text: String,
    /// Set only while a token is being read, so that the collector need not look here.
    readline: Option<Obj>,
    encoding: Option<String>,
    /// The last line had no line break, and was given one.
    newline_is_implied: bool,
    is_exhausted: bool,
    failure: Option<Ref<BaseException>>,
}

impl Lines {
    fn next_line(&self) -> PyResult<Option<Obj>> {
        let Some(readline) = &self.readline else { return Ok(None) };
        let Some(line) = readline.call(&[]).catching(exc::StopIteration)? else { return Ok(None) };
        match &self.encoding {
            None if line.is_a::<Str>() => Ok(Some(line)),
            None => raise!(TypeError, "readline() returned a non-string object"),
            Some(encoding) if line.is_a::<Bytes>() => {
                Str::BUILTIN.call(&[&line, &Str::new(encoding), name!("replace")]).map(Some)
            }
            Some(_) => raise!(TypeError, "readline() returned a non-bytes object"),
        }
    }

    fn append_line(&mut self) -> PyResult<bool> {
        let Some(line) = self.next_line()? else { return Ok(false) };
        let line: &str = line.extract()?;
        if line.is_empty() {
            return Ok(false);
        }
        if line.contains('\0') {
            let place = ("<string>", self.text.matches('\n').count() + 1, 0, line.split('\0').next());
            return Err(exc::SyntaxError.raise(&[&Str::new("source code cannot contain null bytes"), &place.into_py()]));
        }
        if self.text.len() + line.len() >= i32::MAX as usize {
            raise!(OverflowError, "the source is longer than 2 GiB");
        }
        self.text.push_str(line);
        self.newline_is_implied = !line.ends_with('\n');
        self.text.extend(self.newline_is_implied.then_some('\n'));
        Ok(true)
    }
}

impl Source for Lines {
    fn text(&self) -> &str {
        &self.text
    }

    fn read_line(&mut self) -> bool {
        if !self.is_exhausted {
            let outcome = self.append_line().map_err(Raised::catch);
            self.is_exhausted = !matches!(outcome, Ok(true));
            self.failure = outcome.err();
        }
        !self.is_exhausted
    }
}

/// Turns offsets into columns of characters. Tokens come in order, so it counts each line only once.
#[derive(Default)]
struct Columns {
    line_start: usize,
    offset: usize,
    characters: usize,
}

impl Columns {
    fn at(&mut self, text: &str, line_start: usize, bytes: usize) -> isize {
        let offset = line_start + bytes;
        if line_start != self.line_start || offset < self.offset {
            *self = Columns { line_start, offset: line_start, characters: 0 };
        }
        let passed = text.as_bytes().get(self.offset..offset).unwrap_or_default();
        self.characters += passed.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        self.offset = offset;
        self.characters as isize
    }
}

struct State {
    tokenizer: Tokenizer<Lines>,
    with_trivia: bool,
    is_finished: bool,
    columns: Columns,
    /// The range of the last token's lines, and their text, which the next token is likely to share.
    quoted: (std::ops::Range<usize>, Ref<Str>),
}

impl State {
    fn next_token(&mut self, readline: Obj) -> PyResult<Token> {
        self.tokenizer.source_mut().readline = Some(readline);
        let token = self.tokenizer.next_token();
        self.tokenizer.source_mut().readline = None;
        if let Some(failure) = self.tokenizer.source_mut().failure.take() {
            return Err(krait_object::runtime::error::restore(failure));
        }
        let warnings = self.tokenizer.take_warnings();
        let (request, text) = (Request::new(name!("<string>"), Mode::Exec), self.tokenizer.source().text());
        request.conclude(Ok(()), &warnings, text)?;
        token.map_err(|failure| raise_failure(failure, &request, text))
    }

    /// The token's type, text, start, end and lines.
    fn describe(&mut self, token: Token) -> Obj {
        let (lines, Token { kind, span, .. }) = (self.tokenizer.source(), token);
        let text = lines.text();
        let is_last = kind == Kind::EndMarker || (kind == Kind::Dedent && lines.is_exhausted);
        if self.with_trivia && is_last {
            let place = (span.line + 1, 0);
            return (kind as u8, "", place, place, "").into_py();
        }
        let (start, shown_end) = (token.start as usize, text.len() - usize::from(lines.newline_is_implied));
        let line_start = start - span.col as usize;
        if self.quoted.0 != (line_start..shown_end) {
            self.quoted = (line_start..shown_end, Str::new(text.get(line_start..shown_end).unwrap_or_default()));
        }
        let column = self.columns.at(text, line_start, span.col as usize);
        let end = token.end as usize;
        let (end_line_start, end_bytes) = if span.end_line == span.line {
            (line_start, end - line_start)
        } else {
            let last_line = text[..end].rfind('\n').map_or(0, |newline| newline + 1);
            (last_line, end - last_line)
        };
        let end_column = self.columns.at(text, end_line_start, end_bytes);
        let (spelling, column, end_column) = match kind {
            Kind::Indent | Kind::Dedent | Kind::EndMarker if !self.with_trivia => ("", -1, -1),
            Kind::Newline if !self.with_trivia => {
                let comment = token.text(text).trim_end_matches(['\r', '\n']);
                (comment, column, column + comment.chars().count() as isize)
            }
            Kind::Newline | Kind::Nl if end > shown_end => ("", column, end_column),
            _ => (token.text(text), column, end_column),
        };
        let is_operator = (Kind::LParen as u8..Kind::Op as u8).contains(&(kind as u8));
        let kind = if self.with_trivia && is_operator { Kind::Op } else { kind };
        (kind as u8, spelling, (span.line, column), (span.end_line, end_column), &self.quoted.1).into_py()
    }
}

#[cold]
fn raise_failure(TokenError { cause, error }: TokenError, request: &Request, text: &str) -> Raised {
    let (last_number, last_line) = (text.lines().count(), text.lines().next_back().unwrap_or_default());
    let (class, message, offset, quoted) = match (cause, error.kind) {
        (Cause::Lexical | Cause::OpenString, _) => return request.raise(&error, text),
        (Cause::OpenStatement, _) => (exc::SyntaxError, "unexpected EOF in multi-line statement", 0, None),
        (Cause::Layout, kind) => {
            let class = match kind {
                ErrorKind::Tab => exc::TabError,
                ErrorKind::Indentation => exc::IndentationError,
                _ => exc::SyntaxError,
            };
            (class, error.message.as_str(), last_line.chars().count() + 1, Some(last_line))
        }
    };
    class.raise(&[&Str::new(message), &(request.filename, last_number, offset, quoted, (), ()).into_py()])
}

/// An iterator over the tokens of the lines that `readline` gives.
#[pyclass(name = "_tokenize.TokenizerIter", doc, gc)]
struct TokenizerIter {
    readline: Var,
    #[untraced]
    state: Guarded<State>,
}

#[pymethods]
impl TokenizerIter {
    #[sig(readline, /, *, extra_tokens, encoding = _)]
    fn __new__(_class: &Type, readline: Obj, with_trivia: bool, encoding: Option<&str>) -> Ref<TokenizerIter> {
        let lines = Lines { encoding: encoding.map(str::to_owned), ..Lines::default() };
        let tokenizer = Tokenizer::new(lines, if with_trivia { Extras::Trivia } else { Extras::None });
        let (columns, quoted) = (Columns::default(), (0..0, Str::empty()));
        let state = State { tokenizer, with_trivia, is_finished: false, columns, quoted };
        TokenizerIterFields { readline: Var::new(readline), state: Guarded::new(state) }.alloc()
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let mut state = self.state.write()?;
        if std::mem::replace(&mut state.is_finished, true) {
            return Ok(None);
        }
        let token = state.next_token(self.readline.get())?;
        state.is_finished = token.kind == Kind::EndMarker;
        Ok(Some(state.describe(token)))
    }
}
