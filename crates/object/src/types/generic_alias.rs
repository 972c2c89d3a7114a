//! `types.GenericAlias`: `list[int]` and the like.

use super::typing::substitution::{as_arguments, parameters_in, show, show_all, substitute};
use crate::prelude::*;
use crate::protocol::attribute::generic_getattr;

/// A class with type arguments, such as list[int].
#[pyclass(name = "types.GenericAlias", doc, subclassable, weakref, export = "Py_GenericAliasType")]
pub struct GenericAlias {
    #[get("__origin__")]
    origin: Obj,
    #[get("__args__")]
    arguments: Ref<Tuple>,
    parameters: Field<Tuple>,
    #[get("__unpacked__")]
    is_starred: bool,
}

/// The attributes that are the alias's own; the rest are its origin's.
const OWN: [&str; 12] = [
    "__class__",
    "__bases__",
    "__origin__",
    "__args__",
    "__unpacked__",
    "__parameters__",
    "__typing_unpacked_tuple_args__",
    "__mro_entries__",
    "__reduce_ex__",
    "__reduce__",
    "__copy__",
    "__deepcopy__",
];

fn fields(origin: &Object, arguments: &Object, is_starred: bool) -> GenericAliasFields {
    GenericAliasFields {
        origin: origin.to_obj(),
        arguments: as_arguments(arguments),
        parameters: Field::empty(),
        is_starred,
    }
}

/// `origin[arguments]`: the usual body of a `__class_getitem__`.
pub fn alias(origin: &Object, arguments: &Object) -> PyResult<Obj> {
    Ok(fields(origin, arguments, false).alloc().into_obj())
}

#[pymethods]
impl GenericAlias {
    fn __new__(class: &Type, origin: &Object, args: &Object) -> PyResult<Ref<GenericAlias>> {
        fields(origin, args, false).alloc_as(class)
    }

    fn __repr__(&self) -> PyResult<String> {
        let arguments =
            if self.arguments.is_empty() { "()".to_owned() } else { show_all(self.arguments.as_slice(), ", ")? };
        Ok(format!("{}{}[{arguments}]", if self.is_starred { "*" } else { "" }, show(&self.origin)?))
    }

    fn __hash__(&self) -> PyResult<isize> {
        Ok(self.origin.hash()? ^ self.arguments.hash()?)
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let is_equal = |other: &GenericAlias| {
            Ok(self.is_starred == other.is_starred
                && self.origin.equals(&other.origin)?
                && self.arguments.equals(&other.arguments)?)
        };
        Ok(op.by_equality(other.downcast().filter(|_| op.is_equality()).map(is_equal).transpose()?))
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        let instance = self.origin.call_with(args)?;
        instance.setattr(name!("__orig_class__"), self).catching(exc::AttributeError).catching(exc::TypeError)?;
        Ok(instance)
    }

    fn __getattribute__(&self, name: &Str) -> PyResult<Obj> {
        crate::runtime::thread::check_stack("")?;
        if OWN.iter().any(|own| name == *own) { generic_getattr(self, name) } else { self.origin.getattr(name) }
    }

    fn __getitem__(&self, subscript: &Object) -> PyResult<Ref<GenericAlias>> {
        let arguments = substitute(self, &self.arguments, &*self.__parameters__()?, subscript)?;
        Ok(fields(&self.origin, &arguments, self.is_starred).alloc())
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        super::union::union_of(left, right)
    }

    /// Gives `*alias` its one item.
    fn __iter__(&self) -> Ref<AliasIterator> {
        AliasIteratorFields { alias: Field::new(fields(&self.origin, &self.arguments, false).alloc()) }.alloc()
    }

    fn __mro_entries__(&self, _bases: &Object) -> (&Obj,) {
        (&self.origin,)
    }

    fn __instancecheck__(&self, _instance: &Object) -> PyResult<()> {
        raise!(TypeError, "isinstance() argument 2 cannot be a parameterized generic")
    }

    fn __subclasscheck__(&self, _subclass: &Object) -> PyResult<()> {
        raise!(TypeError, "issubclass() argument 2 cannot be a parameterized generic")
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        if self.is_starred {
            return Ok((crate::runtime::hooks::builtin("next")?, (self.__iter__(),)).into_py());
        }
        Ok((self.class(), (&self.origin, &self.arguments)).into_py())
    }

    fn __dir__(&self) -> PyResult<Ref<List>> {
        let names = self.origin.call_special(name!("__dir__"), &[])?.to_list()?;
        for name in OWN.iter().map(|name| Str::interned(name)).filter(|name| self.class().lookup(name).is_some()) {
            if !names.has_item(&name)? {
                names.push(name)?;
            }
        }
        let hidden = [name!("__bases__"), name!("__copy__"), name!("__deepcopy__")];
        Ok(List::collect(
            names
                .items()
                .filter(|name| !hidden.iter().any(|hidden| name.downcast() == Some(*hidden)))
                .collect::<Vec<_>>(),
        ))
    }

    /// The type variables in it.
    #[getter]
    fn __parameters__(&self) -> PyResult<Ref<Tuple>> {
        self.parameters.get_or_try_init(|| parameters_in(&self.arguments))
    }

    #[getter]
    fn __typing_unpacked_tuple_args__(&self) -> Option<&Ref<Tuple>> {
        (self.is_starred && Tuple::BUILTIN.is(&self.origin)).then_some(&self.arguments)
    }
}

/// Gives `*alias`, once.
#[pyclass(name = "generic_alias_iterator", gc)]
pub struct AliasIterator {
    /// Empty once exhausted.
    alias: Field<GenericAlias>,
}

#[pymethods]
impl AliasIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let alias = self.alias.get();
        self.alias.clear();
        Ok(alias.map(|alias| fields(&alias.origin, &alias.arguments, true).alloc().into_obj()))
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let iter = crate::runtime::hooks::builtin("iter")?;
        Ok((iter, (self.alias.get().map_or_else(|| Tuple::empty().into_obj(), Ref::into_obj),)).into_py())
    }
}
