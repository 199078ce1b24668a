"""A step of Adam on a three-layer classifier of MNIST's size."""

import numpy as np

import msc
from msc import nn

net = nn.SequentialCell(nn.Dense(784, 512), nn.ReLU(), nn.Dense(512, 256), nn.ReLU(), nn.Dense(256, 10))
step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.CrossEntropyLoss()), nn.Adam(net.trainable_params(), 1e-3))
step.set_train()


@msc.export("f32[n, 784], i64[n]")
def mlp(x, labels):
    return step(x, labels)


def inputs(rng):
    return rng.standard_normal((128, 784), np.float32), rng.integers(0, 10, 128)
