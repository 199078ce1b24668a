"""Work on all the leaves of a tree, and on the lists and dicts in it whose length only a run knows."""

from typing import Any, TypeAlias

import numpy as np

from msc.compiler.frontend.transforms.trees import tree_map
from msc.compiler.library.numpy.intrinsics import require

Tree: TypeAlias = Any  # nested tuples, lists, dicts and dataclasses of numbers and arrays
_LENGTHS = "a container of {} items is given for one of {}"


def map_open_ended(function: Any, container: Any, *others: Any) -> Any:
    for other in others:
        require(len(other) == len(container), ValueError, _LENGTHS, len(other), len(container))
    keys = container if isinstance(container, dict) else range(len(container))
    mapped = [tree_map(function, container[key], *[other[key] for other in others]) for key in keys]
    if isinstance(container, dict):
        return dict(zip(container, mapped))
    return tuple(mapped) if isinstance(container, tuple) else mapped


def items_at(container: Any, keys: tuple[Any, ...]) -> tuple[Any, ...]:
    require(len(container) == len(keys), ValueError, _LENGTHS, len(container), len(keys))
    return tuple([container[key] for key in keys])


def copied(tree: Tree) -> Tree:
    """New containers of the same leaves."""
    return tree_map(lambda leaf: leaf, tree)


def conjugated(tree: Tree) -> Tree:
    return tree_map(lambda leaf: leaf.conjugate() if is_complex(leaf) else leaf, tree)


def is_complex(leaf: Any) -> bool:
    return isinstance(leaf, complex | np.number | np.ndarray) and bool(np.iscomplexobj(leaf))


def shaped_like(leaf: Any, elements: Any) -> Any:
    """A leaf of the same type and shape, from a vector."""
    if isinstance(leaf, np.ndarray):
        return elements.astype(leaf.dtype).reshape(leaf.shape)
    return type(leaf)(elements[0])


def ravel(tree: Tree) -> Any:
    """All its numbers as one vector of f64, in which a complex number takes two places."""
    parts = [np.zeros(0)]

    def add(leaf: Any) -> None:
        elements = np.ravel(leaf)
        if elements.dtype.kind not in "fc":
            raise TypeError("a list or dict that is differentiated, and whose length varies, must hold only floats")
        parts.append(
            elements.astype(np.complex128).view(np.float64) if is_complex(leaf) else elements.astype(np.float64)
        )

    tree_map(add, tree)
    return np.concatenate(parts)


def ravel_like(tree: Tree, other: Tree) -> Any:
    def conformed(leaf: Any, given: Any) -> Any:
        require(np.shape(given) == np.shape(leaf), ValueError, "an item of a container has the wrong shape")
        return shaped_like(leaf, np.ravel(given))

    return ravel(tree_map(conformed, tree, other))


def unravel(tree: Tree, vector: Any) -> Tree:
    end = 0

    def take(leaf: Any) -> Any:
        nonlocal end
        start, end = end, end + np.size(leaf) * (1 + is_complex(leaf))
        return shaped_like(leaf, vector[start:end].view(np.complex128) if is_complex(leaf) else vector[start:end])

    return tree_map(take, tree)
