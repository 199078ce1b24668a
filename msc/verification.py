"""Runs compiled exports beside CPython, and traces a wrong result to the stage that made it wrong."""

import bisect
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msc.comparison import Comparison, largest_error
from msc.compiler.diagnostics import CompilerFault
from msc.compiler.ir.nodes import Module
from msc.driver import Compilation
from msc.engines import Engine, on_vm
from msc.inputs import generate
from msc.outcomes import Outcome, copy_arguments, observe
from msc.passes.pipeline import TRANSFORM
from msc.runtime import schema
from msc.runtime.schema import ExportSpec

_CLOSURE_CALLS = 3


@dataclass(frozen=True)
class Trial:
    """One call, what CPython did with it, and how the compiled code differed."""

    export: ExportSpec
    arguments: tuple[object, ...]
    expected: Outcome
    differences: tuple[str, ...]
    error: float = 0.0  # the largest, where they agree


@dataclass(frozen=True)
class Verifier:
    """Makes every call on both sides, which keeps the globals that calls change in step."""

    compiled: Engine
    reference: Engine
    comparison: Comparison

    def attempt(self, export: ExportSpec, arguments: tuple[object, ...]) -> Trial:
        expected = observe(self.reference[export.name], arguments)
        got = observe(self.compiled[export.name], arguments)
        # The result may be a global that a later call changes.
        kept = dataclasses.replace(expected, result=_snapshot(expected.result))
        differences = self.comparison.of_outcomes(got, expected)
        if not differences and expected.error is None:
            differences += self._of_closures(export.result, got.result, expected.result)
        error = (
            0.0 if differences else largest_error((got.result, got.arguments), (expected.result, expected.arguments))
        )
        return Trial(export, arguments, kept, tuple(differences), error)

    def _of_closures(self, type_: schema.Type, got: Any, expected: Any) -> Iterator[str]:
        """Calls those that a result is, or holds in its tuples."""
        if isinstance(type_, schema.TupleType):
            for parts in zip(type_.items, got, expected):
                yield from self._of_closures(*parts)
        elif isinstance(type_, schema.ClosureType):
            for arguments in generate(type_.call.types[1:], None, _CLOSURE_CALLS):
                differences = self.comparison.of_outcomes(observe(got, arguments), observe(expected, arguments))
                yield from (f"in a call of the returned function: {difference}" for difference in differences)


def first_wrong_stage(compilation: Compilation, trials: Sequence[Trial], comparison: Comparison) -> str:
    """Replays `trials` on the VM, to name what first makes the last of them go wrong: "analysis", a pass or "codegen".

    The earlier trials are replayed for the state that they leave.
    """

    def is_wrong(stage: tuple[str, Module]) -> bool:
        try:
            engine = on_vm(stage[1], compilation.exports, compilation.links)
            outcomes = [observe(engine[trial.export.name], trial.arguments) for trial in trials]
        except CompilerFault:
            return True
        return bool(comparison.of_outcomes(outcomes[-1], trials[-1].expected))

    stages = [("analysis", compilation.typed), *itertools.islice(compilation.after_each_pass(), len(TRANSFORM), None)]
    first = bisect.bisect_left(stages, True, key=is_wrong)
    return stages[first][0] if first < len(stages) else "codegen"


def _snapshot(result: object) -> object:
    try:
        return copy_arguments([result])[0]
    except TypeError:  # It holds something that can't be copied, such as a generator.
        return result
