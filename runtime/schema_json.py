"""Writes boundary types and exports as the JSON of `manifest.json`, and reads them back."""

from __future__ import annotations

from typing import Any, TypeAlias

from msc.runtime import schema
from msc.runtime.schema import ExportSpec, Parameter, Type

Json: TypeAlias = dict[str, Any]


def _dims_to_json(dims: tuple[schema.Dim, ...]) -> list[Json]:
    return [{key: value for key, value in vars(dim).items() if value is not None} for dim in dims]


def type_to_json(type_: Type) -> Json:
    items = [type_to_json(child) for child in schema.children(type_)]
    match type_:
        case schema.NoneType():
            return {"kind": "none"}
        case schema.PythonType(name):
            return {"kind": name}
        case schema.ScalarType(dtype):
            return {"kind": "scalar", "dtype": dtype}
        case schema.ArrayType(dtype, dims):
            return {"kind": "array", "dtype": dtype, "dims": _dims_to_json(dims)}
        case schema.SparseType(name, keys, _, dims):
            return {"kind": "sparse", "name": name, "keys": list(keys), "items": items, "dims": _dims_to_json(dims)}
        case schema.TupleType():
            return {"kind": "tuple", "items": items}
        case schema.ListType(_, frozen):
            return {"kind": "list", "items": items, "frozen": frozen}
        case schema.SetType():
            return {"kind": "set", "items": items}
        case schema.DictType():
            return {"kind": "dict", "items": items}
        case schema.UnionType():
            return {"kind": "union", "items": items}
        case schema.FixedDictType(keys):
            return {"kind": "fixed_dict", "keys": list(keys), "items": items}
        case schema.RecordType(name, keys):
            return {"kind": "record", "name": name, "keys": list(keys), "items": items}
        case schema.ConvertedType(name):
            return {"kind": "converted", "name": name, "items": items}
        case schema.RecursiveType(name):
            return {"kind": "recursive", "name": name, "items": items}
        case schema.ReferenceType(name):
            return {"kind": "reference", "name": name}
        case schema.HandleType(entry):
            return {"kind": "handle", "entry": entry}
        case schema.ClosureType(call):
            return {"kind": "closure", "call": export_to_json(call)}


def type_from_json(data: Json) -> Type:
    items = tuple(type_from_json(item) for item in data.get("items", ()))
    dims = tuple(schema.Dim(**dim) for dim in data.get("dims", ()))
    match data["kind"]:
        case "none":
            return schema.NONE
        case "bool" | "int" | "float" | "complex" | "str" | "bytes" as name:
            return schema.PythonType(name)
        case "scalar":
            return schema.ScalarType(data["dtype"])
        case "array":
            return schema.ArrayType(data["dtype"], dims)
        case "sparse":
            return schema.SparseType(data["name"], tuple(data["keys"]), items, dims)
        case "tuple":
            return schema.TupleType(items)
        case "list":
            return schema.ListType(items[0], data.get("frozen", False))
        case "set":
            return schema.SetType(*items)
        case "dict":
            return schema.DictType(*items)
        case "union":
            return schema.UnionType(items)
        case "fixed_dict":
            return schema.FixedDictType(tuple(data["keys"]), items)
        case "record":
            return schema.RecordType(data["name"], tuple(data["keys"]), items)
        case "converted":
            return schema.ConvertedType(data["name"], *items)
        case "recursive":
            return schema.RecursiveType(data["name"], *items)
        case "reference":
            return schema.ReferenceType(data["name"])
        case "handle":
            return schema.HandleType(data["entry"])
        case "closure":
            return schema.ClosureType(export_from_json(data["call"]))
        case kind:
            raise ValueError(f"unknown kind of type {kind!r}")


def export_to_json(export: ExportSpec) -> Json:
    return {
        "name": export.name,
        "signature": str(export),
        "entry": export.entry,
        "parameters": [vars(parameter) | {"type": type_to_json(parameter.type)} for parameter in export.parameters],
        "result": type_to_json(export.result),
        "written_slots": sorted(export.written_slots),
        "updated": list(export.updated),
    }


def export_from_json(data: Json) -> ExportSpec:
    return ExportSpec(
        name=data["name"],
        entry=data["entry"],
        parameters=tuple(Parameter(**p | {"type": type_from_json(p["type"])}) for p in data["parameters"]),
        result=type_from_json(data["result"]),
        written_slots=frozenset(data["written_slots"]),
        updated=tuple(data["updated"]),
    )
