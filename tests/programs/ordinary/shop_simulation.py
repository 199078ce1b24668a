"""A discrete-event simulation whose processes are generators."""

import bisect
import contextlib
import functools
import heapq
import itertools
from collections import deque
from dataclasses import dataclass, field
from typing import Any


@dataclass(order=True)
class Event:
    time: float
    seq: int
    action: Any = field(compare=False)


class Sim:
    def __init__(self):
        self.now, self.queue, self.ids, self.log = 0, [], itertools.count(), []

    def after(self, delay, fn, *args):
        heapq.heappush(self.queue, Event(self.now + delay, next(self.ids), functools.partial(fn, *args)))

    def process(self, gen):
        with contextlib.suppress(StopIteration):
            self.after(next(gen), self.process, gen)

    def run(self, until):
        while self.queue and self.queue[0].time <= until:
            ev = heapq.heappop(self.queue)
            self.now = ev.time
            ev.action()


def customer(sim, name, tills, service):
    arrived = sim.now
    while not tills:
        yield 0.5
    till = tills.popleft()
    yield service
    tills.append(till)
    sim.log.append((name, till, sim.now - arrived))


def shop(services):
    sim, tills = Sim(), deque("AB")
    for i, s in enumerate(services):
        sim.after(i * 0.25, sim.process, customer(sim, f"c{i:02}", tills, s))
    sim.run(100)
    grades = ["fast", "ok", "slow"]
    return [(n, t, grades[bisect.bisect([1.5, 3], w)]) for n, t, w in sim.log]


CASES = [(shop, [1.0, 2.5, 0.75, 3.0])]
