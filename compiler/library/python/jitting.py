"""The compiled part of `msc.jit`. Inside compiled code, it has itself nothing left to do."""

import functools
from typing import Any

from msc.compiler.library.python.marks import replaces
from msc.jitted import Jitted, jit


@replaces(jit)
def compiled(function: Any) -> Any:
    return function


@replaces(Jitted.__call__)
def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    return self.function(*args, **kwargs)


@replaces(Jitted.__get__)
def bind(self: Any, instance: Any, owner: Any = None) -> Any:
    return functools.partial(self.function, instance)


def postpone(items: list[Any], seen: set[int], item: Any, identity: int) -> None:
    if identity not in seen:
        seen.add(identity)
        items.append(item)
