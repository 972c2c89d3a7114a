//! The work that waits for a safe point: signals, other threads, the collector, finished machine code.

use std::cell::Cell;

use krait_object::heap::{collector::COLLECTOR, memory};
use krait_object::prelude::*;
use krait_object::runtime::{error, gil, pending, thread};

use crate::{operations, tier};

type SignalDispatcher = fn() -> PyResult<()>;

static SIGNAL_DISPATCHER: Global<Cell<Option<SignalDispatcher>>> = Global(Cell::new(None));

/// Name the function that runs the Python handlers of the signals that have arrived.
pub fn set_signal_dispatcher(dispatcher: SignalDispatcher) {
    SIGNAL_DISPATCHER.set(Some(dispatcher));
}

pub fn check_signals() -> PyResult<()> {
    SIGNAL_DISPATCHER.get().filter(|_| gil::claim_signals()).map_or(Ok(()), |dispatch| dispatch())
}

/// A signal that a native call brought on is handled before the next statement, as programs expect.
#[inline(always)]
pub fn after_native_call() -> PyResult<()> {
    if pending::any() { run() } else { Ok(()) }
}

#[cold]
#[inline(never)]
pub fn run() -> PyResult<()> {
    check_signals()?;
    if pending::claim(pending::MACHINE_CODE) {
        tier::compiler().inspect(|compiler| compiler.install_finished());
    }
    if pending::claim(pending::COLLECTION) {
        memory::replenish_reserve();
        COLLECTOR.collect_due();
    }
    if pending::claim(pending::LOCK_WANTED) {
        without_gil(|| ());
    }
    // The shortage may be over by now, as when it came while a failed computation was being freed.
    if pending::claim(pending::OUT_OF_MEMORY) && memory::is_short() {
        return Err(error::no_memory());
    }
    match thread::current().async_exception.take() {
        Some(exception) => Err(operations::raise_value(&exception, None)),
        None => {
            pending::claim(pending::ASYNC_EXCEPTION);
            Ok(())
        }
    }
}
