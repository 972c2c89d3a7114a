//! Writing JSON into one string.

use std::fmt::Write;

use krait_object::prelude::*;
use krait_object::runtime::error;
use krait_object::runtime::thread::check_stack;
use krait_object::with_units;
use krait_text::Unit;
use rustc_hash::FxHashSet;

/// This module's two functions that quote a string; the second gives only ASCII. Calls of them are skipped.
static QUOTERS: Global<[Field; 2]> = Global([Field::empty(), Field::empty()]);

pub fn remember_quoters(module: &Module) {
    QUOTERS[0].set(module.dict().get_str(name!("encode_basestring")));
    QUOTERS[1].set(module.dict().get_str(name!("encode_basestring_ascii")));
}

fn push_escape(out: &mut StrBuilder, code: u32) {
    match code {
        0x08 => out.push("\\b"),
        0x09 => out.push("\\t"),
        0x0a => out.push("\\n"),
        0x0c => out.push("\\f"),
        0x0d => out.push("\\r"),
        0x22 => out.push("\\\""),
        0x5c => out.push("\\\\"),
        0x1_0000.. => {
            push_escape(out, 0xd800 + ((code - 0x1_0000) >> 10));
            push_escape(out, 0xdc00 + (code & 0x3ff));
        }
        _ => {
            let digit = |shift: u32| b"0123456789abcdef"[(code >> shift) as usize & 15];
            out.push_units(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]);
        }
    }
}

fn push_escaped<U: Unit>(out: &mut StrBuilder, mut text: &[U], highest: u32) {
    while let Some(count) =
        text.iter().position(|unit| matches!(unit.code(), ..0x20 | 0x22 | 0x5c) || unit.code() > highest)
    {
        out.push_units(&text[..count]);
        push_escape(out, text[count].code());
        text = &text[count + 1..];
    }
    out.push_units(text);
}

pub fn push_quoted(out: &mut StrBuilder, text: &Str, only_ascii: bool) {
    out.push_char(b'"');
    with_units!(text.units(), |units| push_escaped(out, units, if only_ascii { 0x7e } else { u32::MAX }));
    out.push_char(b'"');
}

/// Gives the JSON of a value, with the settings of a `JSONEncoder`.
#[pyclass(name = "_json.Encoder", doc, gc)]
pub struct Encoder {
    #[get]
    markers: Obj,
    #[get]
    default: Obj,
    #[get]
    encoder: Obj,
    #[get]
    indent: Obj,
    #[get]
    key_separator: Ref<Str>,
    #[get]
    item_separator: Ref<Str>,
    #[get]
    sort_keys: bool,
    #[get]
    skipkeys: bool,
    allow_nan: bool,
}

#[pymethods]
impl Encoder {
    #[sig(markers, default, encoder, indent, key_separator, item_separator, sort_keys, skipkeys, allow_nan)]
    #[expect(clippy::too_many_arguments, reason = "they are Python's")]
    fn __new__(
        _class: &Type,
        markers: Obj,
        default: Obj,
        encoder: Obj,
        indent: Obj,
        key_separator: Ref<Str>,
        item_separator: Ref<Str>,
        sort_keys: bool,
        skipkeys: bool,
        allow_nan: bool,
    ) -> PyResult<Ref<Encoder>> {
        if !markers.is_none() && !markers.is_a::<Dict>() {
            raise!(TypeError, "make_encoder() argument 1 must be dict or None, not {}", markers.type_name());
        }
        Ok(EncoderFields {
            markers,
            default,
            encoder,
            indent,
            key_separator,
            item_separator,
            sort_keys,
            skipkeys,
            allow_nan,
        }
        .alloc())
    }

    #[sig(obj, _current_indent_level)]
    fn __call__(&self, value: &Object, level: isize) -> PyResult<(Ref<Str>,)> {
        let mut writer = Writer {
            settings: self,
            indent: (!self.indent.is_none()).then(|| self.indent.extract()).transpose()?,
            level: level.max(0) as usize,
            out: StrBuilder::new(),
            digits: String::new(),
            open: FxHashSet::default(),
        };
        writer.value(value)?;
        Ok((writer.out.finish()?,))
    }
}

struct Writer<'a> {
    settings: &'a Encoder,
    indent: Option<&'a Str>,
    level: usize,
    out: StrBuilder,
    /// Room in which to spell a number.
    digits: String,
    /// The addresses of the containers that are being written.
    open: FxHashSet<usize>,
}

#[cold]
fn explain(raised: Raised, container: &Object, part: impl FnOnce() -> PyResult<String>) -> Raised {
    match error::set_aside(|| part().ignoring_errors()) {
        Some(part) => raised.with_note(&format!("when serializing {} {part}", container.class().dotted_name())),
        None => raised,
    }
}

impl Writer<'_> {
    fn string(&mut self, text: &Str) -> PyResult<()> {
        let quoter = &self.settings.encoder;
        if let Some(index) = QUOTERS.iter().position(|known| known.holds(quoter)) {
            push_quoted(&mut self.out, text, index == 1);
            return Ok(());
        }
        let quoted = quoter.call(&[text])?.downcast_into::<Str>();
        let quoted =
            quoted.map_err(|other| error!(TypeError, "encoder() must return a string, not {}", other.type_name()))?;
        self.out.push_str(&quoted);
        Ok(())
    }

    /// Spell `None`, a `bool` or a number in `digits`; say whether it was one.
    fn spell(&mut self, value: &Object) -> PyResult<bool> {
        self.digits.clear();
        if value.is_none() {
            self.digits.push_str("null");
        } else if value.is_exactly::<Bool>() {
            self.digits.push_str(if value.is_true()? { "true" } else { "false" });
        } else if let Some(integer) = value.downcast::<Int>() {
            let written = match integer.as_small() {
                Some(small) => write!(self.digits, "{small}"),
                None => write!(self.digits, "{}", integer.to_decimal()?),
            };
            written.map_err(|_| error::no_memory())?;
        } else if let Some(number) = value.downcast().map(Float::value) {
            match number {
                _ if number.is_finite() => krait_numeric::float::write_repr(&mut self.digits, number),
                _ if !self.settings.allow_nan => {
                    raise!(ValueError, "Out of range float values are not JSON compliant: {}", value.repr()?)
                }
                f64::INFINITY => self.digits.push_str("Infinity"),
                f64::NEG_INFINITY => self.digits.push_str("-Infinity"),
                _ => self.digits.push_str("NaN"),
            }
        }
        Ok(!self.digits.is_empty())
    }

    fn value(&mut self, value: &Object) -> PyResult<()> {
        if let Some(text) = value.downcast::<Str>() {
            return self.string(text);
        }
        let is_container = value.is_a::<Dict>() || value.is_a::<List>() || value.is_a::<Tuple>();
        if !is_container && self.spell(value)? {
            self.out.push(&self.digits);
            return Ok(());
        }
        check_stack(" while encoding a JSON object")?;
        if !self.settings.markers.is_none() && !self.open.insert(value.id()) {
            raise!(ValueError, "Circular reference detected");
        }
        match value.downcast::<Dict>() {
            Some(dict) => self.object(dict)?,
            None if is_container => self.array(value)?,
            None => {
                let substitute = self.settings.default.call(&[value])?;
                self.value(&substitute).map_err(|raised| explain(raised, value, || Ok("object".into())))?;
            }
        }
        self.open.remove(&value.id());
        Ok(())
    }

    fn break_line(&mut self) {
        if let Some(indent) = self.indent {
            self.out.push_char(b'\n');
            (0..self.level).for_each(|_| self.out.push_str(indent));
        }
    }

    /// Write what precedes an item, given how many came before.
    fn begin_item(&mut self, count: &mut usize) {
        match count {
            0 => self.level += 1,
            _ => self.out.push_str(&self.settings.item_separator),
        }
        *count += 1;
        self.break_line();
    }

    fn close(&mut self, bracket: u8, count: usize) {
        if count > 0 {
            self.level -= 1;
            self.break_line();
        }
        self.out.push_char(bracket);
    }

    fn array(&mut self, sequence: &Object) -> PyResult<()> {
        let mut count = 0;
        self.out.push_char(b'[');
        sequence.for_each_item(|item| {
            self.begin_item(&mut count);
            self.value(&item).map_err(|raised| explain(raised, sequence, || Ok(format!("item {}", count - 1))))
        })?;
        self.close(b']', count);
        Ok(())
    }

    fn member(&mut self, dict: &Dict, key: &Object, value: &Object, count: &mut usize) -> PyResult<()> {
        let name = match key.downcast::<Str>() {
            Some(text) => text.to_ref(),
            None if self.spell(key)? => Str::new(&self.digits),
            None if self.settings.skipkeys => return Ok(()),
            None => raise!(TypeError, "keys must be str, int, float, bool or None, not {}", key.class().name()),
        };
        self.begin_item(count);
        self.string(&name)?;
        self.out.push_str(&self.settings.key_separator);
        self.value(value).map_err(|raised| explain(raised, dict, || Ok(format!("item {}", key.repr()?))))
    }

    fn object(&mut self, dict: &Dict) -> PyResult<()> {
        let mut count = 0;
        self.out.push_char(b'{');
        if dict.is_exactly::<Dict>() && !self.settings.sort_keys {
            dict.iter().try_for_each(|(key, value)| self.member(dict, &key, &value, &mut count))?;
        } else if !dict.is_empty() {
            let pairs = dict.call_method(name!("items"), &[])?.to_list()?;
            if self.settings.sort_keys {
                pairs.call_method(name!("sort"), &[])?;
            }
            for pair in pairs.items() {
                let Some(&[key, value]) = pair.downcast().map(Tuple::as_slice) else {
                    raise!(ValueError, "items must return 2-tuples");
                };
                self.member(dict, key, value, &mut count)?;
            }
        }
        self.close(b'}', count);
        Ok(())
    }
}
