//! `types.GenericAlias`.

use crate::prelude::*;

/// `origin[arguments]`: the usual body of a `__class_getitem__`.
pub fn alias(_origin: &Object, _arguments: &Object) -> PyResult<Obj> {
    raise!(NotImplementedError, "generic aliases")
}
