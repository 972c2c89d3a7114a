//! What the whole interpreter shares: its configuration, and the modules that everything else hangs from.

use std::cell::OnceCell;

use krait_object::prelude::*;

use crate::config::Config;
use crate::frame::Frame;

pub(crate) struct State {
    pub config: Config,
    /// The original `sys.modules`, and the dictionaries of `sys` and `builtins`.
    pub modules: Ref<Dict>,
    pub sys: Ref<Dict>,
    pub builtins: Ref<Dict>,
    /// `builtins` as it was before any program could change it.
    pub original_builtins: Ref<Dict>,
    /// `importlib._bootstrap`.
    pub importlib: Field,
    pub audit_hooks: Ref<List>,
}

pub(crate) static STATE: Global<OnceCell<State>> = Global(OnceCell::new());

pub(crate) fn get() -> &'static State {
    STATE.0.get().expect("the interpreter has been started")
}

pub fn config() -> &'static Config {
    &get().config
}

pub fn modules() -> &'static Dict {
    &get().modules
}

/// The dictionary of `builtins`.
pub fn builtins() -> &'static Dict {
    &get().builtins
}

/// The built-in names that the running code sees.
pub fn current_builtins() -> Obj {
    Frame::current().map_or(builtins().as_object(), Frame::builtins).to_obj()
}

pub fn original_builtin(name: &Str) -> Option<&'static Object> {
    get().original_builtins.get_str(name).map(|builtin| builtin.make_immortal())
}

pub fn sys_attribute(name: &Str) -> Option<Obj> {
    get().sys.get_str(name)
}

pub fn required_sys_attribute(name: &Str) -> PyResult<Obj> {
    sys_attribute(name).ok_or_else(|| error!(RuntimeError, "lost sys.{name}"))
}

pub fn set_sys_attribute(name: &str, value: impl IntoPy) -> PyResult<()> {
    get().sys.set_str(name, value)
}

pub fn add_audit_hook(hook: &Object) -> PyResult<()> {
    get().audit_hooks.push(hook)
}

/// Raise an auditing event.
pub fn audit(event: &str, arguments: &[&Object]) -> PyResult<()> {
    let Some(state) = STATE.0.get().filter(|state| !state.audit_hooks.is_empty()) else { return Ok(()) };
    let (event, arguments) = (Str::new(event), Tuple::from_slice(arguments));
    state.audit_hooks.items().try_for_each(|hook| hook.call(&[&event, &arguments]).map(drop))
}
