//! Mapping and class patterns. Each gives the tuple of values for the sub-patterns, or `None` for no match.

use krait_object::class::flags;
use krait_object::prelude::*;
use krait_object::types::set::Set;

use super::Inputs;
use crate::frame::Frame;

pub(super) fn keys(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (subject, keys) = (inputs.get(0), inputs.get(1).extract::<&Tuple>()?);
    // `get`, unlike a subscript, does not make a `defaultdict` add the key.
    let absent = Object::BUILTIN.call(&[])?;
    let (seen, mut values) = (Set::new(), Vec::new());
    for key in keys.iter() {
        if seen.has_item(key)? {
            raise!(ValueError, "mapping pattern checks duplicate key ({})", key.repr()?);
        }
        seen.add(key)?;
        let value = subject.call_method(name!("get"), &[key, &absent])?;
        if value.is(&absent) {
            return Ok(().into_py());
        }
        values.push(value);
    }
    Ok(Tuple::collect(values).into_obj())
}

/// The attribute names for `count` positional sub-patterns; `None` if the one sub-pattern is for the subject itself.
fn positional_names(class: &Type, count: usize) -> PyResult<Option<Ref<Tuple>>> {
    let names = match class.getattr_opt(name!("__match_args__"))? {
        Some(names) if !names.is_exactly::<Tuple>() => {
            raise!(TypeError, "{}.__match_args__ must be a tuple (got {})", class.full_name(), names.type_name());
        }
        Some(names) => Some(names.to_tuple()?),
        None => (!class.has_flag(flags::MATCH_SELF)).then(Tuple::empty),
    };
    let allowed = names.as_ref().map_or(1, |names| names.len());
    if count > allowed {
        let plural = if allowed == 1 { "" } else { "s" };
        raise!(TypeError, "{}() accepts {allowed} positional sub-pattern{plural} ({count} given)", class.full_name());
    }
    Ok(names)
}

pub(super) fn class(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (subject, keywords, count) = (inputs.get(0), inputs.get(2).extract::<&Tuple>()?, inputs.arg as usize);
    let Some(class) = inputs.get(1).downcast::<Type>() else {
        raise!(TypeError, "called match pattern must be a class")
    };
    if !subject.is_instance(class)? {
        return Ok(().into_py());
    }
    let positional = if count == 0 { Some(Tuple::empty()) } else { positional_names(class, count)? };
    let mut values: Vec<Obj> = positional.is_none().then(|| subject.to_obj()).into_iter().collect();
    let names = positional.iter().flat_map(|names| names.iter().take(count)).chain(keywords.iter());
    for (index, name) in names.clone().enumerate() {
        let Some(name) = name.downcast_exact::<Str>() else {
            raise!(TypeError, "__match_args__ elements must be strings (got {})", name.type_name());
        };
        if names.clone().take(index).any(|earlier| earlier.downcast() == Some(name)) {
            raise!(TypeError, "{}() got multiple sub-patterns for attribute {}", class.full_name(), name.repr()?);
        }
        let Some(value) = subject.getattr_opt(name)? else { return Ok(().into_py()) };
        values.push(value);
    }
    Ok(Tuple::collect(values).into_obj())
}
