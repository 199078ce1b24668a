"""Writes `__init__.pyi`, which gives type checkers and editors the types of a loaded artifact."""

from __future__ import annotations

import collections
import keyword
from collections.abc import Sequence

from msc.runtime import schema
from msc.runtime.schema import ExportSpec, Type

# Everything is imported under a private name, so that no export can hide it.
_PREAMBLE = """\
# Signatures may differ only in ways that these types cannot show, such as rank.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
import builtins as _b
import typing as _t

import numpy as _np
import numpy.typing as _npt

__msc__: _t.Any
"""


def write_stub(exports: Sequence[ExportSpec]) -> str:
    writer = _StubWriter()
    by_name = collections.defaultdict(list)
    for export in exports:
        by_name[export.name].append(export)
    functions = [
        "@_t.overload\n" * (len(group) > 1) + writer.function(export)
        for name, group in by_name.items()
        if _is_name(name)
        for export in group
    ]
    return "\n".join([_PREAMBLE, *writer.classes, *functions, ""])


def _is_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


class _StubWriter:
    def __init__(self) -> None:
        self.classes: list[str] = []
        self._names: dict[Type, str] = {}

    def function(self, export: ExportSpec) -> str:
        parameters, optional = [], True
        for at, parameter in reversed(list(enumerate(export.parameters))):
            optional = optional and parameter.default is not None
            name = parameter.name if _is_name(parameter.name) else f"_{at}"
            parameters.append(f"{name}: {self._annotation(parameter.type, False)}" + " = ..." * optional)
        return f"def {export.name}({', '.join(reversed(parameters))}) -> {self._annotation(export.result, True)}: ..."

    def _annotation(self, type_: Type, is_result: bool) -> str:
        inner = [self._annotation(child, is_result) for child in schema.children(type_)]
        match type_:
            case schema.NoneType():
                return "None"
            case schema.PythonType(name):
                return f"_b.{name}"
            case schema.ScalarType(dtype):
                wider = {"b": "bool", "f": "float", "c": "complex"}.get(dtype[0], "int")
                return f"_np.{schema.NUMPY_NAMES[dtype]}" + ("" if is_result else f" | _b.{wider}")
            case schema.ArrayType(dtype):
                return f"_npt.NDArray[_np.{schema.NUMPY_NAMES[dtype]}]"
            case schema.TupleType():
                return f"_b.tuple[{', '.join(inner) or '()'}]"
            case schema.ListType(_, frozen):
                return f"_b.tuple[{inner[0]}, ...]" if frozen else f"_b.list[{inner[0]}]"
            case schema.SetType():
                return f"_b.set[{inner[0]}]"
            case schema.DictType():
                return f"_b.dict[{', '.join(inner)}]"
            case schema.UnionType() | schema.RecursiveType():
                return " | ".join(inner)
            case schema.FixedDictType():
                return f"_b.dict[_b.str, {inner[0] if len(set(inner)) == 1 else '_t.Any'}]"
            case schema.HandleType() | schema.SparseType() | schema.ConvertedType() | schema.ReferenceType():
                return "_t.Any"
            case schema.ClosureType(call):
                taken = ", ".join(self._annotation(each, False) for each in call.types[1:])
                return f"_t.Callable[[{taken}], {self._annotation(call.result, True)}]"
            case schema.RecordType():
                return self._record(type_, inner) if is_result else "_t.Any"

    def _record(self, record: schema.RecordType, annotations: Sequence[str]) -> str:
        if record not in self._names:
            name = self._names[record] = f"_{record.name if _is_name(record.name) else 'Record'}{len(self._names)}"
            keys = [key if _is_name(key) and key[0] != "_" else f"field{at}" for at, key in enumerate(record.keys)]
            fields = "".join(f"    {key}: {annotation}\n" for key, annotation in zip(keys, annotations))
            self.classes.append(f"class {name}(_t.NamedTuple):\n{fields or '    ...'}")
        return self._names[record]
