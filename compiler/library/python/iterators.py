"""`iter`, `next`, `map` and `filter`, and the general forms of `enumerate`, `reversed` and `zip`."""

import inspect
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import msc
from msc.compiler.frontend.reflection import each_option, is_known, is_one_shot, is_sized
from msc.compiler.frontend.storage import fetch, size
from msc.compiler.library.python.marks import replaces
from msc.compiler.library.python.rows import numbered


class Resumable:
    """An iterator that, unlike a generator, can be left and taken up again. It says when it ends without raising."""

    def has_next(self) -> Any:
        return True

    def take(self) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if not self.has_next():
            raise StopIteration
        return self.take()


class Cursor(Resumable):
    def __init__(self, items: Any) -> None:
        self.items = items
        self.at = 0

    def has_next(self) -> Any:
        if self.at < len(self.items):
            return True
        if isinstance(self.items, list):
            self.at = sys.maxsize  # It stays ended if the list grows.
        return False

    def take(self) -> Any:
        self.at += 1
        return self.items[self.at - 1]


def drain(source: Any) -> Iterator[Any]:
    if isinstance(source, Resumable):
        while source.has_next():
            yield source.take()
        return
    while True:
        try:
            item = source.__next__()
        except StopIteration:
            return
        yield item


def by_subscript(source: Any) -> Iterator[Any]:
    at = 0
    while True:
        try:
            item = source[at]
        except IndexError:
            return
        yield item
        at += 1


def _once(source: Any) -> Iterator[Any]:
    yield from source


def _until(function: Any, sentinel: Any) -> Iterator[Any]:
    while not (item := function()) == sentinel:  # noqa: SIM201
        yield item


@msc.constexpr
def _has_own_iterator(cls: type) -> bool:
    return inspect.isfunction(getattr(cls, "__iter__", None))


@replaces(iter)
def make_iterator(source: Any, /, *sentinel: Any) -> Any:
    if sentinel:
        return _until(source, *sentinel)
    if each_option(lambda one: _has_own_iterator(type(one)), source):
        return source.__iter__()
    if is_sized(source):
        return Cursor(source)
    return source if is_one_shot(source) or hasattr(source, "__next__") else _once(source)


@replaces(next)
def next_item(source: Any, /, *default: Any) -> Any:
    if not hasattr(source, "__next__"):
        raise TypeError(f"'{type(source).__name__}' object is not an iterator")
    if isinstance(source, Resumable):
        return source.take() if source.has_next() else default[0] if default else source.__next__()
    for item in source if is_one_shot(source) else drain(source) if default else (source.__next__(),):
        return item
    if not default:
        raise StopIteration
    return default[0]


@replaces(map)
def mapped(function: Any, first: Any, /, *others: Any) -> Iterator[Any]:
    if others:
        for items in zip(first, *others):
            yield function(*items)
    else:
        for item in first:
            yield function(item)


@replaces(filter)
def filtered(predicate: Any, source: Any, /) -> Iterator[Any]:
    for item in source:
        if item if predicate is None else predicate(item):
            yield item


def _enumerated(start: Any, source: Any) -> Iterator[Any]:
    if is_known(start) and abs(start) < 2**32:
        return numbered(source, operator.index(start))
    return ((start + at, item) for at, item in numbered(source, 0))


def from_end(length: int, items: Any) -> Iterator[Any]:
    """Of a list that had this length, and may change meanwhile."""
    for at in range(length - 1, -1, -1):
        if at >= size(items):
            return
        yield fetch(items, "items", at)


def _backwards(length: int | None, source: Any) -> Any:
    if length is not None:
        return from_end(length, source)
    if hasattr(source, "__reversed__") and not isinstance(source, range):
        return source.__reversed__()
    return (source[at] for at in range(len(source) - 1, -1, -1))


def require_all_ended(cursors: Any, ended: int) -> None:
    """For a strict `zip`, one of whose cursors has been found at its end."""
    if ended > 0:
        raise ValueError(f"zip() argument {ended + 1} is shorter than {_arguments_before(ended)}")
    for at in range(1, len(cursors)):
        if cursors[at].has_next():
            raise ValueError(f"zip() argument {at + 1} is longer than {_arguments_before(at)}")


def _arguments_before(at: int) -> str:
    return "argument 1" if at == 1 else f"arguments 1-{at}"


def _zipped(strict: Any, *sources: Any) -> Iterator[Any]:
    """The first source drives the loop, and the others, none an iterator, are read by position."""
    if not sources:
        return
    tables = [source if is_sized(source) else list(source) for source in sources[1:]]
    row = 0
    for item in sources[0]:
        for at, table in enumerate(tables, 1):
            if row >= len(table):
                if strict:
                    raise ValueError(f"zip() argument {at + 1} is shorter than {_arguments_before(at)}")
                return
        yield (item, *[table[row] for table in tables])
        row += 1
    for at, table in enumerate(tables if strict else (), 1):
        if row < len(table):
            raise ValueError(f"zip() argument {at + 1} is longer than {_arguments_before(at)}")


GENERAL: dict[type, Callable[..., Any]] = {enumerate: _enumerated, reversed: _backwards, zip: _zipped}
