from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise


@dataclass(frozen=True, order=True)
class Point:
    x: float
    y: float

    def __sub__(self, other: Point) -> Point:
        return Point(self.x - other.x, self.y - other.y)

    def __abs__(self) -> float:
        return math.hypot(self.x, self.y)

    def cross(self, other: Point) -> float:
        return self.x * other.y - self.y * other.x


def half(points):
    chain = []
    for p in points:
        while len(chain) >= 2 and (chain[-1] - chain[-2]).cross(p - chain[-2]) <= 0:
            del chain[-1]
        chain.append(p)
    return chain[:-1]


def measure(coordinates):
    points = sorted({Point(x, y) for x, y in coordinates})
    hull = half(points) + half(reversed(points))
    sides = list(pairwise([*hull, hull[0]]))
    area = abs(math.fsum(a.cross(b) for a, b in sides)) / 2
    return area, sum(abs(b - a) for a, b in sides), repr(replace(max(hull), y=0.0))


CASES = [(measure, [(0.0, 0.0), (2.0, 0.0), (1.0, 0.5), (2.0, 2.0), (0.0, 2.5), (2.0, 0.0)])]
