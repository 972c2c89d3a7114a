//! `TypeVar`, `ParamSpec` and `TypeVarTuple`.

use super::{Lazy, call_typing};
use crate::prelude::*;
use crate::runtime::hooks::{calling_module, import_from};
use crate::types::union::Union;

/// The type of NoDefault, the default of a type parameter that has none.
#[pyclass(name = "NoDefaultType", doc)]
pub struct NoDefault {}

impl NoDefault {
    pub fn instance() -> Obj {
        static INSTANCE: Global<Field<NoDefault>> = Global(Field::empty());
        INSTANCE.get_or_init(|| NoDefaultFields {}.alloc()).into_obj()
    }
}

#[pymethods]
impl NoDefault {
    fn __new__(_class: &Type, args: Args) -> PyResult<Obj> {
        if args.values().is_empty() {
            Ok(NoDefault::instance())
        } else {
            Err(error!(TypeError, "NoDefaultType takes no arguments"))
        }
    }

    fn __repr__(&self) -> &str {
        "typing.NoDefault"
    }

    fn __reduce__(&self) -> &str {
        "NoDefault"
    }
}

/// What the three kinds have in common.
#[derive(Trace)]
struct Parameter {
    name: Ref<Str>,
    default: Lazy,
}

#[derive(Clone, Copy, Trace)]
struct Variance {
    covariant: bool,
    contravariant: bool,
    inferred: bool,
}

impl Parameter {
    fn new(name: &Str, default: Option<Obj>) -> Parameter {
        Parameter { name: name.to_ref(), default: Lazy::ready(Some(default.unwrap_or_else(NoDefault::instance))) }
    }

    /// One that the compiler makes.
    fn declared(name: &Object) -> PyResult<Parameter> {
        Ok(Parameter { name: name.extract()?, default: Lazy::default() })
    }
}

impl Variance {
    const INFERRED: Variance = Variance { covariant: false, contravariant: false, inferred: true };

    fn new(covariant: bool, contravariant: bool, inferred: bool) -> PyResult<Variance> {
        match (covariant, contravariant) {
            (true, true) => raise!(ValueError, "Bivariant types are not supported."),
            (true, _) | (_, true) if inferred => {
                raise!(ValueError, "Variance cannot be specified with infer_variance.")
            }
            _ => Ok(Variance { covariant, contravariant, inferred }),
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Variance { inferred: true, .. } => "",
            Variance { covariant: true, .. } => "+",
            Variance { contravariant: true, .. } => "-",
            _ => "~",
        }
    }
}

/// A parameter made by a call belongs to the module that made it.
fn in_calling_module<T: PyClass>(parameter: Ref<T>) -> PyResult<Ref<T>> {
    T::as_object(&parameter).setattr(name!("__module__"), &calling_module().into_py()).map(|()| parameter)
}

fn checked_bound(bound: Option<&Object>) -> PyResult<Option<Obj>> {
    bound.map(|bound| call_typing("_type_check", &[bound, name!("Bound must be a type.")])).transpose()
}

macro_rules! parameter_members {
    ($($class:ident),*) => {$(
        #[pymethods(part = parameter)]
        impl $class {
            fn __reduce__(&self) -> &Str {
                &self.parameter.name
            }

            fn __mro_entries__(&self, _bases: &Object) -> PyResult<()> {
                raise!(TypeError, "Cannot subclass an instance of {}", <Self as PyClass>::NAME)
            }

            /// Tell whether it has a default.
            fn has_default(&self) -> bool {
                let default = &self.parameter.default;
                default.evaluator.is_set() || default.value.get().is_some_and(|value| !value.is_a::<NoDefault>())
            }

            #[constant]
            fn __module__() -> &'static str {
                "typing"
            }

            #[getter]
            fn __name__(&self) -> &Str {
                &self.parameter.name
            }

            #[getter]
            fn __default__(&self) -> PyResult<Obj> {
                Ok(self.parameter.default.get()?.unwrap_or_else(NoDefault::instance))
            }

            #[getter]
            fn evaluate_default(&self) -> Option<Obj> {
                self.parameter.default.evaluator()
            }
        }
    )*};
}

macro_rules! variance_members {
    ($($class:ident),*) => {$(
        #[pymethods(part = variance)]
        impl $class {
            fn __repr__(&self) -> String {
                format!("{}{}", self.variance.prefix(), self.parameter.name)
            }

            fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
                Union::checked(&[left, right])
            }

            #[getter]
            fn __bound__(&self) -> PyResult<Option<Obj>> {
                self.bound.get()
            }

            #[getter]
            fn __covariant__(&self) -> bool {
                self.variance.covariant
            }

            #[getter]
            fn __contravariant__(&self) -> bool {
                self.variance.contravariant
            }

            #[getter]
            fn __infer_variance__(&self) -> bool {
                self.variance.inferred
            }
        }
    )*};
}

parameter_members!(TypeVar, ParamSpec, TypeVarTuple);
variance_members!(TypeVar, ParamSpec);

/// A type variable, such as the T of class Box[T].
#[pyclass(name = "typing.TypeVar", doc, dict, weakref)]
pub struct TypeVar {
    parameter: Parameter,
    variance: Variance,
    bound: Lazy,
    constraints: Lazy,
}

#[pymethods(with = [parameter, variance])]
impl TypeVar {
    #[sig(name, *constraints, bound = None, default = _, covariant = False, contravariant = False, infer_variance = False)]
    fn __new__(
        _class: &Type,
        name: &Str,
        constraints: &[&Object],
        bound: Option<&Object>,
        default: Option<Obj>,
        covariant: bool,
        contravariant: bool,
        inferred: bool,
    ) -> PyResult<Ref<TypeVar>> {
        let (variance, bound) =
            (Variance::new(covariant, contravariant, inferred)?, Lazy::ready(checked_bound(bound)?));
        let constraints = match constraints {
            [] => Lazy::default(),
            [_] => raise!(TypeError, "A single constraint is not allowed"),
            _ if bound.is_present() => raise!(TypeError, "Constraints cannot be combined with bound=..."),
            _ => Lazy::ready(Some(Tuple::from_slice(constraints).into_obj())),
        };
        in_calling_module(
            TypeVarFields { parameter: Parameter::new(name, default), variance, bound, constraints }.alloc(),
        )
    }

    fn __typing_subst__(&self, arg: &Object) -> PyResult<Obj> {
        call_typing("_typevar_subst", &[self, arg])
    }

    /// Add the default to the arguments if they end just before this parameter.
    fn __typing_prepare_subst__(&self, alias: &Object, args: &Object) -> PyResult<Obj> {
        let index: usize = alias.getattr(name!("__parameters__"))?.call_method(name!("index"), &[self])?.extract()?;
        match args.length()? {
            given if index < given => Ok(args.to_obj()),
            given if index == given && self.has_default() => {
                args.binary(BinaryOp::Add, &(self.__default__()?,).into_py())
            }
            given => raise!(
                TypeError,
                "Too few arguments for {}; actual {given}, expected at least {}",
                alias.str()?,
                index + 1
            ),
        }
    }

    #[getter]
    fn __constraints__(&self) -> PyResult<Obj> {
        Ok(self.constraints.get()?.unwrap_or_else(|| Tuple::empty().into_obj()))
    }

    #[getter]
    fn evaluate_bound(&self) -> Option<Obj> {
        self.bound.evaluator()
    }

    #[getter]
    fn evaluate_constraints(&self) -> Option<Obj> {
        self.constraints.evaluator()
    }
}

/// A variable that stands for a function's parameters, such as the P of def wrap[**P].
#[pyclass(name = "typing.ParamSpec", doc, dict, weakref)]
pub struct ParamSpec {
    parameter: Parameter,
    variance: Variance,
    bound: Lazy,
}

#[pymethods(with = [parameter, variance])]
impl ParamSpec {
    #[sig(name, *, bound = None, default = _, covariant = False, contravariant = False, infer_variance = False)]
    fn __new__(
        _class: &Type,
        name: &Str,
        bound: Option<&Object>,
        default: Option<Obj>,
        covariant: bool,
        contravariant: bool,
        inferred: bool,
    ) -> PyResult<Ref<ParamSpec>> {
        let (variance, bound) =
            (Variance::new(covariant, contravariant, inferred)?, Lazy::ready(checked_bound(bound)?));
        in_calling_module(ParamSpecFields { parameter: Parameter::new(name, default), variance, bound }.alloc())
    }

    fn __typing_subst__(&self, arg: &Object) -> PyResult<Obj> {
        call_typing("_paramspec_subst", &[self, arg])
    }

    fn __typing_prepare_subst__(&self, alias: &Object, args: &Object) -> PyResult<Obj> {
        call_typing("_paramspec_prepare_subst", &[self, alias, args])
    }

    /// The positional parameters.
    #[getter]
    fn args(&self) -> Ref<ParamSpecArgs> {
        ParamSpecArgsFields { origin: self.to_obj() }.alloc()
    }

    /// The keyword parameters.
    #[getter]
    fn kwargs(&self) -> Ref<ParamSpecKwargs> {
        ParamSpecKwargsFields { origin: self.to_obj() }.alloc()
    }
}

macro_rules! parameter_half {
    ($class:ident $fields:ident, $name:literal, $attribute:literal) => {
        #[pyclass(name = $name, weakref)]
        pub struct $class {
            #[get("__origin__")]
            origin: Obj,
        }

        #[pymethods]
        impl $class {
            #[sig(origin)]
            fn __new__(_class: &Type, origin: Obj) -> Ref<$class> {
                $fields { origin }.alloc()
            }

            fn __repr__(&self) -> PyResult<String> {
                let origin = self
                    .origin
                    .downcast::<ParamSpec>()
                    .map_or_else(|| self.origin.repr(), |spec| Ok(spec.parameter.name.clone()))?;
                Ok(format!("{origin}.{}", $attribute))
            }

            fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
                let other = other.downcast::<Self>().filter(|_| op.is_equality());
                other.map_or(Ok(not_implemented().to_obj()), |other| self.origin.compare(&other.origin, op))
            }

            fn __mro_entries__(&self, _bases: &Object) -> PyResult<()> {
                raise!(TypeError, "Cannot subclass an instance of {}", <Self as PyClass>::NAME)
            }
        }
    };
}

parameter_half!(ParamSpecArgs ParamSpecArgsFields, "typing.ParamSpecArgs", "args");
parameter_half!(ParamSpecKwargs ParamSpecKwargsFields, "typing.ParamSpecKwargs", "kwargs");

/// A variable that stands for any number of types, such as the Ts of class Array[*Ts].
#[pyclass(name = "typing.TypeVarTuple", doc, dict, weakref)]
pub struct TypeVarTuple {
    parameter: Parameter,
}

#[pymethods(with = [parameter])]
impl TypeVarTuple {
    #[sig(name, *, default = _)]
    fn __new__(_class: &Type, name: &Str, default: Option<Obj>) -> PyResult<Ref<TypeVarTuple>> {
        in_calling_module(TypeVarTupleFields { parameter: Parameter::new(name, default) }.alloc())
    }

    fn __repr__(&self) -> &Str {
        &self.parameter.name
    }

    fn __iter__(&self) -> PyResult<Obj> {
        (import_from("typing", "Unpack")?.get_item(self)?,).into_py().iterator()
    }

    fn __typing_subst__(&self, _arg: &Object) -> PyResult<()> {
        raise!(TypeError, "Substitution of bare TypeVarTuple is not supported")
    }

    fn __typing_prepare_subst__(&self, alias: &Object, args: &Object) -> PyResult<Obj> {
        call_typing("_typevartuple_prepare_subst", &[self, alias, args])
    }
}

/// `T`, `T: bound` or `T: (constraints)` in a list of type parameters. The last two come as functions.
pub fn type_variable(name: &Object, bound: Option<&Object>, constraints: Option<&Object>) -> PyResult<Obj> {
    let (bound, constraints) = (Lazy::deferred(bound), Lazy::deferred(constraints));
    Ok(TypeVarFields { parameter: Parameter::declared(name)?, variance: Variance::INFERRED, bound, constraints }
        .alloc()
        .into_obj())
}

/// `**P` in a list of type parameters.
pub fn parameter_specification(name: &Object) -> PyResult<Obj> {
    Ok(ParamSpecFields { parameter: Parameter::declared(name)?, variance: Variance::INFERRED, bound: Lazy::default() }
        .alloc()
        .into_obj())
}

/// `*Ts` in a list of type parameters.
pub fn type_variable_tuple(name: &Object) -> PyResult<Obj> {
    Ok(TypeVarTupleFields { parameter: Parameter::declared(name)? }.alloc().into_obj())
}

fn parameter_of(object: &Object) -> PyResult<&Parameter> {
    let variadic = || object.downcast::<TypeVarTuple>().map(|variadic| &variadic.parameter);
    let found = object.downcast::<TypeVar>().map(|variable| &variable.parameter);
    match found.or_else(|| object.downcast::<ParamSpec>().map(|spec| &spec.parameter)).or_else(variadic) {
        Some(parameter) => Ok(parameter),
        None => raise!(TypeError, "Expected a type param, got {}", object.repr()?),
    }
}

/// Give a type parameter the function that computes its default, and return the parameter.
pub fn set_default(parameter: &Object, evaluator: &Object) -> PyResult<Obj> {
    parameter_of(parameter)?.default.evaluator.set(evaluator.to_obj());
    Ok(parameter.to_obj())
}

/// Refuse anything but type parameters, and one without a default after one with.
pub(super) fn check_parameters(parameters: &Tuple) -> PyResult<()> {
    let mut has_seen_default = false;
    for parameter in parameters.iter() {
        let has_default = parameter_of(parameter)?.default.get()?.is_some_and(|default| !default.is_a::<NoDefault>());
        if has_seen_default && !has_default {
            raise!(TypeError, "non-default type parameter '{}' follows default type parameter", parameter.repr()?);
        }
        has_seen_default |= has_default;
    }
    Ok(())
}
