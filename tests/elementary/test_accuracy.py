"""The error of each real elementary function in ulps, against mpmath, and its special values, against NumPy."""

import math

import mpmath as mp
import numpy as np
import pytest
import scipy.special

from tests.elementary.expanded import all_pairs, any_bits, assert_same, edges, expansion, reference, run

POINTS = 300  # for each range
FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float64])
ANY = None  # a range: every bit pattern

# name: the exact function, the bound in ulps, and ranges from which to draw the arguments
FUNCTIONS = {
    "exp": (mp.exp, 1.5, [(-1, 1), (-110, 90), (-750, 710)]),
    "exp2": (lambda x: 2**x, 1.5, [(-1, 1), (-152, 129), (-1080, 1025)]),
    "expm1": (mp.expm1, 2, [(-1e-5, 1e-5), (-1, 1), (-40, 90), (700, 710)]),
    "sinh": (mp.sinh, 2, [(-1e-5, 1e-5), (-2, 2), (-90, 90), (700, 711)]),
    "cosh": (mp.cosh, 2, [(-2, 2), (-90, 90), (700, 711)]),
    "tanh": (mp.tanh, 3, [(-1e-5, 1e-5), (-0.6, 0.6), (-3, 3), (-21, 21)]),
    "log": (mp.log, 1.5, [(0.99, 1.01), (0, 4), ANY]),
    "log2": (lambda x: mp.log(x, 2), 1, [(0.99, 1.01), (0, 4), ANY]),
    "log10": (mp.log10, 1, [(0.99, 1.01), (0, 4), ANY]),
    "log1p": (mp.log1p, 1.5, [(-1e-6, 1e-6), (-1, 3), ANY]),
    "arcsinh": (mp.asinh, 2, [(-1, 1), (-20, 20), ANY]),
    "arccosh": (mp.acosh, 2.5, [(1, 1.01), (1, 20), ANY]),
    "arctanh": (mp.atanh, 2, [(-1e-5, 1e-5), (-1, 1), (0.999, 1)]),
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), 1, [(-9, 9), ANY]),
    "sin": (mp.sin, 1.5, [(-7, 7), (-1e5, 1e5), (-5e9, 5e9), ANY]),
    "cos": (mp.cos, 1.5, [(-7, 7), (-1e5, 1e5), (-5e9, 5e9), ANY]),
    "tan": (mp.tan, 3, [(-7, 7), (-1e5, 1e5), ANY]),
    "arcsin": (mp.asin, 2.5, [(-1e-3, 1e-3), (-1, 1), (0.999, 1)]),
    "arccos": (mp.acos, 1.5, [(-1, 1), (0.999, 1)]),
    "arctan": (mp.atan, 2, [(-2, 2), (-50, 50), ANY]),
    "erf": (mp.erf, 3.5, [(-1e-3, 1e-3), (-1.5, 1.5), (-7, 7)]),
    "erfc": (mp.erfc, 2, [(-6, 6), (0, 1), (0, 28)]),
    "gammaln": (lambda x: mp.loggamma(x).real, 3.5, [(0, 3), (0, 12), (0, 1e6), (-1.9, 0), (-1e3, -30)]),
    "arctan2": (mp.atan2, 2.5, [(-2, 2), ANY]),
    "hypot": (mp.hypot, 1.5, [(-2, 2), ANY]),
    "power": (mp.power, 1, [(0, 3), (0, 150)]),
    "logaddexp": (lambda x, y: mp.log(mp.exp(x) + mp.exp(y)), 2, [(0, 3), (0, 900)]),
    "logaddexp2": (lambda x, y: mp.log(2**x + 2**y, 2), 2, [(0, 3), (0, 900)]),
}


def ufunc(name):
    return getattr(np, name, None) or getattr(scipy.special, name)


def draw(rng, dtype, ranges, count):
    return np.concatenate([rng.uniform(*r, count).astype(dtype) if r else any_bits(rng, dtype, count) for r in ranges])


def worst_error(name, *arguments):
    """In ulps of the exact answer, over the arguments that have a finite one."""
    found, info = run(name, *arguments), np.finfo(arguments[0].dtype)
    expected = reference(ufunc(name), *arguments)
    finite = np.isfinite(expected) & np.isfinite(np.broadcast_arrays(*arguments)).all(axis=0)
    assert_same(found[~finite], expected[~finite])
    assert np.isfinite(found[finite]).all()

    def error(answer, *point):
        exact = FUNCTIONS[name][0](*map(mp.mpf, point))
        ulp = mp.ldexp(1, max(mp.frexp(exact)[1] - 1 if exact else info.minexp, info.minexp) - int(info.nmant))
        return float(abs(answer - exact) / ulp)

    with mp.workprec(120):
        return max(map(error, *(column[finite].tolist() for column in np.broadcast_arrays(found, *arguments))))


@FLOATS
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_bound(name, dtype):
    _, bound, ranges = FUNCTIONS[name]
    rng = np.random.default_rng(0)
    assert worst_error(name, *(draw(rng, dtype, ranges, POINTS) for _ in range(ufunc(name).nin))) <= bound


@FLOATS
@pytest.mark.parametrize("name", FUNCTIONS)
def test_special_values(name, dtype):
    arguments = all_pairs(edges(dtype)) if ufunc(name).nin == 2 else [edges(dtype)]
    if name == "gammaln":  # SciPy takes the reciprocal of a subnormal, and overflows
        arguments = [arguments[0][abs(arguments[0]) != np.finfo(dtype).smallest_subnormal]]
    found, expected = run(name, *arguments), reference(ufunc(name), *arguments)
    special = ~np.isfinite(expected) | (expected == 0)
    assert_same(found[special], expected[special], *(argument[special] for argument in arguments))
    cancels = name.startswith("logaddexp") or name == "gammaln"  # in NumPy's and SciPy's own formulas too
    eps = np.finfo(dtype).eps
    np.testing.assert_allclose(found[~special], expected[~special], rtol=4 * eps, atol=eps * cancels)


@FLOATS
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_next_to_a_quarter_turn(name, dtype):
    turns = np.concatenate([np.arange(1, 200), np.random.default_rng(0).integers(1, 2 ** np.arange(8, 40).repeat(6))])
    hardest = math.ldexp(6381956970095103, 797) if dtype is np.float64 else math.ldexp(16367173, 72)
    assert worst_error(name, np.array([*(turns * (np.pi / 2)), hardest], dtype)) <= FUNCTIONS[name][1]


@FLOATS
def test_powers_across_the_whole_range(dtype):
    rng = np.random.default_rng(0)
    base = draw(rng, dtype, [(0.7, 1.42), (0.999, 1.001)], POINTS)
    assert (
        worst_error(
            "power", base, (rng.uniform(-1, 1, len(base)) * np.log(np.finfo(dtype).max) / np.log(base)).astype(dtype)
        )
        <= 1
    )


@FLOATS
@pytest.mark.parametrize("exponent", [-1, 0, 1, 2, 3, 4, 5, -1.5])
def test_constant_exponents(dtype, exponent):
    base = np.concatenate([edges(dtype), draw(np.random.default_rng(0), dtype, [(-9, 9)], POINTS)])
    np.testing.assert_array_max_ulp(run("power", base, dtype(exponent)), reference(np.power, base, dtype(exponent)), 2)


@FLOATS
def test_whole_answers_are_exact(dtype):
    k = np.arange(11, dtype=dtype)
    tens, twos = np.array([10**n for n in range(11)], dtype), np.array([2**n for n in range(11)], dtype)
    assert_same(run("log10", tens), k)
    assert_same(run("log2", twos), k)
    assert_same(run("exp2", k), twos)
    n = np.arange(-200, 200).astype(dtype)
    assert_same(run("cbrt", n * n * n), n)
    assert_same(run("hypot", 3 * n, 4 * n), 5 * abs(n))
    base, exponent = all_pairs(np.arange(-15, 16), np.arange(7))
    assert_same(run("power", base.astype(dtype), exponent.astype(dtype)), (base**exponent).astype(dtype))


@FLOATS
@pytest.mark.parametrize("name", ["tanh", "erf"])
def test_sigmoids_are_odd_and_end_at_one(name, dtype):
    x = np.linspace(0, 25, 20_000, dtype=dtype)
    y = run(name, x)
    assert_same(run(name, -x), -y)
    assert y.max() == y[-1] == 1


@pytest.mark.parametrize("name, limit", [("exp", 18), ("erf", 15), ("tanh", 15)])
def test_the_hot_functions_stay_short(name, limit):
    """A comparison and its select are one instruction; a bitcast is none."""
    op, _ = expansion(name, [np.zeros(2, np.float32)])
    assert sum(inner.primitive.name not in ("load", "less", "bitcast") for inner in op.body.walk()) <= limit
