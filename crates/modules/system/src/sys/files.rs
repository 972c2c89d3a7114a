//! Files, directories and descriptors.

use std::io::{IoSlice, IoSliceMut};

use libc::{itimerspec, stat, timespec};

use super::Text;

// SAFETY: the signatures are C's on 64-bit Linux, and no pointer is kept.
unsafe extern "C" {
    pub safe fn fstat(fd: i32, status: &mut stat) -> i32;
    pub safe fn fstatat(directory: i32, path: Text, status: &mut stat, flags: i32) -> i32;
    pub safe fn statvfs(path: Text, status: &mut libc::statvfs) -> i32;
    pub safe fn fstatvfs(fd: i32, status: &mut libc::statvfs) -> i32;
    pub safe fn access(path: Text, mode: i32) -> i32;
    pub safe fn faccessat(directory: i32, path: Text, mode: i32, flags: i32) -> i32;
    pub safe fn chdir(path: Text) -> i32;
    pub safe fn fchdir(fd: i32) -> i32;
    pub safe fn chroot(path: Text) -> i32;
    pub safe fn fchmod(fd: i32, mode: u32) -> i32;
    pub safe fn fchmodat(directory: i32, path: Text, mode: u32, flags: i32) -> i32;
    pub safe fn fchown(fd: i32, user: u32, group: u32) -> i32;
    pub safe fn fchownat(directory: i32, path: Text, user: u32, group: u32, flags: i32) -> i32;
    pub safe fn futimens(fd: i32, times: Option<&[timespec; 2]>) -> i32;
    pub safe fn utimensat(directory: i32, path: Text, times: Option<&[timespec; 2]>, flags: i32) -> i32;
    pub safe fn linkat(from_directory: i32, from: Text, to_directory: i32, to: Text, flags: i32) -> i32;
    pub safe fn symlinkat(target: Text, directory: i32, path: Text) -> i32;
    pub safe fn renameat(from_directory: i32, from: Text, to_directory: i32, to: Text) -> i32;
    pub safe fn unlinkat(directory: i32, path: Text, flags: i32) -> i32;
    pub safe fn mkdirat(directory: i32, path: Text, mode: u32) -> i32;
    pub safe fn mkfifoat(directory: i32, path: Text, mode: u32) -> i32;
    pub safe fn mknodat(directory: i32, path: Text, mode: u32, device: u64) -> i32;
    pub safe fn truncate(path: Text, length: i64) -> i32;
    pub safe fn ftruncate(fd: i32, length: i64) -> i32;
    pub safe fn umask(mask: u32) -> u32;
    pub safe fn pathconf(path: Text, name: i32) -> i64;
    pub safe fn fpathconf(fd: i32, name: i32) -> i64;
    pub safe fn removexattr(path: Text, name: Text) -> i32;
    pub safe fn lremovexattr(path: Text, name: Text) -> i32;
    pub safe fn fremovexattr(fd: i32, name: Text) -> i32;

    pub safe fn close(fd: i32) -> i32;
    pub safe fn dup2(fd: i32, target: i32) -> i32;
    pub safe fn dup3(fd: i32, target: i32, flags: i32) -> i32;
    pub safe fn pipe2(ends: &mut [i32; 2], flags: i32) -> i32;
    pub safe fn lseek(fd: i32, offset: i64, whence: i32) -> i64;
    pub safe fn isatty(fd: i32) -> i32;
    pub safe fn lockf(fd: i32, command: i32, length: i64) -> i32;
    pub safe fn flock(fd: i32, operation: i32) -> i32;
    pub safe fn fsync(fd: i32) -> i32;
    pub safe fn fdatasync(fd: i32) -> i32;
    pub safe fn sync();
    /// Returns the error's number.
    pub safe fn posix_fallocate(fd: i32, offset: i64, length: i64) -> i32;
    /// Returns the error's number.
    pub safe fn posix_fadvise(fd: i32, offset: i64, length: i64, advice: i32) -> i32;
    pub safe fn sendfile(to: i32, from: i32, offset: Option<&mut i64>, count: usize) -> isize;
    pub safe fn splice(from: i32, at: Option<&mut i64>, to: i32, to_at: Option<&mut i64>, n: usize, how: u32) -> isize;
    pub safe fn copy_file_range(
        from: i32,
        at: Option<&mut i64>,
        to: i32,
        to_at: Option<&mut i64>,
        count: usize,
        flags: u32,
    ) -> isize;

    pub safe fn memfd_create(name: Text, flags: u32) -> i32;
    pub safe fn eventfd(initial: u32, flags: i32) -> i32;
    pub safe fn timerfd_create(clock: i32, flags: i32) -> i32;
    pub safe fn timerfd_gettime(fd: i32, current: &mut itimerspec) -> i32;
    pub safe fn timerfd_settime(fd: i32, flags: i32, new: &itimerspec, old: &mut itimerspec) -> i32;
}

/// A descriptor that is closed when this is dropped.
pub struct Owned(pub i32);

impl Drop for Owned {
    fn drop(&mut self) {
        close(self.0);
    }
}

pub fn openat(directory: i32, path: Text, flags: i32, mode: u32) -> i32 {
    // SAFETY: a C string and numbers.
    unsafe { libc::openat(directory, path.as_ptr(), flags, mode) }
}

/// `fcntl` with a number. A command that takes it for an address gets whatever the program asked for, as in C.
pub fn control(fd: i32, command: i32, argument: i32) -> i32 {
    // SAFETY: only numbers.
    unsafe { libc::fcntl(fd, command, argument) }
}

pub fn duplicate(fd: i32) -> i32 {
    control(fd, libc::F_DUPFD_CLOEXEC, 0)
}

pub fn set_inheritable(fd: i32, is_inheritable: bool) -> i32 {
    control(fd, libc::F_SETFD, if is_inheritable { 0 } else { libc::FD_CLOEXEC })
}

pub fn set_blocking(fd: i32, is_blocking: bool) -> i32 {
    match control(fd, libc::F_GETFL, 0) {
        -1 => -1,
        flags => {
            control(fd, libc::F_SETFL, if is_blocking { flags & !libc::O_NONBLOCK } else { flags | libc::O_NONBLOCK })
        }
    }
}

/// Close the descriptors from `first` to `last`. Safe between `fork` and `exec`.
pub fn close_range(first: i32, last: i32) {
    // SAFETY: only numbers.
    if first <= last && unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } != 0 {
        // Linux has had that call since 5.9.
        let limit = i32::try_from(super::sysconf(libc::_SC_OPEN_MAX)).unwrap_or(i32::MAX);
        (first..=last.min(limit)).for_each(|fd| _ = close(fd));
    }
}

/// Let `fill`, a call that is given an address and a size, put bytes in `buffer`'s spare room.
///
/// # Safety
/// `fill` must write as many bytes as it returns, or all that fit.
pub(super) unsafe fn append(buffer: &mut Vec<u8>, fill: impl FnOnce(*mut libc::c_void, usize) -> isize) -> isize {
    let spare = buffer.spare_capacity_mut();
    let (count, room) = (fill(spare.as_mut_ptr().cast(), spare.len()), spare.len());
    // SAFETY: the caller's promise.
    unsafe { buffer.set_len(buffer.len() + room.min(count.max(0) as usize)) };
    count
}

/// Read into `buffer`'s spare room, at `offset` if there is one.
pub fn read_more(fd: i32, buffer: &mut Vec<u8>, offset: Option<i64>) -> isize {
    // SAFETY: both calls return how much they wrote.
    unsafe {
        append(buffer, |place, room| match offset {
            Some(offset) => libc::pread(fd, place, room, offset),
            None => libc::read(fd, place, room),
        })
    }
}

/// Read `linux_dirent64` records into `buffer`'s spare room.
pub fn read_directory(fd: i32, buffer: &mut Vec<u8>) -> isize {
    // SAFETY: the call returns how much it wrote.
    unsafe { append(buffer, |place, room| libc::syscall(libc::SYS_getdents64, fd, place, room) as isize) }
}

pub fn read(fd: i32, buffer: &mut [u8]) -> isize {
    // SAFETY: the buffer's own length.
    unsafe { libc::read(fd, buffer.as_mut_ptr().cast(), buffer.len()) }
}

/// Safe in a signal handler.
pub fn write(fd: i32, data: &[u8]) -> isize {
    // SAFETY: the data's own length.
    unsafe { libc::write(fd, data.as_ptr().cast(), data.len()) }
}

pub fn pwrite(fd: i32, data: &[u8], offset: i64) -> isize {
    // SAFETY: the data's own length.
    unsafe { libc::pwrite(fd, data.as_ptr().cast(), data.len(), offset) }
}

/// An offset of -1 is the descriptor's own position.
pub fn read_scattered(fd: i32, parts: &mut [IoSliceMut], offset: i64, flags: i32) -> isize {
    // SAFETY: `IoSliceMut` is laid out as `iovec`.
    unsafe { libc::preadv2(fd, parts.as_ptr().cast(), parts.len().min(i32::MAX as usize) as i32, offset, flags) }
}

/// An offset of -1 is the descriptor's own position.
pub fn write_gathered(fd: i32, parts: &[IoSlice], offset: i64, flags: i32) -> isize {
    // SAFETY: `IoSlice` is laid out as `iovec`.
    unsafe { libc::pwritev2(fd, parts.as_ptr().cast(), parts.len().min(i32::MAX as usize) as i32, offset, flags) }
}

pub fn readlinkat(directory: i32, path: Text, buffer: &mut [u8]) -> isize {
    // SAFETY: the buffer's own length.
    unsafe { libc::readlinkat(directory, path.as_ptr(), buffer.as_mut_ptr().cast(), buffer.len()) }
}

pub fn getrandom(buffer: &mut [u8], flags: u32) -> isize {
    // SAFETY: the buffer's own length.
    unsafe { libc::getrandom(buffer.as_mut_ptr().cast(), buffer.len(), flags) }
}

/// The file whose extended attributes are meant.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Descriptor(i32),
    Path(Text<'a>),
    Link(Text<'a>),
}

impl Subject<'_> {
    pub fn get(self, name: Text, buffer: &mut Vec<u8>) -> isize {
        // SAFETY: C strings; each call returns how much it wrote.
        unsafe {
            append(buffer, |place, room| match self {
                Subject::Descriptor(fd) => libc::fgetxattr(fd, name.as_ptr(), place, room),
                Subject::Path(path) => libc::getxattr(path.as_ptr(), name.as_ptr(), place, room),
                Subject::Link(path) => libc::lgetxattr(path.as_ptr(), name.as_ptr(), place, room),
            })
        }
    }

    pub fn list(self, buffer: &mut Vec<u8>) -> isize {
        // SAFETY: C strings; each call returns how much it wrote.
        unsafe {
            append(buffer, |place, room| match self {
                Subject::Descriptor(fd) => libc::flistxattr(fd, place.cast(), room),
                Subject::Path(path) => libc::listxattr(path.as_ptr(), place.cast(), room),
                Subject::Link(path) => libc::llistxattr(path.as_ptr(), place.cast(), room),
            })
        }
    }

    pub fn set(self, name: Text, value: &[u8], flags: i32) -> i32 {
        let (name, data, size) = (name.as_ptr(), value.as_ptr().cast(), value.len());
        // SAFETY: C strings, and the value's own length.
        unsafe {
            match self {
                Subject::Descriptor(fd) => libc::fsetxattr(fd, name, data, size, flags),
                Subject::Path(path) => libc::setxattr(path.as_ptr(), name, data, size, flags),
                Subject::Link(path) => libc::lsetxattr(path.as_ptr(), name, data, size, flags),
            }
        }
    }

    pub fn remove(self, name: Text) -> i32 {
        match self {
            Subject::Descriptor(fd) => fremovexattr(fd, name),
            Subject::Path(path) => removexattr(path, name),
            Subject::Link(path) => lremovexattr(path, name),
        }
    }
}
