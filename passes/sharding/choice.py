"""Chooses which indices of a loop nest to split, by a vote of the arrays that it reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from msc.compiler.ir.index import product
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.values import Value
from msc.passes.analysis.survey import Access
from msc.passes.sharding.alignment import MAX_WINDOW, Match, Nest
from msc.passes.sharding.layouts import Axis, Cut, Layout, estimate
from msc.passes.sharding.mesh import Meeting


@dataclass(frozen=True)
class Vote:
    access: Access
    match: Match
    weight: int


def votes_in(nest: Nest, held: Mapping[Operand, Layout], hinted: Mapping[Operand, Layout]) -> Iterator[Vote]:
    for access in nest.accesses:
        if access.writes or (layout := held.get(access.array) or hinted.get(access.array)) is None:
            continue
        find = nest.match if access.array in held else nest.suggestion
        for cut in layout.cuts:
            match = find(access, cut, layout.length)
            if match is not None:
                yield Vote(access, match, estimate(layout.length))


def elect(nest: Nest, votes: Sequence[Vote]) -> dict[Value, Cut]:
    """What spares the most elements a move. Splitting a sum moves its totals, and a stencil is centred."""
    parties: dict[tuple[Value, Axis], list[Vote]] = defaultdict(list)
    for vote in votes:
        parties[vote.match.index, vote.match.cut.axis].append(vote)

    def gain(party: list[Vote]) -> int:
        weights = {vote.access.array: vote.weight for vote in party}
        total = nest.sums.get(party[0].match.index, nest.op)
        return sum(weights.values()) - (0 if total is nest.op else estimate(product(nest.op.sizes)))

    splits: dict[Value, Cut] = {}
    for party in sorted(parties.values(), key=gain, reverse=True):
        heaviest = max(vote.weight for vote in party)
        matches = dict.fromkeys(vote.match for vote in party if 2 * vote.weight > heaviest)
        near = [match for match in matches if abs(estimate(match.cut.shift)) <= MAX_WINDOW] or list(matches)
        middle = sorted(near, key=lambda match: estimate(match.cut.shift))[len(near) // 2]
        if middle.index not in splits and all(middle.cut.axis.crosses(cut.axis) for cut in splits.values()):
            splits[middle.index] = middle.cut
    return splits


def meetings_in(votes: Sequence[Vote]) -> list[Meeting]:
    """The surest first: one index has one axis, and the rows and the columns of a product can have one each."""
    found: list[tuple[int, Meeting]] = []
    cut_along = {(vote.access.array, vote.match.index) for vote in votes}
    for a, b in combinations(votes, 2):
        axes, crosswise = (a.match.cut.axis, b.match.cut.axis), ((a.access, b.match.index), (b.access, a.match.index))
        if a.match.index is b.match.index:
            found.append((0, Meeting(*axes, apart=False)))
        elif not any((access.array, index) in cut_along for access, index in crosswise):
            apart = not any(index in access.index.values for access, index in crosswise)
            found.append((2 - apart, Meeting(*axes, apart)))
    return [meeting for _, meeting in sorted(found, key=lambda pair: pair[0])]
