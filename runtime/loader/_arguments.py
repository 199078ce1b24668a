"""Matches a call's arguments to one of an export's signatures, or says exactly what is wrong with them.

The native extension takes arguments that already have their exact types; every other call comes through here.
"""

from __future__ import annotations

import ast
import copy
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Json = Mapping[str, Any]
Importer = Callable[[Any, str], Any]  # From a value and its label to its array on the GPU, or None if it isn't one.

_PYTHON_NUMBERS: Mapping[str, type] = {"bool": bool, "int": int, "float": float, "complex": complex}
_KIND_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


class Bound(NamedTuple):
    """The chosen signature, the arguments converted to its exact types, and the caller's own objects."""

    signature: int
    converted: tuple[Any, ...]
    given: tuple[Any, ...]


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(bool if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")


def sparse_class(type_: Json) -> Any:
    """Imports SciPy, which only an artifact with a sparse type in its signatures needs."""
    return getattr(importlib.import_module("scipy.sparse"), type_["name"])


def bind(
    signatures: Sequence[Json], args: Sequence[Any], kwargs: Mapping[str, Any], importer: Importer | None = None
) -> Bound:
    """Picks the first signature that fits exactly, or else the first that fits once numbers are widened."""
    name = signatures[0]["name"]
    faults: dict[int, Exception] = {}
    for exact in (True, False) if len(signatures) > 1 else (False,):
        for index, signature in enumerate(signatures):
            try:
                given = _in_order(signature["parameters"], args, kwargs)
                converter = _Converter(exact, importer)
                pairs = zip(signature["parameters"], given, strict=True)
                return Bound(index, tuple(converter.convert(p["type"], value, p["name"]) for p, value in pairs), given)
            except (TypeError, ValueError, OverflowError) as fault:
                faults[index] = fault
    if len(signatures) == 1:
        raise type(faults[0])(f"{name}(): {faults[0]}")
    reasons = "".join(f"\n  {signatures[index]['signature']}: {fault}" for index, fault in faults.items())
    closest = next((type(fault) for fault in faults.values() if not isinstance(fault, TypeError)), TypeError)
    raise closest(f"{name}(): no signature fits these arguments{reasons}")


def _in_order(parameters: Sequence[Json], args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
    names = [parameter["name"] for parameter in parameters]
    if len(args) > len(names):
        own = [parameter["name"] for parameter in parameters if parameter["type"]["kind"] != "handle"]
        given = len(args) - len(names) + len(own)
        raise TypeError(f"takes {len(own)} argument{'s' * (len(own) != 1)} ({', '.join(own)}), got {given}")
    for key in kwargs:
        if key not in names:
            raise TypeError(f"got an unexpected keyword argument {key!r}")
        if names.index(key) < len(args):
            raise TypeError(f"got multiple values for argument {key!r}")
    values = list(args)
    for parameter in parameters[len(args) :]:
        if parameter["name"] in kwargs:
            values.append(kwargs[parameter["name"]])
        elif parameter["default"] is not None:
            values.append(ast.literal_eval(parameter["default"]))
        else:
            raise TypeError(f"missing the argument {parameter['name']!r}")
    return tuple(values)


def _described(value: object) -> str:
    if type(value) is np.ndarray:
        return f"an array of {value.dtype}"
    cls = type(value)
    if cls.__module__ == "builtins":
        return "None" if value is None else cls.__name__
    return f"{cls.__module__}.{cls.__qualname__}"


def _wrong_type(label: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"argument '{label}' must be {wanted}, not {_described(value)}")


def _number_rank(value: object) -> int | None:
    """The place of a number in bool < int < float < complex."""
    if isinstance(value, np.generic):
        return _KIND_RANKS.get(value.dtype.kind)
    return next((rank for rank, cls in enumerate(_PYTHON_NUMBERS.values()) if isinstance(value, cls)), None)


class Fields:
    """The converted attributes of a record argument."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.__dict__.update(fields)


class Plain(NamedTuple):
    """A converted argument as it crosses. Having a class of its own keeps an array of uint16 from passing as one."""

    item: Any


class _Converter:
    """Checks the arguments of one call against one signature, remembering the named sizes."""

    def __init__(self, exact: bool, importer: Importer | None = None) -> None:
        self._exact, self._importer = exact, importer
        self._sizes: dict[str, tuple[int, str]] = {}

    def convert(self, type_: Json, value: Any, label: str) -> Any:
        match type_["kind"]:
            case "none":
                return self._instance(type(None), "None", value, label)
            case "str":
                return self._text(self._instance(str, "a str", value, label), label)
            case "bytes":
                return bytes(self._instance(bytes, "bytes", value, label))
            case "scalar":
                dtype = numpy_dtype(type_["dtype"])
                return self._number(dtype.type, dtype, value, label)
            case "array":
                return self._array(type_, value, label)
            case "sparse":
                return self._sparse(type_, value, label)
            case "converted":
                return self._bfloat16(type_["items"][0], value, label)
            case "handle":
                return value
            case "union":
                return self.choose(type_["items"], value, label)[1]
            case kind if kind in _PYTHON_NUMBERS:
                return self._number(_PYTHON_NUMBERS[kind], np.dtype(_PYTHON_NUMBERS[kind]), value, label)
            case _:
                return self._container(type_, value, label)

    def choose(self, options: Sequence[Json], value: Any, label: str) -> tuple[int, Any]:
        faults: dict[int, Exception] = {}
        for exact in dict.fromkeys((True, self._exact)):
            for index, option in enumerate(options):
                attempt = _Converter(exact, self._importer)
                attempt._sizes = dict(self._sizes)
                try:
                    converted = attempt.convert(option, value, label)
                except (TypeError, ValueError, OverflowError) as fault:
                    faults[index] = fault
                else:
                    self._sizes = attempt._sizes
                    return index, converted
        telling = [fault for index, fault in faults.items() if options[index]["kind"] != "none"]
        raise telling[0] if len(telling) == 1 else TypeError("; or ".join(map(str, faults.values())))

    @staticmethod
    def _instance(cls: type, wanted: str, value: Any, label: str) -> Any:
        if not isinstance(value, cls):
            raise _wrong_type(label, wanted, value)
        return value

    @staticmethod
    def _text(value: str, label: str) -> str:
        try:
            return value.encode().decode()
        except UnicodeEncodeError as fault:
            raise ValueError(f"argument '{label}' cannot be encoded as UTF-8: {fault.reason}") from None

    def _number(self, cls: type, dtype: np.dtype[Any], value: Any, label: str) -> Any:
        rank = _number_rank(value)
        if type(value) is not cls and (self._exact or rank is None or rank > _KIND_RANKS[dtype.kind]):
            raise _wrong_type(label, cls.__name__, value)
        if dtype.kind in "iu":
            value = int(value)
            if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
                raise OverflowError(f"argument '{label}' does not fit {dtype}")
        return cls(value)

    def _array(self, type_: Json, value: Any, label: str) -> Any:
        dtype, dims = numpy_dtype(type_["dtype"]), type_["dims"]
        if self._importer and (on_device := self._importer(value, label)) is not None:
            value = on_device
        # Matrices and masked arrays give operators other meanings than the compiled ones.
        elif not isinstance(value, np.ndarray) or isinstance(value, np.matrix) or hasattr(value, "mask"):
            raise _wrong_type(label, f"a NumPy array {'or GPU array ' * bool(self._importer)}of {dtype}", value)
        else:
            value = np.asarray(value)
        if value.dtype != dtype:
            order = "" if value.dtype.isnative else " in native byte order"
            raise TypeError(f"argument '{label}' must be an array of {dtype}{order}, not an array of {value.dtype}")
        self._check_shape(dims, value, label)
        return value

    def _bfloat16(self, bits: Json, value: Any, label: str) -> Plain:
        if isinstance(value, np.ndarray) and value.dtype.name == "bfloat16":
            value = Plain(value.view(np.uint16))
        return Plain(self._array(bits, self._instance(Plain, "an array of bfloat16", value, label).item, label))

    def _sparse(self, type_: Json, value: Any, label: str) -> Any:
        """A twin that shares the caller's values, with index arrays of the signature's dtype."""
        if type(value) is not sparse_class(type_):
            raise _wrong_type(label, f"a scipy.sparse.{type_['name']}", value)
        self._check_shape(type_["dims"], value, label)
        if max(*value.shape, value.data.size) >= 2**31:
            raise OverflowError(f"argument '{label}' is too large for indices of int32")
        twin = copy.copy(value)
        twin.data = self._array(type_["items"][0], value.data, f"{label}.data")
        # Clipped, so that an index that is out of range stays so.
        first, second = (
            getattr(value, key).astype(np.int64).clip(-1, 2**31 - 1).astype(np.int32) for key in type_["keys"][1:3]
        )
        vars(twin).update(
            {"coords": (first, second)} if value.format == "coo" else {"indices": first, "indptr": second}
        )
        return twin

    def _check_shape(self, dims: Sequence[Json], value: Any, label: str) -> None:
        if value.ndim != len(dims):
            raise ValueError(f"argument '{label}' must have rank {len(dims)}, not {value.ndim} (shape {value.shape})")
        for axis, (dim, size) in enumerate(zip(dims, value.shape, strict=True)):
            found = f"argument '{label}' has size {size} on axis {axis}"
            if dim.get("size", size) != size:
                raise ValueError(f"{found}, which must be {dim['size']}")
            if size > dim.get("bound", size):
                raise ValueError(f"{found}, which must be at most {dim['bound']}")
            if "name" in dim:
                known, source = self._sizes.setdefault(dim["name"], (size, label))
                if known != size:
                    raise ValueError(f"{found}, but {dim['name']} is {known} in argument '{source}'")

    def _container(self, type_: Json, value: Any, label: str) -> Any:
        items, keys, convert = type_["items"], type_.get("keys", ()), self.convert
        match type_["kind"]:
            case "tuple":
                if len(self._instance(tuple, "a tuple", value, label)) != len(items):
                    raise TypeError(f"argument '{label}' must be a tuple of {len(items)}, not of {len(value)}")
                return tuple(convert(item, value[at], f"{label}[{at}]") for at, item in enumerate(items))
            case "list":
                members = enumerate(self._instance(list, "a list", value, label))
                return [convert(items[0], member, f"{label}[{at}]") for at, member in members]
            case "set":
                members = self._instance(set, "a set", set(value) if isinstance(value, frozenset) else value, label)
                return {convert(items[0], member, f"{label}[...]") for member in members}
            case "dict":
                pairs = self._instance(dict, "a dict", value, label).items()
                return {convert(items[0], k, f"{label} key"): convert(items[1], v, f"{label}[{k!r}]") for k, v in pairs}
            case "fixed_dict":
                if set(self._instance(dict, "a dict", value, label)) != set(keys):
                    raise TypeError(f"argument '{label}' must have the keys {keys}, not {list(value)}")
                return {k: convert(item, value[k], f"{label}[{k!r}]") for k, item in zip(keys, items, strict=True)}
            case _:
                if value is None or not all(hasattr(value, key) for key in keys):
                    raise _wrong_type(label, f"a {type_['name']} (with {', '.join(keys)})", value)
                fields = zip(keys, items, strict=True)
                return Fields({key: convert(item, getattr(value, key), f"{label}.{key}") for key, item in fields})


def convert(type_: Json, value: Any, label: str) -> Any:
    """One value, as `bind` would convert it."""
    return _Converter(exact=False).convert(type_, value, label)


def option_of(options: Sequence[Json], converted: Any) -> int:
    """Which of a union's options a value that `bind` has converted belongs to."""
    return _Converter(exact=True).choose(options, converted, "")[0]
