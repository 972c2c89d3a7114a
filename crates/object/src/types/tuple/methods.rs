//! The methods of `tuple`.

use super::TupleIterator;
use crate::prelude::*;
use crate::runtime::thread::check_stack;
use crate::types::generic_alias::alias;
use crate::types::sequence::{self, Limit, Subscript};
use crate::types::slice::{Selection, position};

/// xxHash's round function over the hashes of some items. Programs see its values in the order of sets.
pub struct ItemHasher(u64);

impl ItemHasher {
    const PRIMES: [u64; 3] = [11_400_714_785_074_694_791, 14_029_467_366_897_019_727, 2_870_177_450_012_600_261];

    #[inline(always)]
    pub fn over(items: &[&Object]) -> PyResult<ItemHasher> {
        let [first, second, mut state] = Self::PRIMES;
        for item in items {
            let hash = match item.as_small_int() {
                Some(small) if small != -1 => small as u64,
                _ => check_stack("").and_then(|()| item.hash())? as u64,
            };
            state = state.wrapping_add(hash.wrapping_mul(second)).rotate_left(31).wrapping_mul(first);
        }
        Ok(ItemHasher(state))
    }

    #[inline(always)]
    pub fn with_length(self, length: usize) -> ItemHasher {
        ItemHasher(self.0.wrapping_add(length as u64 ^ Self::PRIMES[2] ^ 3_527_539))
    }

    #[inline(always)]
    pub fn finish(self) -> isize {
        if self.0 == u64::MAX { 1_546_275_796 } else { self.0 as isize }
    }
}

impl Tuple {
    /// The selected items, as a plain `tuple`.
    pub fn select(&self, selection: Selection) -> Ref<Tuple> {
        match selection.contiguous() {
            Some(range) if range.len() == self.len() && self.is_exactly::<Tuple>() => self.to_ref(),
            Some(range) => Tuple::from_slice(&self.as_slice()[range]),
            None => Tuple::collect(selection.indices().map(|index| self.as_slice()[index])),
        }
    }

    #[inline]
    fn item_at(&self, index: Option<usize>) -> PyResult<Obj> {
        let item = index.and_then(|index| self.get(index));
        item.map(Object::to_obj).ok_or_else(|| error!(IndexError, "tuple index out of range"))
    }
}

#[pymethods]
impl Tuple {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Tuple>> {
        let items = args.for_new::<Tuple>(class, 0, 1)?.first().map_or(Ok(Tuple::empty()), |items| items.to_tuple())?;
        if Tuple::BUILTIN.is(class) { Ok(items) } else { Tuple::new_as(class, items.as_slice()) }
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        sequence::repr(self, "(", if self.len() == 1 { ",)" } else { ")" })
    }

    pub fn __hash__(&self) -> PyResult<isize> {
        // C may fill a subclass's instance from zeroed memory, so zero is not trusted either.
        if matches!(self.hash.get(), -1 | 0) {
            self.hash.set(ItemHasher::over(self.as_slice())?.with_length(self.len()).finish());
        }
        Ok(self.hash.get())
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        other.downcast().map_or(Ok(not_implemented().to_obj()), |other| sequence::compare(self, other, op))
    }

    fn __iter__(&self) -> Ref<TupleIterator> {
        TupleIterator::new(self.to_ref())
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        match Subscript::read(key, "tuple")? {
            Subscript::Index(index) => self.item_at(position(index, self.len())),
            Subscript::Slice(bounds) => Ok(self.select(bounds.select(self.len())).into_obj()),
        }
    }

    fn __item__(&self, index: isize) -> PyResult<Obj> {
        self.item_at(index.try_into().ok())
    }

    fn __contains__(&self, value: &Object) -> PyResult<bool> {
        sequence::contains(self, value)
    }

    fn __concat__(&self, other: &Object) -> PyResult<Ref<Tuple>> {
        let other = sequence::addend::<Tuple>(other)?;
        let length = self.len() + other.len();
        if let Some(whole) = [self, other].into_iter().find(|part| part.len() == length && part.is_exactly::<Tuple>()) {
            return Ok(whole.to_ref());
        }
        let mut items = self.iter().chain(other.iter());
        Tuple::build(length, |_| Ok(items.next().into_py()))
    }

    fn __repeat__(&self, count: isize) -> PyResult<Ref<Tuple>> {
        if count == 1 && self.is_exactly::<Tuple>() {
            return Ok(self.to_ref());
        }
        let mut items = self.iter().cycle();
        Tuple::build(sequence::repeated_length(self.len(), count)?, |_| Ok(items.next().into_py()))
    }

    /// Give the position of the first item that equals the value, or raise ValueError.
    fn index(&self, value: &Object, start: Option<Limit>, stop: Option<Limit>) -> PyResult<usize> {
        sequence::index(self, value, start, stop)
    }

    /// Give the number of items that equal the value.
    fn count(&self, value: &Object) -> PyResult<usize> {
        sequence::count(self, value)
    }

    fn __getnewargs__(&self) -> (Ref<Tuple>,) {
        (Tuple::from_slice(self.as_slice()),)
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
        alias(class, arguments)
    }
}
