//! `module`, and the description of one written in Rust.

use super::builtin_function::BuiltinFunction;
use crate::native::MethodDef;
use crate::prelude::*;
use crate::protocol::attribute::generic_getattr_opt;
use crate::types::weakref::WeakList;

/// A module that is built in. `init` runs on each new module object made from it.
#[derive(Clone, Copy)]
pub struct NativeModule {
    pub name: &'static str,
    pub doc: &'static str,
    pub init: fn(&Module) -> PyResult<()>,
}

/// A module with the given name, and perhaps documentation.
#[pyclass(name = "module", doc, subclassable, gc, export = "PyModule_Type")]
pub struct Module {
    #[dict]
    #[get("__dict__")]
    dict: Ref<Dict>,
    /// For an extension module: its `PyModuleDef`, and its state.
    pub definition: std::cell::Cell<usize>,
    pub state: std::cell::Cell<usize>,
    #[weaklist]
    weak_references: WeakList,
}

impl Module {
    fn bare(class: &Type) -> PyResult<Ref<Module>> {
        let (definition, state, weak_references) = Default::default();
        ModuleFields { dict: Dict::new(), definition, state, weak_references }.alloc_as(class)
    }

    pub fn new(name: &Str) -> PyResult<Ref<Module>> {
        let module = Module::bare(Module::type_object())?;
        module.__init__(name, None)?;
        Ok(module)
    }

    #[inline(always)]
    pub fn dict(&self) -> &Dict {
        &self.dict
    }

    pub fn add(&self, name: &str, value: impl IntoPy) -> PyResult<()> {
        self.dict.set_str(name, value)
    }

    /// Add a type under its own name.
    pub fn add_class<T: PyClass>(&self) -> PyResult<()> {
        self.add(T::NAME, T::BUILTIN)
    }

    /// Add the `FUNCTIONS` of a `#[pyfunctions]` block.
    pub fn add_functions(&self, functions: &'static [MethodDef]) -> PyResult<()> {
        let name = self.dict.get_str(name!("__name__"));
        // SAFETY: a module's functions take the module as their receiver, or ignore it.
        let make = |definition| unsafe { BuiltinFunction::new(definition, Some(self), name.clone()) };
        functions.iter().try_for_each(|definition| self.add(definition.name(), make(definition)))
    }

    /// The attribute `name`, or what the module's `__getattr__` makes of it.
    pub(crate) fn attribute(&self, name: &Str) -> PyResult<Option<Obj>> {
        match generic_getattr_opt(self, name).catching(exc::AttributeError)?.flatten() {
            None => self.dict.get_str(name!("__getattr__")).map(|fallback| fallback.call(&[name])).transpose(),
            found => Ok(found),
        }
    }
}

#[pymethods]
impl Module {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Module>> {
        Module::bare(class)
    }

    #[sig(name, doc = None)]
    fn __init__(&self, name: &Str, doc: Option<&Object>) -> PyResult<()> {
        self.add("__name__", name)?;
        self.add("__doc__", doc)?;
        ["__package__", "__loader__", "__spec__"].into_iter().try_for_each(|unset| self.add(unset, ()))
    }
}
