"""Joining and splitting arrays, and inserting and deleting items."""

import numpy as np

from msc.compiler.library.numpy.arguments import along, deliver, dtype_or, flat, on_axis, one_axis, other_axes, replaced
from msc.compiler.library.numpy.intrinsics import (
    Array,
    DType,
    Like,
    empty_in_order_of,
    fortran_if,
    is_constant,
    require,
)
from msc.compiler.library.numpy.marks import implements

_MISMATCH = (
    "all the input array dimensions except for the concatenation axis must match exactly, "
    "but along dimension {}, the array at index 0 has size {} and the array at index {} has size {}"
)


def _common_dtype(arrays: Like) -> DType:
    dtype: DType = np.asarray(arrays[0]).dtype
    for a in arrays:
        dtype = np.promote_types(dtype, np.asarray(a).dtype)
    return dtype


def _joined_dtype(arrays: Like, asked: Like, out: Array | None, casting: Like) -> DType:
    common = _common_dtype(arrays)
    dtype = dtype_or(asked, common if out is None else out.dtype)
    if not np.can_cast(common, dtype, casting):
        raise TypeError(f"Cannot cast array data from {common!r} to {dtype!r} according to the rule {casting!r}")
    return dtype


@implements("numpy.concatenate", "numpy.concat")
def concatenate(
    arrays: Like, /, axis: int | None = 0, out: Array | None = None, *, dtype: Like = None, casting: Like = "same_kind"
) -> Like:
    if axis is None:
        return concatenate([flat(a) for a in arrays], 0, out, dtype=dtype, casting=casting)
    require(len(arrays) > 0, ValueError, "need at least one array to concatenate")
    shape = np.shape(arrays[0])
    axis = one_axis(axis, len(shape))
    total = 0
    for position, a in enumerate(arrays):
        if np.ndim(a) != len(shape):
            raise TypeError("all the input arrays must have same number of dimensions")
        for k in other_axes((axis,), len(shape)):
            require(np.shape(a)[k] == shape[k], ValueError, _MISMATCH, k, shape[k], position, np.shape(a)[k])
        total += np.shape(a)[axis]
    result = empty_in_order_of(arrays, replaced(shape, axis, total), _joined_dtype(arrays, dtype, out, casting))
    start = 0
    for a in arrays:
        stop = start + np.shape(a)[axis]
        result[along(axis, slice(start, stop))] = a
        start = stop
    return deliver(result, out)


@implements("numpy.stack")
def stack(
    arrays: Like, axis: int = 0, out: Array | None = None, *, dtype: Like = None, casting: Like = "same_kind"
) -> Like:
    require(len(arrays) > 0, ValueError, "need at least one array to stack")
    shape = np.shape(arrays[0])
    axis = one_axis(axis, len(shape) + 1)
    models = [np.expand_dims(a, axis) for a in arrays] if len(shape) > 1 and is_constant(len(arrays)) else ()
    joined = _joined_dtype(arrays, dtype, out, casting)
    result = empty_in_order_of(models, (*shape[:axis], len(arrays), *shape[axis:]), joined)
    for position, a in enumerate(arrays):
        require(np.shape(a) == shape, ValueError, "all input arrays must have the same shape")
        result[along(axis, position)] = a
    return deliver(result, out)


@implements("numpy.vstack")
def vstack(tup: Like, *, dtype: Like = None, casting: Like = "same_kind") -> Like:
    return concatenate([np.atleast_2d(a) for a in tup], dtype=dtype, casting=casting)


@implements("numpy.hstack")
def hstack(tup: Like, *, dtype: Like = None, casting: Like = "same_kind") -> Like:
    arrays = [np.atleast_1d(a) for a in tup]
    return concatenate(arrays, 0 if arrays[0].ndim == 1 else 1, dtype=dtype, casting=casting)


@implements("numpy.dstack")
def dstack(tup: Like) -> Like:
    return concatenate([np.atleast_3d(a) for a in tup], 2)


@implements("numpy.column_stack")
def column_stack(tup: Like) -> Like:
    return concatenate([np.atleast_2d(a).T if np.ndim(a) < 2 else np.asarray(a) for a in tup], 1)


def _depth(arrays: Like) -> int:
    return 1 + _depth(arrays[0]) if isinstance(arrays, list) else 0


def _rank(arrays: Like) -> int:
    return max([_rank(item) for item in arrays]) if isinstance(arrays, list) else np.ndim(arrays)


def _assemble(arrays: Like, ndim: int) -> Like:
    if not isinstance(arrays, list):
        return np.array(arrays, ndmin=ndim)
    return concatenate([_assemble(item, ndim) for item in arrays], -_depth(arrays))


@implements("numpy.block")
def block(arrays: Like) -> Like:
    return _assemble(arrays, max(_depth(arrays), _rank(arrays)))


@implements("numpy.append")
def append(arr: Like, values: Like, axis: int | None = None) -> Like:
    return concatenate((arr, values), axis)


@implements("numpy.array_split")
def array_split(ary: Array, indices_or_sections: Like, axis: int = 0) -> list[Array]:
    axis = one_axis(axis, ary.ndim)
    if np.ndim(indices_or_sections) > 0:
        cuts = [0, *[int(cut) for cut in indices_or_sections], ary.shape[axis]]
        return [ary[along(axis, slice(cuts[k], cuts[k + 1]))] for k in range(len(cuts) - 1)]
    require(indices_or_sections > 0, ValueError, "number sections must be larger than 0.")
    each, extra = divmod(ary.shape[axis], int(indices_or_sections))
    return [
        ary[along(axis, slice(k * each + min(k, extra), (k + 1) * each + min(k + 1, extra)))]
        for k in range(indices_or_sections)
    ]


@implements("numpy.split")
def split(ary: Array, indices_or_sections: Like, axis: int = 0) -> list[Array]:
    if np.ndim(indices_or_sections) > 0:
        return array_split(ary, indices_or_sections, axis)
    axis = one_axis(axis, ary.ndim)
    require(indices_or_sections != 0, ZeroDivisionError, "integer modulo by zero")
    require(indices_or_sections > 0, ValueError, "number sections must be larger than 0.")
    each, extra = divmod(ary.shape[axis], int(indices_or_sections))
    require(extra == 0, ValueError, "array split does not result in an equal division")
    return [ary[along(axis, slice(k * each, (k + 1) * each))] for k in range(indices_or_sections)]


@implements("numpy.vsplit")
def vsplit(ary: Array, indices_or_sections: Like) -> list[Array]:
    if ary.ndim < 2:
        raise TypeError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, indices_or_sections, 0)


@implements("numpy.hsplit")
def hsplit(ary: Array, indices_or_sections: Like) -> list[Array]:
    return split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


@implements("numpy.dsplit")
def dsplit(ary: Array, indices_or_sections: Like) -> list[Array]:
    return split(ary, indices_or_sections, 2)


@implements("numpy.unstack")
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(np.moveaxis(x, axis, 0))


@implements("numpy.delete")
def delete(arr: Like, obj: Like, axis: int | None = None) -> Like:
    arr, axis = on_axis(arr, axis)
    keep = np.ones(arr.shape[axis], bool)
    keep[obj] = False
    return (
        fortran_if(np.compress(keep, arr, axis), arr)
        if isinstance(obj, slice) or np.ndim(obj) == 0
        else arr[along(axis, keep)]
    )


@implements("numpy.insert")
def insert(arr: Like, obj: Like, values: Like, axis: int | None = None) -> Like:
    arr, axis = on_axis(arr, axis)
    n = arr.shape[axis]
    places = np.array(obj, np.int64, ndmin=1)
    require(
        np.all((places >= -n) & (places <= n)), IndexError, "index is out of bounds for axis {} with size {}", axis, n
    )
    places = np.where(places < 0, places + n, places)
    new = np.array(values, arr.dtype, ndmin=arr.ndim)
    if np.ndim(obj) == 0:
        new = np.moveaxis(new, 0, axis)
    if len(places) == 1:
        places = places[0] + np.arange(new.shape[axis])
    else:
        places[np.argsort(places, kind="stable")] += np.arange(len(places))
    result = np.empty(replaced(arr.shape, axis, n + len(places)), arr.dtype)
    old = np.ones(n + len(places), bool)
    old[places] = False
    result[along(axis, places)] = new
    result[along(axis, old)] = arr
    return fortran_if(result, arr)


@implements("numpy.trim_zeros")
def trim_zeros(filt: Array, trim: str = "fb") -> Like:
    if filt.ndim != 1:
        raise NotImplementedError("trim_zeros is supported for one-dimensional arrays only")
    start, stop = 0, len(filt)
    while "f" in trim.lower() and start < stop and filt[start] == 0:
        start += 1
    while "b" in trim.lower() and start < stop and filt[stop - 1] == 0:
        stop -= 1
    return filt[start:stop]
