//! The methods of `int`.

use crate::prelude::*;

#[pymethods]
impl Int {}

#[pymethods]
impl Bool {}
