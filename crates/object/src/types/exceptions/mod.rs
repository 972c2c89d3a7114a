//! Exceptions. Most classes add only a name, and are listed in [`exc`]; those with attributes have a layout here.

mod base;
mod detailed;
pub mod exc;
mod group;
mod os;
mod syntax;
mod unicode;

pub use base::BaseException;
pub use detailed::{AttributeError, ImportError, NameError, StopIteration, SystemExit};
pub use group::{BaseExceptionGroup, exception_group, prepare_reraise};
pub use os::{OsError, os_error, os_error_with_paths};
pub use syntax::SyntaxError;
pub use unicode::{UnicodeDecodeError, UnicodeEncodeError, UnicodeTranslateError};
