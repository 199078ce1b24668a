"""The builtins that reduce or print their arguments."""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.buffers import concatenate, extern
from msc.compiler.frontend.reflection import is_sized
from msc.compiler.library.python.combinatorics import odometer
from msc.compiler.library.python.marks import replaces


class _Absent:
    """Marks an argument that was left out, or that no item has been seen yet."""


def is_among(items: Any, wanted: Any) -> bool:
    return any(item == wanted for item in items)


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
    for item in items:
        start = start + item
    return start


def _extreme(name: str, beats: Any, args: Any, key: Any, default: Any) -> Any:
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
            raise ValueError(f"{name}() arg is an empty sequence")
        return default
    return best


@replaces(max)
def largest(*args: Any, key: Any = None, default: Any = _Absent) -> Any:
    return _extreme("max", operator.gt, args, key, default)


@replaces(min)
def smallest(*args: Any, key: Any = None, default: Any = _Absent) -> Any:
    return _extreme("min", operator.lt, args, key, default)


@replaces(sorted)
def in_order(items: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    result = list(items)
    result.sort(key=key, reverse=reverse)
    return result


@replaces(print)
def write(*values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: Any = False) -> None:
    if file is not None and file is not sys.stdout:
        raise NotImplementedError("print() can write only to standard output")
    gap = " " if sep is None else sep
    pieces = [piece for value in values for piece in (gap, str(value))]
    extern("print", concatenate(*pieces[1:], "\n" if end is None else end).encode())


def _transposed(rows: Any) -> Iterator[Any]:
    tables = [row if is_sized(row) else list(row) for row in rows]
    for at in range(min([len(table) for table in tables], default=0)):
        yield tuple([table[at] for table in tables])


def _write_all(values: Any, sep: Any = None, **options: Any) -> None:
    write((" " if sep is None else sep).join([str(value) for value in values]), **options)


def _extreme_of_all(choose: Any, values: Any, *, key: Any = None) -> Any:
    items = list(values)
    if len(items) < 2:
        raise RuntimeError("msc needs two or more items to spread into min() or max(): leave out the `*`")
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
    id(set.union): functools.partial(_folded, set.union),
    id(set.intersection): functools.partial(_folded, set.intersection),
    id(itertools.product): lambda sources: odometer([list(source) for source in sources], 1),
    id(itertools.chain): itertools.chain.from_iterable,
}
"""By the `id` of a callable: what does `callable(*items)` where the number of items is known only at run time."""
