//! Facts about the machine and its configuration.

use krait_object::prelude::*;
use krait_object::types::struct_sequence::StructSequence;
use libc::{tms, utsname};

use crate::arguments::File;
use crate::call::{check, check_by_errno};
use crate::constants::Constants;
use crate::path::PathOrFd;
use crate::sys::{self, Zeroed, files, process, until_nul};

pub static UNAME_RESULT: StructSequence = StructSequence::new(
    c"posix.uname_result",
    c"The names of the system and the machine.",
    &["sysname", "nodename", "release", "version", "machine"],
);

pub static TIMES_RESULT: StructSequence = StructSequence::new(
    c"posix.times_result",
    c"The time that a process and its children have used.",
    &["user", "system", "children_user", "children_system", "elapsed"],
);

const PATHCONF: Constants = constants! {
    _PC_ASYNC_IO _PC_CHOWN_RESTRICTED _PC_FILESIZEBITS _PC_LINK_MAX _PC_MAX_CANON _PC_MAX_INPUT _PC_NAME_MAX
    _PC_NO_TRUNC _PC_PATH_MAX _PC_PIPE_BUF _PC_PRIO_IO _PC_SOCK_MAXBUF _PC_SYNC_IO _PC_VDISABLE _PC_ALLOC_SIZE_MIN
    _PC_REC_INCR_XFER_SIZE _PC_REC_MAX_XFER_SIZE _PC_REC_MIN_XFER_SIZE _PC_REC_XFER_ALIGN _PC_SYMLINK_MAX
};

const CONFSTR: Constants = constants! {
    _CS_GNU_LIBC_VERSION _CS_GNU_LIBPTHREAD_VERSION _CS_LFS64_CFLAGS = 1004 _CS_LFS64_LDFLAGS = 1005
    _CS_LFS64_LIBS = 1006 _CS_LFS64_LINTFLAGS = 1007 _CS_LFS_CFLAGS = 1000 _CS_LFS_LDFLAGS = 1001 _CS_LFS_LIBS = 1002
    _CS_LFS_LINTFLAGS = 1003 _CS_PATH _CS_XBS5_ILP32_OFF32_CFLAGS = 1100 _CS_XBS5_ILP32_OFF32_LDFLAGS = 1101
    _CS_XBS5_ILP32_OFF32_LIBS = 1102 _CS_XBS5_ILP32_OFF32_LINTFLAGS = 1103 _CS_XBS5_ILP32_OFFBIG_CFLAGS = 1104
    _CS_XBS5_ILP32_OFFBIG_LDFLAGS = 1105 _CS_XBS5_ILP32_OFFBIG_LIBS = 1106 _CS_XBS5_ILP32_OFFBIG_LINTFLAGS = 1107
    _CS_XBS5_LP64_OFF64_CFLAGS = 1108 _CS_XBS5_LP64_OFF64_LDFLAGS = 1109 _CS_XBS5_LP64_OFF64_LIBS = 1110
    _CS_XBS5_LP64_OFF64_LINTFLAGS = 1111 _CS_XBS5_LPBIG_OFFBIG_CFLAGS = 1112 _CS_XBS5_LPBIG_OFFBIG_LDFLAGS = 1113
    _CS_XBS5_LPBIG_OFFBIG_LIBS = 1114 _CS_XBS5_LPBIG_OFFBIG_LINTFLAGS = 1115
};

const SYSCONF: Constants = constants! {
    _SC_2_CHAR_TERM _SC_2_C_BIND _SC_2_C_DEV _SC_2_C_VERSION _SC_2_FORT_DEV _SC_2_FORT_RUN _SC_2_LOCALEDEF _SC_2_SW_DEV
    _SC_2_UPE _SC_2_VERSION _SC_AIO_LISTIO_MAX _SC_AIO_MAX _SC_AIO_PRIO_DELTA_MAX _SC_ARG_MAX _SC_ASYNCHRONOUS_IO
    _SC_ATEXIT_MAX _SC_AVPHYS_PAGES _SC_BC_BASE_MAX _SC_BC_DIM_MAX _SC_BC_SCALE_MAX _SC_BC_STRING_MAX
    _SC_CHARCLASS_NAME_MAX _SC_CHAR_BIT _SC_CHAR_MAX _SC_CHAR_MIN _SC_CHILD_MAX _SC_CLK_TCK _SC_COLL_WEIGHTS_MAX
    _SC_DELAYTIMER_MAX _SC_EQUIV_CLASS_MAX _SC_EXPR_NEST_MAX _SC_FSYNC _SC_GETGR_R_SIZE_MAX _SC_GETPW_R_SIZE_MAX
    _SC_INT_MAX _SC_INT_MIN _SC_IOV_MAX _SC_JOB_CONTROL _SC_LINE_MAX _SC_LOGIN_NAME_MAX _SC_LONG_BIT _SC_MAPPED_FILES
    _SC_MB_LEN_MAX _SC_MEMLOCK _SC_MEMLOCK_RANGE _SC_MEMORY_PROTECTION _SC_MESSAGE_PASSING _SC_MQ_OPEN_MAX
    _SC_MQ_PRIO_MAX _SC_NGROUPS_MAX _SC_NL_ARGMAX _SC_NL_LANGMAX _SC_NL_MSGMAX _SC_NL_NMAX _SC_NL_SETMAX _SC_NL_TEXTMAX
    _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_NZERO _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE _SC_PASS_MAX
    _SC_PHYS_PAGES _SC_PII _SC_PII_INTERNET _SC_PII_INTERNET_DGRAM _SC_PII_INTERNET_STREAM _SC_PII_OSI _SC_PII_OSI_CLTS
    _SC_PII_OSI_COTS _SC_PII_OSI_M _SC_PII_SOCKET _SC_PII_XTI _SC_POLL _SC_PRIORITIZED_IO _SC_PRIORITY_SCHEDULING
    _SC_REALTIME_SIGNALS _SC_RE_DUP_MAX _SC_RTSIG_MAX _SC_SAVED_IDS _SC_SCHAR_MAX _SC_SCHAR_MIN _SC_SELECT
    _SC_SEMAPHORES _SC_SEM_NSEMS_MAX _SC_SEM_VALUE_MAX _SC_SHARED_MEMORY_OBJECTS _SC_SHRT_MAX _SC_SHRT_MIN
    _SC_SIGQUEUE_MAX _SC_SSIZE_MAX _SC_STREAM_MAX _SC_SYNCHRONIZED_IO _SC_THREADS _SC_THREAD_ATTR_STACKADDR
    _SC_THREAD_ATTR_STACKSIZE _SC_THREAD_DESTRUCTOR_ITERATIONS _SC_THREAD_KEYS_MAX _SC_THREAD_PRIORITY_SCHEDULING
    _SC_THREAD_PRIO_INHERIT _SC_THREAD_PRIO_PROTECT _SC_THREAD_PROCESS_SHARED _SC_THREAD_SAFE_FUNCTIONS
    _SC_THREAD_STACK_MIN _SC_THREAD_THREADS_MAX _SC_TIMERS _SC_TIMER_MAX _SC_TTY_NAME_MAX _SC_TZNAME_MAX _SC_T_IOV_MAX
    _SC_UCHAR_MAX _SC_UINT_MAX _SC_UIO_MAXIOV _SC_ULONG_MAX _SC_USHRT_MAX _SC_VERSION _SC_WORD_BIT _SC_XBS5_ILP32_OFF32
    _SC_XBS5_ILP32_OFFBIG _SC_XBS5_LP64_OFF64 _SC_XBS5_LPBIG_OFFBIG _SC_XOPEN_CRYPT _SC_XOPEN_ENH_I18N _SC_XOPEN_LEGACY
    _SC_XOPEN_REALTIME _SC_XOPEN_REALTIME_THREADS _SC_XOPEN_SHM _SC_XOPEN_UNIX _SC_XOPEN_VERSION _SC_XOPEN_XCU_VERSION
    _SC_XOPEN_XPG2 _SC_XOPEN_XPG3 _SC_XOPEN_XPG4 _SC_HOST_NAME_MAX _SC_MINSIGSTKSZ
};

/// Python's names are C's without the leading underscore.
pub fn add_name_tables(module: &Module) -> PyResult<()> {
    for (attribute, table) in [("pathconf_names", PATHCONF), ("confstr_names", CONFSTR), ("sysconf_names", SYSCONF)] {
        let names = Dict::with_capacity(table.len())?;
        table.iter().try_for_each(|&(name, number)| names.set(&Str::new(&name[1..]), &number.into_py()))?;
        module.add(attribute, names)?;
    }
    Ok(())
}

fn number_of(name: &Object, table: &Str) -> PyResult<i32> {
    let number = match name.downcast::<Str>() {
        Some(_) => import("posix")?.getattr(table)?.get_item_opt(name)?,
        None => Some(name.to_obj()),
    };
    match number {
        None => raise!(ValueError, "unrecognized configuration name"),
        Some(number) if number.has_index() => number.extract(),
        Some(_) => raise!(TypeError, "configuration names must be strings or integers"),
    }
}

#[pyfunctions]
impl Functions {
    /// Return the names of the system and the machine.
    fn uname() -> PyResult<Ref<Tuple>> {
        let mut names = utsname::zeroed();
        check(process::uname(&mut names))?;
        let names = [names.sysname, names.nodename, names.release, names.version, names.machine];
        UNAME_RESULT.make(names.map(|name| Str::from_os(until_nul(&name.map(|unit| unit.to_ne_bytes()[0]))).into_obj()))
    }

    /// Return the time that this process and its children have used.
    fn times() -> PyResult<Ref<Tuple>> {
        let (mut used, per_second) = (tms::zeroed(), sys::sysconf(libc::_SC_CLK_TCK) as f64);
        let elapsed = check(process::times(&mut used))?;
        let ticks = [used.tms_utime, used.tms_stime, used.tms_cutime, used.tms_cstime, elapsed];
        TIMES_RESULT.make(ticks.map(|ticks| (ticks as f64 / per_second).into_py()))
    }

    /// Return the number of processors, or None if it is unknown.
    fn cpu_count() -> PyResult<Option<i64>> {
        let chosen: i64 = import("sys")?.call_method(name!("_get_cpu_count_config"), &[])?.extract()?;
        Ok([chosen, sys::sysconf(libc::_SC_NPROCESSORS_ONLN)].into_iter().find(|&count| count > 0))
    }

    /// Return the load over the last 1, 5 and 15 minutes.
    fn getloadavg() -> PyResult<(f64, f64, f64)> {
        process::load_averages().map(Into::into).ok_or_else(|| error!(OSError, "Load averages are unobtainable"))
    }

    /// Return a number from the system's configuration.
    fn sysconf(name: &Object) -> PyResult<i64> {
        let name = number_of(name, name!("sysconf_names"))?;
        check_by_errno(|| sys::sysconf(name), None)
    }

    /// Return a string from the system's configuration.
    fn confstr(name: &Object) -> PyResult<Option<Ref<Str>>> {
        let name = number_of(name, name!("confstr_names"))?;
        let Ok(last) = usize::try_from(check_by_errno(|| process::confstr(name, &mut []) as isize - 1, None)?) else {
            return Ok(None);
        };
        let mut value = vec![0; last + 1];
        process::confstr(name, &mut value);
        Ok(Some(Str::from_os(until_nul(&value))))
    }

    /// Return a limit that applies to a file.
    #[sig(path, name)]
    fn pathconf(path: PathOrFd, name: &Object) -> PyResult<i64> {
        let name = number_of(name, name!("pathconf_names"))?;
        let ask = || path.fd.map_or_else(|| files::pathconf(path.text(), name), |fd| files::fpathconf(fd, name));
        check_by_errno(ask, Some(&path.object))
    }

    /// Return a limit that applies to an open file.
    fn fpathconf(fd: File, name: &Object) -> PyResult<i64> {
        let name = number_of(name, name!("pathconf_names"))?;
        check_by_errno(|| files::fpathconf(fd.0, name), None)
    }
}
