//! The iterators that put items together: `groupby`, `batched`, `pairwise` and `zip_longest`.

use std::cell::Cell;

use krait_object::prelude::*;

use super::{iterators, next_or_release};

pub fn add_to(module: &Module) -> PyResult<()> {
    module.add_class::<GroupBy>()?;
    module.add_class::<Group>()?;
    module.add_class::<Batched>()?;
    module.add_class::<Pairwise>()?;
    module.add_class::<ZipLongest>()
}

iterate_over_themselves!(GroupBy, Group, Batched, Pairwise, ZipLongest);

/// A key and an iterator for each run of items that have equal keys.
#[pyclass(name = "itertools.groupby", doc, gc, subclassable)]
struct GroupBy {
    iterator: Obj,
    key_function: Option<Obj>,
    group_key: Field,
    /// An item that has been read but not handed out, and its key.
    waiting: Field,
    waiting_key: Field,
    /// Only the group with this number may still read.
    group_number: Cell<u64>,
}

impl GroupBy {
    /// Read the next item, and give its key.
    fn read(&self) -> PyResult<Option<Obj>> {
        let Some(item) = self.iterator.next_item()? else { return Ok(None) };
        let key = self.key_function.as_ref().map_or(Ok(item.clone()), |function| function.call(&[&item]))?;
        let _old = (self.waiting.replace(item), self.waiting_key.replace(key.clone()));
        Ok(Some(key))
    }

    fn next_key(&self) -> PyResult<Option<Obj>> {
        self.waiting_key.get().map_or_else(|| self.read(), |key| Ok(Some(key)))
    }
}

#[pymethods(with = [iterator])]
impl GroupBy {
    #[sig(iterable, key=None)]
    fn __new__(class: &Type, iterable: &Object, key_function: Option<Obj>) -> PyResult<Ref<GroupBy>> {
        let [group_key, waiting, waiting_key] = Default::default();
        let (iterator, group_number) = (iterable.iterator()?, Cell::new(0));
        GroupByFields { iterator, key_function, group_key, waiting, waiting_key, group_number }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<(Obj, Ref<Group>)>> {
        self.group_number.update(|number| number + 1);
        let mut next = self.next_key()?;
        while let Some(key) = next {
            if !self.group_key.get().map_or(Ok(false), |earlier| earlier.equals(&key))? {
                self.group_key.set(key.clone());
                let group = GroupFields { parent: self.to_ref(), key: key.clone(), number: self.group_number.get() };
                return Ok(Some((key, group.alloc())));
            }
            next = self.read()?;
        }
        Ok(None)
    }
}

#[pyclass(name = "itertools._grouper", gc)]
struct Group {
    parent: Ref<GroupBy>,
    key: Obj,
    number: u64,
}

#[pymethods(with = [iterator])]
impl Group {
    fn __next__(&self) -> PyResult<Option<Obj>> {
        if self.number == self.parent.group_number.get()
            && let Some(key) = self.parent.next_key()?
            && self.key.equals(&key)?
        {
            self.parent.waiting_key.clear();
            return Ok(self.parent.waiting.take());
        }
        Ok(None)
    }
}

/// Tuples of `n` items each. The last may be shorter, which with `strict` is an error.
#[pyclass(name = "itertools.batched", doc, gc, subclassable)]
struct Batched {
    iterator: Field,
    size: usize,
    is_strict: bool,
}

#[pymethods(with = [iterator])]
impl Batched {
    #[sig(iterable, n, *, strict=false)]
    fn __new__(class: &Type, iterable: &Object, n: isize, is_strict: bool) -> PyResult<Ref<Batched>> {
        if n < 1 {
            raise!(ValueError, "n must be at least one");
        }
        BatchedFields { iterator: Field::new(iterable.iterator()?), size: n as usize, is_strict }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Ref<Tuple>>> {
        let batch = List::with_capacity(self.size.min(1024))?;
        while batch.len() < self.size
            && let Some(item) = next_or_release(&self.iterator)?
        {
            batch.push(item)?;
        }
        match batch.len() {
            0 => Ok(None),
            len if self.is_strict && len < self.size => raise!(ValueError, "batched(): incomplete batch"),
            _ => batch.snapshot().map(Some),
        }
    }
}

/// Each item paired with the one after it.
#[pyclass(name = "itertools.pairwise", doc, gc, subclassable)]
struct Pairwise {
    iterator: Field,
    previous: Field,
}

#[pymethods(with = [iterator])]
impl Pairwise {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Pairwise>> {
        let iterator = Field::new(args.for_new::<Pairwise>(class, 1, 1)?[0].iterator()?);
        PairwiseFields { iterator, previous: Field::empty() }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<(Obj, Obj)>> {
        if !self.previous.is_set() {
            self.previous.set(next_or_release(&self.iterator)?);
        }
        let Some(previous) = self.previous.get() else { return Ok(None) };
        let item = next_or_release(&self.iterator)?;
        self.previous.set(item.clone());
        Ok(item.map(|item| (previous, item)))
    }
}

/// Tuples with one item from each iterable, or `fillvalue` for one that has ended, until all have.
#[pyclass(name = "itertools.zip_longest", doc, gc, subclassable)]
struct ZipLongest {
    iterators: Vec<Field>,
    active: Cell<usize>,
    filler: Obj,
}

#[pymethods(with = [iterator])]
impl ZipLongest {
    #[sig(*iterables, fillvalue=None)]
    fn __new__(class: &Type, iterables: &[&Object], fillvalue: Option<Obj>) -> PyResult<Ref<ZipLongest>> {
        let iterators = iterators(iterables)?.iter().map(|iterator| Field::new(iterator.to_obj())).collect();
        ZipLongestFields { iterators, active: Cell::new(iterables.len()), filler: fillvalue.into_py() }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Ref<Tuple>>> {
        if self.active.get() == 0 {
            return Ok(None);
        }
        let items = Tuple::build(self.iterators.len(), |index| {
            let was_active = self.iterators[index].is_set();
            let item = next_or_release(&self.iterators[index]).inspect_err(|_| self.active.set(0))?;
            self.active.update(|active| active.saturating_sub(usize::from(was_active && item.is_none())));
            Ok(item.unwrap_or_else(|| self.filler.clone()))
        })?;
        Ok((self.active.get() > 0).then_some(items))
    }
}
