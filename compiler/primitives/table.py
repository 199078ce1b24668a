"""Every primitive, by its name in IR text."""

from collections.abc import Mapping

from msc.compiler.ir.nodes import Primitive
from msc.compiler.primitives import arrays, collectives, control, memory, transfers, transforms
from msc.compiler.primitives.externs import EXTERN
from msc.compiler.primitives.scalar_functions import SCALAR_FUNCTIONS

_STRUCTURAL = (
    *arrays.PRIMITIVES,
    *collectives.PRIMITIVES,
    *control.PRIMITIVES,
    *memory.PRIMITIVES,
    *transfers.PRIMITIVES,
    *transforms.PRIMITIVES,
    EXTERN,
)
PRIMITIVES: Mapping[str, Primitive] = {each.name: each for each in (*_STRUCTURAL, *SCALAR_FUNCTIONS.values())}
