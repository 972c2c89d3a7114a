//! Raising and catching.
//!
//! The exception in flight lives in the thread state, and [`Raised`] is only the proof that there is one. So
//! `PyResult<Obj>` is a nullable pointer, as in C. An `Err` must be passed on or caught, never just dropped.

use std::fmt;

use super::hooks::hooks;
use super::thread;
use crate::{BaseException, Builtin, IntoPy, Object, PyClass, Ref, Str, Type, exc};

/// Proof that this thread has an exception in flight.
#[derive(Debug)]
#[must_use = "the exception stays in flight until it is caught"]
pub struct Raised {}

pub type PyResult<T> = Result<T, Raised>;

impl Raised {
    /// For a C-style result that has reported failure.
    #[inline(always)]
    pub fn assume() -> Raised {
        Raised {}
    }

    /// Stop the exception, and return it.
    pub fn catch(self) -> Ref<BaseException> {
        take().unwrap_or_else(|| error!(SystemError, "error return without exception set").catch())
    }

    /// Stop the exception, and forget it.
    pub fn discard(self) {
        drop(take());
    }

    pub fn matches(&self, class: Builtin) -> bool {
        self.is_instance(class.get())
    }

    pub fn is_instance(&self, class: &Type) -> bool {
        thread::current().raised.get().is_some_and(|exception| exception.class().is_subtype(class))
    }

    /// Raise another exception instead, as by `raise ... from` this one.
    pub fn causing(self, raise: impl FnOnce(&BaseException) -> Raised) -> Raised {
        let cause = self.catch();
        let effect = raise(&cause).catch();
        effect.context.set(cause.to_obj());
        effect.chain_cause(Some(cause.into_obj()));
        restore(effect)
    }

    /// Make `earlier` this exception's `__context__`.
    pub fn with_context(self, earlier: Ref<BaseException>) -> Raised {
        let exception = self.catch();
        link_context(&exception, earlier);
        restore(exception)
    }

    /// Add a note to the exception, as `add_note` does.
    pub fn with_note(self, note: &str) -> Raised {
        let exception = self.catch();
        match exception.call_method(name!("add_note"), &[&Str::new(note)]) {
            Ok(_) => restore(exception),
            Err(failure) => failure.with_context(exception),
        }
    }

    /// Stop an exception that has nowhere to go, and pass it to `sys.unraisablehook`. The message is a whole
    /// sentence's start, such as `Exception ignored while closing file <...>`.
    pub fn report(self, message: impl FnOnce() -> PyResult<String>) {
        let exception = self.catch();
        let message = message().map_err(Raised::discard).ok();
        (hooks().unraisable)(&exception, message.as_deref(), None);
    }

    /// As [`Raised::report`], for an exception that came out of `object`.
    pub fn report_in(self, object: &Object) {
        (hooks().unraisable)(&self.catch(), None, Some(object));
    }
}

/// `try ... except` on a result.
pub trait Catch<T> {
    /// `Ok(None)` if the exception was of that class, which is then forgotten.
    fn catching(self, class: Builtin) -> PyResult<Option<T>>;

    /// `None` after any exception, which is then forgotten.
    fn ignoring_errors(self) -> Option<T>;
}

impl<T> Catch<T> for PyResult<T> {
    #[inline]
    fn catching(self, class: Builtin) -> PyResult<Option<T>> {
        match self {
            Ok(value) => Ok(Some(value)),
            Err(raised) if raised.matches(class) => {
                raised.discard();
                Ok(None)
            }
            Err(raised) => Err(raised),
        }
    }

    fn ignoring_errors(self) -> Option<T> {
        self.map_err(Raised::discard).ok()
    }
}

/// `Err` if an exception is in flight: for C-style results that cannot say by themselves.
#[inline(always)]
pub fn check() -> PyResult<()> {
    if thread::current().raised.is_set() { Err(Raised {}) } else { Ok(()) }
}

#[inline]
pub fn take() -> Option<Ref<BaseException>> {
    thread::current().raised.take()
}

/// Put a caught exception back in flight as it is.
#[inline]
pub fn restore(exception: Ref<BaseException>) -> Raised {
    thread::current().raised.set(exception);
    Raised {}
}

/// Run `work` as if no exception were in flight.
pub fn set_aside<T>(work: impl FnOnce() -> T) -> T {
    let aside = take();
    let result = work();
    thread::current().raised.set(aside);
    result
}

/// Raise an exception, with the one being handled as its context.
pub fn throw(exception: Ref<BaseException>) -> Raised {
    if let Some(handled) = thread::current().handled_exception() {
        link_context(&exception, handled);
    }
    restore(exception)
}

/// Set `exception.__context__`, first cutting the chain wherever that would close a loop.
fn link_context(exception: &BaseException, context: Ref<BaseException>) {
    if context.is(exception) {
        return;
    }
    let next = |link: &BaseException| link.context.get()?.downcast_into::<BaseException>().ok();
    // The chain may already loop; a second cursor at half speed detects that.
    let (mut link, mut trailing, mut advance) = (context.clone(), context.clone(), false);
    while let Some(following) = next(&link) {
        if following.is(exception) {
            link.context.clear();
        }
        if following.is(exception) || following.is(&trailing) {
            break;
        }
        link = following;
        if advance && let Some(following) = next(&trailing) {
            trailing = following;
        }
        advance = !advance;
    }
    exception.context.set(context.into_obj());
}

/// Call an exception class, and insist on an exception.
pub fn instantiate(class: &Object, arguments: &[&Object]) -> PyResult<Ref<BaseException>> {
    class.call(arguments)?.downcast_into().or_else(|other| {
        let (class, found) = (class.repr()?, other.type_name());
        raise!(TypeError, "calling {class} should have returned an instance of BaseException, not {found}")
    })
}

impl Type {
    /// `raise self(*arguments)`.
    #[cold]
    pub fn raise(&self, arguments: &[&Object]) -> Raised {
        drop(take());
        instantiate(self.as_object(), arguments).map_or_else(|failure| failure, throw)
    }

    /// `raise self(argument)`.
    #[cold]
    pub fn raise_with(&self, argument: impl IntoPy) -> Raised {
        self.raise(&[&argument.into_py()])
    }
}

#[cold]
#[inline(never)]
pub fn raise_formatted(class: Builtin, message: fmt::Arguments) -> Raised {
    let message = message.as_str().map_or_else(|| Str::new(&message.to_string()), Str::new);
    class.raise(&[&message])
}

#[cold]
#[inline(never)]
pub fn no_memory() -> Raised {
    exc::MemoryError.raise(&[])
}

/// Make room for `additional` items in a vector whose size the program chose.
pub fn reserve<T>(vector: &mut Vec<T>, additional: usize) -> PyResult<()> {
    vector.try_reserve(additional).map_err(|_| no_memory())
}
