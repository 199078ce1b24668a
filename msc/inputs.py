"""Makes up arguments for a signature, for `msc verify` and `msc bench`.

A signature says nothing of what a function expects of its values, so the styles below take turns. Between them they
suit indices, masks, counts, logarithms and matrix factorisations, and reach both the vector loops and their tails.
"""

import importlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from types import ModuleType, SimpleNamespace

import numpy as np

from msc import sparse
from msc.runtime import schema
from msc.runtime.schema import NUMPY_NAMES, ArrayType, Dim, Type
from msc.sparse.entries import Entries


@dataclass(frozen=True)
class _Style:
    sizes: range
    equal_sizes: bool = False  # For sizes that the signature leaves unrelated, but the function does not.
    positive: bool = False  # Floats are above zero, and square matrices are symmetric and positive definite.
    binary: bool = False  # Arrays of integers hold only 0 and 1.


_STYLES = (
    _Style(range(33, 50), equal_sizes=True, positive=True),
    _Style(range(2, 10)),
    _Style(range(3, 8), equal_sizes=True, binary=True),
    _Style(range(9, 33), positive=True, binary=True),
    _Style(range(1, 2)),
    _Style(range(9, 33), equal_sizes=True),
)
_WORDS = ("", "a", "sum", "two words", "Grüße", "42")
_MOST_FREE_ELEMENTS = 100_000
_DENSITY = 0.3
_LARGEST_INTEGER = 100  # It fits every integer dtype.


def generate(
    types: Sequence[Type], model: ModuleType | None, count: int, seed: int = 0, size: int | None = None
) -> Iterator[tuple[object, ...]]:
    """Yields `count` tuples of arguments. `model` supplies the classes of records; `size` fixes every free size."""
    random = np.random.default_rng(seed)
    for style in islice(cycle(_STYLES), count):
        maker = _Maker(random, style, types, model, size)
        yield tuple(maker.value(type_) for type_ in types)


def record_of(type_: schema.RecordType, items: Sequence[object], model: ModuleType | None) -> object:
    """An instance of the model's own class where there is one, and otherwise an object with the same attributes."""
    otherwise = getattr(sparse, type_.name) if schema.is_tensor(type_) else SimpleNamespace
    return getattr(model, type_.name, otherwise)(**dict(zip(type_.keys, items)))


def bfloat16_of(array: np.ndarray) -> np.ndarray:
    return array.astype(importlib.import_module("ml_dtypes").bfloat16)


def sparse_of(type_: schema.SparseType, dense: np.ndarray) -> object:
    import scipy.sparse

    return getattr(scipy.sparse, type_.name)(dense)


def _tensor_of(name: str, dense: np.ndarray, index_dtype: str) -> object:
    dtype = schema.NUMPY_NAMES[index_dtype]
    if name == "RowTensor":
        rows = np.flatnonzero(dense.any(1))
        return sparse.RowTensor(rows.astype(dtype), dense[rows], dense.shape)
    own = Entries.of_dense(dense, np.dtype(dtype).type)
    if name == "COOTensor":
        return sparse.COOTensor(np.stack((own.rows, own.columns), 1), own.values, own.shape)
    return sparse.CSRTensor(own.row_starts(), own.columns, own.values, own.shape)


class _Maker:
    """Makes the arguments of one call, whose sizes have to agree with each other."""

    def __init__(
        self,
        random: np.random.Generator,
        style: _Style,
        types: Sequence[Type],
        model: ModuleType | None,
        size: int | None,
    ) -> None:
        self._random, self._style, self._model = random, style, model
        arrays = [each for each in schema.walk(*types) if isinstance(each, ArrayType | schema.SparseType)]
        most_free = max((sum(dim.size is None for dim in array.dims) for array in arrays), default=0)
        cap = int(_MOST_FREE_ELEMENTS ** (1 / max(most_free, 1)))
        choices = [size] if size is not None else [min(choice, cap) for choice in style.sizes]
        self._choices = [self._pick(choices)] if style.equal_sizes else choices
        self._named: dict[str, int] = {}
        dims = [dim for array in arrays for dim in array.dims]
        for dim in dims:
            if dim.name is not None:
                drawn = self._named.get(dim.name) or self._pick(self._choices)
                self._named[dim.name] = drawn if dim.bound is None else min(drawn, dim.bound)
        # An integer below every size is a valid index along any axis.
        smallest = min((self._size(dim) if dim != Dim() else min(self._choices) for dim in dims), default=10)
        self._integer_limit = max(1, min(smallest, _LARGEST_INTEGER))

    def value(self, type_: Type) -> object:
        match type_:
            case schema.NoneType():
                return None
            case schema.PythonType(name):
                return self._python_value(name)
            case schema.ScalarType(dtype):
                return self._numbers(dtype, ())[()]
            case ArrayType(dtype, dims):
                return self._numbers(dtype, tuple(self._size(dim) for dim in dims))
            case schema.ConvertedType(schema.BFLOAT16, ArrayType(_, dims)):
                return bfloat16_of(self._numbers("f32", tuple(self._size(dim) for dim in dims)))
            case schema.TupleType(items):
                return tuple(map(self.value, items))
            case schema.ListType(item):
                return self._several(item)
            case schema.SetType(item):
                return set(self._several(item))
            case schema.DictType(key, item):
                return {each: self.value(item) for each in self._several(key)}
            case schema.FixedDictType(keys, items):
                return dict(zip(keys, map(self.value, items)))
            case schema.SparseType(items=[ArrayType(dtype), *_], dims=dims):
                dense = self._numbers(dtype, tuple(self._size(dim) for dim in dims))
                return sparse_of(type_, dense * (self._random.random(dense.shape) < _DENSITY))
            case schema.RecordType(name, _, [ArrayType(index_dtype), *_, ArrayType(dtype), _]) if schema.is_tensor(
                type_
            ):
                dense = self._numbers(dtype, (self._pick(self._choices),) * 2)
                return _tensor_of(name, dense * (self._random.random(dense.shape) < _DENSITY), index_dtype)
            case schema.RecordType(items=items):
                return record_of(type_, [self.value(item) for item in items], self._model)
            case schema.UnionType(options):
                return self.value(options[self._pick(range(len(options)))])
            case _:
                raise TypeError(f"only a result can have the type {type_}")

    def _pick(self, choices: Sequence[int]) -> int:
        return choices[int(self._random.integers(len(choices)))]

    def _size(self, dim: Dim) -> int:
        if dim.size is not None:
            return dim.size
        if dim.name is not None:
            return self._named[dim.name]
        drawn = self._pick(self._choices)
        return drawn if dim.bound is None else min(drawn, dim.bound)

    def _several(self, type_: Type) -> list[object]:
        return [self.value(type_) for _ in range(min(self._pick(self._choices), 8))]

    def _python_value(self, name: str) -> object:
        if name in ("str", "bytes"):
            word = _WORDS[self._pick(range(len(_WORDS)))]
            return word if name == "str" else word.encode()
        if name == "int":
            # Small, as it may be a depth of recursion or a number of steps.
            return self._pick(range(int(self._style.positive), max(2, min(self._integer_limit, 12))))
        return self._numbers({"bool": "bool", "float": "f64", "complex": "c128"}[name], ()).item()

    def _numbers(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        dtype = np.dtype(NUMPY_NAMES[name])
        if dtype.kind in "biu":
            limit = 2 if dtype.kind == "b" or self._style.binary else self._integer_limit
            return np.asarray(self._random.integers(limit, size=shape), dtype)
        values = self._floats(shape) + 1j * self._floats(shape) if dtype.kind == "c" else self._floats(shape)
        if self._style.positive and len(shape) >= 2 and shape[-1] == shape[-2]:
            values = (values + values.swapaxes(-1, -2).conj()) / 2 + 2 * shape[-1] * np.eye(shape[-1])
        return np.asarray(values, dtype)

    def _floats(self, shape: tuple[int, ...]) -> np.ndarray:
        return self._random.uniform(0.1, 1.0, shape) if self._style.positive else self._random.standard_normal(shape)
