"""Structures and unions. The library's `ctypes._layout` places their fields."""

import sys
from operator import index

import _krait_ffi as ffi

from ._data import ArrayType, CData, CType, Layout, Passing, get_text, layout_of, public, set_text, settled, view
from ._simple import INTEGERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal


class CField:
    """A field of a structure or union."""

    __module__ = "ctypes"

    def __init__(
        self,
        *,
        name: str,
        type: CType,
        byte_size: int,
        byte_offset: int,
        index: int,
        _internal_use: bool,
        bit_size: int | None = None,
        bit_offset: int | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError("first item in _fields_ tuple must be a string")
        if layout_of(type) is None:
            raise TypeError(f"type of field {name!r} must be a C type")
        code = settled(type).code
        self.is_bitfield, self.is_anonymous = bit_size is not None, False
        if self.is_bitfield and not (code and code in INTEGERS + "?"):
            raise TypeError(f"bit fields not allowed for type {type.__name__}")
        self.name, self.type, self.byte_size, self.byte_offset, self._index = name, type, byte_size, byte_offset, index
        self.bit_size, self.bit_offset = bit_size or byte_size * 8, bit_offset or 0
        self._is_text = isinstance(type, ArrayType) and type._type_._b_layout_.code in ("c", "u")

    @property
    def offset(self) -> int:
        return self.byte_offset

    @property
    def size(self) -> int:
        return self.bit_size << 16 | self.bit_offset if self.is_bitfield else self.byte_size

    def _moved(self, distance: int) -> CField:
        field = object.__new__(CField)
        field.__dict__.update(self.__dict__, byte_offset=self.byte_offset + distance)
        return field

    def _locate(self, record: CData) -> int:
        if not isinstance(record, CData):
            raise TypeError("not a ctype instance")
        return record._b_address_ + self.byte_offset

    def _unit(self, address: int) -> tuple[int, Literal["little", "big"]]:
        """The whole integer that holds a bit field, and its byte order."""
        order: Literal["little", "big"] = "big" if self.type._b_layout_.format[0] == ">" else "little"
        return int.from_bytes(ffi.read(address, self.byte_size), order), order

    def __get__(self, record: CData | None, owner: type | None = None) -> object:
        if record is None:
            return self
        address = self._locate(record)
        if self._is_text:
            return get_text(view(self.type, address))  # type: ignore[arg-type]
        if not self.is_bitfield:
            return self.type._b_load_(address, record)
        code, span = self.type._b_layout_.code, 1 << self.bit_size
        bits = (self._unit(address)[0] >> self.bit_offset) % span
        if code == "?":
            return bool(bits)
        return bits - span if code.islower() and bits * 2 >= span else bits

    def __set__(self, record: CData, value: Any) -> None:
        address = self._locate(record)
        if self._is_text and not isinstance(value, CData):
            text = value.partition(b"\0")[0] if isinstance(value, bytes) else value
            set_text(view(self.type, address), text)  # type: ignore[arg-type]
        elif self.is_bitfield:
            value = value.value if isinstance(value, self.type) else value
            bits = bool(value) if self.type._b_layout_.code == "?" else index(value)
            (unit, order), mask = self._unit(address), (1 << self.bit_size) - 1 << self.bit_offset
            ffi.write(address, (unit & ~mask | bits << self.bit_offset & mask).to_bytes(self.byte_size, order))
        else:
            self.type._b_store_(address, record, value)

    def __delete__(self, record: CData) -> None:
        raise TypeError("can't delete attribute")

    def __repr__(self) -> str:
        bits = f"bit_size={self.bit_size}, bit_offset={self.bit_offset}"
        extent = bits if self.is_bitfield else f"size={self.byte_size}"
        return f"<ctypes.CField {self.name!r} type={self.type.__name__}, ofs={self.byte_offset}, {extent}>"


def members(cls: CType) -> tuple[Passing, ...]:
    return members(cls._type_) * cls._length_ if isinstance(cls, ArrayType) else (cls._b_passing_(),)


class RecordType(CType):
    __base__: RecordType  # type: ignore[misc]
    _b_fields_: tuple[CField, ...]

    def _b_define_(cls) -> None:
        if "_abstract_" in cls.__dict__:
            return
        base = layout_of(cls.__base__)
        if base is None:
            cls._b_layout_ = Layout(0, 0, "B")
        else:
            cls._b_layout_ = Layout(settled(cls.__base__).size, base.align, base.format)
        if "_fields_" in cls.__dict__:
            cls._fields_ = cls.__dict__["_fields_"]

    def __setattr__(cls, name: str, value: object) -> None:
        if name == "_fields_":
            cls._b_place_(value)
        super().__setattr__(name, value)

    def _b_place_(cls, fields: object) -> None:
        from ctypes._layout import get_layout

        if cls._b_layout_ is None:
            raise TypeError("ctypes state is not initialized")
        if cls._b_layout_.final:
            raise AttributeError("_fields_ is final")
        base = cls.__base__ if layout_of(cls.__base__) else None
        placed = get_layout(cls, fields, is_struct=isinstance(cls, StructureType), base=base)
        if cls._b_layout_.final:
            raise AttributeError("Structure or union cannot contain itself")
        if placed.size > sys.maxsize:
            raise OverflowError("structure or union is too large")
        cls._b_layout_ = Layout(placed.size, placed.align, placed.format_spec)
        cls._b_layout_.final = True
        cls._b_fields_ = (*cls._b_fields_, *placed.fields)
        for field in placed.fields:
            setattr(cls, field.name, field)
        for name in getattr(cls, "_anonymous_", ()):
            field = getattr(cls, name)
            if not isinstance(field, CField):
                raise AttributeError(f"'{name}' is specified in _anonymous_ but not in _fields_")  # noqa: TRY004
            field.is_anonymous = True
            cls._b_adopt_(field)

    def _b_adopt_(cls, anonymous: CField) -> None:
        for inner in anonymous.type._b_fields_:  # type: ignore[attr-defined]
            field = inner._moved(anonymous.byte_offset)
            if field.is_anonymous:
                cls._b_adopt_(field)
            else:
                setattr(cls, field.name, field)

    def _b_has_pointer_(cls) -> bool:
        return any(field.type._b_has_pointer_() for field in cls._b_fields_)

    def _b_passing_(cls) -> Passing:
        unusual = getattr(cls, "_pack_", 0) or getattr(cls, "_align_", 0) or isinstance(cls, UnionType)
        if unusual or any(field.is_bitfield for field in cls._b_fields_):
            raise NotImplementedError("unions, bit fields and packed or aligned structures cannot be passed by value")
        base = cls.__base__
        inherited = base._b_fields_
        if len(inherited) == len(cls._b_fields_) and inherited:
            return base._b_passing_()
        own = tuple(member for field in cls._b_fields_[len(inherited) :] for member in members(field.type))
        return (base._b_passing_(), *own) if inherited else own


@public("PyCStructType")
class StructureType(RecordType):
    pass


@public("UnionType")
class UnionType(RecordType):
    pass


def initialize(self: Structure | Union, /, *values: object, **named: object) -> None:
    if len(values) > len(self._b_fields_):
        raise TypeError("too many initializers")
    for field, value in zip(self._b_fields_, values):
        if field.name in named:
            raise TypeError(f"duplicate values for field {field.name!r}")
        setattr(self, field.name, value)
    for name, value in named.items():
        setattr(self, name, value)


@public("Structure")
class Structure(CData, metaclass=StructureType):
    """The base of C structure types."""

    __slots__ = ()
    _b_fields_: tuple[CField, ...] = ()
    __init__ = initialize


@public("Union")
class Union(CData, metaclass=UnionType):
    """The base of C union types."""

    __slots__ = ()
    _b_fields_: tuple[CField, ...] = ()
    __init__ = initialize
