"""Moves the state of a random generator into an array that compiled code advances, and back."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from msc.compiler.library.numpy.intrinsics import generator_state


def state_of(bits: np.random.PCG64) -> NDArray[Any]:
    return generator_state(np.random.Generator(bits))


def restore(bits: np.random.PCG64, state: NDArray[Any]) -> None:
    high, low, step_high, step_low, has_spare, spare = state.tolist()
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": high << 64 | low, "inc": step_high << 64 | step_low},
        "has_uint32": has_spare,
        "uinteger": spare,
    }
