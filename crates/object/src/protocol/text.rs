//! An object as text.

use crate::class::slots::{self, Slot, UnaryFn};
use crate::prelude::*;
use crate::runtime::thread;

impl Object {
    /// `repr(self)`.
    pub fn repr(&self) -> PyResult<Ref<Str>> {
        thread::check_stack(" while getting the repr of an object")?;
        self.text_from(slots::REPR, "__repr__")
    }

    /// `str(self)`.
    #[inline]
    pub fn str(&self) -> PyResult<Ref<Str>> {
        if let Some(text) = self.downcast_exact::<Str>() {
            return Ok(text.to_ref());
        }
        thread::check_stack(" while getting the str of an object")?;
        self.text_from(slots::STR, "__str__")
    }

    fn text_from(&self, slot: Slot<UnaryFn>, method: &str) -> PyResult<Ref<Str>> {
        let text = self.call_slot(slot)?.into_py().downcast_into();
        text.map_err(|other| error!(TypeError, "{method} returned non-string (type {})", other.type_name()))
    }

    /// `ascii(self)`.
    pub fn ascii(&self) -> PyResult<Ref<Str>> {
        let text = self.repr()?;
        if text.is_ascii() {
            return Ok(text);
        }
        let mut escaped = StrBuilder::new();
        for code in text.chars() {
            match code {
                ..0x80 => escaped.push_char(code),
                0x80..0x100 => escaped.push(&format!("\\x{code:02x}")),
                0x100..0x10000 => escaped.push(&format!("\\u{code:04x}")),
                _ => escaped.push(&format!("\\U{code:08x}")),
            }
        }
        escaped.finish()
    }

    /// `format(self, spec)`.
    pub fn format(&self, spec: &Str) -> PyResult<Ref<Str>> {
        if spec.is_empty() && (self.is_exactly::<Str>() || self.is_exactly::<Int>()) {
            return self.str();
        }
        let Some(text) = self.call_special_opt(name!("__format__"), &[spec])? else {
            raise!(TypeError, "Type {} doesn't define __format__", self.type_name());
        };
        text.downcast_into()
            .map_err(|other| error!(TypeError, "__format__ must return a str, not {}", other.type_name()))
    }
}
