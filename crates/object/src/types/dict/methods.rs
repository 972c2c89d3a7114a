//! The methods of `dict`.

use super::iterators::{KeyIterator, ReverseKeyIterator};
use super::views::{DictItems, DictKeys, DictValues};
use super::{hash_key, missing_key};
use crate::prelude::*;
use crate::runtime::thread::ReprGuard;
use crate::types::generic_alias::alias;

/// The key and value that the item at `index` of an update stands for.
fn pair_of(item: &Object, index: usize) -> PyResult<(Obj, Obj)> {
    let pair = if item.is_iterable() { item.to_tuple() } else { Err(error!(TypeError, "object is not iterable")) };
    let pair = pair.map_err(|raised| {
        if !raised.matches(exc::TypeError) {
            return raised;
        }
        raised.with_note(&format!("Cannot convert dictionary update sequence element #{index} to a sequence"))
    })?;
    let [key, value] = pair.as_slice() else {
        raise!(ValueError, "dictionary update sequence element #{index} has length {}; 2 is required", pair.len());
    };
    Ok((key.to_obj(), value.to_obj()))
}

impl Dict {
    /// Set the entries of a mapping, or of an iterable of pairs.
    pub fn update(&self, source: &Object) -> PyResult<()> {
        if source.is_exactly::<Dict>() || source.getattr_opt(name!("keys"))?.is_some() {
            return self.merge(source);
        }
        let mut index = 0;
        source.for_each_item(|item| {
            let (key, value) = pair_of(&item, index)?;
            index += 1;
            self.set(&key, &value)
        })
    }

    /// What `dict(...)` and `update(...)` do with their arguments.
    pub fn update_from_call(&self, function: &str, args: Args) -> PyResult<()> {
        if let Some(source) = Args::new(args.positional()).between(function, 0, 1)?.first() {
            self.update(source)?;
        }
        args.keywords().try_for_each(|(name, value)| self.set(name, value))
    }

    /// Whether both have the same keys with equal values.
    pub fn has_same_entries(&self, other: &Dict) -> PyResult<bool> {
        if self.len() != other.len() {
            return Ok(false);
        }
        for (hash, key, value) in self.iter_hashed() {
            if !other.get_hashed(&key, hash)?.map_or(Ok(false), |theirs| value.equals(&theirs))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(never)]
    fn value_for_missing(&self, key: &Object) -> PyResult<Obj> {
        let value = if self.is_exactly::<Dict>() { None } else { self.call_special_opt(name!("__missing__"), &[key])? };
        value.ok_or_else(|| missing_key(key))
    }
}

#[pymethods]
impl Dict {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Dict>> {
        Dict::new_as(class)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        self.update_from_call("dict", args)
    }

    pub fn __repr__(&self) -> PyResult<Ref<Str>> {
        let Some(_guard) = ReprGuard::enter(self) else { return Ok(Str::new("{...}")) };
        let mut text = StrBuilder::new();
        text.push("{");
        for (index, (key, value)) in self.iter().enumerate() {
            if index > 0 {
                text.push(", ");
            }
            text.push_repr(&key)?;
            text.push(": ");
            text.push_repr(&value)?;
        }
        text.push("}");
        text.finish()
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let other = other.downcast::<Dict>().filter(|_| op.is_equality());
        Ok(op.by_equality(other.map(|other| self.has_same_entries(other)).transpose()?))
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    #[inline]
    pub fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        self.get(key)?.map_or_else(|| self.value_for_missing(key), Ok)
    }

    fn __setitem__(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
        match value {
            Some(value) => self.set(key, value),
            None => self.remove(key)?.map(drop).ok_or_else(|| missing_key(key)),
        }
    }

    fn __contains__(&self, key: &Object) -> PyResult<bool> {
        self.contains(key)
    }

    /// Tell whether the dictionary has the key.
    #[method]
    #[name("__contains__")]
    fn contains_method(&self, key: &Object) -> PyResult<bool> {
        self.contains(key)
    }

    /// Give the key's value.
    #[method]
    #[name("__getitem__")]
    fn getitem_method(&self, key: &Object) -> PyResult<Obj> {
        self.__getitem__(key)
    }

    fn __iter__(&self) -> Ref<KeyIterator> {
        KeyIterator::new(self)
    }

    /// Iterate over the keys, newest first.
    fn __reversed__(&self) -> Ref<ReverseKeyIterator> {
        ReverseKeyIterator::new(self)
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        let Some(left) = left.downcast::<Dict>().filter(|_| right.is_a::<Dict>()) else {
            return Ok(not_implemented().to_obj());
        };
        left.py_copy()?.__ior__(right)
    }

    fn __ior__(&self, other: &Object) -> PyResult<Obj> {
        self.update(other).map(|()| self.to_obj())
    }

    /// Give the key's value, or the default if it has none.
    #[sig(key, default=None, /)]
    #[inline]
    pub fn py_get(&self, key: &Object, default: Option<&Object>) -> PyResult<Obj> {
        Ok(self.get(key)?.unwrap_or_else(|| default.into_py()))
    }

    /// Give the key's value, first setting it to the default if it has none.
    #[sig(key, default=None, /)]
    fn setdefault(&self, key: &Object, default: Option<&Object>) -> PyResult<Obj> {
        self.set_default(key, default.unwrap_or(none()))
    }

    /// Take out the key and return its value. If it is missing, return the default or raise KeyError.
    fn pop(&self, key: &Object, default: Option<&Object>) -> PyResult<Obj> {
        let value = if self.is_empty() { None } else { self.remove(key)? };
        value.or_else(|| default.map(Object::to_obj)).ok_or_else(|| missing_key(key))
    }

    /// Take out the newest entry, and return its key and value.
    fn popitem(&self) -> PyResult<(Obj, Obj)> {
        self.pop_last().ok_or_else(|| error!(KeyError, "popitem(): dictionary is empty"))
    }

    /// Give a set-like view of the keys.
    fn py_keys(&self) -> Ref<DictKeys> {
        DictKeys::new(self)
    }

    /// Give a view of the values.
    fn py_values(&self) -> Ref<DictValues> {
        DictValues::new(self)
    }

    /// Give a set-like view of the pairs of key and value.
    fn py_items(&self) -> Ref<DictItems> {
        DictItems::new(self)
    }

    /// Set the entries of a mapping or an iterable of pairs, and then those given as keywords.
    fn py_update(&self, args: Args) -> PyResult<()> {
        self.update_from_call("update", args)
    }

    /// Make a dictionary that gives each key of the iterable the same value.
    #[classmethod]
    #[sig(iterable, value=None, /)]
    fn fromkeys(class: &Type, iterable: &Object, value: Option<&Object>) -> PyResult<Obj> {
        let (result, value) = (class.call(&[])?, value.unwrap_or(none()));
        match result.downcast_exact::<Dict>() {
            Some(dict) => {
                let hash = |key: &Object| hash_key(key, "dict key");
                crate::types::set::for_each_hashed(iterable, hash, |hash, key| dict.set_hashed(&key, hash, value))?;
            }
            None => iterable.for_each_item(|key| result.set_item(&key, value))?,
        }
        Ok(result)
    }

    /// Take out every entry.
    fn py_clear(&self) {
        self.clear();
    }

    /// Give a shallow copy.
    fn py_copy(&self) -> PyResult<Ref<Dict>> {
        let copy = Dict::new();
        if !self.is_empty() {
            copy.merge(self)?;
        }
        Ok(copy)
    }

    /// Give the dictionary's size in bytes.
    fn __sizeof__(&self) -> usize {
        self.class().basic_size() + self.table_size()
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
        alias(class, arguments)
    }
}
