//! The slot functions of classes defined in Python: each calls a special method.

use super::{Type, flags, slots};
use crate::native::{self, Args};
use crate::protocol::attribute::{generic_getattr_opt, missing_attribute};
use crate::runtime::error;
use crate::{
    BinaryOp, Bool, Catch, CompareOp, Dict, Int, IntoPy, Obj, Object, PyClass, PyResult, Str, Tuple, exc, none,
    not_implemented,
};

impl Object {
    /// Call `method`, an attribute of this object's class, on this object.
    #[inline]
    pub fn call_unbound(&self, method: &Object, args: Args) -> PyResult<Obj> {
        if method.class().has_flag(flags::METHOD_DESCRIPTOR) {
            args.with_first(self, |args| method.call_with(args))
        } else {
            method.bind(Some(self), self.class())?.call_with(args)
        }
    }

    /// Call a special method, which is looked up on the class alone.
    pub fn call_special(&self, name: &Str, arguments: &[&Object]) -> PyResult<Obj> {
        self.call_special_with(name, Args::new(arguments))
    }

    #[inline]
    pub(crate) fn call_special_with(&self, name: &Str, args: Args) -> PyResult<Obj> {
        let method = self.class().lookup(name).ok_or_else(|| exc::AttributeError.raise(&[name]))?;
        self.call_unbound(&method, args)
    }

    /// As [`Object::call_special`]; `None` if the class has no such method.
    #[inline]
    pub fn call_special_opt(&self, name: &Str, arguments: &[&Object]) -> PyResult<Option<Obj>> {
        self.class().lookup(name).map(|method| self.call_unbound(&method, Args::new(arguments))).transpose()
    }

    /// A special method, bound to this object.
    pub fn lookup_special(&self, name: &Str) -> PyResult<Option<Obj>> {
        self.class().lookup(name).map(|method| method.bind(Some(self), self.class())).transpose()
    }
}

fn call_or_decline(this: &Object, name: &Str, arguments: &[&Object]) -> PyResult<Obj> {
    Ok(this.call_special_opt(name, arguments)?.unwrap_or_else(|| not_implemented().to_obj()))
}

/// Call a special method that a class can switch off by setting it to `None`.
fn call_unless_disabled(this: &Object, name: &Str, arguments: &[&Object]) -> PyResult<Option<Obj>> {
    let method = this.class().lookup(name).filter(|method| !method.is_none());
    method.map(|method| this.call_unbound(&method, Args::new(arguments))).transpose()
}

/// Try the left operand's method and the right operand's reflected one, for whichever of them has this `dispatcher`.
#[inline]
fn reflect(op: BinaryOp, dispatcher: *const (), left: &Object, right: &Object, more: Option<&Object>) -> PyResult<Obj> {
    let (forward, reflected) = op.method_names();
    let call = |this, name, other| match more {
        Some(more) => call_or_decline(this, name, &[other, more]),
        None => call_or_decline(this, name, &[other]),
    };
    let dispatches = |operand: &Object| operand.class().slot_address(op.slot_id()) == dispatcher;
    let mut try_right = !left.class().is(right.class()) && dispatches(right);
    if dispatches(left) {
        // A subclass that overrides the reflected method goes first.
        let overrides = || {
            let inherited = left.class().lookup(reflected);
            right.class().lookup(reflected).is_some_and(|own| inherited.is_none_or(|inherited| !own.is(&inherited)))
        };
        if try_right && right.class().is_subtype(left.class()) && overrides() {
            let result = call(right, reflected, left)?;
            if !result.is_not_implemented() {
                return Ok(result);
            }
            try_right = false;
        }
        let result = call(left, forward, right)?;
        if !result.is_not_implemented() {
            return Ok(result);
        }
    }
    if try_right { call(right, reflected, left) } else { Ok(not_implemented().to_obj()) }
}

pub(super) extern "C" fn operator<const OP: u8>(left: &Object, right: &Object) -> PyResult<Obj> {
    reflect(BinaryOp::ALL[usize::from(OP)], operator::<OP> as *const (), left, right, None)
}

pub(super) extern "C" fn power(base: &Object, exponent: &Object, modulus: &Object) -> PyResult<Obj> {
    reflect(BinaryOp::Pow, power as *const (), base, exponent, Some(modulus).filter(|modulus| !modulus.is_none()))
}

pub(super) extern "C" fn power_in_place(base: &Object, exponent: &Object, _modulus: &Object) -> PyResult<Obj> {
    base.call_special(name!("__ipow__"), &[exponent])
}

pub(super) extern "C" fn hash(this: &Object) -> isize {
    let hash = |result: Obj| match result.downcast::<Int>() {
        Some(int) => int.to_primitive::<isize>().map_or_else(|| int.to_exact().hash(), Ok),
        None => raise!(TypeError, "__hash__ method should return an integer"),
    };
    match call_unless_disabled(this, name!("__hash__"), &[]) {
        Ok(Some(result)) => native::hash(hash(result)),
        Ok(None) => super::special::unhashable(this),
        Err(_) => -1,
    }
}

pub extern "C" fn call(this: &Object, args: &Tuple, kwargs: Option<&Dict>) -> PyResult<Obj> {
    Args::unpack(args.as_slice(), kwargs, |args| this.call_special_with(name!("__call__"), args))
}

pub extern "C" fn get_attribute(this: &Object, name: &Str) -> PyResult<Obj> {
    let class = this.class().to_ref();
    let fallback = class.lookup(name!("__getattr__"));
    let found = match class.lookup(name!("__getattribute__")) {
        Some(method) if !is_default_getattribute(&method) => {
            let found = this.call_unbound(&method, Args::new(&[name]));
            if fallback.is_none() {
                return found;
            }
            found.catching(exc::AttributeError)?
        }
        _ if fallback.is_none() => return crate::protocol::attribute::generic_getattr(this, name),
        _ => generic_getattr_opt(this, name).catching(exc::AttributeError)?.flatten(),
    };
    match (found, fallback) {
        (Some(value), _) => Ok(value),
        (None, Some(fallback)) => this.call_unbound(&fallback, Args::new(&[name])),
        (None, None) => Err(missing_attribute(this, name)),
    }
}

/// Whether a class's `__getattribute__` is `object`'s.
pub fn is_default_getattribute(method: &Object) -> bool {
    let wrapper = method.downcast::<super::wrappers::SlotWrapper>();
    wrapper.is_some_and(|wrapper| wrapper.function() == Object::BUILTIN.slot_address(slots::GETATTRIBUTE.id()))
}

fn set_or_delete(this: &Object, key: &Object, value: Option<&Object>, setter: &Str, deleter: &Str) -> i32 {
    native::status(match value {
        Some(value) => this.call_special(setter, &[key, value]),
        None => this.call_special(deleter, &[key]),
    })
}

pub(super) extern "C" fn set_attribute(this: &Object, name: &Str, value: Option<&Object>) -> i32 {
    set_or_delete(this, name, value, name!("__setattr__"), name!("__delattr__"))
}

pub(super) extern "C" fn descriptor_set(this: &Object, instance: &Object, value: Option<&Object>) -> i32 {
    set_or_delete(this, instance, value, name!("__set__"), name!("__delete__"))
}

pub extern "C" fn set_item(this: &Object, key: &Object, value: Option<&Object>) -> i32 {
    set_or_delete(this, key, value, name!("__setitem__"), name!("__delitem__"))
}

pub(super) extern "C" fn set_at(this: &Object, index: isize, value: Option<&Object>) -> i32 {
    set_item(this, &index.into_py(), value)
}

pub extern "C" fn get_item(this: &Object, key: &Object) -> PyResult<Obj> {
    this.call_special(name!("__getitem__"), &[key])
}

pub(super) extern "C" fn get_at(this: &Object, index: isize) -> PyResult<Obj> {
    get_item(this, &index.into_py())
}

pub(super) extern "C" fn compare(this: &Object, other: &Object, op: CompareOp) -> PyResult<Obj> {
    call_or_decline(this, op.method_name(), &[other])
}

pub(super) extern "C" fn iter(this: &Object) -> PyResult<Obj> {
    let iterator = call_unless_disabled(this, name!("__iter__"), &[])?;
    iterator.ok_or_else(|| error!(TypeError, "'{}' object is not iterable", this.type_name()))
}

pub(super) extern "C" fn next(this: &Object) -> Option<Obj> {
    this.call_special(name!("__next__"), &[]).ok()
}

pub(super) extern "C" fn bind(this: &Object, instance: Option<&Object>, class: Option<&Object>) -> PyResult<Obj> {
    match this.class().lookup(name!("__get__")) {
        Some(method) => method.call(&[this, instance.unwrap_or(none()), class.unwrap_or(none())]),
        None => Ok(this.to_obj()),
    }
}

pub(super) fn call_init(this: &Object, args: Args) -> PyResult<()> {
    check_init_result(&*this.call_special_with(name!("__init__"), args)?)
}

#[inline]
pub fn check_init_result(result: &Object) -> PyResult<()> {
    if !result.is_none() {
        raise!(TypeError, "__init__() should return None, not '{}'", result.type_name());
    }
    Ok(())
}

pub extern "C" fn init(this: &Object, args: &Tuple, kwargs: Option<&Dict>) -> i32 {
    native::status(Args::unpack(args.as_slice(), kwargs, |args| call_init(this, args)))
}

pub(super) fn call_new(class: &Type, args: Args) -> PyResult<Obj> {
    let method = class.getattr(name!("__new__"))?;
    args.with_first(class, |args| method.call_with(args))
}

pub(super) extern "C" fn new(class: &Type, args: &Tuple, kwargs: Option<&Dict>) -> PyResult<Obj> {
    Args::unpack(args.as_slice(), kwargs, |args| call_new(class, args))
}

pub(super) extern "C" fn finalize(this: &Object) {
    error::set_aside(|| {
        if let Some(method) = this.class().lookup(name!("__del__"))
            && let Err(raised) = this.call_unbound(&method, Args::new(&[]))
        {
            raised.report(|| Ok(format!("Exception ignored while calling deallocator {}", method.repr()?)));
        }
    });
}

pub(super) extern "C" fn truth(this: &Object) -> i32 {
    native::truth(call_unless_disabled(this, name!("__bool__"), &[]).and_then(|result| match result {
        Some(result) if result.is_a::<Bool>() => result.is_true(),
        Some(result) => raise!(TypeError, "__bool__ should return bool, returned {}", result.type_name()),
        None => raise!(TypeError, "'{}' cannot be interpreted as a boolean", this.type_name()),
    }))
}

pub(super) extern "C" fn len(this: &Object) -> isize {
    native::size(this.call_special(name!("__len__"), &[]).and_then(|result| {
        let length = result.to_index()?;
        if length.is_negative() {
            raise!(ValueError, "__len__() should return >= 0");
        }
        Ok(length.to_isize(exc::OverflowError)? as usize)
    }))
}

pub(super) extern "C" fn contains(this: &Object, item: &Object) -> i32 {
    native::truth(call_unless_disabled(this, name!("__contains__"), &[item]).and_then(|result| match result {
        Some(result) => result.is_true(),
        None => raise!(TypeError, "'{}' object is not a container", this.type_name()),
    }))
}
