//! `_weakref`.

use krait_object::prelude::*;
use krait_object::types::weakref::proxy::{CallableProxy, Proxy, new_proxy};
use krait_object::types::weakref::{WeakRef, references_to};

pub const MODULE: NativeModule = NativeModule {
    name: "_weakref",
    doc: "References that do not keep their object alive.",
    init: |module| {
        module.add("ref", WeakRef::BUILTIN)?;
        module.add_class::<WeakRef>()?;
        module.add_class::<Proxy>()?;
        module.add_class::<CallableProxy>()?;
        module.add_functions(Functions::FUNCTIONS)
    },
};

#[pyfunctions]
impl Functions {
    /// Make an object that stands in for another without keeping it alive.
    fn proxy(object: &Object, callback: Option<&Object>) -> PyResult<Obj> {
        new_proxy(object, callback)
    }

    /// Count the weak references and proxies to an object.
    fn getweakrefcount(object: &Object) -> usize {
        references_to(object).len()
    }

    /// List the weak references and proxies to an object.
    fn getweakrefs(object: &Object) -> Vec<Obj> {
        references_to(object)
    }

    /// Remove a dictionary's entry if its value is a dead weak reference.
    fn _remove_dead_weakref(dct: &Dict, key: &Object) -> PyResult<()> {
        let Some(value) = dct.get(key)? else { return Ok(()) };
        let reference = value.downcast::<WeakRef>().ok_or_else(|| error!(TypeError, "not a weakref"))?;
        if reference.upgrade().is_none() { dct.remove(key).map(drop) } else { Ok(()) }
    }
}
