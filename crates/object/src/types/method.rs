//! `method`: a callable bound to its first argument.

use crate::class::slots::VectorcallFn;
use crate::prelude::*;
use crate::types::weakref::WeakList;

/// A function bound to an instance.
#[pyclass(name = "method", doc, gc, export = "PyMethod_Type")]
pub struct Method {
    #[get("__func__")]
    pub function: Obj,
    #[get("__self__")]
    pub this: Obj,
    #[weaklist]
    weak_references: WeakList,
    #[vectorcall]
    vectorcall: VectorcallFn,
}

unsafe extern "C" fn call(this: &Object, values: *const &Object, count: usize, names: Option<&Tuple>) -> PyResult<Obj> {
    // SAFETY: the vectorcall protocol.
    unsafe { this.cast::<Method>().__call__(Args::from_raw(values, count, names)) }
}

impl Method {
    #[inline]
    pub fn new(function: Obj, this: Obj) -> Ref<Method> {
        MethodFields { function, this, weak_references: WeakList::default(), vectorcall: call }.alloc()
    }
}

#[pymethods]
impl Method {
    fn __new__(_class: &Type, function: Obj, instance: Obj) -> PyResult<Ref<Method>> {
        if !function.is_callable() {
            raise!(TypeError, "first argument must be callable");
        }
        if instance.is_none() {
            raise!(TypeError, "instance must not be None");
        }
        Ok(Method::new(function, instance))
    }

    #[inline]
    fn __call__(&self, args: Args) -> PyResult<Obj> {
        crate::runtime::thread::check_stack(" while calling a Python object")?;
        args.with_first(&self.this, |args| self.function.call_with(args))
    }

    fn __get__(&self, _instance: Option<&Object>, _class: Option<&Object>) -> Ref<Method> {
        self.to_ref()
    }

    fn __getattribute__(&self, name: &Str) -> PyResult<Obj> {
        crate::runtime::thread::check_stack("")?;
        match self.class().lookup(name) {
            Some(attribute) => attribute.bind(Some(self), self.class()),
            None => self.function.getattr(name),
        }
    }

    fn __repr__(&self) -> PyResult<String> {
        let name = match self.function.getattr_opt(name!("__qualname__"))? {
            None => self.function.getattr_opt(name!("__name__"))?,
            name => name,
        };
        let name = name.as_ref().and_then(|name| name.downcast::<Str>()).unwrap_or(name!("?"));
        Ok(format!("<bound method {name} of {}>", self.this.repr()?))
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let other = other.downcast::<Method>().filter(|_| op.is_equality());
        let equal = other.map(|other| Ok(self.function.equals(&other.function)? && self.this.is(&other.this)));
        Ok(op.by_equality(equal.transpose()?))
    }

    fn __hash__(&self) -> PyResult<isize> {
        crate::runtime::thread::check_stack("")?;
        Ok(self.this.identity_hash() ^ self.function.hash()?)
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        self.this.reduce_to_getattr(&*self.function.getattr(name!("__name__"))?)
    }

    #[getter]
    fn __doc__(&self) -> PyResult<Obj> {
        self.function.getattr(name!("__doc__"))
    }
}
