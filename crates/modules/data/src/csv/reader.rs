//! Splitting lines into rows of fields.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::with_units;
use krait_text::Unit;

use super::dialect::{Dialect, Quoting};
use super::{FIELD_LIMIT, failure};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    RowStart,
    FieldStart,
    Plain,
    /// In a plain field, where an escaped line break means that the end of this line is not the row's.
    AfterEscapedBreak,
    Escaped,
    Quoted,
    EscapedInQuotes,
    AfterQuote,
    LineBreak,
}

/// A row that is being read.
struct Row<'a> {
    dialect: &'a Dialect,
    /// The quote character, if it has that meaning.
    quote: Option<u32>,
    state: State,
    fields: Ref<List>,
    field: StrBuilder,
    was_quoted: bool,
}

fn is_break(code: u32) -> bool {
    matches!(code, 0x0a | 0x0d)
}

fn check_length(length: usize) -> PyResult<()> {
    if length > FIELD_LIMIT.get().max(0) as usize {
        return Err(failure(format_args!("field larger than field limit ({})", FIELD_LIMIT.get())));
    }
    Ok(())
}

impl Row<'_> {
    fn add(&mut self, code: u32, next: State) -> PyResult<State> {
        self.field.push_char(code);
        check_length(self.field.len()).map(|()| next)
    }

    fn save(&mut self, text: Ref<Str>) -> PyResult<()> {
        let (style, was_quoted) = (self.dialect.style, std::mem::take(&mut self.was_quoted));
        match style {
            _ if was_quoted => self.fields.push(text),
            _ if text.is_empty() => self.fields.push((!style.has_nulls()).then_some(text)),
            Quoting::NonNumeric | Quoting::Strings => self.fields.push(text.to_float()?),
            _ => self.fields.push(text),
        }
    }

    fn end_field(&mut self, next: State) -> PyResult<State> {
        let text = std::mem::take(&mut self.field).finish()?;
        self.save(text).map(|()| next)
    }

    fn after(&mut self, code: u32) -> PyResult<State> {
        let dialect = self.dialect;
        let (is_quote, is_escape) = (Some(code) == self.quote, Some(code) == dialect.escape);
        Ok(match self.state {
            State::RowStart | State::LineBreak if is_break(code) => State::LineBreak,
            State::LineBreak => {
                let advice = "do you need to open the file with newline=''?";
                return Err(failure(format_args!("new-line character seen in unquoted field - {advice}")));
            }
            State::Escaped => self.add(code, if is_break(code) { State::AfterEscapedBreak } else { State::Plain })?,
            State::Quoted if is_escape => State::EscapedInQuotes,
            State::Quoted if is_quote && dialect.doublequote => State::AfterQuote,
            State::Quoted if is_quote => State::Plain,
            State::Quoted | State::EscapedInQuotes => self.add(code, State::Quoted)?,
            State::AfterQuote if is_quote => self.add(code, State::Quoted)?,
            State::RowStart | State::FieldStart if is_quote => {
                self.was_quoted = true;
                State::Quoted
            }
            State::RowStart | State::FieldStart if code == 0x20 && dialect.skipinitialspace => State::FieldStart,
            _ if is_break(code) => self.end_field(State::LineBreak)?,
            _ if code == dialect.separator => self.end_field(State::FieldStart)?,
            State::AfterQuote if dialect.strict => {
                let (separator, quote) = (Str::from_char(dialect.separator), Str::from_char(self.quote.unwrap_or(0)));
                return Err(failure(format_args!("'{separator}' expected after '{quote}'")));
            }
            State::AfterQuote => self.add(code, State::Plain)?,
            _ if is_escape => State::Escaped,
            State::AfterEscapedBreak => self.add(code, State::AfterEscapedBreak)?,
            _ => self.add(code, State::Plain)?,
        })
    }

    /// Take, in one step, the characters at the start of `text` that need no decision. Gives their number.
    fn take_run<U: Unit>(&mut self, text: &[U]) -> PyResult<usize> {
        let (dialect, quote) = (self.dialect, self.quote);
        let is_mark = |code: u32| Some(code) == quote || Some(code) == dialect.escape;
        match self.state {
            State::Quoted => {
                let count = text.iter().position(|unit| is_mark(unit.code())).unwrap_or(text.len());
                self.field.push_units(&text[..count]);
                check_length(self.field.len()).map(|()| count)
            }
            State::RowStart | State::FieldStart if !dialect.skipinitialspace => {
                let ends = |code: u32| code == dialect.separator || is_break(code) || is_mark(code);
                let Some(count @ 1..) = text.iter().position(|unit| ends(unit.code())) else { return Ok(0) };
                if is_mark(text[count].code()) {
                    return Ok(0);
                }
                check_length(count)?;
                self.save(Str::from_units(&text[..count]))?;
                self.state = if is_break(text[count].code()) { State::LineBreak } else { State::FieldStart };
                Ok(count + 1)
            }
            _ => Ok(0),
        }
    }

    fn take_line<U: Unit>(&mut self, mut text: &[U]) -> PyResult<()> {
        while let Some(first) = text.first() {
            let taken = self.take_run(text)?;
            if taken == 0 {
                self.state = self.after(first.code())?;
            }
            text = &text[taken.max(1)..];
        }
        self.state = match self.state {
            State::RowStart | State::LineBreak => State::RowStart,
            State::FieldStart | State::Plain | State::AfterQuote => self.end_field(State::RowStart)?,
            State::Escaped => self.add('\n'.into(), State::Plain)?,
            State::EscapedInQuotes => self.add('\n'.into(), State::Quoted)?,
            State::Quoted | State::AfterEscapedBreak => self.state,
        };
        Ok(())
    }
}

/// An iterator over the rows of CSV text.
#[pyclass(name = "_csv.reader", doc, gc)]
pub struct Reader {
    lines: Obj,
    #[get]
    dialect: Ref<Dialect>,
    count: Cell<usize>,
}

impl Reader {
    pub fn new(lines: Obj, dialect: Ref<Dialect>) -> Ref<Reader> {
        ReaderFields { lines, dialect, count: Cell::new(0) }.alloc()
    }
}

#[pymethods]
impl Reader {
    #[getter]
    fn line_num(&self) -> usize {
        self.count.get()
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Ref<List>>> {
        let (dialect, fields, field) = (&*self.dialect, List::new(), StrBuilder::new());
        let quote = dialect.quote.filter(|_| dialect.style != Quoting::Never);
        let mut row = Row { dialect, quote, state: State::RowStart, fields, field, was_quoted: false };
        while let Some(line) = self.lines.next_item()? {
            let Some(line) = line.downcast::<Str>() else {
                let (found, advice) = (line.type_name(), "the file should be opened in text mode");
                return Err(failure(format_args!("iterator should return strings, not {found} ({advice})")));
            };
            self.count.update(|count| count + 1);
            with_units!(line.units(), |text| row.take_line(text))?;
            if row.state == State::RowStart {
                return Ok(Some(row.fields));
            }
        }
        if row.field.is_empty() && row.state != State::Quoted {
            return Ok(None);
        }
        if dialect.strict {
            return Err(failure("unexpected end of data"));
        }
        row.end_field(State::RowStart).map(|_| Some(row.fields))
    }
}
