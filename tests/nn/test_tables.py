"""The gradient of an Embedding or a MapTensor is a RowTensor, and a step costs the rows that it touched."""

from pathlib import Path

import numpy as np
import pytest

import msc
from msc import engines
from msc.driver import Compilation
from msc.importing import import_model
from msc.settings import Settings

PATH = Path(__file__).parent / "programs" / "tables.py"
IDS = np.array([4, 1, 4])
COUNTS = np.bincount(IDS, minlength=5)[:, None] * np.ones(2)
BATCH = np.array([[7, 0, 19_998], [7, 7, 12]]), np.array([10**15, -3])
pytestmark = pytest.mark.xdist_group("tables")


@pytest.fixture(scope="module")
def model():
    return import_model(PATH)


@pytest.fixture(scope="module")
def on_vm():
    names = ("listed", "tied", "looped", "per_example", "like_an_array")
    compilation = Compilation(PATH, Settings(tuple(f"{name}(i64[n])" for name in names)))
    return engines.on_vm(compilation.typed, compilation.exports)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return msc.load(msc.build(PATH, tmp_path_factory.mktemp("tables") / "tables"))


def test_a_gradient_lists_each_row_that_was_read(on_vm, model):
    for is_row_tensor, indices, values in (on_vm["listed"](IDS), model.listed(IDS)):
        assert is_row_tensor
        assert sorted(zip(indices.tolist(), values.tolist())) == [(1, [1, 2]), (3, [1, 1]), (4, [1, 2]), (4, [1, 2])]


def test_other_uses_of_a_table_count(on_vm, model):
    table = model.table.value()
    np.testing.assert_allclose(on_vm["tied"](IDS), COUNTS * table.sum(0) + table[IDS].sum(0))
    assert on_vm["looped"](IDS)[:, 0].tolist() == [0, 1, 0, 0, 2]
    assert on_vm["per_example"](IDS)[..., 1].tolist() == np.eye(5)[IDS].tolist()


def test_it_serves_as_an_array(on_vm, model):
    expected = model.as_array(COUNTS.copy())
    for results in (on_vm["like_an_array"](IDS), model.like_an_array(IDS)):
        for got, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(got, wanted)


def test_a_step_costs_its_rows(built, model):
    before = dict(built.__msc__.parameters)
    losses = [built.step(*BATCH) for _ in range(3)]
    assert losses[2] < losses[1] < losses[0]
    counts = built.__msc__.statistics()
    assert counts.peak_bytes - counts.live_bytes < model.ROWS  # not even a byte for each row

    def changed(name):
        return np.flatnonzero((built.__msc__.parameters[name] != before[name]).any(1)).tolist()

    assert changed("net.words.embedding_table") == [7, 8, 12, 19_998]
    assert changed("net.users.rows") == changed("optimizer.moment2.users.rows") == [0, 1]


def test_a_map_is_saved_with_its_keys(built, tmp_path):
    built.step(*BATCH)
    built.__msc__.save_parameters(tmp_path / "saved.safetensors")
    others = BATCH[0], np.array([5, -3])
    first = [built.step(*others), built.step(*BATCH)]
    built.step(BATCH[0], np.array([8, 9]))
    built.__msc__.load_parameters(tmp_path / "saved.safetensors")
    assert built.__msc__.parameters["net.users.slots.count"] == 2
    assert [built.step(*others), built.step(*BATCH)] == first
