//! `_imp`: what `importlib` needs from the interpreter.

use std::cell::Cell;
use std::hash::Hasher;

use krait_object::prelude::*;
use krait_object::runtime::thread;
use krait_object::types::buffer::Buffer;
use krait_vm::config::Frozen;
use krait_vm::{Code, lifetime, marshal, state};

pub const MODULE: NativeModule = NativeModule {
    name: "_imp",
    doc: "The low-level parts of importlib.",
    init: |module| {
        module.add("check_hash_based_pycs", state::config().check_hash_based_pycs.as_deref().unwrap_or("default"))?;
        module.add("pyc_magic_number_token", u32::from_le_bytes(krait_bytecode::marshal::MAGIC))?;
        module.add_functions(Functions::FUNCTIONS)
    },
};

/// The serial number of the thread that holds the import lock, and how many times it has taken it.
static IMPORT_LOCK: Global<Cell<Option<(u64, usize)>>> = Global(Cell::new(None));
static USES_FROZEN_LIBRARY: Global<Cell<bool>> = Global(Cell::new(true));

fn frozen(name: &Str) -> Option<&'static Frozen> {
    let is_enabled = |frozen: &&Frozen| {
        USES_FROZEN_LIBRARY.get() || frozen.name.starts_with("_frozen") || frozen.name == "zipimport"
    };
    state::config().frozen_modules.iter().find(|frozen| name == frozen.name).filter(is_enabled)
}

fn required_frozen(name: &Str) -> PyResult<&'static Frozen> {
    let Some(frozen) = frozen(name) else {
        let message = format!("No such frozen object named {}", name.repr()?).into_py();
        return Err(krait_vm::operations::raise_value(
            &*exc::ImportError.call_with_keywords(&[&message], &[(name!("name"), name)])?,
            None,
        ));
    };
    Ok(frozen)
}

fn is_native(name: &Str) -> bool {
    state::config().native_modules.iter().any(|native| name == native.name)
}

fn extension_loader() -> PyResult<&'static krait_vm::config::ExtensionLoader> {
    state::config()
        .extension_loader
        .ok_or_else(|| error!(ImportError, "this interpreter cannot load extension modules"))
}

#[pyfunctions]
impl Functions {
    /// Tell whether any thread holds the import lock.
    fn lock_held() -> bool {
        IMPORT_LOCK.get().is_some()
    }

    /// Take the import lock, which is reentrant.
    fn acquire_lock() {
        let own = thread::current().serial.get();
        let is_live = |serial| {
            let mut found = false;
            thread::for_each(|thread| found |= thread.serial.get() == serial);
            found
        };
        // It is held only for a few instructions at a time, or by a thread that a fork has left behind.
        while IMPORT_LOCK.get().is_some_and(|(holder, _)| holder != own && is_live(holder)) {
            without_gil(|| std::thread::sleep(std::time::Duration::from_micros(50)));
        }
        IMPORT_LOCK
            .update(|lock| Some((own, lock.filter(|(holder, _)| *holder == own).map_or(1, |(_, depth)| depth + 1))));
    }

    /// Release the import lock.
    fn release_lock() -> PyResult<()> {
        let Some((holder, depth)) = IMPORT_LOCK.get().filter(|(holder, _)| *holder == thread::current().serial.get())
        else {
            raise!(RuntimeError, "not holding the import lock");
        };
        IMPORT_LOCK.set((depth > 1).then_some((holder, depth - 1)));
        Ok(())
    }

    /// Give 1 for a built-in module, -1 for one that cannot be made again, and 0 for any other.
    fn is_builtin(name: &Str) -> i32 {
        if *name == *"sys" || *name == *"builtins" { -1 } else { is_native(name).into() }
    }

    /// Make a built-in module from its spec.
    fn create_builtin(spec: &Object) -> PyResult<Option<Ref<Module>>> {
        let name = spec.getattr(name!("name"))?;
        let name =
            name.downcast::<Str>().ok_or_else(|| error!(TypeError, "name must be string, not {}", name.type_name()))?;
        if !is_native(name) {
            return Ok(None);
        }
        let module = Module::new(name)?;
        lifetime::initialize_native(name.as_utf8()?, &module)?;
        Ok(Some(module))
    }

    /// Finish a built-in module, which is whole as soon as it is made.
    fn exec_builtin(_module: &Object) -> i32 {
        0
    }

    /// Make an extension module from its spec.
    fn create_dynamic(spec: &Object, _file: Option<&Object>) -> PyResult<Obj> {
        (extension_loader()?.create)(spec)
    }

    /// Run an extension module's initialisation.
    fn exec_dynamic(module: &Object) -> PyResult<i32> {
        (extension_loader()?.execute)(module).map(|()| 0)
    }

    /// List the endings of extension modules' file names.
    fn extension_suffixes() -> Vec<String> {
        vec![format!(".cpython-314-{}.so", crate::sys::MULTIARCH.concat()), ".abi3.so".to_owned(), ".so".to_owned()]
    }

    /// Tell whether a module is frozen.
    fn is_frozen(name: &Str) -> bool {
        frozen(name).is_some()
    }

    /// Tell whether a frozen module is a package, which none is.
    fn is_frozen_package(name: &Str) -> PyResult<bool> {
        required_frozen(name).map(|_| false)
    }

    /// Give a frozen module's data, whether it is a package, and its name in the library; or None.
    #[sig(name, /, *, withdata = False)]
    fn find_frozen(name: &Str, with_data: bool) -> Option<Obj> {
        frozen(name).map(|frozen| (with_data.then_some(frozen.marshalled), false, frozen.original_name).into_py())
    }

    /// Give a frozen module's code.
    #[sig(name, data = None, /)]
    fn get_frozen_object(name: &Str, data: Option<Buffer>) -> PyResult<Obj> {
        marshal::loads(data.as_deref().map_or_else(|| Ok(required_frozen(name)?.marshalled), Ok)?, true)
    }

    /// List the frozen modules.
    fn _frozen_module_names() -> Vec<&'static str> {
        state::config().frozen_modules.iter().map(|frozen| frozen.name).collect()
    }

    /// Use the library's files (negative) or its frozen modules (otherwise).
    fn _override_frozen_modules_for_tests(setting: i32) {
        USES_FROZEN_LIBRARY.set(setting >= 0);
    }

    /// Give code that has moved, and the code inside it, its new path.
    fn _fix_co_filename(code: &Code, path: &Str) {
        let old = code.filename.get();
        let mut waiting = if *old == *path { Vec::new() } else { vec![code] };
        while let Some(code) = waiting.pop() {
            code.filename.set(path.to_ref());
            waiting.extend(
                code.constants
                    .iter()
                    .filter_map(Object::downcast::<Code>)
                    .filter(|inner| *inner.filename.get() == *old),
            );
        }
    }

    /// Give the hash that a hash-based .pyc file keeps of its source.
    #[sig(key, source)]
    fn source_hash(key: i64, source: Buffer) -> Ref<Bytes> {
        let mut hasher = siphasher::sip::SipHasher13::new_with_keys(key as u64, 0);
        hasher.write(&source);
        Bytes::new(&hasher.finish().to_le_bytes())
    }
}
