//! The module `_string`: the parser of `str.format`, for `string.Formatter`.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::str::template::{Accessor, Parser};

pub const MODULE: NativeModule = NativeModule {
    name: "_string",
    doc: "The parser of format strings.",
    init: |module| module.add_functions(Functions::FUNCTIONS),
};

/// A text, and how much of it has been parsed.
struct Cursor {
    text: Ref<Str>,
    position: Cell<usize>,
}

impl Cursor {
    fn new(text: &Object) -> PyResult<Cursor> {
        let Some(text) = text.downcast::<Str>() else { raise!(TypeError, "expected str, got {}", text.type_name()) };
        Ok(Cursor { text: text.to_exact(), position: Cell::new(0) })
    }

    fn step<T>(&self, parse: impl FnOnce(&mut Parser) -> T) -> T {
        let mut parser = Parser::new(&self.text, self.position.get()..self.text.len());
        let result = parse(&mut parser);
        self.position.set(parser.rest.start);
        result
    }
}

#[pyclass(name = "formatteriterator")]
struct Segments {
    cursor: Cursor,
}

#[pymethods]
impl Segments {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let text = &self.cursor.text;
        Ok(self.cursor.step(|parser| parser.segment())?.map(|(literal, field)| match field {
            Some(field) => {
                let conversion = field.conversion.map(Str::from_char);
                (text.slice(literal), text.slice(field.name), text.slice(field.spec), conversion).into_py()
            }
            None => (text.slice(literal), (), (), ()).into_py(),
        }))
    }
}

#[pyclass(name = "fieldnameiterator")]
struct Accessors {
    cursor: Cursor,
}

#[pymethods]
impl Accessors {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<(bool, Obj)>> {
        self.cursor.step(|parser| match parser.accessor()? {
            Some(Accessor::Attribute(name)) => Ok(Some((true, self.cursor.text.slice(name).into_obj()))),
            Some(Accessor::Item(key)) => Ok(Some((false, parser.key(key)?))),
            None => Ok(None),
        })
    }
}

#[pyfunctions]
impl Functions {
    /// Iterate over a format string: each literal text, with the name, spec and conversion of the field after it.
    fn formatter_parser(template: &Object) -> PyResult<Obj> {
        Ok(SegmentsFields { cursor: Cursor::new(template)? }.alloc().into_obj())
    }

    /// Split a field's name into the argument that it chooses, and an iterator over the look-ups that follow.
    fn formatter_field_name_split(name: &Object) -> PyResult<Obj> {
        let cursor = Cursor::new(name)?;
        let first = cursor.step(|parser| {
            let argument = parser.argument();
            parser.key(argument)
        })?;
        Ok((first, AccessorsFields { cursor }.alloc()).into_py())
    }
}
