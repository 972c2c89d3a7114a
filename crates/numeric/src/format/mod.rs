//! The format-spec mini-language: [`Spec::parse`] reads one, and its methods render a number under it.
//!
//! `%` formatting fills in a [`Spec`] itself (its `0` flag is `fill: '0'` with [`Align::AfterSign`]), then calls
//! [`Spec::render_float`] or [`Spec::render_percent_int`].

mod grouping;
mod render;
mod spec;

pub use grouping::Locale;
pub use render::{Piece, Rendered};
pub use spec::{Align, Sign, Spec};
