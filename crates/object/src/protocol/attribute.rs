//! Getting, setting and deleting attributes, and the descriptor protocol.

use crate::class::{flags, slots};
use crate::native;
use crate::prelude::*;
use crate::runtime::error;

impl Object {
    #[inline]
    pub fn getattr(&self, name: &Str) -> PyResult<Obj> {
        // SAFETY: the slot belongs to this object's type, and every type has it.
        let found = unsafe { self.class().slot(slots::GETATTRIBUTE).unwrap_unchecked()(self, name) };
        found.map_err(|raised| describe_failure(raised, self, name))
    }

    /// `None` instead of an `AttributeError`, which the common cases never create.
    pub fn getattr_opt(&self, name: &Str) -> PyResult<Option<Obj>> {
        let class = self.class();
        let found = if class.has_generic_getattr() {
            generic_getattr_opt(self, name)
        } else if let Some(class) = self.downcast::<Type>().filter(|_| class.has_type_getattr()) {
            class.attribute(name)
        } else if let Some(module) = self.downcast_exact::<Module>() {
            module.attribute(name)
        } else {
            self.getattr(name).map(Some)
        };
        found.catching(exc::AttributeError).map(Option::flatten)
    }

    pub fn setattr(&self, name: &Str, value: &Object) -> PyResult<()> {
        self.set_or_delete_attribute(name, Some(value))
    }

    pub fn delattr(&self, name: &Str) -> PyResult<()> {
        self.set_or_delete_attribute(name, None)
    }

    #[inline]
    pub fn set_or_delete_attribute(&self, name: &Str, value: Option<&Object>) -> PyResult<()> {
        // SAFETY: the slot belongs to this object's type, and every type has it.
        native::from_status(unsafe { self.class().slot(slots::SETATTR).unwrap_unchecked()(self, name, value) })
    }

    pub fn as_attribute_name(&self) -> PyResult<&Str> {
        self.downcast().ok_or_else(|| error!(TypeError, "attribute name must be string, not '{}'", self.type_name()))
    }

    /// This class attribute as seen from `instance`, or from `class` itself: its `__get__`, if it has one.
    #[inline]
    pub fn bind(&self, instance: Option<&Object>, class: &Type) -> PyResult<Obj> {
        match self.class().slot(slots::GET) {
            // SAFETY: the slot belongs to this object's type.
            Some(get) => unsafe { get(self, instance, Some(&class.to_obj())) },
            None => Ok(self.to_obj()),
        }
    }

    /// Whether this class attribute takes precedence over an instance's own.
    #[inline]
    pub fn is_data_descriptor(&self) -> bool {
        self.class().has_slot(slots::SET) && self.class().has_slot(slots::GET)
    }

    /// This descriptor's `__set__`, or its `__delete__`.
    pub fn descriptor_set(&self, instance: &Object, value: Option<&Object>) -> PyResult<()> {
        let Some(set) = self.class().slot(slots::SET) else {
            raise!(AttributeError, "'{}' object has no attribute '__set__'", self.type_name());
        };
        // SAFETY: the slot belongs to this object's type.
        native::from_status(unsafe { set(self, instance, value) })
    }

    /// The attribute `name` for calling: unbound if that saves making a method, and then true.
    #[inline]
    pub fn method(&self, name: &Str) -> PyResult<(Obj, bool)> {
        let class = self.class();
        if class.has_generic_getattr()
            && let Some(method) = class.lookup(name).filter(|found| found.class().has_flag(flags::METHOD_DESCRIPTOR))
        {
            return Ok(self.own_attribute(name)?.map_or((method, true), |own| (own, false)));
        }
        Ok((self.getattr(name)?, false))
    }

    /// The `__reduce__` value that stands for `getattr(self, name)`.
    pub fn reduce_to_getattr(&self, name: &Object) -> PyResult<Obj> {
        Ok((crate::runtime::hooks::builtin("getattr")?, (self, name)).into_py())
    }
}

impl Type {
    /// Whether instances find attributes as `object` does.
    #[inline(always)]
    pub fn has_generic_getattr(&self) -> bool {
        self.shares_slot(slots::GETATTRIBUTE, Object::type_object())
    }

    #[inline(always)]
    pub fn has_generic_setattr(&self) -> bool {
        self.shares_slot(slots::SETATTR, Object::type_object())
    }

    /// Whether this metaclass's classes find attributes as `type`'s do.
    #[inline(always)]
    pub fn has_type_getattr(&self) -> bool {
        self.shares_slot(slots::GETATTRIBUTE, Type::type_object())
    }
}

/// `object.__getattribute__`.
#[inline]
pub fn generic_getattr(object: &Object, name: &Str) -> PyResult<Obj> {
    generic_getattr_opt(object, name)?.ok_or_else(|| missing_attribute(object, name))
}

/// `object.__getattribute__`, with `None` for a missing attribute.
pub fn generic_getattr_opt(object: &Object, name: &Str) -> PyResult<Option<Obj>> {
    let from_class = object.class().lookup(name);
    if from_class.as_ref().is_none_or(|attribute| !attribute.is_data_descriptor())
        && let Some(own) = object.own_attribute(name)?
    {
        return Ok(Some(own));
    }
    from_class.map(|attribute| attribute.bind(Some(object), object.class())).transpose()
}

/// `object.__setattr__` and `object.__delattr__`.
pub fn generic_setattr(object: &Object, name: &Str, value: Option<&Object>) -> PyResult<()> {
    let from_class = object.class().lookup(name);
    if let Some(descriptor) = from_class.as_ref().filter(|attribute| attribute.class().has_slot(slots::SET)) {
        return descriptor.descriptor_set(object, value);
    }
    if object.set_own_attribute(&name.to_ref().intern(), value)? {
        return Ok(());
    }
    let class = object.type_name();
    Err(match from_class {
        _ if object.dict_field().is_some() => missing_attribute(object, name),
        Some(_) => error!(AttributeError, "'{class}' object attribute '{name}' is read-only"),
        None if !object.class().has_generic_setattr() => missing_attribute(object, name),
        None => {
            let message =
                format!("'{class}' object has no attribute '{name}' and no __dict__ for setting new attributes");
            raise_attribute_error(object, name, &message)
        }
    })
}

#[cold]
pub fn missing_attribute(object: &Object, name: &Str) -> Raised {
    raise_attribute_error(object, name, &format!("'{}' object has no attribute '{name}'", object.type_name()))
}

#[cold]
pub fn raise_attribute_error(object: &Object, name: &Str, message: &str) -> Raised {
    describe_failure(exc::AttributeError.raise_with(message), object, name)
}

/// Tell an `AttributeError` in flight which look-up failed, unless it knows.
#[cold]
pub fn describe_failure(raised: Raised, object: &Object, name: &Str) -> Raised {
    let exception = raised.catch();
    exception.downcast::<crate::types::exceptions::AttributeError>().inspect(|error| error.describe(object, name));
    error::restore(exception)
}
