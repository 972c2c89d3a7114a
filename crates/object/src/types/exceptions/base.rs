//! `BaseException`.

use std::cell::Cell;

use crate::prelude::*;
use crate::runtime::hooks::hooks;

/// The class that every exception derives from.
#[pyclass(name = "BaseException", doc, subclassable, gc, subclass_flag = flags::EXCEPTION_SUBCLASS)]
#[derive(Default)]
pub struct BaseException {
    #[dict]
    dict: Field<Dict>,
    pub(super) args: Field<Tuple>,
    _notes: Field,
    pub traceback: Field,
    pub context: Field,
    pub cause: Field,
    #[get_set("__suppress_context__")]
    pub suppress_context: Cell<bool>,
}

impl BaseExceptionFields {
    pub fn new(arguments: &[&Object]) -> BaseExceptionFields {
        BaseExceptionFields { args: Field::new(Tuple::from_slice(arguments)), ..BaseExceptionFields::default() }
    }
}

impl BaseException {
    pub fn args(&self) -> Ref<Tuple> {
        self.args.get().unwrap_or_else(Tuple::empty)
    }

    /// Set `args`, which `__new__` has usually done already.
    pub(super) fn set_arguments(&self, arguments: &[&Object]) {
        let old = self.args();
        if old.len() != arguments.len() || !old.iter().zip(arguments).all(|(old, new)| old.is(new)) {
            self.args.set(Tuple::from_slice(arguments));
        }
    }

    /// What `raise self from cause` does.
    pub fn chain_cause(&self, cause: Option<Obj>) {
        self.suppress_context.set(true);
        self.cause.set(cause);
    }

    /// `__reduce__`, with these arguments, and with these attributes added to the state.
    pub(super) fn reduce(&self, arguments: &Object, attributes: &[(&str, Option<Obj>)]) -> PyResult<Obj> {
        let mut state = self.dict.get();
        for (name, value) in attributes.iter().filter(|(_, value)| value.is_some()) {
            let extended = state.map_or_else(|| Ok(Dict::new()), |state| state.copy())?;
            extended.set_str(name, value.as_ref())?;
            state = Some(extended);
        }
        Ok(state
            .map_or_else(|| (self.class(), arguments).into_py(), |state| (self.class(), arguments, state).into_py()))
    }
}

/// The new value of `__context__` or `__cause__`.
fn linked_exception(role: &str, value: Option<&Object>) -> PyResult<Option<Obj>> {
    match value {
        None => raise!(TypeError, "__{role}__ may not be deleted"),
        Some(value) if value.is_none() => Ok(None),
        Some(value) if value.is_a::<BaseException>() => Ok(Some(value.to_obj())),
        Some(_) => raise!(TypeError, "exception {role} must be None or derive from BaseException"),
    }
}

#[pymethods]
impl BaseException {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<BaseException>> {
        BaseExceptionFields::new(args.positional()).alloc_as(class)
    }

    pub(super) fn __init__(&self, args: Args) -> PyResult<()> {
        if args.has_keywords() {
            args.without_keywords(&self.type_name())?;
        }
        self.set_arguments(args.positional());
        Ok(())
    }

    pub(super) fn __str__(&self) -> PyResult<Ref<Str>> {
        let args = self.args();
        match args.as_slice() {
            [] => Ok(Str::empty()),
            [only] => only.str(),
            _ => args.str(),
        }
    }

    pub(super) fn __repr__(&self) -> PyResult<Ref<Str>> {
        let (name, args) = (self.class().name(), self.args());
        match args.as_slice() {
            [only] => Str::concat([&*name, name!("("), &*only.repr()?, name!(")")]),
            _ => Str::concat([&*name, &*args.repr()?]),
        }
    }

    /// Tell pickle how to rebuild the exception.
    fn __reduce__(&self) -> PyResult<Obj> {
        self.reduce(&self.args(), &[])
    }

    /// Set attributes from a dictionary.
    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        match state.downcast::<Dict>() {
            Some(state) => state.iter().try_for_each(|(name, value)| self.setattr(name.as_attribute_name()?, &value)),
            None if state.is_none() => Ok(()),
            None => raise!(TypeError, "state is not a dictionary"),
        }
    }

    /// Set the traceback, and return the exception.
    fn with_traceback(&self, tb: &Object) -> PyResult<Obj> {
        self.set___traceback__(tb).map(|()| self.to_obj())
    }

    /// Add a note to be shown after the message.
    fn add_note(&self, note: &Str) -> PyResult<()> {
        let Some(notes) = self.getattr_opt(name!("__notes__"))? else {
            return self.setattr(name!("__notes__"), &List::collect([note]));
        };
        notes
            .downcast::<List>()
            .ok_or_else(|| error!(TypeError, "Cannot add note: __notes__ is not a list"))?
            .push(note)
    }

    #[getter]
    fn __dict__(&self) -> Option<Ref<Dict>> {
        self.instance_dict()
    }

    #[setter]
    fn set___dict__(&self, dict: Option<&Object>) -> PyResult<()> {
        self.set_instance_dict(Some(dict.ok_or_else(|| error!(TypeError, "cannot delete __dict__"))?))
    }

    #[getter]
    fn py_args(&self) -> Ref<Tuple> {
        self.args()
    }

    #[setter]
    fn set_args(&self, args: &Object) -> PyResult<()> {
        args.to_tuple().map(|args| self.args.set(args))
    }

    #[getter]
    fn __traceback__(&self) -> Option<Obj> {
        self.traceback.get()
    }

    #[setter]
    fn set___traceback__(&self, traceback: &Object) -> PyResult<()> {
        if !traceback.is_none() && !hooks().traceback_type.is(traceback.class()) {
            raise!(TypeError, "__traceback__ must be a traceback or None");
        }
        self.traceback.set((!traceback.is_none()).then(|| traceback.to_obj()));
        Ok(())
    }

    /// The exception that was being handled when this one was raised.
    #[getter]
    fn __context__(&self) -> Option<Obj> {
        self.context.get()
    }

    #[setter]
    fn set___context__(&self, context: Option<&Object>) -> PyResult<()> {
        linked_exception("context", context).map(|context| self.context.set(context))
    }

    /// The exception that this one was raised from.
    #[getter]
    fn __cause__(&self) -> Option<Obj> {
        self.cause.get()
    }

    #[setter]
    fn set___cause__(&self, cause: Option<&Object>) -> PyResult<()> {
        linked_exception("cause", cause).map(|cause| self.chain_cause(cause))
    }
}
