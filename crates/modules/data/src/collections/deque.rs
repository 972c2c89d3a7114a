//! `deque`, on a ring buffer. Items are dropped only after the buffer has been let go of.

use std::cell::Cell;
use std::collections::VecDeque;

use krait_object::prelude::*;
use krait_object::runtime::error::no_memory;
use krait_object::runtime::thread::ReprGuard;
use krait_object::types::sequence::{Limit, repeated_length};

/// A sequence that is quick to grow and shrink at both ends. Beyond `maxlen`, items fall off the other end.
#[pyclass(name = "collections.deque", doc, weakref, subclassable, unhashable, flags = flags::SEQUENCE)]
#[derive(Default)]
pub struct Deque {
    items: Guarded<VecDeque<Obj>>,
    #[get]
    maxlen: Cell<Option<usize>>,
    /// Changes whenever items come, go or move.
    version: Cell<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Left,
    Right,
}

impl End {
    #[inline(always)]
    fn pop(self, items: &mut VecDeque<Obj>) -> Option<Obj> {
        if self == End::Left { items.pop_front() } else { items.pop_back() }
    }
}

impl Deque {
    #[inline(always)]
    fn edit<T>(&self, change: impl FnOnce(&mut VecDeque<Obj>) -> T) -> PyResult<T> {
        self.version.update(|version| version.wrapping_add(1));
        Ok(change(&mut *self.items.write()?))
    }

    #[inline(always)]
    fn at(&self, index: usize) -> PyResult<Option<Obj>> {
        Ok(self.items.read()?.get(index).cloned())
    }

    #[inline(always)]
    fn push(&self, end: End, item: Obj) -> PyResult<()> {
        let fallen = self.edit(|items| {
            items.try_reserve(1).map_err(|_| no_memory())?;
            let other = if end == End::Left { End::Right } else { End::Left };
            match end {
                End::Left => items.push_front(item),
                End::Right => items.push_back(item),
            }
            Ok(if self.maxlen.get().is_some_and(|most| items.len() > most) { other.pop(items) } else { None })
        });
        fallen?.map(drop)
    }

    #[inline(always)]
    fn take(&self, end: End) -> PyResult<Obj> {
        let item = self.edit(|items| {
            if items.capacity() > 1024 && items.len() < items.capacity() / 4 {
                items.shrink_to(items.capacity() / 2);
            }
            end.pop(items)
        });
        item?.ok_or_else(|| error!(IndexError, "pop from an empty deque"))
    }

    fn push_all(&self, end: End, iterable: &Object) -> PyResult<()> {
        let source = if iterable.is(self) { self.to_list()?.into_obj() } else { iterable.to_obj() };
        source.for_each_item(|item| self.push(end, item))
    }

    /// The first position in the range whose item equals `value`. A change meanwhile raises `complaint`.
    fn find(&self, value: &Object, start: usize, stop: usize, complaint: Builtin) -> PyResult<Option<usize>> {
        let version = self.version.get();
        for index in start..stop {
            let Some(item) = self.at(index)? else { break };
            let is_equal = item.equals(value)?;
            if self.version.get() != version {
                return Err(complaint.raise_with("deque mutated during iteration"));
            } else if is_equal {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

take_type_arguments!(Deque);

#[pymethods(with = [generic])]
impl Deque {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Deque>> {
        DequeFields::default().alloc_as(class)
    }

    #[sig(iterable=_, maxlen=None)]
    fn __init__(&self, iterable: Option<&Object>, maxlen: Option<&Object>) -> PyResult<()> {
        if maxlen.is_some_and(|maxlen| !maxlen.is_a::<Int>()) {
            raise!(TypeError, "an integer is required");
        }
        let maxlen = maxlen.map(Object::extract::<isize>).transpose()?.map(usize::try_from).transpose();
        self.maxlen.set(maxlen.map_err(|_| error!(ValueError, "maxlen must be non-negative"))?);
        self.clear()?;
        iterable.map_or(Ok(()), |iterable| self.extend(iterable))
    }

    /// Add an item at the right end.
    fn append(&self, item: Obj) -> PyResult<()> {
        self.push(End::Right, item)
    }

    /// Add an item at the left end.
    fn appendleft(&self, item: Obj) -> PyResult<()> {
        self.push(End::Left, item)
    }

    /// Take out the item at the right end, and return it.
    fn pop(&self) -> PyResult<Obj> {
        self.take(End::Right)
    }

    /// Take out the item at the left end, and return it.
    fn popleft(&self) -> PyResult<Obj> {
        self.take(End::Left)
    }

    /// Add each item of the iterable at the right end.
    fn extend(&self, iterable: &Object) -> PyResult<()> {
        self.push_all(End::Right, iterable)
    }

    /// Add each item of the iterable at the left end.
    fn extendleft(&self, iterable: &Object) -> PyResult<()> {
        self.push_all(End::Left, iterable)
    }

    /// Take out every item.
    fn clear(&self) -> PyResult<()> {
        if self.__len__()? == 0 { Ok(()) } else { self.edit(std::mem::take).map(drop) }
    }

    /// Add an item before the given position.
    fn insert(&self, index: isize, value: Obj) -> PyResult<()> {
        let len = self.__len__()?;
        if self.maxlen.get() == Some(len) {
            raise!(IndexError, "deque already at its maximum size");
        }
        self.items.write()?.try_reserve(1).map_err(|_| no_memory())?;
        self.edit(|items| items.insert(Limit(index).resolve(len).min(len), value))
    }

    /// Take out the first item that equals the value, or raise ValueError.
    fn remove(&self, value: &Object) -> PyResult<()> {
        let index = self.find(value, 0, usize::MAX, exc::IndexError)?;
        let index = index.ok_or_else(|| error!(ValueError, "deque.remove(x): x not in deque"))?;
        self.edit(|items| items.remove(index)).map(drop)
    }

    /// Move the items `n` steps to the right, and those that fall off to the left end.
    #[sig(n=1, /)]
    fn rotate(&self, n: isize) -> PyResult<()> {
        match self.__len__()? {
            0 | 1 => Ok(()),
            len => self.edit(|items| items.rotate_right(n.rem_euclid(len as isize) as usize)),
        }
    }

    /// Reverse the order of the items, in place.
    fn reverse(&self) -> PyResult<()> {
        self.edit(|items| items.make_contiguous().reverse())
    }

    /// Give the position of the first item that equals the value, or raise ValueError.
    fn index(&self, value: &Object, start: Option<Limit>, stop: Option<Limit>) -> PyResult<usize> {
        let len = self.__len__()?;
        let (start, stop) = (start.map_or(0, |start| start.resolve(len)), stop.map_or(len, |stop| stop.resolve(len)));
        let index = self.find(value, start, stop, exc::RuntimeError)?;
        index.ok_or_else(|| error!(ValueError, "deque.index(x): x not in deque"))
    }

    /// Give the number of items that equal the value.
    fn count(&self, value: &Object) -> PyResult<usize> {
        let (mut found, mut start) = (0, 0);
        while let Some(index) = self.find(value, start, usize::MAX, exc::RuntimeError)? {
            (found, start) = (found + 1, index + 1);
        }
        Ok(found)
    }

    fn __contains__(&self, value: &Object) -> PyResult<bool> {
        Ok(self.find(value, 0, usize::MAX, exc::RuntimeError)?.is_some())
    }

    /// Give a shallow copy.
    fn copy(&self) -> PyResult<Ref<Deque>> {
        let class = self.class().to_ref();
        let copy = match self.maxlen.get() {
            _ if self.is_exactly::<Deque>() => {
                let items = Guarded::new(self.items.read()?.clone());
                return Ok(DequeFields { items, maxlen: self.maxlen.clone(), version: Cell::new(0) }.alloc());
            }
            None => class.call(&[self])?,
            Some(most) => class.call(&[self, &most.into_py()])?,
        };
        let complain =
            |other: Obj| error!(TypeError, "{}() must return a deque, not {}", class.name(), other.type_name());
        copy.downcast_into().map_err(complain)
    }

    /// Give a shallow copy.
    fn __copy__(&self) -> PyResult<Ref<Deque>> {
        self.copy()
    }

    #[inline]
    fn __len__(&self) -> PyResult<usize> {
        Ok(self.items.read()?.len())
    }

    fn __item__(&self, index: isize) -> PyResult<Obj> {
        self.at(index as usize)?.ok_or_else(|| error!(IndexError, "deque index out of range"))
    }

    fn __set_item__(&self, index: isize, value: Option<&Object>) -> PyResult<()> {
        let old = match value {
            Some(value) => {
                self.items.write()?.get_mut(index as usize).map(|item| std::mem::replace(item, value.to_obj()))
            }
            None => self.edit(|items| items.remove(index as usize))?,
        };
        old.map(drop).ok_or_else(|| error!(IndexError, "deque index out of range"))
    }

    fn __concat__(&self, other: &Object) -> PyResult<Obj> {
        if !other.is_a::<Deque>() {
            raise!(TypeError, "can only concatenate deque (not \"{}\") to deque", other.type_name());
        }
        self.copy()?.__iconcat__(other)
    }

    fn __iconcat__(&self, other: &Object) -> PyResult<Obj> {
        self.extend(other).map(|()| self.to_obj())
    }

    fn __repeat__(&self, count: isize) -> PyResult<Obj> {
        self.copy()?.__irepeat__(count)
    }

    fn __irepeat__(&self, count: isize) -> PyResult<Obj> {
        let len = self.__len__()?;
        let kept = repeated_length(len, count)?.min(self.maxlen.get().unwrap_or(usize::MAX));
        let mut repeated = VecDeque::new();
        repeated.try_reserve_exact(kept).map_err(|_| no_memory())?;
        self.items.read()?.iter().rev().cycle().take(kept).for_each(|item| repeated.push_front(item.clone()));
        self.edit(|items| std::mem::replace(items, repeated))?;
        Ok(self.to_obj())
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.downcast::<Deque>() else { return Ok(not_implemented().to_obj()) };
        if op.is_equality() && (self.is(other) || self.__len__()? != other.__len__()?) {
            return Ok(op.by_equality(Some(self.is(other))));
        }
        let (ours, theirs) = (self.iterator()?, other.iterator()?);
        loop {
            match (ours.next_item()?, theirs.next_item()?) {
                (Some(left), Some(right)) if left.equals(&right)? => {}
                (Some(left), Some(right)) => return left.satisfies(op, &right).map(IntoPy::into_py),
                (left, right) => return Ok(op.holds(left.is_some().cmp(&right.is_some())).into_py()),
            }
        }
    }

    fn __iter__(&self) -> PyResult<Ref<ForwardIterator>> {
        Ok(ForwardIteratorFields { cursor: Cursor::new(self, 0)? }.alloc())
    }

    /// Iterate over the items from the right.
    fn __reversed__(&self) -> PyResult<Ref<ReverseIterator>> {
        Ok(ReverseIteratorFields { cursor: Cursor::new(self, 0)? }.alloc())
    }

    fn __repr__(&self) -> PyResult<String> {
        let Some(_guard) = ReprGuard::enter(self) else { return Ok("[...]".to_owned()) };
        let maxlen = self.maxlen.get().map_or(String::new(), |most| format!(", maxlen={most}"));
        Ok(format!("{}({}{maxlen})", self.class().name(), self.to_list()?.repr()?))
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let arguments = self.maxlen.get().map_or(Tuple::empty().into_obj(), |most| (Tuple::empty(), most).into_py());
        let state = self.call_method(name!("__getstate__"), &[])?;
        Ok((self.class(), arguments, state, self.iterator()?).into_py())
    }

    /// Give the deque's size in bytes.
    fn __sizeof__(&self) -> PyResult<usize> {
        Ok(self.class().basic_size() + self.items.read()?.capacity() * size_of::<Obj>())
    }
}

#[derive(Trace)]
struct Cursor {
    deque: Ref<Deque>,
    version: usize,
    length: usize,
    remaining: Cell<usize>,
}

impl Cursor {
    fn new(deque: &Deque, skipped: isize) -> PyResult<Cursor> {
        let length = deque.__len__()?;
        let remaining = Cell::new(length.saturating_sub(skipped.max(0) as usize));
        Ok(Cursor { deque: deque.to_ref(), version: deque.version.get(), length, remaining })
    }

    #[inline(always)]
    fn advance(&self, from: End) -> PyResult<Option<Obj>> {
        let remaining = self.remaining.take();
        if self.deque.version.get() != self.version && (from == End::Left || remaining > 0) {
            raise!(RuntimeError, "deque mutated during iteration");
        }
        let Some(later) = remaining.checked_sub(1) else { return Ok(None) };
        self.remaining.set(later);
        self.deque.at(if from == End::Left { self.length - remaining } else { later })
    }
}

macro_rules! iterators {
    ($($class:ident $fields:ident $name:tt $from:ident;)*) => {$(
        #[pyclass(name = $name, gc)]
        pub struct $class {
            cursor: Cursor,
        }

        iterate_over_themselves!($class);

        #[pymethods(with = [iterator])]
        impl $class {
            fn __new__(_class: &Type, deque: &Deque, index: Option<isize>) -> PyResult<Ref<$class>> {
                Ok($fields { cursor: Cursor::new(deque, index.unwrap_or(0))? }.alloc())
            }

            fn __next__(&self) -> PyResult<Option<Obj>> {
                self.cursor.advance(End::$from)
            }

            /// Give the number of items left.
            fn __length_hint__(&self) -> usize {
                self.cursor.remaining.get()
            }

            fn __reduce__(&self) -> Obj {
                (self.class(), (&self.cursor.deque, self.cursor.length - self.cursor.remaining.get())).into_py()
            }
        }
    )*};
}

iterators! {
    ForwardIterator ForwardIteratorFields "collections._deque_iterator" Left;
    ReverseIterator ReverseIteratorFields "collections._deque_reverse_iterator" Right;
}
