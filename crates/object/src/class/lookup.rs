//! Finding a name along a type's method resolution order, and the versions that let anyone cache the answer.
//!
//! A non-zero version names one state of one type and all its ancestors, and is never reused. A type has one only
//! while all of its bases have, so that a change can stop at the first subclass that has none.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Type, flags};
use crate::runtime::hooks::hooks;
use crate::{Field, Global, Obj, Object, PyClass, Str};

const CACHE_SIZE: usize = 1 << 12;
/// A class that keeps changing stops getting versions, so that it cannot use them all up.
const MOST_VERSIONS: u16 = 50_000;

struct Answer {
    version: Cell<u32>,
    name: Field<Str>,
    /// Borrowed from a type's dictionary for as long as the version holds.
    value: Cell<*const Object>,
}

// SAFETY: zeros are an entry for version zero, which matches no look-up.
static CACHE: Global<[Answer; CACHE_SIZE]> = Global(unsafe { std::mem::zeroed() });
static LAST_VERSION: Global<Cell<u32>> = Global(Cell::new(0));
/// The type that each current version belongs to. A type loses its version before it is freed.
static VERSIONED: Global<RefCell<FxHashMap<u32, *const Type>>> =
    Global(RefCell::new(FxHashMap::with_hasher(FxBuildHasher)));

#[inline(always)]
fn cache_entry(version: u32, name: &Str) -> &'static Answer {
    &CACHE[(version as usize ^ (name.id() >> 4)) % CACHE_SIZE]
}

impl Type {
    /// The class attribute `name`, not bound.
    #[inline]
    pub fn lookup(&self, name: &Str) -> Option<Obj> {
        // SAFETY: owned at once.
        unsafe { self.lookup_borrowed(name) }.map(Object::to_obj)
    }

    /// # Safety
    /// The result is valid until a class is modified.
    #[inline]
    pub unsafe fn lookup_borrowed<'a>(&self, name: &Str) -> Option<&'a Object> {
        let version = self.version.get();
        let entry = cache_entry(version, name);
        let is_hit = entry.version.get() == version && entry.name.holds(name);
        // SAFETY: the caller's promise.
        unsafe { if is_hit { entry.value.get() } else { self.search(name) }.as_ref() }
    }

    #[inline(never)]
    fn search(&self, name: &Str) -> *const Object {
        let mro = self.mro();
        let mut classes = mro.iter().filter_map(Object::downcast::<Type>);
        // Making a built-in type's dictionary, or comparing odd keys, may change the version, so it is read after.
        let found = classes.find_map(|class| class.dict().get_str(name));
        let value = found.as_ref().map_or(std::ptr::null(), |value| value.as_ptr().cast_const());
        if name.is_exactly::<Str>()
            && self.mro.holds(&mro)
            && let Some(version) = self.ensure_version()
        {
            let entry = cache_entry(version, name);
            entry.version.set(version);
            entry.value.set(value);
            entry.name.set(name.to_ref());
        }
        if found.is_some_and(|value| value.reference_count() == 1) { std::ptr::null() } else { value }
    }

    /// The current version, which is zero if there is none.
    #[inline(always)]
    pub fn version(&self) -> u32 {
        self.version.get()
    }

    /// The type that has this version now.
    pub fn with_version(version: u32) -> Option<crate::Ref<Type>> {
        // SAFETY: see the table.
        let class = unsafe { &**VERSIONED.borrow().get(&version)? };
        (class.reference_count() > 0).then(|| class.to_ref())
    }

    /// The current version, assigning one if need be; `None` if the type cannot have one.
    pub fn ensure_version(&self) -> Option<u32> {
        if self.version.get() == 0 {
            if self.versions_used.get() >= MOST_VERSIONS || crate::runtime::thread::stack_is_exhausted() {
                return None;
            }
            for base in self.bases().iter().filter_map(Object::downcast::<Type>) {
                base.ensure_version()?;
            }
            LAST_VERSION.set(LAST_VERSION.get().checked_add(1)?);
            self.version.set(LAST_VERSION.get());
            VERSIONED.borrow_mut().insert(LAST_VERSION.get(), self);
            self.versions_used.update(|used| used + 1);
        }
        Some(self.version.get())
    }

    /// For a type whose order holds a class that it does not derive from, and whose changes it would not hear of.
    pub(super) fn forgo_versions(&self) {
        self.modified();
        self.versions_used.set(MOST_VERSIONS);
    }

    /// Ask for the `type_changed` hook at the next change; false if the type cannot be watched.
    pub fn watch(&self) -> bool {
        self.watched.set(self.ensure_version().is_some());
        self.watched.get()
    }

    /// Invalidate whatever has been cached about this type and its subclasses.
    pub fn modified(&self) {
        fn invalidate(class: &Type, affected: &mut Vec<crate::Ref<Type>>) {
            if class.version.get() != 0 {
                VERSIONED.borrow_mut().remove(&class.version.take());
                affected.extend(class.subclasses());
                if class.watched.take() {
                    (hooks().type_changed)(class);
                }
            }
        }
        let mut affected = Vec::new();
        invalidate(self, &mut affected);
        while let Some(class) = affected.pop() {
            invalidate(&class, &mut affected);
        }
    }

    /// Make this class and those below it match sequence or mapping patterns, as `abc` does on `register`.
    pub fn set_collection_flag(&self, flag: u64) {
        let mut affected = vec![self.to_ref()];
        while let Some(class) = affected.pop() {
            if !class.has_flag(flags::IMMUTABLETYPE) && class.flags() & flags::COLLECTION != flag {
                class.modified();
                class.set_flag(flags::COLLECTION, false);
                class.set_flag(flag & flags::COLLECTION, true);
                affected.extend(class.subclasses());
            }
        }
    }

    /// Forbid changes to a class that a native module has finished making.
    pub fn freeze(&self) {
        self.set_flag(flags::IMMUTABLETYPE, true);
    }

    /// Forbid subclasses of a class that a native module has made.
    pub fn seal(&self) {
        self.set_flag(flags::BASETYPE, false);
    }
}
