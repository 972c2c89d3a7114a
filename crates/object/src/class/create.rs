//! `type.__new__`: making a class from its name, bases and namespace.

use std::ffi::CString;

use super::descriptors::{GetSetDescriptor, MemberDescriptor};
use super::layout::Details;
use super::{Type, flags, instance, mro, slots, subtype};
use crate::heap::lifecycle;
use crate::native::GetSetDef;
use crate::prelude::*;
use crate::runtime::hooks::{self, hooks};
use crate::types::cell::CellObject;
use crate::types::decorators::{ClassMethod, StaticMethod};

/// The metaclass that derives from `metaclass` and from that of each base.
pub fn most_derived_metaclass(metaclass: &Type, bases: &Tuple) -> PyResult<Ref<Type>> {
    let mut winner = metaclass;
    for candidate in bases.iter().map(Object::class) {
        if candidate.is_subtype(winner) {
            winner = candidate;
        } else if !winner.is_subtype(candidate) {
            raise!(
                TypeError,
                "metaclass conflict: the metaclass of a derived class must be a (non-strict) subclass of the \
                 metaclasses of all its bases"
            );
        }
    }
    Ok(winner.to_ref())
}

/// A class for a native module, such as one of its exceptions. `full_name` is `module.Name`.
pub fn new_class(full_name: &str, bases: &[&Object], namespace: Ref<Dict>) -> PyResult<Ref<Type>> {
    let (module, name) = full_name.rsplit_once('.').unwrap_or(("builtins", full_name));
    namespace.set_default(name!("__module__"), &Str::interned(module))?;
    Type::BUILTIN.call(&[&Str::interned(name), &Tuple::from_slice(bases), &namespace])?.extract()
}

/// What a class adds to its base's layout.
struct Additions {
    slot_names: Option<Vec<Ref<Str>>>,
    dict: bool,
    weakref: bool,
}

impl Additions {
    fn plan(name: &Str, base: &Type, bases: &Tuple, namespace: &Dict) -> PyResult<Additions> {
        let (may_add_dict, may_add_weakref) =
            (base.dict_offset() == 0, base.weaklist_offset() == 0 && base.item_size() == 0);
        let Some(declared) = namespace.get_str(name!("__slots__")) else {
            return Ok(Additions { slot_names: None, dict: may_add_dict, weakref: may_add_weakref });
        };
        let declared = if declared.is_a::<Str>() { Tuple::new([declared]) } else { declared.to_tuple()? };
        if !declared.is_empty() && base.item_size() != 0 {
            raise!(TypeError, "nonempty __slots__ not supported for subtype of '{}'", base.full_name());
        }
        let (mut names, mut dict, mut weakref) = (Vec::new(), false, false);
        for entry in declared.iter() {
            let Some(slot) = entry.downcast::<Str>() else {
                raise!(TypeError, "__slots__ items must be strings, not '{}'", entry.type_name());
            };
            let Some(text) = slot.as_utf8().ignoring_errors().filter(|_| slot.is_identifier()) else {
                raise!(TypeError, "__slots__ must be identifiers");
            };
            match text {
                "__dict__" if dict || !may_add_dict => {
                    raise!(TypeError, "__dict__ slot disallowed: we already got one")
                }
                "__weakref__" if weakref || !may_add_weakref => {
                    raise!(TypeError, "__weakref__ slot disallowed: we already got one")
                }
                "__dict__" => dict = true,
                "__weakref__" => weakref = true,
                _ => names.push(mangle(name.as_utf8()?, text)),
            }
        }
        names.sort();
        let names: Vec<Ref<Str>> = names.iter().map(|name| Str::interned(name)).collect();
        let is_consumed =
            |name: &Str| ["__qualname__", "__classcell__", "__classdictcell__"].iter().any(|own| name == *own);
        if let Some(clash) = names.iter().find(|name| namespace.get_str(name).is_some() && !is_consumed(name)) {
            raise!(ValueError, "{} in __slots__ conflicts with class variable", clash.repr()?);
        }
        for other in bases.iter().filter_map(Object::downcast::<Type>) {
            dict |= may_add_dict && other.dict_offset() != 0;
            weakref |= may_add_weakref && other.weaklist_offset() != 0;
        }
        Ok(Additions { slot_names: Some(names), dict, weakref })
    }
}

/// A private name as the compiler spells it inside the class.
fn mangle(class: &str, name: &str) -> String {
    let class = class.trim_start_matches('_');
    let is_private = name.starts_with("__") && !name.ends_with("__") && !class.is_empty();
    if is_private { format!("_{class}{name}") } else { name.to_owned() }
}

pub(super) fn name_for_c(name: &Str) -> PyResult<CString> {
    CString::new(name.as_utf8()?).map_err(|_| error!(ValueError, "type name must not contain null characters"))
}

/// `metaclass(name, bases, namespace, **keywords)`, up to but not including `__init__`.
pub(super) fn create(metaclass: &Type, name: &Str, bases: &Tuple, namespace: &Dict, args: Args) -> PyResult<Obj> {
    for base in bases.iter().filter(|base| !base.is_a::<Type>()) {
        if base.getattr_opt(name!("__mro_entries__"))?.is_some() {
            raise!(TypeError, "type() doesn't support MRO entry resolution; use types.new_class()");
        }
    }
    let winner = most_derived_metaclass(metaclass, bases)?;
    if !winner.is(metaclass) && !winner.shares_slot(slots::NEW, Type::type_object()) {
        return winner.new_instance(args);
    }
    let base = mro::best_base(bases)?;
    let bases = if bases.is_empty() { Tuple::from_slice(&[&base]) } else { bases.to_ref() };
    let namespace = namespace.copy()?;
    let additions = Additions::plan(name, &base, &bases, &namespace)?;
    let class = lay_out(&winner, name, &base, &additions)?;
    class.bases.set(bases);
    class.dict.set(namespace);
    class.complete_namespace(&additions)?;
    class.update_mro()?;
    class.register_with_bases(true);
    class.settle_slots(&base)?;
    class.announce(args)?;
    Ok(class.into_obj())
}

fn lay_out(metaclass: &Type, name: &Str, base: &Type, additions: &Additions) -> PyResult<Ref<Type>> {
    let c_name = name_for_c(name)?;
    let added_slots = additions.slot_names.as_deref().unwrap_or_default();
    let mut slot_offsets = base.details().slot_offsets.clone();
    slot_offsets.extend((0..added_slots.len()).map(|index| (base.basic_size() + index * size_of::<Field>()) as isize));
    // SAFETY: zeros are a valid type, though not a usable one; nothing can reach it before the fields below are set.
    let class: Ref<Type> =
        unsafe { lifecycle::finish(lifecycle::allocate_subclass(Type::type_object(), metaclass, 0)?.cast()) };
    class.details.set(Details::new(None, slot_offsets));
    class.set_full_name(c_name);
    class.set_flag(flags::HEAPTYPE | flags::BASETYPE | flags::HAVE_GC | flags::READY, true);
    if let Some(heap) = class.heap() {
        heap.link_tables();
        heap.name.set(name.to_ref());
        heap.qualified_name.set(name.to_ref());
        heap.slot_names.set(additions.slot_names.as_deref().map(|names| Tuple::from_slice(borrowed(names))));
    }
    class.inherit_layout(base);
    class.basic_size.update(|size| size + added_slots.len() * size_of::<Field>());
    class.set_flag(if additions.dict { flags::MANAGED_DICT } else { 0 }, true);
    class.set_flag(if additions.weakref { flags::MANAGED_WEAKREF } else { 0 }, true);
    class.place_managed_fields();
    let is_plain = class.basic_size() == size_of::<Object>() && Object::BUILTIN.is(base.native_base());
    class.set_flag(flags::INLINE_VALUES, is_plain && class.has_flag(flags::MANAGED_DICT));
    class.details().native_base.set(base.native_base());
    class.inherit_slots(base);
    // SAFETY: these take an instance of any class made here.
    unsafe {
        class.set_slot(slots::DEALLOC.id(), subtype::deallocate as *const ());
        class.set_slot(slots::TRAVERSE.id(), subtype::traverse as *const ());
        class.set_slot(slots::CLEAR.id(), subtype::clear as *const ());
    }
    Ok(class)
}

const WEAKREF_ATTRIBUTE: &GetSetDef = {
    extern "C" fn get(this: &Object, _: usize) -> PyResult<Obj> {
        Ok(crate::types::weakref::references_to(this).into_iter().next().into_py())
    }
    // SAFETY: it has C's signature, and accepts any object.
    &unsafe { GetSetDef::new(c"__weakref__", c"list of weak references to the object", get as *const ()) }
};

impl Type {
    /// Add the attributes that a class gets implicitly, and remove those that were only messages to `type`.
    fn complete_namespace(&self, additions: &Additions) -> PyResult<()> {
        let dict = self.dict();
        if let Some(module) = hooks::calling_module() {
            dict.set_default(name!("__module__"), &module)?;
        }
        if let Some(qualified) = dict.remove(name!("__qualname__"))? {
            let Some(qualified) = qualified.downcast::<Str>() else {
                raise!(TypeError, "type __qualname__ must be a str, not {}", qualified.type_name());
            };
            self.heap().inspect(|heap| heap.qualified_name.set(qualified.to_ref()));
        }
        if let Some(doc) = dict.get_str(name!("__doc__")).and_then(|doc| doc.downcast_into::<Str>().ok()) {
            doc.as_utf8()?;
        }
        let function = |name| dict.get_str(name).filter(|value| hooks().function_type.is(value.class()));
        if let Some(new) = function(name!("__new__")) {
            dict.set(name!("__new__"), &*StaticMethod::BUILTIN.call(&[&new])?)?;
        }
        for name in [name!("__init_subclass__"), name!("__class_getitem__")] {
            if let Some(method) = function(name) {
                dict.set(name, &*ClassMethod::BUILTIN.call(&[&method])?)?;
            }
        }
        for (name, content) in [(name!("__classcell__"), self.as_object()), (name!("__classdictcell__"), dict)] {
            let Some(cell) = dict.remove(name)? else { continue };
            let Some(cell) = cell.downcast::<CellObject>() else {
                raise!(TypeError, "{name} must be a nonlocal cell, not {}", cell.class().repr()?);
            };
            cell.content.set(content.to_obj());
        }
        self.add_descriptors(additions)?;
        dict.set_default(name!("__doc__"), none())?;
        if dict.get_str(name!("__eq__")).is_some() {
            dict.set_default(name!("__hash__"), none())?;
        }
        Ok(())
    }

    fn add_descriptors(&self, additions: &Additions) -> PyResult<()> {
        let names = additions.slot_names.as_deref().unwrap_or_default();
        let offsets = &self.details().slot_offsets;
        for (name, &offset) in names.iter().zip(&offsets[offsets.len() - names.len()..]) {
            // SAFETY: `lay_out` made room there.
            self.dict().set_default(name, &*unsafe { MemberDescriptor::new(self, name, offset) }?)?;
        }
        for (is_added, attribute) in
            [(additions.dict, instance::DICT_ATTRIBUTE), (additions.weakref, WEAKREF_ATTRIBUTE)]
        {
            if is_added {
                self.dict().set_default(&Str::interned(attribute.name()), &GetSetDescriptor::new(self, attribute))?;
            }
        }
        Ok(())
    }

    /// Bring the slots, which start as the base's, in line with the special methods.
    fn settle_slots(&self, base: &Type) -> PyResult<()> {
        let mro = self.mro();
        let ancestors = || mro.iter().filter_map(Object::downcast::<Type>);
        self.set_flag(
            ancestors().map(|class| class.flags() & flags::COLLECTION).find(|&flag| flag != 0).unwrap_or(0),
            true,
        );
        self.set_flag(flags::HAVE_VECTORCALL, base.has_flag(flags::HAVE_VECTORCALL));
        let inherited = base.mro();
        if mro.len() == inherited.len() + 1
            && mro.iter().skip(1).zip(inherited.iter()).all(|(own, other)| own.is(other))
        {
            for (name, _) in self.dict().iter() {
                name.downcast::<Str>().map(|name| self.refresh_slots_named(name));
            }
        } else {
            self.refresh_all_slots();
        }
        if self.dict().iter().any(|(name, _)| !name.is_a::<Str>()) {
            let message = format!("non-string key in the __dict__ of class {}", self.full_name());
            hooks::warn(exc::RuntimeWarning, &message)?;
        }
        Ok(())
    }

    /// Call `__set_name__` on the attributes, and `__init_subclass__` on the parent.
    fn announce(&self, args: Args) -> PyResult<()> {
        for (name, value) in self.dict().iter().collect::<Vec<_>>() {
            if let Err(raised) = value.call_special_opt(name!("__set_name__"), &[self, &name]) {
                let name = crate::runtime::error::set_aside(|| name.repr())?;
                let (kind, class) = (value.type_name(), self.full_name());
                return Err(
                    raised.with_note(&format!("Error calling __set_name__ on '{kind}' instance {name} in '{class}'"))
                );
            }
        }
        let hook = self.lookup_after(self, name!("__init_subclass__"));
        let hook = hook.ok_or_else(|| error!(AttributeError, "'super' object has no attribute '__init_subclass__'"))?;
        let keywords = &args.values()[args.positional().len()..];
        let args = args.names().map_or(Args::new(&[]), |names| Args::with_names(keywords, names));
        hook.bind(None, self)?.call_with(args).map(drop)
    }

    /// The class attribute `name` from the part of the order that comes after `class`, as `super` finds it.
    pub fn lookup_after(&self, class: &Type, name: &Str) -> Option<Obj> {
        let mro = self.mro();
        let later = mro.iter().skip_while(|entry| !entry.is(class)).skip(1);
        later.filter_map(Object::downcast::<Type>).find_map(|class| class.dict().get_str(name))
    }
}
