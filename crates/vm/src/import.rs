//! The `import` statement. Finding and loading belong to the library's `importlib`; this is the way in to it, and the
//! quick way to a module that is already loaded.

use krait_object::prelude::*;
use krait_object::runtime::error;
use krait_object::runtime::hooks::warn;

use crate::frame::Frame;
use crate::objects::traceback::Traceback;
use crate::operations::Inputs;
use crate::state;

fn importlib(function: &Str, arguments: &[&Object]) -> PyResult<Obj> {
    let importlib =
        state::get().importlib.get().ok_or_else(|| error!(ImportError, "the import system is not running"))?;
    importlib.call_method(function, arguments)
}

pub(crate) fn import_name(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (level, from_list, name) = (inputs.get(0), inputs.get(1), inputs.name());
    let importer = frame
        .builtins()
        .get_item_opt(name!("__import__"))?
        .ok_or_else(|| error!(ImportError, "__import__ not found"))?;
    if state::original_builtin(name!("__import__")).is_some_and(|original| original.is(&importer)) {
        return import_module_level(name, Some(frame.globals()), Some(from_list), level.extract()?);
    }
    importer.call(&[name, frame.globals(), &frame.namespace().into_py(), from_list, level])
}

/// Import a module by its full name, and return that module.
pub fn import_module(name: &str) -> PyResult<Obj> {
    load(&Str::interned(name))
}

fn load(name: &Str) -> PyResult<Obj> {
    match state::modules().get(name)?.filter(|module| !module.is_none()) {
        Some(module) if !is_initializing(&module)? => Ok(module),
        // Another thread may still be running its body.
        Some(module) => importlib(name!("_lock_unlock_module"), &[name]).map(|_| module),
        None => {
            let lists = [name!("path"), name!("meta_path"), name!("path_hooks")]
                .map(|list| state::sys_attribute(list).into_py());
            state::audit("import", &[name, none(), &lists[0], &lists[1], &lists[2]])?;
            importlib(name!("_find_and_load"), &[name, state::original_builtin(name!("__import__")).unwrap_or(none())])
        }
    }
    .map_err(hide_import_frames)
}

fn is_initializing(module: &Object) -> PyResult<bool> {
    let Some(spec) = module.getattr_opt(name!("__spec__"))? else { return Ok(false) };
    spec.getattr_opt(name!("_initializing"))?.map_or(Ok(false), |flag| flag.is_true())
}

/// `__import__`.
pub fn import_module_level(
    name: &Str,
    globals: Option<&Object>,
    from_list: Option<&Object>,
    level: isize,
) -> PyResult<Obj> {
    let absolute = match level {
        ..0 => raise!(ValueError, "level must be >= 0"),
        0 if name.is_empty() => raise!(ValueError, "Empty module name"),
        0 => name.to_ref(),
        _ => resolve_relative(name, globals, level)?,
    };
    let module = load(&absolute)?;
    if let Some(from_list) = from_list
        && from_list.is_true()?
    {
        if module.getattr_opt(name!("__path__"))?.is_none() {
            return Ok(module);
        }
        let importer = state::original_builtin(name!("__import__")).unwrap_or(none());
        return importlib(name!("_handle_fromlist"), &[&module, from_list, importer]).map_err(hide_import_frames);
    }
    // `import a.b.c` binds `a`.
    match name.chars().position(|code| code == u32::from('.')) {
        Some(dot) => load(&absolute.slice(0..absolute.len() - (name.len() - dot))),
        None => Ok(module),
    }
}

fn resolve_relative(name: &Str, globals: Option<&Object>, level: isize) -> PyResult<Ref<Str>> {
    let Some(globals) = globals else { raise!(KeyError, "'__name__' not in globals") };
    let globals = globals.downcast::<Dict>().ok_or_else(|| error!(TypeError, "globals must be a dict"))?;
    let mut package = package_of(globals)?;
    if package.is_empty() {
        raise!(ImportError, "attempted relative import with no known parent package");
    }
    for _ in 1..level {
        package = parent_of(&package)
            .ok_or_else(|| error!(ImportError, "attempted relative import beyond top-level package"))?;
    }
    if name.is_empty() { Ok(package) } else { Str::concat([&*package, name!("."), name]) }
}

fn parent_of(name: &Str) -> Option<Ref<Str>> {
    name.chars().rposition(|code| code == u32::from('.')).map(|dot| name.slice(0..dot))
}

/// The package against which code with these globals resolves relative imports.
fn package_of(globals: &Dict) -> PyResult<Ref<Str>> {
    let entry = |name| globals.get_str(name).filter(|value| !value.is_none());
    let text =
        |value: Obj, what: &str| value.downcast_into::<Str>().map_err(|_| error!(TypeError, "{what} must be a string"));
    let parent = || entry(name!("__spec__")).map(|spec| spec.getattr(name!("parent"))).transpose();
    if let Some(package) = entry(name!("__package__")) {
        let package = text(package, "package")?;
        if let Some(parent) = parent()?
            && !package.equals(&parent)?
        {
            warn(exc::DeprecationWarning, "__package__ != __spec__.parent")?;
        }
        return Ok(package);
    }
    if let Some(parent) = parent()? {
        return text(parent, "__spec__.parent");
    }
    warn(
        exc::ImportWarning,
        "can't resolve package from __spec__ or __package__, falling back on __name__ and __path__",
    )?;
    let name = text(
        globals.get_str(name!("__name__")).ok_or_else(|| error!(KeyError, "'__name__' not in globals"))?,
        "__name__",
    )?;
    Ok(if globals.get_str(name!("__path__")).is_some() { name } else { parent_of(&name).unwrap_or_else(Str::empty) })
}

/// Take `importlib`'s frames out of a traceback: all of them for an `ImportError`, and otherwise each run of them that
/// only leads to a module's own code.
#[cold]
fn hide_import_frames(raised: Raised) -> Raised {
    let is_import_error = raised.matches(exc::ImportError);
    let exception = raised.catch();
    let first = exception.traceback.get().and_then(|first| first.downcast_into::<Traceback>().ok());
    let (mut kept, mut run_start) = (Vec::new(), 0);
    for entry in std::iter::successors(first, |entry| entry.next.get()) {
        let code = entry.frame.frame().code.clone();
        kept.push(entry);
        let file = code.filename.get();
        if *file != *"<frozen importlib._bootstrap>" && *file != *"<frozen importlib._bootstrap_external>" {
            run_start = kept.len();
        } else if state::config().verbose == 0 && (is_import_error || *code.name == *"_call_with_frames_removed") {
            kept.truncate(run_start);
        }
    }
    let chain = kept.into_iter().rev().fold(None, |next, entry| {
        entry.next.set(next);
        Some(entry)
    });
    exception.traceback.set(chain.map(Ref::into_obj));
    error::restore(exception)
}

/// `from module import name`.
pub fn import_from(module: &Object, name: &Str) -> PyResult<Obj> {
    if let Some(value) = module.getattr_opt(name)? {
        return Ok(value);
    }
    // A circular import has not yet made a submodule an attribute of its package.
    let package = module.getattr_opt(name!("__name__"))?.and_then(|package| package.downcast_into::<Str>().ok());
    if let Some(package) = &package
        && let Some(submodule) = state::modules().get(&*Str::concat([&**package, name!("."), name])?)?
    {
        return Ok(submodule);
    }
    let origin = krait_object::types::module::Origin::of(module)?;
    let shown = package.as_deref().unwrap_or(name!("<unknown module name>")).repr()?;
    let location = origin.file.as_ref().map_or("unknown location".to_owned(), Ref::to_string);
    let place = match origin.advice(&shown.to_string())? {
        Some(advice) => format!("{shown} ({advice})"),
        None if origin.is_initializing => {
            let location = origin.file.as_ref().map(|file| format!(" ({file})")).unwrap_or_default();
            format!("partially initialized module {shown} (most likely due to a circular import){location}")
        }
        None => format!("{shown} ({location})"),
    };
    let message = format!("cannot import name {} from {place}", name.repr()?).into_py();
    let details: [(&Str, &Object); 3] =
        [(name!("name"), &package.into_py()), (name!("path"), &origin.file.into_py()), (name!("name_from"), name)];
    Err(crate::operations::raise_value(&*exc::ImportError.call_with_keywords(&[&message], &details)?, None))
}

/// `from module import *`.
pub(crate) fn import_star(module: &Object, namespace: &Object) -> PyResult<()> {
    let declared = module.getattr_opt(name!("__all__"))?;
    let names = match (&declared, || module.getattr_opt(name!("__dict__"))) {
        (Some(names), _) => names.clone(),
        (None, dict) => dict()?
            .ok_or_else(|| error!(ImportError, "from-import-* object has no __dict__ and no __all__"))?
            .mapping_keys()?
            .into_obj(),
    };
    for index in 0.. {
        let Some(entry) = names.get_at(index).catching(exc::IndexError)? else { break };
        let Some(name) = entry.downcast::<Str>() else {
            let package = module.getattr(name!("__name__"))?;
            if !package.is_a::<Str>() {
                raise!(TypeError, "module __name__ must be a string, not {}", package.type_name());
            }
            let (kind, source) = if declared.is_some() { ("Item", "__all__") } else { ("Key", "__dict__") };
            raise!(TypeError, "{kind} in {}.{source} must be str, not {}", package.str()?, entry.type_name());
        };
        if declared.is_some() || name.char_at(0) != Some('_'.into()) {
            namespace.set_item(name, &*module.getattr(name)?)?;
        }
    }
    Ok(())
}
