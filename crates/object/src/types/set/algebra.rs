//! Union, intersection, difference and inclusion.
//!
//! Which operand is walked decides the order of the result, and which of two equal elements it keeps, so those choices
//! are CPython's.

use super::{AnySet, FrozenSet, Set, for_each_hashed, hash_element};
use crate::prelude::*;

impl AnySet {
    /// An empty `set` or `frozenset`, whichever this one is.
    fn empty_like(&self) -> Ref<AnySet> {
        if self.is_a::<Set>() { AnySet::to_ref(&Set::new()) } else { AnySet::to_ref(&FrozenSet::new()) }
    }

    fn filled_like(&self, iterable: &Object) -> PyResult<Ref<AnySet>> {
        let result = self.empty_like();
        result.update(iterable)?;
        Ok(result)
    }

    pub(super) fn duplicate(&self) -> PyResult<Ref<AnySet>> {
        self.filled_like(self)
    }

    pub(super) fn united(&self, others: &[&Object]) -> PyResult<Ref<AnySet>> {
        let result = self.duplicate()?;
        others.iter().filter(|other| !other.is(self)).try_for_each(|other| result.update(other))?;
        Ok(result)
    }

    fn common_with(&self, other: &Object) -> PyResult<Ref<AnySet>> {
        if self.is(other) {
            return self.duplicate();
        }
        let result = self.empty_like();
        if let Some(other) = other.downcast::<AnySet>() {
            let (smaller, larger) = if other.len() > self.len() { (self, other) } else { (other, self) };
            for (hash, element) in smaller.iter_hashed() {
                if larger.contains_hashed(&element, hash)? {
                    result.add_hashed(&element, hash)?;
                }
            }
            return Ok(result);
        }
        for item in other.iterate()? {
            let item = item?;
            let hash = item.hash()?;
            if self.contains_hashed(&item, hash)? {
                result.add_hashed(&item, hash)?;
                if result.len() >= self.len() {
                    break;
                }
            }
        }
        Ok(result)
    }

    pub(super) fn intersected(&self, others: &[&Object]) -> PyResult<Ref<AnySet>> {
        let Some((first, rest)) = others.split_first() else { return self.duplicate() };
        rest.iter().try_fold(self.common_with(first)?, |result, other| result.common_with(other))
    }

    pub(super) fn keep_common(&self, others: &[&Object]) -> PyResult<()> {
        self.exchange(&*self.intersected(others)?);
        Ok(())
    }

    /// Take out the items of any iterable.
    pub fn discard_all(&self, iterable: &Object) -> PyResult<()> {
        if self.is(iterable) {
            self.clear();
        } else if let Some(other) = iterable.downcast::<AnySet>() {
            let other = if other.len() >> 3 > self.len() { self.common_with(other)? } else { other.to_ref() };
            other.iter_hashed().try_for_each(|(hash, element)| self.discard_hashed(&element, hash).map(drop))?;
        } else {
            iterable.for_each_item(|item| self.discard(&item).map(drop))?;
        }
        self.compact()
    }

    fn elements_outside(&self, is_inside: impl Fn(&Object, isize) -> PyResult<bool>) -> PyResult<Ref<AnySet>> {
        let result = self.empty_like();
        for (hash, element) in self.iter_hashed() {
            if !is_inside(&element, hash)? {
                result.add_hashed(&element, hash)?;
            }
        }
        Ok(result)
    }

    pub(super) fn without(&self, others: &[&Object]) -> PyResult<Ref<AnySet>> {
        // Copying and discarding is quicker when little is taken out.
        let is_sizeable = |len: usize| len >= self.len() >> 2;
        let first = others.first().copied().unwrap_or(none());
        let (result, done) = match (first.downcast::<AnySet>(), first.downcast_exact::<Dict>()) {
            (Some(set), _) if is_sizeable(set.len()) => {
                (self.elements_outside(|element, hash| set.contains_hashed(element, hash))?, 1)
            }
            (_, Some(dict)) if is_sizeable(dict.len()) => {
                (self.elements_outside(|element, hash| Ok(dict.get_hashed(element, hash)?.is_some()))?, 1)
            }
            _ => (self.duplicate()?, 0),
        };
        others[done..].iter().try_for_each(|other| result.discard_all(other))?;
        Ok(result)
    }

    /// Take out each distinct item of the iterable that is here, and add the others.
    pub fn toggle_all(&self, iterable: &Object) -> PyResult<()> {
        let toggle = |hash, element: Obj| {
            if self.discard_hashed(&element, hash)? { Ok(()) } else { self.add_hashed(&element, hash) }
        };
        match iterable.downcast::<AnySet>() {
            Some(other) if other.is(self) => self.discard_all(other),
            Some(other) => other.iter_hashed().try_for_each(|(hash, element)| toggle(hash, element)),
            None if iterable.is_exactly::<Dict>() => for_each_hashed(iterable, hash_element, toggle),
            None => self.toggle_all(&*Set::from_iterable(iterable)?),
        }
    }

    pub(super) fn in_either_alone(&self, other: &Object) -> PyResult<Ref<AnySet>> {
        let result = self.filled_like(other)?;
        result.toggle_all(self)?;
        Ok(result)
    }

    /// Whether `other` holds any of the elements, if `held`; or else whether it lacks any.
    fn any_element(&self, other: &AnySet, held: bool) -> PyResult<bool> {
        for (hash, element) in self.iter_hashed() {
            if other.contains_hashed(&element, hash)? == held {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether this holds any of the items, if `held`; or else whether it lacks any.
    fn any_item(&self, items: &Object, held: bool) -> PyResult<bool> {
        for item in items.iterate()? {
            if self.contains(&*item?)? == held {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn is_subset(&self, other: &Object) -> PyResult<bool> {
        match other.downcast::<AnySet>() {
            Some(other) => Ok(self.len() <= other.len() && !self.any_element(other, false)?),
            None => Ok(self.common_with(other)?.len() == self.len()),
        }
    }

    pub(super) fn is_superset(&self, other: &Object) -> PyResult<bool> {
        match other.downcast::<AnySet>() {
            Some(other) => other.is_subset(self),
            None => Ok(!self.any_item(other, false)?),
        }
    }

    pub(super) fn is_disjoint(&self, other: &Object) -> PyResult<bool> {
        let overlap = match other.downcast::<AnySet>().filter(|other| other.is_plain()) {
            Some(other) if other.len() > self.len() => self.any_element(other, true),
            Some(other) => other.any_element(self, true),
            None => self.any_item(other, true),
        };
        Ok(!overlap?)
    }

    /// `self op other`, where the order is inclusion.
    pub(super) fn relates(&self, other: &AnySet, op: CompareOp) -> PyResult<bool> {
        let (ours, theirs) = (self.cached_hash.get(), other.cached_hash.get());
        match op {
            CompareOp::Ne => Ok(!self.relates(other, CompareOp::Eq)?),
            _ if !op.holds(self.len().cmp(&other.len())) => Ok(false),
            CompareOp::Eq if ours != -1 && theirs != -1 && ours != theirs => Ok(false),
            CompareOp::Gt | CompareOp::Ge => other.is_subset(self),
            _ => self.is_subset(other),
        }
    }
}
