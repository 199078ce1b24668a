"""Draws random functions, builds many of them as one program, and cuts down those that differ from CPython."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import hypothesis
import numpy as np
from hypothesis import strategies

from msc.outcomes import Function, observe
from tests.differential.cases import Case
from tests.differential.runner import Runner
from tests.fuzzing.writing import Sample

# Whole numbers up to here multiply and add without rounding or overflow.
LARGEST = 1e7
MOST_ELEMENTS_ON_VM = 200
IMPORTS = "import bisect, heapq, itertools\nfrom collections import deque\nimport numpy as np"


@dataclasses.dataclass(frozen=True, eq=False)
class TypedCase(Case):
    types: str

    @property
    def signature(self) -> str:
        return f"{self.name}({self.types})"


def draw(writer: type, seed: int, count: int) -> list[Sample]:
    samples = []

    # Hypothesis draws only a number: given each choice, it favours near copies, which aren't worth a build each.
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(strategies.integers().map(lambda number: writer(Random(f"{seed} {number}")).sample()))
    def collect(sample):
        hypothesis.assume(is_fair(sample))
        samples.append(sample)

    collect()
    return samples


def reference(sample: Sample) -> Function:
    namespace = {"__name__": "fuzzed"}
    exec(f"{IMPORTS}\n{sample.source('f')}", namespace)
    return namespace["f"]


def is_fair(sample: Sample) -> bool:
    """Whether the function is well formed, returns at least once, and stays within exact arithmetic."""
    try:
        function = reference(sample)
    except SyntaxError:
        return False
    outcomes = [observe(function, call) for call in sample.calls]
    if all(outcome.error for outcome in outcomes) or any(isinstance(each.error, NameError) for each in outcomes):
        return False
    values = [value for outcome in outcomes for value in (*outcome.arguments, *(outcome.result or ()))]
    return all(np.all(np.abs(value) < LARGEST) for value in values if not isinstance(value, dict | str))


def differences(samples: Sequence[Sample], engines: Sequence[str]) -> Iterator[tuple[Sample, str, str]]:
    """Each sample that differs, with the first engine on which it does, and how."""
    named = {f"f{number}": sample for number, sample in enumerate(samples)}
    cases = [
        TypedCase(name, number, call, reference(sample), False, False, sample.types)
        for name, sample in named.items()
        for number, call in enumerate(sample.calls)
    ]
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "fuzzed.py")
        path.write_text("\n\n".join([IMPORTS, *(sample.source(name) for name, sample in named.items())]))
        with contextlib.closing(Runner(path, cases, Path(scratch), hang_seconds=60)) as runner:
            for engine in engines:
                if len(samples) > 1 and runner.refusal(engine):
                    yield from differences(samples[::2], engines)
                    yield from differences(samples[1::2], engines)
                    return
                for case in cases:
                    if engine != "native" and max(map(np.size, case.arguments)) > MOST_ELEMENTS_ON_VM:
                        continue
                    if case.name not in found and (texts := runner.differences(case, engine)):
                        found[case.name] = (named[case.name], engine, "\n".join(texts))
    yield from found.values()


def without_statement(sample: Sample, start: int) -> Sample:
    def depth(line: str) -> int:
        return len(line) - len(line.lstrip())

    body = sample.body
    end = next(at for at in range(start + 1, len(body)) if depth(body[at]) <= depth(body[start]))
    return dataclasses.replace(sample, body=body[:start] + body[end:])


def report(sample: Sample, engine: str, text: str) -> str:
    """Drops every statement without which the function still differs, and shows the rest."""
    for start in reversed(range(len(sample.body) - 1)):
        smaller = without_statement(sample, start)
        if is_fair(smaller) and "is not defined" not in (found := _first_difference(smaller, engine)) and found:
            sample, text = smaller, found
    return f"{sample.source('f')}\n\nf({sample.types}) on {engine}: {text}\ncalls: {sample.calls}"


def _first_difference(sample: Sample, engine: str) -> str:
    return next((text for _, _, text in differences([sample], [engine])), "")
