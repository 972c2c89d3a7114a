//! Exception groups, and what `except*` raises when its clauses are done.

use rustc_hash::FxHashSet;

use super::base::BaseExceptionFields;
use crate::class::{flags, new_class};
use crate::prelude::*;
use crate::runtime::thread;

/// Several exceptions raised together.
#[pyclass(name = "BaseExceptionGroup", doc, base = BaseException, subclassable, gc)]
pub struct BaseExceptionGroup {
    #[get]
    message: Ref<Str>,
    #[get]
    exceptions: Ref<Tuple>,
    /// The `repr` of the sequence that it was made from, when that is neither a list nor a tuple.
    source_repr: Option<Ref<Str>>,
}

/// `ExceptionGroup`, which as in CPython is an ordinary class with two bases.
pub fn exception_group() -> PyResult<Ref<Type>> {
    static CLASS: Global<Field<Type>> = Global(Field::empty());
    CLASS.get_or_try_init(|| new_class("ExceptionGroup", &[&exc::BaseExceptionGroup, &exc::Exception], Dict::new()))
}

type Matcher<'a> = &'a dyn Fn(&Object) -> PyResult<bool>;

/// The part of an exception that matches and, if wanted, the rest; each keeps the original's nesting.
fn split(exception: &Object, matches: Matcher, wants_rest: bool) -> PyResult<[Option<Obj>; 2]> {
    thread::check_stack(" in exceptiongroup_split_recursive")?;
    if matches(exception)? {
        return Ok([Some(exception.to_obj()), None]);
    }
    let Some(group) = exception.downcast::<BaseExceptionGroup>() else {
        return Ok([None, wants_rest.then(|| exception.to_obj())]);
    };
    let mut halves = [Vec::new(), Vec::new()];
    for member in group.exceptions.iter() {
        halves.iter_mut().zip(split(member, matches, wants_rest)?).for_each(|(half, part)| half.extend(part));
    }
    let [matched, rest] = halves;
    Ok([group.subset(matched)?, group.subset(rest)?])
}

impl BaseExceptionGroup {
    /// A group like this one with these members, unless there are none.
    fn subset(&self, members: Vec<Obj>) -> PyResult<Option<Obj>> {
        if members.is_empty() {
            return Ok(None);
        }
        let derived = self.call_method(name!("derive"), &[&members.into_py()])?;
        let Some(group) = derived.downcast::<BaseExceptionGroup>() else {
            raise!(TypeError, "derive must return an instance of BaseExceptionGroup");
        };
        self.traceback.get().into_iter().for_each(|traceback| group.traceback.set(traceback));
        group.context.set(self.context.get());
        group.chain_cause(self.cause.get());
        if let Some(notes) = self.getattr_opt(name!("__notes__"))?.filter(|notes| notes.is_sequence()) {
            group.setattr(name!("__notes__"), &*notes.to_list()?)?;
        }
        Ok(Some(derived))
    }

    fn split_by(&self, condition: &Object, wants_rest: bool) -> PyResult<[Option<Obj>; 2]> {
        if condition.is_callable() && !condition.is_a::<Type>() {
            return split(self, &|exception| condition.call(&[exception])?.is_true(), wants_rest);
        }
        let entries = condition.downcast_exact::<Tuple>().map_or(std::slice::from_ref(&condition), Tuple::as_slice);
        let classes = entries
            .iter()
            .filter_map(|entry| entry.downcast::<Type>())
            .filter(|class| class.has_flag(flags::EXCEPTION_SUBCLASS));
        if classes.clone().count() != entries.len() {
            raise!(
                TypeError,
                "expected an exception type, a tuple of exception types, or a callable (other than a class)"
            );
        }
        split(self, &|exception| Ok(classes.clone().any(|class| exception.class().is_subtype(class))), wants_rest)
    }
}

#[pymethods]
impl BaseExceptionGroup {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<BaseExceptionGroup>> {
        let [message, source] = args.positional() else {
            raise!(
                TypeError,
                "BaseExceptionGroup.__new__() takes exactly 2 arguments ({} given)",
                args.positional().len()
            );
        };
        let Some(message) = message.downcast::<Str>() else {
            raise!(TypeError, "BaseExceptionGroup.__new__() argument 1 must be str, not {}", message.type_name());
        };
        if !source.is_sequence() {
            raise!(TypeError, "second argument (exceptions) must be a sequence");
        }
        let source_repr = (!source.is_a::<List>() && !source.is_a::<Tuple>()).then(|| source.repr()).transpose()?;
        let exceptions = source.to_tuple()?;
        if exceptions.is_empty() {
            raise!(ValueError, "second argument (exceptions) must be a non-empty sequence");
        }
        if let Some(index) = exceptions.iter().position(|member| !member.is_a::<BaseException>()) {
            raise!(ValueError, "Item {index} of second argument (exceptions) is not an exception");
        }
        let ordinary = exception_group()?;
        let class = match exceptions.iter().all(|member| member.class().is_subtype(&exc::Exception)) {
            true if BaseExceptionGroup::BUILTIN.is(class) => &ordinary,
            false if class.is(&ordinary) => raise!(TypeError, "Cannot nest BaseExceptions in an ExceptionGroup"),
            false if class.is_subtype(&exc::Exception) => {
                raise!(TypeError, "Cannot nest BaseExceptions in '{}'", class.full_name())
            }
            _ => class,
        };
        let base = BaseExceptionFields::new(args.positional());
        BaseExceptionGroupFields { base, message: message.to_ref(), exceptions, source_repr }.alloc_as(class)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        BaseException::__init__(self, args)
    }

    fn __str__(&self) -> PyResult<Ref<Str>> {
        let count = self.exceptions.len();
        Str::concat([
            &*self.message.str()?,
            &Str::new(&format!(" ({count} sub-exception{})", if count > 1 { "s" } else { "" })),
        ])
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        let members = match (&self.source_repr, self.args().as_slice()) {
            (Some(saved), _) => saved.clone(),
            (None, [_, source]) if source.is_a::<List>() => self.exceptions.to_list()?.repr()?,
            _ => self.exceptions.repr()?,
        };
        Str::concat([&*self.class().name(), name!("("), &*self.message.repr()?, name!(", "), &members, name!(")")])
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
        crate::types::generic_alias::alias(class, item)
    }

    /// Make a group with the same message and other members.
    fn derive(&self, excs: &Object) -> PyResult<Obj> {
        exc::BaseExceptionGroup.call(&[&self.message, excs])
    }

    /// Give the members that match, and the rest, as two groups or None.
    fn py_split(&self, matcher_value: &Object) -> PyResult<(Option<Obj>, Option<Obj>)> {
        self.split_by(matcher_value, true).map(Into::into)
    }

    /// Give the members that match, as a group or None.
    fn subgroup(&self, matcher_value: &Object) -> PyResult<Option<Obj>> {
        self.split_by(matcher_value, false).map(|[matched, _]| matched)
    }
}

/// What an `except*` statement raises, given the exception that it caught and, for each clause and for the unmatched
/// rest, an exception or `None`. Whatever was re-raised goes back into the shape that it had in the original.
pub fn prepare_reraise(original: &Object, outcomes: &List) -> PyResult<Obj> {
    let Some(group) = original.downcast::<BaseExceptionGroup>() else { return Ok(outcomes.get(0).into_py()) };
    let history = |exception: &BaseException| {
        [&exception.traceback, &exception.cause, &exception.context].map(|field| field.get().map(|value| value.id()))
    };
    let is_reraised = |outcome: &Obj| outcome.downcast().is_some_and(|exception| history(exception) == history(group));
    let (mut reraised, mut raised): (Vec<Obj>, Vec<Obj>) =
        outcomes.items().filter(|outcome| !outcome.is_none()).partition(is_reraised);
    let mut leaves = FxHashSet::default();
    while let Some(exception) = reraised.pop() {
        match exception.downcast::<BaseExceptionGroup>() {
            Some(group) => reraised.extend(group.exceptions.to_vec()),
            None => _ = leaves.insert(exception.id()),
        }
    }
    let [projection, _] = split(original, &|exception| Ok(leaves.contains(&exception.id())), false)?;
    raised.extend(projection);
    if raised.len() <= 1 {
        Ok(raised.pop().into_py())
    } else {
        exc::BaseExceptionGroup.call(&[name!(""), &raised.into_py()])
    }
}
