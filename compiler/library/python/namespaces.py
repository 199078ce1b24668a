"""Mappings of names: an instance's attributes as `vars` shows them, and the keywords of a call."""

import types
from collections.abc import Iterator, MutableMapping
from typing import Any

from msc.compiler.frontend.reflection import own_field, own_field_names
from msc.compiler.library.python.marks import methods_of, replaces


class _Absent:
    """Marks an attribute that the instance doesn't have."""


class Attributes(MutableMapping[str, Any]):
    """A live view, which the model takes for a `dict`."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def copy(self) -> Any:
        found = {}
        for name in own_field_names(self.owner):
            value = own_field(self.owner, name, _Absent)
            if value is not _Absent:
                found[name] = value
        return found

    def __getitem__(self, name: str) -> Any:
        return self.copy()[name]

    def __setitem__(self, name: str, value: Any) -> None:
        object.__setattr__(self.owner, name, value)

    def __delitem__(self, name: str) -> None:
        self.copy().pop(name)
        delattr(self.owner, name)

    def __contains__(self, name: Any) -> bool:
        return name in self.copy()

    def get(self, name: str, default: Any = None) -> Any:
        return self.copy().get(name, default)

    def items(self) -> Any:
        return self.copy().items()

    def keys(self) -> Any:
        return self.copy().keys()

    def values(self) -> Any:
        return self.copy().values()

    def __iter__(self) -> Iterator[str]:
        yield from self.copy()

    def __len__(self) -> int:
        return len(self.copy())

    def __eq__(self, other: Any) -> Any:
        return self.copy() == (other.copy() if isinstance(other, Attributes) else other)

    def __repr__(self) -> str:
        return repr(self.copy())


@replaces(vars)
def attributes_of(owner: Any, /) -> Any:
    if not hasattr(owner, "__dict__"):
        raise TypeError("vars() argument must have __dict__ attribute")
    return owner.__dict__


def as_keywords(mapping: Any) -> Any:
    """What `**mapping` passes."""
    return {key: mapping[key] for key in mapping.keys()}  # noqa: SIM118


def other_keywords(given: Any, table: Any, taken: Any) -> Any:
    """What `**kwargs` gets: the keywords `given` by name, then those of `table` that no parameter has `taken`."""
    for key, value in table.items():
        if not isinstance(key, str):
            raise TypeError("keywords must be strings")
        if key in given:
            raise TypeError(f"got multiple values for keyword argument '{key}'")
        if key not in taken:
            given[key] = value
    return given


@methods_of(types.MethodType)
class BoundMethods:
    def __eq__(self: Any, other: Any) -> Any:
        return (
            isinstance(other, types.MethodType) and self.__func__ is other.__func__ and self.__self__ is other.__self__
        )

    def __ne__(self: Any, other: Any) -> Any:
        return not self == other
