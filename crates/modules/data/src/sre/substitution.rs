//! Replacing matches: `Pattern.sub` and its templates.

use std::ops::Range;

use krait_object::prelude::*;
use krait_object::runtime::error::reserve;
use krait_object::runtime::hooks::import_from;
use krait_object::types::str::Units;
use krait_object::with_units;
use krait_regex::Mode;

use super::found::Match;
use super::pattern::Pattern;
use super::subject::{Subject, Walk};

/// A `str` or `bytes` being put together from pieces.
pub struct Output {
    text: StrBuilder,
    /// Used instead of `text` for a subject of bytes.
    bytes: Option<Vec<u8>>,
    /// Counted for the message about a piece of the wrong type.
    pieces: usize,
}

impl Output {
    pub fn like(subject: &Subject) -> Output {
        Output { text: StrBuilder::new(), bytes: subject.is_bytes().then(Vec::new), pieces: 0 }
    }

    #[inline]
    fn push_part(&mut self, source: &Subject, range: Range<usize>) -> PyResult<()> {
        let range = source.clamp(range);
        self.pieces += usize::from(!range.is_empty());
        match (&mut self.bytes, source.units()) {
            (Some(bytes), Units::One(units)) => {
                reserve(bytes, range.len())?;
                bytes.extend_from_slice(&units[range]);
            }
            (_, units) => with_units!(units, |units| self.text.push_units(&units[range])),
        }
        Ok(())
    }

    fn push(&mut self, piece: &Object) -> PyResult<()> {
        match Subject::of(piece).ignoring_errors() {
            Some(source) if source.is_bytes() == self.bytes.is_some() => self.push_part(&source, 0..usize::MAX),
            _ => {
                let expected = if self.bytes.is_some() { "a bytes-like object" } else { "str instance" };
                raise!(TypeError, "sequence item {}: expected {expected}, {} found", self.pieces, piece.type_name())
            }
        }
    }

    pub fn finish(self) -> PyResult<Obj> {
        self.bytes.map_or_else(|| self.text.finish().map(Ref::into_obj), |bytes| Ok(bytes[..].into_py()))
    }
}

/// A literal, then any number of groups that each have a literal after them.
#[pyclass(name = "_sre.SRE_Template", gc)]
pub struct Template {
    first: Obj,
    rest: Vec<(usize, Obj)>,
}

#[pymethods]
impl Template {}

impl Template {
    pub fn new(items: &List) -> PyResult<Ref<Template>> {
        let invalid = || error!(TypeError, "invalid template");
        let items = items.snapshot()?;
        let (first, rest) = items.as_slice().split_first().ok_or_else(invalid)?;
        let (pairs, []) = rest.as_chunks::<2>() else { return Err(invalid()) };
        let read = |[group, literal]: &[&Object; 2]| {
            let group = group.downcast::<Int>().ok_or_else(|| error!(TypeError, "an integer is required"))?;
            Ok((group.to_primitive().ok_or_else(invalid)?, literal.to_obj()))
        };
        Ok(TemplateFields { first: first.to_obj(), rest: pairs.iter().map(read).collect::<PyResult<_>>()? }.alloc())
    }

    /// Have `re` parse a template. It caches them, so it gets a plain `str` or `bytes`.
    pub fn compile(pattern: &Pattern, source: &Object) -> PyResult<Ref<Template>> {
        let plain = Subject::of(source).ignoring_errors().map_or(source.to_obj(), |text| text.slice(0..usize::MAX));
        let compiled = import_from("re", "_compile_template")?.call(&[pattern, &plain])?;
        compiled.downcast_into().map_err(|other| {
            error!(RuntimeError, "the result of compiling a replacement string is {}", other.type_name())
        })
    }

    pub fn expand(
        &self,
        output: &mut Output,
        subject: &Subject,
        span: impl Fn(usize) -> Option<Range<usize>>,
    ) -> PyResult<()> {
        output.push(&self.first)?;
        self.rest.iter().try_for_each(|(group, literal)| {
            output.push_part(subject, span(*group).unwrap_or_default())?;
            output.push(literal)
        })
    }
}

/// Whether it is text without a backslash.
fn is_literal(replacement: &Object) -> bool {
    let has_no_escape = |text: Subject| with_units!(text.units(), |units| !units.contains(&0x5c));
    Subject::of(replacement).ignoring_errors().is_some_and(has_no_escape)
}

/// The new text, and the number of replacements. A `limit` of zero is none.
pub fn substitute(pattern: &Pattern, replacement: &Object, string: &Object, limit: isize) -> PyResult<(Obj, isize)> {
    let is_function = replacement.is_callable();
    let template = (!is_function && !is_literal(replacement)).then(|| Template::compile(pattern, replacement));
    let (template, subject) = (template.transpose()?, Subject::of(string)?);
    let mut walk = Walk::new(pattern, &subject, 0, isize::MAX)?;
    let (limits, mut output, mut copied, mut count) = (walk, Output::like(&subject), 0, 0);
    let mut replace = |found: &krait_regex::Match| {
        output.push_part(&subject, std::mem::replace(&mut copied, found.span.end)..found.span.start)?;
        match &template {
            Some(template) => template.expand(&mut output, &subject, |group| found.group(group)),
            None if is_function => {
                let piece = replacement.call(&[&Match::new(pattern, string, limits, found)])?;
                if piece.is_none() { Ok(()) } else { output.push(&piece) }
            }
            None => output.push(replacement),
        }
    };
    while (limit == 0 || count < limit) && walk.step(pattern, &subject, Mode::Search, &mut replace)?.is_some() {
        count += 1;
    }
    if count == 0 {
        return Ok((subject.slice(0..usize::MAX), 0));
    }
    output.push_part(&subject, copied..usize::MAX)?;
    Ok((output.finish()?, count))
}
