"""all-MiniLM-L6-v2's architecture with seeded weights, so that a machine with no network can make them too.

The code takes the array library as an argument, so that JAX runs the very same source.
"""

import math

import numpy as np
import scipy.special

LAYERS, WIDTH, HEADS, HIDDEN, WORDS, POSITIONS = 6, 384, 12, 1536, 30522, 512


def seeded_weights():
    """Under the names that `transformers` uses. They take few values, so an artifact compresses well."""
    rng = np.random.default_rng(0)

    def draw(*shape):
        return (rng.integers(-1, 2, shape) / 16).astype(np.float32)

    tables = {"word": WORDS, "position": POSITIONS, "token_type": 2}
    weights = {f"embeddings.{name}_embeddings.weight": draw(rows, WIDTH) for name, rows in tables.items()}
    dense = dict.fromkeys(("attention.self.query", "attention.self.key", "attention.self.value"), (WIDTH, WIDTH))
    dense |= {
        "attention.output.dense": (WIDTH, WIDTH),
        "intermediate.dense": (HIDDEN, WIDTH),
        "output.dense": (WIDTH, HIDDEN),
    }
    norms = ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
        for name, shape in dense.items():
            weights |= {f"{layer}.{name}.weight": draw(*shape), f"{layer}.{name}.bias": draw(shape[0])}
    for name in norms:
        weights |= {f"{name}.weight": 1 + draw(WIDTH), f"{name}.bias": draw(WIDTH)}
    return weights


def encode(xp, erf, w, ids, attention_mask):
    batch, length = ids.shape

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        centred = x - x.mean(-1, keepdims=True)
        scaled = centred / xp.sqrt((centred**2).mean(-1, keepdims=True) + 1e-12)
        return scaled * w[f"{name}.weight"] + w[f"{name}.bias"]

    def heads(x, name):
        return dense(x, name).reshape(batch, length, HEADS, WIDTH // HEADS).transpose(0, 2, 1, 3)

    mask = attention_mask.astype(xp.float32)
    x = w["embeddings.word_embeddings.weight"][ids] + w["embeddings.token_type_embeddings.weight"][0]
    x = norm(x + w["embeddings.position_embeddings.weight"][:length], "embeddings.LayerNorm")
    padding = (1 - mask[:, None, None, :]) * -1e9
    for n in range(LAYERS):
        layer = f"encoder.layer.{n}"
        q, k, v = [heads(x, f"{layer}.attention.self.{name}") for name in ("query", "key", "value")]
        scores = q @ k.transpose(0, 1, 3, 2) / math.sqrt(WIDTH // HEADS) + padding
        e = xp.exp(scores - scores.max(-1, keepdims=True))
        context = (e / e.sum(-1, keepdims=True) @ v).transpose(0, 2, 1, 3).reshape(batch, length, WIDTH)
        x = norm(x + dense(context, f"{layer}.attention.output.dense"), f"{layer}.attention.output.LayerNorm")
        h = dense(x, f"{layer}.intermediate.dense")
        h = 0.5 * h * (1 + erf(h / math.sqrt(2)))
        x = norm(x + dense(h, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
    pooled = (x * mask[:, :, None]).sum(1)
    return pooled / xp.sqrt((pooled**2).sum(1, keepdims=True))


WEIGHTS = seeded_weights()


def embed(ids, attention_mask):
    return encode(np, scipy.special.erf, WEIGHTS, ids, attention_mask)
