//! `_functools`.

mod cache;
mod partial;

use krait_object::prelude::*;
use krait_object::types::method::Method;

pub const MODULE: NativeModule = NativeModule { name: "_functools", doc: "Tools that operate on functions.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add_class::<partial::Partial>()?;
    module.add_class::<partial::Placeholder>()?;
    module.add("Placeholder", partial::placeholder())?;
    module.add_class::<cache::CachedFunction>()?;
    module.add_functions(Functions::FUNCTIONS)
}

/// The `__get__` of a callable that binds as a function does.
fn bind(callable: &Object, instance: Option<&Object>) -> Obj {
    match instance.filter(|instance| !instance.is_none()) {
        Some(instance) => Method::new(callable.to_obj(), instance.to_obj()).into_obj(),
        None => callable.to_obj(),
    }
}

/// An object that a comparison function orders; or, without an object, what makes such keys.
#[pyclass(name = "functools.KeyWrapper", gc)]
struct Key {
    comparison: Obj,
    #[get_set]
    obj: Field,
}

#[pymethods]
impl Key {
    #[sig(obj)]
    fn __call__(&self, obj: Obj) -> Ref<Key> {
        KeyFields { comparison: self.comparison.clone(), obj: Field::new(obj) }.alloc()
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let other = other.downcast::<Key>().ok_or_else(|| error!(TypeError, "other argument must be K instance"))?;
        let (left, right) = self.obj.get().zip(other.obj.get()).ok_or_else(|| error!(AttributeError, "object"))?;
        self.comparison.call(&[&left, &right])?.compare(&Int::new(0), op)
    }

    #[getter]
    fn __text_signature__(&self) -> &'static str {
        "(obj)"
    }
}

#[pyfunctions]
impl Functions {
    /// Make a key function from one that compares two objects and gives a negative number, zero or a positive one.
    #[sig(mycmp)]
    fn cmp_to_key(mycmp: Obj) -> Ref<Key> {
        KeyFields { comparison: mycmp, obj: Field::empty() }.alloc()
    }

    /// Combine the items from the left with a function of two arguments, starting from `initial` if it is given.
    #[sig(function, iterable, /, initial=_)]
    fn reduce(function: &Object, iterable: &Object, initial: Option<Obj>) -> PyResult<Obj> {
        let items = iterable.iterate().catching(exc::TypeError)?;
        let mut items = items.ok_or_else(|| error!(TypeError, "reduce() arg 2 must support iteration"))?;
        let first = initial.map(Ok).or_else(|| items.next());
        let first = first.ok_or_else(|| error!(TypeError, "reduce() of empty iterable with no initial value"))??;
        items.try_fold(first, |total, item| function.call(&[&total, &*item?]))
    }
}
