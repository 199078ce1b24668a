"""The methods that every ufunc has: `reduce`, `accumulate`, `reduceat`, `outer` and `at`."""

import numpy as np

from msc.compiler.frontend.reflection import each_option, is_known
from msc.compiler.library.numpy.arguments import (
    along,
    deliver,
    extremes,
    lanes,
    many_axes,
    one_axis,
    other_axes,
    pick,
    product,
    replaced,
    with_kept_axes,
)
from msc.compiler.library.numpy.intrinsics import (
    Array,
    Axes,
    DType,
    Like,
    Shape,
    add_term,
    for_reading,
    in_order_of,
    is_writeable,
    peek,
    poke,
    reduce_axes,
    require,
    restride,
    steps,
)
from msc.compiler.library.numpy.marks import at_build_time, implements

_ANY_ORDER = (
    *(np.add, np.multiply, np.maximum, np.minimum),
    *(np.logical_and, np.logical_or, np.logical_xor, np.bitwise_and, np.bitwise_or, np.bitwise_xor),
)


@at_build_time("the dtype")
def _running_dtype(ufunc: np.ufunc, items: DType, requested: Like, out: DType | None) -> DType:
    """The dtype of the running value, in which small integers are summed as 64-bit ones."""
    dtype: DType = ufunc.reduce(np.ones(1, items), dtype=out if requested is None else requested).dtype
    return dtype


@at_build_time("the dtype")
def _is_unordered(ufunc: np.ufunc, dtype: DType) -> bool:
    return ufunc in _ANY_ORDER and (dtype.kind != "c" or ufunc in (np.add, np.multiply))


@at_build_time("the dtype")
def _identity(ufunc: np.ufunc, dtype: DType) -> Like:
    return None if ufunc.identity is None else ufunc.reduce(np.empty(0, dtype), dtype=dtype)


@at_build_time("the dtype")
def _empty_message(ufunc: np.ufunc) -> str:
    return f"zero-size array to reduction operation {ufunc.__name__} which has no identity"


@at_build_time("the axis")
def _check_reorderable(ufunc: np.ufunc, dtype: DType, count: int) -> None:
    """NumPy raises for several axes unless the order of the items doesn't matter."""
    ufunc.reduce(np.ones((1,) * count, dtype), None)


def _kept(a: Array, axes: Shape) -> Array:
    """A view that has the layout of the axes which a reduction keeps. It is not to be read."""
    kept = other_axes(axes, a.ndim)
    return restride(a, pick(a.shape, kept), pick(steps(a), kept))


def _reduce_in_order(ufunc: np.ufunc, a: Array, axes: Shape, dtype: DType, initial: Like) -> Array:
    kept = other_axes(axes, a.ndim)
    rows = for_reading(a).transpose((*kept, *axes)).reshape(product(pick(a.shape, kept)), product(pick(a.shape, axes)))
    result = np.empty(len(rows), dtype)
    for i in range(len(rows)):
        total = dtype.type(peek(rows, i, 0) if initial is None else initial)
        for k in range(1 if initial is None else 0, rows.shape[1]):
            total = dtype.type(ufunc(total, dtype.type(peek(rows, i, k))))
        poke(result, i, total)
    return result.reshape(pick(a.shape, kept))


@implements("numpy.ufunc.reduce")
def reduce(
    ufunc: np.ufunc,
    array: Like,
    axis: Axes = 0,
    dtype: Like = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> Like:
    a = np.asarray(array)
    axes = many_axes(axis if a.ndim else None, a.ndim)
    dtype = _running_dtype(ufunc, a.dtype, dtype, None if out is None else out.dtype)
    identity = _identity(ufunc, dtype)
    if where is not True:
        if identity is None and (initial is None or not _is_unordered(ufunc, dtype)):
            raise NotImplementedError("`where` needs a ufunc with an identity, or maximum or minimum and `initial`")
        neutral = extremes(dtype)[0 if ufunc is np.maximum else 1] if identity is None else identity
        a = np.where(np.broadcast_to(where, a.shape), a.astype(dtype), neutral)
    if identity is None and initial is None:
        for size in pick(a.shape, axes):
            require(size > 0, ValueError, _empty_message(ufunc))
    if not _is_unordered(ufunc, dtype):
        _check_reorderable(ufunc, dtype, len(axes))
        result = _reduce_in_order(ufunc, a, axes, dtype, identity if initial is None else initial)
        return deliver(with_kept_axes(in_order_of(result, _kept(a, axes)), a.shape, axes, keepdims), out)
    result = reduce_axes(ufunc, a, axes, dtype, keepdims)
    return deliver(result if initial is None else ufunc(dtype.type(initial), result), out)


@implements("numpy.ufunc.accumulate")
def accumulate(ufunc: np.ufunc, array: Like, axis: int = 0, dtype: Like = None, out: Array | None = None) -> Like:
    a = np.asarray(array)
    dtype = _running_dtype(ufunc, a.dtype, dtype, None if out is None else out.dtype)
    result = np.array(a, dtype, order="C")
    axis = one_axis(axis, a.ndim)
    work = lanes(result, axis)
    for i in range(work.shape[0]):
        if axis < a.ndim - 1:
            for k in range(1, work.shape[1]):
                work[i, k] = ufunc(work[i, k - 1], work[i, k])
        elif work.shape[1] > 0:
            total = peek(work, i, 0, 0)
            for k in range(1, work.shape[1]):
                total = dtype.type(ufunc(total, peek(work, i, k, 0)))
                poke(work, (i, k, 0), total, running=True)
    return deliver(in_order_of(result, a), out)


@implements("numpy.ufunc.reduceat")
def reduceat(
    ufunc: np.ufunc, array: Like, indices: Like, axis: int = 0, dtype: Like = None, out: Array | None = None
) -> Like:
    a, starts = np.asarray(array), np.asarray(indices)
    axis = one_axis(axis, a.ndim)
    n = a.shape[axis]
    require(np.all((starts >= 0) & (starts < n)), IndexError, "index out-of-bounds in reduceat [0, {})", n)
    dtype = _running_dtype(ufunc, a.dtype, dtype, None if out is None else out.dtype)
    result = np.empty(replaced(a.shape, axis, len(starts)), dtype)
    for k in range(len(starts)):
        start = int(starts[k])
        stop = max(int(starts[k + 1]), start + 1) if k + 1 < len(starts) else n
        result[along(axis, k)] = reduce(ufunc, a[along(axis, slice(start, stop))], axis, dtype)
    return deliver(result, out)


@implements("numpy.ufunc.outer")
def outer(ufunc: np.ufunc, A: Like, B: Like, /, *, out: Array | None = None, dtype: Like = None) -> Like:
    return ufunc(np.asarray(A)[(..., *(None,) * np.ndim(B))], np.asarray(B), out=out, dtype=dtype)


def _from_start(index: int, size: int) -> int:
    return index + size if index < 0 else index


def _apply_at(ufunc: np.ufunc, a: Array, place: Shape, operand: Like) -> None:
    if operand is None:
        poke(a, place, ufunc(peek(a, *place)))
    elif ufunc in (np.add, np.subtract) and a.dtype.kind != "b" and np.result_type(a, operand) == a.dtype:
        add_term(a, place, operand if ufunc is np.add else -a.dtype.type(operand))
    else:
        poke(a, place, ufunc(peek(a, *place), operand))


@implements("numpy.ufunc.at")
def at(ufunc: np.ufunc, a: Array, indices: Like, b: Like = None, /) -> None:
    require(is_writeable(a), ValueError, "output array is read-only")
    key = indices if isinstance(indices, tuple) else (indices,)
    if not is_known(len(key)) or [
        part for part in key if isinstance(part, slice) or part is ... or np.asarray(part).dtype.kind == "b"
    ]:
        picked = np.arange(a.size).reshape(a.shape)[key]
        each_option(lambda flat: _at_places(ufunc, a, np.unravel_index(flat, a.shape), b), picked)
        return
    places = np.broadcast_arrays(*key)
    for axis in range(len(key)):
        if places[axis].dtype.kind not in "iu":
            raise IndexError("arrays used as indices must be of integer (or boolean) type")
        n = a.shape[axis]
        inside = np.all((places[axis] >= -n) & (places[axis] < n))
        require(inside, IndexError, "index is out of bounds for axis {} with size {}", axis, n)
    _at_places(ufunc, a, places, b)


def _at_places(ufunc: np.ufunc, a: Array, places: Like, b: Like) -> None:
    operand = None if b is None else np.broadcast_to(b, (*places[0].shape, *a.shape[len(places) :]))
    for index in np.ndindex(places[0].shape):
        place = tuple([_from_start(int(peek(places[axis], *index)), a.shape[axis]) for axis in range(len(places))])
        for rest in np.ndindex(a.shape[len(places) :]):
            _apply_at(ufunc, a, (*place, *rest), None if operand is None else peek(operand, *index, *rest))
