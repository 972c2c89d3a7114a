//! The methods of `bytes`.

use crate::prelude::*;

#[pymethods]
impl Bytes {}
