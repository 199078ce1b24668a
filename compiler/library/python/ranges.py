"""Ranges and slices whose parts are known only at run time."""

import operator
from typing import Any

import numpy as np

from msc.compiler.frontend.reflection import make_range, make_slice
from msc.compiler.library.python.equality import is_among
from msc.compiler.library.python.marks import methods_of, replaces


@replaces(range)
def new_range(first: Any, stop: Any = None, step: Any = 1, /) -> Any:
    if stop is None:
        return make_range(0, operator.index(first), 1)
    if step == 0:
        raise ValueError("range() arg 3 must not be zero")
    return make_range(operator.index(first), operator.index(stop), operator.index(step))


@replaces(slice)
def new_slice(*parts: Any) -> Any:
    return make_slice(None, parts[0], None) if len(parts) == 1 else make_slice(*(*parts, None)[:3])


def _clamped(bound: Any, count: int, low: int) -> int:
    at = operator.index(bound)
    return max(at + count, low) if at < 0 else min(at, count + low)


def slice_range(key: slice, count: int) -> range:
    """The positions that `key` selects from `count` items."""
    step = 1 if key.step is None else operator.index(key.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    low = -1 if step < 0 else 0
    start = (count - 1 if step < 0 else 0) if key.start is None else _clamped(key.start, count, low)
    stop = (-1 if step < 0 else count) if key.stop is None else _clamped(key.stop, count, low)
    places: range = make_range(start, stop, step)
    return places


@methods_of(slice)
class SliceMethods:
    def indices(self: Any, count: int) -> tuple[int, int, int]:
        places = slice_range(self, count)
        return places.start, places.stop, places.step

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, slice):
            return NotImplemented
        return (self.start, self.stop, self.step) == (other.start, other.stop, other.step)

    def __ne__(self: Any, other: Any) -> Any:
        return not self == other


@methods_of(range)
class RangeMethods:
    def __bool__(self: Any) -> bool:
        return len(self) > 0

    def __getitem__(self: Any, key: Any) -> Any:
        if isinstance(key, slice):
            at = slice_range(key, len(self))
            return make_range(self.start + at.start * self.step, self.start + at.stop * self.step, at.step * self.step)
        i = operator.index(key)
        if not -len(self) <= i < len(self):
            raise IndexError("range object index out of range")
        return self.start + (i + len(self) if i < 0 else i) * self.step

    def __contains__(self: Any, value: Any) -> Any:
        if not isinstance(value, int | np.integer):
            return is_among(self, value)
        inside = self.start <= value < self.stop if self.step > 0 else self.stop < value <= self.start
        return bool(inside and (int(value) - self.start) % self.step == 0)

    def count(self: Any, value: Any, /) -> int:
        return int(value in self)

    def index(self: Any, value: Any, /) -> Any:
        if value not in self:
            raise ValueError(f"{value!r} is not in range")
        return (int(value) - self.start) // self.step

    def __eq__(self: Any, other: Any) -> Any:
        return essence(self) == essence(other) if isinstance(other, range) else NotImplemented

    def __ne__(self: Any, other: Any) -> Any:
        return essence(self) != essence(other) if isinstance(other, range) else NotImplemented


def essence(span: range) -> tuple[int, int, int]:
    """What equal ranges share."""
    return len(span), span.start * (len(span) > 0), span.step * (len(span) > 1)
