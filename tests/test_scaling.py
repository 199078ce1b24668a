"""Ten times the model costs at most twelve times the work and memory, and what has no bound is refused.

Work is counted in the compiler's own function calls, which unlike seconds are the same on every run.
"""

import cProfile
import pstats
import tracemalloc

import pytest

from msc.compiler.diagnostics import ModelError
from msc.compiler.frontend import limits
from msc.compiler.frontend.deep_stack import with_deep_stack
from msc.driver import Compilation
from msc.settings import Settings

HEAD = "import numpy as np\nW = [np.full((16, 16), k, np.float32) for k in range(100)]\ndef f(x):\n"
MODELS = {
    "layers": ("f32[n, 16]", "    x = np.tanh(x @ W[{k}]) + x\n    x = x - x.mean(1, keepdims=True)\n"),
    "branches": ("f64[n]", "    if x[0] < {k}.5:\n        x[{k}] += x[1] * x[0]\n"),
    "loops": ("f64[n]", "    for i in range(1, len(x)):\n        x[i] += x[i - 1] * {k}.5\n"),
    "elementwise": ("f64[n]", "    x = x * {k}.5 + 1\n"),
}


def compilation_of(folder, source, types):
    (folder / "model.py").write_text(source)
    return Compilation(folder / "model.py", Settings((f"f({types})",)))


def costs(folder, name, count):
    """Calls, peak bytes, and the size of what LLVM is given."""
    types, line = MODELS[name]
    source = HEAD + "".join(line.format(k=k) for k in range(count)) + "    return x\n"
    compilation, profile = compilation_of(folder, source, types), cProfile.Profile(builtins=False)
    tracemalloc.start()
    try:
        mlir = with_deep_stack(lambda: profile.runcall(lambda: compilation.mlir))
        return pstats.Stats(profile).total_calls, tracemalloc.get_traced_memory()[1], len(mlir)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", MODELS)
def test_ten_times_the_model(tmp_path, name):
    assert compilation_of(tmp_path, HEAD + MODELS[name][1].format(k=0), MODELS[name][0]).mlir  # imports what is needed
    small, large = (costs(tmp_path, name, count) for count in ((2, 20) if name == "layers" else (4, 40)))
    assert max(many / few for few, many in zip(small, large)) <= 12, (small, large)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("for a in L:\n  for b in L:\n   for c in L:\n    n = a(b(c(n)))", "repeat this more than 500 times"),
        ("return n + 10**10**10", "constant is too large"),
        ("return len('ab' * 10**10)", "constant is too large"),
        ("return g0(n)", "nested more than 200 deep"),
    ],
)
def test_past_a_limit_the_build_is_refused_with_the_reason(tmp_path, monkeypatch, body, reason):
    monkeypatch.setattr(limits, "MAX_COPIES", 500)
    calls = "".join(f"def g{k}(n):\n return g{k + 1}(n)\n" for k in range(300))
    with pytest.raises(ModelError, match=rf"model.py:\d+:\d+: .*{reason}"):
        assert compilation_of(tmp_path, f"L = [abs, float, int] * 70\n{calls}def f(n):\n {body}\n", "int").analysis


def test_a_nest_that_is_far_past_the_limit_is_refused_at_its_start(tmp_path):
    source = "import msc\nL, seen = [abs, float, int] * 70, []\nnote = msc.constexpr(lambda f: seen.append(f))\n"
    body = "def f(n):\n for a in L:\n  for b in L:\n   for c in L:\n    n = a(b(c(n)))\n    note(c)\n"
    compilation = compilation_of(tmp_path, source + body, "int")
    with pytest.raises(ModelError, match="repeat this more than 10,000 times"):
        assert compilation.analysis
    assert 0 < len(compilation.model.file.module.seen) < limits.MAX_COPIES // 10


@pytest.mark.parametrize("body", ["g{0}(g{0}(x))", "g{0}(x) + g{0}(x + 1)"])
def test_a_tree_of_calls_that_doubles_forty_times_stays_small(tmp_path, body):
    calls = "".join(f"def g{k}(x):\n return {body.format(k + 1)}\n" for k in range(40))
    compilation = compilation_of(tmp_path, f"{calls}def g40(x):\n return x * 0.5 + 1\nf = g0\n", "float")
    assert sum(1 for _ in compilation.optimized.walk()) < 8000


@pytest.mark.parametrize("shape", [(30, 30), (4, 4, 3, 3)])
def test_the_library_does_not_unroll_over_a_constant_shape(tmp_path, shape):
    source = f"import numpy as np\ndef f(seed): return np.random.default_rng(seed).normal(size={shape})"
    (path := tmp_path / "model.py").write_text(source)
    assert len(list(Compilation(path, Settings(("f(int)",))).typed.walk())) < 4000
