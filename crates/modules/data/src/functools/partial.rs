//! `functools.partial` and its `Placeholder`.

use std::cell::Cell;

use krait_object::class::slots;
use krait_object::prelude::*;
use krait_object::runtime::thread::ReprGuard;
use smallvec::SmallVec;

/// The type of the object that keeps the place of a positional argument in a `partial`.
#[pyclass(name = "functools._PlaceholderType", doc)]
pub struct Placeholder {}

pub fn placeholder() -> Ref<Placeholder> {
    static ONLY: Global<Field<Placeholder>> = Global(Field::empty());
    ONLY.get_or_init(|| PlaceholderFields {}.alloc())
}

#[pymethods]
impl Placeholder {
    fn __new__(_class: &Type, args: Args) -> PyResult<Ref<Placeholder>> {
        if !args.values().is_empty() {
            raise!(TypeError, "PlaceholderType takes no arguments");
        }
        Ok(placeholder())
    }

    fn __repr__(&self) -> &'static str {
        "Placeholder"
    }

    fn __reduce__(&self) -> &'static str {
        "Placeholder"
    }
}

fn count_placeholders(arguments: &[&Object]) -> PyResult<usize> {
    if arguments.last().is_some_and(|last| last.is_a::<Placeholder>()) {
        raise!(TypeError, "trailing Placeholders are not allowed");
    }
    Ok(arguments.iter().filter(|argument| argument.is_a::<Placeholder>()).count())
}

/// The stored arguments, with the first given ones in the open places and the others after them.
#[inline]
fn combine<'a>(stored: &'a Tuple, given: &[&'a Object]) -> SmallVec<[&'a Object; 8]> {
    let mut given = given.iter().copied();
    let fill = |stored: &'a Object| if stored.is_a::<Placeholder>() { given.next().unwrap_or(stored) } else { stored };
    let mut all: SmallVec<_> = stored.iter().map(fill).collect();
    all.extend(given);
    all
}

/// A function with some of its arguments given in advance.
#[pyclass(name = "functools.partial", doc, dict, weakref, subclassable)]
pub struct Partial {
    #[get]
    func: Var,
    #[get]
    args: Var<Tuple>,
    #[get]
    keywords: Var<Dict>,
    open_places: Cell<usize>,
}

take_type_arguments!(Partial);

impl Partial {
    /// Whether calling its function directly would do the same.
    fn is_transparent(&self) -> bool {
        self.class().shares_slot(slots::CALL, Partial::type_object()) && self.attributes().is_none()
    }

    fn attributes(&self) -> Option<Ref<Dict>> {
        self.instance_dict().filter(|attributes| !attributes.is_empty())
    }
}

#[pymethods(with = [generic])]
impl Partial {
    #[sig(func, /, *args, **keywords)]
    fn __new__(class: &Type, func: &Object, args: &[&Object], given: Option<Ref<Dict>>) -> PyResult<Ref<Partial>> {
        if !func.is_callable() {
            raise!(TypeError, "the first argument must be callable");
        }
        count_placeholders(args)?;
        let given = given.unwrap_or_else(Dict::new);
        if given.iter().any(|(_, value)| value.is_a::<Placeholder>()) {
            raise!(TypeError, "Placeholder cannot be passed as a keyword argument");
        }
        let (func, args, keywords) = match func.downcast::<Partial>().filter(|inner| inner.is_transparent()) {
            Some(inner) => {
                let keywords = inner.keywords.get().copy()?;
                keywords.merge_dict(&given)?;
                (inner.func.get(), Tuple::from_slice(&combine(&inner.args.get(), args)), keywords)
            }
            None => (func.to_obj(), Tuple::from_slice(args), given),
        };
        let open_places = Cell::new(count_placeholders(args.as_slice())?);
        PartialFields { func: Var::new(func), args: Var::new(args), keywords: Var::new(keywords), open_places }
            .alloc_as(class)
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        let (function, stored, keywords) = (self.func.get(), self.args.get(), self.keywords.get());
        let (wanted, given) = (self.open_places.get(), args.positional().len());
        if given < wanted {
            raise!(
                TypeError,
                "missing positional arguments in 'partial' call; expected at least {wanted}, got {given}"
            );
        }
        if keywords.is_empty() {
            let values = combine(&stored, args.values());
            return function
                .call_with(args.names().map_or(Args::new(&values), |names| Args::with_names(&values, names)));
        }
        let keywords = if args.has_keywords() { keywords.copy()? } else { keywords };
        args.keywords().try_for_each(|(name, value)| keywords.set(name, value))?;
        function.call_with_dict(&combine(&stored, args.positional()), Some(&keywords))
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> Obj {
        super::bind(self, instance)
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        let Some(_guard) = ReprGuard::enter(self) else { return Ok(Str::new("...")) };
        let (function, arguments, keywords) = (self.func.get(), self.args.get(), self.keywords.get());
        let mut text = StrBuilder::new();
        text.push(&format!("{}.{}(", self.class().module()?.str()?, self.class().qualified_name()));
        text.push_repr(&function)?;
        for argument in arguments.iter() {
            text.push(", ");
            text.push_repr(argument)?;
        }
        for (name, value) in keywords.iter() {
            text.push(&format!(", {}=", name.str()?));
            text.push_repr(&value)?;
        }
        text.push(")");
        text.finish()
    }

    fn __reduce__(&self) -> Obj {
        let state = (self.func.get(), self.args.get(), self.keywords.get(), self.attributes());
        (self.class(), (self.func.get(),), state).into_py()
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        let is_optional_dict = |value: &Object| value.is_none() || value.is_a::<Dict>();
        let Some(&[function, arguments, keywords, attributes]) = state.downcast::<Tuple>().map(Tuple::as_slice) else {
            raise!(TypeError, "invalid partial state");
        };
        if !function.is_callable()
            || !arguments.is_a::<Tuple>()
            || ![keywords, attributes].into_iter().all(is_optional_dict)
        {
            raise!(TypeError, "invalid partial state");
        }
        let arguments = arguments.to_tuple()?;
        let open_places = count_placeholders(arguments.as_slice())?;
        let keywords = match keywords.downcast::<Dict>() {
            Some(plain) if plain.is_exactly::<Dict>() => plain.to_ref(),
            other => other.map_or(Ok(Dict::new()), Dict::copy)?,
        };
        self.open_places.set(open_places);
        let _old =
            (self.func.replace(function.to_obj()), self.args.replace(arguments), self.keywords.replace(keywords));
        self.set_instance_dict(Some(&attributes.downcast().map_or_else(Dict::new, Dict::to_ref)))
    }
}
