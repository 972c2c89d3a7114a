//! `_heapq`: binary heaps in lists. Items end up where Python's own algorithm puts them, since programs can look.

use krait_object::prelude::*;

pub const MODULE: NativeModule =
    NativeModule { name: "_heapq", doc: "Heaps, in which no item precedes its parent.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add("__about__", "In a heap, the item at k is no greater than those at 2k + 1 and 2k + 2.")?;
    module.add_functions(Functions::FUNCTIONS)
}

/// A list as a heap, with its greatest item on top if `IS_REVERSED`.
struct Heap<'a, const IS_REVERSED: bool>(&'a List);

const LEAST_FIRST: bool = false;
const GREATEST_FIRST: bool = true;

fn out_of_range() -> Raised {
    error!(IndexError, "index out of range")
}

impl<const IS_REVERSED: bool> Heap<'_, IS_REVERSED> {
    #[inline]
    fn outranks(first: &Object, second: &Object) -> PyResult<bool> {
        if IS_REVERSED { second.satisfies(CompareOp::Lt, first) } else { first.satisfies(CompareOp::Lt, second) }
    }

    #[inline]
    fn precedes(&self, first: usize, second: usize) -> PyResult<bool> {
        let (length, (first, second)) =
            (self.0.len(), self.0.get(first).zip(self.0.get(second)).ok_or_else(out_of_range)?);
        let outcome = Self::outranks(&first, &second)?;
        if self.0.len() != length {
            raise!(RuntimeError, "list changed size during iteration");
        }
        Ok(outcome)
    }

    fn raise_item(&self, mut index: usize, top: usize) -> PyResult<()> {
        while index > top && self.precedes(index, (index - 1) / 2)? {
            self.0.swap(index, (index - 1) / 2);
            index = (index - 1) / 2;
        }
        Ok(())
    }

    /// Most items belong near the bottom, so going all the way down and then back up compares the least.
    fn sink_item(&self, top: usize) -> PyResult<()> {
        let (length, mut index) = (self.0.len(), top);
        while index < length / 2 {
            let left = 2 * index + 1;
            let child = left + usize::from(left + 1 < length && !self.precedes(left, left + 1)?);
            self.0.swap(index, child);
            index = child;
        }
        self.raise_item(index, top)
    }

    fn push(&self, item: Obj) -> PyResult<()> {
        self.0.push(item)?;
        self.raise_item(self.0.len() - 1, 0)
    }

    fn replace(&self, item: Obj) -> PyResult<Obj> {
        if self.0.is_empty() {
            return Err(out_of_range());
        }
        let top = self.0.replace(0, item).ok_or_else(out_of_range)?;
        self.sink_item(0).map(|()| top)
    }

    fn pop(&self) -> PyResult<Obj> {
        let last = self.0.pop().ok_or_else(out_of_range)?;
        if self.0.is_empty() { Ok(last) } else { self.replace(last) }
    }

    fn push_pop(&self, item: Obj) -> PyResult<Obj> {
        if self.0.get(0).map_or(Ok(false), |top| Self::outranks(&top, &item))? { self.replace(item) } else { Ok(item) }
    }

    fn arrange(&self) -> PyResult<()> {
        (0..self.0.len() / 2).rev().try_for_each(|index| self.sink_item(index))
    }
}

#[pyfunctions]
impl Functions {
    /// Add an item to a heap.
    fn heappush(heap: &List, item: Obj) -> PyResult<()> {
        Heap::<LEAST_FIRST>(heap).push(item)
    }

    /// Remove and give the least item.
    fn heappop(heap: &List) -> PyResult<Obj> {
        Heap::<LEAST_FIRST>(heap).pop()
    }

    /// Remove and give the least item, then add another.
    fn heapreplace(heap: &List, item: Obj) -> PyResult<Obj> {
        Heap::<LEAST_FIRST>(heap).replace(item)
    }

    /// Add an item, then remove and give the least.
    fn heappushpop(heap: &List, item: Obj) -> PyResult<Obj> {
        Heap::<LEAST_FIRST>(heap).push_pop(item)
    }

    /// Make a list into a heap, in linear time.
    fn heapify(heap: &List) -> PyResult<()> {
        Heap::<LEAST_FIRST>(heap).arrange()
    }

    /// Add an item to a max-heap.
    fn heappush_max(heap: &List, item: Obj) -> PyResult<()> {
        Heap::<GREATEST_FIRST>(heap).push(item)
    }

    /// Remove and give the greatest item.
    fn heappop_max(heap: &List) -> PyResult<Obj> {
        Heap::<GREATEST_FIRST>(heap).pop()
    }

    /// Remove and give the greatest item, then add another.
    fn heapreplace_max(heap: &List, item: Obj) -> PyResult<Obj> {
        Heap::<GREATEST_FIRST>(heap).replace(item)
    }

    /// Add an item, then remove and give the greatest.
    fn heappushpop_max(heap: &List, item: Obj) -> PyResult<Obj> {
        Heap::<GREATEST_FIRST>(heap).push_pop(item)
    }

    /// Make a list into a max-heap, in linear time.
    fn heapify_max(heap: &List) -> PyResult<()> {
        Heap::<GREATEST_FIRST>(heap).arrange()
    }
}
