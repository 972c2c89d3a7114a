//! `fcntl`: controlling and locking open files.

use krait_object::prelude::*;
use krait_object::types::buffer::TextOrBuffer;

use crate::arguments::{Bits, File};
use crate::call::{audit, blocking};
use crate::constants::{self, Constants};
use crate::sys::{files, terminal};

pub const MODULE: NativeModule = NativeModule { name: "fcntl", doc: "Control of open files and devices.", init };

const CONSTANTS: Constants = constants! {
    LOCK_SH LOCK_EX LOCK_NB LOCK_UN LOCK_MAND = 32 LOCK_READ = 64 LOCK_WRITE = 128 LOCK_RW = 192 F_DUPFD F_DUPFD_CLOEXEC
    F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW F_OFD_GETLK F_OFD_SETLK F_OFD_SETLKW F_GETOWN F_SETOWN
    F_GETSIG = 11 F_SETSIG = 10 F_RDLCK F_WRLCK F_UNLCK F_GETLK64 = 5 F_SETLK64 = 6 F_SETLKW64 = 7 FASYNC = 8192
    F_SETLEASE F_GETLEASE F_NOTIFY F_EXLCK = 4 F_SHLCK = 8 F_SETPIPE_SZ F_GETPIPE_SZ FICLONE FICLONERANGE
    F_GETOWN_EX = 16 F_SETOWN_EX = 15 F_OWNER_TID = 0 F_OWNER_PID = 1 F_OWNER_PGRP = 2 FD_CLOEXEC DN_ACCESS = 1
    DN_MODIFY = 2 DN_CREATE = 4 DN_DELETE = 8 DN_RENAME = 16 DN_ATTRIB = 32 DN_MULTISHOT = 0x80000000_u32
    F_ADD_SEALS F_GET_SEALS F_SEAL_SEAL F_SEAL_SHRINK F_SEAL_GROW F_SEAL_WRITE F_SEAL_FUTURE_WRITE
};

const LONGEST_ARGUMENT: usize = 1024;
/// The most that an `ioctl`'s number can declare, so that a request given too little does no harm.
const ROOM: usize = 1 << 14;
/// What follows the argument: the end of a C string, then bytes that no result is likely to have.
const FENCE: &[u8] = b"\0\xb7\x1d\xe3\x59\x8a\xc6\x72";

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    constants::add(module, CONSTANTS)
}

/// Make a call on a copy of `data`, and give its result and the copy.
fn with_copy(data: &[u8], mut call: impl FnMut(&mut [u8]) -> i32 + Send) -> PyResult<(i32, Vec<u8>)> {
    let mut memory = [data, FENCE, &[0; ROOM]].concat();
    let result = blocking(|| call(&mut memory))?;
    if !memory[data.len()..].starts_with(FENCE) {
        raise!(SystemError, "buffer overflow");
    }
    memory.truncate(data.len());
    Ok((result, memory))
}

/// Make a call with a number and give its result, or with bytes and give what they have become.
fn with_argument(
    function: &str,
    argument: Option<&Object>,
    by_number: impl Fn(i32) -> i32 + Sync,
    by_memory: impl FnMut(&mut [u8]) -> i32 + Send,
) -> PyResult<Obj> {
    let Some(given) = argument.filter(|argument| !argument.has_index()) else {
        let number = argument.map_or(Ok(Bits(0)), Object::extract)?.0 as i32;
        return Ok(blocking(|| by_number(number))?.into_py());
    };
    if !given.has_buffer() && !given.is_a::<Str>() {
        let found = given.type_name();
        raise!(TypeError, "{function}() argument 3 must be an integer, a bytes-like object, or a string, not {found}");
    }
    let data: TextOrBuffer = given.extract()?;
    if data.len() > LONGEST_ARGUMENT {
        raise!(ValueError, "{function} argument 3 is too long");
    }
    Ok(with_copy(&data, by_memory)?.1.as_slice().into_py())
}

#[pyfunctions]
impl Functions {
    /// Give a command about an open file.
    fn fcntl(fd: File, cmd: i32, arg: Option<&Object>) -> PyResult<Obj> {
        audit("fcntl.fcntl", (fd.0, cmd, arg))?;
        let by_memory = |memory: &mut [u8]| terminal::control_with(fd.0, cmd, memory);
        with_argument("fcntl", arg, |number| files::control(fd.0, cmd, number), by_memory)
    }

    /// Make a request of a device.
    #[sig(fd, request, arg=_, mutate_flag=True, /)]
    fn ioctl(fd: File, request: Bits, arg: Option<&Object>, mutate_flag: bool) -> PyResult<Obj> {
        audit("fcntl.ioctl", (fd.0, request.0, arg))?;
        let by_memory = |memory: &mut [u8]| terminal::request_with(fd.0, request.0, memory);
        if let Some(given) = arg.filter(|given| mutate_flag && given.has_buffer() && !given.has_index())
            && let Some(mut buffer) = given.buffer_mut().catching(exc::BufferError)?
        {
            let (result, changed) = with_copy(&buffer, by_memory)?;
            buffer.copy_from_slice(&changed);
            return Ok(result.into_py());
        }
        with_argument("ioctl", arg, |number| terminal::request(fd.0, request.0, number), by_memory)
    }

    /// Lock or unlock a whole file.
    fn flock(fd: File, operation: i32) -> PyResult<()> {
        audit("fcntl.flock", (fd.0, operation))?;
        blocking(|| files::flock(fd.0, operation)).map(drop)
    }

    /// Lock or unlock a part of a file.
    #[sig(fd, cmd, len=0, start=0, whence=0, /)]
    fn lockf(fd: File, cmd: i32, len: i64, start: i64, whence: i16) -> PyResult<()> {
        audit("fcntl.lockf", (fd.0, cmd, len, start, whence))?;
        let kind = match cmd {
            libc::LOCK_UN => libc::F_UNLCK,
            _ if cmd & libc::LOCK_SH != 0 => libc::F_RDLCK,
            _ if cmd & libc::LOCK_EX != 0 => libc::F_WRLCK,
            _ => raise!(ValueError, "unrecognized lockf argument"),
        };
        let lock = libc::flock { l_type: kind as i16, l_whence: whence, l_start: start, l_len: len, l_pid: 0 };
        blocking(|| terminal::set_lock(fd.0, &lock, cmd & libc::LOCK_NB == 0)).map(drop)
    }
}
