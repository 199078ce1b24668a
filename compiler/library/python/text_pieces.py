"""The methods of `str` and `bytes` that strip, split, join and pad."""

from typing import Any

from msc.compiler.frontend.buffers import blank, code, concatenate, copy_codes, set_code, substring
from msc.compiler.frontend.reflection import is_known
from msc.compiler.frontend.storage import is_static
from msc.compiler.library.python.characters import has
from msc.compiler.library.python.marks import methods_of, outlined
from msc.compiler.library.python.text import class_of, frozen, occurs_at, require_like, search


def _like(text: Any, plain: str) -> Any:
    return plain if isinstance(text, str) else plain.encode()


def _joinable(text: Any, part: Any) -> Any:
    if not isinstance(part := frozen(part), class_of(text)):
        raise TypeError(f"sequence item: expected {class_of(text).__name__} instance, {type(part).__name__} found")
    return part


def _padding(text: Any, fill: Any, width: int) -> Any:
    fill = _like(text, " ") if fill is None else fill
    require_like(text, fill)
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
        require_like(text, chars)
    return _strip(text, chars, left, right)


@outlined
def _add_parts(parts: list[Any], text: Any, separator: Any, limit: int) -> None:
    start = 0
    while len(parts) != limit and (at := search(text, separator, start, len(text), False)) >= 0:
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
    result, at = blank(class_of(gap), size), 0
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
    result = blank(class_of(text), len(text) + count * (len(new) - len(old)))
    at = out = 0
    while at < len(text) or count:
        if found := count > 0 and occurs_at(text, old, at):
            at, out, count = at + len(old), copy_codes(result, out, new), count - 1
        if at < len(text) and not (found and old):
            set_code(result, out, code(text, at))
            at, out = at + 1, out + 1
    return result


@outlined
def _cut(text: Any, start: int, stop: int) -> Any:
    return substring(text, 0, start), substring(text, start, stop), substring(text, stop, len(text))


@methods_of(str, bytes)
class PieceMethods:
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
        require_like(self, sep)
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
        require_like(self, old)
        require_like(self, new)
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
