//! The methods of `dict`.

use crate::prelude::*;

#[pymethods]
impl Dict {}
