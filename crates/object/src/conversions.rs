//! Conversions that the codecs will provide.

use crate::prelude::*;

pub trait Conversions {
    fn from_surrogate_utf8(data: &[u8]) -> PyResult<Ref<Str>> {
        Ok(Str::new(&String::from_utf8_lossy(data)))
    }

    fn from_os(data: &[u8]) -> Ref<Str> {
        Str::new(&String::from_utf8_lossy(data))
    }

    fn to_surrogate_utf8(&self) -> Vec<u8>;
}

impl Conversions for Str {
    fn to_surrogate_utf8(&self) -> Vec<u8> {
        self.to_string().into_bytes()
    }
}
