"""The methods of `str` and `bytes` that index, compare and search."""

import operator
from typing import Any

from msc.compiler.frontend.buffers import appended, blank, code, copy_codes, set_code, substring
from msc.compiler.frontend.reflection import is_known
from msc.compiler.frontend.shortcuts import is_spelled
from msc.compiler.library.python.marks import methods_of, outlined
from msc.compiler.library.python.ranges import slice_range
from msc.compiler.library.python.sequences import position

_SHORT = 12
_OUT_OF_RANGE = ("index out of range", "string index out of range")


def class_of(text: Any) -> type:
    return str if isinstance(text, str) else bytes


def require_like(text: Any, other: Any) -> None:
    if not isinstance(other, class_of(text)):
        raise TypeError(f"must be {class_of(text).__name__}, not {type(other).__name__}")


def frozen(value: Any) -> Any:
    return bytes(value) if isinstance(value, bytearray) else value


def item_at(text: Any, at: int) -> Any:
    return substring(text, at, at + 1) if isinstance(text, str) else code(text, at)


def occurs_at(text: Any, part: Any, at: int) -> bool:
    for i in range(len(part)):  # noqa: SIM110
        if code(text, at + i) != code(part, i):
            return False
    return True


@outlined
def _have_same_codes(text: Any, other: Any) -> bool:
    return len(text) == len(other) and occurs_at(text, other, 0)


def _equal(text: Any, word: Any) -> Any:
    return is_spelled(text, word) if is_known(word) and len(word) <= _SHORT else _have_same_codes(text, word)


@outlined
def _order(a: Any, b: Any) -> Any:
    for i in range(min(len(a), len(b))):
        if code(a, i) != code(b, i):
            return code(a, i) - code(b, i)
    return len(a) - len(b)


@outlined
def search(text: Any, part: Any, start: int, stop: int, backwards: bool) -> int:
    last = stop - len(part)
    for i in range(last - start + 1):
        at = last - i if backwards else start + i
        if occurs_at(text, part, at):
            return at
    return -1


def _window(text: Any, start: Any, end: Any) -> tuple[int, int]:
    """As a slice, except that a start past the end stays there."""
    span = slice_range(slice(start, end), len(text))
    return (span.start if start is None else max(span.start, operator.index(start))), span.stop


def _find(text: Any, part: Any, start: Any, end: Any, backwards: bool) -> int:
    if isinstance(text, bytes) and not isinstance(part, bytes):
        part = bytes(part if isinstance(part, bytearray) else [part])
    require_like(text, part)
    low, high = _window(text, start, end)
    return search(text, part, low, high, backwards)


def _found(text: Any, at: int) -> int:
    if at < 0:
        raise ValueError(f"{'substring' if isinstance(text, str) else 'subsection'} not found")
    return at


def _has_affix(text: Any, affixes: Any, start: Any, end: Any, at_end: bool) -> bool:
    low, high = _window(text, start, end)
    for affix in affixes if isinstance(affixes, tuple) else (affixes,):
        require_like(text, affix)
        if len(affix) <= high - low and occurs_at(text, affix, high - len(affix) if at_end else low):
            return True
    return False


@outlined
def repeated(text: Any, times: int) -> Any:
    result, at = blank(class_of(text), len(text) * max(times, 0)), 0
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
        result = blank(class_of(self), len(span))
        for at, source in enumerate(span):
            set_code(result, at, code(self, source))
        return result

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, class_of(self)):
            return NotImplemented
        return _equal(other, self) if is_known(self) else _equal(self, other)

    def __ne__(self: Any, other: Any) -> Any:
        return not self == other if isinstance(other, class_of(self)) else NotImplemented

    def __lt__(self: Any, other: Any) -> Any:
        return _order(self, other) < 0 if isinstance(other, class_of(self)) else NotImplemented

    def __le__(self: Any, other: Any) -> Any:
        return _order(self, other) <= 0 if isinstance(other, class_of(self)) else NotImplemented

    def __gt__(self: Any, other: Any) -> Any:
        return _order(self, other) > 0 if isinstance(other, class_of(self)) else NotImplemented

    def __ge__(self: Any, other: Any) -> Any:
        return _order(self, other) >= 0 if isinstance(other, class_of(self)) else NotImplemented

    def __add__(self: Any, other: Any) -> Any:
        other = frozen(other)
        return appended(self, other) if isinstance(other, class_of(self)) else NotImplemented

    def __mul__(self: Any, times: Any) -> Any:
        return repeated(self, operator.index(times))

    __rmul__ = __mul__

    def __contains__(self: Any, part: Any) -> bool:
        if isinstance(part, class_of(self)):
            return search(self, part, 0, len(self), False) >= 0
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
