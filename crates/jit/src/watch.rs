//! What units take as constant, so that a change can invalidate them.

use std::rc::{Rc, Weak};

use krait_object::prelude::*;
use rustc_hash::FxHashMap;

use crate::unit::Unit;

/// A class or a name that has broken this many assumptions is not trusted again.
const CLASS_CHANGES: u32 = 4;
const NAME_CHANGES: u32 = 1;

#[derive(Default)]
struct Subject {
    dependents: Vec<Weak<Unit>>,
    changes: u32,
}

impl Subject {
    fn add(&mut self, unit: &Rc<Unit>) {
        self.dependents
            .retain(|dependent| dependent.strong_count() > 0 && !std::ptr::eq(dependent.as_ptr(), Rc::as_ptr(unit)));
        self.dependents.push(Rc::downgrade(unit));
    }

    fn changed(&mut self, affected: &mut Vec<Rc<Unit>>) {
        let before = affected.len();
        affected.extend(self.dependents.drain(..).filter_map(|dependent| dependent.upgrade()));
        self.changes += u32::from(affected.len() > before);
    }
}

/// A dictionary is known by its address until it is cleared, and a name by its hash: taking one name for another only
/// costs a recompilation.
#[derive(Default)]
pub struct Watchlist {
    classes: FxHashMap<u64, Subject>,
    dicts: FxHashMap<usize, FxHashMap<isize, Subject>>,
}

impl Watchlist {
    /// False if the class cannot be relied on to stay as it is.
    pub fn watch_class(&mut self, class: &Type, unit: &Rc<Unit>) -> bool {
        let subject = self.classes.entry(class.serial()).or_default();
        let is_stable = subject.changes < CLASS_CHANGES && class.watch();
        if is_stable {
            subject.add(unit);
        }
        is_stable
    }

    /// False if the entry, or its absence, cannot be relied on.
    pub fn watch_name(&mut self, dict: &Dict, name: &Str, unit: &Rc<Unit>) -> bool {
        dict.watch(true);
        let subject = self.dicts.entry(dict.id()).or_default().entry(name.content_hash()).or_default();
        let is_stable = subject.changes < NAME_CHANGES && dict.has_only_names();
        if is_stable {
            subject.add(unit);
        }
        is_stable
    }

    /// The units that relied on the class.
    pub fn class_changed(&mut self, class: &Type) -> Vec<Rc<Unit>> {
        let mut affected = Vec::new();
        self.classes.get_mut(&class.serial()).into_iter().for_each(|subject| subject.changed(&mut affected));
        if self.classes.len() == self.classes.capacity() {
            // Most of these have been freed. Any that has not will earn its distrust again.
            self.classes.retain(|_, subject| !subject.dependents.is_empty());
        }
        affected
    }

    /// The units that relied on one key of the dictionary, or on any.
    pub fn dict_changed(&mut self, dict: &Dict, key: Option<&Object>) -> Vec<Rc<Unit>> {
        let mut affected = Vec::new();
        match key.and_then(Object::downcast_exact::<Str>) {
            Some(name) => {
                let subject = self.dicts.get_mut(&dict.id()).and_then(|names| names.get_mut(&name.content_hash()));
                subject.into_iter().for_each(|subject| subject.changed(&mut affected));
            }
            None => {
                self.dicts
                    .remove(&dict.id())
                    .into_iter()
                    .flatten()
                    .for_each(|(_, mut subject)| subject.changed(&mut affected));
                dict.watch(false);
            }
        }
        affected
    }
}
