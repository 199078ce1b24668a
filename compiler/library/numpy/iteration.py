"""Walking over the items of an array."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.arguments import one_of
from msc.compiler.library.numpy.intrinsics import Array, Like, Shape, require, restride, steps
from msc.compiler.library.numpy.marks import implements


@implements("numpy.ndindex")
def ndindex(*shape: Like) -> Iterator[Shape]:
    sizes = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    if len(sizes) == 0:
        yield ()
    else:
        for i in range(sizes[0]):
            for rest in ndindex(sizes[1:]):
                yield (i, *rest)


@implements("numpy.ndenumerate")
def ndenumerate(arr: Like) -> Iterator[tuple[Shape, Like]]:
    arr = np.asarray(arr)
    for index in ndindex(arr.shape):
        yield index, arr[index]


@dataclass
class Walk:
    """`np.nditer` of one array, in C order."""

    array: Array
    iterindex: int = 0

    @property
    def finished(self) -> bool:
        return self.iterindex >= self.array.size

    @property
    def multi_index(self) -> Shape:
        require(not self.finished, ValueError, "Iterator is past the end")
        return tuple([int(i) for i in np.unravel_index(self.iterindex, self.array.shape)])

    @property
    def value(self) -> Like:
        key: Like = (*self.multi_index, ...)
        return self.array[key]

    def iternext(self) -> bool:
        self.iterindex = min(self.iterindex + 1, self.array.size)
        return not self.finished

    def __getitem__(self, operand: int) -> Like:
        require(operand in (0, -1), IndexError, "Iterator operand index {} is out of bounds", operand)
        return self.value

    def __setitem__(self, operand: int, item: Like) -> None:
        self[operand][...] = item

    def __iter__(self) -> Iterator[Like]:
        while not self.finished:
            yield self.value
            self.iternext()

    def __enter__(self) -> "Walk":
        return self

    def __exit__(self, *exception: object) -> None:
        return None


@implements("numpy.nditer")
def nditer(op: Array, flags: Like = (), op_flags: Like = ("readonly",), *, order: str = "K") -> Walk:
    if not isinstance(op, np.ndarray):
        raise NotImplementedError("nditer is supported for one array; use np.ndindex to walk several")
    one_of("order", order, "C", "K")
    for flag in flags:
        one_of("flags", flag, "multi_index")
    for flag in op_flags:
        one_of("op_flags", flag, "readonly", "readwrite", "writeonly")
    require(op.size > 0, ValueError, "Iteration of zero-sized operands is not enabled")
    require(order == "C" or op.flags.c_contiguous, ValueError, "nditer needs a C-contiguous array, or order='C'")
    return Walk(restride(op, op.shape, steps(op), False) if "readonly" in op_flags else op)
