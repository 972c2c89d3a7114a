//! `yield from`, `await` and `async for`.

use krait_bytecode::CodeFlags;
use krait_object::class::slots;
use krait_object::prelude::*;
use krait_object::runtime::error;

use super::{Coroutine, Generator, Resumable, Step};
use crate::frame::Frame;
use crate::operations::Inputs;

/// One step of delegating to any iterator.
pub fn send_to(delegate: &Object, value: &Object) -> PyResult<Step> {
    if let Some(state) = Resumable::of_delegate(delegate) {
        return state.send(value);
    }
    if !value.is_none() || !delegate.is_iterator() {
        return Step::from_item(delegate.call_method(name!("send"), &[value]));
    }
    delegate.next_or_stop().transpose().map_or_else(|| Ok(Step::Returned(().into_py())), Step::from_item)
}

/// A coroutine, or a generator marked by `types.coroutine`.
fn is_coroutine(object: &Object) -> bool {
    let is_marked = |generator: &Generator| generator.state.code.has_flag(CodeFlags::ITERABLE_COROUTINE);
    object.is_a::<Coroutine>() || object.downcast().is_some_and(is_marked)
}

/// What `await object` delegates to.
pub fn await_iterator(object: &Object) -> PyResult<Obj> {
    if is_coroutine(object) {
        return Ok(object.to_obj());
    }
    match object.call_slot(slots::AWAIT)? {
        None => raise!(TypeError, "'{}' object can't be awaited", object.type_name()),
        Some(iterator) if is_coroutine(&iterator) => raise!(TypeError, "__await__() returned a coroutine"),
        Some(iterator) if !iterator.is_iterator() => {
            raise!(TypeError, "__await__() returned non-iterator of type '{}'", iterator.type_name())
        }
        Some(iterator) => Ok(iterator),
    }
}

pub(crate) fn awaitable(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let object = inputs.get(0);
    if inputs.arg != 0 && !is_coroutine(object) && !object.class().has_slot(slots::AWAIT) {
        let (method, class) = (if inputs.arg == 1 { "__aenter__" } else { "__aexit__" }, object.type_name());
        raise!(TypeError, "'async with' received an object from {method} that does not implement __await__: {class}");
    }
    if object.downcast::<Coroutine>().is_some_and(|coroutine| coroutine.state.delegate().is_some()) {
        raise!(RuntimeError, "coroutine is being awaited already");
    }
    await_iterator(object)
}

pub(crate) fn iterator_to_yield_from(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let iterable = inputs.get(0);
    if iterable.is_a::<Coroutine>() && !frame.code.has_flag(CodeFlags::COROUTINE | CodeFlags::ITERABLE_COROUTINE) {
        raise!(TypeError, "cannot 'yield from' a coroutine object in a non-coroutine generator");
    }
    if Resumable::of_delegate(iterable).is_some() { Ok(iterable.to_obj()) } else { iterable.iterator() }
}

pub(crate) fn async_iterator(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let Some(iterator) = inputs.get(0).call_slot(slots::AITER)? else {
        raise!(TypeError, "'async for' requires an object with __aiter__ method, got {}", inputs.get(0).type_name());
    };
    if !iterator.class().has_slot(slots::ANEXT) {
        let class = iterator.type_name();
        raise!(TypeError, "'async for' received an object from __aiter__ that does not implement __anext__: {class}");
    }
    Ok(iterator)
}

pub(crate) fn next_awaitable(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let Some(next) = inputs.get(0).call_slot(slots::ANEXT)? else {
        raise!(TypeError, "'async for' requires an iterator with __anext__ method, got {}", inputs.get(0).type_name());
    };
    await_iterator(&next).map_err(|raised| {
        raised.causing(|_| {
            error!(TypeError, "'async for' received an invalid object from __anext__: {}", next.type_name())
        })
    })
}

pub(crate) fn end_async_for(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    Err::<(), _>(error::restore(inputs.get(1).extract()?)).catching(exc::StopAsyncIteration).map(IntoPy::into_py)
}

/// After a `throw` in which the delegate returned: its value, and a placeholder for the delegate.
pub(crate) fn recover_from_throw(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (Step::Yielded(value) | Step::Returned(value)) =
        Step::from_item(Err(error::restore(inputs.get(2).extract()?)))?;
    Ok((value, ()).into_py())
}
