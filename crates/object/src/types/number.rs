//! What `int`, `float` and `complex` share: the errors of `krait_numeric`, reading digits, and formatting.

use std::borrow::Cow;
use std::ffi::CStr;

use krait_numeric::format::{Locale, Piece, Rendered, Spec};
use krait_numeric::{Error, Exception};
use krait_text::unicode;

use crate::prelude::*;

/// Raise the exception that a numeric failure stands for.
#[cold]
#[inline(never)]
pub fn raise_numeric(error: Error) -> Raised {
    match error.exception() {
        Exception::Memory => crate::runtime::error::no_memory(),
        _ if error == Error::OutOfRange => {
            exc::OverflowError.raise(&[&libc::ERANGE.into_py(), &error.to_string().into_py()])
        }
        Exception::Overflow => error!(OverflowError, "{error}"),
        Exception::Value => error!(ValueError, "{error}"),
        Exception::ZeroDivision => error!(ZeroDivisionError, "{error}"),
    }
}

/// A result of `krait_numeric` as one of ours. A `From` would leave the error type of every closure ambiguous.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for krait_numeric::Result<T> {
    #[inline(always)]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(raise_numeric)
    }
}

/// The text with every script's digits and spaces as ASCII ones. Other foreign characters become `?`.
pub fn ascii_digits(text: &Str) -> Cow<'_, [u8]> {
    let narrow = |code: u32| match unicode::decimal(code) {
        _ if code < 0x7f => code as u8,
        Some(digit) => b'0' + digit,
        None if unicode::is_space(code) => b' ',
        None => b'?',
    };
    text.as_ascii().map_or_else(|| text.chars().map(narrow).collect(), |ascii| ascii.as_bytes().into())
}

/// Call `render` with the numeric conventions of the current locale.
fn with_locale<T>(render: impl FnOnce(&Locale) -> T) -> T {
    // SAFETY: `localeconv` gives C strings, which last until the locale changes; that takes the global lock.
    let [point, separator, grouping] = unsafe {
        let conventions = &*libc::localeconv();
        [conventions.decimal_point, conventions.thousands_sep, conventions.grouping].map(|text| CStr::from_ptr(text))
    };
    // The separators of the locales that are not in UTF-8 are Latin-1's.
    let decode = |text: &CStr| -> String {
        text.to_str().map_or_else(|_| text.to_bytes().iter().copied().map(char::from).collect(), str::to_owned)
    };
    render(&Locale { decimal_point: &decode(point), separator: &decode(separator), grouping: grouping.to_bytes() })
}

/// `format(number, spec)`.
pub(crate) fn format(
    number: &Object,
    spec: &Str,
    render: impl FnOnce(&Spec, &Locale) -> krait_numeric::Result<Rendered>,
) -> PyResult<Ref<Str>> {
    if spec.is_empty() {
        return number.str();
    }
    let parsed = match spec.as_ascii() {
        Some(ascii) => Spec::parse(ascii.as_bytes(), unicode::decimal),
        None => Spec::parse(&spec.chars().collect::<Vec<_>>(), unicode::decimal),
    };
    let rendered = parsed.and_then(|parsed| {
        if parsed.needs_locale() { with_locale(|locale| render(&parsed, locale)) } else { render(&parsed, &Locale::C) }
    });
    let rendered = rendered.map_err(|error| match error {
        Error::UnknownFormatCode(_) => error!(ValueError, "{error} for object of type '{}'", number.type_name()),
        Error::InvalidSpec => error!(ValueError, "{error} '{spec}' for object of type '{}'", number.type_name()),
        _ => raise_numeric(error),
    })?;
    if let Some(text) = rendered.as_str() {
        return Ok(Str::new(text));
    }
    let mut text = StrBuilder::new();
    push_rendered(&rendered, &mut text);
    text.finish()
}

pub(crate) fn push_rendered(rendered: &Rendered, text: &mut StrBuilder) {
    for piece in rendered.pieces() {
        match piece {
            Piece::Text(part) => text.push(part),
            Piece::Repeat(_, 0) => {}
            Piece::Repeat(code, count) => text.push_repeated(code, count),
        }
    }
}

/// The result of a class method that makes a number: `value` itself, or what a subclass makes of it.
pub(crate) fn adopt<T: PyClass>(class: &Type, value: Ref<T>) -> PyResult<Obj> {
    if T::BUILTIN.is(class) { Ok(value.into_obj()) } else { class.call(&[T::as_object(&value)]) }
}
