//! Joining fields into lines.

use krait_object::prelude::*;
use krait_object::types::complex::Complex;
use krait_object::with_units;
use krait_text::Unit;

use super::dialect::{Dialect, Quoting};
use super::failure;

/// Writes rows as CSV text.
#[pyclass(name = "_csv.writer", doc, gc)]
pub struct Writer {
    write: Obj,
    #[get]
    dialect: Ref<Dialect>,
    /// The characters of the line terminator other than CR and LF, which are special anyway.
    #[untraced]
    unusual_breaks: Vec<u32>,
}

fn is_number(value: &Object) -> bool {
    let converts = |method: &Str| value.class().lookup(method).is_some();
    value.is_a::<Complex>() || value.has_index() || converts(name!("__float__")) || converts(name!("__int__"))
}

impl Writer {
    pub fn new(write: Obj, dialect: Ref<Dialect>) -> Ref<Writer> {
        let unusual_breaks = dialect.lineterminator.chars().filter(|code| !matches!(code, 0x0a | 0x0d)).collect();
        WriterFields { write, dialect, unusual_breaks }.alloc()
    }

    #[inline]
    fn is_special(&self, code: u32) -> bool {
        let Dialect { separator, quote, escape, .. } = *self.dialect;
        code == separator
            || [quote, escape].contains(&Some(code))
            || matches!(code, 0x0a | 0x0d)
            || self.unusual_breaks.contains(&code)
    }

    /// Whether a special character takes the escape character, rather than quotes around the field.
    fn is_escaped(&self, code: u32) -> bool {
        let Dialect { quote, escape, style, doublequote, .. } = *self.dialect;
        style == Quoting::Never || Some(code) == escape || (Some(code) == quote && !doublequote)
    }

    fn push_field<U: Unit>(&self, line: &mut StrBuilder, mut text: &[U], wants_quotes: bool) -> PyResult<()> {
        let needs_quotes = |unit: &U| self.is_special(unit.code()) && !self.is_escaped(unit.code());
        let quote = self.dialect.quote.filter(|_| wants_quotes || text.iter().any(needs_quotes));
        line.push_units(quote.as_slice());
        while let Some(count) = text.iter().position(|unit| self.is_special(unit.code())) {
            let code = text[count].code();
            line.push_units(&text[..count]);
            if self.is_escaped(code) {
                line.push_char(self.dialect.escape.ok_or_else(|| failure("need to escape, but no escapechar set"))?);
            } else if Some(code) == quote {
                line.push_char(code);
            }
            line.push_char(code);
            text = &text[count + 1..];
        }
        line.push_units(text);
        line.push_units(quote.as_slice());
        Ok(())
    }

    /// Refuse an empty field that would vanish without quotes, if quotes are not allowed or would change its meaning.
    fn check_quotable(&self, is_null: bool, kind: &str) -> PyResult<()> {
        if self.dialect.style == Quoting::Never || (is_null && self.dialect.style.has_nulls()) {
            return Err(failure(format_args!("{kind} must be quoted")));
        }
        Ok(())
    }

    fn push_value(&self, line: &mut StrBuilder, value: &Object) -> PyResult<()> {
        let mut wants_quotes = match self.dialect.style {
            Quoting::All => true,
            Quoting::NonNumeric => value.is_a::<Str>() || !is_number(value),
            Quoting::Strings => value.is_a::<Str>(),
            Quoting::NotNull => !value.is_none(),
            Quoting::Minimal | Quoting::Never => false,
        };
        let text = match value.downcast::<Str>() {
            Some(text) => text.to_ref(),
            None if value.is_none() => Str::empty(),
            None => value.str()?,
        };
        if text.is_empty() && self.dialect.separator == 0x20 && self.dialect.skipinitialspace {
            self.check_quotable(
                value.is_none(),
                "empty field, when delimiter is a space and skipinitialspace is true,",
            )?;
            wants_quotes = true;
        }
        with_units!(text.units(), |units| self.push_field(line, units, wants_quotes))
    }
}

#[pymethods]
impl Writer {
    /// Write one row, and give what the file's write method gave.
    fn writerow(&self, row: &Object) -> PyResult<Obj> {
        let Some(values) = row.iterate().catching(exc::TypeError)? else {
            return Err(failure(format_args!("iterable expected, not {}", row.type_name())));
        };
        let (mut line, mut last) = (StrBuilder::new(), None);
        for value in values {
            let value = value?;
            if last.replace(value.clone()).is_some() {
                line.push_char(self.dialect.separator);
            }
            self.push_value(&mut line, &value)?;
        }
        if let Some(only) = last.filter(|_| line.is_empty()) {
            self.check_quotable(only.is_none(), "single empty field record")?;
            self.push_field::<u8>(&mut line, &[], true)?;
        }
        line.push_str(&self.dialect.lineterminator);
        self.write.call(&[&*line.finish()?])
    }

    /// Write each row of an iterable.
    fn writerows(&self, rows: &Object) -> PyResult<()> {
        rows.for_each_item(|row| self.writerow(&row).map(drop))
    }
}
