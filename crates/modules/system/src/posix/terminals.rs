//! Terminals and pseudo-terminals.

use krait_object::prelude::*;
use krait_object::types::struct_sequence::StructSequence;
use libc::winsize;

use crate::arguments::File;
use crate::call::{as_status, check, succeed};
use crate::sys::{Zeroed, files, terminal, until_nul};

pub static TERMINAL_SIZE: StructSequence =
    StructSequence::new(c"os.terminal_size", c"A terminal's width and height.", &["columns", "lines"]);

fn name_by(ask: fn(i32, &mut [u8]) -> i32, fd: i32) -> PyResult<Ref<Str>> {
    let mut name = [0; libc::PATH_MAX as usize];
    check(as_status(ask(fd, &mut name)))?;
    Ok(Str::from_os(until_nul(&name)))
}

#[pyfunctions]
impl Functions {
    /// Return the path of this process's terminal.
    fn ctermid() -> &'static str {
        "/dev/tty"
    }

    /// Return the path of an open terminal.
    fn ttyname(fd: i32) -> PyResult<Ref<Str>> {
        name_by(terminal::name, fd)
    }

    /// Return a terminal's encoding, or None for any other file.
    #[sig(fd)]
    fn device_encoding(fd: i32) -> Option<Ref<Str>> {
        let is_utf8 = krait_vm::state::config().utf8_mode;
        (files::isatty(fd) == 1).then(|| if is_utf8 { Str::new("utf-8") } else { crate::locale::encoding() })
    }

    /// Return a terminal's size.
    #[sig(fd=1, /)]
    fn get_terminal_size(fd: i32) -> PyResult<Ref<Tuple>> {
        let mut size = winsize::zeroed();
        check(terminal::get_size(fd, &mut size))?;
        TERMINAL_SIZE.make([size.ws_col.into_py(), size.ws_row.into_py()])
    }

    /// Return the master and the slave end of a new pseudo-terminal.
    fn openpty() -> PyResult<(i32, i32)> {
        let (mut master, mut slave) = (0, 0);
        check(terminal::open_pair(&mut master, &mut slave))?;
        files::set_inheritable(master, false);
        files::set_inheritable(slave, false);
        Ok((master, slave))
    }

    /// Return the master end of a new pseudo-terminal.
    fn posix_openpt(oflag: i32) -> PyResult<i32> {
        check(terminal::posix_openpt(oflag | libc::O_CLOEXEC))
    }

    /// Give this user the slave end of a pseudo-terminal.
    fn grantpt(fd: File) -> PyResult<()> {
        succeed(terminal::grantpt(fd.0))
    }

    /// Let the slave end of a pseudo-terminal be opened.
    fn unlockpt(fd: File) -> PyResult<()> {
        succeed(terminal::unlockpt(fd.0))
    }

    /// Return the path of the slave end of a pseudo-terminal.
    fn ptsname(fd: File) -> PyResult<Ref<Str>> {
        name_by(terminal::name_of_other_end, fd.0)
    }

    /// Start a session on a terminal, and make that the standard streams.
    fn login_tty(fd: File) -> PyResult<()> {
        succeed(terminal::login_tty(fd.0))
    }

    /// Return the group that is in a terminal's foreground.
    fn tcgetpgrp(fd: i32) -> PyResult<i32> {
        check(terminal::tcgetpgrp(fd))
    }

    /// Bring a group to a terminal's foreground.
    fn tcsetpgrp(fd: i32, pgid: i32) -> PyResult<()> {
        succeed(terminal::tcsetpgrp(fd, pgid))
    }

    // Only C extensions could install a hook to run while the prompt waits, and Krait offers them none.
    fn _inputhook() -> i32 {
        0
    }

    fn _is_inputhook_installed() -> bool {
        false
    }
}
