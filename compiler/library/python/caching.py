"""`functools.cache` and `lru_cache`."""

import functools
from dataclasses import dataclass
from typing import Any

from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.storage import fetch
from msc.compiler.frontend.values import Abstract, Known
from msc.compiler.library.python import hashing
from msc.compiler.library.python.marks import methods_of, replaces

WRAPPER = type(functools.cache(len))
_Info = type(functools.cache(len).cache_info())


class Memo:
    def __init__(self) -> None:
        self.results: dict[Any, Any] = {}
        self.hits = 0
        self.misses = 0


@dataclass(frozen=True, eq=False)
class Cached:
    __wrapped__: Any
    limit: int | None
    typed: bool
    memo: Memo
    was_used: bool = False
    """Whether the file's top level has filled the cache, whose contents can't be read."""

    def _key(self, args: Any, kwargs: Any) -> Any:
        """In CPython, a lone int is not the key that an equal float or bool is."""
        if self.typed or (len(args) == 1 and isinstance(args[0], bool | float)):
            return args, tuple(kwargs.items()), tuple([type(arg) for arg in (*args, *kwargs.values())] * self.typed)
        return args, tuple(kwargs.items())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        key, results = self._key(args, kwargs), self.memo.results
        if (row := hashing.find(results, key)) >= 0:
            self.memo.hits += 1
            value = fetch(results, "values", row)
            if self.limit is None:
                return value
            hashing.remove(results, row)
        else:
            self.memo.misses += 1
            value = self.__wrapped__(*args, **kwargs)
        results[key] = value
        if self.limit is not None and len(results) > self.limit:
            hashing.remove(results, hashing.end_row(results, False))
        return value

    def cache_clear(self) -> None:
        self.memo.results.clear()
        self.memo.hits = self.memo.misses = 0

    def cache_info(self) -> Any:
        if self.was_used:
            raise NotImplementedError("cache_info() can't count the calls that the file's top level has made")
        return _Info(self.memo.hits, self.memo.misses, self.limit, len(self.memo.results))

    def cache_parameters(self) -> Any:
        return {"maxsize": self.limit, "typed": self.typed}


@Intrinsic
def stand_in(cx: Any, wrapper: Known) -> Abstract:
    """For a function that was cached at the top level."""
    real, options = wrapper.value, wrapper.value.cache_parameters()
    made = Cached(real.__wrapped__, options["maxsize"], options["typed"], Memo(), real.cache_info().misses > 0)
    return Known(cx.compilation.memos.setdefault(id(real), made))


@methods_of(WRAPPER)
class WrapperMethods:
    def cache_clear(self: Any) -> None:
        stand_in(self).cache_clear()

    def cache_info(self: Any) -> Any:
        return stand_in(self).cache_info()


@replaces(functools.lru_cache)
def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
    if callable(maxsize):
        return Cached(maxsize, 128, typed, Memo())
    return lambda function: Cached(function, None if maxsize is None else max(maxsize, 0), typed, Memo())


@replaces(functools.cache)
def cache(function: Any, /) -> Any:
    return Cached(function, None, False, Memo())
