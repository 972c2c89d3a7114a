"""C's scalar types, and how their values become bytes."""

import math
import sys
from _struct import pack, unpack
from operator import index
from types import GenericAlias

import _krait_ffi as ffi

from ._data import (
    NULL,
    WIDE,
    Argument,
    Array,
    CData,
    CType,
    Layout,
    Pointer,
    kept_by,
    public,
    string_at,
    view,
    word,
    wstring_at,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIZES = {
    code: size
    for size, codes in {1: "cbB?", 2: "hHv", 4: "iIfu", 8: "lLqQdPzZOF", 16: "gD", 32: "G"}.items()
    for code in codes
}
INTEGERS = "bBhHiIlLqQ"
POINTERS = "PzZO"
# An x87 long double has a 64-bit mantissa, then a 15-bit exponent and a sign.
LONG_BIAS, LONG_SPECIAL = 16382, 0x7FFF


def encode_real(code: str, value: float) -> bytes:
    value = math.ldexp(value, 0)
    if code != "g":
        try:
            return pack(code, value)
        except OverflowError:
            return pack(code, math.copysign(math.inf, value))
    require_x87()
    sign = 0x8000 if math.copysign(1, value) < 0 else 0
    if not math.isfinite(value):
        return pack("<QH6x", (3 if math.isnan(value) else 2) << 62, sign | LONG_SPECIAL)
    fraction, exponent = math.frexp(abs(value))
    return pack("<QH6x", int(math.ldexp(fraction, 64)), sign | (exponent + LONG_BIAS if value else 0))


def decode_real(code: str, data: bytes) -> float:
    if code != "g":
        value: float = unpack(code, data)[0]
        return value
    require_x87()
    mantissa, top = unpack("<QH6x", data)
    try:
        value = math.ldexp(mantissa, (top & LONG_SPECIAL) - LONG_BIAS - 64)
    except OverflowError:
        value = math.nan if top & LONG_SPECIAL == LONG_SPECIAL and mantissa != 1 << 63 else math.inf
    return -value if top > LONG_SPECIAL else value


def require_x87() -> None:
    if not sys.implementation._multiarch.startswith("x86_64"):
        raise NotImplementedError("ctypes supports long double only on x86-64")


def encode_pointer(code: str, value: object) -> tuple[bytes, object]:
    if code == "O":
        return word(id(value)), value
    if value is None:
        return NULL, None
    if isinstance(value, int):
        return word(value), None
    if code == "Z" and isinstance(value, str):
        value = bytearray(value.encode(WIDE, "surrogatepass") + bytes(4))
    elif code == "P":
        raise TypeError(f"'{type(value).__name__}' object cannot be interpreted as ctypes.c_void_p")
    elif code == "Z" or not isinstance(value, bytes):
        kind = "bytes" if code == "z" else "unicode string"
        raise TypeError(f"{kind} or integer address expected instead of {type(value).__name__} instance")
    return word(ffi.buffer_address(value)), value


def encode(code: str, value: Any) -> tuple[bytes, object]:
    """A value's bytes, and the object that they point into, if any."""
    if code in INTEGERS:
        size = SIZES[code]
        return (index(value) & (1 << size * 8) - 1).to_bytes(size, sys.byteorder), None
    if code in POINTERS:
        return encode_pointer(code, value)
    if code in "fdg":
        return encode_real(code, value), None
    if code in "FDG":
        if isinstance(value, str):
            raise TypeError("must be real number, not str")
        value = complex(value)
        return encode_real(code.lower(), value.real) + encode_real(code.lower(), value.imag), None
    if code in "?v":
        return pack("?", value) if code == "?" else pack("h", -bool(value)), None
    if code == "u":
        if not isinstance(value, str) or len(value) != 1:
            found = (
                f"a string of length {len(value)}" if isinstance(value, str) else f"instance of {type(value).__name__}"
            )
            raise TypeError(f"a unicode character expected, not {found}")
        return pack("I", ord(value)), None
    if isinstance(value, (bytes, bytearray)) and len(value) == 1:
        return bytes(value), None
    if isinstance(value, int) and 0 <= value < 256:
        return bytes([value]), None
    raise TypeError(f"one character bytes, bytearray, or an integer in range(256) expected, not {type(value).__name__}")


def decode(code: str, data: bytes) -> Any:
    if code in INTEGERS or code in "c?":
        return unpack(code, data)[0]
    if code in "fdg":
        return decode_real(code, data)
    if code in "FDG":
        half = len(data) // 2
        return complex(decode_real(code.lower(), data[:half]), decode_real(code.lower(), data[half:]))
    number = int.from_bytes(data, sys.byteorder)
    if code in "uv":
        return chr(number) if code == "u" else bool(number)
    if code == "O":
        return ffi.object_at(number)
    if not number or code == "P":
        return number or None
    return string_at(number) if code == "z" else wstring_at(number)


def pointer_argument(code: str, value: object) -> object:
    """What to pass for a `void *`, `char *` or `wchar_t *`; `NotImplemented` if the value does not fit."""
    if value is None:
        return None
    for kind, passing in ((int, "P"), (bytes, "z"), (str, "Z")):
        if isinstance(value, kind) and code in ("P", passing):
            return Argument(passing, *encode_pointer(passing, value))
    if code == "P":
        if isinstance(value, CData):
            fits = type(value)._b_layout_.code in ("P", "z", "Z") or value._b_is_function_
            return value if fits or isinstance(value, (Array, Pointer)) else NotImplemented
        return value if isinstance(value, Argument) and value.passing == "P" else NotImplemented
    if isinstance(value, (Array, Pointer)):
        item: CType | type[CData] = value._type_
    elif isinstance(value, Argument) and isinstance(value._obj, CData):
        item = type(value._obj)
    else:
        return NotImplemented
    return value if item._b_layout_.code == ("c" if code == "z" else "u") else NotImplemented


@public("PyCSimpleType")
class SimpleType(CType):
    _b_swapped_ = False

    def _b_define_(cls) -> None:
        if not hasattr(cls, "_type_"):
            raise AttributeError("class must define a '_type_' attribute")
        code = cls._type_
        if not isinstance(code, str):
            raise TypeError("class must define a '_type_' string attribute")
        if len(code) != 1:
            raise ValueError("class must define a '_type_' attribute which must be a string of length 1")
        if code not in SIZES:
            raise AttributeError(f"class must define a '_type_' attribute which is one of '{''.join(SIZES)}'")
        size, order = SIZES[code], "<>"[(sys.byteorder == "big") != cls._b_swapped_]
        format = order + {"l": "q", "L": "Q"}.get(code, code)
        cls._b_layout_ = Layout(size, size // 2 if code in "FDG" else size, format, code=code)
        if type(cls) is SimpleType and code in INTEGERS + "fd" and not cls._b_swapped_:
            members = {"_type_": code, "_b_swapped_": True, "__module__": cls.__module__}
            native, other = ("le", "be") if sys.byteorder == "little" else ("be", "le")
            swapped = SimpleType(f"{cls.__name__}_{other}", (SimpleCData,), members)
            for each in (cls, swapped):
                setattr(each, f"__ctype_{native}__", cls)
                setattr(each, f"__ctype_{other}__", swapped)

    def from_param(cls, value: object) -> object:
        if isinstance(value, cls):
            return value
        code = cls._b_layout_.code
        if code in "PzZ":
            argument = pointer_argument(code, value)
            if argument is not NotImplemented:
                return argument
        else:
            try:
                return Argument(code, *encode(code, value))
            except TypeError:
                pass
        if hasattr(value, "_as_parameter_"):
            return cls.from_param(value._as_parameter_)
        raise TypeError(f"'{type(value).__name__}' object cannot be interpreted as {cls.__module__}.{cls.__name__}")

    def _b_passing_(cls) -> str:
        return cls._b_layout_.code

    def _b_has_pointer_(cls) -> bool:
        return cls._b_layout_.code in POINTERS

    def _b_read_(cls, address: int) -> object:
        data = ffi.read(address, cls._b_layout_.size)
        return decode(cls._b_layout_.code, data[::-1] if cls._b_swapped_ else data)

    def _b_write_(cls, address: int, owner: CData, value: object) -> None:
        data, source = encode(cls._b_layout_.code, value)
        ffi.write(address, data[::-1] if cls._b_swapped_ else data)
        if source is not None:
            kept_by(owner)[address] = source

    def _b_load_(cls, address: int, owner: CData | None) -> object:
        return cls._b_read_(address) if cls.__base__ is SimpleCData else view(cls, address, owner)

    def _b_store_(cls, address: int, owner: CData, value: object) -> None:
        if isinstance(value, CData):
            super()._b_store_(address, owner, value)
        else:
            cls._b_write_(address, owner, value)


@public("_SimpleCData")
class SimpleCData(CData, metaclass=SimpleType):
    """The base of C scalar types."""

    __slots__ = ()
    __class_getitem__: classmethod[Any, ..., GenericAlias] = classmethod(GenericAlias)

    def __init__(self, *value: object) -> None:
        if len(value) > 1:
            raise TypeError(f"__init__ expected at most 1 argument, got {len(value)}")
        if value:
            type(self)._b_write_(self._b_address_, self, value[0])

    @property
    def value(self) -> object:
        return type(self)._b_read_(self._b_address_)

    @value.setter
    def value(self, value: object) -> None:
        type(self)._b_write_(self._b_address_, self, value)

    @value.deleter
    def value(self) -> None:
        raise TypeError("can't delete attribute")

    def __ctypes_from_outparam__(self) -> object:
        return self.value if type(self).__base__ is SimpleCData else self

    def __bool__(self) -> bool:
        return any(ffi.read(self._b_address_, self._b_size_))

    def __repr__(self) -> str:
        if type(self).__base__ is not SimpleCData:
            return f"<{type(self).__name__} object at {id(self):#x}>"
        return f"{type(self).__name__}({self.value!r})"
