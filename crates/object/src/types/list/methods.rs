//! The methods of `list`.

use crate::prelude::*;

#[pymethods]
impl List {}
