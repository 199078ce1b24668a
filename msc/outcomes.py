"""Calls a function and records everything that the promise covers: result, exception, arguments and printed text."""

import contextlib
import copy
import ctypes
import io
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from msc.compiler.diagnostics import CompilerFault

Function = Callable[..., object]

_STANDARD_OUTPUT = 1


@dataclass(frozen=True)
class Outcome:
    """What one call did. `arguments` are the call's own copies, as it left them."""

    result: object
    error: Exception | None
    arguments: tuple[object, ...]
    printed: str


def observe(function: Function, arguments: Sequence[object]) -> Outcome:
    """Calls `function` on copies of `arguments`. An exception is part of the outcome, unless msc is at fault."""
    copies = copy_arguments(arguments)
    result, error, printed = None, None, io.StringIO()
    with redirected_output(printed), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            result = function(*copies)
        except CompilerFault:
            raise
        except Exception as raised:
            error = raised
    return Outcome(result, error, copies, printed.getvalue())


def copy_arguments(arguments: Sequence[object]) -> tuple[object, ...]:
    """A deep copy in which arrays keep their strides and go on overlapping, which `copy.deepcopy` alone would lose."""
    copies: dict[int, object] = {}
    for array in _arrays_in(arguments):
        owner = array.base if isinstance(array.base, np.ndarray) else array
        if array.size == 0 or not (owner.flags.c_contiguous or owner.flags.f_contiguous):
            continue
        memory = copies.setdefault(id(owner), owner.copy(order="K"))
        if array is not owner:
            assert isinstance(memory, np.ndarray)
            offset = array.ctypes.data - owner.ctypes.data
            view = np.ndarray(array.shape, array.dtype, memory.ravel(order="K"), offset, array.strides)
            view.flags.writeable = array.flags.writeable
            copies.setdefault(id(array), view)
    return copy.deepcopy(tuple(arguments), copies)


def _arrays_in(value: object) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays_in(item)


@contextlib.contextmanager
def redirected_output(into: io.StringIO) -> Iterator[None]:
    """Collects what Python and native code print. The latter writes to the descriptor, past `sys.stdout`."""
    sys.stdout.flush()
    saved = os.dup(_STANDARD_OUTPUT)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="") as file:
        os.dup2(file.fileno(), _STANDARD_OUTPUT)
        try:
            with contextlib.redirect_stdout(file):
                yield
        finally:
            file.flush()
            ctypes.CDLL(None).fflush(None)
            os.dup2(saved, _STANDARD_OUTPUT)
            os.close(saved)
            file.seek(0)
            into.write(file.read())
