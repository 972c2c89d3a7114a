//! Streams and text: the modules `_io`, `_codecs` and `_string`.
//!
//! `print` writes to a [`text`] layer, which encodes for a [`buffered`] layer, which gathers writes for a [`file`].
//! Each layer may be any Python object; where it is exactly one of ours, the layer above calls it directly.

mod base;
mod buffered;
mod bytes_io;
mod codecs;
mod file;
mod open;
mod string;
mod string_io;
mod text;

use krait_object::NativeModule;

pub use text::TextIoWrapper;

pub const MODULES: &[NativeModule] = &[open::MODULE, codecs::MODULE, string::MODULE];
