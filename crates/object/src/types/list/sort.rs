//! Sorting a list.
//!
//! Keys that are all ints, all floats or all strings have a total order that no program can watch being consulted, so
//! they are unboxed and left to the standard library. Any others go to [`merge`].

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::merge;
use crate::prelude::*;
use crate::runtime::error::{no_memory, reserve};
use crate::types::sequence::{plain_order, text_order};

/// Each item beside its key.
type Entries<'a, K> = SmallVec<[(K, &'a Object); 16]>;

/// `left < right`, with no call for the commonest keys.
#[inline]
pub fn is_less(left: &Object, right: &Object) -> PyResult<bool> {
    if let Some(order) = plain_order(left, right) {
        return Ok(order.is_lt());
    }
    let (Some(left), Some(right)) = (left.downcast_exact::<Tuple>(), right.downcast_exact::<Tuple>()) else {
        return left.compare(right, CompareOp::Lt)?.is_true();
    };
    for (first, second) in left.iter().zip(right.iter()).filter(|(first, second)| !first.is(second)) {
        match plain_order(first, second) {
            Some(Ordering::Equal) => {}
            Some(order) => return Ok(order.is_lt()),
            None if first.satisfies(CompareOp::Eq, second)? => {}
            None => return first.satisfies(CompareOp::Lt, second),
        }
    }
    Ok(left.len() < right.len())
}

/// A number that orders as the float does; `None` for a NaN.
fn float_rank(value: f64) -> Option<i64> {
    let magnitude = value.abs().to_bits() as i64;
    (!value.is_nan()).then_some(if value < 0.0 { -magnitude } else { magnitude })
}

/// A number from the first characters, which orders two strings whenever theirs differ.
fn text_rank(text: &Str) -> u64 {
    let mut bytes = [0; 8];
    for (index, code) in text.chars().take(8).enumerate() {
        if code >= 0xff {
            bytes[index..].fill(0xff);
            break;
        }
        bytes[index] = code as u8;
    }
    u64::from_be_bytes(bytes)
}

/// A list that no Python code can reach, with the key of each item.
struct Job<'a> {
    list: &'a List,
    keys: Option<&'a [&'a Object]>,
    descending: bool,
}

impl<'a> Job<'a> {
    /// Sort with `arrange`, if `unbox` accepts every key.
    fn attempt<K>(
        &self,
        unbox: impl Fn(&'a Object) -> Option<K>,
        arrange: impl FnOnce(&mut [(K, &'a Object)]) -> PyResult<()>,
    ) -> PyResult<bool> {
        // SAFETY: only the last step changes the list, and it keeps the same items.
        let items = unsafe { self.list.as_slice() };
        let keys = self.keys.unwrap_or(items);
        if keys.first().is_none_or(|key| unbox(key).is_none()) {
            return Ok(false);
        }
        let mut entries = Entries::new();
        entries.try_reserve_exact(items.len()).map_err(|_| no_memory())?;
        entries.extend(keys.iter().zip(items).map_while(|(key, item)| Some((unbox(key)?, *item))));
        if entries.len() < items.len() {
            return Ok(false);
        }
        // Reversing before and after keeps equal items in their order.
        if self.descending {
            entries.reverse();
        }
        arrange(&mut entries)?;
        if self.descending {
            entries.reverse();
        }
        let storage = self.list.items.get().cast::<&Object>();
        // SAFETY: the entries are a permutation of the items, so every count stays right.
        entries.iter().enumerate().for_each(|(index, (_, item))| unsafe { storage.add(index).write(item) });
        Ok(true)
    }

    fn run(&self) -> PyResult<()> {
        let by_rank = |entries: &mut [(i64, &'a Object)]| {
            entries.sort_by_key(|entry| entry.0);
            Ok(())
        };
        let by_text = |entries: &mut [((u64, &'a Str), &'a Object)]| {
            entries.sort_by(|(left, _), (right, _)| left.0.cmp(&right.0).then_with(|| text_order(left.1, right.1)));
            Ok(())
        };
        let is_sorted = self.attempt(|key| key.downcast_exact::<Int>()?.to_primitive(), by_rank)?
            || self.attempt(|key| float_rank(key.downcast_exact::<Float>()?.value()), by_rank)?
            || self.attempt(|key| key.downcast_exact::<Str>().map(|text| (text_rank(text), text)), by_text)?;
        if !is_sorted {
            self.attempt(Some, |entries| merge::sort(entries, &|left, right| is_less(left.0, right.0)))?;
        }
        Ok(())
    }
}

fn sort_hidden(list: &List, key: Option<&Object>, descending: bool) -> PyResult<()> {
    let Some(key) = key else { return Job { list, keys: None, descending }.run() };
    let mut keys = Vec::new();
    reserve(&mut keys, list.len())?;
    for item in list.items() {
        keys.push(key.call(&[&item])?);
    }
    Job { list, keys: Some(borrowed(&keys)), descending }.run()
}

impl List {
    /// Sort in place, stably. Meanwhile the list looks empty; after a failure it has its old order.
    pub fn sort(&self, key: Option<&Object>, descending: bool) -> PyResult<()> {
        let hidden = List::new();
        crate::heap::collector::untrack(&hidden);
        self.exchange(&hidden);
        let outcome = sort_hidden(&hidden, key, descending);
        self.exchange(&hidden);
        outcome?;
        if hidden.capacity.get() > 0 {
            raise!(ValueError, "list modified during sort");
        }
        Ok(())
    }
}
