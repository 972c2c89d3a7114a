//! `BytesIO`.

use std::cell::Cell;

use krait_object::heap::lifecycle;
use krait_object::prelude::*;
use krait_object::types::memoryview::MemoryView;

use crate::base::{BufferedIoBase, Limit, restore_attributes, saved_attributes};

/// A stream of bytes in memory.
#[pyclass(name = "_io.BytesIO", doc, base = BufferedIoBase, subclassable, gc)]
#[derive(Default)]
pub struct BytesIo {
    /// Plain `bytes` until the first change, then a `bytearray`; empty once closed.
    content: Field,
    position: Cell<usize>,
}

impl BytesIo {
    #[inline]
    fn content(&self) -> PyResult<Obj> {
        self.content.get().ok_or_else(|| error!(ValueError, "I/O operation on closed file."))
    }

    fn check_exports(&self) -> PyResult<()> {
        let array = self.content.get().and_then(|content| content.downcast_into::<ByteArray>().ok());
        array.map_or(Ok(()), |array| array.store.check_resizable())
    }

    #[inline]
    fn editable(&self) -> PyResult<Ref<ByteArray>> {
        self.content()?
            .downcast_into()
            .or_else(|bytes| ByteArray::new(&bytes.buffer()?).inspect(|array| self.content.set(array.to_obj())))
    }

    /// Consume as many of the remaining bytes as `measure` says.
    #[inline]
    fn take(&self, measure: impl FnOnce(&[u8]) -> usize) -> PyResult<Ref<Bytes>> {
        let content = self.content()?;
        let data = content.buffer()?;
        let rest = data.get(self.position.get()..).unwrap_or_default();
        let taken = &rest[..measure(rest).min(rest.len())];
        self.position.update(|position| position + taken.len());
        Ok(content
            .downcast::<Bytes>()
            .filter(|_| taken.len() == data.len())
            .map_or_else(|| Bytes::new(taken), Bytes::to_ref))
    }
}

#[pymethods]
impl BytesIo {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<BytesIo>> {
        let stream =
            BytesIoFields { content: Field::new(Bytes::new(&[]).into_obj()), ..Default::default() }.alloc_as(class)?;
        if stream.is_exactly::<BytesIo>() {
            lifecycle::skip_finalizer(&stream);
        }
        Ok(stream)
    }

    #[sig(initial_bytes = None)]
    fn __init__(&self, initial_bytes: Option<&Object>) -> PyResult<()> {
        let content = match initial_bytes {
            Some(bytes) if bytes.is_exactly::<Bytes>() => bytes.to_obj(),
            Some(other) => other.buffer()?[..].into_py(),
            None => Bytes::new(&[]).into_obj(),
        };
        self.check_exports()?;
        self.content.set(content);
        self.position.set(0);
        Ok(())
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Ref<Bytes>>> {
        Ok(Some(self.readline(Limit::NONE)?).filter(|line| !line.is_empty()))
    }

    fn __sizeof__(&self) -> usize {
        let array = self.content.get().and_then(|content| content.downcast_into::<ByteArray>().ok());
        self.class().basic_size() + array.map_or(0, |array| array.store.allocated())
    }

    fn __getstate__(&self) -> PyResult<Obj> {
        Ok((self.getvalue()?, self.position.get(), saved_attributes(self)?).into_py())
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        let Some([content, position, attributes, ..]) = state.downcast::<Tuple>().map(Tuple::as_slice) else {
            raise!(
                TypeError,
                "{}.__setstate__ argument should be 3-tuple, got {}",
                self.type_name(),
                state.type_name()
            );
        };
        self.content()?;
        self.__init__(Some(content))?;
        if !position.is_a::<Int>() {
            raise!(TypeError, "second item of state must be an integer, not {}", position.type_name());
        }
        let position = usize::try_from(position.extract::<isize>()?);
        self.position.set(position.map_err(|_| error!(ValueError, "position value cannot be negative"))?);
        restore_attributes(self, attributes, "third")
    }

    /// Return the whole content.
    fn getvalue(&self) -> PyResult<Ref<Bytes>> {
        self.content()?.downcast_into().or_else(|array| Ok(Bytes::new(&array.buffer()?)))
    }

    /// Return a writable view of the content.
    fn getbuffer(&self) -> PyResult<Ref<MemoryView>> {
        MemoryView::of(&*self.editable()?)
    }

    /// Read `size` bytes, or everything.
    #[sig(size = Limit::NONE, /)]
    fn read(&self, size: Limit) -> PyResult<Ref<Bytes>> {
        self.take(|_| size.0)
    }

    /// The same as `read`.
    #[sig(size = Limit::NONE, /)]
    fn read1(&self, size: Limit) -> PyResult<Ref<Bytes>> {
        self.read(size)
    }

    /// Read one line, or `size` bytes of it.
    #[sig(size = Limit::NONE, /)]
    fn readline(&self, size: Limit) -> PyResult<Ref<Bytes>> {
        self.take(|rest| memchr::memchr(b'\n', &rest[..size.0.min(rest.len())]).map_or(size.0, |end| end + 1))
    }

    /// Read a list of lines, stopping once their total size reaches `size`.
    #[sig(size = Limit::NONE, /)]
    fn readlines(&self, size: Limit) -> PyResult<Ref<List>> {
        let (lines, start) = (List::new(), self.position.get());
        while (size.0 == 0 || self.position.get().saturating_sub(start) < size.0)
            && let Some(line) = self.__next__()?
        {
            lines.push(line)?;
        }
        Ok(lines)
    }

    /// Read into a buffer, and return the number of bytes.
    fn readinto(&self, mut buffer: BufferMut) -> PyResult<usize> {
        // The buffer may be a view of this very stream, so the bytes go by way of a copy.
        let data = self.read(Limit(buffer.len()))?;
        buffer[..data.len()].copy_from_slice(data.as_slice());
        Ok(data.len())
    }

    /// Write all of `b`, and return its length.
    fn write(&self, b: Buffer) -> PyResult<usize> {
        let (array, start) = (self.editable()?, self.position.get());
        array.store.check_resizable()?;
        if b.is_empty() {
            return Ok(0);
        }
        let end = start + b.len();
        if end > isize::MAX as usize {
            raise!(OverflowError, "new buffer size too large");
        }
        if start > array.store.len() {
            array.store.resize(start)?;
        }
        array.store.splice(start..end.min(array.store.len()), &b)?;
        self.position.set(end);
        Ok(b.len())
    }

    /// Write each item of an iterable, adding nothing between them.
    fn writelines(&self, lines: &Object) -> PyResult<()> {
        self.content()?;
        lines.for_each_item(|line| self.write(line.buffer()?).map(drop))
    }

    /// Move to `pos` from the start (0), the current position (1) or the end (2), and return the new position.
    #[sig(pos, whence = 0, /)]
    fn seek(&self, pos: isize, whence: i32) -> PyResult<usize> {
        let content = self.content()?;
        let origin = match whence {
            0 if pos < 0 => raise!(ValueError, "negative seek value {pos}"),
            0 => 0,
            1 => self.position.get(),
            2 => content.length()?,
            _ => raise!(ValueError, "invalid whence ({whence}, should be 0, 1 or 2)"),
        };
        let Some(position) = pos.checked_add_unsigned(origin) else { raise!(OverflowError, "new position too large") };
        self.position.set(position.max(0) as usize);
        Ok(self.position.get())
    }

    /// Return the current position.
    fn tell(&self) -> PyResult<usize> {
        self.content().map(|_| self.position.get())
    }

    /// Cut the content to `size` bytes, by default at the current position.
    #[sig(size = None, /)]
    fn truncate(&self, size: Option<isize>) -> PyResult<usize> {
        let array = self.editable()?;
        array.store.check_resizable()?;
        let size = match size {
            Some(size @ ..0) => raise!(ValueError, "negative size value {size}"),
            size => size.map_or(self.position.get(), isize::unsigned_abs),
        };
        array.store.resize(size.min(array.store.len())).map(|()| size)
    }

    /// Give up the content.
    fn close(&self) -> PyResult<()> {
        self.check_exports().map(|()| self.content.clear())
    }

    /// Do nothing.
    fn flush(&self) -> PyResult<()> {
        self.content().map(drop)
    }

    /// Return False.
    fn isatty(&self) -> PyResult<bool> {
        self.content().map(|_| false)
    }

    /// Return True.
    fn readable(&self) -> PyResult<bool> {
        self.content().map(|_| true)
    }

    /// Return True.
    fn writable(&self) -> PyResult<bool> {
        self.readable()
    }

    /// Return True.
    fn seekable(&self) -> PyResult<bool> {
        self.readable()
    }

    /// Whether the stream is closed.
    #[getter]
    fn closed(&self) -> bool {
        !self.content.is_set()
    }
}
