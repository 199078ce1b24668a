"""Reverse mode for a whole segment: its callees get taped and reverse versions, and each `pull` gets its code."""

from dataclasses import replace

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.types import I64, RECORD, Ref, Tensor, Type
from msc.compiler.ir.values import FALSE, Value
from msc.compiler.primitives import transforms
from msc.compiler.primitives.rules import numbers_of
from msc.passes.rewriter import Operands, Rewriter, instantiate, map_functions
from msc.passes.transforms import buffers, tapes
from msc.passes.transforms.activity import Activity
from msc.passes.transforms.residuals import Residuals, find_residuals, pruned
from msc.passes.transforms.reverse import Reverser, reverse_name
from msc.passes.transforms.rows import Rows
from msc.passes.transforms.segments import Segment, with_functions
from msc.passes.transforms.shadow_table import new_table
from msc.passes.transforms.volatility import Volatility, tape_escapes

# The slots of a tape that escapes. Inlining can copy a site, so the number tells whose tape a run has in hand.
_RESIDUALS, _NUMBER = range(2)


def pull_back(module: Module, activity: Activity, number: int) -> Module:
    """`number` is the segment's own."""
    segment, volatility, suffix = activity.segment, Volatility(activity), f".{number}"
    forward, reverse = _reverse_segment(volatility, suffix)
    made = [version for callee in segment.callees for version in _versions(callee, volatility, suffix)]
    if not tape_escapes(segment):
        made.append(_Splicer(segment, forward, reverse).function(segment.function))
        return with_functions(module, made)
    whole = replace(forward, params=(*forward.params, *(reverse.uses - _defined(forward))))
    residuals = find_residuals(whole, reverse, (), volatility.is_stable)
    name = f"{segment.function.name}{suffix}.pull"
    made += [_Splicer(segment, forward, residuals, number).function(segment.function), _pull_function(name, residuals)]
    site = segment.closing.attributes["site"]
    return map_functions(
        with_functions(module, made), lambda each: _Dispatcher(site, number, name).function(each), [transforms.PULL]
    )


def drop_orphans(module: Module) -> Module:
    """Removes the pulls whose site has no tape left to offer. No run reaches one."""
    sites = {op.attributes["site"] for op in module.walk() if op.primitive is transforms.LINEARIZE}
    orphans = {op for op in module.walk() if op.primitive is transforms.PULL and op.attributes["site"] not in sites}
    return map_functions(module, lambda f: _Dropper(orphans).function(f) if orphans & {*f.body.walk()} else f)


class _Dropper(Rewriter):
    def __init__(self, orphans: set[Op]) -> None:
        super().__init__()
        self._orphans = orphans

    def visit(self, op: Op) -> Operands:
        if op not in self._orphans:
            return self.copy(op)
        self.builder.check(FALSE, "SystemError", "this pullback was never made")
        return [zero(result.type) for result in op.results]


def _defined(block: Block) -> frozenset[Value]:
    return frozenset(block.params).union(*(op.results for op in block.ops))


def _reverse_segment(volatility: Volatility, suffix: str) -> tuple[Block, Block]:
    """The reverse takes the outputs' cotangents, and yields the inputs'."""
    segment = volatility.activity.segment
    body, builder = segment.body, Builder([output.type for output in segment.body.yields])
    reverser = Reverser(segment.function, volatility, builder, new_table(builder), suffix)

    def begin() -> None:
        for output, cotangent in zip(body.yields, builder.scope.arguments):
            reverser.cotangents.add(output, cotangent)

    def end(_: object) -> Operands:
        cotangents = reverser.cotangents
        dense = [cotangents.take_rest(x) if x in tables else cotangents.take_dense(x) for x in body.params]
        return [*dense, *(part for x, rows in tables.items() for part in rows.joined(builder, numbers_of(x)))]

    tables = {body.params[at]: Rows() for at in segment.opening.attributes.get(transforms.BY_ROWS, ())}
    reverser.cotangents.rows.update(tables)
    forward, reverse = reverser.block(body, builder.scope, begin, end)
    return forward, pruned(reverse)


def _versions(function: Function, volatility: Volatility, suffix: str) -> tuple[Function, Function]:
    """One also returns a tape. The other takes that, the shadow table and the results' cotangents."""
    body, activity = function.body, volatility.activity
    outputs = [body.yields[at] for at in activity.passed(body.yields)]
    inputs = [body.params[at] for at in activity.passed(body.params)]
    builder = Builder([RECORD, *(output.type for output in outputs)])
    table, *given = builder.scope.arguments
    reverser = Reverser(function, volatility, builder, table, suffix)

    def begin() -> None:
        for output, cotangent in zip(outputs, given):
            reverser.cotangents.add(output, cotangent)

    forward, reverse = reverser.block(
        body, builder.scope, begin, lambda _: list(map(reverser.cotangents.take_dense, inputs))
    )
    residuals = find_residuals(forward, reverse, (), volatility.is_stable)
    taping = tapes.continuing(forward)
    taped = taping.close(taping.scope, [*forward.yields, tapes.pack(taping, residuals.kept)])
    builder = Builder([RECORD, *(param.type for param in reverse.params)])
    tape, *rest = builder.scope.arguments
    yields = instantiate(builder, residuals.reverse, [*tapes.unpack(builder, residuals.kept, tape), *rest])
    return (
        Rewriter().function(
            replace(function, name=function.name + suffix, body=taped, results=(*function.results, RECORD))
        ),
        _function(reverse_name(function.name, suffix), builder, yields, function.recursive),
    )


def _function(name: str, builder: Builder, yields: Operands, recursive: bool = False) -> Function:
    return Function(
        name, builder.close(builder.scope, yields), tuple(item.type for item in yields), recursive=recursive
    )


class _Splicer(Rewriter):
    """Puts the forward run in the segment's place, and the reverse at each pull or its residuals on the tape."""

    def __init__(self, segment: Segment, forward: Block, reverse: Block | Residuals, number: int = 0) -> None:
        super().__init__()
        self._segment, self._forward, self._reverse, self._number = segment, forward, reverse, number

    def inline(self, block: Block, arguments: Operands) -> list[Operand]:
        if block is (segment := self._segment).block:
            ops = (*block.ops[: segment.first + 1], *self._forward.ops, *block.ops[segment.last :])
            block = replace(block, ops=ops)
        return super().inline(block, arguments)

    def visit(self, op: Op) -> Operands:
        segment, reverse = self._segment, self._reverse
        if op is segment.opening:
            return [zero(op.results[0].type), *self.operands(op.operands)]
        if isinstance(reverse, Residuals):
            return self._tape(reverse) if op is segment.closing else self.copy(op)
        if op.primitive is transforms.PULL and op.operands[0] is segment.closing.result:
            return self.inline(reverse, self.operands(op.operands[1:]))
        return [zero(RECORD)] if op is segment.closing else self.copy(op)

    def _tape(self, residuals: Residuals) -> Operands:
        packing = Builder()
        tape = packing.record([tapes.pack(packing, residuals.kept), self._number])
        return self.inline(packing.close(packing.scope, [tape]), [])


# Only refs can cross a call or leave a branch.


def _crossing(type_: Type) -> Type:
    return Ref(type_.element) if isinstance(type_, Tensor) else type_


def _thawed(builder: Builder, operands: Operands) -> Operands:
    return [builder.thaw(each) if isinstance(each.type, Tensor) else each for each in operands]


def _frozen(builder: Builder, operands: Operands) -> Operands:
    return [buffers.copy_of(builder, x, [builder.length(x)]) if isinstance(x.type, Ref) else x for x in operands]


def _pull_function(name: str, residuals: Residuals) -> Function:
    builder = Builder([RECORD, *(_crossing(param.type) for param in residuals.reverse.params[len(residuals.kept) :])])
    tape, *given = builder.scope.arguments
    arguments = [*tapes.unpack(builder, residuals.kept, tape), *_frozen(builder, given)]
    return _function(name, builder, _thawed(builder, instantiate(builder, residuals.reverse, arguments)))


class _Dispatcher(Rewriter):
    """Has each pull of a site call one segment's reverse, if the tape is that segment's."""

    def __init__(self, site: int, number: int, name: str) -> None:
        super().__init__()
        self._site, self._number, self._name = site, number, name

    def visit(self, op: Op) -> Operands:
        if op.primitive is not transforms.PULL or op.attributes["site"] != self._site:
            return self.copy(op)
        builder, (tape, *given) = self.builder, self.operands(op.operands)
        maker = builder.definitions.get(tape) if isinstance(tape, Value) else None
        if maker is not None and maker.primitive is transforms.LINEARIZE:
            return self.copy(op)

        def call() -> Operands:
            arguments = [builder.get_field(tape, _RESIDUALS, RECORD), *_thawed(builder, given)]
            return builder.call(self._name, arguments, [_crossing(result.type) for result in op.results])

        is_own = builder.apply("equal", builder.get_field(tape, _NUMBER, I64), self._number)
        return _frozen(builder, builder.branch(is_own, call, lambda: _thawed(builder, self.copy(op))))
