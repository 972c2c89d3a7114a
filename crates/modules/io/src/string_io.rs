//! `StringIO`.

use std::cell::Cell;

use krait_object::heap::lifecycle;
use krait_object::prelude::*;
use krait_object::runtime::error;
use krait_object::types::str::{Unit, Units};
use krait_object::with_units;

use crate::base::{Limit, TextIoBase, restore_attributes, saved_attributes};
use crate::text::newline::{Newline, Tracker};

/// The text, in the cheapest form that allows what has been done to it.
enum Content {
    Unchanged(Ref<Str>),
    Appended(Box<StrBuilder>),
    Edited(Vec<u32>),
}

impl Content {
    #[inline]
    fn units(&self) -> Units<'_> {
        match self {
            Content::Unchanged(text) => text.units(),
            Content::Appended(builder) => builder.units(),
            Content::Edited(codes) => Units::Four(codes),
        }
    }

    #[inline]
    fn len(&self) -> usize {
        with_units!(self.units(), |units| units.len())
    }

    fn keep_first(&mut self, len: usize) {
        if let Content::Edited(codes) = self {
            return codes.truncate(len);
        }
        let mut builder = Box::new(StrBuilder::new());
        with_units!(self.units(), |units| builder.push_units(&units[..len]));
        *self = Content::Appended(builder);
    }

    #[inline]
    fn write(&mut self, start: usize, text: &Str) -> PyResult<()> {
        let len = self.len();
        match self {
            Content::Appended(builder) if start == len => {
                builder.push_str(text);
                return builder.check();
            }
            Content::Edited(codes) => {
                let end = start + text.len();
                error::reserve(codes, end.saturating_sub(len))?;
                codes.resize(end.max(len), 0);
                with_units!(text.units(), |units| krait_text::copy_units(units, &mut codes[start..]));
                return Ok(());
            }
            _ if start == len => self.keep_first(len),
            _ => {
                *self =
                    Content::Edited(with_units!(self.units(), |units| units.iter().map(|unit| unit.code()).collect()))
            }
        }
        self.write(start, text)
    }
}

struct State {
    /// `None` once closed.
    content: Option<Content>,
    newline: Newline,
    tracker: Option<Tracker>,
}

/// A stream of text in memory.
#[pyclass(name = "_io.StringIO", doc, base = TextIoBase, subclassable, gc)]
#[derive(Default)]
pub struct StringIo {
    /// `None` until initialised. It holds only plain strings, which cannot be part of a cycle.
    #[untraced]
    state: Guarded<Option<State>>,
    position: Cell<usize>,
}

impl State {
    #[inline]
    fn translate(&self, text: &Str) -> PyResult<Ref<Str>> {
        match &self.tracker {
            Some(tracker) => tracker.feed(text.to_exact(), true),
            None => self.newline.outgoing(&text.to_exact()),
        }
    }

    #[inline]
    fn content(&mut self) -> PyResult<&mut Content> {
        self.content.as_mut().ok_or_else(|| error!(ValueError, "I/O operation on closed file"))
    }
}

impl StringIo {
    #[inline]
    fn with_state<T>(&self, act: impl FnOnce(&mut State) -> PyResult<T>) -> PyResult<T> {
        match &mut *self.state.write()? {
            Some(state) => act(state),
            None => raise!(ValueError, "I/O operation on uninitialized object"),
        }
    }

    fn length(&self) -> PyResult<usize> {
        self.with_state(|state| Ok(state.content()?.len()))
    }

    fn take(&self, limit: Limit, one_line: bool) -> PyResult<Ref<Str>> {
        self.with_state(|state| {
            let newline = state.newline;
            with_units!(state.content()?.units(), |units| {
                let rest = units.get(self.position.get()..).unwrap_or_default();
                let rest = &rest[..limit.0.min(rest.len())];
                let length = one_line.then(|| newline.line_length(rest)).flatten().unwrap_or(rest.len());
                self.position.update(|position| position + length);
                Ok(Str::from_units(&rest[..length]))
            })
        })
    }
}

#[pymethods]
impl StringIo {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<StringIo>> {
        let stream = StringIoFields::default().alloc_as(class)?;
        if stream.is_exactly::<StringIo>() {
            lifecycle::skip_finalizer(&stream);
        }
        Ok(stream)
    }

    #[sig(initial_value = None, newline = _)]
    fn __init__(&self, initial_value: Option<&Object>, newline: Option<&Object>) -> PyResult<()> {
        let given = newline.unwrap_or(name!("\n"));
        let newline = match given.downcast::<Str>().map(|name| Newline::named(&name.to_lossy())) {
            Some(Some(newline)) => newline,
            Some(None) => raise!(ValueError, "illegal newline value: {}", given.repr()?),
            None if given.is_none() => Newline::Translated,
            None => raise!(TypeError, "newline must be str or None, not {}", given.type_name()),
        };
        let initial = initial_value.unwrap_or(name!(""));
        let Some(initial) = initial.downcast::<Str>() else {
            raise!(TypeError, "initial_value must be str or None, not {}", initial.type_name());
        };
        let mut state = State { content: None, newline, tracker: newline.tracker() };
        state.content = Some(Content::Unchanged(state.translate(initial)?));
        *self.state.write()? = Some(state);
        self.position.set(0);
        Ok(())
    }

    fn __next__(&self) -> PyResult<Option<Ref<Str>>> {
        let line = match self.is_exactly::<StringIo>() {
            true => self.take(Limit::NONE, true)?,
            false => self.call_method(name!("readline"), &[])?.downcast_into().map_err(|other| {
                error!(OSError, "readline() should have returned a str object, not '{}'", other.type_name())
            })?,
        };
        Ok((!line.is_empty()).then_some(line))
    }

    fn __getstate__(&self) -> PyResult<Obj> {
        let newline = self.with_state(|state| Ok(state.newline.name()))?;
        Ok((self.getvalue()?, newline, self.position.get(), saved_attributes(self)?).into_py())
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        if self.state.read()?.is_some() {
            self.length()?;
        }
        let Some([text, newline, position, attributes, ..]) = state.downcast::<Tuple>().map(Tuple::as_slice) else {
            raise!(
                TypeError,
                "{}.__setstate__ argument should be 4-tuple, got {}",
                self.type_name(),
                state.type_name()
            );
        };
        self.__init__(Some(*text).filter(|text| !text.is_none()), Some(newline))?;
        // The saved text has been translated already.
        if let Some(text) = text.downcast::<Str>() {
            self.with_state(|state| state.content().map(|content| *content = Content::Unchanged(text.to_exact())))?;
        }
        if !position.is_a::<Int>() {
            raise!(TypeError, "third item of state must be an integer, got {}", position.type_name());
        }
        let position = usize::try_from(position.extract::<isize>()?);
        self.position.set(position.map_err(|_| error!(ValueError, "position value cannot be negative"))?);
        restore_attributes(self, attributes, "fourth")
    }

    /// Return the whole text.
    fn getvalue(&self) -> PyResult<Ref<Str>> {
        self.with_state(|state| match state.content()? {
            Content::Unchanged(text) => Ok(text.clone()),
            Content::Appended(builder) => builder.finish(),
            Content::Edited(codes) => Ok(Str::from_units(codes)),
        })
    }

    /// Read `size` characters, or everything.
    #[sig(size = Limit::NONE, /)]
    fn read(&self, size: Limit) -> PyResult<Ref<Str>> {
        self.take(size, false)
    }

    /// Read one line, or `size` characters of it.
    #[sig(size = Limit::NONE, /)]
    fn readline(&self, size: Limit) -> PyResult<Ref<Str>> {
        self.take(size, true)
    }

    /// Write `s`, and return its length.
    fn write(&self, s: &Object) -> PyResult<usize> {
        let Some(text) = s.downcast::<Str>() else {
            raise!(TypeError, "string argument expected, got '{}'", s.type_name())
        };
        self.with_state(|state| {
            let translated = state.translate(text)?;
            let content = state.content()?;
            if !translated.is_empty() {
                content.write(self.position.get(), &translated)?;
            }
            self.position.update(|position| position + translated.len());
            Ok(text.len())
        })
    }

    /// Move to `pos`, or with `seek(0, 2)` to the end; return the new position.
    #[sig(pos, whence = 0, /)]
    fn seek(&self, pos: isize, whence: i32) -> PyResult<usize> {
        let end = self.length()?;
        self.position.set(match (whence, pos) {
            (0, ..0) => raise!(ValueError, "Negative seek position {pos}"),
            (0, _) => pos as usize,
            (1, 0) => self.position.get(),
            (2, 0) => end,
            (1 | 2, _) => raise!(OSError, "Can't do nonzero cur-relative seeks"),
            _ => raise!(ValueError, "Invalid whence ({whence}, should be 0, 1 or 2)"),
        });
        Ok(self.position.get())
    }

    /// Return the current position.
    fn tell(&self) -> PyResult<usize> {
        self.length().map(|_| self.position.get())
    }

    /// Cut the text to `pos` characters, by default at the current position.
    #[sig(pos = None, /)]
    fn truncate(&self, pos: Option<isize>) -> PyResult<usize> {
        let size = match pos {
            Some(size @ ..0) => raise!(ValueError, "Negative size value {size}"),
            size => size.map_or(self.position.get(), isize::unsigned_abs),
        };
        if size < self.length()? {
            self.with_state(|state| state.content().map(|content| content.keep_first(size)))?;
        }
        Ok(size)
    }

    /// Give up the text.
    fn close(&self) -> PyResult<()> {
        if let Some(state) = &mut *self.state.write()? {
            state.content = None;
        }
        Ok(())
    }

    /// Return True.
    fn readable(&self) -> PyResult<bool> {
        self.length().map(|_| true)
    }

    /// Return True.
    fn writable(&self) -> PyResult<bool> {
        self.readable()
    }

    /// Return True.
    fn seekable(&self) -> PyResult<bool> {
        self.readable()
    }

    #[getter]
    fn closed(&self) -> PyResult<bool> {
        self.with_state(|state| Ok(state.content.is_none()))
    }

    #[getter]
    fn line_buffering(&self) -> PyResult<bool> {
        self.length().map(|_| false)
    }

    #[getter]
    fn newlines(&self) -> PyResult<Option<Obj>> {
        self.length()?;
        self.with_state(|state| Ok(state.tracker.as_ref().map(Tracker::report)))
    }
}
