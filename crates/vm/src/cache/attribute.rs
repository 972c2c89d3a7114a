//! Attributes and methods.
//!
//! For one version of a type, each name has a [`Plan`]. An op keeps the last plan that it used, and a shared table
//! keeps many more, so that an op which meets many types stays quick. A plan that does not work out for some object
//! falls back on the general look-up.

use std::cell::Cell;
use std::ptr::null;

use krait_object::class::descriptors::MemberDescriptor;
use krait_object::class::instance::InlineValues;
use krait_object::class::{dispatch, flags, slots};
use krait_object::prelude::*;
use krait_object::types::decorators::{ClassMethod, Property, StaticMethod};

use crate::objects::function::Function;
use crate::objects::super_proxy::{Super, starting_class};
use crate::program::{Kind, Op, seen};
use crate::{Frame, interpreter};

const TABLE_SIZE: usize = 1 << 11;
/// More types than this at one op are not worth telling apart.
pub const MOST_VERSIONS: usize = 4;

/// Bits of an attribute op's `seen`, beside [`seen::OTHER`] for a plan that did not work out.
pub mod history {
    pub const POLYMORPHIC: u8 = 1 << 1;
    pub const MEGAMORPHIC: u8 = 1 << 2;
    /// A store has replaced a value, or added one.
    pub const REPLACED: u8 = 1 << 3;
    pub const ADDED: u8 = 1 << 4;
    /// A load found the class's value where the instance could have had its own.
    pub const INHERITED: u8 = 1 << 5;
}

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The op has no plan yet.
    Unknown,
    General,
    /// The inline value at `index`; failing that, `value` if there is one.
    Inline,
    /// The `__slots__` field at the offset `index`.
    Slot,
    /// The instance dictionary's entry, probably at `index`; failing that, `value` if there is one.
    InDict,
    /// `value`, for instances that have no attributes of their own.
    ClassValue,
    /// `value` is a method, and instances have no attributes of their own.
    Method,
    /// `value` is a method, whose name is not among the class's inline values.
    InlineMethod,
    /// `value` is a method, unless the dictionary at the offset `index` has that name.
    DictMethod,
    /// `value` is a data descriptor.
    Descriptor,
    /// The object is a class, and its metaclass does not interfere with this name.
    OnClass,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Plan {
    pub action: Action,
    pub index: u32,
    /// Borrowed from a class.
    pub value: *const Object,
}

impl Plan {
    const GENERAL: Plan = Plan::new(Action::General, 0, None);

    const fn new(action: Action, index: u32, value: Option<&Object>) -> Plan {
        Plan { action, index, value: if let Some(value) = value { value } else { null() } }
    }

    /// How to load `name` from instances of `class`; `None` if that may improve without a new version.
    pub fn for_load(class: &Type, name: &Str) -> Option<Plan> {
        let found = class.lookup(name);
        let found = found.as_deref();
        if class.has_type_getattr() {
            return Some(Plan::new(
                if found.is_some_and(Object::is_data_descriptor) { Action::General } else { Action::OnClass },
                0,
                None,
            ));
        }
        // `__getattr__`, like a module's, matters only once the usual look-up has failed.
        let has_fallback = class.slot_address(slots::GETATTRIBUTE.id()) == dispatch::get_attribute as *const ()
            && class.lookup(name!("__getattribute__")).is_some_and(|method| dispatch::is_default_getattribute(&method));
        if !(class.has_generic_getattr()
            || has_fallback
            || class.shares_slot(slots::GETATTRIBUTE, Module::type_object()))
        {
            return Some(Plan::GENERAL);
        }
        if let Some(descriptor) = found.filter(|found| found.is_data_descriptor()) {
            // A descriptor's `AttributeError` must reach the fallback.
            let otherwise =
                if class.has_generic_getattr() { Plan::new(Action::Descriptor, 0, found) } else { Plan::GENERAL };
            return Some(Plan::for_slot(class, descriptor).unwrap_or(otherwise));
        }
        let is_method = found.is_some_and(|found| found.class().has_flag(flags::METHOD_DESCRIPTOR));
        let value = found.filter(|found| !found.class().has_slot(slots::GET));
        Some(match class.dict_field_offset() {
            _ if class.has_flag(flags::INLINE_VALUES) => match class.inline_position(name) {
                Some(position) => Plan::new(Action::Inline, position as u32, value),
                None if is_method => Plan::new(Action::InlineMethod, 0, found),
                None if value.is_some() => Plan::new(Action::Inline, u32::MAX, value),
                None => found.map(|_| Plan::GENERAL)?,
            },
            Some(offset) if is_method => Plan::new(Action::DictMethod, offset as u32, found),
            Some(_) => Plan::new(Action::InDict, 0, value),
            None if is_method => Plan::new(Action::Method, 0, found),
            None => Plan::new(if value.is_some() { Action::ClassValue } else { Action::General }, 0, value),
        })
    }

    /// How to store `name` in instances of `class`; `None` if that may improve without a new version.
    pub fn for_store(class: &Type, name: &Str) -> Option<Plan> {
        let found = class.lookup(name);
        Some(match found.as_deref() {
            _ if !class.has_generic_setattr() => Plan::GENERAL,
            Some(descriptor) if descriptor.class().has_slot(slots::SET) => {
                Plan::for_slot(class, descriptor).unwrap_or(Plan::GENERAL)
            }
            _ if class.has_flag(flags::INLINE_VALUES) => {
                Plan::new(Action::Inline, class.inline_position(name)? as u32, None)
            }
            _ => Plan::new(if class.dict_offset() == 0 { Action::General } else { Action::InDict }, 0, None),
        })
    }

    fn for_slot(class: &Type, descriptor: &Object) -> Option<Plan> {
        Some(Plan::new(Action::Slot, descriptor.downcast::<MemberDescriptor>()?.offset_in(class)? as u32, None))
    }
}

struct Entry {
    version: Cell<u32>,
    name: Field<Str>,
    plan: Cell<Plan>,
}

/// For loads, then for stores.
// SAFETY: zeros are an entry with no name, which matches no look-up.
static TABLES: Global<[[Entry; TABLE_SIZE]; 2]> = Global(unsafe { std::mem::zeroed() });

impl Op {
    /// The op's action, having first made its cache suit `class`.
    #[inline(always)]
    fn action_for(&self, class: &Type) -> Action {
        if class.version() != self.x.get() {
            self.replan(class);
        }
        // SAFETY: only actions are stored there.
        unsafe { std::mem::transmute(self.action.get()) }
    }

    #[inline(always)]
    fn cached<'a>(&self) -> Option<&'a Object> {
        // SAFETY: valid for the version that `action_for` has just checked.
        unsafe { self.pointer.get().cast::<Object>().as_ref() }
    }

    #[inline(never)]
    fn replan(&self, class: &Type) {
        let (name, is_store) = (self.name(), self.kind == Kind::StoreAttr);
        let entry_for =
            |version: u32| &TABLES[usize::from(is_store)][(version as usize ^ (name.id() >> 4)) % TABLE_SIZE];
        let entry = entry_for(class.version());
        let (version, plan) = if entry.version.get() == class.version() && entry.name.holds(name) {
            (class.version(), entry.plan.get())
        } else {
            let plan = if is_store { Plan::for_store(class, name) } else { Plan::for_load(class, name) };
            let Some((version, plan)) = class.ensure_version().zip(plan) else {
                self.x.set(0);
                return self.action.set(Action::Unknown as u8);
            };
            let entry = entry_for(version);
            entry.version.set(version);
            entry.name.set(name.to_ref());
            entry.plan.set(plan);
            (version, plan)
        };
        if self.x.get() != 0 && self.seen.get() & history::MEGAMORPHIC == 0 {
            self.remember_version();
        }
        self.x.set(version);
        self.action.set(plan.action as u8);
        self.y.set(plan.index);
        self.pointer.set(plan.value.cast());
    }

    /// Note the version that the cache is about to lose, for the JIT.
    fn remember_version(&self) {
        let Some(program) =
            Frame::newest(krait_object::runtime::thread::current()).map(|frame| frame.code.translated())
        else {
            return;
        };
        let index = program.index_of(self);
        if index >= program.ops().len() {
            return;
        }
        let mut earlier = program.earlier_versions.borrow_mut();
        let versions = earlier.entry(index as u32).or_default();
        if !versions.contains(&self.x.get()) {
            versions.retain(|&mut version| Type::with_version(version).is_some());
            versions.push(self.x.get());
            self.note(if versions.len() > MOST_VERSIONS { history::MEGAMORPHIC } else { history::POLYMORPHIC });
        }
    }

    /// The class's value, if it is still no descriptor.
    #[inline(always)]
    fn class_value(&self) -> Option<Obj> {
        self.note(history::INHERITED);
        self.cached().filter(|value| !value.class().has_slot(slots::GET)).map(Object::to_obj)
    }

    /// The entry for the op's name in `dict`, remembering its position.
    #[inline(always)]
    fn entry_in<'a>(&self, dict: &'a Dict) -> Option<&'a Field> {
        // SAFETY: the callers use the field at once.
        unsafe {
            dict.field_at(self.y.get() as usize, self.name()).or_else(|| {
                self.y.set(dict.position_of_str(self.name())? as u32);
                dict.field_of(self.name())?.as_ref()
            })
        }
    }
}

/// A value that the plan gives without running any code.
#[inline(always)]
fn stored_value(op: &Op, action: Action, object: &Object) -> Option<Obj> {
    // SAFETY: the plan was made for this object's class; nothing runs before the borrows end.
    unsafe {
        match action {
            Action::Inline => {
                let inline = InlineValues::of(object);
                inline
                    .values()
                    .get(op.y.get() as usize)
                    .and_then(Field::get)
                    .or_else(|| inline.is_in_use().then(|| op.class_value())?)
            }
            Action::Slot => object.at_offset::<Field>(op.y.get() as isize).get(),
            Action::InDict => match object.dict_field()?.peek() {
                Some(dict) => op
                    .entry_in(dict)
                    .and_then(Field::get)
                    .or_else(|| dict.has_only_names().then(|| op.class_value())?),
                None => op.class_value(),
            },
            Action::ClassValue => op.class_value(),
            _ => None,
        }
    }
}

/// The method that the plan gives, if the object does not hide it.
#[inline(always)]
fn unbound_method<'a>(op: &Op, action: Action, object: &Object) -> Option<&'a Object> {
    // SAFETY: the plan was made for this object's class; nothing runs before the borrows end.
    let is_visible = unsafe {
        match action {
            Action::Method => true,
            Action::InlineMethod => InlineValues::of(object).is_in_use(),
            Action::DictMethod => {
                let dict = object.at_offset::<Field<Dict>>(op.y.get() as i32 as isize).peek();
                dict.is_none_or(|dict| dict.has_only_names() && dict.position_of_str(op.name()).is_none())
            }
            _ => false,
        }
    };
    if is_visible { op.cached() } else { None }
}

#[inline(always)]
pub extern "C" fn load(op: &Op, object: &Object) -> PyResult<Obj> {
    let action = op.action_for(object.class());
    if action == Action::Inline
        // SAFETY: the plan was made for this object's class.
        && let Some(value) = unsafe { InlineValues::of(object) }.values().get(op.y.get() as usize).and_then(Field::get)
    {
        return Ok(value);
    }
    load_otherwise(op, action, object)
}

#[inline(never)]
fn load_otherwise(op: &Op, action: Action, object: &Object) -> PyResult<Obj> {
    if let Some(value) = stored_value(op, action, object) {
        return Ok(value);
    }
    match (action, unbound_method(op, action, object)) {
        (_, Some(method)) => return method.to_obj().bind(Some(object), object.class()),
        (Action::Descriptor, _) => {
            let descriptor = op.cached().into_py();
            if let Some(getter) = python_getter(&descriptor) {
                return interpreter::call_function(&getter, Some(object), Args::new(&[]))
                    .map_err(|raised| describe(raised, op, object));
            }
            if descriptor.is_data_descriptor() {
                return descriptor.bind(Some(object), object.class()).map_err(|raised| describe(raised, op, object));
            }
        }
        (Action::OnClass, _) => {
            if let Some((class, found)) =
                object.downcast::<Type>().and_then(|class| Some((class, class.lookup(op.name())?)))
            {
                return found.bind(None, class);
            }
        }
        _ => {}
    }
    op.note(seen::OTHER);
    object.getattr(op.name())
}

#[cold]
fn describe(raised: Raised, op: &Op, object: &Object) -> Raised {
    krait_object::protocol::attribute::describe_failure(raised, object, op.name())
}

/// The getter of a plain `property`, if it is a Python function.
pub fn python_getter(descriptor: &Object) -> Option<Ref<Function>> {
    descriptor.downcast_exact::<Property>()?.fget.get()?.downcast_into().ok()
}

/// What to call, and the receiver to pass first if there is one.
pub type Callee = (Obj, Option<Obj>);

/// The method for a call on `object`, if the op's cache has it.
#[inline(always)]
pub fn cached_method<'a>(op: &Op, object: &Object) -> Option<&'a Object> {
    unbound_method(op, op.action_for(object.class()), object)
}

#[inline(never)]
pub fn load_method(op: &Op, object: &Object) -> PyResult<Callee> {
    let action = op.action_for(object.class());
    if let Some(method) = unbound_method(op, action, object) {
        return Ok((method.to_obj(), Some(object.to_obj())));
    }
    match action {
        Action::OnClass => {
            if let Some(callee) =
                object.downcast::<Type>().and_then(|class| method_of_class(class, &*class.lookup(op.name())?))
            {
                return Ok(callee);
            }
        }
        Action::Unknown | Action::General | Action::InlineMethod | Action::DictMethod => {
            op.note(seen::OTHER);
            let (method, is_unbound) = object.method(op.name())?;
            return Ok((method, is_unbound.then(|| object.to_obj())));
        }
        _ => {}
    }
    Ok((load_otherwise(op, action, object)?, None))
}

/// What a call of the class attribute `found` on `class` itself comes to, where that takes no binding.
pub fn method_of_class(class: &Type, found: &Object) -> Option<Callee> {
    if let Some(method) = found.downcast_exact::<ClassMethod>() {
        Some((method.callable.get()?, Some(class.to_obj())))
    } else if let Some(method) = found.downcast_exact::<StaticMethod>() {
        Some((method.callable.get()?, None))
    } else {
        found.is_exactly::<Function>().then(|| (found.to_obj(), None))
    }
}

/// `__enter__` and the like, for a `with` statement.
pub fn load_special(op: &Op, object: &Object) -> PyResult<Callee> {
    op.note(seen::OTHER);
    match object.class().lookup(op.name()) {
        Some(method) if method.class().has_flag(flags::METHOD_DESCRIPTOR) => Ok((method, Some(object.to_obj()))),
        Some(method) => Ok((method.bind(Some(object), object.class())?, None)),
        None => Err(crate::operations::not_a_context_manager(object, op.name())),
    }
}

/// `super(class, this).name`. Where the op loads no method, the receiver is always `None`.
pub fn load_super(op: &Op, [global, class, this, name]: [&Object; 4]) -> PyResult<Callee> {
    let name = name.as_attribute_name()?;
    let after = class.downcast::<Type>().filter(|_| op.sense() && Super::BUILTIN.is(global));
    if let Some(after) = after {
        // The versions are those of the receiver's class and of the class named in the call.
        let versions = (this.class().version(), after.version());
        if versions == (op.x.get(), op.y.get())
            && let Some(method) = op.cached()
        {
            return Ok((method.to_obj(), Some(this.to_obj())));
        }
        let start = starting_class(after, this)?;
        let found = start.lookup_after(after, name).filter(|_| !start.is(this));
        if let Some(method) = found.filter(|found| found.class().has_flag(flags::METHOD_DESCRIPTOR)) {
            if let Some((own, named)) = start
                .ensure_version()
                .zip(after.ensure_version())
                .filter(|_| start.is(this.class()) && !this.is_a::<Type>())
            {
                op.note(if op.x.replace(own) == 0 { 0 } else { history::POLYMORPHIC });
                op.y.set(named);
                op.pointer.set(method.as_ptr().cast());
            }
            return Ok((method, Some(this.to_obj())));
        }
    }
    op.note(seen::OTHER);
    let has_arguments = op.detail & 1 != 0;
    let proxy = if has_arguments || Super::BUILTIN.is(global) { global.call(&[class, this]) } else { global.call(&[]) };
    Ok((proxy?.getattr(name)?, None))
}

/// Store `value`, or give it back if that takes more than the plan.
#[inline(always)]
fn store_by_plan(op: &Op, object: &Object, value: Obj) -> Option<Obj> {
    // SAFETY: the plan was made for this object's class; nothing runs before the borrows end.
    unsafe {
        let field = match op.action_for(object.class()) {
            Action::Inline => match InlineValues::of(object).values().get(op.y.get() as usize) {
                Some(field) if field.is_set() => field,
                Some(_) if !object.at_offset::<Field>(krait_object::heap::lifecycle::MANAGED_DICT_OFFSET).is_set() => {
                    op.note(history::ADDED);
                    InlineValues::of(object).insert(op.y.get() as usize, value);
                    return None;
                }
                _ => return Some(value),
            },
            Action::Slot => object.at_offset::<Field>(op.y.get() as isize),
            _ => return Some(value),
        };
        op.note(if field.is_set() { history::REPLACED } else { history::ADDED });
        field.set(value);
        None
    }
}

#[inline(always)]
pub fn store(op: &Op, object: &Object, value: Obj) -> PyResult<()> {
    store_by_plan(op, object, value).map_or(Ok(()), |value| store_otherwise(op, object, value))
}

#[inline(never)]
fn store_otherwise(op: &Op, object: &Object, value: Obj) -> PyResult<()> {
    if op.action.get() == Action::InDict as u8
        && let Some(dict) = object.instance_dict()
    {
        return match op.entry_in(&dict) {
            Some(field) => {
                dict.replace_value(field, op.name(), value);
                Ok(())
            }
            None => dict.set(op.name(), &value),
        };
    }
    if op.action.get() != Action::Unknown as u8 {
        op.note(seen::OTHER);
    }
    object.setattr(op.name(), &value)
}
