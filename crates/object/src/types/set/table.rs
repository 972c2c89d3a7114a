//! A set's hash table.
//!
//! Programs see the order of a set, so the probe sequence, the reuse of vacated entries and the growth are CPython's.

use std::cell::Cell;

use super::{FrozenSet, Set};
use crate::Construct;
use crate::class::flags;
use crate::heap::memory;
use crate::prelude::*;
use crate::runtime::error::no_memory;

const INLINE_ENTRIES: usize = 8;
/// How many neighbours are tried before each jump.
const NEIGHBOURS: usize = 9;
/// The hash in an entry whose element has been removed. No element has it.
const VACATED: isize = -1;

/// All zeros until it is first used.
#[repr(C)]
#[derive(Default, Clone)]
struct Entry {
    element: Field,
    hash: Cell<isize>,
}

impl Entry {
    #[inline(always)]
    fn store(&self, element: Obj, hash: isize) {
        self.hash.set(hash);
        self.element.set(element);
    }
}

/// A `set` or a `frozenset`. No Python type stands for it.
#[repr(C)]
pub struct AnySet {
    header: Object,
    /// Entries that are occupied or vacated. Some entry is always neither.
    filled: Cell<usize>,
    len: Cell<usize>,
    mask: Cell<usize>,
    /// `inline`, or a larger block from the allocator.
    entries: Cell<*const Entry>,
    /// A `frozenset`'s hash, or -1.
    pub(super) cached_hash: Cell<isize>,
    /// Where `pop` looks next.
    finger: Cell<usize>,
    inline: [Entry; INLINE_ENTRIES],
}

/// Entries that have left their set. Dropping them releases the elements.
struct Detached {
    inline: [Entry; INLINE_ENTRIES],
    block: Option<*const Entry>,
    size: usize,
}

impl Detached {
    fn entries(&self) -> &[Entry] {
        // SAFETY: the block holds `size` entries.
        self.block.map_or(&self.inline, |block| unsafe { std::slice::from_raw_parts(block, self.size) })
    }
}

impl Drop for Detached {
    fn drop(&mut self) {
        self.entries().iter().for_each(|entry| entry.element.clear());
        if let Some(block) = self.block {
            // SAFETY: it came from the allocator, and nothing else refers to it.
            unsafe { memory::free(block.cast_mut().cast()) };
        }
    }
}

/// The positions to try for a hash, without end.
struct Probe {
    position: usize,
    neighbours_left: usize,
    base: usize,
    unused_bits: usize,
    mask: usize,
}

impl Probe {
    #[inline(always)]
    fn new(hash: isize, mask: usize) -> Probe {
        Probe::at(hash as usize & mask, hash as usize, mask)
    }

    #[inline(always)]
    fn at(base: usize, unused_bits: usize, mask: usize) -> Probe {
        let neighbours_left = if base + NEIGHBOURS <= mask { NEIGHBOURS } else { 0 };
        Probe { position: base, neighbours_left, base, unused_bits, mask }
    }

    #[inline(always)]
    fn advance(&mut self) {
        if self.neighbours_left > 0 {
            self.neighbours_left -= 1;
            self.position += 1;
        } else {
            let bits = self.unused_bits >> 5;
            *self = Probe::at((self.base * 5 + 1).wrapping_add(bits) & self.mask, bits, self.mask);
        }
    }
}

enum Search {
    Found(usize),
    /// Where the element would go.
    Absent(usize),
}

impl AnySet {
    /// Valid until the set changes.
    #[inline(always)]
    fn entries(&self) -> &[Entry] {
        // SAFETY: the mask is one less than the number of entries.
        unsafe { std::slice::from_raw_parts(self.entries.get(), self.mask.get() + 1) }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that it uses beyond the object itself.
    pub(super) fn table_size(&self) -> usize {
        if self.mask.get() < INLINE_ENTRIES { 0 } else { size_of_val(self.entries()) }
    }

    #[inline(always)]
    fn search(&self, element: &Object, hash: isize) -> PyResult<Search> {
        let mut probe = Probe::new(hash, self.mask.get());
        let mut vacated = None;
        loop {
            // SAFETY: the probe's mask is the table's, and the borrows end before any Python code runs.
            let (entry_hash, candidate) = unsafe {
                let entry = self.entries().get_unchecked(probe.position);
                (entry.hash.get(), entry.element.peek())
            };
            match candidate {
                None if entry_hash == VACATED => vacated = Some(probe.position),
                None => {
                    let place = vacated.filter(|&place| !self.entries()[place].element.is_set());
                    return Ok(Search::Absent(place.unwrap_or(probe.position)));
                }
                Some(_) if entry_hash != hash => {}
                Some(candidate) if candidate.is(element) => return Ok(Search::Found(probe.position)),
                Some(candidate) => match self.matches(probe.position, candidate.to_obj(), element)? {
                    Some(true) => return Ok(Search::Found(probe.position)),
                    Some(false) => {}
                    None => {
                        (probe, vacated) = (Probe::new(hash, self.mask.get()), None);
                        continue;
                    }
                },
            }
            probe.advance();
        }
    }

    /// Whether the candidate at `position` equals the element; `None` if comparing them moved it.
    #[inline(never)]
    fn matches(&self, position: usize, candidate: Obj, element: &Object) -> PyResult<Option<bool>> {
        let mask = self.mask.get();
        let is_equal = candidate.satisfies(CompareOp::Eq, element)?;
        let is_intact = self.mask.get() == mask && self.entries()[position].element.holds(&candidate);
        Ok(is_intact.then_some(is_equal))
    }

    #[inline]
    pub fn contains_hashed(&self, element: &Object, hash: isize) -> PyResult<bool> {
        Ok(matches!(self.search(element, hash)?, Search::Found(_)))
    }

    pub fn add_hashed(&self, element: &Object, hash: isize) -> PyResult<()> {
        let Search::Absent(position) = self.search(element, hash)? else { return Ok(()) };
        let entry = &self.entries()[position];
        let is_fresh = entry.hash.get() != VACATED;
        // Only after growing has failed can the table be this full.
        if is_fresh && self.filled.get() == self.mask.get() {
            return Err(no_memory());
        }
        entry.store(element.to_obj(), hash);
        self.len.update(|len| len + 1);
        self.filled.update(|filled| filled + usize::from(is_fresh));
        if is_fresh && self.is_crowded_with(0) { self.rebuild() } else { Ok(()) }
    }

    pub fn discard_hashed(&self, element: &Object, hash: isize) -> PyResult<bool> {
        let Search::Found(position) = self.search(element, hash)? else { return Ok(false) };
        Ok(self.vacate(position).is_some())
    }

    fn vacate(&self, position: usize) -> Option<Obj> {
        let entry = &self.entries()[position];
        let element = entry.element.take()?;
        entry.hash.set(VACATED);
        self.len.update(|len| len - 1);
        Some(element)
    }

    /// Take out some element.
    pub fn pop(&self) -> Option<Obj> {
        if self.is_empty() {
            return None;
        }
        let mut positions = (self.finger.get()..).map(|position| position & self.mask.get());
        let position = positions.find(|&position| self.entries()[position].element.is_set())?;
        self.finger.set(position + 1);
        self.vacate(position)
    }

    /// The first element at or after `position`, which then moves past it; with its hash.
    #[inline]
    pub fn entry_at(&self, position: &mut usize) -> Option<(isize, Obj)> {
        loop {
            let entry = self.entries().get(*position)?;
            *position += 1;
            if let Some(element) = entry.element.get() {
                return Some((entry.hash.get(), element));
            }
        }
    }

    #[inline(always)]
    fn is_crowded_with(&self, additional: usize) -> bool {
        (self.filled.get() + additional) * 5 >= self.mask.get() * 3
    }

    pub(super) fn reserve(&self, additional: usize) -> PyResult<()> {
        if self.is_crowded_with(additional) { self.resize((self.len() + additional) * 2) } else { Ok(()) }
    }

    /// Be rid of the vacated entries, if they are many.
    pub(super) fn compact(&self) -> PyResult<()> {
        if self.filled.get() - self.len() > self.mask.get() / 4 { self.rebuild() } else { Ok(()) }
    }

    #[inline(never)]
    fn rebuild(&self) -> PyResult<()> {
        self.resize(self.len() * if self.len() > 50_000 { 2 } else { 4 })
    }

    /// Move to the smallest table of more than `count` entries.
    fn resize(&self, count: usize) -> PyResult<()> {
        let size = (count + 1).next_power_of_two().max(INLINE_ENTRIES);
        if size == INLINE_ENTRIES && size == self.entries().len() && self.filled.get() == self.len() {
            return Ok(());
        }
        let block = (size > INLINE_ENTRIES).then(|| memory::try_allocate_zeroed(size * size_of::<Entry>()));
        if block.is_some_and(|block| block.is_null()) {
            return Err(no_memory());
        }
        let old = self.detach();
        if let Some(block) = block {
            self.entries.set(block.cast());
            self.mask.set(size - 1);
        }
        for entry in old.entries() {
            if let Some(element) = entry.element.take() {
                self.place_distinct(element, entry.hash.get());
            }
        }
        Ok(())
    }

    /// Add an element that equals no other, to a table that has room and nothing vacated.
    #[inline(always)]
    fn place_distinct(&self, element: Obj, hash: isize) {
        let mut probe = Probe::new(hash, self.mask.get());
        while self.entries()[probe.position].element.is_set() {
            probe.advance();
        }
        self.entries()[probe.position].store(element, hash);
        self.len.update(|len| len + 1);
        self.filled.update(|filled| filled + 1);
    }

    /// Become empty, and hand over the entries.
    fn detach(&self) -> Detached {
        let size = self.mask.replace(INLINE_ENTRIES - 1) + 1;
        let entries = self.entries.replace(self.inline.as_ptr());
        self.len.set(0);
        self.filled.set(0);
        let take = |entry: &Entry| Entry { element: Field::new(entry.element.take()), hash: entry.hash.take().into() };
        Detached { inline: self.inline.each_ref().map(take), block: (size > INLINE_ENTRIES).then_some(entries), size }
    }

    pub fn clear(&self) {
        drop(self.detach());
    }

    /// Exchange the whole content with another set.
    pub(super) fn exchange(&self, other: &AnySet) {
        self.filled.swap(&other.filled);
        self.len.swap(&other.len);
        self.mask.swap(&other.mask);
        self.entries.swap(&other.entries);
        for (ours, theirs) in self.inline.iter().zip(&other.inline) {
            ours.hash.swap(&theirs.hash);
            theirs.element.set(ours.element.replace(theirs.element.take()));
        }
        for set in [self, other].into_iter().filter(|set| set.mask.get() < INLINE_ENTRIES) {
            set.entries.set(set.inline.as_ptr());
        }
    }

    /// Add the elements of another set.
    pub(super) fn merge(&self, other: &AnySet) -> PyResult<()> {
        if self.is(other) || other.is_empty() {
            return Ok(());
        }
        self.reserve(other.len())?;
        if self.filled.get() > 0 {
            return other.iter_hashed().try_for_each(|(hash, element)| self.add_hashed(&element, hash));
        }
        if self.mask == other.mask && other.filled == other.len {
            for (ours, theirs) in self.entries().iter().zip(other.entries()) {
                ours.hash.set(theirs.hash.get());
                ours.element.set(theirs.element.get());
            }
            self.len.set(other.len());
            self.filled.set(other.len());
        } else {
            other.iter_hashed().for_each(|(hash, element)| self.place_distinct(element, hash));
        }
        Ok(())
    }
}

impl std::ops::Deref for AnySet {
    type Target = Object;

    #[inline(always)]
    fn deref(&self) -> &Object {
        &self.header
    }
}

// SAFETY: both types start with this layout.
unsafe impl PyClass for AnySet {
    const BUILTIN: Builtin = Set::BUILTIN;
    const NAME: &str = "set";
    const FLAGS: u64 = flags::HAVE_GC;

    #[inline]
    fn includes(class: &Type) -> bool {
        FrozenSet::BUILTIN.is(class) || Set::includes(class) || FrozenSet::includes(class)
    }
}

// SAFETY: zeros and three stores make an empty set.
unsafe impl Construct for AnySet {
    type Fields = ();

    #[inline]
    unsafe fn write(place: *mut AnySet, (): ()) {
        // SAFETY: the caller's promise.
        let set = unsafe {
            place.cast::<Object>().add(1).cast::<u8>().write_bytes(0, size_of::<AnySet>() - size_of::<Object>());
            &*place
        };
        set.mask.set(INLINE_ENTRIES - 1);
        set.entries.set(set.inline.as_ptr());
        set.cached_hash.set(-1);
    }
}

// SAFETY: it owns its elements. While nothing is filled, C may not yet have given it a table.
unsafe impl Trace for AnySet {
    fn trace(&self, visitor: &mut Visitor) {
        if !self.is_empty() {
            self.entries().iter().for_each(|entry| entry.element.trace(visitor));
        }
    }

    fn break_cycles(&self) {
        self.clear();
    }
}

impl Drop for AnySet {
    fn drop(&mut self) {
        if self.mask.get() >= INLINE_ENTRIES {
            self.clear();
        }
    }
}
