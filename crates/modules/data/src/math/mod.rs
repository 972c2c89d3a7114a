//! `math`.

mod integers;
mod real;
mod sums;

use std::f64::consts;

use krait_object::prelude::*;

pub const MODULE: NativeModule = NativeModule { name: "math", doc: "Mathematical functions of real numbers.", init };

fn init(module: &Module) -> PyResult<()> {
    for functions in
        [real::Unary::FUNCTIONS, real::Real::FUNCTIONS, integers::Integers::FUNCTIONS, sums::Sums::FUNCTIONS]
    {
        module.add_functions(functions)?;
    }
    let constants =
        [("pi", consts::PI), ("e", consts::E), ("tau", consts::TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)];
    constants.into_iter().try_for_each(|(name, value)| module.add(name, value))
}
