//! `str.format`, `str.format_map` and `str.__format__`.

use std::ops::Range;

use krait_numeric::Error;
use krait_numeric::format::Spec;
use krait_text::unicode;

use super::template::{Accessor, Parser};
use crate::prelude::*;
use crate::with_units;

/// A spec may have placeholders, but theirs may not.
const DEEPEST_NESTING: u32 = 2;

#[derive(Clone, Copy)]
enum Source<'a> {
    Arguments(Args<'a>),
    Mapping(&'a Object),
}

#[derive(Clone, Copy)]
enum Numbering {
    Undecided,
    Manual,
    /// Holds the next number.
    Automatic(usize),
}

struct Formatter<'a> {
    template: &'a Str,
    source: Source<'a>,
    numbering: Numbering,
}

impl Formatter<'_> {
    fn expand(&mut self, part: Range<usize>, depth: u32) -> PyResult<Ref<Str>> {
        if depth > DEEPEST_NESTING {
            raise!(ValueError, "Max string recursion exceeded");
        }
        let (mut parser, mut out) = (Parser::new(self.template, part), StrBuilder::new());
        while let Some((literal, field)) = parser.segment()? {
            with_units!(self.template.units(), |units| out.push_units(&units[literal]));
            let Some(field) = field else { continue };
            let mut value = self.value(field.name)?;
            if let Some(conversion) = field.conversion {
                value = convert(&value, conversion)?.into_obj();
            }
            let spec = match field.is_nested {
                true => self.expand(field.spec, depth + 1)?,
                false => self.template.slice(field.spec),
            };
            out.push_str(&*value.format(&spec)?);
        }
        out.finish()
    }

    fn value(&mut self, name: Range<usize>) -> PyResult<Obj> {
        let mut parser = Parser::new(self.template, name);
        let argument = parser.argument();
        let mut value = match parser.number(argument.clone())? {
            None if !argument.is_empty() => self.named(&self.template.slice(argument))?,
            number => self.positional(number)?,
        };
        while let Some(accessor) = parser.accessor()? {
            value = match accessor {
                Accessor::Attribute(name) => value.getattr(&self.template.slice(name).intern())?,
                Accessor::Item(key) => value.get_item(&*parser.key(key)?)?,
            };
        }
        Ok(value)
    }

    fn named(&self, name: &Str) -> PyResult<Obj> {
        match self.source {
            Source::Mapping(mapping) => mapping.get_item(name),
            Source::Arguments(args) => match args.keywords().find(|(keyword, _)| *keyword == name) {
                Some((_, value)) => Ok(value.to_obj()),
                None => Err(exc::KeyError.raise(&[name])),
            },
        }
    }

    fn positional(&mut self, number: Option<usize>) -> PyResult<Obj> {
        const MANUAL: &str = "manual field specification";
        const AUTOMATIC: &str = "automatic field numbering";
        let index;
        (index, self.numbering) = match (number, self.numbering) {
            (Some(_), Numbering::Automatic(_)) => raise!(ValueError, "cannot switch from {AUTOMATIC} to {MANUAL}"),
            (None, Numbering::Manual) => raise!(ValueError, "cannot switch from {MANUAL} to {AUTOMATIC}"),
            (Some(index), _) => (index, Numbering::Manual),
            (None, Numbering::Undecided) => (0, Numbering::Automatic(1)),
            (None, Numbering::Automatic(next)) => (next, Numbering::Automatic(next + 1)),
        };
        let Source::Arguments(args) = self.source else {
            raise!(ValueError, "Format string contains positional fields");
        };
        let value = args.positional().get(index).map(|value| value.to_obj());
        value.ok_or_else(|| error!(IndexError, "Replacement index {index} out of range for positional args tuple"))
    }
}

fn convert(value: &Object, conversion: u32) -> PyResult<Ref<Str>> {
    match char::from_u32(conversion) {
        Some('r') => value.repr(),
        Some('s') => value.str(),
        Some('a') => value.ascii(),
        Some(letter @ '!'..='~') => raise!(ValueError, "Unknown conversion specifier {letter}"),
        _ => raise!(ValueError, "Unknown conversion specifier \\x{conversion:x}"),
    }
}

fn fill_in(template: &Str, source: Source) -> PyResult<Ref<Str>> {
    Formatter { template, source, numbering: Numbering::Undecided }.expand(0..template.len(), 1)
}

pub(super) fn with_arguments(template: &Str, args: Args) -> PyResult<Ref<Str>> {
    fill_in(template, Source::Arguments(args))
}

pub(super) fn with_mapping(template: &Str, mapping: &Object) -> PyResult<Ref<Str>> {
    fill_in(template, Source::Mapping(mapping))
}

pub(super) fn by_spec(text: &Str, spec: &Str) -> PyResult<Ref<Str>> {
    if spec.is_empty() {
        return text.str();
    }
    let parsed = with_units!(spec.units(), |units| Spec::parse_for_str(units, unicode::decimal));
    let spec = parsed.map_err(|fault| match fault {
        Error::InvalidSpec => error!(ValueError, "{fault} '{spec}' for object of type '{}'", text.type_name()),
        Error::UnknownFormatCode(_) => error!(ValueError, "{fault} for object of type '{}'", text.type_name()),
        _ => error!(ValueError, "{fault}"),
    })?;
    if spec.width <= text.len() && spec.precision.is_none_or(|precision| precision >= text.len()) {
        return Ok(text.to_exact());
    }
    let mut out = StrBuilder::new();
    out.push_aligned(text, &spec);
    out.finish()
}

impl StrBuilder {
    /// Add `text`, cut to the spec's precision and padded to its width.
    #[inline]
    pub(crate) fn push_aligned(&mut self, text: &Str, spec: &Spec) {
        if spec.width == 0 && spec.precision.is_none() {
            return self.push_str(text);
        }
        let len = text.len().min(spec.precision.unwrap_or(usize::MAX));
        let (before, after) = spec.padding(len);
        self.push_repeated(spec.fill, before);
        with_units!(text.units(), |units| self.push_units(&units[..len]));
        self.push_repeated(spec.fill, after);
    }
}
