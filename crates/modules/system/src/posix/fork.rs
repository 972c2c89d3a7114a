//! `fork`, and what must happen around it.

use krait_object::prelude::*;
use krait_object::runtime::{gil, hooks, thread};

use crate::call::{Status, audit, os_error};
use crate::sys::{files, process};

static BEFORE: Global<Field<List>> = Global(Field::empty());
static IN_CHILD: Global<Field<List>> = Global(Field::empty());
static IN_PARENT: Global<Field<List>> = Global(Field::empty());

fn registered(list: &Field<List>) -> Vec<Obj> {
    list.get().map_or_else(Vec::new, |list| list.items().collect())
}

fn run(callbacks: impl IntoIterator<Item = Obj>) {
    for callback in callbacks {
        if let Err(raised) = callback.call(&[]) {
            raised.report(|| Ok(format!("Exception ignored in atfork callback {}", callback.repr()?)));
        }
    }
}

fn forget_other_threads() {
    // Their thread-local objects are dropped last, once this is a sound interpreter again.
    let mut orphans = Vec::new();
    thread::for_each(|other| orphans.extend((!std::ptr::eq(other, thread::current())).then(|| other.dict.take())));
    gil::after_fork_in_child();
    krait_vm::tier::compiler().inspect(|compiler| compiler.after_fork());
    crate::thread::after_fork_in_child();
    crate::signal::forget_arrivals();
}

/// Call `fork`, or a function like it, with the registered callbacks around it.
pub fn with_callbacks(fork: impl FnOnce() -> i32) -> PyResult<i32> {
    let imports = import("_imp")?;
    run(registered(&BEFORE).into_iter().rev());
    imports.call_method(name!("acquire_lock"), &[])?;
    let outcome = fork().or_errno();
    if outcome == Ok(0) {
        forget_other_threads();
    }
    imports.call_method(name!("release_lock"), &[])?;
    run(registered(if outcome == Ok(0) { &IN_CHILD } else { &IN_PARENT }));
    outcome.map_err(|code| os_error(code, None))
}

fn fork_and_warn(function: &str, fork: impl FnOnce() -> i32) -> PyResult<i32> {
    if gil::is_finalizing() {
        raise!(PythonFinalizationError, "can't fork at interpreter shutdown");
    }
    audit(&format!("os.{function}"), ())?;
    let (child, mut threads) = (with_callbacks(fork)?, 0);
    thread::for_each(|_| threads += 1);
    if threads > 1 && child != 0 {
        let this = process::getpid();
        let message = format!(
            "This process (pid={this}) is multi-threaded, use of {function}() may lead to deadlocks in the child."
        );
        // The child exists, so the program must learn its id whatever the warning filters say.
        hooks::warn(exc::DeprecationWarning, &message).ignoring_errors();
    }
    Ok(child)
}

#[pyfunctions]
impl Functions {
    /// Copy this process; return 0 in the copy, and its id in the original.
    fn fork() -> PyResult<i32> {
        fork_and_warn("fork", || process::fork())
    }

    /// As fork, with the child on a new terminal; also return that terminal's other end.
    fn forkpty() -> PyResult<(i32, i32)> {
        let mut master = -1;
        let child = fork_and_warn("forkpty", || process::fork_with_terminal(&mut master))?;
        if child != 0 {
            files::set_inheritable(master, false);
        }
        Ok((child, master))
    }

    /// Have functions called around each fork.
    #[sig(*, before=_, after_in_child=_, after_in_parent=_)]
    fn register_at_fork(before: Option<&Object>, child: Option<&Object>, parent: Option<&Object>) -> PyResult<()> {
        let all = [
            ("before", before, &BEFORE),
            ("after_in_child", child, &IN_CHILD),
            ("after_in_parent", parent, &IN_PARENT),
        ];
        let given: Vec<_> =
            all.into_iter().filter_map(|(name, callback, list)| Some((name, callback?, list))).collect();
        if given.is_empty() {
            raise!(TypeError, "At least one argument is required.");
        }
        if let Some((name, callback, _)) = given.iter().find(|(_, callback, _)| !callback.is_callable()) {
            raise!(TypeError, "'{name}' must be callable, not {}", callback.type_name());
        }
        given.into_iter().try_for_each(|(_, callback, list)| list.get_or_init(List::new).push(callback))
    }
}
