//! Importing a module from a shared library.

use std::ffi::{CStr, CString};

use krait_object::prelude::*;
use krait_vm::config::ExtensionLoader;

use crate::module::Definition;

pub static LOADER: ExtensionLoader = ExtensionLoader { create, execute };

fn import_error(message: &str, name: &Object, path: &Object) -> Raised {
    let exception =
        exc::ImportError.call_with_keywords(&[&message.into_py()], &[(name!("name"), name), (name!("path"), path)]);
    exception.map_or_else(|raised| raised, |exception| krait_vm::operations::raise_value(&exception, None))
}

fn c_string(text: impl Into<Vec<u8>>) -> PyResult<CString> {
    CString::new(text).map_err(|_| error!(ValueError, "embedded null character"))
}

fn create(spec: &Object) -> PyResult<Obj> {
    let (name, path) = (spec.getattr(name!("name"))?, spec.getattr(name!("origin"))?);
    let entry = format!("PyInit_{}", name.extract::<&str>()?.rsplit('.').next().unwrap_or_default());
    let (file, symbol) = (c_string(path.extract::<&Str>()?.to_os()?)?, c_string(&*entry)?);
    // SAFETY: loading an extension trusts it, and its entry has this signature.
    let initialize = unsafe {
        let library = libc::dlopen(file.as_ptr(), libc::RTLD_NOW);
        if library.is_null() {
            return Err(import_error(&CStr::from_ptr(libc::dlerror()).to_string_lossy(), &name, &path));
        }
        std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn() -> PyResult<Obj>>>(libc::dlsym(
            library,
            symbol.as_ptr(),
        ))
    };
    let missing =
        || import_error(&format!("dynamic module does not define module export function ({entry})"), &name, &path);
    let result = initialize.ok_or_else(missing)?()?;
    result
        .downcast::<Definition>()
        .ok_or_else(|| error!(SystemError, "{entry} did not return a module definition"))?
        .create(spec)
}

fn execute(module: &Object) -> PyResult<()> {
    let Some(module) = module.downcast::<Module>() else { return Ok(()) };
    // SAFETY: `Definition::create` stored zero or a definition, whose library is never unloaded.
    unsafe { (module.definition.get() as *const Definition).as_ref() }
        .map_or(Ok(()), |definition| definition.execute(module))
}
