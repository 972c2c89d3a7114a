//! `None`, `NotImplemented` and `Ellipsis`.

use crate::prelude::*;

pub(super) const TYPES: [Builtin; 3] = [NoneType::BUILTIN, NotImplementedType::BUILTIN, EllipsisType::BUILTIN];

#[unsafe(export_name = "_Py_NoneStruct")]
static NONE: Global<Object> = Global(Object::immortal(NoneType::BUILTIN));
#[unsafe(export_name = "_Py_NotImplementedStruct")]
static NOT_IMPLEMENTED: Global<Object> = Global(Object::immortal(NotImplementedType::BUILTIN));
#[unsafe(export_name = "_Py_EllipsisObject")]
static ELLIPSIS: Global<Object> = Global(Object::immortal(EllipsisType::BUILTIN));

#[inline(always)]
pub fn none() -> &'static Object {
    &NONE
}

#[inline(always)]
pub fn not_implemented() -> &'static Object {
    &NOT_IMPLEMENTED
}

#[inline(always)]
pub fn ellipsis() -> &'static Object {
    &ELLIPSIS
}

impl Object {
    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.is(none())
    }

    #[inline(always)]
    pub fn is_not_implemented(&self) -> bool {
        self.is(not_implemented())
    }
}

fn the_instance(name: &str, instance: &'static Object, args: Args) -> PyResult<&'static Object> {
    if !args.values().is_empty() {
        raise!(TypeError, "{name} takes no arguments");
    }
    Ok(instance)
}

/// The type of None.
#[pyclass(name = "NoneType", doc, export = "_PyNone_Type")]
pub struct NoneType {}

#[pymethods]
impl NoneType {
    fn __new__(_class: &Type, args: Args) -> PyResult<&'static Object> {
        the_instance("NoneType", none(), args)
    }

    fn __repr__(&self) -> &'static Str {
        name!("None")
    }

    fn __bool__(&self) -> bool {
        false
    }

    /// Constant, so that sets that hold `None` have the same order in every run.
    fn __hash__(&self) -> isize {
        0xfca8_6420
    }
}

/// The type of NotImplemented.
#[pyclass(name = "NotImplementedType", doc, export = "_PyNotImplemented_Type")]
pub struct NotImplementedType {}

#[pymethods]
impl NotImplementedType {
    fn __new__(_class: &Type, args: Args) -> PyResult<&'static Object> {
        the_instance("NotImplementedType", not_implemented(), args)
    }

    fn __repr__(&self) -> &'static str {
        "NotImplemented"
    }

    fn __reduce__(&self) -> &'static str {
        self.__repr__()
    }

    fn __bool__(&self) -> PyResult<bool> {
        raise!(TypeError, "NotImplemented should not be used in a boolean context")
    }
}

/// The type of Ellipsis.
#[pyclass(name = "ellipsis", doc, export = "PyEllipsis_Type")]
pub struct EllipsisType {}

#[pymethods]
impl EllipsisType {
    fn __new__(_class: &Type, args: Args) -> PyResult<&'static Object> {
        the_instance("EllipsisType", ellipsis(), args)
    }

    fn __repr__(&self) -> &'static str {
        "Ellipsis"
    }

    fn __reduce__(&self) -> &'static str {
        self.__repr__()
    }
}
