"""Chooses one of several values by a run-time index: from tables of constants where it can, else by branching."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msc.compiler.builder import as_index
from msc.compiler.frontend import buffers, classes, kinds
from msc.compiler.frontend.packing import leaf_types, pack_filled, unpack
from msc.compiler.frontend.values import Abstract, Known, Scalar, Tuple
from msc.compiler.ir.index import Index
from msc.compiler.ir.types import I64, SIZE, DType, plain
from msc.compiler.primitives.identities import constant_value

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def _components(items: Sequence[Abstract]) -> list[tuple[Abstract, ...]] | None:
    """For tuples of one length, their first items, their second items and so on."""
    found = [kinds.parts(item) for item in items]
    shapes = {part and (part[0], part[1], len(part[2])) for part in found}
    if len(shapes) != 1 or found[0] is None or found[0][1] is not None or not found[0][2]:
        return None
    return list(zip(*(part[2] for part in found if part)))


def _types(items: Sequence[Abstract]) -> set[type] | None:
    known = [type(item.value) for item in items if isinstance(item, Known)]
    return set(known) if len(known) == len(items) else None


def is_tabular(items: Sequence[Abstract]) -> bool:
    """Whether the items are constants that tables can hold: numbers, strings, or like tuples of them."""
    if (components := _components(items)) is not None:
        return all(map(is_tabular, components))
    types = _types(items)
    if types is None:
        return False
    return types in ({str}, {bytes}) or all(cls is type(None) or issubclass(cls, classes.NUMBERS) for cls in types)


def look_up(cx: Interpreter, items: Sequence[Abstract], index: Index) -> Abstract:
    """`items[index]`, for tabular items."""
    builder, constants, types = cx.builder, cx.compilation.constants, _types(items)
    if (components := _components(items)) is not None:
        return Tuple(tuple(look_up(cx, component, index) for component in components), classes.type_of(items[0]))
    values = [item.value for item in items if isinstance(item, Known)]
    if types in ({str}, {bytes}):
        starts = constants.table(builder, list(itertools.accumulate(map(len, values), initial=0)), I64)
        start, stop = (as_index(builder.load(starts, at, SIZE)) for at in (index, index + 1))
        return buffers.part_of(cx, constants.text(builder, values[0][:0].join(values)), start, stop - start)
    kind = kinds.loosened(cx, kinds.kind_of(cx, items[0]))
    if len(types or ()) == 1 and isinstance(kind, kinds.Number) and (kind.dtype is not I64 or _fit(values)):
        return Scalar(builder.load(constants.table(builder, values, kind.dtype), index), kind.dtype, kind.python)
    for item in items:
        kind = kinds.join(cx, kind, kinds.loosened(cx, kinds.kind_of(cx, item)))
    leaves = []
    for column, declared in zip(zip(*(pack_filled(cx, item, kind) for item in items)), leaf_types(kind)):
        dtype = plain(declared)
        assert isinstance(dtype, DType)
        leaves.append(builder.load(constants.table(builder, list(map(constant_value, column)), dtype), index))
    return unpack(cx, kind, iter(leaves))


def _fit(numbers: Sequence[int]) -> bool:
    return min(numbers) >= -(2**63) and max(numbers) < 2**63


def switch(cx: Interpreter, items: Sequence[Abstract], index: Index) -> Abstract:
    """`items[index]`, by halving."""
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    below = cx.builder.apply("less", index, half)
    return cx.fork(below, lambda: switch(cx, items[:half], index), lambda: switch(cx, items[half:], index - half))
