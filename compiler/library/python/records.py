"""The methods that dataclasses, named tuples and exceptions get without writing them."""

import builtins
import collections
import copy
import dataclasses
import functools
import inspect
import operator
import types
from typing import Any

import msc
from msc.compiler.frontend.buffers import code, substring
from msc.compiler.frontend.reflection import each_option
from msc.compiler.library.python.marks import methods_of, outlined, replaces

# All named tuples share their code. A copy, since the collector empties the dict of a class that nothing refers to.
_TUPLE_METHODS = dict(vars(collections.namedtuple("Sample", "")))


@msc.constexpr
def field_names(cls: Any, flag: str | None = None) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(cls) if flag is None or getattr(field, flag))


def compared_fields(record: Any) -> Any:
    return tuple([getattr(record, name) for name in field_names(type(record), "compare")])


def _compare(op: Any, a: Any, b: Any) -> Any:
    return op(compared_fields(a), compared_fields(b)) if type(a) is type(b) else NotImplemented


def _show(record: Any, names: Any) -> str:
    return f"{type(record).__qualname__}({', '.join([f'{name}={getattr(record, name)!r}' for name in names])})"


def _refuse_assignment(record: Any, name: str, *value: Any) -> None:
    raise dataclasses.FrozenInstanceError(f"cannot {'assign to' if value else 'delete'} field {name!r}")


GENERATED = {
    **{f"__{name}__": functools.partial(_compare, getattr(operator, name)) for name in ("eq", "lt", "le", "gt", "ge")},
    "__repr__": lambda record: _show(record, field_names(type(record), "repr")),
    "__hash__": lambda record: hash(compared_fields(record)),
    "__setattr__": _refuse_assignment,
    "__delattr__": _refuse_assignment,
}


@replaces(dataclasses.replace)
def replace(record: Any, /, **changes: Any) -> Any:
    return type(record)(**{**{name: getattr(record, name) for name in field_names(type(record), "init")}, **changes})


@msc.constexpr
def _is_dataclass(cls: type) -> bool:
    return dataclasses.is_dataclass(cls)


def _plain(named: bool, value: Any) -> Any:
    cls = type(value)
    if _is_dataclass(cls):
        fields = {name: each_option(_plain, named, getattr(value, name)) for name in field_names(cls)}
        return fields if named else tuple(fields.values())
    if cls is list or cls is tuple:
        return cls([each_option(_plain, named, item) for item in value])
    if cls is dict:
        return {key: each_option(_plain, named, item) for key, item in value.items()}
    return copy.deepcopy(value)


@replaces(dataclasses.asdict)
def fields_as_dict(record: Any) -> Any:
    return each_option(_plain, True, record)


@replaces(dataclasses.astuple)
def fields_as_tuple(record: Any) -> Any:
    return each_option(_plain, False, record)


@replaces(_TUPLE_METHODS["_replace"].__code__)
def replace_items(record: Any, /, **changes: Any) -> Any:
    return type(record)(**{**record._asdict(), **changes})


@replaces(_TUPLE_METHODS["_asdict"].__code__)
def as_dict(record: Any) -> Any:
    return dict(zip(type(record)._fields, record))


@replaces(_TUPLE_METHODS["_make"].__func__.__code__)
def make(cls: Any, items: Any) -> Any:
    return cls(*items)


@replaces(_TUPLE_METHODS["__repr__"].__code__)
def show_items(record: Any) -> str:
    return _show(record, type(record)._fields)


@replaces(object.__init__)
def initialise_object(self: Any) -> None:
    pass


@methods_of(types.SimpleNamespace)
class NamespaceMethods:
    def __init__(self: Any, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)


@msc.constexpr
def _anonymous_text(cls: type) -> str:
    is_anonymous = inspect.getattr_static(cls, "__repr__") is object.__repr__ or cls is types.FunctionType
    return f"<{cls.__module__}.{cls.__qualname__} object>" if is_anonymous else ""


def _mention(value: Any) -> Any:
    if type(value) is tuple:
        return f"({', '.join([mention(item) for item in value])}{',' if len(value) == 1 else ''})"
    if type(value) is frozenset and value:
        return f"frozenset({{{', '.join([mention(item) for item in value])}}})"
    return _anonymous_text(type(value)) or repr(value)


def mention(value: Any) -> Any:
    """`repr` for an error message, which leaves out the address of an object that has no text of its own."""
    return each_option(_mention, value)


_BUILT_IN_ERRORS = [cls for cls in vars(builtins).values() if isinstance(cls, type) and issubclass(cls, BaseException)]


@methods_of(*_BUILT_IN_ERRORS)
class ExceptionMethods:
    def __init__(self: Any, *args: Any) -> None:
        self.args = args

    def __str__(self: Any) -> str:
        if len(self.args) != 1:
            return str(self.args) if self.args else ""
        return mention(self.args[0]) if isinstance(self, KeyError) else str(self.args[0])

    def __repr__(self: Any) -> str:
        return f"{type(self).__name__}({', '.join([repr(arg) for arg in self.args])})"


def _word_end(text: bytes, start: int) -> int:
    while start < len(text) and code(text, start) != 32:
        start += 1
    return start


def first_word(text: bytes) -> Any:
    return substring(text, 0, _word_end(text, 0)).decode()


@outlined
def share_a_word(first: bytes, second: bytes) -> bool:
    a = 0
    while a < len(first):
        size, b = _word_end(first, a) - a, 0
        while b < len(second):
            end = _word_end(second, b)
            if end - b == size and all(code(first, a + i) == code(second, b + i) for i in range(size)):
                return True
            b = end + 1
        a += size + 1
    return False
