"""Interprets a function once, for any one lane of a batch, and stacks its results."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msc.compiler.builder import as_index
from msc.compiler.frontend import branches
from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.numeric.arguments import index_of, is_array, is_number
from msc.compiler.frontend.transforms import trees
from msc.compiler.frontend.transforms.flattening import Layout, Leaf
from msc.compiler.frontend.transforms.surroundings import BATCHING, surrounded
from msc.compiler.frontend.values import NONE, Abstract, Known, Union, python_int
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import SIZE
from msc.compiler.primitives import transforms

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

NUMBERS = "biufc"


def stacked(leaf: Leaf, count: Index, sizes: dict[Index, Operand] | None = None) -> Leaf:
    return Leaf(leaf.dtype, (count, *(as_index((sizes or {}).get(size, size)) for size in leaf.shape or ())))


@Intrinsic
def for_lanes(cx: Interpreter, function: Abstract, count: Abstract) -> Abstract:
    """The tree that `function(lane)` gives, with a first axis over the lanes in each leaf."""
    builder, lanes = cx.builder, index_of(cx, count)
    scope, found, yields = builder.open_for(lanes), list[Layout](), list[Operand]()

    def one_lane() -> Abstract:
        with surrounded(cx, cx.surroundings.within(BATCHING)):
            result = cx.call(function, [python_int(scope.arguments[0])])
        trees.walk(cx, lambda path, leaf: _check_stackable(cx, path, leaf), ("the result",), result)
        found.append(Layout(cx, "the result", result, NUMBERS))
        yields.extend(found[0].operands())
        return NONE

    lane = branches.explore(cx, scope, one_lane)
    if lane.store is None:
        builder.emit(transforms.LANES, [lanes], [], [builder.close(scope)], {"shared": 0})
        cx.throw(ValueError, "vmap has no items, and its function gives no result whose shape it could take")
    if changed := [cx.store.objects[key] for key, _ in lane.store.changes_from(cx.store) if key > 0]:
        cx.move_to_heap(*changed)
    cx.store.entries.update({key: fields for key, fields in lane.store.entries.items() if key not in cx.store.entries})
    (results,), born = found, scope.params[0].serial
    shapes = (size for leaf in results.leaves.values() for size in leaf.shape or ())
    shared = list(dict.fromkeys(size for size in shapes if any(value.serial >= born for value in size.values)))
    types = [*[SIZE] * len(shared), *map(transforms.stacked, results.types)]
    body = builder.close(scope, [*shared, *yields])
    made = builder.emit(transforms.LANES, [lanes], types, [body], {"shared": len(shared)})
    sizes = dict(zip(shared, made))
    results.leaves = {keys: stacked(leaf, lanes, sizes) for keys, leaf in results.leaves.items()}
    return results.filled("stacked", made[len(shared) :], keep_others=True)


def _check_stackable(cx: Interpreter, path: trees.Path, leaf: Abstract) -> Abstract:
    if trees.is_open_ended(cx, leaf):
        cx.error(f"vmap can't stack {trees.spell(path)}, whose length isn't known at build time", "return an array")
    if not (isinstance(leaf, Known | Union) or is_number(leaf) or is_array(leaf)):
        cx.error(f"vmap can't stack {trees.spell(path)}, which is a `{cx.type_of(leaf).__name__}`")
    return NONE
