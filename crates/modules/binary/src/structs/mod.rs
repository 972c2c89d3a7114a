//! `_struct`: values to and from the bytes of C structures.

mod layout;

use std::cell::Cell;
use std::rc::Rc;

use krait_object::prelude::*;

use crate::error_class::ErrorClass;
use layout::Layout;

pub const MODULE: NativeModule = NativeModule { name: "_struct", doc: DOC, init };

const DOC: &str = "Convert between Python values and the bytes of C structures.

A format starts with an optional byte order: @ (native, aligned; the default), = (native, with standard sizes),
< (little-endian), or > or ! (big-endian). Each character after that may follow a count:
  x padding    c one byte    s bytes    p bytes after their length    ? bool
  b B, h H, i I, l L, q Q signed and unsigned integers    n N P ssize_t, size_t and pointer (native only)
  e f d floats of 2, 4 and 8 bytes    F D complex numbers of 8 and 16 bytes";

const CACHE_SIZE: usize = 100;

static ERROR: ErrorClass = ErrorClass::new("struct.error", || exc::Exception);
static CACHE: Global<Field<Dict>> = Global(Field::empty());

fn init(module: &Module) -> PyResult<()> {
    module.add("error", ERROR.get()?)?;
    module.add_class::<Struct>()?;
    module.add_functions(Functions::FUNCTIONS)
}

/// A compiled format.
#[pyclass(name = "_struct.Struct", doc, weakref, subclassable)]
#[derive(Default)]
struct Struct {
    /// Shared with calls in progress, since `__index__` may call `__init__` again.
    #[untraced]
    layout: Guarded<Option<Rc<Layout>>>,
}

impl Struct {
    fn cached(format: &Object) -> PyResult<Ref<Struct>> {
        let cache = CACHE.get_or_init(Dict::new);
        if let Some(found) = cache.get(format)? {
            return found.extract();
        }
        let compiled = StructFields::default().alloc();
        compiled.__init__(format)?;
        if cache.len() >= CACHE_SIZE {
            cache.clear();
        }
        cache.set(format, &compiled).map(|()| compiled)
    }

    #[inline]
    fn layout(&self) -> PyResult<Rc<Layout>> {
        self.layout.read()?.clone().ok_or_else(|| error!(RuntimeError, "Struct object is not initialized"))
    }
}

/// Where `size` bytes start in a buffer of `length`. A negative offset counts from the end.
fn locate(offset: isize, size: usize, length: usize, is_packing: bool) -> PyResult<usize> {
    let (lack, function, verb) =
        if is_packing { ("no space to", "pack_into", "pack") } else { ("not enough data to", "unpack_from", "unpack") };
    if offset < 0 && offset.unsigned_abs() < size {
        return ERROR.fail(format!("{lack} {verb} {size} bytes at offset {offset}"));
    }
    let Some(start) = usize::try_from(offset).ok().or(length.checked_add_signed(offset)) else {
        return ERROR.fail(format!("offset {offset} out of range for {length}-byte buffer"));
    };
    if start + size > length {
        return ERROR.fail(format!(
            "{function} requires a buffer of at least {} bytes for {verb}ing {size} bytes at offset {start} \
             (actual buffer size is {length})",
            start + size
        ));
    }
    Ok(start)
}

#[pymethods]
impl Struct {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Struct>> {
        StructFields::default().alloc_as(class)
    }

    #[sig(format)]
    fn __init__(&self, format: &Object) -> PyResult<()> {
        let layout = match (format.downcast::<Str>(), format.downcast::<Bytes>()) {
            (Some(text), _) => match text.as_ascii() {
                Some(ascii) => Layout::parse(ascii.as_bytes())?,
                None => Layout::parse(&text.call_method(name!("encode"), &[name!("ascii")])?.buffer()?)?,
            },
            (_, Some(bytes)) => Layout::parse(bytes.as_slice())?,
            _ => raise!(TypeError, "Struct() argument 1 must be a str or bytes object, not {}", format.class().name()),
        };
        *self.layout.write()? = Some(Rc::new(layout));
        Ok(())
    }

    #[getter]
    fn py_format(&self) -> PyResult<String> {
        let format = self.layout.read()?.as_ref().map(|layout| layout.format.clone());
        format.ok_or_else(|| error!(AttributeError, "'{}' object has no attribute 'format'", self.type_name()))
    }

    #[getter]
    fn size(&self) -> PyResult<isize> {
        Ok(self.layout.read()?.as_ref().map_or(-1, |layout| layout.size as isize))
    }

    /// Give the values as bytes.
    #[sig(*values)]
    fn pack(&self, values: &[&Object]) -> PyResult<Ref<Bytes>> {
        let layout = self.layout()?;
        layout.check_count("pack", values.len())?;
        Bytes::build(layout.size, |out| layout.pack(values, out))
    }

    /// Take a buffer, an offset and values, and write the values there.
    #[sig(*arguments)]
    fn pack_into(&self, arguments: &[&Object]) -> PyResult<()> {
        let [buffer, offset, values @ ..] = arguments else {
            let missing = if arguments.is_empty() { "buffer" } else { "offset" };
            return ERROR.fail(format!("pack_into expected {missing} argument"));
        };
        let layout = self.layout()?;
        layout.check_count("pack_into", values.len())?;
        let mut buffer: BufferMut = buffer.extract()?;
        let start = locate(offset.to_isize(exc::IndexError)?, layout.size, buffer.len(), true)?;
        let out = &mut buffer[start..start + layout.size];
        out.fill(0);
        layout.pack(values, out)
    }

    /// Give the values in a buffer of exactly this format's size.
    fn unpack(&self, buffer: Buffer) -> PyResult<Ref<Tuple>> {
        let layout = self.layout()?;
        if buffer.len() != layout.size {
            return ERROR.fail(format!("unpack requires a buffer of {} bytes", layout.size));
        }
        layout.unpack(&buffer)
    }

    /// Give the values at an offset in a buffer.
    #[sig(buffer, offset = 0)]
    fn unpack_from(&self, buffer: Buffer, offset: isize) -> PyResult<Ref<Tuple>> {
        let layout = self.layout()?;
        layout.unpack(&buffer[locate(offset, layout.size, buffer.len(), false)?..])
    }

    /// Iterate over the records that fill a buffer.
    fn iter_unpack(&self, buffer: &Object) -> PyResult<Ref<Unpacker>> {
        let layout = self.layout()?;
        if layout.size == 0 {
            return ERROR.fail("cannot iteratively unpack with a struct of length 0");
        }
        let buffer = buffer.buffer()?;
        if buffer.len() % layout.size != 0 {
            return ERROR.fail(format!("iterative unpacking requires a buffer of a multiple of {} bytes", layout.size));
        }
        Ok(UnpackerFields { layout, buffer: Guarded::new(Some(buffer)), offset: Cell::new(0) }.alloc())
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("{}({})", self.class().name(), Str::new(&self.layout()?.format).repr()?))
    }
}

#[pyclass(name = "_struct.unpack_iterator", gc)]
struct Unpacker {
    #[untraced]
    layout: Rc<Layout>,
    buffer: Guarded<Option<Buffer>>,
    offset: Cell<usize>,
}

#[pymethods]
impl Unpacker {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Ref<Tuple>>> {
        let offset = self.offset.get();
        if let Some(buffer) = self.buffer.read()?.as_ref().filter(|buffer| offset < buffer.len()) {
            self.offset.set(offset + self.layout.size);
            return self.layout.unpack(&buffer[offset..]).map(Some);
        }
        let _released = self.buffer.write()?.take();
        Ok(None)
    }

    /// Give the number of records left.
    fn __length_hint__(&self) -> PyResult<usize> {
        Ok(self.buffer.read()?.as_ref().map_or(0, |buffer| (buffer.len() - self.offset.get()) / self.layout.size))
    }
}

#[pyfunctions]
impl Functions {
    /// Forget the formats that have been compiled.
    fn _clearcache() {
        CACHE.clear();
    }

    /// Give the number of bytes that a format describes.
    fn calcsize(format: &Object) -> PyResult<isize> {
        Struct::cached(format)?.size()
    }

    /// Give the values as bytes in this format.
    #[sig(format, /, *values)]
    fn pack(format: &Object, values: &[&Object]) -> PyResult<Ref<Bytes>> {
        Struct::cached(format)?.pack(values)
    }

    /// Take a format, a buffer, an offset and values, and write the values there.
    #[sig(format, /, *arguments)]
    fn pack_into(format: &Object, arguments: &[&Object]) -> PyResult<()> {
        Struct::cached(format)?.pack_into(arguments)
    }

    /// Give the values in a buffer of exactly the format's size.
    fn unpack(format: &Object, buffer: Buffer) -> PyResult<Ref<Tuple>> {
        Struct::cached(format)?.unpack(buffer)
    }

    /// Give the values at an offset in a buffer.
    #[sig(format, /, buffer, offset = 0)]
    fn unpack_from(format: &Object, buffer: Buffer, offset: isize) -> PyResult<Ref<Tuple>> {
        Struct::cached(format)?.unpack_from(buffer, offset)
    }

    /// Iterate over the records that fill a buffer.
    fn iter_unpack(format: &Object, buffer: &Object) -> PyResult<Ref<Unpacker>> {
        Struct::cached(format)?.iter_unpack(buffer)
    }
}
