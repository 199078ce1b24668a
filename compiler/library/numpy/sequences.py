"""Arrays from sequences whose length is known only at run time."""

from collections.abc import Callable

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, DType, Like, Shape, require
from msc.compiler.library.python.marks import Unsupported

_RAGGED = "setting an array element with a sequence. The requested array has an inhomogeneous shape"


def visit(sequence: Like, visitor: Callable[[Like], None]) -> None:
    for item in sequence:
        visitor(item)


def _holds(dtype: DType | None, sequence: Like) -> bool:
    if dtype is None:
        return len(sequence) == 0
    return len(sequence) > 0 and all(np.can_cast(np.asarray(item), dtype) for item in sequence)


def first_that_holds(sequence: Like, dtypes: tuple[DType | None, ...]) -> int:
    """The position of the first dtype that holds every item, or else their count. None is for an empty sequence."""
    return 0 if len(dtypes) == 0 or _holds(dtypes[0], sequence) else 1 + first_that_holds(sequence, dtypes[1:])


def first_table(rows: Like, tests: tuple[Callable[[Like], bool], ...]) -> int:
    """The position of the first test that every cell passes. Their count if none, or the rows aren't of one length."""
    width = len(rows[0]) if len(rows) > 0 else 0
    if len(tests) == 0 or (width > 0 and all(len(row) == width and all(map(tests[0], row)) for row in rows)):
        return 0
    return 1 + first_table(rows, tests[1:])


def to_table(rows: Like, dtype: DType, number: Callable[[Like], Like]) -> Array:
    """For rows that `first_table` has passed."""
    table = np.empty((len(rows), len(rows[0])), dtype)
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            table[i, j] = number(cell)
    return table


def first_that_all_pass(sequence: Like, tests: tuple[Callable[[Like], bool], ...]) -> int:
    """The position of that test, or else their count."""
    if len(tests) == 0 or all(tests[0](item) for item in sequence):
        return 0
    return 1 + first_that_all_pass(sequence, tests[1:])


def subscript_length(key: Like, ndim: int) -> int:
    if not 0 < len(key) <= ndim:
        if not key or any(item is None or item is ... for item in key):
            raise Unsupported("a subscript whose length is known only at run time needs from 1 to `ndim` items")
        raise IndexError(f"too many indices for array: array is {ndim}-dimensional, but {len(key)} were indexed")
    return len(key)


def refuse(message: str) -> None:
    """From here it stops the build only if the value has no other type that works."""
    raise NotImplementedError(message)


def parsed(texts: Like, dtype: DType) -> Like:
    """The numbers that NumPy reads from a string, or from nested sequences of them."""
    if isinstance(texts, list | tuple):
        return [parsed(text, dtype) for text in texts]
    return int(texts) if dtype.kind in "iu" else float(texts) if dtype.kind == "f" else complex(texts)


def first_as_array(sequence: Like) -> Array:
    return np.asarray(sequence[0])


def to_array(sequence: Like, item_ranks: Shape, dtype: DType) -> Array:
    """`np.array(sequence, dtype)`, where the items' number of axes is among `item_ranks`."""
    if len(item_ranks) > 1 and len(sequence) > 0 and np.ndim(sequence[0]) != item_ranks[0]:
        return to_array(sequence, item_ranks[1:], dtype)
    return _stacked(sequence, item_ranks[0], dtype)


def _stacked(sequence: Like, item_ndim: int, dtype: DType) -> Array:
    if item_ndim:
        require(len(sequence) > 0, ValueError, "an empty list of sequences has no rank in compiled code")
    shape = _shape_of(sequence[0], item_ndim) if item_ndim else ()
    result = np.empty((len(sequence), *shape), dtype)
    for i in range(len(result)):
        item = sequence[i]
        require(_shape_of(item, item_ndim) == shape, ValueError, _RAGGED)
        result[i] = item
    return result


def _shape_of(item: Like, ndim: int) -> Shape:
    """The item may be one of several arrays, of which only those with `ndim` axes are let through."""
    require(np.ndim(item) == ndim, ValueError, _RAGGED)
    return tuple([np.size(item, axis) for axis in range(ndim)])
