"""`default_rng` gives NumPy's own streams."""

import numpy as np

shared = np.random.default_rng(5)


def uniform_bits(seed, n):
    rng = np.random.default_rng(seed)
    return (
        rng.random(),
        rng.random((n, 2), np.float32),
        rng.integers(-3, n, n),
        rng.integers(2**40),
        rng.uniform(1, 3, n),
    )


def normals(seed, n):
    rng = np.random.default_rng(seed)
    return rng.normal(1.0, 2.0, n), rng.standard_normal(9, np.float32)


def samples(seed, x, p):
    rng = np.random.default_rng(seed)
    rng.shuffle(x)
    return rng.choice(x, 3), rng.choice(len(x), 4, replace=False), rng.choice(x, p=p), rng.choice(x, 3, False, p)


def keeps_its_state(n):
    return shared.random(n)


def narrow_integers(seed, n):
    rng = np.random.default_rng(seed)
    return rng.integers(0, 256, n, np.uint8), rng.integers(-3, 100, n, np.int8), rng.integers(40000, size=n, dtype="u2")


def into_buffer(seed, n):
    out = np.empty((n, 2))
    np.random.default_rng(seed).random(out=out)
    return out


def continuous(seed, n):
    rng = np.random.default_rng(seed)
    simple = rng.exponential(2.0, n), rng.lognormal(size=n), rng.laplace(1, 2, n), rng.gumbel(), rng.logistic([0, 1])
    return simple, rng.gamma([0.3, 1, 4.5], 2, (n, 3)), rng.beta([0.5, 2], 0.7, (n, 2))


def discrete(seed, n):
    rng = np.random.default_rng(seed)
    return rng.poisson([0, 3, 50], (n, 3)), rng.binomial([1, 20, 40], [0.5, 0.9, 1], (n, 3))


def legacy(seed, x):
    rng, items = np.random.RandomState(seed), x.tolist()
    rng.shuffle(items)
    floats = rng.rand(), rng.randn(3), rng.normal(x, 2), rng.uniform(-1, 1, (2, 1)), rng.exponential()
    whole = rng.randint(7), rng.randint(-3, 2**40, 3), rng.randint(1), rng.permutation(len(x))
    return items, floats, whole, rng.choice(x, 2, False), rng.choice(len(x), 3, p=x / x.sum()), rng.choice(x)


CASES = [
    *[(legacy, seed, np.arange(5.0)) for seed in (0, 2**32 - 1, -1)],
    *[(uniform_bits, seed, 5) for seed in (0, 2**40 + 3, -1)],
    (normals, 1, 400),
    (samples, 2, np.arange(5.0), np.array([0.5, 0.25, 0.0, 0.125, 0.125])),
    (samples, 2, np.arange(5.0), np.ones(5)),
    (keeps_its_state, 2),
    (keeps_its_state, 3),
]
EXACT = [uniform_bits]
CASES += [(function, 5, 12) for function in (narrow_integers, into_buffer, continuous, discrete)]
