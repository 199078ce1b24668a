"""The methods of `str` and `bytes` that search, cut and join."""

import operator
from typing import Any

from msc.compiler.frontend.buffers import appended, blank, code, concatenate, copy_codes, set_code, substring
from msc.compiler.frontend.reflection import is_known
from msc.compiler.frontend.shortcuts import is_spelled
from msc.compiler.frontend.storage import is_static
from msc.compiler.library.python.characters import has
from msc.compiler.library.python.marks import methods_of, outlined
from msc.compiler.library.python.ranges import slice_range
from msc.compiler.library.python.sequences import position

_SHORT = 12
_OUT_OF_RANGE = ("index out of range", "string index out of range")


def _class(text: Any) -> type:
    return str if isinstance(text, str) else bytes


def _like(text: Any, plain: str) -> Any:
    return plain if isinstance(text, str) else plain.encode()


def _require_like(text: Any, other: Any) -> None:
    if not isinstance(other, _class(text)):
        raise TypeError(f"must be {_class(text).__name__}, not {type(other).__name__}")


def _frozen(value: Any) -> Any:
    return bytes(value) if isinstance(value, bytearray) else value


def _joinable(text: Any, part: Any) -> Any:
    if not isinstance(part := _frozen(part), _class(text)):
        raise TypeError(f"sequence item: expected {_class(text).__name__} instance, {type(part).__name__} found")
    return part


def item_at(text: Any, at: int) -> Any:
    return substring(text, at, at + 1) if isinstance(text, str) else code(text, at)


def _occurs_at(text: Any, part: Any, at: int) -> bool:
    for i in range(len(part)):  # noqa: SIM110
        if code(text, at + i) != code(part, i):
            return False
    return True


@outlined
def _equal(text: Any, other: Any) -> bool:
    return len(text) == len(other) and _occurs_at(text, other, 0)


@outlined
def _order(a: Any, b: Any) -> Any:
    for i in range(min(len(a), len(b))):
        if code(a, i) != code(b, i):
            return code(a, i) - code(b, i)
    return len(a) - len(b)


@outlined
def _search(text: Any, part: Any, start: int, stop: int, backwards: bool) -> int:
    last = stop - len(part)
    for i in range(last - start + 1):
        at = last - i if backwards else start + i
        if _occurs_at(text, part, at):
            return at
    return -1


def _window(text: Any, start: Any, end: Any) -> tuple[int, int]:
    """As a slice, except that a start past the end stays there."""
    span = slice_range(slice(start, end), len(text))
    return (span.start if start is None else max(span.start, operator.index(start))), span.stop


def _find(text: Any, part: Any, start: Any, end: Any, backwards: bool) -> int:
    if isinstance(text, bytes) and not isinstance(part, bytes):
        part = bytes(part if isinstance(part, bytearray) else [part])
    _require_like(text, part)
    low, high = _window(text, start, end)
    return _search(text, part, low, high, backwards)


def _found(text: Any, at: int) -> int:
    if at < 0:
        raise ValueError(f"{'substring' if isinstance(text, str) else 'subsection'} not found")
    return at


def _padding(text: Any, fill: Any, width: int) -> Any:
    fill = _like(text, " ") if fill is None else fill
    _require_like(text, fill)
    if len(fill) != 1:
        raise TypeError("The fill character must be exactly one character long")
    return fill * (width - len(text))


def _is_stripped(text: Any, at: int, chars: Any) -> Any:
    if chars is None:
        return has("isspace", text, at)
    return any(code(chars, i) == code(text, at) for i in range(len(chars)))


@outlined
def _strip(text: Any, chars: Any, left: bool, right: bool) -> Any:
    start, stop = 0, len(text)
    while left and start < stop and _is_stripped(text, start, chars):
        start += 1
    while right and start < stop and _is_stripped(text, stop - 1, chars):
        stop -= 1
    return substring(text, start, stop)


def _stripped(text: Any, chars: Any, left: bool, right: bool) -> Any:
    if chars is not None:
        _require_like(text, chars)
    return _strip(text, chars, left, right)


@outlined
def _add_parts(parts: list[Any], text: Any, separator: Any, limit: int) -> None:
    start = 0
    while len(parts) != limit and (at := _search(text, separator, start, len(text), False)) >= 0:
        parts.append(substring(text, start, at))
        start = at + len(separator)
    parts.append(substring(text, start, len(text)))


@outlined
def _add_words(words: list[Any], text: Any, limit: int) -> None:
    start = -1
    for at in range(len(text)):
        if not has("isspace", text, at):
            if start < 0:
                start = at
                if len(words) == limit:
                    break
        elif start >= 0:
            words.append(substring(text, start, at))
            start = -1
    if start >= 0:
        words.append(substring(text, start, len(text)))


def _joined(gap: Any, parts: Any) -> Any:
    size = len(gap) * max(len(parts) - 1, 0)
    for part in parts:
        size += len(_joinable(gap, part))
    result, at = blank(_class(gap), size), 0
    for i, part in enumerate(parts):
        at = copy_codes(result, copy_codes(result, at, gap) if i > 0 else at, _joinable(gap, part))
    return result


@outlined
def _joined_from_heap(gap: Any, parts: Any) -> Any:
    return _joined(gap, parts)


@outlined
def _replaced(text: Any, old: Any, new: Any, limit: int) -> Any:
    """An empty `old` occurs before each character, and at the end."""
    count = text.count(old) if limit < 0 else min(text.count(old), limit)
    result = blank(_class(text), len(text) + count * (len(new) - len(old)))
    at = out = 0
    while at < len(text) or count:
        if found := count > 0 and _occurs_at(text, old, at):
            at, out, count = at + len(old), copy_codes(result, out, new), count - 1
        if at < len(text) and not (found and old):
            set_code(result, out, code(text, at))
            at, out = at + 1, out + 1
    return result


@outlined
def _cut(text: Any, start: int, stop: int) -> Any:
    return substring(text, 0, start), substring(text, start, stop), substring(text, stop, len(text))


def _has_affix(text: Any, affixes: Any, start: Any, end: Any, at_end: bool) -> bool:
    low, high = _window(text, start, end)
    for affix in affixes if isinstance(affixes, tuple) else (affixes,):
        _require_like(text, affix)
        if len(affix) <= high - low and _occurs_at(text, affix, high - len(affix) if at_end else low):
            return True
    return False


@outlined
def repeated(text: Any, times: int) -> Any:
    result, at = blank(_class(text), len(text) * max(times, 0)), 0
    for _ in range(times):
        at = copy_codes(result, at, text)
    return result


@methods_of(str, bytes)
class TextMethods:
    def __getitem__(self: Any, key: Any) -> Any:
        if not isinstance(key, slice):
            return item_at(self, position(key, len(self), _OUT_OF_RANGE[isinstance(self, str)]))
        span = slice_range(key, len(self))
        if key.step is None:
            return substring(self, span.start, max(span.start, span.stop))
        result = blank(_class(self), len(span))
        for at, source in enumerate(span):
            set_code(result, at, code(self, source))
        return result

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, _class(self)):
            return NotImplemented
        text, word = (other, self) if is_known(self) else (self, other)
        return is_spelled(text, word) if is_known(word) and len(word) <= _SHORT else _equal(text, word)

    def __ne__(self: Any, other: Any) -> Any:
        return not self == other if isinstance(other, _class(self)) else NotImplemented

    def __lt__(self: Any, other: Any) -> Any:
        return _order(self, other) < 0 if isinstance(other, _class(self)) else NotImplemented

    def __le__(self: Any, other: Any) -> Any:
        return _order(self, other) <= 0 if isinstance(other, _class(self)) else NotImplemented

    def __gt__(self: Any, other: Any) -> Any:
        return _order(self, other) > 0 if isinstance(other, _class(self)) else NotImplemented

    def __ge__(self: Any, other: Any) -> Any:
        return _order(self, other) >= 0 if isinstance(other, _class(self)) else NotImplemented

    def __add__(self: Any, other: Any) -> Any:
        other = _frozen(other)
        return appended(self, other) if isinstance(other, _class(self)) else NotImplemented

    def __mul__(self: Any, times: Any) -> Any:
        return repeated(self, operator.index(times))

    __rmul__ = __mul__

    def __contains__(self: Any, part: Any) -> bool:
        if isinstance(part, _class(self)):
            return _search(self, part, 0, len(self), False) >= 0
        return _find(self, part, None, None, False) >= 0

    def find(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        return _find(self, part, start, end, False)

    def rfind(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        return _find(self, part, start, end, True)

    def index(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        return _found(self, _find(self, part, start, end, False))

    def rindex(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        return _found(self, _find(self, part, start, end, True))

    def count(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        times, step = 0, 1 if isinstance(part, int) else max(len(part), 1)
        at = _window(self, start, end)[0]
        while (at := _find(self, part, at, end, False)) >= 0:
            times, at = times + 1, at + step
        return times

    def startswith(self: Any, prefix: Any, start: Any = None, end: Any = None, /) -> bool:
        return _has_affix(self, prefix, start, end, False)

    def endswith(self: Any, suffix: Any, start: Any = None, end: Any = None, /) -> bool:
        return _has_affix(self, suffix, start, end, True)

    def removeprefix(self: Any, prefix: Any, /) -> Any:
        return self[len(prefix) :] if self.startswith(prefix) else self

    def removesuffix(self: Any, suffix: Any, /) -> Any:
        return self[: len(self) - len(suffix)] if self.endswith(suffix) else self

    def strip(self: Any, chars: Any = None, /) -> Any:
        return _stripped(self, chars, True, True)

    def lstrip(self: Any, chars: Any = None, /) -> Any:
        return _stripped(self, chars, True, False)

    def rstrip(self: Any, chars: Any = None, /) -> Any:
        return _stripped(self, chars, False, True)

    def split(self: Any, sep: Any = None, maxsplit: int = -1) -> list[Any]:
        parts: list[Any] = []
        if sep is None:
            _add_words(parts, self, maxsplit)
            return parts
        _require_like(self, sep)
        if not sep:
            raise ValueError("empty separator")
        _add_parts(parts, self, sep, maxsplit)
        return parts

    def rsplit(self: Any, sep: Any = None, maxsplit: int = -1) -> list[Any]:
        return [part[::-1] for part in reversed(self[::-1].split(None if sep is None else sep[::-1], maxsplit))]

    def splitlines(self: Any, keepends: Any = False) -> list[Any]:
        breaks = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029" if isinstance(self, str) else b"\n\r"
        lines, start = [], 0
        for at in range(len(self)):
            if at >= start and _is_stripped(self, at, breaks):
                end = at + 1 + (code(self, at) == 13 and at + 1 < len(self) and code(self, at + 1) == 10)
                lines.append(substring(self, start, end if keepends else at))
                start = end
        if start < len(self):
            lines.append(substring(self, start, len(self)))
        return lines

    def partition(self: Any, sep: Any, /) -> Any:
        if not sep:
            raise ValueError("empty separator")
        at = self.find(sep)
        return _cut(self, len(self), len(self)) if at < 0 else _cut(self, at, at + len(sep))

    def rpartition(self: Any, sep: Any, /) -> Any:
        if not sep:
            raise ValueError("empty separator")
        at = self.rfind(sep)
        return _cut(self, 0, 0) if at < 0 else _cut(self, at, at + len(sep))

    def join(self: Any, items: Any, /) -> Any:
        parts = items if isinstance(items, list | tuple) else list(items)
        if is_known((self, parts)):
            return self.join(parts)
        return _joined(self, parts) if is_static(parts) else _joined_from_heap(self, parts)

    def replace(self: Any, old: Any, new: Any, /, count: int = -1) -> Any:
        _require_like(self, old)
        _require_like(self, new)
        return _replaced(self, old, new, count)

    def ljust(self: Any, width: int, fill: Any = None, /) -> Any:
        return self + _padding(self, fill, width)

    def rjust(self: Any, width: int, fill: Any = None, /) -> Any:
        return _padding(self, fill, width) + self

    def center(self: Any, width: int, fill: Any = None, /) -> Any:
        spare = max(width - len(self), 0)
        return self.rjust(len(self) + spare // 2 + (spare & width & 1), fill).ljust(width, fill)

    def zfill(self: Any, width: int, /) -> Any:
        signed = int(self.startswith((_like(self, "+"), _like(self, "-"))))
        return concatenate(self[:signed], _like(self, "0") * (width - len(self)), self[signed:])

    def expandtabs(self: Any, tabsize: int = 8) -> Any:
        first, *pieces = self.split(_like(self, "\t"))
        for piece in pieces:
            column = len(first) - 1 - max(first.rfind(_like(self, "\n")), first.rfind(_like(self, "\r")))
            first += _like(self, " ") * (tabsize - column % tabsize if tabsize > 0 else 0) + piece
        return first
