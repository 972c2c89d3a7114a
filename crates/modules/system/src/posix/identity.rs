//! Who and where a process is: its ids, groups, session and namespaces.

use krait_object::prelude::*;

use crate::arguments::{File, Gid, Id, Uid, each};
use crate::call::{blocking, check, last_error, succeed};
use crate::path::OsText;
use crate::sys::{process, terminal};

pub const MOST_GROUPS: usize = 65536;

fn groups(list: impl FnOnce(&mut [u32]) -> i32) -> PyResult<Vec<Gid>> {
    let mut groups = vec![0; MOST_GROUPS];
    let count = check(list(&mut groups))?;
    Ok(groups.into_iter().take(count as usize).map(Id).collect())
}

#[pyfunctions]
impl Functions {
    /// Return this process's id.
    fn getpid() -> i32 {
        process::getpid()
    }

    /// Return the parent process's id.
    fn getppid() -> i32 {
        process::getppid()
    }

    /// Return this process's group.
    fn getpgrp() -> i32 {
        process::getpgid(0)
    }

    /// Return a process's group.
    #[sig(pid)]
    fn getpgid(pid: i32) -> PyResult<i32> {
        check(process::getpgid(pid))
    }

    /// Make this process lead a new group.
    fn setpgrp() -> PyResult<()> {
        Functions::setpgid(0, 0)
    }

    /// Move a process to a group.
    fn setpgid(pid: i32, pgrp: i32) -> PyResult<()> {
        succeed(process::setpgid(pid, pgrp))
    }

    /// Return a process's session.
    fn getsid(pid: i32) -> PyResult<i32> {
        check(process::getsid(pid))
    }

    /// Make this process lead a new session.
    fn setsid() -> PyResult<()> {
        succeed(process::setsid())
    }

    /// Return the name of the user who logged in.
    fn getlogin() -> PyResult<Ref<Str>> {
        Ok(Str::from_os(&terminal::login_name().ok_or_else(last_error)?))
    }

    /// Return this process's supplementary groups.
    fn getgroups() -> PyResult<Vec<Gid>> {
        groups(process::getgroups)
    }

    /// Return the groups that a user is in, with the given one.
    fn getgrouplist(user: OsText, group: Gid) -> PyResult<Vec<Gid>> {
        groups(|room| process::getgrouplist(user.text(), group.0, room))
    }

    /// Set this process's supplementary groups.
    fn setgroups(groups: &Object) -> PyResult<()> {
        if !groups.is_sequence() {
            raise!(TypeError, "setgroups argument must be a sequence");
        }
        if groups.length()? > MOST_GROUPS {
            raise!(ValueError, "too many groups");
        }
        succeed(process::setgroups(&each::<Gid>(groups)?.iter().map(|group| group.0).collect::<Vec<_>>()))
    }

    /// Give this process a user's groups, and the given one.
    fn initgroups(username: OsText, gid: Gid) -> PyResult<()> {
        succeed(process::initgroups(username.text(), gid.0))
    }

    /// Stop sharing some resources with other processes.
    #[sig(flags)]
    fn unshare(flags: i32) -> PyResult<()> {
        blocking(|| process::unshare(flags)).map(drop)
    }

    /// Move this thread into a namespace.
    #[sig(fd, nstype = 0)]
    fn setns(fd: File, nstype: i32) -> PyResult<()> {
        blocking(|| process::setns(fd.0, nstype)).map(drop)
    }

    /// Return the real, effective and saved user ids.
    fn getresuid() -> (Uid, Uid, Uid) {
        let (mut real, mut effective, mut saved) = (0, 0, 0);
        process::getresuid(&mut real, &mut effective, &mut saved);
        (Id(real), Id(effective), Id(saved))
    }

    /// Return the real user id.
    fn getuid() -> Uid {
        Functions::getresuid().0
    }

    /// Return the effective user id.
    fn geteuid() -> Uid {
        Functions::getresuid().1
    }

    /// Set the user id.
    fn setuid(uid: Uid) -> PyResult<()> {
        succeed(process::setuid(uid.0))
    }

    /// Set the effective user id.
    fn seteuid(euid: Uid) -> PyResult<()> {
        succeed(process::seteuid(euid.0))
    }

    /// Set the real and effective user ids.
    fn setreuid(ruid: Uid, euid: Uid) -> PyResult<()> {
        succeed(process::setreuid(ruid.0, euid.0))
    }

    /// Set the real, effective and saved user ids.
    fn setresuid(ruid: Uid, euid: Uid, suid: Uid) -> PyResult<()> {
        succeed(process::setresuid(ruid.0, euid.0, suid.0))
    }

    /// Return the real, effective and saved group ids.
    fn getresgid() -> (Gid, Gid, Gid) {
        let (mut real, mut effective, mut saved) = (0, 0, 0);
        process::getresgid(&mut real, &mut effective, &mut saved);
        (Id(real), Id(effective), Id(saved))
    }

    /// Return the real group id.
    fn getgid() -> Gid {
        Functions::getresgid().0
    }

    /// Return the effective group id.
    fn getegid() -> Gid {
        Functions::getresgid().1
    }

    /// Set the group id.
    fn setgid(gid: Gid) -> PyResult<()> {
        succeed(process::setgid(gid.0))
    }

    /// Set the effective group id.
    fn setegid(egid: Gid) -> PyResult<()> {
        succeed(process::setegid(egid.0))
    }

    /// Set the real and effective group ids.
    fn setregid(rgid: Gid, egid: Gid) -> PyResult<()> {
        succeed(process::setregid(rgid.0, egid.0))
    }

    /// Set the real, effective and saved group ids.
    fn setresgid(rgid: Gid, egid: Gid, sgid: Gid) -> PyResult<()> {
        succeed(process::setresgid(rgid.0, egid.0, sgid.0))
    }
}
