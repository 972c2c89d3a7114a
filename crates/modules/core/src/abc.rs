//! `_abc`: the registries and caches behind abstract base classes.

use std::cell::Cell;

use krait_object::class::flags;
use krait_object::prelude::*;
use krait_object::types::set::{FrozenSet, Set};
use krait_object::types::weakref::WeakRef;
use rustc_hash::FxHashMap;

pub const MODULE: NativeModule = NativeModule {
    name: "_abc",
    doc: "The native part of abc.",
    init: |module| module.add_functions(Functions::FUNCTIONS),
};

/// Goes up with each registration, which may turn any earlier "no" into a "yes".
static REGISTRATIONS: Global<Cell<u64>> = Global(Cell::new(0));

/// Classes, by address, without keeping them alive.
#[derive(Default, Trace)]
struct Classes(Guarded<FxHashMap<usize, Ref<WeakRef>>>);

impl Classes {
    fn contains(&self, class: &Object) -> PyResult<bool> {
        Ok(self.0.read()?.get(&class.id()).is_some_and(|entry| entry.upgrade().is_some()))
    }

    fn add(&self, class: &Object) -> PyResult<()> {
        let (entry, mut entries) = (WeakRef::new(class, None)?, self.0.write()?);
        if entries.len() == entries.capacity() {
            entries.retain(|_, entry| entry.upgrade().is_some());
            let live = entries.len();
            entries.reserve(live);
        }
        entries.insert(class.id(), entry);
        Ok(())
    }

    fn live(&self) -> PyResult<Vec<Ref<WeakRef>>> {
        Ok(self.0.read()?.values().filter(|entry| entry.upgrade().is_some()).cloned().collect())
    }

    fn clear(&self) -> PyResult<()> {
        self.0.write().map(|mut entries| entries.clear())
    }
}

/// What an abstract base class knows about other classes.
#[pyclass(name = "_abc._abc_data", doc, gc)]
#[derive(Default)]
struct Knowledge {
    registered: Classes,
    subclasses: Classes,
    others: Classes,
    /// The number of registrations when `others` was last known to be right.
    others_as_of: Cell<u64>,
}

#[pymethods]
impl Knowledge {}

impl Knowledge {
    fn of(class: &Object) -> PyResult<Ref<Knowledge>> {
        class
            .getattr(name!("_abc_impl"))?
            .downcast_into()
            .map_err(|_| error!(TypeError, "_abc_impl is set to a wrong type"))
    }

    fn recall(&self, class: &Object) -> PyResult<Option<bool>> {
        if self.others_as_of.replace(REGISTRATIONS.get()) != REGISTRATIONS.get() {
            self.others.clear()?;
        }
        Ok(if self.subclasses.contains(class)? { Some(true) } else { self.others.contains(class)?.then_some(false) })
    }

    fn work_out(&self, base: &Object, class: &Type) -> PyResult<bool> {
        let verdict = base.call_method(name!("__subclasshook__"), &[class])?;
        if verdict.is_a::<Bool>() {
            return verdict.is_true();
        }
        if !verdict.is_not_implemented() {
            raise!(AssertionError, "__subclasshook__ must return either False, True, or NotImplemented");
        }
        if base.downcast().is_some_and(|base| class.is_subtype(base)) || self.registered.contains(class)? {
            return Ok(true);
        }
        let descends = |found: bool, other: Obj| Ok(found || class.is_subclass(&other)?);
        if self.registered.live()?.iter().filter_map(|entry| entry.upgrade()).try_fold(false, descends)? {
            return Ok(true);
        }
        let subclasses = base.call_method(name!("__subclasses__"), &[])?;
        subclasses
            .downcast::<List>()
            .ok_or_else(|| error!(TypeError, "__subclasses__() must return a list"))?
            .items()
            .try_fold(false, descends)
    }
}

fn is_abstract(value: &Object) -> PyResult<bool> {
    value.getattr_opt(name!("__isabstractmethod__"))?.map_or(Ok(false), |flag| flag.is_true())
}

/// The names that are abstract here, or in a base and not yet defined.
fn abstract_names(class: &Type) -> PyResult<Ref<FrozenSet>> {
    let names = List::new();
    for (name, value) in class.dict().iter().collect::<Vec<_>>() {
        if is_abstract(&value)? {
            names.push(name)?;
        }
    }
    for base in class.bases().iter() {
        let Some(inherited) = base.getattr_opt(name!("__abstractmethods__"))? else { continue };
        inherited.for_each_item(|name| {
            let is_still_abstract =
                class.getattr_opt(name.as_attribute_name()?)?.map_or(Ok(false), |value| is_abstract(&value))?;
            if is_still_abstract { names.push(name) } else { Ok(()) }
        })?;
    }
    FrozenSet::from_iterable(&names)
}

#[pyfunctions]
impl Functions {
    /// Give a number that changes whenever a virtual subclass is registered.
    fn get_cache_token() -> u64 {
        REGISTRATIONS.get()
    }

    /// Set up a new abstract base class.
    fn _abc_init(class: &Type) -> PyResult<()> {
        class.setattr(name!("__abstractmethods__"), &*abstract_names(class)?)?;
        class.setattr(name!("_abc_impl"), &KnowledgeFields::default().alloc())?;
        let Some(declared) = class.dict().get_str(name!("__abc_tpflags__")) else { return Ok(()) };
        let kind = declared.as_small_int().map_or(0, |bits| bits as u64 & flags::COLLECTION);
        if kind == flags::COLLECTION {
            raise!(TypeError, "__abc_tpflags__ cannot be both Py_TPFLAGS_SEQUENCE and Py_TPFLAGS_MAPPING");
        }
        class.set_collection_flag(kind);
        class.delattr(name!("__abc_tpflags__"))
    }

    /// Make a class a virtual subclass, and return it.
    fn _abc_register(base: &Object, subclass: &Object) -> PyResult<Obj> {
        let class = subclass.downcast::<Type>().ok_or_else(|| error!(TypeError, "Can only register classes"))?;
        if class.is_subclass(base)? {
            return Ok(class.to_obj());
        }
        if base.is_subclass(class)? {
            raise!(RuntimeError, "Refusing to create an inheritance cycle");
        }
        Knowledge::of(base)?.registered.add(class)?;
        REGISTRATIONS.update(|count| count + 1);
        if let Some(base) = base.downcast::<Type>().filter(|base| base.has_flag(flags::COLLECTION)) {
            class.set_collection_flag(base.flags() & flags::COLLECTION);
        }
        Ok(class.to_obj())
    }

    /// isinstance(instance, base).
    fn _abc_instancecheck(base: &Object, instance: &Object) -> PyResult<bool> {
        let knowledge = Knowledge::of(base)?;
        let real = instance.class().to_obj();
        let claimed = instance.getattr_opt(name!("__class__"))?.unwrap_or_else(|| real.clone());
        let check = |class: &Object| base.call_method(name!("__subclasscheck__"), &[class])?.is_true();
        match knowledge.recall(&claimed)? {
            Some(answer) if answer || claimed.is(&real) => Ok(answer),
            _ => Ok(check(&claimed)? || (!claimed.is(&real) && check(&real)?)),
        }
    }

    /// issubclass(subclass, base).
    fn _abc_subclasscheck(base: &Object, subclass: &Object) -> PyResult<bool> {
        let class =
            subclass.downcast::<Type>().ok_or_else(|| error!(TypeError, "issubclass() arg 1 must be a class"))?;
        let knowledge = Knowledge::of(base)?;
        if let Some(answer) = knowledge.recall(class)? {
            return Ok(answer);
        }
        let answer = knowledge.work_out(base, class)?;
        if answer { &knowledge.subclasses } else { &knowledge.others }.add(class).map(|()| answer)
    }

    /// Give the registry, both caches and the negative cache's age.
    fn _get_dump(base: &Object) -> PyResult<Obj> {
        let knowledge = Knowledge::of(base)?;
        let copy = |classes: &Classes| Set::from_iterable(&classes.live()?.into_py());
        Ok((
            copy(&knowledge.registered)?,
            copy(&knowledge.subclasses)?,
            copy(&knowledge.others)?,
            knowledge.others_as_of.get(),
        )
            .into_py())
    }

    /// Forget the virtual subclasses.
    fn _reset_registry(base: &Object) -> PyResult<()> {
        Knowledge::of(base)?.registered.clear()
    }

    /// Forget the cached answers.
    fn _reset_caches(base: &Object) -> PyResult<()> {
        let knowledge = Knowledge::of(base)?;
        knowledge.subclasses.clear().and_then(|()| knowledge.others.clear())
    }
}
