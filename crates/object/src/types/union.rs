//! `typing.Union`.

use crate::prelude::*;

/// `left | right` for types.
pub fn union_of(_left: &Object, _right: &Object) -> PyResult<Obj> {
    raise!(NotImplementedError, "unions of types")
}

/// The members of a union; `None` for anything else.
pub fn members_of(_object: &Object) -> Option<Ref<Tuple>> {
    None
}
