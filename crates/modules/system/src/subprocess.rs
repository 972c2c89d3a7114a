//! `_posixsubprocess`: everything between `fork` and `exec`, for `subprocess`.

use std::ffi::CString;
use std::io::Write;

use krait_object::prelude::*;
use krait_object::runtime::gil;
use libc::sigset_t;

use crate::arguments::{Gid, Uid, each};
use crate::call::{Status, blocking, check};
use crate::path::OsText;
use crate::posix::{fork, programs::c_strings};
use crate::sys::process::{self, TextArray};
use crate::sys::signals::{self, Action};
use crate::sys::{self, Text, Zeroed, files};

pub const MODULE: NativeModule = NativeModule {
    name: "_posixsubprocess",
    doc: "Starting a child process, for the subprocess module.",
    init: |module| module.add_functions(Functions::FUNCTIONS),
};

/// All that the child needs, prepared so that it never allocates.
struct Plan {
    candidates: Vec<CString>,
    arguments: TextArray,
    environment: Option<TextArray>,
    directory: Option<OsText>,
    /// What become the standard streams; -1 leaves one as it is.
    streams: [i32; 3],
    parent_ends: [i32; 4],
    report_to: i32,
    /// In ascending order.
    kept: Vec<i32>,
    closes_others: bool,
    restores_signals: bool,
    starts_session: bool,
    process_group: i32,
    umask: i32,
    groups: Option<Vec<u32>>,
    group: Option<Gid>,
    user: Option<Uid>,
}

impl Plan {
    fn connect_streams(&self) -> Result<(), i32> {
        for &fd in self.kept.iter().filter(|&&fd| fd != self.report_to) {
            files::set_inheritable(fd, true).or_errno()?;
        }
        for &fd in self.parent_ends.iter().filter(|&&fd| fd != -1) {
            files::close(fd).or_errno()?;
        }
        // A source below its target would be overwritten before its turn.
        let mut sources = self.streams;
        for (target, source) in (0..).zip(&mut sources) {
            if (0..target).contains(source) {
                *source = files::control(*source, libc::F_DUPFD_CLOEXEC, 3).or_errno()?;
            }
        }
        for (target, source) in (0..).zip(sources).filter(|&(_, source)| source != -1) {
            if source == target { files::set_inheritable(source, true) } else { files::dup2(source, target) }
                .or_errno()?;
        }
        Ok(())
    }

    fn take_identity(&self) -> Result<(), i32> {
        if self.umask >= 0 {
            files::umask(self.umask as u32);
        }
        if self.restores_signals {
            signals::set_action(libc::SIGPIPE, Action::Default);
            signals::set_action(libc::SIGXFSZ, Action::Default);
        }
        if self.starts_session {
            process::setsid().or_errno()?;
        }
        if self.process_group >= 0 {
            process::setpgid(0, self.process_group).or_errno()?;
        }
        self.groups.as_deref().map_or(0, process::setgroups).or_errno()?;
        self.group.map_or(0, |group| process::setregid(group.0, group.0)).or_errno()?;
        self.user.map_or(0, |user| process::setreuid(user.0, user.0)).or_errno().map(drop)
    }

    /// The reason why no candidate started: the first that is more than its absence.
    fn execute(&self) -> i32 {
        if self.closes_others {
            let mut first = 3;
            for &fd in &self.kept {
                files::close_range(first, fd - 1);
                first = first.max(fd.saturating_add(1));
            }
            files::close_range(first, i32::MAX);
        }
        let mut reason = libc::ENOENT;
        for candidate in &self.candidates {
            process::execute(Text::new(candidate), &self.arguments, self.environment.as_ref());
            if matches!(reason, libc::ENOENT | libc::ENOTDIR) {
                reason = sys::errno();
            }
        }
        reason
    }

    /// Become the program, or tell the parent why not. `last_step` says whether it succeeded.
    fn run(&self, last_step: &dyn Fn() -> bool) -> ! {
        let prepare = || {
            self.connect_streams().map_err(|code| (code, "noexec"))?;
            let moved = self.directory.as_ref().map_or(0, |directory| files::chdir(directory.text()));
            moved.or_errno().map_err(|code| (code, "noexec:chdir"))?;
            self.take_identity().map_err(|code| (code, "noexec"))?;
            if last_step() { Ok(()) } else { Err((0, "Exception occurred in preexec_fn.")) }
        };
        let (code, detail) = prepare().map_or_else(|failure| failure, |()| (self.execute(), ""));
        let mut report = [0; 64];
        let class = if code == 0 { "SubprocessError" } else { "OSError" };
        if write!(&mut report[..], "{class}:{code:x}:{detail}").is_ok() {
            files::write(self.report_to, sys::until_nul(&report));
        }
        process::_exit(255)
    }

    /// Start the child without copying this process. Our handlers must not run on the memory that it borrows.
    fn start_quickly(&self) -> i32 {
        let (mut all, mut mask) = (sigset_t::zeroed(), sigset_t::zeroed());
        signals::sigfillset(&mut all);
        signals::pthread_sigmask(libc::SIG_BLOCK, &all, &mut mask);
        let restore_mask = || signals::pthread_sigmask(libc::SIG_SETMASK, &mask, &mut sigset_t::zeroed()) == 0;
        let child = process::run_borrowing_memory(&|| {
            let is_handled = |&signal: &i32| signals::current_handler(signal).is_some_and(|to| to > libc::SIG_IGN);
            (1..=libc::SIGRTMAX())
                .filter(is_handled)
                .for_each(|signal| _ = signals::set_action(signal, Action::Default));
            self.run(&restore_mask)
        });
        restore_mask();
        child
    }
}

fn optional<T>(value: &Object, convert: impl FnOnce(&Object) -> PyResult<T>) -> PyResult<Option<T>> {
    if value.is_none() { Ok(None) } else { convert(value).map(Some) }
}

fn kept_descriptors(given: &Tuple) -> PyResult<Vec<i32>> {
    let kept: Option<Vec<i32>> = given.iter().map(|fd| fd.downcast::<Int>()?.to_primitive()).collect();
    kept.filter(|kept| kept.is_sorted_by(|low, high| low < high) && kept.first().is_none_or(|&lowest| lowest >= 0))
        .ok_or_else(|| error!(ValueError, "bad value(s) in fds_to_keep"))
}

fn extra_groups(given: &Object) -> PyResult<Vec<u32>> {
    if !given.is_a::<List>() {
        raise!(TypeError, "setgroups argument must be a list");
    }
    let groups = each::<Gid>(given).catching(exc::OverflowError)?;
    Ok(groups.ok_or_else(|| error!(ValueError, "invalid group id"))?.iter().map(|group| group.0).collect())
}

fn byte_strings(items: &Object) -> PyResult<Vec<CString>> {
    each::<Ref<Bytes>>(items)?.iter().map(|text| Ok(OsText::new(text.as_slice())?.0)).collect()
}

#[pyfunctions]
impl Functions {
    /// Start a program in a new process, and return that process's id.
    fn fork_exec(
        args: &Object,
        executable_list: &Object,
        close_fds: bool,
        pass_fds: &Tuple,
        cwd: &Object,
        env: &Object,
        p2cread: i32,
        p2cwrite: i32,
        c2pread: i32,
        c2pwrite: i32,
        errread: i32,
        errwrite: i32,
        errpipe_read: i32,
        errpipe_write: i32,
        restore_signals: bool,
        call_setsid: bool,
        pgid_to_set: i32,
        gid: &Object,
        extra_groups_list: &Object,
        uid: &Object,
        child_umask: i32,
        preexec_fn: &Object,
    ) -> PyResult<i32> {
        if !preexec_fn.is_none() && gil::is_finalizing() {
            raise!(PythonFinalizationError, "preexec_fn not supported at interpreter shutdown");
        }
        if close_fds && errpipe_write < 3 {
            raise!(ValueError, "errpipe_write must be >= 3");
        }
        let plan = Plan {
            kept: kept_descriptors(pass_fds)?,
            candidates: byte_strings(executable_list)?,
            arguments: TextArray::new(optional(args, c_strings)?.unwrap_or_default()),
            environment: optional(env, byte_strings)?.map(TextArray::new),
            directory: optional(cwd, |cwd| cwd.extract())?,
            streams: [p2cread, c2pwrite, errwrite],
            parent_ends: [p2cwrite, c2pread, errread, errpipe_read],
            report_to: errpipe_write,
            closes_others: close_fds,
            restores_signals: restore_signals,
            starts_session: call_setsid,
            process_group: pgid_to_set,
            umask: child_umask,
            groups: optional(extra_groups_list, extra_groups)?,
            group: optional(gid, |gid| gid.extract())?,
            user: optional(uid, |uid| uid.extract())?,
        };
        // The C library changes ids in every thread that shares the memory.
        let changes_ids = plan.groups.is_some() || plan.group.is_some() || plan.user.is_some();
        let child = match (preexec_fn.is_none(), changes_ids) {
            (true, false) => return blocking(|| plan.start_quickly()),
            (true, true) => check(process::fork())?,
            (false, _) => fork::with_callbacks(|| process::fork())?,
        };
        if child == 0 {
            plan.run(&|| preexec_fn.is_none() || preexec_fn.call(&[]).ignoring_errors().is_some());
        }
        Ok(child)
    }
}
