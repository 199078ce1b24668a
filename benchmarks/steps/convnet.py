"""A step of SGD with momentum on three blocks of convolution, BatchNorm and pooling, for images of CIFAR's size."""

import numpy as np

import msc
from msc import nn


def block(channels, filters):
    return nn.Conv2d(channels, filters, 3), nn.BatchNorm2d(filters), nn.ReLU(), nn.MaxPool2d(2, 2)


net = nn.SequentialCell(*block(3, 32), *block(32, 64), *block(64, 64), nn.Flatten(), nn.Dense(64 * 4 * 4, 10))
step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.CrossEntropyLoss()), nn.SGD(net.trainable_params(), 1e-3, 0.9))
step.set_train()


@msc.export("f32[n, 3, 32, 32], i64[n]")
def convnet(images, labels):
    return step(images, labels)


def inputs(rng):
    return rng.standard_normal((32, 3, 32, 32), np.float32), rng.integers(0, 10, 32)
