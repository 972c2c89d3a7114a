//! `sys`.

mod execution;
mod facts;
mod hooks;
mod monitoring;

use krait_object::prelude::*;

pub(crate) use facts::MULTIARCH;

pub const MODULE: NativeModule = NativeModule { name: "sys", doc: "The interpreter's state and settings.", init };

fn init(module: &Module) -> PyResult<()> {
    facts::add_to(module)?;
    module.add_functions(execution::Functions::FUNCTIONS)?;
    module.add_functions(hooks::Functions::FUNCTIONS)?;
    for hook in ["displayhook", "excepthook", "breakpointhook", "unraisablehook"] {
        module.add(&format!("__{hook}__"), module.getattr(&Str::interned(hook))?)?;
    }
    let jit = Module::new(name!("sys._jit"))?;
    jit.add_functions(execution::Jit::FUNCTIONS)?;
    module.add("monitoring", monitoring::module()?)?;
    module.add("_jit", jit)
}
