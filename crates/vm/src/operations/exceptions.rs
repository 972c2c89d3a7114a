//! `raise`, `except`, `except*` and `with`.

use krait_bytecode::SpecialMethod;
use krait_object::class::{flags, slots};
use krait_object::prelude::*;
use krait_object::runtime::{error, thread};

use super::{Inputs, done};
use crate::frame::Frame;
use crate::objects::traceback::Traceback;

fn as_exception_class(object: &Object) -> Option<&Type> {
    object.downcast::<Type>().filter(|class| class.has_flag(flags::EXCEPTION_SUBCLASS))
}

/// An exception, or a new instance of an exception class.
fn to_exception(value: &Object, complaint: &str) -> PyResult<Ref<BaseException>> {
    match value.downcast::<BaseException>() {
        Some(exception) => Ok(exception.to_ref()),
        None if as_exception_class(value).is_some() => error::instantiate(value, &[]),
        None => raise!(TypeError, "{complaint} must derive from BaseException"),
    }
}

/// `raise value from cause`.
pub fn raise_value(value: &Object, cause: Option<&Object>) -> Raised {
    let prepared = to_exception(value, "exceptions").and_then(|exception| {
        if let Some(cause) = cause {
            let cause = (!cause.is_none()).then(|| to_exception(cause, "exception causes")).transpose()?;
            exception.chain_cause(cause.map(Ref::into_obj));
        }
        Ok(exception)
    });
    prepared.map_or_else(|raised| raised, error::throw)
}

pub(super) fn raise(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    if inputs.arg > 0 {
        return Err(raise_value(inputs.get(0), inputs.all().nth(1)));
    }
    Err(error::restore(thread::current().handled_exception().unwrap_or_else(|| {
        let exception = error!(RuntimeError, "No active exception to reraise").catch();
        Traceback::add(&exception, frame);
        exception
    })))
}

pub fn reraise(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    Err(error::restore(inputs.from_top(1).extract()?))
}

/// Make an exception the one being handled, and return the one that was.
pub(super) fn begin_handling(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    Ok(thread::current().handling().value.replace(inputs.get(0).to_obj()).into_py())
}

pub(super) fn end_handling(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    thread::current()
        .handling()
        .value
        .set(Some(inputs.get(0)).filter(|previous| !previous.is_none()).map(Object::to_obj));
    done(Ok(()))
}

/// The classes that an `except` clause names.
fn caught_classes<'a>(clause: &'a &'a Object) -> PyResult<impl Iterator<Item = &'a Type> + Clone> {
    let classes = clause.downcast::<Tuple>().map_or(std::slice::from_ref(clause), Tuple::as_slice).iter().copied();
    if !classes.clone().all(|class| as_exception_class(class).is_some()) {
        raise!(TypeError, "catching classes that do not inherit from BaseException is not allowed");
    }
    Ok(classes.filter_map(as_exception_class))
}

pub(super) fn matches(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    Ok(caught_classes(&inputs.get(1))?.any(|class| inputs.get(0).class().is_subtype(class)).into_py())
}

/// For `except*`: the part of an exception that the clause matches, and the rest; either may be `None`.
pub(super) fn split_group(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (exception, clause) = (inputs.get(0), inputs.get(1));
    let is_group = |class: &Type| class.is_subtype(&exc::BaseExceptionGroup);
    let mut classes = caught_classes(&clause)?;
    if classes.clone().any(is_group) {
        raise!(TypeError, "catching ExceptionGroups with except* is not allowed. Use except instead.");
    }
    let (matched, rest) = match (classes.any(|class| exception.class().is_subtype(class)), is_group(exception.class()))
    {
        (true, true) => (exception.to_obj(), ().into_py()),
        (true, false) => {
            let group = error::instantiate(&exc::BaseExceptionGroup, &[name!(""), &(exception,).into_py()])?;
            Traceback::add(&group, frame);
            (group.into_obj(), ().into_py())
        }
        (false, true) => {
            let (parts, class) = (exception.call_method(name!("split"), &[clause])?, exception.type_name());
            match parts.downcast_exact::<Tuple>().map(Tuple::as_slice) {
                Some([matched, rest, ..]) => (matched.to_obj(), rest.to_obj()),
                Some(parts) => {
                    raise!(TypeError, "{class}.split must return a 2-tuple, got tuple of size {}", parts.len())
                }
                None => raise!(TypeError, "{class}.split must return a tuple, not {}", parts.type_name()),
            }
        }
        (false, false) => (().into_py(), exception.to_obj()),
    };
    if !matched.is_none() {
        thread::current().handling().value.set(matched.clone());
    }
    Ok((matched, rest).into_py())
}

pub fn special_name(method: SpecialMethod) -> &'static Str {
    match method {
        SpecialMethod::Enter => name!("__enter__"),
        SpecialMethod::Exit => name!("__exit__"),
        SpecialMethod::AsyncEnter => name!("__aenter__"),
        SpecialMethod::AsyncExit => name!("__aexit__"),
    }
}

#[cold]
pub fn not_a_context_manager(object: &Object, missing: &Str) -> Raised {
    use SpecialMethod::{AsyncEnter, AsyncExit, Enter, Exit};
    let protocols = [
        ("context manager", "with", [Enter, Exit]),
        ("asynchronous context manager", "async with", [AsyncEnter, AsyncExit]),
    ];
    let is_async = missing.to_string().starts_with("__a");
    let ((wanted, ..), (other, statement, methods)) =
        (protocols[usize::from(is_async)], protocols[usize::from(!is_async)]);
    let has =
        |method| object.class().lookup(special_name(method)).is_some_and(|found| found.class().has_slot(slots::GET));
    let hint = methods
        .into_iter()
        .all(has)
        .then(|| format!(" but it supports the {other} protocol. Did you mean to use '{statement}'?"));
    let class = object.class().dotted_name();
    error!(
        TypeError,
        "'{class}' object does not support the {wanted} protocol (missed {missing} method){}",
        hint.unwrap_or_default()
    )
}

/// Call `__exit__` with the exception that ended a `with` block.
pub(super) fn exit_with_exception(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let exception = inputs.get(4).extract::<&BaseException>()?;
    let arguments: [&Object; 4] =
        [inputs.get(1), &exception.class().to_obj(), exception, &exception.traceback.get().into_py()];
    inputs.get(0).call(&arguments[usize::from(inputs.values[1].is_none())..])
}
