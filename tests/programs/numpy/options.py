"""Axes and modes that only a run knows, and calls on constants that run at build time."""

import textwrap
import warnings

import numpy as np
import scipy.special

import msc

SHARED = np.zeros(2)


def along(x, axis, keepdims):
    return x.sum(axis, keepdims=keepdims), np.stack([x, x], axis=axis)


def gate(state, qubit):
    return np.moveaxis(np.tensordot(np.array([[1, 2], [3, 4]]), state, (1, qubit)), 0, qubit)


def of_either_form(x, wide):
    x = x if wide else x[0].astype(np.float32)
    return np.finfo(x.dtype).eps, np.random.default_rng(1).normal(size=x.shape)


def in_a_mode(x, mode, side):
    return np.convolve(x, x[:2], mode), np.searchsorted(x, 1, side)


def quadrature(top):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nodes, weights = np.polynomial.legendre.leggauss(3)
    nodes *= top
    return weights @ nodes**2, scipy.special.comb(5, 2), textwrap.dedent("  a\n  b")


@msc.constexpr
def new_and_shared():
    return np.ones(2), SHARED[1:]


def changes_both():
    new, shared = new_and_shared()
    new += 1
    shared += 1
    return new, SHARED.copy()


CASES = [
    *[(along, np.eye(2, 3), axis, axis > 0) for axis in (0, 1, -1, -2, 2, -7)],
    *[(gate, np.arange(4).reshape(2, 2), qubit) for qubit in (0, 1)],
    *[(of_either_form, np.eye(2), wide) for wide in (False, True)],
    *[(in_a_mode, np.arange(4.0), *options) for options in (("same", "left"), ("valid", "right"))],
    *[(quadrature, 2.0), (changes_both,)] * 2,
]
