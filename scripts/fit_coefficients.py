"""Derives the polynomials and constants of the elementary functions.

    python scripts/fit_coefficients.py > passes/elementary/coefficients.py
    ruff format passes/elementary/coefficients.py

Each polynomial is a weighted minimax fit. Coefficients are rounded one at a time, lowest first, and the others are
fitted again to make up for it.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp
import numpy as np

mp.mp.prec = 200
GRID_POINTS = 400
FORMATS = {"F32": np.float32, "F64": np.float64}


@dataclass(frozen=True)
class Fit:
    """`weight` turns an error in the polynomial into a relative error in the function that it serves."""

    name: str
    meaning: str
    target: Callable
    weight: Callable
    interval: tuple
    degrees: dict


def horner(coefficients, x):
    total = mp.mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def remez(points, targets, weights, degree):
    """The polynomial with the least weighted error over `points`."""
    count = degree + 2
    nodes = [round((len(points) - 1) * (i + 0.5) / count) for i in range(count)]
    for _ in range(40):
        rows = [[points[n] ** k for k in range(degree + 1)] + [(-1) ** i / weights[n]] for i, n in enumerate(nodes)]
        *coefficients, level = mp.lu_solve(rows, [targets[n] for n in nodes])
        errors = [(horner(coefficients, x) - y) * w for x, y, w in zip(points, targets, weights)]
        runs = itertools.groupby(range(len(points)), key=lambda n: errors[n] > 0)
        nodes = [max(run, key=lambda n: abs(errors[n])) for _, run in runs]
        if len(nodes) < count or max(map(abs, errors)) < 1.01 * abs(level):
            break
        while len(nodes) > count:
            sizes = [abs(errors[n]) for n in nodes]
            # Signs still alternate after dropping a node at an end, or two neighbours.
            drops = [(sizes[0], 0, 1), (sizes[-1], len(nodes) - 1, 1)]
            if len(nodes) > count + 1:
                drops += [(max(pair), at, 2) for at, pair in enumerate(itertools.pairwise(sizes))]
            _, at, length = min(drops)
            del nodes[at : at + length]
    return coefficients


def solve(fit, format_name):
    """The coefficients, and the largest relative error that they leave."""
    low, high = map(mp.mpf, fit.interval)
    points = [low + (high - low) * mp.sinpi((i + 0.5) / (2 * GRID_POINTS)) ** 2 for i in range(GRID_POINTS)]
    targets, weights = [fit.target(x) for x in points], [abs(fit.weight(x)) for x in points]
    rounded = []
    for degree in range(fit.degrees[format_name], -1, -1):
        lowest = FORMATS[format_name](float(remez(points, targets, weights, degree)[0]))
        rounded.append(lowest)
        targets = [(y - float(lowest)) / x for x, y in zip(points, targets)]
        weights = [abs(w * x) for x, w in zip(points, weights)]
    return rounded, max(abs(y * w) for y, w in zip(targets, weights))


def odd(name, function, limit, **degrees):
    def target(u):
        return (function(mp.sqrt(u)) / mp.sqrt(u) - 1) / u

    meaning = f"{name.lower()}(x) = x + x**3 * P(x**2)"
    return Fit(name, meaning, target, lambda u: u / (1 + u * target(u)), (0, limit**2), degrees)


def of_root(function):
    return lambda u: function(mp.sqrt(u))


def erf_slope(x):
    return mp.erf(x) / mp.sqrt(1 - mp.erf(x) ** 2)


def scaled_erfc(t):
    x = 4 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def stirling_rest(x):
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


HALF_LN2 = 0.3467  # a little more, as the multiple of ln 2 is chosen in rounded arithmetic
QUARTER_PI = 0.795
LOG_RANGE = (0, 0.1716**2)  # of s**2, where s = (m - 1) / (m + 1) and m is within a factor sqrt(2) of 1

FITS = (
    Fit(
        "EXP",
        "exp(x) = 1 + x * P(x)",
        lambda x: mp.expm1(x) / x,
        lambda x: x / mp.exp(x),
        (-HALF_LN2, HALF_LN2),
        {"F32": 5, "F64": 10},
    ),
    Fit(
        "EXPM1",
        "expm1(x) = x + x**2 * P(x)",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        (-HALF_LN2, HALF_LN2),
        {"F32": 4, "F64": 10},
    ),
    Fit(
        "EXP2",
        "exp2(x) = 1 + x * P(x)",
        lambda x: (2**x - 1) / x,
        lambda x: x / 2**x,
        (-0.5, 0.5),
        {"F32": 5, "F64": 10},
    ),
    Fit(
        "COTH",
        "x / tanh(x) = 1 + x**2 * P(x**2)",
        of_root(lambda x: (x / mp.tanh(x) - 1) / x**2),
        lambda u: u,
        (0, (HALF_LN2 / 2) ** 2),
        {"F32": 1, "F64": 4},
    ),
    Fit(
        "LOG",
        "2 * atanh(s) = 2 * s + s**3 * P(s**2)",
        of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        lambda u: u / 2,
        LOG_RANGE,
        {"F32": 2, "F64": 6},
    ),
    Fit(
        "LONG_LOG",
        "atanh(s) = s + s**3 / 3 + s**5 * P(s**2)",
        of_root(lambda s: (mp.atanh(s) - s - s**3 / 3) / s**5),
        lambda u: u**2,
        LOG_RANGE,
        {"F64": 7},
    ),
    odd("SINH", mp.sinh, 1, F32=3, F64=6),
    odd("SIN", mp.sin, QUARTER_PI, F32=2, F64=5),
    Fit(
        "COS",
        "cos(x) = 1 + x**2 * P(x**2)",
        of_root(lambda x: (mp.cos(x) - 1) / x**2),
        of_root(lambda x: x**2 / mp.cos(x)),
        (0, QUARTER_PI**2),
        {"F32": 3, "F64": 6},
    ),
    odd("ARCSIN", mp.asin, 0.5, F32=4, F64=11),
    odd("ARCTAN", mp.atan, 1, F32=7, F64=18),
    Fit(
        "ERF",
        "erf(x) = x + x * P(x**2)",
        of_root(lambda x: mp.erf(x) / x - 1),
        of_root(lambda x: x / mp.erf(x)),
        (0, 1),
        {"F64": 11},
    ),
    Fit(
        "ERF_SLOPE",
        "erf(x) = y / sqrt(1 + y**2), where y = x + x * P(x**2)",
        of_root(lambda x: erf_slope(x) / x - 1),
        of_root(lambda x: x / erf_slope(x) / (1 + erf_slope(x) ** 2)),
        (0, 4**2),
        {"F32": 8},
    ),
    Fit(
        "ERFC",
        "(1 + 2 * x) * exp(x**2) * erfc(x) = 1 + P((x - 4) / (x + 4))",
        lambda t: scaled_erfc(t) - 1,
        lambda t: 1 / scaled_erfc(t),
        (-1, 0.75),
        {"F64": 22},
    ),
    Fit(
        "GAMMALN",
        "gammaln(2 + x) = (1 - EULER) * x + x**2 * P(x)",
        lambda x: (mp.loggamma(2 + x) / x - 1 + mp.euler) / x,
        lambda x: x**2 / mp.loggamma(2 + x),
        (-0.5, 0.5),
        {"F64": 19},
    ),
    Fit(
        "STIRLING",
        "gammaln(x) = (x - 1/2) * log(x) - x + log(2 * pi) / 2 + P(1 / x**2) / x",
        of_root(lambda r: stirling_rest(1 / r) / r),
        of_root(lambda r: r / mp.loggamma(1 / r)),
        (1e-6, 1 / 7.5**2),
        {"F64": 5},
    ),
)


def main():
    print('"""Polynomials, lowest power first, and constants. Written by scripts/fit_coefficients.py."""\n')
    print("from fractions import Fraction\n\nfrom msc.compiler.ir.types import F32, F64\n")
    for name, constant in {"PI": mp.pi, "LN2": mp.ln2, "LN10": mp.ln10, "EULER": mp.euler}.items():
        print(f'{name} = Fraction("{mp.nstr(+constant, 58)}")')
    with mp.workprec(1400):
        words = [int(mp.floor(mp.ldexp(2 / mp.pi, 64 * i))) % 2**64 for i in range(20)]
    print("\n# 2 / pi in base 2**64, from its integer part on.")
    print(f"TWO_OVER_PI = ({', '.join(f'0x{word:016X}' for word in words)})")
    for fit in FITS:
        print(f"\n# {fit.meaning}\n{fit.name} = {{")
        for format_name in fit.degrees:
            coefficients, error = solve(fit, format_name)
            print(f"    # relative error {float(error):.1e}\n    {format_name}: ({', '.join(map(str, coefficients))}),")
        print("}")


if __name__ == "__main__":
    main()
