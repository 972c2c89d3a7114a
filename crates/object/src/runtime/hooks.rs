//! The few things that objects need from the interpreter above them.

use std::cell::Cell;

use crate::{BaseException, Builtin, Dict, Global, IntoPy, Obj, Object, PyResult, Ref, Type};

pub struct Hooks {
    pub import: fn(&str) -> PyResult<Obj>,
    pub check_signals: fn() -> PyResult<()>,
    /// Report an exception that has nowhere to go, with a message and perhaps the object concerned.
    pub unraisable: fn(&BaseException, Option<&str>, Option<&Object>),
    /// The globals of the innermost Python frame.
    pub globals: fn() -> Option<Ref<Dict>>,
    /// A name from the innermost Python frame's built-ins.
    pub builtin: fn(&str) -> PyResult<Obj>,
    pub audit: fn(&str, &[&Object]) -> PyResult<()>,
    /// A watched type is about to change or be freed. It is no longer watched. Must run no Python code.
    pub type_changed: fn(&Type),
    /// A watched dictionary is about to change under one key, or any. Must run no Python code.
    pub dict_changed: fn(&Dict, Option<&Object>),
    pub function_type: Builtin,
    pub traceback_type: Builtin,
}

static HOOKS: Global<Cell<Option<&'static Hooks>>> = Global(Cell::new(None));

pub(crate) fn install(hooks: &'static Hooks) {
    HOOKS.set(Some(hooks));
}

pub fn hooks() -> &'static Hooks {
    HOOKS.get().expect("the object system has been booted")
}

/// Import a module by its full name, and return that module.
pub fn import(name: &str) -> PyResult<Obj> {
    (hooks().import)(name)
}

/// `from module import name`.
pub fn import_from(module: &str, name: &str) -> PyResult<Obj> {
    import(module)?.getattr(&crate::Str::interned(name))
}

/// Run the handlers of any signals that have arrived. Long native loops and interrupted system calls call this.
#[inline]
pub fn check_signals() -> PyResult<()> {
    if super::pending::any() { (hooks().check_signals)() } else { Ok(()) }
}

/// A function or type from `builtins`, as `__reduce__` methods name them.
pub fn builtin(name: &str) -> PyResult<Obj> {
    (hooks().builtin)(name)
}

/// Raise an auditing event.
pub fn audit(event: &str, arguments: &[&Object]) -> PyResult<()> {
    (hooks().audit)(event, arguments)
}

/// The `__name__` of the module whose code is running.
pub fn calling_module() -> Option<Obj> {
    (hooks().globals)()?.get_str(name!("__name__"))
}

/// Issue a warning, attributed to the innermost Python frame.
pub fn warn(category: Builtin, message: &str) -> PyResult<()> {
    warn_at(category, message, 1, None)
}

/// Issue a warning, attributed to the frame `stack_level` calls out, about the object `source`.
pub fn warn_at(category: Builtin, message: &str, stack_level: isize, source: Option<&Object>) -> PyResult<()> {
    let arguments: [&Object; 4] =
        [&message.into_py(), category.get(), &stack_level.into_py(), source.unwrap_or(crate::none())];
    import("_warnings")?.call_method(name!("warn"), &arguments).map(drop)
}
