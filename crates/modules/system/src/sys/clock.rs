//! Clocks, sleeping and the calendar.

use std::time::Duration;

use libc::{timespec, tm};

use super::{Text, Zeroed, copy_text};

// SAFETY: the signatures are C's, and no pointer is kept.
unsafe extern "C" {
    pub safe fn clock_gettime(clock: i32, time: &mut timespec) -> i32;
    pub safe fn clock_settime(clock: i32, time: &timespec) -> i32;
    pub safe fn clock_getres(clock: i32, resolution: &mut timespec) -> i32;
    /// Returns the error's number.
    pub safe fn clock_nanosleep(clock: i32, flags: i32, until: &timespec, left: Option<&mut timespec>) -> i32;
    pub safe fn tzset();
    pub safe fn mktime(time: &mut tm) -> i64;
}

pub fn timespec(duration: Duration) -> timespec {
    timespec { tv_sec: duration.as_secs().try_into().unwrap_or(i64::MAX), tv_nsec: duration.subsec_nanos().into() }
}

/// A moment on the calendar, with the name of its zone.
pub fn broken_down(seconds: i64, is_local: bool) -> Option<(tm, Vec<u8>)> {
    let convert = if is_local { libc::localtime_r } else { libc::gmtime_r };
    let mut time = tm::zeroed();
    // SAFETY: valid places; the zone is null or a C string of the library's.
    unsafe { (!convert(&seconds, &mut time).is_null()).then(|| (time, copy_text(time.tm_zone).unwrap_or_default())) }
}

/// The length of the text, or 0 if it does not fit.
pub fn strftime(buffer: &mut [u8], format: Text, time: &tm, zone: Option<Text>) -> usize {
    let time = tm { tm_zone: zone.map_or(std::ptr::null(), Text::as_ptr), ..*time };
    // SAFETY: valid pointers, and the buffer's own length.
    unsafe { libc::strftime(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), &time) }
}

/// The clock of the thread that has this kernel id, as the kernel encodes it.
pub fn thread_clock(native_id: u64) -> i32 {
    const PER_THREAD_SCHEDULER_CLOCK: i32 = 6;
    (!(native_id as i32) << 3) | PER_THREAD_SCHEDULER_CLOCK
}
