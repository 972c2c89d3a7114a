//! The buffer protocol.

use crate::class::slots::{GetBufferFn, RawBuffer};
use crate::prelude::*;

/// The slot of a class that defines `__buffer__`.
pub(crate) extern "C" fn get_from_method(_this: &Object, _view: &mut RawBuffer, _flags: i32) -> i32 {
    crate::native::status::<()>(Err(error!(NotImplementedError, "__buffer__")))
}

/// The slot of a class that defines `__release_buffer__`.
pub(crate) extern "C" fn release_by_method(_this: &Object, _view: &mut RawBuffer) {}

/// `this.__buffer__(flags)` for a native exporter.
///
/// # Safety
/// `get` must be the slot of one of `this`'s types.
pub(crate) unsafe fn get_as_method(_this: &Object, _get: GetBufferFn, _flags: &Object) -> PyResult<Obj> {
    raise!(NotImplementedError, "__buffer__")
}

/// `this.__release_buffer__(view)` for a native exporter.
pub(crate) fn release_as_method(_this: &Object, _view: &Object) -> PyResult<Obj> {
    raise!(NotImplementedError, "__release_buffer__")
}
