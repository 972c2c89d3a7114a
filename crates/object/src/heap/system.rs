//! Rust's own allocations, which would abort the process if they failed, and so may draw on the reserve.

use std::alloc::{GlobalAlloc, Layout, System};

use super::memory::spend_reserve;

/// A larger request is one whose size the program chose, and its caller copes with a refusal.
const LARGEST_RESCUED: usize = 1 << 20;

/// The system's allocator. When a modest request fails, it frees the reserve, tries again, and asks for a `MemoryError`.
pub struct Rescuing;

#[inline(always)]
fn with_reserve(size: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let block = attempt();
    if block.is_null() && size <= LARGEST_RESCUED && spend_reserve() { attempt() } else { block }
}

// SAFETY: each method is the system allocator's, which changes nothing when it fails.
unsafe impl GlobalAlloc for Rescuing {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        with_reserve(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        with_reserve(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        with_reserve(size, || unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}
