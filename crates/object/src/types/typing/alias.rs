//! `TypeAliasType`: what a `type` statement makes.

use super::parameters::check_parameters;
use super::{Lazy, unpack_variadics};
use crate::prelude::*;
use crate::runtime::hooks::calling_module;
use crate::types::{generic_alias, union};

/// A name for a type, which is evaluated only when it is wanted.
#[pyclass(name = "typing.TypeAliasType", doc, gc)]
pub struct TypeAlias {
    #[get("__name__")]
    name: Ref<Str>,
    #[get("__type_params__")]
    parameters: Ref<Tuple>,
    value: Lazy,
    #[get("__module__")]
    module: Field,
}

/// From the compiler's tuple: the name, the type parameters or `None`, and the function that gives the value.
pub fn type_alias(parts: &Object) -> PyResult<Obj> {
    let [name, parameters, evaluator] = parts.extract::<&Tuple>()?.as_slice() else {
        raise!(SystemError, "malformed type alias")
    };
    let parameters = parameters.downcast().map_or_else(Tuple::empty, Tuple::to_ref);
    let module = Field::new(evaluator.getattr(name!("__module__"))?);
    Ok(TypeAliasFields { name: name.extract()?, parameters, value: Lazy::deferred(Some(evaluator)), module }
        .alloc()
        .into_obj())
}

#[pymethods]
impl TypeAlias {
    #[sig(name, value, *, type_params = _)]
    fn __new__(_class: &Type, name: Ref<Str>, value: Obj, parameters: Option<&Object>) -> PyResult<Ref<TypeAlias>> {
        let parameters = parameters.map_or(Some(Tuple::empty()), |parameters| parameters.downcast().map(Tuple::to_ref));
        let parameters = parameters.ok_or_else(|| error!(TypeError, "type_params must be a tuple"))?;
        check_parameters(&parameters)?;
        Ok(TypeAliasFields { name, parameters, value: Lazy::ready(Some(value)), module: Field::new(calling_module()) }
            .alloc())
    }

    fn __repr__(&self) -> &Str {
        &self.name
    }

    fn __reduce__(&self) -> &Str {
        &self.name
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        union::union_of(left, right)
    }

    fn __getitem__(&self, arguments: &Object) -> PyResult<Obj> {
        if self.parameters.is_empty() {
            raise!(TypeError, "Only generic type aliases are subscriptable");
        }
        generic_alias::alias(self, arguments)
    }

    fn __iter__(&self) -> PyResult<Obj> {
        (crate::runtime::hooks::import_from("typing", "Unpack")?.get_item(self)?,).into_py().iterator()
    }

    #[getter]
    fn __parameters__(&self) -> PyResult<Ref<Tuple>> {
        unpack_variadics(&self.parameters)
    }

    #[getter]
    fn __value__(&self) -> PyResult<Option<Obj>> {
        self.value.get()
    }

    #[getter]
    fn evaluate_value(&self) -> Option<Obj> {
        self.value.evaluator()
    }
}
