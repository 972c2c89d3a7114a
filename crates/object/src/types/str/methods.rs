//! The methods of `str`.

use crate::prelude::*;

#[pymethods]
impl Str {}
