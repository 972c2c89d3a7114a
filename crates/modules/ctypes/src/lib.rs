//! The primitives under the library's `_ctypes` package: raw memory, shared libraries and foreign calls.
//!
//! As in CPython, the program answers for every address and prototype that it gives to `ctypes`.

mod call;

use std::cell::{Cell, OnceCell};
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, with_exposed_provenance_mut as pointer};

use krait_object::prelude::*;
use krait_object::types::buffer::{RawBuffer, request};

pub const MODULES: &[NativeModule] = &[NativeModule { name: "_krait_ffi", doc: "The primitives under ctypes.", init }];

fn init(module: &Module) -> PyResult<()> {
    module.add_class::<Memory>()?;
    module.add_class::<call::Prototype>()?;
    module.add_class::<call::Callback>()?;
    module.add_functions(Functions::FUNCTIONS)
}

/// How the buffer protocol presents a C type.
struct Description {
    format: CString,
    item_size: usize,
    shape: Vec<isize>,
}

/// The base of all C data: a range of addresses, and what keeps it valid.
#[pyclass(name = "_ctypes.Memory", subclassable, gc)]
struct Memory {
    #[get_set("_b_address_")]
    address: Cell<usize>,
    #[get_set("_b_size_")]
    size: Cell<usize>,
    #[get_set("_b_base_")]
    container: Field,
    #[get_set("_b_storage_")]
    storage: Field,
    #[get_set("_objects")]
    kept: Field,
    #[untraced]
    description: OnceCell<Description>,
}

impl Memory {
    fn describe(&self) -> PyResult<&Description> {
        if let Some(description) = self.description.get() {
            return Ok(description);
        }
        let parts = self.call_method(name!("_b_describe_"), &[])?;
        let [format, item_size, shape @ ..] = parts.extract::<&Tuple>()?.as_slice() else {
            raise!(TypeError, "expected a format and an item size");
        };
        let description = Description {
            format: c_string(format.extract::<&str>()?.as_bytes())?,
            item_size: item_size.extract()?,
            shape: shape.iter().map(|extent| extent.extract()).collect::<PyResult<_>>()?,
        };
        Ok(self.description.get_or_init(|| description))
    }
}

#[pymethods]
impl Memory {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Memory>> {
        MemoryFields {
            address: Cell::new(0),
            size: Cell::new(0),
            container: Field::default(),
            storage: Field::default(),
            kept: Field::default(),
            description: OnceCell::new(),
        }
        .alloc_as(class)
    }

    fn __buffer__(&self, view: &mut RawBuffer, flags: i32) -> PyResult<()> {
        let description = if request::includes(flags, request::FORMAT) { Some(self.describe()?) } else { None };
        let size = self.size.get();
        // SAFETY: `storage` and `container` keep the bytes in place, or else the program vouched for the address.
        unsafe { view.fill(Some(self), pointer(self.address.get()), size, false, flags)? };
        if let Some(Description { format, item_size, shape }) = description
            && shape.iter().fold(*item_size, |total, &extent| total.saturating_mul(extent as usize)) == size
        {
            // SAFETY: the description never changes, lives as long as the exporter, and covers exactly these bytes.
            unsafe { view.describe_array(format, *item_size, shape) };
        }
        Ok(())
    }
}

fn c_string(text: &[u8]) -> PyResult<CString> {
    CString::new(text).map_err(|_| error!(ValueError, "embedded null byte"))
}

fn non_null<T>(address: usize) -> PyResult<*mut T> {
    if address == 0 {
        raise!(ValueError, "NULL pointer access");
    }
    Ok(pointer(address))
}

/// The result of a call to the dynamic loader, or its complaint as an `OSError`.
fn loaded(result: *mut c_void) -> PyResult<usize> {
    if !result.is_null() {
        return Ok(result.expose_provenance());
    }
    // SAFETY: `dlerror` gives null or a string that lasts until this thread's next call to the loader.
    let message = unsafe { libc::dlerror().as_ref().map(|start| CStr::from_ptr(start).to_string_lossy()) };
    raise!(OSError, "{}", message.unwrap_or("the symbol's address is NULL".into()))
}

#[pyfunctions]
impl Functions {
    /// Copy the bytes at an address.
    fn read(address: usize, size: usize) -> PyResult<Ref<Bytes>> {
        if size == 0 {
            return Ok(Bytes::new(&[]));
        }
        let start = non_null::<u8>(address)?;
        let mut copy = Vec::new();
        krait_object::runtime::error::reserve(&mut copy, size)?;
        // SAFETY: the program vouches for the range.
        copy.extend_from_slice(unsafe { std::slice::from_raw_parts(start, size) });
        Ok(Bytes::new(&copy))
    }

    /// Copy bytes to an address.
    fn write(address: usize, data: Buffer) -> PyResult<()> {
        // SAFETY: the program vouches for the range.
        unsafe { std::ptr::copy(data.as_ptr(), non_null(address)?, data.len()) };
        Ok(())
    }

    /// Count the characters before the first null one.
    fn string_length(address: usize, wide: bool) -> PyResult<usize> {
        let start = non_null::<c_char>(address)?;
        // SAFETY: the program vouches for the string.
        Ok(unsafe { if wide { libc::wcslen(start.cast()) } else { libc::strlen(start) } })
    }

    /// Give the address of a bytes-like object's data.
    fn buffer_address(data: Buffer) -> usize {
        data.address().expose_provenance()
    }

    /// Give the object at an address.
    fn object_at(address: usize) -> PyResult<Obj> {
        // SAFETY: the program vouches for the object.
        let object = unsafe { pointer::<Object>(address).as_ref() };
        object.map(Object::to_obj).ok_or_else(|| error!(ValueError, "PyObject is NULL"))
    }

    /// Add a reference to an object.
    fn retain(object: &Object) {
        object.retain();
    }

    /// Drop a reference that C code owned.
    fn release(object: &Object) {
        // SAFETY: the program vouches that it owns one.
        unsafe { Object::release(object) };
    }

    /// Load a shared library; without a path, give the program itself.
    fn dlopen(mode: i32, path: Option<&Bytes>) -> PyResult<usize> {
        let path = path.map(|path| c_string(path.as_slice())).transpose()?;
        // SAFETY: the path is null or a C string.
        loaded(unsafe { libc::dlopen(path.as_deref().map_or(null(), CStr::as_ptr), mode | libc::RTLD_NOW) })
    }

    /// Find a symbol in a shared library.
    fn dlsym(handle: usize, name: &Bytes) -> PyResult<usize> {
        let name = c_string(name.as_slice())?;
        // SAFETY: the program vouches for the handle.
        loaded(unsafe { libc::dlsym(pointer(handle), name.as_ptr()) })
    }

    /// Unload a shared library.
    fn dlclose(handle: usize) -> PyResult<()> {
        // SAFETY: the program vouches for the handle.
        if unsafe { libc::dlclose(non_null(handle)?) } != 0 {
            loaded(std::ptr::null_mut())?;
        }
        Ok(())
    }

    /// Give this thread's private copy of errno.
    fn get_errno() -> i32 {
        call::ERRNO.get()
    }

    /// Replace this thread's private copy of errno, and give the old value.
    fn set_errno(value: i32) -> i32 {
        call::ERRNO.replace(value)
    }
}
