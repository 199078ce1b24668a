"""What an engine hands to whoever times it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Trial:
    """One engine, ready to run one case. Only `call` is timed."""

    call: Callable[[], object]
    answer: Callable[[], object]
    restore: Callable[[], None] = lambda: None
