//! `listdir`, `scandir` and `DirEntry`. Entries come from the kernel in batches, each one release of the global lock.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use krait_object::prelude::*;
use krait_object::runtime::hooks::warn_at;
use krait_object::types::generic_alias;

use super::status::status_of;
use crate::arguments::DirFd;
use crate::call::{attempt, audit, check, os_error};
use crate::path::{Path, PathOrFd, decode};
use crate::sys::files::{self, Owned};
use crate::sys::until_nul;

const BATCH_SIZE: usize = 32 << 10;

struct Listing {
    file: Owned,
    path: Obj,
    /// The program's own descriptor, whose position ours shares.
    given_fd: Option<i32>,
}

impl Listing {
    fn open(path: &PathOrFd) -> PyResult<Listing> {
        let flags = libc::O_RDONLY | libc::O_DIRECTORY | libc::O_CLOEXEC | libc::O_NONBLOCK;
        let fd = match path.fd {
            Some(fd) => check(files::duplicate(fd))?,
            None => path.call(|name| files::openat(libc::AT_FDCWD, name, flags, 0))?,
        };
        Ok(Listing { file: Owned(fd), path: path.object.clone(), given_fd: path.fd })
    }

    /// Pass the name, inode and kind of some more entries to `take`; false at the end.
    fn read(&self, mut take: impl FnMut(&[u8], u64, u8) -> PyResult<()>) -> PyResult<bool> {
        let (fd, mut batch) = (self.file.0, Vec::with_capacity(BATCH_SIZE));
        match attempt(|| files::read_directory(fd, &mut batch))? {
            // A directory that has been removed has no more entries.
            Ok(_) | Err(libc::ENOENT) => {}
            Err(code) => return Err(os_error(code, Some(&self.path))),
        }
        let mut rest = &batch[..];
        // Each record is an inode, a position, the record's length, a kind and a name.
        while let (Some(&inode), Some(&[low, high, kind])) = (rest.first_chunk(), rest.get(16..19)) {
            let record;
            (record, rest) = rest.split_at(u16::from_ne_bytes([low, high]).into());
            match until_nul(&record[19..]) {
                b"." | b".." => {}
                name => take(name, u64::from_ne_bytes(inode), kind)?,
            }
        }
        Ok(!batch.is_empty())
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        if self.given_fd.is_some() {
            files::lseek(self.file.0, 0, libc::SEEK_SET);
        }
    }
}

/// A name in a directory, with what the listing told of its file.
#[pyclass(name = "posix.DirEntry", doc)]
pub struct DirEntry {
    #[get]
    name: Obj,
    #[get]
    path: Obj,
    directory: Option<DirFd>,
    inode_number: u64,
    kind: u8,
    status: Field<Tuple>,
    link_status: Field<Tuple>,
}

impl DirEntry {
    fn has_kind(&self, kind: u8, follow_symlinks: bool) -> PyResult<bool> {
        if self.kind != libc::DT_UNKNOWN && !(follow_symlinks && self.kind == libc::DT_LNK) {
            return Ok(self.kind == kind);
        }
        let Some(status) = self.stat(follow_symlinks).catching(exc::FileNotFoundError)? else { return Ok(false) };
        // An entry's kind is the top of its mode.
        Ok(status.get_at(0)?.extract::<u32>()? >> 12 == u32::from(kind))
    }
}

#[pymethods]
impl DirEntry {
    /// Return whether this is a directory.
    #[sig(*, follow_symlinks=True)]
    fn is_dir(&self, follow_symlinks: bool) -> PyResult<bool> {
        self.has_kind(libc::DT_DIR, follow_symlinks)
    }

    /// Return whether this is a regular file.
    #[sig(*, follow_symlinks=True)]
    fn is_file(&self, follow_symlinks: bool) -> PyResult<bool> {
        self.has_kind(libc::DT_REG, follow_symlinks)
    }

    /// Return whether this is a symbolic link.
    fn is_symlink(&self) -> PyResult<bool> {
        self.has_kind(libc::DT_LNK, false)
    }

    /// Return False: only Windows has junctions.
    fn is_junction(&self) -> bool {
        false
    }

    /// Return the file's status, which is then remembered.
    #[sig(*, follow_symlinks=True)]
    fn stat(&self, follow_symlinks: bool) -> PyResult<Ref<Tuple>> {
        let follows = follow_symlinks && self.is_symlink()?;
        let cache = if follows { &self.status } else { &self.link_status };
        cache.get_or_try_init(|| status_of(&self.path.extract::<Path>()?, self.directory, follows))
    }

    /// Return the file's inode number.
    fn inode(&self) -> u64 {
        self.inode_number
    }

    fn __fspath__(&self) -> Obj {
        self.path.clone()
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<DirEntry {}>", self.name.repr()?))
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
        generic_alias::alias(class, arguments)
    }
}

#[pyclass(name = "posix.ScandirIterator")]
struct ScandirIterator {
    /// Shared with a thread that is reading, so that closing cannot pull the descriptor from under it.
    listing: Cell<Option<Rc<Listing>>>,
    /// What each entry's path starts with.
    prefix: Vec<u8>,
    ready: Guarded<VecDeque<Ref<DirEntry>>>,
}

impl ScandirIterator {
    fn refill(&self) -> PyResult<bool> {
        let Some(listing) = self.listing.take() else { return Ok(false) };
        self.listing.set(Some(listing.clone()));
        let (as_bytes, directory) = (listing.path.is_a::<Bytes>(), listing.given_fd.map(DirFd));
        let mut joined = self.prefix.clone();
        listing.read(|name, inode_number, kind| {
            joined.truncate(self.prefix.len());
            joined.extend_from_slice(name);
            let (name, path) = (decode(name, as_bytes), decode(&joined, as_bytes));
            let (status, link_status) = Default::default();
            let entry = DirEntryFields { name, path, directory, inode_number, kind, status, link_status }.alloc();
            self.ready.write()?.push_back(entry);
            Ok(())
        })
    }
}

#[pymethods]
impl ScandirIterator {
    fn __iter__(&self) -> &ScandirIterator {
        self
    }

    fn __next__(&self) -> PyResult<Option<Ref<DirEntry>>> {
        while self.ready.read()?.is_empty() {
            if !self.refill().inspect_err(|_| self.listing.set(None))? {
                self.listing.set(None);
                break;
            }
        }
        Ok(self.ready.write()?.pop_front())
    }

    fn close(&self) -> PyResult<()> {
        self.listing.set(None);
        self.ready.write()?.clear();
        Ok(())
    }

    fn __enter__(&self) -> &ScandirIterator {
        self
    }

    #[sig(*args)]
    fn __exit__(&self, _args: &[&Object]) -> PyResult<()> {
        self.close()
    }

    fn __del__(&self) -> PyResult<()> {
        if self.listing.take().is_none() {
            return Ok(());
        }
        warn_at(exc::ResourceWarning, &format!("unclosed scandir iterator {}", self.repr()?), 1, Some(self))
    }
}

#[pyfunctions]
impl Functions {
    /// Return the names in a directory.
    #[sig(path=None)]
    fn listdir(path: Option<PathOrFd>) -> PyResult<Ref<List>> {
        let path = path.unwrap_or_else(PathOrFd::current_directory);
        audit("os.listdir", (&path.object,))?;
        let (listing, names) = (Listing::open(&path)?, List::new());
        while listing.read(|name, _, _| names.push(decode(name, path.is_bytes())))? {}
        Ok(names)
    }

    /// Return an iterator over a directory's entries.
    #[sig(path=None)]
    fn scandir(path: Option<PathOrFd>) -> PyResult<Obj> {
        let path = path.unwrap_or_else(PathOrFd::current_directory);
        audit("os.scandir", (&path.object,))?;
        let mut prefix = path.bytes().to_vec();
        prefix.extend(prefix.last().is_some_and(|&last| last != b'/').then_some(b'/'));
        let listing = Cell::new(Some(Rc::new(Listing::open(&path)?)));
        let iterator = ScandirIteratorFields { listing, prefix, ready: Guarded::default() }.alloc();
        // Only reading shows that a descriptor is not a directory's.
        if path.fd.is_some() {
            iterator.refill().inspect_err(|_| iterator.listing.set(None))?;
        }
        Ok(iterator.into_obj())
    }
}
