"""The operations that library code has beyond NumPy. The front end emits IR for them; the bodies give their meaning."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from msc.compiler.primitives.scalar_functions import SCALAR_FUNCTIONS

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = int | tuple[int, ...] | None
DType: TypeAlias = np.dtype[Any]
Like: TypeAlias = Any  # an array, a scalar or a nested sequence: whatever NumPy takes or gives in that place


def tabulate(shape: Shape, element: Callable[..., Like], dtype: Like) -> Array:
    """A new C-ordered array whose item at `index` is `element(*index)`, which must neither raise nor write."""
    result = np.empty(shape, dtype)
    for index in np.ndindex(shape):
        result[index] = np.asarray(element(*index)).astype(dtype)
    return result


def fold(ufunc: np.ufunc, shape: Shape, element: Callable[..., Like], dtype: Like) -> Like:
    """The scalar `ufunc.reduce` of `tabulate(shape, element, dtype)`, in any order. Nothing is stored."""
    return ufunc.reduce(tabulate(shape, element, dtype), axis=None, dtype=dtype)


def reduce_axes(ufunc: np.ufunc, a: Array, axes: Shape, dtype: DType, keepdims: bool) -> Like:
    """Reduce in any order with add, multiply, maximum, minimum, or a logical or bitwise and, or, xor.

    The maximum or minimum of no items is the dtype's lowest or highest value.
    """
    is_extreme = ufunc in (np.maximum, np.minimum)
    start = {"initial": value_range(dtype)[ufunc is np.minimum]} if is_extreme else {}
    return ufunc.reduce(a, axes, dtype, keepdims=keepdims, **start)


def value_range(dtype: DType) -> tuple[Any, Any]:
    """The lowest and the highest value of a real dtype."""
    if dtype.kind == "b":
        return np.False_, np.True_
    if dtype.kind == "f":
        return dtype.type(-np.inf), dtype.type(np.inf)
    return dtype.type(np.iinfo(dtype).min), dtype.type(np.iinfo(dtype).max)


def peek(a: Array, *index: Like) -> Like:
    """`a[index]` with no check. Each index must lie in `range(size)`."""
    assert len(index) == a.ndim and all(i >= 0 for i in index)
    return a[index]


def poke(a: Array, index: Like, value: Like, running: bool = False) -> None:
    """`a[index] = value` with no check, for one integer or a tuple of them. Each must lie in `range(size)`.

    The terms of a `running` total may be regrouped.
    """
    assert np.all(np.asarray(index) >= 0)
    a[index] = np.asarray(value).astype(a.dtype)


def add_term(a: Array, index: Like, term: Like) -> None:
    """As `poke`, but adds. The terms of a loop may be added in any order."""
    poke(a, index, a[index] + np.asarray(term).astype(a.dtype))


def steps(a: Array) -> Shape:
    """The strides of `a` in items."""
    return tuple(stride // a.itemsize for stride in a.strides)


def restride(a: Array, shape: Shape, strides: Shape, writeable: bool = True) -> Array:
    """A view that starts at the first item of `a`, with strides in items. It must stay among the items of `a`."""
    in_bytes = tuple(stride * a.itemsize for stride in strides)
    return np.lib.stride_tricks.as_strided(a, shape, in_bytes, writeable=writeable)


def require(condition: Like, error: type[Exception], message: str, *values: Like) -> None:
    """Raise `error` at run time unless `condition` holds. Each `{}` in `message` takes the next integer."""
    if not condition:
        raise error(message.format(*values))


def is_constant(value: object) -> bool:
    """Whether `value` is known while building. Either answer must lead to the same result."""
    return True


def for_reading(a: Like) -> Array:
    """`np.asarray(a)`, for a caller to whom it makes no difference whether reshaping it gives a view or a copy."""
    return np.asarray(a)


def common_offsets(a: Array, b: Array) -> tuple[int, int] | None:
    """Where each array starts, in bytes from one place in their buffer; None if they surely lie in two."""
    return (a.ctypes.data, b.ctypes.data) if np.may_share_memory(a, b) else None


def came_contiguous(a: Array) -> bool | None:
    """For an argument of the export, whether the caller's array is C-contiguous. None for any other array."""
    return None


def make_read_only(a: Array) -> None:
    a.flags.writeable = False


def is_writeable(a: Array) -> bool:
    return a.flags.writeable


def primitive(name: str, *operands: Like) -> Like:
    """One of the IR's scalar functions that NumPy lacks, such as "fma", "erf", "complex" or "multiply_high"."""
    evaluate: Any = SCALAR_FUNCTIONS[name].evaluate
    return evaluate(None, *(np.asarray(operand)[()] for operand in operands))


def contract(a: Array, b: Array, a_axes: Shape, b_axes: Shape, message: str, *values: Like) -> Like:
    """`tensordot`, which raises a ValueError with `message` if the paired sizes differ. A 0-d result is a scalar."""
    require([a.shape[k] for k in a_axes] == [b.shape[k] for k in b_axes], ValueError, message, *values)
    return np.tensordot(a, b, (a_axes, b_axes))[()]


def generator_state(generator: np.random.Generator) -> Array:
    """The state of a PCG64 generator that exists at build time. In compiled code, writes to it last."""
    saved: Like = generator.bit_generator.state
    halves = (*divmod(saved["state"]["state"], 2**64), *divmod(saved["state"]["inc"], 2**64))
    return np.array([*halves, saved["has_uint32"], saved["uinteger"]], np.uint64)


def empty_in_order_of(arrays: Like, shape: Shape, dtype: DType) -> Array:
    """`np.empty(shape, dtype)` in the memory order that `np.concatenate(arrays)` would have."""
    order = joined_order(
        len(shape), [[abs(s) * (n != 1) for n, s in zip(a.shape, a.strides)] for a in map(np.asarray, arrays)]
    )
    return np.empty([shape[axis] for axis in order], dtype).transpose(np.argsort(order))


def is_in_c_order(a: Array) -> bool:
    """Whether the axes are taken to lie in memory in their own order, which is known while building."""
    return list(map(abs, a.strides)) == sorted(map(abs, a.strides), reverse=True)


def in_order_of(result: Like, source: Like, count: int | None = None) -> Like:
    """`result`, copied if need be so that its leading axes lie in memory as the first `count` of `source` do."""
    return result


def fortran_if(result: Like, source: Like) -> Like:
    """`result`, which is in C order, or a copy in Fortran order if `source` is so."""
    return np.asfortranarray(result) if np.isfortran(np.asarray(source)) else result


def joined_order(ndim: int, strides: list[list[int]]) -> Shape:
    """The axes from the outermost, given each array's absolute strides (0 for no opinion). C order wins a tie."""
    order = list(range(ndim))
    for at in range(1, ndim):
        axis, place = order[at], at
        for before in reversed(range(at)):
            votes = [s[axis] > s[order[before]] for s in strides if s[axis] and s[order[before]]]
            if votes and not all(votes):
                break
            place = before if votes else place
        order.insert(place, order.pop(at))
    return tuple(order)
