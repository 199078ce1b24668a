"""Every primitive, by its name in IR text."""

from collections.abc import Mapping

from msc.compiler.ir.nodes import Primitive
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.externs import EXTERN
from msc.compiler.primitives.scalar_functions import SCALAR_FUNCTIONS

PRIMITIVES: Mapping[str, Primitive] = {
    primitive.name: primitive
    for primitive in (*arrays.PRIMITIVES, *control.PRIMITIVES, *memory.PRIMITIVES, EXTERN, *SCALAR_FUNCTIONS.values())
}
