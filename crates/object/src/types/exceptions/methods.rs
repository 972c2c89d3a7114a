//! The methods of `BaseException`.

use crate::prelude::*;

#[pymethods]
impl BaseException {}

#[pymethods]
impl super::StopIteration {}

#[pymethods]
impl super::AttributeError {}
