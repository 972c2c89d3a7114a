//! The type `type` as Python sees it.

use std::ffi::CStr;

use super::{Type, create, flags};
use crate::prelude::*;
use crate::protocol::attribute::raise_attribute_error;
use crate::runtime::hooks::audit;
use crate::types::mapping_proxy::MappingProxy;

impl Type {
    /// `__name__`.
    pub fn name(&self) -> Ref<Str> {
        let own = self.heap().and_then(|heap| heap.name.get());
        own.unwrap_or_else(|| Str::new(self.full_name().rsplit('.').next().unwrap_or_default()))
    }

    /// `__qualname__`.
    pub fn qualified_name(&self) -> Ref<Str> {
        self.heap().and_then(|heap| heap.qualified_name.get()).unwrap_or_else(|| self.name())
    }

    /// `__module__`.
    pub fn module(&self) -> PyResult<Obj> {
        if self.has_flag(flags::HEAPTYPE) {
            return self.dict().get_str(name!("__module__")).ok_or_else(|| error!(AttributeError, "__module__"));
        }
        Ok(Str::interned(self.full_name().rsplit_once('.').map_or("builtins", |(module, _)| module)).into_obj())
    }

    fn module_name(&self) -> Option<Ref<Str>> {
        self.module().ignoring_errors()?.downcast_into::<Str>().ok().filter(|module| **module != *"builtins")
    }

    /// `module.qualname`, or the qualified name alone in `builtins` and `__main__`.
    pub fn dotted_name(&self) -> String {
        match self.module_name().filter(|module| **module != *"__main__") {
            Some(module) => format!("{module}.{}", self.qualified_name()),
            None => self.qualified_name().to_string(),
        }
    }

    /// The name that `repr` shows for the class and its instances.
    pub(super) fn shown_name(&self) -> String {
        self.module_name().map_or_else(|| self.full_name(), |module| format!("{module}.{}", self.qualified_name()))
    }

    /// `type.__getattribute__`, with `None` for a missing attribute.
    pub(crate) fn attribute(&self, name: &Str) -> PyResult<Option<Obj>> {
        let from_metaclass = self.class().lookup(name);
        if from_metaclass.as_ref().is_none_or(|attribute| !attribute.is_data_descriptor())
            && let Some(own) = self.lookup(name)
        {
            return own.bind(None, self).map(Some);
        }
        from_metaclass.map(|attribute| attribute.bind(Some(self), self.class())).transpose()
    }

    /// Set or delete an entry of the class's dictionary, and everything that follows from it.
    pub(crate) fn set_class_attribute(&self, name: &Str, value: Option<&Object>) -> PyResult<()> {
        // The old value must outlive the caches that borrow it.
        let old = self.dict().get_str(name);
        match value {
            Some(value) => self.dict().set(name, value)?,
            None if self.dict().remove(name)?.is_none() => return Err(self.missing(name)),
            None => {}
        }
        self.modified();
        if name.as_ascii().is_some_and(|name| name.starts_with("__")) {
            self.propagate_change(name);
        }
        drop(old);
        Ok(())
    }

    fn discard(&self, names: &[&Str]) -> PyResult<()> {
        let mut present = names.iter().filter(|name| self.dict().get_str(name).is_some());
        present.try_for_each(|name| self.set_class_attribute(name, None))
    }

    fn missing(&self, name: &Str) -> Raised {
        raise_attribute_error(self, name, &format!("type object '{}' has no attribute '{name}'", self.full_name()))
    }

    fn check_mutable(&self, attribute: &dyn std::fmt::Display) -> PyResult<()> {
        if self.has_flag(flags::IMMUTABLETYPE) {
            raise!(TypeError, "cannot set '{attribute}' attribute of immutable type '{}'", self.full_name());
        }
        Ok(())
    }

    /// The new value of an attribute that cannot be deleted.
    fn settable<'a>(&self, attribute: &str, value: Option<&'a Object>) -> PyResult<&'a Object> {
        self.check_mutable(&attribute)?;
        let Some(value) = value else {
            raise!(TypeError, "cannot delete '{attribute}' attribute of immutable type '{}'", self.full_name());
        };
        audit("object.__setattr__", &[self, &Str::new(attribute), value])?;
        Ok(value)
    }

    fn settable_name<'a>(&self, attribute: &str, value: Option<&'a Object>) -> PyResult<&'a Str> {
        let value = self.settable(attribute, value)?;
        let (class, found) = (self.full_name(), value.type_name());
        value
            .downcast()
            .ok_or_else(|| error!(TypeError, "can only assign string to {class}.{attribute}, not '{found}'"))
    }

    /// The first of these entries that the class itself has, bound to the class. Built-in types have none.
    fn own_entry(&self, public: &Str, private: &Str) -> PyResult<Option<Obj>> {
        if !self.has_flag(flags::HEAPTYPE) {
            return Err(self.missing(public));
        }
        let entry = self.dict().get_str(public).or_else(|| self.dict().get_str(private));
        entry.map(|entry| entry.bind(None, self)).transpose()
    }

    /// Add the names of `class` and its bases to `names`, through attributes that any object may imitate.
    pub(super) fn collect_names(class: &Object, names: &Dict) -> PyResult<()> {
        crate::runtime::thread::check_stack("")?;
        if let Some(own) = class.getattr_opt(name!("__dict__"))? {
            names.merge(&own)?;
        }
        let Some(bases) = class.getattr_opt(name!("__bases__"))? else { return Ok(()) };
        (0..bases.length()?).try_for_each(|index| Type::collect_names(&*bases.get_at(index as isize)?, names))
    }
}

#[pymethods]
impl Type {
    fn __new__(metaclass: &Type, args: Args) -> PyResult<Obj> {
        let [name, bases, namespace] = args.positional() else {
            raise!(TypeError, "type.__new__() takes exactly 3 arguments ({} given)", args.positional().len());
        };
        fn argument<T: PyClass>(value: &Object, position: usize) -> PyResult<&T> {
            let found = || value.type_name();
            value.downcast().ok_or_else(|| {
                error!(TypeError, "type.__new__() argument {position} must be {}, not {}", T::NAME, found())
            })
        }
        create::create(metaclass, argument(name, 1)?, argument(bases, 2)?, argument(namespace, 3)?, args)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        match args.positional().len() {
            1 if args.has_keywords() => raise!(TypeError, "type.__init__() takes no keyword arguments"),
            1 | 3 => Ok(()),
            _ => raise!(TypeError, "type.__init__() takes 1 or 3 arguments"),
        }
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        match args.positional() {
            _ if !Type::BUILTIN.is(self) => self.instantiate(args),
            [_] => Ok(args.without_keywords("type")?[0].class().to_obj()),
            [_, _, _] => self.instantiate(args),
            _ => raise!(TypeError, "type() takes 1 or 3 arguments"),
        }
    }

    fn __repr__(&self) -> String {
        format!("<class '{}'>", self.shown_name())
    }

    fn __getattribute__(&self, name: &Str) -> PyResult<Obj> {
        self.attribute(name)?.ok_or_else(|| self.missing(name))
    }

    fn __setattr__(&self, name: &Str, value: Option<&Object>) -> PyResult<()> {
        self.check_mutable(name)?;
        let name = name.to_exact().intern();
        match self.class().lookup(&name).filter(|attribute| attribute.class().has_slot(super::slots::SET)) {
            Some(descriptor) => descriptor.descriptor_set(self, value),
            None => self.set_class_attribute(&name, value),
        }
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        crate::types::union::union_of(left, right)
    }

    /// Compute the method resolution order.
    fn py_mro(&self) -> PyResult<Vec<Obj>> {
        self.linearize()
    }

    /// List the direct subclasses.
    fn __subclasses__(&self) -> Vec<Ref<Type>> {
        self.subclasses()
    }

    /// Make the namespace in which a class statement's body runs.
    #[classmethod]
    fn __prepare__(_metaclass: &Type, _args: Args) -> Ref<Dict> {
        Dict::new()
    }

    /// Tell whether an object is an instance of this class.
    fn __instancecheck__(&self, instance: &Object) -> PyResult<bool> {
        instance.is_plain_instance(self)
    }

    /// Tell whether a class derives from this one.
    fn __subclasscheck__(&self, subclass: &Object) -> PyResult<bool> {
        subclass.is_plain_subclass(self)
    }

    /// List the attributes of the class and its bases.
    fn __dir__(&self) -> PyResult<Ref<List>> {
        let names = Dict::new();
        Type::collect_names(self, &names)?;
        Ok(names.keys())
    }

    /// Give the size of the type object in bytes.
    fn __sizeof__(&self) -> usize {
        if self.has_flag(flags::HEAPTYPE) { size_of::<super::HeapType>() } else { size_of::<Type>() }
    }

    #[getter]
    fn __name__(&self) -> Ref<Str> {
        self.name()
    }

    #[setter]
    fn set___name__(&self, value: Option<&Object>) -> PyResult<()> {
        let name = self.settable_name("__name__", value)?;
        self.set_full_name(create::name_for_c(name)?);
        self.heap().inspect(|heap| heap.name.set(name.to_ref()));
        Ok(())
    }

    #[getter]
    fn __qualname__(&self) -> Ref<Str> {
        self.qualified_name()
    }

    #[setter]
    fn set___qualname__(&self, value: Option<&Object>) -> PyResult<()> {
        let name = self.settable_name("__qualname__", value)?;
        self.heap().inspect(|heap| heap.qualified_name.set(name.to_ref()));
        Ok(())
    }

    #[getter]
    fn __module__(&self) -> PyResult<Obj> {
        self.module()
    }

    #[setter]
    fn set___module__(&self, value: Option<&Object>) -> PyResult<()> {
        let module = self.settable("__module__", value)?;
        self.discard(&[name!("__firstlineno__")])?;
        self.set_class_attribute(name!("__module__"), Some(module))
    }

    #[getter]
    fn __bases__(&self) -> Ref<Tuple> {
        self.bases()
    }

    #[setter]
    fn set___bases__(&self, value: Option<&Object>) -> PyResult<()> {
        let value = self.settable("__bases__", value)?;
        let Some(bases) = value.downcast() else {
            raise!(TypeError, "can only assign tuple to {}.__bases__, not {}", self.full_name(), value.type_name());
        };
        self.replace_bases(bases)
    }

    #[getter]
    fn __base__(&self) -> Option<Ref<Type>> {
        self.base()
    }

    #[getter]
    fn __mro__(&self) -> Option<Ref<Tuple>> {
        self.mro.get()
    }

    #[getter]
    fn __dict__(&self) -> Ref<MappingProxy> {
        MappingProxy::of(self.dict())
    }

    #[getter]
    fn __basicsize__(&self) -> usize {
        self.basic_size()
    }

    #[getter]
    fn __itemsize__(&self) -> usize {
        self.item_size()
    }

    #[getter]
    fn __flags__(&self) -> u64 {
        self.flags()
    }

    #[getter]
    fn __dictoffset__(&self) -> isize {
        self.dict_offset()
    }

    #[getter]
    fn __weakrefoffset__(&self) -> isize {
        self.weaklist_offset()
    }

    #[getter]
    fn __doc__(&self) -> PyResult<Obj> {
        if self.has_flag(flags::HEAPTYPE) || self.doc.get().is_null() {
            return self.dict().get_str(name!("__doc__")).map_or(Ok(().into_py()), |doc| doc.bind(None, self));
        }
        // SAFETY: a static type's doc is a static C string.
        Ok(unsafe { CStr::from_ptr(self.doc.get()) }.to_str().ok().filter(|doc| !doc.is_empty()).into_py())
    }

    #[setter]
    fn set___doc__(&self, value: Option<&Object>) -> PyResult<()> {
        self.set_class_attribute(name!("__doc__"), Some(self.settable("__doc__", value)?))
    }

    #[getter]
    fn __text_signature__(&self) -> Option<&str> {
        let members = self.details().definition.as_ref()?.members.iter();
        let signatures =
            members.flat_map(|members| [members.init, members.new]).flatten().map(|caller| caller.signature);
        signatures.chain(Object::BUILTIN.is(self).then_some("()")).find(|signature| !signature.is_empty())
    }

    #[getter]
    fn __abstractmethods__(&self) -> PyResult<Obj> {
        let methods = self.dict().get_str(name!("__abstractmethods__")).filter(|_| !Type::BUILTIN.is(self));
        methods.ok_or_else(|| error!(AttributeError, "__abstractmethods__"))
    }

    #[setter]
    fn set___abstractmethods__(&self, methods: Option<&Object>) -> PyResult<()> {
        self.check_mutable(&"__abstractmethods__")?;
        let is_abstract = methods.map_or(Ok(false), Object::is_true)?;
        self.set_class_attribute(name!("__abstractmethods__"), methods)?;
        self.set_flag(flags::IS_ABSTRACT, is_abstract);
        Ok(())
    }

    #[getter]
    fn __annotate__(&self) -> PyResult<Option<Obj>> {
        let annotate = self.own_entry(name!("__annotate__"), name!("__annotate_func__"))?;
        if annotate.is_none() {
            self.set_class_attribute(name!("__annotate_func__"), Some(none()))?;
        }
        Ok(annotate)
    }

    #[setter]
    fn set___annotate__(&self, value: Option<&Object>) -> PyResult<()> {
        let Some(annotate) = value else { raise!(TypeError, "cannot delete __annotate__ attribute") };
        self.check_mutable(&"__annotate__")?;
        if !annotate.is_none() && !annotate.is_callable() {
            raise!(TypeError, "__annotate__ must be callable or None");
        }
        self.set_class_attribute(name!("__annotate_func__"), value)?;
        if annotate.is_none() { Ok(()) } else { self.discard(&[name!("__annotations_cache__")]) }
    }

    #[getter]
    fn __annotations__(&self) -> PyResult<Obj> {
        if let Some(annotations) = self.own_entry(name!("__annotations__"), name!("__annotations_cache__"))? {
            return Ok(annotations);
        }
        let annotations = self.getattr(name!("__annotate__"))?.evaluate_annotations()?.into_obj();
        self.set_class_attribute(name!("__annotations_cache__"), Some(&annotations))?;
        Ok(annotations)
    }

    #[setter]
    fn set___annotations__(&self, value: Option<&Object>) -> PyResult<()> {
        self.check_mutable(&"__annotations__")?;
        let (public, cache) = (name!("__annotations__"), name!("__annotations_cache__"));
        let name = if self.dict().get_str(public).is_some() { public } else { cache };
        if value.is_none() && self.dict().get_str(name).is_none() {
            raise!(AttributeError, "__annotations__");
        }
        self.discard(&[cache, name!("__annotate_func__"), name!("__annotate__")])?;
        if value.is_some() { self.set_class_attribute(name, value) } else { self.discard(&[public]) }
    }

    #[getter]
    fn __type_params__(&self) -> Obj {
        let own = self.dict().get_str(name!("__type_params__")).filter(|_| !Type::BUILTIN.is(self));
        own.unwrap_or_else(|| Tuple::empty().into_obj())
    }

    #[setter]
    fn set___type_params__(&self, value: Option<&Object>) -> PyResult<()> {
        self.set_class_attribute(name!("__type_params__"), Some(self.settable("__type_params__", value)?))
    }
}

impl Object {
    /// The annotations that this `__annotate__` function gives; none if it is not callable.
    pub fn evaluate_annotations(&self) -> PyResult<Ref<Dict>> {
        const VALUE_FORMAT: i32 = 1;
        if !self.is_callable() {
            return Ok(Dict::new());
        }
        let annotations = self.call(&[&VALUE_FORMAT.into_py()])?.downcast_into();
        annotations.map_err(|other| error!(TypeError, "__annotate__ returned non-dict of type '{}'", other.type_name()))
    }
}
