//! Names that are not plain variables: those of module and class bodies, globals and cells.

use krait_object::prelude::*;
use krait_object::types::cell::CellObject;

use super::{Inputs, done};
use crate::frame::Frame;

fn name_error(class: Builtin, name: &Str, message: String) -> Raised {
    let exception = class.call_with_keywords(&[&message.into_py()], &[(name!("name"), name)]);
    exception.map_or_else(|raised| raised, |exception| super::raise_value(&exception, None))
}

#[cold]
pub fn undefined_name(name: &Str) -> Raised {
    name_error(exc::NameError, name, format!("name '{name}' is not defined"))
}

/// Raise the error for reading the variable at `index` while it has no value.
#[cold]
pub fn unbound(frame: &Frame, index: usize) -> Raised {
    let (code, name) = (&frame.code, frame.code.variable_name(index));
    if index < code.variable_count() - code.free_count() {
        let message = format!("cannot access local variable '{name}' where it is not associated with a value");
        return name_error(exc::UnboundLocalError, name, message);
    }
    let message =
        format!("cannot access free variable '{name}' where it is not associated with a value in enclosing scope");
    name_error(exc::NameError, name, message)
}

pub(super) fn namespace(frame: &Frame) -> PyResult<Obj> {
    // A module's code that is called as a function has only its globals.
    Ok(frame.namespace().unwrap_or_else(|| frame.globals().to_obj()))
}

pub(super) fn load_name(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (namespace, name) = (namespace(frame)?, inputs.name());
    match namespace.get_item_opt(name)? {
        Some(value) => Ok(value),
        None => frame.globals().get(name)?.map_or_else(|| load_builtin(frame, name), Ok),
    }
}

fn load_builtin(frame: &Frame, name: &Str) -> PyResult<Obj> {
    frame.builtins().get_item_opt(name)?.ok_or_else(|| undefined_name(name))
}

/// Look in `mapping`, then in the globals and the built-ins.
pub(super) fn load_through(frame: &Frame, mapping: &Object, name: &Str) -> PyResult<Obj> {
    match mapping.get_item_opt(name)? {
        Some(value) => Ok(value),
        None => frame.globals().get_item_opt(name)?.map_or_else(|| load_builtin(frame, name), Ok),
    }
}

pub(super) fn load_through_or_cell(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (index, cell) = (inputs.arg as usize, inputs.get(1).extract::<&CellObject>()?);
    let value = inputs.get(0).get_item_opt(frame.code.variable_name(index))?;
    value.or_else(|| cell.content.get()).ok_or_else(|| unbound(frame, index))
}

pub(super) fn store_name(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let namespace = namespace(frame)?;
    done(match namespace.downcast_exact::<Dict>() {
        Some(names) => names.set(inputs.name(), inputs.get(0)),
        None => namespace.set_item(inputs.name(), inputs.get(0)),
    })
}

pub(super) fn delete_name(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    done(namespace(frame)?.del_item(inputs.name()).ignoring_errors().ok_or_else(|| undefined_name(inputs.name())))
}

pub(super) fn delete_global(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    done(frame.globals().remove(inputs.name())?.map(drop).ok_or_else(|| undefined_name(inputs.name())))
}

pub(super) fn delete_cell_content(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    done(
        inputs
            .get(0)
            .extract::<&CellObject>()?
            .content
            .take()
            .map(drop)
            .ok_or_else(|| unbound(frame, inputs.arg as usize)),
    )
}

pub(super) fn load_build_class(frame: &Frame, _: Inputs) -> PyResult<Obj> {
    frame
        .builtins()
        .get_item_opt(name!("__build_class__"))?
        .ok_or_else(|| error!(NameError, "__build_class__ not found"))
}

pub(super) fn set_up_annotations(frame: &Frame, _: Inputs) -> PyResult<Obj> {
    let (namespace, name) = (namespace(frame)?, name!("__annotations__"));
    done(if namespace.get_item_opt(name)?.is_none() { namespace.set_item(name, &Dict::new()) } else { Ok(()) })
}
