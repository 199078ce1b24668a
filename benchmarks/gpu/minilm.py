"""Times MiniLM on a GPU beside PyTorch and JAX, in f32 without TF32, from NumPy arrays in to a NumPy array out.

    msc build benchmarks/gpu/encoder.py --target cuda --export 'embed(i64[b, n<=512], i64[b, n])' -o dist/encoder
    python -m benchmarks.gpu.minilm dist/encoder

Results are checked against NumPy's first. The engines then take turns; a figure is the median of the rounds' medians.
"""

import argparse
import functools
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.gpu import encoder

Embed = Callable[[np.ndarray, np.ndarray], np.ndarray]
SHAPES = ((1, 16), (1, 128), (64, 128))
ROUNDS, SECONDS, TOLERANCE = 5, 0.1, 1e-4


def with_msc(artifact: Path) -> Embed:
    sys.path.insert(0, str(artifact.resolve().parent))
    return importlib.import_module(artifact.name).embed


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


def median_call(embed: Embed, arguments: tuple[np.ndarray, np.ndarray]) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times) < SECONDS:
        start = time.perf_counter()
        embed(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("artifact", type=Path)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    engines = {"msc": with_msc(options.artifact)} | {name: PEERS[name]() for name in options.peers}
    for shape in SHAPES:
        arguments = inputs(shape)
        expected = encoder.embed(*arguments)
        for name, embed in engines.items():
            if not (error := max(np.abs(embed(*arguments) - expected).max() for _ in range(4))) <= TOLERANCE:
                sys.exit(f"{name} at {shape} is off by {error:.1e}")
        rounds = [[median_call(embed, arguments) for embed in engines.values()] for _ in range(ROUNDS)]
        ours, *theirs = times = np.median(rounds, axis=0)
        figures = ", ".join(f"{name} {seconds * 1e3:.3f} ms" for name, seconds in zip(engines, times))
        print(
            f"{shape[0]}x{shape[1]}: {figures}" + (f"; fastest peer / msc = {min(theirs) / ours:.2f}" if theirs else "")
        )


if __name__ == "__main__":
    main()
