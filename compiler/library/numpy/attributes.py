"""The attributes of an array that are objects: `flags` and `flat`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.arguments import flat, product
from msc.compiler.library.numpy.intrinsics import Array, Like, is_writeable
from msc.compiler.library.numpy.marks import implements


def _is_dense(a: Array) -> bool:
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
        raise NotImplementedError("an array's flags can't be changed in compiled code")

    def __getitem__(self, name: str) -> Like:
        return getattr(self, name.lower() + ("_contiguous" if len(name) == 1 else ""))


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


@implements("numpy.ndarray.flat")
def flat_view(a: Array) -> Flat:
    return Flat(a)


@implements("numpy.isfortran")
def isfortran(a: Like) -> bool:
    return bool(a.flags.f_contiguous and not a.flags.c_contiguous)
