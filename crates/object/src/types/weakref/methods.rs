//! The methods of `weakref`.

use crate::prelude::*;

#[pymethods]
impl super::WeakRef {}

/// A weak reference or a proxy, as the layout that they share.
pub(super) fn as_reference(object: &Object) -> Option<&super::WeakRef> {
    object.downcast()
}
