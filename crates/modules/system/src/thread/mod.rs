//! `_thread`: the primitives under `threading`.

mod handle;
mod local;
mod lock;
pub mod waiting;

use krait_object::prelude::*;
use krait_object::runtime::thread;
use krait_object::types::struct_sequence::StructSequence;
use krait_vm::{report, state};

use crate::call::{os_error, succeed};
use crate::path::OsText;
use crate::sys::threads;
pub use handle::after_fork_in_child;

pub const MODULE: NativeModule =
    NativeModule { name: "_thread", doc: "Threads and locks, at their lowest level.", init };

const LONGEST_NAME: usize = 15;

static HOOK_ARGUMENTS: StructSequence = StructSequence::new(
    c"_thread._ExceptHookArgs",
    c"The exception that ended a thread, and that thread.",
    &["exc_type", "exc_value", "exc_traceback", "thread"],
);

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    module.add_functions(handle::Functions::FUNCTIONS)?;
    for (alias, name) in [("start_new", "start_new_thread"), ("allocate", "allocate_lock"), ("exit_thread", "exit")] {
        module.add(alias, module.getattr(&Str::interned(name))?)?;
    }
    module.add_class::<handle::ThreadHandle>()?;
    module.add_class::<local::Local>()?;
    module.add_class::<lock::Lock>()?;
    module.add_class::<lock::RLock>()?;
    module.add("LockType", lock::Lock::BUILTIN)?;
    module.add("error", exc::RuntimeError)?;
    module.add("_ExceptHookArgs", HOOK_ARGUMENTS.class()?)?;
    module.add("TIMEOUT_MAX", (i64::MAX / crate::timeout::SECOND) as f64)?;
    module.add("_NAME_MAXLEN", LONGEST_NAME)
}

/// The kernel's id for a Python thread. Asking the C library about a thread that has ended would read freed memory.
pub fn native_id_of(ident: u64) -> PyResult<u64> {
    let mut found = None;
    thread::for_each(|thread| found = found.or((thread.ident.get() == ident).then(|| thread.native_id.get())));
    found.ok_or_else(|| os_error(libc::ESRCH, None))
}

fn print_failure(file: &Object, exception: &Object, thread: &Object) -> PyResult<()> {
    let name = thread.getattr_opt(name!("name"))?.unwrap_or_else(|| Functions::get_ident().into_py());
    let heading = Str::concat([name!("Exception in thread "), &*name.str()?, name!(":\n")])?;
    file.call_method(name!("write"), &[&heading])?;
    let printed = import("traceback").and_then(|traceback| {
        traceback.getattr(name!("print_exception"))?.call_with_keywords(&[exception], &[(name!("file"), file)])
    });
    if printed.ignoring_errors().is_none() {
        report::display(exception);
    }
    file.call_method(name!("flush"), &[]).map(drop)
}

#[pyfunctions]
impl Functions {
    /// Return a new lock.
    fn allocate_lock() -> Ref<lock::Lock> {
        lock::Lock::unlocked()
    }

    /// End this thread, by raising SystemExit.
    fn exit() -> PyResult<()> {
        Err(exc::SystemExit.raise(&[]))
    }

    /// Act as if a signal had reached the main thread.
    #[sig(signum=2, /)]
    fn interrupt_main(signum: i32) -> PyResult<()> {
        crate::signal::simulate(signum)
    }

    /// Return a number that no other living thread has.
    fn get_ident() -> u64 {
        thread::current().ident.get()
    }

    /// Return the kernel's number for this thread.
    fn get_native_id() -> u64 {
        thread::current().native_id.get()
    }

    fn _get_main_thread_ident() -> Option<u64> {
        let mut main = None;
        thread::for_each(|thread| main = main.or(Some(thread.ident.get())));
        main
    }

    fn _is_main_interpreter() -> bool {
        true
    }

    /// Return whether daemon threads may be started.
    fn daemon_threads_allowed() -> bool {
        true
    }

    /// Name this thread for the system's tools.
    #[sig(name)]
    fn set_name(name: &Str) -> PyResult<()> {
        let printable = name.chars().map(|code| char::from_u32(code).unwrap_or('?'));
        let name: String = printable.take_while(|&character| character != '\0').collect();
        succeed(threads::set_name(OsText::new(name)?.text()))
    }

    fn _get_name() -> Ref<Str> {
        Str::from_os(&threads::name())
    }

    /// Print the exception that ended a thread.
    fn _excepthook(args: &Object) -> PyResult<()> {
        let is_right = args.class().is(HOOK_ARGUMENTS.class()?);
        let Some(&[class, exception, _, thread]) = args.downcast().filter(|_| is_right).map(Tuple::as_slice) else {
            raise!(TypeError, "_thread.excepthook argument type must be ExceptHookArgs");
        };
        if class.downcast::<Type>().is_some_and(|class| class.is_subtype(exc::SystemExit.get())) {
            return Ok(());
        }
        let file = match state::sys_attribute(name!("stderr")).filter(|file| !file.is_none()) {
            Some(file) => file,
            None if thread.is_none() => return Ok(()),
            None => thread.getattr(name!("_stderr"))?,
        };
        if file.is_none() { Ok(()) } else { print_failure(&file, exception, thread) }
    }
}
