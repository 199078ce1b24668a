"""The reverse of a parallel operation: for each array that it reads, another parallel operation.

What a load sends back is summed over the axes that its position ignores. So the reverse of a broadcast is a
reduction, and that of a contraction is a contraction for each factor.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from msc.compiler.builder import zero
from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Block, Op, Operand, in_order, values_of
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.identities import constant
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.survey import Range, ranges
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.transforms import buffers, rows, scattering
from msc.passes.transforms.activity import Activity, defined_by
from msc.passes.transforms.chain_rule import ChainRule, Tangent, dtype_of, total
from msc.passes.transforms.cotangents import Cotangents
from msc.passes.transforms.nests import Place, Point, is_product, places_in, point_of, reach, reading_part, sizes_of
from msc.passes.transforms.patches import Patch

_Sums = dict[Operand, Tangent]
_MIN_CHANNELS = 16


@dataclass(frozen=True)
class _Table:
    """A value for each point of some axes. With no axes it is a scalar."""

    values: Operand
    axes: Sequence[Range]


class _Replayer(Rewriter):
    """Loads the results that are in a table already, rather than computing them again."""

    def __init__(self, cotangents: Cotangents) -> None:
        super().__init__(cotangents.builder)
        self.tables: dict[Operand, _Table] = {}

    def read(self, table: _Table) -> Operand:
        if isinstance(table.values.type, DType):
            return table.values
        return self.builder.load(table.values, self.index(row_major(dict(table.axes), sizes_of(table.axes))))

    def visit(self, op: Op) -> Operands:
        is_kept = len(op.results) == 1 and op.result in self.tables and op.primitive is not memory.LOAD
        return [self.read(self.tables[op.result])] if is_kept else self.copy(op)


class NestReverser:
    def __init__(
        self, nest: Op, activity: Activity, cotangents: Cotangents, facts: Facts, rewinding: Mapping[Operand, Operand]
    ) -> None:
        self._nest, self._activity, self._cotangents, self._facts = nest, activity, cotangents, facts
        self._builder, self._replayer = cotangents.builder, _Replayer(cotangents)
        self._replayer.bind(
            rewound := [ref for ref in in_order(nest.uses) if ref in rewinding], map(rewinding.__getitem__, rewound)
        )
        self._times = "multiply"
        """What the terms of a product are multiplied by."""
        self._seeds: dict[Op, _Table] = {}
        """For the nest and each reduction in it, the cotangent of each of its terms that counts."""
        self._element = nest.body.ops[-1].operands[2] if nest.primitive is arrays.FORALL else nest.body.yields[0]

    def reverse(self, cotangent: Operand) -> None:
        """That of a `forall` has an element for each of its stores."""
        nest, activity, replayer = self._nest, self._activity, self._replayer
        if nest.primitive is arrays.REDUCE:
            replayer.tables[nest.result] = _Table(nest.result, [])
            self._seeds[nest] = _Table(self._share(nest, cotangent), [])
        else:
            self._seeds[nest] = _Table(cotangent, ranges(nest))
            if nest.primitive is arrays.BUILD:
                replayer.tables[self._element] = _Table(nest.result, ranges(nest))
        for scalar in self._scalars_of(nest):
            self._cotangents.add(scalar, self._sum_for(scalar, Place(nest, ((nest, 0),)), ranges(nest), {}))
        for place in places_in(nest, activity.involves):
            if place.op.primitive is arrays.REDUCE and place.op.result in activity:
                self._seed(place)
            elif place.op.primitive is memory.LOAD and place.op.result in activity:
                self._send_back(place)

    def _scalars_of(self, op: Op) -> list[Value]:
        return [used for used in in_order(op.uses) if isinstance(used.type, DType) and used in self._activity]

    # One point

    def _share(self, reduction: Op, cotangent: Operand) -> Operand:
        """The terms that attain an extreme share its cotangent evenly."""
        if reduction.attributes["op"] == "add":
            return cotangent
        replayer, dtype = self._replayer, dtype_of(cotangent)

        def counts(*at: Index) -> Operand:
            replayer.inline(reduction.body, at)
            return self._builder.cast(self._is_chosen(reduction), dtype)

        ties = self._builder.reduce("add", list(map(replayer.index, reduction.sizes)), counts)
        return self._builder.apply("divide", cotangent, self._builder.apply("maximum", ties, constant(1, dtype)))

    def _is_chosen(self, reduction: Op) -> Operand:
        extreme = self._replayer.mapping.get(reduction.result, reduction.result)
        return self._builder.apply("equal", self._replayer.operand(reduction.body.yields[0]), extreme)

    def _term_seed(self, holder: Op, share: Operand) -> Operand:
        if holder.primitive is not arrays.REDUCE or holder.attributes["op"] == "add":
            return share
        return self._builder.apply("select", self._is_chosen(holder), share, zero(share.type))

    def _sweep(self, holder: Op, block: Block, seeds: Sequence[Tangent]) -> _Sums:
        """The cotangents of the scalars that a block, just replayed, defines or uses."""
        sums: _Sums = {}

        def add(values: Sequence[Operand], addends: Sequence[Tangent]) -> None:
            for value, addend in zip(values, addends):
                if value in self._activity:
                    sums[value] = total(self._builder, [sums.get(value), addend])

        add([self._element] if holder is self._nest else block.yields, seeds)
        for op in reversed(reading_part(block)):
            if any(given := [sums.get(result) for result in op.results]):
                add(*self._step(op, given, is_term=is_product(holder) and op is block.ops[-1]))
        return sums

    def _step(self, op: Op, given: Sequence[Tangent], is_term: bool) -> tuple[Sequence[Operand], Sequence[Tangent]]:
        builder, replayer, (cotangent, *_) = self._builder, self._replayer, given
        if op.primitive is control.IF:
            return (free := self._scalars_of(op)), self._through_branch(op, given, free)
        assert cotangent is not None
        operands = replayer.operands(op.operands)
        if is_term:
            others = [builder.apply("conjugate", x) if dtype_of(x).is_complex else x for x in reversed(operands)]
            return op.operands, [builder.apply(self._times, cotangent, other) for other in others]
        if isinstance(op.primitive, ScalarFunction):
            rule = ChainRule(builder, op, operands, replayer.operand(op.result))
            wanted = [at for at, operand in enumerate(op.operands) if operand in self._activity]
            return [op.operands[at] for at in wanted], [rule.cotangent(at, cotangent) for at in wanted]
        free = self._scalars_of(op) if op.primitive is arrays.REDUCE else []
        return free, [self._through_reduction(op, self._share(op, cotangent), scalar) for scalar in free]

    def _through_branch(self, op: Op, given: Sequence[Tangent], free: Sequence[Value]) -> Operands:
        def arm(block: Block) -> Callable[[], Operands]:
            def run() -> Operands:
                self._replayer.inline(block, [])
                sums = self._sweep(op, block, given)
                return [sums.get(scalar) or zero(scalar.type) for scalar in free]

            return run

        then, otherwise = map(arm, op.regions)
        return self._builder.branch(self._replayer.operand(op.operands[0]), then, otherwise) if free else ()

    def _through_reduction(self, op: Op, share: Operand, scalar: Value) -> Operand:
        def term(*at: Index) -> Operand:
            self._replayer.inline(op.body, at)
            return self._sweep(op, op.body, [self._term_seed(op, share)]).get(scalar) or zero(scalar.type)

        return self._builder.reduce("add", list(map(self._replayer.index, op.sizes)), term)

    def _at(self, place: Place, point: Point, use: Callable[[_Sums], Operand], dtype: DType) -> Operand:
        """`use` of the cotangents where the place is reached, and 0 where it is not."""
        sums: _Sums = {}

        def on_entry(holder: Op, block: Block) -> None:
            if holder in self._seeds:
                seeds: list[Tangent] = [self._term_seed(holder, self._replayer.read(self._seeds[holder]))]
            else:
                seeds = [sums.get(result) for result in holder.results]
            inner = self._sweep(holder, block, seeds)
            sums.clear()
            sums.update(inner)

        return reach(self._replayer, place.path, point, lambda: [use(sums)], [zero(dtype)], on_entry)[0]

    # All points

    def _sum_for(self, value: Value, place: Place, summed: Sequence[Range], point: Point) -> Operand:
        def term(*at: Index) -> Operand:
            where = {**point, **point_of(summed, at)}
            return self._at(place, where, lambda sums: sums.get(value) or zero(value.type), dtype_of(value))

        return self._builder.reduce("add", sizes_of(summed), term) if summed else term()

    def _seed(self, place: Place) -> None:
        """Tabulates what the terms of an inner reduction need, which would otherwise be computed for each of them."""
        op, axes, replayer = place.op, place.axes, self._replayer

        def tabulate(use: Callable[[_Sums], Operand]) -> _Table:
            def element(*at: Index) -> Operand:
                return self._at(place, point_of(axes, at), use, dtype_of(op.result))

            return _Table(buffers.unless_copy(self._builder, self._builder.build(sizes_of(axes), element)), axes)

        if op.result not in replayer.tables:
            replayer.tables[op.result] = tabulate(lambda _: replayer.operand(op.result))
        self._seeds[op] = tabulate(lambda sums: self._share(op, sums.get(op.result) or zero(op.result.type)))

    def _sent(self, place: Place, axes: Sequence[Range], fixed: Point) -> Operand:
        """The cotangent of what a load gives, for each point of the axes that its position depends on.

        Those that are `fixed` are not among `axes`.

        In a contraction, a cotangent of 0 doesn't absorb a NaN. Where that can matter, a result that has one is
        computed again, slowly.
        """
        builder, sizes = self._builder, sizes_of(axes)
        summed = [axis for axis in place.axes if axis not in axes and axis[0] not in fixed]

        def element(*at: Index) -> Operand:
            return self._sum_for(place.op.result, place, summed, {**fixed, **point_of(axes, at)})

        def tabulate(times: str) -> Operand:
            self._times = times
            return buffers.unless_copy(builder, builder.build(sizes, element))

        if not is_product(place.path[-1][0]) or not self._activity.may_be_discarded(place.op.result):
            return tabulate("multiply")
        if not summed or len(place.axes) < 3:
            return tabulate("scale")
        sums = builder.thaw(quick := tabulate("multiply"))

        # An inf or a NaN in the other factor shows all along the axes that it ignores, so one slice is enough.
        factors = set(values_of(place.path[-1][0].body.ops[-1].operands))
        shown = place.axes_of(factors - {place.op.result} or factors)
        tested = [size if axis in shown else forms.minimum(size, 1) for axis, size in zip(axes, sizes)]

        def is_undefined(*at: Index) -> Operand:
            return builder.apply("invert", builder.apply("isfinite", builder.load(quick, row_major(at, sizes))))

        has_undefined = builder.reduce("bitwise_or", tested, is_undefined)
        builder.when(has_undefined, lambda: buffers.copy_into(builder, sums, tabulate("scale"), sizes))
        return buffers.freeze(builder, sums)

    def _send_rows(self, place: Place, axes: Sequence[Range], sent: Operand) -> bool:
        """If the load gathers whole rows, outside any loop or branch."""
        table, replayer = place.op.operands[0], self._replayer
        assert isinstance(table, Value)
        found = rows.gathered(place, axes, product(self._cotangents.sizes(table)[1:]))
        if found is None or not self._cotangents.takes_terms(table):
            return False
        outer, row = found

        def number(*at: Index) -> Operand:
            return reach(replayer, place.path, point_of(outer, at), lambda: [replayer.index(row)])[0]

        numbers = self._builder.build(sizes_of(outer), number)
        self._cotangents.rows[table].add(numbers, sizes_of(outer), sent, sizes_of(axes))
        return True

    def _taps(self, place: Place, axes: Sequence[Range]) -> list[Range]:
        """The axes of a convolution's window, if each point of it makes a product that is worth a loop of its own."""
        holder = place.path[-1][0]
        if not is_product(holder) or len(axes) == len(place.axes):
            return []
        taps = scattering.overlapping(axes, ranges(holder), place.op.index(1), self._facts) or []
        channels = product(sizes_of(axis for axis in ranges(holder) if axis in axes and axis not in taps))
        return [] if self._facts.less(channels, _MIN_CHANNELS) else taps

    def _send_by_taps(self, place: Place, taps: Sequence[Range], axes: Sequence[Range]) -> None:
        """What all the windows send back together would be many times as large as the image."""
        builder, replayer, shadow = self._builder, self._replayer, self._cotangents.shadow(place.op.operands[0])

        def send(tap: Point) -> None:
            sent = _Table(self._sent(place, axes, tap), axes)

            def add() -> Operands:
                buffers.add_at(builder, shadow, replayer.index(place.op.index(1)), replayer.read(sent))
                return ()

            builder.forall(sizes_of(axes), lambda *at: reach(replayer, place.path, {**tap, **point_of(axes, at)}, add))

        scattering.loops(builder, taps, [], {}, send)

    def _send_back(self, place: Place) -> None:
        builder, cotangents, replayer = self._builder, self._cotangents, self._replayer
        array, position = place.op.operands[0], place.op.index(1)
        axes = scattering.in_memory_order(place.axes_of(position.values), position)
        inner = {value for op in self._nest.walk() for value in defined_by(op)}
        is_affine = position.values & inner <= dict(axes).keys()
        is_regular = is_affine and not place.is_guarded
        if is_regular and (taps := self._taps(place, axes)):
            return self._send_by_taps(place, taps, [axis for axis in axes if axis not in taps])
        sent = self._sent(place, axes, {})
        if is_regular and scattering.covers(axes, position, product(cotangents.sizes(array)), self._facts):
            return cotangents.add(array, sent)
        if array in cotangents.rows and self._send_rows(place, axes, sent):
            return
        if is_regular and (window := scattering.window_of(axes, position, self._facts)) is not None:
            return cotangents.add_patch(array, Patch(sent, window, self._facts))
        shadow = cotangents.shadow(array)

        def step(point: Point, simplified: Callable[[Index], Index]) -> None:
            def add() -> Operands:
                at, addend = replayer.index(simplified(position)), replayer.read(_Table(sent, axes))
                if is_affine:
                    buffers.add_at(builder, shadow, at, addend)
                else:
                    builder.accumulate(shadow, at, addend)
                return ()

            reach(replayer, place.path, point, add)

        scattering.scatter(builder, axes, position, is_affine, self._facts, step)
