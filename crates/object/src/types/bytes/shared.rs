//! The methods that `bytes` and `bytearray` share with each other, but not with `str`.

use std::cell::Cell;

use smallvec::SmallVec;

use super::convert::{from_hex, to_hex};
use crate::codecs;
use crate::prelude::*;
use crate::runtime::hooks::warn;
use crate::types::text::{self, ByteNeedle, Text};

/// The `-b` option: warn when bytes are used as if they were text.
pub static WARN_OF_CONFUSION: Global<Cell<bool>> = Global(Cell::new(false));

pub(crate) fn warn_of_confusion(message: &str) -> PyResult<()> {
    if WARN_OF_CONFUSION.get() { warn(exc::BytesWarning, message) } else { Ok(()) }
}

/// The buffers of `join`'s argument.
fn parts_to_join(iterable: &Object) -> PyResult<SmallVec<[Buffer; 4]>> {
    let list = text::parts_to_join(iterable)?;
    let (count, mut parts) = (list.len(), SmallVec::new());
    parts.try_reserve_exact(count).map_err(|_| crate::runtime::error::no_memory())?;
    for (index, part) in list.items().enumerate() {
        let Some(buffer) = part.buffer().ignoring_errors() else {
            raise!(TypeError, "sequence item {index}: expected a bytes-like object, {} found", part.type_name());
        };
        parts.push(buffer);
        if list.len() != count {
            raise!(RuntimeError, "sequence changed size during iteration");
        }
    }
    Ok(parts)
}

fn write_joined(mut out: &mut [u8], separator: &[u8], parts: &[Buffer]) {
    for (index, part) in parts.iter().enumerate() {
        for piece in [if index == 0 { &[] } else { separator }, part] {
            let (written, rest) = out.split_at_mut(piece.len());
            written.copy_from_slice(piece);
            out = rest;
        }
    }
}

fn translate(data: &[u8], table: &Object, deleted: Option<&Object>) -> PyResult<Vec<u8>> {
    let table: [u8; 256] = match table.is_none() {
        true => std::array::from_fn(|byte| byte as u8),
        false => (table.buffer()?[..].try_into())
            .map_err(|_| error!(ValueError, "translation table must be 256 characters long"))?,
    };
    let translate = |&byte: &u8| table[usize::from(byte)];
    let Some(deleted) = deleted else { return Ok(data.iter().map(translate).collect()) };
    let mut is_kept = [true; 256];
    deleted.buffer()?.iter().for_each(|&byte| is_kept[usize::from(byte)] = false);
    Ok(data.iter().filter(|&&byte| is_kept[usize::from(byte)]).map(translate).collect())
}

macro_rules! binary_methods {
    ($bytes:ident) => {
        #[pymethods(part = binary)]
        impl $bytes {
            pub fn __concat__(&self, other: &Object) -> PyResult<Ref<$bytes>> {
                let Some(tail) = other.buffer().ignoring_errors() else {
                    raise!(TypeError, "can't concat {} to {}", other.type_name(), self.type_name());
                };
                let head = self.content();
                match other.downcast_exact::<$bytes>() {
                    Some(other) if head.is_empty() => return other.unchanged(),
                    _ if tail.is_empty() => return self.unchanged(),
                    _ => {}
                }
                $bytes::build(head.len() + tail.len(), |out| {
                    out[..head.len()].copy_from_slice(&head);
                    out[head.len()..].copy_from_slice(&tail);
                    Ok(())
                })
            }

            fn __contains__(&self, item: &Object) -> PyResult<bool> {
                let _pinned = self.content();
                let needle = match item.has_index().then(|| item.to_index().ignoring_errors()).flatten() {
                    Some(value) => ByteNeedle::One(super::byte_value(&value)?),
                    None => ByteNeedle::Many(item.buffer()?),
                };
                Ok(text::contains(self, &needle))
            }

            /// Return the bytes-like items of an iterable one after another, with this between them.
            fn join(&self, iterable_of_bytes: &Object) -> PyResult<Ref<$bytes>> {
                let separator = self.content();
                let parts = parts_to_join(iterable_of_bytes)?;
                if let [only] = &parts[..]
                    && let Some(only) = only.exporter().and_then(Object::downcast_exact::<$bytes>)
                {
                    return only.unchanged();
                }
                let between = separator.len().saturating_mul(parts.len().saturating_sub(1));
                $bytes::build(parts.iter().fold(between, |len, part| len.saturating_add(part.len())), |out| {
                    write_joined(out, &separator, &parts);
                    Ok(())
                })
            }

            /// Return a copy with `new` in place of the first `count` occurrences of `old`, or of all.
            #[sig(old, new, count = -1, /)]
            fn py_replace(&self, old: Buffer, new: Buffer, count: isize) -> PyResult<Ref<$bytes>> {
                text::replace(self, &old, &new, count)
            }

            /// Return the text that these bytes stand for in that encoding.
            #[sig(encoding = "utf-8", errors = "strict")]
            fn py_decode(&self, encoding: &str, errors: &str) -> PyResult<Ref<Str>> {
                codecs::decode_object(self, encoding, errors)
            }

            /// Return two hexadecimal digits for each byte, with `sep` between groups of `bytes_per_sep`.
            #[sig(sep = _, bytes_per_sep = 1)]
            fn hex(&self, sep: Option<&Object>, bytes_per_sep: i32) -> PyResult<Ref<Str>> {
                to_hex(&self.content(), sep, bytes_per_sep)
            }

            /// Read pairs of hexadecimal digits, which white space may separate.
            #[classmethod]
            fn fromhex(class: &Type, string: &Object) -> PyResult<Obj> {
                let plain = $bytes::from_codes(&from_hex(string)?)?.into_obj();
                if $bytes::BUILTIN.is(class) { Ok(plain) } else { class.call(&[&plain]) }
            }

            /// Return a copy without the bytes in `delete`, and with the others mapped through `table`.
            #[sig(table, /, delete = _)]
            fn translate(&self, table: &Object, delete: Option<&Object>) -> PyResult<Ref<$bytes>> {
                $bytes::from_codes(&translate(&self.content(), table, delete)?)
            }

            /// Return a table for `translate` that maps each byte of `frm` to its counterpart in `to`.
            #[staticmethod]
            fn maketrans(frm: Buffer, to: Buffer) -> PyResult<Ref<Bytes>> {
                if frm.len() != to.len() {
                    raise!(ValueError, "maketrans arguments must have same length");
                }
                let mut table: [u8; 256] = std::array::from_fn(|byte| byte as u8);
                frm.iter().zip(to.iter()).for_each(|(&from, &to)| table[usize::from(from)] = to);
                Ok(Bytes::new(&table))
            }

            /// Return whether every byte is ASCII.
            fn isascii(&self) -> bool {
                self.content().is_ascii()
            }
        }
    };
}

binary_methods!(Bytes);
binary_methods!(ByteArray);
