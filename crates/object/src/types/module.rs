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

    #[cold]
    fn missing(&self, name: &Str) -> PyResult<Obj> {
        let Some(module) = self.dict.get_str(name!("__name__")).and_then(|module| module.downcast_into::<Str>().ok())
        else {
            raise!(AttributeError, "module has no attribute '{name}'");
        };
        let origin = Origin::from_spec(self.dict.get_str(name!("__spec__")), self)?;
        if let Some(advice) = origin.advice(&format!("'{module}'"))? {
            raise!(AttributeError, "module '{module}' has no attribute '{name}' ({advice})");
        }
        let circular = "(most likely due to a circular import)";
        if origin.is_initializing {
            let source =
                origin.file.filter(|_| origin.has_location).map(|file| format!(" from '{file}'")).unwrap_or_default();
            raise!(
                AttributeError,
                "partially initialized module '{module}'{source} has no attribute '{name}' {circular}"
            );
        }
        if let Some(loading) = origin.spec.getattr_opt(name!("_uninitialized_submodules"))?
            && loading.has_item(name)?
        {
            raise!(AttributeError, "cannot access submodule '{name}' of module '{module}' {circular}");
        }
        raise!(AttributeError, "module '{module}' has no attribute '{name}'")
    }

    /// `__dict__`, which a subclass may have replaced.
    fn visible_dict(&self) -> PyResult<Ref<Dict>> {
        self.getattr(name!("__dict__"))?
            .downcast_into()
            .map_err(|_| error!(TypeError, "<module>.__dict__ is not a dictionary"))
    }
}

/// Where a module came from, for the message about a name that it lacks.
pub struct Origin {
    spec: Obj,
    name: Option<Obj>,
    has_location: bool,
    pub file: Option<Ref<Str>>,
    pub is_initializing: bool,
}

impl Origin {
    pub fn of(module: &Object) -> PyResult<Origin> {
        Origin::from_spec(module.getattr_opt(name!("__spec__"))?, module)
    }

    fn from_spec(spec: Option<Obj>, module: &Object) -> PyResult<Origin> {
        let spec = spec.into_py();
        let flag = |name| spec.getattr_opt(name)?.map_or(Ok(false), |flag| flag.is_true());
        let entry = |name| module.downcast::<Module>().and_then(|module| module.dict.get_str(name));
        let (has_location, is_initializing) = (flag(name!("has_location"))?, flag(name!("_initializing"))?);
        let file = if has_location { spec.getattr_opt(name!("origin"))? } else { entry(name!("__file__")) };
        let file = file.and_then(|file| file.downcast_into().ok());
        Ok(Origin { name: entry(name!("__name__")), spec, has_location, file, is_initializing })
    }

    /// What to tell someone whose own file seems to hide the module that they meant, which is shown as `shown`.
    pub fn advice(&self, shown: &str) -> PyResult<Option<String>> {
        let Some(file) = self.file.as_ref().filter(|_| self.has_location).map(Ref::to_string) else { return Ok(None) };
        let folder = file.trim_end_matches("/__init__.py").rsplit_once('/').map(|(folder, _)| folder);
        if folder.is_none() || folder != SCRIPT_FOLDER.0.get().map(String::as_str) {
            return Ok(None);
        }
        let standard = import("sys")?.getattr_opt(name!("stdlib_module_names"))?.filter(|names| names.is_iterable());
        let is_standard = standard.zip(self.name.as_ref()).map_or(Ok(false), |(names, name)| names.has_item(name))?;
        let reason = if is_standard {
            format!(
                "since it has the same name as the standard library module named {shown} and prevents importing that standard library module"
            )
        } else if self.is_initializing {
            "if it has the same name as a library you intended to import".to_owned()
        } else {
            return Ok(None);
        };
        Ok(Some(format!("consider renaming '{file}' {reason}")))
    }
}

/// The folder that start-up put first on `sys.path`, if it put one there.
pub static SCRIPT_FOLDER: Global<std::cell::OnceCell<String>> = Global(std::cell::OnceCell::new());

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

    fn __repr__(&self) -> PyResult<Obj> {
        import("_frozen_importlib")?.call_method(name!("_module_repr"), &[self])
    }

    fn __getattribute__(&self, name: &Str) -> PyResult<Obj> {
        self.attribute(name)?.map_or_else(|| self.missing(name), Ok)
    }

    /// List the module's names, or ask its own `__dir__`.
    fn __dir__(&self) -> PyResult<Obj> {
        let names = self.visible_dict()?;
        names.get_str(name!("__dir__")).map_or_else(|| Ok(names.keys().into_obj()), |list| list.call(&[]))
    }

    #[getter]
    fn __annotate__(&self) -> PyResult<Obj> {
        self.visible_dict()?.set_default(name!("__annotate__"), none())
    }

    #[setter]
    fn set___annotate__(&self, annotate: Option<&Object>) -> PyResult<()> {
        let Some(annotate) = annotate else { raise!(TypeError, "cannot delete __annotate__ attribute") };
        let names = self.visible_dict()?;
        if annotate.is_callable() {
            names.remove(name!("__annotations__"))?;
        } else if !annotate.is_none() {
            raise!(TypeError, "__annotate__ must be callable or None");
        }
        names.set(name!("__annotate__"), annotate)
    }

    #[getter]
    fn __annotations__(&self) -> PyResult<Obj> {
        let names = self.visible_dict()?;
        if let Some(annotations) = names.get_str(name!("__annotations__")) {
            return Ok(annotations);
        }
        let is_initializing = Origin::of(self)?.is_initializing;
        let annotations = names.get_str(name!("__annotate__")).into_py().evaluate_annotations()?;
        // A module that is still running may have more to come.
        if !is_initializing {
            names.set(name!("__annotations__"), &annotations)?;
        }
        Ok(annotations.into_obj())
    }

    #[setter]
    fn set___annotations__(&self, annotations: Option<&Object>) -> PyResult<()> {
        let (names, name) = (self.visible_dict()?, name!("__annotations__"));
        match annotations {
            Some(annotations) => names.set(name, annotations)?,
            None => _ = names.remove(name)?.ok_or_else(|| error!(AttributeError, "__annotations__"))?,
        }
        names.remove(name!("__annotate__")).map(drop)
    }
}
