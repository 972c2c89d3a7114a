//! `tee`: iterators that share a source, through a chain of blocks that lives only as long as the slowest needs it.

use std::cell::Cell;

use krait_object::prelude::*;

const BLOCK_ITEMS: usize = 57;

pub fn add_to(module: &Module) -> PyResult<()> {
    module.add_class::<Tee>()?;
    module.add_class::<Block>()?;
    module.add_functions(Functions::FUNCTIONS)
}

iterate_over_themselves!(Tee);

#[pyclass(name = "itertools._tee_dataobject", gc)]
struct Block {
    source: Obj,
    items: Ref<List>,
    next: Field<Block>,
    is_reading: Cell<bool>,
}

#[pymethods]
impl Block {}

impl Block {
    fn new(source: Obj) -> Ref<Block> {
        BlockFields { source, items: List::new(), next: Field::empty(), is_reading: Cell::new(false) }.alloc()
    }

    fn read(&self) -> PyResult<Option<Obj>> {
        if self.is_reading.replace(true) {
            raise!(RuntimeError, "cannot re-enter the tee iterator");
        }
        let item = self.source.next_item();
        self.is_reading.set(false);
        item?.map(|item| self.items.push(&item).map(|()| item)).transpose()
    }
}

/// An iterator that can be copied.
#[pyclass(name = "itertools._tee", doc, weakref)]
struct Tee {
    block: Var<Block>,
    index: Cell<usize>,
}

#[pymethods(with = [iterator])]
impl Tee {
    fn __new__(_class: &Type, iterable: &Object) -> PyResult<Ref<Tee>> {
        Ok(match iterable.iterator()?.downcast_into::<Tee>() {
            Ok(tee) => tee.__copy__(),
            Err(source) => TeeFields { block: Var::new(Block::new(source)), index: Cell::new(0) }.alloc(),
        })
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        if self.index.get() >= BLOCK_ITEMS {
            let full = self.block.get();
            self.index.set(0);
            self.block.set(full.next.get_or_init(|| Block::new(full.source.clone())));
        }
        let block = self.block.get();
        let item = block.items.get(self.index.get()).map_or_else(|| block.read(), |item| Ok(Some(item)))?;
        Ok(item.inspect(|_| self.index.update(|index| index + 1)))
    }

    /// Give an independent iterator at the same place.
    fn __copy__(&self) -> Ref<Tee> {
        TeeFields { block: Var::new(self.block.get()), index: self.index.clone() }.alloc()
    }
}

#[pyfunctions]
impl Functions {
    /// Give `n` independent iterators over the iterable.
    #[sig(iterable, n=2, /)]
    fn tee(iterable: &Object, n: isize) -> PyResult<Ref<Tuple>> {
        match usize::try_from(n).map_err(|_| error!(ValueError, "n must be >= 0"))? {
            0 => Ok(Tuple::empty()),
            n => {
                let first = Tee::__new__(Tee::type_object(), iterable)?;
                Tuple::build(n, |_| Ok(first.__copy__().into_obj()))
            }
        }
    }
}
