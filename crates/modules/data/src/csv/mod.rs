//! `_csv`: reading and writing delimited text. This file has the module's functions and its registry of dialects.

mod dialect;
mod reader;
mod writer;

use std::cell::Cell;
use std::fmt::Display;

use krait_object::class::new_class;
use krait_object::prelude::*;

use dialect::{Dialect, Quoting};

pub const MODULE: NativeModule = NativeModule { name: "_csv", doc: "CSV parsing and writing.", init };

static FIELD_LIMIT: Global<Cell<isize>> = Global(Cell::new(128 * 1024));

fn init(module: &Module) -> PyResult<()> {
    Quoting::ALL.iter().try_for_each(|&(quoting, name)| module.add(name, quoting as u8))?;
    module.add("Error", error_class()?)?;
    module.add("_dialects", dialects())?;
    module.add("Reader", reader::Reader::BUILTIN)?;
    module.add("Writer", writer::Writer::BUILTIN)?;
    module.add_class::<Dialect>()?;
    module.add_functions(Functions::FUNCTIONS)
}

fn error_class() -> PyResult<Ref<Type>> {
    static CLASS: Global<Field<Type>> = Global(Field::empty());
    CLASS.get_or_try_init(|| new_class("_csv.Error", &[&exc::Exception], Dict::new()))
}

#[cold]
fn failure(message: impl Display) -> Raised {
    error_class().map_or_else(|raised| raised, |class| class.raise_with(message.to_string()))
}

fn dialects() -> Ref<Dict> {
    static DIALECTS: Global<Field<Dict>> = Global(Field::empty());
    DIALECTS.get_or_init(Dict::new)
}

fn choose_dialect(base: Option<&Object>, changes: Option<Ref<Dict>>) -> PyResult<Ref<Dialect>> {
    Dialect::BUILTIN.call_with_dict(base.as_slice(), changes.as_deref())?.extract()
}

#[pyfunctions]
impl Functions {
    /// Give an iterator over the rows in an iterable of lines.
    #[sig(iterable, dialect = _, /, **fmtparams)]
    fn reader(lines: &Object, dialect: Option<&Object>, changes: Option<Ref<Dict>>) -> PyResult<Ref<reader::Reader>> {
        Ok(reader::Reader::new(lines.iterator()?, choose_dialect(dialect, changes)?))
    }

    /// Give an object that writes rows to a file.
    #[sig(fileobj, dialect = _, /, **fmtparams)]
    fn writer(file: &Object, dialect: Option<&Object>, changes: Option<Ref<Dict>>) -> PyResult<Ref<writer::Writer>> {
        let Some(write) = file.getattr_opt(name!("write"))?.filter(|write| write.is_callable()) else {
            raise!(TypeError, "argument 1 must have a \"write\" method");
        };
        Ok(writer::Writer::new(write, choose_dialect(dialect, changes)?))
    }

    /// Give a dialect a name.
    #[sig(name, dialect = _, /, **fmtparams)]
    fn register_dialect(name: &Object, dialect: Option<&Object>, changes: Option<Ref<Dict>>) -> PyResult<()> {
        if !name.is_a::<Str>() {
            raise!(TypeError, "dialect name must be a string");
        }
        dialects().set(name, &*choose_dialect(dialect, changes)?)
    }

    /// Forget the dialect of this name.
    #[sig(name)]
    fn unregister_dialect(name: &Object) -> PyResult<()> {
        dialects().remove(name)?.map(drop).ok_or_else(|| failure("unknown dialect"))
    }

    /// Give the dialect of this name.
    #[sig(name)]
    pub fn get_dialect(name: &Object) -> PyResult<Obj> {
        dialects().get(name)?.ok_or_else(|| failure("unknown dialect"))
    }

    /// Give the names of the dialects.
    fn list_dialects() -> Ref<List> {
        dialects().keys()
    }

    /// Give the most characters that a field may have, and perhaps change that.
    #[sig(new_limit = _)]
    fn field_size_limit(limit: Option<&Object>) -> PyResult<isize> {
        match limit {
            None => Ok(FIELD_LIMIT.get()),
            Some(limit) if limit.is_exactly::<Int>() => Ok(FIELD_LIMIT.replace(limit.extract()?)),
            Some(_) => raise!(TypeError, "limit must be an integer"),
        }
    }
}
