//! Length, subscripts and membership.

use crate::class::slots;
use crate::native;
use crate::prelude::*;

impl Object {
    /// `len(self)`.
    #[inline]
    pub fn length(&self) -> PyResult<usize> {
        let Some(len) = self.class().slot(slots::LEN).or_else(|| self.class().slot(slots::MAPPING_LEN)) else {
            raise!(TypeError, "object of type '{}' has no len()", self.type_name());
        };
        // SAFETY: the slot belongs to this object's type.
        native::from_size(unsafe { len(self) })
    }

    /// `operator.length_hint`, with `None` for no idea.
    pub fn length_hint(&self) -> PyResult<Option<usize>> {
        if (self.class().has_slot(slots::LEN) || self.class().has_slot(slots::MAPPING_LEN))
            && let Some(length) = self.length().catching(exc::TypeError)?
        {
            return Ok(Some(length));
        }
        let hint = self.call_special_opt(name!("__length_hint__"), &[]).catching(exc::TypeError)?.flatten();
        let Some(hint) = hint.filter(|hint| !hint.is_not_implemented()) else { return Ok(None) };
        if !hint.is_a::<Int>() {
            raise!(TypeError, "__length_hint__ must be an integer, not {}", hint.type_name());
        }
        let hint = usize::try_from(hint.extract::<isize>()?);
        hint.map(Some).map_err(|_| error!(ValueError, "__length_hint__() should return >= 0"))
    }

    /// Whether it can be indexed by position.
    pub fn is_sequence(&self) -> bool {
        self.class().has_slot(slots::ITEM) && !self.is_a::<Dict>()
    }

    /// Whether it can be subscripted with any key.
    pub fn is_mapping(&self) -> bool {
        self.class().has_slot(slots::GETITEM)
    }

    /// `self[key]`.
    #[inline]
    pub fn get_item(&self, key: &Object) -> PyResult<Obj> {
        // SAFETY: the slot belongs to this object's type.
        self.class().slot(slots::GETITEM).map_or_else(|| self.get_item_otherwise(key), |get| unsafe { get(self, key) })
    }

    fn get_item_otherwise(&self, key: &Object) -> PyResult<Obj> {
        if self.class().has_slot(slots::ITEM) {
            return self.get_at(key.as_sequence_index()?);
        }
        let Some(class) = self.downcast::<Type>() else {
            raise!(TypeError, "'{}' object is not subscriptable", self.type_name());
        };
        if Type::BUILTIN.is(class) {
            return crate::types::generic_alias::alias(class, key);
        }
        match class.getattr_opt(name!("__class_getitem__"))? {
            Some(method) if !method.is_none() => method.call(&[key]),
            _ => raise!(TypeError, "type '{}' is not subscriptable", class.full_name()),
        }
    }

    fn as_sequence_index(&self) -> PyResult<isize> {
        if !self.has_index() {
            raise!(TypeError, "sequence index must be integer, not '{}'", self.type_name());
        }
        self.to_isize(exc::IndexError)
    }

    /// `self[key]`, with `None` instead of a `KeyError`.
    pub fn get_item_opt(&self, key: &Object) -> PyResult<Option<Obj>> {
        match self.downcast_exact::<Dict>() {
            Some(dict) => dict.get(key),
            None => self.get_item(key).catching(exc::KeyError),
        }
    }

    /// A negative index counted from the end, as the sequence slots expect it.
    pub(crate) fn wrap_index(&self, index: isize) -> PyResult<isize> {
        if index < 0 && self.class().has_slot(slots::LEN) { Ok(index + self.length()? as isize) } else { Ok(index) }
    }

    /// `self[index]` through the sequence protocol.
    pub fn get_at(&self, index: isize) -> PyResult<Obj> {
        let index = self.wrap_index(index)?;
        match self.class().slot(slots::ITEM) {
            // SAFETY: the slot belongs to this object's type.
            Some(get) => unsafe { get(self, index) },
            None if self.is_mapping() => raise!(TypeError, "{} is not a sequence", self.type_name()),
            None => raise!(TypeError, "'{}' object does not support indexing", self.type_name()),
        }
    }

    pub fn set_item(&self, key: &Object, value: &Object) -> PyResult<()> {
        self.set_or_delete_item(key, Some(value))
    }

    pub fn del_item(&self, key: &Object) -> PyResult<()> {
        self.set_or_delete_item(key, None)
    }

    #[inline]
    pub fn set_or_delete_item(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
        // SAFETY: the slots belong to this object's type.
        native::from_status(unsafe {
            match (self.class().slot(slots::SETITEM), || self.class().slot(slots::SET_ITEM)) {
                (Some(set), _) => set(self, key, value),
                (None, by_index) => match (by_index(), value) {
                    (Some(set), _) => set(self, self.wrap_index(key.as_sequence_index()?)?, value),
                    (None, Some(_)) => {
                        raise!(TypeError, "'{}' object does not support item assignment", self.type_name())
                    }
                    (None, None) if self.is_sequence() && key.has_index() => {
                        raise!(TypeError, "'{}' object doesn't support item deletion", self.type_name())
                    }
                    (None, None) => raise!(TypeError, "'{}' object does not support item deletion", self.type_name()),
                },
            }
        })
    }

    /// `item in self`.
    #[inline]
    pub fn has_item(&self, item: &Object) -> PyResult<bool> {
        match self.class().slot(slots::CONTAINS) {
            // SAFETY: the slot belongs to this object's type.
            Some(contains) => native::from_truth(unsafe { contains(self, item) }),
            None => self.yields(item),
        }
    }

    fn yields(&self, item: &Object) -> PyResult<bool> {
        let Some(candidates) = self.iterate().catching(exc::TypeError)? else {
            raise!(TypeError, "argument of type '{}' is not a container or iterable", self.type_name());
        };
        for candidate in candidates {
            if candidate?.equals(item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
