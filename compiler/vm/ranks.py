"""Runs the ranks of a partitioned module, each on a thread of its own, and gives the collectives their meaning."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from msc.compiler.ir.nodes import Op
from msc.compiler.primitives import collectives
from msc.compiler.primitives.collectives import Side, sides_of
from msc.compiler.primitives.externs import EXCHANGE, EXTERN, OWN_RANK, RANKS_ARE_THREADS, WITH_RANKS
from msc.compiler.primitives.rules import numbers_of
from msc.compiler.vm.exceptions import Undefined, Unwinding

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class _Offer:
    box: npt.NDArray[Any]
    group: int
    sides: Sequence[Side[int]]


class Team:
    def __init__(self, size: int) -> None:
        self.size = size
        self._changed = threading.Condition()
        self._offers: list[list[_Offer | None]] = []  # each rank's so far, and None once it has stopped

    def run(self, work: Callable[[int], _Result]) -> _Result:
        """What the first rank gives. It runs on the caller's thread."""
        if self.size == 1:
            return work(0)

        def until_done(rank: int) -> _Result:
            try:
                return work(rank)
            finally:
                self._post(rank, None)

        self._offers = [[] for _ in range(self.size)]
        with ThreadPoolExecutor(self.size - 1) as pool:
            others = [pool.submit(until_done, rank) for rank in range(1, self.size)]
            try:
                return until_done(0)
            finally:
                for fault in (other.exception() for other in others):
                    if fault is not None and not isinstance(fault, Unwinding):
                        raise fault

    def _post(self, rank: int, offer: _Offer | None) -> None:
        with self._changed:
            self._offers[rank].append(offer)
            self._changed.notify_all()

    def share(self, rank: int, offer: _Offer) -> list[_Offer]:
        """Those of the rank's group, in order."""
        turn = len(self._offers[rank])
        self._post(rank, offer)
        with self._changed:
            self._changed.wait_for(lambda: all(len(each) > turn or each[-1:] == [None] for each in self._offers))
        offers = [found for each in self._offers if len(each) > turn and (found := each[turn]) is not None]
        if len(offers) < self.size:
            raise Unwinding.of("RuntimeError", "another rank has stopped", None)
        return [other for other in offers if other.group == offer.group]


@dataclass(frozen=True)
class Rank:
    team: Team
    number: int

    def answers(self, op: Op) -> bool:
        """Only the first rank prints."""
        name = op.attributes["name"] if op.primitive is EXTERN else None
        return op.primitive in collectives.COLLECTIVES or name in WITH_RANKS or (name == "print" and self.number > 0)

    def evaluate(self, op: Op, operands: Sequence[Any]) -> Any:
        if operands and operands[0] is None:  # a variable that is unset, on every rank
            return np.empty(0, numbers_of(op.result).numpy)
        if op.primitive in collectives.MOVING:
            return _assembled(*self._offered(operands[0], operands[1], operands[2:]))
        if op.primitive in collectives.COMBINING:
            own, offers = self._offered(operands[0], operands[1], operands[3:])
            return functools.reduce(getattr(np, op.attributes["op"]), (_assembled(own, [each]) for each in offers))
        if op.attributes["name"] == EXCHANGE:
            return _assembled(*self._offered(operands[0], operands[1][2], operands[1][3:]))
        return {OWN_RANK: self.number, RANKS_ARE_THREADS: np.True_}.get(op.attributes["name"])

    def _offered(self, box: npt.NDArray[Any], group: int, numbers: Sequence[int]) -> tuple[_Offer, list[_Offer]]:
        sides = sides_of(list(map(int, numbers)))
        own = _Offer(box.reshape([side.held_to - side.held_from for side in sides]).copy(), int(group), sides)
        return own, self.team.share(self.number, own)


def _assembled(own: _Offer, offers: Sequence[_Offer]) -> npt.NDArray[Any]:
    wanted = np.empty([side.wanted_to - side.wanted_from for side in own.sides], own.box.dtype)
    filled = 0
    for offer in offers:
        into, out_of = [], []
        for mine, theirs in zip(own.sides, offer.sides, strict=True):
            start = max(mine.wanted_from, theirs.held_from)
            stop = max(start, min(mine.wanted_to, theirs.held_to))
            into.append(slice(start - mine.wanted_from, stop - mine.wanted_from))
            out_of.append(slice(start - theirs.held_from, stop - theirs.held_from))
        wanted[tuple(into)] = piece = offer.box[tuple(out_of)]
        filled += piece.size
    if filled != wanted.size:
        raise Undefined(f"the ranks hold {filled} of the {wanted.size} elements that one wants")
    return wanted.reshape(-1)
