//! Built-in types: static storage that becomes a type object on first use, and gets its dictionary later still.
//!
//! A program pays at start-up only for the types that it touches.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Deref;

use super::descriptors::{GetSetDescriptor, method_descriptor};
use super::layout::Details;
use super::slots::{self, SlotId};
use super::{Type, flags, special, wrappers};
use crate::heap::lifecycle;
use crate::native::{Caller, ClassDef};
use crate::{Dict, IntoPy, Object, PyClass, PyResult, Ref, Str, Tuple};

/// Room for a type object.
#[repr(transparent)]
pub struct TypeStorage(UnsafeCell<MaybeUninit<Type>>);

// SAFETY: used only under the global lock.
unsafe impl Sync for TypeStorage {}

impl TypeStorage {
    pub const fn new() -> TypeStorage {
        TypeStorage(UnsafeCell::new(MaybeUninit::zeroed()))
    }
}

impl Default for TypeStorage {
    fn default() -> TypeStorage {
        TypeStorage::new()
    }
}

/// Names a built-in type, and derefs to its type object.
#[derive(Clone, Copy)]
pub struct Builtin {
    storage: &'static TypeStorage,
    define: fn() -> ClassDef,
}

impl Builtin {
    pub const fn new(storage: &'static TypeStorage, define: fn() -> ClassDef) -> Builtin {
        Builtin { storage, define }
    }

    /// Where the type object is, or will be.
    #[inline(always)]
    pub const fn address(self) -> *const Type {
        self.storage.0.get().cast()
    }

    #[inline(always)]
    pub fn is(self, class: &Object) -> bool {
        std::ptr::addr_eq(self.address(), class)
    }

    #[inline(always)]
    pub fn get(self) -> &'static Type {
        // SAFETY: zeros are a valid `Type`, whose flags say that it is not ready.
        let class = unsafe { &*self.address() };
        if !class.has_flag(flags::READY) {
            self.prepare();
        }
        class
    }

    /// A type that lasts for the rest of the process, from a definition made at run time.
    pub(crate) fn leak(definition: ClassDef) -> &'static Type {
        let builtin = Builtin { storage: Box::leak(Box::default()), define: Object::BUILTIN.define };
        builtin.prepare_as(definition);
        builtin.get()
    }

    #[cold]
    #[inline(never)]
    fn prepare(self) {
        self.prepare_as((self.define)());
    }

    fn prepare_as(self, definition: ClassDef) {
        let bases: Vec<&Type> = definition.bases.iter().flatten().map(|base| base.get()).collect();
        // SAFETY: nothing refers to the type yet, except by its address.
        let class = unsafe {
            self.address().cast::<Object>().cast_mut().write(Object::immortal(Type::BUILTIN));
            &*self.address()
        };
        class.adopt_layout(&definition, bases.first().copied());
        class.details.set(Details::new(Some(definition), Vec::new()));
        class.details().native_base.set(class);
        class.adopt_slots(bases.first().copied());

        let mut mro: Vec<Ref<Object>> = vec![class.to_obj()];
        for ancestor in bases.iter().flat_map(|base| base.mro().to_vec()) {
            mro.retain(|earlier| !earlier.is(&ancestor));
            mro.push(ancestor);
        }
        class.mro.set(Tuple::collect(mro));
        class.bases.set(Tuple::collect(bases));
        class.register_with_bases(true);
    }
}

impl Deref for Builtin {
    type Target = Type;

    #[inline(always)]
    fn deref(&self) -> &Type {
        self.get()
    }
}

impl ClassDef {
    fn callers(&self) -> [(SlotId, Option<Caller>); 3] {
        [
            (slots::NEW.id(), self.members.iter().find_map(|members| members.new)),
            (slots::INIT.id(), self.members.iter().find_map(|members| members.init)),
            (slots::CALL.id(), self.members.iter().find_map(|members| members.call)),
        ]
    }

    /// The slots that the type fills itself.
    fn own_slots(&self) -> impl Iterator<Item = (SlotId, *const ())> {
        let declared = self.members.iter().flat_map(|members| members.slots).chain(&self.lifecycle);
        let callers = self.callers().into_iter().filter_map(|(id, caller)| Some((id, caller?.slot)));
        declared.map(|slot| (slot.id, slot.function)).chain(callers)
    }

    fn defines(&self, id: SlotId) -> bool {
        self.own_slots().any(|(own, _)| own == id)
    }

    /// As in Python, defining equality without a hash takes the hash away.
    fn is_unhashable(&self) -> bool {
        self.unhashable || (self.defines(slots::RICHCMP.id()) && !self.defines(slots::HASH.id()))
    }
}

impl Type {
    fn adopt_layout(&self, definition: &ClassDef, base: Option<&Type>) {
        self.name.set(definition.name.as_ptr());
        self.doc.set(definition.doc.as_ptr());
        if let Some(base) = base {
            self.inherit_layout(base);
            self.set_flag(base.flags() & flags::COLLECTION, true);
        }
        self.set_flag(definition.flags | flags::READY | flags::STATIC_BUILTIN | flags::IMMUTABLETYPE, true);
        self.basic_size.update(|inherited| inherited.max(definition.basic_size));
        self.item_size.update(|inherited| inherited.max(definition.item_size));
        let own_offsets = [definition.dict_offset, definition.weaklist_offset, definition.vectorcall_offset];
        for (offset, own) in [&self.dict_offset, &self.weaklist_offset, &self.vectorcall_offset].iter().zip(own_offsets)
        {
            offset.update(|inherited| if own == 0 { inherited } else { own });
        }
        self.set_flag(flags::HAVE_VECTORCALL, definition.vectorcall_offset != 0);
        self.place_managed_fields();
    }

    pub(super) fn inherit_layout(&self, base: &Type) {
        self.base.set(base.to_ref());
        self.set_flag(base.flags() & flags::INHERITED, true);
        self.basic_size.set(base.basic_size());
        self.item_size.set(base.item_size());
        self.dict_offset.set(base.dict_offset());
        self.weaklist_offset.set(base.weaklist_offset());
        self.vectorcall_offset.set(base.vectorcall_offset());
    }

    pub(super) fn place_managed_fields(&self) {
        if self.has_flag(flags::MANAGED_DICT) {
            self.dict_offset.set(-1);
        }
        if self.has_flag(flags::MANAGED_WEAKREF) {
            self.weaklist_offset.set(lifecycle::MANAGED_WEAKLIST_OFFSET);
        }
    }

    pub(super) fn inherit_slots(&self, base: &Type) {
        for &id in slots::ALL {
            // SAFETY: what accepts the base's instances accepts this type's.
            unsafe { self.set_slot(id, base.slot_address(id)) };
        }
        let (own, inherited) = (self.details(), base.details());
        own.new.set(inherited.new.get());
        own.init.set(inherited.init.get());
        own.call.set(inherited.call.get());
    }

    fn adopt_slots(&self, base: Option<&Type>) {
        let details = self.details();
        let Some(definition) = &details.definition else { return };
        base.inspect(|base| self.inherit_slots(base));
        let mut overrides = vec![
            (slots::ALLOC.id(), lifecycle::generic_allocate as *const ()),
            (slots::FREE.id(), lifecycle::free as *const ()),
        ];
        // The base's `__new__` would leave a layout of our own uninitialised.
        if (definition.basic_size > base.map_or(0, Type::basic_size) && !definition.inherits_new)
            || base.is_some_and(|base| Object::BUILTIN.is(base))
        {
            overrides.push((slots::NEW.id(), std::ptr::null()));
        }
        overrides.extend(definition.own_slots());
        if definition.is_unhashable() {
            overrides.push((slots::HASH.id(), special::unhashable as *const ()));
        }
        for (id, function) in overrides {
            // SAFETY: the definition's promise.
            unsafe { self.set_slot(id, function) };
        }
        for (cell, (_, caller)) in [&details.new, &details.init, &details.call].iter().zip(definition.callers()) {
            cell.update(|inherited| caller.or(inherited));
        }
        self.set_flag(flags::DISALLOW_INSTANTIATION, !self.has_slot(slots::NEW));
    }

    /// The type's own attributes. Call [`Type::modified`] before changing them.
    #[inline]
    pub fn dict(&self) -> &Dict {
        // SAFETY: once set, it stays until the type is freed.
        unsafe { self.dict.peek() }.unwrap_or_else(|| self.make_dict())
    }

    #[cold]
    fn make_dict(&self) -> &Dict {
        self.dict.set(Dict::new());
        if let Some(definition) = &self.details().definition {
            crate::runtime::error::set_aside(|| {
                self.fill_dict(definition).unwrap_or_else(|raised| raised.report_in(self));
            });
        }
        self.dict()
    }

    fn fill_dict(&self, definition: &ClassDef) -> PyResult<()> {
        let members = definition.members;
        let dict = self.dict();
        let add = |name: &str, value: &Object| dict.set(&Str::interned(name), value);
        let own_slots: Vec<_> = definition.own_slots().collect();
        if definition.defines(slots::NEW.id()) {
            add("__new__", &wrappers::new_wrapper(self))?;
        }
        // Where two slots have one name, the one that comes first among the special methods gives the wrapper.
        for method in special::METHODS.iter() {
            for (_, function) in own_slots.iter().copied().filter(|(id, _)| method.slot == *id) {
                if let Some(wrapper) = wrappers::SlotWrapper::new(self, method, function) {
                    dict.set_default(method.name.get(), &wrapper)?;
                }
            }
        }
        if definition.is_unhashable() {
            add("__hash__", crate::none())?;
        }
        for method in members.iter().flat_map(|members| members.methods) {
            add(method.name(), &method_descriptor(self, method))?;
        }
        for attribute in definition.fields.iter().chain(members.iter().flat_map(|members| members.attributes)) {
            add(attribute.name(), &GetSetDescriptor::new(self, attribute))?;
        }
        if definition.flags & flags::MANAGED_DICT != 0 && dict.get_str(name!("__dict__")).is_none() {
            add("__dict__", &GetSetDescriptor::new(self, super::instance::DICT_ATTRIBUTE))?;
        }
        let doc = definition.doc.to_str().ok().filter(|doc| !doc.is_empty());
        dict.set_default(name!("__doc__"), &doc.into_py())?;
        for (name, make) in members.iter().flat_map(|members| members.constants) {
            add(name, &*make()?)?;
        }
        Ok(())
    }

    /// Give a built-in or immutable type a class attribute, as its module starts.
    pub fn define(&self, name: &str, value: impl IntoPy) -> PyResult<()> {
        self.set_class_attribute(&Str::interned(name), Some(&value.into_py()))
    }
}
