//! The built-in exception classes, by name.
#![allow(non_upper_case_globals)]

use crate::native::{ClassDef, TypeStorage};
use crate::{Builtin, PyClass};

pub const BaseException: Builtin = super::BaseException::BUILTIN;
pub const StopIteration: Builtin = super::StopIteration::BUILTIN;
pub const AttributeError: Builtin = super::AttributeError::BUILTIN;

/// Classes that add nothing to their base but a name.
macro_rules! plain_exceptions {
    ($($name:ident($base:ident) $c_name:literal,)*) => {
        $(pub const $name: Builtin = {
            static STORAGE: TypeStorage = TypeStorage::new();
            Builtin::new(&STORAGE, || ClassDef::derived($c_name, c"", $base))
        };)*

        /// Every class that `builtins` has under its own name.
        pub const ALL: &[Builtin] = &[BaseException, StopIteration, AttributeError, $($name,)*];
    };
}

plain_exceptions! {
    BaseExceptionGroup(BaseException) c"BaseExceptionGroup",
    Exception(BaseException) c"Exception",
    GeneratorExit(BaseException) c"GeneratorExit",
    KeyboardInterrupt(BaseException) c"KeyboardInterrupt",
    SystemExit(BaseException) c"SystemExit",
    ArithmeticError(Exception) c"ArithmeticError",
    AssertionError(Exception) c"AssertionError",
    BufferError(Exception) c"BufferError",
    EOFError(Exception) c"EOFError",
    ImportError(Exception) c"ImportError",
    LookupError(Exception) c"LookupError",
    MemoryError(Exception) c"MemoryError",
    NameError(Exception) c"NameError",
    OSError(Exception) c"OSError",
    ReferenceError(Exception) c"ReferenceError",
    RuntimeError(Exception) c"RuntimeError",
    StopAsyncIteration(Exception) c"StopAsyncIteration",
    SyntaxError(Exception) c"SyntaxError",
    SystemError(Exception) c"SystemError",
    TypeError(Exception) c"TypeError",
    ValueError(Exception) c"ValueError",
    Warning(Exception) c"Warning",
    FloatingPointError(ArithmeticError) c"FloatingPointError",
    OverflowError(ArithmeticError) c"OverflowError",
    ZeroDivisionError(ArithmeticError) c"ZeroDivisionError",
    BytesWarning(Warning) c"BytesWarning",
    DeprecationWarning(Warning) c"DeprecationWarning",
    EncodingWarning(Warning) c"EncodingWarning",
    FutureWarning(Warning) c"FutureWarning",
    ImportWarning(Warning) c"ImportWarning",
    PendingDeprecationWarning(Warning) c"PendingDeprecationWarning",
    ResourceWarning(Warning) c"ResourceWarning",
    RuntimeWarning(Warning) c"RuntimeWarning",
    SyntaxWarning(Warning) c"SyntaxWarning",
    UnicodeWarning(Warning) c"UnicodeWarning",
    UserWarning(Warning) c"UserWarning",
    BlockingIOError(OSError) c"BlockingIOError",
    ChildProcessError(OSError) c"ChildProcessError",
    ConnectionError(OSError) c"ConnectionError",
    FileExistsError(OSError) c"FileExistsError",
    FileNotFoundError(OSError) c"FileNotFoundError",
    InterruptedError(OSError) c"InterruptedError",
    IsADirectoryError(OSError) c"IsADirectoryError",
    NotADirectoryError(OSError) c"NotADirectoryError",
    PermissionError(OSError) c"PermissionError",
    ProcessLookupError(OSError) c"ProcessLookupError",
    TimeoutError(OSError) c"TimeoutError",
    IndentationError(SyntaxError) c"IndentationError",
    _IncompleteInputError(SyntaxError) c"_IncompleteInputError",
    IndexError(LookupError) c"IndexError",
    KeyError(LookupError) c"KeyError",
    ModuleNotFoundError(ImportError) c"ModuleNotFoundError",
    NotImplementedError(RuntimeError) c"NotImplementedError",
    PythonFinalizationError(RuntimeError) c"PythonFinalizationError",
    RecursionError(RuntimeError) c"RecursionError",
    UnboundLocalError(NameError) c"UnboundLocalError",
    UnicodeError(ValueError) c"UnicodeError",
    BrokenPipeError(ConnectionError) c"BrokenPipeError",
    ConnectionAbortedError(ConnectionError) c"ConnectionAbortedError",
    ConnectionRefusedError(ConnectionError) c"ConnectionRefusedError",
    ConnectionResetError(ConnectionError) c"ConnectionResetError",
    TabError(IndentationError) c"TabError",
    UnicodeDecodeError(UnicodeError) c"UnicodeDecodeError",
    UnicodeEncodeError(UnicodeError) c"UnicodeEncodeError",
    UnicodeTranslateError(UnicodeError) c"UnicodeTranslateError",
    ExceptionGroup(BaseExceptionGroup) c"ExceptionGroup",
}
