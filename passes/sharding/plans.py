"""What propagation decides about a function, and emission then carries out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msc.compiler.diagnostics import Location
from msc.compiler.ir.nodes import Op, Operand
from msc.compiler.ir.values import Global
from msc.passes.analysis.survey import Access
from msc.passes.sharding.alignment import Nest, Splits
from msc.passes.sharding.layouts import Layout
from msc.passes.sharding.mesh import Meeting


@dataclass(frozen=True)
class Lookup:
    """A load at a place that the data choose. Its owner answers, the others give zero, and the answers are added up."""

    access: Access
    layout: Layout


@dataclass(frozen=True)
class Step:
    """How one loop nest runs. `made` is the layout of a build's result before any sum over the ranks."""

    nest: Nest
    splits: Splits
    made: Layout | None = None
    shares: dict[Operand, Layout] = field(default_factory=dict)  # constants of which a rank needs only a part
    lookup: Lookup | None = None


@dataclass
class Plan:
    """An array that is not `held` in a layout is whole on every rank."""

    held: dict[Operand, Layout] = field(default_factory=dict)
    steps: dict[Op, Step] = field(default_factory=dict)
    replaced: dict[Op, Sequence[Op]] = field(default_factory=dict)
    whole_globals: set[Global] = field(default_factory=set)  # those that this function could not use in parts
    parts: dict[Op, Layout] = field(default_factory=dict)  # of the results that stay in parts
    meetings: list[Meeting] = field(default_factory=list)
    unsplit: list[Location | None] = field(default_factory=list)  # of work on a marked array that every rank has

    @property
    def differs_by_rank(self) -> bool:
        return any(step.shares for step in self.steps.values())
