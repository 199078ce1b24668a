"""`struct`, with constant formats."""

import re
import struct
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import msc
from msc.compiler.library.python.marks import replaces

_FLOATS: dict[str, Any] = {"e": np.float16, "f": np.float32, "d": np.float64}
# The code, offset and size of one value, and its byte order.
Field = tuple[str, int, int, Any]


@msc.constexpr
def _struct_format(text: str) -> tuple[tuple[Field, ...], int]:
    """The fields, and the size of the whole."""
    mode, total = text[:1] if text[:1] in "@=<>!" else "", struct.calcsize(text)
    order = {"<": "little", ">": "big", "!": "big"}.get(mode, sys.byteorder)
    fields, before = list[Field](), mode
    for count, code in re.findall(r"(\d*)([a-zA-Z?])", text):
        if code in "pP":
            raise NotImplementedError(f"the struct code {code!r} is not supported")
        for item in [count + code] if code in "sx" else [code] * int(count or 1):
            before, size = before + item, struct.calcsize(mode + item)
            fields += [] if code == "x" else [(code, struct.calcsize(before) - size, size, order)]
    return tuple(fields), total


def _encoded(field: Field, value: Any) -> Any:
    code, _, size, order = field
    if code in "sc":
        if code == "c" and len(value) != 1:
            raise struct.error("char format requires a bytes object of length 1")
        return (b"" + value)[:size].ljust(size, b"\0")
    if code in _FLOATS:
        number = _FLOATS[code](float(value))
        if np.isinf(number) and not np.isinf(value):
            raise OverflowError(f"float too large to pack with {code} format")
        return bytes(np.full(1, number))[:: 1 if order == sys.byteorder else -1]
    if code != "?" and not isinstance(value, int | np.integer):
        raise struct.error("required argument is not an integer")
    whole = int(bool(value) if code == "?" else value)
    if (whole < 0 and code.isupper()) or whole >> min(8 * size - code.islower(), 63) != -(whole < 0):
        raise struct.error(f"'{code}' format requires a number that fits in {size} bytes")
    return whole.to_bytes(size, order, signed=code.islower())


def _decoded(field: Field, raw: bytes) -> Any:
    code, offset, size, order = field
    part = raw[offset : offset + size]
    if code in "sc":
        return part
    if code in _FLOATS:
        octets = np.array(list(part[:: 1 if order == sys.byteorder else -1]), np.uint8)
        return float(octets.view(_FLOATS[code])[0])
    whole = int.from_bytes(part, order, signed=code.islower())
    return bool(whole) if code == "?" else whole


def _values(fields: Any, raw: bytes) -> Any:
    """Recursion keeps each field a constant, and halving keeps it shallow."""
    if len(fields) <= 1:
        return tuple([_decoded(field, raw) for field in fields])
    return (*_values(fields[: len(fields) // 2], raw), *_values(fields[len(fields) // 2 :], raw))


def _appended(start: bytes, fields: Any, values: Any) -> Any:
    if len(fields) <= 1:
        return start.ljust(fields[0][1], b"\0") + _encoded(fields[0], values[0]) if fields else start
    half = len(fields) // 2
    return _appended(_appended(start, fields[:half], values[:half]), fields[half:], values[half:])


@replaces(struct.calcsize)
def size_of(format: str, /) -> int:
    return _struct_format(format)[1]


@replaces(struct.pack)
def pack(format: str, /, *values: Any) -> Any:
    fields, size = _struct_format(format)
    if len(values) != len(fields):
        raise struct.error(f"pack expected {len(fields)} items for packing (got {len(values)})")
    return _appended(b"", fields, values).ljust(size, b"\0")


@replaces(struct.unpack)
def unpack(format: str, buffer: Any, /) -> Any:
    if len(buffer) != size_of(format):
        raise struct.error(f"unpack requires a buffer of {size_of(format)} bytes")
    return _values(_struct_format(format)[0], bytes(buffer))


@replaces(struct.unpack_from)
def unpack_from(format: str, /, buffer: Any, offset: int = 0) -> Any:
    start = offset + len(buffer) if offset < 0 else offset
    if not 0 <= start <= len(buffer) - size_of(format):
        raise struct.error(f"unpack_from requires {size_of(format)} bytes at offset {offset}")
    return unpack(format, buffer[start : start + size_of(format)])


@replaces(struct.iter_unpack)
def unpack_each(format: str, buffer: Any, /) -> Iterator[Any]:
    if size_of(format) == 0 or len(buffer) % size_of(format):
        raise struct.error(f"iterative unpacking requires a buffer of a multiple of {size_of(format)} bytes")
    return (unpack_from(format, buffer, at) for at in range(0, len(buffer), size_of(format)))
