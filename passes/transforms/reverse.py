"""Reverse mode for the operations of one function: emits their reverse, and rewrites them to keep what it needs.

The reverse of a region is first emitted in terms of the forward run's own values. What it then mentions of the
region's are its residuals.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Function, Op, Operand, in_order
from msc.compiler.ir.scope import Scope, as_operand
from msc.compiler.ir.types import RECORD, DType, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory, transforms
from msc.compiler.primitives.rules import numbers_of
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.survey import survey
from msc.passes.rewriter import Operands, Rewriter, instantiate
from msc.passes.transforms import buffers, tapes
from msc.passes.transforms.activity import Activity, defined_by
from msc.passes.transforms.chain_rule import ChainRule, Tangent, dtype_of, total
from msc.passes.transforms.cotangents import Cotangents, Frame
from msc.passes.transforms.lengths import Lengths
from msc.passes.transforms.nests import stored_at
from msc.passes.transforms.residuals import find_residuals, keep, kept_type, restore
from msc.passes.transforms.reverse_nests import NestReverser
from msc.passes.transforms.rewinding import Rewinder
from msc.passes.transforms.shadow_table import ShadowTable
from msc.passes.transforms.volatility import Volatility

_COPIED_IN_GROWING_TAPE = 64  # elements; a larger tensor is kept by reference, as the tape is copied when it grows


class Reverser:
    """`suffix` makes the names of the callees' versions, and `table` is the shadow table."""

    def __init__(
        self, function: Function, volatility: Volatility, builder: Builder, table: Operand, suffix: str
    ) -> None:
        self.builder, self._suffix, self._volatility = builder, suffix, volatility
        self._activity: Activity = volatility.activity
        self._facts = survey(function.body)
        self._lengths = Lengths(function, self._facts)
        self._rewinder = Rewinder(builder)
        self.cotangents = Cotangents(builder, self._activity, self._lengths, ShadowTable(builder, table))

    def block(
        self, block: Block, scope: Scope, begin: Callable[[], object], end: Callable[[Frame], Operands]
    ) -> tuple[Block, Block]:
        """The block as it runs forwards, and its reverse, which `begin` seeds and which yields `end`."""
        outer = self.builder.location
        with self.cotangents.of_block(block, scope) as frame:
            begin()
            rewound = (ref for op in block.ops for ref in op.results if ref in self._volatility.rewound)
            replacements = [self._rewinder.start(ref, self.cotangents.sizes(ref)) for ref in rewound]
            for op in reversed(block.ops):
                self.builder.location = op.location or outer
                replacements.append((self._reverse(op) if self._activity.involves(op) else None) or [op])
            self.builder.location = outer
            yields = end(frame)
            self.cotangents.settle_block()
            reverse = self.builder.close(scope, yields)
        ops = (op for replacement in reversed(replacements) for op in replacement)
        return replace(block, ops=(*ops, *frame.measures.values())), reverse

    def _nest(self, op: Op, cotangent: Operand) -> None:
        NestReverser(op, self._activity, self.cotangents, self._facts[op], self._rewinder.copies).reverse(cotangent)

    def _reverse(self, op: Op) -> Sequence[Op] | None:
        """Gives what replaces the operation in the forward run, if that changes."""
        results = [op.results[at] for at in self._activity.carried(op.results)]
        if not any(map(self.cotangents.has, results)) and not self._activity.acts_on_memory(op):
            return None
        if op.primitive in control.LOOPS:
            return self._loop(op)
        if op.primitive is control.CALL:
            return self._call(op)
        if self._volatility.can_repeat(op):
            self._checkpoint(op)
        elif op.primitive in (control.IF, control.TRY):
            return self._branch(op)
        else:
            keeping = self._rewinder.undo(op) if op.primitive in (memory.STORE, arrays.FORALL) else ()
            self._simple(op)
            return [*keeping, op]
        return None

    def _simple(self, op: Op) -> None:
        builder, cotangents, operands = self.builder, self.cotangents, op.operands
        match op.primitive:
            case memory.STORE if cotangents.has(operands[0]):
                cotangents.add(operands[2], self._moved_out(cotangents.shadow(operands[0]), op.index(1)))
            case arrays.FORALL if cotangents.has(op.body.ops[-1].operands[0]):
                self._assignment(op)
            case memory.NEW_RECORD | memory.SET_FIELD:
                for slot, field in self._activity.fields_written(op):
                    place = cotangents.table.field(op.results[0] if op.results else operands[0], slot, dtype_of(field))
                    cotangents.add(field, builder.cast(self._moved_out(*place), dtype_of(field)))
            case memory.ALLOC if self._activity.is_tabled(op.result):
                cotangents.table.forget(op.result)
            case transforms.RULED | transforms.BATCHED:
                self._follow_rule(op)
            case memory.STORE | memory.ALLOC | memory.GLOBAL | memory.REINTERPRET | arrays.FORALL:
                pass
            case _ if (cotangent := cotangents.take(op.result)) is not None:
                self._send_back(op, cotangent)

    def _send_back(self, op: Op, cotangent: Operand) -> None:
        builder, cotangents = self.builder, self.cotangents
        match op.primitive:
            case ScalarFunction():
                rule = ChainRule(builder, op, op.operands, op.result)
                for position, operand in enumerate(op.operands):
                    if operand in self._activity:
                        cotangents.add(operand, rule.cotangent(position, cotangent))
            case arrays.BUILD | arrays.REDUCE:
                self._nest(op, cotangent)
            case memory.LOAD:
                buffers.add_at(builder, cotangents.shadow(op.operands[0]), op.index(1), cotangent)
            case memory.GET_FIELD:
                shadow, at = cotangents.table.field(op.operands[0], op.attributes["slot"], dtype_of(cotangent))
                buffers.add_at(builder, shadow, at, builder.cast(cotangent, numbers_of(shadow)))
            case _:
                assert op.primitive in (memory.THAW, memory.FREEZE), op.primitive
                cotangents.add(op.operands[0], cotangent)

    def _moved_out(self, shadow: Operand, position: Index) -> Operand:
        """What was overwritten has no part in the cotangent of what overwrote it."""
        cotangent = self.builder.load(shadow, position)
        self.builder.store(shadow, position, zero(cotangent.type))
        return cotangent

    def _assignment(self, op: Op) -> None:
        builder, (ref, _, value) = self.builder, op.body.ops[-1].operands
        shadow = self.cotangents.shadow(ref)
        cotangent = builder.build(op.sizes, lambda *at: builder.load(shadow, stored_at(builder, op, at)))
        builder.forall(op.sizes, lambda *at: builder.store(shadow, stored_at(builder, op, at), zero(value.type)))
        if value in self._activity:
            self._nest(op, cotangent)

    def _follow_rule(self, op: Op) -> None:
        given = list(map(self.cotangents.take_dense, op.results))
        inputs, outputs = op.operands[: -len(given)], op.operands[-len(given) :]
        pairs = list(zip(outputs, given))
        if op.primitive is transforms.RULED:
            rule = op.regions[op.attributes["orders"].index(transforms.REVERSE)]
            pairs += zip(inputs, instantiate(self.builder, rule, [*inputs, *op.results, *given]))
        for value, cotangent in pairs:
            self.cotangents.add(value, cotangent)

    # Regions

    def _free_scalars(self, op: Op) -> list[Value]:
        used = frozenset().union(*(region.uses for region in op.regions))
        return [value for value in in_order(used) if isinstance(value.type, DType) and value in self._activity]

    def _arm(self, op: Op, block: Block, scope: Scope, given: Sequence[Tangent]) -> tuple[Block, Block]:
        """Its reverse yields the cotangents of the scalars from outside."""

        def begin() -> None:
            for at, cotangent in zip(self._activity.carried(op.results), given):
                self.cotangents.add(block.yields[at], cotangent)

        free = self._free_scalars(op)
        return self.block(block, scope, begin, lambda frame: [frame.scalars.get(x) or zero(x.type) for x in free])

    def _add_free(self, op: Op, cotangents: Operands) -> None:
        for scalar, cotangent in zip(self._free_scalars(op), cotangents, strict=True):
            self.cotangents.add(scalar, cotangent)

    def _branch(self, op: Op) -> Sequence[Op]:
        """Each arm yields its residuals too. The handler of a `try` only raises, so just its body is reversed."""
        builder, given = (
            self.builder,
            [self.cotangents.take(op.results[at]) for at in self._activity.carried(op.results)],
        )
        is_if = op.primitive is control.IF
        arms = [self._arm(op, block, builder.open(), given) for block in op.regions[: 1 + is_if]]
        residuals = [find_residuals(*arm, (), self._volatility.is_stable) for arm in arms]
        extras = [[Value(kept_type(value)) for value in each.kept] for each in residuals]
        regions = []
        for number, block in enumerate([*(forward for forward, _ in arms), *op.regions[len(arms) :]]):
            inner, yields = tapes.continuing(block), list(block.yields)
            for other, (each, values) in enumerate(zip(residuals, extras)):
                yields += keep(inner, each.kept) if other == number else [zero(value.type) for value in values]
            regions.append(inner.close(inner.scope, yields))

        def reverse(number: int) -> Callable[[], Operands]:
            own, kept = residuals[number], map(as_operand, extras[number])
            return lambda: instantiate(builder, own.reverse, restore(builder, own.kept, kept))

        self._add_free(op, builder.branch(op.operands[0], reverse(0), reverse(1)) if is_if else reverse(0)())
        return [
            replace(op, results=(*op.results, *(value for each in extras for value in each)), regions=tuple(regions))
        ]

    def _checkpoint(self, op: Op) -> None:
        """Nothing is kept: the reverse starts by running the body again."""
        given = [self.cotangents.take(op.results[at]) for at in self._activity.carried(op.results)]
        forward, reverse = self._arm(op, op.regions[0], self.builder.open(), given)
        self._add_free(op, instantiate(self.builder, replace(reverse, ops=(*forward.ops, *reverse.ops)), []))

    def _loop(self, op: Op) -> Sequence[Op]:
        """The reverse carries the cotangents of the carried values, and the sums for the scalars from outside."""
        builder, cotangents, body = self.builder, self.cotangents, op.body
        carried, free = self._activity.carried(op.results), self._free_scalars(op)
        initial = [*(cotangents.take_carried(op.results[at]) for at in carried), *(zero(x.type) for x in free)]
        scope = builder.open([operand.type for operand in initial])

        def begin() -> None:
            for at, cotangent in zip(carried, scope.arguments):
                cotangents.add_carried(body.yields[at], cotangent)

        def end(frame: Frame) -> Operands:
            sums = zip(free, scope.arguments[len(carried) :])
            so_far = [total(builder, [earlier, frame.scalars.get(x)]) or earlier for x, earlier in sums]
            return [*(cotangents.take_carried(body.params[at]) for at in carried), *so_far]

        forward, reverse = self.block(body, scope, begin, end)
        index = body.params[: op.primitive is control.FOR]
        residuals = find_residuals(
            forward, reverse, index, self._volatility.is_stable, lambda value: self._fixed_sizes(op, value) is not None
        )
        columns = [tapes.Column(value, self._fixed_sizes(op, value)) for value in residuals.kept]
        taped = tapes.record_loop(replace(op, regions=(forward,)), columns)

        def step(done: Index, *state: Operand) -> Operands:
            row, rewriter = taped.trips - 1 - done, Rewriter(builder)
            rewriter.bind(index, [row] * len(index))
            kept = [column.read(builder, tape, row) for column, tape in zip(columns, taped.tapes)]
            return rewriter.inline(residuals.reverse, [*kept, *state])

        final = builder.loop(taped.trips, initial, step)
        for at, cotangent in zip(carried, final):
            cotangents.add_carried(op.operands[at], cotangent)
        self._add_free(op, final[len(carried) :])
        return taped.ops

    def _fixed_sizes(self, loop: Op, value: Value) -> buffers.Sizes | None:
        """Those of a tensor that each iteration should copy onto the tape."""
        if not isinstance(value.type, Tensor) or (sizes := self._lengths.sizes(value)) is None:
            return None
        width, inner = tapes.Column(value, sizes).width, {each for op in loop.walk() for each in defined_by(op)}
        is_small = width.constant is not None and width.constant <= _COPIED_IN_GROWING_TAPE
        return sizes if width.values.isdisjoint(inner) and (is_small or tapes.has_known_trips(loop)) else None

    def _call(self, op: Op) -> Sequence[Op]:
        name, tape = op.attributes["function"], Value(RECORD)
        body = self._activity.segment.module.functions[name].body
        given = [self.cotangents.take_dense(op.results[at]) for at in self._activity.passed(body.yields)]
        arguments = [op.operands[at] for at in self._activity.passed(body.params)]
        operands = [tape, self.cotangents.table.table, *given]
        self.cotangents.settle_table()
        made = self.builder.call(reverse_name(name, self._suffix), operands, [each.type for each in arguments])
        for argument, cotangent in zip(arguments, made):
            self.cotangents.add(argument, cotangent)
        return [replace(op, results=(*op.results, tape), attributes={"function": name + self._suffix})]


def reverse_name(name: str, suffix: str) -> str:
    return f"{name}{suffix}.reverse"
