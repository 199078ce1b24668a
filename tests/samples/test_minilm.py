"""samples/minilm.py, once built, gives the embeddings that `transformers` gives, wherever it is called from."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import msc

pytestmark = [pytest.mark.network, pytest.mark.xdist_group("minilm")]

HERE = Path(__file__).parent
REFERENCE = json.loads((HERE / "minilm_reference.json").read_text())
IDS, MASK, EMBEDDINGS = (np.array(REFERENCE[key]) for key in ("ids", "attention_mask", "embeddings"))

ONLY_NUMPY = """
import importlib.util, json, sys
sys.path[:0] = sys.argv[1:]
assert not any(map(importlib.util.find_spec, ["msc", "mlir", "scipy", "safetensors"]))
import minilm, numpy as np
print(*minilm.embed(*map(np.array, json.load(sys.stdin))).ravel())
"""


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minilm") / "minilm"
    yield msc.build(HERE.parents[1] / "samples" / "minilm.py", folder)
    shutil.rmtree(folder)  # pytest would keep its 90 MB for three runs.


def assert_prints_the_embeddings(command, given):
    done = subprocess.run(command, input=given, env={}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.array(done.stdout.split(), float), EMBEDDINGS.ravel(), atol=1e-4, rtol=0)


def test_from_a_python_with_only_numpy(artifact, tmp_path):
    package = Path(np.__file__).parent
    for folder in (package, *package.parent.glob("numpy.libs")):
        (tmp_path / folder.name).symlink_to(folder)
    command = [sys.executable, "-I", "-S", "-c", ONLY_NUMPY, artifact.parent, tmp_path]
    assert_prints_the_embeddings(command, json.dumps([IDS.tolist(), MASK.tolist()]))


def test_from_c(artifact, tmp_path):
    compiler = ["cc"] if shutil.which("cc") else [sys.executable, "-m", "ziglang", "cc"]
    linking = [f"-L{artifact}", "-lminilm", f"-Wl,-rpath,{artifact}"]
    subprocess.run([*compiler, HERE / "embed.c", f"-I{artifact}", *linking, "-o", tmp_path / "embed"], check=True)
    assert_prints_the_embeddings([tmp_path / "embed"], " ".join(map(str, [*IDS.shape, *IDS.flat, *MASK.flat])))


def test_each_sentence_alone_without_its_padding(artifact):
    embed = msc.load(artifact).embed
    for ids, length, expected in zip(IDS, MASK.sum(axis=1), EMBEDDINGS):
        embedding = embed(ids[None, :length], np.ones((1, length), np.int64))
        assert embedding.dtype == np.float32
        np.testing.assert_allclose(embedding[0], expected, atol=1e-4, rtol=0)


def test_bad_tokens_and_lengths_raise(artifact):
    embed = msc.load(artifact).embed
    with pytest.raises(IndexError):
        embed(np.array([[101, 30522]]), np.ones((1, 2), np.int64))
    with pytest.raises(ValueError, match="ids"):
        embed(np.ones((1, 513), np.int64), np.ones((1, 513), np.int64))


def test_the_library_is_small(artifact):
    assert (artifact / "libminilm.so").stat().st_size < 500_000


def test_a_new_head_learns_on_the_artifact(artifact, tmp_path, monkeypatch):
    monkeypatch.setenv("MINILM", str(artifact))
    folder = msc.build(HERE.parents[1] / "samples" / "minilm_head.py", tmp_path / "head", strip=True)
    head, labels = msc.load(folder), np.arange(len(IDS)) % 2
    losses = [head.train_step(IDS, MASK, labels) for _ in range(20)]
    assert losses[-1] < losses[0] / 4
    assert head.classify(IDS, MASK).tolist() == labels.tolist()
    shutil.rmtree(folder)
