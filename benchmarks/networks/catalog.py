"""The networks: their cases, and how a peer does with its graphs what the sample's export does.

A peer runs graphs from arrays to arrays, so loops, caches and pooling are NumPy around them. Only NumPy is imported
here, because the processes whose memory is measured import this.
"""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samples import inputs

ROOT = Path(__file__).parents[2]
CACHE_AXIS = 2  # of a key or value cache, which is (1, heads, positions, width of a head)

Graph = Callable[..., Sequence[np.ndarray]]
Graphs = Callable[[str], Graph]
"""Gives an engine's graph of that name. `ports.PORTS` says what each takes and gives."""


@dataclass(frozen=True)
class Network:
    name: str
    export: str
    cases: Mapping[str, Callable[[], tuple]]
    drive: Callable[..., np.ndarray]
    """Takes `Graphs`, and then the export's arguments."""
    tolerance: float = 0.0
    has_attention: bool = True

    @property
    def sample(self) -> Path:
        return ROOT / "samples" / f"{self.name}.py"


def text_ids() -> np.ndarray:
    """`inputs.text()` in distilgpt2's tokens."""
    return np.array(json.loads((ROOT / "tests" / "samples" / "distilgpt2_reference.json").read_text())["ids"])


def sentences(batch: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Scattered tokens. Sentences after the first end in some padding, so that a mask that is ignored shows."""
    ids = 1000 + np.arange(batch * length).reshape(batch, length) * 7919 % 29000
    return ids, (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int64)


def embed(graphs: Graphs, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The normalised mean over tokens, at the least cost to the peer: normalising makes the division needless."""
    [tokens] = graphs("minilm")(ids, mask, np.zeros_like(ids))
    total = np.einsum("bt,btw->bw", mask.astype(np.float32), tokens)
    return total / np.sqrt(np.einsum("bw,bw->b", total, total))[:, None]


def classify(name: str, graphs: Graphs, images: np.ndarray) -> np.ndarray:
    return graphs(name)(images)[0]


class Decoding:
    """Feeds a decoder's graph, and keeps its key/value cache from one step to the next."""

    def __init__(self, graph: Graph, layers: int, heads: int, context: Sequence[np.ndarray] = ()) -> None:
        self._graph, self._context = graph, context
        self._cache = [np.zeros((1, heads, 0, 64), np.float32)] * (2 * layers)

    def logits_after(self, ids: Sequence[int]) -> np.ndarray:
        positions = self._cache[0].shape[CACHE_AXIS] + np.arange(len(ids))
        logits, *self._cache = self._graph(np.asarray(ids), positions, *self._cache, *self._context)
        return logits.ravel()

    def greedily(self, prompt: Sequence[int], count: int, end: int) -> list[int]:
        tokens: list[int] = []
        while len(tokens) < count and tokens[-1:] != [end]:
            tokens.append(int(self.logits_after(tokens[-1:] or prompt).argmax()))
        return tokens


def generate(graphs: Graphs, prompt: np.ndarray, count: int) -> np.ndarray:
    return np.array(Decoding(graphs("distilgpt2"), layers=6, heads=12).greedily(prompt, count, end=50256))


def log_probabilities(graphs: Graphs, ids: np.ndarray) -> np.ndarray:
    decoding, scores = Decoding(graphs("distilgpt2"), layers=6, heads=12), []
    for position, following in enumerate(ids[1:]):
        logits = decoding.logits_after(ids[position : position + 1])
        scores.append(logits[following] - logits.max() - np.log(np.exp(logits - logits.max()).sum()))
    return np.array(scores)


def transcribe(graphs: Graphs, audio: np.ndarray, count: int) -> np.ndarray:
    prompt, end = [50258, 50259, 50359, 50363], 50257  # English, transcribed, without timestamps
    heard = graphs("whisper-encoder")(np.pad(np.pad(audio, (0, 480000 - len(audio))), 200, "reflect"))
    tokens = Decoding(graphs("whisper-decoder"), layers=4, heads=6, context=heard).greedily(prompt, count, end)
    return np.array([token for token in tokens if token != end])


_SENTENCES = {f"{b}x{n}": functools.partial(sentences, b, n) for b, n in ((1, 16), (1, 128), (8, 128))}
_ALL = (
    Network("minilm", "embed", _SENTENCES, embed, tolerance=1e-4),
    Network(
        "resnet18",
        "classify",
        {"one image": lambda: (inputs.resnet_image(),)},
        functools.partial(classify, "resnet18"),
        tolerance=1e-3,
        has_attention=False,
    ),
    Network("distilgpt2", "generate", {"8 + 32 tokens": lambda: (text_ids()[:8], 32)}, generate),
    Network("vit", "classify", {"one image": lambda: (inputs.vit_image(),)}, functools.partial(classify, "vit"), 1e-3),
    Network("whisper", "transcribe", {"6 s of speech": lambda: (inputs.speech(), 100)}, transcribe),
)
NETWORKS = {network.name: network for network in _ALL}
