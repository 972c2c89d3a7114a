//! Resizable bytes that can be lent out.

use std::cell::Cell;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::null_mut;

use super::RawBuffer;
use crate::heap::memory;
use crate::prelude::*;
use crate::runtime::error;

/// A vector of bytes that refuses to change its size, with a `BufferError`, while anything borrows it. These are the
/// fields of CPython's `bytearray`.
#[repr(C)]
pub struct ByteStore {
    len: Cell<usize>,
    /// The size of the block, which also holds a zero after the data.
    allocated: Cell<usize>,
    block: Cell<*mut u8>,
    /// Deleting from the front only moves this.
    start: Cell<*mut u8>,
    exports: Cell<usize>,
}

/// A borrow of a [`ByteStore`].
pub struct Pinned<'a>(&'a ByteStore);

impl Default for ByteStore {
    fn default() -> ByteStore {
        let (len, allocated, exports) = Default::default();
        ByteStore { len, allocated, block: Cell::new(null_mut()), start: Cell::new(null_mut()), exports }
    }
}

impl ByteStore {
    pub fn copy_of(data: &[u8]) -> PyResult<ByteStore> {
        let store = ByteStore::default();
        store.extend(data)?;
        Ok(store)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn allocated(&self) -> usize {
        self.allocated.get()
    }

    pub fn is_exported(&self) -> bool {
        self.exports.get() > 0
    }

    #[inline(always)]
    fn data(&self) -> *mut u8 {
        if self.start.get().is_null() { c"".as_ptr().cast_mut().cast() } else { self.start.get() }
    }

    /// The bytes, to read or write.
    #[inline(always)]
    pub fn pin(&self) -> Pinned<'_> {
        self.exports.update(|count| count + 1);
        Pinned(self)
    }

    /// Answer `__buffer__` for `owner`, of which this is a field.
    pub fn export(&self, owner: &Object, view: &mut RawBuffer, flags: i32) -> PyResult<()> {
        let fields = owner.id()..owner.id() + owner.class().basic_size();
        assert!(fields.contains(&std::ptr::from_ref(self).addr()));
        // SAFETY: the owner keeps the store alive, and the count keeps its data in place.
        unsafe { view.fill(Some(owner), self.data(), self.len(), false, flags)? };
        self.exports.update(|count| count + 1);
        Ok(())
    }

    /// Answer `__release_buffer__`.
    pub fn release(&self, _view: &mut RawBuffer) {
        self.exports.update(|count| count.saturating_sub(1));
    }

    #[inline]
    pub fn check_resizable(&self) -> PyResult<()> {
        if self.is_exported() {
            raise!(BufferError, "Existing exports of data: object cannot be re-sized");
        }
        Ok(())
    }

    /// Change the length, leaving any new bytes uninitialised.
    #[inline]
    fn set_len(&self, len: usize) -> PyResult<()> {
        if len == self.len() {
            return Ok(());
        }
        self.check_resizable()?;
        let room = self.allocated() - (self.start.get().addr() - self.block.get().addr());
        if len >= room || (len < self.len() && len < self.allocated() / 2) {
            self.reallocate(len)?;
        }
        self.len.set(len);
        // SAFETY: the block has room for the zero.
        unsafe { self.start.get().add(len).write(0) };
        Ok(())
    }

    #[inline(never)]
    fn reallocate(&self, len: usize) -> PyResult<()> {
        if len >= isize::MAX as usize / 2 {
            return Err(error::no_memory());
        }
        let is_small_growth = len > self.len() && len <= self.allocated() + self.allocated() / 8;
        let size = if is_small_growth { len + len / 8 + if len < 9 { 3 } else { 6 } } else { len + 1 };
        // SAFETY: nothing borrows the data, which lies within the block.
        let block = unsafe {
            if self.start.get() != self.block.get() {
                self.block.get().copy_from(self.start.get(), self.len().min(len) + 1);
                self.start.set(self.block.get());
            }
            memory::try_reallocate(self.block.get(), size)
        };
        if block.is_null() {
            return if len < self.len() { Ok(()) } else { Err(error::no_memory()) };
        }
        self.block.set(block);
        self.start.set(block);
        self.allocated.set(size);
        Ok(())
    }

    /// Cut the data, or add zeros to it.
    pub fn resize(&self, len: usize) -> PyResult<()> {
        let old = self.len();
        self.set_len(len)?;
        if len > old {
            // SAFETY: those bytes have just been added.
            unsafe { self.data().add(old).write_bytes(0, len - old) };
        }
        Ok(())
    }

    #[inline]
    pub fn extend(&self, data: &[u8]) -> PyResult<()> {
        let old = self.len();
        self.set_len(old + data.len())?;
        // SAFETY: those bytes have just been added; `data` is elsewhere, since the store was not borrowed.
        unsafe { self.data().add(old).copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        Ok(())
    }

    /// Put `data`, which may be a part of this store, in place of `range`.
    pub fn splice(&self, range: Range<usize>, data: &[u8]) -> PyResult<()> {
        let old = self.len();
        assert!(range.start <= range.end && range.end <= old);
        let len = old - range.len() + data.len();
        if len != old {
            self.check_resizable()?;
        }
        // SAFETY: every copy lies within the longer of the two lengths, which the store has at that point.
        unsafe {
            let move_tail =
                || self.data().add(range.start + data.len()).copy_from(self.data().add(range.end), old - range.end);
            if len > old {
                self.set_len(len)?;
                move_tail();
            } else if len < old {
                if range.start == 0 {
                    self.start.set(self.data().add(old - len))
                } else {
                    move_tail()
                }
                self.set_len(len)?;
            }
            self.data().add(range.start).copy_from(data.as_ptr(), data.len());
        }
        Ok(())
    }
}

impl Drop for ByteStore {
    fn drop(&mut self) {
        // SAFETY: the store owns its block.
        unsafe { memory::free(self.block.get()) }
    }
}

// SAFETY: it owns no references.
unsafe impl Trace for ByteStore {
    fn trace(&self, _: &mut Visitor) {}
}

impl Drop for Pinned<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.exports.update(|count| count - 1);
    }
}

impl Deref for Pinned<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the count keeps the data in place.
        unsafe { std::slice::from_raw_parts(self.0.data(), self.0.len()) }
    }
}

impl DerefMut for Pinned<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.0.data(), self.0.len()) }
    }
}
