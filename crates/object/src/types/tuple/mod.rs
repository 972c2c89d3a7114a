//! `tuple`.

mod iterator;
mod methods;

use std::cell::Cell;

use crate::class::flags;
use crate::heap::{collector, lifecycle};
use crate::prelude::*;
pub use iterator::TupleIterator;
pub(crate) use methods::ItemHasher;

/// An immutable sequence, of the items of the iterable if one is given.
#[pyclass(
    name = "tuple", doc, subclassable, manual_trace, export = "PyTuple_Type", subclass_flag = flags::TUPLE_SUBCLASS,
    flags = flags::MATCH_SELF | flags::SEQUENCE, item_size = 8,
)]
pub struct Tuple {
    len: Cell<usize>,
    /// -1 until computed. The items follow.
    hash: Cell<isize>,
}

static EMPTY: Global<Tuple> =
    Global(Tuple { header: Object::immortal(Tuple::BUILTIN), len: Cell::new(0), hash: Cell::new(-1) });

/// A tuple being filled. Its length grows with it, so that it is whole at every moment.
struct Unfinished(Ref<Tuple>);

impl Unfinished {
    /// # Safety
    /// `tuple` must be new and untracked.
    #[inline(always)]
    unsafe fn new(tuple: *mut Tuple) -> Unfinished {
        // SAFETY: the caller's promise.
        unsafe {
            (&raw mut (*tuple).len).write(Cell::new(0));
            (&raw mut (*tuple).hash).write(Cell::new(-1));
            Unfinished(Ref::from_raw(tuple))
        }
    }

    /// # Safety
    /// There must be room for `items`.
    #[inline(always)]
    unsafe fn fill(self, items: impl Iterator<Item = PyResult<Obj>>) -> PyResult<Ref<Tuple>> {
        let tuple = self.0;
        let mut needs_tracking = !tuple.is_exactly::<Tuple>() && tuple.class().has_flag(flags::HAVE_GC);
        for (index, item) in items.enumerate() {
            let item = item?;
            needs_tracking |= collector::may_join_cycle(&item);
            // SAFETY: the caller's promise.
            unsafe { tuple.items().add(index).write(item) };
            tuple.len.set(index + 1);
        }
        if needs_tracking {
            // SAFETY: it is complete and untracked.
            unsafe { collector::track_new(&tuple) };
        }
        Ok(tuple)
    }
}

impl Tuple {
    pub const LEN_OFFSET: usize = std::mem::offset_of!(Tuple, len);
    pub const ITEMS_OFFSET: usize = size_of::<Tuple>();

    #[inline]
    pub fn empty() -> Ref<Tuple> {
        EMPTY.to_ref()
    }

    #[inline(always)]
    pub fn new<const N: usize>(items: [Obj; N]) -> Ref<Tuple> {
        Tuple::collect(items)
    }

    #[inline]
    pub fn from_slice(items: &[&Object]) -> Ref<Tuple> {
        Tuple::collect(items.iter().copied())
    }

    /// A tuple of values that are already in memory.
    #[inline(always)]
    pub fn collect<I: IntoIterator<Item: IntoPy, IntoIter: ExactSizeIterator>>(items: I) -> Ref<Tuple> {
        let items = items.into_iter();
        let len = items.len();
        if len == 0 {
            return Tuple::empty();
        }
        let tuple = lifecycle::allocate_exact(Tuple::ITEMS_OFFSET.saturating_add(len.saturating_mul(size_of::<Obj>())));
        // SAFETY: there is room for `len` items, and none is an error.
        unsafe { Unfinished::new(tuple).fill(items.take(len).map(|item| Ok(item.into_py()))).unwrap_unchecked() }
    }

    /// A tuple of a length that the program chose, with `item(index)` at each index.
    #[inline]
    pub fn build(len: usize, item: impl FnMut(usize) -> PyResult<Obj>) -> PyResult<Ref<Tuple>> {
        if len == 0 {
            return Ok(Tuple::empty());
        }
        let tuple = lifecycle::try_allocate_exact(Tuple::ITEMS_OFFSET, len, size_of::<Obj>())?;
        // SAFETY: there is room for `len` items.
        unsafe { Unfinished::new(tuple).fill((0..len).map(item)) }
    }

    /// An instance of `class`, which is `tuple` or a subclass.
    pub fn new_as(class: &Type, items: &[&Object]) -> PyResult<Ref<Tuple>> {
        if Tuple::BUILTIN.is(class) {
            return Ok(Tuple::from_slice(items));
        }
        let tuple = lifecycle::allocate_subclass(Tuple::type_object(), class, items.len())?;
        // SAFETY: there is room for the items.
        unsafe { Unfinished::new(tuple.cast()).fill(items.iter().map(|item| Ok(item.to_obj()))) }
    }

    /// Count only the first `len` items.
    ///
    /// # Safety
    /// Nothing else may have seen the tuple, and its type must trace and drop the others.
    pub(crate) unsafe fn hide_after(&self, len: usize) {
        self.len.update(|all| all.min(len));
    }

    #[inline(always)]
    fn items(&self) -> *mut Obj {
        self.as_ptr().wrapping_byte_add(Tuple::ITEMS_OFFSET).cast()
    }

    /// The items as C sees them: it fills a tuple that the collector already knows.
    fn fields(&self) -> &[Field] {
        // SAFETY: the items follow the fields.
        unsafe { std::slice::from_raw_parts(self.items().cast(), self.len()) }
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[&Object] {
        // SAFETY: the items follow the fields, and never change.
        unsafe { std::slice::from_raw_parts(self.items().cast(), self.len()) }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&Object> {
        self.as_slice().get(index).copied()
    }

    #[inline(always)]
    pub fn iter(&self) -> std::iter::Copied<std::slice::Iter<'_, &Object>> {
        self.as_slice().iter().copied()
    }

    pub fn to_vec(&self) -> Vec<Obj> {
        self.iter().map(Object::to_obj).collect()
    }

    /// Whether it can never be part of a cycle.
    pub(crate) fn is_acyclic(&self) -> bool {
        self.fields().iter().all(|item| item.get().is_some_and(|item| !collector::may_join_cycle(&item)))
    }
}

// SAFETY: it owns its items.
unsafe impl Trace for Tuple {
    fn trace(&self, visitor: &mut Visitor) {
        self.fields().trace(visitor);
    }
}

impl Drop for Tuple {
    #[inline]
    fn drop(&mut self) {
        self.fields().iter().rev().for_each(Field::clear);
    }
}
