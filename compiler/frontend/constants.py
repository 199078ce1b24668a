"""Build-time arrays and text, as the module's globals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from msc.compiler.builder import Builder
from msc.compiler.frontend.models.parameters import ParameterNames
from msc.compiler.frontend.values import Array, Text
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType, Ref
from msc.compiler.ir.values import Global, Named
from msc.compiler.primitives import memory
from msc.parameters import Parameter

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

AnyArray = np.ndarray[Any, Any]


class Constants:
    def __init__(self, model_globals: object = None) -> None:
        self._buffers: dict[int, tuple[AnyArray, Global]] = {}
        self._tables: dict[tuple[DType, bytes], Global] = {}
        self._numbers: dict[int, tuple[object, int]] = {}
        self.identities = Global("identities", np.zeros(1, np.int64))
        """Counts the heap objects that have been hashed by identity."""
        self.waiting = Global("waiting", np.zeros(1, np.int64))
        """Counts the generators that wait inside `with` or `try`/`finally`."""
        self._companions: dict[int, AnyArray] = {}
        self._names = ParameterNames(model_globals)

    def companion(self, owner: object, make: Callable[[], AnyArray]) -> AnyArray:
        if (number := self.number_of(owner)) not in self._companions:
            self._companions[number] = make()
        return self._companions[number]

    def array(self, cx: Interpreter, array: AnyArray) -> Array:
        """The array as a view of a global. Views of one base share it, so that a write through one shows in all."""
        if type(array) not in (np.ndarray, np.memmap, Parameter):
            cx.error(f"a `{type(array).__name__}` is not supported", "convert it with `np.asarray` at the top level")
        try:
            dtype = DType.of(array.dtype)
        except ValueError:
            cx.error(f"arrays of dtype {array.dtype} are not supported")
        if not array.dtype.isnative:
            cx.error("this array's byte order is not the machine's", "convert it with `astype` at the top level")
        base = owner_of(array)
        start = array.ctypes.data - byte_bounds(base)[0]
        if any(step % array.itemsize for step in (start, *array.strides)):
            cx.error("this array's elements are not aligned in its base", "make a `.copy()` of it at the top level")
        if id(base) not in self._buffers:
            named = Named(self._names.claim(cx, base), base.shape) if isinstance(base, Parameter) else None
            self._buffers[id(base)] = base, Global(f"array{len(self._buffers)}", memory_of(base), parameter=named)
        ref = cx.builder.global_ref(self._buffers[id(base)][1])
        if ref.type != Ref(dtype):
            (ref,) = cx.builder.emit(memory.REINTERPRET, [ref], [Ref(dtype)])
        shape = tuple(map(Index.of, array.shape))
        strides = tuple(Index.of(step // array.itemsize) for step in array.strides)
        return Array(ref, dtype, Index.of(start // array.itemsize), shape, strides, bool(array.flags.writeable))

    def table(self, builder: Builder, numbers: Sequence[Any] | AnyArray, dtype: DType) -> Operand:
        """A buffer that nothing writes to."""
        data = np.array(numbers, dtype.numpy)
        key = dtype, data.tobytes()
        if key not in self._tables:
            self._tables[key] = Global(f"table{len(self._tables)}", data)
        return builder.global_ref(self._tables[key])

    def text(self, builder: Builder, string: str | bytes) -> Text:
        if isinstance(string, bytes):
            return Text(self.table(builder, np.frombuffer(string, np.uint8), DType.U8), bytes)
        codes = np.frombuffer(string.encode("utf-32-le", "surrogatepass"), np.uint32)
        return Text(self.table(builder, codes, DType.U32))

    def number_of(self, item: object) -> int:
        """A number for a build-time object that, unlike its address, is the same in every build."""
        return self._numbers.setdefault(id(item), (item, len(self._numbers)))[1]


def owner_of(array: AnyArray) -> AnyArray:
    """The outermost array of whose memory this is a view."""
    owner, link = array, array.base
    while link is not None:
        if isinstance(link, np.ndarray) and link.dtype.kind in "biufc":
            owner = link
        link = getattr(link, "base", None)
    return owner


def memory_of(base: AnyArray) -> AnyArray:
    """A flat copy, as CPython may later run the model and change the original."""
    low, high = byte_bounds(base)
    lowest = base[tuple(slice(None, None, -1 if step < 0 else 1) for step in base.strides)] if base.ndim else base
    span = np.lib.stride_tricks.as_strided(
        lowest, ((high - low) // base.itemsize if base.size else 0,), (base.itemsize,)
    )
    return np.array(span)
