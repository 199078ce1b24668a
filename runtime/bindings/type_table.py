"""Describes signatures to the runtime, as rows of `msc_type`, `msc_dim` and `msc_export`."""

from __future__ import annotations

import itertools
from collections.abc import Container, Mapping, Sequence
from typing import Final

from msc.runtime import schema
from msc.runtime.bindings.interface import CCallback, CFunction, CValue, dtype_of
from msc.runtime.bindings.names import string_literal

_KINDS: Final[Mapping[type, str]] = {
    schema.NoneType: "NONE",
    schema.PythonType: "NUMBER",
    schema.ScalarType: "SCALAR",
    schema.ArrayType: "ARRAY",
    schema.TupleType: "TUPLE",
    schema.ListType: "LIST",
    schema.SetType: "SET",
    schema.DictType: "DICT",
    schema.FixedDictType: "FIXED_DICT",
    schema.RecordType: "RECORD",
    schema.SparseType: "RECORD",
    schema.UnionType: "UNION",
    schema.ConvertedType: "CONVERTED",
    schema.RecursiveType: "RECURSIVE",
    schema.ReferenceType: "REFERENCE",
    schema.HandleType: "CLOSURE",
    schema.ClosureType: "CLOSURE",
}


def _member_labels(value: CValue, label: str) -> Sequence[str]:
    match value.type:
        case schema.TupleType(items):
            return [f"{label}[{at}]" for at in range(len(items))]
        case schema.FixedDictType(keys):
            return [f"{label}[{key!r}]" for key in keys]
        case schema.RecordType(_, keys):
            return [f"{label}.{key}" for key in keys]
        case _:
            return [f"{label}[...]" if value.is_sequence else label] * len(value.members)


class TypeTable:
    """The rows of `msc_types`, in which the items of a type lie side by side. `entries` are a level's, by name."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.rows: list[str] = []
        self.dims: list[str] = []
        self._entries = entries
        self._recursive: dict[str, int] = {}  # the row of each recursive struct, by how a reference to it is spelled
        self._variables: dict[str, int] = {}
        self._slots = itertools.count()
        self._written: Container[int] = ()

    def add_export(self, function: CFunction) -> str:
        export = function.export
        labelled = [(value, parameter.name) for (_, value), parameter in zip(function.parameters, export.parameters)]
        row = self._add_call(export.name, labelled, function.outputs, export.written_slots)
        if function.into:
            self._slots, self._written = itertools.count(), range(len(schema.array_types(export.result)))
            row += f", .buffers = msc_types + {self._add_side_by_side([(function.outputs, '0', 'result')])}"
        row += f", .entry = {self._entries.index(export.entry)}, .updated_count = {len(export.updated)}"
        return f"{row}, .variable_count = {len(self._variables)}"

    def add_callback(self, callback: CCallback) -> str:
        """The export that it is when read backwards."""
        function = callback.function
        row = self._add_call(function.export.name, [(function.outputs, "result")], callback.arguments, ())
        return f"{row}, .variable_count = {len(self._variables)}"

    def _add_call(
        self, name: str, parameters: Sequence[tuple[CValue, str]], outputs: CValue, written: Container[int]
    ) -> str:
        self._variables, self._slots, self._written = {}, itertools.count(), written
        first = self._add_side_by_side([(value, "0", label) for value, label in parameters])
        self.rows.append(f".kind = MSC_KIND_TUPLE, .count = {len(parameters)}, .items = msc_types + {first}")
        row = f".name = {string_literal(name)}, .parameters = msc_types + {len(self.rows) - 1}"
        return f"{row}, .outputs = msc_types + {self._add_side_by_side([(outputs, '0', '')])}"

    def _add_side_by_side(self, places: Sequence[tuple[CValue, str, str]]) -> int:
        """Each place is a value, its offset in its parent, and its label if it is part of an argument."""
        first = len(self.rows)
        self.rows += [""] * len(places)
        for at, place in enumerate(places):
            if isinstance(place[0].type, schema.RecursiveType):
                self._recursive[f"struct {place[0].spelling} *"] = first + at
            self.rows[first + at] = self._row(*place)
        return first

    def _row(self, value: CValue, offset: str, label: str) -> str:
        type_ = value.type
        kind = str(type_).upper() if type_ in (schema.STR, schema.BYTES) else _KINDS[type(type_)]
        row = f".kind = MSC_KIND_{kind}, .size = sizeof({value.spelling}), .offset = {offset}"
        if label:
            row += f", .label = {string_literal(label)}"
        if dtype := dtype_of(type_):
            row += f", .dtype = MSC_{dtype.upper()}"
        if isinstance(type_, schema.ListType) and type_.frozen:
            row += ", .frozen = 1"
        if isinstance(type_, schema.HandleType | schema.ClosureType):
            entry = type_.entry if isinstance(type_, schema.HandleType) else type_.call.entry
            row += f", .entry = {self._entries.index(entry)}"
        if isinstance(type_, schema.ReferenceType):
            row += f", .items = msc_types + {self._recursive[value.spelling]}"
        if isinstance(type_, schema.ArrayType):
            row += f", .count = {len(type_.dims)}"
            if label:
                row += f", .dims = msc_dims + {len(self.dims)}, .written = {int(next(self._slots) in self._written)}"
                self.dims += map(self._dim, type_.dims)
        if value.members:
            places = [
                (
                    member,
                    f"offsetof({value.spelling}, {path})" if path and not value.is_sequence else "0",
                    label and own,
                )
                for (path, member), own in zip(value.members, _member_labels(value, label))
            ]
            row += f", .count = {len(places)}, .items = msc_types + {self._add_side_by_side(places)}"
        return row

    def _dim(self, dim: schema.Dim) -> str:
        if dim.size is not None:
            return f"{dim.size}, {dim.size}, -1, NULL"
        most = "INT64_MAX" if dim.bound is None else dim.bound
        if dim.name is None:
            return f"0, {most}, -1, NULL"
        return f"0, {most}, {self._variables.setdefault(dim.name, len(self._variables))}, {string_literal(dim.name)}"
