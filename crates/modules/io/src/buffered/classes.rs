//! `BufferedReader`, `BufferedWriter` and `BufferedRandom`, which differ only in the methods that they have.

use krait_object::Construct;
use krait_object::prelude::*;
use krait_object::runtime::thread::ReprGuard;

use super::{Access, Buffered};
use crate::base::{BufferedIoBase, DEFAULT_BUFFER_SIZE, Limit, refuse_pickling, unsupported};

/// A buffer for reading from a raw stream.
#[pyclass(name = "_io.BufferedReader", doc, base = Buffered, parent = BufferedIoBase::BUILTIN, subclassable, gc)]
#[derive(Default)]
pub struct BufferedReader {}

/// A buffer for writing to a raw stream.
#[pyclass(name = "_io.BufferedWriter", doc, base = Buffered, parent = BufferedIoBase::BUILTIN, subclassable, gc)]
#[derive(Default)]
pub struct BufferedWriter {}

/// A buffer for reading and writing a raw stream that can be sought.
#[pyclass(name = "_io.BufferedRandom", doc, base = Buffered, parent = BufferedIoBase::BUILTIN, subclassable, gc)]
#[derive(Default)]
pub struct BufferedRandom {}

impl Buffered {
    fn describe(&self) -> PyResult<String> {
        let class = self.type_name();
        let Some(name) = self.getattr_opt(name!("name")).catching(exc::ValueError)?.flatten() else {
            return Ok(format!("<{class}>"));
        };
        let Some(_guard) = ReprGuard::enter(self) else {
            raise!(RuntimeError, "reentrant call inside {class}.__repr__");
        };
        Ok(format!("<{class} name={}>", name.repr()?))
    }

    fn next_line(&self) -> PyResult<Option<Ref<Bytes>>> {
        self.attached()?;
        let line = match Buffered::exact(self) {
            Some(_) => self.read_line(Limit::NONE)?,
            None => self.call_method(name!("readline"), &[])?.downcast_into().map_err(|other| {
                error!(OSError, "readline() should have returned a bytes object, not '{}'", other.type_name())
            })?,
        };
        Ok((!line.is_empty()).then_some(line))
    }
}

macro_rules! common_methods {
    ($class:ident, $access:ident, $($part:ident),*) => {
        #[pymethods(with = [$($part),*])]
        impl $class {
            fn __new__(class: &Type, _args: Args) -> PyResult<Ref<$class>> {
                <$class as Construct>::Fields::default().alloc_as(class)
            }

            #[sig(raw, buffer_size = DEFAULT_BUFFER_SIZE as isize)]
            fn __init__(&self, raw: &Object, buffer_size: isize) -> PyResult<()> {
                self.start(raw, buffer_size, Access::$access)
            }

            fn __repr__(&self) -> PyResult<String> {
                self.describe()
            }

            fn __getstate__(&self) -> PyResult<()> {
                refuse_pickling(self)
            }

            fn __sizeof__(&self) -> usize {
                self.class().basic_size() + self.input.borrow().capacity() + self.output.borrow().capacity()
            }

            /// Pass on whatever has been written.
            fn flush(&self) -> PyResult<Obj> {
                if self.can_write() { self.flush_output().map(IntoPy::into_py) } else { self.forward(name!("flush")) }
            }

            /// Flush the stream, and close the raw one.
            fn close(&self) -> PyResult<()> {
                self.shut()
            }

            /// Flush, give up the raw stream, and return it.
            fn detach(&self) -> PyResult<Option<Obj>> {
                self.attached()?;
                self.call_method(name!("flush"), &[])?;
                self.is_detached.set(true);
                Ok(self.raw.take())
            }

            /// Move to `target` from the start (0), the current position (1) or the end (2); return the new position.
            #[sig(target, whence = 0, /)]
            fn seek(&self, target: &Object, whence: i32) -> PyResult<i64> {
                self.move_to(target, whence)
            }

            /// Return the current position.
            fn tell(&self) -> PyResult<i64> {
                self.position()
            }

            /// Make the file `pos` bytes long, by default up to the current position.
            #[sig(pos = None, /)]
            fn truncate(&self, pos: Option<&Object>) -> PyResult<Obj> {
                self.check_open("truncate of")?;
                if !self.can_write() {
                    return unsupported("truncate");
                }
                let _held = self.begin_reading()?;
                self.unread()?;
                self.raw_position.set(None);
                self.attached()?.call_method(name!("truncate"), &[pos.unwrap_or(none())])
            }

            /// Return whether the position can be changed.
            fn seekable(&self) -> PyResult<Obj> {
                self.forward(name!("seekable"))
            }

            /// Return the raw stream's file descriptor.
            fn fileno(&self) -> PyResult<Obj> {
                self.forward(name!("fileno"))
            }

            /// Return whether the raw stream is a terminal.
            fn isatty(&self) -> PyResult<Obj> {
                self.forward(name!("isatty"))
            }

            fn _dealloc_warn(&self, source: &Object) {
                self.warn_of_leak(source);
            }

            #[getter]
            fn raw(&self) -> Option<Obj> {
                self.raw.get()
            }

            #[getter]
            fn closed(&self) -> PyResult<Obj> {
                self.attached()?.getattr(name!("closed"))
            }

            #[getter]
            fn name(&self) -> PyResult<Obj> {
                self.attached()?.getattr(name!("name"))
            }

            #[getter]
            fn mode(&self) -> PyResult<Obj> {
                self.attached()?.getattr(name!("mode"))
            }

            #[getter]
            fn _finalizing(&self) -> bool {
                self.is_finalizing.get()
            }

            #[setter]
            fn set__finalizing(&self, value: bool) {
                self.is_finalizing.set(value);
            }
        }
    };
}

macro_rules! reading_methods {
    ($class:ident) => {
        #[pymethods(part = reading)]
        impl $class {
            fn __next__(&self) -> PyResult<Option<Ref<Bytes>>> {
                self.next_line()
            }

            /// Read `size` bytes, or everything; return None if that would block before there are any.
            #[sig(size = None, /)]
            fn read(&self, size: Option<&Object>) -> PyResult<Obj> {
                let limit: Limit = size.unwrap_or(none()).extract()?;
                if limit.is_none() && size.map_or(Ok(-1), Object::to_clamped_isize)? != -1 {
                    raise!(ValueError, "read length must be non-negative or -1");
                }
                self.read_exactly(limit)
            }

            /// Read up to `size` bytes, with at most one call to the raw stream.
            #[sig(size = -1, /)]
            fn read1(&self, size: isize) -> PyResult<Ref<Bytes>> {
                self.read_once(usize::try_from(size).unwrap_or(self.size.get()))
            }

            /// Like `read`, into a buffer; return the number of bytes.
            fn readinto(&self, mut buffer: BufferMut) -> PyResult<Option<usize>> {
                self.read_into(&mut buffer, false)
            }

            /// Like `read1`, into a buffer; return the number of bytes.
            fn readinto1(&self, mut buffer: BufferMut) -> PyResult<Option<usize>> {
                self.read_into(&mut buffer, true)
            }

            /// Read one line, or `size` bytes of it.
            #[sig(size = Limit::NONE, /)]
            fn readline(&self, size: Limit) -> PyResult<Ref<Bytes>> {
                self.read_line(size)
            }

            /// Return some of the next bytes, without consuming them.
            #[sig(size = 0, /)]
            fn peek(&self, _size: isize) -> PyResult<Ref<Bytes>> {
                self.peek_ahead()
            }

            /// Return whether the raw stream can be read.
            fn readable(&self) -> PyResult<Obj> {
                self.forward(name!("readable"))
            }
        }
    };
}

macro_rules! writing_methods {
    ($class:ident) => {
        #[pymethods(part = writing)]
        impl $class {
            /// Write all of `buffer`, and return its length.
            fn write(&self, buffer: Buffer) -> PyResult<usize> {
                self.write_from(&buffer)
            }

            /// Return whether the raw stream can be written.
            fn writable(&self) -> PyResult<Obj> {
                self.forward(name!("writable"))
            }
        }
    };
}

common_methods!(BufferedReader, Read, reading);
reading_methods!(BufferedReader);
common_methods!(BufferedWriter, Write, writing);
writing_methods!(BufferedWriter);
common_methods!(BufferedRandom, Both, reading, writing);
reading_methods!(BufferedRandom);
writing_methods!(BufferedRandom);
