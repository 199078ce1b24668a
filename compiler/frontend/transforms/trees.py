"""Takes apart and rebuilds nested tuples, lists, dicts and dataclasses.

A list or dict whose length only a run knows can't be taken apart here. The library handles one as a whole.
"""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msc.compiler.frontend import attributes, classes, literals, objects, storage
from msc.compiler.frontend.context import Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.numeric.arguments import is_array
from msc.compiler.frontend.unions import narrow, split
from msc.compiler.frontend.values import NOTHING, Abstract, Heap, Known, Tuple, Union, is_none, make_struct, tuple_items

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Path = tuple[object, ...]
"""A name for a tree, and the keys that lead down from it."""
ARGUMENTS = "the arguments"
_MAX_DEPTH = 32


@dataclass(frozen=True)
class Node:
    cls: type
    keys: tuple[object, ...]
    items: tuple[Abstract, ...]


def spell(path: Path) -> str:
    name, *keys = path
    if name == ARGUMENTS and keys:
        name = f"argument {keys.pop(0)}"
    return str(name) + "".join(f"[{key!r}]" for key in keys)


def is_open_ended(cx: Interpreter, value: Abstract) -> bool:
    value = cx.heap.resolve(cx, value)
    return (
        not isinstance(value, Union) and issubclass(cx.type_of(value), list | dict | tuple) and not node_of(cx, value)
    )


def node_of(cx: Interpreter, value: Abstract) -> Node | None:
    """None for a leaf, and for what is open-ended."""
    if isinstance(value, Union):
        return None
    value, cls = cx.heap.resolve(cx, value), cx.type_of(value)
    if dataclasses.is_dataclass(cls):
        names = tuple(field.name for field in dataclasses.fields(cls))
        return Node(cls, names, tuple(attributes.get(cx, value, name) for name in names))
    if isinstance(value, Heap) or not issubclass(cls, tuple | list | dict):
        return None
    if not issubclass(cls, dict):
        items = tuple_items(value) or storage.static_rows(cx, value, "#items") or ()
        return Node(cls, tuple(range(len(items))), items)
    keys, items = (storage.static_rows(cx, value, column) or () for column in ("#keys", "#values"))
    known = tuple(key.value for key in keys if isinstance(key, Known))
    return Node(cls, known, items) if len(known) == len(keys) else None


def rebuilt(cx: Interpreter, node: Node, items: Sequence[Abstract], path: Path) -> Abstract:
    """A node like the given one. A dataclass is made without running its methods."""
    if issubclass(node.cls, tuple):
        return Tuple(tuple(items), node.cls if hasattr(node.cls, "_fields") else tuple)
    if issubclass(node.cls, list):
        return literals.new_list(cx, items, path)
    if issubclass(node.cls, dict):
        made = literals.new_dict(cx, list(zip(map(Known, node.keys), items)), path)
        return cx.run(node.cls, made) if node.cls is collections.OrderedDict else made
    fields = dict(zip(map(str, node.keys), items))
    if classes.is_frozen(node.cls) and node.cls not in cx.heap.boxed:
        return make_struct(node.cls, **fields)
    made = objects.create(cx, node.cls, path)
    for name, item in fields.items():
        objects.write(cx, made, name, item)
    return made


def items_like(cx: Interpreter, node: Node, other: Abstract, path: Path) -> Sequence[Abstract]:
    """Those of another tree's node, which must have the same keys. A list may stand for a tuple."""
    if is_open_ended(cx, other) and issubclass(node.cls, tuple | list | dict):
        from msc.compiler.library.transforms.trees import items_at

        return cx.items(cx.run(items_at, other, Known(node.keys))) or ()
    theirs = node_of(cx, other)
    if theirs is None or set(theirs.keys) != set(node.keys):
        found = f"a `{cx.type_of(other).__name__}`" if theirs is None else f"the keys {list(theirs.keys)}"
        cx.reject(TypeError, f"{spell(path)} should have the keys {list(node.keys)}, but has {found}")
    return [theirs.items[theirs.keys.index(key)] for key in node.keys]


def walk(cx: Interpreter, visit: Callable[..., Abstract], path: Path, tree: Abstract, *others: Abstract) -> Abstract:
    """A tree like the first, of `visit(path, leaf, *others)` for each leaf and each open-ended container."""
    tree, *rest = (narrow(cx, each) for each in (tree, *others))
    if (node := node_of(cx, tree)) is None:
        return visit(path, tree, *rest)
    if len(path) > _MAX_DEPTH:
        cx.error(f"{spell(path[:1])} is nested more than {_MAX_DEPTH} deep, or contains itself")
    rows = zip(node.keys, node.items, *(items_like(cx, node, other, path) for other in rest))
    return rebuilt(cx, node, [walk(cx, visit, (*path, key), *row) for key, *row in rows], path)


@UnsplitIntrinsic
def tree_map(cx: Interpreter, function: Abstract, tree: Abstract, *others: Abstract) -> Abstract:
    """A tree like the first, of `function(leaf, *others)`. None is no leaf, and stays."""
    from msc.compiler.library.transforms.trees import map_open_ended

    def visit(path: Path, leaf: Abstract, *rest: Abstract) -> Abstract:
        if isinstance(leaf, Known) and leaf.value is None:
            return leaf
        if any(isinstance(each, Union) and any(map(_nests, each.options)) for each in (leaf, *rest)):
            return split(cx, [leaf, *rest], of_options)
        if is_open_ended(cx, leaf):
            return cx.run(map_open_ended, function, leaf, *rest)
        return cx.call(function, [leaf, *rest])

    def of_options(one: Abstract, *rest: Abstract) -> Abstract:
        if not is_none(one) and any(_nests(other) != _nests(one) for other in rest):
            cx.reject(TypeError, "these two nests of containers don't have the same structure")
        return tree_map.run(cx, function, one, *rest)

    return walk(cx, visit, ("the tree",), tree, *others)


def _nests(value: Abstract) -> object:
    """A token that values which may match have in common. It is false for a leaf."""
    if value is NOTHING or isinstance(value, Union):
        return None
    cls = classes.type_of(value)
    return dict if issubclass(cls, dict) else list if issubclass(cls, list | tuple) else dataclasses.is_dataclass(cls)


def _has_forms(cx: Interpreter, value: Abstract) -> bool:
    if isinstance(value := narrow(cx, value), Union):
        options = [option for option in value.options if option is not NOTHING]
        return sum(is_array(option) for option in options) > 1
    return isinstance(value, Tuple) and any(_has_forms(cx, item) for item in value.items)


@UnsplitIntrinsic
def has_forms(cx: Interpreter, *values: Abstract) -> Abstract:
    """Whether there is an array among them, or in their tuples, whose rank or dtype only a run knows."""
    return Known(_has_forms(cx, Tuple(values)))


@Intrinsic
def each_form(cx: Interpreter, function: Abstract, *args: Abstract, **kwargs: Abstract) -> Abstract:
    return cx.call(function, args, kwargs)


@Intrinsic
def map_prefix(cx: Interpreter, name: Known, function: Abstract, prefix: Abstract, tree: Abstract) -> Abstract:
    """`tree` with `function(leaf of the prefix, part)` in place of each part that such a leaf stands for."""

    def visit(path: Path, own: Abstract, part: Abstract) -> Abstract:
        if node_of(cx, own) is None:
            return cx.call(function, [own, part])
        if (node := node_of(cx, part)) is None:
            cx.reject(ValueError, f"{spell(path)} is nested, but what it describes is not")
        rows = zip(node.keys, items_like(cx, node, own, path), node.items)
        return rebuilt(cx, node, [visit((*path, key), *row) for key, *row in rows], path)

    return visit((name.value,), prefix, tree)
