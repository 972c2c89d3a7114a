//! `FileIO`: a file descriptor, and the system calls on it.

use std::cell::Cell;
use std::ffi::CString;
use std::mem::MaybeUninit;

use krait_object::prelude::*;
use krait_object::runtime::thread::ReprGuard;
use krait_object::runtime::{error, hooks};
use krait_object::types::exceptions::os_error;

use crate::base::{DEFAULT_BUFFER_SIZE, IoBase, Limit, RawIoBase, finally, refuse_pickling, unsupported};

fn errno() -> i32 {
    std::io::Error::last_os_error().raw_os_error().unwrap_or(0)
}

/// Make a system call without the global lock, again after each signal. The inner error is `errno`.
fn retrying(mut call: impl FnMut() -> i64 + Send) -> PyResult<Result<i64, i32>> {
    loop {
        match without_gil(&mut call) {
            result @ 0.. => return Ok(Ok(result)),
            _ if errno() == libc::EINTR => hooks::check_signals()?,
            _ => return Ok(Err(errno())),
        }
    }
}

/// A read or a write; `None` if it would block.
fn transfer(call: impl FnMut() -> i64 + Send) -> PyResult<Option<usize>> {
    match retrying(call)? {
        Ok(count) => Ok(Some(count as usize)),
        Err(libc::EAGAIN) => Ok(None),
        Err(errno) => Err(os_error(errno, None)),
    }
}

fn status(descriptor: i32) -> Result<libc::stat, i32> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat` fills the struct when it succeeds.
    without_gil(|| unsafe {
        if libc::fstat(descriptor, status.as_mut_ptr()) == 0 { Ok(status.assume_init()) } else { Err(errno()) }
    })
}

/// `os.fspath`.
pub fn file_system_path(path: &Object) -> PyResult<Obj> {
    if path.is_a::<Str>() || path.is_a::<Bytes>() {
        return Ok(path.to_obj());
    }
    import("posix")?.call_method(name!("fspath"), &[path])
}

fn c_path(path: &Object) -> PyResult<CString> {
    let path = file_system_path(path)?;
    let bytes = match path.downcast::<Str>() {
        Some(text) => text.to_os()?.into_owned(),
        None => path.buffer()?.to_vec(),
    };
    CString::new(bytes).map_err(|_| error!(ValueError, "embedded null byte"))
}

/// The flags of `open(2)` for a mode.
fn parse_mode(mode: &str) -> PyResult<i32> {
    if mode.contains(|letter| !"rwxab+".contains(letter)) {
        raise!(ValueError, "invalid mode: {mode:.200}");
    }
    let (access, creation) = match &*mode.replacen('+', "", 1).replace('b', "") {
        "r" => (libc::O_RDONLY, 0),
        "w" => (libc::O_WRONLY, libc::O_CREAT | libc::O_TRUNC),
        "x" => (libc::O_WRONLY, libc::O_CREAT | libc::O_EXCL),
        "a" => (libc::O_WRONLY, libc::O_CREAT | libc::O_APPEND),
        _ => raise!(ValueError, "Must have exactly one of create/read/write/append mode and at most one plus"),
    };
    Ok(creation | libc::O_CLOEXEC | if mode.contains('+') { libc::O_RDWR } else { access })
}

fn open_path(path: &Object, flags: i32, opener: Option<&Object>) -> PyResult<i32> {
    let c_path = c_path(path)?;
    let Some(opener) = opener else {
        // SAFETY: the path is a C string.
        let opened = retrying(|| unsafe { libc::open(c_path.as_ptr(), flags, 0o666) }.into())?;
        return opened.map(|descriptor| descriptor as i32).map_err(|errno| os_error(errno, Some(path)));
    };
    let descriptor = opener.call(&[path, &flags.into_py()])?;
    if !descriptor.is_a::<Int>() {
        raise!(TypeError, "expected integer from opener");
    }
    match descriptor.extract()? {
        negative @ ..0 => raise!(ValueError, "opener returned {negative}"),
        // SAFETY: this call takes no pointer.
        descriptor if unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) } == 0 => Ok(descriptor),
        _ => Err(os_error(errno(), None)),
    }
}

/// A file of the operating system, given by its path or its descriptor, with no buffer.
#[pyclass(name = "_io.FileIO", doc, base = RawIoBase, subclassable, gc)]
#[derive(Default)]
pub struct FileIo {
    descriptor: Cell<Option<i32>>,
    flags: Cell<i32>,
    #[get("closefd")]
    owns_descriptor: Cell<bool>,
    #[get_set("_finalizing")]
    is_finalizing: Cell<bool>,
    is_seekable: Cell<Option<bool>>,
    /// What `fstat` said on opening.
    status: Cell<Option<Status>>,
}

#[derive(Clone, Copy)]
struct Status {
    size: usize,
    block_size: usize,
    is_device: bool,
}

impl FileIo {
    pub fn open(file: &Object, mode: &str, closefd: bool, opener: Option<&Object>) -> PyResult<Ref<FileIo>> {
        let opened = FileIoFields::default().alloc();
        opened.__init__(file, mode, closefd, opener)?;
        Ok(opened)
    }

    fn open_for(&self, denied: i32, purpose: &str) -> PyResult<i32> {
        let descriptor = self.fileno()?;
        if self.flags.get() & libc::O_ACCMODE == denied {
            return unsupported(&format!("File not open for {purpose}"));
        }
        Ok(descriptor)
    }

    /// Check what has just been opened, and move to where writing starts.
    fn settle(&self, descriptor: i32, name: &Object) -> PyResult<()> {
        self.status.set(match status(descriptor) {
            Err(libc::EBADF) => return Err(os_error(libc::EBADF, None)),
            Ok(status) if status.st_mode & libc::S_IFMT == libc::S_IFDIR => {
                return Err(os_error(libc::EISDIR, Some(name)));
            }
            status => status.ok().map(|status| Status {
                size: status.st_size as usize,
                block_size: status.st_blksize as usize,
                is_device: status.st_mode & libc::S_IFMT == libc::S_IFCHR,
            }),
        });
        self.setattr(name!("name"), name)?;
        if self.flags.get() & libc::O_APPEND != 0 {
            match self.try_seek(0, libc::SEEK_END)? {
                Ok(_) | Err(libc::ESPIPE) => {}
                Err(errno) => return Err(os_error(errno, None)),
            }
        }
        Ok(())
    }

    fn try_seek(&self, offset: i64, whence: i32) -> PyResult<Result<i64, i32>> {
        let descriptor = self.fileno()?;
        // SAFETY: this call takes no pointer.
        let position = retrying(|| unsafe { libc::lseek(descriptor, offset, whence) })?;
        self.is_seekable.update(|known| known.or(Some(position.is_ok())));
        Ok(position)
    }

    fn close_descriptor(&self) -> PyResult<()> {
        match self.descriptor.take().filter(|_| self.owns_descriptor.get()) {
            // SAFETY: this call takes no pointer.
            Some(descriptor) if without_gil(|| unsafe { libc::close(descriptor) }) < 0 => Err(os_error(errno(), None)),
            _ => Ok(()),
        }
    }

    pub fn read_into(&self, buffer: &mut [u8]) -> PyResult<Option<usize>> {
        let descriptor = self.open_for(libc::O_WRONLY, "reading")?;
        // SAFETY: the buffer has that length.
        transfer(|| unsafe { libc::read(descriptor, buffer.as_mut_ptr().cast(), buffer.len()) } as i64)
    }

    /// Read up to `size` bytes onto the end of `data`.
    pub fn read_onto(&self, data: &mut Vec<u8>, size: usize) -> PyResult<Option<usize>> {
        let descriptor = self.open_for(libc::O_WRONLY, "reading")?;
        error::reserve(data, size)?;
        let room = data.spare_capacity_mut();
        // SAFETY: there is room for `size` bytes, of which `read` initialises `count`.
        unsafe {
            let count = transfer(|| libc::read(descriptor, room.as_mut_ptr().cast(), size) as i64)?;
            data.set_len(data.len() + count.unwrap_or(0));
            Ok(count)
        }
    }

    pub fn write_from(&self, data: &[u8]) -> PyResult<Option<usize>> {
        let descriptor = self.open_for(libc::O_RDONLY, "writing")?;
        // SAFETY: the data has that length.
        transfer(|| unsafe { libc::write(descriptor, data.as_ptr().cast(), data.len()) } as i64)
    }

    /// How much is left to read, as far as is known.
    fn expected_rest(&self) -> PyResult<usize> {
        let size = self.status.get().map_or(0, |status| status.size);
        let position = if size > DEFAULT_BUFFER_SIZE / 2 { self.try_seek(0, libc::SEEK_CUR)?.unwrap_or(0) } else { 0 };
        Ok(size.saturating_sub(position as usize))
    }
}

#[pymethods]
impl FileIo {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<FileIo>> {
        FileIoFields::default().alloc_as(class)
    }

    #[sig(file, mode = "r", closefd = True, opener = None)]
    fn __init__(&self, file: &Object, mode: &str, closefd: bool, opener: Option<&Object>) -> PyResult<()> {
        self.close_descriptor()?;
        if file.is_a::<Bool>() {
            hooks::warn(exc::RuntimeWarning, "bool is used as a file descriptor")?;
        }
        let given = file.has_index().then(|| file.extract::<i32>().ignoring_errors()).flatten();
        if given.is_some_and(|descriptor| descriptor < 0) {
            raise!(ValueError, "negative file descriptor");
        }
        let flags = parse_mode(mode)?;
        hooks::audit("open", &[file, &mode.into_py(), &flags.into_py()])?;
        let descriptor = match given {
            Some(descriptor) => descriptor,
            None if closefd => open_path(file, flags, opener)?,
            None => raise!(ValueError, "Cannot use closefd=False with file name"),
        };
        self.descriptor.set(Some(descriptor));
        self.flags.set(flags);
        self.is_seekable.set(None);
        // A descriptor that the caller gave stays open if this fails.
        self.owns_descriptor.set(given.is_none());
        if let Err(raised) = self.settle(descriptor, file) {
            return finally(Err(raised), || self.close_descriptor());
        }
        self.owns_descriptor.set(closefd);
        Ok(())
    }

    fn __repr__(&self) -> PyResult<String> {
        let class = self.type_name();
        let Some(descriptor) = self.descriptor.get() else { return Ok(format!("<{class} [closed]>")) };
        let Some(_guard) = ReprGuard::enter(self) else {
            raise!(RuntimeError, "reentrant call inside {class}.__repr__");
        };
        let source = match self.getattr_opt(name!("name"))? {
            Some(name) => format!("name={}", name.repr()?),
            None => format!("fd={descriptor}"),
        };
        let owns = if self.owns_descriptor.get() { "True" } else { "False" };
        Ok(format!("<{class} {source} mode='{}' closefd={owns}>", self.mode()))
    }

    fn __getstate__(&self) -> PyResult<()> {
        refuse_pickling(self)
    }

    /// Read up to `size` bytes with one system call, or everything; return None if that would block.
    #[sig(size = Limit::NONE, /)]
    fn read(&self, size: Limit) -> PyResult<Option<Ref<Bytes>>> {
        if size.is_none() {
            return self.readall();
        }
        let mut data = Vec::new();
        Ok(self.read_onto(&mut data, size.0)?.map(|_| Bytes::new(&data)))
    }

    /// Read up to the end, or until that would block; return None if it would at once.
    pub fn readall(&self) -> PyResult<Option<Ref<Bytes>>> {
        self.open_for(libc::O_WRONLY, "reading")?;
        let mut count = 0;
        let head = Bytes::build(self.expected_rest()?, |room| {
            count = if room.is_empty() { 0 } else { self.read_into(room)?.unwrap_or(0) };
            Ok(())
        })?;
        let mut tail = Vec::new();
        let last = loop {
            let size = tail.len().max(8192);
            if let last @ (None | Some(0)) = self.read_onto(&mut tail, size)? {
                break last;
            }
        };
        match (count, tail.len()) {
            (0, 0) if last.is_none() => Ok(None),
            (_, 0) if count == head.len() => Ok(Some(head)),
            _ => crate::buffered::concatenate(&head.as_slice()[..count], &tail).map(Some),
        }
    }

    /// Read into a buffer with one system call; return the number of bytes, or None if that would block.
    fn readinto(&self, mut buffer: BufferMut) -> PyResult<Option<usize>> {
        self.read_into(&mut buffer)
    }

    /// Write with one system call; return the number of bytes, or None if that would block.
    fn write(&self, b: Buffer) -> PyResult<Option<usize>> {
        self.write_from(&b)
    }

    /// Move to `pos` from the start (0), the current position (1) or the end (2), and return the new position.
    #[sig(pos, whence = 0, /)]
    pub fn seek(&self, pos: i64, whence: i32) -> PyResult<i64> {
        self.try_seek(pos, whence)?.map_err(|errno| os_error(errno, None))
    }

    /// Return the current position.
    fn tell(&self) -> PyResult<i64> {
        self.seek(0, libc::SEEK_CUR)
    }

    /// Make the file `size` bytes long, by default up to the current position.
    #[sig(size = None, /)]
    fn truncate(&self, size: Option<i64>) -> PyResult<i64> {
        let descriptor = self.open_for(libc::O_RDONLY, "writing")?;
        let size = size.map_or_else(|| self.tell(), Ok)?;
        // SAFETY: this call takes no pointer.
        retrying(|| unsafe { libc::ftruncate(descriptor, size) }.into())?.map_err(|errno| os_error(errno, None))?;
        self.status.update(|status| status.map(|status| Status { size: 0, ..status }));
        Ok(size)
    }

    /// Close the file, unless it is closed.
    fn close(&self) -> PyResult<()> {
        finally(IoBase::close(self), || {
            if self.is_finalizing.get() {
                self._dealloc_warn(self);
            }
            self.close_descriptor()
        })
    }

    /// Warn that `source` was left open.
    fn _dealloc_warn(&self, source: &Object) {
        if self.closed() || !self.owns_descriptor.get() {
            return;
        }
        let warn = |shown| hooks::warn_at(exc::ResourceWarning, &format!("unclosed file {shown}"), 1, Some(source));
        match source.repr().and_then(warn) {
            Err(raised) if raised.matches(exc::Warning) => {
                raised.report(|| Ok(format!("Exception ignored while finalizing file {}", self.repr()?)));
            }
            result => drop(result.ignoring_errors()),
        }
    }

    /// Return whether the position can be changed.
    fn seekable(&self) -> PyResult<bool> {
        self.fileno()?;
        self.is_seekable.get().map_or_else(|| Ok(self.try_seek(0, libc::SEEK_CUR)?.is_ok()), Ok)
    }

    /// Return whether the file was opened for reading.
    fn readable(&self) -> PyResult<bool> {
        self.fileno().map(|_| self.flags.get() & libc::O_ACCMODE != libc::O_WRONLY)
    }

    /// Return whether the file was opened for writing.
    fn writable(&self) -> PyResult<bool> {
        self.fileno().map(|_| self.flags.get() & libc::O_ACCMODE != libc::O_RDONLY)
    }

    /// Return the file descriptor.
    fn fileno(&self) -> PyResult<i32> {
        self.descriptor.get().ok_or_else(|| error!(ValueError, "I/O operation on closed file"))
    }

    /// Return whether the file is a terminal.
    fn isatty(&self) -> PyResult<bool> {
        let descriptor = self.fileno()?;
        // SAFETY: this call takes no pointer.
        Ok(without_gil(|| unsafe { libc::isatty(descriptor) }) == 1)
    }

    /// Like `isatty`, trusting what was learnt on opening.
    pub fn _isatty_open_only(&self) -> PyResult<bool> {
        Ok(self.status.get().is_none_or(|status| status.is_device) && self.isatty()?)
    }

    /// Whether the file is closed.
    #[getter]
    pub fn closed(&self) -> bool {
        self.descriptor.get().is_none()
    }

    /// How the file was opened.
    #[getter]
    fn mode(&self) -> &'static str {
        let flags = self.flags.get();
        let modes = match flags {
            _ if flags & libc::O_EXCL != 0 => ["xb", "xb+"],
            _ if flags & libc::O_APPEND != 0 => ["ab", "ab+"],
            _ if flags & libc::O_ACCMODE == libc::O_WRONLY => ["wb"; 2],
            _ => ["rb", "rb+"],
        };
        modes[usize::from(flags & libc::O_ACCMODE == libc::O_RDWR)]
    }

    /// The size of transfer that the file system prefers.
    #[getter]
    pub fn _blksize(&self) -> usize {
        self.status.get().map(|status| status.block_size).filter(|&size| size > 1).unwrap_or(DEFAULT_BUFFER_SIZE)
    }
}
