//! Weak references, and the list of them that an object keeps.
//!
//! The list starts with the shared plain reference, if there is one, and then the shared proxy.

mod methods;
pub mod proxy;

use std::cell::Cell;
use std::ptr::null;

use crate::prelude::*;
use crate::runtime::error;

/// The head of an object's list. The list does not own its members.
pub type WeakList = Cell<*const WeakRef>;

#[pyclass(name = "weakref.ReferenceType", subclassable, gc, export = "_PyWeakref_RefType")]
pub struct WeakRef {
    /// Not owned. `None` once the referent has gone.
    referent: Cell<*const Object>,
    #[get("__callback__")]
    callback: Field,
    /// -1 until computed.
    hash: Cell<isize>,
    previous: WeakList,
    next: WeakList,
    _vectorcall: usize,
}

/// A reference that has been cleared, and the callback that is owed.
pub(crate) type Callback = (Ref<WeakRef>, Obj);

impl Object {
    #[inline(always)]
    fn weak_list(&self) -> Option<&WeakList> {
        let offset = self.class().weaklist_offset();
        // SAFETY: the type says that the list is there.
        (offset != 0).then(|| unsafe { self.at_offset(offset) })
    }
}

/// The list must not change while this is in use.
fn members(object: &Object) -> impl Iterator<Item = &WeakRef> {
    // SAFETY: a reference leaves its list before it is freed.
    unsafe {
        std::iter::successors(object.weak_list().and_then(|list| list.get().as_ref()), |link| link.next.get().as_ref())
    }
}

/// The weak references and proxies to an object. A proxy has the layout of a reference but not its type.
pub fn references_to(object: &Object) -> Vec<Obj> {
    members(object).filter(|link| link.reference_count() > 0).map(|link| link.to_obj()).collect()
}

impl WeakRef {
    /// The fields of a reference that is on no list yet.
    fn unlinked(callback: Option<&Object>) -> WeakRefFields {
        let callback = Field::new(callback.filter(|callback| !callback.is_none()).map(Object::to_obj));
        let (previous, next) = (Cell::new(null()), Cell::new(null()));
        WeakRefFields { referent: Cell::new(none()), callback, hash: Cell::new(-1), previous, next, _vectorcall: 0 }
    }

    /// `weakref.ref(referent, callback)`.
    pub fn new(referent: &Object, callback: Option<&Object>) -> PyResult<Ref<WeakRef>> {
        WeakRef::new_as(WeakRef::type_object(), referent, callback)
    }

    pub fn new_as(class: &Type, referent: &Object, callback: Option<&Object>) -> PyResult<Ref<WeakRef>> {
        let fields = WeakRef::unlinked(callback);
        if let Some(shared) = WeakRef::shared(referent, class)?.filter(|_| !fields.callback.is_set()) {
            return Ok(shared.to_ref());
        }
        let reference = fields.alloc_as(class)?;
        reference.link(referent);
        Ok(reference)
    }

    /// Where a reference belongs in its list: 0 for the shared reference, 1 for the shared proxy, 2 for the rest.
    fn rank(&self) -> u8 {
        if self.callback.is_set() || self.class().has_flag(crate::class::flags::HEAPTYPE) {
            2
        } else {
            u8::from(!self.is_exactly::<WeakRef>())
        }
    }

    /// The referent's shared reference of that class, if it has one; an error if it cannot have any.
    fn shared<'a>(referent: &'a Object, class: &Type) -> PyResult<Option<&'a WeakRef>> {
        if referent.weak_list().is_none() {
            raise!(TypeError, "cannot create weak reference to '{}' object", referent.type_name());
        }
        Ok(members(referent)
            .take_while(|link| link.rank() < 2)
            .find(|link| link.class().is(class) && link.reference_count() > 0))
    }

    fn link(&self, referent: &Object) {
        let Some(list) = referent.weak_list() else { return };
        let previous = members(referent).take_while(|link| link.rank() < self.rank()).last();
        self.referent.set(referent);
        self.previous.set(previous.map_or(null(), std::ptr::from_ref));
        self.next.set(previous.map_or(list, |previous| &previous.next).replace(self));
        // SAFETY: the members of a list are live.
        unsafe { self.next.get().as_ref() }.inspect(|next| next.previous.set(self));
    }

    fn unlink(&self) {
        // SAFETY: a referent clears its list before it is freed, and the members of a list are live.
        unsafe {
            let Some(list) = (*self.referent.replace(none())).weak_list() else { return };
            let (previous, next) = (self.previous.replace(null()), self.next.replace(null()));
            previous.as_ref().map_or(list, |previous| &previous.next).set(next);
            next.as_ref().inspect(|next| next.previous.set(previous));
        }
    }

    /// The referent, if it is still alive.
    #[inline]
    pub fn upgrade(&self) -> Option<Obj> {
        // SAFETY: a referent clears its list before it is freed.
        let referent = unsafe { &*self.referent.get() };
        (!referent.is_none() && referent.reference_count() > 0).then(|| referent.to_obj())
    }
}

impl Drop for WeakRef {
    fn drop(&mut self) {
        self.unlink();
    }
}

/// Clear the references to an object that is being freed, and call their callbacks.
#[inline(always)]
pub fn clear_references(object: &Object) {
    #[inline(never)]
    fn clear(object: &Object) {
        let mut callbacks = Vec::new();
        detach_references(object, &mut callbacks);
        run_callbacks(callbacks);
    }
    if object.weak_list().is_some_and(|list| !list.get().is_null()) {
        clear(object);
    }
}

/// Clear the references to an object, and collect their callbacks. Runs no Python code.
pub(crate) fn detach_references(object: &Object, callbacks: &mut Vec<Callback>) {
    while let Some(reference) = members(object).next() {
        reference.unlink();
        if reference.reference_count() > 0 {
            callbacks.extend(reference.callback.take().map(|callback| (reference.to_ref(), callback)));
        }
    }
}

pub(crate) fn run_callbacks(callbacks: Vec<Callback>) {
    error::set_aside(|| {
        for (reference, callback) in callbacks {
            if let Err(raised) = callback.call(&[&reference]) {
                raised.report(|| Ok(format!("Exception ignored while calling weakref callback {}", callback.repr()?)));
            }
        }
    });
}

/// If this piece of garbage is a weak reference, make sure that its callback is never called.
pub(crate) fn disarm(garbage: &Object) {
    proxy::as_reference(garbage).inspect(|reference| reference.unlink());
}
