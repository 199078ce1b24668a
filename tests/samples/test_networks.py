"""ResNet-18, ViT, distilgpt2 and Whisper, once built, give what `timm` and `transformers` give on real input."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import msc
from msc.importing import import_model
from samples import inputs
from tests.samples.small_networks import EXPORTS, SAMPLES, small_arguments, write_small_network


def reference(name):
    return json.loads(Path(__file__).with_name(f"{name}_reference.json").read_text())


def built(name, **flags):
    @pytest.fixture(scope="class", name="network")
    @classmethod
    def fixture(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp(name) / name
        yield msc.load(msc.build(SAMPLES / f"{name}.py", folder, cache=False, **flags))
        shutil.rmtree(folder)  # pytest would keep hundreds of megabytes for three runs.

    return fixture


def assert_classifies(network, image, expected):
    """Alone, and second in a batch."""
    for logits in (network.classify(image)[0], network.classify(np.concatenate([image[..., ::-1], image]))[1]):
        assert logits.dtype == np.float32
        np.testing.assert_allclose(logits, expected, atol=1e-3, rtol=0)


@pytest.mark.network
@pytest.mark.xdist_group("resnet18")
class TestResNet18:
    network = built("resnet18")

    def test_logits_of_a_photograph(self, network):
        assert_classifies(network, inputs.resnet_image(), reference("resnet18")["logits"])


@pytest.mark.network
@pytest.mark.xdist_group("vit")
class TestViT:
    network = built("vit")

    def test_logits_of_a_photograph(self, network):
        assert_classifies(network, inputs.vit_image(), reference("vit")["logits"])


@pytest.mark.network
@pytest.mark.xdist_group("distilgpt2")
class TestDistilGPT2:
    network = built("distilgpt2")
    expected = reference("distilgpt2")

    def test_generation_stops_at_the_limit(self, network):
        case = self.expected["to_the_limit"]
        for limit in (32, 1, 0):
            assert network.generate(np.array(case["prompt"]), limit).tolist() == case["tokens"][:limit]

    def test_generation_stops_at_the_end_of_the_text(self, network):
        case = self.expected["to_the_end"]
        assert len(case["tokens"]) < 32
        assert network.generate(np.array(case["prompt"]), 32).tolist() == case["tokens"]

    def test_log_probabilities_of_a_text(self, network):
        scores = network.log_probabilities(np.array(self.expected["ids"]))
        assert scores.dtype == np.float32
        np.testing.assert_allclose(scores, self.expected["log_probabilities"], atol=1e-3, rtol=0)

    def test_bad_prompts_raise(self, network):
        with pytest.raises(ValueError, match="the prompt is empty"):
            network.generate(np.zeros(0, np.int64), 1)
        with pytest.raises(IndexError):
            network.generate(np.array([50257]), 1)


@pytest.mark.network
@pytest.mark.xdist_group("whisper")
class TestWhisper:
    network = built("whisper", exports=["spectrogram(f32[samples])"])
    expected = reference("whisper")

    def test_tokens_of_a_recording(self, network):
        assert network.transcribe(inputs.speech(), 100).tolist() == self.expected["tokens"]

    def test_spectrogram_of_a_recording(self, network):
        expected = self.expected["spectrogram"]
        frames = network.spectrogram(inputs.speech())[:: self.expected["frame_step"]]
        np.testing.assert_allclose(frames[: len(expected)], expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_small_form_runs_and_depends_on_its_input(name, tmp_path):
    export = getattr(import_model(write_small_network(name, tmp_path)), EXPORTS[name])
    results = [export(*small_arguments(name, seed)) for seed in range(4)]
    assert all(result.size and np.isfinite(result).all() for result in results)
    assert len({result.tobytes() for result in results}) > 1
