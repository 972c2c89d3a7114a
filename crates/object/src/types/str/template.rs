//! The syntax of `str.format`. Every part is a range of the template.

use std::ops::Range;

use krait_text::{Unit, unicode};

use crate::prelude::*;
use crate::with_units;

/// `{name!conversion:spec}`.
pub struct Placeholder {
    pub name: Range<usize>,
    pub conversion: Option<u32>,
    pub spec: Range<usize>,
    /// Whether the spec has placeholders of its own.
    pub is_nested: bool,
}

/// A step after the first part of a placeholder's name.
pub enum Accessor {
    Attribute(Range<usize>),
    Item(Range<usize>),
}

/// Reads a part of a template from left to right.
pub struct Parser<'a> {
    text: &'a Str,
    pub rest: Range<usize>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a Str, rest: Range<usize>) -> Parser<'a> {
        Parser { text, rest }
    }

    #[inline]
    fn peek(&self) -> Option<char> {
        let code = self.text.char_at(self.rest.start).filter(|_| !self.rest.is_empty())?;
        Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    #[inline]
    fn take(&mut self) -> Option<char> {
        self.peek().inspect(|_| self.rest.start += 1)
    }

    /// Advance to the first of `stops`, or to the end, and return what was passed.
    #[inline]
    fn until<const N: usize>(&mut self, stops: [char; N]) -> Range<usize> {
        let (start, stops) = (self.rest.start, stops.map(u32::from));
        let length = with_units!(self.text.units(), |units| {
            units[self.rest.clone()].iter().position(|unit| stops.iter().any(|&stop| stop == unit.code()))
        });
        self.rest.start += length.unwrap_or(self.rest.len());
        start..self.rest.start
    }

    /// The next literal text, and the placeholder after it.
    #[inline]
    pub fn segment(&mut self) -> PyResult<Option<(Range<usize>, Option<Placeholder>)>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let literal = self.until(['{', '}']);
        Ok(Some(match (self.take(), self.peek()) {
            (None, _) => (literal, None),
            (brace, next) if brace == next => {
                self.take();
                (literal.start..literal.end + 1, None)
            }
            (Some('{'), Some(_)) => (literal, Some(self.placeholder()?)),
            (Some(brace), _) => raise!(ValueError, "Single '{brace}' encountered in format string"),
        }))
    }

    fn placeholder(&mut self) -> PyResult<Placeholder> {
        let start = self.rest.start;
        let mut stop = loop {
            self.until(['{', '}', '[', ':', '!']);
            match self.take() {
                Some('[') => self.until([']']),
                Some('{') => raise!(ValueError, "unexpected '{{' in field name"),
                Some(stop) => break stop,
                None => raise!(ValueError, "expected '}}' before end of string"),
            };
        };
        let mut field =
            Placeholder { name: start..self.rest.start - 1, conversion: None, spec: 0..0, is_nested: false };
        if stop == '!' {
            field.conversion = self.text.char_at(self.rest.start).filter(|&code| code != 0);
            if self.take().is_none() {
                raise!(ValueError, "end of string while looking for conversion specifier");
            }
            stop = self.take().unwrap_or(':');
        }
        match stop {
            '}' => return Ok(field),
            ':' => {}
            _ => raise!(ValueError, "expected ':' after conversion specifier"),
        }
        let (start, mut depth) = (self.rest.start, 1);
        while depth > 0 {
            self.until(['{', '}']);
            match self.take() {
                Some('{') => (depth, field.is_nested) = (depth + 1, true),
                Some(_) => depth -= 1,
                None => raise!(ValueError, "unmatched '{{' in format spec"),
            }
        }
        field.spec = start..self.rest.start - 1;
        Ok(field)
    }

    /// The part of a placeholder's name that chooses an argument.
    #[inline]
    pub fn argument(&mut self) -> Range<usize> {
        self.until(['.', '['])
    }

    #[inline]
    pub fn accessor(&mut self) -> PyResult<Option<Accessor>> {
        let accessor = match self.take() {
            None => return Ok(None),
            Some('.') => Accessor::Attribute(self.argument()),
            Some('[') => {
                let key = self.until([']']);
                if self.take().is_none() {
                    raise!(ValueError, "Missing ']' in format string");
                }
                Accessor::Item(key)
            }
            Some(_) => raise!(ValueError, "Only '.' or '[' may follow ']' in format field specifier"),
        };
        let (Accessor::Attribute(name) | Accessor::Item(name)) = &accessor;
        if name.is_empty() {
            raise!(ValueError, "Empty attribute in format string");
        }
        Ok(Some(accessor))
    }

    /// The value of a part that is all digits.
    #[inline]
    pub fn number(&self, part: Range<usize>) -> PyResult<Option<usize>> {
        let mut number = None;
        for index in part {
            let Some(digit) = self.text.char_at(index).and_then(unicode::decimal) else { return Ok(None) };
            number = number.unwrap_or(0isize).checked_mul(10).and_then(|tens| tens.checked_add(digit.into()));
            if number.is_none() {
                raise!(ValueError, "Too many decimal digits in format string");
            }
        }
        Ok(number.map(|number| number as usize))
    }

    /// A part as a subscript: an `int` if it is all digits.
    pub fn key(&self, part: Range<usize>) -> PyResult<Obj> {
        Ok(self.number(part.clone())?.map_or_else(|| self.text.slice(part).into_obj(), IntoPy::into_py))
    }
}
