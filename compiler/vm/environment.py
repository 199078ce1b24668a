"""The values of a frame, and the memory that outlasts a call."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Op, Operand
from msc.compiler.ir.types import I64, MAX_SIZE, DType, Type
from msc.compiler.ir.values import Const, Global, Value
from msc.compiler.primitives import memory
from msc.compiler.primitives.externs import is_for_host
from msc.compiler.vm.exceptions import Undefined
from msc.compiler.vm.host import Host
from msc.compiler.vm.ranks import Rank

_POISONED_BYTES = 1 << 26  # beyond this, touching every page would cost more than it is likely to find


class Heap:
    """One context's state record and its own copies of the writable globals, and the host that it calls."""

    def __init__(self, state: Iterable[Type] = (), host: Host | None = None, rank: Rank | None = None) -> None:
        self.host, self.rank = host, rank
        self.state = [type_.numpy.type(0) if isinstance(type_, DType) else None for type_ in state]
        self._globals: dict[Global, npt.NDArray[Any]] = {}

    def global_ref(self, array: Global, shares: Sequence[Sequence[int]] = ()) -> npt.NDArray[Any]:
        if array not in self._globals:
            own = shares[self.rank.number][1:] if shares and self.rank else (array.data.size, 0, array.data.size)
            self._globals[array] = array.data.reshape(own[::3])[tuple(map(slice, own[1::3], own[2::3]))].flatten()
        return self._globals[array]


class Environment(dict[Value, Any]):
    """What each SSA value holds. A single i64 is a Python int, which makes an `Index` exact and quick."""

    def __init__(self, heap: Heap) -> None:
        self.heap = heap

    def __missing__(self, value: Value) -> Any:
        raise Undefined(f"a {value.type} is used after its release or before its definition")

    def seen_by(self, op: Op) -> "Environment":
        """Only what `op` uses, so that what it defines is dropped with the copy."""
        inner = Environment(self.heap)
        inner.update((value, self[value]) for value in op.uses)
        return inner

    def read(self, operand: Operand) -> Any:
        if isinstance(operand, Index):
            return forms.evaluate(operand, self.__getitem__)
        return operand.value if isinstance(operand, Const) else self[operand]

    def read_all(self, operands: Iterable[Operand]) -> list[Any]:
        return [self.read(operand) for operand in operands]

    def typed(self, operand: Operand) -> Any:
        """As `read`, but with an i64 in NumPy's type."""
        held = self.read(operand)
        return np.int64((held + 2**63) % 2**64 - 2**63) if type(held) is int else held

    def bind(self, value: Value, held: Any) -> None:
        if value.type is I64 and not (isinstance(held, np.ndarray) and held.ndim):
            held = int(held)
        self[value] = held

    def bind_all(self, values: Sequence[Value], held: Sequence[Any]) -> None:
        for value, item in zip(values, held, strict=True):
            self.bind(value, item)

    def evaluate(self, op: Op) -> None:
        """Runs an operation that has no region and stays in this frame."""
        if op.primitive is memory.GLOBAL:
            answer: Any = self.heap.global_ref(op.attributes["array"], op.attributes.get(memory.SHARES, ()))
        elif op.primitive is memory.STATE:
            answer = self.heap.state
        elif self.heap.rank is not None and self.heap.rank.answers(op):
            answer = self.heap.rank.evaluate(op, list(map(self.typed, op.operands)))
        elif self.heap.host is not None and is_for_host(op):
            answer = self.heap.host.evaluate(op, list(map(self.typed, op.operands)))
        else:
            assert op.primitive.evaluate is not None
            answer = op.primitive.evaluate(op, *map(self.typed, op.operands))
        if len(op.results) == 1:
            self.bind(op.results[0], answer)
        elif op.results:
            self.bind_all(op.results, answer)


def length_of(array: npt.NDArray[Any] | None) -> int:
    return 0 if array is None else len(array)


def outside(index: int, array: npt.NDArray[Any] | None) -> Undefined:
    return Undefined(f"index {index} is outside {'null' if array is None else f'a buffer of {len(array)}'}")


def allocate(element: Type, sizes: Sequence[int]) -> npt.NDArray[Any]:
    """Numbers start as junk rather than zeros, so that reading one before it is written shows."""
    count = math.prod(sizes)
    if min(sizes, default=0) < 0 or count > MAX_SIZE:
        raise MemoryError
    if not isinstance(element, DType):
        return np.empty(count, object)
    array = np.zeros(count, element.numpy)
    if array.nbytes <= _POISONED_BYTES:
        array.fill(0x55 if element.kind in "biu" else np.nan)
    return array


def empty_tensor(dtype: DType, sizes: Sequence[int]) -> npt.NDArray[Any]:
    """Room for the result of a `build`, in its shape unless it is empty."""
    if min(sizes, default=0) < 0:
        raise Undefined(f"a tensor can't have the sizes {tuple(sizes)}")
    if math.prod(sizes) > MAX_SIZE:
        raise MemoryError
    return np.empty(sizes if all(sizes) else 0, dtype.numpy)
