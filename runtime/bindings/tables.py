"""Writes the C file that is linked with each model: the tables of `c/model.h`, and the header's functions."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Final

from msc.runtime import schema
from msc.runtime.bindings.interface import CFunction, CValue, Interface, dtype_of
from msc.runtime.bindings.names import string_literal
from msc.runtime.program import Program
from msc.runtime.sources import fill_template
from msc.runtime.targets import required_features
from msc.runtime.weights import ALIGNMENT, Weights, raw_bytes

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
    schema.UnionType: "UNION",
}


def write_tables(program: Program, interface: Interface, weights: Weights, build_id: str) -> str:
    table = _TypeTable()
    exports = [table.add_export(function) for function in interface.functions]
    entries = dict.fromkeys(filter(None, (program.initializer, *(export.entry for export in program.exports))))
    embedded, globals_ = _globals(weights)
    return fill_template(
        "tables.c.in",
        prefix=interface.prefix,
        entries="\n".join(f"MSC_HIDDEN int32_t msc_fn_{entry}(msc_context *);" for entry in entries),
        embedded="\n".join(embedded),
        globals=_rows(globals_),
        dims=_rows(table.dims),
        types=_rows(table.rows),
        exports=_rows(exports),
        build_id=string_literal(build_id),
        export_count=len(exports),
        type_count=len(table.rows),
        global_count=len(globals_),
        initializer=f"msc_fn_{program.initializer}" if program.initializer else "NULL",
        state_slots=program.state_slots,
        state_pointers=program.state_pointers,
        weights_bytes=weights.size if weights.is_needed else 0,
        weights_header_bytes=len(weights.header),
        weights_header_hash=f"{weights.header_hash:#x}u",
        cpu=string_literal(program.cpu),
        cpu_features=string_literal(
            "".join(f"{name} " for name in required_features(program.cpu, program.cpu_features))
        ),
        functions="\n\n".join(_definitions(interface, f, index) for index, f in enumerate(interface.functions)),
    )


def _rows(rows: Sequence[str]) -> str:
    return "\n".join(f"    {{{row}}}," for row in rows or ["0"])  # C has no empty arrays


def _globals(weights: Weights) -> tuple[list[str], list[str]]:
    embedded, rows = [], []
    for index, (global_, offset) in enumerate(zip(weights.globals, weights.offsets)):
        size = global_.data.nbytes
        if offset is None:
            alignment, data = ALIGNMENT if size >= ALIGNMENT else 16, string_literal(bytes(raw_bytes(global_)))
            embedded.append(f"static _Alignas({alignment}) const char msc_global_{index}[] = {data};")
        place = f".embedded = msc_global_{index}" if offset is None else f".offset = {offset}"
        rows.append(f"{place}, .bytes = {size}, .writable = {int(global_.writable)}")
    return embedded, rows


def _definitions(interface: Interface, function: CFunction, index: int) -> str:
    addresses = [(f"&{name}" if value.is_passed_by_value else name) or "NULL" for name, value in function.parameters]
    result = "result" if function.has_result else "NULL"
    text = (
        f"{interface.prototype(function)} {{\n"
        f"    const void *msc_arguments[] = {{{', '.join(addresses or ['NULL'])}}};\n"
        f"    return msc_api_call((msc_session *)context, &msc_exports[{index}], msc_arguments, {result}, error);\n}}"
    )
    if function.has_result:
        release = f"msc_api_release(msc_exports[{index}].outputs, result);"
        text += f"\n\nvoid {function.name}_release({function.name}_result *result) {{ {release} }}"
    return text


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


class _TypeTable:
    """The rows of `msc_types`, in which the items of a type lie side by side."""

    def __init__(self) -> None:
        self.rows: list[str] = []
        self.dims: list[str] = []
        self._variables: dict[str, int] = {}
        self._slots = itertools.count()
        self._written: frozenset[int] = frozenset()

    def add_export(self, function: CFunction) -> str:
        export = function.export
        self._variables, self._slots, self._written = {}, itertools.count(), export.written_slots
        labels = [parameter.name for parameter in export.parameters]
        first = self._add_side_by_side([(value, "0", label) for (_, value), label in zip(function.parameters, labels)])
        self.rows.append(f".kind = MSC_KIND_TUPLE, .count = {len(labels)}, .items = msc_types + {first}")
        parameters, variable_count = len(self.rows) - 1, len(self._variables)
        outputs = self._add_side_by_side([(function.outputs, "0", "")])
        return (
            f"{string_literal(export.name)}, msc_fn_{export.entry}, msc_types + {parameters}, msc_types + {outputs}, "
            f"{len(export.updated)}, {variable_count}"
        )

    def _add_side_by_side(self, places: Sequence[tuple[CValue, str, str]]) -> int:
        """Each place is a value, its offset in its parent, and its label if it is part of an argument."""
        first = len(self.rows)
        self.rows += [""] * len(places)
        for at, place in enumerate(places):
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
