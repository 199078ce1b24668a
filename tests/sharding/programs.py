"""Programs to split. Each is a function, its signature, a strategy, and the collectives that it should then need."""

from dataclasses import dataclass, field

import numpy as np

import msc

rng = np.random.default_rng(0)
UP, DOWN, QKV = rng.normal(size=(16, 64)), rng.normal(size=(64, 16)), rng.normal(size=(16, 3, 4, 4))
ROWS, COLUMNS = (2, 1), (1, 2)


@dataclass(frozen=True)
class Case:
    """`make(shard)` gives the function. Each of `sizes` has a value for every named size of the signature."""

    make: object
    signature: str
    collectives: dict = field(default_factory=dict)
    ranks: int = 2
    warnings: int = 0
    sizes: tuple = (7, 8, 1)


CASES = {}


def case(signature, ranks=2, warnings=0, sizes=(7, 8, 1), **collectives):
    def add(make):
        CASES[make.__name__] = Case(make, signature, collectives, ranks, warnings, sizes)

    return add


def mlp(x, up, down):
    return np.tanh(x @ up) @ down


def loss(up, down, x):
    return np.mean((mlp(x, up, down) - x) ** 2)


def relax(u):
    u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])


@case("f64[n, 5], f64[5]", all_gather=1, sizes=(7, 8, 1, 0))
def elementwise(shard):
    return shard(lambda x, b: np.exp(x) * b + 1, (ROWS, None))


@case("f64[n, 5]", ranks=4, all_reduce=1, sizes=(7, 8, 2, 0))
def total(shard):
    return shard(lambda x: np.sum(x * x), ((4, 1),))


@case("f64[n, 6]", all_reduce=3)
def column_statistics(shard):
    return shard(lambda x: (x.max(axis=0), np.sqrt(((x - x.mean(axis=0)) ** 2).sum(axis=0))), (ROWS,))


@case("f64[n, 16]", all_reduce=1)
def tensor_parallel(shard):
    return lambda x: shard(mlp, (None, COLUMNS, ROWS))(x, UP, DOWN)


@case("f64[n, 16]", ranks=4, all_reduce=1, all_gather=1)
def data_and_tensor_parallel(shard):
    return lambda x: shard(mlp, (ROWS, COLUMNS, ROWS))(x, UP, DOWN)


@case("f64[n, 16], f64[16, n], f64[n, 16]", ranks=3, all_reduce=1)
def uneven_weights(shard):
    return shard(mlp, (None, (1, 3), (3, 1)))


@case("f64[n, 16], f64[16, 8], f64[8, 16]", reduce_scatter=1, all_gather=1)
def scattered_total(shard):
    return shard(mlp, (None, COLUMNS, ROWS), out_strategy=(COLUMNS,))


@case("f64[n, 6]", all_to_all=1, all_gather=1)
def resharded(shard):
    rows, columns = (
        shard(lambda x: x / x.sum(axis=1, keepdims=True), (ROWS,)),
        shard(lambda x: x - x.max(0), (COLUMNS,)),
    )
    return lambda x: columns(rows(x))


@case("f64[16, 8], f64[8, 16], f64[n, 16]", all_reduce=3)
def gradient_outside(shard):
    return msc.value_and_grad(shard(loss, (None, None, ROWS)), (0, 1))


@case("f64[16, 8], f64[8, 16], f64[n, 16]", all_reduce=3)
def gradient_inside(shard):
    return shard(msc.value_and_grad(loss, (0, 1)), (None, None, ROWS))


@case("f64[16, 8], f64[8, 16], f64[n, 16]", all_reduce=1, all_gather=2)
def tensor_parallel_gradient(shard):
    return msc.grad(shard(loss, (COLUMNS, ROWS, None)), (0, 1))


@case("f64[n, 16], f64[n, 16]", all_reduce=2)
def forward_mode(shard):
    return lambda x, v: msc.jvp(lambda x: shard(loss, (None, None, ROWS))(UP, DOWN, x), (x,), (v,))


@case("f64[3, n, 4]", all_reduce=1)
def batched_outside(shard):
    return msc.vmap(shard(lambda x: np.sin(x).sum(axis=0), (ROWS,)))


@case("f64[n, 4]", all_gather=1)
def batched_inside(shard):
    return shard(msc.vmap(msc.grad(lambda row: np.sum(np.sin(row) ** 2))), (ROWS,))


@case("f64[n, 16]", all_reduce=1)
def attention(shard):
    def heads(x, qkv, out):
        q, k, v = (a.reshape(len(x), 4, 4).transpose(1, 0, 2) for a in np.split(x @ qkv.reshape(16, 48), 3, axis=1))
        weights = np.exp(q @ k.transpose(0, 2, 1) / 100)
        return (weights / weights.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(x.shape) @ out

    return lambda x: shard(heads, (None, (1, 1, 2, 1), ROWS))(x, QKV, DOWN[:16].copy())


@case("f64[n, m]", ranks=4, halo_exchange=1, all_gather=1, sizes=(13, 8, 3, 1))
def stencil(shard):
    def run(u):
        u = u.copy()
        for _ in range(len(u)):
            relax(u)
        return u

    return shard(run, ((4, 1),))


@case("f64[n, m]", ranks=4, halo_exchange=1, all_gather=1, sizes=(13, 8, 3))
def stencil_on_tiles(shard):
    def run(u):
        u = u.copy()
        for _ in range(len(u)):
            relax(u)
        return u

    return shard(run, ((2, 2),))


@case("f64[n, 4]", halo_exchange=1, all_gather=2, warnings=1, sizes=(9, 4))
def edges_and_elements(shard):
    def run(u):
        u = u * 2
        u[len(u) // 2, 1] = 5.0
        u[0] = u[-1]
        u[1, 2] += 1
        return u

    return shard(run, (ROWS,))


@case("f64[n, 4]", all_reduce=1, all_gather=1)
def until_small(shard):
    def run(x):
        x = x + 1
        while np.abs(x).max() > 0.1:
            x = x * x / (1 + x * x)
        return x

    return shard(run, (ROWS,))


@case("f64[n, 4]", all_reduce=1, all_gather=1)
def branching(shard):
    return shard(lambda x: np.cos(x) if np.sum(x) > 0 else x * 3, (ROWS,))


@case("f64[n, 4]", all_gather=1, warnings=1)
def across_the_split(shard):
    return shard(lambda x: np.cumsum(np.exp(x), axis=0), (ROWS,))


@case("f64[n, 4]", all_gather=1, warnings=1)
def written_argument(shard):
    def run(x):
        x[:] = np.exp(x) @ UP[:4, :4]
        print(len(x))

    return shard(run, (ROWS,))


@case("f64[n, 4]", all_reduce=1)
def raising(shard):
    def run(x):
        if np.sum(x * x) > 10:
            raise ValueError("too large")

    return shard(run, (ROWS,))


@case("i64[n]", all_reduce=1)
def split_table(shard):
    return lambda ids: shard(lambda table: table[ids * 20] * 2, (ROWS,))(DOWN)


@case("f64[n, 4], i64[n]", all_reduce=2, all_gather=1)
def picked_scores(shard):
    return msc.value_and_grad(shard(lambda z, y: np.sum(np.sin(z)[np.arange(len(y)), y]), (ROWS, (2,))))


@case("f64[n, 4]", all_reduce=2, all_gather=1)
def own_parts(shard):
    return shard(lambda x: x - x.sum(axis=0) / len(x), (ROWS,), ROWS, local=True)


@case("f64[n, m]", halo_exchange=3, all_gather=1)
def periodic(shard):
    def run(u):
        for _ in range(len(u) - 1):
            u = (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) - u) / 2
        return u

    return shard(run, (ROWS,))


@case("f64[n, m]", halo_exchange=1, all_gather=1)
def shard_in_a_loop(shard):
    def step(u):
        padded = np.pad(u, 1)
        return padded[2:, 1:-1] + padded[:-2, 1:-1] - u

    def run(u):
        for _ in range(len(u) - 1):
            u = shard(step, (ROWS,))(u)
        return u

    return run


@case("f64[n, 4]", all_reduce=1)
def minibatches(shard):
    def run(x):
        w = np.ones(4)
        for start in range(0, len(x), 3):
            w -= shard(msc.grad(lambda w, x: np.mean(np.tanh(x @ w))), (None, ROWS))(w, x[start : start + 3])
        return w

    return run


@case("f64[n, m]", all_gather=1)
def explicit_loops(shard):
    def run(u):
        v = np.zeros_like(u)
        for i in range(1, len(u) - 1):
            for j in range(u.shape[1]):
                v[i, j] = u[i - 1, j] + u[i + 1, j]
        return v

    return shard(run, (ROWS,))


@case("f64[n, 4]", all_reduce=1)
def one_row(shard):
    def run(x):
        x = x.copy()
        x[1:] += 1
        return x[0].sum()

    return shard(run, (ROWS,))


@case("f64[n], f64[k]", all_gather=1)
def sizes_that_may_broadcast(shard):
    return shard(lambda a, b: a * b + 1, ((2,), (2,)))


@case("f64[n]", warnings=1)
def element_by_element(shard):
    return shard(lambda x: [v * 2 for v in x if v > 0], ((2,),))


@case("f64[n]", ranks=1, warnings=1)
def nothing_to_split(shard):
    return shard(lambda x: x, ((2,),))


@case("f64[n, m]", halo_exchange=1, all_gather=1)
def argument_updated_in_a_loop(shard):
    def run(u):
        u[0] = 1
        for _ in range(len(u)):
            relax(u)
        u[-1] += u[1 % len(u)]
        return u

    return shard(run, (ROWS,))


@case("f64[n, 4], i64[n]", all_reduce=2)  # one checks the labels
def softmax_gradient_by_hand(shard):
    def run(x, y):
        p = np.exp(x @ UP[:4, :4])
        p[np.arange(len(y)), y] -= 1
        return x.T @ p

    return shard(run, (ROWS, (2,)))
