//! Lengths of time and moments, as Python passes them.

use std::time::{Duration, Instant};

use krait_object::prelude::*;
use libc::timespec;

pub const SECOND: i64 = 1_000_000_000;
pub const MILLISECOND: i64 = 1_000_000;

fn float_of(number: &Object) -> PyResult<Option<f64>> {
    match number.downcast::<Float>().map(Float::value) {
        Some(value) if value.is_nan() => raise!(ValueError, "Invalid value NaN (not a number)"),
        value => Ok(value),
    }
}

fn whole(value: f64) -> Option<i64> {
    (value >= i64::MIN as f64 && value < i64::MAX as f64).then_some(value as i64)
}

/// A count of `unit`s in nanoseconds, rounded away from zero so that a wait is never too short.
pub fn nanoseconds(count: &Object, unit: i64) -> PyResult<i64> {
    let total = match float_of(count)? {
        Some(count) => whole((count.abs() * unit as f64).ceil().copysign(count)),
        None if count.has_index() => count.to_index()?.to_primitive::<i64>().and_then(|count| count.checked_mul(unit)),
        None => raise!(TypeError, "'{}' object cannot be interpreted as an integer or float", count.type_name()),
    };
    total.ok_or_else(|| error!(OverflowError, "timestamp out of range for C PyTime_t"))
}

/// A wait given as a count of `unit`s; `None` if it is negative.
pub fn duration(count: &Object, unit: i64) -> PyResult<Option<Duration>> {
    Ok(u64::try_from(nanoseconds(count, unit)?).ok().map(Duration::from_nanos))
}

/// A moment given in seconds, rounded down to a nanosecond.
pub fn moment(seconds: &Object) -> PyResult<timespec> {
    let (tv_sec, tv_nsec) = match float_of(seconds)? {
        Some(seconds) => {
            let fraction = (seconds.fract() * 1e9).floor() as i64;
            let seconds = whole(seconds.trunc()).and_then(|seconds| seconds.checked_add(fraction.div_euclid(SECOND)));
            (seconds, fraction.rem_euclid(SECOND))
        }
        None => (seconds.to_index()?.to_primitive(), 0),
    };
    let tv_sec = tv_sec.ok_or_else(|| error!(OverflowError, "timestamp out of range for platform time_t"))?;
    Ok(timespec { tv_sec, tv_nsec })
}

pub fn from_nanoseconds(total: i64) -> timespec {
    timespec { tv_sec: total.div_euclid(SECOND), tv_nsec: total.rem_euclid(SECOND) }
}

pub fn to_nanoseconds(time: timespec) -> i128 {
    i128::from(time.tv_sec) * i128::from(SECOND) + i128::from(time.tv_nsec)
}

pub fn to_seconds(time: timespec) -> f64 {
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

pub fn timeval_seconds(time: libc::timeval) -> f64 {
    time.tv_sec as f64 + time.tv_usec as f64 / 1e6
}

/// When a wait must end, if ever.
#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Deadline {
        Deadline(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    pub fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    pub fn has_passed(self) -> bool {
        self.left() == Some(Duration::ZERO)
    }

    /// What is left, as `poll` takes it.
    pub fn milliseconds(self) -> i32 {
        self.left().map_or(-1, |left| left.as_nanos().div_ceil(MILLISECOND as u128).try_into().unwrap_or(i32::MAX))
    }
}
