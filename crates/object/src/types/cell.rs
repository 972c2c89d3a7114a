//! `cell`: a variable that closures share.

use crate::prelude::*;

/// A variable shared between scopes, holding the contents if they are given.
#[pyclass(name = "cell", doc, gc, export = "PyCell_Type")]
pub struct CellObject {
    pub content: Field,
}

impl CellObject {
    pub const CONTENT_OFFSET: usize = std::mem::offset_of!(CellObject, content);

    #[inline]
    pub fn new(content: Option<Obj>) -> Ref<CellObject> {
        CellObjectFields { content: Field::new(content) }.alloc()
    }
}

#[pymethods]
impl CellObject {
    fn __new__(_class: &Type, contents: Option<Obj>) -> Ref<CellObject> {
        CellObject::new(contents)
    }

    fn __repr__(&self) -> String {
        match self.content.get() {
            Some(content) => {
                format!("<cell at {:#x}: {} object at {:#x}>", self.id(), content.type_name(), content.id())
            }
            None => format!("<cell at {:#x}: empty>", self.id()),
        }
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.downcast::<CellObject>() else { return Ok(not_implemented().to_obj()) };
        match (self.content.get(), other.content.get()) {
            (Some(left), Some(right)) => left.compare(&right, op),
            (left, right) => Ok(op.holds(left.is_some().cmp(&right.is_some())).into_py()),
        }
    }

    #[getter]
    fn cell_contents(&self) -> PyResult<Obj> {
        self.content.get().ok_or_else(|| error!(ValueError, "Cell is empty"))
    }

    #[setter]
    fn set_cell_contents(&self, content: Option<Obj>) {
        self.content.set(content);
    }
}
