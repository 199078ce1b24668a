"""In compiled code, `msc.jit` has nothing left to do."""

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
