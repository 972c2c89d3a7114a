//! Opening, reading, writing and closing descriptors.

use std::io::{IoSlice, IoSliceMut};

use krait_object::prelude::*;
use libc::{O_CLOEXEC, itimerspec};

use crate::arguments::{Bits, DirFd, File, Unsigned, each, start};
use crate::call::{as_status, audit, blocking, check, os_error, room_for, succeed};
use crate::path::{OsText, Path};
use crate::sys::{Zeroed, files};
use crate::timeout::{self, SECOND, from_nanoseconds, to_nanoseconds, to_seconds};

/// The offset that means the descriptor's own position.
const HERE: i64 = -1;

fn read_bytes(fd: i32, length: isize, offset: Option<i64>) -> PyResult<Ref<Bytes>> {
    let mut data = room_for(usize::try_from(length).map_err(|_| os_error(libc::EINVAL, None))?)?;
    blocking(|| files::read_more(fd, &mut data, offset))?;
    Ok(Bytes::new(&data))
}

fn sequence<'a>(function: &str, buffers: &'a Object) -> PyResult<&'a Object> {
    if buffers.is_sequence() { Ok(buffers) } else { raise!(TypeError, "{function}() arg 2 must be a sequence") }
}

fn read_scattered(fd: i32, buffers: &Object, offset: i64, flags: i32) -> PyResult<isize> {
    let mut buffers: Vec<BufferMut> = buffers.to_tuple()?.iter().map(Object::buffer_mut).collect::<PyResult<_>>()?;
    let mut parts: Vec<_> = buffers.iter_mut().map(|buffer| IoSliceMut::new(buffer)).collect();
    blocking(|| files::read_scattered(fd, &mut parts, offset, flags))
}

fn write_gathered(fd: i32, buffers: &Object, offset: i64, flags: i32) -> PyResult<isize> {
    let buffers: Vec<Buffer> = each(buffers)?;
    let parts: Vec<_> = buffers.iter().map(|buffer| IoSlice::new(buffer)).collect();
    blocking(|| files::write_gathered(fd, &parts, offset, flags))
}

fn count_of(count: isize) -> PyResult<usize> {
    usize::try_from(count).map_err(|_| error!(ValueError, "negative value not allowed"))
}

fn set_timer(fd: File, flags: i32, initial: i64, interval: i64) -> PyResult<itimerspec> {
    let new = itimerspec { it_value: from_nanoseconds(initial), it_interval: from_nanoseconds(interval) };
    let mut old = itimerspec::zeroed();
    check(files::timerfd_settime(fd.0, flags, &new, &mut old)).map(|_| old)
}

fn get_timer(fd: File) -> PyResult<itimerspec> {
    let mut current = itimerspec::zeroed();
    check(files::timerfd_gettime(fd.0, &mut current)).map(|_| current)
}

#[pyfunctions]
impl Functions {
    /// Open a file, and return its descriptor.
    #[sig(path, flags, mode=511, *, dir_fd=None)]
    fn open(path: Path, flags: i32, mode: i32, dir_fd: Option<DirFd>) -> PyResult<i32> {
        audit("open", (&path.object, (), flags | O_CLOEXEC))?;
        path.call(|name| files::openat(start(dir_fd), name, flags | O_CLOEXEC, mode as u32))
    }

    /// Close a descriptor.
    #[sig(fd)]
    fn close(fd: i32) -> PyResult<()> {
        // Even an interrupted call has closed it, so there is no second try.
        succeed(without_gil(|| files::close(fd)))
    }

    /// Close the descriptors from fd_low up to fd_high, ignoring errors.
    fn closerange(fd_low: i32, fd_high: i32) {
        without_gil(|| files::close_range(fd_low.max(0), fd_high.saturating_sub(1)));
    }

    /// Return another descriptor for the same open file.
    fn dup(fd: i32) -> PyResult<i32> {
        check(files::duplicate(fd))
    }

    /// Make fd2 a descriptor for the same open file as fd.
    #[sig(fd, fd2, inheritable=True)]
    fn dup2(fd: i32, fd2: i32, inheritable: bool) -> PyResult<i32> {
        blocking(|| if inheritable { files::dup2(fd, fd2) } else { files::dup3(fd, fd2, O_CLOEXEC) })
    }

    /// Return the reading and the writing end of a new pipe.
    fn pipe() -> PyResult<(i32, i32)> {
        Functions::pipe2(O_CLOEXEC)
    }

    /// As pipe, with the given flags.
    fn pipe2(flags: i32) -> PyResult<(i32, i32)> {
        let mut ends = [0; 2];
        check(files::pipe2(&mut ends, flags)).map(|_| ends.into())
    }

    /// Read at most length bytes.
    fn read(fd: i32, length: isize) -> PyResult<Ref<Bytes>> {
        read_bytes(fd, length, None)
    }

    /// Read at most length bytes from an offset, leaving the position alone.
    fn pread(fd: i32, length: isize, offset: i64) -> PyResult<Ref<Bytes>> {
        read_bytes(fd, length, Some(offset))
    }

    /// Read into a buffer, and return the count.
    fn readinto(fd: i32, mut buffer: BufferMut) -> PyResult<isize> {
        let buffer = &mut *buffer;
        blocking(|| files::read(fd, buffer))
    }

    /// Read into several buffers, and return the count.
    fn readv(fd: i32, buffers: &Object) -> PyResult<isize> {
        read_scattered(fd, sequence("readv", buffers)?, HERE, 0)
    }

    /// As readv, from an offset.
    #[sig(fd, buffers, offset, flags=0, /)]
    fn preadv(fd: i32, buffers: &Object, offset: i64, flags: i32) -> PyResult<isize> {
        read_scattered(fd, sequence("preadv", buffers)?, offset, flags)
    }

    /// Write bytes, and return how many were taken.
    fn write(fd: i32, data: Buffer) -> PyResult<isize> {
        let data = &*data;
        blocking(|| files::write(fd, data))
    }

    /// Write at an offset, leaving the position alone.
    fn pwrite(fd: i32, buffer: Buffer, offset: i64) -> PyResult<isize> {
        let data = &*buffer;
        blocking(|| files::pwrite(fd, data, offset))
    }

    /// Write several buffers, and return the count.
    fn writev(fd: i32, buffers: &Object) -> PyResult<isize> {
        write_gathered(fd, sequence("writev", buffers)?, HERE, 0)
    }

    /// As writev, at an offset.
    #[sig(fd, buffers, offset, flags=0, /)]
    fn pwritev(fd: i32, buffers: &Object, offset: i64, flags: i32) -> PyResult<isize> {
        write_gathered(fd, sequence("pwritev", buffers)?, offset, flags)
    }

    /// Move a descriptor's position, and return the new one.
    fn lseek(fd: i32, position: i64, whence: i32) -> PyResult<i64> {
        blocking(|| files::lseek(fd, position, whence))
    }

    /// Copy bytes between descriptors inside the kernel.
    #[sig(out_fd, in_fd, offset, count)]
    fn sendfile(out_fd: i32, in_fd: i32, offset: &Object, count: isize) -> PyResult<isize> {
        let mut offset = if offset.is_none() { None } else { Some(offset.extract()?) };
        blocking(|| files::sendfile(out_fd, in_fd, offset.as_mut(), count as usize))
    }

    /// Copy bytes between files inside the kernel.
    #[sig(src, dst, count, offset_src=None, offset_dst=None)]
    fn copy_file_range(
        src: i32,
        dst: i32,
        count: isize,
        mut from: Option<i64>,
        mut to: Option<i64>,
    ) -> PyResult<isize> {
        let count = count_of(count)?;
        blocking(|| files::copy_file_range(src, from.as_mut(), dst, to.as_mut(), count, 0))
    }

    /// Move bytes to or from a pipe inside the kernel.
    #[sig(src, dst, count, offset_src=None, offset_dst=None, flags=0)]
    fn splice(src: i32, dst: i32, n: isize, mut from: Option<i64>, mut to: Option<i64>, flags: u32) -> PyResult<isize> {
        let count = count_of(n)?;
        blocking(|| files::splice(src, from.as_mut(), dst, to.as_mut(), count, flags))
    }

    /// Lock, test or unlock a part of a file.
    fn lockf(fd: i32, command: i32, length: i64) -> PyResult<()> {
        audit("os.lockf", (fd, command, length))?;
        blocking(|| files::lockf(fd, command, length)).map(drop)
    }

    /// Write a file through to its disk.
    #[sig(fd)]
    fn fsync(fd: File) -> PyResult<()> {
        blocking(|| files::fsync(fd.0)).map(drop)
    }

    /// Write a file's data through to its disk.
    #[sig(fd)]
    fn fdatasync(fd: File) -> PyResult<()> {
        blocking(|| files::fdatasync(fd.0)).map(drop)
    }

    /// Write everything through to disk.
    fn sync() {
        without_gil(|| files::sync());
    }

    /// Reserve disk space for a part of a file.
    fn posix_fallocate(fd: i32, offset: i64, length: i64) -> PyResult<()> {
        blocking(|| as_status(files::posix_fallocate(fd, offset, length))).map(drop)
    }

    /// Say how a part of a file will be used.
    fn posix_fadvise(fd: i32, offset: i64, length: i64, advice: i32) -> PyResult<()> {
        blocking(|| as_status(files::posix_fadvise(fd, offset, length, advice))).map(drop)
    }

    /// Return whether a descriptor is a terminal's.
    fn isatty(fd: i32) -> bool {
        without_gil(|| files::isatty(fd)) == 1
    }

    /// Return whether a descriptor stays open in a new program.
    fn get_inheritable(fd: i32) -> PyResult<bool> {
        Ok(check(files::control(fd, libc::F_GETFD, 0))? & libc::FD_CLOEXEC == 0)
    }

    /// Choose whether a descriptor stays open in a new program.
    fn set_inheritable(fd: i32, inheritable: i32) -> PyResult<()> {
        succeed(files::set_inheritable(fd, inheritable != 0))
    }

    /// Return whether calls on a descriptor wait.
    fn get_blocking(fd: i32) -> PyResult<bool> {
        Ok(check(files::control(fd, libc::F_GETFL, 0))? & libc::O_NONBLOCK == 0)
    }

    /// Choose whether calls on a descriptor wait.
    fn set_blocking(fd: i32, blocking: bool) -> PyResult<()> {
        succeed(files::set_blocking(fd, blocking))
    }

    /// Return random bytes that are fit for cryptography.
    fn urandom(size: isize) -> PyResult<Ref<Bytes>> {
        let Ok(size) = usize::try_from(size) else { raise!(ValueError, "negative argument not allowed") };
        Bytes::build(size, |mut rest| {
            while !rest.is_empty() {
                let count = blocking(|| files::getrandom(rest, 0))?;
                rest = &mut rest[count as usize..];
            }
            Ok(())
        })
    }

    /// Return at most size random bytes.
    #[sig(size, flags = 0)]
    fn getrandom(size: isize, flags: i32) -> PyResult<Ref<Bytes>> {
        let size = usize::try_from(size).map_err(|_| os_error(libc::EINVAL, None))?;
        let mut data = room_for(size)?;
        data.resize(size, 0);
        let count = blocking(|| files::getrandom(&mut data, flags as u32))?;
        Ok(Bytes::new(&data[..count as usize]))
    }

    /// Return the descriptor of a new file that lives in memory.
    #[sig(name, flags=_)]
    fn memfd_create(name: OsText, flags: Option<Bits>) -> PyResult<i32> {
        check(files::memfd_create(name.text(), flags.map_or(libc::MFD_CLOEXEC, |flags| flags.0 as u32)))
    }

    /// Return the descriptor of a new event counter.
    #[sig(initval, flags = 524288)]
    fn eventfd(initval: Unsigned<u32>, flags: i32) -> PyResult<i32> {
        check(files::eventfd(initval.0, flags))
    }

    /// Take an event counter's value.
    #[sig(fd)]
    fn eventfd_read(fd: File) -> PyResult<u64> {
        let mut value = [0; 8];
        blocking(|| files::read(fd.0, &mut value))?;
        Ok(u64::from_ne_bytes(value))
    }

    /// Add to an event counter.
    #[sig(fd, value)]
    fn eventfd_write(fd: File, value: Unsigned<u64>) -> PyResult<()> {
        blocking(|| files::write(fd.0, &value.0.to_ne_bytes())).map(drop)
    }

    /// Return the descriptor of a new timer.
    #[sig(clockid, /, *, flags=0)]
    fn timerfd_create(clockid: i32, flags: i32) -> PyResult<i32> {
        check(files::timerfd_create(clockid, flags | libc::TFD_CLOEXEC))
    }

    /// Start a timer, and return its previous delay and interval, in seconds.
    #[sig(fd, /, *, flags=0, initial=0.0, interval=0.0)]
    fn timerfd_settime(fd: File, flags: i32, initial: f64, interval: f64) -> PyResult<(f64, f64)> {
        let nanoseconds = |seconds: f64| timeout::nanoseconds(&seconds.into_py(), SECOND);
        let old = set_timer(fd, flags, nanoseconds(initial)?, nanoseconds(interval)?)?;
        Ok((to_seconds(old.it_value), to_seconds(old.it_interval)))
    }

    /// Start a timer, and return its previous delay and interval, in nanoseconds.
    #[sig(fd, /, *, flags=0, initial=0, interval=0)]
    fn timerfd_settime_ns(fd: File, flags: i32, initial: i64, interval: i64) -> PyResult<(i128, i128)> {
        set_timer(fd, flags, initial, interval)
            .map(|old| (to_nanoseconds(old.it_value), to_nanoseconds(old.it_interval)))
    }

    /// Return a timer's delay and interval, in seconds.
    fn timerfd_gettime(fd: File) -> PyResult<(f64, f64)> {
        get_timer(fd).map(|timer| (to_seconds(timer.it_value), to_seconds(timer.it_interval)))
    }

    /// Return a timer's delay and interval, in nanoseconds.
    fn timerfd_gettime_ns(fd: File) -> PyResult<(i128, i128)> {
        get_timer(fd).map(|timer| (to_nanoseconds(timer.it_value), to_nanoseconds(timer.it_interval)))
    }
}
