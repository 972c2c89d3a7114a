//! Changing a file's mode, owner, times, size and extended attributes.

use krait_object::prelude::*;
use libc::timespec;

use super::status::link_flags;
use crate::arguments::{DirFd, Gid, Uid, audited, start};
use crate::call::{attempt, audit, blocking, room_for};
use crate::path::{Path, PathOrFd};
use crate::sys::files::{self, Subject};
use crate::timeout::{self, SECOND};

/// The most bytes in an extended attribute, or in a file's list of them.
pub const LARGEST: usize = 65536;

fn subject<'a>(function: &str, path: &'a PathOrFd, follow_symlinks: bool) -> PyResult<Subject<'a>> {
    link_flags(function, path.fd, None, follow_symlinks)?;
    let by_name = if follow_symlinks { Subject::Path } else { Subject::Link };
    Ok(path.fd.map_or_else(|| by_name(path.text()), Subject::Descriptor))
}

fn from_nanoseconds(total: &Object) -> PyResult<timespec> {
    let parts = total.binary(BinaryOp::DivMod, &SECOND.into_py())?;
    let Some([seconds, rest]) = parts.downcast().map(Tuple::as_slice) else {
        raise!(TypeError, "{}.__divmod__() must return a 2-tuple, not {}", total.type_name(), parts.type_name());
    };
    Ok(timespec { tv_sec: timeout::moment(&*seconds.to_index()?)?.tv_sec, tv_nsec: rest.extract()? })
}

fn chosen_times(times: Option<&Object>, ns: Option<&Object>) -> PyResult<Option<[timespec; 2]>> {
    match (times, ns) {
        (Some(_), Some(_)) => raise!(ValueError, "utime: you may specify either 'times' or 'ns' but not both"),
        (Some(times), None) => match times.downcast_exact().map(Tuple::as_slice) {
            Some([accessed, modified]) => Ok(Some([timeout::moment(accessed)?, timeout::moment(modified)?])),
            _ => raise!(TypeError, "utime: 'times' must be either a tuple of two ints or None"),
        },
        (None, Some(ns)) => match ns.downcast_exact().map(Tuple::as_slice) {
            Some([accessed, modified]) => Ok(Some([from_nanoseconds(accessed)?, from_nanoseconds(modified)?])),
            _ => raise!(TypeError, "utime: 'ns' must be a tuple of two ints"),
        },
        (None, None) => Ok(None),
    }
}

#[pyfunctions]
impl Functions {
    /// Change a file's permissions.
    #[sig(path, mode, *, dir_fd=None, follow_symlinks=True)]
    fn chmod(path: PathOrFd, mode: i32, dir_fd: Option<DirFd>, follow_symlinks: bool) -> PyResult<()> {
        audit("os.chmod", (&path.object, mode, audited(dir_fd)))?;
        let (fd, name, flags) = (path.fd, path.text(), link_flags("chmod", None, dir_fd, follow_symlinks)?);
        let outcome = attempt(|| match fd {
            Some(fd) => files::fchmod(fd, mode as u32),
            None => files::fchmodat(start(dir_fd), name, mode as u32, flags),
        })?;
        match outcome {
            Err(libc::ENOTSUP) if !follow_symlinks && dir_fd.is_some() => {
                raise!(ValueError, "chmod: cannot use dir_fd and follow_symlinks together")
            }
            Err(libc::ENOTSUP) if !follow_symlinks => {
                raise!(NotImplementedError, "chmod: follow_symlinks unavailable on this platform")
            }
            _ => outcome.map(drop).map_err(|code| path.error(code)),
        }
    }

    /// Change an open file's permissions.
    #[sig(fd, mode)]
    fn fchmod(fd: i32, mode: i32) -> PyResult<()> {
        audit("os.chmod", (fd, mode, -1))?;
        blocking(|| files::fchmod(fd, mode as u32)).map(drop)
    }

    /// Change a file's owner and group.
    #[sig(path, uid, gid, *, dir_fd=None, follow_symlinks=True)]
    fn chown(path: PathOrFd, uid: Uid, gid: Gid, dir_fd: Option<DirFd>, follow_symlinks: bool) -> PyResult<()> {
        let flags = link_flags("chown", path.fd, dir_fd, follow_symlinks)?;
        audit("os.chown", (&path.object, uid, gid, audited(dir_fd)))?;
        let by_name = |name: crate::sys::Text| files::fchownat(start(dir_fd), name, uid.0, gid.0, flags);
        path.call_either(|fd| files::fchown(fd, uid.0, gid.0), by_name)
    }

    /// Change an open file's owner and group.
    #[sig(fd, uid, gid)]
    fn fchown(fd: i32, uid: Uid, gid: Gid) -> PyResult<()> {
        audit("os.chown", (fd, uid, gid, -1))?;
        blocking(|| files::fchown(fd, uid.0, gid.0)).map(drop)
    }

    /// Change the owner and group of a symbolic link itself.
    #[sig(path, uid, gid)]
    fn lchown(path: Path, uid: Uid, gid: Gid) -> PyResult<()> {
        audit("os.chown", (&path.object, uid, gid, -1))?;
        path.call(|name| files::fchownat(libc::AT_FDCWD, name, uid.0, gid.0, libc::AT_SYMLINK_NOFOLLOW)).map(drop)
    }

    /// Set when a file was last read and changed; by default, now.
    #[sig(path, times=None, *, ns=_, dir_fd=None, follow_symlinks=True)]
    fn utime(
        path: PathOrFd,
        times: Option<&Object>,
        ns: Option<&Object>,
        dir_fd: Option<DirFd>,
        follow_symlinks: bool,
    ) -> PyResult<()> {
        let (chosen, flags) = (chosen_times(times, ns)?, link_flags("utime", path.fd, dir_fd, follow_symlinks)?);
        audit("os.utime", (&path.object, times, ns, audited(dir_fd)))?;
        let chosen = chosen.as_ref();
        path.call_either(|fd| files::futimens(fd, chosen), |name| files::utimensat(start(dir_fd), name, chosen, flags))
    }

    /// Cut or extend a file to a length.
    #[sig(path, length)]
    fn truncate(path: PathOrFd, length: i64) -> PyResult<()> {
        if let Some(fd) = path.fd {
            return Functions::ftruncate(fd, length);
        }
        audit("os.truncate", (&path.object, length))?;
        path.call(|name| files::truncate(name, length)).map(drop)
    }

    /// Cut or extend an open file to a length.
    fn ftruncate(fd: i32, length: i64) -> PyResult<()> {
        audit("os.truncate", (fd, length))?;
        blocking(|| files::ftruncate(fd, length)).map(drop)
    }

    /// Set the permissions that new files never get, and return the previous mask.
    fn umask(mask: i32) -> u32 {
        files::umask(mask as u32)
    }

    /// Return an extended attribute.
    #[sig(path, attribute, *, follow_symlinks=True)]
    fn getxattr(path: PathOrFd, attribute: Path, follow_symlinks: bool) -> PyResult<Ref<Bytes>> {
        let (subject, name) = (subject("getxattr", &path, follow_symlinks)?, attribute.text());
        audit("os.getxattr", (&path.object, &attribute.object))?;
        let mut value = room_for(LARGEST)?;
        path.call(|_| subject.get(name, &mut value))?;
        Ok(Bytes::new(&value))
    }

    /// Set an extended attribute.
    #[sig(path, attribute, value, flags=0, *, follow_symlinks=True)]
    fn setxattr(path: PathOrFd, attribute: Path, value: Buffer, flags: i32, follow_symlinks: bool) -> PyResult<()> {
        let (subject, name, value) = (subject("setxattr", &path, follow_symlinks)?, attribute.text(), &*value);
        audit("os.setxattr", (&path.object, &attribute.object, value, flags))?;
        path.call(|_| subject.set(name, value, flags)).map(drop)
    }

    /// Remove an extended attribute.
    #[sig(path, attribute, *, follow_symlinks=True)]
    fn removexattr(path: PathOrFd, attribute: Path, follow_symlinks: bool) -> PyResult<()> {
        let (subject, name) = (subject("removexattr", &path, follow_symlinks)?, attribute.text());
        audit("os.removexattr", (&path.object, &attribute.object))?;
        path.call(|_| subject.remove(name)).map(drop)
    }

    /// Return the names of a file's extended attributes.
    #[sig(path=None, *, follow_symlinks=True)]
    fn listxattr(path: Option<PathOrFd>, follow_symlinks: bool) -> PyResult<Vec<Ref<Str>>> {
        let path = path.unwrap_or_else(PathOrFd::current_directory);
        let (subject, mut names) = (subject("listxattr", &path, follow_symlinks)?, room_for(LARGEST)?);
        audit("os.listxattr", (&path.object,))?;
        path.call(|_| subject.list(&mut names))?;
        Ok(names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(Str::from_os).collect())
    }
}
