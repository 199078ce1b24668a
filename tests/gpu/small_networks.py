"""Checkpoints with the layouts of the sample networks, but tiny and with seeded weights."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH, HEADS, HIDDEN, WORDS, POSITIONS = 32, 2, 48, 90, 24


class Checkpoint(dict):
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def draw(self, name, *shape, around=0):
        self[name] = (around + self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]) + 4)).astype(np.float32)

    def linear(self, name, outputs=WIDTH, *inputs):
        self.draw(f"{name}.weight", outputs, *inputs or [WIDTH])
        self.draw(f"{name}.bias", outputs)

    def norms(self, *names, width=WIDTH):
        for name in names:
            self.draw(f"{name}.weight", width, around=1)
            self.draw(f"{name}.bias", width)

    def encoder_layer(self, name, attention):
        for part in (f"{attention}.query", f"{attention}.key", f"{attention}.value", "attention.output.dense"):
            self.linear(f"{name}.{part}")
        self.linear(f"{name}.intermediate.dense", HIDDEN)
        self.linear(f"{name}.output.dense", WIDTH, HIDDEN)


_ENCODER = {"num_hidden_layers": 1, "num_attention_heads": HEADS, "layer_norm_eps": 1e-12}


def minilm(weights):
    for table, rows in (("word", WORDS), ("position", POSITIONS), ("token_type", 2)):
        weights.draw(f"embeddings.{table}_embeddings.weight", rows, WIDTH)
    weights.norms("embeddings.LayerNorm")
    weights.encoder_layer("encoder.layer.0", "attention.self")
    weights.norms("encoder.layer.0.attention.output.LayerNorm", "encoder.layer.0.output.LayerNorm")
    return _ENCODER


def vit(weights):
    weights.linear("vit.embeddings.patch_embeddings.projection", WIDTH, 3, 4, 4)
    weights.draw("vit.embeddings.cls_token", 1, 1, WIDTH)
    weights.draw("vit.embeddings.position_embeddings", 1, 17, WIDTH)
    weights.encoder_layer("vit.encoder.layer.0", "attention.attention")
    weights.norms("vit.encoder.layer.0.layernorm_before", "vit.encoder.layer.0.layernorm_after", "vit.layernorm")
    weights.linear("classifier", 40)
    return _ENCODER


def distilgpt2(weights):
    weights.draw("transformer.wte.weight", WORDS, WIDTH)
    weights.draw("transformer.wpe.weight", POSITIONS, WIDTH)
    shapes = {"attn.c_attn": (WIDTH, 3 * WIDTH), "attn.c_proj": (WIDTH, WIDTH)}
    shapes |= {"mlp.c_fc": (WIDTH, HIDDEN), "mlp.c_proj": (HIDDEN, WIDTH)}
    for block in ("transformer.h.0", "transformer.h.1"):
        weights.norms(f"{block}.ln_1", f"{block}.ln_2")
        for part, shape in shapes.items():
            weights.draw(f"{block}.{part}.weight", *shape)
            weights.draw(f"{block}.{part}.bias", shape[1])
    weights.norms("transformer.ln_f")
    return {"n_layer": 2, "n_head": HEADS, "layer_norm_epsilon": 1e-5, "eos_token_id": WORDS}


def resnet18(weights):
    def convolution(name, norm, inputs, size):
        weights.draw(f"{name}.weight", 16, inputs, size, size)
        weights.norms(norm, width=16)
        weights.draw(f"{norm}.running_mean", 16)
        weights.draw(f"{norm}.running_var", 16, around=3)

    convolution("conv1", "bn1", 3, 7)
    for stage in range(1, 5):
        convolution(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", 16, 1)
        for block, number in ((0, 1), (0, 2), (1, 1), (1, 2)):
            convolution(f"layer{stage}.{block}.conv{number}", f"layer{stage}.{block}.bn{number}", 16, 3)
    weights.linear("fc", 40, 16)
    return {}


def whisper(weights):
    weights.linear("model.encoder.conv1", WIDTH, 8, 3)
    weights.linear("model.encoder.conv2", WIDTH, WIDTH, 3)
    weights.draw("model.decoder.embed_tokens.weight", WORDS, WIDTH)
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        layer = f"model.{side}.layers.0"
        weights.draw(f"model.{side}.embed_positions.weight", POSITIONS, WIDTH)
        weights.norms(f"model.{side}.layer_norm", f"{layer}.final_layer_norm")
        weights.linear(f"{layer}.fc1", HIDDEN)
        weights.linear(f"{layer}.fc2", WIDTH, HIDDEN)
        for attention in attentions:
            weights.norms(f"{layer}.{attention}_layer_norm")
            for part in ("q", "k", "v", "out"):
                weights.linear(f"{layer}.{attention}.{part}_proj")
    sizes = {"num_mel_bins": 8, "max_source_positions": POSITIONS, "encoder_layers": 1, "decoder_layers": 1}
    tokens = {"decoder_start_token_id": 1, "no_timestamps_token_id": 4, "eos_token_id": WORDS}
    tokens |= {"lang_to_id": {"<|en|>": 2}, "task_to_id": {"transcribe": 3}}
    tokens |= {"suppress_tokens": [1, 2, 3, 4], "begin_suppress_tokens": [5, 6]}
    return sizes | tokens | {"encoder_attention_heads": HEADS, "decoder_attention_heads": HEADS}


def write_repository(network, folder):
    """The files that a sample would get from the hub."""
    config = globals()[network](weights := Checkpoint())
    save_file(dict(weights), folder / "model.safetensors")
    for name in ("config.json", "generation_config.json"):
        (folder / name).write_text(json.dumps(config))
