"""C data types and foreign functions, for the `ctypes` package."""

import os
import sys
from collections.abc import Callable
from os import RTLD_GLOBAL, RTLD_LOCAL

import _krait_ffi as ffi
from _krait_ffi import dlclose, get_errno, set_errno
from _krait_ffi import object_at as PyObj_FromPtr

from ._data import (
    NULL,
    Argument,
    Array,
    ArrayType,
    CData,
    CType,
    Layout,
    Passing,
    PointerType,
    allocate,
    blank,
    byref,
    kept_by,
    layout_of,
    public,
    read_word,
    string_at,
    view,
    word,
    wstring_at,
)
from ._data import Pointer as _Pointer
from ._data import restore as _unpickle
from ._records import CField, Structure, Union
from ._simple import INTEGERS, SimpleType, decode, encode
from ._simple import SimpleCData as _SimpleCData

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = [
    "RTLD_GLOBAL",
    "RTLD_LOCAL",
    "ArgumentError",
    "Array",
    "CField",
    "CFuncPtr",
    "PyObj_FromPtr",
    "Py_DECREF",
    "Py_INCREF",
    "Structure",
    "Union",
    "_Pointer",
    "_SimpleCData",
    "_unpickle",
    "addressof",
    "alignment",
    "buffer_info",
    "byref",
    "dlclose",
    "dlopen",
    "dlsym",
    "get_errno",
    "resize",
    "set_errno",
    "sizeof",
]
__version__ = "1.1.0"

FUNCFLAG_CDECL, FUNCFLAG_PYTHONAPI, FUNCFLAG_USE_ERRNO, FUNCFLAG_USE_LASTERROR = 1, 4, 8, 16
SIZEOF_TIME_T = 8
CTYPES_MAX_ARGCOUNT = 1024


class ArgumentError(Exception):
    __module__ = "ctypes"


def sizeof(subject: CType | type[CData] | CData, /) -> int:
    """Give the size in bytes of a C type or instance."""
    if isinstance(subject, CData):
        return subject._b_size_
    if layout := layout_of(subject):
        return layout.size
    raise TypeError("this type has no size")


def alignment(subject: CType | CData, /) -> int:
    """Give the alignment of a C type or instance."""
    if layout := layout_of(subject) or layout_of(type(subject)):
        return layout.align
    raise TypeError("no alignment info")


def buffer_info(subject: CType | CData, /) -> tuple[str, int, tuple[int, ...]]:
    """Give the buffer format, number of dimensions and shape of a C type or instance."""
    if layout := layout_of(subject) or layout_of(type(subject)):
        return layout.format, len(layout.shape), layout.shape
    raise TypeError("not a ctypes type or object")


def addressof(data: CData, /) -> int:
    """Give the address of a C instance."""
    if not isinstance(data, CData):
        raise TypeError(f"addressof() argument must be _ctypes._CData, not {type(data).__name__}")
    sys.audit("ctypes.addressof", data)
    return data._b_address_


def resize(data: CData, size: int, /) -> None:
    """Change the size of a C instance's own memory."""
    if size < sizeof(type(data)):
        raise ValueError(f"minimum size is {sizeof(type(data))}")
    if not data._b_needsfree_:
        raise ValueError("Memory cannot be resized because this object doesn't own it")
    content = ffi.read(data._b_address_, min(size, data._b_size_))
    allocate(data, size, alignment(data))
    ffi.write(data._b_address_, content)


def dlopen(name: str | bytes | None, mode: int = RTLD_LOCAL, /) -> int:
    """Load a shared library."""
    sys.audit("ctypes.dlopen", name)
    return ffi.dlopen(mode) if name is None else ffi.dlopen(mode, os.fsencode(name))


def dlsym(handle: int, name: str, /) -> int:
    """Find a symbol in a shared library."""
    sys.audit("ctypes.dlsym/handle", handle, name)
    return ffi.dlsym(handle, name.encode())


def Py_INCREF(subject: object, /) -> object:
    ffi.retain(subject)
    return subject


def Py_DECREF(subject: object, /) -> object:
    ffi.release(subject)
    return subject


def _argument(value: object, position: int) -> Argument:
    if isinstance(value, Argument):
        return value
    if isinstance(value, CData):
        return value._b_argument_()
    if value is None:
        return Argument("P", NULL)
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        raise OverflowError("int too long to convert")
    for kind, code in ((int, "i"), (bytes, "z"), (str, "Z")):
        if isinstance(value, kind):
            return Argument(code, *encode(code, value))
    if hasattr(value, "_as_parameter_"):
        return _argument(value._as_parameter_, position)
    raise TypeError(f"Don't know how to convert parameter {position}")


def _checked_argtypes(argtypes: Any) -> object:
    for position, argtype in enumerate(argtypes or (), 1):
        if not hasattr(argtype, "from_param"):
            raise TypeError(f"item {position} in _argtypes_ has no from_param method")
    return argtypes


def _result_passing(restype: object) -> Passing | None:
    if restype is None:
        return None
    if isinstance(restype, ArrayType):
        raise NotImplementedError("a C function cannot return an array")
    return restype._b_passing_() if isinstance(restype, CType) else "i"


def _received(cls: CType, data: bytes) -> object:
    """The Python form of a value that C passed or returned."""
    copy = blank(cls)
    ffi.write(copy._b_address_, data[: copy._b_size_])
    return copy.value if cls.__base__ is _SimpleCData else copy  # type: ignore[attr-defined]


def _callback(cls: FunctionType, function: Callable[..., object]) -> ffi.Callback:
    argtypes, restype = getattr(cls, "_argtypes_", None), getattr(cls, "_restype_", None)
    if argtypes is None:
        raise TypeError("cannot construct instance of this class: no argtypes")
    if restype is not None and not isinstance(restype, SimpleType):
        raise TypeError("invalid result type for callback function")
    if any(isinstance(argtype, ArrayType) or not isinstance(argtype, CType) for argtype in argtypes):
        raise NotImplementedError("a callback's parameters must be C types other than arrays")

    def enter(*addresses: int) -> bytes:
        result = function(*(_received(kind, ffi.read(at, sizeof(kind))) for kind, at in zip(argtypes, addresses)))
        if restype is None:
            return b""
        code = restype._b_layout_.code
        data, source = encode(code, result)
        if source is not None or code == "O":
            # C now holds the pointer, for as long as it likes.
            ffi.retain(source)
        return word(decode(code, data)) if code in INTEGERS else data

    enter.__wrapped__ = function  # type: ignore[attr-defined]
    parameters = tuple(argtype._b_passing_() for argtype in argtypes)
    return ffi.Callback(parameters, _result_passing(restype), cls._flags_, enter)


@public("PyCFuncPtrType")
class FunctionType(CType):
    _flags_: int

    def _b_define_(cls) -> None:
        if not isinstance(getattr(cls, "_flags_", None), int):
            raise TypeError("class must define _flags_ which must be an integer")
        _checked_argtypes(getattr(cls, "_argtypes_", None))
        cls._b_layout_ = Layout(8, 8, "X{}")


_prototypes: dict[tuple[tuple[Passing, ...], Passing | None], ffi.Prototype] = {}


@public("CFuncPtr")
class CFuncPtr(CData, metaclass=FunctionType):
    """The base of C function pointer types."""

    _b_is_function_ = True
    _flags_: int
    _argtypes_: Any = None
    errcheck: Callable[..., object] | None = None

    def __new__(cls, target: Any = 0, paramflags: object = None, /) -> CFuncPtr:  # noqa: PYI034
        if paramflags is not None:
            raise NotImplementedError("ctypes does not support paramflags yet")
        self = blank(cls)
        if isinstance(target, tuple):
            name, library = target
            if not isinstance(name, (str, bytes)):
                raise TypeError("function name must be string, bytes object or integer")
            sys.audit("ctypes.dlsym", library, name)
            try:
                target = ffi.dlsym(library._handle, os.fsencode(name))
            except OSError as error:
                raise AttributeError(*error.args) from None
        elif callable(target):
            callback = kept_by(self)[self._b_address_] = _callback(cls, target)
            target = callback.address
        elif not isinstance(target, int):
            raise TypeError("argument must be callable or integer function address")
        ffi.write(self._b_address_, word(target))
        return self  # type: ignore[return-value]

    def __init__(self, *args: object) -> None:
        pass

    @property
    def argtypes(self) -> object:
        return self._argtypes_

    @argtypes.setter
    def argtypes(self, argtypes: object) -> None:
        self._argtypes_ = _checked_argtypes(argtypes)

    @property
    def restype(self) -> object:
        return getattr(self, "_restype_", None)

    @restype.setter
    def restype(self, restype: object) -> None:
        if restype is not None and not callable(restype):
            raise TypeError("restype must be a type, a callable, or None")
        self._restype_ = restype

    def __bool__(self) -> bool:
        return read_word(self._b_address_) != 0

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"

    def _b_convert_(self, values: tuple[object, ...]) -> list[Argument]:
        argtypes, arguments = self._argtypes_ or (), []
        if len(values) < len(argtypes):
            plural = "" if len(argtypes) == 1 else "s"
            raise TypeError(f"this function takes at least {len(argtypes)} argument{plural} ({len(values)} given)")
        if len(values) > CTYPES_MAX_ARGCOUNT:
            raise ArgumentError(f"too many arguments ({len(values)}), maximum is {CTYPES_MAX_ARGCOUNT}")
        for position, value in enumerate(values, 1):
            try:
                converted = argtypes[position - 1].from_param(value) if position <= len(argtypes) else value
                arguments.append(_argument(converted, position))
            except NotImplementedError:
                raise
            except Exception as error:
                raise ArgumentError(f"argument {position}: {type(error).__name__}: {error}") from error
        return arguments

    def __call__(self, *values: Any) -> object:
        address, arguments = read_word(self._b_address_), self._b_convert_(values)
        if address in _HELPERS:
            return _HELPERS[address](int.from_bytes(arguments[0].data, sys.byteorder), *values[1:])
        restype = getattr(self, "_restype_", int)
        key = (tuple([argument.passing for argument in arguments]), _result_passing(restype))
        prototype = _prototypes.get(key) or _prototypes.setdefault(key, ffi.Prototype(*key))
        data = prototype.invoke(address, self._flags_, tuple([argument.data for argument in arguments]))
        if isinstance(restype, CType):
            result = _received(restype, data)
            if key[1] == "O" and restype.__base__ is _SimpleCData:
                ffi.release(result)
            if hasattr(restype, "_check_retval_"):
                result = restype._check_retval_(result)
        else:
            result = None if restype is None else restype(decode("i", data))
        if self.errcheck is None:
            return result
        checked = self.errcheck(result, self, values)
        return result if checked is values else checked


def _cast(address: int, source: object, cls: CType) -> CData:
    is_scalar_pointer = isinstance(cls, SimpleType) and cls._b_has_pointer_()
    if not is_scalar_pointer and not isinstance(cls, (PointerType, FunctionType)):
        raise TypeError(f"cast() argument 2 must be a pointer type, not {getattr(cls, '__name__', type(cls).__name__)}")
    result: CData = cls()
    if isinstance(source, str):
        data, source = encode("Z", source)
    else:
        data = word(address)
    ffi.write(result._b_address_, data)
    kept_by(result)["source"] = source
    return result


class _Byte(_SimpleCData):
    _type_ = "B"


def _memoryview_at(address: int, size: int, readonly: bool) -> memoryview:
    if not 0 <= size <= sys.maxsize:
        raise ValueError(f"memoryview_at: size is negative (or overflowed): {size}")
    window = memoryview(view(_Byte * size, address)).cast("B") if size else memoryview(bytearray())
    return window.toreadonly() if readonly else window


def _sized(read: Callable[..., object]) -> Callable[..., object]:
    return lambda address, size, *rest: read(address, size.value if isinstance(size, CData) else size, *rest)  # type: ignore[attr-defined]


# `ctypes` reaches these through function pointers. Each one's identity stands for its address.
_HELPERS: dict[int, Callable[..., object]] = {
    id(helper): helper for helper in (_cast, _sized(string_at), _sized(wstring_at), _sized(_memoryview_at))
}
_cast_addr, _string_at_addr, _wstring_at_addr, _memoryview_at_addr = _HELPERS
_memmove_addr, _memset_addr = (ffi.dlsym(ffi.dlopen(RTLD_LOCAL), name) for name in (b"memmove", b"memset"))
