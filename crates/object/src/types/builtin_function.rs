//! `builtin_function_or_method`: a native function, perhaps bound to a receiver.

use crate::class::slots::VectorcallFn;
use crate::native::{MethodDef, convention};
use crate::prelude::*;
use crate::types::weakref::WeakList;

#[pyclass(name = "builtin_function_or_method", gc, export = "PyCFunction_Type")]
pub struct BuiltinFunction {
    #[untraced]
    definition: &'static MethodDef,
    /// Never cleared: the function relies on it. A cycle through it is broken elsewhere.
    this: Option<Obj>,
    #[get_set("__module__")]
    module: Field,
    #[weaklist]
    weak_references: WeakList,
    #[vectorcall]
    vectorcall: VectorcallFn,
}

unsafe extern "C" fn call(this: &Object, values: *const &Object, count: usize, names: Option<&Tuple>) -> PyResult<Obj> {
    // SAFETY: the vectorcall protocol.
    unsafe { this.cast::<BuiltinFunction>().invoke(Args::from_raw(values, count, names)) }
}

/// A function's `__text_signature__` and `__doc__`, which its definition keeps as one text.
pub(crate) fn split_doc(definition: &MethodDef) -> (Option<&'static str>, Option<&'static str>) {
    let whole = definition.doc();
    let parts = whole
        .strip_prefix(definition.name())
        .filter(|rest| rest.starts_with('('))
        .and_then(|rest| rest.split_once("\n--\n\n"));
    let (signature, doc) = parts.map_or((None, whole), |(signature, doc)| (Some(signature), doc));
    (signature, Some(doc).filter(|doc| !doc.is_empty()))
}

impl BuiltinFunction {
    /// # Safety
    /// `this` must be what the function expects as its receiver.
    #[inline]
    pub unsafe fn new(
        definition: &'static MethodDef,
        this: Option<&Object>,
        module: Option<Obj>,
    ) -> Ref<BuiltinFunction> {
        let (this, module) = (this.map(Object::to_obj), Field::new(module));
        BuiltinFunctionFields { definition, this, module, weak_references: WeakList::default(), vectorcall: call }
            .alloc()
    }

    #[inline(always)]
    pub fn definition(&self) -> &'static MethodDef {
        self.definition
    }

    #[inline(always)]
    pub fn receiver(&self) -> Option<&Object> {
        self.this.as_deref()
    }

    #[inline(always)]
    pub fn invoke(&self, args: Args) -> PyResult<Obj> {
        crate::runtime::thread::check_stack(" while calling a Python object")?;
        // SAFETY: promised to `new`.
        unsafe { self.definition.call(self, self.receiver(), args) }
    }

    /// The receiver, unless this is a module's function.
    fn bound_to(&self) -> Option<&Object> {
        self.receiver().filter(|this| !this.is_a::<Module>())
    }

    fn identity(&self) -> (Option<usize>, *const ()) {
        (self.receiver().map(Object::id), std::ptr::from_ref(self.definition).cast())
    }
}

#[pymethods]
impl BuiltinFunction {
    fn __call__(&self, args: Args) -> PyResult<Obj> {
        self.invoke(args)
    }

    fn __repr__(&self) -> String {
        let name = self.definition.name();
        match self.bound_to() {
            Some(this) => format!("<built-in method {name} of {} object at {:#x}>", this.type_name(), this.id()),
            None => format!("<built-in function {name}>"),
        }
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> Obj {
        op.by_equality(other.downcast::<Self>().map(|other| self.identity() == other.identity()))
    }

    fn __hash__(&self) -> isize {
        self.receiver().map_or(0, Object::identity_hash) ^ self.identity().1 as isize
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let name = self.__name__().into_py();
        self.bound_to().map_or(Ok(name.clone()), |this| this.reduce_to_getattr(&name))
    }

    #[getter]
    fn __name__(&self) -> &str {
        self.definition.name()
    }

    #[getter]
    fn __qualname__(&self) -> PyResult<String> {
        let Some(this) = self.bound_to() else { return Ok(self.__name__().to_owned()) };
        let class = this.downcast::<Type>().unwrap_or(this.class()).getattr(name!("__qualname__"))?;
        let class = class
            .downcast::<Str>()
            .ok_or_else(|| error!(TypeError, "<method>.__class__.__qualname__ is not a unicode object"))?;
        Ok(format!("{class}.{}", self.__name__()))
    }

    #[getter]
    fn __self__(&self) -> Option<&Object> {
        self.receiver().filter(|_| self.definition.flags() & convention::STATIC == 0)
    }

    #[getter]
    fn __doc__(&self) -> Option<&str> {
        split_doc(self.definition).1
    }

    #[getter]
    fn __text_signature__(&self) -> Option<&str> {
        split_doc(self.definition).0
    }
}
