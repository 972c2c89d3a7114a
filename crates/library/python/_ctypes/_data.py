"""What all C data shares, and arrays and pointers.

Each concrete type has a `Layout`. Its metaclass's `_b_load_` and `_b_store_` move values out of and into memory.
"""

import sys
from _weakref import ref
from collections.abc import Buffer, Callable
from operator import index
from types import GenericAlias

import _krait_ffi as ffi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

type Passing = str | tuple[Passing, ...]

WIDE = f"utf-32-{sys.byteorder[0]}e"
NULL = bytes(8)


class Layout:
    """A type's size, alignment and buffer format. `code` is a simple type's `_type_`."""

    def __init__(self, size: int, align: int, format: str, shape: tuple[int, ...] = (), code: str = "") -> None:
        self.size, self.align, self.format, self.shape, self.code = size, align, format, shape, code
        self.item_size = size
        self.final = False


class Argument:
    """A value that is ready to be passed to C, and the object that keeps it valid."""

    def __init__(self, passing: Passing, data: bytes, source: object = None) -> None:
        self.passing, self.data, self._obj = passing, data, source

    def __repr__(self) -> str:
        return f"<cparam '{self.passing}' ({int.from_bytes(self.data, sys.byteorder):#x})>"


def public[T: type](name: str) -> Callable[[T], T]:
    """Give a class the name that programs know it by."""

    def rename(cls: T) -> T:
        cls.__module__, cls.__name__, cls.__qualname__ = "_ctypes", name, name
        return cls

    return rename


def word(address: int) -> bytes:
    return (address & (1 << 64) - 1).to_bytes(8, sys.byteorder)


def read_word(address: int) -> int:
    return int.from_bytes(ffi.read(address, 8), sys.byteorder)


def string_at(address: int, size: int = -1) -> bytes:
    if size < -1:
        raise SystemError("Negative size passed to PyBytes_FromStringAndSize")
    return ffi.read(address, ffi.string_length(address, False) if size == -1 else size)


def wstring_at(address: int, size: int = -1) -> str:
    size = ffi.string_length(address, True) if size == -1 else size
    return ffi.read(address, size * 4).decode(WIDE, "surrogatepass")


def layout_of(cls: object) -> Layout | None:
    return cls._b_layout_ if isinstance(cls, CType) else None


def settled(cls: CType) -> Layout:
    """The layout of a type that is being used, which can then no longer change."""
    if cls._b_layout_ is None:
        raise TypeError("abstract class")
    cls._b_layout_.final = True
    return cls._b_layout_


def allocate(data: CData, size: int, align: int) -> None:
    storage = bytearray(max(size, 16) + align)
    start = ffi.buffer_address(storage)
    # Earlier storage stays, since views and pointers may still refer to it.
    data._b_storage_ = (storage, data._b_storage_)
    data._b_address_, data._b_size_ = start + -start % (align or 1), size


def blank(cls: CType) -> CData:
    layout = settled(cls)
    data: CData = ffi.Memory.__new__(cls)  # type: ignore[arg-type]
    allocate(data, layout.size, layout.align)
    return data


def view(cls: CType, address: int, base: CData | None = None) -> CData:
    data: CData = ffi.Memory.__new__(cls)  # type: ignore[arg-type]
    data._b_address_, data._b_size_, data._b_base_ = address, settled(cls).size, base
    return data


def kept_by(data: ffi.Memory) -> dict[object, object]:
    """The objects that the pointers in this data refer to, by each pointer's address."""
    while data._b_base_ is not None:
        data = data._b_base_
    if data._objects is None:
        data._objects = {}
    return data._objects


def restore(cls: type[CData], state: tuple[dict[str, object], bytes]) -> CData:
    data = cls.__new__(cls)
    data.__setstate__(*state)
    return data


ARRAY_TYPES: dict[tuple[int, int], ref[CType]] = {}


class CType(type):
    # An abstract type has `None` here. `layout_of` and `settled` allow for that.
    _b_layout_: Layout
    _b_define_: Callable[[], None]

    def __init__(cls, *args: object, **kwargs: object) -> None:
        super().__init__(*args, **kwargs)
        is_root = cls.__base__ is ffi.Memory or cls.__base__.__base__ is ffi.Memory  # type: ignore[union-attr]
        type.__setattr__(cls, "_b_layout_", None)
        if not is_root:
            cls._b_define_()

    @property
    def __pointer_type__(cls) -> CType:
        if "_b_pointer_type_" not in cls.__dict__:
            raise AttributeError(f"{cls!r} has no attribute '__pointer_type__'")
        pointer_type: CType = cls.__dict__["_b_pointer_type_"]
        return pointer_type

    @__pointer_type__.setter
    def __pointer_type__(cls, value: CType) -> None:
        cls._b_pointer_type_ = value

    @__pointer_type__.deleter
    def __pointer_type__(cls) -> None:
        del cls._b_pointer_type_

    def __mul__(cls, length: int) -> CType:
        length = index(length)
        if length < 0:
            raise ValueError(f"Array length must be >= 0, not {length}")
        key = (id(cls), length)
        array = ARRAY_TYPES[key]() if key in ARRAY_TYPES else None
        if array is None:
            module = sys._getframe(1).f_globals.get("__name__")
            members = {"_type_": cls, "_length_": length, "__module__": module}
            array = ArrayType(f"{cls.__name__}_Array_{length}", (Array,), members)
            ARRAY_TYPES[key] = ref(array, lambda _, forget=ARRAY_TYPES.pop: forget(key, None))  # type: ignore[misc]
        return array

    __rmul__ = __mul__

    def from_address(cls, address: int) -> CData:
        if not isinstance(address, int):
            raise TypeError("integer expected")
        sys.audit("ctypes.cdata", address)
        return view(cls, address & (1 << 64) - 1)

    def _b_window_(cls, source: memoryview, offset: int) -> memoryview:
        size = settled(cls).size
        if not source.c_contiguous:
            raise TypeError("underlying buffer is not C contiguous")
        if offset < 0:
            raise ValueError("offset cannot be negative")
        if size + offset > source.nbytes:
            raise ValueError(f"Buffer size too small ({source.nbytes} instead of at least {size + offset} bytes)")
        return source

    def from_buffer(cls, source: Buffer, offset: int = 0) -> CData:
        window = cls._b_window_(memoryview(source), offset)
        if window.readonly:
            raise TypeError("underlying buffer is not writable")
        data = view(cls, ffi.buffer_address(window) + offset)
        kept_by(data)["buffer"] = window
        return data

    def from_buffer_copy(cls, source: Buffer, offset: int = 0) -> CData:
        window, data = cls._b_window_(memoryview(source), offset), blank(cls)
        ffi.write(data._b_address_, ffi.read(ffi.buffer_address(window) + offset, data._b_size_))
        return data

    def in_dll(cls, library: Any, name: str) -> CData:
        sys.audit("ctypes.dlsym", library, name)
        try:
            return view(cls, ffi.dlsym(library._handle, name.encode()))
        except OSError as error:
            raise ValueError(*error.args) from None

    def from_param(cls, value: object) -> object:
        if isinstance(value, cls):
            return value
        if hasattr(value, "_as_parameter_"):
            return cls.from_param(value._as_parameter_)
        found = f"pointer to {type(value._obj).__name__}" if isinstance(value, Argument) else type(value).__name__
        raise TypeError(f"expected {cls.__name__} instance instead of {found}")

    def _b_passing_(cls) -> Passing:
        return "P"

    def _b_has_pointer_(cls) -> bool:
        return True

    def _b_load_(cls, address: int, owner: CData | None) -> object:
        return view(cls, address, owner)

    def _b_store_(cls, address: int, owner: CData, value: object) -> None:
        if isinstance(value, tuple):
            try:
                value = cls(*value)
            except Exception as error:
                raise RuntimeError(f"({cls.__name__}) {type(error).__name__}: {error}") from error
        if not isinstance(value, CData):
            raise TypeError(f"expected {cls.__name__} instance, got {type(value).__name__}")
        if not isinstance(value, cls):
            raise TypeError(f"incompatible types, {type(value).__name__} instance instead of {cls.__name__} instance")
        ffi.write(address, ffi.read(value._b_address_, cls._b_layout_.size))
        if cls._b_has_pointer_():
            kept_by(owner)[address] = kept_by(value)


@public("_CData")
class CData(ffi.Memory):
    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    _b_is_function_ = False
    _b_layout_: Layout

    def __new__(cls, /, *args: object, **kwargs: object) -> CData:  # noqa: PYI034
        return blank(cls)  # type: ignore[arg-type]

    @property
    def _b_needsfree_(self) -> int:
        return int(self._b_storage_ is not None)

    def _b_describe_(self) -> tuple[object, ...]:
        layout = type(self)._b_layout_
        return (layout.format, layout.item_size, *layout.shape)

    def _b_argument_(self) -> Argument:
        return Argument(type(self)._b_passing_(), bytes(memoryview(self)), self)  # type: ignore[attr-defined]

    def __ctypes_from_outparam__(self) -> object:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        if type(self)._b_has_pointer_():  # type: ignore[attr-defined]
            raise ValueError("ctypes objects containing pointers cannot be pickled")
        return restore, (type(self), (self.__dict__, ffi.read(self._b_address_, self._b_size_)))

    def __setstate__(self, attributes: dict[str, object], data: bytes) -> None:
        ffi.write(self._b_address_, data[: self._b_size_])
        self.__dict__.update(attributes)


def gather(item: CType, values: list[Any]) -> object:
    """A slice's values: bytes or a string if they are characters."""
    code = item._b_layout_.code
    if code not in ("c", "u"):
        return values
    return (b"" if code == "c" else "").join(value.value if isinstance(value, CData) else value for value in values)  # type: ignore[attr-defined]


def get_text(self: Array) -> bytes | str:
    data = ffi.read(self._b_address_, self._b_size_)
    if self._type_._b_layout_.code == "c":
        return data.partition(b"\0")[0]
    length = (memoryview(data).cast("I").tolist() + [0]).index(0)
    return data[: length * 4].decode(WIDE, "surrogatepass")


def set_text(self: Array, value: bytes | str) -> None:
    if self._type_._b_layout_.code == "c":
        if not isinstance(value, bytes):
            raise TypeError(f"bytes expected instead of {type(value).__name__} instance")
        data, end, kind = value, b"\0", "byte string"
    else:
        if not isinstance(value, str):
            raise TypeError(f"unicode string expected instead of {type(value).__name__} instance")
        data, end, kind = value.encode(WIDE, "surrogatepass"), bytes(4), "string"
    if len(data) > self._b_size_:
        raise ValueError(f"{kind} too long")
    ffi.write(self._b_address_, (data + end)[: self._b_size_])


def undeletable(self: CData) -> None:
    raise TypeError("can't delete attribute")


def get_raw(self: Array) -> bytes:
    return ffi.read(self._b_address_, self._b_size_)


def set_raw(self: Array, value: bytes) -> None:
    if memoryview(value).nbytes > self._b_size_:
        raise ValueError("byte string too long")
    ffi.write(self._b_address_, value)


@public("PyCArrayType")
class ArrayType(CType):
    _type_: CType
    _length_: int

    def _b_define_(cls) -> None:
        if not hasattr(cls, "_length_"):
            raise AttributeError("class must define a '_length_' attribute")
        if not isinstance(cls._length_, int):
            raise TypeError("The '_length_' attribute must be an integer")
        if cls._length_ < 0:
            raise ValueError("The '_length_' attribute must not be negative")
        if not hasattr(cls, "_type_"):
            raise AttributeError("class must define a '_type_' attribute")
        if layout_of(cls._type_) is None:
            raise TypeError("_type_ must have storage info")
        item = settled(cls._type_)
        if max(item.size, 1) * cls._length_ > sys.maxsize:
            raise OverflowError("array too large")
        cls._b_layout_ = Layout(item.size * cls._length_, item.align, item.format, (cls._length_, *item.shape))
        cls._b_layout_.item_size = item.item_size
        if item.code in ("c", "u") and "value" not in cls.__dict__:
            cls.value = property(get_text, set_text, undeletable)
        if item.code == "c" and "raw" not in cls.__dict__:
            cls.raw = property(get_raw, set_raw)

    def _b_has_pointer_(cls) -> bool:
        return cls._type_._b_has_pointer_()


@public("Array")
class Array(CData, metaclass=ArrayType):
    """The base of C array types."""

    _type_: CType
    _length_: int
    __slots__ = ()
    __class_getitem__: classmethod[Any, ..., GenericAlias] = classmethod(GenericAlias)

    def __init__(self, *values: object) -> None:
        for position, value in enumerate(values):
            self[position] = value

    def __len__(self) -> int:
        return self._length_

    def _b_locate_(self, key: int) -> int:
        position = index(key)
        if not -self._length_ <= position < self._length_:
            raise IndexError("invalid index")
        return self._b_address_ + position % self._length_ * self._type_._b_layout_.size

    def __getitem__(self, key: int | slice) -> object:
        item = self._type_
        if not isinstance(key, slice):
            return item._b_load_(self._b_locate_(key), self)
        positions = range(self._length_)[key]
        if item._b_layout_.code == "c" and positions.step == 1:
            return ffi.read(self._b_address_ + positions.start, len(positions))
        return gather(item, [item._b_load_(self._b_locate_(position), self) for position in positions])

    def __setitem__(self, key: int | slice, value: Any) -> None:
        if not isinstance(key, slice):
            self._type_._b_store_(self._b_locate_(key), self, value)
            return
        positions = range(self._length_)[key]
        if len(value) != len(positions):
            raise ValueError("Can only assign sequence of same size")
        for source, position in enumerate(positions):
            self._type_._b_store_(self._b_locate_(position), self, value[source])

    def __delitem__(self, key: int | slice) -> None:
        raise TypeError("Array does not support item deletion")

    def _b_argument_(self) -> Argument:
        return Argument("P", word(self._b_address_), self)


@public("PyCPointerType")
class PointerType(CType):
    def _b_define_(cls) -> None:
        cls._b_layout_ = Layout(8, 8, "B")
        if "_type_" in cls.__dict__:
            cls.set_type(cls._type_)

    def set_type(cls, target: CType) -> None:
        if not isinstance(target, type):
            raise TypeError("_type_ must be a type")
        if not isinstance(target, CType):
            raise TypeError(f"{target!r} must have storage info")
        cls._type_, layout = target, layout_of(target) or Layout(0, 0, "B")
        shape = f"({','.join(map(str, layout.shape))})" if layout.shape else ""
        cls._b_layout_.format = f"&{shape}{layout.format}"
        if not hasattr(target, "__pointer_type__"):
            target.__pointer_type__ = cls

    def from_param(cls, value: object) -> object:
        if value is None or isinstance(value, Argument) and isinstance(value._obj, cls._type_):
            return value
        if isinstance(value, cls._type_):
            return byref(value)
        if isinstance(value, (Array, Pointer)) and issubclass(value._type_, cls._type_):
            return value
        return super().from_param(value)

    def _b_store_(cls, address: int, owner: CData, value: object) -> None:
        if value is None:
            ffi.write(address, NULL)
        elif isinstance(value, Array) and value._type_ is cls._type_:
            ffi.write(address, word(value._b_address_))
            kept_by(owner)[address] = value
        else:
            super()._b_store_(address, owner, value)


@public("_Pointer")
class Pointer(CData, metaclass=PointerType):
    """The base of C pointer types."""

    _type_: CType
    __slots__ = ()
    __class_getitem__: classmethod[Any, ..., GenericAlias] = classmethod(GenericAlias)

    def __init__(self, *target: CData) -> None:
        if not hasattr(self, "_type_"):
            raise TypeError("Cannot create instance: has no _type_")
        if len(target) > 1:
            raise TypeError(f"POINTER expected at most 1 argument, got {len(target)}")
        if target:
            self.contents = target[0]

    def _b_locate_(self, key: int) -> int:
        start = read_word(self._b_address_)
        if not start:
            raise ValueError("NULL pointer access")
        return start + index(key) * settled(self._type_).size

    @property
    def contents(self) -> CData:
        return view(self._type_, self._b_locate_(0), self)

    @contents.setter
    def contents(self, target: CData) -> None:
        if not isinstance(target, self._type_):
            raise TypeError(f"expected {self._type_.__name__} instead of {type(target).__name__}")
        ffi.write(self._b_address_, word(target._b_address_))
        kept_by(self)[self._b_address_] = target

    contents = contents.deleter(undeletable)  # type: ignore[attr-defined]

    def __getitem__(self, key: int | slice) -> object:
        item = self._type_
        if not isinstance(key, slice):
            return item._b_load_(self._b_locate_(key), self)
        step = 1 if key.step is None else index(key.step)
        if step == 0:
            raise ValueError("slice step cannot be zero")
        if key.start is None and step < 0:
            raise ValueError("slice start is required for step < 0")
        if key.stop is None:
            raise ValueError("slice stop is required")
        positions = range(key.start or 0, key.stop, step)
        if item._b_layout_.code == "c" and step == 1 and positions:
            return ffi.read(self._b_locate_(positions.start), len(positions))
        return gather(item, [item._b_load_(self._b_locate_(position), self) for position in positions])

    def __setitem__(self, key: int, value: object) -> None:
        self._type_._b_store_(self._b_locate_(key), self, value)

    def __delitem__(self, key: int) -> None:
        raise TypeError("Pointer does not support item deletion")

    def __bool__(self) -> bool:
        return read_word(self._b_address_) != 0


def byref(data: CData, offset: int = 0, /) -> Argument:
    """Make a light pointer to C data, for use as an argument."""
    if not isinstance(data, CData):
        raise TypeError(f"byref() argument must be a ctypes instance, not '{type(data).__name__}'")
    return Argument("P", word(data._b_address_ + index(offset)), data)
