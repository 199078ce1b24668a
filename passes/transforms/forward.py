"""Forward mode: each active value gets its Taylor coefficients up to some order, the first being its tangent."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand, in_order
from msc.compiler.ir.types import RECORD, DType, Ref, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory, transforms
from msc.compiler.primitives.rules import numbers_of
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.transforms import buffers
from msc.passes.transforms.activity import MERGING, Activity, is_inexact
from msc.passes.transforms.chain_rule import ChainRule, Series, Tangent, dtype_of, total
from msc.passes.transforms.nests import is_product
from msc.passes.transforms.segments import with_functions
from msc.passes.transforms.shadow_table import ShadowTable, new_table, viewed


def push_forward(module: Module, activity: Activity, suffix: str) -> Module:
    """`suffix` makes the names of the callees' differentiated versions."""
    segment = activity.segment
    caller = _Forward(activity, suffix).function(segment.function)
    callees = [_Forward(activity, suffix).callee(function) for function in segment.callees]
    return with_functions(module, [caller, *callees])


class _Forward(Rewriter):
    """A coefficient is a *twin* of its value, bound in `mapping` like any other. One that isn't bound is zero.

    So a branch, a loop or a call is differentiated by adding the twins to its lists, and copying it.
    """

    def __init__(self, activity: Activity, suffix: str) -> None:
        super().__init__()
        self._activity, self._suffix = activity, suffix
        self._segment = activity.segment
        self._orders = range(self._segment.opening.attributes["order"])
        self._inside = set(activity.ops)
        self._tables = [Value(RECORD) for _ in self._orders]
        self._twins: dict[Operand, list[Value]] = {}
        self._twinned: dict[Operand, Operand] = {}
        self._stored: dict[Op, Operand] = {}
        """The operations whose results are loaded rather than computed again."""

    def callee(self, function: Function) -> Function:
        passed = self._activity.passed
        body = self._widened(function.body, passed(function.body.params), passed(function.body.yields))
        results = (*function.results, *(twin.type for twin in body.yields[len(function.results) :]))
        body = replace(body, params=(*body.params, *self._tables))
        return self.function(replace(function, name=function.name + self._suffix, body=body, results=results))

    # Twins

    def _twins_of(self, operands: Iterable[Operand]) -> list[Value]:
        found = []
        for operand in operands:
            if operand not in self._twins:
                self._twins[operand] = [Value(operand.type) for _ in self._orders]
                self._twinned.update(dict.fromkeys(self._twins[operand], operand))
            found += self._twins[operand]
        return found

    def _series(self, operand: Operand) -> Series:
        return [self.mapping.get(twin) for twin in self._twins_of([operand])]

    def _set(self, value: Value, series: Series) -> None:
        for twin, coefficient in zip(self._twins_of([value]), series, strict=True):
            self.mapping.pop(twin, None)
            if coefficient is not None:
                self.mapping[twin] = coefficient

    def operand(self, operand: Operand) -> Operand:
        if operand not in self._twinned or operand in self.mapping:
            return super().operand(operand)
        if isinstance(operand.type, DType):
            return zero(operand.type)
        length = self.builder.length(self.operand(self._twinned[operand]))
        empty = buffers.zeros(self.builder, numbers_of(operand), [length])
        return self.builder.thaw(empty) if isinstance(operand.type, Ref) else empty

    def _dense(self, operand: Operand) -> list[Operand]:
        return self.operands(self._twins_of([operand]))

    def _by_order(self, operands: Sequence[Operand]) -> list[Value]:
        return [self._twins_of([operand])[order] for order in self._orders for operand in operands]

    def _shadow_tables(self) -> list[ShadowTable]:
        return [ShadowTable(self.builder, self.operand(table)) for table in self._tables]

    # Operations

    def bind(self, old: Iterable[Value], new: Iterable[Operand]) -> None:
        """A tabled ref looks its shadows up where it is defined."""
        values = list(old)
        super().bind(values, new)
        if self._tables[0] in self.mapping:
            self._look_up(value for value in values if value not in self._twinned)

    def _look_up(self, refs: Iterable[Value]) -> None:
        for ref in filter(self._activity.is_tabled, refs):
            if self._activity.root(ref) is ref:
                self._set(ref, [table.of_array(self.operand(ref)) for table in self._shadow_tables()])

    def visit(self, op: Op) -> Operands:
        if op is self._segment.opening:
            return self._open(op)
        if op is self._segment.closing:
            del self.mapping[self._tables[0]]
            return self.operands(self._by_order(op.operands[1:]))
        if op not in self._inside or not self._activity.involves(op):
            return [self._stored[op]] if op in self._stored else self.copy(op)
        if op.primitive in MERGING:
            return self._merge(op)
        if op.primitive is control.CALL:
            return self._call(op)
        if op.primitive is arrays.FORALL:
            return self.copy(op)
        results = [self._stored[op]] if op in self._stored else self.plainly().copy(op)
        self._differentiate(op, results)
        return results

    def _open(self, op: Op) -> Operands:
        inputs, given = op.results[1:], self.operands(op.operands)
        for at, value in enumerate(inputs):
            self._set(value, given[len(inputs) + at :: len(inputs)])
        self.mapping.update((table, new_table(self.builder)) for table in self._tables)
        for ref in (used for used in in_order(self._segment.body.uses) if used in self._activity):
            root = self._activity.root(ref)
            self._look_up([root])
            self._set(root, self._dense(root))
            self._set(ref, [viewed(self.builder, each, numbers_of(ref)) for each in self._dense(root)])
        return [zero(op.results[0].type), *given[: len(inputs)]]

    def _widened(self, block: Block, params: Sequence[int], yields: Sequence[int]) -> Block:
        return Block(
            (*block.params, *self._twins_of(block.params[at] for at in params)),
            block.ops,
            (*block.yields, *self._twins_of(block.yields[at] for at in yields)),
        )

    def _copy_widened(self, op: Op, wide: Op) -> Operands:
        results = self.copy(wide)
        self.bind(wide.results[len(op.results) :], results[len(op.results) :])
        return results[: len(op.results)]

    def _merge(self, op: Op) -> Operands:
        carried = self._activity.carried(op.results)
        entering = carried if op.primitive in control.LOOPS else []
        wide = replace(
            op,
            operands=(*op.operands, *self._twins_of(op.operands[at] for at in entering)),
            results=(*op.results, *self._twins_of(op.results[at] for at in carried)),
            regions=tuple(self._widened(region, entering, carried) for region in op.regions),
        )
        return self._copy_widened(op, wide)

    def _call(self, op: Op) -> Operands:
        name = op.attributes["function"]
        body = self._segment.module.functions[name].body
        entering, leaving = self._activity.passed(body.params), self._activity.passed(body.yields)
        wide = replace(
            op,
            operands=(*op.operands, *self._twins_of(op.operands[at] for at in entering), *self._tables),
            results=(*op.results, *self._twins_of(op.results[at] for at in leaving)),
            attributes={"function": name + self._suffix},
        )
        return self._copy_widened(op, wide)

    def _differentiate(self, op: Op, results: Operands) -> None:
        """For an operation that has just been copied."""
        builder, operands = self.builder, self.operands(op.operands)
        match op.primitive:
            case ScalarFunction():
                rule = ChainRule(builder, op, operands, results[0])
                self._set(op.result, rule.series(list(map(self._series, op.operands))))
            case arrays.BUILD:
                self._set(op.result, self._build(op, results[0]))
            case arrays.REDUCE:
                self._set(op.result, [self._reduce(op, results[0], order) for order in self._orders])
            case memory.STORE:
                for shadow, coefficient in zip(self._dense(op.operands[0]), self._dense(op.operands[2])):
                    builder.store(shadow, self.index(op.index(1)), coefficient)
            case memory.THAW if self._activity.is_tabled(op.result):
                for table, tensor in zip(self._shadow_tables(), self._series(op.operands[0])):
                    if tensor is not None:
                        buffers.copy_into(builder, table.of_array(results[0]), tensor, [builder.length(operands[0])])
            case memory.ALLOC if not self._activity.is_tabled(op.result):
                self._set(op.result, [self.copy(op)[0] for _ in self._orders])
            case memory.GLOBAL if not self._activity.is_tabled(op.result):
                self.mapping[op.result] = results[0]
                self._set(op.result, self._dense(op.result))
            case memory.THAW:
                self._set(op.result, list(map(builder.thaw, self._dense(op.operands[0]))))
            case memory.LOAD | memory.FREEZE | memory.REINTERPRET if is_inexact(op.operands[0].type):
                self._set(op.result, [self._on_shadow(op, shadow) for shadow in self._series(op.operands[0])])
            case memory.GET_FIELD if isinstance(op.result.type, DType):
                places = (
                    table.field(operands[0], op.attributes["slot"], op.result.type) for table in self._shadow_tables()
                )
                self._set(op.result, [builder.cast(builder.load(*place), op.result.type) for place in places])
            case memory.NEW_RECORD | memory.SET_FIELD:
                self._write_fields(op, results[0] if results else operands[0])
            case transforms.RULED:
                self._follow_rule(op, results)
            case transforms.BATCHED:
                for result, output in zip(op.results, op.operands[-len(op.results) :]):
                    self._set(result, self._series(output))

    def _on_shadow(self, op: Op, shadow: Tangent) -> Tangent:
        return (
            shadow and self.builder.emit(op.primitive, [shadow, *self.operands(op.operands[1:])], [op.result.type])[0]
        )

    def _write_fields(self, op: Op, record: Operand) -> None:
        for slot, field in self._activity.fields_written(op):
            for table, coefficient in zip(self._shadow_tables(), self._dense(field)):
                shadow, at = table.field(record, slot, dtype_of(field))
                self.builder.store(shadow, at, self.builder.cast(coefficient, numbers_of(shadow)))

    def _follow_rule(self, op: Op, outputs: Operands) -> None:
        count = op.attributes["inputs"]
        rule = op.regions[op.attributes["orders"].index(len(self._orders))]
        given = [*self.operands(op.operands[:count]), *outputs, *self.operands(self._by_order(op.operands[:count]))]
        made = self.plainly().inline(rule, given)
        for at, (result, output) in enumerate(zip(op.results, op.operands[count:])):
            pairs = zip(made[at :: len(outputs)], self._series(output))
            self._set(result, [_added(self.builder, *pair) for pair in pairs])

    # Parallel operations

    def _at(self, nest: Op, indices: Sequence[Index], stored: Operand | None = None) -> None:
        """Emits one point of a nest. `stored` is the tensor that holds its elements."""
        if stored is not None:
            element = self.builder.load(stored, row_major(indices, map(self.index, nest.sizes)))
            self._stored = {op: element for op in nest.body.ops if op.results == nest.body.yields}
        self.inline(nest.body, indices)
        self._stored = {}

    def _coefficient(self, operand: Operand, order: int) -> Operand:
        """Order -1 is the value itself."""
        return self.operand(operand if order < 0 else self._twins_of([operand])[order])

    def _build(self, op: Op, tensor: Operand) -> Series:
        builder, sizes, (element,) = self.builder, list(map(self.index, op.sizes)), op.body.yields
        inner = next((each for each in op.body.ops if each.results == op.body.yields), None)
        if inner is not None and is_product(inner):
            return [self._product(op, inner, order) for order in self._orders]

        def coefficients(*at: Index) -> Operands:
            self._at(op, at, tensor)
            return self._dense(element)

        if len(self._orders) == 1:
            return [builder.build(sizes, lambda *at: coefficients(*at)[0])]
        shadows = [builder.alloc(dtype_of(element), sizes) for _ in self._orders]

        def fill(*at: Index) -> None:
            for shadow, coefficient in zip(shadows, coefficients(*at)):
                builder.store(shadow, row_major(at, sizes), coefficient)

        builder.forall(sizes, fill)
        return [buffers.freeze(builder, shadow) for shadow in shadows]

    def _product(self, nest: Op, inner: Op, order: int) -> Operand:
        """Each pair of coefficients is a contraction of its own."""
        builder, (left, right) = self.builder, inner.body.ops[-1].operands
        sizes = list(map(self.index, nest.sizes))

        def contraction(first: int) -> Operand:
            def term(*at: Index) -> Operand:
                self.bind(inner.body.params, at)
                self.emit_all(inner.body.ops[:-1])
                return builder.apply(
                    "multiply", self._coefficient(left, first), self._coefficient(right, order - 1 - first)
                )

            def element(*at: Index) -> Operand:
                self.bind(nest.body.params, at)
                self.emit_all(each for each in nest.body.ops if each is not inner)
                return builder.reduce("add", list(map(self.index, inner.sizes)), term)

            return builder.build(sizes, element)

        firsts = range(-1 if right in self._activity else order, order + 1 if left in self._activity else 0)
        return buffers.sum_of(builder, list(map(contraction, firsts)), sizes)

    def _reduce(self, op: Op, result: Operand, order: int) -> Operand:
        """An extreme follows the mean of the terms that attain it."""
        builder, sizes, (term,) = self.builder, list(map(self.index, op.sizes)), op.body.yields

        def sum_of(addend: Operand | None) -> Operand:
            def point(*at: Index) -> Operand:
                self._at(op, at)
                if op.attributes["op"] == "add":
                    return self._coefficient(term, order)
                is_chosen = builder.apply("equal", self.operand(term), result)
                if addend is None:
                    return builder.cast(is_chosen, dtype_of(term))
                return builder.apply("select", is_chosen, self.operand(addend), zero(term.type))

            return builder.reduce("add", sizes, point)

        chosen = sum_of(self._twins_of([term])[order])
        return chosen if op.attributes["op"] == "add" else builder.apply("divide", chosen, sum_of(None))


def _added(builder: Builder, first: Operand, second: Tangent) -> Tangent:
    if second is None or not isinstance(first.type, Tensor):
        return total(builder, [first, second])
    return buffers.sum_of(builder, [first, second], [builder.length(first)])
