//! `isinstance` and `issubclass`.

use crate::prelude::*;
use crate::runtime::thread;

/// The `__bases__` of anything that passes for a class.
fn bases_of(class: &Object) -> PyResult<Option<Ref<Tuple>>> {
    Ok(class.getattr_opt(name!("__bases__"))?.and_then(|bases| bases.downcast_into().ok()))
}

fn require_class(class: &Object, complaint: &str) -> PyResult<()> {
    bases_of(class)?.map(drop).ok_or_else(|| error!(TypeError, "{complaint}"))
}

fn descends_from(derived: &Object, class: &Object) -> PyResult<bool> {
    thread::check_stack(" in __issubclass__")?;
    if derived.is(class) {
        return Ok(true);
    }
    bases_of(derived)?.map_or(Ok(false), |bases| any(&bases, |base| descends_from(base, class)))
}

fn any(classes: &Tuple, mut test: impl FnMut(&Object) -> PyResult<bool>) -> PyResult<bool> {
    for class in classes.iter() {
        if test(class)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The members of a tuple or union of classes.
fn alternatives(class: &Object) -> Option<Ref<Tuple>> {
    class.downcast::<Tuple>().map(Tuple::to_ref).or_else(|| crate::types::union::members_of(class))
}

impl Object {
    /// Whether this is a class whose metaclass leaves `isinstance` to `type`.
    #[inline]
    pub fn is_plain_class(&self) -> bool {
        let hook_of = |metaclass: &Type| metaclass.lookup(name!("__instancecheck__")).map(|hook| hook.id());
        self.is_exactly::<Type>() || (self.is_a::<Type>() && hook_of(self.class()) == hook_of(Type::type_object()))
    }

    /// `isinstance(self, class)`.
    #[inline]
    pub fn is_instance(&self, class: &Object) -> PyResult<bool> {
        if self.class().is(class) {
            return Ok(true);
        }
        if class.is_plain_class() { self.is_plain_instance(class) } else { self.is_instance_by_hook(class) }
    }

    fn is_instance_by_hook(&self, class: &Object) -> PyResult<bool> {
        thread::check_stack(" in __instancecheck__")?;
        if let Some(classes) = alternatives(class) {
            return any(&classes, |class| self.is_instance(class));
        }
        match class.call_special_opt(name!("__instancecheck__"), &[self])? {
            Some(answer) => answer.is_true(),
            None => self.is_plain_instance(class),
        }
    }

    /// `type.__instancecheck__(class, self)`, which also believes `__class__`.
    #[inline]
    pub fn is_plain_instance(&self, class: &Object) -> PyResult<bool> {
        match class.downcast::<Type>() {
            Some(class) if self.class().is_subtype(class) => Ok(true),
            Some(_) if self.class().reports_true_class() => Ok(false),
            _ => self.claims_class(class),
        }
    }

    fn claims_class(&self, class: &Object) -> PyResult<bool> {
        let real = class.downcast::<Type>();
        if real.is_none() {
            require_class(class, "isinstance() arg 2 must be a type, a tuple of types, or a union")?;
        }
        let Some(claimed) = self.getattr_opt(name!("__class__"))? else { return Ok(false) };
        match real {
            Some(class) => Ok(claimed.downcast::<Type>().is_some_and(|claimed| claimed.is_subtype(class))),
            None => descends_from(&claimed, class),
        }
    }

    /// `issubclass(self, class)`.
    pub fn is_subclass(&self, class: &Object) -> PyResult<bool> {
        if class.is_exactly::<Type>() {
            return if self.is(class) { Ok(true) } else { self.is_plain_subclass(class) };
        }
        thread::check_stack(" in __subclasscheck__")?;
        if let Some(classes) = alternatives(class) {
            return any(&classes, |class| self.is_subclass(class));
        }
        match class.call_special_opt(name!("__subclasscheck__"), &[self])? {
            Some(answer) => answer.is_true(),
            None => self.is_plain_subclass(class),
        }
    }

    /// `type.__subclasscheck__(class, self)`.
    pub fn is_plain_subclass(&self, class: &Object) -> PyResult<bool> {
        if let (Some(derived), Some(class)) = (self.downcast::<Type>(), class.downcast::<Type>()) {
            return Ok(derived.is_subtype(class));
        }
        require_class(self, "issubclass() arg 1 must be a class")?;
        if crate::types::union::members_of(class).is_none() {
            require_class(class, "issubclass() arg 2 must be a class, a tuple of classes, or a union")?;
        }
        descends_from(self, class)
    }
}

impl Type {
    /// Whether an instance's `__class__` is sure to be this type.
    #[inline]
    pub fn reports_true_class(&self) -> bool {
        let name = name!("__class__");
        // SAFETY: only the addresses are used.
        let found = |class: &Type| unsafe { class.lookup_borrowed(name) }.map(Object::id);
        self.has_generic_getattr() && found(self) == found(Object::type_object())
    }
}
