//! Reading JSON, directly from a string's own code units.

use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use krait_object::runtime::thread::check_stack;
use krait_object::with_units;
use krait_text::Unit;
use smallvec::SmallVec;

const KEY_CACHE_BITS: u32 = 8;
/// So many characters always fit in an `i64`.
const SHORT_INTEGER: usize = 18;

#[cold]
fn malformed(message: &str, source: &Str, at: usize) -> Raised {
    match import_from("json.decoder", "JSONDecodeError").and_then(|class| class.extract::<Ref<Type>>()) {
        Ok(class) => class.raise(&[&Str::new(message), source, &at.into_py()]),
        Err(raised) => raised,
    }
}

/// The character at an index as a byte: 0 past the end, and 255 for any wider one.
#[inline(always)]
fn byte_at<U: Unit>(text: &[U], at: usize) -> u8 {
    text.get(at).map_or(0, |unit| unit.code().min(255) as u8)
}

/// Where the characters that stand for themselves in a string end.
#[inline(always)]
fn plain_end<U: Unit>(text: &[U], at: usize) -> usize {
    text[at..]
        .iter()
        .position(|unit| matches!(unit.code(), ..0x20 | 0x22 | 0x5c))
        .map_or(text.len(), |count| at + count)
}

/// The four hexadecimal digits at an index, which must not end the text.
fn code_unit<U: Unit>(text: &[U], at: usize) -> Option<u32> {
    text.get(at + 4)?;
    (at..at + 4).try_fold(0, |code, at| Some(code << 4 | char::from(byte_at(text, at)).to_digit(16)?))
}

/// The character that the escape after a backslash stands for.
fn escape<U: Unit>(source: &Str, text: &[U], at: &mut usize) -> PyResult<u32> {
    *at += 1;
    let code = match byte_at(text, *at - 1) {
        letter @ (b'"' | b'\\' | b'/') => return Ok(letter.into()),
        b'b' => return Ok(0x08),
        b't' => return Ok(0x09),
        b'n' => return Ok(0x0a),
        b'f' => return Ok(0x0c),
        b'r' => return Ok(0x0d),
        b'u' => code_unit(text, *at).ok_or_else(|| malformed("Invalid \\uXXXX escape", source, *at - 1))?,
        _ => return Err(malformed("Invalid \\escape", source, *at - 2)),
    };
    *at += 4;
    if (0xd800..0xdc00).contains(&code)
        && [byte_at(text, *at), byte_at(text, *at + 1)] == *b"\\u"
        && let Some(low @ 0xdc00..0xe000) = code_unit(text, *at + 2)
    {
        *at += 6;
        return Ok(0x1_0000 + ((code - 0xd800) << 10) + (low - 0xdc00));
    }
    Ok(code)
}

/// Read a string from just after its opening quote.
pub fn string<U: Unit>(source: &Str, text: &[U], at: &mut usize, is_strict: bool) -> PyResult<Ref<Str>> {
    let (start, mut end) = (*at, plain_end(text, *at));
    if byte_at(text, end) == b'"' {
        *at = end + 1;
        return Ok(Str::from_units(&text[start..end]));
    }
    let mut out = StrBuilder::new();
    loop {
        out.push_units(&text[*at..end]);
        *at = end + 1;
        match byte_at(text, end) {
            b'"' => return out.finish(),
            b'\\' if *at < text.len() => out.push_char(escape(source, text, at)?),
            control if end == text.len() || control == b'\\' => {
                return Err(malformed("Unterminated string starting at", source, start.saturating_sub(1)));
            }
            _ if is_strict => return Err(malformed("Invalid control character at", source, end)),
            control => out.push_char(control),
        }
        end = plain_end(text, *at);
    }
}

/// Reads one value from a string and an index, with the settings of a `JSONDecoder`.
#[pyclass(name = "_json.Scanner", doc, gc)]
pub struct Scanner {
    #[get]
    strict: bool,
    #[get]
    object_hook: Obj,
    #[get]
    object_pairs_hook: Obj,
    #[get]
    parse_float: Obj,
    #[get]
    parse_int: Obj,
    #[get]
    parse_constant: Obj,
}

#[pymethods]
impl Scanner {
    #[sig(context)]
    fn __new__(_class: &Type, context: &Object) -> PyResult<Ref<Scanner>> {
        let fields = ScannerFields {
            strict: context.getattr(name!("strict"))?.is_true()?,
            object_hook: context.getattr(name!("object_hook"))?,
            object_pairs_hook: context.getattr(name!("object_pairs_hook"))?,
            parse_float: context.getattr(name!("parse_float"))?,
            parse_int: context.getattr(name!("parse_int"))?,
            parse_constant: context.getattr(name!("parse_constant"))?,
        };
        Ok(fields.alloc())
    }

    #[sig(string, idx)]
    fn __call__(&self, string: &Object, index: isize) -> PyResult<(Obj, usize)> {
        let source = super::string_argument(string)?;
        let at = usize::try_from(index).map_err(|_| error!(ValueError, "idx cannot be negative"))?;
        with_units!(source.units(), |text| {
            let mut reader = Reader { scanner: self, source, text, at, keys: Vec::new() };
            Ok((reader.value()?, reader.at))
        })
    }
}

struct Reader<'a, U> {
    scanner: &'a Scanner,
    source: &'a Str,
    text: &'a [U],
    at: usize,
    /// Recent keys by a cheap hash, so that a repeated key is one object and is hashed in earnest only once.
    keys: Vec<Option<(&'a [U], Ref<Str>)>>,
}

impl<U: Unit> Reader<'_, U> {
    #[inline(always)]
    fn peek(&self) -> u8 {
        byte_at(self.text, self.at)
    }

    #[inline(always)]
    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        while test(self.peek()) {
            self.at += 1;
        }
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    #[inline(always)]
    fn eat(&mut self, word: &str) -> bool {
        let found = word.bytes().enumerate().all(|(offset, byte)| byte_at(self.text, self.at + offset) == byte);
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn value(&mut self) -> PyResult<Obj> {
        match self.peek() {
            b'"' => {
                self.at += 1;
                string(self.source, self.text, &mut self.at, self.scanner.strict).map(Ref::into_obj)
            }
            b'{' => self.object(),
            b'[' => self.array(),
            b'n' if self.eat("null") => Ok(().into_py()),
            b't' if self.eat("true") => Ok(true.into_py()),
            b'f' if self.eat("false") => Ok(false.into_py()),
            first if byte_at(self.text, self.at + usize::from(first == b'-')).is_ascii_digit() => self.number(),
            _ => match ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| self.eat(word)) {
                Some(word) => self.scanner.parse_constant.call(&[&Str::new(word)]),
                None => Err(exc::StopIteration.raise_with(self.at)),
            },
        }
    }

    /// Skip `marks` characters and the digits after them, if there are any such digits.
    fn digits_after(&mut self, marks: usize) -> bool {
        let found = byte_at(self.text, self.at + marks).is_ascii_digit();
        if found {
            self.at += marks;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
        found
    }

    fn number(&mut self) -> PyResult<Obj> {
        let (start, is_negative) = (self.at, self.eat("-"));
        if !self.eat("0") {
            self.digits_after(0);
        }
        let has_fraction = self.peek() == b'.' && self.digits_after(1);
        let marks = 1 + usize::from(matches!(byte_at(self.text, self.at + 1), b'+' | b'-'));
        let has_exponent = matches!(self.peek(), b'e' | b'E') && self.digits_after(marks);
        let (spelling, is_float) = (&self.text[start..self.at], has_fraction || has_exponent);
        let parse = if is_float { &self.scanner.parse_float } else { &self.scanner.parse_int };
        if !is_float && parse.is(Int::type_object()) && spelling.len() <= SHORT_INTEGER {
            let digits = spelling[usize::from(is_negative)..].iter();
            let magnitude = digits.fold(0, |number, digit| number * 10 + i64::from(digit.code() & 15));
            return Ok(if is_negative { -magnitude } else { magnitude }.into_py());
        }
        if parse.is(Float::type_object()) {
            let ascii: SmallVec<[u8; 32]> = spelling.iter().map(|unit| unit.code() as u8).collect();
            if let Some(value) = krait_numeric::float::parse(&ascii) {
                return Ok(value.into_py());
            }
        }
        parse.call(&[&Str::from_units(spelling)])
    }

    /// Read the items between a bracket here and `close`.
    #[inline(always)]
    fn items(&mut self, close: &str, kind: &str, mut item: impl FnMut(&mut Self) -> PyResult<()>) -> PyResult<()> {
        self.at += 1;
        self.skip_blanks();
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            self.skip_blanks();
            let comma = self.at;
            if self.eat(close) {
                return Ok(());
            }
            if !self.eat(",") {
                return Err(malformed("Expecting ',' delimiter", self.source, comma));
            }
            self.skip_blanks();
            if self.eat(close) {
                return Err(malformed(&format!("Illegal trailing comma before end of {kind}"), self.source, comma));
            }
        }
    }

    fn array(&mut self) -> PyResult<Obj> {
        check_stack(" while decoding a JSON array from a unicode string")?;
        let list = List::new();
        self.items("]", "array", |reader| list.push(reader.value()?))?;
        Ok(list.into_obj())
    }

    fn key(&mut self) -> PyResult<Ref<Str>> {
        if !self.eat("\"") {
            return Err(malformed("Expecting property name enclosed in double quotes", self.source, self.at));
        }
        let end = plain_end(self.text, self.at);
        if byte_at(self.text, end) != b'"' {
            return string(self.source, self.text, &mut self.at, self.scanner.strict);
        }
        let spelling = &self.text[std::mem::replace(&mut self.at, end + 1)..end];
        let hash = spelling.iter().fold(0u32, |hash, unit| hash.rotate_left(5) ^ unit.code()).wrapping_mul(0x9e37_79b1);
        // A short document has few keys, and should not pay for a large cache.
        let size = (self.text.len() / 2).next_power_of_two().min(1 << KEY_CACHE_BITS);
        self.keys.resize(size, None);
        let slot = &mut self.keys[(hash >> (32 - KEY_CACHE_BITS)) as usize & (size - 1)];
        slot.take_if(|(cached, _)| *cached != spelling);
        Ok(slot.get_or_insert_with(|| (spelling, Str::from_units(spelling))).1.clone())
    }

    fn member(&mut self) -> PyResult<(Ref<Str>, Obj)> {
        let key = self.key()?;
        self.skip_blanks();
        if !self.eat(":") {
            return Err(malformed("Expecting ':' delimiter", self.source, self.at));
        }
        self.skip_blanks();
        Ok((key, self.value()?))
    }

    fn object(&mut self) -> PyResult<Obj> {
        check_stack(" while decoding a JSON object from a unicode string")?;
        let Scanner { object_hook, object_pairs_hook, .. } = self.scanner;
        if !object_pairs_hook.is_none() {
            let pairs = List::new();
            self.items("}", "object", |reader| pairs.push(reader.member()?))?;
            return object_pairs_hook.call(&[&pairs]);
        }
        let dict = Dict::new();
        self.items("}", "object", |reader| reader.member().and_then(|(key, value)| dict.set(&key, &value)))?;
        if object_hook.is_none() { Ok(dict.into_obj()) } else { object_hook.call(&[&dict]) }
    }
}
