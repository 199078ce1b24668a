"""The exceptions by which interpretation abandons a path, a loop or a whole attempt."""

from dataclasses import dataclass

from msc.compiler.diagnostics import Diagnostic


class Unreachable(Exception):
    """No run gets past this point: it raises, or what it needs is refused. Caught where the path began."""


class Restart(Exception):
    """A decision about representation has changed, such as that an object lives on the heap.

    If it concerns only the dissolved objects from key `since` on, it is enough to go back to where they were made.
    """

    def __init__(self, since: int = 0) -> None:
        self.since = since


class Unroll(Exception):
    """The body of the loop at `depth` needs its iterations one by one."""

    def __init__(self, depth: int) -> None:
        self.depth = depth


@dataclass(frozen=True)
class Problem:
    """An error on a path that may yet be discarded. If `raises`, the code raises as CPython would, so it is valid."""

    diagnostic: Diagnostic
    raises: bool
    of_one_type: bool = False
    """Whether the library refuses a type. The code raises `Unsupported`, which is enough if other types do work."""
