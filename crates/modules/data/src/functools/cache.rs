//! The wrapper that `functools.lru_cache` makes.
//!
//! Hashing, comparing and calling may all come back into the cache. So a result is always reached through its key in
//! the dictionary, and the [`Ring`] only ever decides what to forget.

use std::cell::Cell;

use krait_object::prelude::*;
use smallvec::SmallVec;

/// A result in a bounded cache.
#[pyclass(name = "functools._lru_list_elem", gc)]
struct Entry {
    key: Obj,
    key_hash: isize,
    result: Obj,
    place: Cell<usize>,
}

#[pymethods]
impl Entry {}

#[derive(Trace)]
struct Link {
    entry: Ref<Entry>,
    older: usize,
    newer: usize,
}

/// The entries in order of use. The oldest follows the newest.
#[derive(Trace, Default)]
struct Ring {
    links: Vec<Link>,
    newest: usize,
}

impl Ring {
    /// Put a link that is not in the ring between the newest and the oldest.
    fn attach(&mut self, place: usize) {
        let (newest, oldest) = (self.newest, self.links[self.newest].newer);
        (self.links[place].older, self.links[place].newer) = (newest, oldest);
        (self.links[newest].newer, self.links[oldest].older, self.newest) = (place, place, place);
    }

    fn touch(&mut self, entry: &Entry) {
        let place = entry.place.get();
        if let Some(&Link { older, newer, .. }) = self.links.get(place).filter(|link| link.entry.is(entry))
            && place != self.newest
        {
            (self.links[older].newer, self.links[newer].older) = (newer, older);
            self.attach(place);
        }
    }

    /// Add an entry, in place of the oldest if there are `capacity` already; that one is returned.
    fn add(&mut self, entry: Ref<Entry>, capacity: usize) -> PyResult<Option<Ref<Entry>>> {
        let place = self.links.len();
        if place >= capacity {
            self.newest = self.links[self.newest].newer;
            entry.place.set(self.newest);
            return Ok(Some(std::mem::replace(&mut self.links[self.newest].entry, entry)));
        }
        krait_object::runtime::error::reserve(&mut self.links, 1)?;
        entry.place.set(place);
        self.links.push(Link { entry, older: place, newer: place });
        self.newest = self.newest.min(place);
        self.attach(place);
        Ok(None)
    }
}

/// A function that remembers its results: all of them, or the `maxsize` last used.
#[pyclass(name = "functools._lru_cache_wrapper", doc, dict, weakref)]
pub struct CachedFunction {
    function: Obj,
    capacity: Option<usize>,
    is_typed: bool,
    info_type: Obj,
    /// Stands between the positional arguments and the keywords in a key.
    separator: Obj,
    /// Results if there is no capacity, and otherwise entries.
    known: Ref<Dict>,
    ring: Guarded<Ring>,
    hits: Cell<usize>,
    misses: Cell<usize>,
}

impl CachedFunction {
    #[inline]
    fn key(&self, args: Args) -> Obj {
        match args.values() {
            _ if self.is_typed || args.has_keywords() => {}
            [only] if only.is_exactly::<Int>() || only.is_exactly::<Str>() => return only.to_obj(),
            all => return Tuple::from_slice(all).into_obj(),
        }
        let mut parts = SmallVec::<[&Object; 8]>::from_slice(args.positional());
        parts.extend(args.has_keywords().then_some(&*self.separator));
        parts.extend(args.keywords().flat_map(|(name, value)| [name.as_object(), value]));
        if self.is_typed {
            parts.extend(args.values().iter().map(|value| value.class().as_object()));
        }
        Tuple::from_slice(&parts).into_obj()
    }

    fn compute(&self, args: Args) -> PyResult<Obj> {
        self.misses.update(|misses| misses + 1);
        self.function.call_with(args)
    }

    fn remember(&self, key: Obj, key_hash: isize, result: &Object) -> PyResult<()> {
        let Some(capacity) = self.capacity else { return self.known.set_hashed(&key, key_hash, result) };
        if self.known.get_hashed(&key, key_hash)?.is_some() {
            return Ok(());
        }
        let entry = EntryFields { key, key_hash, result: result.to_obj(), place: Cell::new(0) }.alloc();
        let oldest = self.ring.write()?.add(entry.clone(), capacity)?;
        if let Some(oldest) = &oldest {
            self.known.remove_hashed(&oldest.key, oldest.key_hash)?;
        }
        self.known.set_hashed(&entry.key, key_hash, &entry)
    }
}

#[pymethods]
impl CachedFunction {
    #[sig(user_function, maxsize, typed, cache_info_type)]
    fn __new__(_class: &Type, function: Obj, maxsize: &Object, is_typed: bool, info_type: Obj) -> PyResult<Ref<Self>> {
        if !function.is_callable() {
            raise!(TypeError, "the first argument must be callable");
        }
        let capacity = match maxsize {
            _ if maxsize.is_none() => None,
            _ if maxsize.has_index() => Some(maxsize.to_isize(exc::OverflowError)?.max(0) as usize),
            _ => raise!(TypeError, "maxsize should be integer or None"),
        };
        let (separator, known) = (Object::BUILTIN.call(&[])?, Dict::new());
        let (ring, hits, misses) = Default::default();
        Ok(CachedFunctionFields { function, capacity, is_typed, info_type, separator, known, ring, hits, misses }
            .alloc())
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        if self.capacity == Some(0) {
            return self.compute(args);
        }
        let key = self.key(args);
        let hash = key.hash()?;
        let Some(found) = self.known.get_hashed(&key, hash)? else {
            let result = self.compute(args)?;
            return self.remember(key, hash, &result).map(|()| result);
        };
        self.hits.update(|hits| hits + 1);
        let Some(entry) = found.downcast::<Entry>() else { return Ok(found) };
        self.ring.write()?.touch(entry);
        Ok(entry.result.clone())
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> Obj {
        super::bind(self, instance)
    }

    /// Give the hits, the misses, the greatest size and the present size.
    fn cache_info(&self) -> PyResult<Obj> {
        let numbers = [Some(self.hits.get()), Some(self.misses.get()), self.capacity, Some(self.known.len())];
        self.info_type.call(borrowed(&numbers.map(IntoPy::into_py)))
    }

    /// Forget every result, and the statistics.
    fn cache_clear(&self) -> PyResult<()> {
        let _forgotten = std::mem::take(&mut *self.ring.write()?);
        self.hits.set(0);
        self.misses.set(0);
        self.known.clear();
        Ok(())
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        self.getattr(name!("__qualname__"))
    }

    fn __copy__(&self) -> Obj {
        self.to_obj()
    }

    fn __deepcopy__(&self, _memo: &Object) -> Obj {
        self.to_obj()
    }
}
