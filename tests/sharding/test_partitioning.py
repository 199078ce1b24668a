"""The partitioning pass keeps results, and uses the collectives that it should and no others."""

import re

import numpy as np
import pytest

import msc
from msc import engines
from msc.comparison import Comparison
from msc.compiler.diagnostics import ModelError
from msc.compiler.ir.parser import parse_module
from msc.compiler.ir.printer import print_module
from msc.compiler.primitives.collectives import ranks_of
from msc.compiler.primitives.table import PRIMITIVES
from msc.driver import Compilation
from msc.outcomes import observe
from msc.passes.sharding.reports import weight_bytes
from msc.settings import Settings
from tests.sharding.launching import collectives
from tests.sharding.programs import CASES


def compiled(folder, source, signature, **flags):
    folder.mkdir(exist_ok=True)
    path = folder / "model.py"
    path.write_text(f"import numpy as np\nimport msc\n{source}\n")
    return Compilation(path, Settings((f"f({signature})",), **flags))


def arguments_for(signature, n):
    rng, named = np.random.default_rng(n), {"n": n, "m": n + 3, "k": n if n % 2 else 1}
    for dtype, sizes in re.findall(r"(\w+)\[(.*?)]", signature):
        shape = [int(named.get(size, size)) for size in sizes.split(", ")]
        yield rng.integers(0, 4, shape) if dtype == "i64" else rng.normal(size=shape)


@pytest.mark.parametrize("name", CASES)
def test_results_and_collectives(name, tmp_path):
    case, source = CASES[name], f"from tests.sharding.programs import CASES\nf = CASES[{name!r}].make"
    split = compiled(tmp_path, f"{source}(msc.shard)", case.signature)
    assert (collectives(split.optimized), ranks_of(split.optimized)) == (case.collectives, case.ranks)
    assert len(split.warnings) == case.warnings
    whole = compiled(tmp_path, f"{source}(lambda f, *strategies, **options: f)", case.signature)
    reference = engines.on_vm(whole.typed, whole.exports)["f"]
    for module in (split.typed, split.optimized, split.kernels):
        function = engines.on_vm(module, split.exports)["f"]
        for size in case.sizes:
            arguments = tuple(arguments_for(case.signature, size))
            assert not Comparison().of_outcomes(observe(function, arguments), observe(reference, arguments))


def test_a_gather_is_reported_with_its_line_and_bytes(tmp_path):
    source = "def flipped(x):\n    y = np.exp(x @ x.T)\n    return y + y[::-1]\nf = msc.shard(flipped, ((2, 1),))"
    compilation = compiled(tmp_path, source, "f32[10, 4]")
    (warning,) = compilation.report.warnings
    assert warning.location.line == 5 and "gather up to 400 bytes" in warning.message
    text = compilation.text_of("optimized")
    assert "all_gather(" in text and print_module(parse_module(text, PRIMITIVES)) == text


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("((2,), None)", "argument 0 is .2,., but that array has 2 axes"),
        ("((2, 1),)", "has 1 item, but is applied to 2 items"),
        ("((2, 0), None)", "must be positive integers"),
        ("((2, 1.5), None)", "must be positive integers"),
        ("(None, (2,))", "argument 1 is .2,., but that is .*int.*, not an array"),
        ("((2, 1), None), (2, 1, 1)", "the result is .2, 1, 1."),
        ("2", "must be None, or a tuple"),
    ],
)
def test_a_strategy_that_does_not_fit_is_refused(strategy, message, tmp_path):
    with pytest.raises(ModelError, match=message):
        compiled(tmp_path, f"f = msc.shard(lambda x, k: x * k, {strategy})", "f64[n, 3], int").text_of("typed")


@pytest.mark.parametrize(("flags", "item_bytes"), [({"quantize": "int8"}, 1), ({"precision": "bf16"}, 2)])
def test_narrow_weights_are_split_as_they_are_stored(flags, item_bytes, tmp_path):
    source = """
TABLE, UP, DOWN = (np.random.default_rng(n).random((n, 8192 // n), np.float32) - 0.5 for n in (128, 64, 128))
f = lambda ids: msc.shard(lambda table, up, down: np.tanh(table[ids] @ up) @ down, {})(TABLE, UP, DOWN)"""
    strategies = "((2, 1), (1, 2), (2, 1))", None
    split, whole = (
        compiled(tmp_path / name, source.format(each), "i64[n]", **flags) for name, each in zip("ab", strategies)
    )
    assert collectives(split.optimized) == {"all_reduce": 2}
    assert 1 <= max(weight_bytes(split.kernels)) / (3 * 4096 * item_bytes) < 1.15
    results = (engines.on_vm(each.optimized, each.exports)["f"](np.array([0, 127, 64])) for each in (split, whole))
    np.testing.assert_allclose(*results, atol=1e-5)


def test_a_gpu_is_refused(tmp_path):
    with pytest.raises(ModelError, match="can't be built for a GPU"):
        compiled(tmp_path, "f = msc.shard(np.sum, ((2,),))", "f32[n]", target="cuda").text_of("optimized")


def test_plain_python():
    def scaled(x, w):
        x *= 2
        return np.sum(np.tanh(x @ w))

    x, w = np.arange(15.0).reshape(5, 3) / 20, np.ones((3, 2))
    given = x.copy()
    assert msc.shard(scaled, ((2, 1), None))(given, w) == pytest.approx(scaled(x, w))
    np.testing.assert_array_equal(given, x)
