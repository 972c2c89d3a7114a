//! `product`, `permutations` and the two kinds of `combinations`: each steps a vector of indices in dictionary order.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::runtime::error::reserve;

pub fn add_to(module: &Module) -> PyResult<()> {
    module.add_class::<Product>()?;
    module.add_class::<Permutations>()?;
    module.add_class::<Combinations>()?;
    module.add_class::<CombinationsWithReplacement>()
}

iterate_over_themselves!(Product, Permutations, Combinations, CombinationsWithReplacement);

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Fresh,
    Running,
    Done,
}

#[derive(Trace)]
struct Indices {
    #[untraced]
    indices: Guarded<Vec<usize>>,
    stage: Cell<Stage>,
}

impl Indices {
    fn new(count: usize, index: fn(usize) -> usize, has_results: bool) -> PyResult<Indices> {
        let mut indices = Vec::new();
        reserve(&mut indices, count)?;
        indices.extend((0..count).map(index));
        let stage = Cell::new(if has_results { Stage::Fresh } else { Stage::Done });
        Ok(Indices { indices: Guarded::new(indices), stage })
    }

    /// `step` moves to the next indices, if there are any, and `select` makes the result for them.
    #[inline(always)]
    fn next(
        &self,
        step: impl FnOnce(&mut [usize]) -> Option<()>,
        select: impl FnOnce(&[usize]) -> Ref<Tuple>,
    ) -> PyResult<Option<Ref<Tuple>>> {
        let mut indices = self.indices.write()?;
        let has_next = match self.stage.get() {
            Stage::Fresh => true,
            Stage::Running => step(&mut indices).is_some(),
            Stage::Done => false,
        };
        self.stage.set(if has_next { Stage::Running } else { Stage::Done });
        Ok(has_next.then(|| select(&indices)))
    }
}

#[inline(always)]
fn pick(pool: &Tuple, indices: &[usize]) -> Ref<Tuple> {
    Tuple::collect(indices.iter().map(|&index| pool.as_slice()[index]))
}

fn result_length(r: isize) -> PyResult<usize> {
    r.try_into().map_err(|_| error!(ValueError, "r must be non-negative"))
}

/// The tuples that nested loops over the iterables would give.
#[pyclass(name = "itertools.product", doc, gc, subclassable)]
struct Product {
    pools: Vec<Ref<Tuple>>,
    indices: Indices,
}

#[pymethods(with = [iterator])]
impl Product {
    #[sig(*iterables, repeat=1)]
    fn __new__(class: &Type, iterables: &[&Object], repeat: isize) -> PyResult<Ref<Product>> {
        let repeat = usize::try_from(repeat).map_err(|_| error!(ValueError, "repeat argument cannot be negative"))?;
        let count = iterables.len().checked_mul(repeat).filter(|&count| count <= isize::MAX as usize / 8);
        let count = count.ok_or_else(|| error!(OverflowError, "repeat argument too large"))?;
        let distinct =
            iterables.iter().take(count).map(|iterable| iterable.to_tuple()).collect::<PyResult<Vec<_>>>()?;
        let indices = Indices::new(count, |_| 0, distinct.iter().all(|pool| !pool.is_empty()))?;
        let mut pools = Vec::new();
        reserve(&mut pools, count)?;
        pools.extend(distinct.iter().cycle().take(count).cloned());
        ProductFields { pools, indices }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Ref<Tuple>>> {
        let step = |indices: &mut [usize]| {
            indices.iter_mut().zip(&self.pools).rev().find_map(|(index, pool)| {
                *index = if *index + 1 < pool.len() { *index + 1 } else { 0 };
                (*index > 0).then_some(())
            })
        };
        let select = |indices: &[usize]| {
            Tuple::collect(indices.iter().zip(&self.pools).map(|(&index, pool)| pool.as_slice()[index]))
        };
        self.indices.next(step, select)
    }
}

/// Every ordering of `r` of the items.
#[pyclass(name = "itertools.permutations", doc, gc, subclassable)]
struct Permutations {
    pool: Ref<Tuple>,
    length: usize,
    /// Those in use, then the others in ascending order.
    indices: Indices,
}

#[pymethods(with = [iterator])]
impl Permutations {
    #[sig(iterable, r=None)]
    fn __new__(class: &Type, iterable: &Object, r: Option<&Object>) -> PyResult<Ref<Permutations>> {
        let pool = iterable.to_tuple()?;
        let length = match r {
            None => pool.len(),
            Some(r) if r.is_a::<Int>() => result_length(r.extract()?)?,
            Some(_) => raise!(TypeError, "Expected int as r"),
        };
        let indices = Indices::new(pool.len(), |index| index, length <= pool.len())?;
        PermutationsFields { pool, length, indices }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Ref<Tuple>>> {
        let step = |indices: &mut [usize]| {
            // Raise the last index that has a larger one after it; what follows each stays ascending.
            for position in (0..self.length).rev() {
                let rest = &mut indices[position..];
                let larger = 1 + rest[1..].partition_point(|&index| index < rest[0]);
                if larger < rest.len() {
                    rest.swap(0, larger);
                    return Some(());
                }
                rest.rotate_left(1);
            }
            None
        };
        self.indices.next(step, |indices| pick(&self.pool, &indices[..self.length]))
    }
}

/// Every choice of `r` of the items, each in their original order.
#[pyclass(name = "itertools.combinations", doc, gc, subclassable)]
struct Combinations {
    pool: Ref<Tuple>,
    indices: Indices,
}

#[pymethods(with = [iterator])]
impl Combinations {
    #[sig(iterable, r)]
    fn __new__(class: &Type, iterable: &Object, r: isize) -> PyResult<Ref<Combinations>> {
        let (pool, length) = (iterable.to_tuple()?, result_length(r)?);
        CombinationsFields { indices: Indices::new(length, |index| index, length <= pool.len())?, pool }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Ref<Tuple>>> {
        let step = |indices: &mut [usize]| {
            let slack = self.pool.len() - indices.len();
            let position = (0..indices.len()).rfind(|&position| indices[position] < position + slack)?;
            (indices[position] + 1..).zip(&mut indices[position..]).for_each(|(new, index)| *index = new);
            Some(())
        };
        self.indices.next(step, |indices| pick(&self.pool, indices))
    }
}

/// Every choice of `r` of the items, where an item may be chosen more than once.
#[pyclass(name = "itertools.combinations_with_replacement", doc, gc, subclassable)]
struct CombinationsWithReplacement {
    pool: Ref<Tuple>,
    indices: Indices,
}

#[pymethods(with = [iterator])]
impl CombinationsWithReplacement {
    #[sig(iterable, r)]
    fn __new__(class: &Type, iterable: &Object, r: isize) -> PyResult<Ref<Self>> {
        let (pool, length) = (iterable.to_tuple()?, result_length(r)?);
        let indices = Indices::new(length, |_| 0, length == 0 || !pool.is_empty())?;
        CombinationsWithReplacementFields { pool, indices }.alloc_as(class)
    }

    fn __next__(&self) -> PyResult<Option<Ref<Tuple>>> {
        let step = |indices: &mut [usize]| {
            let position = indices.iter().rposition(|&index| index + 1 < self.pool.len())?;
            let raised = indices[position] + 1;
            indices[position..].fill(raised);
            Some(())
        };
        self.indices.next(step, |indices| pick(&self.pool, indices))
    }
}
