"""`statistics`. CPython computes with fractions: ints give the same here, and floats may differ in the last place."""

import collections
import math
import statistics
from typing import Any

from msc.compiler.library.python.marks import replaces


def _at_least(count: int, data: Any, message: str) -> list[Any]:
    values = list(data)
    if len(values) < count:
        raise statistics.StatisticsError(message)
    return values


def _are_ints(values: list[Any]) -> bool:
    if any(type(value) not in (int, bool) and not isinstance(value, float) for value in values):
        raise RuntimeError("msc's `statistics` takes only Python ints and floats: use NumPy's functions for others")
    return all(isinstance(value, int) for value in values)


def _ratio(numerator: int, denominator: int) -> Any:
    return numerator // denominator if numerator % denominator == 0 else numerator / denominator


def _float_mean(values: list[Any]) -> float:
    """The exact sum of what a first estimate leaves over corrects that estimate's two roundings."""
    rough = math.fsum(values) / len(values)
    return rough + math.fsum(values + [-rough] * len(values)) / len(values) if math.isfinite(rough) else rough


@replaces(statistics.mean)
def mean(data: Any) -> Any:
    values = _at_least(1, data, "mean requires at least one data point")
    return _ratio(int(sum(values)), len(values)) if _are_ints(values) else _float_mean(values)


@replaces(statistics.fmean)
def fmean(data: Any) -> float:
    values = _at_least(1, data, "fmean requires at least one data point")
    return math.fsum(values) / len(values)


def _middle(data: Any) -> tuple[Any, Any, bool]:
    values = sorted(_at_least(1, data, "no median for empty data"))
    return values[(len(values) - 1) // 2], values[len(values) // 2], len(values) % 2 == 1


@replaces(statistics.median)
def median(data: Any) -> Any:
    low, high, is_odd = _middle(data)
    return low if is_odd else (low + high) / 2


@replaces(statistics.median_low)
def median_low(data: Any) -> Any:
    return _middle(data)[0]


@replaces(statistics.median_high)
def median_high(data: Any) -> Any:
    return _middle(data)[1]


@replaces(statistics.mode)
def mode(data: Any) -> Any:
    return collections.Counter(_at_least(1, data, "no mode for empty data")).most_common(1)[0][0]


def _variance(data: Any, lost: int, name: str) -> Any:
    values = _at_least(1 + lost, data, f"{name} requires at least {'two data points' if lost else 'one data point'}")
    count = len(values)
    if _are_ints(values):
        offsets = [int(value - values[0]) for value in values]
        return _ratio(count * sum(d * d for d in offsets) - sum(offsets) ** 2, count * (count - lost))
    centre = _float_mean(values)
    gaps = [value - centre for value in values]
    return (math.fsum([d * d for d in gaps]) - math.fsum(gaps) ** 2 / count) / (count - lost)


@replaces(statistics.variance)
def variance(data: Any) -> Any:
    return _variance(data, 1, "variance")


@replaces(statistics.pvariance)
def pvariance(data: Any) -> Any:
    return _variance(data, 0, "pvariance")


@replaces(statistics.stdev)
def stdev(data: Any) -> float:
    return math.sqrt(_variance(data, 1, "stdev"))


@replaces(statistics.pstdev)
def pstdev(data: Any) -> float:
    return math.sqrt(_variance(data, 0, "pstdev"))
