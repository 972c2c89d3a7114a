//! Freeing and tracing instances of classes defined in Python: what the class added, then what its native base has.

use std::ffi::c_void;

use super::{Type, flags, slots};
use crate::heap::trace::VisitFn;
use crate::heap::{collector, lifecycle, memory};
use crate::types::weakref;
use crate::{Dict, Field, Object, PyClass, Trace, Visitor};

impl Type {
    /// The nearest base, or the type itself, that is not defined in Python.
    #[inline(always)]
    pub fn native_base(&self) -> &Type {
        // SAFETY: a type keeps its bases alive.
        unsafe { &*self.details().native_base.get() }
    }
}

#[inline(always)]
fn slot_fields<'a>(object: &'a Object, class: &'a Type) -> impl Iterator<Item = &'a Field> {
    // SAFETY: the class put a field at each of these offsets.
    class.details().slot_offsets.iter().map(|&offset| unsafe { object.at_offset(offset) })
}

/// The dictionary, if a class added it rather than the native base.
#[inline(always)]
fn added_dict<'a>(object: &'a Object, native: &Type) -> Option<&'a Field<Dict>> {
    object.dict_field().filter(|_| native.dict_offset() == 0)
}

#[inline(always)]
fn drop_additions(object: &Object, class: &Type) {
    slot_fields(object, class).for_each(Field::clear);
    added_dict(object, class.native_base()).inspect(|dict| object.drop_attributes(dict));
}

pub(super) unsafe extern "C" fn deallocate(pointer: *mut Object) {
    // SAFETY: the object has lost its last reference; its own reference keeps its class alive to the end.
    unsafe {
        let object = &*pointer;
        collector::untrack_dying(object);
        if lifecycle::survives_finalizer(object) {
            return;
        }
        // Read only now, since the finaliser may have assigned `__class__`.
        let class = object.class();
        weakref::clear_references(object);
        drop_additions(object, class);
        let native = class.native_base();
        let is_released_by_base = native.has_flag(flags::HEAPTYPE);
        if Object::BUILTIN.is(native) {
            memory::free(pointer.cast::<u8>().sub(lifecycle::prefix_size(class.flags())));
        } else {
            native.slot(slots::DEALLOC).unwrap_unchecked()(pointer);
        }
        if !is_released_by_base {
            Object::release(class.as_object());
        }
    }
}

pub(super) unsafe extern "C" fn traverse(object: &Object, visit: VisitFn, context: *mut c_void) -> i32 {
    let class = object.class();
    let native = class.native_base();
    // SAFETY: this slot's contract.
    let mut visitor = unsafe { Visitor::new(visit, context) };
    slot_fields(object, class).for_each(|field| field.trace(&mut visitor));
    added_dict(object, native).inspect(|dict| object.trace_attributes(dict, &mut visitor));
    let inherited = native.slot(slots::TRAVERSE);
    if inherited.is_none() || !native.has_flag(flags::HEAPTYPE) {
        visitor.visit(class);
    }
    // SAFETY: the object extends its native base.
    visitor.status() | inherited.map_or(0, |traverse| unsafe { traverse(object, visit, context) })
}

pub(super) extern "C" fn clear(object: &Object) -> i32 {
    let class = object.class().to_ref();
    drop_additions(object, &class);
    // SAFETY: the object extends its native base.
    class.native_base().slot(slots::CLEAR).map_or(0, |clear| unsafe { clear(object) })
}
