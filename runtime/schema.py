"""The types that cross an artifact's boundary, and the description of an export made from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Final, TypeAlias

NUMPY_NAMES: Final[Mapping[str, str]] = MappingProxyType(
    {
        "bool": "bool",
        **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
        **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
        **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
        **{f"c{bits}": f"complex{bits}" for bits in (64, 128)},
    }
)
"""NumPy's name for each dtype. The order is that of `msc_dtype` in the C API."""

MAX_RANK: Final = 32
BFLOAT16: Final = "bfloat16"


def _joined(items: tuple[object, ...]) -> str:
    return ", ".join(map(str, items))


@dataclass(frozen=True)
class NoneType:
    def __str__(self) -> str:
        return "None"


@dataclass(frozen=True)
class PythonType:
    """One of Python's `bool`, `int`, `float`, `complex`, `str` and `bytes`."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class ScalarType:
    """A NumPy scalar; `dtype` is a key of `NUMPY_NAMES`."""

    dtype: str

    def __str__(self) -> str:
        return "bool_" if self.dtype == "bool" else self.dtype


@dataclass(frozen=True)
class Dim:
    """One axis: a fixed `size`, or else any size up to `bound` that is equal wherever its `name` recurs."""

    size: int | None = None
    name: str | None = None
    bound: int | None = None

    def __str__(self) -> str:
        if self.size is not None:
            return str(self.size)
        return (self.name or "?") + ("" if self.bound is None else f"<={self.bound}")


@dataclass(frozen=True)
class ArrayType:
    dtype: str
    dims: tuple[Dim, ...]

    def __str__(self) -> str:
        return f"{self.dtype}[{_joined(self.dims)}]"


@dataclass(frozen=True)
class TupleType:
    items: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({_joined(self.items)}{',' if len(self.items) == 1 else ''})"


@dataclass(frozen=True)
class ListType:
    """One that is `frozen` is a result that Python gets as a tuple."""

    item: Type
    frozen: bool = False

    def __str__(self) -> str:
        return f"tuple[{self.item}, ...]" if self.frozen else f"list[{self.item}]"


@dataclass(frozen=True)
class SetType:
    item: Type

    def __str__(self) -> str:
        return f"set[{self.item}]"


@dataclass(frozen=True)
class DictType:
    """A dict whose keys are known only at run time."""

    key: Type
    value: Type

    def __str__(self) -> str:
        return f"dict[{self.key}, {self.value}]"


@dataclass(frozen=True)
class FixedDictType:
    """A dict with exactly these string keys."""

    keys: tuple[str, ...]
    items: tuple[Type, ...]

    def __str__(self) -> str:
        keys = (key if key.isidentifier() else repr(key) for key in self.keys)
        return "{" + ", ".join(f"{key}: {item}" for key, item in zip(keys, self.items, strict=True)) + "}"


@dataclass(frozen=True)
class RecordType:
    """A dataclass or named tuple: any object with these attributes goes in, and a named tuple comes out."""

    name: str
    keys: tuple[str, ...]
    items: tuple[Type, ...]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class SparseType(RecordType):
    """One of SciPy's sparse arrays, as the record of its parts. Make one with `sparse_type`."""

    dims: tuple[Dim, ...]

    @property
    def format(self) -> str:
        return self.name.removesuffix("_array")

    def __str__(self) -> str:
        values = self.items[0]
        assert isinstance(values, ArrayType)
        return f"{self.format}[{values.dtype}, {_joined(self.dims)}]"


@dataclass(frozen=True)
class UnionType:
    options: tuple[Type, ...]

    def __str__(self) -> str:
        return " | ".join(map(str, self.options))


@dataclass(frozen=True)
class ConvertedType:
    """A result that crosses as `item`, from which Python makes the class `name`, such as a `deque`.

    The name BFLOAT16 is for an array of that dtype, which crosses as its bits, and may be an argument too.
    """

    name: str
    item: Type

    def __str__(self) -> str:
        return f"bf16{str(self.item).removeprefix('u16')}" if self.name == BFLOAT16 else f"{self.name}[{self.item}]"


@dataclass(frozen=True)
class RecursiveType:
    """A result of the type `item`, inside which a `ReferenceType` of the same `name` stands for the whole."""

    name: str
    item: Type

    def __str__(self) -> str:
        return f"({self.name} := {self.item})"


@dataclass(frozen=True)
class ReferenceType:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class HandleType:
    """What the closure that `entry` calls has captured. It is that entry's first parameter."""

    entry: str

    def __str__(self) -> str:
        return "handle"


@dataclass(frozen=True)
class ClosureType:
    """A function as a result. What crosses is its handle, and `call` is the export that takes that."""

    call: ExportSpec

    def __str__(self) -> str:
        return f"Callable[[{_joined(self.call.types[1:])}], {self.call.result}]"


Type: TypeAlias = (
    NoneType
    | PythonType
    | ScalarType
    | ArrayType
    | TupleType
    | ListType
    | SetType
    | DictType
    | FixedDictType
    | RecordType
    | UnionType
    | ConvertedType
    | RecursiveType
    | ReferenceType
    | HandleType
    | ClosureType
)

NONE: Final = NoneType()
BOOL: Final = PythonType("bool")
INT: Final = PythonType("int")
FLOAT: Final = PythonType("float")
COMPLEX: Final = PythonType("complex")
STR: Final = PythonType("str")
BYTES: Final = PythonType("bytes")

SPARSE_INDICES: Final[Mapping[str, tuple[str, str]]] = MappingProxyType(
    {"csr": ("indices", "indptr"), "csc": ("indices", "indptr"), "coo": ("row", "col")}
)
"""The index arrays of each sparse format."""


def sparse_type(format_: str, dtype: str, dims: tuple[Dim, ...], indices: Iterable[str] = ("i32", "i32")) -> SparseType:
    arrays = (ArrayType(each, (Dim(),)) for each in (dtype, *indices))
    keys = ("data", *SPARSE_INDICES[format_], "shape")
    return SparseType(f"{format_}_array", keys, (*arrays, TupleType((INT, INT))), dims)


TENSOR_KEYS: Final[Mapping[str, tuple[str, ...]]] = MappingProxyType(
    {
        "COOTensor": ("indices", "values", "shape"),
        "CSRTensor": ("indptr", "indices", "values", "shape"),
        "RowTensor": ("indices", "values", "dense_shape"),
    }
)
"""The classes of `msc.sparse` that can be arguments, each as the record of what its constructor takes."""


def tensor_type(name: str, dtype: str, index_dtype: str = "i32") -> RecordType:
    places = ArrayType(index_dtype, (Dim(), Dim(2)) if name == "COOTensor" else (Dim(),))
    values = ArrayType(dtype, (Dim(),) * (2 if name == "RowTensor" else 1))
    keys = TENSOR_KEYS[name]
    return RecordType(name, keys, (*[places] * (len(keys) - 2), values, TupleType((INT, INT))))


def is_tensor(type_: RecordType) -> bool:
    return TENSOR_KEYS.get(type_.name) == type_.keys


def children(type_: Type) -> tuple[Type, ...]:
    """The types directly inside `type_`, in wire order."""
    match type_:
        case TupleType() | FixedDictType() | RecordType():
            return type_.items
        case ListType(item) | SetType(item) | ConvertedType(_, item) | RecursiveType(_, item):
            return (item,)
        case DictType(key, value):
            return key, value
        case UnionType(options):
            return options
        case _:
            return ()


def walk(*types: Type) -> Iterator[Type]:
    """Every type within `types`, depth first, each before its children."""
    for type_ in types:
        yield type_
        yield from walk(*children(type_))


def array_types(*types: Type) -> tuple[ArrayType, ...]:
    """The array types within `types`; for a signature's parameters, the position of each is its slot."""
    return tuple(type_ for type_ in walk(*types) if isinstance(type_, ArrayType))


@dataclass(frozen=True)
class Signature:
    """A request to export the callable at the dotted `path` for arguments of `types`."""

    path: str
    types: tuple[Type, ...]

    @property
    def name(self) -> str:
        return self.path.replace(".", "_")

    def __str__(self) -> str:
        return f"{self.path}({_joined(self.types)})"


@dataclass(frozen=True)
class Parameter:
    """A parameter of an export; `default` is the source text of a literal that a caller may leave it at.

    One of a callback's may be passed `by_keyword`.
    """

    name: str
    type: Type
    default: str | None = None
    by_keyword: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {self.type}" + ("" if self.default is None else f" = {self.default}")


@dataclass(frozen=True)
class ExportSpec:
    """One compiled signature of an export. Several may share a `name`; each has its own `entry` function.

    `written_slots` are the array slots that the entry may write to. `updated` are the positions of the list, set,
    dict and record parameters that it may change: it outputs their final values, as results of the parameters' own
    types, before its result, and also before it raises. For an array whose `.shape` it assigns, that is the value.
    """

    name: str
    entry: str
    parameters: tuple[Parameter, ...]
    result: Type
    written_slots: frozenset[int] = field(default_factory=frozenset)
    updated: tuple[int, ...] = ()

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple(parameter.type for parameter in self.parameters)

    def __str__(self) -> str:
        return f"{self.name}({_joined(self.parameters)}) -> {self.result}"


def final_type(parameter: Type) -> Type:
    """What an entry outputs for a parameter that it has updated."""
    return ListType(INT) if isinstance(parameter, ArrayType) else parameter
