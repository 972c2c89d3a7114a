//! The methods of `list`.

use super::{ListFields, ListIterator, ReverseListIterator};
use crate::prelude::*;
use crate::types::generic_alias::alias;
use crate::types::sequence::{self, Limit, Subscript};
use crate::types::slice::{Bounds, position};

impl List {
    #[inline]
    fn item_at(&self, index: Option<usize>) -> PyResult<Obj> {
        index.and_then(|index| self.get(index)).ok_or_else(|| error!(IndexError, "list index out of range"))
    }

    #[inline]
    fn assign_at(&self, index: Option<usize>, value: Option<&Object>) -> PyResult<()> {
        let old = index.and_then(|index| match value {
            Some(value) => self.replace(index, value.to_obj()),
            None => self.remove(index),
        });
        old.map(drop).ok_or_else(|| error!(IndexError, "list assignment index out of range"))
    }

    /// `self[bounds] = value`, or `del self[bounds]`.
    pub fn assign_slice(&self, bounds: Bounds, value: Option<&Object>) -> PyResult<()> {
        let Some(value) = value else { return self.remove_selected(bounds.select(self.len())) };
        if let Some(other) = value.downcast_exact::<List>().filter(|other| !other.is(self)) {
            // SAFETY: no Python code runs until the items have been copied.
            return self.replace_selected(bounds.select(self.len()), unsafe { other.as_slice() });
        }
        if !value.is_iterable() {
            raise!(TypeError, "must assign iterable to extended slice");
        }
        let items = if value.is(self) { self.snapshot()? } else { value.to_tuple()? };
        self.replace_selected(bounds.select(self.len()), items.as_slice())
    }
}

#[pymethods]
impl List {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<List>> {
        ListFields::default().alloc_as(class)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        let iterable = args.for_init::<List>(self.class(), 0, 1)?.first();
        self.clear();
        iterable.map_or(Ok(()), |iterable| self.extend(iterable))
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        sequence::repr(self, "[", "]")
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        match other.downcast::<List>() {
            None => Ok(not_implemented().to_obj()),
            Some(other) if op.is_equality() && self.len() != other.len() => Ok(op.by_equality(Some(false))),
            Some(other) => sequence::compare(self, other, op),
        }
    }

    fn __iter__(&self) -> Ref<ListIterator> {
        ListIterator::new(self.to_ref())
    }

    /// Iterate over the items, last first.
    fn __reversed__(&self) -> Ref<ReverseListIterator> {
        ReverseListIterator::new(self.to_ref())
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        match Subscript::read(key, "list")? {
            Subscript::Index(index) => self.item_at(position(index, self.len())),
            Subscript::Slice(bounds) => Ok(self.select(bounds.select(self.len())).into_obj()),
        }
    }

    fn __item__(&self, index: isize) -> PyResult<Obj> {
        self.item_at(index.try_into().ok())
    }

    fn __setitem__(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
        match Subscript::read(key, "list")? {
            Subscript::Index(index) => self.assign_at(position(index, self.len()), value),
            Subscript::Slice(bounds) => self.assign_slice(bounds, value),
        }
    }

    fn __set_item__(&self, index: isize, value: Option<&Object>) -> PyResult<()> {
        self.assign_at(index.try_into().ok(), value)
    }

    fn __contains__(&self, value: &Object) -> PyResult<bool> {
        sequence::contains(self, value)
    }

    fn __concat__(&self, other: &Object) -> PyResult<Ref<List>> {
        let other = sequence::addend::<List>(other)?;
        let sum = List::with_capacity(self.len() + other.len())?;
        sum.append_copies(self, 1)?;
        sum.append_copies(other, 1)?;
        Ok(sum)
    }

    fn __iconcat__(&self, other: &Object) -> PyResult<Obj> {
        self.extend(other).map(|()| self.to_obj())
    }

    fn __repeat__(&self, count: isize) -> PyResult<Ref<List>> {
        let product = List::with_capacity(sequence::repeated_length(self.len(), count)?)?;
        product.append_copies(self, count)?;
        Ok(product)
    }

    fn __irepeat__(&self, count: isize) -> PyResult<Obj> {
        if count < 1 {
            self.clear();
        } else {
            self.append_copies(self, count - 1)?;
        }
        Ok(self.to_obj())
    }

    /// Add an item at the end.
    #[inline]
    pub fn append(&self, object: Obj) -> PyResult<()> {
        self.push(object)
    }

    /// Add the items of an iterable at the end.
    fn py_extend(&self, iterable: &Object) -> PyResult<()> {
        self.extend(iterable)
    }

    /// Add an item before the given position.
    fn py_insert(&self, index: isize, object: Obj) -> PyResult<()> {
        self.insert(Limit(index).resolve(self.len()), object)
    }

    /// Take out the item at the given position, or the last, and return it.
    #[sig(index=-1, /)]
    fn py_pop(&self, index: isize) -> PyResult<Obj> {
        match position(index, self.len()).and_then(|index| self.remove(index)) {
            Some(item) => Ok(item),
            None if self.is_empty() => raise!(IndexError, "pop from empty list"),
            None => raise!(IndexError, "pop index out of range"),
        }
    }

    /// Take out the first item that equals the value, or raise ValueError.
    fn py_remove(&self, value: &Object) -> PyResult<()> {
        let index = sequence::find(self, value, 0, usize::MAX)?;
        self.remove(index.ok_or_else(|| error!(ValueError, "list.remove(x): x not in list"))?);
        Ok(())
    }

    /// Take out every item.
    fn py_clear(&self) {
        self.clear();
    }

    /// Give a shallow copy.
    pub fn copy(&self) -> PyResult<Ref<List>> {
        self.__repeat__(1)
    }

    /// Give the position of the first item that equals the value, or raise ValueError.
    fn index(&self, value: &Object, start: Option<Limit>, stop: Option<Limit>) -> PyResult<usize> {
        sequence::index(self, value, start, stop)
    }

    /// Give the number of items that equal the value.
    fn count(&self, value: &Object) -> PyResult<usize> {
        sequence::count(self, value)
    }

    /// Reverse the order of the items, in place.
    fn py_reverse(&self) {
        self.reverse();
    }

    /// Sort in place, by the items or by what `key` makes of each. Equal items keep their order.
    #[sig(*, key=None, reverse=false)]
    fn py_sort(&self, key: Option<&Object>, reverse: bool) -> PyResult<()> {
        self.sort(key, reverse)
    }

    /// Give the list's size in bytes.
    fn __sizeof__(&self) -> usize {
        self.class().basic_size() + self.capacity.get() * size_of::<Obj>()
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
        alias(class, arguments)
    }
}
