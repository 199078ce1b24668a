"""Random chains of subscripts, transposes and reshapes, written through: each must be a view where NumPy's is."""

import numpy as np
import pytest

from msc import engines
from msc.driver import Compilation
from msc.importing import import_model
from msc.outcomes import observe
from msc.settings import Settings
from tests.differential.cases import Case
from tests.numeric.calls import SWEEP

BASIC = [":", ":", "1:", "::-1", "::2", ":k", "k::-2", "0", "-1", "k", "None", "..."]
ADVANCED = ["[0, -1]", "[[0], [k]]", "np.arange(k)", "np.array(0)", "True", "MASK"]
STEPS = [
    *[
        "a.T",
        "a.swapaxes(0, -1)",
        "a.reshape(-1)",
        "a.reshape(len(a), -1)",
        "a.reshape(-1, k)",
        "a.reshape(a.shape[::-1])",
    ],
    *["a.reshape(k - 2, 1, order='F')", "a.ravel()", "a.ravel('F')", "np.ascontiguousarray(a)", "a + 0", "a.copy('K')"],
    *["(a if k > 1 else a.T)", "a.reshape(-1, copy=False)", "np.roll(a, 1, 0)", "np.cumsum(a, -1)"],
]
WRITES = ["a[...] = -1", "a += 100", "a[{}] = 77", "a[{}] += 50", "a[{0}] = a[{0}][::-1]", "start[...] = 0"]
REFUSALS = ("a write would show", "can't tell whether this is a view")
PLAIN_SHAPE = (6, 10, 14)
"""No two of its slices happen to be equally long, so nothing excuses a refusal."""


def subscript(rng, choices):
    parts = [str(part) for part in rng.choice(choices, rng.integers(1, 4))]
    return ", ".join(f"np.arange(a.shape[{at}]) != 1" if part == "MASK" else part for at, part in enumerate(parts))


def program(rng, name):
    def step():
        return rng.choice([*STEPS, *STEPS, *[f"a[{subscript(rng, BASIC + ADVANCED * (k < 4))}]" for k in range(16)]])

    steps = "".join(f"    a = {step()}\n" for _ in range(rng.integers(1, 4)))
    write = rng.choice(WRITES).format(subscript(rng, BASIC + ADVANCED))
    start = rng.choice(["x", "x + 1", "x.T + 1"])
    return f"def {name}(x, k):\n    a = start = {start}\n{steps}    {write}\n    return a, start\n"


def runs(source, name):
    """A program that NumPy always rejects would be an error of the build."""
    namespace = {"np": np}
    exec(source, namespace)
    return observe(namespace[name], (np.zeros((3, 4, 4), int), 2)).error is None


@pytest.mark.parametrize("batch", range(30 if SWEEP else 1))
def test_chains(tmp_path, batch):
    rng = np.random.default_rng([batch, int(SWEEP or 0)])
    drawn = {f"f{k}": program(rng, f"f{k}") for k in range(30)}
    sources = {name: source for name, source in drawn.items() if runs(source, name)}
    path = tmp_path / "model.py"
    path.write_text("\n\n".join(["import numpy as np\n", *sources.values()]))
    compilation = Compilation(path, Settings(tuple(f"{name}(i64[?, ?, ?], int)" for name in sources)))
    compiled, model, failures = engines.on_vm(compilation.optimized, compilation.exports), import_model(path), []
    for name, source in sources.items():
        for shape in [PLAIN_SHAPE, (3, 4, 4), *rng.choice([0, 1, 1, 2, 2, 3, 4], (8, 3))]:
            x, k = np.arange(np.prod(shape)).reshape(shape), int(rng.integers(1, 4))
            x = x if rng.random() < 0.8 else np.asfortranarray(x)
            found = Case(name, 0, (x, k), getattr(model, name), False, False).differences(compiled[name])
            may_refuse = x.shape != PLAIN_SHAPE or k != 2 or not x.flags.c_contiguous or " if " in source
            if found and not (may_refuse and any(words in found[0] for words in REFUSALS)):
                failures.append(f"{source}for the shape {x.shape}, the strides {x.strides} and k={k}: {found[0]}")
                break
    assert not failures, "\n".join(failures)
