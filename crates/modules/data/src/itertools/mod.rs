//! `itertools`.

mod combinatoric;
mod grouping;
mod selecting;
mod sources;
mod tee;

use krait_object::prelude::*;

pub const MODULE: NativeModule = NativeModule { name: "itertools", doc: "Building blocks for iterators.", init };

fn init(module: &Module) -> PyResult<()> {
    combinatoric::add_to(module)?;
    grouping::add_to(module)?;
    selecting::add_to(module)?;
    sources::add_to(module)?;
    tee::add_to(module)
}

/// An iterator for each iterable.
fn iterators(iterables: &[&Object]) -> PyResult<Ref<Tuple>> {
    Tuple::build(iterables.len(), |index| iterables[index].iterator())
}

/// The next item of an iterator that is let go of at its end, or at an error.
#[inline]
fn next_or_release(iterator: &Field) -> PyResult<Option<Obj>> {
    let item = iterator.get().map_or(Ok(None), |iterator| iterator.next_item());
    if !matches!(item, Ok(Some(_))) {
        iterator.clear();
    }
    item
}
