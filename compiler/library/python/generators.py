"""Generators that can be resumed, as `frontend.state_machines` makes them, and what is built on them."""

from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.reflection import (
    as_resumable,
    count_waiting,
    is_one_of,
    is_one_shot,
    is_sized,
    iterator_of,
    may_recur,
)
from msc.compiler.library.python.iterators import Cursor, Resumable, require_all_ended

__all__ = ["count_waiting", "is_one_of"]
ANY = BaseException
ENDED = ...


class Generator(Resumable):
    """`at` is None at first, then the `yield` that it waits at. While it runs it is `ENDED`, as a raise leaves it."""

    def __init__(self, step: Any) -> None:
        self.step = step
        self.at: Any = None
        self.ready = False
        self.running = False
        self.sent: Any = None
        self.thrown: Any = None
        self.result: Any = None

    def wake(self) -> Any:
        at, self.at = self.at, ENDED
        return at

    def pause(self, at: Any, item: Any) -> None:
        self.at, self.item = at, item

    def go_on(self) -> None:
        error = self.thrown
        if error is not None:
            self.thrown = None
            raise error

    def hand_on(self, inner: Any) -> None:
        """Resumes at a `yield from`, where what was sent or thrown is meant for `inner`."""
        if not isinstance(inner, Generator):
            if self.sent is not None:
                raise AttributeError("this iterator has no attribute 'send'")
        elif self.thrown is GeneratorExit:
            inner.close()
        else:
            inner.sent, inner.thrown, self.thrown = self.sent, self.thrown, None
        self.go_on()

    def has_next(self) -> Any:
        if not may_recur(self.step):
            if not self.ready and self.at is not ENDED:
                self.ready = self.step(self)
            return self.ready
        if self.running:
            raise ValueError("generator already executing")
        if not self.ready and self.at is not ENDED:
            self.running = True
            try:
                self.ready = self.step(self)
            finally:
                self.running = False
        return self.ready

    def take(self) -> Any:
        self.ready, self.sent = False, None
        return self.item

    def __next__(self) -> Any:
        if self.has_next():
            return self.take()
        result, self.result = self.result, None
        if result is None:
            raise StopIteration
        raise StopIteration(result)

    def send(self, value: Any) -> Any:
        if value is not None and self.at is None:
            raise TypeError("can't send non-None value to a just-started generator")
        self.sent = value
        return self.__next__()

    def throw(self, error: Any) -> Any:
        if self.at is None or self.at is ENDED:
            self.at = ENDED
            raise error
        self.thrown = error
        return self.__next__()

    def close(self) -> None:
        if self.at is None or self.at is ENDED:
            self.at = ENDED
            return
        self.thrown = GeneratorExit
        try:
            goes_on = self.step(self)
        except GeneratorExit:
            return
        if goes_on:
            raise RuntimeError("generator ignored GeneratorExit")


def result_of(inner: Any) -> Any:
    return inner.result if isinstance(inner, Generator) else None


def check_size(table: Any, size: int) -> None:
    if len(table) != size:
        raise RuntimeError(f"{'Set' if isinstance(table, set) else 'dictionary'} changed size during iteration")


class Lookahead(Resumable):
    """Over an iterator of the model's own."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def has_next(self) -> Any:
        try:
            self.item = self.source.__next__()
        except StopIteration:
            return False
        return True

    def take(self) -> Any:
        return self.item


def resumable(source: Any) -> Any:
    if isinstance(source, Resumable):
        return source
    if is_sized(source):
        return Cursor(source)
    if is_one_shot(source):
        return as_resumable(source)
    return Lookahead(source.__iter__()) if hasattr(source, "__next__") else resumable(iterator_of(source))


def _row(strict: Any, cursors: Any, at: int) -> Any:
    if at == len(cursors):
        return ()
    if not cursors[at].has_next():
        if strict:
            require_all_ended(cursors, at)
        return None
    first = cursors[at].take()
    rest = _row(strict, cursors, at + 1)
    return None if rest is None else (first, *rest)


def zipped(strict: Any, *sources: Any) -> Iterator[Any]:
    """Takes from each source in turn, and no more than CPython does."""
    cursors = tuple([resumable(source) for source in sources])
    while True:
        row = _row(strict, cursors, 0)
        if row is None:
            return
        yield row


class Managed:
    """What a `contextlib.contextmanager` function returns."""

    def __init__(self, generator: Any) -> None:
        self.generator = generator

    def __enter__(self) -> Any:
        if not self.generator.has_next():
            raise RuntimeError("generator didn't yield")
        return self.generator.take()

    def __exit__(self, cls: Any, error: Any, traceback: Any) -> Any:
        self.generator.thrown = error
        if self.generator.has_next():
            raise RuntimeError("generator didn't stop" if error is None else "generator didn't stop after throw()")
        return error is not None
