"""`statistics`. CPython computes with fractions: ints give the same here, and floats may differ in the last place."""

import collections
import math
import statistics
from typing import Any

from msc.compiler.library.python.marks import Unsupported, replaces


def _at_least(count: int, data: Any, message: str) -> list[Any]:
    values = list(data)
    if len(values) < count:
        raise statistics.StatisticsError(message)
    return values


def _are_ints(values: list[Any]) -> bool:
    if any(type(value) not in (int, bool) and not isinstance(value, float) for value in values):
        raise Unsupported("msc's `statistics` takes only Python ints and floats: use NumPy's functions for others")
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


@replaces(statistics.multimode)
def multimode(data: Any) -> Any:
    counts = collections.Counter(iter(data))
    most = max(counts.values(), default=0)
    return [value for value, count in counts.items() if count == most]


@replaces(statistics.geometric_mean)
def geometric_mean(data: Any) -> float:
    values = list(data)
    if not values or any(value <= 0 for value in values):
        raise statistics.StatisticsError("geometric mean requires a non-empty dataset containing positive numbers")
    return math.exp(fmean([math.log(value) for value in values]))


@replaces(statistics.harmonic_mean)
def harmonic_mean(data: Any) -> Any:
    values = _at_least(1, data, "harmonic_mean requires at least one data point")
    if any(value < 0 for value in values):
        raise statistics.StatisticsError("harmonic mean does not support negative values")
    if len(values) == 1:
        return values[0]
    return 0 if 0 in values else len(values) / math.fsum([1 / value for value in values])


@replaces(statistics.quantiles)
def quantiles(data: Any, *, n: int = 4, method: str = "exclusive") -> list[float]:
    if n < 1:
        raise statistics.StatisticsError("n must be at least 1")
    if method not in ("inclusive", "exclusive"):
        raise ValueError(f"Unknown method: {method!r}")
    values, cuts = sorted(_at_least(2, data, "must have at least two data points")), []
    for cut in range(1, n):
        place = cut * (len(values) - 1) + n if method == "inclusive" else cut * (len(values) + 1)
        above = min(max(place // n, 1), len(values) - 1)
        weight = place - above * n
        cuts.append((values[above - 1] * (n - weight) + values[above] * weight) / n)
    return cuts


def _joint_spread(x: Any, y: Any, name: str) -> float:
    if len(x) != len(y):
        raise statistics.StatisticsError(f"{name} requires that both inputs have same number of data points")
    x_mean, y_mean = fmean(_at_least(2, x, f"{name} requires at least two data points")), fmean(y)
    return math.fsum([(a - x_mean) * (b - y_mean) for a, b in zip(x, y)])


@replaces(statistics.covariance)
def covariance(x: Any, y: Any, /) -> float:
    return _joint_spread(x, y, "covariance") / (len(x) - 1)


@replaces(statistics.correlation)
def correlation(x: Any, y: Any, /) -> float:
    xy, xx, yy = (_joint_spread(a, b, "correlation") for a, b in ((x, y), (x, x), (y, y)))
    if xx * yy == 0:
        raise statistics.StatisticsError("at least one of the inputs is constant")
    return xy / math.sqrt(xx * yy)
