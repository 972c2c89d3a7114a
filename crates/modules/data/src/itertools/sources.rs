//! The iterators that make items or pass them all on: `count`, `repeat`, `cycle`, `chain`, `starmap`, `accumulate`.

use std::cell::Cell;

use krait_object::class::slots;
use krait_object::prelude::*;
use krait_object::types::complex::Complex;

use super::next_or_release;

pub fn add_to(module: &Module) -> PyResult<()> {
    module.add_class::<Count>()?;
    module.add_class::<Repeat>()?;
    module.add_class::<Cycle>()?;
    module.add_class::<Chain>()?;
    module.add_class::<StarMap>()?;
    module.add_class::<Accumulate>()
}

iterate_over_themselves!(Count, Repeat, Cycle, Chain, StarMap, Accumulate);
take_type_arguments!(Chain);

/// The numbers from `start`, `step` apart, without end.
#[pyclass(name = "itertools.count", doc, gc, subclassable)]
struct Count {
    next: Var,
    step: Obj,
}

#[pymethods(with = [iterator])]
impl Count {
    #[sig(start=_, step=_)]
    fn __new__(class: &Type, start: Option<Obj>, step: Option<Obj>) -> PyResult<Ref<Count>> {
        let (start, step) = (start.unwrap_or_else(|| 0.into_py()), step.unwrap_or_else(|| 1.into_py()));
        let is_number = |value: &Object| {
            [slots::INDEX, slots::INT, slots::FLOAT].into_iter().any(|slot| value.class().has_slot(slot))
                || value.is_a::<Complex>()
        };
        if !is_number(&start) || !is_number(&step) {
            raise!(TypeError, "a number is required");
        }
        let start = if start.is_a::<Int>() && is_one(&step) { start.to_index()?.to_exact().into_obj() } else { start };
        CountFields { next: Var::new(start), step }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let current = self.next.get();
        self.next.set(match current.as_small_int().zip(self.step.as_small_int()) {
            Some((current, step)) => (current + step).into_py(),
            None => current.binary(BinaryOp::Add, &self.step)?,
        });
        Ok(Some(current))
    }

    fn __repr__(&self) -> PyResult<String> {
        let step = if is_one(&self.step) { String::new() } else { format!(", {}", self.step.repr()?) };
        Ok(format!("{}({}{step})", self.class().name(), self.next.get().repr()?))
    }
}

fn is_one(step: &Object) -> bool {
    step.downcast().and_then(Int::as_small) == Some(1)
}

/// The same object, that many times or without end.
#[pyclass(name = "itertools.repeat", doc, gc, subclassable)]
struct Repeat {
    object: Obj,
    remaining: Cell<Option<usize>>,
}

#[pymethods(with = [iterator])]
impl Repeat {
    #[sig(object, times=_)]
    fn __new__(class: &Type, object: Obj, times: Option<isize>) -> PyResult<Ref<Repeat>> {
        RepeatFields { object, remaining: Cell::new(times.map(|times| times.max(0) as usize)) }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let remaining = self.remaining.get();
        self.remaining.set(remaining.map(|remaining| remaining.saturating_sub(1)));
        Ok((remaining != Some(0)).then(|| self.object.clone()))
    }

    /// Give the number of items left.
    fn __length_hint__(&self) -> PyResult<usize> {
        self.remaining.get().ok_or_else(|| error!(TypeError, "len() of unsized object"))
    }

    fn __repr__(&self) -> PyResult<String> {
        let times = self.remaining.get().map_or(String::new(), |times| format!(", {times}"));
        Ok(format!("{}({}{times})", self.class().name(), self.object.repr()?))
    }
}

/// The items of the iterable, over and over.
#[pyclass(name = "itertools.cycle", doc, gc, subclassable)]
struct Cycle {
    iterator: Field,
    seen: Ref<List>,
    index: Cell<usize>,
}

#[pymethods(with = [iterator])]
impl Cycle {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Cycle>> {
        let iterator = Field::new(args.for_new::<Cycle>(class, 1, 1)?[0].iterator()?);
        CycleFields { iterator, seen: List::new(), index: Cell::new(0) }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        if let Some(iterator) = self.iterator.get() {
            match iterator.next_item()? {
                Some(item) => return self.seen.push(&item).map(|()| Some(item)),
                None => self.iterator.clear(),
            }
        }
        let index = self.index.get();
        self.index.set(if index + 1 < self.seen.len() { index + 1 } else { 0 });
        Ok(self.seen.get(index))
    }
}

/// The items of each iterable in turn.
#[pyclass(name = "itertools.chain", doc, gc, subclassable)]
struct Chain {
    iterables: Field,
    current: Field,
}

#[pymethods(with = [iterator, generic])]
impl Chain {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Chain>> {
        Chain::from_iterable(class, &Tuple::from_slice(args.for_new::<Chain>(class, 0, usize::MAX)?))
    }

    /// Chain the iterables that an iterable gives, asking for each only when it is needed.
    #[classmethod]
    fn from_iterable(class: &Type, iterable: &Object) -> PyResult<Ref<Chain>> {
        ChainFields { iterables: Field::new(iterable.iterator()?), current: Field::empty() }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        loop {
            if let Some(current) = self.current.get() {
                match current.next_item()? {
                    None => self.current.clear(),
                    item => return Ok(item),
                }
            }
            let Some(iterable) = next_or_release(&self.iterables)? else { return Ok(None) };
            self.current.set(iterable.iterator().inspect_err(|_| self.iterables.clear())?);
        }
    }
}

/// The function's results, with each item of the iterable as its arguments.
#[pyclass(name = "itertools.starmap", doc, gc, subclassable)]
struct StarMap {
    function: Obj,
    iterator: Obj,
}

#[pymethods(with = [iterator])]
impl StarMap {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<StarMap>> {
        let args = args.for_new::<StarMap>(class, 2, 2)?;
        StarMapFields { function: args[0].to_obj(), iterator: args[1].iterator()? }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.iterator.next_or_stop()?.map(|item| self.function.call(item.to_tuple()?.as_slice())).transpose()
    }
}

/// The running totals of the iterable, under addition or another function of two arguments.
#[pyclass(name = "itertools.accumulate", doc, gc, subclassable)]
struct Accumulate {
    iterator: Obj,
    function: Option<Obj>,
    initial: Field,
    total: Field,
}

#[pymethods(with = [iterator])]
impl Accumulate {
    #[sig(iterable, func=None, *, initial=None)]
    fn __new__(class: &Type, iterable: &Object, function: Option<Obj>, initial: Option<Obj>) -> PyResult<Ref<Self>> {
        let (iterator, initial) = (iterable.iterator()?, Field::new(initial));
        AccumulateFields { iterator, function, initial, total: Field::empty() }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(item) = self.initial.take().map_or_else(|| self.iterator.next_or_stop(), |first| Ok(Some(first)))?
        else {
            return Ok(None);
        };
        let total = match (self.total.get(), &self.function) {
            (None, _) => item,
            (Some(total), None) => total.binary(BinaryOp::Add, &item)?,
            (Some(total), Some(function)) => function.call(&[&total, &item])?,
        };
        self.total.set(total.clone());
        Ok(Some(total))
    }
}
