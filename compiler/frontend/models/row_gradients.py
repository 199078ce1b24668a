"""Which weights get their gradients by rows, and the objects that those gradients are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msc.compiler.frontend.numeric.arguments import is_array
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.transforms import trees
from msc.compiler.frontend.values import NONE, Abstract, Array, Known, Tuple, python_int
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.primitives.rules import numbers_of
from msc.parameters import Parameter
from msc.sparse import row_gradient

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def is_table(weight: Abstract) -> bool:
    held = weight.value if isinstance(weight, Known) else None
    return isinstance(held, Parameter) and held.sparse_grad and held.ndim > 0 and held.dtype.kind == "f"


def tables_among(cx: Interpreter, weights: Abstract) -> list[Operand]:
    """Their buffers. There are none under another transform, which takes arrays, nor if a view is a weight too."""
    wanted: dict[Operand, bool] = {}

    def note(path: trees.Path, weight: Abstract) -> Abstract:
        if is_array(weight):
            ref = as_array(cx, weight).ref
            wanted[ref] = wanted.get(ref, True) and is_table(weight)
        return NONE

    if not cx.surroundings.orders:
        trees.walk(cx, note, ("weights",), weights)
    return [ref for ref, is_wanted in wanted.items() if is_wanted]


def gradient(cx: Interpreter, table: Array, rest: Operand, numbers: Operand, values: Operand) -> Abstract:
    """From the three tensors that `pull` gives for a table."""

    def flat(tensor: Operand) -> Array:
        return Array(cx.builder.thaw(tensor), numbers_of(tensor), ZERO, (cx.builder.length(tensor),), (Index.of(1),))

    shape = Tuple(tuple(map(python_int, table.shape)))
    return cx.run(row_gradient.assembled, flat(rest), flat(numbers), flat(values), shape)
