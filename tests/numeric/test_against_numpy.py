"""Seeded comparisons with NumPy over dtypes, ranks, strides, empty arrays and non-finite values, on the VM."""

import ast

import numpy as np
import pytest

from msc import engines
from msc.compiler.diagnostics import ModelError
from msc.compiler.frontend.numeric.catalog import entries
from msc.compiler.frontend.numeric.marked import resolve
from msc.driver import Compilation
from msc.importing import import_model
from msc.outcomes import observe
from msc.settings import Settings
from tests.differential.cases import Case
from tests.numeric.calls import LINES, PRELUDE, SWEEP, UFUNCS, sample

SHORT_NAMES = {"np": "numpy", "special": "scipy.special", "math": "math", "cmath": "cmath"}
OWNERS_OF_METHODS = ("numpy.ndarray", "numpy.ufunc", "builtins")

# The arguments become transposed temporaries, whose strides are known. Writing to a result shows if it is a view.
LAYOUT = """
def note(result, orders):
    if isinstance(result, (tuple, list)):
        for part in result:
            note(part, orders)
    elif isinstance(result, np.ndarray):
        steps = [abs(stride) * (size > 1) for size, stride in zip(result.shape, result.strides)]
        orders += [0 < steps[i] < steps[j] for i in range(result.ndim) for j in range(i)]
        result[...] = 1


def f(x, y, k):
    x, y, orders = x.T.copy().T, y.T.copy().T, []
    note({}, orders)
    return orders, x, y
"""
REFUSALS = ("doesn't know these strides", "is read-only", "a write would show")


def differences(folder, source, arguments):
    """A build that is refused agrees with NumPy if NumPy raises for every sample."""
    path = folder / f"model_{len(list(folder.iterdir()))}.py"
    path.write_text(f"{PRELUDE}\n\n{source}\n")
    reference = import_model(path).f
    cases = [Case("f", k, args, reference, False, False) for k, args in enumerate(arguments)]
    compilation = Compilation(path, Settings(tuple(dict.fromkeys(case.signature for case in cases))))
    try:
        compiled = engines.on_vm(compilation.typed, compilation.exports)["f"]
    except ModelError as refusal:
        return [] if all(observe(reference, args).error for args in arguments) else [f"{cases[0].signature} {refusal}"]
    return [
        f"{case.signature}, sample {case.number}: {found}" for case in cases if (found := case.differences(compiled))
    ]


@pytest.mark.parametrize("line", LINES, ids=str)
def test_call(tmp_path, line):
    rng, failures = line.generator(), []
    for dtype, rank in line.types(rng):
        arguments = list(line.samples(rng, dtype, rank))
        for expression in line.expressions:
            found = differences(tmp_path, f"def f(x, y, k):\n    return {expression}", arguments)
            failures += [f"{expression}: {each}" for each in found[:1]]
    assert not failures, "\n".join(failures)


@pytest.mark.skipif(not SWEEP, reason="part of the sweep")
@pytest.mark.parametrize("line", [line for line in LINES if line.ranks != "p"], ids=str)
def test_layout(tmp_path, line):
    rng, failures = line.generator(), []
    dtype, rank = line.types(rng)[-1]
    arguments = [next(line.samples(rng, dtype, rank))]
    for expression in line.expressions:
        found = differences(tmp_path, LAYOUT.format(expression), arguments)
        failures += [f"{expression}: {each}" for each in found if not any(words in each for words in REFUSALS)]
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("ufunc", sorted(UFUNCS, key=str), ids=lambda ufunc: ufunc.__name__)
def test_ufunc_promotes_and_computes_as_numpy_does(tmp_path, ufunc):
    rng = np.random.default_rng(int(SWEEP or 0))
    arrays = [sample(rng, dtype, 9, finite=False) for dtype in ["?", "i1", "u2", "i8", "u8", "f2", "f4", "f8", "c8"]]
    others = [*arrays, 3, -2.5, True, np.int32(2)]
    shaped = [arrays[-2][:0], arrays[-2].reshape(3, 3).T, arrays[3].reshape(3, 1, 3), np.asarray(arrays[-3][0])]
    if ufunc.nin == 1:
        candidates = [(x,) for x in (*arrays, *(shaped if SWEEP else shaped[:1]))]
    else:
        candidates = [(x, y) for x in arrays for y in (x[::-1], others[rng.integers(len(others))])]
        candidates += [(x, x.T) for x in (shaped if SWEEP else shaped[:1])]
    accepted = [args for args in candidates if not isinstance(observe(ufunc, args).error, TypeError)]
    names = ", ".join("xy"[: ufunc.nin])
    assert differences(tmp_path, f"def f({names}):\n    return np.{ufunc.__name__}({names})", accepted) == []


def names_in(expression):
    """The dotted names that an expression may use. The owner of a method is told by how its receiver is made."""
    for node in ast.walk(ast.parse(expression)):
        if isinstance(node, ast.Name):
            yield from (f"builtins.{node.id}", f"numpy.random.{node.id}")
        elif isinstance(node, ast.Attribute):
            root, _, path = ast.unparse(node).partition(".")
            if root.startswith("default_rng"):
                yield f"numpy.random.Generator.{node.attr}"
                continue
            if root in SHORT_NAMES:
                yield from (f"{SHORT_NAMES[root]}.{path}", f"{SHORT_NAMES[root]}.{path}.__call__")
            if ast.unparse(node.value) not in (*SHORT_NAMES, "np.linalg", "np.fft"):
                yield from (f"{owner}.{node.attr}" for owner in OWNERS_OF_METHODS)
                yield from (f"builtins.{number}.{node.attr}" for number in ("int", "float", "complex"))


def test_every_name_is_compared():
    compared = {name for line in LINES for expression in line.expressions for name in names_in(expression)}
    public = [entry.name for entry in entries() if not entry.name.startswith("msc.")]
    missing = [name for name in public if name not in compared and not any(resolve(name) is u for u in UFUNCS)]
    assert not missing, f"calls.txt lacks {' '.join(missing)}"
