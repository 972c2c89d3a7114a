//! The built-in iterators over other iterators: `enumerate`, `zip`, `map` and `filter`.

use std::cell::Cell;

use smallvec::SmallVec;

use super::generic_alias::alias;
use crate::class::slots;
use crate::prelude::*;

/// An iterator of pairs: a count, from `start`, and an item of the iterable.
#[pyclass(name = "enumerate", doc, gc, subclassable, export = "PyEnum_Type")]
pub struct Enumerate {
    /// The next count, unless it is `i64::MAX`: then `large_index` has it.
    pub index: Cell<i64>,
    pub iterator: Obj,
    large_index: Var,
}

#[pymethods]
impl Enumerate {
    #[sig(iterable, start=_)]
    fn __new__(class: &Type, iterable: &Object, start: Option<&Object>) -> PyResult<Ref<Enumerate>> {
        let start = start.map_or(Ok(Int::new(0)), Object::to_index)?.to_exact();
        let index = start.to_primitive();
        let large_index = Var::new(if index.is_some() { none().to_obj() } else { start.into_obj() });
        let index = Cell::new(index.unwrap_or(i64::MAX));
        EnumerateFields { index, iterator: iterable.iterator()?, large_index }.alloc_as(class)
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<(Obj, Obj)>> {
        let Some(item) = self.iterator.next_or_stop()? else { return Ok(None) };
        Ok(Some((self.advance()?, item)))
    }

    fn __reduce__(&self) -> Obj {
        (self.class(), (&self.iterator, self.count())).into_py()
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
        alias(class, arguments)
    }
}

impl Enumerate {
    fn count(&self) -> Obj {
        Some(self.large_index.get()).filter(|large| !large.is_none()).unwrap_or_else(|| self.index.get().into_py())
    }

    /// The next count, which is then used up.
    #[inline]
    pub fn advance(&self) -> PyResult<Obj> {
        if let Some(following) = self.index.get().checked_add(1) {
            return Ok(self.index.replace(following).into_py());
        }
        let count = self.count();
        self.large_index.set(count.binary(BinaryOp::Add, &Int::new(1))?);
        Ok(count)
    }
}

/// Iterators that advance together.
#[derive(Trace)]
struct Abreast {
    iterators: Ref<Tuple>,
    is_strict: Cell<bool>,
}

impl Abreast {
    fn new(iterables: &[&Object], is_strict: bool) -> PyResult<Abreast> {
        let iterators = Tuple::build(iterables.len(), |index| iterables[index].iterator())?;
        Ok(Abreast { iterators, is_strict: Cell::new(is_strict) })
    }

    /// Pass `finish` the next item of each iterator. `name` is the function to blame for unequal lengths.
    #[inline(always)]
    fn step(&self, name: &str, finish: impl FnOnce(&[&Object]) -> PyResult<Obj>) -> PyResult<Option<Obj>> {
        let mut items = SmallVec::<[Obj; 4]>::new();
        for iterator in self.iterators.iter() {
            match iterator.next_item()? {
                Some(item) => items.push(item),
                None => return self.end(name, items.len()),
            }
        }
        if items.is_empty() { Ok(None) } else { finish(borrowed(&items)).map(Some) }
    }

    /// The iterator at `ended` has no more items.
    #[cold]
    fn end(&self, name: &str, ended: usize) -> PyResult<Option<Obj>> {
        let mismatch = |index: usize, how: &str| {
            let earlier = if index == 1 { " " } else { "s 1-" };
            Err(error!(ValueError, "{name}() argument {} is {how} than argument{earlier}{index}", index + 1))
        };
        if !self.is_strict.get() {
            return Ok(None);
        }
        if ended > 0 {
            return mismatch(ended, "shorter");
        }
        for (index, iterator) in self.iterators.iter().enumerate().skip(1) {
            if iterator.next_item()?.is_some() {
                return mismatch(index, "longer");
            }
        }
        Ok(None)
    }

    fn reduce(&self, class: &Type, function: Option<&Object>) -> Obj {
        let arguments: Vec<&Object> = function.into_iter().chain(self.iterators.iter()).collect();
        let arguments = Tuple::from_slice(&arguments);
        if self.is_strict.get() { (class, arguments, true).into_py() } else { (class, arguments).into_py() }
    }
}

/// The `strict` keyword of `T.__new__`. Keywords are left to the `__init__` of a subclass that has its own.
fn strictness<T: PyClass>(class: &Type, args: Args) -> PyResult<bool> {
    let mut is_strict = false;
    for (name, value) in args.keywords() {
        if name == "strict" {
            is_strict = value.is_true()?;
        } else if class.shares_slot(slots::INIT, T::type_object()) {
            raise!(TypeError, "{}() got an unexpected keyword argument '{name}'", T::NAME);
        }
    }
    Ok(is_strict)
}

/// An iterator of tuples with one item from each iterable. With `strict`, unequal lengths are an error.
#[pyclass(name = "zip", doc, gc, subclassable, export = "PyZip_Type")]
pub struct Zip {
    sources: Abreast,
}

#[pymethods]
impl Zip {
    #[sig(*iterables, strict=false)]
    fn __new__(class: &Type, iterables: &[&Object], strict: bool) -> PyResult<Ref<Zip>> {
        ZipFields { sources: Abreast::new(iterables, strict)? }.alloc_as(class)
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let [first, second] = self.sources.iterators.as_slice() else {
            return self.sources.step("zip", |items| Ok(Tuple::from_slice(items).into_obj()));
        };
        let Some(first) = first.next_item()? else { return self.sources.end("zip", 0) };
        let Some(second) = second.next_item()? else { return self.sources.end("zip", 1) };
        Ok(Some((first, second).into_py()))
    }

    fn __reduce__(&self) -> Obj {
        self.sources.reduce(self.class(), None)
    }

    fn __setstate__(&self, strict: bool) {
        self.sources.is_strict.set(strict);
    }
}

/// An iterator of the function's results for one item from each iterable. With `strict`, unequal lengths are an error.
#[pyclass(name = "map", doc, gc, subclassable, export = "PyMap_Type")]
pub struct Map {
    function: Obj,
    sources: Abreast,
}

#[pymethods]
impl Map {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Map>> {
        let is_strict = strictness::<Map>(class, args)?;
        let Some((function, iterables @ [_, ..])) = args.positional().split_first() else {
            raise!(TypeError, "map() must have at least two arguments.");
        };
        MapFields { function: function.to_obj(), sources: Abreast::new(iterables, is_strict)? }.alloc_as(class)
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        match self.sources.iterators.as_slice() {
            [only] => only.next_or_stop()?.map(|item| self.function.call(&[&item])).transpose(),
            _ => self.sources.step("map", |items| self.function.call(items)),
        }
    }

    fn __reduce__(&self) -> Obj {
        self.sources.reduce(self.class(), Some(&self.function))
    }

    fn __setstate__(&self, strict: bool) {
        self.sources.is_strict.set(strict);
    }
}

/// The next item for which `predicate`, or the item itself if that is `None`, has the truth `wanted`.
#[inline]
pub fn next_matching(iterator: &Object, predicate: &Object, wanted: bool) -> PyResult<Option<Obj>> {
    let judges_itself = predicate.is_none() || Bool::BUILTIN.is(predicate);
    while let Some(item) = iterator.next_or_stop()? {
        let truth = if judges_itself { item.is_true()? } else { predicate.call(&[&item])?.is_true()? };
        if truth == wanted {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

/// An iterator of the items that the function accepts; with `None` for a function, of those that are true.
#[pyclass(name = "filter", doc, gc, subclassable, export = "PyFilter_Type")]
pub struct Filter {
    function: Obj,
    iterator: Obj,
}

#[pymethods]
impl Filter {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Filter>> {
        let args = args.for_new::<Filter>(class, 2, 2)?;
        FilterFields { function: args[0].to_obj(), iterator: args[1].iterator()? }.alloc_as(class)
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        next_matching(&self.iterator, &self.function, true)
    }

    fn __reduce__(&self) -> Obj {
        (self.class(), (&self.function, &self.iterator)).into_py()
    }
}
