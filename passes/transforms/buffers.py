"""Emits whole-array steps on flat buffers: zeros, copies and sums."""

from collections.abc import Callable, Sequence

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import memory
from msc.compiler.primitives.rules import numbers_of
from msc.passes.transforms.chain_rule import total

Sizes = Sequence[Index]


def zeros(builder: Builder, dtype: DType, sizes: Sizes) -> Operand:
    return builder.build(sizes, lambda *_: zero(dtype))


def freeze(builder: Builder, ref: Operand) -> Operand:
    return builder.emit(memory.FREEZE, [ref], [Tensor(numbers_of(ref))])[0]


def copy_of(builder: Builder, array: Operand, sizes: Sizes, start: Index | int = 0) -> Operand:
    """A tensor of the elements from `start` on."""
    return builder.build(sizes, lambda *at: builder.load(array, row_major(at, sizes) + start))


def unless_copy(builder: Builder, tensor: Operand) -> Operand:
    """The tensor that a build just made is a copy of, if it is one."""
    build = builder.definitions[tensor] if isinstance(tensor, Value) else None
    if build is None or [op.primitive for op in build.body.ops] != [memory.LOAD]:
        return tensor
    (load,), in_order = build.body.ops, row_major(build.body.params, build.sizes)
    is_whole = builder.known_length(load.operands[0]) == builder.known_length(tensor)
    is_copy = load.results == build.body.yields and load.operands[0].type == tensor.type and load.index(1) == in_order
    return load.operands[0] if is_copy and is_whole else tensor


def sum_of(builder: Builder, tensors: Sequence[Operand], sizes: Sizes) -> Operand:
    def element(*at: Index) -> Operand:
        added = total(builder, [builder.load(tensor, row_major(at, sizes)) for tensor in tensors])
        assert added is not None
        return added

    return tensors[0] if len(tensors) == 1 else builder.build(sizes, element)


def each_position(builder: Builder, sizes: Sizes, step: Callable[[Index], object]) -> None:
    builder.forall(sizes, lambda *at: step(row_major(at, sizes)))


def copy_into(builder: Builder, ref: Operand, array: Operand, sizes: Sizes, start: Index | int = 0) -> None:
    each_position(builder, sizes, lambda at: builder.store(ref, at + start, builder.load(array, at)))


def add_at(builder: Builder, ref: Operand, position: Index, addend: Operand) -> None:
    builder.store(ref, position, builder.apply("add", builder.load(ref, position), addend))


def add_into(builder: Builder, ref: Operand, array: Operand, sizes: Sizes) -> None:
    each_position(builder, sizes, lambda at: add_at(builder, ref, at, builder.load(array, at)))
