//! Paths and other strings on their way to the system, and back.

use std::ffi::CString;

use krait_object::native::Place;
use krait_object::prelude::*;
use krait_object::types::exceptions::os_error_with_paths;

use crate::arguments::descriptor;
use crate::call::{Status, attempt, os_error};
use crate::sys::Text;

/// A `str` or `bytes` as it is, or what `__fspath__` gives; `None` for anything else.
fn try_fspath(object: &Object) -> PyResult<Option<Obj>> {
    let is_path = |object: &Object| object.is_a::<Str>() || object.is_a::<Bytes>();
    if is_path(object) {
        return Ok(Some(object.to_obj()));
    }
    let Some(method) = object.lookup_special(name!("__fspath__"))?.filter(|method| !method.is_none()) else {
        return Ok(None);
    };
    let path = method.call(&[])?;
    if !is_path(&path) {
        let (class, found) = (object.class().name(), path.class().name());
        raise!(TypeError, "expected {class}.__fspath__() to return str or bytes, not {found}");
    }
    Ok(Some(path))
}

/// `os.fspath`.
pub fn fspath(object: &Object) -> PyResult<Obj> {
    try_fspath(object)?
        .ok_or_else(|| error!(TypeError, "expected str, bytes or os.PathLike object, not {}", object.class().name()))
}

/// The system's form of a `str` or `bytes`.
pub fn encode(text: &Object) -> PyResult<Vec<u8>> {
    match text.downcast::<Str>() {
        Some(text) => Ok(text.to_os()?.into_owned()),
        None => Ok(text.extract::<&Bytes>()?.as_slice().to_vec()),
    }
}

pub fn decode(data: &[u8], as_bytes: bool) -> Obj {
    if as_bytes { data.into_py() } else { Str::from_os(data).into_obj() }
}

/// A `str`, `bytes` or path-like object as a C string.
pub struct OsText(pub CString);

impl OsText {
    pub fn new(data: impl Into<Vec<u8>>) -> PyResult<OsText> {
        CString::new(data).map(OsText).map_err(|_| error!(ValueError, "embedded null byte"))
    }

    pub(crate) fn text(&self) -> Text<'_> {
        Text::new(&self.0)
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl FromPy<'_> for OsText {
    fn from_py(object: &Object, _: Place) -> PyResult<OsText> {
        OsText::new(encode(&*fspath(object)?)?)
    }
}

/// A path, remembered as it was given for the sake of errors and results.
pub struct PathArgument<const MAY_BE_FD: bool> {
    pub object: Obj,
    pub fd: Option<i32>,
    name: CString,
}

pub type Path = PathArgument<false>;
pub type PathOrFd = PathArgument<true>;

/// The function and the parameter, as the messages about paths name them.
fn names(place: Place) -> (String, &'static str) {
    match place {
        Place::Parameter(signature, index) => (format!("{}: ", signature.function), signature.names[index as usize]),
        Place::Sole(function) => (format!("{function}: "), "path"),
        _ => (String::new(), "path"),
    }
}

impl<const MAY_BE_FD: bool> FromPy<'_> for PathArgument<MAY_BE_FD> {
    fn from_py(given: &Object, place: Place) -> PyResult<Self> {
        if MAY_BE_FD && given.has_index() && !given.is_a::<Str>() && !given.is_a::<Bytes>() {
            return Ok(PathArgument { object: given.to_obj(), fd: Some(descriptor(given)?), name: CString::default() });
        }
        let Some(object) = try_fspath(given)? else {
            let kinds = if MAY_BE_FD { ", os.PathLike or integer" } else { " or os.PathLike" };
            let (function, parameter) = names(place);
            raise!(TypeError, "{function}{parameter} should be string, bytes{kinds}, not {}", given.class().name());
        };
        let Ok(name) = CString::new(encode(&object)?) else {
            let (function, parameter) = names(place);
            raise!(ValueError, "{function}embedded null character in {parameter}");
        };
        Ok(PathArgument { object, fd: None, name })
    }
}

impl<const MAY_BE_FD: bool> PathArgument<MAY_BE_FD> {
    /// What a path that was left out means.
    pub fn current_directory() -> Self {
        PathArgument { object: none().to_obj(), fd: None, name: c".".to_owned() }
    }

    pub(crate) fn text(&self) -> Text<'_> {
        Text::new(&self.name)
    }

    pub fn bytes(&self) -> &[u8] {
        self.name.as_bytes()
    }

    pub fn is_bytes(&self) -> bool {
        self.object.is_a::<Bytes>()
    }

    pub fn error(&self, code: i32) -> Raised {
        os_error(code, Some(&self.object))
    }

    /// Make a blocking call about this path.
    pub(crate) fn call<T: Status>(&self, mut call: impl FnMut(Text) -> T + Send) -> PyResult<T> {
        let name = self.text();
        attempt(|| call(name))?.map_err(|code| self.error(code))
    }

    /// Make a blocking call about this path and another.
    pub(crate) fn call_with(&self, other: &Path, mut call: impl FnMut(Text, Text) -> i32 + Send) -> PyResult<()> {
        let (first, second) = (self.text(), other.text());
        let outcome = attempt(|| call(first, second))?;
        outcome.map(drop).map_err(|code| os_error_with_paths(code, Some(&self.object), Some(&other.object)))
    }

    /// Make one blocking call or the other, by whether this is a descriptor.
    pub(crate) fn call_either(
        &self,
        by_fd: impl Fn(i32) -> i32 + Sync,
        by_name: impl Fn(Text) -> i32 + Sync,
    ) -> PyResult<()> {
        let fd = self.fd;
        self.call(|name| fd.map_or_else(|| by_name(name), &by_fd)).map(drop)
    }
}
