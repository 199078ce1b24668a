"""How much arithmetic a kernel does and how much memory it must move, in terms of its parameters."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Block, Function, Op, values_of
from msc.compiler.ir.types import DType, element_bytes
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory

_OPERATIONS = {"fma": 2} | dict.fromkeys(("add", "subtract", "multiply", "divide", "sqrt", "maximum", "minimum"), 1)

_Loops = Mapping[Value, Index]  # the index of each loop around an operation, and its number of steps


@dataclass(frozen=True)
class Access:
    """The elements of one parameter that are read, or written: at most `count`, as windows may overlap."""

    array: Value
    count: Index
    element_bytes: int


@dataclass(frozen=True)
class Workload:
    """`operations` are those on floats, and `widest_bits` is the widest such float."""

    operations: Index
    widest_bits: int
    accesses: Sequence[Access]


class _DataDependentError(Exception):
    """Only a run can tell how often some loop goes round."""


def workload_of(kernel: Function) -> Workload | None:
    """Both arms of a branch count half, and a loop whose length varies counts as it is halfway through the outer."""
    counter = _Counter(kernel)
    try:
        operations = counter.block(kernel.body, {})
    except _DataDependentError:
        return None
    touched = counter.touched.items()
    accesses = [Access(array, forms.maximum(*counts), size) for (array, _, size), counts in touched]
    return Workload(operations, counter.widest_bits, accesses)


class _Counter:
    def __init__(self, kernel: Function) -> None:
        self._typical = {param: Index.of(param) for param in kernel.body.params}
        self._params = frozenset(kernel.body.params)
        self._varies_with: dict[Value, frozenset[Value]] = defaultdict(frozenset)
        self.touched: dict[tuple[Value, bool, int], list[Index]] = defaultdict(list)
        self.widest_bits = 0

    def block(self, block: Block, loops: _Loops) -> Index:
        """The operations of one run."""
        return sum((self._op(op, loops) for op in block.ops), ZERO)

    def _op(self, op: Op, loops: _Loops) -> Index:
        varying = frozenset().union(*(self._varies_with[value] for value in op.uses))
        self._varies_with.update(dict.fromkeys(op.results, varying))
        match op.primitive:
            case control.WHILE:
                raise _DataDependentError
            case control.IF:
                return forms.floordiv(sum((self.block(arm, loops) for arm in op.regions), ZERO), 2)
            case control.FOR:
                return self._repeated(op.body, [op.index(0)], loops)
            case arrays.CONTRACT:
                return self._contract(op, loops)
            case arrays.BUILD | arrays.REDUCE | arrays.FORALL:
                combining = sum(self._on(total.type) for total in op.results)
                return self._repeated(op.body, op.sizes, loops, combining)
            case memory.LOAD | memory.STORE:
                self._touch(op, loops)
        name = op.primitive.name
        if name == "materialize" and op.index(0).values <= self._typical.keys():
            self._typical[op.result] = self._estimate(op.index(0))
        return Index.of(_OPERATIONS[name] * self._on(op.result.type)) if name in _OPERATIONS else ZERO

    def _on(self, type_: object) -> bool:
        """Whether arithmetic on this type counts."""
        if not isinstance(type_, DType) or type_.kind != "f":
            return False
        self.widest_bits = max(self.widest_bits, type_.bits)
        return True

    def _repeated(self, body: Block, sizes: Sequence[Index], loops: _Loops, extra: int = 0) -> Index:
        steps = dict(zip(body.params, map(self._estimate, sizes)))
        for index, count in steps.items():
            self._typical[index], self._varies_with[index] = forms.floordiv(count, 2), frozenset([index])
        return product(steps.values()) * (self.block(body, {**loops, **steps}) + extra)

    def _contract(self, op: Op, loops: _Loops) -> Index:
        """The factors' regions only say what is read: widening a stored weight is no useful work."""
        (batch, rows, columns, depth), (left, right, finish) = op.sizes, op.regions
        self._repeated(left, [batch, rows, depth], loops)
        self._repeated(right, [batch, depth, columns], loops)
        sums = self._estimate(depth) * product(map(self._estimate, (batch, rows, columns)))
        total = 2 * self._on(left.yields[0].type) * sums + self._repeated(finish, [batch, rows, columns], loops)
        return forms.floordiv(total, 2) if op.attributes.get("upper") else total

    def _touch(self, op: Op, loops: _Loops) -> None:
        array, is_store = op.operands[0], op.primitive is memory.STORE
        element = (op.operands[2] if is_store else op.result).type
        if isinstance(array, Value) and array in self._params and isinstance(element, DType):
            varying = frozenset().union(*(self._varies_with[value] for value in values_of([op.operands[1]])))
            count = product(steps for index, steps in loops.items() if index in varying)
            self.touched[array, is_store, element_bytes(element)].append(count)

    def _estimate(self, size: Index) -> Index:
        if not size.values <= self._typical.keys():
            raise _DataDependentError
        return forms.substitute(size, lambda factor: self._typical[factor] if isinstance(factor, Value) else None)
