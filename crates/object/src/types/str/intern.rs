//! Interning: one string object for each name, so that names compare by address.

use std::cell::{Cell, RefCell};

use hashbrown::HashTable;

use super::{hash_bytes, state};
use crate::prelude::*;

/// The table does not own its strings: each removes itself when freed.
static INTERNED: Global<RefCell<HashTable<*const Str>>> = Global(RefCell::new(HashTable::new()));

fn find(hash: isize, is_wanted: impl Fn(&Str) -> bool) -> Option<Ref<Str>> {
    // SAFETY: the strings in the table are live.
    INTERNED.borrow().find(hash as u64, |&text| is_wanted(unsafe { &*text })).map(|&text| unsafe { &*text }.to_ref())
}

fn insert(text: Ref<Str>) -> Ref<Str> {
    text.state.update(|state| state | state::INTERNED);
    // SAFETY: the strings in the table are live.
    let hash_of = |&text: &*const Str| unsafe { &*text }.content_hash() as u64;
    INTERNED.borrow_mut().insert_unique(text.content_hash() as u64, &raw const *text, hash_of);
    text
}

#[inline(never)]
pub(super) fn forget(text: &Str) {
    if let Ok(entry) = INTERNED.borrow_mut().find_entry(text.content_hash() as u64, |&other| std::ptr::eq(other, text))
    {
        entry.remove();
    }
}

impl Str {
    pub fn interned(text: &str) -> Ref<Str> {
        if text.len() < 2 || !text.is_ascii() {
            return Str::new(text).intern();
        }
        let hash = hash_bytes(text.as_bytes());
        find(hash, |candidate| candidate == text).unwrap_or_else(|| {
            let text = Str::new(text);
            text.hash.set(hash);
            insert(text)
        })
    }

    #[inline(always)]
    pub fn is_interned(&self) -> bool {
        self.state.get() & 3 != 0
    }
}

impl Ref<Str> {
    /// The interned string with this text. An instance of a subclass stays as it is.
    #[inline]
    pub fn intern(self) -> Ref<Str> {
        if self.is_interned() || !self.is_exactly::<Str>() {
            return self;
        }
        find(self.content_hash(), |candidate| *candidate == *self).unwrap_or_else(|| insert(self))
    }
}

/// A string constant of the runtime. See [`name!`].
pub struct Name {
    text: &'static str,
    interned: Global<Cell<Option<&'static Str>>>,
}

impl Name {
    pub const fn new(text: &'static str) -> Name {
        Name { text, interned: Global(Cell::new(None)) }
    }

    pub fn text(&self) -> &'static str {
        self.text
    }

    #[inline(always)]
    pub fn get(&self) -> &'static Str {
        self.interned.get().unwrap_or_else(|| self.make())
    }

    #[cold]
    #[inline(never)]
    fn make(&self) -> &'static Str {
        let text = Str::interned(self.text).leak();
        text.make_immortal();
        self.interned.set(Some(text));
        text
    }
}
