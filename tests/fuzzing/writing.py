"""What the writers of random functions share."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random

Lines = list[str]


@dataclass(frozen=True, eq=False)
class Sample:
    """A random function without its name, and the arguments of some calls."""

    parameters: str
    types: str
    body: tuple[str, ...]
    calls: tuple[tuple[object, ...], ...]
    preamble: tuple[str, ...] = ()
    """What it needs at the top level."""

    def source(self, name: str) -> str:
        return "\n".join([*self.preamble, *block(f"def {name}({self.parameters})", self.body)])


def block(head: str, body: Iterable[str]) -> Lines:
    return [f"{head}:", *(f"    {line}" for line in body)]


class Writer:
    def __init__(self, random: Random) -> None:
        self.random = random
        self._numbers = itertools.count()

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def pick(self, *options):
        return self.random.choice(options)

    def either(self, *makers: Callable):
        return self.random.choice(makers)()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability
