//! The loops that run a codec, and call the error handler wherever it gets stuck.

use std::ops::Range;

use krait_text::Unit;

use super::{Decoded, registry};
use crate::prelude::*;
use crate::runtime::error;
use crate::with_units;

/// Why a decoder stopped before the end.
pub(super) enum Fault {
    /// These bytes mean nothing, for this reason.
    Invalid(Range<usize>, &'static str),
    /// The bytes from here to the end are incomplete.
    Truncated(usize, &'static str),
    Raised(Raised),
}

impl From<Raised> for Fault {
    fn from(raised: Raised) -> Fault {
        Fault::Raised(raised)
    }
}

/// The exception that a handler receives. One serves for the whole input, since it holds a copy of that.
#[derive(Default)]
struct Report(Option<Obj>);

impl Report {
    fn update(&mut self, make: impl FnOnce() -> PyResult<Obj>, range: &Range<usize>, reason: &str) -> PyResult<Obj> {
        let Some(exception) = self.0.clone() else { return Ok(self.0.insert(make()?).clone()) };
        exception.setattr(name!("start"), &range.start.into_py())?;
        exception.setattr(name!("end"), &range.end.into_py())?;
        exception.setattr(name!("reason"), &reason.into_py())?;
        Ok(exception)
    }
}

fn new_error(class: Builtin, encoding: &str, input: &Object, range: &Range<usize>, reason: &str) -> PyResult<Obj> {
    class.call(&[&encoding.into_py(), input, &range.start.into_py(), &range.end.into_py(), &reason.into_py()])
}

pub(super) fn throw(exception: &Object) -> Raised {
    match exception.downcast::<BaseException>() {
        Some(exception) => error::throw(exception.to_ref()),
        None => error!(TypeError, "codec must pass exception instance"),
    }
}

/// The replacement and the position that the handler gives, or `None` if it gives something else.
fn consult(errors: &str, exception: &Object) -> PyResult<Option<(Obj, isize)>> {
    let answer = registry::error_handler(errors)?.call(&[exception])?;
    match answer.downcast::<Tuple>().map(Tuple::as_slice) {
        Some([replacement, position]) => Ok(Some((replacement.to_obj(), position.extract()?))),
        _ => Ok(None),
    }
}

fn resume_at(position: isize, length: usize) -> PyResult<usize> {
    let position = if position < 0 { position + length as isize } else { position };
    let valid = usize::try_from(position).ok().filter(|&position| position <= length);
    valid.ok_or_else(|| error!(IndexError, "position {position} from error handler out of bounds"))
}

/// Decodes the input from a position up to the end, or to a fault.
type Step<'a> = dyn FnMut(&[u8], usize, &mut StrBuilder) -> Result<(), Fault> + 'a;

pub(super) struct Decoding<'a> {
    pub encoding: &'static str,
    pub errors: &'a str,
    /// Whether no more input will come.
    pub is_final: bool,
}

impl Decoding<'_> {
    pub fn run(&self, data: &[u8], mut position: usize, step: &mut Step) -> PyResult<Decoded> {
        let (mut out, mut report) = (StrBuilder::new(), Report::default());
        // A handler may put other input into the exception.
        let mut substitute: Option<Ref<Bytes>> = None;
        loop {
            let data = substitute.as_ref().map_or(data, |bytes| bytes.as_slice());
            let (range, reason) = match step(data, position, &mut out) {
                Ok(()) => return Ok((out.finish()?, data.len())),
                Err(Fault::Truncated(start, _)) if !self.is_final => return Ok((out.finish()?, start)),
                Err(Fault::Truncated(start, reason)) => (start..data.len(), reason),
                Err(Fault::Invalid(range, reason)) => (range, reason),
                Err(Fault::Raised(raised)) => return Err(raised),
            };
            position = range.end;
            match (self.errors, &data[range.clone()]) {
                ("ignore", _) => {}
                ("replace", _) => out.push_char(char::REPLACEMENT_CHARACTER),
                ("surrogateescape", bytes) if bytes.len() <= 4 && bytes.iter().all(|byte| !byte.is_ascii()) => {
                    bytes.iter().for_each(|&byte| out.push_char(0xdc00 + u32::from(byte)));
                }
                _ => {
                    let make = || new_error(exc::UnicodeDecodeError, self.encoding, &Bytes::new(data), &range, reason);
                    let (input, next) = self.recover(&*report.update(make, &range, reason)?, &mut out)?;
                    (substitute, position) = (Some(input), next);
                }
            }
        }
    }

    fn recover(&self, exception: &Object, out: &mut StrBuilder) -> PyResult<(Ref<Bytes>, usize)> {
        let Some((replacement, position)) = consult(self.errors, exception)?.filter(|(text, _)| text.is_a::<Str>())
        else {
            raise!(TypeError, "decoding error handler must return (str, int) tuple");
        };
        out.push_str(replacement.extract()?);
        let input = super::handlers::attribute::<Bytes>(exception, name!("object"))?;
        let position = resume_at(position, input.len())?;
        Ok((input, position))
    }
}

pub(super) struct Encoding<'a> {
    pub encoding: &'static str,
    pub errors: &'a str,
    pub reason: &'static str,
    /// The output is a whole number of units of this size.
    pub unit: usize,
    /// Whether a handler's text must be ASCII.
    pub is_utf: bool,
}

impl Encoding<'_> {
    /// `put` appends one character's bytes, or says that it has none.
    #[inline]
    pub fn run(
        &self,
        text: &Str,
        mut out: Vec<u8>,
        put: impl Fn(u32, &mut Vec<u8>) -> PyResult<bool>,
    ) -> PyResult<Vec<u8>> {
        error::reserve(&mut out, text.len() * self.unit + text.len() / 4)?;
        let (mut position, mut report) = (0, Report::default());
        loop {
            with_units!(text.units(), |units| while position < units.len() && put(units[position].code(), &mut out)? {
                position += 1;
            });
            if position == text.len() {
                return Ok(out);
            }
            position = self.recover(text, position, &mut report, &mut out, &put)?;
        }
    }

    /// Deal with the run of characters that starts at `start`, and return where to go on.
    #[cold]
    fn recover(
        &self,
        text: &Str,
        start: usize,
        report: &mut Report,
        out: &mut Vec<u8>,
        put: &dyn Fn(u32, &mut Vec<u8>) -> PyResult<bool>,
    ) -> PyResult<usize> {
        let mut range = start..start + 1;
        while let Some(code) = text.char_at(range.end)
            && self.unit == 1
            && !put(code, &mut Vec::new())?
        {
            range.end += 1;
        }
        if self.errors == "surrogateescape" && self.unit == 1 {
            while let Some(code @ 0xdc80..=0xdcff) = text.char_at(range.start).filter(|_| !range.is_empty()) {
                out.push(code as u8);
                range.start += 1;
            }
        }
        if self.errors == "ignore" || range.is_empty() {
            return Ok(range.end);
        }
        let make = || new_error(exc::UnicodeEncodeError, self.encoding, text, &range, self.reason);
        let exception = report.update(make, &range, self.reason)?;
        let answer = consult(self.errors, &exception)?.filter(|(text, _)| text.is_a::<Str>() || text.is_a::<Bytes>());
        let Some((replacement, position)) = answer else {
            raise!(TypeError, "encoding error handler must return (str/bytes, int) tuple");
        };
        let position = resume_at(position, text.len())?;
        let mut is_usable = true;
        if let Some(bytes) = replacement.downcast::<Bytes>() {
            is_usable = bytes.len() % self.unit == 0;
            out.extend_from_slice(bytes.as_slice());
        }
        for code in replacement.downcast::<Str>().into_iter().flat_map(Str::chars) {
            is_usable = is_usable && (code < 0x80 || !self.is_utf) && put(code, out)?;
        }
        if is_usable { Ok(position) } else { Err(throw(&*report.update(make, &range, self.reason)?)) }
    }
}
