//! `time`: the clocks, and sleeping.

mod calendar;

use std::time::Duration;

use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use libc::{CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, CLOCK_REALTIME, CLOCK_THREAD_CPUTIME_ID, timespec};

use crate::arguments::Bits;
use crate::call::{as_status, audit, blocking, check, succeed};
use crate::constants::{self, Constants};
use crate::sys::{Zeroed, clock};
use crate::timeout::{self, SECOND, from_nanoseconds, to_nanoseconds, to_seconds};

pub const MODULE: NativeModule = NativeModule { name: "time", doc: "Clocks, and the calendar.", init };

const CLOCKS: Constants = constants! {
    CLOCK_REALTIME CLOCK_MONOTONIC CLOCK_MONOTONIC_RAW CLOCK_PROCESS_CPUTIME_ID CLOCK_THREAD_CPUTIME_ID CLOCK_BOOTTIME
    CLOCK_TAI
};

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    constants::add(module, CLOCKS)?;
    calendar::init(module)
}

#[inline]
fn read(clock: i32) -> PyResult<timespec> {
    let mut now = timespec::zeroed();
    check(clock::clock_gettime(clock, &mut now)).map(|_| now)
}

/// Linux keeps every clock within 64 bits of nanoseconds.
#[inline]
fn nanoseconds(clock: i32) -> PyResult<i64> {
    read(clock).map(|now| to_nanoseconds(now) as i64)
}

#[inline]
fn seconds(clock: i32) -> PyResult<f64> {
    nanoseconds(clock).map(|now| now as f64 / 1e9)
}

#[pyfunctions]
impl Functions {
    /// Return the seconds since the epoch.
    fn time() -> PyResult<f64> {
        seconds(CLOCK_REALTIME)
    }

    /// Return the nanoseconds since the epoch.
    fn time_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_REALTIME)
    }

    /// Read, in seconds, a clock that never goes back.
    fn monotonic() -> PyResult<f64> {
        seconds(CLOCK_MONOTONIC)
    }

    /// Read, in nanoseconds, a clock that never goes back.
    fn monotonic_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_MONOTONIC)
    }

    /// Read, in seconds, the best clock for timing.
    fn perf_counter() -> PyResult<f64> {
        seconds(CLOCK_MONOTONIC)
    }

    /// Read, in nanoseconds, the best clock for timing.
    fn perf_counter_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_MONOTONIC)
    }

    /// Return the seconds of processor time that this process has used.
    fn process_time() -> PyResult<f64> {
        seconds(CLOCK_PROCESS_CPUTIME_ID)
    }

    /// Return the nanoseconds of processor time that this process has used.
    fn process_time_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_PROCESS_CPUTIME_ID)
    }

    /// Return the seconds of processor time that this thread has used.
    fn thread_time() -> PyResult<f64> {
        seconds(CLOCK_THREAD_CPUTIME_ID)
    }

    /// Return the nanoseconds of processor time that this thread has used.
    fn thread_time_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_THREAD_CPUTIME_ID)
    }

    /// Read a clock, in seconds.
    fn clock_gettime(clk_id: i32) -> PyResult<f64> {
        read(clk_id).map(to_seconds)
    }

    /// Read a clock, in nanoseconds.
    fn clock_gettime_ns(clk_id: i32) -> PyResult<i64> {
        nanoseconds(clk_id)
    }

    /// Set a clock, in seconds.
    fn clock_settime(clk_id: i32, time: &Object) -> PyResult<()> {
        succeed(clock::clock_settime(clk_id, &timeout::moment(time)?))
    }

    /// Set a clock, in nanoseconds.
    fn clock_settime_ns(clk_id: i32, time: &Int) -> PyResult<()> {
        succeed(clock::clock_settime(clk_id, &from_nanoseconds(time.extract()?)))
    }

    /// Return a clock's resolution.
    fn clock_getres(clk_id: i32) -> PyResult<f64> {
        let mut resolution = timespec::zeroed();
        check(clock::clock_getres(clk_id, &mut resolution)).map(|_| to_seconds(resolution))
    }

    /// Return the clock of a thread's processor time.
    fn pthread_getcpuclockid(thread_id: Bits) -> PyResult<i32> {
        crate::thread::native_id_of(thread_id.0).map(clock::thread_clock)
    }

    /// Describe one of this module's clocks.
    fn get_clock_info(name: &str) -> PyResult<Obj> {
        let (clock, clock_name) = match name {
            "time" => (CLOCK_REALTIME, "REALTIME"),
            "monotonic" | "perf_counter" => (CLOCK_MONOTONIC, "MONOTONIC"),
            "process_time" => (CLOCK_PROCESS_CPUTIME_ID, "PROCESS_CPUTIME_ID"),
            "thread_time" => (CLOCK_THREAD_CPUTIME_ID, "THREAD_CPUTIME_ID"),
            _ => raise!(ValueError, "unknown clock"),
        };
        let facts = Dict::new();
        facts.set_str("implementation", format!("clock_gettime(CLOCK_{clock_name})"))?;
        facts.set_str("monotonic", clock != CLOCK_REALTIME)?;
        facts.set_str("adjustable", clock == CLOCK_REALTIME)?;
        facts.set_str("resolution", Functions::clock_getres(clock)?)?;
        import_from("_types", "SimpleNamespace")?.call(&[&facts])
    }

    /// Do nothing for some seconds.
    fn sleep(seconds: &Object) -> PyResult<()> {
        audit("time.sleep", (seconds,))?;
        let Some(length) = timeout::duration(seconds, SECOND)? else {
            raise!(ValueError, "sleep length must be non-negative");
        };
        let end = clock::timespec(Duration::from_nanos(nanoseconds(CLOCK_MONOTONIC)? as u64) + length);
        blocking(|| as_status(clock::clock_nanosleep(CLOCK_MONOTONIC, libc::TIMER_ABSTIME, &end, None))).map(drop)
    }
}
