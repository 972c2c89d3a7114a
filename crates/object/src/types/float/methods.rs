//! The methods of `float`.

use crate::prelude::*;

#[pymethods]
impl Float {}
