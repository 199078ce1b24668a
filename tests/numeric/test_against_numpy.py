"""Seeded comparisons with NumPy over dtypes, ranks, strides, empty arrays and non-finite values, on the VM."""

import zlib
from pathlib import Path

import numpy as np
import pytest

from msc import engines
from msc.compiler.frontend.numeric.catalog import entries
from msc.compiler.frontend.numeric.ufuncs import call_ufunc
from msc.driver import Compilation
from msc.importing import import_model
from msc.settings import Settings
from tests.differential.cases import Case

DTYPES = {
    "b": ["?"],
    "i": ["i1", "i2", "i4", "i8"],
    "u": ["u1", "u2", "u4", "u8"],
    "f": ["f4", "f8"],
    "c": ["c8", "c16"],
}
LINES = (Path(__file__).parent / "calls.txt").read_text().splitlines()
CALLS = [[part.strip() for part in line.split("|", 3)] for line in LINES if not line.startswith("#")]
UFUNCS = {getattr(np, e.name[6:]) for e in entries() if e.source is call_ufunc and e.name.startswith("numpy.")}


def sample(rng, dtype, shape, finite=True):
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return rng.integers(-4 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 5, shape).astype(dtype)
    values = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if dtype.kind == "c" else 0)
    if not finite and dtype.kind == "f":
        values = np.where(rng.random(shape) < 0.3, rng.choice([np.nan, np.inf, -np.inf, -0.0], shape), values)
    return values.astype(dtype)


def samples(rng, dtype, ndim, extras):
    def pair(shape, finite=True):
        return sample(rng, dtype, shape, finite), sample(rng, dtype, shape, finite)

    shape = rng.permutation([3, 4, 5])[:ndim]
    yield *pair(shape), 1
    x, y = pair([2 * shape[-1], *shape[:-1]])
    yield x[::-2], np.asfortranarray(y[::2]), 2
    if "e" in extras:
        yield *pair(np.where(np.arange(ndim) == rng.integers(ndim), 0, shape)), 0
    if "n" in extras:
        yield *pair(shape, finite=False), 3


def assert_agrees(folder, source, arguments):
    path = folder / "model.py"
    path.write_text(f"import numpy as np\nfrom scipy import special\n\n\n{source}\n")
    cases = [Case("f", k, args, import_model(path).f, False, False) for k, args in enumerate(arguments)]
    compilation = Compilation(path, Settings(tuple(dict.fromkeys(case.signature for case in cases))))
    compiled = engines.on_vm(compilation.typed, compilation.exports)["f"]
    failures = [
        f"{case.signature}, sample {case.number}: {found}" for case in cases if (found := case.differences(compiled))
    ]
    assert not failures, "\n".join([source, *failures])


@pytest.mark.parametrize(("kinds", "ranks", "extras", "expression"), CALLS, ids=[call[3][:24] for call in CALLS])
def test_call(tmp_path, kinds, ranks, extras, expression):
    rng = np.random.default_rng(zlib.crc32(expression.encode()))
    types = [
        (rng.choice(DTYPES[kind]), int(rng.choice(list(ranks))))
        for kind in rng.permutation(list(kinds))[: 1 if "linalg" in expression else 2]
    ]
    arguments = [args for dtype, ndim in types for args in samples(rng, dtype, ndim, extras)]
    assert_agrees(tmp_path, f"def f(x, y, k):\n    return {expression}", arguments)


@pytest.mark.parametrize("ufunc", sorted(UFUNCS, key=str), ids=lambda ufunc: ufunc.__name__)
def test_ufunc_promotes_and_computes_as_numpy_does(tmp_path, ufunc):
    rng = np.random.default_rng(0)
    arrays = [sample(rng, dtype, 9, finite=False) for dtype in ["?", "i1", "u2", "i8", "u8", "f2", "f4", "f8", "c8"]]
    if ufunc.nin == 1:
        candidates = [(x,) for x in arrays]
    else:
        others = [*arrays, 3, -2.5, True, np.int32(2)]
        candidates = [(x, y) for x in arrays for y in (x[::-1], others[rng.integers(len(others))])]
    accepted = []
    for arguments in candidates:
        try:
            with np.errstate(all="ignore"):
                ufunc(*arguments)
        except TypeError:  # no such loop, which is an error of the build
            continue
        except ValueError:
            pass
        accepted.append(arguments)
    names = ", ".join("xy"[: ufunc.nin])
    assert_agrees(tmp_path, f"def f({names}):\n    return np.{ufunc.__name__}({names})", accepted)
