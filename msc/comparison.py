"""Says where a compiled function's outcome differs from CPython's by more than the stated limits allow."""

import dataclasses
import enum
import reprlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from msc.outcomes import Outcome
from msc.sparse.row_gradient import RowGradient

# By the bytes of a real number. Each leaves room for a reordered sum and a few ulp in an elementary function.
TOLERANCES = MappingProxyType({2: 2e-3, 4: 2e-5, 8: 1e-9})
NARROW_TOLERANCES = MappingProxyType({"f16": 0.02, "bf16": 0.2, "int8": 0.2})
"""For a build that keeps its weights in fewer bits. They only catch a fault: the user judges the error."""

_Number = bool | int | float | complex | np.number | np.bool_
_KINDS_BY_PROMOTION = MappingProxyType({"b": 0, "u": 1, "i": 1, "f": 2, "c": 3})


@dataclass(frozen=True)
class Comparison:
    """How close is close enough.

    `exact` asks for NumPy's bits, and for scalars of the very same type. Otherwise a number may be off by `tolerance`
    (by default, what `TOLERANCES` gives its dtype) times the sum of its own size and the typical size in its array,
    since an element near zero is usually what is left of larger terms that cancelled. Rounded weights err alike
    in every element, however many a ReLU has made zero, so with `by_largest` the largest size counts as typical.
    """

    exact: bool = False
    tolerance: float | None = None
    by_largest: bool = False

    def of_outcomes(self, got: Outcome, expected: Outcome) -> list[str]:
        """Every difference, as a sentence. None means that they agree."""
        if not _same_exception(got.error, expected.error):
            return [f"{_ending(got)}, but CPython {_ending(expected)}"]
        differences = list(self.of_values("result", got.result, expected.result))
        for position, pair in enumerate(zip(got.arguments, expected.arguments), start=1):
            differences += self.of_values(f"argument {position}", *pair)
        if got.printed != expected.printed:
            differences.append(f"printed {got.printed!r}, but CPython printed {expected.printed!r}")
        return differences

    def of_values(self, place: str, got: object, expected: object) -> Iterator[str]:
        """The differences between two values, each starting with the path to it from `place`."""
        if callable(got) and callable(expected):
            return  # `Verifier` compares closures by calling them
        got, expected = as_loaded(got), as_loaded(expected)
        if isinstance(expected, np.ndarray) and isinstance(got, np.ndarray):
            yield from self._of_arrays(place, got, expected)
        elif isinstance(expected, _Number) and isinstance(got, _Number):
            yield from self._of_numbers(place, got, expected)
        elif isinstance(expected, dict) and isinstance(got, dict) and list(got) == list(expected):
            for key, item in expected.items():
                yield from self.of_values(f"{place}[{key!r}]", got[key], item)
        elif isinstance(expected, tuple | list) and type(got) is type(expected) and len(got) == len(expected):
            for index, pair in enumerate(zip(got, expected)):
                yield from self.of_values(f"{place}[{index}]", *pair)
        elif type(got) is not type(expected) or isinstance(expected, dict | tuple | list) or got != expected:
            yield f"{place} is {_brief(got)}, but CPython's is {_brief(expected)}"

    def _of_numbers(self, place: str, got: _Number, expected: _Number) -> Iterator[str]:
        if type(got) is not type(expected) and (self.exact or not _promotes(expected, got)):
            yield f"{place} is {_typed(got)}, but CPython's is {_typed(expected)}"
        elif not self._agreement(np.asarray(got), np.asarray(expected)):
            yield f"{place} is {got!r}, but CPython's is {expected!r}"

    def _of_arrays(self, place: str, got: np.ndarray, expected: np.ndarray) -> Iterator[str]:
        if got.dtype != expected.dtype:
            yield f"{place} has dtype {got.dtype}, but CPython's has {expected.dtype}"
        elif got.shape != expected.shape:
            yield f"{place} has shape {got.shape}, but CPython's has {expected.shape}"
        elif len(wrong := np.argwhere(~self._agreement(got, expected))):
            first = tuple(wrong[0].tolist())
            yield (
                f"{place}{list(first)} is {got[first]}, but CPython's is {expected[first]}"
                f" ({len(wrong)} of {expected.size} elements differ)"
            )

    def _agreement(self, got: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Which elements agree."""
        if expected.dtype.kind not in "fc":
            return np.asarray(got == expected)
        if self.exact and expected.dtype.kind == "c":
            return np.asarray(self._agreement(got.real, expected.real) & self._agreement(got.imag, expected.imag))
        if self.exact:
            identical = (got == expected) & (np.signbit(got) == np.signbit(expected))
            return np.asarray(identical | (np.isnan(got) & np.isnan(expected)))
        precision = min(part.real.itemsize for part in (got, expected) if part.dtype.kind in "fc")
        tolerance = TOLERANCES[precision] if self.tolerance is None else self.tolerance
        with np.errstate(all="ignore"):
            slack = tolerance * _scale(expected, self.by_largest)
            return np.asarray(np.isclose(got, expected, tolerance, slack, equal_nan=True))


def largest_error(got: object, expected: object) -> float:
    """Of any array or float in two values of one structure, relative to the largest finite element of that array."""
    got, expected = as_loaded(got), as_loaded(expected)
    if isinstance(got, dict) and isinstance(expected, dict):
        got, expected = [*got.values()], [*expected.values()]
    if isinstance(got, tuple | list) and isinstance(expected, tuple | list):
        return max(map(largest_error, got, expected), default=0.0)
    if not all(
        isinstance(each, np.ndarray | _Number) and np.asarray(each).dtype.kind in "fc" for each in (got, expected)
    ):
        return 0.0
    finite = np.isfinite(right := np.asarray(expected))
    error, size = (
        np.abs(each[finite]).max(initial=0)
        for each in (np.asarray(np.asarray(got) - np.where(finite, right, 0)), right)
    )
    return float(error / (size or 1))


def _scale(values: np.ndarray, by_largest: bool) -> float:
    """The typical size of an element. Past 1 it is the median, so that one huge element can't excuse the others."""
    sizes = np.abs(values[np.isfinite(values)]).astype(np.float64)
    if not sizes.any():
        return 1.0
    return float(sizes.max()) if by_largest else max(min(float(sizes.max()), 1.0), float(np.median(sizes)))


def _promotes(scalar: _Number, into: _Number) -> bool:
    """Whether `scalar` could have taken the type of `into` by meeting it where two paths join."""
    own, other = np.asarray(scalar).dtype, np.asarray(into).dtype
    if not isinstance(scalar, np.generic):
        return _KINDS_BY_PROMOTION.get(own.kind, 1) <= _KINDS_BY_PROMOTION[other.kind]
    if own in (np.float16, np.float32):
        return False  # Widening these would change the arithmetic that follows.
    widens = _KINDS_BY_PROMOTION[own.kind] < _KINDS_BY_PROMOTION[other.kind]
    return widens or (isinstance(into, np.generic) and np.can_cast(own, other))


def as_loaded(value: object) -> object:
    """The plain form in which the loader returns `value`: a record is a tuple, and an enum is its value."""
    if isinstance(value, enum.Enum):
        return as_loaded(value.value)
    if hasattr(value, "toarray"):
        return value.toarray()
    if isinstance(value, RowGradient):
        return value.to_dense()
    if dataclasses.is_dataclass(value):
        return tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    if isinstance(value, tuple):
        return tuple(value)
    if isinstance(value, list | deque):
        return list(value)
    if isinstance(value, set | frozenset):
        return set(value)
    if isinstance(value, dict):
        return dict(value)
    if hasattr(value, "__dict__") and not callable(value) and not isinstance(value, np.ndarray):
        return tuple(vars(value).values())
    return value


def _same_exception(got: Exception | None, expected: Exception | None) -> bool:
    if got is None or expected is None:
        return got is expected
    kind = type(expected)
    if kind.__module__.partition(".")[0] == "numpy":
        # NumPy's own classes are mostly private, and callers catch them by their built-in bases.
        return isinstance(got, next(base for base in kind.__mro__ if base.__module__ == "builtins"))
    return type(got).__name__ == kind.__name__


def _ending(outcome: Outcome) -> str:
    return f"returned {_brief(outcome.result)}" if outcome.error is None else f"raised {outcome.error!r}"


def _typed(number: _Number) -> str:
    return f"the {type(number).__name__} {number}"


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return reprlib.repr(value)
