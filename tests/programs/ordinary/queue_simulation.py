import heapq
import itertools
import math
import statistics
from collections import deque
from enum import Enum, auto


class Kind(Enum):
    ARRIVAL = auto()
    DEPARTURE = auto()


def exponentials(seed):
    while True:
        seed = (seed * 1103515245 + 12345) % 2**31
        yield -math.log((seed + 1) / 2**31)


def simulate(customers, servers, seed):
    draws = exponentials(seed)
    order = itertools.count()
    events = []
    now = 0
    for _ in range(customers):
        now += next(draws)
        heapq.heappush(events, (now, next(order), Kind.ARRIVAL))
    waiting, waits, idle = deque(), [], servers
    while events:
        now, _, kind = heapq.heappop(events)
        if kind is Kind.ARRIVAL:
            waiting.append(now)
        else:
            idle += 1
        while idle and waiting:
            idle -= 1
            waits.append(now - waiting.popleft())
            heapq.heappush(events, (now + 1.8 * next(draws), next(order), Kind.DEPARTURE))
    return {"mean": statistics.mean(waits), "median": statistics.median(waits), "worst": max(waits), "end": now}


CASES = [(simulate, 12, 2, 7)]
