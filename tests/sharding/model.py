"""A model with parameters that are split, and with each way for ranks to fail or to reach their host."""

import os

import numpy as np

import msc
from msc import nn

RANKS = int(os.environ["RANKS"])
ROWS = (RANKS, 1)
rng = np.random.default_rng(0)


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.up = msc.Parameter(rng.normal(size=(8, 90)) / 3)
        self.down = msc.Parameter(rng.normal(size=(90, 8)) / 9)

    def construct(self, x):
        return np.mean((np.tanh(x @ self.up) @ self.down - x) ** 2)


net = Net()
optimizer = nn.SGD(net.trainable_params(), learning_rate=0.1, momentum=0.9)
split_net = msc.shard(net, (None,), parameter_plan={"up": (1, RANKS), "down": ROWS})
frozen = nn.SequentialCell(nn.Embedding(41, 16), nn.Dense(16, 64), nn.ReLU(), nn.Dense(64, 16))


@msc.export("f64[n, 8]")
def step(x):
    loss, gradients = msc.value_and_grad(split_net, None, optimizer.parameters)(x)
    optimizer(gradients)
    return loss


@msc.export("i64[n]")
def look_up(ids):
    return msc.shard(frozen, (None,), parameter_plan={"0.embedding_table": ROWS, "1.weight": ROWS})(ids)


@msc.callback("f64[2]")
def ask(total):
    return np.array([total, 0.0])


@msc.export("f64[n, 3]")
def talk(x):
    total = msc.shard(np.sum, (ROWS,))(x)
    print("total", total)
    return ask(total)


@msc.export("f64[n, 3]")
def pullback(x):
    return msc.vjp(msc.shard(lambda x: np.exp(x).sum(axis=0), (ROWS,)), x)


@msc.export("f64[n, 3], int")
def centred(part, way):
    if way == 1:
        raise KeyError("told to")
    if way == 2:
        return part
    return msc.shard(lambda x: x - x.mean(axis=0), (ROWS,), ROWS, local=True)(part)
