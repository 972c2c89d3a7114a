//! `mmap`: a file or anonymous memory, seen both as a file and as an array of bytes.
//!
//! Converting an argument can run code that closes or resizes the map, so each method borrows it only after that.

use std::cell::{self, Cell};
use std::ops::Range;

use krait_object::prelude::*;
use krait_object::types::buffer::RawBuffer;
use krait_object::types::slice::{Slice, position};
use libc::{MAP_ANONYMOUS, MAP_PRIVATE, MAP_SHARED, PROT_READ, PROT_WRITE};
use memchr::memmem;

use crate::call::{audit, blocking, check, last_error, succeed};
use crate::constants::{self, Constants};
use crate::sys::mapping::{self, Mapping};
use crate::sys::{self, Zeroed, files};

pub const MODULE: NativeModule = NativeModule { name: "mmap", doc: "Files mapped into memory.", init };

const CONSTANTS: Constants = constants! {
    PROT_EXEC PROT_READ PROT_WRITE MAP_SHARED MAP_PRIVATE MAP_ANON MAP_ANONYMOUS MAP_DENYWRITE MAP_EXECUTABLE
    MAP_NORESERVE MAP_POPULATE MAP_STACK MADV_NORMAL MADV_RANDOM MADV_SEQUENTIAL MADV_WILLNEED MADV_DONTNEED MADV_FREE
    MADV_REMOVE MADV_DONTFORK MADV_DOFORK MADV_HWPOISON MADV_MERGEABLE MADV_UNMERGEABLE MADV_HUGEPAGE MADV_NOHUGEPAGE
    MADV_DONTDUMP MADV_DODUMP
};

const ACCESS_NAMES: [&str; 4] = ["ACCESS_DEFAULT", "ACCESS_READ", "ACCESS_WRITE", "ACCESS_COPY"];
const DEFAULT: usize = 0;
const READ: usize = 1;
const WRITE: usize = 2;
const COPY: usize = 3;
const READ_WRITE: i32 = PROT_READ | PROT_WRITE;

fn init(module: &Module) -> PyResult<()> {
    module.add_class::<Map>()?;
    module.add("error", exc::OSError)?;
    module.add("PAGESIZE", sys::sysconf(libc::_SC_PAGESIZE))?;
    module.add("ALLOCATIONGRANULARITY", sys::sysconf(libc::_SC_PAGESIZE))?;
    ACCESS_NAMES.iter().enumerate().try_for_each(|(access, name)| module.add(name, access))?;
    constants::add(module, CONSTANTS)
}

/// A file, or anonymous memory, mapped into this process.
#[pyclass(name = "mmap.mmap", doc, subclassable, weakref)]
struct Map {
    #[untraced]
    mapping: Guarded<Option<Mapping>>,
    /// The map's own copy of the descriptor, or -1.
    #[untraced]
    fd: Cell<i32>,
    /// May lie beyond the end after a resize.
    #[untraced]
    cursor: Cell<usize>,
    #[untraced]
    offset: i64,
    #[untraced]
    access: usize,
    #[untraced]
    flags: i32,
    #[untraced]
    tracks_fd: bool,
}

impl Drop for Map {
    fn drop(&mut self) {
        self.close_file();
    }
}

fn status(fd: i32) -> PyResult<libc::stat> {
    let mut status = libc::stat::zeroed();
    succeed(files::fstat(fd, &mut status)).map(|()| status)
}

/// How much to map: `length`, or for zero the rest of a regular file.
fn length_in_file(fd: i32, length: i64, offset: i64) -> PyResult<i64> {
    let status = status(fd)?;
    match (length, status.st_size) {
        _ if status.st_mode & libc::S_IFMT != libc::S_IFREG => Ok(length),
        (0, 0) => raise!(ValueError, "cannot mmap an empty file"),
        (0, size) if offset >= size => raise!(ValueError, "mmap offset is greater than file size"),
        (0, size) => Ok(size - offset),
        (_, size) if length > size - offset => raise!(ValueError, "mmap length is greater than file size"),
        _ => Ok(length),
    }
}

fn range_within(start: isize, count: isize, len: usize) -> Option<Range<usize>> {
    let start = usize::try_from(start).ok()?;
    Some(start..start + usize::try_from(count).ok()?).filter(|range| range.end <= len)
}

fn index_within(index: isize, mapping: &Mapping) -> PyResult<usize> {
    position(index, mapping.bytes().len()).ok_or_else(|| error!(IndexError, "mmap index out of range"))
}

impl Map {
    fn open(&self) -> PyResult<cell::Ref<'_, Mapping>> {
        let mapping = cell::Ref::filter_map(self.mapping.read()?, Option::as_ref).ok();
        mapping.ok_or_else(|| error!(ValueError, "mmap closed or invalid"))
    }

    fn writable(&self) -> PyResult<cell::Ref<'_, Mapping>> {
        let mapping = self.open()?;
        if self.access == READ { raise!(TypeError, "mmap can't modify a readonly memory map.") } else { Ok(mapping) }
    }

    fn close_file(&self) {
        if let fd @ 0.. = self.fd.replace(-1) {
            files::close(fd);
        }
    }

    /// Read as many of the remaining bytes as `count` says.
    fn take(&self, count: impl FnOnce(&[u8]) -> usize) -> PyResult<Ref<Bytes>> {
        let mapping = self.open()?;
        let rest = mapping.bytes().get(self.cursor.get()..).unwrap_or_default();
        let taken = &rest[..count(rest).min(rest.len())];
        self.cursor.update(|cursor| cursor + taken.len());
        Ok(Bytes::new(taken))
    }

    fn put(&self, data: &[u8], complaint: &str) -> PyResult<()> {
        if !self.writable()?.write(self.cursor.get(), data) {
            raise!(ValueError, "{complaint}");
        }
        self.cursor.update(|cursor| cursor + data.len());
        Ok(())
    }

    fn search(&self, bounds: [Option<isize>; 2], find: impl FnOnce(&[u8]) -> Option<usize>) -> PyResult<isize> {
        let mapping = self.open()?;
        let len = mapping.bytes().len() as isize;
        let [start, end] = [bounds[0].unwrap_or(self.cursor.get() as isize), bounds[1].unwrap_or(len)]
            .map(|bound| if bound < 0 { (bound + len).max(0) } else { bound.min(len) } as usize);
        Ok(mapping.bytes().get(start..end).and_then(find).map_or(-1, |found| (start + found) as isize))
    }

    fn assign_byte(&self, index: isize, value: &Object) -> PyResult<()> {
        if !value.has_index() {
            raise!(TypeError, "mmap item value must be an int");
        }
        let Some(byte) = value.to_index()?.to_primitive() else {
            raise!(ValueError, "mmap item value must be in range(0, 256)");
        };
        let mapping = self.writable()?;
        mapping.write(index_within(index, &mapping)?, &[byte]);
        Ok(())
    }

    fn assign_slice(&self, slice: &Slice, value: &Object) -> PyResult<()> {
        let (bounds, data, mapping) = (slice.bounds()?, value.buffer()?, self.writable()?);
        let selection = bounds.select(mapping.bytes().len());
        if selection.len != data.len() {
            raise!(IndexError, "mmap slice assignment is wrong size");
        }
        match selection.contiguous() {
            Some(range) => _ = mapping.write(range.start, &data),
            None => selection.indices().zip(data.iter()).for_each(|(index, &byte)| _ = mapping.write(index, &[byte])),
        }
        Ok(())
    }
}

#[pymethods]
impl Map {
    #[expect(clippy::too_many_arguments, reason = "the signature is Python's")]
    #[sig(fileno, length, flags=1, prot=3, access=0, offset=0, *, trackfd=True)]
    fn __new__(
        class: &Type,
        fileno: i32,
        length: i64,
        flags: i32,
        prot: i32,
        access: i32,
        offset: i64,
        trackfd: bool,
    ) -> PyResult<Ref<Map>> {
        if length < 0 || offset < 0 {
            raise!(OverflowError, "memory mapped {} must be positive", if length < 0 { "length" } else { "offset" });
        }
        let (access, flags, prot) = match access as usize {
            DEFAULT if prot & READ_WRITE == READ_WRITE => (DEFAULT, flags, prot),
            DEFAULT => (if prot & PROT_WRITE == 0 { READ } else { WRITE }, flags, prot),
            _ if (flags, prot) != (MAP_SHARED, READ_WRITE) => {
                raise!(ValueError, "mmap can't specify both access and flags, prot.")
            }
            READ => (READ, flags, PROT_READ),
            WRITE => (WRITE, flags, prot),
            COPY => (COPY, MAP_PRIVATE, prot),
            _ => raise!(ValueError, "mmap invalid access parameter."),
        };
        audit("mmap.__new__", (fileno, length, access, offset))?;
        let (length, flags) = if fileno == -1 {
            (length, flags | MAP_ANONYMOUS)
        } else {
            (length_in_file(fileno, length, offset)?, flags)
        };
        let mapping = Mapping::new(length as usize, prot, flags, fileno, offset).ok_or_else(last_error)?;
        let fd = Cell::new(if trackfd && fileno != -1 { check(files::duplicate(fileno))? } else { -1 });
        let (mapping, cursor) = (Guarded::new(Some(mapping)), Cell::new(0));
        MapFields { mapping, fd, cursor, offset, access, flags, tracks_fd: trackfd }.alloc_as(class)
    }

    fn __repr__(&self) -> PyResult<String> {
        let (name, access, cursor, offset) = (self.type_name(), ACCESS_NAMES[self.access], self.tell(), self.offset);
        Ok(match cursor.catching(exc::ValueError)? {
            None => format!("<{name} closed=True>"),
            Some(cursor) => {
                let length = self.__len__()?;
                format!("<{name} closed=False, access={access}, length={length}, pos={cursor}, offset={offset}>")
            }
        })
    }

    fn __len__(&self) -> PyResult<usize> {
        Ok(self.open()?.bytes().len())
    }

    fn __item__(&self, index: isize) -> PyResult<Ref<Bytes>> {
        let mapping = self.open()?;
        Ok(Bytes::new(&[mapping.bytes()[index_within(index, &mapping)?]]))
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        if key.has_index() {
            let (index, mapping) = (key.to_isize(exc::IndexError)?, self.open()?);
            return Ok(mapping.bytes()[index_within(index, &mapping)?].into_py());
        }
        let Some(slice) = key.downcast::<Slice>() else { raise!(TypeError, "mmap indices must be integers") };
        let (bounds, mapping) = (slice.bounds()?, self.open()?);
        let (data, selection) = (mapping.bytes(), bounds.select(mapping.bytes().len()));
        let copy = Bytes::build(selection.len, |copy| {
            match selection.contiguous() {
                Some(range) => copy.copy_from_slice(&data[range]),
                None => copy.iter_mut().zip(selection.indices()).for_each(|(byte, index)| *byte = data[index]),
            }
            Ok(())
        });
        copy.map(Ref::into_obj)
    }

    fn __setitem__(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
        self.writable()?;
        match (key.downcast::<Slice>(), value) {
            (Some(slice), Some(value)) => self.assign_slice(slice, value),
            (Some(_), None) => raise!(TypeError, "mmap object doesn't support slice deletion"),
            _ if !key.has_index() => raise!(TypeError, "mmap indices must be integer"),
            (None, Some(value)) => self.assign_byte(key.to_isize(exc::IndexError)?, value),
            (None, None) => raise!(TypeError, "mmap doesn't support item deletion"),
        }
    }

    fn __buffer__(&self, view: &mut RawBuffer, flags: i32) -> PyResult<()> {
        self.open()?.export(self, view, flags)
    }

    fn __release_buffer__(&self, _view: &mut RawBuffer) {
        self.open().map(|mapping| mapping.release()).ignoring_errors();
    }

    fn __enter__(&self) -> PyResult<&Map> {
        self.open().map(|_| self)
    }

    #[sig(*args)]
    fn __exit__(&self, _args: &[&Object]) -> PyResult<()> {
        self.close()
    }

    /// Unmap the memory.
    fn close(&self) -> PyResult<()> {
        if self.mapping.read()?.as_ref().is_some_and(Mapping::is_viewed) {
            raise!(BufferError, "cannot close exported pointers exist");
        }
        *self.mapping.write()? = None;
        self.close_file();
        Ok(())
    }

    #[getter]
    fn closed(&self) -> PyResult<bool> {
        Ok(self.mapping.read()?.is_none())
    }

    /// Read at most n bytes, or all that remain.
    #[sig(n=None, /)]
    fn read(&self, n: Option<isize>) -> PyResult<Ref<Bytes>> {
        self.take(|_| n.and_then(|n| n.try_into().ok()).unwrap_or(usize::MAX))
    }

    /// Read one byte, as an integer.
    fn read_byte(&self) -> PyResult<u8> {
        self.take(|_| 1)?.as_slice().first().copied().ok_or_else(|| error!(ValueError, "read byte out of range"))
    }

    /// Read up to and including the next newline.
    fn readline(&self) -> PyResult<Ref<Bytes>> {
        self.take(|rest| memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1))
    }

    /// Write bytes, all of which must fit, and return their count.
    fn write(&self, bytes: Buffer) -> PyResult<usize> {
        self.put(&bytes, "data out of range").map(|()| bytes.len())
    }

    /// Write one byte.
    fn write_byte(&self, byte: u8) -> PyResult<()> {
        self.put(&[byte], "write byte out of range")
    }

    /// Give the first index of some bytes, from the position on, or -1.
    fn find(&self, sub: Buffer, start: Option<isize>, end: Option<isize>) -> PyResult<isize> {
        self.search([start, end], |part| memmem::find(part, &sub))
    }

    /// Give the last index of some bytes, from the position on, or -1.
    fn rfind(&self, sub: Buffer, start: Option<isize>, end: Option<isize>) -> PyResult<isize> {
        self.search([start, end], |part| memmem::rfind(part, &sub))
    }

    /// Copy count bytes from one offset to another.
    fn py_move(&self, dest: isize, src: isize, count: isize) -> PyResult<()> {
        let mapping = self.writable()?;
        match range_within(src, count, mapping.bytes().len()) {
            Some(source) if mapping.write(dest as usize, &mapping.bytes()[source.clone()]) => Ok(()),
            _ => raise!(ValueError, "source, destination, or count out of range"),
        }
    }

    /// Move the position, and return it.
    #[sig(pos, whence=0, /)]
    fn seek(&self, pos: isize, whence: i32) -> PyResult<usize> {
        let len = self.__len__()?;
        let Some(origin) = [0, self.cursor.get(), len].get(whence as usize).copied() else {
            raise!(ValueError, "unknown seek type");
        };
        let Some(target) = origin.checked_add_signed(pos).filter(|&target| target <= len) else {
            raise!(ValueError, "seek out of range");
        };
        self.cursor.set(target);
        Ok(target)
    }

    /// Return True.
    fn seekable(&self) -> bool {
        true
    }

    /// Return the position.
    fn tell(&self) -> PyResult<usize> {
        self.open().map(|_| self.cursor.get())
    }

    /// Return the size of the file, which may exceed that of the map.
    fn size(&self) -> PyResult<i64> {
        self.open()?;
        Ok(status(self.fd.get())?.st_size)
    }

    /// Change the size of the map and of its file.
    fn resize(&self, newsize: isize) -> PyResult<()> {
        if self.open()?.is_viewed() {
            raise!(BufferError, "mmap can't resize with extant buffers exported.");
        }
        if !self.tracks_fd {
            raise!(ValueError, "mmap can't resize with trackfd=False.");
        }
        if self.access == READ || self.access == COPY {
            raise!(TypeError, "mmap can't resize a readonly or copy-on-write memory map.");
        }
        let Some(end) = self.offset.checked_add(newsize as i64).filter(|_| newsize >= 0) else {
            raise!(ValueError, "new size out of range");
        };
        if self.fd.get() != -1 {
            succeed(files::ftruncate(self.fd.get(), end))?;
        } else if self.flags & MAP_PRIVATE == 0 && newsize as usize > self.__len__()? {
            // Linux would map the new pages, but give SIGBUS for touching them.
            raise!(ValueError, "mmap: can't expand a shared anonymous mapping on Linux");
        }
        let outcome = self.mapping.write()?.as_mut().map_or(0, |mapping| mapping.resize(newsize as usize));
        succeed(outcome)
    }

    /// Write the changes in all or part of the map to the file.
    #[sig(offset=0, size=_, /)]
    fn flush(&self, offset: isize, size: Option<isize>) -> PyResult<()> {
        let (address, len) = self.open().map(|mapping| (mapping.bytes().as_ptr().addr(), mapping.bytes().len()))?;
        let Some(range) = range_within(offset, size.unwrap_or(len as isize), len) else {
            raise!(ValueError, "flush values out of range");
        };
        if self.access != READ && self.access != COPY {
            blocking(|| mapping::synchronize(address + range.start, range.len()))?;
        }
        Ok(())
    }

    /// Tell the kernel how all or part of the map will be used.
    #[sig(option, start=0, length=_, /)]
    fn madvise(&self, option: i32, start: isize, length: Option<isize>) -> PyResult<()> {
        let mapping = self.open()?;
        let Some(rest @ [_, ..]) = mapping.bytes().get(start as usize..) else {
            raise!(ValueError, "madvise start out of bounds");
        };
        match length.unwrap_or(rest.len() as isize) {
            ..0 => raise!(ValueError, "madvise length invalid"),
            length if start.checked_add(length).is_none() => raise!(OverflowError, "madvise length too large"),
            length => succeed(mapping::advise(&rest[..rest.len().min(length as usize)], option)),
        }
    }
}
