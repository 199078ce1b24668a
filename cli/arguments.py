"""Turns the words of a command line into the arguments of an export, guided by its signatures."""

import ast
import math
from collections.abc import Sequence
from types import ModuleType

import numpy as np

from msc.inputs import bfloat16_of, record_of, sparse_of
from msc.runtime import schema
from msc.runtime.schema import NUMPY_NAMES, Type
from msc.settings import UsageError


def read_arguments(
    words: Sequence[str], signatures: Sequence[Sequence[Type]], model: ModuleType | None = None
) -> tuple[object, ...]:
    """Reads `.npy` files and literals. A literal takes the type that the first signature it fits gives it.

    So `[1, 2]` may become an array of f32. Words that fit no signature are returned as they were read, since the call
    itself gives the best account of what is wrong with them.
    """
    values = [_read(word) for word in words]
    for types in signatures:
        if len(values) <= len(types):
            try:
                return tuple(
                    word if type_ == schema.STR and not isinstance(value, str) else _fit(value, type_, model)
                    for word, value, type_ in zip(words, values, types)
                )
            except _MisfitError:
                continue
    return tuple(values)


class _MisfitError(Exception):
    pass


class _NamedFloats(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(math.inf if node.id == "inf" else math.nan) if node.id in ("inf", "nan") else node


def _read(word: str) -> object:
    if word.endswith(".npy"):
        return _load(word)
    if word.startswith("--"):
        raise UsageError(f"no such option: {word}")
    try:
        return ast.literal_eval(_NamedFloats().visit(ast.parse(word.strip(), mode="eval")))
    except (SyntaxError, ValueError, TypeError):
        return word


def _load(path: str) -> object:
    try:
        return np.load(path, allow_pickle=False)
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError):
        raise UsageError(f"{path} is not a .npy file of numbers") from None


def _fit(value: object, type_: Type, model: ModuleType | None) -> object:
    match type_, value:
        case schema.NoneType(), None:
            return None
        case schema.PythonType(name), _ if type(value).__name__ == name:
            return value
        case schema.PythonType("float"), int():
            return float(value)
        case schema.PythonType("complex"), int() | float():
            return complex(value)
        case schema.ScalarType(dtype), _:
            return _fit_array(value, dtype, 0)[()]
        case schema.ArrayType(dtype, dims), _:
            return _fit_array(value, dtype, len(dims))
        case schema.SparseType(items=[schema.ArrayType(dtype), *_]) as sparse, _:
            return sparse_of(sparse, _fit_array(value, dtype, 2))
        case schema.ConvertedType(schema.BFLOAT16, schema.ArrayType(_, dims)), _:
            return bfloat16_of(_fit_array(value, "f32", len(dims)))
        case schema.TupleType(items), tuple() | list() if len(value) == len(items):
            return tuple(_fit(*pair, model) for pair in zip(value, items))
        case schema.ListType(item), list():
            return [_fit(each, item, model) for each in value]
        case schema.SetType(item), set():
            return {_fit(each, item, model) for each in value}
        case schema.DictType(key, item), dict():
            return {_fit(name, key, model): _fit(each, item, model) for name, each in value.items()}
        case schema.FixedDictType(keys, items), dict() if set(value) == set(keys):
            return {name: _fit(value[name], item, model) for name, item in zip(keys, items)}
        case schema.RecordType(_, keys, items) as record, dict() if set(value) == set(keys):
            return record_of(record, [_fit(value[name], item, model) for name, item in zip(keys, items)], model)
        case schema.UnionType(options), _:
            for option in options:
                try:
                    return _fit(value, option, model)
                except _MisfitError:
                    continue
    raise _MisfitError


def _fit_array(value: object, dtype_name: str, rank: int) -> np.ndarray:
    dtype = np.dtype(NUMPY_NAMES[dtype_name])
    if isinstance(value, str) and value.endswith(".npy"):  # A file named inside a tuple, list or dict.
        value = _load(value)
    try:
        given = np.asarray(value)
        # A file's dtype is never changed, and a literal's only where no fraction or imaginary part is lost.
        keeps_value = given.size == 0 or np.can_cast(given.dtype, np.int64 if dtype.kind == "u" else dtype, "same_kind")
        if given.ndim == rank and (given.dtype == dtype if given is value else keeps_value):
            return np.asarray(value, dtype)
    except (ValueError, OverflowError):
        pass
    raise _MisfitError
