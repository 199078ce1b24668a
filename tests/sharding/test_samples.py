"""The three samples match their unsplit results on 2 and 4 ranks, with the same bits as threads and as processes."""

import sys
from unittest import mock

import huggingface_hub
import numpy as np
import pytest

import msc
from msc.importing import import_model
from msc.runtime.manifest import read_manifest
from tests.sharding import jobs, small_gpt2
from tests.sharding.launching import ROOT, collectives, compiled, on_processes

SAMPLES = ROOT / "samples"
on_two_and_four = pytest.mark.parametrize("ranks", [2, 4])


def both_ways(compilation, ranks, folder, *calls):
    assert not compilation.warnings
    artifact = compilation.write(folder / "artifact")
    results = jobs.calls(msc.load(artifact), 0, *calls)
    for own in on_processes(ranks, jobs.calls, artifact, *calls):
        np.testing.assert_equal(own, results)
    return results


@on_two_and_four
def test_heat(ranks, tmp_path):
    compilation = compiled(SAMPLES / "heat.py", ranks)
    assert collectives(compilation.optimized).keys() == {"halo_exchange", "all_reduce", "all_gather"}
    plates = [np.random.default_rng(0).random(shape) for shape in ((23, 17), (3, 40), (1, 1))]
    results = both_ways(compilation, ranks, tmp_path, *(("diffuse", plate, 0.2, 3e-3) for plate in plates))
    settle = import_model(SAMPLES / "heat.py").settle
    np.testing.assert_equal(results, [settle(plate, 0.2, 3e-3) for plate in plates])
    assert results[0][1] > 10


@pytest.fixture(scope="module")
def unsplit_training(tmp_path_factory):
    compilation = compiled(SAMPLES / "data_parallel.py", 1)
    assert not collectives(compilation.optimized)
    batch = compilation.model.file.module.examples(67)
    return batch, msc.load(compilation.write(tmp_path_factory.mktemp("unsplit") / "artifact")).train(*batch, 8)


@on_two_and_four
@pytest.mark.xdist_group("data_parallel")
def test_data_parallel(ranks, unsplit_training, tmp_path):
    (batch, expected), compilation = unsplit_training, compiled(SAMPLES / "data_parallel.py", ranks)
    counts = collectives(compilation.optimized)
    assert counts.keys() == {"all_reduce"} and counts["all_reduce"] >= 7  # the loss, and six gradients
    (losses,) = both_ways(compilation, ranks, tmp_path, ("train", *batch, 8))
    np.testing.assert_allclose(losses, expected, rtol=1e-4)
    assert losses[-1] < 0.9 * losses[0]


def tensor_parallel(ranks, layers, folder):
    hub = small_gpt2.write_model(folder, layers)
    with mock.patch.object(huggingface_hub, "hf_hub_download", hub):
        sys.modules.pop("distilgpt2", None)
        compilation = compiled(SAMPLES / "tensor_parallel.py", ranks)
        sys.modules.pop("distilgpt2", None)
    return compilation


def test_tensor_parallel_layers_need_only_their_sums(tmp_path):
    """Two in each layer, one for the embedding, and two to find the best token."""
    passes = tensor_parallel(2, 3, tmp_path).after_each_pass()
    module = next(module for name, module in passes if name == "partition")
    assert collectives(module, "generate") == {"all_reduce": 2 * 3 + 1 + 2}


@on_two_and_four
def test_tensor_parallel(ranks, tmp_path):
    compilation = tensor_parallel(ranks, 1, tmp_path)
    sample = compilation.model.file.module
    assert collectives(compilation.optimized, "generate") == {"all_reduce": 2 + 1 + 2}
    prompt = np.array([5, 300, 151, 150, 77])
    tokens, scores = both_ways(compilation, ranks, tmp_path, ("generate", prompt, 6), ("log_probabilities", prompt))
    np.testing.assert_array_equal(tokens, sample.distilgpt2.generate(prompt, 6))
    np.testing.assert_allclose(scores, sample.distilgpt2.log_probabilities(prompt), atol=1e-4)
    held = np.array(read_manifest(tmp_path / "artifact").weight_bytes) - sample.model.positions.nbytes
    whole = sum(weight.nbytes for weight in (*sample.WEIGHTS, sample.model.words))  # so small a table is kept twice
    assert len(held) == ranks and held.max() < 1.1 * whole / ranks
