//! `_queue`: an unbounded queue between threads.

use std::collections::VecDeque;
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::runtime::error::no_memory;
use krait_object::types::generic_alias;

use crate::call::ErrorClass;
use crate::thread::waiting::Sleepers;
use crate::timeout::{self, SECOND};

pub const MODULE: NativeModule = NativeModule {
    name: "_queue",
    doc: "The native part of the queue module.",
    init: |module| module.add_class::<SimpleQueue>().and_then(|()| module.add("Empty", EMPTY.get()?)),
};

static EMPTY: ErrorClass = ErrorClass::new("_queue.Empty", exc::Exception);

/// An unbounded first-in, first-out queue, which even a finaliser may use.
#[pyclass(name = "_queue.SimpleQueue", doc, weakref, subclassable)]
#[derive(Default)]
struct SimpleQueue {
    items: Guarded<VecDeque<Obj>>,
    #[untraced]
    takers: Sleepers,
}

impl SimpleQueue {
    fn is_ready(&self) -> bool {
        self.items.read().is_ok_and(|items| !items.is_empty())
    }
}

#[pymethods]
impl SimpleQueue {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<SimpleQueue>> {
        if SimpleQueue::BUILTIN.is(class) && !args.values().is_empty() {
            raise!(TypeError, "SimpleQueue() takes no arguments");
        }
        SimpleQueueFields::default().alloc_as(class)
    }

    /// Add an item. This never waits.
    #[sig(item, block=True, timeout=None)]
    fn put(&self, item: &Object, _block: bool, _timeout: Option<&Object>) -> PyResult<()> {
        self.put_nowait(item)
    }

    /// Add an item.
    #[sig(item)]
    fn put_nowait(&self, item: &Object) -> PyResult<()> {
        let mut items = self.items.write()?;
        items.try_reserve(1).map_err(|_| no_memory())?;
        items.push_back(item.to_obj());
        self.takers.wake(1);
        Ok(())
    }

    /// Remove and return the oldest item, waiting for one if need be.
    #[sig(block=True, timeout=None)]
    fn py_get(&self, block: bool, timeout: Option<&Object>) -> PyResult<Obj> {
        let timeout = match timeout.filter(|_| block).map(|timeout| timeout::duration(timeout, SECOND)).transpose()? {
            Some(None) => raise!(ValueError, "'timeout' must be a non-negative number"),
            Some(timeout) => timeout,
            None => (!block).then_some(Duration::ZERO),
        };
        if !self.is_ready() {
            // A taker that a signal handler stops passes on the wake-up that it may have had.
            self.takers.wait_until(timeout, || self.is_ready()).inspect_err(|_| _ = self.takers.wake(1))?;
        }
        self.get_nowait()
    }

    /// Remove and return the oldest item, or raise Empty.
    fn get_nowait(&self) -> PyResult<Obj> {
        let item = self.items.write()?.pop_front();
        item.ok_or_else(|| EMPTY.raise(&[]))
    }

    /// Return whether there is no item.
    fn empty(&self) -> bool {
        !self.is_ready()
    }

    /// Return the number of items.
    fn qsize(&self) -> PyResult<usize> {
        Ok(self.items.read()?.len())
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
        generic_alias::alias(class, arguments)
    }
}
