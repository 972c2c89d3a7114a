//! Running `tp_new`, `tp_init` and `tp_call`, without a tuple wherever the slot has a direct entry.

use super::{Type, dispatch, slots};
use crate::native::{self, Caller, Entry};
use crate::{Args, Obj, Object, PyResult, Tuple};

/// The caller's entry, if it stands for this slot function.
#[inline(always)]
fn entry_for(caller: Option<Caller>, function: *const ()) -> Option<Entry> {
    caller.filter(|caller| caller.slot == function).map(|caller| caller.entry())
}

/// # Safety
/// `this` must suit the function.
#[inline(never)]
unsafe fn call_packing(function: slots::CallFn, this: &Object, args: Args) -> PyResult<Obj> {
    // SAFETY: the caller's promise.
    unsafe { function(this, &Tuple::from_slice(args.positional()), args.keyword_dict()?.as_deref()) }
}

impl Type {
    /// This type's `tp_new`, for an instance of `class`.
    ///
    /// # Safety
    /// `class` must have a layout that the slot initialises.
    #[inline]
    pub(super) unsafe fn new_slot(&self, class: &Type, args: Args) -> PyResult<Obj> {
        let Some(new) = self.slot(slots::NEW) else {
            raise!(TypeError, "cannot create '{}' instances", self.full_name());
        };
        // SAFETY: the caller's promise.
        unsafe {
            match entry_for(self.details().new.get(), new as *const ()) {
                Some(entry) => entry(class, args),
                None if new as *const () == dispatch::new as *const () => dispatch::call_new(class, args),
                None => call_packing(new, class, args),
            }
        }
    }

    /// # Safety
    /// `this` must be an instance of this type.
    #[inline]
    pub(super) unsafe fn init_slot(&self, this: &Object, args: Args) -> PyResult<()> {
        let Some(init) = self.slot(slots::INIT) else { return Ok(()) };
        // SAFETY: the caller's promise.
        unsafe {
            match entry_for(self.details().init.get(), init as *const ()) {
                Some(entry) => entry(this, args).map(drop),
                None if init as *const () == dispatch::init as *const () => dispatch::call_init(this, args),
                None => native::from_status(init(
                    this,
                    &Tuple::from_slice(args.positional()),
                    args.keyword_dict()?.as_deref(),
                )),
            }
        }
    }

    /// # Safety
    /// `this` must be an instance of this type.
    #[inline]
    pub(crate) unsafe fn call_slot(&self, this: &Object, args: Args) -> PyResult<Obj> {
        let Some(call) = self.slot(slots::CALL) else {
            raise!(TypeError, "'{}' object is not callable", self.full_name());
        };
        crate::runtime::thread::check_stack(" while calling a Python object")?;
        // SAFETY: the caller's promise.
        unsafe {
            match entry_for(self.details().call.get(), call as *const ()) {
                Some(entry) => entry(this, args),
                None if call as *const () == dispatch::call as *const () => {
                    this.call_special_with(name!("__call__"), args)
                }
                None => call_packing(call, this, args),
            }
        }
    }

    /// `self.__new__(self, ...)`, without `__init__`.
    #[inline]
    pub fn new_instance(&self, args: Args) -> PyResult<Obj> {
        // SAFETY: a type's own `tp_new` suits it.
        unsafe { self.new_slot(self, args) }
    }

    /// What calling the class does, unless its metaclass says otherwise.
    #[inline]
    pub fn instantiate(&self, args: Args) -> PyResult<Obj> {
        let instance = self.new_instance(args)?;
        if instance.class().is_subtype(self) {
            // SAFETY: it is an instance of its own class.
            unsafe { instance.class().init_slot(&instance, args)? };
        }
        Ok(instance)
    }
}
