"""Rounds weights to 8 bits, with a scale for each group."""

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float32]

_LEVELS = 127
_WATCHED = 8
_STRETCHES = np.linspace(1, 1.25, 64, dtype=np.float32)
_MIN_GROUPS = 64  # to tell how much a member varies between them


def quantized(grouped: Floats, largest: Floats) -> tuple[npt.NDArray[np.int8], Floats]:
    """`grouped` is (outer, member, inner), and `largest` has each group's largest magnitude."""
    scales = _tuned(grouped, np.maximum(largest / _LEVELS, np.finfo(np.float32).tiny))
    levels = grouped / scales
    return np.rint(levels, out=levels).astype(np.int8), scales


def _tuned(grouped: Floats, scales: Floats) -> Floats:
    """Stretches each scale a little, where that makes the members that matter most fall near its multiples.

    A member that hardly varies between groups is usually one that meets large inputs, so each member's error counts
    relative to its variance. Only the few that count most are tried; the others' errors just grow with the scale.
    """
    if scales.size < _MIN_GROUPS:
        return scales
    sample = grouped[:: max(1, len(grouped) // 1024)].astype(np.float64)
    variances = sample.var(axis=(0, 2))
    if not np.median(variances) > 0:
        return scales
    counts = 1 / np.maximum(variances / np.median(variances), 1e-6)
    watched = np.argsort(counts, kind="stable")[-_WATCHED:]
    levels, rest = grouped[:, watched] / scales, (counts.sum() - counts[watched].sum()) / 12

    def error(stretch: np.float32) -> npt.NDArray[np.float64]:
        misses = np.square(levels / stretch - np.rint(levels / stretch)) * counts[watched, None]
        return np.asarray(stretch**2 * (misses.sum(axis=1, keepdims=True) + rest))

    return np.asarray(scales * _STRETCHES[np.argmin([*map(error, _STRETCHES)], axis=0)])
