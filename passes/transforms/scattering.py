"""Adds a tensor to the elements that a load read, in parallel along the axes where no two of them are the same."""

from collections.abc import Callable, Sequence

from msc.compiler.builder import Builder
from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import ZERO, Atom, Form, Index, product, row_major
from msc.compiler.ir.nodes import Operand
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import Range
from msc.passes.transforms.nests import Point, point_of, sizes_of
from msc.passes.transforms.patches import Window

_TYPICAL_SIZE = 1009


def _typical(index: Index) -> int:
    return abs(int(forms.evaluate(index, lambda _: _TYPICAL_SIZE)))


def in_memory_order(axes: Sequence[Range], position: Index) -> list[Range]:
    """From the longest stride to the shortest. Axes along which the position jumps come first."""

    def key(axis: Range) -> tuple[bool, int, int]:
        stride = usual(position).stride(axis[0])
        return (False, 0, 0) if stride is None or stride == 0 else (True, -_typical(stride), _typical(axis[1]))

    return sorted(axes, key=key)


def covers(axes: Sequence[Range], position: Index, length: Index, facts: Facts) -> bool:
    """Whether the points read a whole array, in order."""
    sizes = sizes_of(axes)
    in_order = row_major((index for index, _ in axes), sizes)
    return facts.simplify(position - in_order) == 0 and facts.equal(product(sizes), length) is True


def _distinct(axes: Sequence[Range], position: Index, facts: Facts) -> list[Range]:
    """Axes whose points differ in position: each steps further than all the later ones span."""
    inside = facts.child()
    for _, size in axes:
        inside.assume_le(1, size)
    found: list[Range] = []
    span = ZERO
    for index, size in reversed(axes):
        if (stride := position.stride(index)) is not None and stride.values.isdisjoint(dict(axes)):
            step = -stride if inside.less(stride, 0) else stride
            if inside.less(span, step):
                found.insert(0, (index, size))
                span += step * (size - 1)
    return found


def overlapping(axes: Sequence[Range], movable: Sequence[Range], position: Index, facts: Facts) -> list[Range] | None:
    """Those of `movable` that must be held still for the points to differ in position, if that is enough."""

    def are_apart(held: Sequence[Range]) -> bool:
        rest = [axis for axis in axes if axis not in held]
        return _distinct(rest, position, facts) == rest

    held = [axis for axis in axes if axis in movable]
    for axis in reversed(held):
        if are_apart(fewer := [other for other in held if other != axis]):
            held = fewer
    return held if are_apart(held) else None


def window_of(axes: Sequence[Range], position: Index, facts: Facts) -> Window | None:
    """If no two points have the same position."""
    if not axes or len(_distinct(axes, position, facts)) < len(axes):
        return None
    strides, indices = tuple(position.split(index)[0] for index, _ in axes), dict(axes)
    return Window(tuple(sizes_of(axes)), strides, forms.substitute(position, lambda f: ZERO if f in indices else None))


def scatter(
    builder: Builder,
    axes: Sequence[Range],
    position: Index,
    is_affine: bool,
    facts: Facts,
    step: Callable[[Point, Callable[[Index], Index]], object],
) -> None:
    """Runs `step(point, simplified)` on each point. Where it adds is `simplified(position)`.

    A position that is not affine depends on more than the indices that it mentions.
    """

    def run(simplified: Callable[[Index], Index]) -> Sequence[Operand]:
        parallel = _distinct(axes, simplified(position), facts) if is_affine else []
        loops(builder, [axis for axis in axes if axis not in parallel], parallel, {}, lambda at: step(at, simplified))
        return ()

    # A size that may be 1 at run time may broadcast, and then many points add to one element.
    flags = [factor for factor in position.factors if isinstance(factor, Atom) and factor.form is Form.VARIES]
    if not flags or not is_affine or not all(flag.values.isdisjoint(dict(axes)) for flag in flags):
        run(lambda index: index)
        return
    is_usual = builder.all_of(builder.apply("not_equal", flag.args[0], 1) for flag in flags)
    builder.branch(is_usual, lambda: run(usual), lambda: run(lambda index: index))


def loops(
    builder: Builder, serial: Sequence[Range], parallel: Sequence[Range], point: Point, step: Callable[[Point], object]
) -> tuple[()]:
    if serial:
        (index, size), *rest = serial
        builder.loop(size, [], lambda at: loops(builder, rest, parallel, {**point, index: at}, step))
    elif parallel:
        builder.forall(sizes_of(parallel), lambda *at: step({**point, **point_of(parallel, at)}))
    else:
        step(point)
    return ()
