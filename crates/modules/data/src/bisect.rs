//! `_bisect`: binary search in a sorted sequence.

use krait_object::prelude::*;

pub const MODULE: NativeModule = NativeModule {
    name: "_bisect",
    doc: "Binary search in a sorted sequence.",
    init: |module| module.add_functions(Functions::FUNCTIONS),
};

struct Search<'a> {
    sequence: &'a Object,
    low: isize,
    high: Option<isize>,
    key: Option<&'a Object>,
    goes_after_equals: bool,
}

impl Search<'_> {
    fn key_of(&self, item: Obj) -> PyResult<Obj> {
        match self.key {
            Some(key) => key.call(&[&item]),
            None => Ok(item),
        }
    }

    #[inline]
    fn place_of(&self, wanted: &Object) -> PyResult<usize> {
        let mut low = usize::try_from(self.low).map_err(|_| error!(ValueError, "lo must be non-negative"))?;
        let mut high = match self.high {
            None | Some(-1) => self.sequence.length()?,
            Some(high) => high.max(0) as usize,
        };
        let list = self.sequence.downcast_exact::<List>();
        while low < high {
            let middle = low.midpoint(high);
            let item =
                list.and_then(|list| list.get(middle)).map_or_else(|| self.sequence.get_at(middle as isize), Ok)?;
            let item = self.key_of(item)?;
            let is_later = if self.goes_after_equals {
                !wanted.satisfies(CompareOp::Lt, &item)?
            } else {
                item.satisfies(CompareOp::Lt, wanted)?
            };
            (low, high) = if is_later { (middle + 1, high) } else { (low, middle) };
        }
        Ok(low)
    }

    fn insert(&self, item: Obj) -> PyResult<()> {
        let index = self.place_of(&*self.key_of(item.clone())?)?;
        match self.sequence.downcast_exact::<List>() {
            Some(list) => list.insert(index.min(list.len()), item),
            None => self.sequence.call_method(name!("insert"), &[&index.into_py(), &item]).map(drop),
        }
    }
}

#[pyfunctions]
impl Functions {
    /// Give the index at which x belongs, before any equal items.
    #[sig(a, x, lo = 0, hi = None, *, key = None)]
    fn bisect_left(
        sequence: &Object,
        x: &Object,
        low: isize,
        high: Option<isize>,
        key: Option<&Object>,
    ) -> PyResult<usize> {
        Search { sequence, low, high, key, goes_after_equals: false }.place_of(x)
    }

    /// Give the index at which x belongs, after any equal items.
    #[sig(a, x, lo = 0, hi = None, *, key = None)]
    fn bisect_right(
        sequence: &Object,
        x: &Object,
        low: isize,
        high: Option<isize>,
        key: Option<&Object>,
    ) -> PyResult<usize> {
        Search { sequence, low, high, key, goes_after_equals: true }.place_of(x)
    }

    /// Insert x in order, before any equal items.
    #[sig(a, x, lo = 0, hi = None, *, key = None)]
    fn insort_left(sequence: &Object, x: Obj, low: isize, high: Option<isize>, key: Option<&Object>) -> PyResult<()> {
        Search { sequence, low, high, key, goes_after_equals: false }.insert(x)
    }

    /// Insert x in order, after any equal items.
    #[sig(a, x, lo = 0, hi = None, *, key = None)]
    fn insort_right(sequence: &Object, x: Obj, low: isize, high: Option<isize>, key: Option<&Object>) -> PyResult<()> {
        Search { sequence, low, high, key, goes_after_equals: true }.insert(x)
    }
}
