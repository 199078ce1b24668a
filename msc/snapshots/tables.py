"""Lists, sets and dicts of like items, which are passed whole so that their length needs no compiling."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from msc.compiler.frontend import classes
from msc.runtime import schema

DTYPES = {np.dtype(name): short for short, name in schema.NUMPY_NAMES.items() if hasattr(np, name)}
SCALARS: dict[type, schema.Type] = {
    type(None): schema.NONE,
    **{cls: schema.PythonType(cls.__name__) for cls in (bool, int, float, complex, str, bytes)},
    **{dtype.type: schema.ScalarType(short) for dtype, short in DTYPES.items()},
}
_MAX_DEPTH = 8


class Rows(NamedTuple):
    """A list, a set, or a dict whose `item` is a pair. With no `item`, every one so far is empty."""

    cls: type
    item: Pattern | None


class Record(NamedTuple):
    """A tuple, which has no `names`, or a dataclass."""

    cls: type
    names: tuple[str, ...] | None
    items: tuple[Pattern, ...]


Pattern: TypeAlias = "schema.Type | Rows | Record"


class IrregularError(Exception):
    """The items have no one pattern."""


def pattern_of(items: list[Any], depth: int = 0) -> Pattern:
    """What all the items, of which there is at least one, have in common."""
    kinds = set(map(type, items))
    if kinds <= SCALARS.keys():
        if int in kinds and not _fit([item for item in items if type(item) is int]):
            raise IrregularError
        options = sorted((SCALARS[cls] for cls in kinds), key=str)
        return options[0] if len(options) == 1 else schema.UnionType(tuple(options))
    cls = _only(kinds)
    if depth > _MAX_DEPTH:
        raise IrregularError
    if cls is np.ndarray:
        dtype, rank = _only((item.dtype, item.ndim) for item in items)
        if dtype in DTYPES and all(item.flags.writeable for item in items):
            return schema.ArrayType(DTYPES[dtype], (schema.Dim(),) * rank)
    elif cls in (list, set, dict):
        inner = [row for item in items for row in (item.items() if cls is dict else item)]
        return Rows(cls, pattern_of(inner, depth + 1) if inner else None)
    elif issubclass(cls, tuple):
        _only(map(len, items))
        return Record(cls, None, tuple(pattern_of(list(column), depth + 1) for column in zip(*items)))
    elif hasattr(cls, "__dataclass_fields__"):
        fields = [classes.instance_fields(item) for item in items]
        names = _only(map(tuple, fields))
        return Record(cls, names, tuple(pattern_of([own[name] for own in fields], depth + 1) for name in names))
    raise IrregularError


def _only(values: Iterable[Any]) -> Any:
    first, *others = set(values)
    if others:
        raise IrregularError
    return first


def _fit(numbers: list[int]) -> bool:
    return min(numbers) >= -(2**63) and max(numbers) < 2**63


def has_identity(pattern: Rows | Record) -> bool:
    return isinstance(pattern, Rows) or not (pattern.names is None or classes.is_frozen(pattern.cls))


def wire_type(pattern: Pattern | None) -> schema.Type:
    """An object with an identity is passed as a pair, whose first item is its place among the call's objects."""
    if not isinstance(pattern, Rows | Record):
        return pattern or schema.NONE
    contents: schema.Type = (
        schema.ListType(wire_type(pattern.item))
        if isinstance(pattern, Rows)
        else schema.TupleType(tuple(map(wire_type, pattern.items)))
    )
    return schema.TupleType((schema.INT, contents)) if has_identity(pattern) else contents


def encode(pattern: Pattern | None, item: Any, members: list[Any]) -> Any:
    """The item as a value of `wire_type(pattern)`. The objects with an identity are added to `members`."""
    if not isinstance(pattern, Rows | Record):
        return item
    place = len(members)
    if numbered := has_identity(pattern):
        members.append(item)
    contents: Any
    if isinstance(pattern, Record):
        parts = item if pattern.names is None else (getattr(item, name) for name in pattern.names)
        contents = tuple(encode(inner, part, members) for inner, part in zip(pattern.items, parts))
    elif isinstance(pattern.item, Rows | Record):
        contents = [encode(pattern.item, row, members) for row in (item.items() if pattern.cls is dict else item)]
    else:
        contents = list(item)
    return (place, contents) if numbered else contents


def classes_in(pattern: Pattern | None) -> list[type]:
    if isinstance(pattern, Record):
        return [pattern.cls, *(cls for item in pattern.items for cls in classes_in(item))]
    return classes_in(pattern.item) if isinstance(pattern, Rows) else []
