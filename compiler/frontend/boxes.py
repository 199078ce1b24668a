"""Keeps finite the type of a tuple or closure that contains its own kind, by putting its items in a record."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msc.compiler.frontend import classes, kinds
from msc.compiler.frontend.values import Static

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_PARTS = 32
"""A type of more parts than this is boxed as soon as it contains itself, rather than at the third level."""


def if_endless(cx: Interpreter, option: kinds.Kind) -> kinds.Kind:
    """An option of a choice, boxed if it seems to be growing without end."""
    if not isinstance(option, kinds.Composite) or classes.is_frozen(option.cls):
        return option
    depth = nesting(option, option.shape, counts=True)
    if depth < 2 or (depth == 2 and sum(1 for _ in kinds.within(option)) <= _MAX_PARTS):
        return option
    return _new_box(cx, option)


def nesting(kind: kinds.Kind, shape: kinds.Shape, counts: bool) -> int:
    """How deeply composites of one shape lie in each other, among those that are options of a choice."""
    if isinstance(kind, kinds.Choice):
        return max(nesting(option, shape, counts=True) for option in kind.options)
    if not isinstance(kind, kinds.Composite):
        return 0
    inner = max((nesting(item, shape, counts=False) for item in kind.items), default=0)
    return inner + (counts and kind.shape == shape)


def holding(cx: Interpreter, box: kinds.BoxKind, content: kinds.Composite) -> kinds.BoxKind:
    held = [
        part.value for part in kinds.within(content) if isinstance(part, kinds.Fixed) and isinstance(part.value, Static)
    ]
    if held:
        cx.move_to_heap(*held)
    for at, item in enumerate(content.items):
        widen(cx, box, at, item)
    return box


def widen(cx: Interpreter, box: kinds.BoxKind, position: int, item: kinds.Kind) -> kinds.Kind:
    """Gives the kind of an item of the box. Composites in it are boxed too unless they are flat, so it is finite."""
    for option in kinds.options_of(item):
        if isinstance(inner := kinds.loosened(cx, option), kinds.Composite) and not classes.is_frozen(inner.cls):
            parts = (kinds.loosened(cx, part) for item in inner.items for part in kinds.options_of(item))
            if any(isinstance(part, kinds.Composite | kinds.BoxKind) for part in parts):
                option = _new_box(cx, inner)
        cx.heap.widen(
            cx, box.site, str(position), kinds.Choice((option,)) if isinstance(option, kinds.BoxKind) else option
        )
    return cx.heap.layout(box.site).kinds.get(str(position), kinds.BOTTOM)


def _new_box(cx: Interpreter, content: kinds.Composite) -> kinds.BoxKind:
    return holding(cx, kinds.BoxKind(content.shape, cx.heap.root((cx.name, content.shape))), content)
