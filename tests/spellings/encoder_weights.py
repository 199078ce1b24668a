"""Seeded weights of a small transformer encoder, which the files beside this one each spell in their own way."""

import numpy as np

VOCABULARY, POSITIONS, WIDTH, HEADS, HIDDEN, LAYERS = 100, 64, 64, 4, 128, 2

_generator = np.random.default_rng(0)


def _normal(*shape, scale):
    return (scale * _generator.standard_normal(shape)).astype(np.float32)


def _weights():
    weights = {"words": _normal(VOCABULARY, WIDTH, scale=1), "positions": _normal(POSITIONS, WIDTH, scale=1)}
    shapes = dict.fromkeys(("query", "key", "value", "output"), (WIDTH, WIDTH))
    shapes |= {"up": (HIDDEN, WIDTH), "down": (WIDTH, HIDDEN)}
    for i in range(LAYERS):
        for name, (outputs, inputs) in shapes.items():
            weights[f"{i}.{name}.weight"] = _normal(outputs, inputs, scale=inputs**-0.5)
            weights[f"{i}.{name}.bias"] = _normal(outputs, scale=0.1)
        for name in ("norm1", "norm2"):
            weights[f"{i}.{name}.weight"] = 1 + _normal(WIDTH, scale=0.1)
            weights[f"{i}.{name}.bias"] = _normal(WIDTH, scale=0.1)
    return weights


WEIGHTS = _weights()
