//! `template % values`. Bytes are formatted as Latin-1.

use krait_numeric::format::{Align, Locale, Sign, Spec};
use krait_text::Unit;

use super::{Content, Text};
use crate::class::slots;
use crate::prelude::*;
use crate::types::buffer::{Order, request};
use crate::types::int::convert::digit_limit;
use crate::types::number::{OrRaise, push_rendered};
use crate::with_units;

/// The values that a template has yet to use.
struct Values<'a> {
    rest: &'a [&'a Object],
    mapping: Option<&'a Object>,
    /// The value that the last `(key)` chose.
    keyed: Option<Obj>,
}

impl Values<'_> {
    #[inline]
    fn next(&mut self) -> PyResult<Obj> {
        let value = self.keyed.take().or_else(|| self.rest.split_off_first().map(|value| value.to_obj()));
        value.ok_or_else(|| error!(TypeError, "not enough arguments for format string"))
    }

    /// A width or precision given as `*`.
    fn number<N: for<'a> FromPy<'a>>(&mut self) -> PyResult<N> {
        let value = self.next()?;
        if !value.is_a::<Int>() {
            raise!(TypeError, "* wants int");
        }
        value.extract()
    }
}

struct Reader<'a, U> {
    template: &'a [U],
    position: usize,
}

impl<'a, U: Unit> Reader<'a, U> {
    #[inline]
    fn peek(&self) -> Option<char> {
        let unit = self.template.get(self.position)?;
        Some(char::from_u32(unit.code()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    #[inline]
    fn eat(&mut self, expected: char) -> bool {
        let found = self.peek() == Some(expected);
        self.position += usize::from(found);
        found
    }

    /// What lies between here and the matching `)`.
    fn key(&mut self) -> PyResult<&'a [U]> {
        let (start, mut depth) = (self.position, 1);
        while depth > 0 {
            match self.peek() {
                None => raise!(ValueError, "incomplete format key"),
                Some('(') => depth += 1,
                Some(')') => depth -= 1,
                Some(_) => {}
            }
            self.position += 1;
        }
        Ok(&self.template[start..self.position - 1])
    }

    #[inline]
    fn number(&mut self, what: &str, limit: usize) -> PyResult<usize> {
        let mut number: usize = 0;
        while let Some(digit) = self.peek().and_then(|next| next.to_digit(10)) {
            number = number.saturating_mul(10).saturating_add(digit as usize);
            self.position += 1;
        }
        if number > limit {
            raise!(ValueError, "{what} too big");
        }
        Ok(number)
    }

    /// The flags, width, precision and letter of a conversion.
    fn spec(&mut self, values: &mut Values, is_str: bool) -> PyResult<Spec> {
        let mut spec = Spec::default();
        loop {
            match self.peek() {
                Some('-') => spec.align = Align::Left,
                Some('+') => spec.sign = Some(Sign::Plus),
                Some(' ') => spec.sign = spec.sign.or(Some(Sign::Space)),
                Some('#') => spec.alternate = true,
                Some('0') => spec.fill = '0'.into(),
                _ => break,
            }
            self.position += 1;
        }
        if self.eat('*') {
            let width: isize = values.number()?;
            spec.width = width.unsigned_abs();
            spec.align = if width < 0 { Align::Left } else { spec.align };
        } else {
            spec.width = self.number("width", isize::MAX as usize)?;
        }
        if self.eat('.') {
            spec.precision = Some(match self.eat('*') {
                true => values.number::<i32>()?.max(0) as usize,
                false => self.number(if is_str { "precision" } else { "prec" }, i32::MAX as usize)?,
            });
        }
        self.position += usize::from(matches!(self.peek(), Some('h' | 'l' | 'L')));
        let Some(code) = self.template.get(self.position) else { raise!(ValueError, "incomplete format") };
        self.position += 1;
        spec.code = Some(code.code());
        match spec.align {
            Align::Left => spec.fill = ' '.into(),
            _ if spec.fill == '0'.into() => spec.align = Align::AfterSign,
            _ => {}
        }
        Ok(spec)
    }
}

pub(super) fn format<T: Text>(template: &T, values: &Object) -> PyResult<Ref<T>> {
    let tuple = values.downcast::<Tuple>();
    let is_text = values.is_a::<Str>() || (!T::IS_STR && (values.is_a::<Bytes>() || values.is_a::<ByteArray>()));
    let mapping = (tuple.is_none() && !is_text && values.is_mapping()).then_some(values);
    let values = Values { rest: tuple.map_or(std::slice::from_ref(&values), Tuple::as_slice), mapping, keyed: None };
    let mut out = StrBuilder::new();
    with_units!(template.content().units(), |units| expand(units, values, T::IS_STR, &mut out))?;
    T::from_builder(&out)
}

fn expand<U: Unit>(template: &[U], mut values: Values, is_str: bool, out: &mut StrBuilder) -> PyResult<()> {
    let mut reader = Reader { template, position: 0 };
    while let Some(length) = krait_text::find_unit(&template[reader.position..], U::truncate('%'.into())) {
        out.push_units(&template[reader.position..][..length]);
        reader.position += length + 1;
        if reader.eat('%') {
            out.push_char('%');
            continue;
        }
        if reader.eat('(') {
            let Some(mapping) = values.mapping else { raise!(TypeError, "format requires a mapping") };
            let key = reader.key()?;
            let key = if is_str { Str::from_units(key).into_obj() } else { Bytes::from_codes(key)?.into_obj() };
            (values.keyed, values.rest) = (Some(mapping.get_item(&key)?), &[]);
        }
        let spec = reader.spec(&mut values, is_str)?;
        convert(&*values.next()?, spec, is_str, reader.position - 1, out)?;
    }
    out.push_units(&template[reader.position..]);
    if !values.rest.is_empty() && values.mapping.is_none() {
        raise!(TypeError, "not all arguments converted during {} formatting", if is_str { "string" } else { "bytes" });
    }
    Ok(())
}

fn convert(value: &Object, mut spec: Spec, is_str: bool, index: usize, out: &mut StrBuilder) -> PyResult<()> {
    let code = spec.code.unwrap_or_default();
    let text = match char::from_u32(code).unwrap_or_default() {
        's' if is_str => value.str()?,
        'r' if is_str => value.repr()?,
        'r' | 'a' => value.ascii()?,
        's' | 'b' if !is_str => Str::from_units(bytes_of(value)?.as_slice()),
        'c' => {
            spec.precision = None;
            Str::from_char(if is_str { character(value)? } else { byte(value)?.into() })
        }
        letter @ ('d' | 'i' | 'u' | 'o' | 'x' | 'X') => {
            let is_decimal = matches!(letter, 'd' | 'i' | 'u');
            let int = integer(value, if letter == 'i' && !is_str { 'd' } else { letter }, is_decimal)?;
            if is_decimal && spec.width == 0 && spec.precision.is_none() && spec.sign.is_none() {
                out.push_str(&*int.to_decimal()?);
                return Ok(());
            }
            spec.code = Some(if is_decimal { 'd' } else { letter }.into());
            push_rendered(&spec.render_percent_int(int.view(), digit_limit()).or_raise()?, out);
            return Ok(());
        }
        'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
            let number = match value.to_f64() {
                Err(_) if !is_str => raise!(TypeError, "float argument required, not {}", value.type_name()),
                number => number?,
            };
            push_rendered(&spec.render_float(number, &Locale::C).or_raise()?, out);
            return Ok(());
        }
        letter => {
            let shown = if !is_str || (31..127).contains(&code) { letter } else { '?' };
            raise!(ValueError, "unsupported format character '{shown}' ({code:#x}) at index {index}");
        }
    };
    out.push_aligned(&text, &Spec { fill: ' '.into(), ..spec });
    Ok(())
}

fn integer(value: &Object, letter: char, is_decimal: bool) -> PyResult<Ref<Int>> {
    let int = match value.downcast::<Int>() {
        Some(int) => return Ok(int.to_ref()),
        None if is_decimal && value.class().has_slot(slots::INT) => value.convert(slots::INT, "__int__"),
        None => value.to_index().map(Some),
    };
    let wanted = if is_decimal { "a real number" } else { "an integer" };
    let int = int.catching(exc::TypeError)?.flatten();
    int.ok_or_else(|| error!(TypeError, "%{letter} format: {wanted} is required, not {}", value.type_name()))
}

fn character(value: &Object) -> PyResult<u32> {
    const WANTED: &str = "%c requires an int or a unicode character";
    if let Some(text) = value.downcast::<Str>() {
        let code = text.char_at(0).filter(|_| text.len() == 1);
        return code.ok_or_else(|| error!(TypeError, "{WANTED}, not a string of length {}", text.len()));
    }
    match value.to_clamped_isize().catching(exc::TypeError)? {
        Some(code @ 0..0x11_0000) => Ok(code as u32),
        Some(_) => raise!(OverflowError, "%c arg not in range(0x110000)"),
        None => raise!(TypeError, "{WANTED}, not {}", value.class().dotted_name()),
    }
}

fn byte(value: &Object) -> PyResult<u8> {
    const WANTED: &str = "%c requires an integer in range(256) or a single byte";
    if let Some(byte) = crate::types::bytes::single_byte(value) {
        return byte.map_err(|found| error!(TypeError, "{WANTED}, not {found}"));
    }
    if !value.has_index() {
        raise!(TypeError, "{WANTED}, not {}", value.class().dotted_name());
    }
    u8::try_from(value.to_clamped_isize()?).map_err(|_| error!(OverflowError, "%c arg not in range(256)"))
}

fn bytes_of(value: &Object) -> PyResult<Ref<Bytes>> {
    if let Some(bytes) = value.downcast::<Bytes>() {
        return Ok(bytes.to_ref());
    }
    if let Some(bytes) = Bytes::from_special_method(value)? {
        return Ok(bytes);
    }
    if !value.has_buffer() {
        let found = value.type_name();
        raise!(TypeError, "%b requires a bytes-like object, or an object that implements __bytes__, not '{found}'");
    }
    value.buffer_view(request::FULL)?.to_bytes(Order::C)
}
