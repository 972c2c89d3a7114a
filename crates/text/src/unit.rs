//! Code units of one, two and four bytes, and conversions between them.

use std::fmt::Debug;
use std::ops::{BitOr, Deref};

use smallvec::SmallVec;

/// One character of a text: `u8`, `u16` or `u32`.
pub trait Unit: Copy + Ord + Debug + Default + Into<u32> + BitOr<Output = Self> + 'static {
    const MAX: u32;

    /// Keeps the bits of `code` that fit.
    fn truncate(code: u32) -> Self;

    /// Tags a slice with its width.
    fn tag(units: &[Self]) -> Units<'_>;

    /// The slice, if it has this width.
    fn untag(units: Units<'_>) -> Option<&[Self]>;

    #[inline]
    fn code(self) -> u32 {
        self.into()
    }

    #[inline]
    fn from_code(code: u32) -> Option<Self> {
        (code <= Self::MAX).then(|| Self::truncate(code))
    }
}

/// A text of any width.
#[derive(Clone, Copy, Debug)]
pub enum Units<'a> {
    One(&'a [u8]),
    Two(&'a [u16]),
    Four(&'a [u32]),
}

macro_rules! impl_unit {
    ($unit:ty, $variant:ident) => {
        impl Unit for $unit {
            const MAX: u32 = <$unit>::MAX as u32;

            #[inline]
            fn truncate(code: u32) -> Self {
                code as Self
            }

            #[inline]
            fn tag(units: &[Self]) -> Units<'_> {
                Units::$variant(units)
            }

            #[inline]
            fn untag(units: Units<'_>) -> Option<&[Self]> {
                if let Units::$variant(units) = units { Some(units) } else { None }
            }
        }
    };
}

impl_unit!(u8, One);
impl_unit!(u16, Two);
impl_unit!(u32, Four);

/// The result of [`Units::to_width`]; it dereferences to a slice.
pub enum Converted<'a, U> {
    Borrowed(&'a [U]),
    Copied(SmallVec<[U; 16]>),
}

impl<U> Deref for Converted<'_, U> {
    type Target = [U];

    #[inline]
    fn deref(&self) -> &[U] {
        match self {
            Self::Borrowed(units) => units,
            Self::Copied(units) => units,
        }
    }
}

impl<'a> Units<'a> {
    /// The same text in units of `U`. `None` if a character does not fit, so that no text of that width contains it.
    #[inline]
    pub fn to_width<U: Unit>(self) -> Option<Converted<'a, U>> {
        fn copy<'a, V: Unit, U: Unit>(units: &[V]) -> Option<Converted<'a, U>> {
            let fits = V::MAX <= U::MAX || max_code_bound(units) <= U::MAX;
            fits.then(|| Converted::Copied(units.iter().map(|unit| U::truncate(unit.code())).collect()))
        }
        U::untag(self).map(Converted::Borrowed).or_else(|| match self {
            Self::One(units) => copy(units),
            Self::Two(units) => copy(units),
            Self::Four(units) => copy(units),
        })
    }
}

/// The slice, if its units are bytes. This is decided at compile time.
#[inline]
pub(crate) fn as_bytes<U: Unit>(units: &[U]) -> Option<&[u8]> {
    u8::untag(U::tag(units))
}

/// The least of 0x7f, 0xff, 0xffff and 0x10ffff that no character exceeds, which decides how a `str` is stored.
#[inline]
pub fn max_code_bound<U: Unit>(units: &[U]) -> u32 {
    match units.iter().fold(U::default(), |bits, &unit| bits | unit).code() {
        0..=0x7f => 0x7f,
        0x80..=0xff => 0xff,
        0x100..=0xffff => 0xffff,
        _ => crate::unicode::MAX_CODE_POINT,
    }
}

/// Copies `from` to the start of `to`, whose units must be wide enough for its characters.
#[inline]
pub fn copy_units<U: Unit, V: Unit>(from: &[U], to: &mut [V]) {
    let to = &mut to[..from.len()];
    match V::untag(U::tag(from)) {
        Some(same_width) => to.copy_from_slice(same_width),
        None => to.iter_mut().zip(from).for_each(|(out, unit)| *out = V::truncate(unit.code())),
    }
}
