//! `stat` and `statvfs`.

use krait_object::prelude::*;
use krait_object::types::struct_sequence::{StructSequence, UNNAMED};
use libc::{stat, statvfs, timespec};

use crate::arguments::{Device, DirFd, Id, start};
use crate::call::blocking;
use crate::path::{Path, PathArgument, PathOrFd};
use crate::sys::{Zeroed, files};
use crate::timeout::{to_nanoseconds, to_seconds};

#[rustfmt::skip]
const STAT_FIELDS: &[&str] = &[
    "st_mode", "st_ino", "st_dev", "st_nlink", "st_uid", "st_gid", "st_size", UNNAMED, UNNAMED, UNNAMED,
    "st_atime", "st_mtime", "st_ctime", "st_atime_ns", "st_mtime_ns", "st_ctime_ns", "st_blksize", "st_blocks", "st_rdev",
];

#[rustfmt::skip]
const STATVFS_FIELDS: &[&str] = &[
    "f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_files", "f_ffree", "f_favail", "f_flag", "f_namemax",
    "f_fsid",
];

pub static STAT_RESULT: StructSequence =
    StructSequence::new(c"os.stat_result", c"What the system knows of a file.", STAT_FIELDS)
        .visible(10)
        .completed_by(copy_whole_seconds);

pub static STATVFS_RESULT: StructSequence =
    StructSequence::new(c"os.statvfs_result", c"What the system knows of a file system.", STATVFS_FIELDS).visible(10);

fn copy_whole_seconds(fields: &mut [Obj]) {
    for index in 7..10 {
        if fields[index + 3].is_none() {
            fields[index + 3] = fields[index].clone();
        }
    }
}

pub fn stat_result(status: &stat) -> PyResult<Ref<Tuple>> {
    let times = [
        timespec { tv_sec: status.st_atime, tv_nsec: status.st_atime_nsec },
        timespec { tv_sec: status.st_mtime, tv_nsec: status.st_mtime_nsec },
        timespec { tv_sec: status.st_ctime, tv_nsec: status.st_ctime_nsec },
    ];
    let leading = [
        status.st_mode.into_py(),
        status.st_ino.into_py(),
        Device(status.st_dev).into_py(),
        status.st_nlink.into_py(),
        Id::<false>(status.st_uid).into_py(),
        Id::<true>(status.st_gid).into_py(),
        status.st_size.into_py(),
    ];
    let values = leading
        .into_iter()
        .chain(times.map(|time| time.tv_sec.into_py()))
        .chain(times.map(|time| to_seconds(time).into_py()))
        .chain(times.map(|time| to_nanoseconds(time).into_py()))
        .chain([status.st_blksize.into_py(), status.st_blocks.into_py(), Device(status.st_rdev).into_py()]);
    STAT_RESULT.make(values)
}

fn statvfs_result(status: &statvfs) -> PyResult<Ref<Tuple>> {
    let statvfs { f_bsize, f_frsize, f_blocks, f_bfree, f_bavail, f_files, f_ffree, f_favail, .. } = *status;
    let counts = [f_bsize, f_frsize, f_blocks, f_bfree, f_bavail, f_files, f_ffree, f_favail];
    STATVFS_RESULT.make(counts.into_iter().chain([status.f_flag, status.f_namemax, status.f_fsid]).map(u64::into_py))
}

/// The flags for an `...at` call, once the options are known to go together.
pub fn link_flags(function: &str, fd: Option<i32>, dir_fd: Option<DirFd>, follow_symlinks: bool) -> PyResult<i32> {
    match (fd, dir_fd, follow_symlinks) {
        (Some(_), Some(_), _) => raise!(ValueError, "{function}: can't specify both dir_fd and fd"),
        (Some(_), _, false) => raise!(ValueError, "{function}: cannot use fd and follow_symlinks together"),
        _ => Ok(if follow_symlinks { 0 } else { libc::AT_SYMLINK_NOFOLLOW }),
    }
}

pub fn status_of<const MAY_BE_FD: bool>(
    path: &PathArgument<MAY_BE_FD>,
    dir_fd: Option<DirFd>,
    follow_symlinks: bool,
) -> PyResult<Ref<Tuple>> {
    let (fd, mut status) = (path.fd, stat::zeroed());
    let flags = link_flags("stat", fd, dir_fd, follow_symlinks)?;
    path.call(|name| match fd {
        Some(fd) => files::fstat(fd, &mut status),
        None => files::fstatat(start(dir_fd), name, &mut status, flags),
    })?;
    stat_result(&status)
}

#[pyfunctions]
impl Functions {
    /// Return what the system knows of a file.
    #[sig(path, *, dir_fd=None, follow_symlinks=True)]
    fn stat(path: PathOrFd, dir_fd: Option<DirFd>, follow_symlinks: bool) -> PyResult<Ref<Tuple>> {
        status_of(&path, dir_fd, follow_symlinks)
    }

    /// As stat, but of a symbolic link itself.
    #[sig(path, *, dir_fd=None)]
    fn lstat(path: Path, dir_fd: Option<DirFd>) -> PyResult<Ref<Tuple>> {
        status_of(&path, dir_fd, false)
    }

    /// As stat, of an open file.
    #[sig(fd)]
    fn fstat(fd: i32) -> PyResult<Ref<Tuple>> {
        let mut status = stat::zeroed();
        blocking(|| files::fstat(fd, &mut status))?;
        stat_result(&status)
    }

    /// Return what the system knows of the file system that holds a file.
    #[sig(path)]
    fn statvfs(path: PathOrFd) -> PyResult<Ref<Tuple>> {
        let (fd, mut status) = (path.fd, statvfs::zeroed());
        path.call(|name| match fd {
            Some(fd) => files::fstatvfs(fd, &mut status),
            None => files::statvfs(name, &mut status),
        })?;
        statvfs_result(&status)
    }

    /// As statvfs, of an open file.
    fn fstatvfs(fd: i32) -> PyResult<Ref<Tuple>> {
        let mut status = statvfs::zeroed();
        blocking(|| files::fstatvfs(fd, &mut status))?;
        statvfs_result(&status)
    }

    /// Return whether the user may use a file in that way.
    #[sig(path, mode, *, dir_fd=None, effective_ids=False, follow_symlinks=True)]
    fn access(path: Path, mode: i32, dir_fd: Option<DirFd>, effective_ids: bool, follow: bool) -> PyResult<bool> {
        let flags = link_flags("access", None, dir_fd, follow)? | if effective_ids { libc::AT_EACCESS } else { 0 };
        let name = path.text();
        Ok(without_gil(|| match (dir_fd, flags) {
            (None, 0) => files::access(name, mode) == 0,
            _ => files::faccessat(start(dir_fd), name, mode, flags) == 0,
        }))
    }

    /// Return the major part of a device's number.
    fn major(device: Device) -> Device {
        if device.0 == Device::NONE.0 { device } else { Device(libc::major(device.0).into()) }
    }

    /// Return the minor part of a device's number.
    fn minor(device: Device) -> Device {
        if device.0 == Device::NONE.0 { device } else { Device(libc::minor(device.0).into()) }
    }

    /// Make a device's number from its parts.
    fn makedev(major: Device, minor: Device) -> PyResult<Device> {
        let part = |part: Device| match u32::try_from(part.0) {
            Err(_) if part.0 != Device::NONE.0 => {
                raise!(OverflowError, "Python int too large to convert to C unsigned int")
            }
            _ => Ok(part.0 as u32),
        };
        Ok(Device(libc::makedev(part(major)?, part(minor)?)))
    }
}
