//! The objects behind type parameters and `type` statements. What is not needed to create one lives in the library's
//! `typing`, which they call.

mod alias;
mod parameters;
pub(crate) mod substitution;

use crate::prelude::*;
use crate::runtime::hooks::import_from;
pub use alias::{TypeAlias, type_alias};
pub use parameters::{
    NoDefault, ParamSpec, ParamSpecArgs, ParamSpecKwargs, TypeVar, TypeVarTuple, parameter_specification, set_default,
    type_variable, type_variable_tuple,
};

/// Call a function of the library's `typing`.
pub(crate) fn call_typing(function: &str, arguments: &[&Object]) -> PyResult<Obj> {
    import_from("typing", function)?.call(arguments)
}

/// `*parameter` for each variadic one.
fn unpack_variadics(parameters: &Tuple) -> PyResult<Ref<Tuple>> {
    Tuple::build(parameters.len(), |index| match parameters.as_slice()[index] {
        variadic if variadic.is_a::<TypeVarTuple>() => import_from("typing", "Unpack")?.get_item(variadic),
        other => Ok(other.to_obj()),
    })
}

/// `typing.Generic`, which as in CPython is an ordinary class whose two methods are native.
pub fn generic() -> PyResult<Ref<Type>> {
    static CLASS: Global<Field<Type>> = Global(Field::empty());
    CLASS.get_or_try_init(|| {
        let holder = Module::new(name!("typing"))?;
        holder.add_functions(GenericMethods::FUNCTIONS)?;
        let namespace = Dict::new();
        for name in ["__class_getitem__", "__init_subclass__"] {
            namespace.set_str(name, super::decorators::ClassMethod::bare(holder.getattr(&Str::interned(name))?))?;
        }
        namespace.set_str("__slots__", Tuple::empty())?;
        namespace.set_str("__doc__", "The base of generic classes: class Mapping[K, V] derives from Generic[K, V].")?;
        let class = crate::class::new_class("typing.Generic", &[], namespace)?;
        class.delattr(name!("__slots__")).map(|()| class)
    })
}

#[pyfunctions]
impl GenericMethods {
    /// Give the class with these type arguments.
    fn __class_getitem__(args: Args) -> PyResult<Obj> {
        import_from("typing", "_generic_class_getitem")?.call_with(args)
    }

    /// Find a new subclass's type parameters.
    fn __init_subclass__(args: Args) -> PyResult<Obj> {
        import_from("typing", "_generic_init_subclass")?.call_with(args)
    }
}

/// The implicit base of a class that has these type parameters.
pub fn subscript_generic(parameters: &Object) -> PyResult<Obj> {
    call_typing("_GenericAlias", &[&*generic()?, &*unpack_variadics(parameters.extract()?)?])
}

/// A value that the compiler gave as a function, to be computed when it is first wanted.
#[derive(Default, Trace)]
struct Lazy {
    value: Field,
    evaluator: Field,
}

impl Lazy {
    fn ready(value: Option<Obj>) -> Lazy {
        Lazy { value: Field::new(value), evaluator: Field::empty() }
    }

    fn deferred(evaluator: Option<&Object>) -> Lazy {
        Lazy { value: Field::empty(), evaluator: Field::new(evaluator.map(Object::to_obj)) }
    }

    fn is_present(&self) -> bool {
        self.value.is_set() || self.evaluator.is_set()
    }

    fn get(&self) -> PyResult<Option<Obj>> {
        match self.evaluator.get() {
            Some(evaluator) => self.value.get_or_try_init(|| evaluator.call(&[])).map(Some),
            None => Ok(self.value.get()),
        }
    }

    /// The `evaluate_...` attribute.
    fn evaluator(&self) -> Option<Obj> {
        self.evaluator.get().or_else(|| Some(ConstantEvaluatorFields { value: self.value.get()? }.alloc().into_obj()))
    }
}

/// The evaluator of a value that was given outright.
#[pyclass(name = "_typing._ConstEvaluator", gc)]
struct ConstantEvaluator {
    value: Obj,
}

#[pymethods]
impl ConstantEvaluator {
    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<constevaluator {}>", self.value.repr()?))
    }

    fn __call__(&self, format: i32) -> PyResult<Obj> {
        const STRING_FORMAT: i32 = 4;
        match self.value.downcast::<Tuple>() {
            _ if format != STRING_FORMAT => Ok(self.value.clone()),
            Some(items) => Ok(format!("({})", substitution::show_all(items.as_slice(), ", ")?).into_py()),
            None => substitution::show(&self.value).map(IntoPy::into_py),
        }
    }
}
