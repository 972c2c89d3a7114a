//! What a t-string makes: the types of `string.templatelib`.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::generic_alias::alias;

/// One {expression} of a template string.
#[pyclass(name = "string.templatelib.Interpolation", doc, gc)]
pub struct Interpolation {
    #[get]
    value: Obj,
    #[get]
    expression: Obj,
    #[get]
    conversion: Obj,
    #[get]
    format_spec: Obj,
}

/// `BUILD_INTERPOLATION`.
pub fn interpolation(
    value: &Object,
    expression: &Object,
    conversion: Option<&str>,
    spec: Option<&Object>,
) -> PyResult<Obj> {
    let (value, expression, format_spec) = (value.to_obj(), expression.to_obj(), spec.unwrap_or(name!("")).to_obj());
    Ok(InterpolationFields { value, expression, conversion: conversion.into_py(), format_spec }.alloc().into_obj())
}

#[pymethods]
impl Interpolation {
    #[sig(value, expression = _, conversion = None, format_spec = _)]
    fn __new__(
        _class: &Type,
        value: &Object,
        expression: Option<&Str>,
        conversion: Option<&str>,
        spec: Option<&Str>,
    ) -> PyResult<Obj> {
        if conversion.is_some_and(|conversion| !["s", "a", "r"].contains(&conversion)) {
            raise!(ValueError, "Interpolation() argument 'conversion' must be one of 's', 'a' or 'r'");
        }
        interpolation(value, expression.unwrap_or(name!("")), conversion, spec.map(Str::as_object))
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("Interpolation{}", self.__reduce__().1.repr()?))
    }

    fn __reduce__(&self) -> (&Type, Obj) {
        (self.class(), (&self.value, &self.expression, &self.conversion, &self.format_spec).into_py())
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
        alias(class, item)
    }

    #[constant]
    fn __match_args__() -> Obj {
        ("value", "expression", "conversion", "format_spec").into_py()
    }
}

/// A template string: pieces of text with an interpolation between each two.
#[pyclass(name = "string.templatelib.Template", doc, gc)]
pub struct Template {
    #[get]
    strings: Ref<Tuple>,
    #[get]
    interpolations: Ref<Tuple>,
}

/// `BUILD_TEMPLATE`.
pub fn template(strings: &Object, interpolations: &Object) -> PyResult<Obj> {
    Ok(TemplateFields { strings: strings.extract()?, interpolations: interpolations.extract()? }.alloc().into_obj())
}

impl Template {
    /// The strings and interpolations in order, without the empty strings.
    fn parts(&self) -> impl Iterator<Item = &Object> {
        let count = self.strings.len() + self.interpolations.len();
        let parts = (0..count).filter_map(|index| [&self.strings, &self.interpolations][index % 2].get(index / 2));
        parts.filter(|part| !part.downcast().is_some_and(Str::is_empty))
    }

    fn join<'a>(parts: impl Iterator<Item = &'a Object>) -> PyResult<Obj> {
        let (mut strings, mut interpolations, mut text) = (Vec::new(), Vec::new(), Str::empty());
        for part in parts {
            match part.downcast::<Str>() {
                Some(more) => text.append(more)?,
                None if part.is_a::<Interpolation>() => {
                    strings.push(std::mem::replace(&mut text, Str::empty()));
                    interpolations.push(part);
                }
                None => raise!(
                    TypeError,
                    "Template.__new__ *args need to be of type 'str' or 'Interpolation', got {}",
                    part.type_name()
                ),
            }
        }
        strings.push(text);
        template(&Tuple::collect(strings), &Tuple::collect(interpolations))
    }
}

#[pymethods]
impl Template {
    fn __new__(_class: &Type, args: Args) -> PyResult<Obj> {
        if args.has_keywords() {
            raise!(TypeError, "Template.__new__ only accepts *args arguments");
        }
        Template::join(args.positional().iter().copied())
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("Template(strings={}, interpolations={})", self.strings.repr()?, self.interpolations.repr()?))
    }

    fn __concat__(&self, other: &Object) -> PyResult<Obj> {
        let Some(other) = other.downcast::<Template>() else {
            let class = self.type_name();
            raise!(TypeError, "can only concatenate {class} (not \"{}\") to {class}", other.class().dotted_name());
        };
        Template::join(self.parts().chain(other.parts()))
    }

    fn __iter__(&self) -> Ref<TemplateIterator> {
        TemplateIteratorFields { parts: Tuple::from_slice(&self.parts().collect::<Vec<_>>()), index: Cell::new(0) }
            .alloc()
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let rebuild = krait_object::runtime::hooks::import_from("string.templatelib", "_template_unpickle")?;
        Ok((rebuild, (&self.strings, &self.interpolations)).into_py())
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
        alias(class, item)
    }

    /// The value of each interpolation.
    #[getter]
    fn values(&self) -> PyResult<Ref<Tuple>> {
        Tuple::build(self.interpolations.len(), |index| self.interpolations.as_slice()[index].getattr(name!("value")))
    }
}

#[pyclass(name = "string.templatelib.TemplateIter", gc)]
pub struct TemplateIterator {
    parts: Ref<Tuple>,
    index: Cell<usize>,
}

#[pymethods]
impl TemplateIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<&Object>> {
        Ok(self.parts.get(self.index.get()).inspect(|_| self.index.update(|index| index + 1)))
    }
}
