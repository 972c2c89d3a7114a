//! The iterators that pass on only some items: `islice`, `takewhile`, `dropwhile`, `filterfalse` and `compress`.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::adapters::next_matching;

use super::next_or_release;

pub fn add_to(module: &Module) -> PyResult<()> {
    module.add_class::<Slice>()?;
    module.add_class::<TakeWhile>()?;
    module.add_class::<DropWhile>()?;
    module.add_class::<FilterFalse>()?;
    module.add_class::<Compress>()
}

iterate_over_themselves!(Slice, TakeWhile, DropWhile, FilterFalse, Compress);

/// islice(iterable, stop)
/// islice(iterable, start, stop[, step])
///
/// The items that a slice would select.
#[pyclass(name = "itertools.islice", doc, gc, subclassable)]
struct Slice {
    iterator: Field,
    consumed: Cell<usize>,
    next: Cell<usize>,
    stop: usize,
    step: usize,
}

/// One of `islice`'s numbers, or `None` if it is no integer that fits.
fn slice_number(value: Option<&&Object>, default: i128) -> Option<i128> {
    match value.filter(|value| !value.is_none()) {
        Some(value) => Some(value.to_isize(exc::OverflowError).ignoring_errors()? as i128),
        None => Some(default),
    }
}

#[pymethods(with = [iterator])]
impl Slice {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Slice>> {
        const RANGE: &str = "must be None or an integer: 0 <= x <= sys.maxsize.";
        let args = args.for_new::<Slice>(class, 2, 4)?;
        let (start, stop) = if args.len() == 2 { (None, args.get(1)) } else { (args.get(1), args.get(2)) };
        let start = slice_number(start, 0);
        let Some(stop) = slice_number(stop, usize::MAX as i128).filter(|&stop| stop != -1) else {
            raise!(ValueError, "Stop argument for islice() {RANGE}");
        };
        let (Some(start @ 0..), 0..) = (start, stop) else { raise!(ValueError, "Indices for islice() {RANGE}") };
        let Some(step @ 1..) = slice_number(args.get(3), 1) else {
            raise!(ValueError, "Step for islice() must be a positive integer or None.");
        };
        let (iterator, next) = (Field::new(args[0].iterator()?), Cell::new(start as usize));
        SliceFields { iterator, consumed: Cell::new(0), next, stop: stop as usize, step: step as usize }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        while self.consumed.get() < self.next.get() && next_or_release(&self.iterator)?.is_some() {
            self.consumed.update(|consumed| consumed + 1);
        }
        if self.consumed.get() >= self.stop {
            self.iterator.clear();
        }
        let Some(item) = next_or_release(&self.iterator)? else { return Ok(None) };
        self.consumed.update(|consumed| consumed + 1);
        self.next.update(|next| next.saturating_add(self.step).min(self.stop));
        Ok(Some(item))
    }
}

/// An iterator and a predicate on its items, with whether that has yet been false.
#[derive(Trace)]
struct Judged {
    predicate: Obj,
    iterator: Obj,
    has_failed: Cell<bool>,
}

impl Judged {
    fn new<T: PyClass>(class: &Type, args: Args) -> PyResult<Judged> {
        let args = args.for_new::<T>(class, 2, 2)?;
        Ok(Judged { predicate: args[0].to_obj(), iterator: args[1].iterator()?, has_failed: Cell::new(false) })
    }

    fn accepts(&self, item: &Object) -> PyResult<bool> {
        let accepts = !self.has_failed.get() && self.predicate.call(&[item])?.is_true()?;
        self.has_failed.update(|earlier| earlier || !accepts);
        Ok(accepts)
    }
}

/// The items before the first that the predicate rejects.
#[pyclass(name = "itertools.takewhile", doc, gc, subclassable)]
struct TakeWhile {
    source: Judged,
}

#[pymethods(with = [iterator])]
impl TakeWhile {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<TakeWhile>> {
        TakeWhileFields { source: Judged::new::<Self>(class, args)? }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        if self.source.has_failed.get() {
            return Ok(None);
        }
        let Some(item) = self.source.iterator.next_or_stop()? else { return Ok(None) };
        Ok(self.source.accepts(&item)?.then_some(item))
    }
}

/// The items from the first that the predicate rejects.
#[pyclass(name = "itertools.dropwhile", doc, gc, subclassable)]
struct DropWhile {
    source: Judged,
}

#[pymethods(with = [iterator])]
impl DropWhile {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<DropWhile>> {
        DropWhileFields { source: Judged::new::<Self>(class, args)? }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        while let Some(item) = self.source.iterator.next_or_stop()? {
            if !self.source.accepts(&item)? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}

/// The items that the function rejects; with `None` for a function, those that are false.
#[pyclass(name = "itertools.filterfalse", doc, gc, subclassable)]
struct FilterFalse {
    source: Judged,
}

#[pymethods(with = [iterator])]
impl FilterFalse {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<FilterFalse>> {
        FilterFalseFields { source: Judged::new::<Self>(class, args)? }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        next_matching(&self.source.iterator, &self.source.predicate, false)
    }
}

/// The items of `data` for which the item of `selectors` is true.
#[pyclass(name = "itertools.compress", doc, gc, subclassable)]
struct Compress {
    data: Obj,
    selectors: Obj,
}

#[pymethods(with = [iterator])]
impl Compress {
    #[sig(data, selectors)]
    fn __new__(class: &Type, data: &Object, selectors: &Object) -> PyResult<Ref<Compress>> {
        CompressFields { data: data.iterator()?, selectors: selectors.iterator()? }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        while let Some(item) = self.data.next_or_stop()?
            && let Some(selector) = self.selectors.next_or_stop()?
        {
            if selector.is_true()? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}
