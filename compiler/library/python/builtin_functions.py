"""The builtins that reduce or print their arguments."""

import functools
import heapq
import io
import itertools
import math
import operator
import sys
from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.buffers import concatenate, extern
from msc.compiler.frontend.reflection import each_option
from msc.compiler.frontend.shortcuts import for_two_ints
from msc.compiler.library.python.combinatorics import odometer
from msc.compiler.library.python.encoding import to_utf8
from msc.compiler.library.python.generators import resumable
from msc.compiler.library.python.hashing import number_of
from msc.compiler.library.python.heaps import merged
from msc.compiler.library.python.iterators import require_all_ended
from msc.compiler.library.python.marks import Unsupported, replaces
from msc.compiler.library.python.streams import longest_rows

_EMPTY = "arg is an empty sequence" if sys.version_info < (3, 12) else "iterable argument is empty"


class _Absent:
    """Marks an argument that was left out, or that no item has been seen yet."""


@replaces(any)
def any_of(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@replaces(all)
def all_of(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


@replaces(sum)
def total(items: Any, /, start: Any = 0) -> Any:
    if isinstance(start, str | bytes):
        raise TypeError("sum() can't sum strings or bytes [use ''.join(seq) instead]")
    if sys.version_info >= (3, 12):
        return _compensated(items, start)
    for item in items:
        start = start + item
    return start


def _compensated(items: Any, total: Any) -> Any:
    """From Python 3.12 on, `sum` adds back what rounding has taken from Python's own floats."""
    lost = 0.0
    for item in items:
        lost += each_option(_rounding_error, total, item)
        total = total + item
    return each_option(_restored, total, lost)


def _rounding_error(a: Any, b: Any) -> float:
    if type(a) is float and type(b) is float:
        return (a - (a + b)) + b if abs(a) >= abs(b) else (b - (a + b)) + a
    return 0.0


def _restored(total: Any, lost: float) -> Any:
    if type(total) is float:
        return total + lost if lost and math.isfinite(lost) else total
    return total


@replaces(*[vars(math)[name] for name in vars(math).keys() & {"sumprod"}])  # new in Python 3.12
def sum_of_products(p: Any, q: Any, /) -> Any:
    return total(a * b for a, b in zip(p, q, strict=True))


def _extreme(name: str, beats: Any, args: Any, key: Any, default: Any) -> Any:
    if len(args) > 1 and default is not _Absent:
        raise TypeError(f"Cannot specify a default for {name}() with multiple positional arguments")
    if len(args) == 2 and key is None:
        return args[1] if beats(args[1], args[0]) else args[0]
    best: Any = _Absent
    score: Any = _Absent
    for item in args[0] if len(args) == 1 else args:
        own = item if key is None else key(item)
        if score is _Absent or beats(own, score):
            best, score = item, own
    if best is _Absent:
        if default is _Absent:
            raise ValueError(f"{name}() {_EMPTY}")
        return default
    return best


def largest(*args: Any, key: Any = None, default: Any = _Absent) -> Any:
    return _extreme("max", operator.gt, args, key, default)


def smallest(*args: Any, key: Any = None, default: Any = _Absent) -> Any:
    return _extreme("min", operator.lt, args, key, default)


EXTREMES = [replaces(max)(for_two_ints("maximum", largest)), replaces(min)(for_two_ints("minimum", smallest))]


@replaces(print)
def write(*values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: Any = False) -> None:
    gap = " " if sep is None else sep
    pieces = [piece for value in values for piece in (gap, str(value))]
    text = concatenate(*pieces[1:], "\n" if end is None else end)
    if file is None or file is sys.stdout:
        extern("print", to_utf8(text))
    else:
        file.write(text)


@replaces(io.TextIOWrapper.write)
def write_to_stream(stream: Any, text: str, /) -> int:
    if stream is not sys.stdout:
        raise NotImplementedError("of all files, only standard output can be written to: return the text instead")
    write(text, end="")
    return len(text)


@replaces(io.TextIOWrapper.flush)
def flush_stream(stream: Any, /) -> None:
    write_to_stream(stream, "")


@replaces(id)
def identity_of(value: Any, /) -> Any:
    return each_option(number_of, value)


def _transposed(rows: Any, strict: Any = False) -> Iterator[Any]:
    cursors = [resumable(row) for row in rows]
    while cursors:
        items: list[Any] = []
        for cursor in cursors:
            if not cursor.has_next():
                if strict:
                    require_all_ended(cursors, len(items))
                return
            items.append(cursor.take())
        yield tuple(items)


def _write_all(values: Any, sep: Any = None, **options: Any) -> None:
    write((" " if sep is None else sep).join([str(value) for value in values]), **options)


def _extreme_of_all(choose: Any, values: Any, *, key: Any = None) -> Any:
    items = list(values)
    if len(items) < 2:
        raise Unsupported("msc needs two or more items to spread into min() or max(): leave out the `*`")
    return choose(items, key=key)


def _folded(method: Any, sets: Any) -> Any:
    return functools.reduce(method, sets).copy()


UNSTARRED: dict[int, Any] = {
    id(zip): _transposed,
    id(print): _write_all,
    id(max): functools.partial(_extreme_of_all, max),
    id(min): functools.partial(_extreme_of_all, min),
    id(math.gcd): lambda numbers: functools.reduce(math.gcd, numbers, 0),
    id(math.lcm): lambda numbers: functools.reduce(math.lcm, numbers, 1),
    id(math.hypot): lambda numbers: functools.reduce(math.hypot, numbers, 0.0),
    id(heapq.merge): merged,
    id(itertools.zip_longest): longest_rows,
    id(set.union): functools.partial(_folded, set.union),
    id(set.intersection): functools.partial(_folded, set.intersection),
    id(itertools.product): lambda sources, repeat=1: odometer([list(source) for source in sources], repeat),
    id(itertools.chain): itertools.chain.from_iterable,
}
"""By the `id` of a callable: what does `callable(*items)` where the number of items is known only at run time."""
