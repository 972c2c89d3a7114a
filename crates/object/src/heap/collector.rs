//! The generational collector of reference cycles.
//!
//! It needs no roots. Subtracting the references that a generation's objects hold to each other from their counts
//! leaves the references from outside; whatever those do not reach is garbage. Allocation only *asks* for a
//! collection: it runs at the interpreter's next check, where every object is consistent.

use std::cell::Cell;
use std::ptr::null;

use super::cell::Global;
use super::lifecycle;
use super::reference::{Obj, Object, marks};
use crate::Tuple;
use crate::class::{flags, slots};
use crate::runtime::{error, pending};
use crate::types::weakref;

pub const GENERATIONS: usize = 3;
const DEFAULT_THRESHOLDS: [isize; GENERATIONS] = [2000, 10, 10];
/// How far the first threshold stretches while collections find almost nothing.
const MOST_PATIENCE: isize = 16;

/// An object's place on a circular list. `next` is null while it is untracked. During the search for garbage
/// `previous` holds the count of references from outside instead.
#[repr(C)]
pub struct Link {
    next: Cell<*const Link>,
    previous: Cell<*const Link>,
}

impl Link {
    const fn unlinked() -> Link {
        Link { next: Cell::new(null()), previous: Cell::new(null()) }
    }

    /// Only for an object that [`is_collectable`].
    #[inline(always)]
    fn of(object: &Object) -> &Link {
        // SAFETY: such an object is preceded by its link.
        unsafe { object.at_offset(-(size_of::<Link>() as isize)) }
    }

    fn reset(&self) {
        self.next.set(self);
        self.previous.set(self);
    }

    #[inline(always)]
    fn push(&self, link: &Link) {
        let last = self.previous.replace(link);
        link.previous.set(last);
        link.next.set(self);
        // SAFETY: the members of a list are live.
        unsafe { (*last).next.set(link) };
    }

    #[inline(always)]
    fn remove(&self) {
        let (next, previous) = (self.next.replace(null()), self.previous.get());
        // SAFETY: the members of a list are live.
        unsafe {
            (*previous).next.set(next);
            (*next).previous.set(previous);
        }
    }

    /// Move all of the list `other` to the end of this one.
    fn absorb(&self, other: &Link) {
        if other.first().is_none() {
            return;
        }
        let (first, last) = (other.next.get(), other.previous.get());
        // SAFETY: the members of a list are live.
        unsafe {
            (*self.previous.get()).next.set(first);
            (*first).previous.set(self.previous.replace(last));
            (*last).next.set(self);
        }
        other.reset();
    }

    fn first<'a>(&self) -> Option<&'a Object> {
        self.members().next()
    }

    /// The list must not change while this is in use.
    fn members<'a>(&self) -> impl Iterator<Item = &'a Object> {
        let mut link: *const Link = self;
        std::iter::from_fn(move || {
            // SAFETY: the members of a list are live, and each but the head precedes an object.
            unsafe {
                link = (*link).next.get();
                (!std::ptr::eq(link, self)).then(|| &*link.add(1).cast())
            }
        })
    }

    /// Move each object to `destination`, then let `act` run any code on it.
    fn drain_into(&self, destination: &Link, mut act: impl FnMut(&Object)) {
        while let Some(object) = self.first() {
            Link::of(object).remove();
            destination.push(Link::of(object));
            act(&object.to_obj());
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub collections: usize,
    pub collected: usize,
}

#[repr(C)]
pub struct Collector {
    /// The generations, youngest first, then the frozen objects.
    lists: [Link; GENERATIONS + 1],
    /// Allocations left before the next collection is due.
    allowance: Cell<isize>,
    granted: Cell<isize>,
    patience: Cell<isize>,
    /// For each older generation, the collections of the one below since its own last.
    ticks: [Cell<isize>; GENERATIONS],
    thresholds: Cell<[isize; GENERATIONS]>,
    /// The oldest generation's size after its last collection, and what has joined it since.
    old_survivors: Cell<usize>,
    promoted: Cell<usize>,
    enabled: Cell<bool>,
    running: Cell<bool>,
    is_exiting: Cell<bool>,
    statistics: Cell<[Statistics; GENERATIONS]>,
    observer: Cell<Option<&'static dyn Observer>>,
}

/// The `gc` module's part in a collection.
pub trait Observer {
    fn started(&self, generation: usize);
    /// Offered each piece of garbage before it is cleared; true spares it.
    fn saves(&self, garbage: &Object) -> bool;
    fn finished(&self, generation: usize, collected: usize);
}

pub static COLLECTOR: Global<Collector> = Global(Collector {
    lists: [const { Link::unlinked() }; GENERATIONS + 1],
    allowance: Cell::new(DEFAULT_THRESHOLDS[0]),
    granted: Cell::new(DEFAULT_THRESHOLDS[0]),
    patience: Cell::new(1),
    ticks: [const { Cell::new(0) }; GENERATIONS],
    thresholds: Cell::new(DEFAULT_THRESHOLDS),
    old_survivors: Cell::new(0),
    promoted: Cell::new(0),
    enabled: Cell::new(true),
    running: Cell::new(false),
    is_exiting: Cell::new(false),
    statistics: Cell::new([Statistics { collections: 0, collected: 0 }; GENERATIONS]),
    observer: Cell::new(None),
});

pub(super) fn boot() {
    COLLECTOR.lists.iter().for_each(Link::reset);
}

/// Whether the object has a link. Static objects have none, whatever their type.
#[inline]
pub fn is_collectable(object: &Object) -> bool {
    object.class().has_flag(flags::HAVE_GC) && !object.has_mark(marks::STATIC)
}

#[inline]
pub fn is_tracked(object: &Object) -> bool {
    is_collectable(object) && !Link::of(object).next.get().is_null()
}

pub fn is_finalized(object: &Object) -> bool {
    object.has_mark(marks::FINALIZED)
}

/// # Safety
/// The object must be complete, collectable and untracked.
#[inline(always)]
pub unsafe fn track_new(object: &Object) {
    COLLECTOR.lists[0].push(Link::of(object));
    COLLECTOR.allowance.update(|left| left - 1);
    if COLLECTOR.allowance.get() < 0 {
        COLLECTOR.request();
    }
}

pub fn track(object: &Object) {
    if is_collectable(object) && !is_tracked(object) {
        // SAFETY: just checked.
        unsafe { track_new(object) };
    }
}

pub fn untrack(object: &Object) {
    if is_collectable(object) {
        // SAFETY: just checked.
        unsafe { untrack_dying(object) };
    }
}

/// # Safety
/// The object must be collectable.
#[inline(always)]
pub unsafe fn untrack_dying(object: &Object) {
    let link = Link::of(object);
    if !link.next.get().is_null() {
        link.remove();
        COLLECTOR.allowance.update(|left| (left + 1).min(COLLECTOR.granted.get()));
    }
}

/// Whether the object is, or may later become, part of a cycle.
#[inline]
pub fn may_join_cycle(object: &Object) -> bool {
    object.class().has_flag(flags::HAVE_GC) && (!object.is_exactly::<Tuple>() || is_tracked(object))
}

/// Empty `list` into `survivors` and `garbage`, keeping the order; returns how many joined each.
fn partition(list: &Link, survivors: &Link, garbage: &Link) -> (usize, usize) {
    fn outside_references(object: &Object) -> &Cell<*const Link> {
        &Link::of(object).previous
    }
    let mut objects: Vec<&Object> = Vec::new();
    for object in list.members() {
        object.set_mark(marks::SUSPECT, true);
        outside_references(object).set(std::ptr::without_provenance(object.reference_count()));
        objects.push(object);
    }
    for object in &objects {
        object.for_each_referent(|referent| {
            if referent.has_mark(marks::SUSPECT) {
                outside_references(referent).update(|count| count.wrapping_byte_sub(1));
            }
        });
    }
    let mut reached: Vec<*const Object> = Vec::new();
    for &root in &objects {
        if root.has_mark(marks::SUSPECT) && !outside_references(root).get().is_null() {
            root.set_mark(marks::SUSPECT, false);
            reached.push(root);
        }
        while let Some(object) = reached.pop() {
            // SAFETY: nothing is freed during the search.
            unsafe { &*object }.for_each_referent(|referent| {
                if referent.has_mark(marks::SUSPECT) {
                    referent.set_mark(marks::SUSPECT, false);
                    reached.push(referent);
                }
            });
        }
    }
    list.reset();
    let (mut kept, mut dead) = (0, 0);
    for object in objects {
        if object.has_mark(marks::SUSPECT) {
            object.set_mark(marks::SUSPECT, false);
            garbage.push(Link::of(object));
            dead += 1;
        } else if object.downcast_exact::<Tuple>().is_some_and(Tuple::is_acyclic) {
            Link::of(object).next.set(null());
        } else {
            survivors.push(Link::of(object));
            kept += 1;
        }
    }
    (kept, dead)
}

/// Clear the weak references to garbage, so that nothing can revive it. One that is itself garbage loses its callback.
fn clear_weak_references(garbage: &Link) {
    garbage.members().for_each(weakref::disarm);
    let mut callbacks = Vec::new();
    garbage.members().for_each(|object| weakref::detach_references(object, &mut callbacks));
    weakref::run_callbacks(callbacks);
}

/// Move the garbage to `finalized`, running its finalisers. Native objects with attributes, such as files, go last and
/// newest first: other finalisers may still use them, and each layer of a file must flush before the one below closes.
fn run_finalizers(garbage: &Link, finalized: &Link) {
    let mut resources = Vec::new();
    garbage.drain_into(finalized, |object| {
        let class = object.class();
        if class.has_slot(slots::DEL) && class.dict_offset() != 0 && !class.has_flag(flags::HEAPTYPE) {
            resources.push(object.to_obj());
        } else {
            lifecycle::finalize(object);
        }
    });
    resources.into_iter().rev().for_each(|resource| lifecycle::finalize(&resource));
}

impl Collector {
    #[cold]
    fn request(&self) {
        if self.enabled.get() && self.thresholds.get()[0] > 0 && !self.running.get() {
            pending::request(pending::COLLECTION);
        }
    }

    /// Collect whichever generation is due. The oldest waits until it has grown by half, which keeps the total work
    /// in proportion to the heap.
    pub fn collect_due(&self) {
        let thresholds = self.thresholds.get();
        let is_due = |generation: usize| self.ticks[generation].get() > thresholds[generation];
        if !self.enabled.get() || self.allowance.get() >= 0 {
            return;
        }
        let has_grown = self.promoted.get() > self.old_survivors.get() / 2;
        let generation = if is_due(2) && has_grown { 2 } else { usize::from(is_due(1)) };
        let allocated = self.granted.get() as usize;
        let collected = self.collect(generation);
        // A program that chose its own thresholds gets exactly those.
        let is_wasted = collected < allocated / 8 && thresholds == DEFAULT_THRESHOLDS;
        self.patience.update(|patience| if is_wasted { (patience * 2).min(MOST_PATIENCE) } else { 1 });
        self.grant();
    }

    fn grant(&self) {
        self.granted.set(self.thresholds.get()[0].saturating_mul(self.patience.get()));
        self.allowance.set(self.granted.get());
    }

    /// Collect `generation` and the younger ones; returns how many objects were garbage.
    pub fn collect(&self, generation: usize) -> usize {
        if self.running.replace(true) {
            return 0;
        }
        let collected = error::set_aside(|| {
            self.observer.get().inspect(|observer| observer.started(generation));
            let collected = self.collect_unobserved(generation);
            let mut statistics = self.statistics.get();
            statistics[generation].collections += 1;
            statistics[generation].collected += collected;
            self.statistics.set(statistics);
            self.observer.get().inspect(|observer| observer.finished(generation, collected));
            collected
        });
        self.running.set(false);
        collected
    }

    fn collect_unobserved(&self, generation: usize) -> usize {
        let [examined, garbage, finalized] = &[const { Link::unlinked() }; 3];
        [examined, garbage, finalized].into_iter().for_each(Link::reset);
        for younger in (0..=generation).rev() {
            examined.absorb(&self.lists[younger]);
            self.ticks[younger].set(0);
        }
        self.ticks.get(generation + 1).inspect(|ticks| ticks.update(|ticks| ticks + 1));
        self.patience.set(if generation == GENERATIONS - 1 { 1 } else { self.patience.get() });
        self.grant();

        let older = &self.lists[(generation + 1).min(GENERATIONS - 1)];
        let (kept, mut dead) = partition(examined, older, garbage);
        match generation {
            0 => {}
            1 => self.promoted.update(|promoted| promoted + kept),
            _ => {
                self.promoted.set(0);
                self.old_survivors.set(kept);
            }
        }

        clear_weak_references(garbage);
        if garbage.members().any(|object| object.class().slot(slots::DEL).is_some() && !is_finalized(object)) {
            run_finalizers(garbage, finalized);
            // A finaliser may have stored garbage somewhere reachable, or made new weak references to it.
            let examined = finalized.members().count();
            dead -= (examined - partition(finalized, older, garbage).1).min(dead);
            garbage.members().for_each(|object| weakref::detach_references(object, &mut Vec::new()));
        }
        if self.is_exiting.get() {
            self.lists[GENERATIONS].absorb(garbage);
        }
        garbage.drain_into(older, |object| {
            let is_saved = self.observer.get().is_some_and(|observer| observer.saves(object));
            if let Some(clear) = object.class().slot(slots::CLEAR).filter(|_| !is_saved) {
                // SAFETY: the slot belongs to this object's type.
                unsafe { clear(object) };
            }
        });
        dead
    }

    /// Run the finalisers of all garbage, and leave its memory to the end of the process.
    pub fn finalize_garbage(&self) {
        self.is_exiting.set(true);
        self.collect(GENERATIONS - 1);
    }

    pub fn observe(&self, observer: &'static dyn Observer) {
        self.observer.set(Some(observer));
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled.get()
    }

    pub fn set_enabled(&self, enabled: bool) {
        self.enabled.set(enabled);
    }

    pub fn thresholds(&self) -> [isize; GENERATIONS] {
        self.thresholds.get()
    }

    pub fn set_thresholds(&self, thresholds: [isize; GENERATIONS]) {
        let allocated = self.counts()[0];
        self.thresholds.set(thresholds);
        self.patience.set(1);
        self.grant();
        self.allowance.update(|left| left - allocated);
    }

    /// What each threshold is compared with.
    pub fn counts(&self) -> [isize; GENERATIONS] {
        [self.granted.get() - self.allowance.get(), self.ticks[1].get(), self.ticks[2].get()]
    }

    pub fn statistics(&self) -> [Statistics; GENERATIONS] {
        self.statistics.get()
    }

    pub fn objects(&self, generation: usize) -> Vec<Obj> {
        self.lists[generation].members().filter(|object| object.reference_count() > 0).map(Object::to_obj).collect()
    }

    /// Exempt every tracked object from future collections.
    pub fn freeze(&self) {
        self.lists[..GENERATIONS].iter().for_each(|list| self.lists[GENERATIONS].absorb(list));
    }

    pub fn unfreeze(&self) {
        self.lists[GENERATIONS - 1].absorb(&self.lists[GENERATIONS]);
    }

    pub fn frozen_count(&self) -> usize {
        self.lists[GENERATIONS].members().count()
    }
}
