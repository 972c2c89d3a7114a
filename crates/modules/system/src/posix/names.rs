//! Making, renaming and removing the names in a file system.

use std::os::unix::ffi::OsStrExt;

use krait_object::prelude::*;

use crate::arguments::{Device, DirFd, File, audited, start};
use crate::call::{audit, blocking, os_error};
use crate::path::{Path, PathOrFd, decode};
use crate::sys::files;

fn working_directory(as_bytes: bool) -> PyResult<Obj> {
    let path = without_gil(std::env::current_dir).map_err(|error| os_error(error.raw_os_error().unwrap_or(0), None))?;
    Ok(decode(path.as_os_str().as_bytes(), as_bytes))
}

#[pyfunctions]
impl Functions {
    /// Return the working directory.
    fn getcwd() -> PyResult<Obj> {
        working_directory(false)
    }

    /// Return the working directory, as bytes.
    fn getcwdb() -> PyResult<Obj> {
        working_directory(true)
    }

    /// Change the working directory.
    #[sig(path)]
    fn chdir(path: PathOrFd) -> PyResult<()> {
        audit("os.chdir", (&path.object,))?;
        path.call_either(|fd| files::fchdir(fd), |name| files::chdir(name))
    }

    /// Change the working directory to an open one.
    #[sig(fd)]
    fn fchdir(fd: File) -> PyResult<()> {
        audit("os.chdir", (fd.0,))?;
        blocking(|| files::fchdir(fd.0)).map(drop)
    }

    /// Change the root directory.
    #[sig(path)]
    fn chroot(path: Path) -> PyResult<()> {
        path.call(|name| files::chroot(name)).map(drop)
    }

    /// Make a directory.
    #[sig(path, mode=511, *, dir_fd=None)]
    fn mkdir(path: Path, mode: i32, dir_fd: Option<DirFd>) -> PyResult<()> {
        audit("os.mkdir", (&path.object, mode, audited(dir_fd)))?;
        path.call(|name| files::mkdirat(start(dir_fd), name, mode as u32)).map(drop)
    }

    /// Make a named pipe.
    #[sig(path, mode=438, *, dir_fd=None)]
    fn mkfifo(path: Path, mode: i32, dir_fd: Option<DirFd>) -> PyResult<()> {
        let name = path.text();
        blocking(|| files::mkfifoat(start(dir_fd), name, mode as u32)).map(drop)
    }

    /// Make a file of any kind.
    #[sig(path, mode=384, device=_, *, dir_fd=None)]
    fn mknod(path: Path, mode: i32, device: Option<Device>, dir_fd: Option<DirFd>) -> PyResult<()> {
        let (name, device) = (path.text(), device.map_or(0, |device| device.0));
        blocking(|| files::mknodat(start(dir_fd), name, mode as u32, device)).map(drop)
    }

    /// Remove an empty directory.
    #[sig(path, *, dir_fd=None)]
    fn rmdir(path: Path, dir_fd: Option<DirFd>) -> PyResult<()> {
        audit("os.rmdir", (&path.object, audited(dir_fd)))?;
        path.call(|name| files::unlinkat(start(dir_fd), name, libc::AT_REMOVEDIR)).map(drop)
    }

    /// Remove a file.
    #[sig(path, *, dir_fd=None)]
    fn unlink(path: Path, dir_fd: Option<DirFd>) -> PyResult<()> {
        audit("os.remove", (&path.object, audited(dir_fd)))?;
        path.call(|name| files::unlinkat(start(dir_fd), name, 0)).map(drop)
    }

    /// Remove a file.
    #[sig(path, *, dir_fd=None)]
    fn remove(path: Path, dir_fd: Option<DirFd>) -> PyResult<()> {
        Functions::unlink(path, dir_fd)
    }

    /// Give a file or directory another name.
    #[sig(src, dst, *, src_dir_fd=None, dst_dir_fd=None)]
    fn rename(src: Path, dst: Path, src_dir_fd: Option<DirFd>, dst_dir_fd: Option<DirFd>) -> PyResult<()> {
        audit("os.rename", (&src.object, &dst.object, audited(src_dir_fd), audited(dst_dir_fd)))?;
        src.call_with(&dst, |from, to| files::renameat(start(src_dir_fd), from, start(dst_dir_fd), to))
    }

    /// Give a file or directory another name, in place of any that has it.
    #[sig(src, dst, *, src_dir_fd=None, dst_dir_fd=None)]
    fn replace(src: Path, dst: Path, src_dir_fd: Option<DirFd>, dst_dir_fd: Option<DirFd>) -> PyResult<()> {
        Functions::rename(src, dst, src_dir_fd, dst_dir_fd)
    }

    /// Give a file one more name.
    #[sig(src, dst, *, src_dir_fd=None, dst_dir_fd=None, follow_symlinks=True)]
    fn link(src: Path, dst: Path, src_dir_fd: Option<DirFd>, dst_dir_fd: Option<DirFd>, follow: bool) -> PyResult<()> {
        audit("os.link", (&src.object, &dst.object, audited(src_dir_fd), audited(dst_dir_fd)))?;
        let flags = if follow { libc::AT_SYMLINK_FOLLOW } else { 0 };
        src.call_with(&dst, |from, to| files::linkat(start(src_dir_fd), from, start(dst_dir_fd), to, flags))
    }

    /// Make a symbolic link named dst, to src.
    #[sig(src, dst, target_is_directory=False, *, dir_fd=None)]
    fn symlink(src: Path, dst: Path, _target_is_directory: bool, dir_fd: Option<DirFd>) -> PyResult<()> {
        audit("os.symlink", (&src.object, &dst.object, audited(dir_fd)))?;
        src.call_with(&dst, |target, name| files::symlinkat(target, start(dir_fd), name))
    }

    /// Return where a symbolic link points.
    #[sig(path, *, dir_fd=None)]
    fn readlink(path: Path, dir_fd: Option<DirFd>) -> PyResult<Obj> {
        let mut target = [0; libc::PATH_MAX as usize];
        let length = path.call(|name| files::readlinkat(start(dir_fd), name, &mut target))?;
        Ok(decode(&target[..length as usize], path.is_bytes()))
    }
}
