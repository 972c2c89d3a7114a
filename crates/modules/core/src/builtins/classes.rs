//! The `class` statement.

use krait_object::class::most_derived_metaclass;
use krait_object::prelude::*;
use krait_object::types::cell::CellObject;
use krait_vm::{Function, interpreter};

/// The bases, with each that is not a class replaced by its `__mro_entries__`.
fn resolve_bases(written: &Tuple) -> PyResult<Ref<Tuple>> {
    let (mut bases, mut is_changed) = (Vec::new(), false);
    for base in written.iter() {
        let method = if base.is_a::<Type>() { None } else { base.getattr_opt(name!("__mro_entries__"))? };
        let Some(method) = method else {
            bases.push(base.to_obj());
            continue;
        };
        let entries = method.call(&[written])?;
        bases.extend(
            entries
                .downcast::<Tuple>()
                .ok_or_else(|| error!(TypeError, "__mro_entries__ must return a tuple"))?
                .to_vec(),
        );
        is_changed = true;
    }
    Ok(if is_changed { Tuple::collect(bases) } else { written.to_ref() })
}

fn prepare(metaclass: &Object, name: &Str, bases: &Tuple, keywords: Option<&Dict>) -> PyResult<Obj> {
    let Some(prepare) = metaclass.getattr_opt(name!("__prepare__"))? else { return Ok(Dict::new().into_obj()) };
    let namespace = prepare.call_with_dict(&[name, bases], keywords)?;
    if !namespace.is_mapping() {
        let metaclass = metaclass.downcast().map_or("<metaclass>".to_owned(), Type::full_name);
        raise!(TypeError, "{metaclass}.__prepare__() must return a mapping, not {}", namespace.type_name());
    }
    Ok(namespace)
}

/// The cell behind `super()` must have been given the new class.
fn check_class_cell(cell: &CellObject, name: &Str, class: &Object) -> PyResult<()> {
    match cell.content.get() {
        Some(content) if content.is(class) => Ok(()),
        Some(content) => {
            raise!(TypeError, "__class__ set to {} defining {} as {}", content.repr()?, name.repr()?, class.repr()?)
        }
        None => {
            let (name, class) = (name.repr()?, class.repr()?);
            raise!(
                RuntimeError,
                "__class__ not set defining {name} as {class}. Was __classcell__ propagated to type.__new__?"
            )
        }
    }
}

#[pyfunctions]
impl Functions {
    /// Run a class body and make its class.
    fn __build_class__(args: Args) -> PyResult<Obj> {
        let [body, name, written @ ..] = args.positional() else {
            raise!(TypeError, "__build_class__: not enough arguments")
        };
        let body =
            body.downcast::<Function>().ok_or_else(|| error!(TypeError, "__build_class__: func must be a function"))?;
        let name = name.downcast::<Str>().ok_or_else(|| error!(TypeError, "__build_class__: name is not a string"))?;
        let written = Tuple::from_slice(written);
        let bases = resolve_bases(&written)?;
        let keywords = args.keyword_dict()?;
        let named = keywords.as_ref().map(|keywords| keywords.remove(name!("metaclass"))).transpose()?.flatten();
        let mut metaclass = named.unwrap_or_else(|| bases.get(0).map_or(Type::type_object(), Object::class).to_obj());
        if let Some(class) = metaclass.downcast() {
            metaclass = most_derived_metaclass(class, &bases)?.into_obj();
        }
        let namespace = prepare(&metaclass, name, &bases, keywords.as_deref())?;
        let cell = interpreter::run_body(body, &namespace)?;
        if !bases.is(&written) {
            namespace.set_item(name!("__orig_bases__"), &written)?;
        }
        let class = metaclass.call_with_dict(&[name, &bases, &namespace], keywords.as_deref())?;
        if let Some(cell) = cell.downcast().filter(|_| class.is_a::<Type>()) {
            check_class_cell(cell, name, &class)?;
        }
        Ok(class)
    }
}
