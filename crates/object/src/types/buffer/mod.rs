//! The buffer protocol: borrowing another object's memory, and lending one's own.
//!
//! To borrow, take a [`Buffer`], a [`BufferMut`] or, for any shape of array, a [`View`]. To lend, keep the data in a
//! [`ByteStore`] field, and call its `export` from `__buffer__` and its `release` from `__release_buffer__`.

mod layout;
mod methods;
mod store;

use std::ffi::CStr;
use std::ops::{Deref, DerefMut};
use std::ptr::{NonNull, null, null_mut};

use crate::class::slots;
pub use crate::class::slots::RawBuffer;
use crate::native::{self, Place};
use crate::prelude::*;
pub(crate) use layout::Extents;
pub use layout::Order;
pub(crate) use methods::{get_as_method, get_from_method, original_exporter, release_as_method, release_by_method};
pub use store::{ByteStore, Pinned};

/// What a borrower asks for: C's `PyBUF_*`.
pub mod request {
    pub const SIMPLE: i32 = 0;
    pub const WRITABLE: i32 = 1;
    pub const FORMAT: i32 = 4;
    pub const SHAPE: i32 = 8;
    pub const STRIDES: i32 = 0x10 | SHAPE;
    pub const C_CONTIGUOUS: i32 = 0x20 | STRIDES;
    pub const F_CONTIGUOUS: i32 = 0x40 | STRIDES;
    pub const ANY_CONTIGUOUS: i32 = 0x80 | STRIDES;
    pub const INDIRECT: i32 = 0x100 | STRIDES;
    /// Any array at all, to read.
    pub const FULL: i32 = INDIRECT | FORMAT;

    pub fn includes(flags: i32, wanted: i32) -> bool {
        flags & wanted == wanted
    }
}

impl RawBuffer {
    #[inline]
    pub const fn empty() -> RawBuffer {
        RawBuffer {
            data: null_mut(),
            exporter: None,
            len: 0,
            item_size: 1,
            read_only: 1,
            dimensions: 1,
            format: null(),
            shape: null_mut(),
            strides: null_mut(),
            suboffsets: null_mut(),
            internal: null_mut(),
        }
    }

    /// Answer a request with `len` plain bytes.
    ///
    /// # Safety
    /// They must stay in place until this view is released, given that it keeps `owner` alive.
    #[inline]
    pub unsafe fn fill(
        &mut self,
        owner: Option<&Object>,
        data: *mut u8,
        len: usize,
        read_only: bool,
        flags: i32,
    ) -> PyResult<()> {
        if read_only && request::includes(flags, request::WRITABLE) {
            raise!(BufferError, "Object is not writable.");
        }
        let (exporter, len, read_only) = (owner.map(Object::to_obj), len as isize, read_only.into());
        // SAFETY: a reference is valid to write to. C passes uninitialised views, so the old value is not dropped.
        unsafe { std::ptr::write(self, RawBuffer { data, exporter, len, read_only, ..RawBuffer::empty() }) };
        self.describe_items(c"B", 1, flags);
        Ok(())
    }

    /// Say that the bytes just exported are a row of items in this `struct` format.
    #[inline]
    pub fn describe_items(&mut self, format: &'static CStr, item_size: usize, flags: i32) {
        self.item_size = item_size as isize;
        if request::includes(flags, request::FORMAT) {
            self.format = format.as_ptr();
        }
        if request::includes(flags, request::SHAPE) {
            self.internal = std::ptr::without_provenance_mut(self.len as usize / item_size.max(1));
            self.shape = (&raw mut self.internal).cast();
        }
        if request::includes(flags, request::STRIDES) {
            self.strides = &raw mut self.item_size;
        }
    }

    /// Say that the bytes just exported are an array in C's order.
    ///
    /// # Safety
    /// `format` and `shape` must outlive the view, and describe exactly those bytes.
    pub unsafe fn describe_array(&mut self, format: &CStr, item_size: usize, shape: &[isize]) {
        (self.format, self.item_size) = (format.as_ptr(), item_size as isize);
        (self.dimensions, self.shape, self.strides) = (shape.len() as i32, shape.as_ptr().cast_mut(), null_mut());
    }

    /// Ask `object` to fill this view, which must then be released. If `flags` ask for a shape, it must not move.
    #[inline]
    pub fn acquire(&mut self, object: &Object, flags: i32) -> PyResult<()> {
        let Some(get) = object.class().slot(slots::BUFFER) else {
            raise!(TypeError, "a bytes-like object is required, not '{}'", object.type_name());
        };
        // SAFETY: the slot belongs to this object's type.
        native::from_status(unsafe { get(object, self, flags) })
    }

    /// Give the memory back, leaving an empty view.
    #[inline]
    pub fn release(&mut self) {
        if let Some(exporter) = self.exporter.clone() {
            if let Some(release) = exporter.class().slot(slots::RELEASE_BUFFER) {
                // SAFETY: the slot belongs to the exporter's type, which filled this view.
                unsafe { release(&exporter, self) };
            }
            *self = RawBuffer::empty();
        }
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(NonNull::new(self.data).unwrap_or(NonNull::dangling()), self.len as usize)
    }
}

/// The bytes of a bytes-like object, which cannot be resized until this is dropped.
pub struct Buffer(RawBuffer);

/// As [`Buffer`], for an object that may be written to.
pub struct BufferMut(Buffer);

/// An array of any shape and format.
pub struct View(Box<Buffer>);

impl Buffer {
    pub fn exporter(&self) -> Option<&Object> {
        self.0.exporter()
    }

    /// The address of the first byte, for C code.
    pub fn address(&self) -> *mut u8 {
        self.0.data
    }

    pub fn item_size(&self) -> usize {
        self.0.item_size as usize
    }

    pub fn is_read_only(&self) -> bool {
        self.0.read_only != 0
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        self.0.release();
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: a simple request gives contiguous bytes, which stay until they are released.
        unsafe { self.0.bytes().as_ref() }
    }
}

impl Deref for BufferMut {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for BufferMut {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `Buffer`, and the exporter has agreed to writes.
        unsafe { self.0.0.bytes().as_mut() }
    }
}

impl Deref for View {
    type Target = RawBuffer;

    fn deref(&self) -> &RawBuffer {
        &self.0.0
    }
}

// SAFETY: a view owns one reference, to its exporter.
unsafe impl Trace for Buffer {
    fn trace(&self, visitor: &mut Visitor) {
        self.0.exporter.trace(visitor);
    }
}

// SAFETY: it owns what its content owns.
unsafe impl Trace for View {
    fn trace(&self, visitor: &mut Visitor) {
        self.0.trace(visitor);
    }
}

impl Object {
    /// Whether this is a bytes-like object.
    #[inline]
    pub fn has_buffer(&self) -> bool {
        self.class().has_slot(slots::BUFFER)
    }

    #[inline]
    pub fn buffer(&self) -> PyResult<Buffer> {
        let mut buffer = Buffer(RawBuffer::empty());
        match self.downcast_exact::<Bytes>().map(Bytes::as_slice) {
            // SAFETY: `bytes` never moves its data.
            Some(data) => unsafe { buffer.0.fill(Some(self), data.as_ptr().cast_mut(), data.len(), true, 0)? },
            None => buffer.0.acquire(self, request::SIMPLE)?,
        }
        Ok(buffer)
    }

    pub fn buffer_mut(&self) -> PyResult<BufferMut> {
        let mut buffer = Buffer(RawBuffer::empty());
        buffer.0.acquire(self, request::WRITABLE)?;
        Ok(BufferMut(buffer))
    }

    /// Borrow the object's memory as `flags`, from [`request`], ask.
    pub fn buffer_view(&self, flags: i32) -> PyResult<View> {
        let mut buffer = Box::new(Buffer(RawBuffer::empty()));
        buffer.0.acquire(self, flags)?;
        Ok(View(buffer))
    }
}

impl FromPy<'_> for Buffer {
    #[inline]
    fn from_py(object: &Object, _: Place) -> PyResult<Buffer> {
        object.buffer()
    }
}

impl FromPy<'_> for BufferMut {
    fn from_py(object: &Object, place: Place) -> PyResult<BufferMut> {
        object.buffer_mut().ignoring_errors().ok_or_else(|| place.mismatch("read-write bytes-like object", object))
    }
}

/// A parameter that is a bytes-like object, or a `str` that stands for its UTF-8 form.
pub enum TextOrBuffer<'a> {
    Text(&'a str),
    Buffer(Buffer),
}

impl<'a> FromPy<'a> for TextOrBuffer<'a> {
    fn from_py(object: &'a Object, _: Place) -> PyResult<Self> {
        match object.downcast::<Str>() {
            Some(text) => text.as_utf8().map(TextOrBuffer::Text),
            None => object.buffer().map(TextOrBuffer::Buffer),
        }
    }
}

impl Deref for TextOrBuffer<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            TextOrBuffer::Text(text) => text.as_bytes(),
            TextOrBuffer::Buffer(buffer) => buffer,
        }
    }
}
