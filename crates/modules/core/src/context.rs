//! `_contextvars`.
//!
//! A context's values are a dictionary that its copies share until one of them changes it.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::runtime::thread;
use krait_object::types::dict::missing_key;
use krait_object::types::generic_alias::alias;

pub const MODULE: NativeModule = NativeModule {
    name: "_contextvars",
    doc: "Variables whose values belong to a task or a thread.",
    init: |module| {
        module.add_class::<Context>()?;
        module.add_class::<Variable>()?;
        module.add_class::<Token>()?;
        module.add_functions(Functions::FUNCTIONS)
    },
};

#[pyfunctions]
impl Functions {
    /// Copy the current context.
    fn copy_context() -> Ref<Context> {
        Context::current().copy()
    }
}

/// A value for each of some context variables.
#[pyclass(name = "_contextvars.Context", doc, weakref, unhashable)]
pub struct Context {
    values: Var<Dict>,
    is_entered: Cell<bool>,
}

impl Context {
    fn with(values: Ref<Dict>) -> Ref<Context> {
        ContextFields { values: Var::new(values), is_entered: Cell::new(false) }.alloc()
    }

    pub fn current() -> Ref<Context> {
        let context = &thread::current().context;
        context.get().and_then(|context| context.downcast_into().ok()).unwrap_or_else(|| {
            let new = Context::with(Dict::new());
            context.set(new.to_obj());
            new
        })
    }

    /// Run `work` with this as the current context.
    pub fn enter<T>(&self, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        if self.is_entered.replace(true) {
            raise!(RuntimeError, "cannot enter context: {} is already entered", self.repr()?);
        }
        let outer = thread::current().context.replace(self.to_obj());
        let result = work();
        self.is_entered.set(false);
        thread::current().context.set(outer);
        result
    }

    fn assign(&self, variable: &Variable, value: Option<&Object>) -> PyResult<()> {
        // One reference is the field's, and one is this one.
        if self.values.get().reference_count() > 2 {
            self.values.set(self.values.get().copy()?);
        }
        value.map_or_else(
            || self.values.get().remove(variable).map(drop),
            |value| self.values.get().set(variable, value),
        )
    }

    fn lookup(&self, key: &Object) -> PyResult<Option<Obj>> {
        if !key.is_a::<Variable>() {
            raise!(TypeError, "a ContextVar key was expected, got {}", key.repr()?);
        }
        self.values.get().get(key)
    }
}

#[pymethods]
impl Context {
    fn __new__(_class: &Type, args: Args) -> PyResult<Ref<Context>> {
        if args.values().is_empty() {
            Ok(Context::with(Dict::new()))
        } else {
            Err(error!(TypeError, "Context() does not accept any arguments"))
        }
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        self.lookup(key)?.ok_or_else(|| missing_key(key))
    }

    fn __contains__(&self, key: &Object) -> PyResult<bool> {
        Ok(self.lookup(key)?.is_some())
    }

    fn __len__(&self) -> usize {
        self.values.get().len()
    }

    fn __iter__(&self) -> PyResult<Obj> {
        self.values.get().iterator()
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let other = other.downcast::<Context>().filter(|_| op.is_equality());
        other.map_or(Ok(not_implemented().to_obj()), |other| self.values.get().compare(&other.values.get(), op))
    }

    /// Give a variable's value here, or the default.
    fn get(&self, key: &Object, default: Option<Obj>) -> PyResult<Option<Obj>> {
        Ok(self.lookup(key)?.or(default))
    }

    /// Give the variables.
    fn keys(&self) -> PyResult<Obj> {
        self.values.get().call_method(name!("keys"), &[])
    }

    /// Give the values.
    fn py_values(&self) -> PyResult<Obj> {
        self.values.get().call_method(name!("values"), &[])
    }

    /// Give each variable with its value.
    fn items(&self) -> PyResult<Obj> {
        self.values.get().call_method(name!("items"), &[])
    }

    /// Make a context with the same values.
    pub fn copy(&self) -> Ref<Context> {
        Context::with(self.values.get())
    }

    /// Call a function with this as the current context.
    fn run(&self, args: Args) -> PyResult<Obj> {
        let (function, args) =
            args.split_first().ok_or_else(|| error!(TypeError, "run() missing 1 required positional argument"))?;
        self.enter(|| function.call_with(args))
    }
}

/// A variable that has a value of its own in each context.
#[pyclass(name = "_contextvars.ContextVar", doc, gc)]
pub struct Variable {
    #[get]
    name: Ref<Str>,
    default: Field,
}

#[pymethods]
impl Variable {
    #[sig(name, /, *, default = _)]
    fn __new__(_class: &Type, name: &Object, default: Option<Obj>) -> PyResult<Ref<Variable>> {
        let name = name.downcast::<Str>().ok_or_else(|| error!(TypeError, "context variable name must be a str"))?;
        name.hash()?;
        Ok(VariableFields { name: name.to_ref(), default: Field::new(default) }.alloc())
    }

    fn __repr__(&self) -> PyResult<String> {
        let default =
            self.default.get().map(|default| default.repr()).transpose()?.map(|default| format!(" default={default}"));
        Ok(format!("<ContextVar name={}{} at {:#x}>", self.name.repr()?, default.unwrap_or_default(), self.id()))
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
        alias(class, item)
    }

    /// Give the value in the current context, or else this default, or else the variable's own.
    pub fn get(&self, default: Option<Obj>) -> PyResult<Obj> {
        let value = Context::current().values.get().get(self)?;
        value.or(default).or_else(|| self.default.get()).ok_or_else(|| exc::LookupError.raise(&[self]))
    }

    /// Set the value in the current context, and return a token that can undo that.
    pub fn set(&self, value: &Object) -> PyResult<Ref<Token>> {
        let context = Context::current();
        let old = Field::new(context.values.get().get(self)?);
        context.assign(self, Some(value))?;
        Ok(TokenFields { context, variable: self.to_ref(), old, is_used: Cell::new(false) }.alloc())
    }

    /// Go back to the value from before the set() that gave this token.
    fn reset(&self, token: &Object) -> PyResult<()> {
        let Some(token) = token.downcast::<Token>() else {
            raise!(TypeError, "expected an instance of Token, got {}", token.repr()?)
        };
        if token.is_used.get() {
            raise!(RuntimeError, "{} has already been used once", token.repr()?);
        }
        if !token.variable.is(self) {
            raise!(ValueError, "{} was created by a different ContextVar", token.repr()?);
        }
        if !token.context.is(&Context::current()) {
            raise!(ValueError, "{} was created in a different Context", token.repr()?);
        }
        token.is_used.set(true);
        token.context.assign(self, token.old.get().as_deref())
    }
}

/// The record of one ContextVar.set().
#[pyclass(name = "_contextvars.Token", doc, gc, unhashable)]
pub struct Token {
    context: Ref<Context>,
    #[get("var")]
    variable: Ref<Variable>,
    old: Field,
    is_used: Cell<bool>,
}

#[pymethods]
impl Token {
    fn __new__(_class: &Type, _args: Args) -> PyResult<Ref<Token>> {
        raise!(RuntimeError, "Tokens can only be created by ContextVars")
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!(
            "<Token{} var={} at {:#x}>",
            if self.is_used.get() { " used" } else { "" },
            self.variable.repr()?,
            self.id()
        ))
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
        alias(class, item)
    }

    fn __enter__(&self) -> Obj {
        self.to_obj()
    }

    fn __exit__(&self, _type: &Object, _val: &Object, _tb: &Object) -> PyResult<()> {
        self.variable.reset(self)
    }

    #[constant]
    fn MISSING() -> Ref<Missing> {
        MissingFields {}.alloc()
    }

    #[getter]
    fn old_value(&self) -> PyResult<Obj> {
        self.old.get().map_or_else(|| self.getattr(name!("MISSING")), Ok)
    }
}

#[pyclass(name = "Token.MISSING")]
struct Missing {}

#[pymethods]
impl Missing {
    fn __repr__(&self) -> &str {
        "<Token.MISSING>"
    }
}
