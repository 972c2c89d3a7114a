//! `_warnings`: how the runtime issues a warning. The filters, and all else, are the library's.

use krait_object::prelude::*;
use krait_object::runtime::gil;
use krait_object::runtime::hooks::import_from;

pub const MODULE: NativeModule = NativeModule {
    name: "_warnings",
    doc: "The runtime's way in to the warnings module.",
    init: |module| module.add_functions(Functions::FUNCTIONS),
};

/// Native functions have no frame, so `stacklevel` counts the same from in here.
fn forward(function: &str, args: Args) -> PyResult<Obj> {
    // Nothing can be imported during shutdown.
    if gil::is_finalizing() { Ok(().into_py()) } else { import_from("warnings", function)?.call_with(args) }
}

#[pyfunctions]
impl Functions {
    /// Issue a warning, or ignore or raise it, as the filters say.
    fn warn(args: Args) -> PyResult<Obj> {
        forward("warn", args)
    }

    /// Issue a warning about a given place.
    fn warn_explicit(args: Args) -> PyResult<Obj> {
        forward("warn_explicit", args)
    }
}
