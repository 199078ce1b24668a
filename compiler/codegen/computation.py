"""Emits the operations that neither raise nor count references: all that may stand inside a parallel region.

The same code serves one point and a vector of points. While `vector` is set, one index stands for consecutive values;
whatever depends on it is a vector, everything else stays a scalar, and control flow that differs by point runs masked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from msc.compiler.codegen import blocks, source_lines
from msc.compiler.codegen.code import Code, Reg, Regs, register_type
from msc.compiler.codegen.elements import element_address, load_elements, store_elements, store_first_elements
from msc.compiler.codegen.indices import IndexCode
from msc.compiler.codegen.scalars import scalar_function
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, IndexLike, product
from msc.compiler.ir.nodes import Block, Op, Operand, values_of
from msc.compiler.ir.types import BOOL, I64, SIZE, DType, element_bytes
from msc.compiler.ir.values import TRUE, Const, Value
from msc.compiler.primitives import control, memory
from msc.compiler.primitives.rules import element_of
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.positions import usual
from msc.passes.schedule.axes import SHUFFLED

_SHORT_ARM = 16
_WIDE = (DType.F32, DType.F64, DType.I32, I64)


@dataclass(frozen=True)
class Vector:
    """`index` is bound to its value in the first lane. `mask` says which lanes count, and at least one does."""

    index: Value
    lanes: int
    mask: Reg | None = None
    count: Reg | None = None  # where the mask is of the first so many lanes


class Computation:
    """Subclasses add the operations of their own level by extending `emit`."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.values: dict[Value, Reg] = {}  # for a counted value, its block
        self.data: dict[Operand, Reg] = {}
        self.settled: dict[Op, Regs] = {}  # results that hold for the whole of the loop being emitted
        self.regions: Mapping[Operand, str] = {}
        self.vector: Vector | None = None

    # Values

    def bind(self, values: Sequence[Value], regs: Regs) -> None:
        for value, reg in zip(values, regs, strict=True):
            self.values[value] = reg
            if reg.dtype is None:
                self.data[value] = blocks.data(self.code, reg)

    def name(self, reg: Reg) -> Index:
        """Lets index arithmetic use a register that holds a size."""
        self.values[value := Value(SIZE)] = reg
        return Index.of(value)

    def index(self, index: IndexLike) -> Reg:
        return IndexCode(self.code, self._in_every_lane).evaluate(Index.of(index))

    def _in_first_lane(self, index: Index) -> Reg:
        return IndexCode(self.code, self.values.__getitem__).evaluate(index)

    def _in_every_lane(self, value: Value) -> Reg:
        if self.vector is None or value is not self.vector.index:
            return self.values[value]
        return self.code.op("arith.addi", self.widen(self.values[value]), self.code.steps(self.vector.lanes))

    def operand(self, operand: Operand) -> Reg:
        if isinstance(operand, Const):
            assert isinstance(operand.type, DType)
            return self.code.constant(operand.value, operand.type)
        return self.index(operand) if isinstance(operand, Index) else self.values[operand]

    def operands(self, operands: Sequence[Operand]) -> list[Reg]:
        return [self.operand(operand) for operand in operands]

    def widen(self, reg: Reg) -> Reg:
        return reg if self.vector is None else self.code.widen(reg, self.vector.lanes)

    def apply(self, name: str, *operands: Reg) -> Reg:
        return scalar_function(self.code, name, operands, operands[-1].dtype or I64)

    @property
    def mask(self) -> Reg | None:
        return self.vector.mask if self.vector else None

    @contextmanager
    def on(self, vector: Vector | None) -> Iterator[None]:
        outer, self.vector = self.vector, vector
        yield
        self.vector = outer

    # Operations

    def run(self, block: Block, arguments: Regs) -> list[Reg]:
        self.bind(block.params, arguments)
        for op in block.ops:
            if op.location and self.code.unit.marks_lines:
                self.code.line(source_lines.mark(op.location))
            if results := self.settled.get(op) or self.emit(op):
                self.bind(op.results, results)
        return self.operands(block.yields)

    def emit(self, op: Op) -> Regs:
        """The registers of the results, or nothing if they have been bound already."""
        match op.primitive:
            case ScalarFunction(name=name):
                assert isinstance(op.result.type, DType)
                return [scalar_function(self.code, name, self.operands(op.operands), op.result.type)]
            case memory.LOAD:
                return [self._load(op)]
            case memory.STORE:
                value, address = self.widen(self.operand(op.operands[2])), self.address(op)
                if self.vector and self.vector.count and address.lanes == 1:
                    store_first_elements(self.code, address, value, self.vector.count)
                else:
                    store_elements(self.code, address, value, self.mask)
                return []
            case memory.GET_FIELD:
                return [load_elements(self.code, self.field(op), register_type(op.result.type))]
            case memory.LENGTH:
                size = self.code.constant(element_bytes(element_of(op.operands[0])))
                return [self.code.op("arith.divui", blocks.size(self.code, self.operand(op.operands[0])), size)]
            case memory.REINTERPRET if op.operands[0] in self.values:
                return self.operands(op.operands)
            case memory.ALLOC if op.attributes.get("place") == "stack":
                self.data[op.result] = self.code.stack(buffer_bytes(op).constant_term)
                return []
            case control.IF:
                return self._if(op)
            case control.FOR:
                count, *initial = self.operands(op.operands)
                return self.repeat(count, initial, lambda *state: self.run(op.body, state), op.body.yields[0] != TRUE)
            case control.WHILE:
                return self.repeat(None, self.operands(op.operands), lambda _, *state: self.run(op.body, state), True)
        raise NotImplementedError(f"no code for {op.primitive} here")

    # Memory

    def data_of(self, array: Operand) -> Reg:
        data = self.data[array] if array in self.data else blocks.data(self.code, self.operand(array))
        return data.into(self.regions.get(array, ""))

    def field(self, op: Op) -> Reg:
        slot = op.attributes["slot"]
        return self.code.offset(self.data_of(op.operands[0]), 8 * slot).into(f"slot{slot}")

    def _stride(self, position: Index) -> Index | None:
        """How a position moves from lane to lane, if evenly."""
        if any(self.values[value].lanes > 1 for value in position.values):
            return None
        return position.stride(self.vector.index) if self.vector else Index.of(0)

    def address(self, access: Op, is_contiguous: bool = False) -> Reg:
        """One pointer if the lanes are contiguous or all load the same, else one for each lane."""
        position, even = access.index(1), (0, 1) if access.primitive is memory.LOAD else (1,)
        is_one = is_contiguous or self._stride(position) in even
        at = self._in_first_lane(position) if is_one else self.widen(self.index(position))
        return element_address(
            self.code, self.data_of(access.operands[0]), at, register_type(element_of(access.operands[0]))
        )

    def _load(self, op: Op) -> Reg:
        dtype, stride = register_type(op.result.type), self._stride(op.index(1))
        if self.vector is None or stride == 0:
            return load_elements(self.code, self.address(op), dtype)
        lanes = self.vector.lanes
        step = 0 if stride is None else stride.constant or 0
        if step in SHUFFLED and self.mask is None and dtype is not None and dtype.kind in "iuf":
            lowest = min(0, step * (lanes - 1))
            start = element_address(self.code, self.address(op, is_contiguous=True), self.code.constant(lowest), dtype)
            span = self.code.load(start, dtype, abs(step) * (lanes - 1) + 1)
            return self.code.shuffle(span, span, [step * lane - lowest for lane in range(lanes)])
        if stride is None or stride == 1 or usual(stride) != 1:
            return load_elements(self.code, self.address(op), dtype, lanes, self.mask)
        first = self.address(op, is_contiguous=True)  # the stride is 1, or 0 where a size broadcasts
        return self.code.branch(
            self.code.compare("ne", self.index(stride), self.code.constant(0)),
            lambda: [load_elements(self.code, first, dtype, lanes, self.mask)],
            lambda: [self.widen(load_elements(self.code, first, dtype))],
        )[0]

    # Control flow

    def _masked(self, condition: Reg) -> Vector:
        assert self.vector is not None
        mask = condition if self.mask is None else self.apply("bitwise_and", self.mask, condition)
        return Vector(self.vector.index, self.vector.lanes, mask)

    def _is_uniform(self, *operands: Operand) -> bool:
        """Whether they are known already, and the same in all lanes."""
        index = self.vector.index if self.vector else None
        return all(v is not index and v in self.values and self.values[v].lanes == 1 for v in values_of(operands))

    def _is_one_masked_load(self, access: Op) -> bool:
        """Such a load costs less than a branch around it, and touches nothing if no lane counts."""
        if access.primitive is not memory.LOAD or not access.uses.difference(access.operands[:1]) <= self.values.keys():
            return False
        return access.result.type in _WIDE and self._stride(access.index(1)) == 1

    def _if(self, op: Op) -> Regs:
        condition = self.operand(op.operands[0])
        uniform = [
            condition.lanes == 1 and op.uses.issuperset(values_of(pair)) and self._is_uniform(*pair)
            for pair in zip(*(r.yields for r in op.regions))
        ]

        def arm(block: Block) -> list[Reg]:
            """An index that is the same in all lanes stays a scalar, so that accesses through it stay contiguous."""
            return [reg if same else self.widen(reg) for reg, same in zip(self.run(block, []), uniform, strict=True)]

        def masked_arm(block: Block, vector: Vector) -> list[Reg]:
            """Most masked accesses are slow, so a short arm with some also gets a copy for when all lanes take it."""
            code, mask = self.code, vector.mask
            assert mask is not None
            zeros = [code.constant(0, register_type(result.type) or BOOL, vector.lanes) for result in op.results]

            def under(active: Vector) -> list[Reg]:
                with self.on(active):
                    return arm(block)

            def in_some() -> list[Reg]:
                return code.branch(code.any(mask), lambda: under(vector), lambda: zeros)

            accesses = [inner for inner in block.ops if inner.primitive in (memory.LOAD, memory.STORE)]
            is_short = len(block.ops) <= _SHORT_ARM and not any(inner.regions for inner in block.ops)
            if is_short and all(map(self._is_one_masked_load, accesses)):
                return under(vector)
            return (
                code.branch(code.all(mask), lambda: under(replace(vector, mask=None)), in_some)
                if is_short
                else in_some()
            )

        then, otherwise = op.regions
        if condition.lanes == 1:
            return self.code.branch(condition, lambda: arm(then), lambda: arm(otherwise))
        chosen = masked_arm(then, self._masked(condition))
        others = masked_arm(otherwise, self._masked(self.apply("invert", condition)))
        return [self.code.select(condition, a, b) for a, b in zip(chosen, others, strict=True)]

    def repeat(self, count: Reg | None, initial: Regs, body: Callable[..., Regs], may_stop: bool) -> list[Reg]:
        """`body(index, *carried)` gives whether to go on, which only counts if it `may_stop`, and the next values."""
        code, start = self.code, [self.code.constant(0), *map(self.widen, initial)]
        if self.vector is not None and (may_stop or (count is not None and count.lanes > 1)):
            return self._repeat_masked(count, start, body)

        def round_(state: Regs) -> tuple[Reg | None, Regs]:
            go_on, *following = body(*state)
            return go_on if may_stop else None, [code.next(state[0], code.constant(1)), *map(self.widen, following)]

        return code.loop(start, None if count is None else lambda state: code.compare("slt", state[0], count), round_)[
            1:
        ]

    def _repeat_masked(self, count: Reg | None, start: Regs, body: Callable[..., Regs]) -> list[Reg]:
        """Runs until every lane is done. A lane that is done keeps its values."""
        code, vector = self.code, self.vector
        assert vector is not None

        def in_range(active: Reg, index: Reg) -> Reg:
            return (
                active
                if count is None
                else self.apply("bitwise_and", active, self.widen(self.apply("less", index, count)))
            )

        def round_(state: Regs) -> tuple[None, Regs]:
            active, index, *carried = state
            with self.on(Vector(vector.index, vector.lanes, active)):
                go_on, *following = map(self.widen, body(index, *carried))
            kept = [code.select(active, new, old) for new, old in zip(following, carried, strict=True)]
            index = code.next(index, code.constant(1))
            return None, [in_range(self.apply("bitwise_and", active, go_on), index), index, *kept]

        first = in_range(self.mask or code.constant(True, BOOL, vector.lanes), start[0])
        return code.loop([first, *start], lambda state: code.any(state[0]), round_)[2:]


def buffer_bytes(alloc: Op) -> Index:
    """Room is set aside even where the allocation never runs, and its sizes then mean nothing."""
    return product(forms.maximum(0, size) for size in alloc.sizes) * element_bytes(element_of(alloc.result))
