//! What generic aliases and unions share: showing type arguments, finding their variables, and substituting those.

use super::TypeVarTuple;
use crate::prelude::*;
use crate::runtime::thread;

/// A type argument as it would be written.
pub fn show(argument: &Object) -> PyResult<String> {
    if argument.is(ellipsis()) {
        return Ok("...".to_owned());
    }
    if argument.is(none().class()) {
        return Ok("None".to_owned());
    }
    let has = |name| argument.getattr_opt(name).map(|found| found.is_some());
    if !(has(name!("__origin__"))? && has(name!("__args__"))?)
        && let Some(name) = argument.getattr_opt(name!("__qualname__"))?
        && let Some(module) = argument.getattr_opt(name!("__module__"))?.filter(|module| !module.is_none())
    {
        let prefix =
            if module.downcast() == Some(name!("builtins")) { String::new() } else { format!("{}.", module.str()?) };
        return Ok(format!("{prefix}{}", name.str()?));
    }
    Ok(argument.repr()?.to_string())
}

pub fn show_all(arguments: &[&Object], separator: &str) -> PyResult<String> {
    let show_one = |argument: &&Object| match argument.downcast_exact::<List>() {
        Some(list) => {
            Ok(format!("[{}]", list.items().map(|item| show(&item)).collect::<PyResult<Vec<_>>>()?.join(", ")))
        }
        None => show(argument),
    };
    Ok(arguments.iter().map(show_one).collect::<PyResult<Vec<_>>>()?.join(separator))
}

/// A list or tuple among type arguments, as in `Callable[[T], U]`.
fn nested(argument: &Object) -> PyResult<Option<Ref<Tuple>>> {
    (argument.is_a::<Tuple>() || argument.is_a::<List>()).then(|| argument.to_tuple()).transpose()
}

fn own_parameters(argument: &Object) -> PyResult<Option<Ref<Tuple>>> {
    Ok(argument.getattr_opt(name!("__parameters__"))?.and_then(|parameters| parameters.downcast_into().ok()))
}

/// The type variables in some arguments, in order of first appearance.
pub fn parameters_in(arguments: &Tuple) -> PyResult<Ref<Tuple>> {
    thread::check_stack(" in __parameter__ calculation")?;
    let mut found: Vec<Obj> = Vec::new();
    for argument in arguments.iter().filter(|argument| !argument.is_a::<Type>()) {
        let inner = match (argument.getattr_opt(name!("__typing_subst__"))?, own_parameters(argument)?) {
            (Some(_), _) => Some(Tuple::from_slice(&[argument])),
            (None, Some(own)) => Some(own),
            (None, None) => nested(argument)?.map(|nested| parameters_in(&nested)).transpose()?,
        };
        for parameter in inner.iter().flat_map(|inner| inner.iter()) {
            if !found.iter().any(|earlier| earlier.is(parameter)) {
                found.push(parameter.to_obj());
            }
        }
    }
    Ok(Tuple::collect(found))
}

/// A subscript as a tuple.
pub fn as_arguments(subscript: &Object) -> Ref<Tuple> {
    subscript.downcast().map_or_else(|| Tuple::from_slice(&[subscript]), Tuple::to_ref)
}

/// One value for each of `parameters`, from the subscript of `alias`.
fn assign(alias: &Object, parameters: &Tuple, subscript: &Object) -> PyResult<Ref<Tuple>> {
    let mut flat = Vec::new();
    for item in as_arguments(subscript).iter() {
        let unpacked =
            if item.is_a::<Type>() { None } else { item.getattr_opt(name!("__typing_unpacked_tuple_args__"))? };
        match unpacked.as_ref().and_then(|unpacked| unpacked.downcast::<Tuple>()) {
            Some(items) if !items.as_slice().last().is_some_and(|last| last.is(ellipsis())) => {
                flat.extend(items.to_vec())
            }
            _ => flat.push(item.to_obj()),
        }
    }
    let mut values = Tuple::collect(flat);
    for parameter in parameters.iter() {
        if let Some(prepare) =
            parameter.getattr_opt(name!("__typing_prepare_subst__"))?.filter(|prepare| !prepare.is_none())
        {
            values = as_arguments(&*prepare.call(&[alias, &values])?);
        }
    }
    let (given, wanted) = (values.len(), parameters.len());
    if given != wanted {
        raise!(
            TypeError,
            "Too {} arguments for {}; actual {given}, expected {wanted}",
            if given > wanted { "many" } else { "few" },
            alias.repr()?
        );
    }
    Ok(values)
}

/// The arguments of `alias[subscript]`.
pub fn substitute(alias: &Object, arguments: &Tuple, parameters: &Tuple, subscript: &Object) -> PyResult<Ref<Tuple>> {
    if parameters.is_empty() {
        raise!(TypeError, "{} is not a generic class", alias.repr()?);
    }
    let values = assign(alias, parameters, subscript)?;
    let value_of = |wanted: &Object| {
        parameters
            .iter()
            .zip(values.iter())
            .find(|(parameter, _)| parameter.is(wanted))
            .map(|(_, value)| value.to_obj())
    };
    replace_in(arguments, &value_of).map(Tuple::collect)
}

fn replace_in(arguments: &Tuple, value_of: &dyn Fn(&Object) -> Option<Obj>) -> PyResult<Vec<Obj>> {
    thread::check_stack("")?;
    let mut replaced = Vec::new();
    for argument in arguments.iter() {
        if argument.is_a::<Type>() {
            replaced.push(argument.to_obj());
        } else if let Some(inner) = nested(argument)? {
            let inner = replace_in(&inner, value_of)?;
            replaced.push(if argument.is_a::<Tuple>() { Tuple::collect(inner).into_obj() } else { inner.into_py() });
        } else {
            let is_spread = argument
                .getattr_opt(name!("__typing_is_unpacked_typevartuple__"))?
                .map_or(Ok(false), |flag| flag.is_true())?;
            let value = replace_one(argument, value_of)?;
            match value.downcast::<Tuple>() {
                _ if !is_spread => replaced.push(value),
                Some(values) => replaced.extend(values.to_vec()),
                None => raise!(
                    TypeError,
                    "expected __typing_subst__ of {} objects to return a tuple, not {}",
                    argument.type_name(),
                    value.type_name()
                ),
            }
        }
    }
    Ok(replaced)
}

fn replace_one(argument: &Object, value_of: &dyn Fn(&Object) -> Option<Obj>) -> PyResult<Obj> {
    if let Some((substitute, value)) = argument.getattr_opt(name!("__typing_subst__"))?.zip(value_of(argument)) {
        return substitute.call(&[&value]);
    }
    let Some(own) = own_parameters(argument)?.filter(|own| !own.is_empty()) else { return Ok(argument.to_obj()) };
    let mut values = Vec::new();
    for parameter in own.iter() {
        let value = value_of(parameter).unwrap_or_else(|| parameter.to_obj());
        match value.downcast::<Tuple>().filter(|_| parameter.is_a::<TypeVarTuple>()) {
            Some(several) => values.extend(several.to_vec()),
            None => values.push(value),
        }
    }
    argument.get_item(&Tuple::collect(values))
}
