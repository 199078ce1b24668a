"""An artifact's IR opens with all its arrays, also from an artifact of an earlier msc."""

import json
import platform
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import msc
from msc.driver import Compilation
from msc.engines import on_vm
from msc.runtime.ir_arrays import EXTRA_NAME, INDEX_NAME, ir_array_files, read_ir_arrays
from msc.runtime.manifest import ArtifactError
from msc.runtime.program import Global, IrArray
from msc.runtime.weights import FILE_NAME, plan_weights
from msc.settings import Settings
from msc.stored_ir import load_typed
from tests.cli.conftest import invoke
from tests.runtime.stored import classifier

pytestmark = pytest.mark.xdist_group("stored_ir")

STORED = Path(__file__).with_name("stored")
RESHUFFLED = """
import numpy as np
import msc

rng = np.random.default_rng(0)
RAGGED, LAYERS, SCALED, PARTLY = (rng.normal(size=shape) for shape in [(37, 50), (3, 50, 50), (50, 50), (60, 50)])
HALVES = rng.normal(size=(50, 50)).astype(np.float16)
COUNTS = np.zeros(300)

@msc.export("f64[n, 50]")
def run(x):
    COUNTS[len(x)] += 1
    for layer in (LAYERS[0], LAYERS[1], LAYERS[2]):
        x = np.tanh(x @ layer)
    return x @ RAGGED.T, x @ (SCALED / 3), x @ PARTLY[:50], x @ HALVES.astype(np.float64), COUNTS.sum()
"""


def assert_same_arrays(module, original):
    assert module.globals.keys() == original.globals.keys()
    for name, array in original.globals.items():
        assert module.globals[name].data.tobytes() == array.data.tobytes(), name


def test_packed_and_merged_weights_are_stored_once(tmp_path):
    compilation = Compilation(Path(__file__).parents[1] / "spellings" / "with_classes.py", Settings())
    folder = compilation.write(tmp_path / "encoder")
    assert any(array.origins for array in compilation.kernels.globals.values())
    assert not (folder / EXTRA_NAME).exists()
    module, exports = load_typed(folder)
    assert_same_arrays(module, compilation.typed)
    ids, mask = np.arange(14).reshape(2, 7), np.ones((2, 7), np.float32)
    expected = msc.load(folder).encode(ids, mask)
    np.testing.assert_allclose(on_vm(module, exports)["encode"](ids, mask), expected, atol=2e-5, strict=True)


def test_arrays_that_the_passes_changed_or_cut_are_kept_apart(tmp_path):
    (tmp_path / "model.py").write_text(RESHUFFLED)
    compilation = Compilation(tmp_path / "model.py", Settings())
    folder = compilation.write(tmp_path / "built")
    module, _ = load_typed(folder)
    assert_same_arrays(module, compilation.typed)
    places = json.loads((folder / INDEX_NAME).read_text())
    in_weights = {module.globals[name].data.size for name, place in places.items() if place["file"] == FILE_NAME}
    assert in_weights >= {37 * 50, 3 * 50 * 50, 300}
    assert (folder / EXTRA_NAME).exists()


@pytest.mark.parametrize("case", ["right", "wrong", "shuffled"])
def test_a_claimed_copy_is_used_only_if_it_is_right_and_short_to_describe(case, tmp_path):
    data = np.arange(600.0)
    order = (
        np.random.default_rng(0).permutation(600) if case == "shuffled" else np.arange(600).reshape(20, 30).T.ravel()
    )
    held = data[order]
    held[0] = -0.0 if case == "wrong" else held[0]
    weights = plan_weights([Global("held", held)])
    files = ir_array_files([IrArray("w", data, lambda: [("held", np.argsort(order))])], weights)
    for name, chunks in (files | {FILE_NAME: weights.chunks()}).items():
        (tmp_path / name).write_bytes(b"".join(chunks))
    assert (EXTRA_NAME in files) == (case != "right")
    assert read_ir_arrays(tmp_path)["w"].tobytes() == data.tobytes()


def test_the_folder_of_the_source_leaves_no_trace(tmp_path):
    copy = shutil.copy(STORED / "classifier.py", tmp_path)
    here, there = msc.build(STORED / "classifier.py", tmp_path / "here"), msc.build(copy, tmp_path / "there")
    assert (here / "manifest.json").read_text() == (there / "manifest.json").read_text()


def test_a_stripped_artifact_has_none(tmp_path):
    folder = msc.build(STORED / "classifier.py", tmp_path / "built", strip=True)
    assert not list(folder.glob("ir_*"))
    with pytest.raises(ArtifactError, match="--strip"):
        load_typed(folder)


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    with tarfile.open(STORED / "format_1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "classifier"


def assert_is_the_classifier(functions):
    x, at = np.arange(60, dtype=np.float32).reshape(3, 20) % 7 - 2, np.array([3, 199])
    np.testing.assert_array_equal(functions["scores"](x), classifier.scores(x), strict=True)
    np.testing.assert_array_equal(functions["look_up"](at), classifier.look_up(at))
    with pytest.raises(ValueError, match="nothing to look up"):
        functions["look_up"](at[:0])


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it was built for x86_64-linux")
def test_format_1_loads(format_1):
    assert_is_the_classifier(vars(msc.load(format_1)))


def test_format_1_is_inspected(format_1):
    report = json.loads(invoke("inspect", format_1, "--json").stdout)
    assert report["format_version"] == 1
    assert [export.partition("(")[0] for export in report["exports"]] == ["scores", "look_up"]


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it was built for x86_64-linux")
def test_format_1_is_inlined(format_1, tmp_path):
    (path := tmp_path / "outer.py").write_text(
        f"import msc\nold = msc.load({str(format_1)!r})\n"
        "def scores(x): return old.scores(x)\ndef look_up(at): return old.look_up(at)\n"
    )
    outer = Compilation(path, Settings(exports=("scores(f32[n, 20])", "look_up(i64[n])")))
    assert_is_the_classifier(on_vm(outer.typed, outer.exports))


def test_format_1_runs_on_the_vm(format_1):
    assert_is_the_classifier(on_vm(*load_typed(format_1)))


@pytest.mark.parametrize("name", ["classifier.ir", INDEX_NAME, EXTRA_NAME, FILE_NAME])
def test_a_file_that_was_cut_short_is_named(format_1, name, tmp_path):
    folder = shutil.copytree(format_1, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:-8])
    with pytest.raises(ArtifactError, match=name):
        load_typed(folder)


@pytest.mark.parametrize(
    "change",
    [{"file": "manifest.json"}, {"dtype": "object"}, {"start": -9}, {"start": 10**9}, {"axes": [{"count": 10**12}]}],
)
def test_a_wrong_index_is_refused(format_1, change, tmp_path):
    folder = shutil.copytree(format_1, tmp_path / "copy")
    places = json.loads((folder / INDEX_NAME).read_text())
    (folder / INDEX_NAME).write_text(json.dumps({name: place | change for name, place in places.items()}))
    with pytest.raises(ArtifactError, match="is damaged"):
        read_ir_arrays(folder)
