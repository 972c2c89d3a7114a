//! Making containers, strings and functions, and taking iterables apart.

use krait_bytecode::{Conversion, FunctionAttribute};
use krait_object::prelude::*;
use krait_object::types::cell::CellObject;
use krait_object::types::set::Set;
use krait_object::types::slice::Slice;

use super::{Inputs, done};
use crate::frame::Frame;
use crate::objects::function::Function;
use crate::program::{Op, seen};

pub fn make_cell(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    Ok(CellObject::new(inputs.values[0].map(Object::to_obj)).into_obj())
}

pub(super) fn dict(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let dict = Dict::with_capacity(inputs.arg as usize)?;
    (0..inputs.arg as usize).try_for_each(|pair| dict.set(inputs.get(2 * pair), inputs.get(2 * pair + 1)))?;
    Ok(dict.into_obj())
}

pub(super) fn set(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let set = Set::new();
    inputs.all().try_for_each(|item| set.add(item))?;
    Ok(set.into_obj())
}

pub(super) fn add_to_set(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    done(inputs.get(0).extract::<&Set>()?.add(inputs.from_top(1)))
}

pub(super) fn update_set(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    done(inputs.get(0).extract::<&Set>()?.update(inputs.from_top(1)))
}

pub(super) fn slice(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    Ok(Slice::new(inputs.get(0).to_obj(), inputs.get(1).to_obj(), inputs.all().nth(2).into_py()).into_obj())
}

pub(super) fn string(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    inputs.all().try_for_each(|part| part.extract::<&Str>().map(drop))?;
    Ok(Str::concat(inputs.all().filter_map(Object::downcast))?.into_obj())
}

pub(super) fn convert(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let text = match Conversion::from_number(inputs.arg) {
        Some(Conversion::Repr) => inputs.get(0).repr(),
        Some(Conversion::Ascii) => inputs.get(0).ascii(),
        _ => inputs.get(0).str(),
    };
    text.map(Ref::into_obj)
}

pub(super) fn format(value: &Object, spec: &Str) -> PyResult<Obj> {
    value.format(spec).map(Ref::into_obj)
}

pub(super) fn interpolation(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let conversion = Conversion::from_number(inputs.arg >> 2).map(Conversion::text);
    crate::objects::template::interpolation(inputs.get(0), inputs.get(1), conversion, inputs.all().nth(2))
}

pub(super) fn set_function_attribute(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (value, function) = (inputs.get(0), inputs.get(1).extract::<&Function>()?);
    match FunctionAttribute::from_number(inputs.arg) {
        Some(FunctionAttribute::Defaults) => function.defaults.set(value.extract::<Ref<Tuple>>()?),
        Some(FunctionAttribute::KwDefaults) => function.keyword_defaults.set(value.extract::<Ref<Dict>>()?),
        Some(FunctionAttribute::Annotations) => function.annotations.set(value.to_obj()),
        Some(FunctionAttribute::Closure) => function.closure.set(value.extract::<Ref<Tuple>>()?),
        Some(FunctionAttribute::Annotate) => {
            let annotate = value.extract::<&Function>()?;
            annotate.qualified_name.set(Str::concat([&*function.qualified_name.get(), name!(".__annotate__")])?);
            function.annotate.set(value.to_obj());
        }
        None => raise!(SystemError, "unknown function attribute"),
    }
    Ok(function.to_obj())
}

pub(super) fn extend_list(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let iterable = inputs.from_top(1);
    if !iterable.is_iterable() {
        raise!(TypeError, "Value after * must be an iterable, not {}", iterable.type_name());
    }
    done(inputs.get(0).extract::<&List>()?.extend(iterable))
}

pub(super) fn update_dict(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let mapping = inputs.from_top(1);
    let merged = inputs.get(0).extract::<&Dict>()?.merge(mapping).catching(exc::AttributeError)?;
    done(merged.ok_or_else(|| error!(TypeError, "'{}' object is not a mapping", mapping.type_name())))
}

/// Add `**mapping` to a call's keyword arguments.
pub(super) fn merge_keywords(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (callable, keywords, mapping) = (inputs.get(0), inputs.get(3).extract::<&Dict>()?, inputs.from_top(1));
    let plain = mapping.as_plain_dict();
    if let Some(plain) = plain.filter(|_| keywords.is_empty()) {
        return done(keywords.merge_dict(plain));
    }
    let Some(names) =
        plain.map_or_else(|| mapping.mapping_keys(), |plain| Ok(plain.keys())).catching(exc::AttributeError)?
    else {
        raise!(
            TypeError,
            "{} argument after ** must be a mapping, not {}",
            callable.callable_name()?,
            mapping.type_name()
        );
    };
    for name in names.items() {
        if keywords.contains(&name)? {
            raise!(
                TypeError,
                "{} got multiple values for keyword argument '{}'",
                callable.callable_name()?,
                name.str()?
            );
        }
        let stored = plain.map(|plain| plain.get(&name)).transpose()?.flatten();
        keywords.set(&name, &*stored.map_or_else(|| mapping.get_item(&name), Ok)?)?;
    }
    done(Ok(()))
}

/// Pass `call` the arguments of `callable(*positional, **keywords)`.
#[inline]
pub fn unpack_arguments<T>(
    callable: &Object,
    positional: &Object,
    keywords: Option<&Object>,
    call: impl FnOnce(Args) -> PyResult<T>,
) -> PyResult<T> {
    if !positional.is_iterable() {
        raise!(
            TypeError,
            "{} argument after * must be an iterable, not {}",
            callable.callable_name()?,
            positional.type_name()
        );
    }
    Args::unpack(positional.to_tuple()?.as_slice(), keywords.map(Object::extract).transpose()?, call)
}

fn iterate_to_unpack(source: &Object) -> PyResult<krait_object::protocol::Iter> {
    if !source.is_iterable() {
        raise!(TypeError, "cannot unpack non-iterable {} object", source.type_name());
    }
    source.iterate()
}

/// The items of `source`, which must be as many as the op has targets.
#[inline(never)]
pub extern "C" fn unpack(op: &Op, source: &Object) -> PyResult<Ref<Tuple>> {
    let count = op.list().len();
    if let Some(list) = source.downcast_exact::<List>().filter(|list| list.len() == count) {
        op.note(seen::LIST);
        return list.snapshot();
    }
    if let Some(tuple) = source.downcast_exact::<Tuple>().filter(|tuple| tuple.len() == count) {
        return Ok(tuple.to_ref());
    }
    op.note(seen::OTHER);
    let mut items = iterate_to_unpack(source)?;
    let too_few = |got| Err(error!(ValueError, "not enough values to unpack (expected {count}, got {got})"));
    let unpacked = Tuple::build(count, |index| items.next().unwrap_or_else(|| too_few(index)))?;
    if items.next().transpose()?.is_none() {
        return Ok(unpacked);
    }
    if source.is_exactly::<List>() || source.is_exactly::<Tuple>() || source.is_exactly::<Dict>() {
        raise!(ValueError, "too many values to unpack (expected {count}, got {})", source.length()?);
    }
    raise!(ValueError, "too many values to unpack (expected {count})")
}

/// `before, *starred, after = source`.
pub(super) fn unpack_starred(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (before, after) = ((inputs.arg & 0xff) as usize, (inputs.arg >> 8) as usize);
    let all = List::new();
    iterate_to_unpack(inputs.get(0))?.try_for_each(|item| all.push(item?))?;
    let Some(starred) = all.len().checked_sub(before + after) else {
        raise!(ValueError, "not enough values to unpack (expected at least {}, got {})", before + after, all.len());
    };
    let targets = Tuple::build(before + 1 + after, |index| {
        Ok(match index.cmp(&before) {
            std::cmp::Ordering::Less => all.get(index).into_py(),
            std::cmp::Ordering::Equal => {
                List::collect((before..before + starred).map(|index| all.get(index))).into_obj()
            }
            std::cmp::Ordering::Greater => all.get(index - 1 + starred).into_py(),
        })
    });
    targets.map(Ref::into_obj)
}
