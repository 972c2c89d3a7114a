//! `unicodedata`: the character database.

use krait_object::native::Place;
use krait_object::prelude::*;
use krait_object::with_units;
use krait_text::unicode::{self, Form, Version};

pub const MODULE: NativeModule = NativeModule { name: "unicodedata", doc: "The Unicode Character Database.", init };

const FUNCTIONS: &str = "bidirectional category combining decimal decomposition digit east_asian_width is_normalized \
                         lookup mirrored name normalize numeric unidata_version";

fn init(module: &Module) -> PyResult<()> {
    module.add_class::<Database>()?;
    module.add("ucd_3_2_0", DatabaseFields { version: Version::V3_2 }.alloc())?;
    // The module's functions are the methods of the current version.
    let current = DatabaseFields { version: Version::Current }.alloc();
    FUNCTIONS.split(' ').try_for_each(|name| module.add(name, current.getattr(&Str::interned(name))?))
}

/// A string of one character.
struct Character(u32);

impl FromPy<'_> for Character {
    fn from_py(object: &Object, place: Place) -> PyResult<Character> {
        let text = object.downcast::<Str>().ok_or_else(|| place.mismatch("a unicode character", object))?;
        match (text.char_at(0), text.len()) {
            (Some(code), 1) => Ok(Character(code)),
            (_, length) => raise!(TypeError, "{place}must be a unicode character, not a string of length {length}"),
        }
    }
}

fn or_default(value: Option<impl IntoPy>, default: Option<Obj>, complaint: &str) -> PyResult<Obj> {
    value.map(IntoPy::into_py).or(default).ok_or_else(|| exc::ValueError.raise_with(complaint))
}

#[pyclass(name = "unicodedata.UCD")]
struct Database {
    version: Version,
}

#[pymethods]
impl Database {
    #[getter]
    fn unidata_version(&self) -> &'static str {
        self.version.unidata_version()
    }

    /// Give a character's value as a decimal digit, or the default.
    fn decimal(&self, chr: Character, default: Option<Obj>) -> PyResult<Obj> {
        or_default(self.version.decimal(chr.0), default, "not a decimal")
    }

    /// Give a character's value as a digit, or the default.
    fn digit(&self, chr: Character, default: Option<Obj>) -> PyResult<Obj> {
        or_default(unicode::digit(chr.0), default, "not a digit")
    }

    /// Give a character's value as a float, or the default.
    fn numeric(&self, chr: Character, default: Option<Obj>) -> PyResult<Obj> {
        or_default(self.version.numeric(chr.0), default, "not a numeric character")
    }

    /// Give a character's name, or the default.
    fn name(&self, chr: Character, default: Option<Obj>) -> PyResult<Obj> {
        or_default(self.version.name(chr.0), default, "no such name")
    }

    /// Give a character's general category.
    fn category(&self, chr: Character) -> &'static str {
        self.version.category(chr.0)
    }

    /// Give a character's bidirectional class.
    fn bidirectional(&self, chr: Character) -> &'static str {
        self.version.bidirectional(chr.0)
    }

    /// Give a character's canonical combining class.
    fn combining(&self, chr: Character) -> u8 {
        self.version.combining(chr.0)
    }

    /// Give 1 if a character is mirrored in right-to-left text, and otherwise 0.
    fn mirrored(&self, chr: Character) -> u8 {
        self.version.mirrored(chr.0).into()
    }

    /// Give a character's East Asian width.
    fn east_asian_width(&self, chr: Character) -> &'static str {
        self.version.east_asian_width(chr.0)
    }

    /// Give a character's decomposition mapping, or an empty string.
    fn decomposition(&self, chr: Character) -> String {
        self.version.decomposition(chr.0)
    }

    /// Give the character or sequence of this name.
    fn lookup(&self, name: krait_object::types::buffer::TextOrBuffer) -> PyResult<Ref<Str>> {
        let name = String::from_utf8_lossy(&name);
        // The old database knows neither aliases nor sequences.
        let is_known = |codes: &Vec<u32>| match codes[..] {
            _ if self.version == Version::Current => true,
            [code] => unicode::name(code).is_some_and(|proper| proper.eq_ignore_ascii_case(&name)),
            _ => false,
        };
        let codes = unicode::lookup_sequence(&name).filter(is_known);
        codes.map(|codes| Str::from_units(&codes)).ok_or_else(|| error!(KeyError, "undefined character name '{name}'"))
    }

    /// Give a string in the form 'NFC', 'NFKC', 'NFD' or 'NFKD'.
    fn normalize(&self, form: &Str, unistr: &Str) -> PyResult<Ref<Str>> {
        let changed = match form.as_ascii().and_then(Form::from_name) {
            _ if unistr.is_empty() => None,
            None => raise!(ValueError, "invalid normalization form"),
            Some(_) if unistr.is_ascii() => None,
            Some(form) => with_units!(unistr.units(), |units| self.version.normalize(form, units)),
        };
        Ok(changed.map_or_else(|| unistr.to_exact(), |codes| Str::from_units(&codes)))
    }

    /// Say whether a string is in the form 'NFC', 'NFKC', 'NFD' or 'NFKD'.
    fn is_normalized(&self, form: &Str, unistr: &Str) -> PyResult<bool> {
        Ok(*self.normalize(form, unistr)? == *unistr)
    }
}
