//! The abstract streams, whose methods are written in terms of each other.

use krait_object::class::new_class;
use krait_object::native::Place;
use krait_object::prelude::*;
use krait_object::runtime::error;

pub const DEFAULT_BUFFER_SIZE: usize = 128 * 1024;

/// `io.UnsupportedOperation`.
pub fn unsupported_class() -> PyResult<Ref<Type>> {
    static CLASS: Global<Field<Type>> = Global(Field::empty());
    CLASS.get_or_try_init(|| new_class("io.UnsupportedOperation", &[&exc::OSError, &exc::ValueError], Dict::new()))
}

#[cold]
pub fn unsupported<T>(message: &str) -> PyResult<T> {
    Err(unsupported_class()?.raise_with(message))
}

/// Refuse a stream unless its method `ability`, such as `readable`, returns `True`.
pub fn require(stream: &Object, ability: &Str) -> PyResult<bool> {
    if stream.call_method(ability, &[])?.is(Bool::of(true)) {
        return Ok(true);
    }
    unsupported(&format!("File or stream is not {ability}."))
}

/// Call a stream's method again for as long as a signal interrupts it.
pub fn call_retrying(stream: &Object, method: &Str, arguments: &[&Object]) -> PyResult<Obj> {
    loop {
        if let Some(result) = stream.call_method(method, arguments).catching(exc::InterruptedError)? {
            return Ok(result);
        }
    }
}

/// `try: first finally: second()`.
pub fn finally<T, U>(first: PyResult<T>, second: impl FnOnce() -> PyResult<U>) -> PyResult<T> {
    match first.map_err(Raised::catch) {
        Ok(value) => second().map(|_| value),
        Err(earlier) => Err(match second() {
            Ok(_) => error::restore(earlier),
            Err(later) => later.with_context(earlier),
        }),
    }
}

pub fn refuse_pickling(stream: &Object) -> PyResult<()> {
    raise!(TypeError, "cannot pickle '{}' instances", stream.class().name())
}

/// The copy of a stream's attributes that goes into its pickle.
pub fn saved_attributes(stream: &Object) -> PyResult<Option<Ref<Dict>>> {
    stream.instance_dict().filter(|dict| !dict.is_empty()).map(|dict| dict.copy()).transpose()
}

pub fn restore_attributes(stream: &Object, saved: &Object, ordinal: &str) -> PyResult<()> {
    match (saved.downcast::<Dict>(), stream.instance_dict()) {
        (Some(saved), Some(dict)) => dict.merge_dict(saved),
        _ if saved.is_none() => Ok(()),
        _ => raise!(TypeError, "{ordinal} item of state should be a dict, got a {}", saved.type_name()),
    }
}

/// A `size` argument, for which `None` or a negative number means no limit.
#[derive(Clone, Copy)]
pub struct Limit(pub usize);

impl Limit {
    pub const NONE: Limit = Limit(usize::MAX);

    pub fn is_none(self) -> bool {
        self.0 == usize::MAX
    }
}

impl FromPy<'_> for Limit {
    fn from_py(object: &Object, _: Place) -> PyResult<Limit> {
        if object.is_none() {
            return Ok(Limit::NONE);
        }
        if !object.has_index() {
            raise!(TypeError, "argument should be integer or None, not '{}'", object.type_name());
        }
        Ok(usize::try_from(object.to_isize(exc::OverflowError)?).map_or(Limit::NONE, Limit))
    }
}

/// The base of every stream. Its methods stand for one that cannot be read, written or sought.
#[pyclass(name = "_io._IOBase", doc, subclassable, dict, weakref)]
#[derive(Default)]
pub struct IoBase {}

impl IoBase {
    /// How many bytes may be read, out of `most`, without passing the end of the line.
    fn safe_read_size(peek: Option<&Object>, most: usize) -> PyResult<usize> {
        let Some(peek) = peek else { return Ok(1) };
        let ahead = call_retrying(peek, name!("__call__"), &[&1.into_py()])?;
        let Some(ahead) = ahead.downcast::<Bytes>() else {
            raise!(OSError, "peek() should have returned a bytes object, not '{}'", ahead.type_name());
        };
        Ok(memchr::memchr(b'\n', ahead.as_slice()).map_or(ahead.len(), |end| end + 1).clamp(1, most))
    }
}

#[pymethods]
impl IoBase {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<IoBase>> {
        IoBaseFields {}.alloc_as(class)
    }

    fn __del__(&self) -> PyResult<()> {
        let closed = self.getattr(name!("closed")).and_then(|closed| closed.is_true());
        if closed.ignoring_errors() == Some(false) {
            self.setattr(name!("_finalizing"), Bool::of(true)).ignoring_errors();
            if let Err(raised) = self.call_method(name!("close"), &[]) {
                raised.report(|| Ok(format!("Exception ignored while finalizing file {}", self.repr()?)));
            }
        }
        Ok(())
    }

    fn __enter__(&self) -> PyResult<Obj> {
        self._checkClosed(&[]).map(|()| self.to_obj())
    }

    #[sig(*args)]
    fn __exit__(&self, _args: &[&Object]) -> PyResult<Obj> {
        self.call_method(name!("close"), &[])
    }

    fn __iter__(&self) -> PyResult<Obj> {
        self.__enter__()
    }

    pub fn __next__(&self) -> PyResult<Option<Obj>> {
        let line = self.call_method(name!("readline"), &[])?;
        Ok((line.length()? > 0).then_some(line))
    }

    /// Move to `offset` from the start (0), the current position (1) or the end (2), and return the new position.
    #[sig(offset, whence = 0, /)]
    fn seek(&self, _offset: i32, _whence: i32) -> PyResult<()> {
        unsupported("seek")
    }

    /// Return the current position.
    fn tell(&self) -> PyResult<Obj> {
        self.call_method(name!("seek"), &[&0.into_py(), &1.into_py()])
    }

    /// Make the file `size` bytes long, by default up to the current position.
    #[sig(size = None, /)]
    fn truncate(&self, _size: Option<&Object>) -> PyResult<()> {
        unsupported("truncate")
    }

    /// Pass on whatever has been written.
    pub fn flush(&self) -> PyResult<()> {
        if self.closed()? {
            raise!(ValueError, "I/O operation on closed file.");
        }
        Ok(())
    }

    /// Flush and close the stream, unless it is closed.
    pub fn close(&self) -> PyResult<()> {
        if self.closed()? {
            return Ok(());
        }
        let flushed = self.call_method(name!("flush"), &[]).map(drop);
        finally(flushed, || self.setattr(name!("__IOBase_closed"), Bool::of(true)))
    }

    #[getter]
    fn closed(&self) -> PyResult<bool> {
        Ok(self.getattr_opt(name!("__IOBase_closed"))?.is_some())
    }

    /// Return whether the position can be changed.
    fn seekable(&self) -> bool {
        false
    }

    /// Return whether the stream can be read.
    fn readable(&self) -> bool {
        false
    }

    /// Return whether the stream can be written.
    fn writable(&self) -> bool {
        false
    }

    #[sig(*args)]
    fn _checkClosed(&self, _args: &[&Object]) -> PyResult<()> {
        match self.getattr_opt(name!("closed"))? {
            Some(closed) if closed.is_true()? => raise!(ValueError, "I/O operation on closed file."),
            _ => Ok(()),
        }
    }

    #[sig(*args)]
    fn _checkSeekable(&self, _args: &[&Object]) -> PyResult<bool> {
        require(self, name!("seekable"))
    }

    #[sig(*args)]
    fn _checkReadable(&self, _args: &[&Object]) -> PyResult<bool> {
        require(self, name!("readable"))
    }

    #[sig(*args)]
    fn _checkWritable(&self, _args: &[&Object]) -> PyResult<bool> {
        require(self, name!("writable"))
    }

    /// Return the file descriptor, or raise OSError if there is none.
    fn fileno(&self) -> PyResult<()> {
        unsupported("fileno")
    }

    /// Return whether the stream is a terminal.
    fn isatty(&self) -> PyResult<bool> {
        self._checkClosed(&[]).map(|()| false)
    }

    /// Read one line, or `size` bytes of it.
    #[sig(size = Limit::NONE, /)]
    fn readline(&self, size: Limit) -> PyResult<Ref<Bytes>> {
        let (peek, mut line) = (self.getattr_opt(name!("peek"))?, Vec::new());
        while line.len() < size.0 && !line.ends_with(b"\n") {
            let wanted = IoBase::safe_read_size(peek.as_deref(), size.0 - line.len())?;
            let data = call_retrying(self, name!("read"), &[&wanted.into_py()])?;
            match data.downcast::<Bytes>().map(Bytes::as_slice) {
                Some([]) => break,
                Some(data) => line.extend_from_slice(data),
                None => raise!(OSError, "read() should have returned a bytes object, not '{}'", data.type_name()),
            }
        }
        Ok(Bytes::new(&line))
    }

    /// Read a list of lines, stopping once their total size passes `hint`.
    #[sig(hint = Limit::NONE, /)]
    fn readlines(&self, hint: Limit) -> PyResult<Ref<List>> {
        let (lines, mut total) = (List::new(), 0usize);
        for line in self.iterate()? {
            let line = line?;
            lines.push(&line)?;
            if !hint.is_none() && hint.0 > 0 {
                total = total.saturating_add(line.length()?);
            }
            if total > hint.0 {
                break;
            }
        }
        Ok(lines)
    }

    /// Write each item of an iterable, adding nothing between them.
    fn writelines(&self, lines: &Object) -> PyResult<()> {
        self._checkClosed(&[])?;
        lines.for_each_item(|line| call_retrying(self, name!("write"), &[&line]).map(drop))
    }
}

/// The base of streams of bytes that have no buffer.
#[pyclass(name = "_io._RawIOBase", doc, base = IoBase, subclassable, gc)]
#[derive(Default)]
pub struct RawIoBase {}

#[pymethods]
impl RawIoBase {
    /// Read up to `size` bytes with one call of `readinto`, or everything.
    #[sig(size = -1, /)]
    fn read(&self, size: isize) -> PyResult<Obj> {
        let Ok(size) = usize::try_from(size) else { return self.call_method(name!("readall"), &[]) };
        let array = ByteArray::build(size, |_| Ok(()))?;
        let count = self.call_method(name!("readinto"), &[&array])?;
        if count.is_none() {
            return Ok(count);
        }
        let (count, data) = (count.to_isize(exc::ValueError)?, array.store.pin());
        match usize::try_from(count).ok().and_then(|count| data.get(..count)) {
            Some(data) => Ok(data.into_py()),
            None => raise!(ValueError, "readinto returned {count} outside buffer size {}", data.len()),
        }
    }

    /// Read up to the end.
    fn readall(&self) -> PyResult<Obj> {
        let mut all = Vec::new();
        loop {
            let data = call_retrying(self, name!("read"), &[&DEFAULT_BUFFER_SIZE.into_py()])?;
            match data.downcast::<Bytes>().map(Bytes::as_slice) {
                Some(data @ [_, ..]) => error::reserve(&mut all, data.len()).map(|()| all.extend_from_slice(data))?,
                None if !data.is_none() => raise!(TypeError, "read() should return bytes"),
                None if all.is_empty() => return Ok(data),
                _ => return Ok(all[..].into_py()),
            }
        }
    }

    #[sig(*args)]
    fn readinto(&self, _args: &[&Object]) -> PyResult<()> {
        Err(exc::NotImplementedError.raise(&[]))
    }

    #[sig(*args)]
    fn write(&self, _args: &[&Object]) -> PyResult<()> {
        Err(exc::NotImplementedError.raise(&[]))
    }
}

/// The base of streams of bytes that read and write as much as they are asked to.
#[pyclass(name = "_io._BufferedIOBase", doc, base = IoBase, subclassable, gc)]
#[derive(Default)]
pub struct BufferedIoBase {}

impl BufferedIoBase {
    fn fill_from(&self, method: &Str, buffer: &mut [u8]) -> PyResult<usize> {
        let (wanted, data) = (buffer.len(), self.call_method(method, &[&buffer.len().into_py()])?);
        let Some(data) = data.downcast::<Bytes>() else { raise!(TypeError, "read() should return bytes") };
        let Some(filled) = buffer.get_mut(..data.len()) else {
            raise!(ValueError, "read() returned too much data: {wanted} bytes requested, {} returned", data.len());
        };
        filled.copy_from_slice(data.as_slice());
        Ok(data.len())
    }
}

#[pymethods]
impl BufferedIoBase {
    /// Give up the raw stream, and return it.
    fn detach(&self) -> PyResult<()> {
        unsupported("detach")
    }

    /// Read `size` bytes, or everything.
    #[sig(size = -1, /)]
    fn read(&self, _size: i32) -> PyResult<()> {
        unsupported("read")
    }

    /// Read up to `size` bytes, with at most one call to the raw stream.
    #[sig(size = -1, /)]
    fn read1(&self, _size: i32) -> PyResult<()> {
        unsupported("read1")
    }

    /// Like `read`, into a buffer; return the number of bytes.
    fn readinto(&self, mut buffer: BufferMut) -> PyResult<usize> {
        self.fill_from(name!("read"), &mut buffer)
    }

    /// Like `read1`, into a buffer; return the number of bytes.
    fn readinto1(&self, mut buffer: BufferMut) -> PyResult<usize> {
        self.fill_from(name!("read1"), &mut buffer)
    }

    /// Write all of `b`, and return its length.
    fn write(&self, _b: &Object) -> PyResult<()> {
        unsupported("write")
    }
}

/// The base of streams of text.
#[pyclass(name = "_io._TextIOBase", doc, base = IoBase, subclassable, gc)]
#[derive(Default)]
pub struct TextIoBase {}

#[pymethods]
impl TextIoBase {
    /// Give up the stream of bytes, and return it.
    fn detach(&self) -> PyResult<()> {
        unsupported("detach")
    }

    /// Read `size` characters, or everything.
    #[sig(size = -1, /)]
    fn read(&self, _size: i32) -> PyResult<()> {
        unsupported("read")
    }

    /// Read one line, or `size` characters of it.
    #[sig(size = -1, /)]
    fn readline(&self, _size: i32) -> PyResult<()> {
        unsupported("readline")
    }

    /// Write `s`, and return its length.
    fn write(&self, _s: &Str) -> PyResult<()> {
        unsupported("write")
    }

    /// The name of the stream's encoding.
    #[getter]
    fn encoding(&self) {}

    /// The line endings read so far.
    #[getter]
    fn newlines(&self) {}

    /// The name of the stream's error handler.
    #[getter]
    fn errors(&self) {}
}
