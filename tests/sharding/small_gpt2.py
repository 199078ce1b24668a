"""Stands in for the Hugging Face hub with a small, seeded GPT-2."""

import json

import numpy as np
from safetensors.numpy import save_file

CONFIG = {"n_head": 4, "layer_norm_epsilon": 1e-5, "eos_token_id": 0}
WIDTH, WORDS, POSITIONS = 64, 301, 1024


def write_model(folder, layers):
    rng = np.random.default_rng(0)
    shapes = {"wte.weight": (WORDS, WIDTH), "wpe.weight": (POSITIONS, WIDTH), "ln_f.weight": WIDTH, "ln_f.bias": WIDTH}
    linear = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    for layer in range(layers):
        shapes |= {f"h.{layer}.ln_{at}.{part}": WIDTH for at in (1, 2) for part in ("weight", "bias")}
        for name, (rows, columns) in linear.items():
            shapes[f"h.{layer}.{name}.weight"] = rows * WIDTH, columns * WIDTH
            shapes[f"h.{layer}.{name}.bias"] = columns * WIDTH
    weights = {f"transformer.{name}": rng.standard_normal(shape, np.float32) / 3 for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG | {"n_layer": layers}))
    return lambda repository, name: str(folder / name)
