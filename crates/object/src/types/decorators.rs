//! `staticmethod`, `classmethod` and `property`.

use std::cell::Cell;

use super::method::Method;
use crate::prelude::*;

fn is_abstract(function: Option<Obj>) -> PyResult<bool> {
    function.into_py().getattr_opt(name!("__isabstractmethod__"))?.map_or(Ok(false), |flag| flag.is_true())
}

/// Give a descriptor its function. Machine code takes that as part of the class that holds the descriptor, which could
/// be any class.
fn set_function(field: &Field, function: Option<Obj>) {
    if field.get().is_some_and(|old| !old.is_none()) {
        Object::type_object().modified();
    }
    field.set(function);
}

/// A class that wraps one callable, and shows that callable's attributes as its own.
macro_rules! function_wrapper {
    ($(#[$doc:meta])* $class:ident $fields:ident, $name:literal, $export:literal) => {
        #[pyclass(name = $name, doc, subclassable, gc, export = $export)]
        $(#[$doc])*
        #[derive(Default)]
        pub struct $class {
            #[get("__func__")]
            pub callable: Field,
            #[dict]
            dict: Field<Dict>,
        }

        impl $class {
            /// One that does not copy its function's attributes.
            pub fn bare(callable: Obj) -> Ref<$class> {
                $fields { callable: Field::new(callable), dict: Field::empty() }.alloc()
            }

            fn wrapped(&self) -> PyResult<Obj> {
                self.callable.get().ok_or_else(|| error!(RuntimeError, "uninitialized {} object", $name))
            }

            /// An attribute of the callable that is copied only when it is first wanted.
            fn lazy_attribute(&self, name: &Str) -> PyResult<Obj> {
                let own = self.dict.get_or_init(Dict::new);
                own.get_str(name).map_or_else(|| own.set_default(name, &*self.wrapped()?.getattr(name)?), Ok)
            }

            fn set_lazy_attribute(&self, name: &Str, value: Option<&Object>) -> PyResult<()> {
                let is_done = self.set_own_attribute(name, value)?;
                if is_done { Ok(()) } else { Err(crate::protocol::attribute::missing_attribute(self, name)) }
            }
        }

        #[pymethods(part = wrapper)]
        impl $class {
            fn __new__(class: &Type, _args: Args) -> PyResult<Ref<$class>> {
                $fields { callable: Field::new(().into_py()), dict: Field::empty() }.alloc_as(class)
            }

            fn __init__(&self, function: &Object) -> PyResult<()> {
                set_function(&self.callable, Some(function.to_obj()));
                for name in [name!("__module__"), name!("__name__"), name!("__qualname__"), name!("__doc__")] {
                    function.getattr_opt(name)?.map_or(Ok(()), |value| self.setattr(name, &value))?;
                }
                Ok(())
            }

            fn __repr__(&self) -> PyResult<String> {
                Ok(format!("<{}({})>", $name, self.callable.get().into_py().repr()?))
            }

            #[classmethod]
            fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
                super::generic_alias::alias(class, item)
            }

            #[getter]
            fn __wrapped__(&self) -> Option<Obj> {
                self.callable.get()
            }

            #[getter]
            fn __isabstractmethod__(&self) -> PyResult<bool> {
                is_abstract(self.callable.get())
            }

            #[getter]
            fn __dict__(&self) -> Option<Ref<Dict>> {
                self.instance_dict()
            }

            #[setter]
            fn set___dict__(&self, dict: &Object) -> PyResult<()> {
                self.set_instance_dict(Some(dict))
            }

            #[getter]
            fn __annotations__(&self) -> PyResult<Obj> {
                self.lazy_attribute(name!("__annotations__"))
            }

            #[setter]
            fn set___annotations__(&self, value: Option<&Object>) -> PyResult<()> {
                self.set_lazy_attribute(name!("__annotations__"), value)
            }

            #[getter]
            fn __annotate__(&self) -> PyResult<Obj> {
                self.lazy_attribute(name!("__annotate__"))
            }

            #[setter]
            fn set___annotate__(&self, value: Option<&Object>) -> PyResult<()> {
                self.set_lazy_attribute(name!("__annotate__"), value)
            }
        }
    };
}

function_wrapper! {
    /// Make a function in a class receive neither an instance nor the class.
    StaticMethod StaticMethodFields, "staticmethod", "PyStaticMethod_Type"
}

function_wrapper! {
    /// Make a function in a class receive the class as its first argument.
    ClassMethod ClassMethodFields, "classmethod", "PyClassMethod_Type"
}

#[pymethods(with = [wrapper])]
impl StaticMethod {
    fn __get__(&self, _instance: Option<&Object>, _class: Option<&Object>) -> PyResult<Obj> {
        self.wrapped()
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        self.wrapped()?.call_with(args)
    }
}

#[pymethods(with = [wrapper])]
impl ClassMethod {
    fn __get__(&self, instance: Option<&Object>, class: Option<&Object>) -> PyResult<Ref<Method>> {
        Ok(Method::new(self.wrapped()?, class.or(instance.map(|instance| instance.class().as_object())).into_py()))
    }
}

/// An attribute that functions get, set and delete.
#[pyclass(name = "property", doc, subclassable, gc, export = "PyProperty_Type")]
#[derive(Default)]
pub struct Property {
    #[get]
    pub fget: Field,
    #[get]
    fset: Field,
    #[get]
    fdel: Field,
    #[get_set("__doc__")]
    doc: Field,
    name: Field,
    /// Whether the documentation is the getter's, and so follows a new getter.
    has_getter_doc: Cell<bool>,
}

impl Property {
    fn own_name(&self) -> PyResult<Option<Obj>> {
        match (self.name.get(), self.fget.get()) {
            (None, Some(getter)) => getter.getattr_opt(name!("__name__")),
            (name, _) => Ok(name),
        }
    }

    #[cold]
    fn lacks(&self, role: &str, instance: &Object) -> PyResult<Obj> {
        let name =
            self.own_name()?.map(|name| name.repr()).transpose()?.map(|name| format!("{name} ")).unwrap_or_default();
        raise!(AttributeError, "property {name}of {} object has no {role}", instance.class().qualified_name().repr()?)
    }

    /// A copy in which one of the three functions is replaced.
    fn with(&self, index: usize, function: Obj) -> PyResult<Obj> {
        let mut functions = [&self.fget, &self.fset, &self.fdel].map(|field| field.get().into_py());
        if !function.is_none() {
            functions[index] = function;
        }
        let [getter, setter, deleter] = &functions;
        let doc = self.doc.get().filter(|_| !self.has_getter_doc.get() || getter.is_none());
        let copy = self.class().call(&[getter, setter, deleter, &doc.into_py()])?;
        copy.downcast::<Property>().inspect(|copy| copy.name.set(self.name.get()));
        Ok(copy)
    }
}

#[pymethods]
impl Property {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Property>> {
        PropertyFields::default().alloc_as(class)
    }

    #[sig(fget = None, fset = None, fdel = None, doc = None)]
    fn __init__(
        &self,
        getter: Option<Obj>,
        setter: Option<Obj>,
        deleter: Option<Obj>,
        doc: Option<Obj>,
    ) -> PyResult<()> {
        let inherited =
            getter.as_ref().filter(|_| doc.is_none()).map(|getter| getter.getattr_opt(name!("__doc__"))).transpose()?;
        let inherited = inherited.flatten().filter(|doc| !doc.is_none());
        set_function(&self.fget, getter);
        self.fset.set(setter);
        self.fdel.set(deleter);
        self.name.clear();
        self.has_getter_doc.set(inherited.is_some());
        let doc = doc.or(inherited);
        if self.is_exactly::<Property>() {
            self.doc.set(doc);
            return Ok(());
        }
        // A subclass's own `__doc__` would hide the field. One that has no room for it may go without.
        let stored = self.setattr(name!("__doc__"), &doc.into_py());
        if self.has_getter_doc.get() { stored } else { stored.catching(exc::AttributeError).map(drop) }
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> PyResult<Obj> {
        let Some(instance) = instance.filter(|instance| !instance.is_none()) else { return Ok(self.to_obj()) };
        self.fget.get().map_or_else(|| self.lacks("getter", instance), |getter| getter.call(&[instance]))
    }

    fn __set__(&self, instance: &Object, value: Option<&Object>) -> PyResult<()> {
        let outcome = match value {
            Some(value) => {
                self.fset.get().map_or_else(|| self.lacks("setter", instance), |setter| setter.call(&[instance, value]))
            }
            None => {
                self.fdel.get().map_or_else(|| self.lacks("deleter", instance), |deleter| deleter.call(&[instance]))
            }
        };
        outcome.map(drop)
    }

    /// Learn the attribute's name, for error messages.
    #[sig(*args)]
    fn __set_name__(&self, arguments: &[&Object]) -> PyResult<()> {
        let [_, name] = arguments else {
            raise!(TypeError, "__set_name__() takes 2 positional arguments but {} were given", arguments.len());
        };
        self.name.set(name.to_obj());
        Ok(())
    }

    /// Copy the property with another getter.
    fn getter(&self, function: Obj) -> PyResult<Obj> {
        self.with(0, function)
    }

    /// Copy the property with another setter.
    fn setter(&self, function: Obj) -> PyResult<Obj> {
        self.with(1, function)
    }

    /// Copy the property with another deleter.
    fn deleter(&self, function: Obj) -> PyResult<Obj> {
        self.with(2, function)
    }

    #[getter]
    fn __name__(&self) -> PyResult<Obj> {
        self.own_name()?.ok_or_else(|| error!(AttributeError, "'property' object has no attribute '__name__'"))
    }

    #[setter]
    fn set___name__(&self, name: Option<Obj>) {
        self.name.set(name);
    }

    #[getter]
    fn __isabstractmethod__(&self) -> PyResult<bool> {
        Ok(is_abstract(self.fget.get())? || is_abstract(self.fset.get())? || is_abstract(self.fdel.get())?)
    }
}
