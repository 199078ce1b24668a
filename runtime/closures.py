"""Finds and completes the calls of the closures that lie within results' types."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from msc.runtime import schema
from msc.runtime.schema import ClosureType, ExportSpec, Type, children, walk


def _rebuilt(type_: Type, change: Callable[[Type], Type]) -> Type:
    """`type_` with `change` applied to every type within it, each after its children."""
    inner = tuple(_rebuilt(child, change) for child in children(type_))
    match type_:
        case schema.TupleType() | schema.FixedDictType() | schema.RecordType():
            type_ = replace(type_, items=inner)
        case schema.ListType() | schema.SetType() | schema.ConvertedType() | schema.RecursiveType():
            type_ = replace(type_, item=inner[0])
        case schema.DictType():
            type_ = schema.DictType(*inner)
        case schema.UnionType():
            type_ = schema.UnionType(inner)
    return change(type_)


def with_calls(type_: Type, change: Callable[[ExportSpec], ExportSpec]) -> Type:
    """`type_` with `change` applied to the call of each closure in it."""
    return _rebuilt(type_, lambda part: ClosureType(change(part.call)) if isinstance(part, ClosureType) else part)


def with_closures(exports: Iterable[ExportSpec]) -> tuple[ExportSpec, ...]:
    """The exports, followed by the call of each closure that they, or those closures, return."""
    found = list(exports)
    for export in found:
        calls = (type_.call for type_ in walk(export.result) if isinstance(type_, ClosureType))
        found += [call for call in dict.fromkeys(calls) if call not in found]
    return tuple(found)


def with_written_slots(export: ExportSpec, slots_of: Callable[[str], frozenset[int]]) -> ExportSpec:
    """Fills that field, in the closures that the export returns too. `slots_of` takes the name of an entry."""
    result = with_calls(export.result, lambda call: with_written_slots(call, slots_of))
    return replace(export, written_slots=slots_of(export.entry), result=result)
