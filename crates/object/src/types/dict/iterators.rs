//! The iterators over a dictionary's keys, values and items, in both directions.

use std::cell::Cell;

use crate::prelude::*;
use crate::runtime::hooks::builtin;

/// A place in a dictionary, which notices when the dictionary changes.
#[derive(Trace, Clone)]
pub struct Cursor {
    /// Empty once exhausted.
    dict: Field<Dict>,
    /// The length at the start; after a change has been noticed, one that no dictionary has.
    length: Cell<usize>,
    position: Cell<usize>,
    remaining: Cell<usize>,
}

/// The last entry before `position`, which then moves to it.
fn entry_before(dict: &Dict, position: &mut usize) -> Option<(Obj, Obj)> {
    *position = dict.end_position().min(*position);
    loop {
        *position = position.checked_sub(1)?;
        if dict.table().entries().get(*position).is_none_or(|entry| entry.key.is_set()) {
            return dict.entry_at(&mut position.clone());
        }
    }
}

impl Cursor {
    #[inline]
    fn new(dict: &Dict, backwards: bool) -> Cursor {
        let position = Cell::new(if backwards { dict.end_position() } else { 0 });
        let length = Cell::new(dict.len());
        Cursor { dict: Field::new(dict.to_ref()), remaining: length.clone(), length, position }
    }

    #[inline(always)]
    fn advance(&self, backwards: bool) -> PyResult<Option<(Obj, Obj)>> {
        // SAFETY: the borrow ends before the field is emptied.
        let Some(dict) = (unsafe { self.dict.peek() }) else { return Ok(None) };
        if dict.len() != self.length.get() {
            self.length.set(usize::MAX);
            raise!(RuntimeError, "dictionary changed size during iteration");
        }
        let mut position = self.position.get();
        let entry = if backwards { entry_before(dict, &mut position) } else { dict.entry_at(&mut position) };
        self.position.set(position);
        if entry.is_some() && self.remaining.get() > 0 {
            self.remaining.update(|remaining| remaining - 1);
            return Ok(entry);
        }
        self.dict.clear();
        entry.map_or(Ok(None), |_| raise!(RuntimeError, "dictionary keys changed during iteration"))
    }

    fn length_hint(&self) -> usize {
        if self.dict.get().is_some_and(|dict| dict.len() == self.length.get()) { self.remaining.get() } else { 0 }
    }

    fn reduce(&self, backwards: bool, part: fn((Obj, Obj)) -> Obj) -> PyResult<Obj> {
        let (copy, rest) = (self.clone(), List::new());
        while let Some(entry) = copy.advance(backwards)? {
            rest.push(part(entry))?;
        }
        Ok((builtin("iter")?, (rest,)).into_py())
    }
}

#[inline(always)]
fn key((key, _): (Obj, Obj)) -> Obj {
    key
}

#[inline(always)]
fn value((_, value): (Obj, Obj)) -> Obj {
    value
}

#[inline(always)]
fn item(entry: (Obj, Obj)) -> Obj {
    entry.into_py()
}

macro_rules! iterators {
    ($($class:ident $fields:ident $name:tt $export:tt $part:ident $backwards:tt;)*) => {$(
        #[pyclass(name = $name, gc, export = $export)]
        pub struct $class {
            cursor: Cursor,
        }

        impl $class {
            #[inline]
            pub fn new(dict: &Dict) -> Ref<$class> {
                $fields { cursor: Cursor::new(dict, $backwards) }.alloc()
            }

            /// The next key and value, for a caller that needs no tuple.
            #[inline(always)]
            pub fn next_entry(&self) -> PyResult<Option<(Obj, Obj)>> {
                self.cursor.advance($backwards)
            }
        }

        #[pymethods]
        impl $class {
            fn __iter__(&self) -> Obj {
                self.to_obj()
            }

            fn __next__(&self) -> PyResult<Option<Obj>> {
                Ok(self.next_entry()?.map($part))
            }

            /// Give the number of items left.
            fn __length_hint__(&self) -> usize {
                self.cursor.length_hint()
            }

            fn __reduce__(&self) -> PyResult<Obj> {
                self.cursor.reduce($backwards, $part)
            }
        }
    )*};
}

iterators! {
    KeyIterator KeyIteratorFields "dict_keyiterator" "PyDictIterKey_Type" key false;
    ValueIterator ValueIteratorFields "dict_valueiterator" "PyDictIterValue_Type" value false;
    ItemIterator ItemIteratorFields "dict_itemiterator" "PyDictIterItem_Type" item false;
    ReverseKeyIterator ReverseKeyIteratorFields "dict_reversekeyiterator" "PyDictRevIterKey_Type" key true;
    ReverseValueIterator ReverseValueIteratorFields "dict_reversevalueiterator" "PyDictRevIterValue_Type" value true;
    ReverseItemIterator ReverseItemIteratorFields "dict_reverseitemiterator" "PyDictRevIterItem_Type" item true;
}
