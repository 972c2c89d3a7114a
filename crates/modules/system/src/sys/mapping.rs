//! Mapped memory.

use std::cell::Cell;
use std::ptr::null_mut;

use krait_object::prelude::*;
use krait_object::types::buffer::RawBuffer;

/// A mapped range of addresses. It never moves or goes away while Python has a view of it.
pub struct Mapping {
    start: *mut u8,
    len: usize,
    is_writable: bool,
    views: Cell<usize>,
}

impl Mapping {
    /// `None` leaves `errno` set.
    pub fn new(len: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> Option<Mapping> {
        // SAFETY: the kernel chooses the place, so nothing is overwritten.
        let start = unsafe { libc::mmap(null_mut(), len, protection, flags & !libc::MAP_FIXED, fd, offset) };
        let is_writable = protection & libc::PROT_WRITE != 0;
        (start != libc::MAP_FAILED).then(|| Mapping { start: start.cast(), len, is_writable, views: Cell::new(0) })
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is mapped. As in C, a program that forbids reading it or cuts its file short gets a signal.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    /// Copy `data`, which may be part of the mapping, to `offset`; false if it does not fit or cannot be written.
    pub fn write(&self, offset: usize, data: &[u8]) -> bool {
        let fits = self.is_writable && self.bytes().get(offset..).is_some_and(|room| data.len() <= room.len());
        if fits {
            // SAFETY: the destination has just been checked.
            unsafe { std::ptr::copy(data.as_ptr(), self.start.add(offset), data.len()) };
        }
        fits
    }

    pub fn resize(&mut self, len: usize) -> i32 {
        if self.is_viewed() {
            super::set_errno(libc::EBUSY);
            return -1;
        }
        // SAFETY: nothing refers to the old range.
        let start = unsafe { libc::mremap(self.start.cast(), self.len, len, libc::MREMAP_MAYMOVE) };
        if start == libc::MAP_FAILED {
            return -1;
        }
        (self.start, self.len) = (start.cast(), len);
        0
    }

    pub fn is_viewed(&self) -> bool {
        self.views.get() > 0
    }

    pub fn export(&self, owner: &Object, view: &mut RawBuffer, flags: i32) -> PyResult<()> {
        // SAFETY: the range stays until the view is counted off.
        unsafe { view.fill(Some(owner), self.start, self.len, !self.is_writable, flags) }?;
        self.views.update(|views| views + 1);
        Ok(())
    }

    pub fn release(&self) {
        self.views.update(|views| views - 1);
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if !self.is_viewed() {
            // SAFETY: nothing refers to the range.
            unsafe { libc::munmap(self.start.cast(), self.len) };
        }
    }
}

/// Write part of a mapping to its file. This takes an address so that the mapping need not be borrowed meanwhile.
pub fn synchronize(address: usize, len: usize) -> i32 {
    // SAFETY: the call changes no memory, and the kernel checks the range.
    unsafe { libc::msync(std::ptr::without_provenance_mut(address), len, libc::MS_SYNC) }
}

pub fn advise(part: &[u8], advice: i32) -> i32 {
    // SAFETY: the range is mapped, and stays so whatever the advice.
    unsafe { libc::madvise(part.as_ptr().cast_mut().cast(), part.len(), advice) }
}
