//! `PyModuleDef`: making a module from an extension's description of it.

use std::ffi::{CStr, c_char, c_void};

use krait_object::native::{self, MethodDef};
use krait_object::prelude::*;

const CREATE_SLOT: i32 = 1;
const EXECUTE_SLOT: i32 = 2;

#[repr(C)]
struct ModuleSlot {
    id: i32,
    value: *const c_void,
}

/// `PyModuleDef`, which lives in the extension's own data.
#[pyclass(name = "moduledef", variable_size, export = "PyModuleDef_Type")]
pub struct Definition {
    _init_index_and_copy: [usize; 3],
    _name: *const c_char,
    doc: *const c_char,
    state_size: isize,
    /// Each of these two is null, or ends with an entry of zeros.
    methods: *const MethodDef,
    slots: *const ModuleSlot,
}

#[pymethods]
impl Definition {}

/// The entries of a C array, up to the one whose first `Key` is zero.
///
/// # Safety
/// `start` must be null, or such an array that is never freed.
unsafe fn terminated<T, Key: Default + PartialEq>(start: *const T) -> &'static [T] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe {
        std::slice::from_raw_parts(
            start,
            (0..).take_while(|&index| *start.add(index).cast::<Key>() != Key::default()).count(),
        )
    }
}

impl Definition {
    fn slots(&self, id: i32) -> impl Iterator<Item = *const c_void> {
        // SAFETY: see the field; a library is never unloaded.
        unsafe { terminated::<_, i32>(self.slots) }.iter().filter(move |slot| slot.id == id).map(|slot| slot.value)
    }

    pub fn create(&self, spec: &Object) -> PyResult<Obj> {
        type Create = extern "C" fn(&Object, &Definition) -> PyResult<Obj>;
        let made = match self.slots(CREATE_SLOT).next() {
            // SAFETY: the slot's signature.
            Some(create) => (unsafe { std::mem::transmute::<*const c_void, Create>(create) })(spec, self)?,
            None => Module::new(spec.getattr(name!("name"))?.extract()?)?.into_obj(),
        };
        let module: &Module = made.extract()?;
        module.definition.set(self.id());
        // SAFETY: see the fields; a library is never unloaded.
        unsafe {
            module.add_functions(terminated::<_, usize>(self.methods))?;
            module.add(
                "__doc__",
                (!self.doc.is_null()).then(|| CStr::from_ptr(self.doc).to_string_lossy().into_owned()),
            )?;
        }
        Ok(made)
    }

    pub fn execute(&self, module: &Module) -> PyResult<()> {
        type Execute = extern "C" fn(&Module) -> i32;
        if self.state_size > 0 && module.state.get() == 0 {
            module.state.set(vec![0u128; (self.state_size as usize).div_ceil(16)].leak().as_ptr().addr());
        }
        // SAFETY: the slot's signature.
        self.slots(EXECUTE_SLOT).try_for_each(|execute| {
            native::from_status(unsafe { std::mem::transmute::<*const c_void, Execute>(execute) }(module))
        })
    }
}

/// Make a module's definition an object, for its `PyInit_` function to return.
#[unsafe(no_mangle)]
unsafe extern "C" fn PyModuleDef_Init(definition: *mut Object) -> *mut Object {
    // SAFETY: it starts with an immortal header that lacks only its type.
    unsafe { definition.byte_add(Object::CLASS_OFFSET).cast::<&Type>().write(Definition::type_object()) };
    definition
}
