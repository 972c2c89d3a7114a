//! `OSError`, and raising the right subclass of it for an `errno`.

use std::cell::Cell;

use super::base::BaseExceptionFields;
use crate::class::slots;
use crate::prelude::*;

/// A system call failed.
#[pyclass(name = "OSError", doc, base = BaseException, parent = exc::Exception, subclassable, gc)]
#[derive(Default)]
pub struct OsError {
    #[get_set]
    errno: Field,
    #[get_set]
    strerror: Field,
    #[get_set]
    filename: Field,
    #[get_set]
    filename2: Field,
    written: Cell<Option<isize>>,
}

/// Raise the `OSError` for a failed system call. If a signal interrupted it, its handler's exception comes first.
#[cold]
pub fn os_error(errno: i32, filename: Option<&Object>) -> Raised {
    os_error_with_paths(errno, filename, None)
}

#[cold]
pub fn os_error_with_paths(errno: i32, filename: Option<&Object>, second: Option<&Object>) -> Raised {
    if errno == libc::EINTR
        && let Err(raised) = crate::runtime::hooks::check_signals()
    {
        return raised;
    }
    let described = std::io::Error::from_raw_os_error(errno).to_string();
    let message = described.rsplit_once(" (os error").map_or(&*described, |(message, _)| message);
    let arguments =
        [&errno.into_py(), &message.into_py(), filename.unwrap_or(none()), none(), second.unwrap_or(none())];
    exc::OSError.raise(&arguments[..if filename.is_none() { 2 } else { 5 }])
}

fn subclass_for(errno: i64) -> Option<Builtin> {
    Some(match i32::try_from(errno).ok()? {
        libc::EAGAIN | libc::EALREADY | libc::EINPROGRESS => exc::BlockingIOError,
        libc::EPIPE | libc::ESHUTDOWN => exc::BrokenPipeError,
        libc::ECHILD => exc::ChildProcessError,
        libc::ECONNABORTED => exc::ConnectionAbortedError,
        libc::ECONNREFUSED => exc::ConnectionRefusedError,
        libc::ECONNRESET => exc::ConnectionResetError,
        libc::EEXIST => exc::FileExistsError,
        libc::ENOENT => exc::FileNotFoundError,
        libc::EISDIR => exc::IsADirectoryError,
        libc::ENOTDIR => exc::NotADirectoryError,
        libc::EINTR => exc::InterruptedError,
        libc::EACCES | libc::EPERM => exc::PermissionError,
        libc::ESRCH => exc::ProcessLookupError,
        libc::ETIMEDOUT => exc::TimeoutError,
        _ => return None,
    })
}

/// A subclass with its own `__init__` and no `__new__` may take other arguments, so they wait for `__init__`.
fn waits_for_init(class: &Type) -> bool {
    !class.shares_slot(slots::INIT, OsError::type_object()) && class.shares_slot(slots::NEW, OsError::type_object())
}

impl OsError {
    fn take_arguments(&self, args: Args) -> PyResult<()> {
        BaseException::__init__(self, args)?;
        let arguments = args.positional();
        let ([errno, message, rest @ ..], ..=5) = (arguments, arguments.len()) else { return Ok(()) };
        self.errno.set(errno.to_obj());
        self.strerror.set(message.to_obj());
        let given = |index: usize| rest.get(index).filter(|value| !value.is_none()).map(|value| value.to_obj());
        match given(0) {
            Some(count) if exc::BlockingIOError.is(self.class()) && (count.has_index() || count.is_a::<Float>()) => {
                self.written.set(Some(count.to_isize(exc::ValueError)?));
            }
            Some(filename) => {
                self.filename.set(filename);
                self.filename2.set(given(2));
                self.set_arguments(&arguments[..2]);
            }
            None => {}
        }
        Ok(())
    }
}

#[pymethods]
impl OsError {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<OsError>> {
        let specific = match args.positional() {
            [errno, _, rest @ ..] if rest.len() <= 3 && OsError::BUILTIN.is(class) => {
                errno.downcast().and_then(Int::to_primitive).and_then(subclass_for)
            }
            _ => None,
        };
        let fields = OsErrorFields { base: BaseExceptionFields::new(&[]), ..OsErrorFields::default() };
        let error = fields.alloc_as(specific.map_or(class, |specific| specific.get()))?;
        if !waits_for_init(class) {
            error.take_arguments(args)?;
        }
        Ok(error)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        if waits_for_init(self.class()) { self.take_arguments(args) } else { Ok(()) }
    }

    fn __str__(&self) -> PyResult<Ref<Str>> {
        if !(self.filename.is_set() || self.errno.is_set() && self.strerror.is_set()) {
            return BaseException::__str__(self);
        }
        let mut text = StrBuilder::new();
        text.push(&format!("[Errno {}] ", self.errno.get().into_py().str()?));
        text.push_str(&*self.strerror.get().into_py().str()?);
        for (separator, path) in [(": ", &self.filename), (" -> ", &self.filename2)] {
            let Some(path) = path.get() else { break };
            text.push(separator);
            text.push_repr(&path)?;
        }
        text.finish()
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let mut arguments = self.args().to_vec();
        if let Some(filename) = self.filename.get().filter(|_| arguments.len() == 2) {
            arguments.push(filename);
            arguments.extend(self.filename2.get().into_iter().flat_map(|second| [().into_py(), second]));
        }
        self.reduce(&Tuple::collect(arguments), &[])
    }

    #[getter]
    fn characters_written(&self) -> PyResult<isize> {
        self.written.get().ok_or_else(|| error!(AttributeError, "characters_written"))
    }

    #[setter]
    fn set_characters_written(&self, count: Option<&Object>) -> PyResult<()> {
        if count.is_none() {
            self.characters_written()?;
        }
        self.written.set(count.map(|count| count.to_isize(exc::ValueError)).transpose()?);
        Ok(())
    }
}
