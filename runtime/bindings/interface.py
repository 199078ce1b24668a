"""Lays out a model's C API: a function for each signature, and a struct for each compound type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final

from msc.runtime import schema
from msc.runtime.bindings.names import Namespace, symbol_prefix
from msc.runtime.closures import with_closures
from msc.runtime.program import Program
from msc.runtime.schema import ExportSpec, Type

PYTHON_DTYPES: Final[Mapping[str, str]] = {"bool": "bool", "int": "i64", "float": "f64", "complex": "c128"}
SCALAR_SPELLINGS: Final[Mapping[str, str]] = {
    **{dtype: f"{name}_t" for dtype, name in schema.NUMPY_NAMES.items() if dtype[0] in "iu"},
    **{dtype: f"msc_{dtype}" for dtype in ("f16", "c64", "c128")},
    **{"bool": "bool", "f32": "float", "f64": "double"},
}
_STRUCTS: Final = (schema.NoneType, schema.TupleType, schema.RecordType, schema.FixedDictType, schema.ConvertedType)
_OWN_NAMES: Final = ("context", "context_create", "context_destroy", "context_statistics", "python_host")


@dataclass(frozen=True)
class CValue:
    """How a value of `type` is spelled in C.

    `members` are its items, each under the path that leads to it in the struct; None takes no room and has the path "".
    A list, set or dict has one member, `items`, and that of a dict is the pair of a key and its value.
    A converted type is spelled as its one member.
    """

    type: Type
    spelling: str
    members: tuple[tuple[str, CValue], ...] = ()

    @property
    def is_sequence(self) -> bool:
        return isinstance(self.type, schema.ListType | schema.SetType | schema.DictType)

    @property
    def is_passed_by_value(self) -> bool:
        return isinstance(self.type, schema.PythonType | schema.ScalarType | schema.HandleType)


@dataclass(frozen=True)
class CFunction:
    """The function of one signature. A parameter of type None has the name "", and is left out of the prototype.

    `into` names its twin that fills the caller's buffers, if the sizes of the result follow from the arguments'.
    """

    name: str
    export: ExportSpec
    parameters: tuple[tuple[str, CValue], ...]
    outputs: CValue
    into: str = ""

    @property
    def has_result(self) -> bool:
        return self.outputs.type != schema.NONE

    def signature(self, first: str) -> str:
        """Its parameter list in C, after `first`."""
        declared = [first]
        for name, value in self.parameters:
            if name:
                declared.append(
                    f"{value.spelling} {name}" if value.is_passed_by_value else f"const {value.spelling} *{name}"
                )
        if self.has_result:
            declared.append(f"{self.name}_result *result")
        return f"({', '.join(declared)}, msc_error *error)"


@dataclass(frozen=True)
class CCallback:
    """`function` describes the host's function, and its name is that of the pointer type. `connect` sets it."""

    function: CFunction
    arguments: CValue
    connect: str


@dataclass(frozen=True)
class Interface:
    """`structs` are in the order in which they must be declared. `functions` end with those that call closures.

    `parameters` starts the names of the functions on parameters, or is "" if the model has none.
    """

    prefix: str
    structs: tuple[CValue, ...]
    functions: tuple[CFunction, ...]
    callbacks: tuple[CCallback, ...]
    parameters: str

    def prototype(self, function: CFunction, name: str) -> str:
        return f"msc_status {name}{function.signature(f'{self.prefix}_context *context')}"

    def connector(self, callback: CCallback) -> str:
        return f"void {callback.connect}({self.prefix}_context *context, {callback.function.name} function, void *user)"


def dtype_of(type_: Type) -> str | None:
    """The dtype of a number or an array."""
    if isinstance(type_, schema.PythonType):
        return PYTHON_DTYPES.get(type_.name)
    return type_.dtype if isinstance(type_, schema.ScalarType | schema.ArrayType) else None


def design_interface(program: Program) -> Interface:
    prefix = symbol_prefix(program.name)
    designer, exports = _Designer(prefix), with_closures(program.exports)
    claim = designer.names.claim
    # Names go first to the exports, and last to what later versions of msc have added, so that theirs never change.
    names = [claim(f"{prefix}_{export.name}", "_result", "_release") for export in program.exports]
    names += [claim(f"{prefix}_call_{call.name}", "_result", "_release") for call in exports[len(names) :]]
    functions = [designer.function(name, export) for name, export in zip(names, exports)]
    functions = [replace(f, into=claim(f"{f.name}_into")) if _takes_buffers(f.export) else f for f in functions]
    callbacks = tuple(map(designer.callback, program.callbacks))
    verbs = ("_read", "_write", "_save", "_load")
    parameters = claim(f"{prefix}_parameters", *verbs) if program.parameters else ""
    return Interface(prefix, tuple(designer.structs), tuple(functions), callbacks, parameters)


def _takes_buffers(export: ExportSpec) -> bool:
    """Whether the result has arrays, all of known sizes, and nothing else that needs memory."""
    arrays = schema.array_types(export.result)
    is_flat = all(dtype_of(type_) or isinstance(type_, _STRUCTS) for type_ in schema.walk(export.result))
    is_sized = all(dim.size is not None or dim.name for array in arrays for dim in array.dims)
    return bool(arrays) and is_flat and is_sized and not export.updated


class _Designer:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._records: dict[object, CValue] = {}
        self._recursive: dict[str, str] = {}  # the struct of each recursive type that is being laid out
        self.names = Namespace(f"{prefix}_{name}" for name in _OWN_NAMES)
        self.structs: list[CValue] = []

    def function(self, name: str, export: ExportSpec, first: str = "context") -> CFunction:
        labels = [parameter.name for parameter in export.parameters]
        parameters = self._members(name, labels, export.types, taken=(first, "result", "error"))
        result = self._value(export.result, f"{name}_value")
        if not export.updated:
            return CFunction(name, export, parameters, result)
        members = (
            *(self._final(name, *parameters[at]) for at in export.updated),
            ("result" if export.result != schema.NONE else "", result),
        )
        outputs = self._struct(schema.TupleType(tuple(value.type for _, value in members)), f"{name}_outputs", members)
        return CFunction(name, export, parameters, outputs)

    def _final(self, name: str, label: str, parameter: CValue) -> tuple[str, CValue]:
        final = schema.final_type(parameter.type)
        return label, parameter if final is parameter.type else self._value(final, f"{name}_{label}_shape")

    def callback(self, spec: ExportSpec) -> CCallback:
        connect = self.names.claim(f"{self._prefix}_connect_{spec.name}")
        function = self.function(self.names.claim(f"{self._prefix}_{spec.name}_callback", "_result"), spec, "user")
        arguments = self._struct(schema.TupleType(spec.types), f"{function.name}_arguments", function.parameters)
        return CCallback(function, arguments, connect)

    def _members(
        self, owner: str, labels: Sequence[str], types: Sequence[Type], taken: Sequence[str] = ()
    ) -> tuple[tuple[str, CValue], ...]:
        values = [self._value(type_, f"{owner}_{label}") for label, type_ in zip(labels, types)]
        names = Namespace([*taken, *(value.spelling for value in values), f"{self._prefix}_context", f"{owner}_result"])
        return tuple(("" if v.type == schema.NONE else names.claim(label), v) for label, v in zip(labels, values))

    def _struct(self, type_: Type, name: str, members: tuple[tuple[str, CValue], ...]) -> CValue:
        self.structs.append(CValue(type_, self.names.claim(name), members))
        return self.structs[-1]

    def _value(self, type_: Type, name: str) -> CValue:
        match type_:
            case schema.NoneType():
                return CValue(type_, "char")
            case schema.PythonType() | schema.ScalarType():
                dtype = dtype_of(type_)
                return CValue(type_, SCALAR_SPELLINGS[dtype] if dtype else "msc_text")
            case schema.ArrayType():
                return CValue(type_, "msc_array")
            case schema.HandleType() | schema.ClosureType():
                return CValue(type_, "msc_closure *")
            case schema.ConvertedType(_, item):
                plain = self._value(item, name)
                return CValue(type_, plain.spelling, (("", plain),))
            case schema.RecursiveType(label, item):
                outer, spelling = self._recursive, self.names.claim(name)
                self._recursive = {**outer, label: spelling}
                self.structs.append(CValue(type_, spelling, (("value", self._value(item, f"{spelling}_value")),)))
                self._recursive = outer
                return self.structs[-1]
            case schema.ReferenceType(label):
                return CValue(type_, f"struct {self._recursive[label]} *")
            case schema.TupleType(items):
                return self._struct(type_, name, self._members(name, [f"item{at}" for at in range(len(items))], items))
            case schema.FixedDictType(keys, items):
                return self._struct(type_, name, self._members(name, keys, items))
            case schema.RecordType(record, keys, items):
                if (identity := (type_, *self._recursive.values())) not in self._records:
                    name = f"{self._prefix}_{record}"
                    self._records[identity] = self._struct(type_, name, self._members(name, keys, items))
                return self._records[identity]
            case schema.ListType(item) | schema.SetType(item):
                return self._struct(type_, name, (("items", self._value(item, f"{name}_item")),))
            case schema.DictType(key, value):
                members = self._members(name, ("key", "value"), (key, value))
                entry = self._struct(schema.TupleType((key, value)), f"{name}_entry", members)
                return self._struct(type_, name, (("items", entry),))
            case schema.UnionType(options):
                members = self._members(name, [f"option{at}" for at in range(len(options))], options)
                return self._struct(type_, name, tuple((path and f"as.{path}", value) for path, value in members))
