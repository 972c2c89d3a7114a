//! `sys.monitoring`: the events' names and the register of tools. No event can be switched on yet.

use krait_object::prelude::*;
use krait_object::types::namespace::Namespace;

const TOOLS: i64 = 6;

/// In the order of their bits.
const EVENTS: [&str; 19] = [
    "PY_START",
    "PY_RESUME",
    "PY_RETURN",
    "PY_YIELD",
    "CALL",
    "LINE",
    "INSTRUCTION",
    "JUMP",
    "BRANCH_LEFT",
    "BRANCH_RIGHT",
    "STOP_ITERATION",
    "RAISE",
    "EXCEPTION_HANDLED",
    "PY_UNWIND",
    "PY_THROW",
    "RERAISE",
    "C_RETURN",
    "C_RAISE",
    "BRANCH",
];

/// The name of each tool in use, by its number.
static NAMES: Global<Field<Dict>> = Global(Field::empty());

fn names() -> Ref<Dict> {
    NAMES.get().unwrap_or_else(|| {
        let names = Dict::new();
        NAMES.set(Some(names.clone()));
        names
    })
}

fn tool_key(tool: i64) -> PyResult<Obj> {
    if !(0..TOOLS).contains(&tool) {
        raise!(ValueError, "invalid tool {tool} (must be between 0 and 5)");
    }
    Ok(tool.into_py())
}

fn refuse_events(tool: i64, events: i64) -> PyResult<()> {
    if names().get(&*tool_key(tool)?)?.is_none() {
        raise!(ValueError, "tool {tool} is not in use");
    }
    if events != 0 {
        raise!(NotImplementedError, "sys.monitoring events are not implemented in Krait yet");
    }
    Ok(())
}

#[pyfunctions]
impl Functions {
    /// Claim a tool's number.
    fn use_tool_id(tool_id: i64, name: &Object) -> PyResult<()> {
        let key = tool_key(tool_id)?;
        if !name.is_a::<Str>() {
            raise!(ValueError, "tool name must be a str");
        }
        if names().get(&key)?.is_some() {
            raise!(ValueError, "tool {tool_id} is already in use");
        }
        names().set(&key, name)
    }

    /// Give up a tool's number.
    fn free_tool_id(tool_id: i64) -> PyResult<()> {
        names().call_method(name!("pop"), &[&*tool_key(tool_id)?, none()]).map(drop)
    }

    /// Give the name of the tool that has this number, or None.
    fn get_tool(tool_id: i64) -> PyResult<Option<Obj>> {
        names().get(&*tool_key(tool_id)?)
    }

    /// Give the events that a tool has switched on.
    fn get_events(tool_id: i64) -> PyResult<i64> {
        tool_key(tool_id).map(|_| 0)
    }

    /// Switch on events for a tool.
    fn set_events(tool_id: i64, event_set: i64) -> PyResult<()> {
        refuse_events(tool_id, event_set)
    }

    /// Switch on events for a tool in one code object.
    fn set_local_events(tool_id: i64, _code: &Object, event_set: i64) -> PyResult<()> {
        refuse_events(tool_id, event_set)
    }

    /// Name the function that a tool wants called for an event.
    fn register_callback(tool_id: i64, _event: i64, function: &Object) -> PyResult<()> {
        refuse_events(tool_id, i64::from(!function.is_none()))
    }
}

pub(super) fn module() -> PyResult<Ref<Module>> {
    let module = Module::new(name!("sys.monitoring"))?;
    module.add_functions(Functions::FUNCTIONS)?;
    for (name, tool) in [("DEBUGGER_ID", 0), ("COVERAGE_ID", 1), ("PROFILER_ID", 2), ("OPTIMIZER_ID", 5)] {
        module.add(name, tool)?;
    }
    for marker in ["DISABLE", "MISSING"] {
        module.add(marker, Object::BUILTIN.call(&[])?)?;
    }
    let events = Dict::new();
    for (bit, name) in EVENTS.iter().enumerate() {
        events.set_str(name, 1_i64 << bit)?;
    }
    events.set_str("NO_EVENTS", 0)?;
    module.add("events", Namespace::new(events))?;
    Ok(module)
}
