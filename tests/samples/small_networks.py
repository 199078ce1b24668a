"""The networks among the samples with a few narrow layers and seeded weights: quick to build, and with no download.

path = write_small_network("distilgpt2", tmp_path)     # the sample's own source, reading its files from there
msc.load(msc.build(path, tmp_path / "built")).generate(*small_arguments("distilgpt2"))
"""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

SAMPLES = Path(__file__).parents[2] / "samples"
EXPORTS = {
    "minilm": "embed",
    "resnet18": "classify",
    "vit": "classify",
    "distilgpt2": "generate",
    "whisper": "transcribe",
}
VOCABULARY, CLASSES, HEADS = 101, 10, 2

_DOWNLOAD = "from huggingface_hub import hf_hub_download\n"
_LOOK_BESIDE = "hf_hub_download = lambda repository, name: __file__.removesuffix('.py') + '.' + name\n"


def write_small_network(name, folder, width=32, layers=1, seed=0):
    """Returns the model file. ResNet-18 keeps all its layers, and `width` is that of its last stage."""
    weights = _Weights(np.random.default_rng(seed), width)
    for file, content in _NETWORKS[name](weights, layers).items():
        (folder / f"{name}.{file}").write_text(json.dumps(content))
    save_file(weights.arrays, folder / f"{name}.model.safetensors")
    source = (SAMPLES / f"{name}.py").read_text()
    assert _DOWNLOAD in source
    (folder / f"{name}.py").write_text(source.replace(_DOWNLOAD, _LOOK_BESIDE))
    return folder / f"{name}.py"


def small_arguments(name, seed=0):
    """For the export `EXPORTS[name]`."""
    rng = np.random.default_rng(seed)
    if name == "minilm":
        return rng.integers(VOCABULARY, size=(2, 9)), (np.arange(9) < [[9], [6]]).astype(np.int64)
    if name == "distilgpt2":
        return rng.integers(VOCABULARY - 1, size=5), 8
    if name == "whisper":
        return np.sin(np.arange(5000) * rng.uniform(0, 3)).astype(np.float32), 8
    return (rng.standard_normal((1, 3, 224, 224), np.float32),)


class _Weights:
    def __init__(self, rng, width):
        self.rng, self.width, self.arrays = rng, width, {}

    def table(self, name, *shape, scale=1.0, mean=0.0):
        self.arrays[name] = self.rng.normal(mean, scale, shape).astype(np.float32)

    def linear(self, name, outputs, *inputs, bias=True):
        self.table(f"{name}.weight", outputs, *inputs, scale=np.prod(inputs) ** -0.5)
        if bias:
            self.table(f"{name}.bias", outputs, scale=0.1)

    def norm(self, name, width=None):
        self.table(f"{name}.weight", width or self.width, scale=0.1, mean=1.0)
        self.table(f"{name}.bias", width or self.width, scale=0.1)

    def feed_forward(self, up, down):
        self.linear(up, 4 * self.width, self.width)
        self.linear(down, self.width, 4 * self.width)


def _encoder_layer(weights, name, attention, norms):
    for part in (f"{attention}.query", f"{attention}.key", f"{attention}.value", "output.dense"):
        weights.linear(f"{name}.attention.{part}", weights.width, weights.width)
    weights.feed_forward(f"{name}.intermediate.dense", f"{name}.output.dense")
    for norm in norms:
        weights.norm(f"{name}.{norm}")


def _encoder_config(layers):
    return {"config.json": {"num_hidden_layers": layers, "num_attention_heads": HEADS, "layer_norm_eps": 1e-12}}


def _minilm(weights, layers):
    for table, rows in (("word", VOCABULARY), ("position", 512), ("token_type", 2)):
        weights.table(f"embeddings.{table}_embeddings.weight", rows, weights.width)
    weights.norm("embeddings.LayerNorm")
    for i in range(layers):
        _encoder_layer(weights, f"encoder.layer.{i}", "self", ("attention.output.LayerNorm", "output.LayerNorm"))
    return _encoder_config(layers)


def _vit(weights, layers):
    weights.linear("vit.embeddings.patch_embeddings.projection", weights.width, 3, 32, 32)
    weights.table("vit.embeddings.cls_token", 1, 1, weights.width)
    weights.table("vit.embeddings.position_embeddings", 1, 1 + 7 * 7, weights.width)
    for i in range(layers):
        _encoder_layer(weights, f"vit.encoder.layer.{i}", "attention", ("layernorm_before", "layernorm_after"))
    weights.norm("vit.layernorm")
    weights.linear("classifier", CLASSES, weights.width)
    return _encoder_config(layers)


def _resnet18(weights, layers):
    def convolution(name, norm, outputs, inputs, size):
        weights.linear(name, outputs, inputs, size, size, bias=False)
        weights.norm(norm, outputs)
        weights.table(f"{norm}.running_mean", outputs, scale=0.1)
        weights.table(f"{norm}.running_var", outputs, scale=0.1, mean=1.0)

    inputs = weights.width // 8
    convolution("conv1", "bn1", inputs, 3, 7)
    for stage in range(1, 5):
        outputs = weights.width >> (4 - stage)
        if stage > 1:
            convolution(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", outputs, inputs, 1)
        for block, step in np.ndindex(2, 2):
            name = f"layer{stage}.{block}"
            convolution(f"{name}.conv{step + 1}", f"{name}.bn{step + 1}", outputs, inputs, 3)
            inputs = outputs
    weights.linear("fc", CLASSES, weights.width)
    return {}


def _distilgpt2(weights, layers):
    width = weights.width
    weights.table("transformer.wte.weight", VOCABULARY, width, scale=0.2)
    weights.table("transformer.wpe.weight", 64, width)
    shapes = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    for name in (f"transformer.h.{i}" for i in range(layers)):
        for part, (inputs, outputs) in shapes.items():
            weights.table(f"{name}.{part}.weight", inputs * width, outputs * width, scale=(inputs * width) ** -0.5)
            weights.table(f"{name}.{part}.bias", outputs * width, scale=0.1)
        weights.norm(f"{name}.ln_1")
        weights.norm(f"{name}.ln_2")
    weights.norm("transformer.ln_f")
    config = {"n_layer": layers, "n_head": HEADS, "layer_norm_epsilon": 1e-5, "eos_token_id": VOCABULARY - 1}
    return {"config.json": config}


def _whisper(weights, layers):
    width, bands, frames = weights.width, 20, 25
    weights.linear("model.encoder.conv1", width, bands, 3)
    weights.linear("model.encoder.conv2", width, width, 3)
    weights.table("model.decoder.embed_tokens.weight", VOCABULARY, width, scale=0.2)
    config = {"num_mel_bins": bands, "max_source_positions": frames}
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        config |= {f"{side}_layers": layers, f"{side}_attention_heads": HEADS}
        weights.table(f"model.{side}.embed_positions.weight", frames, width, scale=0.1)
        weights.norm(f"model.{side}.layer_norm")
        for name in (f"model.{side}.layers.{i}" for i in range(layers)):
            for attention in attentions:
                weights.norm(f"{name}.{attention}_layer_norm")
                for part in ("q", "k", "v", "out"):
                    weights.linear(f"{name}.{attention}.{part}_proj", width, width, bias=part != "k")
            weights.norm(f"{name}.final_layer_norm")
            weights.feed_forward(f"{name}.fc1", f"{name}.fc2")
    generation = {
        "decoder_start_token_id": 1,
        "lang_to_id": {"<|en|>": 2},
        "task_to_id": {"transcribe": 3},
        "no_timestamps_token_id": 4,
        "eos_token_id": 0,
        "suppress_tokens": [1, 2, 3, 4],
        "begin_suppress_tokens": [0, 5],
    }
    return {"config.json": config, "generation_config.json": generation}


_NETWORKS = {"minilm": _minilm, "resnet18": _resnet18, "vit": _vit, "distilgpt2": _distilgpt2, "whisper": _whisper}
