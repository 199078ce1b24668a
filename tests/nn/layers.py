"""A model with one small use of each layer and loss. `make_reference.py` has PyTorch's spelling of each.

`NAME(x)` gives the layer's results as one vector. `NAME_gradients(x)` gives the gradients of a weighted sum of that,
for `x` and for each trainable parameter.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import msc
from msc import nn

F64 = {"dtype": np.float64}
LABELS = np.array([2, 0, -100, 1])
CLASS_WEIGHTS = np.array([0.5, 1.0, 2.0])
TARGETS = np.array([[0.1, 0.6, 0.3], [1.0, 0.0, 0.0], [0.2, 0.2, 0.6], [0.0, 0.5, 0.5]])
IDS = np.array([[3, 0, 3], [1, 4, 2]])
PADDING = np.array([[False, False, True], [False, False, False]])
CAUSAL = np.triu(np.ones((3, 3), bool), 1)
LENGTHS = np.array([3, 1])


def noise(name, shape):
    return np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape)


def joined(*arrays):
    return np.concatenate([np.ravel(array) for array in arrays])


@dataclass(frozen=True)
class Use:
    cell: nn.Cell
    shape: tuple[int, ...]
    call: Callable = lambda cell, x: cell(x)


def with_targets(cell, x):
    return cell(x, TARGETS)


def with_labels(cell, x):
    return cell(x, LABELS)


def with_statistics(cell, x):
    return joined(cell(x), cell.moving_mean, cell.moving_variance)


def with_states(cell, x, *rest):
    output, (h, c) = cell(x, *rest)
    return joined(output, h, c)


USES = {
    "dense": Use(nn.Dense(3, 2, activation="tanh", **F64), (2, 2, 3)),
    "embedding": Use(nn.Embedding(5, 2, padding_idx=1, **F64), (2,), lambda cell, x: cell(IDS) * x),
    "conv1d": Use(nn.Conv1d(2, 3, 3, stride=2, has_bias=True, **F64), (2, 2, 6)),
    "conv2d": Use(nn.Conv2d(2, 2, (3, 2), **F64), (1, 2, 4, 3)),
    "conv2d_grouped": Use(nn.Conv2d(4, 2, 2, (2, 1), "pad", (1, 0, 2, 1), (1, 2), 2, True, **F64), (1, 4, 4, 2)),
    "max_pool1d": Use(nn.MaxPool1d(2, 2), (1, 2, 5)),
    "max_pool2d": Use(nn.MaxPool2d(3, 2, "pad", 1), (1, 1, 5, 4)),
    "avg_pool1d": Use(nn.AvgPool1d(3, 1, "same"), (1, 2, 4)),
    "avg_pool2d": Use(nn.AvgPool2d(2, 2, "pad", 1), (1, 1, 4, 3)),
    "batch_norm1d": Use(nn.BatchNorm1d(2, **F64), (3, 2), with_statistics),
    "batch_norm2d": Use(nn.BatchNorm2d(2, **F64).set_train(), (2, 2, 2, 2)),
    "layer_norm": Use(nn.LayerNorm((2, 3), **F64), (2, 2, 3)),
    "rms_norm": Use(nn.RMSNorm(3, **F64), (2, 3)),
    "attention": Use(nn.MultiheadAttention(4, 2, **F64), (3, 2, 4), lambda c, x: joined(*c(x[:2], x, x * 2))),
    "attention_masked": Use(
        nn.MultiheadAttention(4, 2, batch_first=True, **F64),
        (2, 3, 4),
        lambda cell, x: cell(x, x, x, PADDING, False, CAUSAL)[0],
    ),
    "lstm": Use(
        nn.LSTM(2, 2, batch_first=True, **F64),
        (2, 3, 2),
        lambda c, x: with_states(c, x, (x[None, :, 0], x[None, :, 1])),
    ),
    "lstm_deep": Use(
        nn.LSTM(2, 1, 2, bidirectional=True, **F64), (3, 2, 2), lambda c, x: with_states(c, x, None, LENGTHS)
    ),
    "gru": Use(nn.GRU(2, 2, **F64), (3, 2, 2), lambda cell, x: joined(*cell(x))),
    "relu": Use(nn.ReLU(), (6,), lambda cell, x: cell(x - x[0])),
    "relu6": Use(nn.ReLU6(), (9,), lambda cell, x: cell(x * 9)),
    "leaky_relu": Use(nn.LeakyReLU(0.1), (6,)),
    "elu": Use(nn.ELU(0.7), (6,)),
    "gelu": Use(nn.GELU(approximate=False), (6,)),
    "gelu_tanh": Use(nn.GELU(), (6,)),
    "sigmoid": Use(nn.Sigmoid(), (6,), lambda cell, x: joined(cell(x - x[0]), cell(x * 1e4))),
    "silu": Use(nn.SiLU(), (6,)),
    "softplus": Use(nn.Softplus(), (6,), lambda cell, x: joined(cell(x - x[0]), cell(x * 1e4))),
    "softmax": Use(nn.Softmax(0), (3, 2)),
    "log_softmax": Use(nn.LogSoftmax(), (2, 3)),
    "mse": Use(nn.MSELoss(), (4, 3), with_targets),
    "l1": Use(nn.L1Loss("sum"), (4, 3), with_targets),
    "huber": Use(nn.HuberLoss(delta=0.7), (4, 3), with_targets),
    "smooth_l1": Use(nn.SmoothL1Loss(0.5), (4, 3), with_targets),
    "bce": Use(nn.BCELoss(CLASS_WEIGHTS), (4, 3), lambda cell, x: cell(1 / (1 + x * x), TARGETS)),
    "bce_logits": Use(nn.BCEWithLogitsLoss(pos_weight=CLASS_WEIGHTS), (4, 3), with_targets),
    "nll": Use(nn.NLLLoss(reduction="none"), (4, 3), with_labels),
    "cross_entropy": Use(nn.CrossEntropyLoss(), (4, 3), with_labels),
    "cross_entropy_smoothed": Use(nn.CrossEntropyLoss(CLASS_WEIGHTS, label_smoothing=0.2), (4, 3), with_labels),
    "cross_entropy_soft": Use(nn.CrossEntropyLoss(CLASS_WEIGHTS, label_smoothing=0.2), (4, 3), with_targets),
    "cross_entropy_spatial": Use(nn.CrossEntropyLoss(), (2, 5, 3), lambda cell, x: cell(x, IDS)),
}


def functions_of(use):
    def values(x):
        return np.ravel(use.call(use.cell, x))

    def weighted(x):
        results = values(x)
        return (results * np.cos(np.arange(len(results)))).sum()

    def gradients(x):
        of_x, of_weights = msc.grad(weighted, 0, use.cell.trainable_params())(x)
        return joined(of_x, *of_weights)

    return values, gradients


for name, use in USES.items():
    for path, parameter in use.cell.parameters_and_names():
        drawn = noise(f"{name}.{path}", parameter.shape)
        parameter.set_data(drawn**2 if path == "moving_variance" else drawn)
    globals()[name], globals()[f"{name}_gradients"] = functions_of(use)
