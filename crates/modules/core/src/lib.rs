//! The native modules that belong to the interpreter itself.

mod abc;
mod atexit;
mod builtins;
pub mod context;
mod gc;
mod imp;
mod marshal;
mod sys;
mod type_names;
mod warnings;
mod weakref;

use krait_object::NativeModule;

pub const MODULES: &[NativeModule] = &[
    abc::MODULE,
    atexit::MODULE,
    builtins::MODULE,
    context::MODULE,
    gc::MODULE,
    imp::MODULE,
    marshal::MODULE,
    sys::MODULE,
    type_names::TYPES,
    type_names::TYPING,
    warnings::MODULE,
    weakref::MODULE,
];
