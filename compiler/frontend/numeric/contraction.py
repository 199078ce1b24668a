"""Sums of products: `matmul`, `einsum` and `tensordot` all become build{reduce[add]{load * load}}."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import dtype_argument, index_of, known, scalar
from msc.compiler.frontend.numeric.broadcasting import (
    joined_shape,
    operands_complaint,
    stretched,
)
from msc.compiler.frontend.numeric.checks import check_sizes
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.numeric.layout import Order
from msc.compiler.frontend.numeric.tabulation import intrinsic, reduction
from msc.compiler.frontend.numeric.ufuncs import SAME_KIND, outputs_of
from msc.compiler.frontend.values import NONE, Abstract, Array, Known
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, DType
from msc.compiler.library.numpy import arguments as library
from msc.compiler.library.numpy.marks import implements

Labels = Sequence[Hashable]
Sizes = Mapping[Hashable, Index]


@dataclass(frozen=True)
class Factor:
    """An array whose axes carry labels; equal labels move together."""

    array: Array
    labels: Labels


def summed(
    cx: Context, factors: Sequence[Factor], kept: Labels, sizes: Sizes, dtype: DType, order: Order | None = None
) -> Abstract:
    """The product of the factors, summed over the labels that aren't kept: an array, or a scalar."""
    b = cx.builder
    inner_labels = [
        label for label in dict.fromkeys(x for factor in factors for x in factor.labels) if label not in kept
    ]
    wide, times = DType.F32 if dtype is DType.F16 else dtype, "bitwise_and" if dtype is BOOL else "multiply"

    def element(outer: Sequence[Index]) -> Operand:
        def term(*inner: Index) -> Operand:
            at = dict(zip([*kept, *inner_labels], [*outer, *inner]))
            items = [layout.load(b, factor.array, [at[label] for label in factor.labels]) for factor in factors]
            return functools.reduce(functools.partial(b.apply, times), [b.cast(b.cast(x, dtype), wide) for x in items])

        return b.cast(reduction(b, "add", [sizes[label] for label in inner_labels], term, wide), dtype)

    return layout.tabulate(b, tuple(sizes[label] for label in kept), element, order) if kept else scalar(element(()))


def common_dtype(arrays: Sequence[Array]) -> DType:
    return DType.of(np.result_type(*(array.dtype.numpy for array in arrays)))


def _sizes(factors: Sequence[Factor]) -> Sizes:
    return {label: size for factor in factors[::-1] for label, size in zip(factor.labels, factor.array.shape)}


def delivered(cx: Context, result: Abstract, dtype: DType, out: Array | None, casting: Abstract) -> Abstract:
    if out is None:
        return result
    if not np.can_cast(dtype.numpy, out.dtype.numpy, rule := known(cx, casting, "the casting rule")):
        cx.reject(
            TypeError, f"Cannot cast output from {dtype.numpy!r} to {out.dtype.numpy!r} with casting rule {rule!r}"
        )
    return cx.call(Known(library.deliver), [result, out])


@implements("numpy.matmul", "numpy.linalg.matmul")
def matmul(cx: Context, x1: Abstract, x2: Abstract, /, out: Abstract = NONE, *, dtype: Abstract = NONE) -> Abstract:
    b, arrays = cx.builder, [as_array(cx, x1), as_array(cx, x2)]
    for position, array in enumerate(arrays):
        if not array.shape:
            cx.reject(ValueError, f"matmul: Input operand {position} does not have enough dimensions")
    depths = arrays[1].shape[-2:][0], arrays[0].shape[-1]
    message = (
        "matmul: Input operand 1 has a mismatch in its core dimension 0, with gufunc signature (n?,k),(k,m?)->(n?,m?)"
    )
    check_sizes(cx, b.apply("equal", *depths), ValueError, message + " (size {} is different from {})", *depths)
    batch = joined_shape(cx, [a.shape[:-2] for a in arrays], operands_complaint([a.shape for a in arrays]))
    cores = "ik"[-len(arrays[0].shape) :], "kj"[: len(arrays[1].shape)]
    factors = [
        Factor(stretched(b, array, batch + array.shape[-2:]), [*range(len(batch)), *core])
        for array, core in zip(arrays, cores)
    ]
    kept = [*range(len(batch)), *(label for label in "".join(cores) if label != "k")]
    common = dtype_argument(cx, dtype) or common_dtype(arrays)
    stacks = [layout.permuted(factor.array, range(len(batch))) for factor in factors]
    order = (*layout.kept_order(len(batch), stacks), *range(len(batch), len(kept)))
    result = summed(cx, factors, kept, _sizes(factors), common, order)
    if isinstance(result, Array):
        result = dataclasses.replace(result, c_known=layout.kept_certainty(b, batch, stacks))
    return delivered(cx, result, common, outputs_of(cx, np.matmul, (), out)[0], SAME_KIND)


@intrinsic
def contract(
    cx: Context, a: Abstract, b: Abstract, a_axes: Abstract, b_axes: Abstract, message: Abstract, *values: Abstract
) -> Abstract:
    left, right = as_array(cx, a), as_array(cx, b)
    partner = dict(zip(known(cx, b_axes, "the axes"), known(cx, a_axes, "the axes")))
    text, numbers = known(cx, message, "the message"), [index_of(cx, value) for value in values]
    for axis, other in partner.items():
        check_sizes(cx, cx.builder.apply("equal", left.shape[other], right.shape[axis]), ValueError, text, *numbers)
    labels = [partner.get(axis, len(left.shape) + axis) for axis in range(len(right.shape))]
    factors = [Factor(left, range(len(left.shape))), Factor(right, labels)]
    kept = [label for factor in factors for label in factor.labels if label not in partner.values()]
    return summed(cx, factors, kept, _sizes(factors), common_dtype([left, right]))
