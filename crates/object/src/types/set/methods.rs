//! The methods of `set` and `frozenset`.

use super::{AnySet, FrozenSet, FrozenSetFields, Set, SetFields, SetIterator, hash_element};
use crate::prelude::*;
use crate::runtime::thread::ReprGuard;
use crate::types::dict::missing_key;
use crate::types::generic_alias::alias;
use crate::types::sequence::push_reprs;
use crate::types::weakref::WeakList;

/// The hash by which to look for an element. A `set` is looked for as the equal `frozenset`.
#[inline(always)]
fn hash_to_find(element: &Object) -> PyResult<isize> {
    hash_element(element).or_else(|raised| match element.downcast::<Set>() {
        Some(set) if raised.matches(exc::TypeError) => {
            raised.discard();
            Ok(set.content_hash())
        }
        _ => Err(raised),
    })
}

fn repr(set: &AnySet) -> PyResult<Ref<Str>> {
    let class = set.type_name();
    let Some(_guard) = ReprGuard::enter(set) else { return Ok(Str::new(&format!("{class}(...)"))) };
    if set.is_empty() {
        return Ok(Str::new(&format!("{class}()")));
    }
    let (open, close) = if set.is_exactly::<Set>() { ("{".to_owned(), "}") } else { (class + "({", "})") };
    let mut text = StrBuilder::new();
    text.push(&open);
    push_reprs(&mut text, &*set.to_list()?)?;
    text.push(close);
    text.finish()
}

/// An operator, which unlike the methods takes only sets.
fn operator(left: &Object, right: &Object, apply: impl FnOnce(&AnySet) -> PyResult<Ref<AnySet>>) -> PyResult<Obj> {
    match left.downcast::<AnySet>() {
        Some(left) if right.is_a::<AnySet>() => apply(left).map(Ref::into_obj),
        _ => Ok(not_implemented().to_obj()),
    }
}

macro_rules! shared_methods {
    ($($class:ident),*) => {$(
        #[pymethods(part = shared)]
        impl $class {
            fn __repr__(&self) -> PyResult<Ref<Str>> {
                repr(self)
            }

            fn __len__(&self) -> usize {
                self.len()
            }

            fn __iter__(&self) -> Ref<SetIterator> {
                SetIterator::new(self)
            }

            #[inline]
            pub fn __contains__(&self, element: &Object) -> PyResult<bool> {
                self.contains_hashed(element, hash_to_find(element)?)
            }

            /// Tell whether the set has the element.
            #[method]
            #[name("__contains__")]
            fn contains_method(&self, object: &Object) -> PyResult<bool> {
                self.__contains__(object)
            }

            fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
                let Some(other) = other.downcast() else { return Ok(not_implemented().to_obj()) };
                self.relates(other, op).map(IntoPy::into_py)
            }

            fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
                operator(left, right, |left| left.united(&[right]))
            }

            fn __and__(left: &Object, right: &Object) -> PyResult<Obj> {
                operator(left, right, |left| left.intersected(&[right]))
            }

            fn __sub__(left: &Object, right: &Object) -> PyResult<Obj> {
                operator(left, right, |left| left.without(&[right]))
            }

            fn __xor__(left: &Object, right: &Object) -> PyResult<Obj> {
                operator(left, right, |left| left.in_either_alone(right))
            }

            /// Give the elements that are in this set or in any of the iterables.
            #[sig(*others)]
            fn py_union(&self, others: &[&Object]) -> PyResult<Ref<AnySet>> {
                self.united(others)
            }

            /// Give the elements that are in this set and in all of the iterables.
            #[sig(*others)]
            fn intersection(&self, others: &[&Object]) -> PyResult<Ref<AnySet>> {
                self.intersected(others)
            }

            /// Give the elements that are in this set and in none of the iterables.
            #[sig(*others)]
            fn difference(&self, others: &[&Object]) -> PyResult<Ref<AnySet>> {
                self.without(others)
            }

            /// Give the elements that are in this set or in the iterable, but not in both.
            fn symmetric_difference(&self, other: &Object) -> PyResult<Ref<AnySet>> {
                self.in_either_alone(other)
            }

            /// Tell whether every element is in the iterable.
            fn issubset(&self, other: &Object) -> PyResult<bool> {
                self.is_subset(other)
            }

            /// Tell whether every item of the iterable is in this set.
            fn issuperset(&self, other: &Object) -> PyResult<bool> {
                self.is_superset(other)
            }

            /// Tell whether no item of the iterable is in this set.
            fn isdisjoint(&self, other: &Object) -> PyResult<bool> {
                self.is_disjoint(other)
            }

            /// Give a shallow copy.
            fn copy(&self) -> PyResult<Ref<AnySet>> {
                if self.is_exactly::<FrozenSet>() { Ok(AnySet::to_ref(self)) } else { self.duplicate() }
            }

            fn __reduce__(&self) -> PyResult<Obj> {
                let elements = self.to_list()?;
                let state = self.call_method(name!("__getstate__"), &[])?;
                Ok((self.class(), (elements,), state).into_py())
            }

            /// Give the set's size in bytes.
            fn __sizeof__(&self) -> usize {
                self.class().basic_size() + self.table_size()
            }

            #[classmethod]
            fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
                alias(class, arguments)
            }
        }
    )*};
}

shared_methods!(Set, FrozenSet);

#[pymethods(with = [shared])]
impl FrozenSet {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<FrozenSet>> {
        let iterable = args.for_new::<FrozenSet>(class, 0, 1)?.first();
        if let Some(iterable) = iterable.filter(|_| FrozenSet::BUILTIN.is(class)) {
            return FrozenSet::from_iterable(iterable);
        }
        let set = FrozenSetFields { base: (), weak_references: WeakList::default() }.alloc_as(class)?;
        iterable.map_or(Ok(()), |iterable| set.update(iterable))?;
        Ok(set)
    }

    fn __hash__(&self) -> isize {
        if self.cached_hash.get() == -1 {
            self.cached_hash.set(self.content_hash());
        }
        self.cached_hash.get()
    }
}

impl Set {
    fn in_place(&self, other: &Object, apply: impl FnOnce(&AnySet, &Object) -> PyResult<()>) -> PyResult<Obj> {
        operator(self, other, |set| apply(set, other).map(|()| set.to_ref()))
    }
}

#[pymethods(with = [shared])]
impl Set {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Set>> {
        SetFields { base: (), weak_references: WeakList::default() }.alloc_as(class)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        let iterable = args.between("set", 0, 1)?.first();
        if !self.is_empty() {
            self.clear();
        }
        iterable.map_or(Ok(()), |iterable| self.update(iterable))
    }

    fn __ior__(&self, other: &Object) -> PyResult<Obj> {
        self.in_place(other, AnySet::update)
    }

    fn __iand__(&self, other: &Object) -> PyResult<Obj> {
        self.in_place(other, |set, other| set.keep_common(&[other]))
    }

    fn __isub__(&self, other: &Object) -> PyResult<Obj> {
        self.in_place(other, AnySet::discard_all)
    }

    fn __ixor__(&self, other: &Object) -> PyResult<Obj> {
        self.in_place(other, AnySet::toggle_all)
    }

    /// Add an element, unless an equal one is there.
    fn py_add(&self, object: &Object) -> PyResult<()> {
        self.add(object)
    }

    /// Take out an element, or raise KeyError.
    fn remove(&self, object: &Object) -> PyResult<()> {
        if self.discard_hashed(object, hash_to_find(object)?)? { Ok(()) } else { Err(missing_key(object)) }
    }

    /// Take out an element, if it is there.
    fn py_discard(&self, object: &Object) -> PyResult<()> {
        self.discard_hashed(object, hash_to_find(object)?).map(drop)
    }

    /// Take out some element and return it, or raise KeyError.
    fn py_pop(&self) -> PyResult<Obj> {
        self.pop().ok_or_else(|| error!(KeyError, "pop from an empty set"))
    }

    /// Take out every element.
    fn py_clear(&self) {
        self.clear();
    }

    /// Add the items of each iterable.
    #[sig(*others)]
    fn py_update(&self, others: &[&Object]) -> PyResult<()> {
        others.iter().try_for_each(|other| self.update(other))
    }

    /// Keep only the elements that are in all of the iterables.
    #[sig(*others)]
    fn intersection_update(&self, others: &[&Object]) -> PyResult<()> {
        self.keep_common(others)
    }

    /// Take out the items of each iterable.
    #[sig(*others)]
    fn difference_update(&self, others: &[&Object]) -> PyResult<()> {
        others.iter().try_for_each(|other| self.discard_all(other))
    }

    /// Keep the elements that are in this set or in the iterable, but not in both.
    fn symmetric_difference_update(&self, other: &Object) -> PyResult<()> {
        self.toggle_all(other)
    }
}
