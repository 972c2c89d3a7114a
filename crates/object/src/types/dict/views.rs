//! The views of a dictionary's keys, values and items. Those of keys and items act as sets.

use super::iterators::{
    ItemIterator, KeyIterator, ReverseItemIterator, ReverseKeyIterator, ReverseValueIterator, ValueIterator,
};
use crate::prelude::*;
use crate::runtime::thread::ReprGuard;
use crate::types::mapping_proxy::MappingProxy;
use crate::types::set::{AnySet, Set};

fn repr(view: &Object) -> PyResult<Ref<Str>> {
    let Some(_guard) = ReprGuard::enter(view) else { return Ok(Str::new("...")) };
    Str::concat([&*view.class().name(), name!("("), &*view.to_list()?.repr()?, name!(")")])
}

fn is_set_view(object: &Object) -> bool {
    object.is_a::<DictKeys>() || object.is_a::<DictItems>()
}

/// Whether `container` holds any of the items, if `held`; or else whether it lacks any.
fn any_item(items: &Object, container: &Object, held: bool) -> PyResult<bool> {
    for item in items.iterate()? {
        if container.has_item(&*item?)? == held {
            return Ok(true);
        }
    }
    Ok(false)
}

fn compare(view: &Object, other: &Object, op: CompareOp) -> PyResult<Obj> {
    if !other.is_a::<AnySet>() && !is_set_view(other) {
        return Ok(not_implemented().to_obj());
    }
    let positive = if op == CompareOp::Ne { CompareOp::Eq } else { op };
    let (inner, outer) = if matches!(op, CompareOp::Gt | CompareOp::Ge) { (other, view) } else { (view, other) };
    let holds = positive.holds(view.length()?.cmp(&other.length()?)) && !any_item(inner, outer, false)?;
    Ok((holds != (op == CompareOp::Ne)).into_py())
}

fn is_disjoint(view: &Object, other: &Object) -> PyResult<bool> {
    if view.is(other) {
        return Ok(view.length()? == 0);
    }
    let walks_view = (other.is_a::<AnySet>() || is_set_view(other)) && other.length()? > view.length()?;
    Ok(!if walks_view { any_item(view, other, true)? } else { any_item(other, view, true)? })
}

/// An operand as a new set, after `update` has applied the other operand to it.
fn combine(left: &Object, right: &Object, update: fn(&AnySet, &Object) -> PyResult<()>) -> PyResult<Ref<Set>> {
    let keys = left.downcast::<DictKeys>().filter(|keys| keys.dict.is_exactly::<Dict>());
    let result = Set::from_iterable(keys.map_or(left, |keys| &keys.dict))?;
    update(&result, right)?;
    Ok(result)
}

fn intersection(left: &Object, right: &Object) -> PyResult<Ref<Set>> {
    let (mut view, mut other) = if is_set_view(left) { (left, right) } else { (right, left) };
    let is_larger = |other: &Object| Ok(other.length()? >= view.length()? + usize::from(is_set_view(other)));
    if (other.is_exactly::<Set>() || is_set_view(other)) && is_larger(other)? {
        (view, other) = (other, view);
    }
    let result = Set::new();
    other.for_each_item(|item| if view.has_item(&item)? { result.add(&item) } else { Ok(()) })?;
    Ok(result)
}

fn symmetric_difference(left: &Object, right: &Object) -> PyResult<Ref<Set>> {
    let (Some(left), Some(right)) = (left.downcast::<DictItems>(), right.downcast::<DictItems>()) else {
        return combine(left, right, AnySet::toggle_all);
    };
    // The items that both have are never hashed, so their values may be unhashable.
    let (unmatched, result) = (left.dict.copy()?, Set::new());
    for (hash, key, value) in right.dict.iter_hashed() {
        if unmatched.get_hashed(&key, hash)?.map_or(Ok(false), |ours| ours.equals(&value))? {
            unmatched.remove_hashed(&key, hash)?;
        } else {
            result.add(&(key, value).into_py())?;
        }
    }
    unmatched.iter().try_for_each(|item| result.add(&item.into_py()))?;
    Ok(result)
}

macro_rules! views {
    ($($class:ident $fields:ident $name:tt $export:tt $forward:ident $backward:ident;)*) => {$(
        #[pyclass(name = $name, gc, export = $export)]
        pub struct $class {
            pub dict: Ref<Dict>,
        }

        impl $class {
            #[inline]
            pub fn new(dict: &Dict) -> Ref<$class> {
                $fields { dict: dict.to_ref() }.alloc()
            }
        }

        #[pymethods(part = view)]
        impl $class {
            fn __len__(&self) -> usize {
                self.dict.len()
            }

            fn __iter__(&self) -> Ref<$forward> {
                $forward::new(&self.dict)
            }

            /// Iterate from the newest entry to the oldest.
            fn __reversed__(&self) -> Ref<$backward> {
                $backward::new(&self.dict)
            }

            fn __repr__(&self) -> PyResult<Ref<Str>> {
                repr(self)
            }

            /// A read-only proxy of the dictionary.
            #[getter]
            fn mapping(&self) -> Ref<MappingProxy> {
                MappingProxy::of(&self.dict)
            }
        }
    )*};
}

views! {
    DictKeys DictKeysFields "dict_keys" "PyDictKeys_Type" KeyIterator ReverseKeyIterator;
    DictValues DictValuesFields "dict_values" "PyDictValues_Type" ValueIterator ReverseValueIterator;
    DictItems DictItemsFields "dict_items" "PyDictItems_Type" ItemIterator ReverseItemIterator;
}

macro_rules! set_operations {
    ($($class:ident),*) => {$(
        #[pymethods(part = set)]
        impl $class {
            fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
                compare(self, other, op)
            }

            fn __and__(left: &Object, right: &Object) -> PyResult<Ref<Set>> {
                intersection(left, right)
            }

            fn __or__(left: &Object, right: &Object) -> PyResult<Ref<Set>> {
                combine(left, right, AnySet::update)
            }

            fn __sub__(left: &Object, right: &Object) -> PyResult<Ref<Set>> {
                combine(left, right, AnySet::discard_all)
            }

            fn __xor__(left: &Object, right: &Object) -> PyResult<Ref<Set>> {
                symmetric_difference(left, right)
            }

            /// Tell whether the view and the iterable have nothing in common.
            fn isdisjoint(&self, other: &Object) -> PyResult<bool> {
                is_disjoint(self, other)
            }
        }
    )*};
}

set_operations!(DictKeys, DictItems);

#[pymethods(with = [view, set])]
impl DictKeys {
    fn __contains__(&self, key: &Object) -> PyResult<bool> {
        self.dict.contains(key)
    }
}

#[pymethods(with = [view])]
impl DictValues {}

#[pymethods(with = [view, set])]
impl DictItems {
    fn __contains__(&self, item: &Object) -> PyResult<bool> {
        let Some([key, value]) = item.downcast::<Tuple>().map(Tuple::as_slice) else { return Ok(false) };
        self.dict.get(key)?.map_or(Ok(false), |found| found.equals(value))
    }
}
