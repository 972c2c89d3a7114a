//! Starting the interpreter, and shutting it down.

use std::hash::{BuildHasher, RandomState};

use krait_object::heap::collector::COLLECTOR;
use krait_object::prelude::*;
use krait_object::runtime::gil;
use krait_object::runtime::hooks::{Hooks, import_from};
use krait_object::types::weakref::WeakRef;

use crate::config::Config;
use crate::frame::Frame;
use crate::objects::traceback::Traceback;
use crate::state::{self, STATE, State};
use crate::{Function, import, marshal, pending, report, tier};

static HOOKS: Hooks = Hooks {
    import: import::import_module,
    check_signals: pending::check_signals,
    unraisable: report::unraisable,
    globals: || Frame::current().map(|frame| frame.globals().to_ref()),
    builtin: |name| {
        state::current_builtins()
            .get_item_opt(&Str::interned(name))?
            .ok_or_else(|| exc::AttributeError.raise_with(name))
    },
    audit: state::audit,
    type_changed: |class| _ = tier::compiler().inspect(|compiler| compiler.type_changed(class)),
    dict_changed: |dict, key| _ = tier::compiler().inspect(|compiler| compiler.dict_changed(dict, key)),
    function_type: Function::BUILTIN,
    traceback_type: Traceback::BUILTIN,
};

/// The key that CPython derives from `PYTHONHASHSEED`, so that a seed gives the same orders.
fn hash_key(seed: Option<u32>) -> [u64; 2] {
    let Some(mut state) = seed else { return [0u8, 1].map(|half| RandomState::new().hash_one(half)) };
    let mut next_byte = || {
        state = state.wrapping_mul(214_013).wrapping_add(2_531_011);
        if seed == Some(0) { 0 } else { (state >> 16) as u8 }
    };
    [(); 2].map(|()| u64::from_le_bytes([(); 8].map(|()| next_byte())))
}

/// Start the interpreter on this thread, once in a process, ready to run `__main__`.
pub fn start(config: Config) -> PyResult<()> {
    krait_object::boot(&HOOKS, hash_key(config.hash_seed));
    config.max_int_digits.inspect(|&digits| krait_object::types::int::MAX_STR_DIGITS.set(digits));
    krait_object::codecs::DEV_MODE.set(config.dev_mode);
    krait_object::types::bytes::WARN_OF_CONFUSION.set(config.bytes_warning > 0);
    let (sys, builtins) = (Module::new(name!("sys"))?, Module::new(name!("builtins"))?);
    let state = STATE.0.get_or_init(|| State {
        config,
        modules: Dict::new(),
        sys: sys.dict().to_ref(),
        builtins: builtins.dict().to_ref(),
        original_builtins: Dict::new(),
        importlib: Field::empty(),
        audit_hooks: List::new(),
    });
    let imp = Module::new(name!("_imp"))?;
    for (name, module) in [("sys", &sys), ("builtins", &builtins), ("_imp", &imp)] {
        state.modules.set_str(name, module)?;
        initialize_native(name, module)?;
    }
    state.original_builtins.merge_dict(&state.builtins)?;
    start_importlib(&sys, &imp)?;
    import("_signal")?;
    open_standard_streams()?;
    let main = Module::new(name!("__main__"))?;
    main.add("__builtins__", builtins)?;
    main.add("__loader__", import_from("_frozen_importlib", "BuiltinImporter")?)?;
    state.modules.set_str("__main__", main)?;
    if !state.config.warning_options.is_empty() {
        import("warnings")?;
    }
    if state.config.no_site { Ok(()) } else { import("site").map(drop) }
}

/// Fill a new module from the built-in one of that name.
pub fn initialize_native(name: &str, module: &Module) -> PyResult<()> {
    let native = state::config().native_modules.iter().find(|native| native.name == name);
    let native = native.ok_or_else(|| error!(ImportError, "no built-in module named {name}"))?;
    module.add("__doc__", native.doc)?;
    (native.init)(module)
}

fn start_importlib(sys: &Module, imp: &Module) -> PyResult<()> {
    let name = "_frozen_importlib";
    let frozen = state::config().frozen_modules.iter().find(|frozen| frozen.name == name);
    let code = marshal::loads(frozen.ok_or_else(|| error!(ImportError, "{name} is not built in"))?.marshalled, true)?;
    let importlib = Module::new(&Str::interned(name))?;
    importlib.add("__builtins__", state::builtins())?;
    importlib.add("__origname__", "importlib._bootstrap")?;
    state::modules().set_str(name, &importlib)?;
    crate::evaluate(code.extract()?, importlib.dict(), importlib.dict(), None)?;
    state::get().importlib.set(importlib.to_obj());
    importlib.call_method(name!("_install"), &[sys, imp])?;
    importlib.call_method(name!("_install_external_importers"), &[])?;
    let hooks = state::required_sys_attribute(name!("path_hooks"))?;
    hooks.call_method(name!("insert"), &[&0.into_py(), &*import_from("zipimport", "zipimporter")?]).map(drop)
}

/// `sys.stdin`, `sys.stdout` and `sys.stderr`: text over a buffer over the descriptor; `None` for one that is closed.
fn open_standard_streams() -> PyResult<()> {
    let (config, io) = (state::config(), import("_io")?);
    let open = io.getattr(name!("open"))?;
    state::builtins().set_str("open", &open)?;
    for (descriptor, name) in ["stdin", "stdout", "stderr"].into_iter().enumerate() {
        let (is_output, is_stderr) = (descriptor > 0, descriptor == 2);
        let is_direct = config.unbuffered && is_output;
        let arguments =
            (descriptor, if is_output { "wb" } else { "rb" }, if is_direct { 0 } else { -1 }).into_py().to_tuple()?;
        let buffer = open
            .call_with_keywords(arguments.as_slice(), &[(name!("closefd"), Bool::of(false))])
            .catching(exc::OSError)?;
        let stream = buffer.map(|buffer| {
            let raw = if is_direct { buffer.clone() } else { buffer.getattr(name!("raw"))? };
            raw.setattr(name!("name"), &format!("<{name}>").into_py())?;
            let by_line = !config.unbuffered && (is_stderr || raw.call_method(name!("isatty"), &[])?.is_true()?);
            let errors =
                if is_stderr { "backslashreplace" } else { config.stdio_errors.as_deref().unwrap_or("strict") };
            let arguments =
                (buffer, config.stdio_encoding.as_deref().unwrap_or("utf-8"), errors, "\n", by_line, config.unbuffered);
            let stream = io.call_method(name!("TextIOWrapper"), arguments.into_py().to_tuple()?.as_slice())?;
            stream.setattr(name!("mode"), if is_output { name!("w") } else { name!("r") }).map(|()| stream)
        });
        let stream = stream.transpose()?.into_py();
        state::set_sys_attribute(name, &stream)?;
        state::set_sys_attribute(&format!("__{name}__"), stream)?;
    }
    Ok(())
}

fn flush(stream: &Str) -> PyResult<()> {
    let Some(stream) = state::sys_attribute(stream).filter(|stream| !stream.is_none()) else { return Ok(()) };
    let is_closed = stream.getattr(name!("closed")).and_then(|closed| closed.is_true()).ignoring_errors();
    if is_closed == Some(true) { Ok(()) } else { stream.call_method(name!("flush"), &[]).map(drop) }
}

/// Flush one of `sys`'s streams; false if that fails.
pub fn flush_quietly(stream: &Str) -> bool {
    flush(stream).ignoring_errors().is_some()
}

/// False if either fails.
fn flush_standard_streams() -> bool {
    let output = flush(name!("stdout"))
        .map_err(|raised| raised.report(|| Ok("Exception ignored while flushing sys.stdout".to_owned())));
    flush_quietly(name!("stderr")) && output.is_ok()
}

/// Wait for threads, run exit functions and finalisers, and flush; false if output was lost.
pub fn shut_down() -> bool {
    for (module, function, doing) in
        [("threading", "_shutdown", "on threading shutdown"), ("atexit", "_run_exitfuncs", "at exit")]
    {
        if let Some(module) = state::modules().get_str(&Str::interned(module))
            && let Err(raised) = module.call_method(&Str::interned(function), &[])
        {
            raised.report(|| Ok(format!("Exception ignored {doing}")));
        }
    }
    gil::begin_finalizing();
    let is_flushed = flush_standard_streams();
    release_modules();
    is_flushed && flush_standard_streams()
}

/// Let go of every module, so that the objects that they hold are finalised.
fn release_modules() {
    state::builtins().set_str("_", ()).ignoring_errors();
    let unset = [
        "path",
        "argv",
        "last_exc",
        "last_type",
        "last_value",
        "last_traceback",
        "path_hooks",
        "path_importer_cache",
        "meta_path",
    ];
    unset.into_iter().for_each(|name| _ = state::set_sys_attribute(name, ()).ignoring_errors());
    for name in ["stdin", "stdout", "stderr"] {
        state::set_sys_attribute(name, state::sys_attribute(&Str::interned(&format!("__{name}__")))).ignoring_errors();
    }
    // Native modules stay, since the runtime imports them while it finalises.
    let is_native = |name: &Object| {
        name.downcast::<Str>()
            .is_some_and(|name| state::config().native_modules.iter().any(|native| name == native.name))
    };
    let entries: Vec<(Obj, Obj)> = state::modules().iter().filter(|(name, _)| !is_native(name)).collect();
    let mut survivors = Vec::new();
    for (name, module) in entries {
        survivors.extend(WeakRef::new(&module, None).ignoring_errors());
        state::modules().remove(&name).ignoring_errors();
    }
    COLLECTOR.finalize_garbage();
    // What is left is held by a native module or another thread. Importlib stays, for `repr` and error messages.
    let is_spared = |module: &Obj| state::get().importlib.holds(module);
    for module in survivors.iter().rev().filter_map(|survivor| survivor.upgrade()).filter(|module| !is_spared(module)) {
        let Some(names) = module.downcast::<Module>().map(Module::dict) else { continue };
        let entries =
            names.iter().filter(|(name, _)| name.downcast::<Str>().is_some_and(|name| *name != *"__builtins__"));
        entries.for_each(|(name, _)| _ = names.set(&name, none()).ignoring_errors());
    }
}
