"""Times distilgpt2's greedy generation on a GPU beside PyTorch and JAX, in f32 without TF32, from and to NumPy arrays.

    python -m benchmarks.gpu.distilgpt2 --build dist/distilgpt2    # anywhere; downloads the weights
    python -m benchmarks.gpu.distilgpt2 dist/distilgpt2            # where the GPU is

msc gets the sample as it is, which reads each token on the host to see whether it ends the text. The peers are told
how many tokens there will be, have caches of that size, and never wait. All must give the tokens that CPython does.
"""

import functools
import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import msc
from benchmarks.gpu import harness

Stored = Mapping[str, np.ndarray]
Generate = Callable[[np.ndarray], np.ndarray]
SAMPLE = Path(__file__).parents[2] / "samples" / "distilgpt2.py"
PROMPT, NEW_TOKENS = 8, 32


def build(folder: Path, target: str, sample: Path = SAMPLE) -> None:
    """Beside the artifact go the peers' weights, the prompt and the right tokens."""
    from msc.importing import import_model  # It needs the compiler, which the rest of this file does without.

    msc.build(sample, folder / "generator", target=target, strip=True)
    source = import_model(sample)
    model = source.model
    layers = {"norm": model.norm}
    for n, block in enumerate(model.blocks):
        parts = {**vars(block), **vars(block.attention)}
        layers |= {f"{n}.{name}": part for name, part in parts.items() if hasattr(part, "bias")}
    weights = {f"{name}.{kind}": getattr(part, kind) for name, part in layers.items() for kind in ("weight", "bias")}
    prompt = np.random.default_rng(0).integers(model.end_of_text, size=PROMPT)
    np.savez(folder / "weights.npz", words=model.words, positions=model.positions, **weights)
    sizes = {"layers": len(model.blocks), "heads": model.heads, "eps": model.norm.eps}
    np.savez(folder / "task.npz", prompt=prompt, tokens=source.generate(prompt, NEW_TOKENS), **sizes)


def _sizes(task: Stored) -> tuple[int, int, float, int]:
    return int(task["layers"]), int(task["heads"]), float(task["eps"]), len(task["tokens"])


def with_torch(stored: Stored, task: Stored, compiled: bool, captured: bool, device: str = "cuda") -> Generate:
    """Captured, the whole generation is replayed as one CUDA graph."""
    import torch
    from torch import Tensor
    from torch.nn import functional

    torch.set_float32_matmul_precision("highest")
    layers, heads, eps, count = _sizes(task)
    w = {name: torch.from_numpy(array).to(device) for name, array in stored.items()}
    width, length = w["words"].shape[1], len(task["prompt"])
    places = torch.arange(length + count, device=device)
    masks = torch.where(places <= places[:, None], 0.0, -math.inf)
    caches = [torch.zeros(1, heads, length + count, width // heads, device=device) for _ in range(2 * layers)]

    def dense(x: Tensor, name: str) -> Tensor:
        return torch.addmm(w[f"{name}.bias"], x, w[f"{name}.weight"])

    def norm(x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, [width], w[f"{name}.weight"], w[f"{name}.bias"], eps)

    def step(ids: Tensor, at: Tensor) -> Tensor:
        x, mask = w["words"][ids] + w["positions"][at], masks[at]
        for n in range(layers):
            merged = dense(norm(x, f"{n}.attention_norm"), f"{n}.qkv")
            q, *new = merged.view(1, -1, 3, heads, width // heads).permute(2, 0, 3, 1, 4)
            keys, values = (cache.index_copy_(2, at, each) for cache, each in zip(caches[2 * n :], new))
            context = functional.scaled_dot_product_attention(q, keys, values, mask)
            x = x + dense(context[0].transpose(0, 1).reshape(-1, width), f"{n}.output")
            hidden = dense(norm(x, f"{n}.mlp_norm"), f"{n}.up")
            x = x + dense(functional.gelu(hidden, approximate="tanh"), f"{n}.down")
        return functional.linear(norm(x[-1:], "norm"), w["words"]).argmax(1)

    if compiled:
        step = torch.compile(step, dynamic=False, fullgraph=True)
    steps = [places[:length].clone(), *(places[at : at + 1].clone() for at in range(length, length + count - 1))]

    def generate(ids: Tensor) -> Tensor:
        return torch.cat([ids := step(ids, at) for at in steps])

    if not captured:
        return lambda prompt: generate(torch.from_numpy(prompt).to(device, non_blocking=True)).cpu().numpy()
    given, graph = torch.from_numpy(task["prompt"]).to(device), torch.cuda.CUDAGraph()
    for _ in range(3):
        generate(given)
    with torch.cuda.graph(graph):
        result = generate(given)

    def replay(prompt: np.ndarray) -> np.ndarray:
        given.copy_(torch.from_numpy(prompt), non_blocking=True)
        graph.replay()
        return result.cpu().numpy()

    return replay


def with_jax(stored: Stored, task: Stored) -> Generate:
    """The whole generation is one compiled function."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_default_matmul_precision", "highest")
    layers, heads, eps, count = _sizes(task)
    width, length = stored["words"].shape[1], len(task["prompt"])

    @jax.jit
    def generate(w: Any, prompt: Any) -> Any:
        def dense(x: Any, name: str) -> Any:
            return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

        def norm(x: Any, name: str) -> Any:
            return jax.nn.standardize(x, epsilon=eps) * w[f"{name}.weight"] + w[f"{name}.bias"]

        def step(state: Any, start: Any) -> Any:
            ids, caches = state
            at, updated = start + jnp.arange(len(ids)), []
            x, visible = w["words"][ids] + w["positions"][at], jnp.arange(length + count) <= at[:, None]
            for n, cache in enumerate(caches):
                merged = dense(norm(x, f"{n}.attention_norm"), f"{n}.qkv")
                q, *new = merged.reshape(len(ids), 3, heads, -1).transpose(1, 0, 2, 3)
                updated.append([jax.lax.dynamic_update_slice_in_dim(*pair, start, 0) for pair in zip(cache, new)])
                context = jax.nn.dot_product_attention(q, *updated[-1], mask=visible[None])
                x = x + dense(context.reshape(-1, width), f"{n}.output")
                x = x + dense(jax.nn.gelu(dense(norm(x, f"{n}.mlp_norm"), f"{n}.up")), f"{n}.down")
            token = (w["words"] @ norm(x[-1], "norm")).argmax()
            return (token[None], updated), token

        empty = [[jnp.zeros((length + count, heads, width // heads), jnp.float32)] * 2] * layers
        state, first = step((prompt, empty), 0)
        return jnp.append(first, jax.lax.scan(step, state, length + jnp.arange(count - 1))[1])

    weights = jax.device_put(dict(stored))
    return lambda prompt: np.asarray(generate(weights, prompt))


PEERS: dict[str, Callable[[Stored, Stored], Generate]] = {
    "torch": functools.partial(with_torch, compiled=False, captured=False),
    "torch-graph": functools.partial(with_torch, compiled=False, captured=True),
    "torch-compiled-graph": functools.partial(with_torch, compiled=True, captured=True),
    "jax": with_jax,
}


def run(folder: Path, peers: list[str]) -> bool:
    stored, task = (dict(np.load(folder / f"{name}.npz")) for name in ("weights", "task"))
    prompt, tokens = task["prompt"], task["tokens"]
    calls = {"msc": functools.partial(harness.load(folder / "generator").generate, prompt, NEW_TOKENS)}
    calls |= {name: functools.partial(PEERS[name](stored, task), prompt) for name in peers}
    return harness.race(f"{len(prompt)} + {len(tokens)} tokens", calls, tokens, 0)


if __name__ == "__main__":
    harness.command(__doc__, build, run, PEERS)
