"""The wire format in Python, for engines other than the native one.

A word is a Python or NumPy scalar, or a flat array for a ref. Arguments are checked by the loader's own code.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from msc.runtime import schema
from msc.runtime.loader._arguments import bind, numpy_dtype, option_of, sparse_class
from msc.runtime.loader._outcomes import Classes, convert_result, sparse_result, write_back
from msc.runtime.schema import ExportSpec, Type
from msc.runtime.schema_json import export_to_json, type_to_json

Word: TypeAlias = Any
Runner: TypeAlias = Callable[[str, list[Word]], Sequence[Word]]

_MODULE = "msc.model"


class EntryError(Exception):
    """How a runner says that the model raised `error`, after it had output the words `outputs`."""

    def __init__(self, error: BaseException, outputs: Sequence[Word]) -> None:
        self.error, self.outputs = error, outputs


class Bits(int):
    """A word that is a number's bits, as in the native engine, rather than its value."""

    @staticmethod
    def of(word: Word) -> int:
        return int.from_bytes(np.asarray(word).tobytes().ljust(8, b"\0"), "little", signed=True)


def call(specs: Sequence[ExportSpec], run: Runner, args: Sequence[Any], kwargs: Mapping[str, Any] | None = None) -> Any:
    """Calls the export that has the signatures `specs`, with `run` standing for its entry functions."""
    bound = bind([export_to_json(spec) for spec in specs], args, kwargs or {})
    spec = specs[bound.signature]
    encoder = _Encoder(spec.written_slots)
    encoder.sequence(spec.types, bound.converted, [parameter.name for parameter in spec.parameters], slot=0)
    _check_written(spec.name, encoder.arrays)

    def after_updates(outputs: Sequence[Word]) -> _Decoder:
        for argument in encoder.arrays:
            if argument.written and not np.may_share_memory(argument.flat, argument.given):
                argument.given[...] = argument.flat.reshape(argument.given.shape)
        decoder = _Decoder(iter(outputs), encoder.arrays, run)
        if outputs:
            finals = [decoder.value(schema.final_type(spec.types[at])) for at in spec.updated]
            write_back(bound.given, spec.updated, finals)
        return decoder

    try:
        outputs = run(spec.entry, encoder.words)
    except EntryError as raised:
        after_updates(raised.outputs)
        error = raised.error
    else:
        return after_updates(outputs).value(spec.result)
    raise error


def _call_closure(spec: ExportSpec, run: Runner, handle: Word, /, *args: Any, **kwargs: Any) -> Any:
    return call([spec], run, (handle, *args), kwargs)


def decode(types: Sequence[Type], words: Sequence[Word]) -> list[Any]:
    """Values that were written as results are, and hold no closure."""
    decoder = _Decoder(iter(words), (), None)
    return [decoder.value(type_) for type_ in types]


def encode(type_: Type, value: Any) -> list[Word]:
    """The words of a value that has its exact type, as of an argument."""
    encoder = _Encoder(frozenset())
    encoder.sequence([type_], [value], [""], slot=0)
    return encoder.words


def exception_for(kind: str, message: str, place: str) -> BaseException:
    """The exception that the loader would raise for this exception record."""
    return Classes(_MODULE).exception(kind, message, place)


@dataclass(frozen=True)
class _ArrayArgument:
    label: str
    given: NDArray[Any]
    flat: NDArray[Any]
    written: bool


def _overlaps_itself(array: NDArray[Any]) -> bool:
    if array.flags.c_contiguous or array.flags.f_contiguous:
        return False
    steps = np.ix_(*(np.arange(size) * stride for size, stride in zip(array.shape, array.strides, strict=True)))
    return bool((np.diff(np.sort(sum(steps), axis=None)) < array.itemsize).any())


def _check_written(export: str, arrays: Sequence[_ArrayArgument]) -> None:
    for array in arrays:
        if not array.written:
            continue
        start = f"{export}(): argument '{array.label}' is written to, but"
        if not array.given.flags.writeable:
            raise ValueError(f"{start} is read-only")
        if _overlaps_itself(array.given):
            raise ValueError(f"{start} overlaps itself")
        for other in arrays:
            if other is not array and np.shares_memory(array.given, other.given):
                raise ValueError(f"{start} overlaps argument '{other.label}'")


class _Encoder:
    def __init__(self, written_slots: frozenset[int]) -> None:
        self._written_slots = written_slots
        self.words: list[Word] = []
        self.arrays: list[_ArrayArgument] = []

    def sequence(self, types: Sequence[Type], values: Sequence[Any], labels: Sequence[str], slot: int) -> None:
        for type_, value, label in zip(types, values, labels, strict=True):
            self._value(type_, value, label, slot)
            slot += len(schema.array_types(type_))

    def _value(self, type_: Type, value: Any, label: str, slot: int) -> None:
        """`slot` is that of the first array type within `type_`."""
        match type_:
            case schema.NoneType():
                pass
            case schema.PythonType("str" | "bytes" as name):
                self.words.append(np.frombuffer(bytearray(value.encode() if name == "str" else value), np.uint8))
            case schema.PythonType() | schema.ScalarType():
                self.words += (value.real, value.imag) if np.iscomplexobj(value) else (value,)
            case schema.ConvertedType(_, item):
                self._value(item, value.item, label, slot)
            case schema.HandleType():
                self.words.append(value)
            case schema.ArrayType():
                flat = np.require(value, requirements=("C", "A")).reshape(-1)
                self.arrays.append(_ArrayArgument(label, value, flat, slot in self._written_slots))
                self.words += (flat, *value.shape, value.flags.c_contiguous)
            case schema.TupleType(items):
                self.sequence(items, value, [f"{label}[{at}]" for at in range(len(items))], slot)
            case schema.FixedDictType(keys, items):
                self.sequence(items, [value[key] for key in keys], [f"{label}[{key!r}]" for key in keys], slot)
            case schema.RecordType(_, keys, items):
                self.sequence(items, [getattr(value, key) for key in keys], [f"{label}.{key}" for key in keys], slot)
            case schema.ListType(item) | schema.SetType(item):
                self.words.append(len(value))
                for member in value:
                    self._value(item, member, f"{label}[...]", slot)
            case schema.DictType():
                self.words.append(len(value))
                for pair in value.items():
                    self.sequence(schema.children(type_), pair, [f"{label} key", f"{label}[...]"], slot)
            case schema.UnionType(options):
                chosen = option_of([type_to_json(option) for option in options], value)
                self.words.append(chosen)
                self._value(options[chosen], value, label, slot + len(schema.array_types(*options[:chosen])))


class _Decoder:
    def __init__(self, words: Iterator[Word], arguments: Sequence[_ArrayArgument], run: Runner | None) -> None:
        self._words, self._arguments, self._run = words, arguments, run
        self._classes = Classes(_MODULE)
        self._definitions: dict[str, Type] = {}
        self._copies: dict[int, tuple[NDArray[Any], NDArray[Any]]] = {}

    def value(self, type_: Type) -> Any:
        match type_:
            case schema.NoneType():
                return None
            case schema.PythonType("str"):
                return next(self._words).tobytes().decode(errors="surrogatepass")
            case schema.PythonType("bytes"):
                return next(self._words).tobytes()
            case schema.PythonType(name):
                return self._scalar(np.dtype(name)).item()
            case schema.ScalarType(dtype):
                return self._scalar(numpy_dtype(dtype))
            case schema.ArrayType(dtype, dims):
                return self._array(numpy_dtype(dtype), len(dims))
            case schema.TupleType(items):
                return tuple(self.value(item) for item in items)
            case schema.FixedDictType(keys, items):
                return {key: self.value(item) for key, item in zip(keys, items, strict=True)}
            case schema.SparseType(items=items):
                return sparse_result(sparse_class(type_to_json(type_)), *[self.value(item) for item in items])
            case schema.RecordType(name, keys, items):
                return self._classes.record(name, keys)(*[self.value(item) for item in items])
            case schema.ListType(item, frozen):
                members = [self.value(item) for _ in range(self._integer())]
                return tuple(members) if frozen else members
            case schema.SetType(item):
                return {self.value(item) for _ in range(self._integer())}
            case schema.DictType(key, item):
                return {self.value(key): self.value(item) for _ in range(self._integer())}
            case schema.UnionType(options):
                return self.value(options[self._integer()])
            case schema.ConvertedType(name, item):
                return convert_result(name, self.value(item))
            case schema.RecursiveType(name, item):
                outer, self._definitions = self._definitions, {**self._definitions, name: item}
                whole = self.value(item)
                self._definitions = outer
                return whole
            case schema.ReferenceType(name):
                return self.value(self._definitions[name])
            case schema.HandleType():
                return next(self._words)
            case schema.ClosureType(spec):
                assert self._run is not None
                return functools.partial(_call_closure, spec, self._run, next(self._words))

    def _integer(self) -> int:
        return int(next(self._words))

    def _scalar(self, dtype: np.dtype[Any]) -> Any:
        if dtype.kind == "c":
            part = np.finfo(dtype).dtype
            return dtype.type(complex(self._scalar(part), self._scalar(part)))
        word = next(self._words)
        return np.array([word], np.int64).view(dtype)[0] if isinstance(word, Bits) else dtype.type(word)

    def _array(self, dtype: np.dtype[Any], rank: int) -> NDArray[Any]:
        flat, offset = next(self._words), self._integer()
        shape = tuple(self._integer() for _ in range(rank))
        strides = tuple(self._integer() * dtype.itemsize for _ in range(rank))
        if 0 in shape:
            return np.empty(shape, dtype)
        argument = next((a for a in self._arguments if np.may_share_memory(a.flat, flat)), None)
        if argument is None:  # the engine may still hold the ref, as a global or in its state
            flat = self._copies.setdefault(id(flat), (flat, flat.copy()))[1]
        view: NDArray[Any] = as_strided(flat.view(dtype)[offset:], shape, strides)
        if argument is not None and offset == 0 and view.flags.c_contiguous:
            given = argument.given
            if (given.shape, given.dtype) == (shape, dtype):
                return given
        return view
