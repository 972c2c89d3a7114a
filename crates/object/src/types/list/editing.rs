//! Moving a list's items about. An item is dropped only once the list is whole again.

use std::ops::Range;

use smallvec::SmallVec;

use crate::prelude::*;
use crate::runtime::error::no_memory;
use crate::types::sequence::repeated_length;
use crate::types::slice::Selection;

/// Items that have left a list, and wait to be dropped.
type Removed = SmallVec<[Obj; 8]>;

fn room_for_removed(count: usize) -> PyResult<Removed> {
    let mut removed = Removed::new();
    removed.try_reserve_exact(count).map_err(|_| no_memory())?;
    Ok(removed)
}

impl List {
    /// An empty list with room for exactly `capacity` items.
    pub fn with_capacity(capacity: usize) -> PyResult<Ref<List>> {
        let list = List::new();
        if capacity > 0 {
            list.set_capacity(capacity)?;
        }
        Ok(list)
    }

    /// Give back the room of a list that is less than half full.
    #[inline(always)]
    fn trim(&self) {
        let len = self.len();
        if len < self.capacity.get() / 2 && self.capacity.get() > 8 {
            // Keeping the larger storage is harmless.
            self.set_capacity((len + (len >> 3) + 6) & !3).ignoring_errors();
        }
    }

    /// Put `item` before position `index`, or at the end.
    pub fn insert(&self, index: usize, item: Obj) -> PyResult<()> {
        self.reserve(1)?;
        let index = index.min(self.len());
        // SAFETY: there is room for one more.
        unsafe {
            let place = self.items.get().add(index);
            place.copy_to(place.add(1), self.len() - index);
            place.write(item);
        }
        self.len.update(|len| len + 1);
        Ok(())
    }

    /// Take out the item at `index`, if there is one.
    #[inline]
    pub fn remove(&self, index: usize) -> Option<Obj> {
        let following = self.len().checked_sub(index)?.checked_sub(1)?;
        // SAFETY: within the length, which then stops counting the item.
        let item = unsafe {
            let place = self.items.get().add(index);
            let item = place.read();
            if following > 0 {
                place.copy_from(place.add(1), following);
            }
            item
        };
        self.len.update(|len| len - 1);
        self.trim();
        Some(item)
    }

    /// Take out the last item, if there is one.
    #[inline]
    pub fn pop(&self) -> Option<Obj> {
        self.remove(self.len().checked_sub(1)?)
    }

    /// Exchange two items; false if either is missing.
    #[inline]
    pub fn swap(&self, first: usize, second: usize) -> bool {
        let exist = first.max(second) < self.len();
        if exist {
            // SAFETY: within the length.
            unsafe { self.items.get().add(first).swap(self.items.get().add(second)) };
        }
        exist
    }

    pub fn reverse(&self) {
        if !self.is_empty() {
            // SAFETY: the first `len` items are initialised, and nothing else runs.
            unsafe { std::slice::from_raw_parts_mut(self.items.get(), self.len()) }.reverse();
        }
    }

    /// Put `new` in place of the items in `range`, which is cut to the length.
    pub fn splice(&self, range: Range<usize>, new: &[&Object]) -> PyResult<()> {
        let start = range.start.min(self.len());
        let end = range.end.clamp(start, self.len());
        if start == end && new.is_empty() {
            return Ok(());
        }
        // SAFETY: nothing runs before the borrow ends.
        let old = unsafe { &self.as_slice()[start..end] };
        if old.len() == new.len() && old.iter().all(|item| item.is_immortal()) {
            // Dropping these runs no code, so they need not wait.
            new.iter().zip(start..).for_each(|(item, index)| drop(self.replace(index, item.to_obj())));
            return Ok(());
        }
        let mut removed = room_for_removed(end - start)?;
        self.reserve(new.len().saturating_sub(end - start))?;
        // SAFETY: there is room for the new length. The old items move to `removed` before they are overwritten.
        unsafe {
            let items = self.items.get();
            if start < end {
                removed.as_mut_ptr().copy_from_nonoverlapping(items.add(start), end - start);
                removed.set_len(end - start);
            }
            if start + new.len() != end {
                items.add(end).copy_to(items.add(start + new.len()), self.len() - end);
            }
            new.iter().zip(start..).for_each(|(item, index)| items.add(index).write(item.to_obj()));
        }
        self.len.update(|len| len - removed.len() + new.len());
        if removed.len() > new.len() {
            self.trim();
        }
        removed.into_iter().rev().for_each(drop);
        Ok(())
    }

    /// Put `new` in place of the selected items.
    pub(super) fn replace_selected(&self, selection: Selection, new: &[&Object]) -> PyResult<()> {
        if let Some(range) = selection.contiguous() {
            return self.splice(range, new);
        }
        let (given, wanted) = (new.len(), selection.len);
        if given != wanted {
            raise!(ValueError, "attempt to assign sequence of size {given} to extended slice of size {wanted}");
        }
        let mut removed = room_for_removed(wanted)?;
        removed.extend(selection.indices().zip(new).filter_map(|(index, item)| self.replace(index, item.to_obj())));
        Ok(())
    }

    pub(super) fn remove_selected(&self, selection: Selection) -> PyResult<()> {
        if let Some(range) = selection.contiguous() {
            return self.splice(range, &[]);
        }
        let Some(last) = selection.indices().next_back() else { return Ok(()) };
        let (first, stride) = (selection.start.min(last), selection.step.unsigned_abs());
        let end = selection.start.max(last);
        // Gather the selected items at the end, keeping the order of the others.
        let mut kept = first;
        for index in (first..self.len()).filter(|&index| index > end || (index - first) % stride != 0) {
            self.swap(kept, index);
            kept += 1;
        }
        self.splice(kept..self.len(), &[])
    }

    /// The selected items, as a new list.
    pub fn select(&self, selection: Selection) -> Ref<List> {
        // SAFETY: making a list runs no Python code.
        let items = unsafe { self.as_slice() };
        match selection.contiguous() {
            Some(range) => List::collect(items[range].iter().copied()),
            None => List::collect(selection.indices().map(|index| items[index])),
        }
    }

    /// Append `count` copies of the items of `source`, which may be this list.
    pub(super) fn append_copies(&self, source: &List, count: isize) -> PyResult<()> {
        let (width, added) = (source.len(), repeated_length(source.len(), count)?);
        if added == 0 {
            return Ok(());
        }
        self.reserve(added)?;
        // SAFETY: there is room for the copies, apart from what they copy; and nothing else runs.
        unsafe {
            let end = self.items.get().add(self.len());
            match source.as_slice() {
                [only] => (0..added).for_each(|index| end.add(index).write(only.to_obj())),
                items => {
                    for (index, item) in (0..added).step_by(width).flat_map(|start| (start..).zip(items)) {
                        end.add(index).write(item.to_obj());
                    }
                }
            }
        }
        self.len.update(|len| len + added);
        Ok(())
    }

    /// Exchange the whole content with another list.
    pub(super) fn exchange(&self, other: &List) {
        self.len.swap(&other.len);
        self.items.swap(&other.items);
        self.capacity.swap(&other.capacity);
    }
}
