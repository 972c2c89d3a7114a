//! `object`'s part in pickling and copying.

use crate::prelude::*;

pub(crate) fn reduce_preferring_override(object: &Object, protocol: i32) -> PyResult<Obj> {
    reduce(object, protocol)
}

pub(crate) fn reduce(_object: &Object, _protocol: i32) -> PyResult<Obj> {
    raise!(NotImplementedError, "object.__reduce__")
}

pub(crate) fn default_state(_object: &Object, _required: bool) -> PyResult<Obj> {
    raise!(NotImplementedError, "object.__getstate__")
}
