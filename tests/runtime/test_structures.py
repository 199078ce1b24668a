"""Trees, documents, the standard library's containers and sparse arrays at the boundary."""

import dataclasses
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ml_dtypes import bfloat16
from scipy import sparse

import msc
from msc import engines
from msc.compiler.diagnostics import ModelError
from msc.compiler.frontend.analysis import analyse
from msc.driver import Compilation
from msc.settings import Settings
from tests.runtime.c_programs import run_example

DENSE = np.array([[0, 2.0, 0], [3, 0, 4]])
pytestmark = pytest.mark.xdist_group("structures")


@pytest.fixture(scope="module")
def compilation():
    return Compilation(Path(__file__).parent / "models" / "structures.py", Settings())


@pytest.fixture(scope="module")
def folder(compilation, tmp_path_factory):
    return compilation.write(tmp_path_factory.mktemp("structures"))


@pytest.fixture(params=["vm", "native"])
def model(request, compilation):
    if request.param == "vm":
        return SimpleNamespace(**engines.on_vm(compilation.typed, compilation.exports))
    return msc.load(request.getfixturevalue("folder"))


@pytest.mark.parametrize("name", ["containers", "document", "expression"])
def test_a_result_prints_as_it_does_in_python(model, compilation, name):
    for size in (0, 1, 5):
        found, wanted = getattr(model, name)(size), compilation.analysis.functions[name](size)
        assert found == wanted
        assert sorted(repr(found)) == sorted(repr(wanted))  # a set may come in another order


def test_a_tree_comes_back_as_named_tuples(model, compilation):
    keys = [5, 2, 8, 1, 9, 3]
    assert model.tree(keys) == dataclasses.astuple(compilation.analysis.functions["tree"](keys))
    assert (model.tree(keys).left.right.key, model.tree([])) == (3, None)


def test_a_cycle_raises(model):
    with pytest.raises(RecursionError):
        model.ring(2)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_sparse_arguments_and_results(model, index_type):
    rows, columns = (each.astype(index_type) for each in np.nonzero(DENSE))
    matrix = sparse.coo_array((DENSE[rows, columns], (rows, columns)), shape=DENSE.shape)
    assert model.product(matrix.tocsr(), np.arange(3.0)).tolist() == [2, 8]
    results = model.converted(matrix.astype(np.float32))
    assert [type(each) for each in results] == [sparse.coo_array, sparse.csr_array, sparse.csc_array]
    assert [each.toarray().tolist() for each in results] == [DENSE.T.tolist(), DENSE.tolist(), DENSE.T.tolist()]


@pytest.mark.parametrize(
    ("matrix", "size", "kind", "message"),
    [
        (sparse.csc_array(DENSE), 3, TypeError, "'matrix' must be a scipy.sparse.csr_array, not .*csc_array"),
        (sparse.csr_array(DENSE.astype(np.float32)), 3, TypeError, "'matrix.data' must be an array of float64"),
        (sparse.csr_array(DENSE), 2, ValueError, "'x' has size 2 on axis 0, but n is 3"),
        (
            sparse.csr_array((np.ones(1), np.array([7], np.int32), np.array([0, 1], np.int32)), (1, 3)),
            3,
            ValueError,
            "ind",
        ),
    ],
)
def test_a_wrong_sparse_argument_is_refused(model, matrix, size, kind, message):
    with pytest.raises(kind, match=message):
        model.product(matrix, np.ones(size))


def test_bfloat16_crosses_and_rounds_as_ml_dtypes_does(model, compilation):
    ties = 1 + np.arange(1, 8) / 256
    wide = np.array([*ties, *(ties + 2**-40), *(-ties + 2**-40), 0, -0.0, 1e-40, 1e-60, 3.4e38, 1e300, np.inf, np.nan])
    x, twin = (np.linspace(-9, 9, 2 * len(wide)).reshape(-1, 2).astype(bfloat16) for _ in range(2))
    with np.errstate(over="ignore"):
        *wanted, is_array = compilation.analysis.functions["narrowed"](twin, wide)
    *found, answer = model.narrowed(x, wide)
    assert [(a.dtype, a.view(np.uint16).tolist()) for a in (x, *found)] == [
        (a.dtype, a.view(np.uint16).tolist()) for a in (twin, *wanted)
    ]
    assert answer is is_array and np.shares_memory(found[0], x)
    with pytest.raises(TypeError, match="'x' must be an array of bfloat16, not an array of uint16"):
        model.narrowed(x.view(np.uint16), wide)


def test_what_bfloat16_lacks_is_refused(tmp_path):
    (path := tmp_path / "model.py").write_text("import numpy as np\nf = lambda x: x.var()\ng = lambda x: np.cumsum(x)")
    for name in "fg":
        with pytest.raises(ModelError, match=r"convert the array with `.astype\(np.float32\)`"):
            analyse(path, [f"{name}(bf16[n])"])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_example_calls_them_from_c(folder):
    lines = run_example(folder, "structures")
    assert "product: array(shape=(2), [0, 0])" in lines
    assert any(line.startswith("tree: ((key=1, left=None, right=None))") for line in lines)
