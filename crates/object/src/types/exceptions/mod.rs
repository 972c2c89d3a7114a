//! Exceptions.

pub mod exc;
mod methods;

use std::cell::Cell;

use crate::prelude::*;

/// The class that every exception derives from.
#[pyclass(name = "BaseException", doc, subclassable, gc, subclass_flag = flags::EXCEPTION_SUBCLASS)]
#[derive(Default)]
pub struct BaseException {
    #[dict]
    dict: Field<Dict>,
    args: Field<Tuple>,
    _notes: Field,
    pub traceback: Field,
    pub context: Field,
    pub cause: Field,
    #[get_set("__suppress_context__")]
    pub suppress_context: Cell<bool>,
}

impl BaseException {
    pub fn args(&self) -> Ref<Tuple> {
        self.args.get().unwrap_or_else(Tuple::empty)
    }

    /// What `raise self from cause` does.
    pub fn chain_cause(&self, cause: Option<Obj>) {
        self.suppress_context.set(true);
        self.cause.set(cause);
    }
}

/// An iterator has no more items.
#[pyclass(name = "StopIteration", doc, base = BaseException, parent = exc::Exception, subclassable, gc)]
pub struct StopIteration {
    #[get_set]
    pub value: Field,
}

/// An attribute was not found.
#[pyclass(name = "AttributeError", doc, base = BaseException, parent = exc::Exception, subclassable, gc)]
pub struct AttributeError {
    #[get_set]
    obj: Field,
    #[get_set]
    name: Field,
}

impl AttributeError {
    /// Record the look-up that failed, unless one is recorded.
    pub(crate) fn describe(&self, object: &Object, name: &Str) {
        if !self.obj.is_set() && !self.name.is_set() {
            self.obj.set(object.to_obj());
            self.name.set(name.to_obj());
        }
    }
}
