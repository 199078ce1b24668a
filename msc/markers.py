"""`msc.stop_gradient` and `msc.checkpoint`, which only a transform heeds. In plain Python they compile nothing."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def stop_gradient(tree: _Result) -> _Result:
    """A copy of a number, an array or a nest of them, whose derivative is 0."""
    return copy.deepcopy(tree)


@dataclass(frozen=True, eq=False)
class Checkpoint(Generic[_Parameters, _Result]):
    function: Callable[_Parameters, _Result]

    def __call__(self, /, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)


def checkpoint(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """`function`, but reverse mode runs it again rather than keep its intermediate values."""
    return Checkpoint(function)
