"""Whether two arrays share memory, for those whose buffers can be traced while building."""

import dataclasses

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric.arguments import integer
from msc.compiler.frontend.numeric.checks import check
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.numeric.tabulation import intrinsic
from msc.compiler.frontend.values import NONE, Abstract, Array, make_tuple
from msc.compiler.ir.nodes import Op
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control, memory

_UNSURE = "compiled code can't tell whether these arrays share memory"


def _maker(cx: Context, array: Array) -> Op:
    made = cx.builder.definitions.get(array.ref) if isinstance(array.ref, Value) else None
    if made is not None and made.primitive in (memory.REINTERPRET, memory.REGROUP):
        if made.primitive is memory.REGROUP:
            check(cx, made.operands[1], ValueError, f"{_UNSURE}, as that depends on a layout or on a size of 1")
        return _maker(cx, dataclasses.replace(array, ref=made.operands[0]))
    if made is None or made.primitive not in (memory.THAW, memory.ALLOC, control.INPUT):
        cx.error(f"{_UNSURE}, as one is a global, or comes out of a branch, a loop or a container")
    return made


@intrinsic
def common_offsets(cx: Context, a: Abstract, b: Abstract) -> Abstract:
    arrays = as_array(cx, a), as_array(cx, b)
    first, second = (_maker(cx, array) for array in arrays)
    if first is second:
        return make_tuple([integer(array.offset * array.dtype.bytes) for array in arrays])
    if first.primitive is second.primitive is control.INPUT:
        cx.error(f"{_UNSURE}, as they are two arguments")
    return NONE
