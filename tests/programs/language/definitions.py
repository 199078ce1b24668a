"""Classes defined in functions, jumps out of `finally`, `*` and `**` of any size, and ints among floats."""

import dataclasses
import enum


def local_classes(n):
    scale = 3

    class Side(enum.Enum):
        LEFT = enum.auto()
        RIGHT = enum.auto()

    @dataclasses.dataclass
    class Point:
        x: int
        side: Side = Side.LEFT

        def moved(self):
            return Point(self.x * scale, Side.RIGHT)

    class Stop(Exception):
        pass

    try:
        if n > 5:
            raise Stop("far")
    except Stop:
        n = 5
    return repr(Point(n).moved())


def finally_returns(n):
    try:
        return 10 // n
    finally:
        if n < 2:
            return -n  # noqa: B012


def finally_jumps(n):
    total = 0
    for i in range(n):
        try:
            total += 12 // (i % 3)
        finally:
            total += 100
            if i > 3:
                break  # noqa: B012
            continue  # noqa: B012
    return total


def zeros_stay_ints(n):
    table = [0] * n
    table[1] = 0.5
    return table


@dataclasses.dataclass
class Box:
    width: int
    height: int = 1


def weighted(first, *others):
    return first + sum(at * other for at, other in enumerate(others))


def spread_items(items):
    return weighted(*items), weighted(1, 2, *items), Box(*items)


def spread_table(keys):
    table = {key: len(key) for key in keys}
    return Box(**table), "{width}".format(**table)


def tuples_as_results(items):
    return tuple(items), [tuple(items[:at]) if at else items for at in range(len(items))]


CASES = [
    (tuples_as_results, [3, 1, 2]),
    *[(spread_items, items) for items in ([4], [4, 5], [4, 5, 6])],
    *[(spread_table, keys) for keys in (["width"], ["height", "width"], ["height"], ["width", "depth"])],
    *[(local_classes, n) for n in (2, 9)],
    *[(finally_returns, n) for n in (0, 1, 5)],
    *[(finally_jumps, n) for n in (2, 9)],
    (zeros_stay_ints, 3),
]
