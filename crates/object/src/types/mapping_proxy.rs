//! `mappingproxy`.

use super::generic_alias::alias;
use crate::prelude::*;
use crate::runtime::thread::check_stack;

/// A read-only view of a mapping.
#[pyclass(name = "mappingproxy", doc, gc, export = "PyDictProxy_Type", flags = flags::MAPPING)]
pub struct MappingProxy {
    mapping: Obj,
}

impl MappingProxy {
    pub fn of(mapping: &Object) -> Ref<MappingProxy> {
        MappingProxyFields { mapping: mapping.to_obj() }.alloc()
    }

    /// The mapping, if the stack has room to call it: proxies nest to any depth.
    fn inner(&self) -> PyResult<&Object> {
        check_stack("").map(|()| &*self.mapping)
    }
}

fn unwrapped(operand: &Object) -> PyResult<&Object> {
    operand.downcast().map_or(Ok(operand), MappingProxy::inner)
}

#[pymethods]
impl MappingProxy {
    #[sig(mapping)]
    fn __new__(_class: &Type, mapping: &Object) -> PyResult<Ref<MappingProxy>> {
        if !mapping.is_mapping() || mapping.is_a::<List>() || mapping.is_a::<Tuple>() {
            raise!(TypeError, "mappingproxy() argument must be a mapping, not {}", mapping.type_name());
        }
        Ok(MappingProxy::of(mapping))
    }

    fn __len__(&self) -> PyResult<usize> {
        self.inner()?.length()
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        self.inner()?.get_item(key)
    }

    fn __contains__(&self, key: &Object) -> PyResult<bool> {
        self.inner()?.has_item(key)
    }

    fn __iter__(&self) -> PyResult<Obj> {
        self.inner()?.iterator()
    }

    fn __hash__(&self) -> PyResult<isize> {
        self.inner()?.hash()
    }

    fn __str__(&self) -> PyResult<Ref<Str>> {
        self.inner()?.str()
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        Str::concat([name!("mappingproxy("), &*self.inner()?.repr()?, name!(")")])
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        self.mapping.compare(other, op)
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        unwrapped(left)?.binary(BinaryOp::Or, unwrapped(right)?)
    }

    fn __ior__(&self, _other: &Object) -> PyResult<Obj> {
        raise!(TypeError, "'|=' is not supported by mappingproxy; use '|' instead")
    }

    /// Give the key's value, or the default if it has none.
    #[sig(key, default=None, /)]
    fn get(&self, key: &Object, default: Option<&Object>) -> PyResult<Obj> {
        self.inner()?.call_method(name!("get"), &[key, default.unwrap_or(none())])
    }

    /// Give a view of the keys.
    fn keys(&self) -> PyResult<Obj> {
        self.inner()?.call_method(name!("keys"), &[])
    }

    /// Give a view of the values.
    fn values(&self) -> PyResult<Obj> {
        self.inner()?.call_method(name!("values"), &[])
    }

    /// Give a view of the pairs of key and value.
    fn items(&self) -> PyResult<Obj> {
        self.inner()?.call_method(name!("items"), &[])
    }

    /// Give a shallow copy of the mapping.
    fn copy(&self) -> PyResult<Obj> {
        self.inner()?.call_method(name!("copy"), &[])
    }

    /// Iterate over the keys, last first.
    fn __reversed__(&self) -> PyResult<Obj> {
        self.inner()?.call_method(name!("__reversed__"), &[])
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
        alias(class, arguments)
    }
}
