//! The source and filename arguments that `compile`, `exec`, `eval` and `symtable` share.

use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use krait_vm::compile::Request;

/// A path of any kind as a string.
pub fn source_name(path: &Object) -> PyResult<Ref<Str>> {
    match path.downcast::<Str>() {
        Some(text) => Ok(text.to_ref()),
        None => import_from("os", "fsdecode")?.call(&[path])?.extract(),
    }
}

/// A string or a buffer as source text.
pub fn source_text(source: &Object, request: &Request, function: &str, accepted: &str) -> PyResult<String> {
    let check = |data: &[u8]| {
        if data.contains(&0) {
            Err(error!(SyntaxError, "source code string cannot contain null bytes"))
        } else {
            Ok(())
        }
    };
    if let Some(text) = source.downcast::<Str>() {
        let text = text.as_utf8()?;
        return check(text.as_bytes()).map(|()| text.to_owned());
    }
    let data = source
        .buffer()
        .ignoring_errors()
        .ok_or_else(|| error!(TypeError, "{function}() arg 1 must be a {accepted} object"))?;
    check(&data)?;
    Ok(request.decode(&data, false)?.into_owned())
}
