//! `mappingproxy`.

use crate::prelude::*;

#[pyclass(name = "mappingproxy", gc, export = "PyDictProxy_Type")]
pub struct MappingProxy {
    mapping: Obj,
}

impl MappingProxy {
    pub fn of(mapping: &Object) -> Ref<MappingProxy> {
        MappingProxyFields { mapping: mapping.to_obj() }.alloc()
    }
}

#[pymethods]
impl MappingProxy {}
