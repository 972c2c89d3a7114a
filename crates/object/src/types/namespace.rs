//! `types.SimpleNamespace`.

use crate::prelude::*;
use crate::runtime::thread::ReprGuard;

/// An object that only holds attributes: from a mapping or an iterable of pairs, and from keywords.
#[pyclass(name = "types.SimpleNamespace", doc, gc, subclassable, export = "_PyNamespace_Type")]
pub struct Namespace {
    #[dict]
    #[get("__dict__")]
    attributes: Field<Dict>,
}

impl Namespace {
    pub fn attributes(&self) -> Ref<Dict> {
        self.attributes.get_or_init(Dict::new)
    }

    /// A namespace that keeps its attributes in this very dictionary.
    pub fn new(attributes: Ref<Dict>) -> Ref<Namespace> {
        NamespaceFields { attributes: Field::new(attributes) }.alloc()
    }
}

#[pymethods]
impl Namespace {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Namespace>> {
        NamespaceFields { attributes: Field::new(Dict::new()) }.alloc_as(class)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        let given = Dict::new();
        given.update_from_call(&self.class().name().to_lossy(), args)?;
        if given.iter().any(|(name, _)| !name.is_a::<Str>()) {
            raise!(TypeError, "keywords must be strings");
        }
        self.attributes().merge_dict(&given)
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        let class = if self.is_exactly::<Namespace>() { "namespace".to_owned() } else { self.type_name() };
        let Some(_guard) = ReprGuard::enter(self) else { return Ok(Str::new(&format!("{class}(...)"))) };
        let (mut text, mut separator) = (StrBuilder::new(), "");
        text.push(&(class + "("));
        for (name, value) in self.attributes().copy()?.iter() {
            let Some(name) = name.downcast::<Str>().filter(|name| !name.is_empty()) else { continue };
            text.push(std::mem::replace(&mut separator, ", "));
            text.push_str(name);
            text.push("=");
            text.push_repr(&value)?;
        }
        text.push(")");
        text.finish()
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let other = other.downcast::<Namespace>().filter(|_| op.is_equality());
        Ok(op.by_equality(other.map(|other| self.attributes().equals(&other.attributes())).transpose()?))
    }

    fn __reduce__(&self) -> Obj {
        (self.class(), Tuple::empty(), self.attributes()).into_py()
    }

    /// Give a copy with new values for the named attributes.
    #[sig(**changes)]
    fn __replace__(&self, changes: Option<Ref<Dict>>) -> PyResult<Ref<Namespace>> {
        let copy = self.class().call(&[])?.downcast_into::<Namespace>().map_err(|other| {
            let (class, found) = (self.class().dotted_name(), other.class().dotted_name());
            error!(TypeError, "expect types.SimpleNamespace type, but {class}() returned '{found}' object")
        })?;
        copy.attributes().merge_dict(&self.attributes())?;
        changes.map_or(Ok(()), |changes| copy.attributes().merge_dict(&changes))?;
        Ok(copy)
    }
}
