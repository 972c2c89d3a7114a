//! Parsing of `[[fill]align][sign][z][#][0][width][grouping][.[precision][grouping]][type]`.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    Center,
    /// `=`
    AfterSign,
}

/// What precedes a number that is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// `-`: nothing.
    Minus,
    Plus,
    Space,
}

/// A parsed format specification. The default is the empty one, for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec {
    pub fill: u32,
    pub align: Align,
    pub sign: Option<Sign>,
    /// `z`
    pub positive_zero: bool,
    /// `#`
    pub alternate: bool,
    pub width: usize,
    pub separator: Option<char>,
    pub precision: Option<usize>,
    pub fraction_separator: Option<char>,
    /// The presentation type.
    pub code: Option<u32>,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            fill: ' '.into(),
            align: Align::Right,
            sign: None,
            positive_zero: false,
            alternate: false,
            width: 0,
            separator: None,
            precision: None,
            fraction_separator: None,
            code: None,
        }
    }
}

struct Reader<'a, U> {
    rest: &'a [U],
    decimal: fn(u32) -> Option<u8>,
}

impl<U: Copy + Into<u32>> Reader<'_, U> {
    fn peek(&self, index: usize) -> Option<u32> {
        self.rest.get(index).map(|&unit| unit.into())
    }

    fn eat(&mut self, expected: char) -> bool {
        let found = self.peek(0) == Some(expected.into());
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn align_at(&self, index: usize) -> Option<Align> {
        match char::from_u32(self.peek(index)?)? {
            '<' => Some(Align::Left),
            '>' => Some(Align::Right),
            '^' => Some(Align::Center),
            '=' => Some(Align::AfterSign),
            _ => None,
        }
    }

    fn fill_and_align(&mut self) -> (Option<u32>, Option<Align>) {
        let fill = self.align_at(1).and(self.peek(0));
        let align = self.align_at(fill.is_some().into());
        self.rest = &self.rest[usize::from(fill.is_some()) + usize::from(align.is_some())..];
        (fill, align)
    }

    fn sign(&mut self) -> Option<Sign> {
        let signs = [('-', Sign::Minus), ('+', Sign::Plus), (' ', Sign::Space)];
        signs.into_iter().find_map(|(symbol, sign)| self.eat(symbol).then_some(sign))
    }

    fn number(&mut self) -> Result<Option<usize>> {
        let mut number = None;
        while let Some(digit) = self.peek(0).and_then(self.decimal) {
            let longer = number.unwrap_or(0isize).checked_mul(10).and_then(|tens| tens.checked_add(digit.into()));
            number = Some(longer.ok_or(Error::Spec("Too many decimal digits in format string"))?);
            self.rest = &self.rest[1..];
        }
        Ok(number.map(|number| number as usize))
    }

    fn separator(&mut self) -> Result<Option<char>> {
        let Some((found, other)) = [(',', '_'), ('_', ',')].into_iter().find(|pair| self.eat(pair.0)) else {
            return Ok(None);
        };
        if self.eat(other) { Err(Error::Spec("Cannot specify both ',' and '_'.")) } else { Ok(Some(found)) }
    }
}

impl Spec {
    /// Parses the specification for a number. `decimal` gives the value of a Unicode decimal digit.
    pub fn parse<U: Copy + Into<u32>>(text: &[U], decimal: fn(u32) -> Option<u8>) -> Result<Self> {
        Self::read(Reader { rest: text, decimal }, Align::Right, None)
    }

    /// Parses and checks the specification for a `str`. Cut the string to `precision`, then add [`Spec::padding`].
    pub fn parse_for_str<U: Copy + Into<u32>>(text: &[U], decimal: fn(u32) -> Option<u8>) -> Result<Self> {
        let spec = Self::read(Reader { rest: text, decimal }, Align::Left, Some('s'.into()))?;
        let fault = match spec {
            _ if spec.letter() != Some('s') => return Err(spec.unknown_code()),
            Self { sign: Some(Sign::Space), .. } => "Space not allowed in string format specifier",
            Self { sign: Some(_), .. } => "Sign not allowed in string format specifier",
            Self { positive_zero: true, .. } => "Negative zero coercion (z) not allowed in string format specifier",
            Self { alternate: true, .. } => "Alternate form (#) not allowed in string format specifier",
            Self { align: Align::AfterSign, .. } => "'=' alignment not allowed in string format specifier",
            _ => return Ok(spec),
        };
        Err(Error::Spec(fault))
    }

    fn read<U: Copy + Into<u32>>(mut reader: Reader<U>, usual_align: Align, usual_code: Option<u32>) -> Result<Self> {
        let (fill, align) = reader.fill_and_align();
        let mut spec = Self { sign: reader.sign(), ..Self::default() };
        spec.positive_zero = reader.eat('z');
        spec.alternate = reader.eat('#');
        let zero = fill.is_none() && reader.eat('0');
        spec.fill = fill.unwrap_or(if zero { '0' } else { ' ' }.into());
        spec.align = align.unwrap_or(if zero && usual_align == Align::Right { Align::AfterSign } else { usual_align });
        spec.width = reader.number()?.unwrap_or(0);
        spec.separator = reader.separator()?;
        if reader.eat('.') {
            spec.precision = reader.number()?;
            spec.fraction_separator = reader.separator()?;
            if spec.precision.is_none() && spec.fraction_separator.is_none() {
                return Err(Error::Spec("Format specifier missing precision"));
            }
        }
        if reader.rest.len() > 1 {
            return Err(Error::InvalidSpec);
        }
        spec.code = reader.peek(0).or(usual_code);
        spec.check_separators()?;
        Ok(spec)
    }

    fn check_separators(&self) -> Result<()> {
        let refused = match self.letter() {
            None | Some('d' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%' | '\0') => None,
            Some('b' | 'o' | 'x' | 'X') => self.separator.filter(|&separator| separator != '_'),
            Some('n') => self.separator.or(self.fraction_separator),
            Some(_) => self.separator,
        };
        refused.map_or(Ok(()), |separator| Err(Error::SeparatorNotAllowed { separator, code: self.code.unwrap_or(0) }))
    }

    /// The presentation type, with a surrogate replaced.
    pub(super) fn letter(&self) -> Option<char> {
        self.code.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    pub(super) fn unknown_code(&self) -> Error {
        Error::UnknownFormatCode(self.code.unwrap_or(0))
    }

    /// Whether rendering uses the current locale; otherwise any [`super::Locale`] will do.
    pub fn needs_locale(&self) -> bool {
        self.letter() == Some('n')
    }

    /// How many fill characters go before and after a text of `length` characters.
    pub fn padding(&self, length: usize) -> (usize, usize) {
        let total = self.width.saturating_sub(length);
        match self.align {
            Align::Left => (0, total),
            Align::Center => (total / 2, total - total / 2),
            Align::Right | Align::AfterSign => (total, 0),
        }
    }
}
