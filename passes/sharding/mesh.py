"""Works out the grid of ranks: which of the requested splits share an axis, and which need one each."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, combinations, count
from operator import mul

from msc.passes.sharding.layouts import Axis
from msc.passes.sharding.marks import Mesh, Request


@dataclass(frozen=True)
class Meeting:
    """Two axes that one operation sees. `apart` if it needs no communication when ranks are laid out along both."""

    first: Axis
    second: Axis
    apart: bool


def all_apart(requests: Mapping[Request, int]) -> Mesh:
    """A grid with an axis for every request, on which to watch them meet."""
    return dict(zip(requests, map(Axis, accumulate(requests.values(), mul, initial=1), requests.values())))


def smallest_mesh(trial: Mesh, meetings: Iterable[Meeting]) -> Mesh:
    """Where two meetings disagree, the earlier one holds."""
    kin = {axis: frozenset([axis]) for axis in trial.values()}
    apart: dict[Axis, set[Axis]] = {axis: set() for axis in kin}
    own = (Meeting(a, b, True) for ((op, _), a), ((other, _), b) in combinations(trial.items(), 2) if op is other)
    for meeting in (*own, *meetings):
        first, second = meeting.first, meeting.second
        if meeting.apart and second not in kin[first]:
            apart[first].add(second)
            apart[second].add(first)
        elif first.parts == second.parts and all(apart[axis].isdisjoint(kin[second]) for axis in kin[first]):
            kin.update(dict.fromkeys(joined := kin[first] | kin[second], joined))
    placed: dict[Axis, Axis] = {}
    for axis in kin:
        if axis not in placed:
            others = [placed[other] for each in kin[axis] for other in apart[each] if other in placed]
            options = (Axis(stride, axis.parts) for stride in count(1))
            placed.update(dict.fromkeys(kin[axis], next(each for each in options if all(map(each.crosses, others)))))
    return {request: placed[axis] for request, axis in trial.items()}


def ranks_in(mesh: Mesh) -> int:
    return math.lcm(*(axis.stride * axis.parts for axis in mesh.values()))
