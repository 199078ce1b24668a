"""`msc.vmap`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend.transforms.arguments import refuse, require_sizes
from msc.compiler.frontend.transforms.lanes import for_lanes
from msc.compiler.frontend.transforms.trees import each_form, has_forms, map_prefix, tree_map
from msc.compiler.library.numpy.intrinsics import is_constant, require
from msc.compiler.library.transforms.trees import Tree


def _along(function: Callable[[Any, int], Any], in_axes: Tree, arguments: Tree) -> Tree:
    """The arguments, with `function(leaf, axis)` for each leaf that is mapped."""

    def part(axis: int | None, tree: Tree) -> Tree:
        return tree if axis is None else tree_map(lambda leaf: function(leaf, axis), tree)

    return map_prefix("in_axes", part, in_axes, arguments)


def _batch_size(in_axes: Tree, arguments: Tree) -> int:
    size, is_known = 0, False

    def measure(leaf: Any, axis: int) -> None:
        nonlocal size, is_known
        if not isinstance(leaf, np.ndarray) or not -leaf.ndim <= axis < leaf.ndim:
            refuse(
                "vmap is to map {} along an axis that it lacks", "give None in `in_axes` for what isn't mapped", leaf
            )
        if not is_known:
            size, is_known = leaf.shape[axis], True
        require_sizes(size, leaf.shape[axis], "vmap needs one batch size, but its arguments have {} and {}")

    _along(measure, in_axes, arguments)
    if is_constant(is_known) and not is_known:
        refuse("vmap needs at least one array to map over", "give an axis in `in_axes`")
    return size


def unbatched(stack: Any) -> Any:
    """The value that all the lanes gave."""
    require(len(stack) > 0, ValueError, "vmap has no items, so it has no value for a result whose axis is None")
    is_same = np.all((stack == stack[0]) | (stack != stack))
    require(is_same, ValueError, "`out_axes` is None for a result that differs between the items")
    return stack[0]


def _placed(axis: int | None, tree: Tree) -> Tree:
    def place(leaf: Any) -> Any:
        if not isinstance(leaf, np.ndarray):
            return leaf
        return unbatched(leaf) if axis is None else np.moveaxis(leaf, 0, axis)

    return tree_map(place, tree)


@dataclass(frozen=True, eq=False)
class _Batched:
    f: Callable[..., Any]
    in_axes: Tree
    out_axes: Tree

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if has_forms(args):
            return each_form(self, *args, **kwargs)
        axes = (self.in_axes, 0)

        def one_lane(lane: int) -> Any:
            own, named = _along(lambda leaf, axis: np.moveaxis(leaf, axis, 0)[lane], axes, (args, kwargs))
            return self.f(*own, **named)

        return map_prefix("out_axes", _placed, self.out_axes, for_lanes(one_lane, _batch_size(axes, (args, kwargs))))


def vmap(f: Callable[..., Any], in_axes: Tree = 0, out_axes: Tree = 0) -> Callable[..., Any]:
    """`f` for each item along an axis of its arguments, with the results stacked.

    An axis is an int, or None for what is not mapped. One may stand for a whole tuple, list, dict or dataclass.
    """
    return msc.jit(_Batched(f, in_axes, out_axes))
