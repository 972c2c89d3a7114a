//! Text encodings: the registry, the error handlers, and the codecs that are built in.

pub mod charmap;
pub mod escape;
mod handlers;
mod recovery;
pub mod registry;
pub mod unicode;
pub mod utf7;

use std::borrow::Cow;
use std::cell::Cell;

use crate::prelude::*;
pub use registry::Direction;
pub use unicode::{Endian, Native};

/// `-X dev`: check the names of encodings and error handlers even where they are not needed.
pub static DEV_MODE: Global<Cell<bool>> = Global(Cell::new(false));

/// A string, and how many bytes went into it.
pub type Decoded = (Ref<Str>, usize);

#[inline]
fn check_names(encoding: &str, errors: &str) -> PyResult<()> {
    if errors != "strict" && errors.contains('\0') {
        raise!(ValueError, "embedded null character");
    }
    if DEV_MODE.get() && !crate::runtime::gil::is_finalizing() {
        if Native::named(encoding).is_none() {
            registry::lookup(encoding)?;
        }
        registry::error_handler(errors)?;
    }
    Ok(())
}

/// Run a registered text encoding, and insist on the type of its result.
fn run_registered<T: PyClass>(input: &Object, direction: Direction, encoding: &str, errors: &str) -> PyResult<Ref<T>> {
    let verb = direction.verb();
    let codec = registry::lookup_text_encoding(encoding, Some(&format!("codecs.{verb}()")))?;
    let output = direction.run(&codec, input, encoding, Some(errors).filter(|&errors| errors != "strict"))?;
    output.downcast_into().map_err(|other| {
        let (found, wanted) = (other.type_name(), T::NAME);
        error!(
            TypeError,
            "'{encoding}' {verb}r returned '{found}' instead of '{wanted}'; use codecs.{verb}() to {verb} to arbitrary types"
        )
    })
}

/// `str(object, encoding, errors)`.
pub fn decode_object(object: &Object, encoding: &str, errors: &str) -> PyResult<Ref<Str>> {
    if let Some(bytes) = object.downcast::<Bytes>() {
        return Str::decode(bytes.as_slice(), encoding, errors);
    }
    if object.is_a::<Str>() {
        raise!(TypeError, "decoding str is not supported");
    }
    let Some(data) = object.buffer().ignoring_errors() else {
        raise!(TypeError, "decoding to str: need a bytes-like object, {} found", object.type_name());
    };
    Str::decode(&data, encoding, errors)
}

impl Str {
    pub fn encode(&self, encoding: &str, errors: &str) -> PyResult<Ref<Bytes>> {
        check_names(encoding, errors)?;
        match Native::named(encoding) {
            Some(codec) => Ok(Bytes::new(&codec.encode(self, errors)?)),
            None => run_registered(self, Direction::Encode, encoding, errors),
        }
    }

    pub fn decode(data: &[u8], encoding: &str, errors: &str) -> PyResult<Ref<Str>> {
        check_names(encoding, errors)?;
        match Native::named(encoding) {
            Some(codec) => Ok(codec.decode(data, errors, true)?.0),
            None if data.is_empty() => Ok(Str::empty()),
            None => run_registered(&Bytes::new(data), Direction::Decode, encoding, errors),
        }
    }

    /// Strict UTF-8.
    pub fn from_utf8(data: &[u8]) -> PyResult<Ref<Str>> {
        Ok(Native::Utf8.decode(data, "strict", true)?.0)
    }

    /// A file name or argument: UTF-8, with a surrogate for each byte that is not.
    pub fn from_os(data: &[u8]) -> Ref<Str> {
        if let Ok(text) = str::from_utf8(data) {
            return Str::new(text);
        }
        let mut out = StrBuilder::new();
        for chunk in data.utf8_chunks() {
            out.push(chunk.valid());
            chunk.invalid().iter().for_each(|&byte| out.push_char(0xdc00 + u32::from(byte)));
        }
        crate::with_units!(out.units(), |units| Str::from_units(units))
    }

    /// The inverse of [`Str::from_os`].
    pub fn to_os(&self) -> PyResult<Cow<'_, [u8]>> {
        Native::Utf8.encode(self, "surrogateescape")
    }

    /// UTF-8 in which surrogates are encoded like any other code point.
    pub fn from_surrogate_utf8(data: &[u8]) -> PyResult<Ref<Str>> {
        Ok(Native::Utf8.decode(data, "surrogatepass", true)?.0)
    }

    /// The inverse of [`Str::from_surrogate_utf8`].
    pub fn to_surrogate_utf8(&self) -> Cow<'_, [u8]> {
        if let Some(text) = self.as_ascii() {
            return text.as_bytes().into();
        }
        let mut out = Vec::with_capacity(self.len() * 2);
        self.chars().for_each(|code| unicode::push_utf8(code, &mut out));
        out.into()
    }
}
