//! `typing.Union`: `int | str` and the like.

use super::generic_alias::GenericAlias;
use super::set::{FrozenSet, Set};
use super::typing::substitution::{as_arguments, parameters_in, show_all, substitute};
use super::typing::{TypeAlias, call_typing};
use crate::prelude::*;

/// Any one of several types, such as int | str.
#[pyclass(name = "typing.Union", doc, weakref)]
pub struct Union {
    #[get("__args__")]
    members: Ref<Tuple>,
    /// The members again, split by whether they could be hashed when the union was made.
    hashable: Ref<FrozenSet>,
    unhashable: Ref<List>,
    parameters: Field<Tuple>,
}

fn is_plain_member(object: &Object) -> bool {
    object.is_none()
        || object.is_a::<Type>()
        || object.is_a::<GenericAlias>()
        || object.is_a::<Union>()
        || object.is_a::<TypeAlias>()
}

/// `left | right` for types.
pub fn union_of(left: &Object, right: &Object) -> PyResult<Obj> {
    if is_plain_member(left) && is_plain_member(right) {
        Union::checked(&[left, right])
    } else {
        Ok(not_implemented().to_obj())
    }
}

/// The members of a union; `None` for anything else.
pub fn members_of(object: &Object) -> Option<Ref<Tuple>> {
    object.downcast::<Union>().map(|union| union.members.clone())
}

impl Union {
    /// The union of these types, flattened and without repeats; the type itself if only one is left.
    pub(super) fn checked(candidates: &[&Object]) -> PyResult<Obj> {
        let (mut members, hashable, unhashable) = (Vec::new(), Set::new(), List::new());
        for &candidate in candidates {
            let complaint = name!("Union[arg, ...]: each arg must be a type.");
            let candidate = if is_plain_member(candidate) {
                candidate.to_obj()
            } else {
                call_typing("_type_check", &[candidate, complaint])?
            };
            for member in members_of(&candidate).unwrap_or_else(|| Tuple::new([candidate])).iter() {
                let member = if member.is_none() { member.class() } else { member };
                match member.hash().ignoring_errors() {
                    Some(_) if !hashable.has_item(member)? => hashable.add(member)?,
                    None if !unhashable.has_item(member)? => unhashable.push(member)?,
                    _ => continue,
                }
                members.push(member.to_obj());
            }
        }
        match &members[..] {
            [] => raise!(TypeError, "Cannot take a Union of no types."),
            [only] => Ok(only.clone()),
            _ => {
                let (members, hashable) = (Tuple::collect(members), FrozenSet::from_iterable(&hashable)?);
                Ok(UnionFields { members, hashable, unhashable, parameters: Field::empty() }.alloc().into_obj())
            }
        }
    }

    fn has_unhashables_of(&self, other: &Union) -> PyResult<bool> {
        other.unhashable.items().try_fold(true, |has_all, member| Ok(has_all && self.unhashable.has_item(&member)?))
    }
}

#[pymethods]
impl Union {
    fn __repr__(&self) -> PyResult<String> {
        show_all(self.members.as_slice(), " | ")
    }

    fn __hash__(&self) -> PyResult<isize> {
        self.unhashable.items().try_for_each(|member| member.hash().map(drop))?;
        match self.unhashable.len() {
            0 => self.hashable.hash(),
            count => raise!(TypeError, "union contains {count} unhashable elements"),
        }
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let is_equal = |other: &Union| {
            Ok(self.hashable.equals(&other.hashable)?
                && self.has_unhashables_of(other)?
                && other.has_unhashables_of(self)?)
        };
        Ok(op.by_equality(other.downcast().filter(|_| op.is_equality()).map(is_equal).transpose()?))
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        Union::checked(&[left, right])
    }

    fn __getitem__(&self, subscript: &Object) -> PyResult<Obj> {
        Union::checked(substitute(self, &self.members, &*self.__parameters__()?, subscript)?.as_slice())
    }

    /// Make the union of these types.
    #[classmethod]
    fn __class_getitem__(_class: &Type, members: &Object) -> PyResult<Obj> {
        Union::checked(as_arguments(members).as_slice())
    }

    fn __mro_entries__(&self, _bases: &Object) -> PyResult<()> {
        raise!(TypeError, "Cannot subclass {}", self.repr()?)
    }

    #[constant]
    fn __module__() -> &'static str {
        "typing"
    }

    #[getter]
    fn __name__(&self) -> &str {
        "Union"
    }

    #[getter]
    fn __qualname__(&self) -> &str {
        "Union"
    }

    #[getter]
    fn __origin__(&self) -> &Type {
        self.class()
    }

    /// The type variables in it.
    #[getter]
    fn __parameters__(&self) -> PyResult<Ref<Tuple>> {
        self.parameters.get_or_try_init(|| parameters_in(&self.members))
    }
}
