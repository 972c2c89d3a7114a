//! `list`.
//!
//! Any Python code may resize a list, so items are handed out owned, and indices are checked at each use.

mod editing;
mod iterator;
mod merge;
mod methods;
mod sort;

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::null_mut;

use crate::heap::memory;
use crate::prelude::*;
use crate::runtime::error;
pub use iterator::{ListIterator, ReverseListIterator};
pub use sort::is_less;

/// A mutable sequence, of the items of the iterable if one is given.
#[pyclass(
    name = "list", doc, subclassable, manual_trace, unhashable, export = "PyList_Type",
    subclass_flag = flags::LIST_SUBCLASS, flags = flags::MATCH_SELF | flags::SEQUENCE,
)]
#[derive(Default)]
pub struct List {
    len: Cell<usize>,
    items: Cell<*mut Obj>,
    capacity: Cell<usize>,
}

impl List {
    pub const LEN_OFFSET: usize = offset_of!(List, len);
    pub const ITEMS_OFFSET: usize = offset_of!(List, items);
    pub const CAPACITY_OFFSET: usize = offset_of!(List, capacity);

    #[inline]
    pub fn new() -> Ref<List> {
        ListFields::default().alloc()
    }

    /// A list of values that are already in memory.
    #[inline]
    pub fn collect<I: IntoIterator<Item: IntoPy, IntoIter: ExactSizeIterator>>(items: I) -> Ref<List> {
        let items = items.into_iter();
        let capacity = items.len();
        let storage =
            if capacity == 0 { null_mut() } else { memory::allocate(capacity.saturating_mul(size_of::<Obj>())) };
        let mut len = 0;
        for item in items.take(capacity) {
            // SAFETY: there is room for `capacity` items.
            unsafe { storage.cast::<Obj>().add(len).write(item.into_py()) };
            len += 1;
        }
        ListFields { len: Cell::new(len), items: Cell::new(storage.cast()), capacity: Cell::new(capacity) }.alloc()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// # Safety
    /// The list must not change while the result is in use.
    #[inline(always)]
    pub unsafe fn as_slice(&self) -> &[&Object] {
        // SAFETY: the first `len` items are initialised.
        if self.is_empty() { &[] } else { unsafe { std::slice::from_raw_parts(self.items.get().cast(), self.len()) } }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Obj> {
        // SAFETY: within the length.
        (index < self.len()).then(|| unsafe { (*self.items.get().add(index)).clone() })
    }

    /// Exchange the item at `index` for `item`; `None` if there is no such index.
    #[inline(always)]
    pub fn replace(&self, index: usize, item: Obj) -> Option<Obj> {
        // SAFETY: within the length.
        (index < self.len()).then(|| unsafe { self.items.get().add(index).replace(item) })
    }

    /// The items, up to wherever the end is when it is reached.
    #[inline]
    pub fn items(&self) -> impl Iterator<Item = Obj> {
        (0..).map_while(|index| self.get(index))
    }

    /// The items as they are now.
    pub fn snapshot(&self) -> PyResult<Ref<Tuple>> {
        Tuple::build(self.len(), |index| Ok(self.get(index).into_py()))
    }

    /// Make room for `additional` more items, and some to spare.
    #[inline(always)]
    pub fn reserve(&self, additional: usize) -> PyResult<()> {
        if additional <= self.capacity.get() - self.len() { Ok(()) } else { self.grow(additional) }
    }

    #[inline(never)]
    fn grow(&self, additional: usize) -> PyResult<()> {
        let needed = self.len().saturating_add(additional);
        let spare = if self.is_empty() && additional > 1 { 1 } else { (needed >> 3) + 6 };
        let step = if spare == 1 { 2 } else { 4 };
        self.set_capacity(needed.saturating_add(spare) / step * step)
    }

    /// `capacity` must be at least the length.
    fn set_capacity(&self, capacity: usize) -> PyResult<()> {
        let size = capacity.checked_mul(size_of::<Obj>()).ok_or_else(error::no_memory)?;
        // SAFETY: the storage is null or the allocator's.
        let items = unsafe { memory::try_reallocate(self.items.get().cast(), size) };
        if items.is_null() {
            return Err(error::no_memory());
        }
        self.items.set(items.cast());
        self.capacity.set(capacity);
        Ok(())
    }

    #[inline(always)]
    pub fn push(&self, item: impl IntoPy) -> PyResult<()> {
        let item = item.into_py();
        self.reserve(1)?;
        // SAFETY: there is room for one more.
        unsafe { self.items.get().add(self.len()).write(item) };
        self.len.update(|len| len + 1);
        Ok(())
    }

    /// Append the items of any iterable.
    pub fn extend(&self, iterable: &Object) -> PyResult<()> {
        if let Some(other) = iterable.downcast::<List>().filter(|other| other.is_exactly::<List>() || other.is(self)) {
            self.reserve(other.len())?;
            return other.items().take(other.len()).try_for_each(|item| self.push(item));
        }
        if let Some(tuple) = iterable.downcast_exact::<Tuple>() {
            self.reserve(tuple.len())?;
            return tuple.iter().try_for_each(|item| self.push(item));
        }
        let mut items = iterable.iterate()?;
        if let Some(hint) = iterable.length_hint()?.filter(|hint| self.len() + hint <= isize::MAX as usize) {
            self.reserve(hint)?;
        }
        items.try_for_each(|item| self.push(item?))
    }

    pub fn clear(&self) {
        let (len, items) = (self.len.take(), self.items.take());
        self.capacity.set(0);
        // SAFETY: the list no longer refers to the storage. C may have left items null.
        unsafe {
            (0..len).rev().for_each(|index| items.add(index).cast::<Option<Obj>>().drop_in_place());
            if !items.is_null() {
                memory::free(items.cast());
            }
        }
    }
}

// SAFETY: it owns its items.
unsafe impl Trace for List {
    fn trace(&self, visitor: &mut Visitor) {
        // SAFETY: within the length. C fills a list that the collector already knows, so items may be null.
        (0..self.len()).for_each(|index| unsafe { &*self.items.get().add(index).cast::<Field>() }.trace(visitor));
    }

    fn break_cycles(&self) {
        self.clear();
    }
}

impl Drop for List {
    fn drop(&mut self) {
        self.clear();
    }
}
