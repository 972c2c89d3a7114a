//! `object`'s part in pickling and copying.

use crate::class::{flags, slots};
use crate::prelude::*;
use crate::runtime::hooks::import_from;

/// Whether the object's class has replaced this method of `object`.
fn is_overridden(object: &Object, name: &Str) -> PyResult<bool> {
    Ok(!object.class().getattr(name)?.is(&Object::type_object().lookup(name).into_py()))
}

pub(crate) fn reduce_preferring_override(object: &Object, protocol: i32) -> PyResult<Obj> {
    match object.getattr_opt(name!("__reduce__"))? {
        Some(method) if is_overridden(object, name!("__reduce__"))? => method.call(&[]),
        _ => reduce(object, protocol),
    }
}

pub(crate) fn reduce(object: &Object, protocol: i32) -> PyResult<Obj> {
    if protocol < 2 {
        return import_from("copyreg", "_reduce_ex")?.call(&[object, &protocol.into_py()]);
    }
    let class = object.class().to_ref();
    if !class.has_slot(slots::NEW) {
        raise!(TypeError, "cannot pickle '{}' object", class.full_name());
    }
    let (positional, keywords) = new_arguments(object)?;
    // With no arguments and no items, the state is all that there is to rebuild it from.
    let needs_whole_state = positional.is_none() && !object.is_a::<List>() && !object.is_a::<Dict>();
    let (constructor, arguments) = match keywords.filter(|keywords| !keywords.is_empty()) {
        Some(keywords) => ("__newobj_ex__", (class, positional, keywords).into_py()),
        None => ("__newobj__", (class,).into_py().binary(BinaryOp::Add, &positional.unwrap_or_else(Tuple::empty))?),
    };
    let state = state(object, needs_whole_state)?;
    let items = object.is_a::<List>().then(|| object.iterator()).transpose()?;
    let entries = object.is_a::<Dict>().then(|| object.call_method(name!("items"), &[])?.iterator()).transpose()?;
    Ok((import_from("copyreg", constructor)?, arguments, state, items, entries).into_py())
}

type NewArguments = (Option<Ref<Tuple>>, Option<Ref<Dict>>);

/// What `__getnewargs_ex__` or `__getnewargs__` says to pass to `__new__`.
fn new_arguments(object: &Object) -> PyResult<NewArguments> {
    fn expect<T: PyClass>(value: &Object, complaint: &str) -> PyResult<Ref<T>> {
        value
            .downcast()
            .map(T::to_ref)
            .ok_or_else(|| error!(TypeError, "{complaint} a {}, not '{}'", T::NAME, value.type_name()))
    }
    if let Some(both) = object.call_special_opt(name!("__getnewargs_ex__"), &[])? {
        let both = expect::<Tuple>(&both, "__getnewargs_ex__ should return")?;
        let [positional, keywords] = both.as_slice() else {
            raise!(ValueError, "__getnewargs_ex__ should return a tuple of len 2, not {}", both.len());
        };
        let positional = expect(positional, "first item of the tuple returned by __getnewargs_ex__ must be")?;
        return Ok((
            Some(positional),
            Some(expect(keywords, "second item of the tuple returned by __getnewargs_ex__ must be")?),
        ));
    }
    let positional = object.call_special_opt(name!("__getnewargs__"), &[])?;
    Ok((positional.map(|positional| expect(&positional, "__getnewargs__ should return")).transpose()?, None))
}

/// `object.__getstate__()`, through any override.
pub fn state(object: &Object, must_be_whole: bool) -> PyResult<Obj> {
    let name = name!("__getstate__");
    if is_overridden(object, name)? || object.own_attribute(name)?.is_some() {
        return object.call_method(name, &[]);
    }
    default_state(object, must_be_whole)
}

/// The instance dictionary, paired with the `__slots__` if any are set. If it must be whole, an object with native
/// state is refused.
pub(crate) fn default_state(object: &Object, must_be_whole: bool) -> PyResult<Obj> {
    let class = object.class().to_ref();
    let own = object.instance_dict().filter(|own| !own.is_empty()).into_py();
    let slot_names = match class.dict().get_str(name!("__slotnames__")) {
        Some(names) => names,
        None => import_from("copyreg", "_slotnames")?.call(&[&class])?,
    };
    if !slot_names.is_none() && !slot_names.is_a::<List>() {
        raise!(
            TypeError,
            "{}.__slotnames__ should be a list or None, not {}",
            class.full_name(),
            slot_names.type_name()
        );
    }
    let slot_names = slot_names.downcast::<List>().map_or_else(List::new, List::to_ref);
    let count = slot_names.len();
    let unmanaged = |offset: isize, flag| usize::from(offset != 0 && !class.has_flag(flag));
    let known_words = count
        + unmanaged(class.dict_offset(), flags::MANAGED_DICT)
        + unmanaged(class.weaklist_offset(), flags::MANAGED_WEAKREF);
    if must_be_whole
        && (class.item_size() != 0 || class.basic_size() > size_of::<Object>() + known_words * size_of::<Obj>())
    {
        raise!(TypeError, "cannot pickle '{}' object", class.full_name());
    }
    let slots = Dict::new();
    for name in slot_names.items() {
        object.getattr_opt(name.as_attribute_name()?)?.map_or(Ok(()), |value| slots.set(&name, &value))?;
        if slot_names.len() != count {
            raise!(RuntimeError, "__slotnames__ changed size during iteration");
        }
    }
    Ok(if slots.is_empty() { own } else { (own, slots).into_py() })
}
