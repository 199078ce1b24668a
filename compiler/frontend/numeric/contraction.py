"""Sums of products: `matmul`, `einsum` and `tensordot` all become build{reduce[add]{load * load}}."""

import dataclasses
import functools
import itertools
import math
import string
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import dtype_argument, index_of, known, scalar
from msc.compiler.frontend.numeric.broadcasting import (
    joined_shape,
    joined_size,
    operands_complaint,
    stretched,
    stretched_stride,
)
from msc.compiler.frontend.numeric.checks import check_sizes
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.numeric.tabulation import intrinsic, reduction
from msc.compiler.frontend.numeric.ufuncs import SAME_KIND, outputs_of
from msc.compiler.frontend.values import FALSE, NONE, Abstract, Array, Known
from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, DType
from msc.compiler.library.numpy import arguments as library
from msc.compiler.library.numpy.marks import implements

Labels = Sequence[Hashable]
Sizes = Mapping[Hashable, Index]
_GUESSED_SIZE = 128


@dataclass(frozen=True)
class Factor:
    """An array whose axes carry labels; equal labels move together."""

    array: Array
    labels: Labels


def _summed(cx: Context, factors: Sequence[Factor], kept: Labels, sizes: Sizes, dtype: DType) -> Abstract:
    """The product of the factors, summed over the labels that aren't kept: a C-ordered array, or a scalar."""
    b = cx.builder
    summed = [label for label in dict.fromkeys(x for factor in factors for x in factor.labels) if label not in kept]
    wide, times = DType.F32 if dtype is DType.F16 else dtype, "bitwise_and" if dtype is BOOL else "multiply"

    def element(outer: Sequence[Index]) -> Operand:
        def term(*inner: Index) -> Operand:
            at = dict(zip([*kept, *summed], [*outer, *inner]))
            items = [layout.load(b, factor.array, [at[label] for label in factor.labels]) for factor in factors]
            return functools.reduce(functools.partial(b.apply, times), [b.cast(b.cast(x, dtype), wide) for x in items])

        return b.cast(reduction(b, "add", [sizes[label] for label in summed], term, wide), dtype)

    return layout.tabulate(b, tuple(sizes[label] for label in kept), element) if kept else scalar(element(()))


def _promoted(arrays: Sequence[Array]) -> DType:
    return DType.of(np.result_type(*(array.dtype.numpy for array in arrays)))


def _sizes(factors: Sequence[Factor]) -> Sizes:
    return {label: size for factor in factors[::-1] for label, size in zip(factor.labels, factor.array.shape)}


def _delivered(cx: Context, result: Abstract, dtype: DType, out: Array | None, casting: Abstract) -> Abstract:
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
    common = dtype_argument(cx, dtype) or _promoted(arrays)
    result = _summed(cx, factors, kept, _sizes(factors), common)
    return _delivered(cx, result, common, outputs_of(cx, np.matmul, (), out)[0], SAME_KIND)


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
    return _summed(cx, factors, kept, _sizes(factors), _promoted([left, right]))


def _term_labels(cx: Context, term: str, ndim: int) -> list[Hashable]:
    """Letters, with the axes of an ellipsis numbered backwards from -1 so that they broadcast."""
    before, dots, after = term.partition("...")
    if not set(before + after) <= set(string.ascii_letters):
        cx.reject(
            ValueError, f"invalid subscript in einstein sum subscripts string {term!r}, subscripts must be letters"
        )
    spare = ndim - len(before) - len(after)
    if spare < 0 or (spare and not dots):
        cx.reject(ValueError, f"einstein sum subscripts {term!r} don't fit an operand of {ndim} dimensions")
    return [*before, *range(-spare, 0), *after]


def _from_sublists(cx: Context, given: tuple[Abstract, ...]) -> tuple[Abstract, tuple[Abstract, ...]]:
    """The subscripts and operands of `einsum(a, [0, 1], b, [1], [0])`."""
    letters: dict[object, str] = {
        ...: "...",
    }
    letters.update(enumerate(string.ascii_uppercase + string.ascii_lowercase))

    def term(sublist: Abstract) -> str:
        return "".join(letters.get(label, "?") for label in known(cx, sublist, "the subscripts"))

    output = "->" + term(given[-1]) if len(given) % 2 else ""
    return Known(",".join(map(term, given[1::2])) + output), given[:-1:2]


def _parse(cx: Context, subscripts: str, arrays: Sequence[Array]) -> tuple[list[Factor], Labels]:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if len(terms := inputs.split(",")) != len(arrays):
        cx.reject(ValueError, f"einstein sum subscripts name {len(terms)} operands, but {len(arrays)} were given")
    factors = [Factor(array, _term_labels(cx, term, len(array.shape))) for term, array in zip(terms, arrays)]
    counts = Counter(label for factor in factors for label in factor.labels)
    if not arrow:
        output = "..." + "".join(sorted(x for x, count in counts.items() if isinstance(x, str) and count == 1))
    spare = sum(isinstance(label, int) for label in counts)
    kept = _term_labels(cx, output, len(output.replace("...", "")) + spare)
    if len(set(kept)) < len(kept) or not set(kept) <= set(counts):
        cx.reject(ValueError, f"each output subscript in {output!r} must appear once there, and also in an input")
    return factors, kept


def _aligned(cx: Context, factors: Sequence[Factor]) -> tuple[list[Factor], Sizes]:
    """The factors stretched to a common size for each label."""
    b, why = cx.builder, operands_complaint([factor.array.shape for factor in factors])
    sizes: dict[Hashable, Index] = {}
    for factor in factors:
        own: dict[Hashable, Index] = {}
        for label, size in zip(factor.labels, factor.array.shape):
            message = f"dimensions in operand for collapsing index '{label}' don't match ({{}} != {{}})"
            check_sizes(cx, b.apply("equal", own.setdefault(label, size), size), ValueError, message, own[label], size)
            sizes[label] = joined_size(cx, sizes.get(label, ONE), size, why)

    def spread(factor: Factor) -> Factor:
        shape = tuple(sizes[label] for label in factor.labels)
        strides = (stretched_stride(b, *axis) for axis in zip(factor.array.shape, factor.array.strides, shape))
        return Factor(dataclasses.replace(factor.array, shape=shape, strides=tuple(strides)), factor.labels)

    return [spread(factor) for factor in factors], sizes


def _contract_cheapest_pair(
    cx: Context, factors: list[Factor], kept: Labels, sizes: Sizes, dtype: DType
) -> list[Factor]:
    def plan(pair: tuple[int, int]) -> tuple[bool, int, list[Hashable]]:
        first, second = (factors[k].labels for k in pair)
        needed = {*kept, *(label for k, factor in enumerate(factors) if k not in pair for label in factor.labels)}
        labels = list(dict.fromkeys([*first, *second]))
        work = math.prod(max(layout.typical(sizes[label], _GUESSED_SIZE), 1) for label in labels)
        return not set(first) & set(second), work, [label for label in labels if label in needed]

    pair = min(itertools.combinations(range(len(factors)), 2), key=lambda pair: plan(pair)[:2])
    labels = plan(pair)[2]
    merged = Factor(as_array(cx, _summed(cx, [factors[k] for k in pair], labels, sizes, dtype)), labels)
    return [merged if k == pair[0] else factor for k, factor in enumerate(factors) if k != pair[1]]


@implements("numpy.einsum")
def einsum(
    cx: Context,
    subscripts: Abstract,
    *operands: Abstract,
    out: Abstract = NONE,
    dtype: Abstract = NONE,
    optimize: Abstract = FALSE,
) -> Abstract:
    """`optimize` only chooses an order of contraction, and a good one is always chosen."""
    if not issubclass(cx.type_of(subscripts), str):
        subscripts, operands = _from_sublists(cx, (subscripts, *operands))
    arrays = [as_array(cx, operand) for operand in operands]
    parsed, kept = _parse(cx, known(cx, subscripts, "the subscripts"), arrays)
    factors, sizes = _aligned(cx, parsed)
    common, target = dtype_argument(cx, dtype) or _promoted(arrays), outputs_of(cx, np.matmul, (), out)[0]
    if len(factors) == 1 and kept and set(kept) == set(sizes) and target is None:
        axes = list(zip(factors[0].labels, arrays[0].strides))
        strides = tuple(sum((stride for x, stride in axes if x == label), ZERO) for label in kept)
        return dataclasses.replace(arrays[0], shape=tuple(sizes[label] for label in kept), strides=strides)
    while len(factors) > 2:
        factors = _contract_cheapest_pair(cx, factors, kept, sizes, common)
    return _delivered(cx, _summed(cx, factors, kept, sizes, common), common, target, Known("safe"))
