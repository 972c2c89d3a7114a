//! `resource`: what a process has used, and may use.

use krait_object::prelude::*;
use krait_object::types::struct_sequence::StructSequence;
use libc::{rlimit, rusage};

use crate::call::{Status, audit, os_error};
use crate::constants::{self, Constants};
use crate::sys::{self, Zeroed, process};
use crate::timeout::timeval_seconds;

pub const MODULE: NativeModule = NativeModule { name: "resource", doc: "A process's use of the machine.", init };

const CONSTANTS: Constants = constants! {
    RLIMIT_CPU RLIMIT_FSIZE RLIMIT_DATA RLIMIT_STACK RLIMIT_CORE RLIMIT_NOFILE RLIMIT_OFILE = (libc::RLIMIT_NOFILE)
    RLIMIT_AS RLIMIT_RSS RLIMIT_NPROC RLIMIT_MEMLOCK RLIMIT_MSGQUEUE RLIMIT_NICE RLIMIT_RTPRIO RLIMIT_RTTIME
    RLIMIT_SIGPENDING RUSAGE_SELF RUSAGE_CHILDREN RUSAGE_THREAD RLIM_INFINITY
};

#[rustfmt::skip]
const USAGE_FIELDS: &[&str] = &[
    "ru_utime", "ru_stime", "ru_maxrss", "ru_ixrss", "ru_idrss", "ru_isrss", "ru_minflt", "ru_majflt", "ru_nswap",
    "ru_inblock", "ru_oublock", "ru_msgsnd", "ru_msgrcv", "ru_nsignals", "ru_nvcsw", "ru_nivcsw",
];

static USAGE: StructSequence =
    StructSequence::new(c"resource.struct_rusage", c"What a process has used.", USAGE_FIELDS);

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    module.add("error", exc::OSError)?;
    module.add("struct_rusage", USAGE.class()?)?;
    constants::add(module, CONSTANTS)
}

pub fn usage_record(used: &rusage) -> PyResult<Ref<Tuple>> {
    let times = [used.ru_utime, used.ru_stime].map(|time| timeval_seconds(time).into_py());
    let memory = [used.ru_maxrss, used.ru_ixrss, used.ru_idrss, used.ru_isrss];
    let paging = [used.ru_minflt, used.ru_majflt, used.ru_nswap, used.ru_inblock, used.ru_oublock];
    let events = [used.ru_msgsnd, used.ru_msgrcv, used.ru_nsignals, used.ru_nvcsw, used.ru_nivcsw];
    USAGE.make(times.into_iter().chain(memory.into_iter().chain(paging).chain(events).map(i64::into_py)))
}

fn limit(given: &Object) -> PyResult<u64> {
    let given = given.to_index()?;
    match given.as_small() {
        Some(-1) => Ok(libc::RLIM_INFINITY),
        _ if given.is_negative() => raise!(ValueError, "Cannot convert negative int"),
        _ => given.to_primitive().ok_or_else(|| error!(OverflowError, "Python int too large to convert to C rlim_t")),
    }
}

/// Set the limits, if there are new ones; give the old ones, or `errno`.
fn exchange(pid: i32, resource: i32, limits: Option<&Object>) -> PyResult<Result<(i128, i128), i32>> {
    if !(0..=libc::RLIMIT_RTTIME as i32).contains(&resource) {
        raise!(ValueError, "invalid resource specified");
    }
    let parse = |limits: &Object| match limits.to_tuple()?.as_slice() {
        [soft, hard] => Ok(rlimit { rlim_cur: limit(soft)?, rlim_max: limit(hard)? }),
        _ => raise!(ValueError, "expected a tuple of 2 integers"),
    };
    let (new, mut old) = (limits.map(parse).transpose()?, rlimit::zeroed());
    let shown = |limit: u64| if limit == libc::RLIM_INFINITY { -1 } else { limit.into() };
    match process::prlimit(pid, resource, new.as_ref(), &mut old).or_errno() {
        Err(libc::EINVAL) => raise!(ValueError, "current limit exceeds maximum limit"),
        outcome => Ok(outcome.map(|_| (shown(old.rlim_cur), shown(old.rlim_max)))),
    }
}

#[pyfunctions]
impl Functions {
    /// Return what this process, this thread or the children have used.
    fn getrusage(who: i32) -> PyResult<Ref<Tuple>> {
        let mut used = rusage::zeroed();
        if process::getrusage(who, &mut used) != 0 {
            raise!(ValueError, "invalid who parameter");
        }
        usage_record(&used)
    }

    /// Return a resource's soft and hard limits.
    fn getrlimit(resource: i32) -> PyResult<(i128, i128)> {
        exchange(0, resource, None)?.map_err(|code| os_error(code, None))
    }

    /// Set a resource's soft and hard limits.
    fn setrlimit(resource: i32, limits: &Object) -> PyResult<()> {
        audit("resource.setrlimit", (resource, limits))?;
        match exchange(0, resource, Some(limits))? {
            Err(libc::EPERM) => raise!(ValueError, "not allowed to raise maximum limit"),
            outcome => outcome.map(drop).map_err(|code| os_error(code, None)),
        }
    }

    /// Return any process's limits, and perhaps set new ones.
    #[sig(pid, resource, limits=None, /)]
    fn prlimit(pid: i32, resource: i32, limits: Option<&Object>) -> PyResult<(i128, i128)> {
        audit("resource.prlimit", (pid, resource, limits))?;
        exchange(pid, resource, limits)?.map_err(|code| os_error(code, None))
    }

    /// Return the size of a page of memory.
    fn getpagesize() -> i64 {
        sys::sysconf(libc::_SC_PAGESIZE)
    }
}
