//! Signalling and awaiting other processes, and reading their statuses.

use krait_object::prelude::*;
use krait_object::runtime::hooks;
use krait_object::types::struct_sequence::StructSequence;
use libc::rusage;

use crate::arguments::{Id, Unsigned};
use crate::call::{audit, blocking, check, succeed};
use crate::resource::usage_record;
use crate::sys::signals::{self, Details};
use crate::sys::{Zeroed, process};

pub static WAITID_RESULT: StructSequence = StructSequence::new(
    c"posix.waitid_result",
    c"How a child has changed.",
    &["si_pid", "si_uid", "si_signo", "si_status", "si_code"],
);

#[pyfunctions]
impl Functions {
    /// Send a signal to a process.
    fn kill(pid: i32, signal: i32) -> PyResult<()> {
        audit("os.kill", (pid, signal))?;
        check(signals::kill(pid, signal))?;
        hooks::check_signals()
    }

    /// Send a signal to a group of processes.
    fn killpg(pgid: i32, signal: i32) -> PyResult<()> {
        audit("os.killpg", (pgid, signal))?;
        succeed(signals::killpg(pgid, signal))
    }

    /// Return a descriptor that refers to a process.
    #[sig(pid, flags=_)]
    fn pidfd_open(pid: i32, flags: Option<Unsigned<u32>>) -> PyResult<i64> {
        check(process::pidfd_open(pid, flags.map_or(0, |flags| flags.0)))
    }

    /// Wait for any child, and return its id and status.
    fn wait() -> PyResult<(i32, i32)> {
        Functions::waitpid(-1, 0)
    }

    /// Wait for a child, and return its id and status.
    fn waitpid(pid: i32, options: i32) -> PyResult<(i32, i32)> {
        let mut status = 0;
        Ok((blocking(|| process::wait4(pid, &mut status, options, None))?, status))
    }

    /// Wait for any child, and return its id, its status and what it used.
    #[sig(options)]
    fn wait3(options: i32) -> PyResult<(i32, i32, Ref<Tuple>)> {
        Functions::wait4(-1, options)
    }

    /// Wait for a child, and return its id, its status and what it used.
    #[sig(pid, options)]
    fn wait4(pid: i32, options: i32) -> PyResult<(i32, i32, Ref<Tuple>)> {
        let (mut status, mut usage) = (0, rusage::zeroed());
        let child = blocking(|| process::wait4(pid, &mut status, options, Some(&mut usage)))?;
        Ok((child, status, usage_record(&usage)?))
    }

    /// Wait for a child to change, and return how it has.
    fn waitid(idtype: i32, id: i32, options: i32) -> PyResult<Option<Ref<Tuple>>> {
        let mut details = Details::default();
        blocking(|| process::wait_for_child(idtype, id, options, &mut details))?;
        let Details { process, user, signal, status, code, .. } = details;
        let values = (process, Id::<false>(user), signal, status, code).into_py().to_tuple()?;
        (process != 0).then(|| WAITID_RESULT.make(values.to_vec())).transpose()
    }

    /// Return a child's exit code, or minus the signal that ended it.
    #[sig(status)]
    fn waitstatus_to_exitcode(status: i32) -> PyResult<i32> {
        match status {
            _ if libc::WIFEXITED(status) => Ok(libc::WEXITSTATUS(status)),
            _ if libc::WIFSIGNALED(status) => Ok(-libc::WTERMSIG(status)),
            _ if libc::WIFSTOPPED(status) => {
                raise!(ValueError, "process stopped by delivery of signal {}", libc::WSTOPSIG(status))
            }
            _ => raise!(ValueError, "unknown wait status: {status}"),
        }
    }

    /// Return whether the child dumped core.
    #[sig(status)]
    fn WCOREDUMP(status: i32) -> bool {
        libc::WCOREDUMP(status)
    }

    /// Return whether the child was continued.
    #[sig(status)]
    fn WIFCONTINUED(status: i32) -> bool {
        libc::WIFCONTINUED(status)
    }

    /// Return whether the child was stopped.
    #[sig(status)]
    fn WIFSTOPPED(status: i32) -> bool {
        libc::WIFSTOPPED(status)
    }

    /// Return whether a signal ended the child.
    #[sig(status)]
    fn WIFSIGNALED(status: i32) -> bool {
        libc::WIFSIGNALED(status)
    }

    /// Return whether the child exited by itself.
    #[sig(status)]
    fn WIFEXITED(status: i32) -> bool {
        libc::WIFEXITED(status)
    }

    /// Return the child's exit code.
    #[sig(status)]
    fn WEXITSTATUS(status: i32) -> i32 {
        libc::WEXITSTATUS(status)
    }

    /// Return the signal that ended the child.
    #[sig(status)]
    fn WTERMSIG(status: i32) -> i32 {
        libc::WTERMSIG(status)
    }

    /// Return the signal that stopped the child.
    #[sig(status)]
    fn WSTOPSIG(status: i32) -> i32 {
        libc::WSTOPSIG(status)
    }
}
