"""Reads the cases of a program, and judges one run of a case."""

import dataclasses
import enum
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from msc.comparison import Comparison
from msc.outcomes import Function, observe


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    number: int  # Among the cases of the same function.
    arguments: tuple[object, ...]
    reference: Function
    exact: bool
    may_overflow: bool

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(map(spell, self.arguments))})"

    def __str__(self) -> str:
        return f"{self.name}-{self.number}"

    def differences(self, compiled: Function) -> list[str]:
        expected, got = observe(self.reference, self.arguments), observe(compiled, self.arguments)
        if self.may_overflow and isinstance(got.error, OverflowError):
            return []
        return Comparison(exact=self.exact).of_outcomes(got, expected)


def find_programs(folder: Path) -> list[Path]:
    """A file without CASES is a module that a program imports."""
    return [path for path in sorted(folder.rglob("*.py")) if b"\nCASES" in path.read_bytes()]


def read_cases(path: Path) -> tuple[Case, ...]:
    from msc.importing import import_model  # It needs the compiler, and the rest of this file is used without one.

    return cases_in(vars(import_model(path)))


def cases_in(program: Mapping[str, Any]) -> tuple[Case, ...]:
    names = {id(value): name for name, value in reversed(program.items())}
    cases, seen = [], Counter()
    for function, *arguments in program["CASES"]:
        name = names[id(function)]
        reference = program.get(f"{name}_expected", function)
        exact, may_overflow = (function in program.get(key, ()) for key in ("EXACT", "MAY_RAISE"))
        cases.append(Case(name, seen[name], tuple(arguments), reference, exact, may_overflow))
        seen[name] += 1
    return tuple(cases)


def spell(value: object) -> str:
    """The type of a sample argument, as a signature writes it."""
    match value:
        case np.ndarray():
            return f"{'bool' if value.dtype == bool else value.dtype.name}[{', '.join('?' * value.ndim)}]"
        case np.generic():
            return "bool_" if value.dtype == bool else value.dtype.name
        case _ if dataclasses.is_dataclass(value) or hasattr(value, "_fields") or isinstance(value, enum.Enum):
            return type(value).__name__
        case tuple():
            return f"({''.join(f'{spell(item)}, ' for item in value)})"
        case list() | set():
            return f"{type(value).__name__}[{_spell_any(value)}]"
        case dict() if value and all(isinstance(key, str) for key in value):
            return "{" + ", ".join(f"{key!r}: {spell(item)}" for key, item in value.items()) + "}"
        case dict():
            return f"dict[{_spell_any(value)}, {_spell_any(value.values())}]"
    return "None" if value is None else type(value).__name__


def _spell_any(items) -> str:
    """The type of a container's items. An empty one is taken to hold ints."""
    return " | ".join(dict.fromkeys(map(spell, items))) or "int"
