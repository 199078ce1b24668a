"""Intrinsics on the buffers of numbers behind `str`, `bytes` and hash tables. None checks its indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msc.compiler.builder import as_index
from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.packing import code_type
from msc.compiler.frontend.values import NONE, Abstract, Known, Scalar, Text, python_int
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import I64, DType
from msc.compiler.ir.values import Const
from msc.compiler.primitives.externs import APPEND, EXTERN, EXTERNS
from msc.compiler.primitives.identities import constant

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


class Words:
    """As the class of a `Text`: a buffer of 64-bit integers."""


def index_of(cx: Interpreter, value: Abstract) -> Index:
    """A value that is known to be an integer."""
    if isinstance(value, Known):
        return Index.of((int(value.value) + 2**63) % 2**64 - 2**63)
    assert isinstance(value, Scalar), value
    return as_index(cx.builder.cast(value.operand, I64))


def length_of(cx: Interpreter, text: Abstract) -> Index:
    return Index.of(len(text.value)) if isinstance(text, Known) else cx.builder.length(cx.text(text).ref)


def copy(cx: Interpreter, target: Operand, at: Index, source: Operand, start: Index, count: Index) -> None:
    def step(i: Index) -> Sequence[Operand]:
        cx.builder.store(target, at + i, cx.builder.load(source, start + i))
        return ()

    if count == 1:
        step(ZERO)
    else:
        cx.builder.loop(count, [], step)


def joined(cx: Interpreter, pieces: Sequence[Abstract], cls: type = str) -> Abstract:
    merged: list[Abstract] = []
    for piece in pieces:
        if merged and isinstance(piece, Known) and isinstance(merged[-1], Known):
            merged[-1] = Known(merged[-1].value + piece.value)
        elif not isinstance(piece, Known) or piece.value:
            merged.append(piece)
    if len(merged) <= 1:
        return merged[0] if merged else Known(cls())
    lengths = [length_of(cx, piece) for piece in merged]
    ref, at = cx.builder.alloc(code_type(cls), [sum(lengths, ZERO)]), ZERO
    for piece, length in zip(merged, lengths):
        copy(cx, ref, at, cx.text(piece).ref, ZERO, length)
        at += length
    first = merged[0].value if isinstance(merged[0], Known) else cx.text(merged[0]).prefix
    return Text(ref, cls, first if cls is str else "")


def part_of(cx: Interpreter, text: Text, start: Index, count: Index) -> Text:
    ref = cx.builder.alloc(code_type(text.cls), [count])
    copy(cx, ref, ZERO, text.ref, start, count)
    return Text(ref, text.cls)


def _base(cx: Interpreter, text: Abstract) -> type:
    return str if issubclass(cx.type_of(text), str) else bytes


@Intrinsic
def concatenate(cx: Interpreter, *pieces: Abstract) -> Abstract:
    return joined(cx, pieces, _base(cx, pieces[0]))


@Intrinsic
def appended(cx: Interpreter, text: Abstract, tail: Abstract) -> Abstract:
    """`text + tail`, which a loop may repeat without copying what it has each time."""
    if not isinstance(text, Text) or (isinstance(tail, Known) and not tail.value):
        return concatenate.run(cx, text, tail)
    refs = [text.ref, cx.text(tail).ref]
    return Text(cx.builder.emit(EXTERN, refs, [text.ref.type], attributes={"name": APPEND})[0], text.cls)


@Intrinsic
def substring(cx: Interpreter, text: Abstract, start: Abstract, stop: Abstract) -> Abstract:
    if isinstance(text, Known) and isinstance(start, Known) and isinstance(stop, Known):
        return Known(text.value[start.value : stop.value])
    return part_of(cx, cx.text(text), index_of(cx, start), index_of(cx, stop) - index_of(cx, start))


@Intrinsic
def blank(cx: Interpreter, cls: Known, count: Abstract) -> Abstract:
    return Text(cx.builder.alloc(code_type(cls.value), [index_of(cx, count)]), cls.value)


@Intrinsic
def code(cx: Interpreter, text: Abstract, at: Abstract) -> Abstract:
    if isinstance(text, Known) and isinstance(at, Known) and at.value < len(text.value):
        return Known(ord(text.value[at.value : at.value + 1]))
    element = cx.builder.load(cx.text(text).ref, index_of(cx, at))
    number = as_index(cx.builder.cast(element, I64))
    if element.type is not I64:
        cx.builder.facts.assume_le(0, number)
        cx.builder.facts.assume_le(number, 255 if element.type is DType.U8 else 0x10FFFF)
    return python_int(number)


@Intrinsic
def set_code(cx: Interpreter, text: Text, at: Abstract, number: Abstract) -> Abstract:
    cx.builder.store(text.ref, index_of(cx, at), cx.builder.cast(index_of(cx, number), code_type(text.cls)))
    return NONE


@Intrinsic
def copy_codes(cx: Interpreter, target: Text, at: Abstract, source: Abstract) -> Abstract:
    """Gives the position after the copy."""
    count = length_of(cx, source)
    copy(cx, target.ref, index_of(cx, at), cx.text(source).ref, ZERO, count)
    return python_int(index_of(cx, at) + count)


@Intrinsic
def mix(cx: Interpreter, state: Abstract, word: Abstract) -> Abstract:
    """One step of a hash: a number in [0, 2**63) whose low bits depend on all those of both arguments."""
    builder, u64 = cx.builder, DType.U64
    both = builder.apply("bitwise_xor", *(builder.cast(index_of(cx, value), u64) for value in (state, word)))
    spread = builder.apply("multiply", builder.apply("add", both, Const(1, u64)), Const(0x9E3779B97F4A7C15, u64))
    folded = builder.apply("bitwise_xor", spread, builder.apply("right_shift", spread, Const(32, u64)))
    return python_int(builder.cast(builder.apply("right_shift", folded, Const(1, u64)), I64))


@Intrinsic
def float_bits(cx: Interpreter, number: Abstract) -> Abstract:
    return python_int(cx.builder.bitcast(_operand(number, DType.F64), I64))


def _operand(value: Abstract, dtype: DType) -> Operand:
    if isinstance(value, Known):
        return constant(value.value, dtype)
    assert isinstance(value, Scalar)
    return value.operand


@Intrinsic
def extern(cx: Interpreter, name: Known, *args: Abstract) -> Abstract:
    """A function of the runtime, with `bytes` for its text."""
    operands = [
        _operand(arg, dtype) if isinstance(dtype, DType) else cx.text(arg).ref
        for arg, dtype in zip(args, EXTERNS[name.value].operands)
    ]
    results = cx.builder.extern(name.value, *operands)
    if results and isinstance(dtype := results[0].type, DType):
        return Scalar(results[0], dtype, python=True)
    return Text(results[0], bytes) if results else NONE
