//! The native modules that compute on data: containers, iteration, arithmetic and regular expressions.

/// Declare the part `iterator` of each type's methods: an `__iter__` that returns the object itself.
macro_rules! iterate_over_themselves {
    ($($class:ident),*) => {$(
        #[pymethods(part = iterator)]
        impl $class {
            fn __iter__(&self) -> Obj {
                self.to_obj()
            }
        }
    )*};
}

/// Declare the part `generic` of each type's methods, which lets the type be subscripted.
macro_rules! take_type_arguments {
    ($($class:ident),*) => {$(
        #[pymethods(part = generic)]
        impl $class {
            #[classmethod]
            fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
                krait_object::types::generic_alias::alias(class, arguments)
            }
        }
    )*};
}

mod bisect;
mod cmath;
mod collections;
mod csv;
mod functools;
mod heapq;
mod itertools;
mod json;
mod math;
mod operator;
mod sre;

use krait_object::NativeModule;

pub const MODULES: &[NativeModule] = &[
    bisect::MODULE,
    cmath::MODULE,
    collections::MODULE,
    csv::MODULE,
    functools::MODULE,
    heapq::MODULE,
    itertools::MODULE,
    json::MODULE,
    math::MODULE,
    operator::MODULE,
    sre::MODULE,
];
