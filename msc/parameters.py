"""Parameters: the arrays of a model that have names, and that can be trained, replaced and saved after the build."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from msc.checks import check_shape

Array = NDArray[Any]
Members = Callable[[Any], Iterable[tuple[str, object]]]

_ARRAY_ATTRIBUTES = frozenset(name for name in vars(np.ndarray) if name[0] != "_") - {"base", "data", "flags", "view"}


class Parameter(np.ndarray[Any, np.dtype[Any]]):
    """A copy of `array` that is usable wherever an array is. Its views, and what is computed from it, are plain arrays.

    `name` is its path in the outermost Cell that holds it, which ends in `label` if it was given a name of its own.
    With `sparse_grad`, its gradient as one of `msc.grad`'s weights is a RowTensor.
    """

    name: str | None = None
    label: str | None = None
    requires_grad: bool = True
    sparse_grad: bool = False

    def __new__(cls, array: ArrayLike, name: str | None = None, requires_grad: bool = True) -> Self:
        data = np.asarray(array)
        if data.dtype.kind not in "biufc":
            raise TypeError(f"a Parameter holds numbers, not {data.dtype}")
        if name is not None and not (isinstance(name, str) and name):
            raise TypeError(f"the name of a Parameter is a string that isn't empty, not {name!r}")
        made = super().__new__(cls, data.shape, data.dtype.newbyteorder("="))
        made[...] = data
        made.name = made.label = name
        made.requires_grad = requires_grad
        return made

    @property  # type: ignore[override]
    def data(self) -> Self:
        return self

    @data.setter
    def data(self, data: ArrayLike) -> None:
        self.set_data(data)

    def value(self) -> Array:
        """The same memory, as a plain array."""
        return np.asarray(self)

    def asnumpy(self) -> Array:
        return self.value()

    def set_data(self, data: ArrayLike) -> None:
        """Overwrites the elements. Nothing changes unless `data` is a number, or has this shape and a like dtype."""
        if np.ndim(data):
            check_shape(f"the data for {self.name}", np.shape(data), self.shape)
        np.copyto(self, data)

    def clone(self, init: str = "same") -> Parameter:
        """Another parameter like this one, whose elements are the `"same"`, `"zeros"` or `"ones"`."""
        if init not in _FILLS:
            raise ValueError(f"init is one of {', '.join(map(repr, _FILLS))}, not {init!r}")
        return Parameter(_FILLS[init](self.value()), self.label, self.requires_grad)

    def __getattribute__(self, name: str) -> Any:
        return getattr(self.view(np.ndarray), name) if name in _ARRAY_ATTRIBUTES else super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        return self.view(np.ndarray)[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.view(np.ndarray))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array[()] if return_scalar and array is not self else array

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(function, types, args, kwargs)
        is_derived = isinstance(result, Parameter) and not vars(result)
        return result.view(np.ndarray) if is_derived else result

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return Parameter, (self.value(),), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

    def __copy__(self) -> Any:
        twin = self.clone()
        twin.name, twin.sparse_grad = self.name, self.sparse_grad
        return twin

    def __deepcopy__(self, memo: Any) -> Any:
        return self.__copy__()

    def __repr__(self) -> str:
        return repr(self.value())

    def __str__(self) -> str:
        return str(self.value())


_FILLS: dict[str, Callable[[Array], Array]] = {"same": np.asarray, "zeros": np.zeros_like, "ones": np.ones_like}


class ParameterTuple(tuple[Parameter, ...]):
    """A tuple of parameters, each of which is in it once."""

    def __new__(cls, parameters: Iterable[Parameter] = ()) -> Self:
        distinct = {id(parameter): parameter for parameter in parameters}
        for parameter in distinct.values():
            if not isinstance(parameter, Parameter):
                raise TypeError(f"a ParameterTuple holds Parameters, not a {type(parameter).__name__}")
        return super().__new__(cls, distinct.values())

    def clone(self, prefix: str, init: str = "same") -> ParameterTuple:
        """Copies named `prefix.name`. A position stands in for a name that is missing or repeated."""
        uses = Counter(parameter.name for parameter in self)
        twins = [parameter.clone(init) for parameter in self]
        for at, (parameter, twin) in enumerate(zip(self, twins)):
            twin.name = twin.label = (
                f"{prefix}.{parameter.name if parameter.name and uses[parameter.name] == 1 else at}"
            )
        return ParameterTuple(twins)


def items_of(container: object) -> Iterable[tuple[str, object]]:
    """What a list, tuple or dict holds, by position or key."""
    if isinstance(container, dict):
        return ((str(key), item) for key, item in container.items())
    if isinstance(container, list | tuple):
        return zip(getattr(container, "_fields", map(str, range(len(container)))), container)
    return ()


def walk(root: object, members: Members) -> Iterator[tuple[str, str, object]]:
    """Each object that `members` leads to from `root`, once, depth first, with its name and its path.

    The two differ for a parameter with a label, which follows the path of the nearest holder that isn't a container.
    """
    seen: dict[int, object] = {}
    pending: list[tuple[str, str, object]] = [("", "", root)]
    while pending:
        holder, path, item = pending.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        yield _joined(holder, item.label) if isinstance(item, Parameter) and item.label else path, path, item
        holder = holder if isinstance(item, dict | list | tuple) else path
        inner = [(key, part) for key, part in members(item) if not isinstance(part, int | float | str | None)]
        pending += [(holder, _joined(path, key), part) for key, part in reversed(inner)]


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path and key else path or key
