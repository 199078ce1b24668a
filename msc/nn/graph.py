"""A function of a built model as a Cell, so that its parameters can be trained with the caller's."""

from collections.abc import Iterable
from types import BuiltinFunctionType
from typing import Any

from msc.nn.cell import Cell
from msc.parameters import Parameter


def artifact_of(function: object) -> Any:
    """The `__msc__` of the loaded module that `function` belongs to, or None."""
    return getattr(function.__self__, "__msc__", None) if isinstance(function, BuiltinFunctionType) else None


class GraphCell(Cell):
    """Wraps `msc.load(DIR).f`. It has its own copy of the artifact's parameters, under their names there."""

    def __init__(self, function: Any) -> None:
        super().__init__()
        if artifact_of(function) is None:
            raise TypeError("a GraphCell takes a function of a built model, as `msc.load(DIR).f`")
        self.function = function
        held = artifact_of(function).parameters.items()
        self.weights = {name: Parameter(data, requires_grad=data.dtype.kind == "f") for name, data in held}
        for name, parameter in self.weights.items():
            parameter.name = name

    def __msc_members__(self) -> Iterable[tuple[str, object]]:
        return self.weights.items()

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        return call_with(self.function, self.weights, *args, **kwargs)


def call_with(function: Any, weights: dict[str, Parameter], /, *args: Any, **kwargs: Any) -> Any:
    """Lends the artifact `weights` for one call. Compiled code inlines the function instead."""
    held = artifact_of(function).parameters
    before = dict(held)
    held.update(weights)
    try:
        return function(*args, **kwargs)
    finally:
        for name, parameter in weights.items():
            parameter.set_data(held[name])
        held.update(before)
