"""Sees a time loop as sweeps down the rows of a grid, and finds how far each must stay behind the others."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.nodes import Effect, Op, Operand, values_of
from msc.compiler.ir.types import DType, element_bytes, is_counted
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.positions import split_at
from msc.passes.analysis.survey import Access, Survey, accesses

_MAX_SWEEPS = 32
_MAX_REACH = 8


@dataclass(frozen=True)
class Sweep:
    """A forall whose first axis covers `count` rows from `first`. If it is not `down_rows`, all of `op` is one row.

    `touches` has each changing array that it accesses, how many rows from its own, and whether to write.
    """

    op: Op
    down_rows: bool
    first: Index
    count: Index
    touches: frozenset[tuple[Operand, int, bool]]


@dataclass(frozen=True)
class Stencil:
    """Whatever a sweep depends on lies within the difference of their lags. Each step adds `period` to the lags."""

    sweeps: Sequence[Sweep]
    lags: Sequence[int]
    period: int
    row_bytes: Index


def is_time_loop(op: Op) -> bool:
    """Its body has only sweeps, their temporaries, and arithmetic on scalars."""
    if op.primitive is not control.FOR or op.body.yields != (TRUE,) or op.effects & (Effect.RAISE | Effect.IO):
        return False

    def fits(inner: Op) -> bool:
        if inner.primitive in (arrays.FORALL, memory.ALLOC):
            return op.uses.issuperset(values_of(inner.operands)) and find_contraction(inner) is None
        is_scalar = not any(each.primitive in (*arrays.PARALLEL, *control.LOOPS) for each in inner.walk())
        is_plain = inner.primitive is memory.STORE or not inner.effects & ~Effect.READ
        return is_scalar and is_plain and not any(is_counted(result.type) for result in inner.results)

    sweeps = sum(inner.primitive is arrays.FORALL for inner in op.body.ops)
    return 0 < sweeps <= _MAX_SWEEPS and all(map(fits, op.body.ops))


def find_stencil(time: Op, facts: Survey, aliasing: Aliasing) -> Stencil | None:
    temporaries = {op.result for op in time.body.ops if op.primitive is memory.ALLOC}
    shared = time.uses | temporaries
    among = {op: [each for each in accesses(op) if each.array in shared] for op in time.body.ops}
    everything = [each for own in among.values() for each in own]
    written = {each.array for each in everything if each.writes}
    for op in time.body.walk():
        if any(is_counted(result.type) for result in op.results) and op.primitive is not memory.ALLOC:
            return None
    if not all(isinstance(element_of(array), DType) for array in written):
        return None
    if any(a is not b and aliasing.may_overlap(a, b) for a in written for b in {each.array for each in everything}):
        return None
    pitches = _pitches(everything, time)
    if not written <= pitches.keys():
        return None
    sweeps = []
    for op, own in among.items():
        changing = [each for each in own if each.array in written]
        if changing or op.effects & Effect.WRITE:
            if (sweep := _sweep(op, changing, pitches, temporaries, time, facts)) is None:
                return None
            sweeps.append(sweep)
    row_bytes = sum((pitch * element_bytes(element_of(array)) for array, pitch in pitches.items()), ZERO)
    return Stencil(sweeps, *_lags(sweeps), row_bytes)


def _pitches(among: Iterable[Access], time: Op) -> dict[Operand, Index]:
    """The elements in a row of each array, by the loop with the most axes that goes down it."""
    found: dict[Operand, Index] = {}
    in_loops = (each for each in among if each.around and each.around[0][0].primitive is arrays.FORALL and each.ranges)
    for access in sorted(in_loops, key=lambda each: -len(each.ranges)):
        stride = access.index.stride(access.ranges[0][0])
        if stride is not None and stride != 0 and stride.values <= time.uses:
            found.setdefault(access.array, stride)
    return found


def _sweep(
    op: Op,
    among: Sequence[Access],
    pitches: dict[Operand, Index],
    temporaries: Collection[Operand],
    time: Op,
    facts: Survey,
) -> Sweep | None:
    if op.primitive not in (arrays.FORALL, memory.STORE) or not among:
        return None
    rows: list[Index] = []
    for access in among:
        if (parts := split_at(access.index, pitches[access.array], facts[access.op])) is None:
            return None
        rows.append(parts[0])
    down_rows = not all(row.values <= time.uses for row in rows)
    if down_rows and (op.primitive is memory.STORE or not op.operands):
        return None
    starts = [row - op.body.params[0] for row in rows] if down_rows else rows
    shifts = [(start - starts[0]).constant for start in starts]
    known = [shift for shift in shifts if shift is not None and abs(shift) <= _MAX_REACH]
    if len(known) < len(shifts) or not starts[0].values <= time.uses:
        return None
    # A temporary's rows are numbered in its own way, so the other arrays say where the sweep is.
    grid = [(shift, each.writes) for shift, each in zip(known, among, strict=True) if each.array not in temporaries]
    anchors = [shift for shift, writes in grid if writes] or [shift for shift, _ in grid] or known
    own = (min(anchors) + max(anchors)) // 2
    touches = frozenset((each.array, shift - own, each.writes) for shift, each in zip(known, among, strict=True))
    return Sweep(op, down_rows, starts[0] + own, op.sizes[0] if down_rows else ONE, touches)


def _reach(a: Sweep, b: Sweep) -> int | None:
    """How many rows apart two sweeps can be and meet at an element that one of them writes."""
    pairs = ((mine, theirs) for mine in a.touches for theirs in b.touches)
    gaps = (abs(mine[1] - theirs[1]) for mine, theirs in pairs if mine[0] is theirs[0] and (mine[2] or theirs[2]))
    return max(gaps, default=None)


def _lags(sweeps: Sequence[Sweep]) -> tuple[list[int], int]:
    lags: list[int] = []
    for sweep in sweeps:
        lags.append(max([*lags, 0, *(lag + (_reach(earlier, sweep) or 0) for earlier, lag in zip(sweeps, lags))]))
    timed = list(zip(sweeps, lags, strict=True))
    return lags, max(before + (_reach(a, b) or 0) - after for a, before in timed for b, after in timed)
