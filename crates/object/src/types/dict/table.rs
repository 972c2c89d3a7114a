//! The hash table of a dictionary: entries in order of insertion, and an open-addressed index into them.
//!
//! ```text
//! [ header | entries: key, value | index: 1, 2 or 4 bytes a slot | hashes, unless every key is a plain str ]
//! ```

use std::cell::Cell;

use crate::heap::memory;
use crate::prelude::*;
use crate::runtime::error;

const FREE: i32 = -1;
/// An index slot whose entry was removed; probing goes on past it.
const VACATED: i32 = -2;
const SMALLEST_BITS: u32 = 3;
const LARGEST_BITS: u32 = 31;

/// Both are empty once the entry is removed.
#[repr(C)]
pub struct Entry {
    pub key: Field,
    pub value: Field,
}

#[repr(C, align(8))]
pub struct Table {
    /// Entries used so far, removed ones included.
    filled: Cell<u32>,
    capacity: u32,
    /// Insertions left before the index is too full.
    room: Cell<u32>,
    index_bits: u8,
    index_width: u8,
    has_hashes: bool,
}

#[repr(C)]
struct EmptyTable(Table, [i8; 8]);

static EMPTY: Global<EmptyTable> = Global(EmptyTable(
    Table { filled: Cell::new(0), capacity: 0, room: Cell::new(0), index_bits: 0, index_width: 1, has_hashes: false },
    [FREE as i8; 8],
));

/// The index slots to try for a hash. Its high bits come in a few at a time.
struct Probe {
    slot: usize,
    rest: usize,
    mask: usize,
}

impl Probe {
    #[inline(always)]
    fn advance(&mut self) {
        self.rest >>= 5;
        self.slot = self.slot.wrapping_mul(5).wrapping_add(self.rest).wrapping_add(1) & self.mask;
    }
}

impl Table {
    pub const FILLED_OFFSET: usize = std::mem::offset_of!(Table, filled);
    pub const ENTRIES_OFFSET: usize = size_of::<Table>();

    /// The table of every dictionary that has no entries yet. It has no room, so it is never written to.
    #[inline(always)]
    pub fn empty() -> *const Table {
        &EMPTY.0.0
    }

    /// A table with room for at least `count` entries.
    pub fn allocate(count: usize, has_hashes: bool) -> PyResult<*const Table> {
        let slots = (count.saturating_mul(3).div_ceil(2)).checked_next_power_of_two().unwrap_or(usize::MAX);
        let index_bits = slots.ilog2().max(SMALLEST_BITS);
        if index_bits > LARGEST_BITS {
            return Err(error::no_memory());
        }
        let capacity = ((2u64 << index_bits) / 3) as u32;
        let index_width = 1 << (u8::from(index_bits > 7) + u8::from(index_bits > 15));
        let header = Table {
            filled: Cell::new(0),
            capacity,
            room: Cell::new(capacity),
            index_bits: index_bits as u8,
            index_width,
            has_hashes,
        };
        let table = memory::try_allocate(header.size()).cast::<Table>();
        if table.is_null() {
            return Err(error::no_memory());
        }
        // SAFETY: the block is as large as the header says.
        unsafe {
            table.write(header);
            (*table).index().write_bytes(FREE as u8, (*table).index_size());
        }
        Ok(table)
    }

    /// A table with the same entries at the same places.
    pub fn duplicate(&self) -> PyResult<*const Table> {
        let copy = memory::try_allocate(self.size());
        if copy.is_null() {
            return Err(error::no_memory());
        }
        // SAFETY: the block is as large as this table.
        unsafe { copy.copy_from_nonoverlapping(std::ptr::from_ref(self).cast(), self.size()) };
        self.entries().iter().for_each(|entry| std::mem::forget((entry.key.get(), entry.value.get())));
        Ok(copy.cast())
    }

    /// Drop the entries and free the table.
    ///
    /// # Safety
    /// Nothing may refer to the table any more.
    #[inline]
    pub unsafe fn free(table: *const Table) {
        if table != Table::empty() {
            // SAFETY: the caller's promise.
            unsafe {
                std::ptr::from_ref((*table).entries()).cast_mut().drop_in_place();
                memory::free(table.cast_mut().cast());
            }
        }
    }

    pub fn size(&self) -> usize {
        let entry_size = size_of::<Entry>() + usize::from(self.has_hashes) * size_of::<isize>();
        size_of::<Table>() + self.capacity as usize * entry_size + self.index_size()
    }

    #[inline(always)]
    pub fn has_hashes(&self) -> bool {
        self.has_hashes
    }

    #[inline(always)]
    pub fn room(&self) -> usize {
        self.room.get() as usize
    }

    #[inline(always)]
    fn entry_start(&self) -> *mut Entry {
        std::ptr::from_ref(self).wrapping_add(1).cast_mut().cast()
    }

    #[inline(always)]
    pub fn entries(&self) -> &[Entry] {
        // SAFETY: that many are initialised.
        unsafe { std::slice::from_raw_parts(self.entry_start(), self.filled.get() as usize) }
    }

    #[inline(always)]
    fn index(&self) -> *mut u8 {
        self.entry_start().wrapping_add(self.capacity as usize).cast()
    }

    #[inline(always)]
    fn index_size(&self) -> usize {
        usize::from(self.index_width) << self.index_bits
    }

    #[inline(always)]
    fn hashes(&self) -> *mut isize {
        self.index().wrapping_add(self.index_size()).cast()
    }

    /// The hash of `key`, which is that of the entry at `position`.
    ///
    /// # Safety
    /// It must be.
    #[inline(always)]
    pub unsafe fn hash_of(&self, position: usize, key: &Object) -> isize {
        // SAFETY: each entry has its hash stored, or else its key is a string.
        unsafe { if self.has_hashes { self.hashes().add(position).read() } else { key.cast::<Str>().content_hash() } }
    }

    #[inline(always)]
    fn probe(&self, hash: isize) -> Probe {
        let mask = (1 << self.index_bits) - 1;
        Probe { slot: hash as usize & mask, rest: hash as usize, mask }
    }

    #[inline(always)]
    fn read(&self, probe: &Probe) -> i32 {
        // SAFETY: a probe stays within the index.
        unsafe {
            match self.index_width {
                1 => self.index().cast::<i8>().add(probe.slot).read().into(),
                2 => self.index().cast::<i16>().add(probe.slot).read().into(),
                _ => self.index().cast::<i32>().add(probe.slot).read(),
            }
        }
    }

    /// Store `content` in the first of a hash's slots that `is_wanted` accepts.
    #[inline(always)]
    fn write(&self, hash: isize, is_wanted: impl Fn(i32) -> bool, content: i32) {
        let mut probe = self.probe(hash);
        while !is_wanted(self.read(&probe)) {
            probe.advance();
        }
        // SAFETY: a probe stays within the index, whose width suits the capacity.
        unsafe {
            match self.index_width {
                1 => self.index().cast::<i8>().add(probe.slot).write(content as i8),
                2 => self.index().cast::<i16>().add(probe.slot).write(content as i16),
                _ => self.index().cast::<i32>().add(probe.slot).write(content),
            }
        }
    }

    /// Offer `inspect` each entry, with its position, that might have this hash, until it gives an answer. If it
    /// changes the table, it must give one.
    #[inline(always)]
    pub fn search<T>(&self, hash: isize, mut inspect: impl FnMut(usize, &Object) -> Option<T>) -> Option<T> {
        let mut probe = self.probe(hash);
        loop {
            match self.read(&probe) {
                FREE => return None,
                VACATED => {}
                position => {
                    // SAFETY: the index lists only entries that have a key.
                    let key = unsafe { (*self.entry_start().add(position as usize)).key.peek().unwrap_unchecked() };
                    if let Some(answer) = inspect(position as usize, key) {
                        return Some(answer);
                    }
                }
            }
            probe.advance();
        }
    }

    /// # Safety
    /// There must be room, and the key must be a plain `str` unless the table has hashes.
    #[inline(always)]
    pub unsafe fn append(&self, hash: isize, key: Obj, value: Obj) {
        let position = self.filled.get();
        self.write(hash, |content| content < 0, position as i32);
        // SAFETY: the caller's promise.
        unsafe {
            self.entry_start().add(position as usize).write(Entry { key: Field::new(key), value: Field::new(value) });
            if self.has_hashes {
                self.hashes().add(position as usize).write(hash);
            }
        }
        self.filled.set(position + 1);
        self.room.update(|room| room - 1);
    }

    /// Remove the entry at `position`, if it is still there.
    pub fn remove(&self, position: usize) -> Option<(Obj, Obj)> {
        let entry = self.entries().get(position)?;
        let (key, value) = (entry.key.take()?, entry.value.take()?);
        // SAFETY: it was that entry's key.
        self.write(unsafe { self.hash_of(position, &key) }, |content| content == position as i32, VACATED);
        Some((key, value))
    }

    /// Stop counting the removed entries at the end.
    pub fn trim(&self) {
        self.filled.set(self.entries().iter().rposition(|entry| entry.key.is_set()).map_or(0, |last| last as u32 + 1));
    }

    /// Move the entries into a new table with room for them all.
    ///
    /// # Safety
    /// As for `append`, for each entry.
    pub unsafe fn move_into(&self, destination: &Table) {
        for (position, entry) in self.entries().iter().enumerate() {
            if let (Some(key), Some(value)) = (entry.key.take(), entry.value.take()) {
                // SAFETY: the caller's promise.
                unsafe { destination.append(self.hash_of(position, &key), key, value) };
            }
        }
    }
}
