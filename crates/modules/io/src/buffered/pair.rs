//! `BufferedRWPair`.

use krait_object::prelude::*;

use super::{BufferedReader, BufferedWriter};
use crate::base::{BufferedIoBase, DEFAULT_BUFFER_SIZE, finally, require};

/// One buffered stream made of two raw ones: it reads from the first and writes to the second.
#[pyclass(name = "_io.BufferedRWPair", doc, base = BufferedIoBase, subclassable, gc)]
#[derive(Default)]
pub struct BufferedPair {
    reader: Field,
    writer: Field,
}

fn forward(half: &Field, method: &Str, arguments: &[&Object]) -> PyResult<Obj> {
    let Some(stream) = half.get() else { raise!(ValueError, "I/O operation on uninitialized object") };
    stream.call_method(method, arguments)
}

#[pymethods]
impl BufferedPair {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<BufferedPair>> {
        BufferedPairFields::default().alloc_as(class)
    }

    #[sig(reader, writer, buffer_size = DEFAULT_BUFFER_SIZE as isize, /)]
    fn __init__(&self, reader: &Object, writer: &Object, buffer_size: isize) -> PyResult<()> {
        require(reader, name!("readable"))?;
        require(writer, name!("writable"))?;
        let reader = BufferedReader::BUILTIN.call(&[reader, &buffer_size.into_py()])?;
        self.writer.set(BufferedWriter::BUILTIN.call(&[writer, &buffer_size.into_py()])?);
        self.reader.set(reader);
        Ok(())
    }

    #[sig(*args)]
    fn read(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.reader, name!("read"), args)
    }

    #[sig(*args)]
    fn peek(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.reader, name!("peek"), args)
    }

    #[sig(*args)]
    fn read1(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.reader, name!("read1"), args)
    }

    #[sig(*args)]
    fn readinto(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.reader, name!("readinto"), args)
    }

    #[sig(*args)]
    fn readinto1(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.reader, name!("readinto1"), args)
    }

    #[sig(*args)]
    fn readable(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.reader, name!("readable"), args)
    }

    #[sig(*args)]
    fn write(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.writer, name!("write"), args)
    }

    #[sig(*args)]
    fn flush(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.writer, name!("flush"), args)
    }

    #[sig(*args)]
    fn writable(&self, args: &[&Object]) -> PyResult<Obj> {
        forward(&self.writer, name!("writable"), args)
    }

    fn close(&self) -> PyResult<Obj> {
        finally(forward(&self.writer, name!("close"), &[]), || forward(&self.reader, name!("close"), &[]))
    }

    fn isatty(&self) -> PyResult<bool> {
        Ok(forward(&self.writer, name!("isatty"), &[])?.is_true()?
            || forward(&self.reader, name!("isatty"), &[])?.is_true()?)
    }

    #[getter]
    fn closed(&self) -> PyResult<Obj> {
        let Some(writer) = self.writer.get() else {
            raise!(RuntimeError, "the BufferedRWPair object is being garbage-collected");
        };
        writer.getattr(name!("closed"))
    }
}
