"""Carries out the transforms that a module asks for, innermost first."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from msc.compiler.builder import zero
from msc.compiler.diagnostics import Diagnostic, ModelError
from msc.compiler.ir.nodes import Module, Op, Primitive
from msc.compiler.primitives import transforms
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.dead_code import remove_dead_code
from msc.passes.inlining import inline_calls
from msc.passes.promotion import promote_refs
from msc.passes.regrouping import resolve_regroups
from msc.passes.rewriter import Operands, Rewriter, map_functions
from msc.passes.tail_calls import loop_tail_calls
from msc.passes.transforms.activity import Activity
from msc.passes.transforms.batching import batch
from msc.passes.transforms.forward import push_forward
from msc.passes.transforms.omitted_rules import with_omitted_rules, without_omitted_rules
from msc.passes.transforms.preparation import read_weights_directly, serialize_nests, snapshot_reads
from msc.passes.transforms.pullbacks import drop_orphans, pull_back
from msc.passes.transforms.refusals import refuse_underivable
from msc.passes.transforms.sealing import seal_buffers
from msc.passes.transforms.segments import Segment, next_segment, segments_of
from msc.passes.transforms.unwinding import remove_handlers

_Step = Callable[[Module, Activity], Module]


def resolve_transforms(module: Module) -> Module:
    """Raises ModelError for what has no derivative."""
    return with_omitted_rules(_resolve_all(without_omitted_rules(module)), module)


def erase_markers(module: Module) -> Module:
    """Of what `resolve_transforms` leaves for an artifact's IR."""
    return _erased(without_omitted_rules(module), [transforms.STOP_GRADIENT])


def _erased(module: Module, markers: Sequence[Primitive]) -> Module:
    return map_functions(module, lambda function: _Eraser(markers).function(function), markers)


def _resolve_all(module: Module) -> Module:
    if all(function.primitives.isdisjoint(transforms.PRIMITIVES) for function in module.functions.values()):
        return module
    module, numbers = resolve_regroups(inline_calls(loop_tail_calls(module))), itertools.count(1)
    while names := _ready(module := remove_dead_code(promote_refs(drop_orphans(module)))):
        module = _resolve(module, names, numbers)
    for function in module.functions.values():
        for segment in segments_of(module, function):
            message = "this transform is applied to a function that leads back to it, so it would nest without end"
            raise ModelError(Diagnostic(message, segment.closing.location))
    return _erased(module, [each for each in transforms.PRIMITIVES if each not in transforms.STORED])


def _ready(module: Module) -> list[str]:
    """Functions whose next segments can be resolved side by side, as none touches a function of another's."""
    names, touched = [], set[str]()
    for name in module.functions:
        if (segment := next_segment(module, name)) is not None:
            own = {name, *(callee.name for callee in segment.callees)}
            if touched.isdisjoint(own):
                names.append(name)
                touched |= own
    return names


def _segments(module: Module, names: Sequence[str]) -> list[Segment]:
    return [segment for name in names if (segment := next_segment(module, name)) is not None]


def _each(module: Module, names: Sequence[str], step: _Step) -> Module:
    """All the segments share one analysis of the module, which is what costs."""
    if not names:
        return module
    changed, aliasing = module, Aliasing(module)
    for segment in _segments(module, names):
        changed = step(changed, Activity(segment, aliasing))
    return module if changed is module else remove_dead_code(changed)


def _resolve(module: Module, names: Sequence[str], numbers: Iterator[int]) -> Module:
    closings = {segment.function.name: segment.closing.primitive for segment in _segments(module, names)}
    batched, forward, reverse = (
        [name for name in names if closings[name] is closing]
        for closing in (transforms.LANES, transforms.TANGENTS, transforms.LINEARIZE)
    )
    module = _each(module, batched, lambda module, activity: batch(module, activity.segment, activity.aliasing))
    module = _each(_each(module, reverse, read_weights_directly), reverse, remove_handlers)
    while (serialized := _each(module, forward + reverse, serialize_nests)) is not module:
        module = serialized
    module = _each(_each(module, forward + reverse, refuse_underivable), forward + reverse, seal_buffers)
    module = _each(module, forward, lambda module, activity: push_forward(module, activity, f".{next(numbers)}"))
    module = _each(module, reverse, snapshot_reads)
    return _each(module, reverse, lambda module, activity: pull_back(module, activity, next(numbers)))


class _Eraser(Rewriter):
    """With no transform left to heed them, the markers pass their values through."""

    def __init__(self, markers: Sequence[Primitive]) -> None:
        super().__init__()
        self._markers = markers

    def visit(self, op: Op) -> Operands:
        if op.primitive not in self._markers:
            return self.copy(op)
        if op.primitive in (transforms.VARY, transforms.MARK):  # a `vary` is left only where the call always raises
            return [zero(op.results[0].type), *self.operands(op.operands[: len(op.results) - 1])]
        if op.primitive in (transforms.STOP_GRADIENT, transforms.RULED, transforms.BATCHED):
            return self.operands(op.operands[len(op.operands) - len(op.results) :])
        return self.copy(op)
