"""Data-parallel training: each rank takes its part of every batch, and the ranks add up their gradients.

RANKS=2 msc build samples/data_parallel.py
python samples/data_parallel.py dist/data_parallel                  # the ranks are threads
mpiexec -n 2 python samples/data_parallel.py dist/data_parallel     # the ranks are processes
"""

import os
import sys

import numpy as np

import msc
from msc import nn

RANKS = int(os.environ.get("RANKS", 2))
FEATURES, HIDDEN, CLASSES = 128, 256, 10

net = nn.SequentialCell(
    nn.Dense(FEATURES, HIDDEN), nn.ReLU(), nn.Dense(HIDDEN, HIDDEN), nn.ReLU(), nn.Dense(HIDDEN, CLASSES)
)
criterion = nn.CrossEntropyLoss()
optimizer = nn.SGD(net.trainable_params(), learning_rate=0.1, momentum=0.9)
loss_of = msc.shard(lambda x, y: criterion(net(x), y), in_strategy=((RANKS, 1), (RANKS,)))
loss_and_gradients = msc.value_and_grad(loss_of, None, optimizer.parameters)


@msc.export("f32[batch, 128], i64[batch], int")
def train(x, y, steps):
    """Takes so many steps on one batch, and returns the loss before each."""
    losses = np.zeros(steps, np.float32)
    for step in range(steps):
        losses[step], gradients = loss_and_gradients(x, y)
        optimizer(gradients)
    return losses


def examples(count):
    """Random points, each labelled by the nearest of some random directions."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((count, FEATURES), np.float32)
    return x, (x @ rng.standard_normal((FEATURES, CLASSES))).argmax(axis=1)


if __name__ == "__main__":
    print(msc.load(sys.argv[1]).train(*examples(4096), 50)[::7])
