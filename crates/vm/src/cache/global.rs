//! Global and built-in names. The cache points at the dictionary entry, which stays put while the keys do.

use krait_object::prelude::*;

use crate::Function;
use crate::operations::undefined_name;
use crate::program::Op;

#[inline(always)]
pub extern "C" fn load(function: &Function, op: &Op) -> PyResult<Obj> {
    let field = op.pointer.get().cast::<Field>();
    let builtins_hold =
        || function.builtins.downcast_exact::<Dict>().is_some_and(|builtins| builtins.layout_version() == op.y.get());
    if !field.is_null() && function.globals.layout_version() == op.x.get() && (op.y.get() == 0 || builtins_hold()) {
        // SAFETY: the versions say that the entry is still there.
        return Ok(unsafe { (*field).get().unwrap_unchecked() });
    }
    look_up(function, op)
}

#[inline(never)]
fn look_up(function: &Function, op: &Op) -> PyResult<Obj> {
    let (globals, name) = (&function.globals, op.name());
    op.note(crate::program::seen::OTHER);
    let locate = || {
        let version = globals.downcast_exact::<Dict>()?.ensure_layout_version()?;
        if let Some(field) = globals.field_of(name) {
            return Some((version, 0, field));
        }
        let builtins = function.builtins.downcast_exact::<Dict>()?;
        Some((version, builtins.ensure_layout_version()?, builtins.field_of(name)?))
    };
    if let Some((globals_version, builtins_version, field)) = locate() {
        op.x.set(globals_version);
        op.y.set(builtins_version);
        op.pointer.set(field.cast());
        // SAFETY: just found.
        return Ok(unsafe { &*field }.get().into_py());
    }
    match globals.get_item_opt(name)? {
        Some(value) => Ok(value),
        None => function.builtins.get_item_opt(name)?.ok_or_else(|| undefined_name(name)),
    }
}
