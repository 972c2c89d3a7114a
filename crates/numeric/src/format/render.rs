//! Rendering of `int`, `float` and `complex` under a format specification.

use super::{Align, Locale, Sign, Spec};
use crate::float::{self, Notation, Style};
use crate::{Complex, Error, IntRef, Result};

const DEFAULT_PRECISION: usize = 6;

/// A part of a rendered number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// A code point, which may be a surrogate, and how many times it appears (often none).
    Repeat(u32, usize),
}

/// A rendered number. Its padding is only counted, since a width may be huge and a fill need not be a `char`.
#[derive(Clone, Debug)]
pub struct Rendered {
    text: String,
    /// Where in `text` the leading padding goes.
    split: usize,
    /// The result of presentation type `c`.
    character: Option<u32>,
    fill: u32,
    padding: (usize, usize),
}

impl Rendered {
    /// The whole result, in the usual case that it is one piece.
    pub fn as_str(&self) -> Option<&str> {
        (self.padding == (0, 0) && self.character.is_none()).then_some(&self.text)
    }

    /// The result, in order.
    pub fn pieces(&self) -> [Piece<'_>; 4] {
        let (head, body) = self.text.split_at(self.split);
        [
            Piece::Text(head),
            Piece::Repeat(self.fill, self.padding.0),
            self.character.map_or(Piece::Text(body), |character| Piece::Repeat(character, 1)),
            Piece::Repeat(self.fill, self.padding.1),
        ]
    }
}

fn sign_text(negative: bool, sign: Option<Sign>) -> &'static str {
    match sign {
        _ if negative => "-",
        Some(Sign::Plus) => "+",
        Some(Sign::Space) => " ",
        Some(Sign::Minus) | None => "",
    }
}

/// Splits after the leading decimal digits.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

impl Spec {
    /// `format(value, spec)` for an `int`. `digit_limit` is `sys.get_int_max_str_digits()`.
    pub fn render_int(&self, value: IntRef, locale: &Locale, digit_limit: u32) -> Result<Rendered> {
        match self.letter() {
            Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%') => self.render_float(value.to_f64()?, locale),
            Some(letter) if !"bcdoxXn".contains(letter) => Err(self.unknown_code()),
            _ if self.precision.is_some() => Err(Error::Spec("Precision not allowed in integer format specifier")),
            _ if self.positive_zero => {
                Err(Error::Spec("Negative zero coercion (z) not allowed in integer format specifier"))
            }
            Some('c') => self.render_character(value),
            _ => self.render_digits(value, locale, digit_limit),
        }
    }

    /// `%d`, `%o`, `%x` and `%X`, where the precision is a least number of digits. Also `bin`, `oct` and `hex`.
    pub fn render_percent_int(&self, value: IntRef, digit_limit: u32) -> Result<Rendered> {
        self.render_digits(value, &Locale::C, digit_limit)
    }

    fn render_character(&self, value: IntRef) -> Result<Rendered> {
        if self.sign.is_some() {
            return Err(Error::Spec("Sign not allowed with integer format specifier 'c'"));
        }
        if self.alternate {
            return Err(Error::Spec("Alternate form (#) not allowed with integer format specifier 'c'"));
        }
        let code = value.to_i64().ok_or(Error::IntTooLargeForLong)?;
        if !(0..0x11_0000).contains(&code) {
            return Err(Error::CharacterOutOfRange);
        }
        Ok(Rendered { character: Some(code as u32), padding: self.padding(1), ..self.pad(String::new(), 0) })
    }

    fn render_digits(&self, value: IntRef, locale: &Locale, digit_limit: u32) -> Result<Rendered> {
        let (base, prefix) = match self.letter() {
            Some('b') => (2, "0b"),
            Some('o') => (8, "0o"),
            Some('x') => (16, "0x"),
            Some('X') => (16, "0X"),
            _ => (10, ""),
        };
        let mut text = String::with_capacity(32);
        text.push_str(sign_text(value.negative, self.sign));
        text.push_str(if self.alternate { prefix } else { "" });
        let head = text.len();
        value.write_digits(&mut text, base, digit_limit)?;
        if prefix == "0X" {
            text.make_ascii_uppercase();
        }
        let locale = self.conventions(locale, if base == 10 { &[3] } else { &[4] });
        let least_digits = self.precision.unwrap_or(0);
        if !locale.grouping.is_empty() || least_digits > text.len() - head {
            let digits = text.split_off(head);
            locale.write_grouped(&mut text, &digits, self.zero_filled_width(head).max(least_digits))?;
        }
        Ok(self.pad(text, head))
    }

    /// `format(value, spec)` for a `float`, and `%e`, `%f` and `%g`.
    pub fn render_float(&self, value: f64, locale: &Locale) -> Result<Rendered> {
        let percent = self.letter() == Some('%');
        let style = Style { dot_zero: matches!(self.letter(), None | Some('\0')), ..self.style()? };
        let mut text = String::with_capacity(32);
        float::write(&mut text, if percent { value * 100.0 } else { value }, style)?;
        if percent {
            text.push('%');
        }
        let head = self.punctuate(&mut text, self.sign, locale)?;
        Ok(self.pad(text, head))
    }

    /// `format(value, spec)` for a `complex`.
    pub fn render_complex(&self, value: Complex, locale: &Locale) -> Result<Rendered> {
        if self.letter() == Some('%') {
            return Err(self.unknown_code());
        }
        let style = self.style()?;
        if self.fill == u32::from('0') {
            return Err(Error::Spec("Zero padding is not allowed in complex format specifier"));
        }
        if self.align == Align::AfterSign {
            return Err(Error::Spec("'=' alignment flag is not allowed in complex format specifier"));
        }
        let part = |value, sign| {
            let mut text = String::new();
            float::write(&mut text, value, style)?;
            self.punctuate(&mut text, sign, locale).map(|_| text)
        };
        let like_repr = matches!(self.letter(), None | Some('\0'));
        if like_repr && value.is_bare_imaginary() {
            return Ok(self.pad(part(value.imag, self.sign)? + "j", 0));
        }
        let (real, imag) = (part(value.real, self.sign)?, part(value.imag, Some(Sign::Plus))?);
        Ok(self.pad(if like_repr { format!("({real}{imag}j)") } else { format!("{real}{imag}j") }, 0))
    }

    fn style(&self) -> Result<Style> {
        let precision = self.precision.unwrap_or(DEFAULT_PRECISION);
        let notation = match self.letter() {
            None | Some('\0') => self.precision.map_or(Notation::Shortest, Notation::General),
            Some('e' | 'E') => Notation::Scientific(precision),
            Some('f' | 'F' | '%') => Notation::Fixed(precision),
            Some('g' | 'G' | 'n') => Notation::General(precision),
            Some(_) => return Err(self.unknown_code()),
        };
        if i32::try_from(precision).is_err() {
            return Err(Error::Spec("precision too big"));
        }
        let uppercase = matches!(self.letter(), Some('E' | 'F' | 'G'));
        Ok(Style { notation, uppercase, alternate: self.alternate, dot_zero: false, positive_zero: self.positive_zero })
    }

    /// The conventions that apply: the locale's for type `n`, else those that the specification names.
    fn conventions<'a>(&self, locale: &Locale<'a>, grouping: &'a [u8]) -> Locale<'a> {
        match self.separator {
            _ if self.needs_locale() => *locale,
            Some(',') => Locale { separator: ",", grouping, ..Locale::C },
            Some(_) => Locale { separator: "_", grouping, ..Locale::C },
            None => Locale::C,
        }
    }

    /// The width left for whole digits, if zero padding is to be grouped with them.
    fn zero_filled_width(&self, taken: usize) -> usize {
        let zero_filled = self.fill == u32::from('0') && self.align == Align::AfterSign;
        if zero_filled { self.width.saturating_sub(taken) } else { 0 }
    }

    /// Gives a written float its sign, separators and decimal point. Returns the length of the sign.
    fn punctuate(&self, text: &mut String, sign: Option<Sign>, locale: &Locale) -> Result<usize> {
        let negative = text.starts_with('-');
        let sign = sign_text(negative, sign);
        if !negative {
            text.insert_str(0, sign);
        }
        if self.separator.is_none() && self.fraction_separator.is_none() && !self.needs_locale() {
            return Ok(sign.len());
        }
        let locale = self.conventions(locale, &[3]);
        let plain = text.split_off(sign.len());
        let (whole, mut rest) = split_digits(&plain);
        let mut tail = String::new();
        tail.try_reserve(rest.len() * 2)?;
        if let Some(after_point) = rest.strip_prefix('.') {
            let fraction;
            (fraction, rest) = split_digits(after_point);
            tail.push_str(locale.decimal_point);
            for (index, digit) in fraction.chars().enumerate() {
                tail.extend(self.fraction_separator.filter(|_| index > 0 && index % 3 == 0));
                tail.push(digit);
            }
        }
        tail.push_str(rest);
        if !whole.is_empty() {
            locale.write_grouped(text, whole, self.zero_filled_width(sign.len() + tail.chars().count()))?;
        }
        text.try_reserve(tail.len())?;
        text.push_str(&tail);
        Ok(sign.len())
    }

    /// Pads `text`, whose first `head` bytes are its sign and prefix.
    fn pad(&self, text: String, head: usize) -> Rendered {
        let padding = if self.width == 0 { (0, 0) } else { self.padding(text.chars().count()) };
        let split = if self.align == Align::AfterSign { head } else { 0 };
        Rendered { text, split, character: None, fill: self.fill, padding }
    }
}
