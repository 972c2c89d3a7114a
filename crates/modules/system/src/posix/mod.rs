//! `posix`: the system calls behind `os`.

mod attributes;
mod children;
mod descriptors;
mod directory;
mod environment;
pub mod fork;
mod identity;
mod machine;
mod names;
mod paths;
pub mod programs;
mod scheduling;
mod status;
mod terminals;

use krait_object::prelude::*;

use crate::constants::{self, Constants};

pub const MODULE: NativeModule = NativeModule { name: "posix", doc: "The operating system's own interface.", init };

const CONSTANTS: Constants = constants! {
    F_OK R_OK W_OK X_OK NGROUPS_MAX = (identity::MOST_GROUPS) TMP_MAX
    O_RDONLY O_WRONLY O_RDWR O_ACCMODE O_NDELAY O_NONBLOCK O_APPEND O_DSYNC O_RSYNC O_SYNC O_FSYNC O_NOCTTY O_CREAT
    O_EXCL O_TRUNC O_LARGEFILE O_PATH O_TMPFILE O_CLOEXEC O_ASYNC O_DIRECT O_DIRECTORY O_NOFOLLOW O_NOATIME
    SEEK_HOLE SEEK_DATA F_LOCK F_TLOCK F_ULOCK F_TEST SPLICE_F_MOVE SPLICE_F_NONBLOCK SPLICE_F_MORE
    RWF_NOWAIT RWF_HIPRI RWF_DSYNC RWF_SYNC RWF_APPEND
    ST_RDONLY ST_NOSUID ST_NODEV ST_NOEXEC ST_SYNCHRONOUS ST_MANDLOCK ST_WRITE ST_APPEND ST_NOATIME ST_NODIRATIME
    ST_RELATIME XATTR_CREATE XATTR_REPLACE XATTR_SIZE_MAX = (attributes::LARGEST)
    POSIX_FADV_NORMAL POSIX_FADV_SEQUENTIAL POSIX_FADV_RANDOM POSIX_FADV_NOREUSE POSIX_FADV_WILLNEED POSIX_FADV_DONTNEED
    TFD_NONBLOCK TFD_CLOEXEC TFD_TIMER_ABSTIME TFD_TIMER_CANCEL_ON_SET EFD_CLOEXEC EFD_NONBLOCK EFD_SEMAPHORE
    MFD_CLOEXEC MFD_ALLOW_SEALING MFD_HUGETLB MFD_HUGE_SHIFT MFD_HUGE_MASK MFD_HUGE_64KB MFD_HUGE_512KB MFD_HUGE_1MB
    MFD_HUGE_2MB MFD_HUGE_8MB MFD_HUGE_16MB MFD_HUGE_32MB MFD_HUGE_256MB MFD_HUGE_512MB MFD_HUGE_1GB MFD_HUGE_2GB
    MFD_HUGE_16GB GRND_RANDOM GRND_NONBLOCK
    RTLD_LAZY RTLD_NOW RTLD_GLOBAL RTLD_LOCAL RTLD_NODELETE RTLD_NOLOAD RTLD_DEEPBIND
    WCONTINUED WNOHANG WUNTRACED WEXITED WNOWAIT WSTOPPED P_PID P_PGID P_ALL P_PIDFD PIDFD_NONBLOCK
    CLD_EXITED CLD_KILLED CLD_DUMPED CLD_TRAPPED CLD_STOPPED CLD_CONTINUED PRIO_PROCESS PRIO_PGRP PRIO_USER
    POSIX_SPAWN_OPEN = (programs::OPEN) POSIX_SPAWN_CLOSE = (programs::CLOSE) POSIX_SPAWN_DUP2 = (programs::DUP2)
    SCHED_OTHER SCHED_DEADLINE SCHED_FIFO SCHED_NORMAL SCHED_RR SCHED_BATCH SCHED_IDLE SCHED_RESET_ON_FORK
    CLONE_FS CLONE_FILES CLONE_NEWNS CLONE_NEWUTS CLONE_NEWIPC CLONE_NEWUSER CLONE_NEWPID CLONE_NEWNET CLONE_NEWCGROUP
    CLONE_NEWTIME CLONE_SYSVSEM CLONE_THREAD CLONE_SIGHAND CLONE_VM
    EX_OK = 0 EX_USAGE = 64 EX_DATAERR = 65 EX_NOINPUT = 66 EX_NOUSER = 67 EX_NOHOST = 68 EX_UNAVAILABLE = 69
    EX_SOFTWARE = 70 EX_OSERR = 71 EX_OSFILE = 72 EX_CANTCREAT = 73 EX_IOERR = 74 EX_TEMPFAIL = 75 EX_PROTOCOL = 76
    EX_NOPERM = 77 EX_CONFIG = 78
};

/// From these, `os` learns which functions take descriptors and `dir_fd`.
const ABILITIES: &str = "HAVE_EVENTFD HAVE_TIMERFD_CREATE HAVE_FACCESSAT HAVE_FCHDIR HAVE_FCHMOD HAVE_FCHMODAT \
    HAVE_FCHOWN HAVE_FCHOWNAT HAVE_FDOPENDIR HAVE_FSTATAT HAVE_FSTATVFS HAVE_FTRUNCATE \
    HAVE_FUTIMENS HAVE_FUTIMES HAVE_FUTIMESAT HAVE_LINKAT HAVE_LCHOWN HAVE_LSTAT HAVE_LUTIMES HAVE_MEMFD_CREATE \
    HAVE_MKDIRAT HAVE_MKFIFOAT HAVE_MKNODAT HAVE_OPENAT HAVE_READLINKAT HAVE_RENAMEAT HAVE_SYMLINKAT HAVE_UNLINKAT \
    HAVE_UTIMENSAT HAVE_PTSNAME_R HAVE_FEXECVE HAVE_FPATHCONF";

fn init(module: &Module) -> PyResult<()> {
    for functions in [
        attributes::Functions::FUNCTIONS,
        descriptors::Functions::FUNCTIONS,
        directory::Functions::FUNCTIONS,
        environment::Functions::FUNCTIONS,
        names::Functions::FUNCTIONS,
        paths::Functions::FUNCTIONS,
        status::Functions::FUNCTIONS,
        children::Functions::FUNCTIONS,
        fork::Functions::FUNCTIONS,
        identity::Functions::FUNCTIONS,
        machine::Functions::FUNCTIONS,
        programs::Functions::FUNCTIONS,
        scheduling::Functions::FUNCTIONS,
        terminals::Functions::FUNCTIONS,
    ] {
        module.add_functions(functions)?;
    }
    for record in [
        &status::STAT_RESULT,
        &status::STATVFS_RESULT,
        &children::WAITID_RESULT,
        &machine::TIMES_RESULT,
        &machine::UNAME_RESULT,
        &scheduling::SCHED_PARAM,
        &terminals::TERMINAL_SIZE,
    ] {
        let class = record.class()?;
        module.dict().set(&class.name(), class)?;
    }
    constants::add(module, CONSTANTS)?;
    machine::add_name_tables(module)?;
    module.add_class::<directory::DirEntry>()?;
    module.add("environ", environment::Functions::_create_environ()?)?;
    module.add("error", exc::OSError)?;
    module.add("_have_functions", ABILITIES.split(' ').collect::<Vec<_>>())
}
