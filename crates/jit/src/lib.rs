//! The JIT: machine code for the parts of a program that are hot.
//!
//! Each *entry* of a program (its start, a loop, the place after a yield, a handler) counts its visits. When one is
//! hot, [`build`] turns the ops that can follow it into typed SSA ([`ir`]), speculating on what the interpreter has
//! seen, and the [`backend`] turns that into a [`unit`] of machine code, on another thread. When a guess proves wrong,
//! the code goes back to the interpreter ([`deoptimize`]), and is in time compiled again with fewer guesses.

mod backend;
mod build;
mod deoptimize;
mod helpers;
mod ir;
mod unit;
mod watch;

use std::cell::{Cell, LazyCell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use krait_object::prelude::*;
use krait_object::runtime::thread;
use krait_vm::program::{Kind, Op};
use krait_vm::{Code, Frame, tier};
use memmap2::Mmap;
use rustc_hash::FxHashMap;

use backend::Backend;
use backend::worker::Worker;
use unit::{Reason, Site, Unit};
use watch::Watchlist;

const HOT_CALLS: u32 = 2000;
const HOT_ITERATIONS: u32 = 2000;
/// The first run gives the profile.
const EAGER_VISITS: u32 = 2;
/// How often a first unit may leave at one site. Each later unit for the same entry may do so twice as often.
const TOLERANCE: u32 = 50;
/// The unit after this many for one entry guesses nothing, and so lasts.
const SPECULATIVE_UNITS: u32 = 10;

#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// Compile almost at once, and on the calling thread. For tests.
    pub is_eager: bool,
    /// Print each unit's SSA, and why it is given up, to standard error.
    pub is_verbose: bool,
}

/// Turn the JIT on, before any code runs. Nothing more happens until something is hot.
pub fn install(settings: Settings) {
    JIT.settings.set(settings);
    tier::install(&*JIT.0);
}

/// What the JIT keeps for one program.
#[derive(Default)]
struct History {
    /// Those that may be entered, or may still be running.
    units: Vec<Rc<Unit>>,
    /// For each op that is an entry, how many units it has had.
    attempts: FxHashMap<usize, u32>,
    /// For each op, how many units have been given up because it met something unexpected.
    failures: FxHashMap<usize, u32>,
}

impl History {
    /// The history of translated code.
    fn with<T>(code: &Code, act: impl FnOnce(&mut History) -> T) -> T {
        let mut kept = code.translated().machine_code.borrow_mut();
        act(kept
            .get_or_insert_with(|| Box::new(History::default()))
            .downcast_mut()
            .expect("only the JIT uses this field"))
    }
}

#[derive(Default)]
struct Jit {
    settings: Cell<Settings>,
    watchlist: RefCell<Watchlist>,
    /// For compiling on the calling thread.
    backend: RefCell<Option<Backend>>,
    worker: RefCell<Option<Worker>>,
    /// The units that the worker has, in order.
    in_progress: RefCell<VecDeque<Weak<Unit>>>,
    /// Code that has units which are no longer current.
    untidy: RefCell<Vec<Ref<Code>>>,
}

static JIT: Global<LazyCell<Jit>> = Global(LazyCell::new(Jit::default));

/// Call `act` on every frame of every thread, as they are, without revealing any.
fn for_each_frame(mut act: impl FnMut(&thread::ThreadState, &Frame)) {
    thread::for_each(|thread| Frame::linked_in(thread).for_each(|frame| act(thread, frame)));
}

impl Jit {
    fn log(&self, unit: &Unit, message: impl FnOnce() -> String) {
        if self.settings.get().is_verbose {
            // SAFETY: the code owns the unit, and the op is its own.
            let (code, op) = unsafe { (&*unit.code, &*unit.entry) };
            eprintln!(
                "jit: {} line {}: {}",
                code.qualified_name,
                code.location_at(code.translated().position_of(op)).line,
                message()
            );
        }
    }

    fn compile(&self, frame: &Frame, op: &Op) {
        let (code, is_eager) = (&frame.code, self.settings.get().is_eager);
        let index = code.translated().index_of(op);
        let attempt =
            History::with(code, |history| *history.attempts.entry(index).and_modify(|count| *count += 1).or_insert(0));
        let tolerance = if is_eager { 1 } else { TOLERANCE << attempt.min(SPECULATIVE_UNITS) };
        let (machine_code, tables) = Default::default();
        let unit =
            Rc::new(Unit { code: &**code, entry: op, machine_code, is_current: Cell::new(true), tolerance, tables });
        let Some(graph) = build::build(&unit, frame, attempt < SPECULATIVE_UNITS) else { return };
        self.log(&unit, || format!("compiled\n{graph}"));
        if cfg!(debug_assertions)
            && let Err(fault) = graph.verify()
        {
            panic!("{fault}\n{graph}");
        }
        History::with(code, |history| history.units.push(unit.clone()));
        if is_eager {
            let mut backend = self.backend.borrow_mut();
            *backend = backend.take().or_else(Backend::new);
            return self.start_using(&unit, backend.as_mut().and_then(|backend| backend.compile(&graph)));
        }
        let mut worker = self.worker.borrow_mut();
        *worker = worker.take().or_else(Worker::start);
        if worker.as_ref().is_some_and(|worker| worker.submit(graph)) {
            self.in_progress.borrow_mut().push_back(Rc::downgrade(&unit));
        }
    }

    /// Without machine code the entry just stays with the interpreter.
    fn start_using(&self, unit: &Unit, machine_code: Option<Mmap>) {
        if let Some(machine_code) = machine_code.filter(|_| unit.is_current.get()) {
            // SAFETY: the code owns the unit, and the op is its own.
            unsafe { &*unit.entry }.pointer.set(unit.machine_code.get_or_init(|| machine_code).as_ptr().cast());
        }
    }

    /// Let the entry get hot again. Frames that are running the unit go on.
    fn retire(&self, unit: &Unit) {
        if unit.is_current.replace(false) {
            // SAFETY: the code owns the unit, and the op is its own.
            let (code, op) = unsafe { (&*unit.code, &*unit.entry) };
            op.pointer.set(std::ptr::null());
            op.x.set(tier::Compiler::patience(self, op.kind).div_ceil(4).max(EAGER_VISITS));
            self.untidy.borrow_mut().extend((code.reference_count() > 0).then(|| code.to_ref()));
        }
    }

    /// Something that these units took as constant is about to change, so no frame may go on running them.
    fn invalidate(&self, units: Vec<Rc<Unit>>) {
        if units.is_empty() {
            return;
        }
        for unit in &units {
            self.log(unit, || "something that it relied on has changed".to_owned());
            self.retire(unit);
        }
        for_each_frame(|thread, frame| {
            if deoptimize::site_of(frame)
                .is_some_and(|site| units.iter().any(|unit| std::ptr::eq(Rc::as_ptr(unit), site.unit.as_ptr())))
            {
                deoptimize::reveal(thread, frame);
            }
        });
    }

    /// Machine code has left at this site.
    fn note_departure(&self, site: &Site) {
        let Some(unit) = site.unit.upgrade().filter(|unit| site.reason != Reason::Interpreted && unit.is_current.get())
        else {
            return;
        };
        site.departures.update(|count| count + 1);
        if site.departures.get() < unit.tolerance {
            return;
        }
        // If the frame of an inlined call keeps being wanted, the fault is with the op that made the call.
        let is_unwanted = matches!(site.reason, Reason::Call | Reason::Interlude);
        let (scope, op) = site
            .scope
            .parent
            .as_ref()
            .filter(|_| is_unwanted)
            .map_or((&site.scope, site.op), |caller| (caller, site.scope.call));
        // SAFETY: it is one of that scope's ops.
        let (code, op) = (scope.code(), unsafe { &*op });
        if !matches!(site.reason, Reason::NewPath(_)) {
            History::with(code, |history| *history.failures.entry(code.translated().index_of(op)).or_default() += 1);
        }
        let what =
            if matches!(site.reason, Reason::NewPath(_)) { "went a new way" } else { "met something unexpected" };
        self.log(&unit, || {
            format!(
                "{:?} in {} line {} {what}",
                op.kind,
                code.qualified_name,
                code.location_at(code.translated().position_of(op)).line
            )
        });
        self.retire(&unit);
    }

    /// Free the retired units of code that no frame is running. This may free objects, and so run any code.
    fn tidy(&self) {
        let mut untidy = self.untidy.take();
        if untidy.is_empty() {
            return;
        }
        let mut running = rustc_hash::FxHashSet::default();
        for_each_frame(|_, frame| _ = running.insert(frame.code.id()));
        untidy.sort_by_key(|code| code.id());
        untidy.dedup_by_key(|code| code.id());
        let (busy, idle): (Vec<_>, Vec<_>) = untidy.into_iter().partition(|code| running.contains(&code.id()));
        self.untidy.borrow_mut().extend(busy);
        let retired = |code: &Ref<Code>| {
            History::with(code, |history| {
                history.units.extract_if(.., |unit| !unit.is_current.get()).collect::<Vec<_>>()
            })
        };
        drop(idle.iter().map(retired).collect::<Vec<_>>());
    }
}

impl tier::Compiler for Jit {
    fn patience(&self, kind: Kind) -> u32 {
        match kind {
            _ if self.settings.get().is_eager => EAGER_VISITS,
            Kind::Loop => HOT_ITERATIONS,
            _ => HOT_CALLS,
        }
    }

    fn became_hot(&self, frame: &Frame, op: &Op) {
        op.x.set(u32::MAX);
        self.tidy();
        self.compile(frame, op);
    }

    fn install_finished(&self) {
        while let Some(machine_code) = self.worker.borrow().as_ref().and_then(|worker| worker.results.try_recv().ok()) {
            if let Some(unit) = self.in_progress.borrow_mut().pop_front().and_then(|unit| unit.upgrade()) {
                self.start_using(&unit, machine_code);
            }
        }
    }

    fn reveal(&self, frame: &Frame) {
        deoptimize::site_of(frame).filter(|site| site.scope.depth > 0).inspect(|site| self.note_departure(site));
        thread::for_each(|thread| {
            if Frame::linked_in(thread).any(|linked| std::ptr::eq(linked, frame)) {
                deoptimize::reveal(thread, frame);
            }
        });
    }

    fn type_changed(&self, class: &Type) {
        let affected = self.watchlist.borrow_mut().class_changed(class);
        self.invalidate(affected);
    }

    fn dict_changed(&self, dict: &Dict, key: Option<&Object>) {
        let affected = self.watchlist.borrow_mut().dict_changed(dict, key);
        self.invalidate(affected);
    }

    fn after_fork(&self) {
        // Its thread is gone, and may have held its channels' locks.
        std::mem::forget(self.worker.take());
        self.in_progress.take().iter().filter_map(Weak::upgrade).for_each(|unit| self.retire(&unit));
    }
}
