"""The suite's programs, their arguments, and the right answers: those of the plain source under CPython."""

import hashlib
import importlib
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.trial import Trial

FOLDER = Path(__file__).parent
CACHE = FOLDER.parent / "build" / "benchmarks"
SUITES = ("kernels", "scalars")


@dataclass(frozen=True)
class Answer:
    """The arguments that a call changed, then its results; and the most memory it held, where that is known."""

    arrays: Sequence[np.ndarray]
    peak_bytes: int | None = None

    def difference(self, expected: "Answer") -> str | None:
        if len(self.arrays) != len(expected.arrays):
            return f"{len(self.arrays)} results and changed arguments, not {len(expected.arrays)}"
        for got, wanted in zip(self.arrays, expected.arrays):
            if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
                return f"{got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
            tolerance = {"float32": 1e-5, "float64": 1e-9, "complex128": 1e-9}.get(wanted.dtype.name, 0)
            error = np.abs(got - wanted).max()
            if not error <= tolerance * np.abs(wanted).max():
                return f"off by {error:.1e}"
        return None


@dataclass(frozen=True)
class Program:
    suite: str
    name: str

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> Path:
        return FOLDER / self.suite / f"{self.name}.py"

    def function(self) -> Callable[..., Any]:
        return getattr(self._module(), self.name)

    def arguments(self) -> tuple[Any, ...]:
        return self._module().inputs(np.random.default_rng(0))

    def trial(self, function: Callable[..., Any], peak_bytes: Callable[[], int | None] = lambda: None) -> Trial:
        """For an engine that works on NumPy's arrays, and so changes them in place. It makes the first call."""
        arguments = self.arguments()
        originals = [(array, array.copy()) for array in arguments if isinstance(array, np.ndarray)]
        results = function(*arguments)
        changed = [(array, original) for array, original in originals if not np.array_equal(array, original)]
        answer = Answer([array.copy() for array, _ in changed] + as_arrays(results), peak_bytes())

        def restore() -> None:
            for array, original in changed:
                np.copyto(array, original)

        return Trial(lambda: function(*arguments), lambda: answer, restore)

    def expected(self) -> Answer:
        """Kept on disk, since some take seconds."""
        path = CACHE / "expected" / f"{self.name}-{digest(self.path.read_text(), np.__version__)}.npz"
        if not path.exists():
            answer = self._traced_answer()
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path.with_suffix(".partial.npz"), answer.peak_bytes, *answer.arrays)
            path.with_suffix(".partial.npz").replace(path)
        with np.load(path) as stored:
            peak_bytes, *arrays = stored.values()
        return Answer(arrays, int(peak_bytes))

    def _traced_answer(self) -> Answer:
        function, peaks = self.function(), []

        def traced(*arguments: Any) -> Any:
            tracemalloc.start()
            results = function(*arguments)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
            return results

        return self.trial(traced, peaks.pop).answer()

    def _module(self) -> Any:
        return importlib.import_module(f"benchmarks.{self.suite}.{self.name}")


def programs() -> list[Program]:
    return [Program(suite, path.stem) for suite in SUITES for path in sorted((FOLDER / suite).glob("[a-z]*.py"))]


def as_arrays(results: Any) -> list[np.ndarray]:
    items = results if isinstance(results, tuple) else (results,)
    return [np.asarray(item) for item in items if item is not None]


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]
