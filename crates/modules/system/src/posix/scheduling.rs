//! Priorities, scheduling policies and processors.

use krait_object::native::Place;
use krait_object::prelude::*;
use krait_object::types::set::Set;
use krait_object::types::struct_sequence::StructSequence;
use libc::{sched_param, timespec};

use crate::call::{check, check_by_errno, succeed};
use crate::sys::{Zeroed, process};
use crate::timeout::to_seconds;

/// Far more than the kernel can be built for.
const MOST_PROCESSORS: usize = 1 << 16;

pub static SCHED_PARAM: StructSequence =
    StructSequence::new(c"posix.sched_param", c"A scheduling priority.", &["sched_priority"]).called_with_fields();

pub struct Priority(pub sched_param);

impl FromPy<'_> for Priority {
    fn from_py(object: &Object, _: Place) -> PyResult<Priority> {
        if !object.class().is(SCHED_PARAM.class()?) {
            raise!(TypeError, "must have a sched_param object");
        }
        Ok(Priority(sched_param { sched_priority: object.get_at(0)?.extract()? }))
    }
}

#[pyfunctions]
impl Functions {
    /// Add to this process's niceness, and return the sum.
    fn nice(increment: i32) -> PyResult<i32> {
        check_by_errno(|| process::nice(increment), None)
    }

    /// Return the niceness of a process, group or user.
    #[sig(which, who)]
    fn getpriority(which: i32, who: i32) -> PyResult<i32> {
        check_by_errno(|| process::getpriority(which, who), None)
    }

    /// Set the niceness of a process, group or user.
    #[sig(which, who, priority)]
    fn setpriority(which: i32, who: i32, priority: i32) -> PyResult<()> {
        succeed(process::setpriority(which, who, priority))
    }

    /// Let another thread have the processor.
    fn sched_yield() -> PyResult<()> {
        succeed(without_gil(|| process::sched_yield()))
    }

    /// Return a policy's highest priority.
    #[sig(policy)]
    fn sched_get_priority_max(policy: i32) -> PyResult<i32> {
        check(process::sched_get_priority_max(policy))
    }

    /// Return a policy's lowest priority.
    #[sig(policy)]
    fn sched_get_priority_min(policy: i32) -> PyResult<i32> {
        check(process::sched_get_priority_min(policy))
    }

    /// Return a process's policy.
    fn sched_getscheduler(pid: i32) -> PyResult<i32> {
        check(process::sched_getscheduler(pid))
    }

    /// Set a process's policy and priority.
    fn sched_setscheduler(pid: i32, policy: i32, param: Priority) -> PyResult<()> {
        succeed(process::sched_setscheduler(pid, policy, &param.0))
    }

    /// Return a process's priority.
    fn sched_getparam(pid: i32) -> PyResult<Ref<Tuple>> {
        let mut parameters = sched_param::zeroed();
        check(process::sched_getparam(pid, &mut parameters))?;
        SCHED_PARAM.make([parameters.sched_priority.into_py()])
    }

    /// Set a process's priority.
    fn sched_setparam(pid: i32, param: Priority) -> PyResult<()> {
        succeed(process::sched_setparam(pid, &param.0))
    }

    /// Return the length of a process's turn.
    fn sched_rr_get_interval(pid: i32) -> PyResult<f64> {
        let mut interval = timespec::zeroed();
        check(process::sched_rr_get_interval(pid, &mut interval)).map(|_| to_seconds(interval))
    }

    /// Return the processors that a process may use.
    fn sched_getaffinity(pid: i32) -> PyResult<Obj> {
        let mut mask = [0; MOST_PROCESSORS / 64];
        check(process::get_affinity(pid, &mut mask))?;
        let words = mask.iter().enumerate().filter(|&(_, &word)| word != 0);
        let bits =
            words.flat_map(|(at, word)| (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| at * 64 + bit));
        Set::type_object().call(&[&bits.collect::<Vec<_>>().into_py()])
    }

    /// Choose the processors that a process may use.
    fn sched_setaffinity(pid: i32, mask: &Object) -> PyResult<()> {
        let mut words = [0; MOST_PROCESSORS / 64];
        mask.for_each_item(|processor| {
            if !processor.has_index() {
                raise!(TypeError, "expected an iterator of ints, but iterator yielded {}", processor.class().repr()?);
            }
            match processor.extract::<i64>()? {
                ..0 => raise!(ValueError, "negative CPU number"),
                0x7fff_ffff.. => raise!(OverflowError, "CPU number too large"),
                number => _ = words.get_mut(number as usize / 64).map(|word| *word |= 1 << (number % 64)),
            }
            Ok(())
        })?;
        succeed(process::set_affinity(pid, &words))
    }
}
