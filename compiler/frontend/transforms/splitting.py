"""Checks a strategy of `msc.shard` against its arrays, and marks them.

A strategy is nested like its tree, down to a tuple of parts for an array, or to None for anything.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msc.compiler.builder import as_index
from msc.compiler.frontend import kinds
from msc.compiler.frontend.context import UnsplitIntrinsic
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import is_array, is_number, known
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.transforms import trees
from msc.compiler.frontend.transforms.flattening import Leaf
from msc.compiler.frontend.transforms.trees import Path, spell
from msc.compiler.frontend.unions import narrow
from msc.compiler.frontend.values import NONE, Abstract, Array, Known, is_none
from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Operand, Primitive
from msc.compiler.ir.types import SIZE, Declared
from msc.compiler.primitives.collectives import FROM_PART, SPLIT, TO_PART, WHOLE_ARGUMENT, WHOLE_SIZE
from msc.compiler.primitives.control import INPUT

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_HINT = "give an array a tuple with the number of parts along each of its axes, such as (2, 1), or None"
_Parts = Sequence[int]
_Visit = Callable[[Array, _Parts], Abstract | None]


@UnsplitIntrinsic
def split(cx: Interpreter, name: Known, strategy: Abstract, tree: Abstract) -> Abstract:
    """The arrays stay what they are, so that a write to one reaches the caller."""

    def mark(array: Array, parts: _Parts) -> None:
        _emit(cx, SPLIT, array.ref, array.shape, array.strides, parts, [])

    _measure_arguments(cx)
    _walk(cx, mark, (name.value,), strategy, tree)
    return NONE


def _measure_arguments(cx: Interpreter) -> None:
    """Ahead of any loop that the shard is in, which may start from one of them."""
    top = cx.builder.scope
    while top.parent is not None:
        top = top.parent
    measured = {op.operands[0] for op in top.ops if WHOLE_ARGUMENT in op.attributes}
    with cx.builder.inside(top):
        for ref in [op.result for op in top.ops if op.primitive is INPUT]:
            if ref in cx.argument_refs and ref not in measured:
                attributes = {"parts": (), WHOLE_ARGUMENT: True}
                cx.builder.emit(SPLIT, [ref, product(cx.argument_refs[ref])], attributes=attributes)


@UnsplitIntrinsic
def from_parts(cx: Interpreter, name: Known, strategy: Abstract, tree: Abstract) -> Abstract:
    """With the whole, which is read-only, in place of each array that is a part."""

    def whole(array: Array, parts: _Parts) -> Abstract:
        shape = tuple(
            size if count == 1 else as_index(cx.builder.emit(WHOLE_SIZE, [size], [SIZE], (), {"parts": count})[0])
            for size, count in zip(array.shape, parts)
        )
        made = Leaf(array.dtype, shape).value(cx, _on_copy(cx, FROM_PART, array, shape, parts, 0)[0])
        return dataclasses.replace(as_array(cx, made), writeable=False)

    return _replacing(cx, whole, name, strategy, tree)


@UnsplitIntrinsic
def to_parts(cx: Interpreter, name: Known, strategy: Abstract, tree: Abstract) -> Abstract:
    def part(array: Array, parts: _Parts) -> Abstract:
        tensor, *sizes = _on_copy(cx, TO_PART, array, array.shape, parts, sum(count > 1 for count in parts))
        shape = tuple(size if count == 1 else as_index(sizes.pop(0)) for size, count in zip(array.shape, parts))
        return Leaf(array.dtype, shape).value(cx, tensor)

    return _replacing(cx, part, name, strategy, tree)


def _replacing(cx: Interpreter, change: _Visit, name: Known, strategy: Abstract, tree: Abstract) -> Abstract:
    if cx.surroundings.orders:
        cx.error("a transform can't be applied to a shard with `local=True`", "shard the transformed function instead")

    def if_split(array: Array, parts: _Parts) -> Abstract | None:
        return change(array, parts) if max(parts, default=1) > 1 else None

    return tree if (made := _walk(cx, if_split, (name.value,), strategy, tree)) is None else made


def _on_copy(
    cx: Interpreter, primitive: Primitive, array: Array, shape: Sequence[Index], parts: _Parts, sizes: int
) -> Sequence[Operand]:
    copy = Leaf(array.dtype, array.shape).operand(cx, array, ("",))
    strides = layout.dense_strides(tuple(shape), layout.c_order(len(shape)))
    return _emit(cx, primitive, copy, shape, strides, parts, [copy.type, *[SIZE] * sizes])


def _emit(
    cx: Interpreter,
    primitive: Primitive,
    array: Operand,
    shape: Sequence[Index],
    strides: Sequence[Index],
    parts: _Parts,
    results: Sequence[Declared],
) -> Sequence[Operand]:
    axes = [number for size, stride, count in zip(shape, strides, parts) if count > 1 for number in (size, stride)]
    attributes = {"parts": tuple(count for count in parts if count > 1)}
    return cx.builder.emit(primitive, [array, product(shape), *axes], results, (), attributes)


def _walk(cx: Interpreter, visit: _Visit, path: Path, strategy: Abstract, tree: Abstract) -> Abstract | None:
    """The tree with what `visit` gives in place of its arrays; or None if that never gives anything."""
    strategy, tree = narrow(cx, strategy), narrow(cx, tree)
    if is_none(strategy):
        return None
    subject, own, node = f"the strategy for {spell(path)}", trees.node_of(cx, strategy), trees.node_of(cx, tree)
    if own is None:
        cx.error(f"{subject} must be None, or a tuple that is known at build time", _HINT)
    if node is None:
        if len(own.items) == 1 and trees.node_of(cx, own.items[0]):  # MindSpore wraps that of a single result
            return _walk(cx, visit, path, own.items[0], tree)
        parts = _checked(cx, subject, known(cx, strategy, subject), tree)
        return visit(as_array(cx, tree), parts) if parts else None
    if not set(own.keys) <= set(node.keys) or (len(own.keys) < len(node.keys) and not issubclass(own.cls, dict)):
        cx.error(f"{subject} has {_contents(own)}, but is applied to {_contents(node)}", _HINT)
    strategies = dict(zip(own.keys, own.items))
    made = [_walk(cx, visit, (*path, key), strategies.get(key, NONE), item) for key, item in zip(node.keys, node.items)]
    if all(each is None for each in made):
        return None
    return trees.rebuilt(cx, node, [old if new is None else new for new, old in zip(made, node.items)], path)


def _contents(node: trees.Node) -> str:
    count = len(node.keys)
    return f"{count} item{'s' * (count != 1)}" if issubclass(node.cls, tuple | list) else f"the keys {list(node.keys)}"


def _checked(cx: Interpreter, subject: str, parts: tuple[Any, ...], value: Abstract) -> _Parts:
    if not all(hasattr(each, "__index__") and not isinstance(each, bool) and each > 0 for each in parts):
        cx.error(f"{subject} is {parts}, but numbers of parts must be positive integers", _HINT)
    if not is_array(value) and (parts or not is_number(value)):
        cx.error(f"{subject} is {parts}, but that is {kinds.describe(kinds.kind_of(cx, value))}, not an array", _HINT)
    if is_array(value) and len(parts) != (rank := len(as_array(cx, value).shape)):
        cx.error(f"{subject} is {parts}, but that array has {rank} ax{'i' if rank == 1 else 'e'}s", _HINT)
    return list(map(int, parts))
