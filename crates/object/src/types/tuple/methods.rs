//! The methods of `tuple`.

use crate::prelude::*;

#[pymethods]
impl Tuple {}
