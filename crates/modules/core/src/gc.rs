//! `gc`.

use std::cell::Cell;

use krait_object::heap::collector::{self, COLLECTOR, GENERATIONS, Observer};
use krait_object::prelude::*;
use krait_vm::report::write_stderr;

pub const MODULE: NativeModule = NativeModule { name: "gc", doc: "Control the collector of reference cycles.", init };

const DEBUG_STATS: i32 = 1;
const DEBUG_COLLECTABLE: i32 = 2;
const DEBUG_UNCOLLECTABLE: i32 = 4;
const DEBUG_SAVEALL: i32 = 32;

struct Settings {
    debug: Cell<i32>,
    garbage: Field<List>,
    callbacks: Field<List>,
}

static SETTINGS: Global<Settings> =
    Global(Settings { debug: Cell::new(0), garbage: Field::empty(), callbacks: Field::empty() });

fn init(module: &Module) -> PyResult<()> {
    COLLECTOR.observe(&SETTINGS.0);
    module.add("garbage", SETTINGS.garbage.get_or_init(List::new))?;
    module.add("callbacks", SETTINGS.callbacks.get_or_init(List::new))?;
    module.add("DEBUG_STATS", DEBUG_STATS)?;
    module.add("DEBUG_COLLECTABLE", DEBUG_COLLECTABLE)?;
    module.add("DEBUG_UNCOLLECTABLE", DEBUG_UNCOLLECTABLE)?;
    module.add("DEBUG_SAVEALL", DEBUG_SAVEALL)?;
    module.add("DEBUG_LEAK", DEBUG_COLLECTABLE | DEBUG_UNCOLLECTABLE | DEBUG_SAVEALL)?;
    module.add_functions(Functions::FUNCTIONS)
}

/// Every finaliser can run, so nothing is ever uncollectable.
fn counts(first: (&str, usize), collected: usize) -> PyResult<Ref<Dict>> {
    let dict = Dict::new();
    [first, ("collected", collected), ("uncollectable", 0)]
        .into_iter()
        .try_for_each(|(name, count)| dict.set_str(name, count))?;
    Ok(dict)
}

impl Settings {
    fn announce(&self, phase: &Str, generation: usize, collected: usize) {
        for callback in self.callbacks.get().iter().flat_map(|callbacks| callbacks.items()) {
            if let Err(raised) =
                counts(("generation", generation), collected).and_then(|info| callback.call(&[phase, &info]))
            {
                raised.report(|| Ok(format!("Exception ignored while calling GC callback {}", callback.repr()?)));
            }
        }
    }

    fn log(&self, flag: i32, message: impl FnOnce() -> String) {
        if self.debug.get() & flag != 0 {
            write_stderr(&format!("gc: {}\n", message()));
        }
    }
}

impl Observer for Settings {
    fn started(&self, generation: usize) {
        self.announce(name!("start"), generation, 0);
        self.log(DEBUG_STATS, || format!("collecting generation {generation}..."));
    }

    fn saves(&self, garbage: &Object) -> bool {
        self.log(DEBUG_COLLECTABLE, || format!("collectable <{} {:#x}>", garbage.type_name(), garbage.id()));
        let saved = self.garbage.get().filter(|_| self.debug.get() & DEBUG_SAVEALL != 0);
        saved.and_then(|saved| saved.push(garbage).ignoring_errors()).is_some()
    }

    fn finished(&self, generation: usize, collected: usize) {
        self.log(DEBUG_STATS, || format!("done, {collected} unreachable, 0 uncollectable"));
        self.announce(name!("stop"), generation, collected);
    }
}

fn all_objects() -> impl Iterator<Item = Obj> {
    (0..GENERATIONS).flat_map(|generation| COLLECTOR.objects(generation))
}

#[pyfunctions]
impl Functions {
    /// Turn automatic collection on.
    fn enable() {
        COLLECTOR.set_enabled(true);
    }

    /// Turn automatic collection off.
    fn disable() {
        COLLECTOR.set_enabled(false);
    }

    /// Tell whether automatic collection is on.
    fn isenabled() -> bool {
        COLLECTOR.is_enabled()
    }

    /// Collect a generation and the younger ones, and count the objects that were garbage.
    #[sig(generation = 2)]
    fn collect(generation: i32) -> PyResult<usize> {
        let generation = usize::try_from(generation).ok().filter(|&generation| generation < GENERATIONS);
        Ok(COLLECTOR.collect(generation.ok_or_else(|| error!(ValueError, "invalid generation"))?))
    }

    /// Set the debugging flags.
    fn set_debug(flags: i32) {
        SETTINGS.debug.set(flags);
    }

    /// Give the debugging flags.
    fn get_debug() -> i32 {
        SETTINGS.debug.get()
    }

    /// Give the count at which each generation is collected.
    fn get_threshold() -> Ref<Tuple> {
        Tuple::collect(COLLECTOR.thresholds())
    }

    /// Set the count at which each generation is collected. Zero for the first turns collection off.
    fn set_threshold(threshold0: i32, threshold1: Option<i32>, threshold2: Option<i32>) {
        let (old, new) = (COLLECTOR.thresholds(), [Some(threshold0), threshold1, threshold2]);
        COLLECTOR.set_thresholds(std::array::from_fn(|index| new[index].map_or(old[index], |new| new as isize)));
    }

    /// Give each generation's count.
    fn get_count() -> Ref<Tuple> {
        Tuple::collect(COLLECTOR.counts())
    }

    /// Give what each generation's collections have done.
    fn get_stats() -> PyResult<Vec<Ref<Dict>>> {
        COLLECTOR.statistics().iter().map(|done| counts(("collections", done.collections), done.collected)).collect()
    }

    /// List the tracked objects, of all generations or of one.
    #[sig(generation = None)]
    fn get_objects(generation: Option<isize>) -> PyResult<Vec<Obj>> {
        match generation {
            None | Some(-1) => Ok(all_objects().collect()),
            Some(..0) => raise!(ValueError, "generation parameter cannot be negative"),
            Some(generation) if (generation as usize) < GENERATIONS => Ok(COLLECTOR.objects(generation as usize)),
            Some(_) => raise!(
                ValueError,
                "generation parameter must be less than the number of available generations ({GENERATIONS})"
            ),
        }
    }

    /// List the objects that these refer to.
    #[sig(*objs)]
    fn get_referents(objects: &[&Object]) -> Vec<Obj> {
        objects.iter().flat_map(|object| object.referents()).collect()
    }

    /// List the tracked objects that refer to any of these.
    #[sig(*objs)]
    fn get_referrers(objects: &[&Object]) -> Vec<Obj> {
        let is_wanted = |referent: &Obj| objects.iter().any(|object| object.is(referent));
        all_objects().filter(|candidate| candidate.referents().iter().any(is_wanted)).collect()
    }

    /// Tell whether the collector tracks an object.
    fn is_tracked(obj: &Object) -> bool {
        collector::is_tracked(obj)
    }

    /// Tell whether an object's finaliser has run.
    fn is_finalized(obj: &Object) -> bool {
        collector::is_finalized(obj)
    }

    /// Exempt every tracked object from later collections.
    fn freeze() {
        COLLECTOR.freeze();
    }

    /// Put the frozen objects back in the oldest generation.
    fn unfreeze() {
        COLLECTOR.unfreeze();
    }

    /// Count the frozen objects.
    fn get_freeze_count() -> usize {
        COLLECTOR.frozen_count()
    }
}
