"""Runs each operation of a `lanes` body for all the lanes before the next, so that a product stays one contraction.

A value that varies between lanes becomes a *stack*: one buffer that holds each lane's in turn. The rest is computed
once. A branch or a loop whose lanes agree is distributed likewise; one whose lanes may part runs lane by lane.
"""

from collections.abc import Callable, Iterable, Sequence

from msc.compiler.builder import Builder, as_index, zero
from msc.compiler.ir.index import ONE, Index, product
from msc.compiler.ir.nodes import Block, Effect, Op, Operand, in_order, values_of
from msc.compiler.ir.types import DType, Ref, Tensor
from msc.compiler.ir.values import Const, Value
from msc.compiler.primitives import arrays, collectives, control, memory, transforms
from msc.compiler.primitives.rules import element_of, numbers_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.survey import survey
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.transforms import buffers
from msc.passes.transforms.activity import defined_by, merges
from msc.passes.transforms.lengths import Lengths
from msc.passes.transforms.segments import Segment, executed

_STRUCTURED = (control.IF, *control.LOOPS)
_ACCESSES = (memory.LOAD, memory.STORE, memory.LENGTH)
_SHARED_STATE = (memory.SET_FIELD, control.CALL)


class Divergent(Exception):
    """The lanes can only run one after the other."""


def _deciders(op: Op) -> Iterable[Value]:
    """What decides which regions of a branch or a loop run, and how often."""
    goes_on = op.body.yields[:1] if op.primitive in control.LOOPS else ()
    return values_of([*op.operands[: op.primitive is not control.WHILE], *goes_on])


def find_varying(body: Block, aliasing: Aliasing) -> set[Value]:
    """The values that differ between lanes, or refs whose contents do."""
    varying, known = set(body.params), 0
    refs = [value for op in executed(body.ops) for value in defined_by(op) if isinstance(value.type, Ref)]

    def visit(block: Block) -> None:
        for op in block.ops:
            if op.primitive in _STRUCTURED and varying.isdisjoint(_deciders(op)):
                for region in op.regions:
                    visit(region)
                varying.update(value for value, sources in merges(op) if not varying.isdisjoint(values_of(sources)))
            elif op.primitive is not memory.LENGTH and not varying.isdisjoint(op.uses):
                varying.update(op.results)
                stored = [
                    aliasing.origins(each.operands[0]) for each in executed([op]) if each.primitive is memory.STORE
                ]
                varying.update(ref for ref in refs if any(aliasing.origins(ref) & origins for origins in stored))

    while known < len(varying):
        known = len(varying)
        visit(body)
    return varying


class Distributor(Rewriter):
    """`mapping` holds the stack of each varying value."""

    def __init__(self, builder: Builder, segment: Segment, aliasing: Aliasing) -> None:
        super().__init__(builder)
        self._op, self._aliasing = segment.closing, aliasing
        self._count, self._lane = self._op.index(0), self._op.body.params[0]
        self._lengths = Lengths(segment.function, survey(segment.function.body))
        self._body = self._op.body
        self._inside = {value for op in self._body.walk() for value in defined_by(op)}
        self.varying = find_varying(self._body, aliasing)
        self._ruled_calls = _replaced_by_rules(self._body, self.varying)
        self._replaced = set(executed(op for ops in self._ruled_calls.values() for op in ops))

    def results(self) -> Operands:
        if any(self._touches_outside(op) for op in executed(self._body.ops) if op not in self._replaced):
            raise Divergent
        self.emit_all(self._body.ops)
        shared, yields = self._op.attributes["shared"], self._body.yields
        if self.builder.scope.ended:
            return [zero(result.type) for result in self._op.results]
        return [*self._uniform(yields[:shared]), *map(self._stack, yields[shared:])]

    def _touches_outside(self, op: Op) -> bool:
        """Whether it does what each lane must do for itself, and in order."""
        if op.primitive is memory.STORE:
            made_here = (origin in self._inside for origin in self._aliasing.origins(op.operands[0]))
            return op.operands[0] not in self._inside or not all(made_here) or not _holds_numbers(op.operands[0])
        is_marker = op.primitive in (transforms.MARK, transforms.VARY, collectives.SPLIT)
        return op.primitive in _SHARED_STATE or (not op.regions and not is_marker and bool(op.effects & Effect.IO))

    def _varies(self, operand: Operand) -> bool:
        return not self.varying.isdisjoint(values_of([operand]))

    def _uniform(self, operands: Operands) -> list[Operand]:
        if any(map(self._varies, operands)):
            raise Divergent
        return self.operands(operands)

    def _sizes(self, array: Operand) -> list[Index]:
        """Those of one lane's array."""
        if (sizes := self._lengths.sizes(array)) is None:
            if self._varies(array):
                raise Divergent
            return [self.builder.length(self.operand(array))]
        return list(map(as_index, self._uniform(sizes)))

    def width(self, value: Operand) -> Index:
        return ONE if isinstance(value.type, DType) else product(self._sizes(value))

    def _stack(self, operand: Operand) -> Operand:
        """A tensor, also for what is the same in every lane."""
        if isinstance(operand.type, DType):
            if isinstance(operand, Value) and operand in self.varying:
                return self.mapping[operand]
            return self.builder.build([self._count], lambda lane: self._in_lane(lane, [operand]).operand(operand))
        array, sizes = self.operand(operand), self._sizes(operand)
        if self._varies(operand) and isinstance(operand.type, Tensor):
            return array
        start = product(sizes) if self._varies(operand) else 0
        return self.builder.build(
            [self._count, product(sizes)], lambda lane, at: self.builder.load(array, lane * start + at)
        )

    def _in_lane(self, lane: Index, operands: Iterable[Operand]) -> "_Lane":
        inner = _Lane(self, lane)
        for value in in_order(self.varying.intersection(values_of(operands))):
            if value is self._lane:
                inner.bind([value], [lane])
            elif isinstance(value.type, DType):
                inner.bind([value], [self.builder.load(self.mapping[value], lane, value.declared)])
        return inner

    def bind(self, old: Iterable[Value], new: Iterable[Operand]) -> None:
        for value, operand in zip(old, new, strict=True):
            if value in self.varying:
                self.mapping[value] = operand
            else:
                super().bind([value], [operand])

    def emit_all(self, ops: Iterable[Op]) -> None:
        super().emit_all(op for op in ops if op not in self._replaced)

    def visit(self, op: Op) -> Operands:
        builder = self.builder
        if self.varying.isdisjoint([*op.uses, *(value for inner in op.walk() for value in defined_by(inner))]):
            return self.plainly().copy(op)
        match op.primitive:
            case memory.LENGTH:
                return [self.width(op.operands[0])]
            case memory.ALLOC if _holds_numbers(op.result):
                return [builder.alloc(numbers_of(op.result), [self._count, *self._sizes(op.result)])]
            case collectives.SPLIT:  # sizes and strides mean the same in a stack
                if not any(map(self._varies, op.operands[1:])):
                    array, length, *axes = self.operands(op.operands)
                    builder.emit(op.primitive, [array, self._count * as_index(length), *axes], attributes=op.attributes)
                return []
            case memory.THAW:
                return [builder.thaw(self._stack(op.operands[0]))]
            case memory.FREEZE:
                return [buffers.freeze(builder, self.operand(op.operands[0]))]
            case arrays.BUILD | arrays.FORALL if not any(map(self._varies, op.sizes)):
                return self._nest(op)
            case transforms.BATCHED if op not in self._ruled_calls:
                return list(map(self._stack, op.operands[-len(op.results) :]))
            case transforms.BATCHED:
                given = op.operands[1 : 1 + op.attributes["inputs"]]
                return self.plainly().inline(op.body, [self._count, *map(self._stack, given)])
            case transforms.RULED:
                return self._ruled(op)
            case _ if op.primitive in _STRUCTURED and self.varying.isdisjoint(_deciders(op)):
                return self._in_step(op)
        return self._lane_by_lane(op)

    def _nest(self, op: Op) -> Operands:
        sizes = [self._count, *map(self.index, op.sizes)]

        def point(lane: Index, *at: Index) -> Operands:
            return self._in_lane(lane, op.uses).inline(op.body, at)

        if op.primitive is arrays.BUILD:
            return [self.builder.build(sizes, lambda *at: point(*at)[0])]
        self.builder.forall(sizes, point)
        return []

    def _lane_by_lane(self, op: Op) -> Operands:
        builder = self.builder
        if len(op.results) == 1 and isinstance(op.result.type, DType) and not op.effects & ~Effect.READ:
            return [builder.build([self._count], lambda lane: self._in_lane(lane, op.uses).visit(op)[0])]
        if not all(map(_holds_numbers, op.results)) or any(map(self._aliasing.is_written_through, op.results)):
            raise Divergent
        widths = list(map(self.width, op.results))
        stacks = [builder.alloc(_numbers(result), [self._count, width]) for result, width in zip(op.results, widths)]

        def step(lane: Index) -> Operands:
            for stack, width, made in zip(stacks, widths, self._in_lane(lane, op.uses).visit(op)):
                if isinstance(made.type, DType):
                    builder.store(stack, lane, made)
                else:
                    buffers.copy_into(builder, stack, made, [width], lane * width)
            return ()

        builder.loop(self._count, [], step)
        return [
            stack if isinstance(r.type, Ref) else buffers.freeze(builder, stack) for r, stack in zip(op.results, stacks)
        ]

    def _in_step(self, op: Op) -> Operands:
        """A branch or a loop carries each stack as a ref."""
        builder, is_loop = self.builder, op.primitive in control.LOOPS
        stacked = [at for at, result in enumerate(op.results, -len(op.results)) if result in self.varying]
        like = [Value(Ref(_numbers(r))) if r in self.varying else r for r in op.results]

        def leaving(operands: Operands) -> Operands:
            return [
                self._carried(x) if at in stacked else self.operand(x) for at, x in enumerate(operands, -len(operands))
            ]

        def entering(values: Sequence[Value], operands: Operands) -> Operands:
            pairs = zip(values, operands)
            return [
                buffers.freeze(builder, x) if v in self.varying and isinstance(v.type, DType) else x for v, x in pairs
            ]

        def run(block: Block) -> Callable[..., Operands]:
            def body(*arguments: Operand) -> Operands:
                self.bind(block.params, entering(block.params, arguments))
                self.emit_all(block.ops)
                if builder.scope.ended:
                    return [*(zero(x.type) for x in block.yields[:is_loop]), *(zero(value.type) for value in like)]
                return leaving(block.yields)

            return body

        if not is_loop:
            then, otherwise = map(run, op.regions)
            return entering(op.results, builder.branch(self.operand(op.operands[0]), then, otherwise, like))
        operands, declared = leaving(op.operands), [value.declared for value in like]
        scope = (
            builder.open_for(as_index(operands[0]), declared) if op.primitive is control.FOR else builder.open(declared)
        )
        with builder.inside(scope) as arguments:
            body = builder.close(scope, run(op.body)(*arguments))
        return entering(op.results, builder.emit(op.primitive, operands, declared, [body]))

    def _carried(self, operand: Operand) -> Operand:
        if isinstance(operand.type, Ref) and (self._varies(operand) or isinstance(operand, Const)):
            return self.operand(operand)
        return self.builder.thaw(self._stack(operand))

    def _ruled(self, op: Op) -> Operands:
        """Each rule is batched too, by a `lanes` of its own."""
        builder, count = self.builder, op.attributes["inputs"]
        stacks, widths = list(map(self._stack, op.operands)), list(map(self.width, op.operands))

        def batched(order: int, rule: Block) -> Block:
            given = widths[count:] if order == transforms.REVERSE else widths[:count] * order
            with builder.inside(outer := builder.open([transforms.stacked(p.type) for p in rule.params])) as whole:
                with builder.inside(inner := builder.open_for(self._count)) as (lane,):
                    parts = zip(rule.params, whole, widths + given)
                    own = [lane_of(builder, param, stack, as_index(lane), width) for param, stack, width in parts]
                    body = builder.close(inner, self._in_lane(as_index(lane), rule.uses).inline(rule, own))
                types = [transforms.stacked(item.type) for item in body.yields]
                return builder.close(outer, builder.emit(transforms.LANES, [self._count], types, [body], {"shared": 0}))

        rules = list(map(batched, op.attributes["orders"], op.regions))
        return builder.emit(op.primitive, stacks, [stack.type for stack in stacks[count:]], rules, op.attributes)

    def may_be_copied(self, array: Operand) -> bool:
        return isinstance(array.type, Tensor) or not self._aliasing.is_written(array)


class _Lane(Rewriter):
    """Emits an operation for one lane, which finds its arrays inside the stacks."""

    def __init__(self, batch: Distributor, lane: Index) -> None:
        super().__init__(batch.builder)
        self._batch, self._lane = batch, lane
        self.mapping = {value: operand for value, operand in batch.mapping.items() if value not in batch.varying}

    def _is_stacked(self, operand: Operand) -> bool:
        return operand in self._batch.varying and operand not in self.mapping and operand in self._batch.mapping

    def operand(self, operand: Operand) -> Operand:
        if not self._is_stacked(operand):
            return super().operand(operand)
        if not self._batch.may_be_copied(operand):
            raise Divergent
        return lane_of(self.builder, operand, self._batch.operand(operand), self._lane, self._batch.width(operand))

    def visit(self, op: Op) -> Operands:
        if op.primitive not in _ACCESSES or not self._is_stacked(op.operands[0]):
            return self.copy(op)
        width = self._batch.width(op.operands[0])
        if op.primitive is memory.LENGTH:
            return [width]
        operands = [self._batch.operand(op.operands[0]), self._lane * width + self.index(op.index(1))]
        declared = [result.declared for result in op.results]
        return self.builder.emit(op.primitive, [*operands, *self.operands(op.operands[2:])], declared)


def lane_of(builder: Builder, like: Operand, stack: Operand, lane: Index, width: Index) -> Operand:
    """A copy of one lane's value."""
    if isinstance(like.type, DType):
        return builder.load(stack, lane)
    copy = buffers.copy_of(builder, stack, [width], lane * width)
    return builder.thaw(copy) if isinstance(like.type, Ref) else copy


def _holds_numbers(value: Operand) -> bool:
    return isinstance(value.type, DType) or (
        isinstance(value.type, Ref | Tensor) and isinstance(element_of(value), DType)
    )


def _numbers(value: Value) -> DType:
    if not _holds_numbers(value):
        raise Divergent
    return value.type if isinstance(value.type, DType) else numbers_of(value)


def _replaced_by_rules(body: Block, varying: set[Value]) -> dict[Op, Sequence[Op]]:
    """Each `batched` whose rule applies, with the operations that it stands for. They must have no other use."""
    found: dict[Op, Sequence[Op]] = {}
    for block in (body, *(region for op in executed(body.ops) if op.primitive in _STRUCTURED for region in op.regions)):
        marks: dict[Operand, int] = {
            op.result: at for at, op in enumerate(block.ops) if op.primitive is transforms.MARK
        }
        for at, op in enumerate(block.ops):
            if op.primitive is transforms.BATCHED and (first := marks.get(op.operands[0])) is not None:
                inputs = set(values_of(op.operands[1 : 1 + op.attributes["inputs"]]))
                own, after = Block((), block.ops[first + 1 : at], ()), Block((), block.ops[at + 1 :], block.yields)
                is_alone = (after.uses | op.body.uses).isdisjoint(result for each in own.ops for result in each.results)
                if is_alone and inputs & varying and own.uses & varying <= inputs:
                    found[op] = own.ops
    return found
