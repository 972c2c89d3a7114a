//! Calls from Python to C and back, through libffi. Values cross as their bytes.

use std::cell::Cell;
use std::ffi::c_void;

use krait_object::prelude::*;
use krait_object::runtime::{error, gil};
use libffi::middle::{Cif, Closure, CodePtr, Type as CType};
use libffi::raw::{ffi_call, ffi_cif};

const PYTHON_API: u32 = 4;
const USE_ERRNO: u32 = 8;

thread_local! {
    pub static ERRNO: Cell<i32> = const { Cell::new(0) };
}

fn swap_errno(flags: u32) {
    if flags & USE_ERRNO != 0 {
        // SAFETY: `errno` is this thread's own.
        unsafe { *libc::__errno_location() = ERRNO.replace(*libc::__errno_location()) };
    }
}

/// A scalar's `ctypes` code, or a tuple of a structure's members.
fn c_type(description: &Object) -> PyResult<CType> {
    if let Some(members) = description.downcast::<Tuple>() {
        if members.as_slice().is_empty() {
            raise!(NotImplementedError, "an empty structure cannot be passed by value");
        }
        return Ok(CType::structure(c_types(members)?));
    }
    Ok(match description.extract::<&str>()? {
        "b" | "c" => CType::i8(),
        "B" | "?" => CType::u8(),
        "h" | "v" => CType::i16(),
        "H" => CType::u16(),
        "i" | "u" => CType::i32(),
        "I" => CType::u32(),
        "l" | "q" => CType::i64(),
        "L" | "Q" => CType::u64(),
        "f" => CType::f32(),
        "d" => CType::f64(),
        "g" => CType::longdouble(),
        "P" | "z" | "Z" | "O" => CType::pointer(),
        code => raise!(NotImplementedError, "ctypes cannot pass or return the type '{code}' by value"),
    })
}

fn c_types(descriptions: &Tuple) -> PyResult<Vec<CType>> {
    krait_object::runtime::thread::check_stack(" while describing a C type")?;
    descriptions.as_slice().iter().map(|description| c_type(description)).collect()
}

fn interface(parameters: &Tuple, result: &Object) -> PyResult<Cif> {
    let result = if result.is_none() { CType::void() } else { c_type(result)? };
    Ok(Cif::new(c_types(parameters)?, result))
}

/// The sizes of a prepared interface's parameters and result.
fn sizes(cif: &ffi_cif) -> (Vec<usize>, usize) {
    // SAFETY: a prepared interface has `nargs` parameter types and a result type.
    unsafe { ((0..cif.nargs as usize).map(|index| (**cif.arg_types.add(index)).size).collect(), (*cif.rtype).size) }
}

/// Zeroed room for a value, aligned for any scalar and never narrower than a register.
fn room(size: usize) -> Vec<u128> {
    vec![0; size / size_of::<u128>() + 1]
}

/// The parameter and result types of a C function.
#[pyclass(name = "_krait_ffi.Prototype")]
pub struct Prototype {
    cif: Cif,
}

#[pymethods]
impl Prototype {
    fn __new__(class: &Type, parameters: &Tuple, result: &Object) -> PyResult<Ref<Prototype>> {
        PrototypeFields { cif: interface(parameters, result)? }.alloc_as(class)
    }

    /// Call the function at an address with the bytes of each argument, and give the bytes of its result.
    fn invoke(&self, address: usize, flags: u32, arguments: &Tuple) -> PyResult<Ref<Bytes>> {
        let function = CodePtr(crate::non_null(address)?);
        let cif = self.cif.as_raw_ptr();
        // SAFETY: `self` owns the interface.
        let (parameter_sizes, result_size) = sizes(unsafe { &*cif });
        if parameter_sizes.len() != arguments.as_slice().len() {
            raise!(TypeError, "expected {} arguments", parameter_sizes.len());
        }
        let mut values = Vec::new();
        for (argument, size) in arguments.as_slice().iter().zip(parameter_sizes) {
            let data = argument.buffer()?;
            let mut value = room(size);
            // SAFETY: neither range is overrun.
            unsafe { std::ptr::copy(data.as_ptr(), value.as_mut_ptr().cast(), size.min(data.len())) };
            values.push(value);
        }
        let mut pointers: Vec<*mut c_void> = values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect();
        let mut result = room(result_size);
        // SAFETY: the program vouches for the function and its prototype. No object is used without the lock.
        unsafe {
            let state = (flags & PYTHON_API == 0).then(|| gil::release());
            swap_errno(flags);
            ffi_call(cif, Some(*function.as_fun()), result.as_mut_ptr().cast(), pointers.as_mut_ptr());
            swap_errno(flags);
            match state {
                Some(state) => gil::acquire(state),
                None => error::check()?,
            }
        }
        // SAFETY: `room` made at least that many bytes.
        Ok(Bytes::new(unsafe { std::slice::from_raw_parts(result.as_ptr().cast(), result_size) }))
    }
}

#[derive(Trace)]
struct Target {
    function: Obj,
    #[untraced]
    flags: u32,
}

/// A C function that calls a Python one with the address of each argument. That gives the bytes of the result.
#[pyclass(name = "_krait_ffi.Callback", gc)]
pub struct Callback {
    #[untraced]
    closure: Closure<'static>,
    target: Box<Target>,
}

/// What C code calls. It gets zero if the Python function fails.
unsafe extern "C" fn enter(cif: &ffi_cif, result: &mut u8, arguments: *const *const c_void, target: &Target) {
    let (result, flags) = (std::ptr::from_mut(result), target.flags);
    let returns_value = u32::from(
        // SAFETY: a prepared interface has a result type.
        unsafe { (*cif.rtype).type_ },
    ) != libffi::raw::FFI_TYPE_VOID;
    let size = if returns_value { sizes(cif).1.max(size_of::<usize>()) } else { 0 };
    // SAFETY: libffi leaves room for the result, widened to a register.
    unsafe { result.write_bytes(0, size) };
    swap_errno(flags);
    gil::with_gil(|| {
        let function = target.function.clone();
        // SAFETY: libffi passes one address for each parameter.
        let address = |index| unsafe { *arguments.add(index) }.expose_provenance().into_py();
        let addresses: Vec<Obj> = (0..cif.nargs as usize).map(address).collect();
        match function.call(borrowed(&addresses)).and_then(|value| value.buffer()) {
            // SAFETY: neither range is overrun.
            Ok(data) => unsafe { std::ptr::copy(data.as_ptr(), result, size.min(data.len())) },
            Err(raised) => raised.report(|| {
                let callable = function.getattr(name!("__wrapped__"))?.repr()?;
                Ok(format!("Exception ignored while calling ctypes callback function {callable}"))
            }),
        }
    });
    swap_errno(flags);
}

#[pymethods]
impl Callback {
    fn __new__(
        class: &Type,
        parameters: &Tuple,
        result: &Object,
        flags: u32,
        function: Obj,
    ) -> PyResult<Ref<Callback>> {
        let cif = interface(parameters, result)?;
        let target = Box::new(Target { function, flags });
        // SAFETY: the box's content does not move, and is dropped after the closure.
        let closure = Closure::new(cif, enter, unsafe { &*std::ptr::from_ref(Box::as_ref(&target)) });
        CallbackFields { closure, target }.alloc_as(class)
    }

    #[getter]
    fn address(&self) -> usize {
        *self.closure.code_ptr() as usize
    }
}
