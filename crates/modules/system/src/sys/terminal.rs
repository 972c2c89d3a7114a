//! Terminals, and the calls that pass a device or a file any block of memory.

use std::ptr::{null, null_mut};

use libc::{termios, winsize};

// SAFETY: the signatures are C's, and no pointer is kept.
unsafe extern "C" {
    pub safe fn posix_openpt(flags: i32) -> i32;
    pub safe fn grantpt(fd: i32) -> i32;
    pub safe fn unlockpt(fd: i32) -> i32;
    pub safe fn login_tty(fd: i32) -> i32;
    pub safe fn tcgetpgrp(fd: i32) -> i32;
    pub safe fn tcsetpgrp(fd: i32, group: i32) -> i32;
    pub safe fn tcgetattr(fd: i32, mode: &mut termios) -> i32;
    pub safe fn tcsetattr(fd: i32, when: i32, mode: &termios) -> i32;
    pub safe fn tcsendbreak(fd: i32, duration: i32) -> i32;
    pub safe fn tcdrain(fd: i32) -> i32;
    pub safe fn tcflush(fd: i32, queue: i32) -> i32;
    pub safe fn tcflow(fd: i32, action: i32) -> i32;
    pub safe fn cfgetispeed(mode: &termios) -> u32;
    pub safe fn cfgetospeed(mode: &termios) -> u32;
    pub safe fn cfsetispeed(mode: &mut termios, speed: u32) -> i32;
    pub safe fn cfsetospeed(mode: &mut termios, speed: u32) -> i32;
}

/// Returns the error's number.
pub fn name(fd: i32, buffer: &mut [u8]) -> i32 {
    // SAFETY: the buffer's own length.
    unsafe { libc::ttyname_r(fd, buffer.as_mut_ptr().cast(), buffer.len()) }
}

/// Returns the error's number.
pub fn name_of_other_end(fd: i32, buffer: &mut [u8]) -> i32 {
    // SAFETY: the buffer's own length.
    unsafe { libc::ptsname_r(fd, buffer.as_mut_ptr().cast(), buffer.len()) }
}

pub fn login_name() -> Option<Vec<u8>> {
    // SAFETY: the name is copied at once.
    unsafe { super::copy_text(libc::getlogin()) }
}

pub fn open_pair(master: &mut i32, slave: &mut i32) -> i32 {
    // SAFETY: valid places; the rest is optional.
    unsafe { libc::openpty(master, slave, null_mut(), null(), null()) }
}

pub fn get_size(fd: i32, size: &mut winsize) -> i32 {
    // SAFETY: this request writes a `winsize`.
    unsafe { libc::ioctl(fd, libc::TIOCGWINSZ, size) }
}

pub fn set_size(fd: i32, size: &winsize) -> i32 {
    // SAFETY: this request reads a `winsize`.
    unsafe { libc::ioctl(fd, libc::TIOCSWINSZ, size) }
}

/// `ioctl` with a number.
pub fn request(fd: i32, request: u64, argument: i32) -> i32 {
    // SAFETY: only numbers.
    unsafe { libc::ioctl(fd, request, argument) }
}

/// `ioctl` with memory. Only the program knows how much the request uses; the callers leave room and check after.
pub fn request_with(fd: i32, request: u64, memory: &mut [u8]) -> i32 {
    // SAFETY: as above.
    unsafe { libc::ioctl(fd, request, memory.as_mut_ptr()) }
}

/// As [`request_with`], for `fcntl`.
pub fn control_with(fd: i32, command: i32, memory: &mut [u8]) -> i32 {
    // SAFETY: as above.
    unsafe { libc::fcntl(fd, command, memory.as_mut_ptr()) }
}

pub fn set_lock(fd: i32, lock: &libc::flock, waits: bool) -> i32 {
    // SAFETY: both commands read a `flock`.
    unsafe { libc::fcntl(fd, if waits { libc::F_SETLKW } else { libc::F_SETLK }, lock) }
}
