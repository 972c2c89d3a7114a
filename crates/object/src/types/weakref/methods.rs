//! The methods of `weakref.ref`.

use super::WeakRef;
use crate::prelude::*;

#[pymethods]
impl WeakRef {
    /// Keywords are left for a subclass's `__init__`.
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<WeakRef>> {
        let arguments = Args::new(args.positional()).between("__new__", 1, 2)?;
        WeakRef::new_as(class, arguments[0], arguments.get(1).copied())
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        args.without_keywords("ref")?;
        args.between("__init__", 1, 2).map(drop)
    }

    fn __call__(&self, args: Args) -> PyResult<Option<Obj>> {
        args.between("weakref", 0, 0).map(|_| self.upgrade())
    }

    fn __hash__(&self) -> PyResult<isize> {
        if self.hash.get() == -1 {
            self.hash.set(self.upgrade().ok_or_else(|| error!(TypeError, "weak object has gone away"))?.hash()?);
        }
        Ok(self.hash.get())
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let other = other.downcast::<WeakRef>().filter(|_| op.is_equality());
        match self.upgrade().zip(other.and_then(WeakRef::upgrade)) {
            Some((left, right)) => left.compare(&right, op),
            None => Ok(op.by_equality(other.map(|other| self.is(other)))),
        }
    }

    fn __repr__(&self) -> PyResult<String> {
        let Some(referent) = self.upgrade() else { return Ok(format!("<weakref at {:#x}; dead>", self.id())) };
        let name = referent.lookup_special(name!("__name__"))?.and_then(|name| name.downcast_into::<Str>().ok());
        let name = name.map(|name| format!(" ({name})")).unwrap_or_default();
        Ok(format!(
            "<weakref at {:#x}; to '{}' at {:#x}{name}>",
            self.id(),
            referent.class().dotted_name(),
            referent.id()
        ))
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
        crate::types::generic_alias::alias(class, item)
    }
}
