//! The methods of `bytearray`.

use crate::prelude::*;

#[pymethods]
impl ByteArray {}
