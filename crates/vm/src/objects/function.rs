//! `function`.

use std::cell::Cell;

use krait_bytecode::CodeFlags;
use krait_object::class::slots::VectorcallFn;
use krait_object::prelude::*;
use krait_object::runtime::hooks::{audit, warn};
use krait_object::types::cell::CellObject;
use krait_object::types::method::Method;
use krait_object::types::weakref::WeakList;

use super::code::Code;
use crate::{interpreter, state};

/// A function, from its code and its globals, and perhaps a name, defaults, a closure and keyword defaults.
#[pyclass(name = "function", doc, gc, export = "PyFunction_Type", flags = flags::METHOD_DESCRIPTOR)]
pub struct Function {
    #[get("__globals__")]
    pub globals: Ref<Dict>,
    #[get("__builtins__")]
    pub builtins: Obj,
    #[get_set("__name__")]
    pub name: Var<Str>,
    #[get_set("__qualname__")]
    pub qualified_name: Var<Str>,
    #[untraced]
    pub code: Var<Code>,
    pub defaults: Field<Tuple>,
    pub keyword_defaults: Field<Dict>,
    /// Cells, one for each of the code's free variables.
    #[get("__closure__")]
    pub closure: Field<Tuple>,
    #[get_set("__doc__")]
    doc: Field,
    #[dict]
    dict: Field<Dict>,
    #[weaklist]
    weak_references: WeakList,
    #[get_set("__module__")]
    module: Field,
    pub(crate) annotations: Field,
    pub(crate) annotate: Field,
    pub(crate) type_parameters: Field<Tuple>,
    #[vectorcall]
    vectorcall: VectorcallFn,
    _version: Cell<u32>,
}

unsafe extern "C" fn call(this: &Object, values: *const &Object, count: usize, names: Option<&Tuple>) -> PyResult<Obj> {
    // SAFETY: the vectorcall protocol.
    unsafe { interpreter::call_function(this.cast(), None, Args::from_raw(values, count, names)) }
}

/// The built-in names that code with these globals sees.
pub fn builtins_for(globals: &Dict) -> Obj {
    match globals.get_str(name!("__builtins__")) {
        Some(builtins) => builtins.downcast::<Module>().map(|module| module.dict().to_obj()).unwrap_or(builtins),
        None => state::current_builtins(),
    }
}

impl Function {
    pub const CODE_OFFSET: usize = std::mem::offset_of!(Function, code);
    pub const DEFAULTS_OFFSET: usize = std::mem::offset_of!(Function, defaults);
    pub const CLOSURE_OFFSET: usize = std::mem::offset_of!(Function, closure);
    pub const GLOBALS_OFFSET: usize = std::mem::offset_of!(Function, globals);
    pub const BUILTINS_OFFSET: usize = std::mem::offset_of!(Function, builtins);

    pub fn new(code: &Code, globals: &Dict) -> Ref<Function> {
        let doc = code.constants.get(0).filter(|doc| code.has_flag(CodeFlags::HAS_DOCSTRING) && doc.is_a::<Str>());
        FunctionFields {
            globals: globals.to_ref(),
            builtins: builtins_for(globals),
            name: Var::new(code.name.clone()),
            qualified_name: Var::new(code.qualified_name.clone()),
            code: Var::new(code.to_ref()),
            defaults: Field::empty(),
            keyword_defaults: Field::empty(),
            closure: Field::empty(),
            doc: Field::new(doc.map(Object::to_obj)),
            dict: Field::empty(),
            weak_references: WeakList::default(),
            module: Field::new(globals.get_str(name!("__name__"))),
            annotations: Field::empty(),
            annotate: Field::empty(),
            type_parameters: Field::empty(),
            vectorcall: call,
            _version: Cell::new(0),
        }
        .alloc()
    }

    /// Give it a closure, which must have a cell for each free variable.
    pub fn set_closure(&self, closure: Option<&Tuple>) -> PyResult<()> {
        let (code, given) = (self.code.get(), closure.map_or(0, Tuple::len));
        if given != code.free_count() {
            raise!(ValueError, "{} requires closure of length {}, not {given}", code.name, code.free_count());
        }
        if let Some(other) = closure.and_then(|closure| closure.iter().find(|cell| !cell.is_a::<CellObject>())) {
            raise!(TypeError, "arg 5 (closure) expected cell, found {}", other.type_name());
        }
        self.closure.set(closure.map(Tuple::to_ref));
        Ok(())
    }

    /// A value for an attribute that is a `T` or nothing.
    fn optional<T: PyClass>(&self, attribute: &Str, value: Option<&Object>) -> PyResult<Option<Ref<T>>> {
        let Some(value) = value.filter(|value| !value.is_none()) else {
            return audit("object.__delattr__", &[self, attribute]).map(|()| None);
        };
        let typed = value
            .downcast::<T>()
            .ok_or_else(|| error!(TypeError, "{attribute} must be set to a {} object", T::NAME))?;
        audit("object.__setattr__", &[self, attribute, value])?;
        Ok(Some(typed.to_ref()))
    }
}

#[pymethods]
impl Function {
    #[sig(code, globals, name = None, argdefs = None, closure = None, kwdefaults = None)]
    fn __new__(
        _class: &Type,
        code: &Code,
        globals: &Dict,
        name: Option<&Object>,
        defaults: Option<&Object>,
        closure: Option<&Object>,
        keyword_defaults: Option<&Object>,
    ) -> PyResult<Ref<Function>> {
        fn typed<T: PyClass>(value: Option<&Object>, complaint: &str) -> PyResult<Option<Ref<T>>> {
            value.map(|value| value.to_obj().downcast_into().map_err(|_| error!(TypeError, "{complaint}"))).transpose()
        }
        let function = Function::new(code, globals);
        typed(name, "arg 3 (name) must be None or string")?.into_iter().for_each(|name| function.name.set(name));
        function.defaults.set(typed(defaults, "arg 4 (defaults) must be None or tuple")?);
        if closure.is_none() && code.free_count() > 0 {
            raise!(TypeError, "arg 5 (closure) must be tuple");
        }
        let closure = typed::<Tuple>(closure, "arg 5 (closure) must be None or tuple")?;
        function.keyword_defaults.set(typed(keyword_defaults, "arg 6 (kwdefaults) must be None or dict")?);
        function.set_closure(closure.as_deref())?;
        audit("function.__new__", &[code])?;
        Ok(function)
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        interpreter::call_function(self, None, args)
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> Obj {
        match instance.filter(|instance| !instance.is_none()) {
            Some(instance) => Method::new(self.to_obj(), instance.to_obj()).into_obj(),
            None => self.to_obj(),
        }
    }

    fn __repr__(&self) -> String {
        format!("<function {} at {:#x}>", self.qualified_name.get(), self.id())
    }

    #[getter]
    fn __dict__(&self) -> Option<Ref<Dict>> {
        self.instance_dict()
    }

    #[setter]
    fn set___dict__(&self, dict: Option<&Object>) -> PyResult<()> {
        self.set_instance_dict(Some(dict.ok_or_else(|| error!(TypeError, "cannot delete __dict__"))?))
    }

    #[getter]
    fn __code__(&self) -> PyResult<Ref<Code>> {
        audit("object.__getattr__", &[self, name!("__code__")]).map(|()| self.code.get())
    }

    #[setter]
    fn set___code__(&self, code: Option<&Object>) -> PyResult<()> {
        let Some(code) = code.and_then(Object::downcast::<Code>) else {
            raise!(TypeError, "__code__ must be set to a code object");
        };
        audit("object.__setattr__", &[self, name!("__code__"), code])?;
        let cells = self.closure.get().map_or(0, |closure| closure.len());
        if code.free_count() != cells {
            raise!(
                ValueError,
                "{}() requires a code object with {cells} free vars, not {}",
                self.name.get(),
                code.free_count()
            );
        }
        if (self.code.get().flags ^ code.flags) & CodeFlags::RESUMABLE.bits() != 0 {
            let message = "Assigning a code object of non-matching type is deprecated (e.g., from a generator to a plain function)";
            warn(exc::DeprecationWarning, message)?;
        }
        self.code.set(code.to_ref());
        Ok(())
    }

    #[getter]
    fn __defaults__(&self) -> PyResult<Option<Ref<Tuple>>> {
        audit("object.__getattr__", &[self, name!("__defaults__")]).map(|()| self.defaults.get())
    }

    #[setter]
    fn set___defaults__(&self, defaults: Option<&Object>) -> PyResult<()> {
        self.optional(name!("__defaults__"), defaults).map(|defaults| self.defaults.set(defaults))
    }

    #[getter]
    fn __kwdefaults__(&self) -> PyResult<Option<Ref<Dict>>> {
        audit("object.__getattr__", &[self, name!("__kwdefaults__")]).map(|()| self.keyword_defaults.get())
    }

    #[setter]
    fn set___kwdefaults__(&self, defaults: Option<&Object>) -> PyResult<()> {
        self.optional(name!("__kwdefaults__"), defaults).map(|defaults| self.keyword_defaults.set(defaults))
    }

    /// The function that computes the annotations.
    #[getter]
    fn __annotate__(&self) -> Option<Obj> {
        self.annotate.get()
    }

    #[setter]
    fn set___annotate__(&self, annotate: Option<Obj>) -> PyResult<()> {
        let Some(annotate) = annotate else { raise!(TypeError, "__annotate__ cannot be deleted") };
        if annotate.is_callable() {
            self.annotations.clear();
        } else if !annotate.is_none() {
            raise!(TypeError, "__annotate__ must be callable or None");
        }
        self.annotate.set(annotate);
        Ok(())
    }

    /// The annotations, computed on first use.
    #[getter]
    fn __annotations__(&self) -> PyResult<Obj> {
        self.annotations.get_or_try_init(|| Ok(self.annotate.get().into_py().evaluate_annotations()?.into_obj()))
    }

    #[setter]
    fn set___annotations__(&self, annotations: Option<Obj>) -> PyResult<()> {
        let annotations = annotations.filter(|annotations| !annotations.is_none());
        if annotations.as_ref().is_some_and(|annotations| !annotations.is_a::<Dict>()) {
            raise!(TypeError, "__annotations__ must be set to a dict object");
        }
        self.annotations.set(annotations);
        self.annotate.clear();
        Ok(())
    }

    /// The type parameters of a generic function.
    #[getter]
    fn __type_params__(&self) -> Ref<Tuple> {
        self.type_parameters.get().unwrap_or_else(Tuple::empty)
    }

    #[setter]
    fn set___type_params__(&self, parameters: Option<&Object>) -> PyResult<()> {
        let parameters = parameters.and_then(Object::downcast::<Tuple>);
        self.type_parameters
            .set(parameters.ok_or_else(|| error!(TypeError, "__type_params__ must be set to a tuple"))?.to_ref());
        Ok(())
    }
}
