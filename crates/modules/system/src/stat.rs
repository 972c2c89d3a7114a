//! `_stat`: the meaning of a file's mode.

use krait_object::prelude::*;
use libc::{S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFMT, S_IFREG, S_IFSOCK, S_ISGID, S_ISUID, S_ISVTX};

use crate::constants::{self, Constants};

pub const MODULE: NativeModule = NativeModule { name: "_stat", doc: "The native part of the stat module.", init };

const CONSTANTS: Constants = constants! {
    S_IFDIR S_IFCHR S_IFBLK S_IFREG S_IFIFO S_IFLNK S_IFSOCK S_IFDOOR = 0 S_IFPORT = 0 S_IFWHT = 0 S_ISUID S_ISGID
    S_ISVTX S_ENFMT = 1024 S_IREAD S_IWRITE S_IEXEC S_IRWXU S_IRUSR S_IWUSR S_IXUSR S_IRWXG S_IRGRP S_IWGRP S_IXGRP
    S_IRWXO S_IROTH S_IWOTH S_IXOTH UF_SETTABLE = 65535 UF_NODUMP = 1 UF_IMMUTABLE = 2 UF_APPEND = 4 UF_OPAQUE = 8
    UF_NOUNLINK = 16 UF_COMPRESSED = 32 UF_TRACKED = 64 UF_DATAVAULT = 128 UF_HIDDEN = 32768
    SF_SETTABLE = 0xffff0000_u32 SF_ARCHIVED = 65536 SF_IMMUTABLE = 131072 SF_APPEND = 262144 SF_NOUNLINK = 1048576
    SF_SNAPSHOT = 2097152 SF_FIRMLINK = 8388608 SF_DATALESS = 1073741824 ST_MODE = 0 ST_INO = 1 ST_DEV = 2 ST_NLINK = 3
    ST_UID = 4 ST_GID = 5 ST_SIZE = 6 ST_ATIME = 7 ST_MTIME = 8 ST_CTIME = 9
};

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    constants::add(module, CONSTANTS)
}

#[pyfunctions]
impl Functions {
    /// Spell a mode as `ls -l` does.
    fn filemode(mode: u32) -> String {
        let kind = match mode & S_IFMT {
            S_IFREG => '-',
            S_IFDIR => 'd',
            S_IFLNK => 'l',
            S_IFBLK => 'b',
            S_IFCHR => 'c',
            S_IFIFO => 'p',
            S_IFSOCK => 's',
            _ => '?',
        };
        let permissions = [(6, S_ISUID, ['S', 's']), (3, S_ISGID, ['S', 's']), (0, S_ISVTX, ['T', 't'])];
        let letters = permissions.into_iter().flat_map(|(shift, special, marked)| {
            let pick = |bit: u32, letters: [char; 2]| letters[(mode >> (shift + bit) & 1) as usize];
            [pick(2, ['-', 'r']), pick(1, ['-', 'w']), pick(0, if mode & special == 0 { ['-', 'x'] } else { marked })]
        });
        [kind].into_iter().chain(letters).collect()
    }

    /// Return the part of a mode that chmod can set.
    fn S_IMODE(mode: u32) -> u32 {
        mode & 0o7777
    }

    /// Return the part of a mode that is the file's kind.
    fn S_IFMT(mode: u32) -> u32 {
        mode & S_IFMT
    }

    /// Return whether a mode is that of a directory.
    fn S_ISDIR(mode: u32) -> bool {
        mode & S_IFMT == S_IFDIR
    }

    /// Return whether a mode is that of a character device.
    fn S_ISCHR(mode: u32) -> bool {
        mode & S_IFMT == S_IFCHR
    }

    /// Return whether a mode is that of a block device.
    fn S_ISBLK(mode: u32) -> bool {
        mode & S_IFMT == S_IFBLK
    }

    /// Return whether a mode is that of a regular file.
    fn S_ISREG(mode: u32) -> bool {
        mode & S_IFMT == S_IFREG
    }

    /// Return whether a mode is that of a pipe.
    fn S_ISFIFO(mode: u32) -> bool {
        mode & S_IFMT == S_IFIFO
    }

    /// Return whether a mode is that of a symbolic link.
    fn S_ISLNK(mode: u32) -> bool {
        mode & S_IFMT == S_IFLNK
    }

    /// Return whether a mode is that of a socket.
    fn S_ISSOCK(mode: u32) -> bool {
        mode & S_IFMT == S_IFSOCK
    }

    /// Return False: Linux has no mode for doors.
    fn S_ISDOOR(_mode: u32) -> bool {
        false
    }

    /// Return False: Linux has no mode for event ports.
    fn S_ISPORT(_mode: u32) -> bool {
        false
    }

    /// Return False: Linux has no mode for whiteouts.
    fn S_ISWHT(_mode: u32) -> bool {
        false
    }
}
