//! The algorithms under `str`, `bytes` and `bytearray`, written once, and the Unicode database.
//!
//! A text is a slice of [`Unit`]s, one for each character. Results are ranges of the input, or go to a sink, so that
//! the caller allocates each object once. A second operand is first brought to the text's width with
//! [`Units::to_width`]. Functions that classify characters take a [`Class`]: [`Unicode`] for `str`, [`Ascii`] for bytes.
//! A `limit` of `usize::MAX` means none.
#![forbid(unsafe_code)]

mod case;
mod class;
mod replace;
mod search;
mod split;
pub mod unicode;
mod unit;

pub use case::{Conversion, convert_ascii_case, convert_case};
pub use class::{Ascii, Class, Predicate, Unicode, identifier_length, satisfies};
pub use replace::{expand_tabs, replace_into, replaced_length, replacement_count};
pub use search::{Finder, count, find, find_unit, rfind, search_window};
pub use split::{
    Side, partition, rsplit, rsplit_whitespace, split, split_lines, split_whitespace, strip, strip_whitespace,
};
pub use unit::{Converted, Unit, Units, copy_units, max_code_bound};
