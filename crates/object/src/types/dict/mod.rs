//! `dict`.
//!
//! A dictionary has a [`Table`] of its own, or is a *view* of an instance's inline attribute values (see
//! [`crate::class::instance`]). A view reads, and writes plain string keys, in place; for anything else it first
//! takes the values into a table.

pub mod iterators;
mod methods;
pub mod table;
pub mod views;

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::null;

use crate::class::instance::InlineValues;
use crate::heap::collector;
use crate::prelude::*;
use crate::runtime::hooks::hooks;
use table::Table;

/// A mapping that keeps its keys in order of insertion: from a mapping or an iterable of pairs, and from keywords.
#[pyclass(
    name = "dict", doc, subclassable, manual_trace, unhashable, export = "PyDict_Type",
    subclass_flag = flags::DICT_SUBCLASS, flags = flags::MATCH_SELF | flags::MAPPING,
)]
pub struct Dict {
    len: Cell<usize>,
    /// While it is non-zero, the keys and their places stay the same. No other dictionary ever has the same one.
    layout_version: Cell<u32>,
    is_watched: Cell<bool>,
    table: Cell<*const Table>,
    /// The instance that this is a view of. It takes the values with it or hands them over before it is freed.
    owner: Cell<*const Object>,
}

impl Default for DictFields {
    #[inline(always)]
    fn default() -> DictFields {
        let (table, owner) = (Cell::new(Table::empty()), Cell::new(null()));
        DictFields { len: Cell::new(0), layout_version: Cell::new(0), is_watched: Cell::new(false), table, owner }
    }
}

/// A key's hash; for an unhashable one, an error that says what it was for.
#[inline(always)]
pub fn hash_key(key: &Object, role: &'static str) -> PyResult<isize> {
    #[cold]
    fn explain(raised: Raised, key: &Object, role: &str) -> Raised {
        let exception = raised.catch();
        if !exc::TypeError.is(exception.class()) {
            return crate::runtime::error::restore(exception);
        }
        let class = key.class().dotted_name();
        exception
            .str()
            .map_or_else(|raised| raised, |reason| error!(TypeError, "cannot use '{class}' as a {role} ({reason})"))
    }
    match key.as_small_int() {
        Some(small) if small != -1 => Ok(small as isize),
        _ => key.hash().map_err(|raised| explain(raised, key, role)),
    }
}

/// Raise `KeyError` with the key as its one argument, even if that is a tuple.
#[cold]
pub fn missing_key(key: &Object) -> Raised {
    exc::KeyError.raise(&[key])
}

impl Dict {
    pub const LEN_OFFSET: usize = offset_of!(Dict, len);
    pub const TABLE_OFFSET: usize = offset_of!(Dict, table);

    #[inline]
    pub fn new() -> Ref<Dict> {
        DictFields::default().alloc()
    }

    pub fn new_as(class: &Type) -> PyResult<Ref<Dict>> {
        DictFields::default().alloc_as(class)
    }

    pub fn with_capacity(count: usize) -> PyResult<Ref<Dict>> {
        let dict = Dict::new();
        if count > 5 {
            dict.table.set(Table::allocate(count, false)?);
        }
        Ok(dict)
    }

    /// For the runtime's own use, with content that cannot form a cycle.
    pub(crate) fn untracked() -> Ref<Dict> {
        let dict = Dict::new();
        collector::untrack(&dict);
        dict
    }

    pub(crate) fn view_of(owner: &Object) -> Ref<Dict> {
        let len = owner.inline_values().map_or(0, |inline| inline.order().len());
        DictFields { len: Cell::new(len), owner: Cell::new(owner), ..DictFields::default() }.alloc()
    }

    pub(crate) fn set_shared_len(&self, len: usize) {
        self.len.set(len);
    }

    /// Leave the values to the owner, and become empty.
    pub(crate) fn forget_owner(&self) {
        self.owner.set(null());
        self.len.set(0);
    }

    #[inline(always)]
    fn owner(&self) -> Option<(&Object, &InlineValues)> {
        // SAFETY: an owner is live and has inline values.
        unsafe { self.owner.get().as_ref().map(|owner| (owner, InlineValues::of(owner))) }
    }

    /// Stop being a view, and take the values from the owner.
    #[inline]
    pub fn unshare(&self) {
        #[cold]
        fn take_values(dict: &Dict, owner: &Object, inline: &InlineValues) {
            dict.forget_owner();
            inline.retire(|position, value| {
                let Some(name) = owner.class().inline_name(position) else { return };
                // SAFETY: the names of a shape are strings.
                let hash = unsafe { name.cast::<Str>() }.content_hash();
                dict.insert_new(hash, name, value).unwrap_or_else(|raised| raised.report_in(dict.class()));
            });
        }
        if let Some((owner, inline)) = self.owner() {
            take_values(self, owner, inline);
        }
    }

    /// Valid until the dictionary changes.
    #[inline(always)]
    fn table(&self) -> &Table {
        // SAFETY: always a live table.
        unsafe { &*self.table.get() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it has a table of its own with only plain strings as keys, so that `position_of_str` has the last word.
    #[inline(always)]
    pub fn has_only_names(&self) -> bool {
        self.owner.get().is_null() && !self.table().has_hashes()
    }

    /// The memory that it uses beyond the object itself.
    pub fn table_size(&self) -> usize {
        if self.table.get() == Table::empty() { 0 } else { self.table().size() }
    }

    /// The position of the entry with this text as its key. Keys that are not strings are not consulted.
    #[inline(always)]
    pub fn position_of_str(&self, name: &Str) -> Option<usize> {
        let hash = name.content_hash();
        let is_equal =
            |key: &Object| key.downcast_exact::<Str>().is_some_and(|key| key.content_hash() == hash && key == name);
        self.table().search(hash, |position, key| (key.is(name) || is_equal(key)).then_some(position))
    }

    /// The position of the entry with this key, in a dictionary that is not a view.
    #[inline(always)]
    fn position(&self, key: &Object, hash: isize) -> PyResult<Option<usize>> {
        match key.downcast_exact::<Str>() {
            Some(name) if !self.table().has_hashes() => Ok(self.position_of_str(name)),
            _ => self.position_by_equality(key, hash),
        }
    }

    fn position_by_equality(&self, key: &Object, hash: isize) -> PyResult<Option<usize>> {
        enum Outcome {
            Found(usize),
            Changed,
            Failed(Raised),
        }
        loop {
            let table = self.table.get();
            let outcome = self.table().search(hash, |position, candidate| {
                if candidate.is(key) {
                    return Some(Outcome::Found(position));
                }
                // SAFETY: it is that entry's key.
                if unsafe { self.table().hash_of(position, candidate) } != hash {
                    return None;
                }
                if let Some(order) = crate::types::sequence::plain_order(candidate, key) {
                    return order.is_eq().then_some(Outcome::Found(position));
                }
                let (candidate, size) = (candidate.to_obj(), self.table().size());
                let is_equal = candidate.satisfies(CompareOp::Eq, key);
                let is_intact = self.table.get() == table
                    && self.table().size() == size
                    && self.table().entries().get(position).is_some_and(|entry| entry.key.holds(&candidate));
                match is_equal {
                    Err(raised) => Some(Outcome::Failed(raised)),
                    Ok(_) if !is_intact => Some(Outcome::Changed),
                    Ok(is_equal) => is_equal.then_some(Outcome::Found(position)),
                }
            });
            match outcome {
                None => return Ok(None),
                Some(Outcome::Found(position)) => return Ok(Some(position)),
                Some(Outcome::Failed(raised)) => return Err(raised),
                Some(Outcome::Changed) => {}
            }
        }
    }

    /// `position` must have just been found.
    #[inline(always)]
    fn value_field(&self, position: usize) -> &Field {
        &self.table().entries()[position].value
    }

    #[inline]
    pub fn get(&self, key: &Object) -> PyResult<Option<Obj>> {
        self.get_hashed(key, hash_key(key, "dict key")?)
    }

    #[inline]
    pub fn get_hashed(&self, key: &Object, hash: isize) -> PyResult<Option<Obj>> {
        if let Some((owner, _)) = self.owner() {
            return self.get_from_owner(owner, key, hash);
        }
        Ok(self.position(key, hash)?.and_then(|position| self.value_field(position).get()))
    }

    #[inline(never)]
    fn get_from_owner(&self, owner: &Object, key: &Object, hash: isize) -> PyResult<Option<Obj>> {
        if let Some(name) = key.downcast_exact::<Str>() {
            return owner.own_attribute(name);
        }
        self.unshare();
        self.get_hashed(key, hash)
    }

    /// Look up a name. An error from comparing it with an odd key counts as a miss.
    #[inline]
    pub fn get_str(&self, name: &Str) -> Option<Obj> {
        if self.table().has_hashes() || !name.is_exactly::<Str>() || self.owner().is_some() {
            return crate::runtime::error::set_aside(|| self.get(name).ignoring_errors().flatten());
        }
        self.value_field(self.position_of_str(name)?).get()
    }

    pub fn contains(&self, key: &Object) -> PyResult<bool> {
        Ok(self.get(key)?.is_some())
    }

    #[inline]
    pub fn set(&self, key: &Object, value: &Object) -> PyResult<()> {
        self.set_hashed(key, hash_key(key, "dict key")?, value)
    }

    /// Set an entry with a literal name.
    pub fn set_str(&self, name: &str, value: impl IntoPy) -> PyResult<()> {
        self.set(&Str::interned(name), &value.into_py())
    }

    pub fn set_hashed(&self, key: &Object, hash: isize, value: &Object) -> PyResult<()> {
        if let Some((owner, _)) = self.owner() {
            if key.downcast::<Str>().map_or(Ok(false), |name| owner.to_obj().store_inline(name, value))? {
                return Ok(());
            }
            self.unshare();
        }
        let Some(position) = self.position(key, hash)? else {
            return self.insert_new(hash, key.to_obj(), value.to_obj());
        };
        self.replace_value(self.value_field(position), key, value.to_obj());
        Ok(())
    }

    /// Store into the value field of this dictionary's entry for `key`.
    #[inline(always)]
    pub fn replace_value(&self, field: &Field, key: &Object, value: Obj) {
        if self.is_watched.get() && !field.holds(&value) {
            (hooks().dict_changed)(self, Some(key));
        }
        field.set(value);
    }

    /// The key's value, which is `default` if it had none.
    pub fn set_default(&self, key: &Object, default: &Object) -> PyResult<Obj> {
        let hash = hash_key(key, "dict key")?;
        match self.get_hashed(key, hash)? {
            Some(value) => return Ok(value),
            None if self.owner().is_some() => self.set_hashed(key, hash, default)?,
            None => self.insert_new(hash, key.to_obj(), default.to_obj())?,
        }
        Ok(default.to_obj())
    }

    #[inline(always)]
    fn keys_changing(&self, key: Option<&Object>) {
        self.layout_version.set(0);
        if self.is_watched.get() {
            (hooks().dict_changed)(self, key);
        }
    }

    /// Add a key that is absent, to a dictionary that is not a view.
    #[inline]
    fn insert_new(&self, hash: isize, key: Obj, value: Obj) -> PyResult<()> {
        self.keys_changing(Some(&key));
        let needs_hashes = self.table().has_hashes() || !key.is_exactly::<Str>();
        if self.table().room() == 0 || needs_hashes != self.table().has_hashes() {
            self.resize((self.len() * 2).max(self.len() + self.table().room()), needs_hashes)?;
        }
        // SAFETY: just made sure.
        unsafe { self.table().append(hash, key, value) };
        self.len.update(|len| len + 1);
        Ok(())
    }

    /// `count` must be at least the length, and `has_hashes` true if it was.
    #[inline(never)]
    fn resize(&self, count: usize, has_hashes: bool) -> PyResult<()> {
        let old = self.table.replace(Table::allocate(count, has_hashes)?);
        self.layout_version.set(0);
        // SAFETY: the new table can take every entry, and nothing else refers to the old.
        unsafe {
            (*old).move_into(self.table());
            Table::free(old);
        }
        Ok(())
    }

    /// Remove a key, and return its value.
    pub fn remove(&self, key: &Object) -> PyResult<Option<Obj>> {
        self.remove_hashed(key, hash_key(key, "dict key")?)
    }

    pub fn remove_hashed(&self, key: &Object, hash: isize) -> PyResult<Option<Obj>> {
        if let (Some((owner, _)), Some(name)) = (self.owner(), key.downcast_exact::<Str>()) {
            let value = owner.own_attribute(name)?;
            return owner.set_own_attribute(name, None).map(|_| value);
        }
        self.unshare();
        Ok(self.position(key, hash)?.and_then(|position| self.remove_at(position)).map(|(_, value)| value))
    }

    /// Remove the entry at a position that [`Dict::entry_at`] has gone past, or return `None` if there is none.
    pub fn remove_at(&self, position: usize) -> Option<(Obj, Obj)> {
        self.unshare();
        self.keys_changing(Some(&*self.table().entries().get(position)?.key.get()?));
        self.len.update(|len| len - 1);
        self.table().remove(position)
    }

    /// Remove the newest entry.
    pub fn pop_last(&self) -> Option<(Obj, Obj)> {
        self.unshare();
        if self.is_empty() {
            return None;
        }
        self.table().trim();
        self.remove_at(self.table().entries().len() - 1)
    }

    #[inline]
    pub fn clear(&self) {
        self.unshare();
        self.keys_changing(None);
        self.len.set(0);
        // SAFETY: the dictionary no longer refers to the table.
        unsafe { Table::free(self.table.replace(Table::empty())) };
    }

    /// One past the last position that may hold an entry.
    pub fn end_position(&self) -> usize {
        if self.owner().is_some() { self.len() } else { self.table().entries().len() }
    }

    /// The first entry at or after `position`, which then moves past it.
    #[inline]
    pub fn entry_at(&self, position: &mut usize) -> Option<(Obj, Obj)> {
        if let Some((owner, inline)) = self.owner() {
            let index = usize::from(inline.order().get(*position)?.get());
            *position += 1;
            return owner.class().inline_name(index).zip(inline.values().get(index)?.get());
        }
        loop {
            let entry = self.table().entries().get(*position)?;
            *position += 1;
            if let Some(key) = entry.key.get() {
                return Some((key, entry.value.get()?));
            }
        }
    }

    /// The entries. If the dictionary changes meanwhile, some may be missed or repeated.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Obj, Obj)> {
        let mut position = 0;
        std::iter::from_fn(move || self.entry_at(&mut position))
    }

    /// As [`Dict::iter`], with each key's hash in front.
    pub fn iter_hashed(&self) -> impl Iterator<Item = (isize, Obj, Obj)> {
        let mut position = 0;
        std::iter::from_fn(move || {
            let (key, value) = self.entry_at(&mut position)?;
            // SAFETY: it is that entry's key; a view has string keys and a table without hashes.
            Some((unsafe { self.table().hash_of(position - 1, &key) }, key, value))
        })
    }

    pub fn keys(&self) -> Ref<List> {
        let mut entries = self.iter();
        List::collect((0..self.len()).map(|_| entries.next().map(|(key, _)| key)))
    }

    /// A plain `dict` with the same entries.
    pub fn copy(&self) -> PyResult<Ref<Dict>> {
        let copy = Dict::new();
        copy.merge_dict(self)?;
        Ok(copy)
    }

    /// Set each of `other`'s entries.
    pub fn merge_dict(&self, other: &Dict) -> PyResult<()> {
        let (len, has_hashes) = (other.len(), other.table().has_hashes());
        if len == 0 || self.is(other) {
            return Ok(());
        }
        if self.is_empty() && self.owner().is_none() && other.owner().is_none() && other.end_position() <= len + len / 2
        {
            let table = other.table().duplicate()?;
            self.clear();
            self.table.set(table);
            self.len.set(len);
            return Ok(());
        }
        if self.owner().is_none() && self.table().room() < len && self.len() < len {
            self.resize(self.len() + len, self.table().has_hashes() || has_hashes)?;
        }
        for (hash, key, value) in other.iter_hashed() {
            self.set_hashed(&key, hash, &value)?;
            if other.len() != len {
                raise!(RuntimeError, "dict mutated during update");
            }
        }
        Ok(())
    }

    /// Set each entry of a mapping: anything with `keys` and subscripts.
    pub fn merge(&self, mapping: &Object) -> PyResult<()> {
        match mapping.as_plain_dict() {
            Some(other) => self.merge_dict(other),
            None => mapping.mapping_keys()?.items().try_for_each(|key| self.set(&key, &*mapping.get_item(&key)?)),
        }
    }

    /// A number that stands for this dictionary with these keys in these places; `None` if it cannot have one.
    pub fn ensure_layout_version(&self) -> Option<u32> {
        static LAST: Global<Cell<u32>> = Global(Cell::new(0));
        self.unshare();
        if self.layout_version.get() == 0 && !self.table().has_hashes() {
            LAST.set(LAST.get().checked_add(1)?);
            self.layout_version.set(LAST.get());
        }
        Some(self.layout_version.get()).filter(|&version| version != 0)
    }

    #[inline(always)]
    pub fn layout_version(&self) -> u32 {
        self.layout_version.get()
    }

    /// The field that holds a name's value, valid while the layout version stays the same.
    pub fn field_of(&self, name: &Str) -> Option<*const Field> {
        self.position_of_str(name).map(|position| std::ptr::from_ref(self.value_field(position)))
    }

    /// The value field of the entry at `position`, if its key is that very object.
    ///
    /// # Safety
    /// The result is valid until the dictionary changes.
    #[inline(always)]
    pub unsafe fn field_at(&self, position: usize, key: &Object) -> Option<&Field> {
        self.table().entries().get(position).filter(|entry| entry.key.holds(key)).map(|entry| &entry.value)
    }

    /// Ask for the `dict_changed` hook before each change, or stop.
    pub fn watch(&self, on: bool) {
        self.unshare();
        self.is_watched.set(on);
    }
}

impl Object {
    /// A dictionary whose entries are what iterating and subscripting it would give.
    pub fn as_plain_dict(&self) -> Option<&Dict> {
        self.downcast().filter(|_| self.class().shares_slot(crate::class::slots::ITER, Dict::type_object()))
    }

    /// `list(self.keys())`.
    pub fn mapping_keys(&self) -> PyResult<Ref<List>> {
        if let Some(dict) = self.downcast_exact::<Dict>() {
            return Ok(dict.keys());
        }
        let keys = self.call_method(name!("keys"), &[])?;
        if !keys.is_iterable() {
            raise!(TypeError, "{}.keys() returned a non-iterable (type {})", self.type_name(), keys.type_name());
        }
        keys.to_list()
    }
}

// SAFETY: it owns its entries; a view answers for its owner's values.
unsafe impl Trace for Dict {
    fn trace(&self, visitor: &mut Visitor) {
        if let Some((_, inline)) = self.owner() {
            return inline.values().trace(visitor);
        }
        for entry in self.table().entries() {
            entry.value.trace(visitor);
            if self.table().has_hashes() {
                entry.key.trace(visitor);
            }
        }
    }

    fn break_cycles(&self) {
        self.clear();
    }
}

impl Drop for Dict {
    #[inline]
    fn drop(&mut self) {
        self.clear();
    }
}
