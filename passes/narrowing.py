"""`--quantize` and `--precision`: keeps in fewer bits the f32 weights of products, and the tables that are looked up.

Such a constant becomes a `virtual` build that decodes a narrow one: it is never folded and always fused, so each
element is widened where it is used. Activations and sums stay in f32.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt

from msc.compiler.builder import Builder
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Function, Module, Op, Operand, Primitive
from msc.compiler.ir.types import F32, DType
from msc.compiler.ir.values import Const, Global
from msc.compiler.primitives import memory
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.survey import Access, Range, accesses, ranges
from msc.passes.dead_code import remove_dead_code
from msc.passes.fusion import fuse_producers
from msc.passes.inlining import inline_calls
from msc.passes.options import Options
from msc.passes.promotion import promote_refs
from msc.passes.quantizing import quantized
from msc.passes.regrouping import resolve_regroups
from msc.passes.rewriter import Operands, Rewriter, map_functions
from msc.passes.sharding.marks import erase_marks

_MIN_ELEMENTS = 1024
_MIN_GROUP = 16  # elements that share a scale


@dataclass(frozen=True)
class _Stored:
    """`shape` is (outer, group, inner): the elements along the middle axis share one of the `scales`."""

    numbers: Global
    shape: tuple[int, int, int]
    scales: Global | None = None


def narrow_weights(module: Module, options: Options) -> Module:
    if options.weights is None:
        return module
    inlined = inline_calls(erase_marks(module))
    shapes = _groupings(fuse_producers(remove_dead_code(promote_refs(resolve_regroups(inlined)))))
    stored = {array: each for array, shape in shapes.items() if (each := _stored(array, shape, options.weights))}
    return map_functions(module, _Decoder(stored).function, [memory.GLOBAL, memory.CONSTANT])


def _groupings(module: Module) -> dict[Global, tuple[int, int, int]]:
    """The constants that are only ever loaded from, and at least once as weights or a table. A product decides."""
    shapes: dict[Global, list[tuple[bool, tuple[int, int, int]]]] = defaultdict(list)
    refused = set(module.writable_globals)
    for function in module.functions.values():
        constants = _arrays(function, memory.CONSTANT)
        for op in function.body.walk():
            passed = (*op.operands[op.primitive is memory.LOAD :], *(y for each in op.regions for y in each.yields))
            refused.update(constants[each] for each in passed if each in constants)
        for access in (access for op in function.body.ops for access in accesses(op) if access.array in constants):
            array = constants[access.array]
            if array.dtype is F32 and array.data.size >= _MIN_ELEMENTS:
                shapes[array] += _uses(access, array.data.size)
    return {
        array: max(found, key=lambda use: use[0])[1]
        for array, found in shapes.items()
        if found and array not in refused
    }


def _arrays(function: Function, primitive: Primitive) -> dict[Operand, Global]:
    return {op.result: op.attributes["array"] for op in function.body.walk() if op.primitive is primitive}


def _uses(access: Access, size: int) -> Iterator[tuple[bool, tuple[int, int, int]]]:
    """Whether the access is a product's, and the groups that suit it."""

    def spans(axes: Sequence[Range]) -> list[tuple[int, int]]:
        strides = ((access.index.stride(index), extent.constant) for index, extent in axes)
        return [(abs(step.constant), count or size) for step, count in strides if step and step.constant]

    if _is_factor(access) and (summed := spans(ranges(access.around[-1][0]))):
        inner, whole = min(step for step, _ in summed), max(step * count for step, count in summed)
        whole = size if size % whole else whole
        if whole % inner == 0 and whole // inner >= _MIN_GROUP:
            yield True, (size // whole, whole // inner, inner)
    elif not access.index.values <= {index for index, _ in access.ranges}:  # the data picks a row
        yield from ((False, (size // n, n, 1)) for step, n in spans(access.ranges) if step == 1 and _is_row(n, size))


def _is_row(length: int, size: int) -> bool:
    return _MIN_GROUP <= length < size and size % length == 0


def _is_factor(access: Access) -> bool:
    if len(access.around) < 2 or (found := find_contraction(access.around[-2][0])) is None:
        return False
    return any(side.block.ops == (access.op,) for side in (found.left, found.right))


def _stored(array: Global, shape: tuple[int, int, int], kind: str) -> _Stored | None:
    """None for weights that the narrow type can't hold."""
    data, name = array.data, f"{array.name}.{kind}"
    grouped = data.reshape(shape)
    largest = np.maximum(grouped.max(axis=1, keepdims=True), -grouped.min(axis=1, keepdims=True))
    if not largest.max() <= (np.finfo(np.float16).max if kind == "f16" else 2.0**127):
        return None
    if kind == "int8":
        numbers, scales = quantized(grouped, largest)
        return _Stored(Global(name, numbers.ravel()), shape, Global(f"{array.name}.scales", scales.ravel()))
    return _Stored(Global(name, data.astype(np.float16) if kind == "f16" else _bfloat16_bits(data)), (1, data.size, 1))


def _bfloat16_bits(data: npt.NDArray[np.float32]) -> npt.NDArray[np.uint16]:
    """Rounds finite numbers to the nearest, and ties to even."""
    bits = data.view(np.uint32)
    return ((bits + (0x7FFF + (bits >> 16 & 1))) >> 16).astype(np.uint16)


def _widened(builder: Builder, number: Operand) -> Operand:
    if number.type is not DType.U16:
        return builder.cast(number, F32)
    return builder.bitcast(builder.apply("left_shift", builder.cast(number, DType.U32), Const(16, DType.U32)), F32)


class _Decoder(Rewriter):
    def __init__(self, stored: Mapping[Global, _Stored]) -> None:
        super().__init__()
        self._stored = stored

    def visit(self, op: Op) -> Operands:
        if op.primitive not in (memory.GLOBAL, memory.CONSTANT) or op.attributes["array"] not in self._stored:
            return self.copy(op)
        builder, stored = self.builder, self._stored[op.attributes["array"]]

        def constant(array: Global) -> Operand:
            return self.at_top(lambda: builder.constant_tensor(array))

        numbers, scales = constant(stored.numbers), constant(stored.scales) if stored.scales else None

        def element(outer: Index, member: Index, inner: Index) -> Operand:
            number = _widened(builder, builder.load(numbers, row_major([outer, member, inner], stored.shape)))
            if scales is None:
                return number
            return builder.apply("multiply", number, builder.load(scales, outer * stored.shape[2] + inner))

        decoded = builder.build(stored.shape, element)
        builder.scope.ops[-1] = replace(builder.scope.ops[-1], attributes={"virtual": True})
        return [builder.thaw(decoded) if op.primitive is memory.GLOBAL else decoded]


def round_parameters(module: Module, options: Options) -> Module:
    """A parameter stays in f32, as training and checkpoints need. `--precision` rounds it where a product reads it."""

    def change(function: Function) -> Function:
        named = {value for value, array in _arrays(function, memory.GLOBAL).items() if array.parameter}
        named |= {op.result for op in function.body.walk() if op.primitive is memory.FREEZE and op.operands[0] in named}
        among = (access for op in function.body.ops for access in accesses(op) if access.array in named)
        loads = {access.op for access in among if _is_factor(access) and access.op.result.type is F32}
        return _Rounder(loads, options.weights == "f16").function(function) if loads else function

    return map_functions(module, change, [memory.GLOBAL]) if options.weights in ("f16", "bf16") else module


class _Rounder(Rewriter):
    def __init__(self, loads: set[Op], is_f16: bool) -> None:
        super().__init__()
        self._loads, self._is_f16 = loads, is_f16

    def visit(self, op: Op) -> Operands:
        results, builder = self.copy(op), self.builder
        if op not in self._loads:
            return results
        if self._is_f16:
            return [_widened(builder, builder.cast(results[0], DType.F16))]

        def on_bits(name: str, bits: Operand, number: int) -> Operand:
            return builder.apply(name, bits, Const(number, DType.U32))

        bits = builder.bitcast(results[0], DType.U32)
        nudge = on_bits("add", on_bits("bitwise_and", on_bits("right_shift", bits, 16), 1), 0x7FFF)
        is_nan = builder.apply("not_equal", results[0], results[0])
        rounded = builder.apply("select", is_nan, Const(0x7FC00000, DType.U32), builder.apply("add", bits, nudge))
        return [_widened(builder, builder.cast(on_bits("right_shift", rounded, 16), DType.U16))]
