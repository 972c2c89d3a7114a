//! `bytes`.

mod convert;
mod methods;
mod shared;

use std::cell::Cell;

use crate::heap::lifecycle;
use crate::prelude::*;
pub use convert::{byte_value, single_byte, to_hex};
pub(crate) use convert::{encoded_source, fill_byte, push_literal, requested_size};
pub use shared::WARN_OF_CONFUSION;
pub(crate) use shared::warn_of_confusion;

const DATA_OFFSET: usize = size_of::<Bytes>();

/// An immutable sequence of bytes: from an iterable of ints, a string and its encoding, a buffer, or a size.
#[pyclass(
    name = "bytes", doc, subclassable, export = "PyBytes_Type", subclass_flag = flags::BYTES_SUBCLASS,
    flags = flags::MATCH_SELF, item_size = 1, basic_size = DATA_OFFSET + 1,
)]
pub struct Bytes {
    len: usize,
    /// -1 until computed. The data follows, and then a zero.
    hash: Cell<isize>,
}

/// The empty value, and those of one byte.
static SHARED: Global<[Field<Bytes>; 257]> = Global([const { Field::empty() }; 257]);

impl Bytes {
    /// A copy of data that is already in memory.
    pub fn new(data: &[u8]) -> Ref<Bytes> {
        // SAFETY: there is room for the data and the zero.
        let make = || unsafe { Bytes::copy_into(lifecycle::allocate_exact(DATA_OFFSET + data.len() + 1), data) };
        match *data {
            [] => SHARED[256].get_or_init(make),
            [byte] => SHARED[usize::from(byte)].get_or_init(make),
            _ => make(),
        }
    }

    pub fn new_as(class: &Type, data: &[u8]) -> PyResult<Ref<Bytes>> {
        if Bytes::BUILTIN.is(class) {
            return Ok(Bytes::new(data));
        }
        // SAFETY: there is room for the data and the zero.
        Ok(unsafe {
            Bytes::copy_into(lifecycle::allocate_subclass(Bytes::type_object(), class, data.len())?.cast(), data)
        })
    }

    /// `len` bytes, which start as zeros for `fill` to overwrite.
    pub fn build(len: usize, fill: impl FnOnce(&mut [u8]) -> PyResult<()>) -> PyResult<Ref<Bytes>> {
        if len <= 1 {
            let data = &mut [0][..len];
            return fill(data).map(|()| Bytes::new(data));
        }
        // SAFETY: there is room for the data and the zero, and nothing else refers to it yet.
        unsafe {
            let bytes = Bytes::start(lifecycle::try_allocate_exact(DATA_OFFSET + 1, len, 1)?, len);
            bytes.data().write_bytes(0, len);
            fill(std::slice::from_raw_parts_mut(bytes.data(), len))?;
            Ok(bytes)
        }
    }

    /// # Safety
    /// `bytes` must be new, with room for `len` bytes and a zero; the caller then writes those bytes.
    unsafe fn start(bytes: *mut Bytes, len: usize) -> Ref<Bytes> {
        // SAFETY: the caller's promise.
        unsafe {
            (&raw mut (*bytes).len).write(len);
            (&raw mut (*bytes).hash).write(Cell::new(-1));
            bytes.cast::<u8>().add(DATA_OFFSET + len).write(0);
            lifecycle::finish(bytes)
        }
    }

    /// # Safety
    /// As for `start`.
    unsafe fn copy_into(bytes: *mut Bytes, data: &[u8]) -> Ref<Bytes> {
        // SAFETY: the caller's promise.
        unsafe {
            let bytes = Bytes::start(bytes, data.len());
            bytes.data().copy_from_nonoverlapping(data.as_ptr(), data.len());
            bytes
        }
    }

    #[inline(always)]
    fn data(&self) -> *mut u8 {
        self.as_ptr().cast::<u8>().wrapping_add(DATA_OFFSET)
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u8] {
        // SAFETY: the data follows the fields, and never changes.
        unsafe { std::slice::from_raw_parts(self.data(), self.len) }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn content_hash(&self) -> isize {
        if self.hash.get() == -1 {
            self.hash.set(super::str::hash_bytes(self.as_slice()));
        }
        self.hash.get()
    }
}
