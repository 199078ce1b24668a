"""The source of the stored artifacts beside it. Never rebuild one: add another when the format changes.

msc build classifier.py && tar -C dist --owner 0 --group 0 -cJf format_N.tar.xz classifier
"""

import numpy as np

import msc

WEIGHT = (np.arange(21 * 20, dtype=np.float32) % 11).reshape(21, 20)
BIAS = np.arange(21, dtype=np.float32)
SQUARES = np.arange(200) ** 2
ROOTS = np.arange(200.0)


@msc.export("f32[n, 20]")
def scores(x):
    return np.maximum(x @ WEIGHT.T - BIAS, 0)


@msc.export("i64[n]")
def look_up(at):
    if len(at) == 0:
        raise ValueError("nothing to look up")
    return SQUARES[at], np.sqrt(ROOTS)[at]
