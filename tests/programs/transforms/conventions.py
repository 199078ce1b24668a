"""What each transform takes and gives, against closed forms."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import msc


@dataclass
class Layer:
    w: np.ndarray
    b: float
    name: str = "dense"


class Pair(NamedTuple):
    left: float
    right: np.ndarray


def nests(x, s):
    def f(tree):
        layer, pair = tree["layer"], tree["rest"][0]
        return (layer.w**2).sum() * layer.b + pair.left * pair.right[0] + tree["rest"][1]

    g = msc.grad(f)({"layer": Layer(x, s), "rest": [Pair(s, x), 2.0], "none": None})
    return list(g), g["layer"].w, g["layer"].b, g["rest"][0].left, g["rest"][0].right, g["rest"][1], g["none"]


def nests_expected(x, s):
    return ["layer", "rest", "none"], 2 * x * s, float(x @ x), float(x[0]), np.eye(len(x))[0] * s, 1.0, None


def list_of_any_length(ws):
    return msc.grad(lambda items: sum((w * w).sum() * (k + 1) for k, w in enumerate(items)))(ws)


def list_of_any_length_expected(ws):
    return [2 * w * (k + 1) for k, w in enumerate(ws)]


def list_as_result(s, n):
    return msc.jvp(lambda t: [t**k for k in range(1, n)], (s,), (1,))[1]


def list_as_result_expected(s, n):
    return [k * s ** (k - 1) for k in range(1, n)]


def arguments_and_aux(x, s):
    def f(a, n, b, *, power):
        a *= 2
        return (a**power).sum() * b * n, {"n": n, "first": a[0]}

    return msc.value_and_grad(f, (0, -1), has_aux=True)(x, 3, s, power=2), x


def arguments_and_aux_expected(x, s):
    return ((12 * (x @ x) * s, {"n": 3, "first": 2 * x[0]}), (24 * x * s, float(12 * (x @ x)))), x


def single_precision(x):
    return msc.grad(lambda v: np.tanh(v * 2.0).sum() + v.astype(np.float64)[0])(x)


def single_precision_expected(x):
    return 2 / np.cosh(2 * x) ** 2 + (np.arange(len(x)) == 0)


def complex_argument(z):
    pullback = msc.vjp(lambda v: v * v, z)[1]
    return msc.grad(lambda v: (np.abs(v) ** 2).sum())(z), pullback(z * 1j)[0], msc.jvp(np.conj, (z,), (z,))[1]


def complex_argument_expected(z):
    return 2 * z.conj(), 2j * z * z, z.conj()


def pullback_used_twice(x):
    gain = x.copy()

    def f(v):
        print("once")
        return np.cumsum(v * gain)

    y, pullback = msc.vjp(f, x)
    gain[:] = 0
    return y, pullback(x), [pullback(x * k)[0][0] for k in range(len(x))]


def pullback_used_twice_expected(x):
    print("once")
    return np.cumsum(x * x), (x * np.cumsum(x[::-1])[::-1],), [x[0] * x.sum() * k for k in range(len(x))]


def pullbacks_in_a_list(x, n):
    pullbacks, y = [], x
    for _ in range(n):
        y, pullback = msc.vjp(lambda v: np.sin(v) * x, y)
        pullbacks.append(pullback)
    cotangent = np.ones_like(x)
    while pullbacks:
        (cotangent,) = pullbacks.pop()(cotangent)
    return cotangent


def pullbacks_in_a_list_expected(x, n):
    y, slope = x, np.ones_like(x)
    for _ in range(n):
        y, slope = np.sin(y) * x, slope * np.cos(y) * x
    return slope


def jacobians(x, s):
    def f(v, t):
        return {"square": np.outer(v, v) * t, "total": v.sum() * t}

    return msc.jacfwd(f, (0, 1))(x, s), msc.jacrev(f, (0, 1))(x, s), msc.jacrev(math.sin)(s)


def jacobians_expected(x, s):
    unit = np.eye(len(x))
    square = (unit[:, None] * x[:, None] + unit * x[:, None, None]) * s
    both = {"square": (square, np.outer(x, x)), "total": (np.full(len(x), s), x.sum())}
    return both, both, np.cos(s)


def missing_rows(data, w):
    is_known = ~np.isnan(data[:, :1])
    by_product = msc.grad(lambda m: np.where(is_known, np.tanh(data @ m), 0.0).sum())(np.outer(w, w))
    return by_product, msc.grad(lambda v: np.where(is_known[:, 0], data @ v, 0.0).sum())(w)


def missing_rows_expected(data, w):
    known = data[~np.isnan(data[:, 0])]
    return known.T @ np.cosh(known @ np.outer(w, w)) ** -2, known.sum(0)


def stopped(s):
    def f(t):
        return t * msc.stop_gradient({"t": t})["t"] ** 2

    return msc.grad(f)(s), msc.grad(msc.grad(f))(s)


def stopped_expected(s):
    return s * s, 0.0


def curvature_at_a_minimum(x):
    return msc.hessian(lambda v: ((v - x) ** 2).sum() + np.sin((v - x) ** 2)[0])(x)


def curvature_at_a_minimum_expected(x):
    return np.diag(2.0 + 2 * (np.arange(len(x)) == 0))


def fourth_derivative(s):
    return msc.grad(msc.grad(msc.grad(msc.grad(lambda t: math.exp(2 * t) * t))))(s)


def fourth_derivative_expected(s):
    return math.exp(2 * s) * (16 * s + 32)


def third_derivative_through_a_list(s, n):
    def f(t):
        powers = [t]
        for _ in range(n):
            powers.append(powers[-1] * t)
        return powers[n]

    return msc.grad(lambda u: msc.jvp(msc.grad(f), (u,), (1.0,))[1])(s)


def third_derivative_through_a_list_expected(s, n):
    return math.perm(n + 1, 3) * s ** (n - 2)


def series_of_powers(s, p):
    def f(t):
        y = 1.0
        for _ in range(int(p)):
            y *= t
        return y + t**p + t**5 + math.log(1 + t) / 4

    return msc.jet(f, (s,), ([1, 0, 0, 0, 0, 0],))[1]


def series_of_powers_expected(s, p):
    def power(n, k):
        return math.perm(n, k) * s ** (n - k) if k <= n else 0.0

    logarithm = [(-1) ** k * math.factorial(k) / (1 + s) ** (k + 1) / 4 for k in range(6)]
    return [2 * power(int(p), k) + power(5, k) + logarithm[k - 1] for k in range(1, 7)]


def axes(a):
    def f(pair, scale, *, shift):
        return {"dot": pair["u"] @ pair["v"] + shift, "both": (pair["u"] * scale, scale)}

    batched = msc.vmap(f, ({"u": -1, "v": None}, None), {"dot": 0, "both": (1, None)})
    return batched({"u": a, "v": a[:, 0]}, 2.0, shift=a[0])


def axes_expected(a):
    return {"dot": a[:, 0] @ a + a[0], "both": (a * 2, np.float64(2))}


def nested_batches(a, b):
    return msc.vmap(msc.vmap(lambda u, v: np.sqrt(((u - v) ** 2).sum()), (None, 0)), (0, None))(a, b)


def nested_batches_expected(a, b):
    return np.sqrt(((a[:, None] - b) ** 2).sum(-1))


def _fibonacci(n):
    return n if n < 2 else _fibonacci(n - 1) + _fibonacci(n - 2)


def batched_recursion(ns):
    return msc.vmap(lambda n: _fibonacci(int(n)))(ns)


def batched_recursion_expected(ns):
    return np.array([_fibonacci(int(n)) for n in ns], np.int64)


def _settle(v):
    steps = 0
    while np.abs(v).max() > 1:
        v, steps = v / 2, steps + 1
    return v, steps


def batched_while(a):
    return msc.vmap(_settle)(a)


def batched_while_expected(a):
    return tuple(np.array(column) for column in zip(*map(_settle, a)))


def shapes_from_data(a):
    return msc.vmap(lambda row: row[row > 1.5])(a)


def shapes_from_data_expected(a):
    return np.stack([row[row > 1.5] for row in a])


def batch_sizes(a, b):
    return msc.vmap(np.multiply)(a, b)


def batch_sizes_expected(a, b):
    return np.array([u * v for u, v in zip(a, b, strict=True)]).reshape(a.shape)


def tangent_shapes(x, v):
    return msc.jvp(np.negative, (x,), (v,))[1]


def tangent_shapes_expected(x, v):
    return -v.reshape(x.shape)


W, B, UNUSED = msc.Parameter(np.arange(3.0), "w"), msc.Parameter(np.ones(1), "b"), msc.Parameter(np.ones(2), "unused")


def parameters(x):
    def f(v):
        return (W @ v + B[0]) ** 2

    return msc.grad(f, None, (W, B, UNUSED))(x), msc.grad(f, 0, W)(x)


def parameters_expected(x):
    y = 2 * (W @ x + 1)
    return (y * x, np.array([y]), np.zeros(2)), (y * np.asarray(W), y * x)


V, A = np.array([0.5, 2.0, -1.5]), np.arange(6.0).reshape(2, 3)


def of_either_rank(x, whole):
    x = x if whole else x[0]
    return msc.grad(lambda y: (y * y).sum())(x), msc.jvp(np.square, (x,), (x,))[1], msc.vmap(np.negative)(x)


def of_either_rank_expected(x, whole):
    x = x if whole else x[0]
    return 2 * x, 2 * x * x, -x


CASES = [
    *[(of_either_rank, A, whole) for whole in (False, True)],
    (nests, V, 1.5),
    (list_of_any_length, [V, V[:1].copy(), V * 2]),
    (list_as_result, 1.5, 4),
    (arguments_and_aux, V, 0.5),
    (single_precision, V.astype(np.float32) / 4),
    (complex_argument, V + 1j * V[::-1]),
    (pullback_used_twice, V),
    (pullbacks_in_a_list, V, 3),
    (jacobians, V, 0.7),
    (missing_rows, np.vstack((A / 9, V * np.nan)), V),
    (stopped, 3.0),
    (curvature_at_a_minimum, V),
    (fourth_derivative, 0.3),
    (third_derivative_through_a_list, 1.5, 4),
    (series_of_powers, 0.0, 4.0),
    (series_of_powers, 0.7, 4.0),
    (axes, A),
    (nested_batches, A, A[::-1] * 2),
    (batched_recursion, np.array([5, 0, 9])),
    (batched_recursion, np.zeros(0, np.int64)),
    (batched_while, A),
    (shapes_from_data, A + 2),
    (shapes_from_data, A),
    (batch_sizes, A, A),
    (batch_sizes, A[:0], A[:0]),
    (batch_sizes, A, A[:1]),
    (tangent_shapes, V, V),
    (tangent_shapes, V, V[:1]),
]
