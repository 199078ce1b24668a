"""The base of every network, and the Cells that only hold others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from msc.compiler.library.python.marks import forwarding
from msc.nn import functional, structure
from msc.parameters import Parameter, ParameterTuple
from msc.sparse.maps import MapTensor


class Cell:
    """Calling a Cell calls its `construct`. The Cells and parameters among its attributes are its parts.

    Without `auto_prefix`, its parts' parameters keep the names that they came with.
    """

    _mode: structure.Mode | None = None
    auto_prefix: bool = True
    float_type: np.dtype[Any] | None = None

    def __init__(self, auto_prefix: bool = True) -> None:
        self.auto_prefix, self._mode = auto_prefix, structure.Mode()

    @property
    def training(self) -> bool:
        return self._mode is not None and self._mode.training

    @training.setter
    def training(self, mode: bool) -> None:
        structure.modes(self)[0].training = bool(mode)

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no `construct`")

    @forwarding
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.float_type is None:
            return self.construct(*args, **kwargs)
        named = {name: _as_float(value, self.float_type) for name, value in kwargs.items()}
        return _as_float(self.construct(*_as_float(args, self.float_type), **named), self.float_type)

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning an array to a parameter overwrites its elements, as in MindSpore."""
        held = getattr(self, name, None)
        if isinstance(held, Parameter) and not (value is None or isinstance(value, Parameter)):
            held.set_data(value)
        elif not (isinstance(held, Parameter) and held is value):
            object.__setattr__(self, name, value)
            if isinstance(value, (Parameter, ParameterTuple, Cell, MapTensor)):
                structure.adopt(self, name, value)

    def __msc_members__(self) -> Iterable[tuple[str, object]]:
        return vars(self).items()

    def cells_and_names(self) -> tuple[tuple[str, Cell], ...]:
        """This Cell, whose name is empty, and all those below it."""
        return structure.named_cells(self)

    def cells(self) -> list[Cell]:
        """The Cells directly below this one."""
        return [cell for name, cell in self.cells_and_names() if name and "." not in name]

    def parameters_and_names(self) -> tuple[tuple[str, Parameter], ...]:
        """A shared parameter comes once, under its first path."""
        return structure.named_parameters(self)

    def parameters_dict(self) -> dict[str, Parameter]:
        return dict(self.parameters_and_names())

    def get_parameters(self) -> list[Parameter]:
        return [parameter for _, parameter in self.parameters_and_names()]

    def trainable_params(self) -> list[Parameter]:
        return [parameter for _, parameter in self.parameters_and_names() if parameter.requires_grad]

    def untrainable_params(self) -> list[Parameter]:
        return [parameter for _, parameter in self.parameters_and_names() if not parameter.requires_grad]

    def set_train(self, mode: bool = True) -> Self:
        for each in structure.modes(self):
            each.training = bool(mode)
        return self

    def to_float(self, dtype: DTypeLike) -> Self:
        """From now on this Cell and those below it round their floating-point arguments and results to `dtype`."""
        if np.dtype(dtype).kind != "f" and np.dtype(dtype).name != "bfloat16":
            raise ValueError(f"to_float takes bfloat16, float16, float32 or float64, not {np.dtype(dtype)}")
        for _, cell in self.cells_and_names():
            cell.float_type = np.dtype(dtype)
        return self


def _as_float(value: Any, dtype: np.dtype[Any]) -> Any:
    if type(value) is tuple:
        return tuple([_as_float(item, dtype) for item in value])
    is_float = isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind == "f"
    return functional.as_float(value, dtype) if is_float else value


class CellList(Cell):
    """A list of Cells, which are named by position. Compiled code may iterate over it, or index it at run time."""

    _names: tuple[str, ...] = ()

    def __init__(self, cells: Iterable[Cell] = (), auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        self._hold(tuple(cells))

    def _hold(self, cells: tuple[Cell, ...]) -> None:
        for cell in cells:
            if not isinstance(cell, Cell):
                raise TypeError(f"a {type(self).__name__} holds Cells, not a {type(cell).__name__}")
        self._cells = cells
        structure.adopt(self, "", cells)

    def __msc_members__(self) -> Iterable[tuple[str, object]]:
        names = (*self._names, *map(str, range(len(self._names), len(self._cells))))
        return [*zip(names, self._cells), *((name, part) for name, part in vars(self).items() if name != "_cells")]

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[Cell]:
        yield from self._cells

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._part(self._cells[index])
        return self._cells[index]

    def _part(self, cells: tuple[Cell, ...]) -> Cell:
        return CellList(cells, auto_prefix=False)

    def __setitem__(self, index: int, cell: Cell) -> None:
        cells = list(self._cells)
        cells[index] = cell
        self._hold(tuple(cells))

    def append(self, cell: Cell) -> None:
        self._hold((*self._cells, cell))

    def extend(self, cells: Iterable[Cell]) -> None:
        self._hold((*self._cells, *cells))

    def insert(self, index: int, cell: Cell) -> None:
        self._hold((*self._cells[:index], cell, *self._cells[index:]))


class SequentialCell(CellList):
    """Calls each Cell on the result of the one before. Takes the Cells, a list of them, or a dict that names them."""

    def __init__(self, *cells: Any, auto_prefix: bool = True) -> None:
        given = cells[0] if len(cells) == 1 and not isinstance(cells[0], Cell) else cells
        self._names = tuple(given) if isinstance(given, Mapping) else ()
        super().__init__(given.values() if isinstance(given, Mapping) else given, auto_prefix)

    def _part(self, cells: tuple[Cell, ...]) -> Cell:
        return SequentialCell(cells, auto_prefix=False)

    def construct(self, x: Any) -> Any:
        for cell in self._cells:
            x = cell(x)
        return x
