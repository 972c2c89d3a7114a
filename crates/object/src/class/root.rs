//! The type `object` as Python sees it.

use super::{Type, flags, slots};
use crate::heap::lifecycle;
use crate::native::{ClassDef, TypeStorage};
use crate::prelude::*;
use crate::protocol::attribute::{generic_getattr, generic_setattr};
use crate::protocol::reduce;

#[unsafe(export_name = "PyBaseObject_Type")]
static STORAGE: TypeStorage = TypeStorage::new();

// SAFETY: every object starts with the header.
unsafe impl PyClass for Object {
    const BUILTIN: Builtin = Builtin::new(&STORAGE, || ClassDef {
        doc: c"The class that every other derives from. Its own instances have no attributes.",
        bases: [None, None],
        ..ClassDef::plain::<Object, Object>(c"object")
    });
    const NAME: &str = "object";
    const FLAGS: u64 = flags::BASETYPE;

    #[inline(always)]
    fn includes(_: &Type) -> bool {
        true
    }
}

impl Type {
    /// An instance with no attributes, as `object.__new__` makes it.
    ///
    /// # Safety
    /// The class's native base must be `object`.
    #[inline]
    pub unsafe fn allocate_plain(&self) -> PyResult<Obj> {
        // SAFETY: zeros are a valid start for all that a class adds.
        Ok(unsafe { lifecycle::finish(lifecycle::allocate_zeroed(self, 0)?) })
    }

    fn overrides<F>(&self, slot: slots::Slot<F>) -> bool {
        !self.shares_slot(slot, Object::type_object())
    }

    #[cold]
    fn refuse_abstract(&self) -> PyResult<Obj> {
        let names = self.getattr(name!("__abstractmethods__"))?.to_list()?;
        names.call_method(name!("sort"), &[])?;
        let joined = name!("', '").call_method(name!("join"), &[&names])?.str()?;
        let (class, plural) = (self.full_name(), if names.len() > 1 { "s" } else { "" });
        raise!(
            TypeError,
            "Can't instantiate abstract class {class} without an implementation for abstract method{plural} '{joined}'"
        )
    }
}

#[pymethods]
impl Object {
    fn __new__(class: &Type, args: Args) -> PyResult<Obj> {
        if !args.values().is_empty() {
            if class.overrides(slots::NEW) {
                raise!(TypeError, "object.__new__() takes exactly one argument (the type to instantiate)");
            }
            if !class.overrides(slots::INIT) {
                raise!(TypeError, "{}() takes no arguments", class.full_name());
            }
        }
        if class.has_flag(flags::IS_ABSTRACT) {
            return class.refuse_abstract();
        }
        // SAFETY: only a class whose native base has this `tp_new` gets here.
        unsafe { class.allocate_plain() }
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        let class = self.class();
        let culprit = match args.values() {
            [] => return Ok(()),
            _ if class.overrides(slots::INIT) => "object".to_owned(),
            _ if !class.overrides(slots::NEW) => class.full_name(),
            _ => return Ok(()),
        };
        raise!(TypeError, "{culprit}.__init__() takes exactly one argument (the instance to initialize)")
    }

    fn __repr__(&self) -> String {
        format!("<{} object at {:#x}>", self.class().shown_name(), self.id())
    }

    fn __str__(&self) -> PyResult<Obj> {
        // SAFETY: the slot belongs to this object's type, and every type has it.
        unsafe { self.class().slot(slots::REPR).unwrap_unchecked()(self) }
    }

    fn __hash__(&self) -> isize {
        self.identity_hash()
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        match op {
            CompareOp::Eq if self.is(other) => Ok(true.into_py()),
            CompareOp::Ne => {
                let equal = self.compare_one_way(other, CompareOp::Eq)?;
                if equal.is_not_implemented() { Ok(equal) } else { Ok((!equal.is_true()?).into_py()) }
            }
            _ => Ok(not_implemented().to_obj()),
        }
    }

    #[inline(always)]
    fn __getattribute__(&self, name: &Str) -> PyResult<Obj> {
        generic_getattr(self, name)
    }

    #[inline(always)]
    fn __setattr__(&self, name: &Str, value: Option<&Object>) -> PyResult<()> {
        generic_setattr(self, name, value)
    }

    /// Tell pickle how to rebuild the object.
    fn __reduce_ex__(&self, protocol: i32) -> PyResult<Obj> {
        reduce::reduce_preferring_override(self, protocol)
    }

    /// Tell pickle how to rebuild the object.
    fn __reduce__(&self) -> PyResult<Obj> {
        reduce::reduce(self, 0)
    }

    /// Give the state that pickle saves.
    fn __getstate__(&self) -> PyResult<Obj> {
        reduce::default_state(self, false)
    }

    /// Let an abstract class decide what counts as its subclass. This default leaves it to the usual rules.
    #[classmethod]
    fn __subclasshook__(_class: &Type, _subclass: &Object) -> &'static Object {
        not_implemented()
    }

    /// Called when the class gets a subclass. This default does nothing.
    #[classmethod]
    fn __init_subclass__(_class: &Type) {}

    /// Give `str(self)`; any format specification is an error.
    fn __format__(&self, format_spec: &Str) -> PyResult<Ref<Str>> {
        if !format_spec.is_empty() {
            raise!(TypeError, "unsupported format string passed to {}.__format__", self.type_name());
        }
        self.str()
    }

    /// Give the object's size in bytes.
    fn __sizeof__(&self) -> usize {
        let class = self.class();
        // SAFETY: an object with items keeps their count after its header.
        let items =
            if class.item_size() == 0 { 0 } else { unsafe { *self.at_offset::<isize>(size_of::<Object>() as isize) } };
        class.basic_size() + items.unsigned_abs() * class.item_size()
    }

    /// List the attributes of the object and its class.
    fn __dir__(&self) -> PyResult<Ref<List>> {
        let own = self.getattr_opt(name!("__dict__"))?.and_then(|dict| dict.downcast_into::<Dict>().ok());
        let names = own.map_or_else(|| Ok(Dict::new()), |own| own.copy())?;
        if let Some(class) = self.getattr_opt(name!("__class__"))? {
            Type::collect_names(&class, &names)?;
        }
        Ok(names.keys())
    }

    /// The object's class.
    #[getter]
    fn __class__(&self) -> &Type {
        self.class()
    }

    #[setter]
    fn set___class__(&self, value: Option<&Object>) -> PyResult<()> {
        let Some(value) = value else { raise!(TypeError, "can't delete __class__ attribute") };
        let Some(new) = value.downcast::<Type>() else {
            raise!(TypeError, "__class__ must be set to a class, not '{}' object", value.type_name());
        };
        crate::runtime::hooks::audit("object.__setattr__", &[self, name!("__class__"), value])?;
        let old = self.class().to_ref();
        let is_immutable = (old.flags() | new.flags()) & flags::IMMUTABLETYPE != 0;
        if is_immutable && !(Module::includes(&old) && Module::includes(new)) {
            raise!(TypeError, "__class__ assignment only supported for mutable types or ModuleType subclasses");
        }
        old.check_interchangeable(new, "__class__")?;
        self.move_attributes_to_dict();
        // Machine code takes an object's class to be fixed while that class is unchanged.
        if self.class().watched.get() {
            self.class().modified();
        }
        new.retain();
        // SAFETY: the layouts agree, and the object's reference moves from one class to the other.
        unsafe {
            let old = self.class().as_ptr();
            self.set_class(new);
            Object::release(old);
        }
        Ok(())
    }
}
