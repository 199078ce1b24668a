"""What 8-bit weights cost and save: how far each engine's results are from those in f32, and the size of its files."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.networks import catalog, engines


@dataclass(frozen=True)
class Measure:
    heading: str
    export: str
    arguments: Callable[[], tuple]
    describe: Callable[[np.ndarray, np.ndarray], str]
    """Takes an engine's result, and NumPy's."""


def _real_sentences() -> tuple[np.ndarray, np.ndarray]:
    reference = json.loads((catalog.ROOT / "tests" / "samples" / "minilm_reference.json").read_text())
    return np.array(reference["ids"]), np.array(reference["attention_mask"])


def _least_cosine(embeddings: np.ndarray, exact: np.ndarray) -> str:
    return f"{(embeddings * exact).sum(axis=1).min():.5f}"  # Both are unit vectors.


def _perplexity(scores: np.ndarray, exact: np.ndarray) -> str:
    return f"{np.exp(-scores.mean()):.2f} ({np.expm1(exact.mean() - scores.mean()):+.2%})"


MEASURES = {
    "minilm": Measure("least cosine", "embed", _real_sentences, _least_cosine),
    "distilgpt2": Measure("perplexity", "log_probabilities", lambda: (catalog.text_ids(),), _perplexity),
}


def stored_bytes(engine: str, setting: engines.Setting) -> int:
    if engine in engines.ONNX_INT8_FORMS:
        return engines.onnx_path(setting.network.name, engines.ONNX_INT8_FORMS[engine]).stat().st_size
    artifact = engines.artifact_of(setting.network, setting.artifacts, int8=engine == "msc-int8")
    return sum(file.stat().st_size for file in artifact.iterdir() if file.is_file())
