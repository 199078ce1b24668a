"""Evaluates one `build` apart from any module, for passes that fold constants."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from msc.compiler.ir.nodes import Block, Op
from msc.compiler.ir.values import Value
from msc.compiler.vm.environment import Environment, Heap
from msc.compiler.vm.exceptions import Unwinding
from msc.compiler.vm.frames import Boundary, Frame
from msc.compiler.vm.plans import Plans


def evaluate_build(op: Op, arrays: Mapping[Value, npt.NDArray[Any]]) -> npt.NDArray[Any]:
    """The flat tensor that `op` gives, where `arrays` holds every value that it uses from outside."""
    frame = Frame(Environment(Heap()), Plans(), Boundary(iter(())))
    running = frame.block(Block(tuple(arrays), (op,), op.results), list(arrays.values()))
    try:
        with np.errstate(all="ignore"):
            next(running)
    except StopIteration as finished:
        tensor: npt.NDArray[Any] = finished.value[0]
        return tensor
    except Unwinding as unwinding:  # the one exception that a parallel region can raise
        raise MemoryError from unwinding
    raise AssertionError("a build makes no calls")
