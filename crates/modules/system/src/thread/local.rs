//! `_local`: an object with a dictionary for each thread, which goes when either the object or the thread does.

use krait_object::class::slots;
use krait_object::prelude::*;
use krait_object::protocol::attribute::missing_attribute;
use krait_object::runtime::thread;
use krait_object::types::weakref::WeakRef;

/// An object whose attributes each thread sees its own version of.
#[pyclass(name = "_thread._local", doc, weakref, subclassable)]
pub struct Local {
    /// By the threads' serial numbers.
    dicts: Ref<Dict>,
    /// For `__init__`, which runs again in each thread.
    arguments: Ref<Tuple>,
    keywords: Field<Dict>,
}

/// The locals that one thread has used. It lives in the thread's state, so it is dropped when the thread ends.
#[pyclass(name = "_thread._localdummy")]
struct Used {
    serial: Obj,
    locals: Guarded<Vec<Ref<WeakRef>>>,
}

#[pymethods]
impl Used {}

impl Used {
    fn record(local: &Local, serial: &Object) -> PyResult<()> {
        let (state, key) = (thread::current().dict.get_or_init(Dict::new), Used::type_object());
        let fresh = UsedFields { serial: serial.to_obj(), locals: Guarded::default() }.alloc();
        let (used, reference) = (state.set_default(key, &fresh)?, WeakRef::new(local, None)?);
        let mut locals = used.extract::<&Used>()?.locals.write()?;
        if locals.len() == locals.capacity() {
            locals.retain(|local| local.upgrade().is_some());
            let living = locals.len();
            locals.reserve(living);
        }
        locals.push(reference);
        Ok(())
    }
}

impl Drop for Used {
    fn drop(&mut self) {
        for local in self.locals.get_mut().iter().filter_map(|local| local.upgrade()) {
            local.downcast::<Local>().and_then(|local| local.dicts.remove(&self.serial).ignoring_errors());
        }
    }
}

fn has_init(class: &Type) -> bool {
    !class.shares_slot(slots::INIT, Object::type_object())
}

fn serial() -> Obj {
    thread::current().serial.get().into_py()
}

impl Local {
    fn add_dict(&self, serial: &Object) -> PyResult<Ref<Dict>> {
        let dict = Dict::new();
        self.dicts.set(serial, &dict)?;
        Used::record(self, serial)?;
        Ok(dict)
    }

    fn dict(&self) -> PyResult<Ref<Dict>> {
        let serial = serial();
        if let Some(dict) = self.dicts.get(&serial)? {
            return dict.extract();
        }
        let dict = self.add_dict(&serial)?;
        if has_init(self.class())
            && let Some(init) = self.lookup_special(name!("__init__"))?
            && let Err(raised) = init.call_with_dict(self.arguments.as_slice(), self.keywords.get().as_deref())
        {
            // The next use tries again.
            self.dicts.remove(&serial)?;
            return Err(raised);
        }
        Ok(dict)
    }
}

#[pymethods]
impl Local {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Local>> {
        if !args.values().is_empty() && !has_init(class) {
            raise!(TypeError, "Initialization arguments are not supported");
        }
        let (arguments, keywords) = (Tuple::from_slice(args.positional()), Field::new(args.keyword_dict()?));
        let local = LocalFields { dicts: Dict::new(), arguments, keywords }.alloc_as(class)?;
        local.add_dict(&serial())?;
        Ok(local)
    }

    fn __getattribute__(&self, name: &Str) -> PyResult<Obj> {
        let dict = self.dict()?;
        if name == "__dict__" {
            return Ok(dict.into_obj());
        }
        let from_class = self.class().lookup(name);
        if from_class.as_ref().is_none_or(|attribute| !attribute.is_data_descriptor())
            && let Some(own) = dict.get(name)?
        {
            return Ok(own);
        }
        from_class.ok_or_else(|| missing_attribute(self, name))?.bind(Some(self), self.class())
    }

    fn __setattr__(&self, name: &Str, value: Option<&Object>) -> PyResult<()> {
        let dict = self.dict()?;
        if name == "__dict__" {
            raise!(AttributeError, "'{}' object attribute '__dict__' is read-only", self.type_name());
        }
        match (self.class().lookup(name).filter(|attribute| attribute.class().has_slot(slots::SET)), value) {
            (Some(descriptor), _) => descriptor.descriptor_set(self, value),
            (None, Some(value)) => dict.set(name, value),
            (None, None) => dict.remove(name)?.map(drop).ok_or_else(|| missing_attribute(self, name)),
        }
    }
}
