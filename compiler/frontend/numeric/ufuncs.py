"""Calling a ufunc or `where`: NumPy's promotion and broadcasting around one element."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import elements, layout
from msc.compiler.frontend.numeric.arguments import (
    convert,
    dtype_argument,
    dtype_of,
    ir_dtype,
    is_array,
    is_python,
    known,
    scalar,
)
from msc.compiler.frontend.numeric.broadcasting import (
    complaint,
    joined_shape,
    operands_complaint,
    stretched,
    stretched_to,
)
from msc.compiler.frontend.numeric.checks import check, is_trusted
from msc.compiler.frontend.numeric.construction import as_array, as_numeric, result_type
from msc.compiler.frontend.numeric.layout import Shape
from msc.compiler.frontend.values import NONE, TRUE, Abstract, Array, Known, is_none, make_tuple, tuple_items
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, F64, I64, DType
from msc.compiler.library.numpy.marks import implements
from msc.compiler.primitives.identities import constant

SAME_KIND = Known("same_kind")
_WEAK: dict[str, type] = {"i": int, "u": int, "f": float, "c": complex}
Input = Array | Operand


@functools.cache
def _loop(ufunc: np.ufunc, given: tuple[Any, ...], dtype: DType | None, casting: Any) -> tuple[np.dtype[Any], ...]:
    """`given` holds a DType for a strong operand, a Python type for a weak one, and None for a missing output."""
    dtypes = tuple(item.numpy if isinstance(item, DType) else item for item in given)
    if all(isinstance(item, type) for item in dtypes[: ufunc.nin]):
        dtypes = tuple(np.dtype(item) if isinstance(item, type) else item for item in dtypes)
    if dtype is None:
        return ufunc.resolve_dtypes(dtypes, casting=casting)
    return ufunc.resolve_dtypes(dtypes, signature=(None,) * ufunc.nin + (dtype.numpy,) * ufunc.nout, casting=casting)


def loop_dtypes(
    cx: Context, ufunc: np.ufunc, values: Sequence[Abstract | None], dtype: DType | None, casting: Abstract
) -> list[DType]:
    """The dtypes in which `ufunc` computes, for its inputs and outputs `values`."""

    def strength(value: Abstract) -> Any:
        found = dtype_of(cx, value)
        return _WEAK[found.kind] if is_python(value) and found is not BOOL else found

    given = tuple(None if value is None else strength(value) for value in values)
    try:
        return [ir_dtype(cx, found) for found in _loop(ufunc, given, dtype, known(cx, casting, "the casting rule"))]
    except (TypeError, ValueError) as error:
        cx.reject(TypeError, str(error))


def _by_value(cx: Context, inputs: Sequence[Abstract], loop: list[DType]) -> list[DType]:
    """A Python int is compared with an integer array by value, even if the array's dtype can't hold it."""
    if not loop[0].is_integer:
        return loop
    limits = np.iinfo(loop[0].numpy)
    if all(not is_python(v) or (isinstance(v, Known) and limits.min <= v.value <= limits.max) for v in inputs):
        return loop
    return [*(DType.U64 if dtype_of(cx, value) is DType.U64 else I64 for value in inputs), BOOL]


def _warn_if_widened(cx: Context, inputs: Sequence[Abstract], loop: Sequence[DType]) -> None:
    arrays = [value for value in inputs if isinstance(value, Array)]
    scalars = [value for value in inputs if not isinstance(value, Array) and not is_python(value)]
    widens = loop[-1] is F64 and any(dtype_of(cx, value) is F64 for value in scalars)
    if widens and {array.dtype for array in arrays} == {DType.F32} and not is_trusted(cx):
        message = "an np.float64 scalar makes this float32 array float64, which halves the speed of what follows"
        cx.warn(message, "use a Python float: `math.sqrt(d)` or `float(...)` in place of `np.sqrt(d)`")


def _read(cx: Context, source: Input, dtype: DType, indices: Sequence[Index]) -> Operand:
    return cx.builder.cast(layout.load(cx.builder, source, indices), dtype) if isinstance(source, Array) else source


def _check_exponent(cx: Context, exponent: Input, dtype: DType) -> None:
    b = cx.builder
    if isinstance(exponent, Array):
        if exponent.dtype.kind != "i":
            return
        lowest = b.reduce("minimum", exponent.shape, lambda *indices: _read(cx, exponent, dtype, indices))
    else:
        lowest = exponent
    holds = b.apply("less_equal", constant(0, dtype), lowest)
    check(cx, holds, ValueError, "Integers to negative integer powers are not allowed.")


def _shapes(values: Sequence[Abstract | Operand]) -> list[Shape]:
    return [value.shape if isinstance(value, Array) else () for value in values]


def _elementwise(
    cx: Context,
    sources: Sequence[Input],
    dtypes: Sequence[DType],
    compute: Callable[[list[Operand]], Operand],
    shape: Shape,
) -> Array:
    b = cx.builder
    views = [stretched(b, source, shape) if isinstance(source, Array) else source for source in sources]
    arrays = [view for view in views if isinstance(view, Array)]

    def element(indices: Sequence[Index]) -> Operand:
        return compute([_read(cx, view, dtype, indices) for view, dtype in zip(views, dtypes)])

    result = layout.tabulate(b, shape, element, layout.kept_order(len(shape), arrays))
    return dataclasses.replace(result, c_known=layout.kept_certainty(b, shape, arrays))


def _into(
    cx: Context,
    out: Array,
    sources: Sequence[Input],
    dtypes: Sequence[DType],
    compute: Callable[[list[Operand]], Operand],
) -> None:
    """The last source is the mask of `where`."""
    b, shapes = cx.builder, _shapes(sources)
    layout.require_writeable(cx, out, "output array is read-only")
    if (widest := max(shapes, key=len)) and len(widest) > len(out.shape):
        template = "non-broadcastable output operand with shape %s doesn't match the broadcast shape %s"
        message, sizes = complaint(template, out.shape, widest)
        cx.reject(ValueError, message.format(*("?" if size.constant is None else size.constant for size in sizes)))
    why = operands_complaint([*shapes[:-1], out.shape])
    views = [stretched_to(cx, source, out.shape, why) if isinstance(source, Array) else source for source in sources]

    def element(indices: Sequence[Index]) -> Operand:
        *operands, wanted = (_read(cx, view, dtype, indices) for view, dtype in zip(views, dtypes))
        value = b.cast(compute(operands), out.dtype)
        return (
            value if wanted == constant(True, BOOL) else b.apply("select", wanted, value, layout.load(b, out, indices))
        )

    layout.overwrite(b, out, element)


def outputs_of(cx: Context, ufunc: np.ufunc, positional: Sequence[Abstract], out: Abstract) -> list[Array | None]:
    given = positional if is_none(out) else tuple_items(out) or (out,)
    if not all(is_none(value) or is_array(value) for value in given):
        cx.reject(TypeError, "return arrays must be of ArrayType")
    return [None if is_none(value) else as_array(cx, value) for value in given] + [None] * (ufunc.nout - len(given))


def call_ufunc(
    cx: Context,
    ufunc: np.ufunc,
    *args: Abstract,
    out: Abstract = NONE,
    where: Abstract = TRUE,
    dtype: Abstract = NONE,
    casting: Abstract = SAME_KIND,
) -> Abstract:
    name = ufunc.__name__
    if not ufunc.nin <= len(args) <= ufunc.nargs:
        cx.reject(
            TypeError,
            f"{name}() takes from {ufunc.nin} to {ufunc.nargs} positional arguments but {len(args)} were given",
        )
    inputs, outs = [as_numeric(cx, value) for value in args[: ufunc.nin]], outputs_of(cx, ufunc, args[ufunc.nin :], out)
    loop = loop_dtypes(cx, ufunc, [*inputs, *outs], dtype_argument(cx, dtype), casting)
    loop = _by_value(cx, inputs, loop) if name in elements.COMPARISONS else loop
    _warn_if_widened(cx, inputs, loop)
    taken, given = loop[: ufunc.nin], loop[ufunc.nin :]
    sources = [value if isinstance(value, Array) else convert(cx, value, to) for value, to in zip(inputs, taken)]
    if name == "power" and taken[1].kind == "i":
        _check_exponent(cx, sources[1], taken[1])
    mask = as_numeric(cx, where)
    if dtype_of(cx, mask) is not BOOL:
        cx.reject(TypeError, "`where` must be boolean")
    if ufunc.nout > 1 and any(outs):  # an output may be an input that the other output still needs
        sources = [
            _elementwise(cx, [s], [s.dtype], lambda x: x[0], s.shape) if isinstance(s, Array) else s for s in sources
        ]
    results: list[Abstract] = []
    for position, target in enumerate(outs):

        def compute(operands: list[Operand], position: int = position) -> Operand:
            return elements.evaluate(cx, ufunc, operands, given)[position]

        if target is not None:
            _into(
                cx,
                target,
                [*sources, mask if isinstance(mask, Array) else convert(cx, mask, BOOL)],
                [*taken, BOOL],
                compute,
            )
            results.append(target)
        # Without `out`, what `where` leaves out is unspecified, so it may as well be computed.
        elif shape := joined_shape(cx, _shapes([*sources, mask]), operands_complaint(_shapes(sources))):
            results.append(_elementwise(cx, sources, taken, compute, shape))
        else:
            results.append(scalar(compute([_read(cx, source, to, ()) for source, to in zip(sources, taken)])))
    return results[0] if ufunc.nout == 1 else make_tuple(results)


@implements("numpy.where")
def where(cx: Context, condition: Abstract, /, *choices: Abstract) -> Abstract:
    if not choices:
        return cx.call(Known(np.nonzero), [condition])
    if len(choices) != 2:
        cx.reject(ValueError, "either both or neither of x and y should be given")
    inputs = [as_numeric(cx, value) for value in (condition, *choices)]
    dtype = dtype_argument(cx, result_type(cx, *inputs[1:]))
    assert dtype is not None
    dtypes = [BOOL, dtype, dtype]
    _warn_if_widened(cx, inputs[1:], dtypes)

    def operand(value: Abstract, to: DType) -> Operand:
        """Unlike a ufunc, `where` wraps a Python int that doesn't fit."""
        return cx.builder.cast(convert(cx, value, dtype_of(cx, value)), to)

    sources = [value if isinstance(value, Array) else operand(value, to) for value, to in zip(inputs, dtypes)]
    shape = joined_shape(cx, _shapes(sources), operands_complaint(_shapes(sources)))
    return _elementwise(cx, sources, dtypes, lambda operands: cx.builder.apply("select", *operands), shape)
