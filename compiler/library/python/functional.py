"""`functools`, `copy`, `contextlib`, and the parts of `operator` and `math` that work on any objects."""

import contextlib
import copy
import enum
import functools
import operator
from typing import Any

import numpy as np

from msc.compiler.frontend.reflection import each_option, wrapping
from msc.compiler.frontend.storage import identity
from msc.compiler.library.python.marks import replaces


@replaces(functools.reduce)
def reduce(function: Any, items: Any, /, *initial: Any) -> Any:
    result: Any = initial[0] if initial else reduce
    for item in items:
        result = item if result is reduce else function(result, item)
    if result is reduce:
        raise TypeError("reduce() of empty iterable with no initial value")
    return result


@replaces(functools.wraps)
def wraps(wrapped: Any) -> Any:
    return functools.partial(wrapping, wrapped)


def call_cached(memo: Any, limit: int | None, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    key = (args, tuple(kwargs.items()))
    if key in memo:
        if limit is None:
            return memo[key]
        value = memo.pop(key)
    else:
        value = function(*args, **kwargs)
    memo[key] = value
    if limit is not None and len(memo) > limit:
        dict.pop(memo, next(iter(memo)))
    return value


@replaces(functools.lru_cache)
def lru_cache(maxsize: Any = 128) -> Any:
    if callable(maxsize):
        return functools.partial(call_cached, {}, 128, maxsize)
    return lambda function: functools.partial(call_cached, {}, maxsize, function)


@replaces(functools.cache)
def cache(function: Any, /) -> Any:
    return functools.partial(call_cached, {}, None, function)


class _Compared:
    def __init__(self, compare: Any, item: Any) -> None:
        self.compare = compare
        self.item = item

    def __lt__(self, other: Any) -> Any:
        return self.compare(self.item, other.item) < 0

    def __gt__(self, other: Any) -> Any:
        return self.compare(self.item, other.item) > 0


@replaces(functools.cmp_to_key)
def cmp_to_key(compare: Any) -> Any:
    return functools.partial(_Compared, compare)


# What `functools.total_ordering` adds to a class.
@replaces(vars(functools)["_gt_from_lt"])
def _greater_from_less(a: Any, b: Any) -> Any:
    return less if (less := type(a).__lt__(a, b)) is NotImplemented else not less and a != b


@replaces(vars(functools)["_le_from_lt"])
def _at_most_from_less(a: Any, b: Any) -> Any:
    return less if (less := type(a).__lt__(a, b)) is NotImplemented else less or a == b


@replaces(vars(functools)["_ge_from_lt"])
def _at_least_from_less(a: Any, b: Any) -> Any:
    return less if (less := type(a).__lt__(a, b)) is NotImplemented else not less


class _Suppress:
    def __init__(self, *kinds: Any) -> None:
        self.kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        return kind is not None and issubclass(kind, self.kinds)


@replaces(contextlib.suppress)
def suppress(*kinds: Any) -> Any:
    return _Suppress(*kinds)


def _items(keys: Any, source: Any) -> Any:
    return source[keys[0]] if len(keys) == 1 else tuple([source[key] for key in keys])


def _attributes(names: Any, source: Any) -> Any:
    found = tuple([functools.reduce(getattr, name.split("."), source) for name in names])
    return found[0] if len(names) == 1 else found


@replaces(operator.itemgetter)
def itemgetter(*keys: Any) -> Any:
    return functools.partial(_items, keys)


@replaces(operator.attrgetter)
def attrgetter(*names: str) -> Any:
    return functools.partial(_attributes, names)


@replaces(operator.methodcaller)
def methodcaller(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return lambda source: getattr(source, name)(*args, **kwargs)


def equivalent_of(getter: Any) -> Any:
    """At build time: something compilable that does what a getter made at the top level does; else None."""
    makers: dict[type, Any] = {operator.itemgetter: itemgetter, operator.attrgetter: attrgetter}
    return makers[type(getter)](*getter.__reduce__()[1]) if type(getter) in makers else None


@replaces(operator.not_)
def not_(value: Any, /) -> bool:
    return not value


@replaces(operator.is_)
def is_(a: Any, b: Any, /) -> bool:
    return a is b


@replaces(operator.is_not)
def is_not(a: Any, b: Any, /) -> bool:
    return a is not b


@replaces(operator.contains)
def contains(container: Any, item: Any, /) -> bool:
    return item in container


@replaces(operator.abs)
def absolute(value: Any, /) -> Any:
    return abs(value)


@replaces(operator.concat)
def concat(a: Any, b: Any, /) -> Any:
    return a + b


@replaces(copy.copy)
def shallow_copy(value: Any) -> Any:
    if hasattr(value, "__copy__") and not hasattr(value, "copy"):
        return value.__copy__() if not hasattr(value, "dtype") else value
    if isinstance(value, int | float | complex | str | bytes | tuple | frozenset | None):
        return value
    if hasattr(value, "__array_interface__") or type(value).__module__ in ("builtins", "collections"):
        return value.copy()
    raise NotImplementedError("copy.copy() of an instance is not supported: give its class a `__copy__` method")


def _deep(value: Any, seen: set[int]) -> Any:
    cls = type(value)
    if isinstance(value, int | float | complex | str | bytes | np.generic | enum.Enum | None):
        return value
    if cls is tuple:
        return tuple([each_option(_deep, item, seen) for item in value])
    if cls is not list and cls is not dict and cls is not set:
        raise NotImplementedError(f"copy.deepcopy() can't copy a `{cls.__name__}` here: write the copy out")
    if identity(value) in seen:
        raise RuntimeError(f"msc can't deepcopy a structure that holds the same {cls.__name__} twice")
    seen.add(identity(value))
    if cls is dict:
        return {each_option(_deep, key, seen): each_option(_deep, item, seen) for key, item in value.items()}
    return cls(each_option(_deep, item, seen) for item in value)


@replaces(copy.deepcopy)
def deep_copy(value: Any) -> Any:
    return value.copy(order="K") if isinstance(value, np.ndarray) else each_option(_deep, value, set())
