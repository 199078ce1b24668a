"""Steps of training on large tables, and what may be done with the gradient of a small one."""

import numpy as np

import msc
from msc import nn
from msc.sparse import MapTensor, RowTensor

ROWS, WIDTH = 20_000, 8


class Scorer(nn.Cell):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(ROWS, WIDTH, padding_idx=0), nn.Dense(WIDTH, 1)
        self.users = MapTensor(np.int64, np.float32, WIDTH, default_value=0.5, capacity=ROWS)

    def construct(self, ids, users):
        return np.square(self.head((self.words(ids).sum(1) - self.words(ids[:, 0] + 1)) * self.users[users]) - 1).sum()


net = Scorer()
optimizer = nn.Adam(net.trainable_params(), 0.01, use_lazy=True)


@msc.export("i64[n, t], i64[n]")
def step(ids, users):
    loss, gradients = msc.value_and_grad(net, None, optimizer.parameters)(ids, users)
    optimizer(nn.clip_by_global_norm(gradients, 1.0))
    return loss


small = nn.Embedding(5, 2, dtype=np.float64)
table = small.embedding_table


def gradient_of(function):
    return msc.grad(function, None, table)()


def listed(ids):
    gradient = gradient_of(lambda: (small(ids) * np.array([1.0, 2.0])).sum() + table[3].sum())
    return isinstance(gradient, RowTensor), gradient.indices, gradient.values


def tied(ids):
    return gradient_of(lambda: (small(ids) @ table.T).sum())


def looped(ids):
    def total():
        so_far = 0.0
        for at in range(len(ids)):
            so_far += at * small(ids[at : at + 1]).sum()
        return so_far

    return gradient_of(total)


def per_example(ids):
    return msc.vmap(lambda one: gradient_of(lambda: small(one).sum()))(ids[:, None])


def as_array(gradient):
    target = np.ones((5, 2))
    view = target[:]
    view -= 0.5 * gradient
    seen = (
        np.sum(gradient * gradient),
        np.linalg.norm(gradient),
        gradient.flatten(),
        gradient[1] + 0,
        (gradient**2).sum(),
    )
    gradient *= 2
    gradient[0] = 7
    gradient += target
    return (*seen, target, np.abs(gradient).max(), np.float64(2) * gradient, gradient != 0, gradient)


def like_an_array(ids):
    return as_array(gradient_of(lambda: small(ids).sum()))
