"""Between text and bytes: UTF-8, in which a `str` crosses the boundary, and hexadecimal."""

from typing import Any

from msc.compiler.frontend.buffers import blank, code, set_code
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


def _is_ascii_codec(encoding: str, errors: str) -> bool:
    name = encoding.lower().replace("-", "").replace("_", "")
    if errors != "strict" or name not in ("utf8", "ascii"):
        raise NotImplementedError("only the UTF-8 and ASCII codecs are supported, with strict errors")
    return name == "ascii"


@replaces(str.encode)
def checked_encode(text: str, encoding: str = "utf-8", errors: str = "strict") -> Any:
    if _is_ascii_codec(encoding, errors) and not text.isascii():
        kind: Any = UnicodeEncodeError
        raise kind("'ascii' codec can't encode a character")
    return encode(text)


def _undecodable(codec: str) -> Any:
    kind: Any = UnicodeDecodeError  # a compiled exception needs only its message
    return kind(f"'{codec}' codec can't decode these bytes")


@replaces(bytes.decode)
def checked_decode(raw: bytes, encoding: str = "utf-8", errors: str = "strict") -> Any:
    if _is_ascii_codec(encoding, errors) and not raw.isascii():
        raise _undecodable("ascii")
    starts_well = len(raw) == 0 or code(raw, 0) & 0xC0 != 0x80
    if starts_well:
        text = decode(raw)
        if all(code(text, i) <= 0x10FFFF and code(text, i) >> 11 != 0x1B for i in range(len(text))):  # noqa: SIM102
            if encode(text) == raw:
                return text
    raise _undecodable("utf-8")


@replaces(bytes)
def make_bytes(source: Any = b"", *codec: Any) -> Any:
    if isinstance(source, str):
        return source.encode(*codec)
    if isinstance(source, bytes):
        return source
    if hasattr(source, "__array_interface__"):
        raise NotImplementedError("bytes() of an array is not supported: use bytes(array.tolist())")
    numbers = [0] * source if isinstance(source, int) else list(source)
    result = blank(bytes, len(numbers))
    for at, number in enumerate(numbers):
        if not 0 <= number < 256:
            raise ValueError("bytes must be in range(0, 256)")
        set_code(result, at, number)
    return result


@replaces(bytes.hex)
def to_hex(raw: bytes, sep: str = "") -> str:
    return sep.join([f"{byte:02x}" for byte in raw])


@replaces(vars(bytes)["fromhex"])
def from_hex(_: Any, text: str, /) -> bytes:
    pairs = [word[at : at + 2] for word in text.encode().split() for at in range(0, len(word), 2)]
    if any(len(pair) != 2 or pair.strip(b"0123456789abcdefABCDEF") for pair in pairs):
        raise ValueError("non-hexadecimal number found in fromhex() arg")
    return bytes([int(pair.decode(), 16) for pair in pairs])
