//! `set` and `frozenset`, which share the layout and the Rust API of [`AnySet`].

mod algebra;
mod iterator;
mod methods;
mod table;

use super::dict::hash_key;
use super::weakref::WeakList;
use crate::prelude::*;
pub use iterator::SetIterator;
pub use table::AnySet;

/// A mutable collection of distinct hashable objects, in no particular order.
#[pyclass(
    name = "set", doc, gc, subclassable, unhashable, base = AnySet, parent = Object::BUILTIN, export = "PySet_Type",
    flags = flags::MATCH_SELF,
)]
pub struct Set {
    #[weaklist]
    weak_references: WeakList,
}

/// An immutable collection of distinct hashable objects, in no particular order.
#[pyclass(
    name = "frozenset", doc, gc, subclassable, base = AnySet, parent = Object::BUILTIN, export = "PyFrozenSet_Type",
    flags = flags::MATCH_SELF,
)]
pub struct FrozenSet {
    #[weaklist]
    weak_references: WeakList,
}

impl Set {
    #[inline]
    pub fn new() -> Ref<Set> {
        SetFields { base: (), weak_references: WeakList::default() }.alloc()
    }

    pub fn from_iterable(iterable: &Object) -> PyResult<Ref<Set>> {
        let set = Set::new();
        set.update(iterable)?;
        Ok(set)
    }
}

impl FrozenSet {
    /// An empty one, which its maker may fill before anything else sees it.
    pub fn new() -> Ref<FrozenSet> {
        FrozenSetFields { base: (), weak_references: WeakList::default() }.alloc()
    }

    /// `frozenset(iterable)`.
    pub fn from_iterable(iterable: &Object) -> PyResult<Ref<FrozenSet>> {
        if let Some(frozen) = iterable.downcast_exact::<FrozenSet>() {
            return Ok(frozen.to_ref());
        }
        let set = FrozenSet::new();
        set.update(iterable)?;
        Ok(set)
    }
}

#[inline(always)]
fn hash_element(element: &Object) -> PyResult<isize> {
    hash_key(element, "set element")
}

/// Call `act` with each item and its hash, which sets and dictionaries already know.
pub(crate) fn for_each_hashed(
    iterable: &Object,
    hash: impl Fn(&Object) -> PyResult<isize>,
    mut act: impl FnMut(isize, Obj) -> PyResult<()>,
) -> PyResult<()> {
    if let Some(dict) = iterable.downcast_exact::<Dict>() {
        dict.iter_hashed().try_for_each(|(hash, key, _)| act(hash, key))
    } else if let Some(set) = iterable.downcast::<AnySet>().filter(|set| set.is_plain()) {
        set.iter_hashed().try_for_each(|(hash, element)| act(hash, element))
    } else {
        iterable.for_each_item(|item| act(hash(&item)?, item))
    }
}

impl AnySet {
    /// Whether it is a `set` or a `frozenset`, and of no subclass.
    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.is_exactly::<Set>() || self.is_exactly::<FrozenSet>()
    }

    #[inline]
    pub fn add(&self, element: &Object) -> PyResult<()> {
        self.add_hashed(element, hash_element(element)?)
    }

    #[inline]
    pub fn contains(&self, element: &Object) -> PyResult<bool> {
        self.contains_hashed(element, hash_element(element)?)
    }

    /// Take out an element; false if it was not there.
    pub fn discard(&self, element: &Object) -> PyResult<bool> {
        self.discard_hashed(element, hash_element(element)?)
    }

    /// Add the items of any iterable.
    pub fn update(&self, iterable: &Object) -> PyResult<()> {
        if let Some(other) = iterable.downcast::<AnySet>() {
            return self.merge(other);
        }
        if let Some(dict) = iterable.downcast_exact::<Dict>() {
            self.reserve(dict.len())?;
        }
        for_each_hashed(iterable, hash_element, |hash, item| self.add_hashed(&item, hash))
    }

    /// The elements with their hashes. If the set changes meanwhile, some may be missed or repeated.
    #[inline]
    pub fn iter_hashed(&self) -> impl Iterator<Item = (isize, Obj)> {
        let mut position = 0;
        std::iter::from_fn(move || self.entry_at(&mut position))
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Obj> {
        self.iter_hashed().map(|(_, element)| element)
    }

    /// The hash of a `frozenset` with these elements, whatever their order.
    fn content_hash(&self) -> isize {
        let scatter = |hash: u64| (hash ^ 89_869_747 ^ (hash << 16)).wrapping_mul(3_644_798_167);
        let mut hash = self.iter_hashed().fold(0, |all, (hash, _)| all ^ scatter(hash as u64));
        hash ^= (self.len() as u64 + 1).wrapping_mul(1_927_868_237);
        hash ^= (hash >> 11) ^ (hash >> 25);
        hash = hash.wrapping_mul(69_069).wrapping_add(907_133_923);
        if hash == u64::MAX { 590_923_713 } else { hash as isize }
    }
}
