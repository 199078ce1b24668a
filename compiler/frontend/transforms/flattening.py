"""Converts between trees and the scalars and tensors that the transforms' operations take."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import convert, dtype_of, is_array, is_number, is_python, scalar
from msc.compiler.frontend.numeric.checks import check_sizes, shape_holes
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.transforms import trees
from msc.compiler.frontend.transforms.trees import Path, spell
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import NONE, NOTHING, Abstract, Array, Union
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType, Tensor, Type
from msc.compiler.library.transforms import trees as library

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


_WITHOUT_NUMBERS = (NoneType, str, bytes, enum.Enum, type, np.dtype, np.ufunc, FunctionType, BuiltinFunctionType)


@dataclass(frozen=True)
class Leaf:
    """A number, or with a `shape` an array."""

    dtype: DType
    shape: layout.Shape | None
    python: bool = False

    @property
    def type(self) -> Type:
        return self.dtype if self.shape is None else Tensor(self.dtype)

    def value(self, cx: Interpreter, operand: Operand) -> Abstract:
        if self.shape is None:
            return scalar(operand, self.python)
        strides = layout.dense_strides(self.shape, layout.c_order(len(self.shape)))
        return Array(cx.builder.thaw(operand), self.dtype, ZERO, self.shape, strides)

    def operand(self, cx: Interpreter, value: Abstract, path: Path) -> Operand:
        """A copy of a value that must have this shape."""
        builder, shape = cx.builder, self.shape or ()
        if is_number(value := settled(cx, value)) and self.shape is None:
            return convert(cx, value, self.dtype)
        if not (is_number(value) or is_array(value) or issubclass(cx.type_of(value), list | tuple)):
            cx.reject(TypeError, f"{spell(path)} should be a number or an array, not a `{cx.type_of(value).__name__}`")
        array = as_array(cx, value)
        pairs = zip(array.shape, shape) if len(array.shape) == len(shape) else [(ZERO, Index.of(1))]
        name = spell(path).replace("{", "(").replace("}", ")")
        message = f"{name} should have the shape {shape_holes(len(shape))}, not {shape_holes(len(array.shape))}"
        fits = builder.all_of([builder.apply("equal", *pair) for pair in pairs])
        check_sizes(cx, fits, ValueError, message, *shape, *array.shape)

        def element(*at: Index) -> Operand:
            return builder.cast(layout.load(builder, array, at), self.dtype)

        return element() if self.shape is None else builder.build(shape, element)


def settled(cx: Interpreter, value: Abstract) -> Abstract:
    """A number of one type on some paths and of another on the rest, as one float."""
    if not isinstance(value, Union):
        return value
    options = [option for option in value.options if option is not NOTHING]
    if not all(map(is_number, options)):
        cx.error("a transform needs this value to have one type on every path", "test it, and transform in each branch")
    common = np.result_type(*(dtype_of(cx, option).numpy for option in options), 0.0)
    return dispatch(cx, value, lambda option: scalar(convert(cx, option, DType.of(common))))


def leaf_of(cx: Interpreter, value: Abstract) -> Leaf | None:
    if is_number(value):
        return Leaf(dtype_of(cx, value), None, is_python(value))
    return Leaf(dtype_of(cx, value), as_array(cx, value).shape) if is_array(value) else None


class Layout:
    """The leaves of one tree whose dtypes are of the given `kinds`. An open-ended container is one leaf of floats."""

    def __init__(self, cx: Interpreter, name: str, tree: Abstract, kinds: str = "fc") -> None:
        self._cx, self._name = cx, name
        self.leaves: dict[Path, Leaf] = {}
        self.others: dict[Path, Abstract] = {}
        self._values: dict[Path, Abstract] = {}

        def note(path: Path, value: Abstract) -> Abstract:
            if trees.is_open_ended(cx, value):
                self._values[path[1:]] = cx.run(library.ravel, value)
                value = cx.run(library.copied, value)  # as the model may change the container
            else:
                value = self._values[path[1:]] = settled(cx, value)
            if (leaf := leaf_of(cx, self._values[path[1:]])) is not None and leaf.dtype.kind in kinds:
                self.leaves[path[1:]] = leaf
            else:
                self.others[path] = value
            return value

        self.tree = trees.walk(cx, note, (name,), tree)
        """A copy of the tree, which shares its leaves."""

    def refuse_objects(self) -> None:
        """Refuses what may hold numbers that are not among the leaves."""
        for path, value in self.others.items():
            cls = self._cx.type_of(value)
            if leaf_of(self._cx, value) is None and not issubclass(cls, _WITHOUT_NUMBERS):
                self._cx.error(
                    f"{spell(path)} is a `{cls.__name__}`, whose numbers a transform can't find",
                    "use tuples, lists, dicts or dataclasses; for a Cell, pass its parameters as `weights`",
                )

    @property
    def types(self) -> list[Type]:
        return [leaf.type for leaf in self.leaves.values()]

    def operands(self) -> list[Operand]:
        return [leaf.operand(self._cx, self._values[keys], (self._name, *keys)) for keys, leaf in self.leaves.items()]

    def operands_of(self, name: str, other: Abstract) -> list[Operand]:
        """Those of another tree, which must have the same structure and shapes."""
        cx, found = self._cx, []

        def collect(path: Path, own: Abstract, value: Abstract) -> Abstract:
            if (leaf := self.leaves.get(path[1:])) is not None:
                given = cx.run(library.ravel_like, own, value) if trees.is_open_ended(cx, own) else value
                found.append(leaf.operand(cx, given, path))
            return NONE

        trees.walk(cx, collect, (name,), self.tree, other)
        return found

    def filled(self, name: str, operands: Iterable[Operand], keep_others: bool = False) -> Abstract:
        """A tree of the next operands. What is not among the leaves is kept, or else None."""
        cx, remaining = self._cx, iter(operands)

        def fill(path: Path, own: Abstract) -> Abstract:
            if (leaf := self.leaves.get(path[1:])) is None:
                return own if keep_others else NONE
            value = leaf.value(cx, next(remaining))
            return cx.run(library.unravel, own, value) if trees.is_open_ended(cx, own) else value

        return trees.walk(cx, fill, (name,), self.tree)

    def each_filled(self, name: str, operands: Iterable[Operand], count: int) -> Iterator[Abstract]:
        remaining = iter(operands)
        return (self.filled(f"{name} {number}", remaining) for number in range(count))
