//! `_collections`: `deque`, `defaultdict`, and the helpers of `namedtuple` and `Counter`.

mod deque;

use krait_object::prelude::*;
use krait_object::runtime::thread::ReprGuard;
use krait_object::types::dict::{DictFields, hash_key, missing_key};

pub const MODULE: NativeModule = NativeModule { name: "_collections", doc: "Fast container types.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add_class::<deque::Deque>()?;
    module.add_class::<deque::ForwardIterator>()?;
    module.add_class::<deque::ReverseIterator>()?;
    module.add_class::<DefaultDict>()?;
    module.add_class::<TupleGetter>()?;
    module.add_functions(Functions::FUNCTIONS)
}

/// A dictionary that gives a missing key the result of calling `default_factory`, its first argument.
#[pyclass(name = "collections.defaultdict", doc, gc, subclassable, base = Dict)]
struct DefaultDict {
    #[get_set]
    default_factory: Field,
}

impl DefaultDict {
    fn factory(&self) -> Option<Obj> {
        self.default_factory.get().filter(|factory| !factory.is_none())
    }

    /// One of the same class and factory, with these entries.
    fn with_entries(&self, entries: &Object) -> PyResult<Obj> {
        self.class().to_ref().call(&[&self.factory().into_py(), entries])
    }
}

#[pymethods]
impl DefaultDict {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<DefaultDict>> {
        DefaultDictFields { base: DictFields::default(), default_factory: Field::empty() }.alloc_as(class)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        let (factory, rest) = args.split_first().unwrap_or((none(), args));
        if !factory.is_none() && !factory.is_callable() {
            raise!(TypeError, "first argument must be callable or None");
        }
        self.default_factory.set(factory.to_obj());
        self.update_from_call("dict", rest)
    }

    /// Give the key a value from the factory, and return it.
    fn __missing__(&self, key: &Object) -> PyResult<Obj> {
        let value = self.factory().ok_or_else(|| missing_key(key))?.call(&[])?;
        if self.class().shares_slot(krait_object::class::slots::SETITEM, Dict::type_object()) {
            return self.set_default(key, &value);
        }
        self.set_item(key, &value).map(|()| value)
    }

    /// Give a shallow copy.
    fn py_copy(&self) -> PyResult<Obj> {
        self.with_entries(self)
    }

    /// Give a shallow copy.
    fn __copy__(&self) -> PyResult<Obj> {
        self.with_entries(self)
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        let ours = left.downcast::<DefaultDict>().or(right.downcast());
        let Some(ours) = ours.filter(|_| left.is_a::<Dict>() && right.is_a::<Dict>()) else {
            return Ok(not_implemented().to_obj());
        };
        let union = ours.with_entries(left)?;
        union.extract::<&Dict>()?.merge(right)?;
        Ok(union)
    }

    fn __repr__(&self) -> PyResult<String> {
        let (entries, factory) = (Dict::__repr__(self)?, self.factory().into_py());
        let factory = ReprGuard::enter(&factory).map_or(Ok(Str::new("...")), |_guard| factory.repr())?;
        Ok(format!("{}({factory}, {entries})", self.class().name()))
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let items = self.call_method(name!("items"), &[])?.iterator()?;
        Ok((self.class(), Tuple::collect(self.factory()), (), (), items).into_py())
    }
}

/// The descriptor of a named tuple's field.
#[pyclass(name = "collections._tuplegetter", gc)]
struct TupleGetter {
    index: isize,
    #[get_set("__doc__")]
    doc: Field,
}

#[pymethods]
impl TupleGetter {
    fn __new__(_class: &Type, index: isize, doc: Obj) -> Ref<TupleGetter> {
        TupleGetterFields { index, doc: Field::new(doc) }.alloc()
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> PyResult<Obj> {
        let Some(instance) = instance.filter(|instance| !instance.is_none()) else { return Ok(self.to_obj()) };
        let Some(tuple) = instance.downcast::<Tuple>() else {
            let (index, found) = (self.index, instance.type_name());
            raise!(TypeError, "descriptor for index '{index}' for tuple subclasses doesn't apply to '{found}' object");
        };
        tuple.get(self.index as usize).map(Object::to_obj).ok_or_else(|| error!(IndexError, "tuple index out of range"))
    }

    fn __set__(&self, _instance: &Object, value: Option<&Object>) -> PyResult<()> {
        raise!(AttributeError, "can't {} attribute", if value.is_some() { "set" } else { "delete" })
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("_tuplegetter({}, {})", self.index, self.doc.get().into_py().repr()?))
    }

    fn __reduce__(&self) -> Obj {
        (self.class(), (self.index, self.doc.get())).into_py()
    }
}

#[pyfunctions]
impl Functions {
    /// Add one to the mapping's count for each item of the iterable.
    fn _count_elements(mapping: &Object, iterable: &Object) -> PyResult<()> {
        let is_inherited = |name: &Str| {
            mapping.class().lookup(name).zip(Dict::BUILTIN.lookup(name)).is_some_and(|(own, plain)| own.is(&plain))
        };
        let (zero, one) = (0.into_py(), 1.into_py());
        if let Some(dict) = mapping.downcast::<Dict>()
            && is_inherited(name!("get"))
            && is_inherited(name!("__setitem__"))
        {
            return iterable.for_each_item(|key| {
                let hash = hash_key(&key, "dict key")?;
                let count = match dict.get_hashed(&key, hash)? {
                    Some(count) => count.binary(BinaryOp::Add, &one)?,
                    None => one.clone(),
                };
                dict.set_hashed(&key, hash, &count)
            });
        }
        let get = mapping.getattr(name!("get"))?;
        iterable.for_each_item(|key| mapping.set_item(&key, &*get.call(&[&key, &zero])?.binary(BinaryOp::Add, &one)?))
    }
}
