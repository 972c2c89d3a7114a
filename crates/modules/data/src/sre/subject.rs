//! The text that a pattern is matched against, and a walk over its matches.

use std::cell::Cell;
use std::ops::Range;

use krait_object::prelude::*;
use krait_object::runtime::error::no_memory;
use krait_object::runtime::hooks::check_signals;
use krait_object::types::buffer::Buffer;
use krait_object::types::str::Units;
use krait_object::with_units;
use krait_regex::{Host, MatchError, Matcher, Mode, Request};

use super::pattern::Pattern;

pub enum Subject<'a> {
    Text(&'a Str),
    Bytes(&'a Bytes),
    Buffer(Buffer),
}

impl Subject<'_> {
    #[inline]
    pub fn of(object: &Object) -> PyResult<Subject<'_>> {
        match (object.downcast(), object.downcast_exact()) {
            (Some(text), _) => Ok(Subject::Text(text)),
            (_, Some(bytes)) => Ok(Subject::Bytes(bytes)),
            _ => (object.buffer().ignoring_errors().map(Subject::Buffer))
                .ok_or_else(|| error!(TypeError, "expected string or bytes-like object, got '{}'", object.type_name())),
        }
    }

    pub fn is_bytes(&self) -> bool {
        !matches!(self, Subject::Text(_))
    }

    #[inline]
    pub fn units(&self) -> Units<'_> {
        match self {
            Subject::Text(text) => text.units(),
            Subject::Bytes(bytes) => Units::One(bytes.as_slice()),
            Subject::Buffer(buffer) => Units::One(buffer),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        with_units!(self.units(), |units| units.len())
    }

    /// The part of `range` that exists: a buffer may have shrunk since it was matched.
    #[inline]
    pub fn clamp(&self, range: Range<usize>) -> Range<usize> {
        let end = range.end.min(self.len());
        range.start.min(end)..end
    }

    /// A part, as `str` or `bytes`.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Obj {
        let range = self.clamp(range);
        match self {
            Subject::Text(text) => text.slice(range).into_obj(),
            Subject::Bytes(bytes) if range.len() == bytes.len() => bytes.to_obj(),
            Subject::Bytes(bytes) => bytes.as_slice()[range].into_py(),
            Subject::Buffer(buffer) => buffer[range].into_py(),
        }
    }
}

struct Interpreter;

impl Host for Interpreter {
    fn interrupted(&self) -> bool {
        check_signals().is_err()
    }

    fn locale_lower(&self, byte: u8) -> u8 {
        // SAFETY: it accepts any byte.
        unsafe { libc::tolower(byte.into()) as u8 }
    }

    fn locale_upper(&self, byte: u8) -> u8 {
        // SAFETY: it accepts any byte.
        unsafe { libc::toupper(byte.into()) as u8 }
    }

    fn locale_is_alphanumeric(&self, byte: u8) -> bool {
        // SAFETY: it accepts any byte.
        unsafe { libc::isalnum(byte.into()) != 0 }
    }
}

/// Working memory, kept between matches. A match inside a signal handler makes its own.
static SPARE: Global<Cell<Option<Box<Matcher>>>> = Global(Cell::new(None));

/// Where the next match may be.
#[derive(Clone, Copy)]
pub struct Walk {
    pub pos: usize,
    pub endpos: usize,
    next: usize,
    follows_empty_match: bool,
}

impl Walk {
    /// Check that the pattern suits the subject, and cut the limits to its length.
    #[inline]
    pub fn new(pattern: &Pattern, subject: &Subject, pos: isize, endpos: isize) -> PyResult<Walk> {
        match (pattern.is_bytes, subject.is_bytes()) {
            (Some(false), true) => raise!(TypeError, "cannot use a string pattern on a bytes-like object"),
            (Some(true), false) => raise!(TypeError, "cannot use a bytes pattern on a string-like object"),
            _ => {}
        }
        let [pos, endpos] = [pos, endpos].map(|limit| subject.len().min(limit.max(0) as usize));
        Ok(Walk { pos, endpos, next: pos, follows_empty_match: false })
    }

    /// Find the next match, and give what `read` makes of it.
    #[inline]
    pub fn step<T>(
        &mut self,
        pattern: &Pattern,
        subject: &Subject,
        mode: Mode,
        read: impl FnOnce(&krait_regex::Match) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        let request = Request { mode, pos: self.next, endpos: self.endpos, must_advance: self.follows_empty_match };
        let mut matcher = SPARE.take().unwrap_or_default();
        let result = match run(&mut matcher, pattern, subject, request) {
            Ok(Some(found)) => {
                (self.next, self.follows_empty_match) = (found.span.end, found.span.is_empty());
                read(&found).map(Some)
            }
            Ok(None) => Ok(None),
            Err(MatchError::Interrupted) => Err(Raised::assume()),
            Err(MatchError::OutOfMemory) => Err(no_memory()),
        };
        SPARE.set(Some(matcher));
        result
    }
}

fn run<'a>(
    matcher: &'a mut Matcher,
    pattern: &Pattern,
    subject: &Subject,
    request: Request,
) -> Result<Option<krait_regex::Match<'a>>, MatchError> {
    with_units!(subject.units(), |units| matcher.run(&pattern.program, units, request, &Interpreter))
}
