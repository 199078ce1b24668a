"""Times whole training steps, written with msc.nn and built by msc, beside their ports to JAX and PyTorch.

All start from the same parameters, and must give the same losses in their first steps before anything is timed. Memory
is the most that a step holds beyond its batch, the parameters and the optimiser's state, by each engine's own count.
"""

import functools
import itertools
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import contest, folders
from benchmarks.contest import Setup, Trial
from benchmarks.programs import CACHE, Answer, Program
from benchmarks.suite_engines import Engine, configured_jax

BATCHES = 32  # With few, a net learns them by heart, and its gradients become subnormal numbers.
CHECKED_STEPS = 3


class Step(Program):
    def parameters(self) -> dict[str, Any]:
        return self._module().net.parameters_dict()

    def trial(
        self,
        function: Callable[..., Any],
        peak_bytes: Callable[[], int | None] = lambda: None,
        convert: Callable[[np.ndarray], Any] = np.asarray,
    ) -> Trial:
        """Each call takes the next batch. The answer is the first losses, which depend on the updates between them."""
        rng = np.random.default_rng(0)
        batches = itertools.cycle([tuple(map(convert, self._module().inputs(rng))) for _ in range(BATCHES)])
        losses = np.array([function(*next(batches)) for _ in range(CHECKED_STEPS)])
        answer = Answer([losses], peak_bytes())
        return Trial(lambda: function(*next(batches)), lambda: answer)


def with_msc(artifacts: Path) -> Engine:
    import msc

    def trial(program: Step) -> Trial | None:
        if not (artifacts / program.name).exists():
            return None
        built = msc.load(artifacts / program.name)
        counts = built.__msc__.statistics  # What stays live between calls is the parameters that have been written.
        return program.trial(getattr(built, program.name), lambda: counts().peak_bytes - counts().live_bytes)

    return trial


def with_jax() -> Engine:
    from benchmarks.peers import jax_steps

    jax = configured_jax(x64=False)

    def trial(program: Step) -> Trial:
        parameters = {name: jax.numpy.array(each.value()) for name, each in program.parameters().items()}
        state, step = getattr(jax_steps, program.name)(parameters)
        compiled = jax.jit(step, donate_argnums=0).lower(state, *program.arguments()).compile()

        def call(*batch: Any) -> Any:
            nonlocal state
            state, loss = compiled(state, *batch)
            return loss.block_until_ready()

        return program.trial(call, lambda: compiled.memory_analysis().temp_size_in_bytes, jax.device_put)

    return trial


def with_torch(compiled: bool) -> Engine:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(CACHE / "inductor")
    import torch

    from benchmarks.peers import torch_steps

    def peak_bytes(step: Callable[..., Any], program: Step) -> int:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
            step(*map(torch.from_numpy, program.arguments()))
        events = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
        return max(itertools.accumulate(event.nbytes() for event in sorted(events, key=lambda each: each.start_ns())))

    def trial(program: Step) -> Trial:
        given = program.parameters().items()
        parameters = {name: torch.tensor(each.value(), requires_grad=each.requires_grad) for name, each in given}
        compile: Callable[..., Any] = functools.partial(torch.compile, dynamic=False) if compiled else lambda f: f
        step = getattr(torch_steps, program.name)(parameters, compile)
        return program.trial(step, lambda: peak_bytes(step, program), torch.from_numpy)

    return trial


def setups(artifacts: Path) -> dict[str, Setup]:
    return {
        "msc": functools.partial(with_msc, artifacts),
        "jax": with_jax,
        "torch": functools.partial(with_torch, compiled=False),
        "torch-compiled": functools.partial(with_torch, compiled=True),
    }


@folders.command(__doc__, setups)
def main(words: Sequence[str], engines: Sequence[str], threads: int, rounds: int, seconds: float) -> None:
    rows = folders.rows_of("steps", words, Step)
    with folders.built(rows) as artifacts, contest.started(folders.chosen(setups(artifacts), engines), threads) as each:
        times = contest.measure(folders.checked(each, rows), rounds, seconds)
    folders.show(rows, times, threads, list(times))
    sys.exit(any(row.failed for row in rows.values()))


if __name__ == "__main__":
    main()
