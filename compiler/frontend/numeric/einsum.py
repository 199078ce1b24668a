"""`einsum`: its subscripts, the order in which it contracts, and the layout of its result."""

import dataclasses
import itertools
import math
import string
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import dtype_argument, known
from msc.compiler.frontend.numeric.broadcasting import (
    joined_size,
    operands_complaint,
    stretched_stride,
)
from msc.compiler.frontend.numeric.checks import check_sizes
from msc.compiler.frontend.numeric.construction import K, as_array
from msc.compiler.frontend.numeric.contraction import Factor, Labels, Sizes, common_dtype, delivered, summed
from msc.compiler.frontend.numeric.layout import Order
from msc.compiler.frontend.numeric.ufuncs import outputs_of
from msc.compiler.frontend.values import FALSE, NONE, Abstract, Array, Known
from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.types import BOOL, DType
from msc.compiler.library.numpy.marks import implements
from msc.compiler.primitives.identities import constant

_GUESSED_SIZE = 128
_SAFE = Known("safe")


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
    letters = dict[object, str]([(..., "..."), *enumerate(string.ascii_uppercase + string.ascii_lowercase)])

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
    merged = Factor(as_array(cx, summed(cx, [factors[k] for k in pair], labels, sizes, dtype)), labels)
    return [merged if k == pair[0] else factor for k, factor in enumerate(factors) if k != pair[1]]


def _miniature(array: Array) -> np.ndarray[Any, Any]:
    """A tiny array whose strides compare as those of `array` do."""
    steps = layout.typical_steps(array)
    ranks = sorted({0, *steps})
    strides = [8 * 2 ** ranks.index(step) if step else 0 for step in steps]
    return np.lib.stride_tricks.as_strided(np.zeros(sum(strides) + 1), (2,) * len(steps), strides)


def _numpys_order(subscripts: str, factors: Sequence[Factor], optimizes: bool) -> Order:
    """The memory order of the result follows from how NumPy happens to compute it, so NumPy is asked."""
    result = np.einsum(subscripts, *(_miniature(factor.array) for factor in factors), optimize=optimizes)
    return tuple(sorted(range(result.ndim), key=lambda axis: -result.strides[axis]))


def _with_certainty(cx: Context, result: Abstract, arrays: Sequence[Array], follows_sizes: bool) -> Abstract:
    if not isinstance(result, Array) or len(result.shape) < 2:
        return result
    flags = [constant(False, BOOL)] if follows_sizes else [layout.order_certainty(cx.builder, a) for a in arrays]
    unsure = [flag for flag in flags if flag is not None]
    return dataclasses.replace(result, c_known=cx.builder.all_of(unsure) if unsure else None)


@implements("numpy.einsum")
def einsum(
    cx: Context,
    subscripts: Abstract,
    *operands: Abstract,
    out: Abstract = NONE,
    dtype: Abstract = NONE,
    order: Abstract = K,
    casting: Abstract = _SAFE,
    optimize: Abstract = FALSE,
) -> Abstract:
    """`optimize` only chooses an order of contraction, and a good one is always chosen."""
    if not issubclass(cx.type_of(subscripts), str):
        subscripts, operands = _from_sublists(cx, (subscripts, *operands))
    arrays = [as_array(cx, operand) for operand in operands]
    spelling, optimizes = known(cx, subscripts, "the subscripts"), known(cx, optimize, "`optimize`") is not False
    parsed, kept = _parse(cx, spelling, arrays)
    factors, sizes = _aligned(cx, parsed)
    common, target = dtype_argument(cx, dtype) or common_dtype(arrays), outputs_of(cx, np.matmul, (), out)[0]
    if len(factors) == 1 and kept and set(kept) == set(sizes) and target is None:
        axes = list(zip(factors[0].labels, arrays[0].strides))
        strides = tuple(sum((stride for x, stride in axes if x == label), ZERO) for label in kept)
        return dataclasses.replace(arrays[0], shape=tuple(sizes[label] for label in kept), strides=strides)
    rule = known(cx, casting, "the casting rule")
    if not all(np.can_cast(array.dtype.numpy, common.numpy, rule) for array in arrays):
        cx.reject(TypeError, f"an operand could not be cast to {common.numpy!r} according to the rule {rule!r}")
    in_memory = _numpys_order(spelling, factors, optimizes)
    while len(factors) > 2:
        factors = _contract_cheapest_pair(cx, factors, kept, sizes, common)
    result = summed(cx, factors, kept, sizes, common, in_memory)
    result = _with_certainty(cx, result, arrays, follows_sizes=optimizes and len(arrays) > 2)
    if isinstance(result, Array) and known(cx, order, "the order") != "K":
        result = cx.call(Known(np.array), [result], {"order": order})
    return delivered(cx, result, common, target, casting)
