"""Finds the Cells and parameters that a Cell holds, also inside lists, tuples and dicts, and names them by path."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msc.parameters import Parameter, items_of, walk
from msc.sparse.maps import MapTensor
from msc.sparse.slots import BoundedSlots


@dataclass
class Mode:
    """It is apart from its Cell so that, where compiled code changes it, the rest of the Cell stays constant."""

    training: bool = False


def is_cell(item: object) -> bool:
    return hasattr(type(item), "__msc_members__")


def _members(item: Any) -> Iterable[tuple[str, object]]:
    if isinstance(item, MapTensor | BoundedSlots):
        return list(vars(item).items()) if item.capacity else ()
    return list(item.__msc_members__()) if is_cell(item) else items_of(item)


def named_cells(cell: object) -> tuple[tuple[str, Any], ...]:
    return tuple((name, item) for name, _, item in walk(cell, _members) if is_cell(item))


def named_parameters(cell: object) -> tuple[tuple[str, Parameter], ...]:
    """Raises ValueError if two have one name."""
    found: dict[str, tuple[str, Parameter]] = {}
    for name, path, item in walk(cell, _members):
        if isinstance(item, Parameter) and found.setdefault(name, (path, item))[1] is not item:
            raise ValueError(f"two different parameters are named `{name}`: `{found[name][0]}` and `{path}`")
    for name, (_, parameter) in found.items():
        parameter.name = parameter.name or name  # one in a plain list or dict was never adopted
    return tuple((name, parameter) for name, (_, parameter) in found.items())


def modes(cell: object) -> tuple[Mode, ...]:
    """Its own, and then those of the Cells below it. One that skipped `Cell.__init__` gets its mode here."""
    return tuple(vars(part).setdefault("_mode", Mode()) for _, part in named_cells(cell))


def containers_in(cell: object) -> Iterable[object]:
    """The lists and dicts on which the Cell's structure depends."""
    containers = (item for _, _, item in walk(cell, _members) if isinstance(item, list | dict))
    return (c for c in containers if any(is_cell(i) or isinstance(i, Parameter) for _, _, i in walk(c, _members)))


def adopt(cell: Any, name: str, part: object) -> None:
    """Names the parameters that came to `cell` with its attribute `name`. A tied parameter keeps the name it has."""
    if isinstance(part, Parameter):
        part.name = part.name or name
    elif cell.auto_prefix:
        for path, _, item in walk(cell, _members):
            if isinstance(item, Parameter):
                item.name = path
