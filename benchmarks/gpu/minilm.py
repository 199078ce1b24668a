"""Times MiniLM on a GPU beside PyTorch and JAX, in f32 without TF32, from NumPy arrays in to a NumPy array out.

    python -m benchmarks.gpu.minilm --build dist/minilm    # anywhere
    python -m benchmarks.gpu.minilm dist/minilm            # where the GPU is

Results are checked against NumPy's first. The engines then take turns; a figure is the median of the rounds' medians.
"""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

import msc
from benchmarks.gpu import encoder, harness

Embed = Callable[[np.ndarray, np.ndarray], np.ndarray]
SHAPES = ((1, 16), (1, 128), (64, 128))
TOLERANCE = 1e-4


def build(folder: Path, target: str) -> None:
    exports = ["embed(i64[b, n<=512], i64[b, n])"]
    msc.build(encoder.__file__, folder / "encoder", exports=exports, target=target, strip=True)


def with_torch(compiled: bool, captured: bool) -> Embed:
    """Captured, each shape is replayed as one CUDA graph, which leaves out all of PyTorch's work on the host."""
    import torch
    import transformers

    torch.set_float32_matmul_precision("highest")
    sizes = {"hidden_size": encoder.WIDTH, "intermediate_size": encoder.HIDDEN, "num_attention_heads": encoder.HEADS}
    model = transformers.BertModel(
        transformers.BertConfig(num_hidden_layers=encoder.LAYERS, **sizes), add_pooling_layer=False
    )
    model.load_state_dict({name: torch.from_numpy(array) for name, array in encoder.WEIGHTS.items()})
    model = model.cuda().eval()

    def pooled(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        # A mask of this form goes to attention as it is; a 2-D one would be inspected on the host.
        tokens = model(input_ids=ids, attention_mask=mask.bool()[:, None, None, :]).last_hidden_state
        return torch.nn.functional.normalize((tokens * mask[:, :, None]).sum(1), dim=1)

    if compiled:
        pooled = torch.compile(pooled, dynamic=False, options={"freezing": True})

    @functools.cache
    def capture(shape: tuple[int, int]) -> tuple[torch.cuda.CUDAGraph, torch.Tensor, torch.Tensor]:
        given, graph = torch.from_numpy(np.stack(inputs(shape))).cuda(), torch.cuda.CUDAGraph()
        for _ in range(3):
            pooled(*given)
        with torch.cuda.graph(graph):
            result = pooled(*given)
        return graph, given, result

    @torch.no_grad()
    def embed(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        both = torch.from_numpy(np.stack([ids, mask]))
        if not captured:
            return pooled(*both.cuda(non_blocking=True)).cpu().numpy()
        graph, given, result = capture(ids.shape)
        given.copy_(both, non_blocking=True)
        graph.replay()
        return result.cpu().numpy()

    return embed


def with_jax() -> Embed:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_default_matmul_precision", "highest")
    weights = jax.device_put(encoder.WEIGHTS)
    compiled = jax.jit(functools.partial(encoder.encode, jax.numpy, jax.scipy.special.erf))
    return lambda ids, mask: np.asarray(compiled(weights, ids, mask))


PEERS = {
    "torch": functools.partial(with_torch, compiled=False, captured=False),
    "torch-graph": functools.partial(with_torch, compiled=False, captured=True),
    "torch-compiled-graph": functools.partial(with_torch, compiled=True, captured=True),
    "jax": with_jax,
}


def inputs(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    batch, length = shape
    ids = np.random.default_rng(0).integers(0, encoder.WORDS, shape)
    return ids, (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int64)


def run(folder: Path, peers: list[str]) -> bool:
    engines = {"msc": harness.load(folder / "encoder").embed} | {name: PEERS[name]() for name in peers}

    def race(shape: tuple[int, int]) -> bool:
        arguments = inputs(shape)
        calls = {name: functools.partial(embed, *arguments) for name, embed in engines.items()}
        return harness.race(f"{shape[0]}x{shape[1]}", calls, encoder.embed(*arguments), TOLERANCE)

    return all(list(map(race, SHAPES)))


if __name__ == "__main__":
    harness.command(__doc__, build, run, PEERS)
