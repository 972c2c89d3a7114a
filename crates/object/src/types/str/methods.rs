//! The methods that `str` does not share with bytes.

use std::cmp::Ordering;
use std::ops::Range;

use krait_text::{Conversion, Predicate, Unicode};

use super::{Unit, Units, convert, format, translate};
use crate::prelude::*;
use crate::types::text::iterators::{AsciiIterator, StrIterator};
use crate::types::text::{self, Text, UnitsMut};
use crate::{codecs, with_units};

impl Text for Str {
    type Class = Unicode;
    type Content<'a> = &'a Str;
    type Operand<'a> = &'a Str;
    const OUT_OF_RANGE: &str = "string index out of range";

    #[inline(always)]
    fn content(&self) -> &Str {
        self
    }

    #[inline]
    fn piece(&self, range: Range<usize>) -> PyResult<Ref<Str>> {
        Ok(self.slice(range))
    }

    #[inline]
    fn construct(len: usize, max_char: u32, fill: impl FnOnce(UnitsMut)) -> PyResult<Ref<Str>> {
        use std::slice::from_raw_parts_mut;
        // SAFETY: the characters start as zeros, nothing else refers to them, and this method's contract gives the width.
        let text = unsafe {
            let text = Str::uninitialized(len, max_char)?;
            text.data().write_bytes(0, len * text.width());
            fill(match text.width() {
                1 => UnitsMut::One(from_raw_parts_mut(text.data(), len)),
                2 => UnitsMut::Two(from_raw_parts_mut(text.data().cast(), len)),
                _ => UnitsMut::Four(from_raw_parts_mut(text.data().cast(), len)),
            });
            text
        };
        Ok(if len > 1 { text } else { text.char_at(0).map_or_else(Str::empty, Str::from_char) })
    }

    fn from_codes<U: Unit>(units: &[U]) -> PyResult<Ref<Str>> {
        Ok(Str::from_units(units))
    }

    fn from_builder(builder: &StrBuilder) -> PyResult<Ref<Str>> {
        builder.finish()
    }

    #[inline(always)]
    fn item(code: u32) -> Obj {
        Str::from_char(code).into_obj()
    }

    fn fill_character(object: &Object, _method: &str) -> PyResult<u32> {
        let Some(fill) = object.downcast::<Str>() else {
            raise!(TypeError, "The fill character must be a unicode character, not {}", object.type_name());
        };
        let code = fill.char_at(0).filter(|_| fill.len() == 1);
        code.ok_or_else(|| error!(TypeError, "The fill character must be exactly one character long"))
    }
}

impl Str {
    /// The order of the code points.
    #[inline]
    pub fn order(&self, other: &Str) -> Ordering {
        match (self.units(), other.units()) {
            (Units::One(ours), Units::One(theirs)) => ours.cmp(theirs),
            (ours, theirs) => with_units!(ours, |ours| with_units!(theirs, |theirs| {
                ours.iter().map(|unit| unit.code()).cmp(theirs.iter().map(|unit| unit.code()))
            })),
        }
    }

    /// `needle in self`.
    #[inline]
    pub fn has_substring(&self, needle: &Str) -> bool {
        text::contains(self, &needle)
    }

    /// `self.join(parts)`. No Python code runs before it has finished with `parts`.
    pub fn join_slice(&self, parts: &[&Object]) -> PyResult<Ref<Str>> {
        let mut len = self.len().saturating_mul(parts.len().saturating_sub(1));
        let mut max_char = if parts.len() > 1 { self.max_char() } else { 0 };
        for (index, part) in parts.iter().enumerate() {
            let Some(part) = part.downcast::<Str>() else {
                raise!(TypeError, "sequence item {index}: expected str instance, {} found", part.type_name());
            };
            len = len.saturating_add(part.len());
            max_char |= part.max_char();
        }
        // SAFETY: each part is a string, and together with the separators they have been measured.
        unsafe {
            let [first, rest @ ..] = parts else { return Ok(Str::empty()) };
            if rest.is_empty() {
                return Ok(first.cast::<Str>().to_exact());
            }
            let whole = Str::uninitialized(len, max_char)?;
            let (mut end, width) = (whole.data(), whole.width());
            let mut write = |part: &Str| {
                match part.units() {
                    Units::One([]) => {}
                    Units::One(&[unit]) if width == 1 => end.write(unit),
                    units => with_units!(units, |units| convert(units, end, width)),
                }
                end = end.add(part.len() * width);
            };
            write(first.cast());
            for part in rest {
                write(self);
                write(part.cast());
            }
            Ok(if len > 1 { whole } else { whole.char_at(0).map_or_else(Str::empty, Str::from_char) })
        }
    }
}

#[pymethods(with = [text])]
impl Str {
    #[sig(object = _, encoding = _, errors = _)]
    fn __new__(
        class: &Type,
        object: Option<&Object>,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> PyResult<Ref<Str>> {
        let text = match object {
            None => Str::empty(),
            Some(object) if encoding.is_none() && errors.is_none() => object.str()?,
            Some(object) => codecs::decode_object(object, encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))?,
        };
        if Str::BUILTIN.is(class) { Ok(text) } else { text.copy_as(class) }
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        self.quoted()
    }

    fn __str__(&self) -> Ref<Str> {
        self.to_exact()
    }

    fn __hash__(&self) -> isize {
        self.content_hash()
    }

    #[inline]
    fn __richcmp__(&self, other: &Object, op: CompareOp) -> Obj {
        match other.downcast::<Str>() {
            Some(other) if !op.is_equality() => op.holds(self.order(other)).into_py(),
            other => op.by_equality(other.map(|other| self == other)),
        }
    }

    fn __iter__(&self) -> Obj {
        if self.is_ascii() { AsciiIterator::over(self).into_obj() } else { StrIterator::over(self).into_obj() }
    }

    #[inline]
    pub fn __concat__(&self, other: &Object) -> PyResult<Ref<Str>> {
        match other.downcast::<Str>() {
            Some(other) if other.is_empty() => Ok(self.to_exact()),
            Some(other) if self.is_empty() => Ok(other.to_exact()),
            Some(other) => Str::concat([self, other]),
            None => raise!(TypeError, "can only concatenate str (not \"{}\") to str", other.type_name()),
        }
    }

    fn __contains__(&self, item: &Object) -> PyResult<bool> {
        let Some(needle) = item.downcast() else {
            raise!(TypeError, "'in <string>' requires string as left operand, not {}", item.type_name());
        };
        Ok(self.has_substring(needle))
    }

    /// Return the string cut, padded and aligned as `format_spec` says.
    fn __format__(&self, format_spec: &Str) -> PyResult<Ref<Str>> {
        format::by_spec(self, format_spec)
    }

    fn __getnewargs__(&self) -> (Ref<Str>,) {
        (self.to_exact(),)
    }

    /// Return the size of the string in memory, in bytes.
    fn __sizeof__(&self) -> usize {
        self.memory_size()
    }

    /// Return the strings of `iterable` one after another, with this one between them.
    pub fn join(&self, iterable: &Object) -> PyResult<Ref<Str>> {
        if let Some(tuple) = iterable.downcast_exact::<Tuple>() {
            return self.join_slice(tuple.as_slice());
        }
        let list = text::parts_to_join(iterable)?;
        // SAFETY: no Python code runs while the items are borrowed.
        self.join_slice(unsafe { list.as_slice() })
    }

    /// Return a copy with `new` in place of the first `count` occurrences of `old`, or of all.
    #[sig(old, new, /, count = -1)]
    pub fn py_replace(&self, old: &Str, new: &Str, count: isize) -> PyResult<Ref<Str>> {
        text::replace(self, &old, &new, count)
    }

    /// Return the string as bytes in that encoding.
    #[sig(encoding = "utf-8", errors = "strict")]
    fn py_encode(&self, encoding: &str, errors: &str) -> PyResult<Ref<Bytes>> {
        self.encode(encoding, errors)
    }

    /// Return the string with each field in braces replaced by the argument that it names.
    fn py_format(&self, args: Args) -> PyResult<Ref<Str>> {
        format::with_arguments(self, args)
    }

    /// Return the string with each field in braces replaced by its value in `mapping`.
    fn format_map(&self, mapping: &Object) -> PyResult<Ref<Str>> {
        format::with_mapping(self, mapping)
    }

    /// Return a copy with each character replaced by what `table` has for its code point.
    fn translate(&self, table: &Object) -> PyResult<Ref<Str>> {
        translate::apply(self, table)
    }

    /// Return a table for `translate`: from a dictionary, or from two strings that pair up and one of deletions.
    #[staticmethod]
    fn maketrans(x: &Object, y: Option<&Str>, z: Option<&Str>) -> PyResult<Ref<Dict>> {
        match y {
            None => translate::table_from_dict(x),
            Some(to) => translate::table_from_strings(x, to, z),
        }
    }

    /// Return a copy for comparisons that ignore case.
    fn casefold(&self) -> PyResult<Ref<Str>> {
        text::convert_case(self, Conversion::Casefold)
    }

    /// Return whether every character is ASCII.
    fn isascii(&self) -> bool {
        self.is_ascii()
    }

    /// Return whether it is all decimal digits, and not empty.
    fn isdecimal(&self) -> bool {
        text::satisfies(self, Predicate::Decimal)
    }

    /// Return whether it is all numeric characters, and not empty.
    fn isnumeric(&self) -> bool {
        text::satisfies(self, Predicate::Numeric)
    }

    /// Return whether it has the form of a name in Python source.
    fn isidentifier(&self) -> bool {
        self.is_identifier()
    }

    /// Return whether `repr` would show every character as it is.
    fn isprintable(&self) -> bool {
        text::satisfies(self, Predicate::Printable)
    }
}
