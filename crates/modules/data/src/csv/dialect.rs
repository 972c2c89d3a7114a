//! The settings of a CSV format, checked.

use krait_object::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Minimal,
    All,
    NonNumeric,
    Never,
    Strings,
    NotNull,
}

impl Quoting {
    pub const ALL: [(Quoting, &str); 6] = [
        (Quoting::Minimal, "QUOTE_MINIMAL"),
        (Quoting::All, "QUOTE_ALL"),
        (Quoting::NonNumeric, "QUOTE_NONNUMERIC"),
        (Quoting::Never, "QUOTE_NONE"),
        (Quoting::Strings, "QUOTE_STRINGS"),
        (Quoting::NotNull, "QUOTE_NOTNULL"),
    ];

    fn read(value: &Object) -> PyResult<Quoting> {
        if !value.is_exactly::<Int>() {
            raise!(TypeError, "\"quoting\" must be an integer, not {}", value.type_name());
        }
        let found = Quoting::ALL.get(value.extract::<i32>()? as usize);
        found.map(|&(quoting, _)| quoting).ok_or_else(|| error!(TypeError, "bad \"quoting\" value"))
    }

    /// Whether an empty field without quotes stands for `None`.
    pub fn has_nulls(self) -> bool {
        matches!(self, Quoting::Strings | Quoting::NotNull)
    }
}

/// The settings of a CSV format.
#[pyclass(name = "_csv.Dialect", doc, subclassable)]
pub struct Dialect {
    pub separator: u32,
    pub quote: Option<u32>,
    pub escape: Option<u32>,
    pub style: Quoting,
    #[get]
    pub lineterminator: Ref<Str>,
    #[get]
    pub doublequote: bool,
    #[get]
    pub skipinitialspace: bool,
    #[get]
    pub strict: bool,
}

fn character(value: &Object, name: &str, alternative: &str) -> PyResult<u32> {
    let found = match value.downcast::<Str>() {
        Some(text) if let (Some(code), 1) = (text.char_at(0), text.len()) => return Ok(code),
        Some(text) => format!("a string of length {}", text.len()),
        None => value.type_name(),
    };
    raise!(TypeError, "\"{name}\" must be a unicode character{alternative}, not {found}")
}

impl Dialect {
    fn check(&self) -> PyResult<()> {
        let marks = [("delimiter", Some(self.separator)), ("escapechar", self.escape), ("quotechar", self.quote)];
        for (index, &(name, mark)) in marks.iter().enumerate() {
            let Some(code) = mark else { continue };
            if matches!(code, 0x0a | 0x0d) || (code == 0x20 && index > 0 && self.skipinitialspace) {
                raise!(ValueError, "bad {name} value");
            }
            if self.lineterminator.chars().any(|other| other == code) {
                raise!(ValueError, "bad {name} or lineterminator value");
            }
            if let Some((earlier, _)) = marks[..index].iter().find(|(_, other)| *other == mark) {
                raise!(ValueError, "bad {earlier} or {name} value");
            }
        }
        Ok(())
    }

    fn refuse_pickling(&self) -> PyResult<()> {
        raise!(TypeError, "cannot pickle '{}' instances", self.class().name())
    }
}

#[pymethods]
impl Dialect {
    #[sig(
        dialect = _, delimiter = _, doublequote = _, escapechar = _, lineterminator = _, quotechar = _, quoting = _,
        skipinitialspace = _, strict = _
    )]
    #[expect(clippy::too_many_arguments, reason = "they are Python's")]
    fn __new__(
        class: &Type,
        base: Option<Obj>,
        delimiter: Option<Obj>,
        doubles: Option<Obj>,
        escape: Option<Obj>,
        terminator: Option<Obj>,
        quote: Option<Obj>,
        quoting: Option<Obj>,
        skips: Option<Obj>,
        strict: Option<Obj>,
    ) -> PyResult<Ref<Dialect>> {
        let base = match base {
            Some(name) if name.is_a::<Str>() => Some(super::Functions::get_dialect(&name)?),
            base => base,
        };
        let mut settings = [delimiter, doubles, escape, terminator, quote, quoting, skips, strict];
        if let Some(base) = base {
            if base.is_a::<Dialect>() && settings.iter().all(Option::is_none) {
                return base.extract();
            }
            let names = "delimiter doublequote escapechar lineterminator quotechar quoting skipinitialspace strict";
            for (setting, name) in settings.iter_mut().zip(names.split(' ')).filter(|(setting, _)| setting.is_none()) {
                *setting = base.getattr_opt(&Str::interned(name))?;
            }
        }
        let [delimiter, doubles, escape, terminator, quote, quoting, skips, strict] = settings;
        let flag = |value: Option<Obj>, default| value.map_or(Ok(default), |value| value.is_true());
        let optional = |value: Obj, name| (!value.is_none()).then(|| character(&value, name, " or None")).transpose();
        let separator = delimiter.map_or(Ok(','.into()), |value| character(&value, "delimiter", ""))?;
        let escape = escape.map_or(Ok(None), |value| optional(value, "escapechar"))?;
        let lineterminator = terminator
            .map_or(Ok(Str::new("\r\n")), Ref::downcast_into)
            .map_err(|other| error!(TypeError, "\"lineterminator\" must be a string, not {}", other.type_name()))?;
        let quote = quote.map_or(Ok(Some('"'.into())), |value| optional(value, "quotechar"))?;
        let usual = if quote.is_some() { Quoting::Minimal } else { Quoting::Never };
        let style = quoting.map_or(Ok(usual), |value| Quoting::read(&value))?;
        if quote.is_none() && style != Quoting::Never {
            raise!(TypeError, "quotechar must be set if quoting enabled");
        }
        let (doublequote, skipinitialspace, strict) = (flag(doubles, true)?, flag(skips, false)?, flag(strict, false)?);
        let fields =
            DialectFields { separator, quote, escape, style, lineterminator, doublequote, skipinitialspace, strict };
        let dialect = fields.alloc_as(class)?;
        dialect.check().map(|()| dialect)
    }

    #[getter]
    fn delimiter(&self) -> Ref<Str> {
        Str::from_char(self.separator)
    }

    #[getter]
    fn quotechar(&self) -> Option<Ref<Str>> {
        self.quote.map(Str::from_char)
    }

    #[getter]
    fn escapechar(&self) -> Option<Ref<Str>> {
        self.escape.map(Str::from_char)
    }

    #[getter]
    fn quoting(&self) -> u8 {
        self.style as u8
    }

    fn __reduce__(&self, _args: Args) -> PyResult<()> {
        self.refuse_pickling()
    }

    fn __reduce_ex__(&self, _args: Args) -> PyResult<()> {
        self.refuse_pickling()
    }
}
