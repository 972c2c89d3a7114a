//! Exceptions that add a few plain attributes.

use crate::prelude::*;

/// An iterator has no more items.
#[pyclass(name = "StopIteration", doc, base = BaseException, parent = exc::Exception, subclassable, gc, inherits_new)]
pub struct StopIteration {
    #[get_set]
    pub value: Field,
}

#[pymethods]
impl StopIteration {
    fn __init__(&self, args: Args) -> PyResult<()> {
        BaseException::__init__(self, args)?;
        self.value.set(args.positional().first().copied().into_py());
        Ok(())
    }
}

/// A request to leave the interpreter.
#[pyclass(name = "SystemExit", doc, base = BaseException, subclassable, gc, inherits_new)]
pub struct SystemExit {
    #[get_set]
    pub code: Field,
}

#[pymethods]
impl SystemExit {
    fn __init__(&self, args: Args) -> PyResult<()> {
        BaseException::__init__(self, args)?;
        match args.positional() {
            [] => {}
            [code] => self.code.set(code.to_obj()),
            _ => self.code.set(self.args().into_obj()),
        }
        Ok(())
    }
}

/// An attribute was not found.
#[pyclass(name = "AttributeError", doc, base = BaseException, parent = exc::Exception, subclassable, gc, inherits_new)]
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

#[pymethods]
impl AttributeError {
    #[sig(*args, name = _, obj = _)]
    fn __init__(&self, arguments: &[&Object], name: Option<Obj>, obj: Option<Obj>) {
        self.set_arguments(arguments);
        self.name.set(name);
        self.obj.set(obj);
    }

    /// The object is left out, since it often cannot be pickled.
    fn __reduce__(&self) -> PyResult<Obj> {
        self.reduce(&self.args(), &[("name", self.name.get()), ("args", Some(self.args().into_obj()))])
    }

    fn __getstate__(&self) -> PyResult<Obj> {
        self.__reduce__()?.get_at(2)
    }
}

/// A name was not found.
#[pyclass(name = "NameError", doc, base = BaseException, parent = exc::Exception, subclassable, gc, inherits_new)]
pub struct NameError {
    #[get_set]
    name: Field,
}

#[pymethods]
impl NameError {
    #[sig(*args, name = _)]
    fn __init__(&self, arguments: &[&Object], name: Option<Obj>) {
        self.set_arguments(arguments);
        self.name.set(name);
    }
}

/// A module, or a name in one, could not be imported.
#[pyclass(name = "ImportError", doc, base = BaseException, parent = exc::Exception, subclassable, gc, inherits_new)]
pub struct ImportError {
    #[get_set]
    msg: Field,
    #[get_set]
    name: Field,
    #[get_set]
    path: Field,
    #[get_set]
    name_from: Field,
}

#[pymethods]
impl ImportError {
    #[sig(*args, name = _, path = _, name_from = _)]
    fn __init__(&self, arguments: &[&Object], name: Option<Obj>, path: Option<Obj>, name_from: Option<Obj>) {
        self.set_arguments(arguments);
        self.msg.set(if let [message] = arguments { Some(message.to_obj()) } else { None });
        self.name.set(name);
        self.path.set(path);
        self.name_from.set(name_from);
    }

    fn __str__(&self) -> PyResult<Ref<Str>> {
        self.msg
            .get()
            .filter(|message| message.is_exactly::<Str>())
            .map_or_else(|| BaseException::__str__(self), |message| message.str())
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        self.reduce(
            &self.args(),
            &[("name", self.name.get()), ("path", self.path.get()), ("name_from", self.name_from.get())],
        )
    }
}

/// A key is not in a mapping.
#[pyclass(name = "KeyError", doc, base = BaseException, parent = exc::LookupError, subclassable, gc, inherits_new)]
pub struct KeyError {}

#[pymethods]
impl KeyError {
    /// The key is shown as it is written, so that an empty string is not an empty message.
    fn __str__(&self) -> PyResult<Ref<Str>> {
        if let [key] = self.args().as_slice() { key.repr() } else { BaseException::__str__(self) }
    }
}
