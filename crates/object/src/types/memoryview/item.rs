//! The items that a `memoryview` can read and write: one native `struct` code each.

use std::ffi::CStr;

use krait_numeric::float;

use super::plain_format;
use crate::prelude::*;
use crate::types::buffer::RawBuffer;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Real,
    Truth,
    Character,
}

#[derive(Clone, Copy)]
pub(super) struct Item {
    /// With its `@`.
    pub format: &'static CStr,
    pub size: usize,
    kind: Kind,
}

impl Item {
    #[inline]
    pub fn named(format: &[u8]) -> Option<Item> {
        let (format, size, kind) = match *format {
            [b'B'] => (c"@B", 1, Kind::Unsigned),
            [b'b'] => (c"@b", 1, Kind::Signed),
            [b'c'] => (c"@c", 1, Kind::Character),
            [b'?'] => (c"@?", 1, Kind::Truth),
            [b'H'] => (c"@H", 2, Kind::Unsigned),
            [b'h'] => (c"@h", 2, Kind::Signed),
            [b'I'] => (c"@I", 4, Kind::Unsigned),
            [b'i'] => (c"@i", 4, Kind::Signed),
            [b'L'] => (c"@L", 8, Kind::Unsigned),
            [b'l'] => (c"@l", 8, Kind::Signed),
            [b'Q'] => (c"@Q", 8, Kind::Unsigned),
            [b'q'] => (c"@q", 8, Kind::Signed),
            [b'N'] => (c"@N", 8, Kind::Unsigned),
            [b'n'] => (c"@n", 8, Kind::Signed),
            [b'P'] => (c"@P", 8, Kind::Unsigned),
            [b'e'] => (c"@e", 2, Kind::Real),
            [b'f'] => (c"@f", 4, Kind::Real),
            [b'd'] => (c"@d", 8, Kind::Real),
            _ => return None,
        };
        Some(Item { format, size, kind })
    }

    #[inline]
    pub fn try_of(view: &RawBuffer) -> Option<Item> {
        Item::named(plain_format(view.format())).filter(|item| item.size == view.item_size())
    }

    #[inline]
    pub fn of(view: &RawBuffer) -> PyResult<Item> {
        Item::try_of(view).ok_or_else(|| match (plain_format(view.format()), view.format().to_string_lossy()) {
            ([_], format) => error!(NotImplementedError, "memoryview: format {format} not supported"),
            (_, format) => error!(NotImplementedError, "memoryview: unsupported format {format}"),
        })
    }

    pub fn is_byte(self) -> bool {
        self.size == 1 && self.kind != Kind::Truth
    }

    /// Whether two such items are equal exactly when their bytes are.
    pub fn compares_by_bytes(self) -> bool {
        !matches!(self.kind, Kind::Real | Kind::Truth)
    }

    /// # Safety
    /// There must be such an item at `address`.
    #[inline]
    pub unsafe fn read(self, address: *const u8) -> Obj {
        // SAFETY: the caller's promise.
        let bits = unsafe {
            match self.size {
                1 => address.read().into(),
                2 => address.cast::<u16>().read_unaligned().into(),
                4 => address.cast::<u32>().read_unaligned().into(),
                _ => address.cast::<u64>().read_unaligned(),
            }
        };
        let spare = 64 - 8 * self.size;
        match (self.kind, self.size) {
            (Kind::Unsigned, _) => bits.into_py(),
            (Kind::Signed, _) => ((bits << spare) as i64 >> spare).into_py(),
            (Kind::Truth, _) => (bits != 0).into_py(),
            (Kind::Character, _) => Bytes::new(&[bits as u8]).into_obj(),
            (Kind::Real, 2) => float::unpack_half(bits as u16).into_py(),
            (Kind::Real, 4) => float::unpack_single(bits as u32).into_py(),
            (Kind::Real, _) => f64::from_bits(bits).into_py(),
        }
    }

    /// The bits for [`Item::write`]. This may run Python code.
    #[inline]
    pub fn pack(self, value: &Object) -> PyResult<u64> {
        let code = char::from(self.format.to_bytes()[1]);
        match self.try_pack(value) {
            Ok(Some(bits)) => Ok(bits),
            Err(raised) if raised.matches(exc::TypeError) => {
                raise!(TypeError, "memoryview: invalid type for format '{code}'")
            }
            Err(raised) if !raised.matches(exc::OverflowError) && !raised.matches(exc::ValueError) => Err(raised),
            _ => raise!(ValueError, "memoryview: invalid value for format '{code}'"),
        }
    }

    #[inline]
    fn try_pack(self, value: &Object) -> PyResult<Option<u64>> {
        let span = 1i128 << (8 * self.size);
        let within = |range: std::ops::Range<i128>| {
            value.extract().map(|number: i128| range.contains(&number).then_some(number as u64))
        };
        Ok(match (self.kind, self.size) {
            (Kind::Unsigned, _) => within(0..span)?,
            (Kind::Signed, _) => within(-span / 2..span / 2)?,
            (Kind::Truth, _) => Some(value.is_true()?.into()),
            (Kind::Character, _) => {
                <[u8; 1]>::try_from(value.extract::<&Bytes>()?.as_slice()).ok().map(|[byte]| byte.into())
            }
            (Kind::Real, 2) => float::pack_half(value.to_f64()?).ok().map(u64::from),
            (Kind::Real, 4) => Some((value.to_f64()? as f32).to_bits().into()),
            (Kind::Real, _) => Some(value.to_f64()?.to_bits()),
        })
    }

    /// # Safety
    /// There must be room for such an item at `address`.
    #[inline]
    pub unsafe fn write(self, address: *mut u8, bits: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.size {
                1 => address.write(bits as u8),
                2 => address.cast::<u16>().write_unaligned(bits as u16),
                4 => address.cast::<u32>().write_unaligned(bits as u32),
                _ => address.cast::<u64>().write_unaligned(bits),
            }
        }
    }
}
