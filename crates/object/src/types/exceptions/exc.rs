//! The built-in exception classes, by name.
#![allow(non_upper_case_globals)]

use std::ffi::CStr;

use crate::native::{ClassDef, TypeStorage};
use crate::{Builtin, PyClass};

const fn c_name(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("the macro ends each name with one NUL"),
    }
}

macro_rules! exceptions {
    (with_layout { $($own:ident = $layout:ty,)* } plain { $($name:ident($base:ident),)* }) => {
        $(pub const $own: Builtin = <$layout>::BUILTIN;)*
        $(pub const $name: Builtin = {
            static STORAGE: TypeStorage = TypeStorage::new();
            const NAME: &CStr = c_name(concat!(stringify!($name), "\0"));
            Builtin::new(&STORAGE, || ClassDef::derived(NAME, c"", $base))
        };)*

        /// Every class that `builtins` has, but for [`exception_group`](super::exception_group).
        pub const ALL: &[Builtin] = &[$($own,)* $($name,)*];
    };
}

exceptions! {
    with_layout {
        BaseException = super::BaseException,
        StopIteration = super::StopIteration,
        SystemExit = super::SystemExit,
        AttributeError = super::AttributeError,
        NameError = super::NameError,
        ImportError = super::ImportError,
        KeyError = super::detailed::KeyError,
        OSError = super::OsError,
        SyntaxError = super::SyntaxError,
        UnicodeEncodeError = super::UnicodeEncodeError,
        UnicodeDecodeError = super::UnicodeDecodeError,
        UnicodeTranslateError = super::UnicodeTranslateError,
        BaseExceptionGroup = super::BaseExceptionGroup,
    }
    plain {
        Exception(BaseException),
        GeneratorExit(BaseException),
        KeyboardInterrupt(BaseException),
        ArithmeticError(Exception),
        AssertionError(Exception),
        BufferError(Exception),
        EOFError(Exception),
        LookupError(Exception),
        MemoryError(Exception),
        ReferenceError(Exception),
        RuntimeError(Exception),
        StopAsyncIteration(Exception),
        SystemError(Exception),
        TypeError(Exception),
        ValueError(Exception),
        Warning(Exception),
        FloatingPointError(ArithmeticError),
        OverflowError(ArithmeticError),
        ZeroDivisionError(ArithmeticError),
        BytesWarning(Warning),
        DeprecationWarning(Warning),
        EncodingWarning(Warning),
        FutureWarning(Warning),
        ImportWarning(Warning),
        PendingDeprecationWarning(Warning),
        ResourceWarning(Warning),
        RuntimeWarning(Warning),
        SyntaxWarning(Warning),
        UnicodeWarning(Warning),
        UserWarning(Warning),
        BlockingIOError(OSError),
        ChildProcessError(OSError),
        ConnectionError(OSError),
        FileExistsError(OSError),
        FileNotFoundError(OSError),
        InterruptedError(OSError),
        IsADirectoryError(OSError),
        NotADirectoryError(OSError),
        PermissionError(OSError),
        ProcessLookupError(OSError),
        TimeoutError(OSError),
        IndentationError(SyntaxError),
        _IncompleteInputError(SyntaxError),
        IndexError(LookupError),
        ModuleNotFoundError(ImportError),
        NotImplementedError(RuntimeError),
        PythonFinalizationError(RuntimeError),
        RecursionError(RuntimeError),
        UnboundLocalError(NameError),
        UnicodeError(ValueError),
        BrokenPipeError(ConnectionError),
        ConnectionAbortedError(ConnectionError),
        ConnectionRefusedError(ConnectionError),
        ConnectionResetError(ConnectionError),
        TabError(IndentationError),
    }
}
