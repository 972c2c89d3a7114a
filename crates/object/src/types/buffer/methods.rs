//! `__buffer__` and `__release_buffer__`: the protocol as classes written in Python see it.

use crate::class::slots::{self, GetBufferFn, RawBuffer};
use crate::native;
use crate::prelude::*;
use crate::runtime::error;
use crate::types::memoryview::MemoryView;

/// Stands for an object in an export that its `__buffer__` made, so that both halves hear of the release.
#[pyclass(name = "_buffer_wrapper", gc)]
struct Wrapper {
    view: Field<MemoryView>,
    object: Field,
}

#[pymethods]
impl Wrapper {
    fn __release_buffer__(&self, export: &mut RawBuffer) {
        let Some(view) = self.view.take() else { return };
        view.__release_buffer__(export);
        // An object that lent its own memory hears of it when that view is released.
        if let Some(object) = self.object.take()
            && !view.exporter().is_some_and(|exporter| exporter.is(&object))
        {
            notify(&object, || Ok(view.clone()));
        }
    }
}

/// The object that a program asked for its memory.
pub(crate) fn original_exporter(exporter: &Object) -> Obj {
    exporter.downcast::<Wrapper>().and_then(|wrapper| wrapper.object.get()).unwrap_or_else(|| exporter.to_obj())
}

/// Call the object's `__release_buffer__`, if a class written in Python gave it one.
fn notify(object: &Object, view: impl FnOnce() -> PyResult<Ref<MemoryView>>) {
    if object.class().slot_address(slots::RELEASE_BUFFER.id()) != release_by_method as *const () {
        return;
    }
    error::set_aside(|| {
        if let Err(raised) = view().and_then(|view| object.call_special(name!("__release_buffer__"), &[&view])) {
            raised.report(|| Ok(format!("Exception ignored in __release_buffer__ of {}", object.type_name())));
        }
    });
}

/// The slot of a class that defines `__buffer__`.
pub(crate) extern "C" fn get_from_method(this: &Object, export: &mut RawBuffer, flags: i32) -> i32 {
    native::status(this.call_special(name!("__buffer__"), &[&flags.into_py()]).and_then(|view| {
        let Ok(view) = view.downcast_into::<MemoryView>() else {
            raise!(TypeError, "__buffer__ returned non-memoryview object");
        };
        export.acquire(&view, flags)?;
        let wrapper = WrapperFields { view: Field::new(view), object: Field::new(this.to_obj()) }.alloc();
        export.exporter = Some(wrapper.into_obj());
        Ok(())
    }))
}

/// The slot of a class that defines `__release_buffer__`. The export is a native base's, which has to hear of it too.
pub(crate) extern "C" fn release_by_method(this: &Object, export: &mut RawBuffer) {
    let mut shown = None;
    // SAFETY: the view is detached just below, and nothing can be made from it.
    notify(this, || unsafe { MemoryView::restricted(export) }.inspect(|view| shown = Some(view.clone())));
    shown.inspect(|view| view.detach());
    let mro = this.class().mro();
    let mut releases = mro.iter().filter_map(|class| class.downcast::<Type>()?.slot(slots::RELEASE_BUFFER));
    if let Some(release) = releases.find(|&release| release as *const () != release_by_method as *const ()) {
        // SAFETY: the slot belongs to one of the object's types.
        unsafe { release(this, export) };
    }
}

/// `this.__buffer__(flags)` for a native exporter.
///
/// # Safety
/// `get` must be the slot of one of `this`'s types.
pub(crate) unsafe fn get_as_method(this: &Object, get: GetBufferFn, flags: &Object) -> PyResult<Obj> {
    let Ok(flags) = i32::try_from(flags.to_isize(exc::OverflowError)?) else {
        raise!(OverflowError, "buffer flags out of range");
    };
    // SAFETY: the caller's promise.
    MemoryView::filled_by(|view| native::from_status(unsafe { get(this, view, flags) })).map(Ref::into_obj)
}

/// `this.__release_buffer__(view)` for a native exporter.
pub(crate) fn release_as_method(this: &Object, view: &Object) -> PyResult<Obj> {
    let Some(view) = view.downcast::<MemoryView>() else { raise!(TypeError, "expected a memoryview object") };
    match view.exporter() {
        _ if view.is_released() => raise!(ValueError, "memoryview's buffer has already been released"),
        Some(exporter) if !exporter.is(this) => raise!(ValueError, "memoryview's buffer does not point to this object"),
        Some(_) => view.py_release()?,
        None => {}
    }
    Ok(none().to_obj())
}
