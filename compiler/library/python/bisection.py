"""`bisect`."""

import bisect
import operator
from typing import Any

from msc.compiler.library.python.marks import replaces


def _bisect(a: Any, x: Any, lo: Any, hi: Any, key: Any, right: bool) -> int:
    if lo < 0:
        raise ValueError("lo must be non-negative")
    low, high = operator.index(lo), len(a) if hi is None or hi == -1 else operator.index(hi)
    while low < high:
        middle = (low + high) // 2
        item = a[middle] if key is None else key(a[middle])
        if x < item if right else not item < x:
            high = middle
        else:
            low = middle + 1
    return low


@replaces(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
    return _bisect(a, x, lo, hi, key, False)


@replaces(bisect.bisect_right)
def bisect_right(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
    return _bisect(a, x, lo, hi, key, True)


@replaces(bisect.insort_left)
def insort_left(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> None:
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, False), x)


@replaces(bisect.insort_right)
def insort_right(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> None:
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, True), x)
