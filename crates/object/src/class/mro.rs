//! A class's ancestry: whose layout it extends, its method resolution order, and changing either.

use super::{Type, flags, slots};
use crate::{Obj, Object, PyClass, PyResult, Ref, Tuple};

impl Type {
    /// The nearest base, or the type itself, that adds something to the layout.
    fn solid_base(&self) -> Ref<Type> {
        let mut class = self.to_ref();
        while let Some(base) = class.base().filter(|base| class.has_sizes_of(base)) {
            class = base;
        }
        class
    }

    fn has_sizes_of(&self, other: &Type) -> bool {
        self.basic_size() == other.basic_size() && self.item_size() == other.item_size()
    }

    /// The C3 linearisation of the bases, after the class itself.
    pub(super) fn linearize(&self) -> PyResult<Vec<Obj>> {
        let bases = self.bases();
        let mut orders = Vec::new();
        for (index, base) in bases.iter().filter_map(Object::downcast::<Type>).enumerate() {
            let Some(order) = base.mro.get() else {
                raise!(TypeError, "Cannot extend an incomplete type '{}'", base.full_name());
            };
            if bases.as_slice()[..index].iter().any(|earlier| earlier.is(base)) {
                raise!(TypeError, "duplicate base class {}", base.name());
            }
            orders.push(order);
        }
        let mut merged = vec![self.to_obj()];
        if let [only] = &orders[..] {
            merged.extend(only.to_vec());
            return Ok(merged);
        }
        let mut remaining: Vec<&[&Object]> = orders.iter().chain([&bases]).map(|order| order.as_slice()).collect();
        loop {
            remaining.retain(|order| !order.is_empty());
            let is_free = |head: &&Object| !remaining.iter().any(|order| order[1..].iter().any(|later| later.is(head)));
            let Some(next) = remaining.iter().map(|order| order[0]).find(is_free) else {
                return if remaining.is_empty() { Ok(merged) } else { Err(inconsistent(&remaining)) };
            };
            merged.push(next.to_obj());
            remaining.iter_mut().filter(|order| order[0].is(next)).for_each(|order| *order = &order[1..]);
        }
    }

    /// Compute and store the order, through the metaclass's `mro` if it may have its own.
    pub(super) fn update_mro(&self) -> PyResult<()> {
        if self.is_exactly::<Type>() {
            self.modified();
            self.mro.set(Tuple::collect(self.linearize()?));
            return Ok(());
        }
        let before = self.mro.get();
        let order = self.call_special(name!("mro"), &[])?.to_tuple()?;
        if order.is_empty() {
            raise!(TypeError, "type MRO must not be empty");
        }
        let solid = self.solid_base();
        for entry in order.iter() {
            let Some(class) = entry.downcast::<Type>() else {
                raise!(TypeError, "mro() returned a non-class ('{}')", entry.type_name());
            };
            if !solid.extends(&class.solid_base()) {
                raise!(TypeError, "mro() returned base with unsuitable layout ('{}')", class.full_name());
            }
        }
        // If `mro` assigned `__bases__`, the order computed in there is the newer one.
        if before.map_or(!self.mro.is_set(), |before| self.mro.holds(&before)) {
            let bases = self.bases();
            let bases = || bases.iter().filter_map(Object::downcast::<Type>);
            let mut ancestors = order.iter().filter_map(Object::downcast::<Type>);
            if !ancestors.all(|class| class.is(self) || bases().any(|base| base.is_subtype(class))) {
                self.forgo_versions();
            }
            self.modified();
            self.mro.set(order);
        }
        Ok(())
    }

    /// `self.__bases__ = bases`.
    pub(super) fn replace_bases(&self, bases: &Tuple) -> PyResult<()> {
        let name = self.full_name();
        if bases.is_empty() {
            raise!(TypeError, "can only assign non-empty tuple to {name}.__bases__, not ()");
        }
        for entry in bases.iter() {
            let Some(base) = entry.downcast::<Type>() else {
                raise!(TypeError, "{name}.__bases__ must be tuple of classes, not '{}'", entry.type_name());
            };
            if base.is_subtype(self) || base.extends(self) {
                raise!(TypeError, "a __bases__ item causes an inheritance cycle");
            }
        }
        let base = best_base(bases)?;
        if let Some(old) = self.base() {
            old.check_interchangeable(&base, "__bases__")?;
        }
        let swap = |bases, base| {
            self.modified();
            self.register_with_bases(false);
            let old = (self.bases.replace(bases), self.base.replace(base));
            self.register_with_bases(true);
            old
        };
        let (old_bases, old_base) = swap(Some(bases.to_ref()), Some(base));
        let mut reordered = Vec::new();
        let outcome = self.reorder_hierarchy(&mut reordered);
        if outcome.is_err() {
            for (class, order) in reordered.iter().rev() {
                class.modified();
                class.mro.set(order.clone());
            }
            if self.bases.holds(bases) {
                swap(old_bases, old_base);
            }
        }
        reordered.iter().for_each(|(class, _)| class.refresh_all_slots());
        outcome
    }

    /// Recompute the order here and below, recording each class's old one.
    fn reorder_hierarchy(&self, reordered: &mut Vec<(Ref<Type>, Option<Ref<Tuple>>)>) -> PyResult<()> {
        crate::runtime::thread::check_stack("")?;
        reordered.push((self.to_ref(), self.mro.get()));
        self.update_mro()?;
        self.subclasses().iter().try_for_each(|subclass| subclass.reorder_hierarchy(reordered))
    }

    /// Refuse unless an instance of this type can become one of `other` as it lies.
    pub(super) fn check_interchangeable(&self, other: &Type, attribute: &str) -> PyResult<()> {
        let (old, new) = (self.full_name(), other.full_name());
        if self.has_flag(flags::HAVE_GC) != other.has_flag(flags::HAVE_GC) {
            raise!(TypeError, "{attribute} assignment: '{new}' deallocator differs from '{old}'");
        }
        let (own, others) = (self.solid_base(), other.solid_base());
        let slot_names = |class: &Type| class.heap().and_then(|heap| heap.slot_names.get());
        let adds_the_same = || match (slot_names(&own), slot_names(&others), own.base(), others.base()) {
            (Some(names), Some(other_names), Some(base), Some(other_base)) => {
                Ok(base.solid_base().is(&other_base.solid_base()) && names.equals(&other_names)?)
            }
            _ => Ok(false),
        };
        let layout_flags = flags::LAYOUT | flags::INLINE_VALUES;
        let is_alike = self.flags() & layout_flags == other.flags() & layout_flags
            && self.native_base().shares_slot(slots::DEALLOC, other.native_base());
        if !(is_alike && (own.is(&others) || adds_the_same()?)) {
            raise!(TypeError, "{attribute} assignment: '{new}' object layout differs from '{old}'");
        }
        Ok(())
    }
}

#[cold]
fn inconsistent(remaining: &[&[&Object]]) -> crate::Raised {
    let mut names: Vec<String> = Vec::new();
    for name in remaining.iter().filter_map(|order| Some(order[0].downcast::<Type>()?.name().to_string())) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    error!(TypeError, "Cannot create a consistent method resolution order (MRO) for bases {}", names.join(", "))
}

/// The base whose layout includes that of all the others.
pub(super) fn best_base(bases: &Tuple) -> PyResult<Ref<Type>> {
    let mut best: Option<(&Type, Ref<Type>)> = None;
    for entry in bases.iter() {
        let Some(base) = entry.downcast::<Type>() else { raise!(TypeError, "bases must be types") };
        if !base.has_flag(flags::BASETYPE) {
            raise!(TypeError, "type '{}' is not an acceptable base type", base.full_name());
        }
        let solid = base.solid_base();
        match &best {
            Some((_, winner)) if winner.extends(&solid) => {}
            Some((_, winner)) if !solid.extends(winner) => {
                raise!(TypeError, "multiple bases have instance lay-out conflict")
            }
            _ => best = Some((base, solid)),
        }
    }
    Ok(best.map_or(Object::type_object(), |(base, _)| base).to_ref())
}
