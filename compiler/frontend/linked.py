"""Calls of a user's C function. `runtime/linked.py` says how its arguments and results are passed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msc.compiler.builder import as_index
from msc.compiler.frontend import kinds, result_types
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.packing import pack_filled
from msc.compiler.frontend.values import Abstract, Array, Scalar
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import F64, I64, U8, DType, Ref
from msc.compiler.primitives import host_calls, memory
from msc.compiler.primitives.externs import EXTERN, LINKED
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Result = tuple[DType, tuple[Index, ...] | None]
"""The dtype and shape of an array; without a shape, a NumPy scalar."""

_ALIGNMENT = 64


def call(cx: Interpreter, symbol: str, args: Sequence[Abstract], wanted: Sequence[Result]) -> list[Abstract]:
    """The function is taken to be pure: it writes only its results."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", symbol):
        cx.error(f"{symbol!r} is not the name of a C function")
    builder, passed = cx.builder, [_argument(cx, symbol, result_types.plain(cx, arg)) for arg in args]
    parameters = tuple(schema.Parameter(f"arg{at}", type_) for at, (type_, _) in enumerate(passed))
    result = schema.TupleType(tuple(schema.ScalarType(str(dtype)) for dtype, _ in wanted))
    spec = host_calls.keyed(schema.ExportSpec(symbol, LINKED, parameters, result))

    # Each result starts at a multiple of _ALIGNMENT in one block; `lines` counts in those.
    lines, size = [ZERO], ZERO
    for dtype, shape in wanted:
        _check_shape(cx, shape or ())
        size = product(shape or ()) * dtype.bytes
        lines.append(lines[-1] + as_index(builder.apply("floor_divide", size + (_ALIGNMENT - 1), _ALIGNMENT)))
    is_alone = len(wanted) == 1
    operands = [*(operand for _, own in passed for operand in own), size if is_alone else lines[-1] * _ALIGNMENT]
    operands += [line * _ALIGNMENT for line in lines[:-1]]
    attributes = {"name": spec.entry, "signature": host_calls.describe(spec)}
    (block,) = builder.emit(EXTERN, operands, [Ref(wanted[0][0] if is_alone else U8)], attributes=attributes)
    return [_result(cx, block, line, *each, is_alone) for line, each in zip(lines, wanted)]


def _check_shape(cx: Interpreter, shape: Sequence[Index]) -> None:
    builder = cx.builder
    elements: Operand = builder.cast(Index.of(1), F64)
    for size in shape:
        builder.check(builder.apply("greater_equal", size, 0), "ValueError", "negative dimensions are not allowed")
        elements = builder.apply("multiply", elements, builder.cast(size, F64))
    builder.check(builder.apply("less", elements, builder.cast(Index.of(2**52), F64)), "ValueError", "array is too big")


def _argument(cx: Interpreter, symbol: str, value: Abstract) -> tuple[schema.Type, list[Operand]]:
    builder, kind = cx.builder, kinds.loosened(cx, kinds.kind_of(cx, value))
    if isinstance(value, Array) and isinstance(kind, kinds.ArrayKind):
        array = value if kind.contiguous else _copy(cx, value)
        return schema.ArrayType(str(array.dtype), (schema.Dim(),) * len(array.shape)), [
            array.ref,
            array.offset,
            *array.shape,
        ]
    if not isinstance(kind, kinds.Number) or kind.dtype.is_complex or kind.dtype is DType.F16:
        cx.error(f"the C function `{symbol}` can't take `{kinds.describe(kind)}`", "pass it arrays and real numbers")
    (number,) = pack_filled(cx, value, kind)
    return schema.ScalarType(str(kind.dtype)), [builder.cast(number, F64 if kind.dtype.is_float else I64)]


def _copy(cx: Interpreter, array: Array) -> Array:
    return layout.tabulate(cx.builder, array.shape, lambda indices: layout.load(cx.builder, array, indices))


def _result(
    cx: Interpreter, block: Operand, line: Index, dtype: DType, shape: tuple[Index, ...] | None, is_alone: bool
) -> Abstract:
    ref = block if block.type == Ref(dtype) else cx.builder.emit(memory.REINTERPRET, [block], [Ref(dtype)])[0]
    offset = line * (_ALIGNMENT // dtype.bytes)
    if shape is None:
        return Scalar(cx.builder.load(ref, offset), dtype, python=False)
    array = Array(ref, dtype, offset, shape, kinds.contiguous_strides(shape))
    return array if is_alone else _copy(cx, array)
