//! `staticmethod`, `classmethod` and `property`.

use crate::prelude::*;

#[pyclass(name = "staticmethod", subclassable, gc, export = "PyStaticMethod_Type")]
pub struct StaticMethod {
    pub callable: Field,
    #[dict]
    dict: Field<Dict>,
}

impl StaticMethod {
    /// One that does not copy its function's attributes.
    pub fn bare(callable: Obj) -> Ref<StaticMethod> {
        StaticMethodFields { callable: Field::new(callable), dict: Field::empty() }.alloc()
    }
}

#[pymethods]
impl StaticMethod {}

#[pyclass(name = "classmethod", subclassable, gc, export = "PyClassMethod_Type")]
pub struct ClassMethod {
    pub callable: Field,
    #[dict]
    dict: Field<Dict>,
}

#[pymethods]
impl ClassMethod {}

#[pyclass(name = "property", subclassable, gc, export = "PyProperty_Type")]
pub struct Property {
    #[get]
    pub fget: Field,
}

#[pymethods]
impl Property {}
