"""Checks a strategy of `msc.shard` against its arrays, and marks them. The arrays themselves stay as they are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msc.compiler.frontend import kinds
from msc.compiler.frontend.context import UnsplitIntrinsic
from msc.compiler.frontend.numeric.arguments import is_array, is_number, known
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.transforms import trees
from msc.compiler.frontend.transforms.trees import Path, spell
from msc.compiler.frontend.unions import narrow
from msc.compiler.frontend.values import NONE, Abstract, Known, is_none
from msc.compiler.ir.index import product
from msc.compiler.primitives.collectives import SPLIT

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_HINT = "give an array a tuple with the number of parts along each of its axes, such as (2, 1), or None"


@UnsplitIntrinsic
def split(cx: Interpreter, name: Known, strategy: Abstract, tree: Abstract) -> Abstract:
    """`strategy` is nested like the tree, down to a tuple of parts for an array, or to None for anything."""
    _split(cx, (name.value,), narrow(cx, strategy), narrow(cx, tree))
    return NONE


def _split(cx: Interpreter, path: Path, strategy: Abstract, tree: Abstract) -> None:
    if is_none(strategy):
        return
    own, node = trees.node_of(cx, strategy), trees.node_of(cx, tree)
    if own is None:
        cx.error(f"the strategy for {spell(path)} must be None, or a tuple that is known at build time", _HINT)
    if node is None:
        if len(own.items) == 1 and trees.node_of(cx, own.items[0]):  # MindSpore wraps that of a single result
            return _split(cx, path, own.items[0], tree)
        return _split_array(cx, path, known(cx, strategy, f"the strategy for {spell(path)}"), tree)
    if not set(own.keys) <= set(node.keys) or (len(own.keys) < len(node.keys) and not issubclass(own.cls, dict)):
        entries = f"the keys {list(own.keys)}" if issubclass(own.cls, dict) else f"{len(own.keys)} entries"
        items = f"{len(node.keys)} items" if issubclass(node.cls, tuple | list) else f"the keys {list(node.keys)}"
        cx.error(f"the strategy for {spell(path)} has {entries}, for {items}", _HINT)
    for key, part in zip(own.keys, own.items):
        _split(cx, (*path, key), narrow(cx, part), narrow(cx, node.items[node.keys.index(key)]))


def _split_array(cx: Interpreter, path: Path, parts: tuple[object, ...], value: Abstract) -> None:
    if not all(hasattr(each, "__index__") and not isinstance(each, bool) and each.__index__() > 0 for each in parts):
        cx.error(f"the strategy for {spell(path)} is {parts}, but numbers of parts must be positive integers", _HINT)
    if is_number(value) and not parts:
        return
    if not is_array(value):
        found = kinds.describe(kinds.kind_of(cx, value))
        cx.error(f"the strategy for {spell(path)} is {parts}, but that is {found}, and not an array", _HINT)
    array = as_array(cx, value)
    if len(parts) != len(array.shape):
        cx.error(f"the strategy for {spell(path)} is {parts}, but that array's rank is {len(array.shape)}", _HINT)
    axes = [
        (int(str(each)), size, stride) for each, size, stride in zip(parts, array.shape, array.strides) if each != 1
    ]
    sizes = [number for _, size, stride in axes for number in (size, stride)]
    attributes = {"parts": tuple(count for count, _, _ in axes)}
    cx.builder.emit(SPLIT, [array.ref, product(array.shape), *sizes], attributes=attributes)
