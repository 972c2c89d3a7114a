//! Building a string piece by piece.

use std::fmt;

use krait_text::Unit;
use smallvec::SmallVec;

use super::{Units, convert};
use crate::prelude::*;
use crate::runtime::error;

/// Text under construction, stored as narrowly as its content allows. Running out of memory is reported once, by
/// [`StrBuilder::finish`].
pub struct StrBuilder {
    /// Whole words, so that every width of unit is aligned.
    storage: SmallVec<[u32; 32]>,
    len: usize,
    /// The bits of all the code points, which give their width.
    bits: u32,
    has_failed: bool,
}

fn width_for(bits: u32) -> usize {
    1 << (usize::from(bits > 0xff) + usize::from(bits > 0xffff))
}

impl Default for StrBuilder {
    fn default() -> StrBuilder {
        StrBuilder::new()
    }
}

impl StrBuilder {
    #[inline]
    pub fn new() -> StrBuilder {
        StrBuilder { storage: SmallVec::new(), len: 0, bits: 0, has_failed: false }
    }

    /// In code points.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn units(&self) -> Units<'_> {
        use std::slice::from_raw_parts;
        let data = self.storage.as_ptr();
        // SAFETY: the first `len` units are initialised.
        unsafe {
            match width_for(self.bits) {
                1 => Units::One(from_raw_parts(data.cast(), self.len)),
                2 => Units::Two(from_raw_parts(data.cast(), self.len)),
                _ => Units::Four(from_raw_parts(data, self.len)),
            }
        }
    }

    /// Make room for `count` code points with these bits, and return where they go and their width.
    #[inline(always)]
    fn make_room(&mut self, count: usize, bits: u32) -> Option<(*mut u8, usize)> {
        let width = width_for(self.bits | bits);
        let size = self.len.saturating_add(count).saturating_mul(width);
        if width != width_for(self.bits) || size > self.storage.capacity() * 4 {
            self.regrow(size, width)?;
        }
        self.bits |= bits;
        self.len += count;
        Some((self.storage.as_mut_ptr().cast::<u8>().wrapping_add((self.len - count) * width), width))
    }

    #[inline(never)]
    fn regrow(&mut self, size: usize, width: usize) -> Option<()> {
        let mut storage = SmallVec::<[u32; 32]>::new();
        self.has_failed = self.has_failed || storage.try_reserve(size.div_ceil(4)).is_err();
        if self.has_failed {
            return None;
        }
        // SAFETY: the new storage has room for all the units at the new width.
        crate::with_units!(self.units(), |units| unsafe { convert(units, storage.as_mut_ptr().cast(), width) });
        self.storage = storage;
        Some(())
    }

    #[inline(always)]
    fn push_measured<U: Unit>(&mut self, units: &[U], bits: u32) {
        if let Some((end, width)) = self.make_room(units.len(), bits) {
            // SAFETY: room has just been made.
            unsafe { convert(units, end, width) };
        }
    }

    #[inline]
    pub fn push_units<U: Unit>(&mut self, units: &[U]) {
        self.push_measured(units, units.iter().fold(0, |bits, &unit| bits | Into::<u32>::into(unit)));
    }

    /// `code` must be at most U+10FFFF.
    #[inline]
    pub fn push_char(&mut self, code: impl Into<u32>) {
        let code = code.into();
        self.push_measured(&[code], code);
    }

    pub fn push_repeated(&mut self, code: impl Into<u32>, count: usize) {
        let code = code.into();
        if let Some((end, width)) = self.make_room(count, if count == 0 { 0 } else { code }) {
            // SAFETY: room has just been made.
            (0..count).for_each(|index| unsafe { convert(&[code], end.add(index * width), width) });
        }
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        if text.is_ascii() {
            self.push_measured(text.as_bytes(), 0);
        } else {
            text.chars().for_each(|code| self.push_char(code));
        }
    }

    #[inline]
    pub fn push_str(&mut self, text: &Str) {
        crate::with_units!(text.units(), |units| self.push_measured(units, text.max_char()));
    }

    pub fn push_repr(&mut self, object: &Object) -> PyResult<()> {
        self.push_str(&*object.repr()?);
        Ok(())
    }

    /// Whether memory has lasted so far.
    pub fn check(&self) -> PyResult<()> {
        if self.has_failed { Err(error::no_memory()) } else { Ok(()) }
    }

    pub fn finish(&self) -> PyResult<Ref<Str>> {
        self.check()?;
        if self.len <= 1 {
            return Ok(crate::with_units!(self.units(), |units| Str::from_units(units)));
        }
        // SAFETY: all of it is written at once, and `bits` comes from the content.
        unsafe {
            let text = Str::uninitialized(self.len, self.bits)?;
            text.data().copy_from_nonoverlapping(self.storage.as_ptr().cast(), self.len * text.width());
            Ok(text)
        }
    }
}

impl fmt::Write for StrBuilder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text);
        Ok(())
    }
}
