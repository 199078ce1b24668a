"""Reads boundary types from Python's annotations."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import types
import typing
from typing import Any

import numpy as np

from msc.compiler.ir.types import DType
from msc.runtime import schema
from msc.runtime.signatures import SignatureError, parse_types


def literal_text(default: Any) -> str | None:
    """How a signature gives a default, if a literal can spell it."""
    try:
        ast.literal_eval(text := repr(default))
    except (ValueError, SyntaxError):
        return None
    return text


class Annotations:
    """Names are those of `namespace`. `classes` gathers the dataclasses and named tuples that have been met."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._open: list[type] = []
        self.classes: dict[str, type] = {}

    def named(self, name: str) -> schema.Type | None:
        cls = self._namespace.get(name)
        return self._record(cls) if isinstance(cls, type) else None

    def _record(self, cls: type) -> schema.Type | None:
        if not (dataclasses.is_dataclass(cls) or hasattr(cls, "_fields")):
            return None
        if cls in self._open:
            raise TypeError(f"`{cls.__name__}` contains itself, which an argument can't")
        names = getattr(cls, "_fields", None) or tuple(field.name for field in dataclasses.fields(cls))
        annotations = {name: a for base in reversed(cls.__mro__) for name, a in inspect.get_annotations(base).items()}
        self.classes[cls.__name__] = cls
        self._open.append(cls)
        items = tuple(self.read(annotations.get(name), f"{cls.__name__}.{name}") for name in names)
        self._open.pop()
        return schema.RecordType(cls.__name__, tuple(names), items)

    def read(self, annotation: Any, field: str) -> schema.Type:
        annotation = getattr(annotation, "__forward_arg__", annotation)
        origin, args = typing.get_origin(annotation), typing.get_args(annotation)
        if isinstance(annotation, str):
            try:
                return parse_types(annotation, resolve_name=self.named)[0]
            except SignatureError:
                try:
                    return self.read(eval(annotation, self._namespace), field)
                except (NameError, AttributeError, SyntaxError):
                    pass
        if annotation in (bool, int, float, complex, str, bytes):
            return schema.PythonType(annotation.__name__)
        if annotation is type(None):
            return schema.NONE
        if isinstance(annotation, type) and issubclass(annotation, np.number | np.bool_):
            return schema.ScalarType(str(DType.of(annotation)))
        if origin in _GENERICS and args and ... not in args:
            return _GENERICS[origin](*(self.read(arg, field) for arg in args))
        if isinstance(annotation, type) and (record := self._record(annotation)) is not None:
            return record
        raise TypeError(f'`{field}` needs an annotation that msc can read, such as `float` or "f32[n]"')


_GENERICS: dict[Any, typing.Callable[..., schema.Type]] = {
    list: schema.ListType,
    set: schema.SetType,
    dict: schema.DictType,
    tuple: lambda *items: schema.TupleType(items),
    **dict.fromkeys((typing.Union, types.UnionType), lambda *options: schema.UnionType(options)),
}
