"""How an array lies in memory: `flags`, `flat`, and what it shares with another."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.arguments import flat, product
from msc.compiler.library.numpy.intrinsics import (
    Array,
    Like,
    came_contiguous,
    common_offsets,
    fortran_if,
    is_writeable,
    make_read_only,
    steps,
)
from msc.compiler.library.numpy.marks import implements


def _is_dense(a: Array) -> bool:
    if (answer := came_contiguous(a)) is not None:
        return answer
    matches = [a.shape[k] == 1 or a.strides[k] == a.itemsize * product(a.shape[k + 1 :]) for k in range(a.ndim)]
    return a.size == 0 or all(matches)


@dataclass
class Flags:
    array: Array

    @property
    def c_contiguous(self) -> bool:
        return _is_dense(self.array)

    @property
    def contiguous(self) -> bool:
        return _is_dense(self.array)

    @property
    def f_contiguous(self) -> bool:
        return _is_dense(self.array.T)

    @property
    def writeable(self) -> bool:
        return is_writeable(self.array)

    @writeable.setter
    def writeable(self, value: bool) -> None:
        setflags(self.array, value)

    def __getitem__(self, name: str) -> Like:
        return getattr(self, {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}.get(name, name.lower()))


@dataclass(frozen=True)
class Flat:
    array: Array

    def __len__(self) -> int:
        return self.array.size

    def __iter__(self) -> Iterator[Like]:
        for index in np.ndindex(self.array.shape):
            yield self.array[index]

    def __array__(self) -> Array:
        return flat(self.array)

    def _place(self, key: Like) -> Like:
        size = self.array.size
        if isinstance(key, (int, np.integer)):
            return np.unravel_index(range(size)[key], self.array.shape)
        return np.unravel_index(np.arange(size)[key], self.array.shape)

    def __getitem__(self, key: Like) -> Like:
        return self.array[self._place(key)]

    def __setitem__(self, key: Like, value: Like) -> None:
        place = self._place(key)
        self.array[place] = value if np.ndim(value) == 0 else np.resize(value, np.shape(place[0]))


@implements("numpy.ndarray.flags")
def flags(a: Array) -> Flags:
    return Flags(a)


@implements("numpy.ndarray.setflags")
def setflags(a: Array, write: bool) -> None:
    if not write:
        make_read_only(a)
    elif not is_writeable(a):
        raise NotImplementedError("a read-only array can't be made writeable in compiled code")


@implements("numpy.ndarray.flat")
def flat_view(a: Array) -> Flat:
    return Flat(a)


@implements("numpy.isfortran")
def isfortran(a: Like) -> bool:
    return bool(a.flags.f_contiguous and not a.flags.c_contiguous)


def _addresses(a: Array, start: int) -> Like:
    """Those of the items, in bytes."""
    addresses = np.full(a.shape, start)
    grids: Like = np.indices(a.shape, sparse=True)
    for grid, step in zip(grids, steps(a)):
        addresses += grid * (step * a.itemsize)
    return flat(addresses)


@implements("numpy.shares_memory")
def shares_memory(a: Array, b: Array, /) -> bool:
    starts = common_offsets(a, b)
    if starts is None:
        return False
    mine, others = np.sort(_addresses(a, starts[0])), _addresses(b, starts[1])
    return bool(
        np.any(np.searchsorted(mine, others - a.itemsize, "right") < np.searchsorted(mine, others + b.itemsize))
    )


def _bounds(a: Array, start: int) -> tuple[int, int]:
    spans = [(size - 1) * stride for size, stride in zip(a.shape, a.strides)]
    return start + sum([min(span, 0) for span in spans]), start + sum([max(span, 0) for span in spans]) + a.itemsize


@implements("numpy.may_share_memory")
def may_share_memory(a: Array, b: Array, /) -> bool:
    starts = common_offsets(a, b)
    if starts is None or a.size == 0 or b.size == 0:
        return False
    (low, high), (other_low, other_high) = _bounds(a, starts[0]), _bounds(b, starts[1])
    return low < other_high and other_low < high


@implements("numpy.ndarray.byteswap")
def byteswap(a: Array) -> Like:
    items = np.array(a, order="C", ndmin=1)
    swapped = items.view(np.uint8).reshape(-1, items.real.itemsize)[:, ::-1].copy()
    return fortran_if(swapped.reshape(-1).view(a.dtype).reshape(a.shape), a)
