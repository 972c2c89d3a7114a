//! Parameters that stand for the system's numbers: descriptors, user and group ids, devices.

use krait_object::native::Place;
use krait_object::prelude::*;
use krait_object::runtime::hooks::warn;

fn warn_of_bool(object: &Object) -> PyResult<()> {
    if object.is_a::<Bool>() { warn(exc::RuntimeWarning, "bool is used as a file descriptor") } else { Ok(()) }
}

/// A descriptor given in place of a path.
pub fn descriptor(object: &Object) -> PyResult<i32> {
    warn_of_bool(object)?;
    let number = object.to_index()?;
    let beyond = if number.is_negative() { "less than minimum" } else { "greater than maximum" };
    number.to_primitive().ok_or_else(|| error!(OverflowError, "fd is {beyond}"))
}

/// The directory that a relative path starts from.
#[derive(Clone, Copy)]
pub struct DirFd(pub i32);

impl FromPy<'_> for DirFd {
    fn from_py(object: &Object, _: Place) -> PyResult<DirFd> {
        if !object.has_index() {
            raise!(TypeError, "argument should be integer or None, not {}", object.type_name());
        }
        descriptor(object).map(DirFd)
    }
}

pub fn start(directory: Option<DirFd>) -> i32 {
    directory.map_or(libc::AT_FDCWD, |directory| directory.0)
}

/// The directory as auditing events give it.
pub fn audited(directory: Option<DirFd>) -> i32 {
    directory.map_or(-1, |directory| directory.0)
}

/// A descriptor, or an object whose `fileno()` gives one.
#[derive(Clone, Copy)]
pub struct File(pub i32);

impl FromPy<'_> for File {
    fn from_py(object: &Object, _: Place) -> PyResult<File> {
        let number = if object.is_a::<Int>() {
            warn_of_bool(object)?;
            object.to_obj()
        } else if let Some(method) = object.getattr_opt(name!("fileno"))? {
            method.call(&[])?
        } else {
            raise!(TypeError, "argument must be an int, or have a fileno() method.");
        };
        if !number.is_a::<Int>() {
            raise!(TypeError, "fileno() returned a non-integer");
        }
        match number.extract()? {
            fd @ 0.. => Ok(File(fd)),
            fd => raise!(ValueError, "file descriptor cannot be a negative integer ({fd})"),
        }
    }
}

/// A user's or a group's id; -1 stands for none.
#[derive(Clone, Copy)]
pub struct Id<const IS_GROUP: bool>(pub u32);

pub type Uid = Id<false>;
pub type Gid = Id<true>;

impl<const IS_GROUP: bool> FromPy<'_> for Id<IS_GROUP> {
    fn from_py(object: &Object, _: Place) -> PyResult<Self> {
        let kind = if IS_GROUP { "gid" } else { "uid" };
        if !object.has_index() {
            raise!(TypeError, "{kind} should be integer, not {}", object.type_name());
        }
        let number = object.to_index()?;
        match number.to_primitive::<i64>() {
            Some(id @ -1..0xffff_ffff) => Ok(Id(id as u32)),
            _ if number.is_negative() => raise!(OverflowError, "{kind} is less than minimum"),
            _ => raise!(OverflowError, "{kind} is greater than maximum"),
        }
    }
}

impl<const IS_GROUP: bool> IntoPy for Id<IS_GROUP> {
    fn into_py(self) -> Obj {
        if self.0 == u32::MAX { (-1).into_py() } else { self.0.into_py() }
    }
}

/// A device's number; -1 stands for none.
#[derive(Clone, Copy)]
pub struct Device(pub u64);

impl Device {
    pub const NONE: Device = Device(u64::MAX);
}

impl FromPy<'_> for Device {
    fn from_py(object: &Object, _: Place) -> PyResult<Device> {
        let number = object.to_index()?;
        if number.as_small() == Some(-1) { Ok(Device::NONE) } else { number.extract().map(Device) }
    }
}

impl IntoPy for Device {
    fn into_py(self) -> Obj {
        if self.0 == u64::MAX { (-1).into_py() } else { self.0.into_py() }
    }
}

/// An integer of which only the low bits count.
#[derive(Clone, Copy)]
pub struct Bits(pub u64);

impl FromPy<'_> for Bits {
    fn from_py(object: &Object, _: Place) -> PyResult<Bits> {
        match object.as_small_int() {
            Some(small) => Ok(Bits(small as u64)),
            None => object.to_index()?.binary(BinaryOp::And, &u64::MAX.into_py())?.extract().map(Bits),
        }
    }
}

/// An integer for which a negative value is a `ValueError`.
#[derive(Clone, Copy)]
pub struct Unsigned<T>(pub T);

impl<T: for<'a> FromPy<'a>> FromPy<'_> for Unsigned<T> {
    fn from_py(object: &Object, _: Place) -> PyResult<Self> {
        let number = object.to_index()?;
        if number.is_negative() {
            raise!(ValueError, "value must be positive");
        }
        number.extract().map(Unsigned)
    }
}

/// The items of an iterable, each converted as a parameter would be.
pub fn each<T: for<'a> FromPy<'a>>(items: &Object) -> PyResult<Vec<T>> {
    items.to_tuple()?.iter().map(Object::extract).collect()
}
