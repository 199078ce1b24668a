"""A model with one function for each optimiser, which takes a step along given gradients and returns the parameters."""

import numpy as np

from msc import Parameter, nn

STEPS = 4
START = np.array([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]]), np.array([1.0, -2.0, 0.0])
OPTIMIZERS = {
    "sgd": lambda ps: nn.SGD(ps, [0.1, 0.05]),
    "sgd_momentum": lambda ps: nn.SGD(ps, 0.1, momentum=0.9, dampening=0.2, weight_decay=0.1),
    "nesterov": lambda ps: nn.Momentum(ps, lambda step: 0.1 / (1 + step), 0.8, use_nesterov=True),
    "adam": lambda ps: nn.Adam(ps, 0.1, weight_decay=0.1),
    "adamw": lambda ps: nn.AdamW([{"params": ps[:1]}, {"params": ps[1:], "lr": 0.02, "weight_decay": 0}], 0.1, 0.8),
}
CLIP_NORM = 2.5


def gradients_at(step):
    rng = np.random.default_rng(step)
    return tuple(rng.standard_normal(start.shape) for start in START)


def stepper(optimizer):
    def step(first, second):
        optimizer(nn.clip_by_global_norm((first, second), CLIP_NORM))
        return np.concatenate([parameter.ravel() for parameter in optimizer.parameters])

    return step


for name, make in OPTIMIZERS.items():
    globals()[name] = stepper(make([Parameter(start) for start in START]))
