"""Between text and bytes: codecs, hexadecimal and translation tables. A `str` crosses the boundary as UTF-8."""

import codecs
import operator
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend.buffers import blank, code, set_code
from msc.compiler.frontend.reflection import is_known
from msc.compiler.library.python.marks import outlined, replaces


def _width(point: int) -> int:
    return 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)


@outlined
def encode(text: str) -> Any:
    size = 0
    for i in range(len(text)):
        size += _width(code(text, i))
    result, at = blank(bytes, size), 0
    for i in range(len(text)):
        point = code(text, i)
        width = _width(point)
        for k in range(width - 1, 0, -1):
            set_code(result, at + k, 0x80 | point & 0x3F)
            point >>= 6
        set_code(result, at, point if width == 1 else (0xF00 >> width) & 0xFF | point)
        at += width
    return result


@outlined
def decode(raw: bytes) -> Any:
    """For valid UTF-8."""
    size = 0
    for i in range(len(raw)):
        size += code(raw, i) & 0xC0 != 0x80
    result, at, point = blank(str, size), -1, 0
    for i in range(len(raw)):
        byte = code(raw, i)
        if byte & 0xC0 == 0x80:
            point = (point & 0xFFFFF) * 64 + (byte & 0x3F)
        else:
            point = byte if byte < 0x80 else byte & (0x1F if byte < 0xE0 else 0x0F if byte < 0xF0 else 0x07)
            at += 1
        set_code(result, at, point)
    return result


@msc.constexpr
def _codec(encoding: str, errors: str) -> tuple[str, int]:
    """Its name in messages, and for a codec of one byte to a character, how many it has."""
    known = {"utf-8": ("utf-8", 0), "ascii": ("ascii", 128), "iso8859-1": ("latin-1", 256)}
    if codecs.lookup(encoding).name not in known or errors not in ("strict", "ignore", "replace"):
        raise NotImplementedError("the codecs are UTF-8, ASCII and Latin-1, with errors strict, ignore or replace")
    return known[codecs.lookup(encoding).name]


def _failure(kind: Any, codec: str, what: str, at: int, reason: str) -> Any:
    """A compiled exception needs only its message."""
    return kind(f"'{codec}' codec can't {what} in position {at}: {reason}")


def _recoded(text: Any, cls: type) -> Any:
    result = blank(cls, len(text))
    for at in range(len(text)):
        set_code(result, at, code(text, at))
    return result


def _is_encodable(point: int, limit: int) -> bool:
    return point < limit if limit else point >> 11 != 0x1B


@outlined
def _require_encodable(text: str, codec: str, limit: int) -> None:
    for at in range(len(text)):
        if not _is_encodable(code(text, at), limit):
            reason = f"ordinal not in range({limit})" if limit else "surrogates not allowed"
            raise _failure(UnicodeEncodeError, codec, "encode a character", at, reason)


def to_utf8(text: str) -> Any:
    """Lets surrogates pass."""
    return text.encode() if is_known(text) else encode(text)


@replaces(str.encode)
def checked_encode(text: str, encoding: str = "utf-8", errors: str = "strict") -> Any:
    codec, limit = _codec(encoding, errors)
    if errors != "strict":
        text = "".join([c if _is_encodable(ord(c), limit) else "?" * (errors == "replace") for c in text])
    _require_encodable(text, codec, limit)
    return _recoded(text, bytes) if limit else encode(text)


def _sequence_at(raw: bytes, at: int, limit: int) -> tuple[int, bool]:
    """How many bytes belong to the character that starts here, and whether that is all of it."""
    first = code(raw, at)
    if limit or not 0xC2 <= first <= 0xF4:
        return 1, first < (limit or 0x80)
    wanted = 2 + (first >= 0xE0) + (first >= 0xF0)
    low = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
    high, count = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF, 1
    while count < wanted and at + count < len(raw) and low <= code(raw, at + count) <= high:
        low, high, count = 0x80, 0xBF, count + 1
    return count, count == wanted


@replaces(bytes.decode)
def checked_decode(raw: bytes, encoding: str = "utf-8", errors: str = "strict") -> Any:
    codec, limit = _codec(encoding, errors)
    parts, start, at = [], 0, 0
    while at < len(raw) and limit != 256:
        count, is_whole = _sequence_at(raw, at, limit)
        if not is_whole:
            if errors == "strict":
                raise _failure(UnicodeDecodeError, codec, "decode a byte", at, "invalid data")
            parts.append(raw[start:at])
            start = at + count
        at += count
    if errors != "strict" and limit != 256:
        raw = ("\N{REPLACEMENT CHARACTER}".encode() * (errors == "replace")).join([*parts, raw[start:]])
    return _recoded(raw, str) if limit == 256 else decode(raw)


@replaces(bytes)
def make_bytes(source: Any = b"", *codec: Any, **options: Any) -> Any:
    if isinstance(source, str):
        if not codec and not options:
            raise TypeError("string argument without an encoding")
        return source.encode(*codec, **options)
    if isinstance(source, bytes):
        return source
    if isinstance(source, int | np.integer):
        if source < 0:
            raise ValueError("negative count")
        return b"\0" * source
    if isinstance(source, np.ndarray) and source.itemsize != 1:
        source = np.ascontiguousarray(source).view(np.uint8)
    numbers = source.astype(np.uint8).ravel() if isinstance(source, np.ndarray) else list(source)
    result = blank(bytes, len(numbers))
    for at, number in enumerate(numbers):
        if not 0 <= number < 256:
            raise ValueError("bytes must be in range(0, 256)")
        set_code(result, at, operator.index(number))
    return result


@replaces(bytes.hex)
def to_hex(raw: bytes, sep: Any = "", bytes_per_sep: int = 1) -> str:
    gap, size = sep.decode() if isinstance(sep, bytes) else sep, abs(bytes_per_sep) or len(raw)
    origin = len(raw) if bytes_per_sep > 0 else 0
    return "".join([f"{gap if at and (origin - at) % size == 0 else ''}{byte:02x}" for at, byte in enumerate(raw)])


@replaces(vars(bytes)["fromhex"])
def from_hex(_: Any, text: str, /) -> bytes:
    pairs = [word[at : at + 2] for word in text.encode().split() for at in range(0, len(word), 2)]
    if any(len(pair) != 2 or pair.strip(b"0123456789abcdefABCDEF") for pair in pairs):
        raise ValueError("non-hexadecimal number found in fromhex() arg")
    return bytes([int(pair.decode(), 16) for pair in pairs])


@replaces(str.maketrans)
def translation_table(old: Any, new: Any = None, dropped: str = "", /) -> Any:
    if new is None:
        return {ord(key) if isinstance(key, str) else key: value for key, value in old.items()}
    if len(old) != len(new):
        raise ValueError("the first two maketrans arguments must have equal length")
    return {ord(a): ord(b) for a, b in zip(old, new)} | {ord(character): None for character in dropped}


@replaces(str.translate)
def translate(text: str, table: Any, /) -> str:
    if not isinstance(table, dict):
        raise NotImplementedError("translate() needs a dict, such as one from str.maketrans")
    found = (table[point] if point in table or hasattr(table, "__missing__") else point for point in map(ord, text))
    return "".join(["" if new is None else new if isinstance(new, str) else chr(new) for new in found])


@replaces(bytes.maketrans)
def byte_table(old: bytes, new: bytes, /) -> bytes:
    if len(old) != len(new):
        raise ValueError("maketrans arguments must have same length")
    return bytes([new[at] if (at := old.rfind(byte)) >= 0 else byte for byte in range(256)])


@replaces(bytes.translate)
def translate_bytes(raw: bytes, table: Any, /, delete: bytes = b"") -> bytes:
    if table is not None and len(table) != 256:
        raise ValueError("translation table must be 256 characters long")
    return bytes([byte if table is None else table[byte] for byte in raw if byte not in delete])
