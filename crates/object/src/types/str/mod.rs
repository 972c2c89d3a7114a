//! `str`: code points in one, two or four bytes each, always the narrowest that holds them all.

mod builder;
mod format;
mod intern;
mod methods;
pub mod repr;
pub mod template;
mod translate;

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::hash::Hasher;
use std::mem::offset_of;
use std::ops::Range;

pub use krait_text::{Unit, Units};

use crate::heap::{lifecycle, memory};
use crate::prelude::*;
use crate::runtime::error;
pub use builder::StrBuilder;
pub use intern::Name;

/// Bits of `Str::state`.
pub mod state {
    pub const INTERNED: u32 = 1;
    pub const KIND_SHIFT: u32 = 2;
    /// The code points follow the object's fields. Instances of subclasses point to them instead.
    pub const COMPACT: u32 = 1 << 5;
    pub const ASCII: u32 = 1 << 6;
}

/// Text: the readable form of an object, or the decoding of bytes.
#[pyclass(
    name = "str", doc, subclassable, export = "PyUnicode_Type", subclass_flag = flags::STR_SUBCLASS,
    flags = flags::MATCH_SELF, variable_size, basic_size = size_of::<Indirect>(),
)]
pub struct Str {
    len: Cell<usize>,
    /// -1 until computed.
    hash: Cell<isize>,
    state: Cell<u32>,
}

/// Every string but a compact ASCII one has room to keep its UTF-8 form.
#[repr(C)]
struct Wide {
    base: Str,
    utf8_len: Cell<usize>,
    utf8: Cell<*mut u8>,
}

#[repr(C)]
struct Indirect {
    base: Wide,
    data: Cell<*mut u8>,
}

/// Evaluate the same expression for whichever slice a [`Units`] holds.
#[macro_export]
macro_rules! with_units {
    ($units:expr, |$slice:pat_param| $body:expr) => {
        match $units {
            $crate::types::str::Units::One($slice) => $body,
            $crate::types::str::Units::Two($slice) => $body,
            $crate::types::str::Units::Four($slice) => $body,
        }
    };
}

static HASH_KEY: Global<Cell<[u64; 2]>> = Global(Cell::new([0; 2]));
/// The strings of one Latin-1 character, then the empty string. Each is made on first use.
pub static SHARED: Global<[Field<Str>; 257]> = Global([const { Field::empty() }; 257]);

pub(super) fn set_hash_key(key: [u64; 2]) {
    HASH_KEY.set(key);
}

/// The keyed hash of `str`, `bytes` and `memoryview`.
pub fn hash_bytes(data: &[u8]) -> isize {
    let [first, second] = HASH_KEY.get();
    let mut hasher = siphasher::sip::SipHasher13::new_with_keys(first, second);
    hasher.write(data);
    if data.is_empty() { 0 } else { crate::native::hash(hasher.finish() as isize) }
}

/// The state of a compact string whose widest code point is like `max_char`, and the offset of its data.
#[inline(always)]
const fn compact_layout(max_char: u32) -> (u32, usize) {
    let (kind, ascii, offset) = match max_char {
        ..0x80 => (1, state::ASCII, size_of::<Str>()),
        0x80..0x100 => (1, 0, size_of::<Wide>()),
        0x100..0x10000 => (2, 0, size_of::<Wide>()),
        _ => (4, 0, size_of::<Wide>()),
    };
    (kind << state::KIND_SHIFT | ascii | state::COMPACT, offset)
}

/// Copy code points that fit the destination's units.
///
/// # Safety
/// `destination` must have room for them at `width` bytes each.
#[inline(always)]
unsafe fn convert<U: Unit>(source: &[U], destination: *mut u8, width: usize) {
    let codes = source.iter().map(|&unit| Into::<u32>::into(unit)).enumerate();
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            _ if width == size_of::<U>() => {
                destination.copy_from_nonoverlapping(source.as_ptr().cast(), size_of_val(source))
            }
            1 => codes.for_each(|(index, code)| destination.add(index).write(code as u8)),
            2 => codes.for_each(|(index, code)| destination.cast::<u16>().add(index).write(code as u16)),
            _ => codes.for_each(|(index, code)| destination.cast::<u32>().add(index).write(code)),
        }
    }
}

impl Str {
    pub const LEN_OFFSET: usize = offset_of!(Str, len);
    pub const HASH_OFFSET: usize = offset_of!(Str, hash);
    pub const STATE_OFFSET: usize = offset_of!(Str, state);
    pub const ASCII_DATA_OFFSET: usize = size_of::<Str>();

    /// # Safety
    /// `text` must be new, with room for `len` code points and a terminator; the caller then writes those code points,
    /// of which the widest must need the same width as `max_char`.
    #[inline(always)]
    unsafe fn start(text: *mut Str, len: usize, max_char: u32) -> Ref<Str> {
        let (state, offset) = compact_layout(max_char);
        // SAFETY: the caller's promise.
        unsafe {
            if state & state::ASCII == 0 {
                text.add(1).cast::<[usize; 2]>().write([0; 2]);
            }
            (&raw mut (*text).len).write(Cell::new(len));
            (&raw mut (*text).hash).write(Cell::new(-1));
            (&raw mut (*text).state).write(Cell::new(state));
            convert(&[0u8], text.cast::<u8>().add(offset + len * (*text).width()), (*text).width());
            Ref::from_raw(text)
        }
    }

    /// A string whose `len` code points the caller writes at [`Str::data`].
    ///
    /// # Safety
    /// They must be written before any other use, and the widest must need the same width as `max_char`.
    #[inline]
    pub unsafe fn uninitialized(len: usize, max_char: u32) -> PyResult<Ref<Str>> {
        let (state, offset) = compact_layout(max_char);
        let width = (state >> state::KIND_SHIFT & 7) as usize;
        // SAFETY: there is room; the rest is the caller's promise.
        Ok(unsafe { Str::start(lifecycle::try_allocate_exact(offset + width, len, width)?, len, max_char) })
    }

    #[inline]
    fn copy_of<U: Unit>(units: &[U], max_char: u32) -> Ref<Str> {
        let (state, offset) = compact_layout(max_char);
        let width = (state >> state::KIND_SHIFT & 7) as usize;
        // SAFETY: there is room, and the callers compute `max_char` from the units.
        unsafe {
            let text = Str::start(lifecycle::allocate_exact(offset + (units.len() + 1) * width), units.len(), max_char);
            convert(units, text.data(), width);
            text
        }
    }

    #[inline]
    fn shared(index: usize) -> Ref<Str> {
        #[cold]
        fn make(index: usize) -> Ref<Str> {
            let byte = u8::try_from(index).ok();
            let text = Str::copy_of(byte.as_slice(), byte.unwrap_or(0).into()).intern();
            text.make_immortal();
            text
        }
        SHARED[index].get_or_init(|| make(index))
    }

    #[inline]
    pub fn empty() -> Ref<Str> {
        Str::shared(256)
    }

    /// `code` must be at most U+10FFFF.
    #[inline]
    pub fn from_char(code: u32) -> Ref<Str> {
        if code < 0x100 { Str::shared(code as usize) } else { Str::copy_of(&[code], code) }
    }

    /// A copy of code points that are already in memory.
    #[inline]
    pub fn from_units<U: Unit>(units: &[U]) -> Ref<Str> {
        match *units {
            [] => Str::empty(),
            [unit] => Str::from_char(unit.into()),
            _ => Str::copy_of(units, units.iter().fold(0, |bits, &unit| bits | Into::<u32>::into(unit))),
        }
    }

    pub fn new(text: &str) -> Ref<Str> {
        if text.is_ascii() {
            return if text.len() < 2 { Str::from_units(text.as_bytes()) } else { Str::copy_of(text.as_bytes(), 0) };
        }
        let mut builder = StrBuilder::new();
        builder.push(text);
        with_units!(builder.units(), |units| Str::from_units(units))
    }

    /// The parts, one after another.
    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Str, IntoIter: Clone>) -> PyResult<Ref<Str>> {
        let parts = parts.into_iter();
        let measure = |(len, max): (usize, u32), part: &Str| (len.saturating_add(part.len()), max | part.max_char());
        let (len, max_char) = parts.clone().fold((0, 0), measure);
        if len <= 1 {
            return Ok(parts.flat_map(Str::chars).next().map_or_else(Str::empty, Str::from_char));
        }
        // SAFETY: exactly `len` code points are written, or the function does not return.
        unsafe {
            let whole = Str::uninitialized(len, max_char)?;
            let mut written = 0;
            for part in parts {
                assert!(part.len() <= len - written);
                with_units!(part.units(), |units| convert(
                    units,
                    whole.data().add(written * whole.width()),
                    whole.width()
                ));
                written += part.len();
            }
            assert!(written == len);
            Ok(whole)
        }
    }

    /// The same text as an instance of `class`, which is `str` or a subclass.
    pub fn copy_as(&self, class: &Type) -> PyResult<Ref<Str>> {
        if Str::BUILTIN.is(class) {
            return Ok(self.to_exact());
        }
        let size = (self.len() + 1) * self.width();
        // SAFETY: a subclass has the indirect layout, and with these fields set it is a whole string.
        unsafe {
            let copy = lifecycle::allocate_subclass(Str::type_object(), class, 0)?.cast::<Indirect>();
            let (text, data) = (&(*copy).base.base, memory::allocate(size));
            data.copy_from_nonoverlapping(self.data(), size);
            (*copy).data.set(data);
            text.len.set(self.len());
            text.hash.set(self.hash.get());
            text.state.set(self.state.get() & !(state::COMPACT | state::INTERNED));
            Ok(lifecycle::finish(copy.cast()))
        }
    }

    /// The same text as a plain `str`.
    pub fn to_exact(&self) -> Ref<Str> {
        self.slice(0..self.len())
    }

    /// The code points in `range`, which is cut to the length, as a plain `str`.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Ref<Str> {
        let end = range.end.min(self.len());
        let range = range.start.min(end)..end;
        match self.units() {
            _ if range.len() == self.len() && self.is_exactly::<Str>() => self.to_ref(),
            Units::One(units) if range.len() > 1 && self.is_ascii() => Str::copy_of(&units[range], 0),
            units => with_units!(units, |units| Str::from_units(&units[range])),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.state.get() & state::ASCII != 0
    }

    /// Bytes for each code point.
    #[inline(always)]
    pub fn width(&self) -> usize {
        (self.state.get() >> state::KIND_SHIFT & 7) as usize
    }

    /// The largest code point that a string stored like this one can hold.
    #[inline(always)]
    pub fn max_char(&self) -> u32 {
        match self.width() {
            _ if self.is_ascii() => 0x7f,
            1 => 0xff,
            2 => 0xffff,
            _ => 0x10_ffff,
        }
    }

    #[inline(always)]
    pub fn data(&self) -> *mut u8 {
        let start = self.as_ptr().cast::<u8>();
        match (self.state.get() & state::COMPACT != 0, self.is_ascii()) {
            (true, true) => start.wrapping_add(size_of::<Str>()),
            (true, false) => start.wrapping_add(size_of::<Wide>()),
            // SAFETY: a string that is not compact has that layout.
            (false, _) => unsafe { self.cast::<Indirect>() }.data.get(),
        }
    }

    #[inline(always)]
    pub fn units(&self) -> Units<'_> {
        use std::slice::from_raw_parts;
        // SAFETY: the state says how the code points are stored, and they never change while anyone else looks.
        unsafe {
            match self.width() {
                1 => Units::One(from_raw_parts(self.data(), self.len())),
                2 => Units::Two(from_raw_parts(self.data().cast(), self.len())),
                _ => Units::Four(from_raw_parts(self.data().cast(), self.len())),
            }
        }
    }

    #[inline(always)]
    fn raw_bytes(&self) -> &[u8] {
        // SAFETY: as in `units`.
        unsafe { std::slice::from_raw_parts(self.data(), self.len() * self.width()) }
    }

    #[inline(always)]
    pub fn char_at(&self, index: usize) -> Option<u32> {
        match self.units() {
            Units::One(units) => units.get(index).map(|&unit| unit.into()),
            Units::Two(units) => units.get(index).map(|&unit| unit.into()),
            Units::Four(units) => units.get(index).copied(),
        }
    }

    pub fn chars(&self) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.char_at(index).unwrap_or_default())
    }

    #[inline(always)]
    pub fn as_ascii(&self) -> Option<&str> {
        // SAFETY: ASCII is UTF-8.
        self.is_ascii().then(|| unsafe { std::str::from_utf8_unchecked(self.raw_bytes()) })
    }

    /// The text in UTF-8, followed in memory by a zero; a `UnicodeEncodeError` if it has a surrogate.
    #[inline]
    pub fn as_utf8(&self) -> PyResult<&str> {
        self.as_ascii().map_or_else(|| self.cached_utf8(), Ok)
    }

    fn cached_utf8(&self) -> PyResult<&str> {
        // SAFETY: a string that is not ASCII has that layout, and keeps its UTF-8 form until it is freed.
        unsafe {
            let wide = self.cast::<Wide>();
            if wide.utf8.get().is_null() {
                if let Some(start) = self.chars().position(|code| char::from_u32(code).is_none()) {
                    let run = self.chars().skip(start).take_while(|&code| char::from_u32(code).is_none()).count();
                    let details = ("utf-8", self, start, start + run, "surrogates not allowed").into_py().to_tuple()?;
                    return Err(exc::UnicodeEncodeError.raise(details.as_slice()));
                }
                let text = self.to_lossy();
                let copy = memory::try_allocate_zeroed(text.len() + 1);
                if copy.is_null() {
                    return Err(error::no_memory());
                }
                copy.copy_from_nonoverlapping(text.as_ptr(), text.len());
                wide.utf8.set(copy);
                wide.utf8_len.set(text.len());
            }
            Ok(std::str::from_utf8_unchecked(std::slice::from_raw_parts(wide.utf8.get(), wide.utf8_len.get())))
        }
    }

    /// The text, with U+FFFD for each surrogate.
    pub fn to_lossy(&self) -> Cow<'_, str> {
        let decode = |code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
        self.as_ascii().map_or_else(|| self.chars().map(decode).collect(), Cow::Borrowed)
    }

    fn memory_size(&self) -> usize {
        let data = (self.len() + 1) * self.width();
        let fields = if self.state.get() & state::COMPACT == 0 {
            size_of::<Indirect>()
        } else {
            compact_layout(self.max_char()).1
        };
        // SAFETY: a string that is not ASCII has that layout.
        let wide = (!self.is_ascii()).then(|| unsafe { self.cast::<Wide>() });
        fields + data + wide.filter(|wide| !wide.utf8.get().is_null()).map_or(0, |wide| wide.utf8_len.get() + 1)
    }

    pub fn is_identifier(&self) -> bool {
        !self.is_empty() && with_units!(self.units(), |units| krait_text::identifier_length(units)) == self.len()
    }

    /// The hash of the text, whatever a subclass says.
    #[inline(always)]
    pub fn content_hash(&self) -> isize {
        if self.hash.get() == -1 {
            self.hash.set(hash_bytes(self.raw_bytes()));
        }
        self.hash.get()
    }
}

impl Ref<Str> {
    /// `self += tail`, growing the string where it lies if nothing else can see it.
    pub fn append(&mut self, tail: &Str) -> PyResult<()> {
        let is_private =
            self.reference_count() == 1 && self.is_exactly::<Str>() && !self.is_interned() && !self.is(tail);
        if !is_private || tail.max_char() > self.max_char() {
            *self = Str::concat([&**self, tail])?;
            return Ok(());
        }
        let (old_len, width, max_char) = (self.len(), self.width(), self.max_char());
        let len = old_len + tail.len();
        let needed = compact_layout(max_char).1 + (len + 1) * width;
        // Rounding up makes most calls ask for the size that the block already has.
        let size = needed.next_multiple_of((needed.next_power_of_two() / 16).max(1));
        // SAFETY: this is the only reference, and it follows the string to its new block.
        unsafe {
            self.forget_utf8();
            let moved = memory::try_reallocate(self.as_ptr().cast(), size);
            if moved.is_null() {
                return Err(error::no_memory());
            }
            std::ptr::write(self, Str::start(moved.cast(), len, max_char));
            with_units!(tail.units(), |units| convert(units, self.data().add(old_len * width), width));
        }
        Ok(())
    }
}

impl Str {
    /// # Safety
    /// Nothing may still borrow the UTF-8 form.
    #[inline]
    unsafe fn forget_utf8(&self) {
        if !self.is_ascii() {
            // SAFETY: a string that is not ASCII has that layout.
            unsafe { memory::free(self.cast::<Wide>().utf8.take()) };
        }
    }
}

impl Drop for Str {
    #[inline]
    fn drop(&mut self) {
        if self.is_interned() {
            intern::forget(self);
        }
        // SAFETY: nothing refers to the string; one that is not compact owns its data.
        unsafe {
            self.forget_utf8();
            if self.state.get() & state::COMPACT == 0 {
                memory::free(self.data());
            }
        }
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Str) -> bool {
        self.is(other) || (self.len() == other.len() && self.raw_bytes() == other.raw_bytes())
    }
}

impl PartialEq<str> for Str {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.as_ascii().map_or_else(|| self.chars().eq(other.chars().map(u32::from)), |text| text == other)
    }
}

impl fmt::Display for Str {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.to_lossy())
    }
}
