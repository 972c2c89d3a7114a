//! The allocator: small blocks in size classes, and everything larger from `malloc`.
//!
//! A 1 MiB *arena* is cut into 16 KiB *pools*, each holding blocks of one size on a free list of its own. Both are
//! aligned to their size, so a block's address gives its pool. Each size class has one current pool; a pool that is
//! neither current nor full waits on its class's list, and an empty one goes back to be used for any class.

use std::cell::Cell;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::cell::Global;
use crate::runtime::pending;

pub const GRAIN: usize = 16;
pub const LARGEST_SMALL: usize = 512;
pub const POOL_SIZE: usize = 1 << 14;
const CLASSES: usize = LARGEST_SMALL / GRAIN + 1;
const ARENA_BITS: usize = 20;
const ARENA_SIZE: usize = 1 << ARENA_BITS;
const POOLS_PER_ARENA: usize = ARENA_SIZE / POOL_SIZE;
/// Empty pools kept for reuse before whole arenas go back to the system.
const SPARE_POOLS: usize = 8 * POOLS_PER_ARENA;
const MAP_BITS: usize = 14;
const RESERVE_SIZE: usize = 8 * ARENA_SIZE;
/// Added to `Pool::used` while the pool is full, so that one signed test in `free_small` covers full and empty.
const FULL: i32 = i32::MIN;

/// The head of a pool. Machine code uses the first two fields as `allocate_small` and `free_small` do.
#[repr(C, align(16))]
pub struct Pool {
    pub free: *mut u8,
    /// Blocks in use, plus one while the pool is current.
    pub used: i32,
    block_size: u16,
    /// In an arena's first pool: how many of the arena's pools are empty.
    empty_in_arena: u16,
    next: *mut Pool,
    previous: *mut Pool,
}

static EXHAUSTED: Global<Pool> = Global(Pool {
    free: null_mut(),
    used: 0,
    block_size: 0,
    empty_in_arena: 0,
    next: null_mut(),
    previous: null_mut(),
});

/// Each size class's current pool, indexed by [`size_class`].
pub static CURRENT: Global<[Cell<*mut Pool>; CLASSES]> =
    Global([const { Cell::new((&raw const EXHAUSTED.0).cast_mut()) }; CLASSES]);

struct PoolList(Cell<*mut Pool>);

struct Allocator {
    partial: [PoolList; CLASSES],
    empty: PoolList,
    empty_count: Cell<usize>,
    /// The part of the newest arena that no pool has used yet.
    untouched: Cell<*mut u8>,
    arenas: Cell<usize>,
    /// For each megabyte of address space, whether it is an arena.
    map: [Cell<*mut [bool; 1 << MAP_BITS]>; 1 << MAP_BITS],
}

// SAFETY: all zeros are null pointers and zero counts.
static ALLOCATOR: Global<Allocator> = Global(unsafe { std::mem::zeroed() });

impl PoolList {
    /// # Safety
    /// `pool` must be live and on no list.
    unsafe fn push(&self, pool: *mut Pool) {
        let head = self.0.replace(pool);
        // SAFETY: pools on a list are live.
        unsafe {
            (*pool).next = head;
            (*pool).previous = null_mut();
            if !head.is_null() {
                (*head).previous = pool;
            }
        }
    }

    /// # Safety
    /// `pool` must be on this list.
    unsafe fn remove(&self, pool: *mut Pool) {
        // SAFETY: pools on a list are live.
        unsafe {
            let Pool { next, previous, .. } = *pool;
            if previous.is_null() {
                self.0.set(next);
            } else {
                (*previous).next = next;
            }
            if !next.is_null() {
                (*next).previous = previous;
            }
        }
    }

    fn pop(&self) -> Option<*mut Pool> {
        let pool = NonNull::new(self.0.get())?.as_ptr();
        // SAFETY: it is the head.
        unsafe { self.remove(pool) };
        Some(pool)
    }
}

#[inline(always)]
pub const fn size_class(size: usize) -> usize {
    size.div_ceil(GRAIN)
}

#[inline(always)]
fn pool_of(block: *mut u8) -> *mut Pool {
    block.map_addr(|address| address & !(POOL_SIZE - 1)).cast()
}

fn arena_of(pool: *mut Pool) -> *mut Pool {
    pool.map_addr(|address| address & !(ARENA_SIZE - 1))
}

#[inline(always)]
fn is_small(block: *mut u8) -> bool {
    let arena = block.addr() >> ARENA_BITS;
    let Some(leaf) = ALLOCATOR.map.get(arena >> MAP_BITS) else { return false };
    // SAFETY: a leaf is never freed.
    !leaf.get().is_null() && unsafe { (*leaf.get())[arena % (1 << MAP_BITS)] }
}

/// A block of `size` bytes, at least 1 and at most [`LARGEST_SMALL`]; null if there is no memory.
#[inline(always)]
fn allocate_small(size: usize) -> *mut u8 {
    let class = size_class(size);
    let pool = CURRENT[class].get();
    // SAFETY: a current pool is live, and each free block starts with a pointer to the next.
    unsafe {
        let block = (*pool).free;
        if block.is_null() {
            return refill(class);
        }
        (*pool).free = *block.cast();
        (*pool).used += 1;
        block
    }
}

/// # Safety
/// `block` must have been allocated with a size of at most [`LARGEST_SMALL`], and not be used again.
#[inline(always)]
pub unsafe fn free_small(block: *mut u8) {
    let pool = pool_of(block);
    // SAFETY: the block keeps its pool alive.
    unsafe {
        *block.cast() = (*pool).free;
        (*pool).free = block;
        (*pool).used -= 1;
        if (*pool).used <= 0 {
            relist(pool);
        }
    }
}

/// A block of `size` bytes; null if there is no memory.
#[inline(always)]
pub fn try_allocate(size: usize) -> *mut u8 {
    // SAFETY: any size may be asked for.
    if size <= LARGEST_SMALL { allocate_small(size.max(1)) } else { unsafe { libc::malloc(size) }.cast() }
}

/// As [`try_allocate`], filled with zeros.
#[inline]
pub fn try_allocate_zeroed(size: usize) -> *mut u8 {
    if size > LARGEST_SMALL {
        // SAFETY: any size may be asked for.
        return unsafe { libc::calloc(1, size) }.cast();
    }
    let block = allocate_small(size.max(1));
    if !block.is_null() {
        // SAFETY: the block is that large.
        unsafe { block.write_bytes(0, size) };
    }
    block
}

/// A block for a size that the program does not choose. When memory runs out this draws on a reserve, and the
/// interpreter raises `MemoryError` at its next check.
#[inline(always)]
pub fn allocate(size: usize) -> *mut u8 {
    let block = try_allocate(size);
    if block.is_null() { allocate_from_reserve(size) } else { block }
}

#[cold]
fn allocate_from_reserve(size: usize) -> *mut u8 {
    let block = if spend_reserve() { try_allocate(size) } else { null_mut() };
    if block.is_null() {
        std::alloc::handle_alloc_error(std::alloc::Layout::new::<[u8; GRAIN]>());
    }
    block
}

/// # Safety
/// `block` must be null or come from this module, and not be used again.
#[inline(always)]
pub unsafe fn free(block: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { if is_small(block) { free_small(block) } else { libc::free(block.cast()) } }
}

/// Move a block's content to one of `size` bytes. On failure the result is null and `block` is untouched.
///
/// # Safety
/// `block` must be null or come from this module, and not be used again on success.
pub unsafe fn try_reallocate(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        return try_allocate(size);
    }
    // SAFETY: the caller's promise; a small block is as large as its pool says.
    unsafe {
        let old_size = if is_small(block) {
            usize::from((*pool_of(block)).block_size)
        } else if size > LARGEST_SMALL {
            return libc::realloc(block.cast(), size).cast();
        } else {
            size
        };
        if is_small(block) && size_class(size) == size_class(old_size) {
            return block;
        }
        let moved = try_allocate(size);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, old_size.min(size));
            free(block);
        }
        moved
    }
}

/// Replace a class's full current pool, and allocate from the new one.
#[cold]
#[inline(never)]
pub extern "C" fn refill(class: usize) -> *mut u8 {
    let Some(pool) = ALLOCATOR.partial[class].pop().or_else(|| fresh_pool(class * GRAIN)) else {
        return null_mut();
    };
    let full = CURRENT[class].replace(pool);
    // SAFETY: both pools are live.
    unsafe {
        (*pool).used += 1;
        if !std::ptr::eq(full, &EXHAUSTED.0) {
            (*full).used += FULL;
            (*full).used -= 1;
        }
    }
    allocate_small(class * GRAIN)
}

fn fresh_pool(block_size: usize) -> Option<*mut Pool> {
    // SAFETY: the pool is `POOL_SIZE` bytes of an arena, and none of it is in use.
    unsafe {
        let pool = match ALLOCATOR.empty.pop() {
            Some(pool) => {
                ALLOCATOR.empty_count.update(|count| count - 1);
                (*arena_of(pool)).empty_in_arena -= 1;
                pool
            }
            None => untouched_pool()?,
        };
        let mut block = pool.add(1).cast::<u8>();
        (*pool).free = block;
        (*pool).used = 0;
        (*pool).block_size = block_size as u16;
        for _ in 1..(POOL_SIZE - size_of::<Pool>()) / block_size {
            *block.cast() = block.add(block_size);
            block = block.add(block_size);
        }
        *block.cast::<*mut u8>() = null_mut();
        Some(pool)
    }
}

fn untouched_pool() -> Option<*mut Pool> {
    let mut pool = ALLOCATOR.untouched.get();
    if pool.addr().is_multiple_of(ARENA_SIZE) {
        pool = map_arena()?;
    }
    ALLOCATOR.untouched.set(pool.wrapping_add(POOL_SIZE));
    Some(pool.cast())
}

fn map_memory(size: usize) -> Option<*mut u8> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping disturbs nothing.
    let start = unsafe { libc::mmap(null_mut(), size, access, kind, -1, 0) };
    (start != libc::MAP_FAILED).then_some(start.cast())
}

fn map_arena() -> Option<*mut u8> {
    let start = map_memory(2 * ARENA_SIZE)?;
    let lead = start.align_offset(ARENA_SIZE);
    // SAFETY: all within the mapping just made.
    unsafe {
        let arena = start.add(lead);
        libc::munmap(start.cast(), lead);
        libc::munmap(arena.add(ARENA_SIZE).cast(), ARENA_SIZE - lead);
        if ALLOCATOR.arenas.get() > 0 {
            // A program that has filled one arena will fill this one: one fault instead of 256.
            libc::madvise(arena.cast(), ARENA_SIZE, libc::MADV_POPULATE_WRITE);
        }
        record_arena(arena, true)?;
        Some(arena)
    }
}

fn record_arena(arena: *mut u8, present: bool) -> Option<()> {
    let index = arena.addr() >> ARENA_BITS;
    let leaf = ALLOCATOR.map.get(index >> MAP_BITS)?;
    if leaf.get().is_null() {
        leaf.set(map_memory(1 << MAP_BITS)?.cast());
    }
    // SAFETY: a leaf is never freed.
    unsafe { (*leaf.get())[index % (1 << MAP_BITS)] = present };
    ALLOCATOR.arenas.update(|count| if present { count + 1 } else { count - 1 });
    Some(())
}

/// Move a pool that has just stopped being full, or has become empty, to the list where it belongs.
///
/// # Safety
/// `pool.used` must have just been lowered to zero or below.
#[cold]
#[inline(never)]
pub unsafe extern "C" fn relist(pool: *mut Pool) {
    // SAFETY: a full pool is on no list, an empty one is on its class's, and all of an empty arena's are on `empty`.
    unsafe {
        let partial = &ALLOCATOR.partial[size_class((*pool).block_size.into())];
        if (*pool).used < 0 {
            (*pool).used -= FULL;
            return partial.push(pool);
        }
        partial.remove(pool);
        ALLOCATOR.empty.push(pool);
        ALLOCATOR.empty_count.update(|count| count + 1);
        let arena = arena_of(pool);
        (*arena).empty_in_arena += 1;
        if usize::from((*arena).empty_in_arena) == POOLS_PER_ARENA && ALLOCATOR.empty_count.get() > SPARE_POOLS {
            for index in 0..POOLS_PER_ARENA {
                ALLOCATOR.empty.remove(arena.byte_add(index * POOL_SIZE));
            }
            ALLOCATOR.empty_count.update(|count| count - POOLS_PER_ARENA);
            record_arena(arena.cast(), false);
            libc::munmap(arena.cast(), ARENA_SIZE);
        }
    }
}

/// Any thread may spend it; only one that holds the global lock replenishes it.
static RESERVE: AtomicPtr<u8> = AtomicPtr::new(null_mut());

/// Set address space aside, untouched, for the moment when memory runs out.
pub fn replenish_reserve() {
    if RESERVE.load(Ordering::Acquire).is_null() {
        RESERVE.store(map_memory(RESERVE_SIZE).unwrap_or(null_mut()), Ordering::Release);
    }
}

/// Whether there is less room than the reserve took, counting what `malloc` holds for reuse.
pub fn is_short() -> bool {
    let mut probe = Vec::<u8>::new();
    let is_refused = probe.try_reserve_exact(RESERVE_SIZE).is_err();
    std::hint::black_box(probe);
    is_refused
}

/// Give the reserve back to the system and ask for a `MemoryError`; false if it is already spent.
#[cold]
pub(super) fn spend_reserve() -> bool {
    let reserve = RESERVE.swap(null_mut(), Ordering::AcqRel);
    pending::request(pending::OUT_OF_MEMORY);
    // SAFETY: nothing uses the reserve.
    !reserve.is_null() && unsafe { libc::munmap(reserve.cast(), RESERVE_SIZE) } == 0
}

/// How many small blocks are in use, near enough to show a leak.
pub fn blocks_in_use() -> usize {
    let mut total = 0;
    for (high, leaf) in ALLOCATOR.map.iter().enumerate().filter(|(_, leaf)| !leaf.get().is_null()) {
        // SAFETY: a leaf is never freed.
        for (low, _) in unsafe { &*leaf.get() }.iter().enumerate().filter(|(_, present)| **present) {
            let arena = ((high << MAP_BITS) | low) << ARENA_BITS;
            for pool in (arena..arena + ARENA_SIZE).step_by(POOL_SIZE) {
                // SAFETY: every pool of an arena is mapped, and an untouched one is all zeros.
                total += (unsafe { (*(pool as *const Pool)).used } & !FULL) as usize;
            }
        }
    }
    total
}
